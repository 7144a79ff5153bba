"""What the modules `grid`, `block` and `warp` share, and the atomic operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._integers import Limits, as_pythons
from ._memory import MemoryArray, Record
from ._trace import Trace, thread
from ._value import Value


def kernel_trace(name: str) -> Trace:
    if thread.trace is None or not thread.trace.is_kernel:
        raise TypeError(
            f"`{name.replace('_', '.', 1)}` works only in a `lanework.kernel`, while it is launched"
        )
    return thread.trace


def intrinsic(trace: Trace, name: str, *operands: Value) -> list[Value]:
    with trace.at_users_line():
        results = trace.recorder.intrinsic(name, [it.handles[0] for it in operands])
    return [Value(trace, dtype, [handle]) for dtype, handle in results]


def size(name: str, limits: Limits) -> Any:
    """A number about the launch, as one of Python's integers."""
    (number,) = intrinsic(kernel_trace(name.removesuffix("_x")), name)
    result = as_pythons(number.astype("int64"))
    result.limits = limits
    return result


def along_axes(name: str, limits: Limits, text: str) -> tuple[Callable[[], Any], ...]:
    """The functions for x, for x and y, and for all three."""

    def function(axes: str) -> Callable[[], Any]:
        def along() -> Any:
            sizes = tuple(size(f"{name}_{axis}", limits) for axis in axes)
            return sizes if axes != "x" else sizes[0]

        along.__module__, _, first = f"lanework.{name}".partition("_")
        along.__name__ = along.__qualname__ = (
            first if axes == "x" else f"{first}_{axes}"
        )
        along.__doc__ = f"{text}, along {', '.join(axes)}."
        return along

    return function("x"), function("xy"), function("xyz")


def _update(name: str, array: Any, index: Any, *operands: Any) -> Any:
    kernel_trace(f"lanework_atomic_{name}")
    view = array._view if type(array) is Record else array
    if type(view) is not MemoryArray or view.site is not None:
        raise TypeError(
            "an atomic operation needs an array of the launch, or shared memory"
        )
    return view.view_at(index, is_written=True).update(name, *operands)


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    """Does `array[index] += value` indivisibly, and gives the old number."""
    return _update("add", array, index, value)


def atomic_min(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, but it keeps the lesser number, and ignores NaN."""
    return _update("min", array, index, value)


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, but it keeps the greater number, and ignores NaN."""
    return _update("max", array, index, value)


def atomic_and(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, for `&=`."""
    return _update("and", array, index, value)


def atomic_or(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, for `|=`."""
    return _update("or", array, index, value)


def atomic_xor(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, for `^=`."""
    return _update("xor", array, index, value)


def atomic_swap(array: Any, index: Any, value: Any) -> Any:
    """As `atomic_add`, for `=`."""
    return _update("swap", array, index, value)


def atomic_compare_exchange(array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Writes `new` if the element has the bits of `expected`, and gives the old number."""
    return _update("compare_exchange", array, index, expected, new)
