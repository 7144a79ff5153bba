"""Functions of symbolic numbers that are no ufuncs: some of NumPy's, and `lookup`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _complex, _real
from ._libraries import plain_copy
from ._value import (
    COMPLEX_RULES,
    FUNCTIONS,
    INT64,
    REAL_RULES,
    Value,
    as_scalar,
    as_values,
    common_dtype,
    dtype_of,
    elementwise,
    numpys_own,
    require,
    where,
)


def lookup(table: ArrayLike, index: Any, /) -> Any:
    """`table[index]`, for an index that may be known only at run time.

    The table is compiled into the function. An index out of bounds is a `Fault`.
    """
    entries = plain_copy(table)
    if not isinstance(index, Value):
        return entries[index]
    if index.dtype.kind not in "iu":
        raise TypeError(f"an index is an integer, not {index.dtype}")
    if entries.ndim == 0 or entries.size == 0:
        raise ValueError(f"a table of the shape {entries.shape} has no entries")
    length, trace, dtype = len(entries), index.trace, entries.dtype
    if index.dtype.kind == "i":
        problem = f"an index is below -{length}, and `table` has {length} entries"
        require(index >= -length, problem)
        index = where(index < 0, index.astype(INT64) + length, index)
    row = []
    with trace.at_users_line():
        for column in entries.reshape(length, -1).T:
            parts = [column.real, column.imag] if dtype.kind == "c" else [column]
            read = partial(trace.builder.lookup, dtype=dtype, index=index.handles[0])
            row.append(Value(trace, dtype, [read(part.tobytes()) for part in parts]))
    return as_values(row, entries.shape[1:])


def _where(condition: Any, *arms: Any) -> Any:
    if len(arms) != 2:
        raise TypeError("`numpy.where` of symbolic numbers takes three arguments")
    return elementwise(where, condition, *arms)


def _select(
    condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0
) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    for bound in (a_min, min):
        a = a if bound is None else np.maximum(a, bound)
    for bound in (a_max, max):
        a = a if bound is None else np.minimum(a, bound)
    return a


def _round(a: Any, decimals: int = 0) -> Any:
    def rounded(x: Any) -> Any:
        dtype, scale = dtype_of(x), 10.0 ** abs(decimals)
        if decimals < 0:
            return (np.rint(x / scale) * scale).astype(dtype)
        return x if dtype.kind in "biu" else np.rint(x * scale) / scale

    return elementwise(rounded, a)


def _angle(z: Any, deg: bool = False) -> Any:
    angle = np.arctan2(z.imag, z.real)
    return np.degrees(angle) if deg else angle


def _sinc(x: Any) -> Any:
    return _where(x == 0, 1, np.sin(np.pi * x) / (np.pi * x))


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    def squared(z: Any) -> Any:
        return (z * 1.0 * z.conjugate()).real

    if ord is None or (ord == 2 and x.ndim == 1):
        return np.sqrt(np.sum(elementwise(squared, x), axis=axis, keepdims=keepdims))
    if x.ndim == 1 and ord in (1, np.inf):
        return (np.sum if ord == 1 else np.max)(abs(x), keepdims=keepdims)
    raise TypeError(f"the norm of order {ord!r} cannot be compiled")


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    dtype = common_dtype(list(np.ravel(a))) if dtype is None else dtype
    return elementwise(lambda _, fill: as_scalar(fill).astype(dtype), a, fill_value)


def _mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(a * 1.0, axis=axis, keepdims=keepdims)
    return total / (np.size(a) // np.size(total))


def _var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    gaps = a - _mean(a, axis, keepdims=True)
    total = np.sum((gaps * np.conj(gaps)).real, axis=axis, keepdims=keepdims)
    return total / (np.size(a) // np.size(total) - ddof)


# NumPy's own code for these only moves elements, or calls ufuncs on them.
_AS_FOR_OBJECTS = """
    all amax amin any append array_split atleast_1d atleast_2d block broadcast_arrays
    broadcast_to column_stack concatenate copy cross cumprod cumsum diag diagflat
    diagonal diff dot einsum empty_like expand_dims flip hstack imag inner kron max min
    moveaxis ndim outer polyval prod ptp ravel real repeat reshape roll shape size split
    squeeze stack sum swapaxes take tensordot tile trace transpose tril triu vdot vstack
"""

for _name in _AS_FOR_OBJECTS.split():
    FUNCTIONS[getattr(np, _name)] = partial(numpys_own, getattr(np, _name))
REAL_RULES.update(_real.RULES)
COMPLEX_RULES.update(_complex.RULES)
FUNCTIONS.update(
    {
        np.where: _where,
        np.select: _select,
        np.clip: _clip,
        np.round: _round,
        np.around: _round,
        np.angle: _angle,
        np.sinc: _sinc,
        np.linalg.norm: _norm,
        np.full_like: _full_like,
        np.zeros_like: lambda a, dtype=None: _full_like(a, 0, dtype),
        np.ones_like: lambda a, dtype=None: _full_like(a, 1, dtype),
        np.mean: _mean,
        np.var: _var,
        np.std: lambda *arguments, **options: np.sqrt(_var(*arguments, **options)),
    }
)
