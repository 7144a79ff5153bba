"""Searching and interpolating in a table: a constant, an argument, or a point's own."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _declaring, _native
from ._labels import refuse_labels
from ._libraries import plain_copy
from ._loops import while_loop
from ._memory import MemoryArray
from ._routines import handles_of, one_if, real_dtype, trace_for, trace_in, unless_plain
from ._trace import Trace, enter
from ._value import FLOAT64, INT64, UINT64, Dtype, Rule, Value, convert, supported
from ._values import as_array, as_values, expected, has_symbolic, wrapped


def _handles(trace: Trace, integers: Sequence[Any]) -> list[int]:
    """As uint64s, which wrap."""
    values = (it if type(it) is Value else convert(trace, it, INT64) for it in integers)
    return [it.astype(UINT64).handles[0] for it in values]


class Table:
    """An array whose first axes are indexed at run time. Their lengths may be symbolic."""

    def __init__(self, trace: Trace, array: Any, axes: int = 1) -> None:
        array = constants(array) if trace_in(array) is None else as_array(array)
        if array.ndim < axes or any(it == 0 for it in array.shape if type(it) is int):
            raise ValueError(f"a table of the shape {array.shape} has no entries")
        if type(array) is np.ndarray:
            array = _declaring.constants(trace, array)
        self.trace, self.dtype, self.shape = trace, array.held, array.shape[:axes]
        self.length = self.shape[0]
        self.inner = tuple(map(operator.index, array.shape[axes:]))
        count, part = 2 if self.dtype.kind == "c" else 1, real_dtype(self.dtype)
        if isinstance(array, MemoryArray):
            start, *geometry = _handles(trace, array.parts())
            stride, offset = array.bytes_of_positions()
            view = partial(_native.TableView.stored, trace.recorder, array.memory)
            self.parts = [
                view((start, geometry), (stride, offset + it * part.itemsize), part)
                for it in range(count)
            ]
        else:
            handles = handles_of(trace, array)
            self.parts = [
                _native.TableView.held(trace.recorder, handles[it::count], array.shape)
                for it in range(count)
            ]

    def __getitem__(self, index: Any) -> Any:
        """An index that is outside gives the last entry."""
        trace, outer = self.trace, index if type(index) is tuple else (index,)
        places = (_handles(trace, outer + it) for it in np.ndindex(self.inner))
        entries = [
            Value(
                trace, self.dtype, [it.entry(trace.recorder, at) for it in self.parts]
            )
            for at in places
        ]
        return as_values(entries, self.inner, self.dtype)

    def checked_against(self, axes: Sequence["Table"]) -> Value:
        """A factor of one, which faults unless there is a value for each node."""
        lengths, fits = tuple(it.length for it in axes), True
        for own, other in zip(self.shape, lengths):
            fits = fits & (own == other) & (other > 0)
        if fits is False or any(it.inner for it in axes):
            raise ValueError(
                f"values of the shape {self.shape + self.inner} do not have the same "
                f"length as nodes of the shapes {[it.shape + it.inner for it in axes]}"
            )
        problem = "a table is empty, or its nodes and values differ in length"
        return one_if(self.trace, fits, problem, np.dtype(np.float32))

    def search(self, x: Any, side: str = "left") -> Any:
        """`numpy.searchsorted`, for one number of a type that holds the entries."""
        x = convert(self.trace, x, x.dtype)
        if "c" in (self.dtype.kind, x.dtype.kind):
            raise TypeError("complex numbers cannot be searched for")
        if self.inner:
            raise ValueError("a table that is searched has one axis")
        found = self.parts[0].search(self.trace.recorder, x.handles[0], side == "right")
        return Value(self.trace, UINT64, [found]).astype(INT64)

    def cell(self, x: Any, first: int = 0, last: Any = None) -> Any:
        """The last node that is not above `x`, but within the bounds."""
        last = self.length - 2 if last is None else last
        return np.maximum(np.minimum(self.search(x, "right") - 1, last), first)


def constants(array: Any) -> Any:
    """A table with no symbolic number, as NumPy's array of a type that devices have."""
    refuse_labels(array)
    plain = np.asarray(as_array(array)) if has_symbolic(array) else plain_copy(array)
    if plain.dtype.kind not in "biufc" or plain.dtype.char in "gG":
        raise TypeError(f"a table of {plain.dtype} cannot be compiled")
    return plain.astype(supported(np.dtype(plain.dtype.type)), copy=False)


def at_each(compute: Rule, trace: Trace, x: Any, dtype: Dtype, axes: int = 0) -> Any:
    """`compute` of each number of `x`, or of each row; its own axes come last."""
    x = as_array(x, dtype)
    outer = x.shape[: x.ndim - axes]
    rows = x.items.reshape(math.prod(outer), -1)
    results = [compute(*(convert(trace, it, dtype) for it in row)) for row in rows]
    if not outer:
        return results[0]
    return as_array(results).reshape(outer + np.shape(results[0]))


def _searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    np.searchsorted([0], 0, side)
    trace = trace_for(a, v)
    if not has_symbolic(a) and np.size(a) == 0:
        return wrapped(np.zeros(np.shape(v), int), INT64)
    if sorter is not None:
        unsorted = Table(trace, a)
        is_plain = trace_in(a, sorter) is None
        a = constants(a)[sorter] if is_plain else [unsorted[it] for it in sorter]
    table = Table(trace, a)
    dtype = supported(np.result_type(table.dtype, as_array(v).held))
    return at_each(lambda x: table.search(x, side), trace, v, dtype)


def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    side = "left" if right else "right"
    if trace_in(bins) is None:
        expected(np.digitize, x, bins := constants(bins), right)
        if bins.size and bins[0] > bins[-1]:
            return len(bins) - _searchsorted(bins[::-1], x, side)
        return _searchsorted(bins, x, side)
    bins = as_array(bins)
    falling = bins.shape[0] - _searchsorted(bins[::-1], x, side)
    return np.where(bins[0] > bins[-1], falling, _searchsorted(bins, x, side))


def _periodic(xp: Any, fp: Any, period: Any) -> tuple[Any, Any]:
    """Constant nodes within one period, in order, with one more at each end."""
    order = np.argsort(nodes := constants(xp).astype(float) % period)
    around = np.concatenate([order[-1:], order, order[:1]])
    nodes = nodes[around]
    nodes[[0, -1]] += -period, period
    return nodes, (constants(fp) if trace_in(fp) is None else as_array(fp))[around]


def _around(nodes: Table, x: Value, period: Any) -> list[Any]:
    """The indices and places of the nodes on both sides, on a circle and in any order."""

    def closer(state: Any) -> Any:
        at, before, after, low, high = state
        node = nodes[at].astype(FLOAT64) % period
        below = np.where(node <= x, node, node - period)
        above = np.where(node <= x, node + period, node)
        before = np.where(below >= low, at, before)
        after = np.where(above < high, at, after)
        return at + 1, before, after, np.maximum(below, low), np.minimum(above, high)

    start = [convert(x.trace, 0, INT64)] * 3
    start += [convert(x.trace, it, FLOAT64) for it in (-np.inf, np.inf)]
    state = enter(while_loop, lambda it: it[0] < nodes.length, closer, tuple(start))
    return list(state[1:])


def _interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    trace = trace_for(x, xp, fp, left, right, period)
    nodes, values = Table(trace, xp), Table(trace, fp)
    if values.inner:
        raise ValueError("`fp` must have one axis")
    checked = values.checked_against([nodes])
    dtype, last = np.result_type(values.dtype, float), nodes.length - 1
    if period is not None:
        if trace_in(period) is None and period == 0:
            raise ValueError("period must be a non-zero value")
        x = as_array(x, FLOAT64) % abs(period)
        if trace_in(xp, period) is None:
            return _interp(x * checked, *_periodic(xp, fp, abs(period)))

    def line(
        x: Value, before: Any, after: Any, x0: Value, x1: Value
    ) -> tuple[Any, Any]:
        y0, y1 = (values[it].astype(dtype) for it in (before, after))
        parts = [_between(x, x0, x1, y0.real, y1.real)]
        if dtype.kind == "c":
            parts.append(_between(x, x0, x1, y0.imag, y1.imag))
        y = Value(trace, dtype, [part.handles[0] for part in parts])
        return np.where(x <= x0, y0, y), y0

    def one(x: Value) -> Any:
        if period is not None:
            return line(x * checked, *_around(nodes, x, abs(period)))[0]
        x = x * checked
        j = nodes.cell(x, last=last)
        x0, x1 = (nodes[it].astype(FLOAT64) for it in (j, j + 1))
        y, y0 = line(x, j, j + 1, x0, x1)
        y = np.where((j == last) & ((x == x) | (last == 0)), y0, y)
        for fill, is_outside in ((left, x < x0), (right, (j == last) & (x > x0))):
            y = (
                y
                if fill is None
                else np.where(is_outside, as_array(fill, dtype)[()], y)
            )
        return y

    return at_each(one, trace, x, FLOAT64)


def _between(x: Value, x0: Value, x1: Value, y0: Value, y1: Value) -> Any:
    """As NumPy does, it tries from the other end if an infinity gives NaN."""
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    y = np.where(np.isnan(y), slope * (x - x1) + y1, y)
    return np.where(np.isnan(y) & (y0 == y1) & (x == x), y0, y)


def interpolate(
    point: Sequence[Any], axes: Sequence[Any], values: Any, method: str = "linear"
) -> Any:
    """The value at a point of a grid, inside a function that is compiled.

    `point` has a number for each of the rising `axes`, and `values` an axis for each.
    Outside the grid it is the value at the nearest edge. `method` is "linear", or
    "cubic": a curve through the four nearest nodes, whose slope is continuous.
    """
    if (trace := trace_in(point, axes, values)) is None:
        raise TypeError("`interpolate` needs a symbolic number; call it in `compile`")
    grid, table = [Table(trace, it) for it in axes], Table(trace, values, len(axes))
    table.checked_against(grid)
    least = 4 if method == "cubic" else 2
    if any(it < least for it in table.shape if type(it) is int):
        raise ValueError(f"{method} interpolation needs {least} nodes on each axis")
    x = as_array(point)
    dtype = np.result_type(x.held, table.dtype, np.float32)
    nodes = [it.parts[0] for it in grid]
    at = handles_of(trace, as_array(x, real_dtype(dtype)))
    with trace.at_users_line():
        parts = [
            it.interpolate(trace.recorder, method, nodes, at) for it in table.parts
        ]
    return Value(trace, dtype, parts)


_RULES: dict[Rule, Rule] = {
    np.searchsorted: _searchsorted,
    np.digitize: _digitize,
    np.interp: _interp,
}
RULES = {it: unless_plain(it, rule) for it, rule in _RULES.items()}
