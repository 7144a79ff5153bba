"""`a[mask]` for a mask that is known only at run time.

Its length is unknown, so it keeps all of `a`. It can be computed with number by number,
reduced, and stored through an equal mask.
"""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ._routines import one_if, trace_for
from ._value import BOOL, SCALARS, Rule
from ._values import Values, as_array, model

_NO_SHAPE = (
    "a mask that is known only at run time gives no fixed shape; use `numpy.where`"
)


def _reducing(function: Rule) -> Rule:
    return lambda self: function(self)


class Masked(NDArrayOperatorsMixin):
    ndim = 1

    def __init__(self, whole: Any, mask: Any) -> None:
        self.whole, self.mask = as_array(whole).copy(), as_array(mask).copy()
        if self.whole.shape != self.mask.shape:
            raise TypeError(_NO_SHAPE)

    def under(self, mask: Values) -> Any:
        """All its numbers. To use one is a fault, unless that mask equals its own."""
        if mask.shape != self.mask.shape:
            raise TypeError(_NO_SHAPE)
        pairs = zip(mask.items.flat, self.mask.items.flat)
        if all(a is b for a, b in pairs):
            return self.whole
        problem = "these masks are known only at run time, and so must be equal"
        is_equal = np.all(mask == self.mask)
        return np.where(
            one_if(trace_for(mask), is_equal, problem, BOOL),
            self.whole,
            self.whole.held.type(0),
        )

    @property
    def size(self) -> Any:
        return np.count_nonzero(self.mask).item()

    sum, prod, mean = _reducing(np.sum), _reducing(np.prod), _reducing(np.mean)
    min, max = _reducing(np.min), _reducing(np.max)
    any, all = _reducing(np.any), _reducing(np.all)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any
    ) -> Any:
        (out,) = options.pop("out", [None])
        is_plain = method == "__call__" and ufunc.signature is None and ufunc.nout == 1
        are_alike = all(isinstance(it, (Masked, *SCALARS)) for it in operands)
        if options or not (is_plain and are_alike and isinstance(out, Masked | None)):
            raise TypeError(_NO_SHAPE)
        wholes = (it.under(self.mask) if type(it) is Masked else it for it in operands)
        if out is None:
            return Masked(ufunc(*wholes), self.mask)
        ufunc(*wholes, out=out.whole)
        return out

    def __array_function__(
        self, function: Rule, types: Any, arguments: Any, keywords: Any
    ) -> Any:
        whole, mask = self.whole, self.mask
        if keywords or len(arguments) != 1:
            raise TypeError(_NO_SHAPE)
        if function is np.size:
            return self.size
        if function is np.mean:
            return (np.sum(self) / self.size).astype(np.mean(model(whole)).dtype)
        if function in (np.sum, np.prod, np.any, np.all):
            return function(whole, where=mask)
        if function in (np.min, np.max):
            problem = "the mask picks no number, so there is no least or greatest"
            has_some = one_if(trace_for(mask), np.any(mask), problem, BOOL)
            some = whole.ravel()[np.argmax(mask)]
            extreme = function(np.where(mask, whole, some))
            return np.where(has_some, extreme, whole.held.type(0))
        raise TypeError(_NO_SHAPE)

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(_NO_SHAPE)

    __array__ = __len__ = __iter__ = __getitem__ = __bool__ = refuse
    shape = property(refuse)
