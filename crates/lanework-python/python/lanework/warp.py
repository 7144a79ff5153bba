"""A thread's warp: a run of threads of one block that exchange numbers directly.

Every lane of the warp that is still running must reach one of these together.
"""

from typing import Any

import numpy as np

from . import _intrinsics
from ._value import BOOL, Value, convert, dtype_of, is_pythons, weakened
from ._values import Values, elementwise, map_leaves, wrapped

__all__ = [
    "all",
    "any",
    "ballot",
    "lane",
    "max",
    "min",
    "shuffle",
    "shuffle_down",
    "shuffle_up",
    "shuffle_xor",
    "size",
    "sum",
]


def lane() -> Any:
    """The thread's position in its warp."""
    return _intrinsics.size("warp_lane", (0, 63))


def size() -> Any:
    """The lanes in a warp: 32 on NVIDIA's GPUs and on the CPU device."""
    return _intrinsics.size("warp_size", (1, 64))


def _of_each(name: str, given: Any, *lanes: Any) -> Any:
    """Of each number of a number, an array, or a tuple or list of those."""
    trace = _intrinsics.kernel_trace(name)
    others = [convert(trace, it, dtype_of(it)).astype(np.uint32) for it in lanes]

    def of_number(number: Any) -> Any:
        dtype = dtype_of(number)
        if not lanes and dtype.kind in "biu" and dtype.itemsize < 4:
            dtype = np.dtype(np.int32)
        value = convert(trace, number, dtype)
        parts = [value.real, value.imag] if dtype.kind == "c" else [value]
        results = [_intrinsics.intrinsic(trace, name, it, *others)[0] for it in parts]
        result = Value(trace, dtype, [it.handles[0] for it in results])
        return (
            weakened(result) if is_pythons(number) and dtype.itemsize >= 8 else result
        )

    def of_leaf(leaf: Any) -> Any:
        if not issubclass(type(leaf), (Values, np.ndarray)):
            return of_number(leaf)
        results = elementwise(of_number, leaf)
        return wrapped(results, results.flat[0].dtype)

    return map_leaves(of_leaf, given)


def shuffle(value: Any, lane: Any) -> Any:
    """The `value` of `lane`, taken modulo the warp's size."""
    return _of_each("warp_shuffle", value, lane)


def shuffle_up(value: Any, distance: Any) -> Any:
    """The `value` of the lane `distance` below, or the thread's own if there is none."""
    return _of_each("warp_shuffle_up", value, distance)


def shuffle_down(value: Any, distance: Any) -> Any:
    """The `value` of the lane `distance` above, or the thread's own if there is none."""
    return _of_each("warp_shuffle_down", value, distance)


def shuffle_xor(value: Any, mask: Any) -> Any:
    """The `value` of the lane whose number differs in the bits of `mask`."""
    return _of_each("warp_shuffle_xor", value, mask)


def _vote(name: str, condition: Any) -> Any:
    trace = _intrinsics.kernel_trace(name)
    return _intrinsics.intrinsic(trace, name, convert(trace, condition, BOOL))[0]


def all(condition: Any) -> Any:
    """Whether `condition` holds in every running lane."""
    return _vote("warp_all", condition)


def any(condition: Any) -> Any:
    """Whether `condition` holds in some running lane."""
    return _vote("warp_any", condition)


def ballot(condition: Any) -> Any:
    """A uint64 with a bit for each running lane in which `condition` holds."""
    return _vote("warp_ballot", condition)


def sum(value: Any) -> Any:
    """The sum of `value` over the running lanes, the same in each of them."""
    return _of_each("warp_sum", value)


def min(value: Any) -> Any:
    """The least `value` of the running lanes, ignoring NaN."""
    return _of_each("warp_min", value)


def max(value: Any) -> Any:
    """The greatest `value` of the running lanes, ignoring NaN."""
    return _of_each("warp_max", value)
