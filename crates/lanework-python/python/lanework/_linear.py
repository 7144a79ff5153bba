"""Functions that are linear in an array, such as a Fourier transform or a sparse product.

The function itself says what it makes of each unit vector, and that matrix is compiled.
"""

import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from ._routines import unless_plain
from ._sums import numpys_sum
from ._value import Rule, supported
from ._values import as_array, as_values, cast_one, has_symbolic

_MOST_PRODUCTS = 1 << 18
_TRANSFORMS = (
    "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"
)


def applied(function: Rule, given: Any, name: str) -> Any:
    """Real and imaginary parts are probed apart, so it need be linear only over the reals."""
    array = as_array(given)
    array = array if array.held.kind in "fc" else as_array(array, np.dtype(float))
    like = np.asarray(function(np.zeros(array.shape, array.held)))
    dtype, products = supported(like.dtype), 0
    terms: list[list[Any]] = [[] for _ in range(like.size)]
    for at, number in np.ndenumerate(array.items):
        parts = [(1, number.real), (1j, number.imag)]
        for unit, part in parts[: 2 if array.held.kind == "c" else 1]:
            probe = np.zeros(array.shape, array.held)
            probe[at] = unit
            column = np.ravel(function(probe))
            rows = np.flatnonzero(column)
            if (products := products + len(rows)) > _MOST_PRODUCTS:
                raise TypeError(
                    f"`{name}` of {array.size} numbers takes over {_MOST_PRODUCTS} products, "
                    "which is too many for one point"
                )
            for row in rows:
                terms[row].append(column[row] * part)
    sums = [cast_one(numpys_sum(it) if it else 0, dtype) for it in terms]
    return as_values(sums, like.shape, dtype)


def rule_of(function: Rule) -> Rule:
    """For a function that is linear in its first argument."""

    def rule(given: Any, /, *arguments: Any, **options: Any) -> Any:
        name = function.__name__
        if has_symbolic([*arguments, *options.values()]):
            raise TypeError(f"only the first argument of `{name}` may be symbolic")
        return applied(lambda it: function(it, *arguments, **options), given, name)

    return rule


def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f = as_array(f)
    axes = np.ravel(range(f.ndim) if axis is None else axis).tolist()
    if len(spacings) not in (0, 1, len(axes)):
        raise TypeError("`gradient` takes one spacing, or one for each axis")

    def along(axis: int, spacing: Any) -> Any:
        if has_symbolic(spacing) and not np.ndim(spacing):
            return along(axis, 1.0) / spacing
        return rule_of(np.gradient)(f, spacing, axis=axis, edge_order=edge_order)

    each = spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes)
    slopes = tuple(map(along, axes, each))
    return slopes[0] if len(slopes) == 1 else slopes


def rules() -> dict[Rule, Rule]:
    transforms = [getattr(np.fft, it) for it in _TRANSFORMS.split()]
    found: dict[Rule, Rule] = {
        np.gradient: _gradient,
        **{it: rule_of(it) for it in transforms},
    }
    return {it: unless_plain(it, rule) for it, rule in found.items()}


def adapt_sparse_matrices() -> list[Callable[[], object]]:
    """Lets those of SciPy multiply symbolic arrays, and gives the way back."""
    undo: list[Callable[[], object]] = []
    sparse = sys.modules.get("scipy.sparse")
    for kind, name in [("csr_array", "__matmul__"), ("csr_matrix", "__mul__")]:
        bases = getattr(getattr(sparse, kind, None), "__mro__", ())
        owner = next((it for it in bases if name in vars(it)), None)
        if owner is not None and not hasattr(plain := vars(owner)[name], "is_adapted"):
            undo.append(partial(setattr, owner, name, plain))
            setattr(owner, name, _product(plain))
    return undo


def _product(plain: Rule) -> Rule:
    @wraps(plain)
    def product(matrix: Any, other: Any) -> Any:
        if has_symbolic(other) and as_array(other).ndim:
            return applied(partial(plain, matrix), other, "@")
        return plain(matrix, other)

    vars(product)["is_adapted"] = True
    return product
