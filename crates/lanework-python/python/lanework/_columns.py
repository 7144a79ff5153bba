"""One number that is any of several: its type, and the handles that carry it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._heap import UNBOUND
from ._identity import classes_of
from ._integers import Limits, limits_of
from ._trace import Trace
from ._value import (
    BOOL,
    INT64,
    Dtype,
    Value,
    common_dtype,
    constant,
    dtype_of,
    guard,
    is_pythons,
    where,
)

# A loop's integer is first taken to stay below this. As floats, such limits do not
# grow by a small step, and no run has the time for so many steps.
_ROOMY = 2.0**56
_WHOLE_RANGE = 2.0**63


class Unmergeable(Exception):
    """Says what a variable is on two ways."""


class Unsure(NamedTuple):
    """Of a number that on some ways is `None`, or was never assigned."""

    # It is 0 there.
    number: Value
    is_there: Value
    may_be_none: bool


def _fits(number: Any, dtype: Dtype) -> bool:
    (low, high), limits = limits_of(number), np.iinfo(dtype)
    if type(number) is not Value:
        return bool(limits.min <= number <= limits.max)
    return bool(limits.min <= low and (high <= limits.max or dtype.itemsize == 8))


def _joined(numbers: Sequence[Any]) -> tuple[Dtype, bool]:
    """The type that `numpy.where` would give, and whether it is one of Python's own."""
    first = numbers[0]
    if all(
        type(it) is Value and it.dtype is first.dtype and it.exact is first.exact
        for it in numbers
    ):
        return first.dtype, first.exact
    if all(map(is_pythons, numbers)):
        dtype, is_weak = np.result_type(*map(dtype_of, numbers)), True
    else:
        dtype, is_weak = common_dtype(numbers), False
    plain = [it for it in numbers if type(it) is not Value and dtype.kind in "iu"]
    if dtype.kind == "f" and all(dtype_of(it).kind in "biu" for it in numbers):
        raise Unmergeable("is a signed integer on one way, and a uint64 on another")
    if all(_fits(it, dtype) for it in plain):
        return dtype, is_weak
    if dtype.itemsize == 8 or not all(_fits(it, INT64) for it in plain):
        raise Unmergeable(f"is an integer that does not fit {dtype} on one way")
    return INT64, True


class Column:
    """`value` stands for the number from the start, and gets its handles later."""

    def __init__(
        self, trace: Trace, items: Sequence[Any], name: str, is_carried: bool
    ) -> None:
        self._trace, self._items, self._name = trace, items, name
        unsure = [it.unsure for it in items if type(it) is Value and it.unsure]
        numbers = [it for it in items if it is not None and it is not UNBOUND]
        self._is_unsure = bool(unsure) or len(numbers) < len(items)
        self._may_be_none = any(it is None for it in items) or any(
            it.may_be_none for it in unsure
        )
        dtype, is_weak = _joined(numbers)
        # One of Python's integers that becomes one of NumPy's is checked afterwards.
        self._is_checked = dtype.kind in "iu" and not all(
            _fits(it, dtype) for it in numbers if is_pythons(it) and not is_weak
        )
        self._carried = INT64 if self._is_checked else dtype
        self.value = Value(trace, dtype, (), is_weak)
        self.value.stands_for = frozenset().union(*map(classes_of, numbers))
        if dtype.kind == "c" and not is_carried:
            trace.has_made_complex |= any(
                type(it) is Value and it.dtype.kind != "c" for it in numbers
            )
        if is_weak and dtype == INT64:
            lows, highs = zip(*map(limits_of, numbers), *[(0.0, 0.0)] * self._is_unsure)
            limits = min(lows), max(highs)
            self.value.limits = _widened(limits) if is_carried else limits
        if self._is_unsure:
            self.value.unsure = Unsure(self.value, self.value, self._may_be_none)

    @property
    def sort(self) -> tuple[Any, ...]:
        """All that code which has used `value` relies on."""
        value = self.value
        return (
            value.dtype,
            value.weak,
            value.limits,
            value.stands_for,
            self._is_checked,
            self._is_unsure,
            self._may_be_none,
        )

    @property
    def dtypes(self) -> list[Dtype]:
        parts = [self._carried] * (2 if self._carried.kind == "c" else 1)
        return parts + [BOOL] * (self._is_checked + self._is_unsure)

    def handles(self, way: int) -> list[int]:
        """They may still need a cast. Nothing is recorded, since the way may have ended."""
        trace, item, is_there = self._trace, self._items[way], None
        if type(item) is Value and item.unsure:
            item, is_there, _ = item.unsure
        is_missing = item is None or item is UNBOUND
        if type(item) is not Value:
            number: Any = 0 if is_missing else item
            wraps = self._is_checked and not is_pythons(number)
            handles = [
                *constant(
                    trace, number.astype(INT64) if wraps else number, self._carried
                ).handles
            ]
        else:
            is_rounded = item.wide is not None and self._carried.kind in "fc"
            handles = [*(item.wide.rounded if is_rounded else item).handles]
            if self._carried.kind == "c" and len(handles) == 1:
                handles.append(trace.recorder.constant(0, self._carried))
        if self._is_checked:
            handles += constant(trace, type(item) is Value and item.exact, BOOL).handles
        if self._is_unsure:
            handles += (
                constant(trace, not is_missing, BOOL) if is_there is None else is_there
            ).handles
        return handles

    def fill(self, handles: Iterator[int]) -> None:
        trace, value = self._trace, self.value
        number = Value(
            trace,
            self._carried,
            [next(handles) for _ in range(1 + (self._carried.kind == "c"))],
        )
        if self._is_checked:
            limits = np.iinfo(value.dtype)
            fits = (number >= limits.min) & (number <= min(limits.max, 2**63 - 1))
            fits = where(Value(trace, BOOL, [next(handles)]), fits, True)
            number = guard(
                number, fits, f"a Python integer does not fit {value.dtype}"
            ).astype(value.dtype)
        value.handles = number.handles
        if self._is_unsure:
            sure = Value(trace, value.dtype, number.handles, value.weak)
            sure.limits = value.limits
            is_there = Value(trace, BOOL, [next(handles)])
            value.unsure = Unsure(sure, is_there, self._may_be_none)
            problem = (
                f"{self._name} is None"
                if self._may_be_none
                else f"{self._name} has no value"
            )
            parts = [
                Value(
                    trace,
                    np.dtype(value.dtype.char.lower())
                    if value.dtype.kind == "c"
                    else value.dtype,
                    [it],
                )
                for it in number.handles
            ]
            value.handles = [
                guard(it, is_there, f"{problem} on the way that was taken").handles[0]
                for it in parts
            ]


def _widened(limits: Limits) -> Limits:
    low, high = limits
    return (
        0.0 if low >= 0 else -_ROOMY if low >= -_ROOMY else -_WHOLE_RANGE,
        _ROOMY if high <= _ROOMY else _WHOLE_RANGE,
    )
