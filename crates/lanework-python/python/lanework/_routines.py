"""Calls of the library's routines on the matrices of one point."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from . import _native
from ._memory import MemoryArray
from ._trace import Trace
from ._value import (
    BOOL,
    FLOAT64,
    INT64,
    Dtype,
    Rule,
    Value,
    constant,
    convert,
    guard,
    trace_of,
)
from ._values import (
    Values,
    as_array,
    as_values,
    has_value,
    leaves,
    map_leaves,
    objects_of,
)

Shape = tuple[int, ...]
UINT32: Dtype = np.dtype(np.uint32)


def trace_in(*given: Any) -> Trace | None:
    """The trace of the first symbolic number among numbers, lists and arrays."""
    for leaf in filter(has_value, leaves(given)):
        if isinstance(leaf, MemoryArray):
            return leaf.home
        return trace_of(list(objects_of(leaf).flat))
    return None


def trace_for(*given: Any) -> Trace:
    if (trace := trace_in(*given)) is None:
        raise TypeError("only an option is symbolic; it must be known while tracing")
    return trace


def one_if(trace: Trace, holds: Any, problem: str, dtype: Dtype = FLOAT64) -> Value:
    """A factor that changes nothing. To use the product is a fault, unless `holds`."""
    return guard(constant(trace, 1, dtype), convert(trace, holds, BOOL), problem)


def unless_plain(function: Rule, rule: Rule) -> Rule:
    """`rule`, but the function itself for arrays of ours that hold only constants."""

    @wraps(rule)
    def either(*arguments: Any, **options: Any) -> Any:
        if trace_in(arguments, list(options.values())) is not None:
            return rule(*arguments, **options)
        arguments, options = map_leaves(_plain, (arguments, options))
        return function(*arguments, **options)

    return either


def _plain(leaf: Any) -> Any:
    return np.asarray(as_array(leaf)) if type(leaf) is Values else leaf


def handles_of(trace: Trace, array: Values) -> list[int]:
    numbers = (convert(trace, it, array.held) for it in array.items.flat)
    return [handle for number in numbers for handle in number.handles]


def real_dtype(dtype: Dtype) -> Dtype:
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


class Results:
    """Of one call on a matrix, perhaps with right sides. They are taken in order."""

    def __init__(
        self, trace: Trace, name: str, a: Values, b: Values | None = None, *more: Values
    ) -> None:
        self.trace, self.dtype = trace, a.held
        given = [a, *([] if b is None else [b]), *more]
        operands = [handle for it in given for handle in handles_of(trace, it)]
        shape = (*a.shape, 0 if b is None else b.shape[1])
        is_complex = a.held.kind == "c"
        self._rest = _native.routine(trace.recorder, name, shape, is_complex, operands)

    def needing(self, problem: str) -> "Results":
        """To use any result is a fault, unless the last one holds."""
        holds = Value(self.trace, BOOL, self._rest.pop())
        one = one_if(self.trace, holds, problem, real_dtype(self.dtype))
        apply = self.trace.recorder.apply
        self._rest[0] = [apply("mul", [it, *one.handles]) for it in self._rest[0]]
        return self

    def take(self, shape: Shape, dtype: Dtype | None = None) -> Any:
        dtype, handles = self.dtype if dtype is None else dtype, self._rest.pop(0)
        parts = len(handles) // math.prod(shape)
        starts = range(0, len(handles), parts)
        numbers = [Value(self.trace, dtype, handles[at : at + parts]) for at in starts]
        return as_values(numbers, shape, dtype)

    def reals(self, shape: Shape) -> Any:
        return self.take(shape, real_dtype(self.dtype))

    def positions(self, shape: Shape, dtype: Dtype = INT64) -> Any:
        return self.take(shape, UINT32).astype(dtype)


def stacked(compute: Callable[..., Any], axes: Sequence[int], *arrays: Values) -> Any:
    """Calls `compute` on the last `axes` of each array, and broadcasts the others."""
    inner = [it.shape[it.ndim - count :] for it, count in zip(arrays, axes)]
    outer = np.broadcast_shapes(
        *(it.shape[: it.ndim - count] for it, count in zip(arrays, axes))
    )
    if not outer:
        return compute(*arrays)
    if 0 in outer:
        raise ValueError(f"a stack of the shape {outer} is empty")
    spread = [
        Values(np.broadcast_to(it.items, outer + shape), it.held)
        for it, shape in zip(arrays, inner)
    ]
    results = [compute(*(it[at] for it in spread)) for at in np.ndindex(outer)]

    def joined(parts: Sequence[Any]) -> Any:
        return np.stack(parts).reshape(outer + np.shape(parts[0]))

    if isinstance(results[0], tuple):
        return tuple(map(joined, zip(*results)))
    return joined(results)
