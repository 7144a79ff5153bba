"""Reading and writing arrays, lists and dicts at an index that is known only at run time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._declaring import constants
from ._heap import Contents, Hidden, contents
from ._labels import refuse_labels
from ._locals import before_choosing, make_symbolic
from ._masked import Masked
from ._memory import Record, checked_index, expanded, window
from ._merge import PLAIN_ARRAY, UNDER, one_of, select
from ._staging import refuse_if_caught
from ._trace import Trace, thread
from ._value import BOOL, SCALARS, UINT64, Value, constant, convert, guard, where
from ._values import (
    OBJECT,
    Values,
    as_array,
    as_values,
    cast_all,
    is_run_time,
    objects_of,
)

_ARRAYS = (list, np.ndarray, Values)


def _current() -> Trace:
    if thread.trace is None:
        raise TypeError("a symbolic index was used outside the thread that traces it")
    return thread.trace


def has_arrays(index: Any) -> bool:
    return any(
        issubclass(type(it), _ARRAYS)
        for it in (index if type(index) is tuple else [index])
    )


def _each_index(index: Any) -> tuple[tuple[int, ...], Iterator[tuple[Any, ...]]]:
    """The shape of an index's arrays, and an index of numbers for each place in it."""
    parts = list(index) if type(index) is tuple else [index]
    count = 1 + max(at for at, it in enumerate(parts) if issubclass(type(it), _ARRAYS))
    if not all(isinstance(it, (*SCALARS, *_ARRAYS)) for it in parts[:count]):
        raise TypeError("arrays of symbolic indices must stand before any slice")
    arrays = [as_array(it) for it in parts[:count]]
    if any(it.held.kind not in "iu" for it in arrays):
        raise TypeError(
            "a mask that is known only at run time gives no fixed shape; use `numpy.where`"
        )
    together = np.broadcast(*(it.items for it in arrays))
    return together.shape, ((*first, *parts[count:]) for first in together)


def _is_mask(index: Any) -> bool:
    return issubclass(type(index), (Value, *_ARRAYS)) and as_array(index).held == BOOL


def gathered(array: Any, index: Any) -> Any:
    if not is_run_time(index):
        return array.copy()[index]
    if _is_mask(index):
        return Masked(array, index)
    shape, indices = _each_index(index)
    found = as_array([array[it] for it in indices])
    return as_values(list(found.items.flat), shape + found.shape[1:], found.held)


def scatter(array: Any, index: Any, given: Any) -> None:
    if _is_mask(index):
        mask, is_masked = as_array(index), type(given) is Masked
        if (not is_masked and np.ndim(given)) or mask.shape != array.shape[: mask.ndim]:
            raise TypeError(
                "a symbolic mask has its array's shape, and stores one number, or what "
                "an equal mask has picked"
            )
        given = given.under(mask) if is_masked else given
        mask = mask.reshape(mask.shape + (1,) * (array.ndim - mask.ndim))
        array[...] = np.where(mask, cast_all(objects_of(given), array.held)[()], array)
        return
    shape, indices = _each_index(index)
    each = list(indices)
    inner = np.shape(array[each[0]]) if each else ()
    # The source may be a view of what is written.
    rows = np.broadcast_to(objects_of(given).copy(), shape + inner).reshape(-1, *inner)
    for one, row in zip(each, rows):
        array[one] = Values(row, OBJECT) if inner else row


class Selection(Values):
    """The part of an array that an index picks at run time. It is a view, as in NumPy."""

    def __init__(
        self, whole: Values, first: NDArray[Any], shifts: list[int], chosen: Value
    ) -> None:
        # It is at the places `first + shifts[chosen]` of the whole, in row-major order.
        self.whole, self._first, self._shifts, self._chosen = (
            whole,
            first,
            shifts,
            chosen,
        )
        self.held = whole.held

    @property
    def shape(self) -> tuple[int, ...]:
        return self._first.shape

    @property
    def ndim(self) -> int:
        return self._first.ndim

    def is_small(self, may_fix: bool = False) -> bool:
        return True

    @property
    def items(self) -> NDArray[Any]:  # type: ignore[override]
        trace, flat = self._chosen.trace, self.whole.items.flat

        def choose(handles: list[int]) -> int:
            return trace.recorder.one_of(handles, self._chosen.handles[0])

        options = (
            flat[[first + it for it in self._shifts]] for first in self._first.flat
        )
        items = np.fromiter(
            (one_of(trace, list(it), choose) for it in options), object
        ).reshape(self.shape)
        # A store in this copy would be lost.
        items.flags.writeable = False
        return items

    def at(self, index: Any) -> Selection:
        trace, plain, chosen = self._chosen.trace, [], self._chosen
        shifts, axes = self._shifts, iter(range(self.ndim))
        for part in expanded(index, self.ndim) if is_run_time(index) else ():
            axis = -1 if part is None else next(axes)
            if not is_run_time(part):
                plain.append(part)
                continue
            length = self.shape[axis]
            if type(part) is not slice:
                position, count = checked_index(trace, part, length, "array"), length
                plain.append(0)
            elif found := window(trace, part, length, "array"):
                position, count = (
                    convert(trace, found[0], UINT64),
                    max(length - found[1] + 1, 1),
                )
                plain.append(slice(found[1]))
            else:
                raise TypeError(
                    "the length of this slice is known only at run time; loop over a `range`"
                )
            corner = np.moveaxis(self._first, axis, 0).reshape(length, -1)[:count, 0]
            chosen = position if len(shifts) == 1 else chosen * count + position
            shifts = [outer + int(it - corner[0]) for outer in shifts for it in corner]
        before_choosing(trace, self.whole, len(shifts))
        first = self._first[tuple(plain) if plain else index]
        return Selection(self.whole, np.asarray(first), shifts, chosen)

    def __getitem__(self, index: Any) -> Any:
        if has_arrays(index) or (not self.ndim and _is_mask(index)):
            return gathered(self, index)
        part = self.at(index)
        return part if part.ndim else part.items[()]

    def __setitem__(self, index: Any, given: Any) -> None:
        if has_arrays(index) or (not self.ndim and _is_mask(index)):
            return scatter(self, index, given)
        part, items = self.at(index), self.whole.items
        numbers = np.broadcast_to(
            cast_all(objects_of(given), self.held), part.shape
        ).copy()
        part._chosen.trace.aliases.before_store(self.whole)
        for choice, shift in enumerate(part._shifts):
            is_chosen = part._chosen == choice
            for first, number in zip(part._first.flat, numbers.flat):
                items.flat[first + shift] = select(
                    is_chosen, number, items.flat[first + shift]
                )

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(self.shape[0]))


def selection(array: Values) -> Selection:
    """All of an array, ready for a symbolic index."""
    places = np.arange(math.prod(array.shape)).reshape(array.shape)
    return Selection(array, places, [0], constant(_current(), 0, UINT64))


def _position(container: Any, index: Value) -> tuple[list[Any], Value]:
    """The keys of a sequence or a dict, and which of them the index is."""
    trace = index.trace
    if not isinstance(container, dict):
        index = index.astype(int) if index.dtype == BOOL else index
        return list(range(len(container))), checked_index(
            trace, index, len(container), type(container).__name__
        )
    refuse_if_caught(trace, KeyError, if_named=True)
    keys = [it for it in container if isinstance(it, SCALARS)]
    position = constant(trace, len(keys), UINT64)
    for at, key in enumerate(keys):
        position = where(index == key, np.uint64(at), position)
    return keys, guard(position, position < len(keys), "the dict has no such key")


def item(container: Any, index: Any) -> Any:
    """`container[index]`"""
    if type(container) is Value and not container.exact and type(index) is not int:
        return as_array(container)[index]
    if type(index) is int or not is_run_time(index):
        return container[index]
    if issubclass(type(container), np.ndarray):
        is_numeric = container.dtype != OBJECT
        return (
            constants(_current(), container)
            if is_numeric
            else Values(container, OBJECT)
        )[index]
    if type(index) is not Value or not (
        isinstance(container, (list, tuple, range)) or type(container) is dict
    ):
        refuse_labels(container)
        return container[index]
    trace, (keys, position) = index.trace, _position(container, index)
    if not keys:
        raise IndexError(f"the {type(container).__name__} is empty")
    options = [container[it] for it in keys]
    if len(options) > 8 and not all(
        isinstance(it, SCALARS) and type(it) is not Value for it in options
    ):
        trace.expect_no_trial()
    chosen = one_of(
        trace,
        options,
        lambda handles: trace.recorder.one_of(handles, position.handles[0]),
    )
    if type(chosen) is list and not any(chosen is it for it in options):
        trace.picked[id(chosen)] = chosen, options, position
    return chosen


def _store(
    trace: Trace, container: Any, index: Any, given: Any, condition: Any = True
) -> None:
    """In a list or a dict, if the condition holds."""
    updated, keys = container.copy(), [index]
    if type(index) is Value:
        keys, position = _position(container, index)
        if len(keys) > 8:
            trace.expect_no_trial()
    for at, key in enumerate(keys):
        holds = condition & (position == at) if type(index) is Value else condition
        updated[key] = given if holds is True else select(holds, given, container[key])
    if (picked := trace.picked.get(id(container))) is None:
        trace.aliases.before_store(container)
    else:
        for at, option in enumerate(picked[1]):
            _store(trace, option, index, given, condition & (picked[2] == at))
    values = tuple(updated.values() if type(updated) is dict else updated)
    trace.aliases.write(
        Contents(
            container, tuple(updated) if type(updated) is dict else len(updated), values
        )
    )


def refuse_outside(trace: Trace, owner: Any) -> None:
    if trace.regions and id(owner) in trace.outside.held:
        trace.refuse(
            f"this `{type(owner).__name__}` outlives the function, and cannot be changed {UNDER}"
        )


def refuse_unwatched(trace: Trace, owner: Any) -> None:
    """For a store in an object whose contents no branch could put back."""
    is_old = any(id(owner) in it.watched.seen for it in trace.regions)
    if not is_old or issubclass(type(owner), (Values, Record)):
        return
    if (held := contents(owner)) is None or type(held.form) is Hidden:
        trace.refuse(f"a `{type(owner).__name__}` cannot be changed {UNDER}")


class Target:
    """Stands for a list, a dict or a plain array that is stored in."""

    __slots__ = ("_container", "_trace")

    def __init__(self, trace: Trace, container: Any) -> None:
        self._trace, self._container = trace, container

    def __getitem__(self, index: Any) -> Any:
        return item(self._container, index)

    def __delitem__(self, index: Any) -> None:
        del self._container[index]

    def __setitem__(self, index: Any, given: Any) -> None:
        trace, container, is_chosen = self._trace, self._container, is_run_time(index)
        is_array = type(container) is np.ndarray
        if is_array and container.dtype != OBJECT:
            is_conditional = any(
                id(container) in it.watched.seen for it in trace.regions
            )
            if (
                is_chosen
                or is_conditional
                or (not isinstance(given, (int, float)) and is_run_time(given))
            ):
                make_symbolic(trace, container, PLAIN_ARRAY)
            trace.tables.clear()
        refuse_outside(trace, container)
        if is_array and is_chosen:
            Values(container, OBJECT)[index] = given
        elif not is_array and (type(index) is Value or id(container) in trace.picked):
            _store(trace, container, index, given)
        else:
            trace.aliases.before_store(container)
            container[index] = given
