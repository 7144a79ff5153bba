"""The special functions of Lanework's math library, by its own names.

>>> from lanework import special
>>> float(special.boys(0, 0.0))
1.0

Those that SciPy has can be called there too. These take symbolic numbers, plain ones and
arrays of either; plain ones are computed on the CPU.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import _rows
from ._function import compile
from ._values import has_symbolic

__all__ = sorted({name for name, *_ in _rows.ROWS})


@cache
def _function(name: str) -> Callable[..., Any]:
    on_cpu = cache(
        lambda: compile(lambda *numbers: _rows.call(name, *numbers), device="cpu")
    )

    def function(*operands: Any) -> Any:
        if has_symbolic(operands):
            return _rows.call(name, *operands)
        strong = (
            it if type(it) in (int, float, complex) else np.asarray(it)
            for it in operands
        )
        dtype = np.result_type(*strong, 0.0)
        arrays = np.broadcast_arrays(*(np.asarray(it, dtype) for it in operands))
        return (
            on_cpu().map(*(it.flatten() for it in arrays)).reshape(arrays[0].shape)[()]
        )

    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"The math library's `{name}`, as the manual's page on math functions has it."
    )
    return function


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in __all__:
        raise AttributeError(f"the math library has no function {name!r}")
    return _function(name)


def __dir__() -> list[str]:
    return __all__
