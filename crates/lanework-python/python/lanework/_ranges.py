"""Sequences whose length is known only at run time."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ._integers import as_pythons, difference, greater, limits_of
from ._printing import fail_unless
from ._value import Value


class Rounds:
    """`at` of each number below `count`."""

    def __init__(self, count: Any, at: Callable[[Any], Any]) -> None:
        self.count, self.at = count, at

    def span(self) -> tuple[Span, Callable[[Any], Any]]:
        """The counter of a loop over it, and the item for a value of that."""
        return Span(0, self.count, 1), self.at

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(operator.index(self.count)))


class Span(Rounds):
    """A `range` of numbers that may be symbolic."""

    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = map(as_pythons, (start, stop, step))
        low, high = limits_of(self.step)
        if type(self.step) is Value and low <= 0 <= high:
            fail_unless(
                self.step.trace, self.step != 0, "the step of a `range` is zero"
            )
        elif low == high == 0:
            raise ValueError("range() arg 3 must not be zero")

    def at(self, position: Any) -> Any:
        return self.start + position * self.step

    @property
    def count(self) -> Any:
        if (distance := difference(self.stop, self.start)) is None:
            distance = (
                self.stop
                if type(self.start) is int and self.start == 0
                else self.stop - self.start
            )
        is_unit = type(self.step) is int and self.step == 1
        return greater(distance if is_unit else -(-distance // self.step), 0)

    def span(self) -> tuple[Span, Callable[[Any], Any]]:
        return self, lambda counter: counter

    def is_short(self, most: int = 8) -> bool:
        is_known = (
            difference(self.stop, self.start) is not None and type(self.step) is int
        )
        return is_known and self.count <= most

    def __iter__(self) -> Iterator[Any]:
        if self.is_short(sys.maxsize):
            return map(self.at, range(self.count))
        return iter(range(self.start, self.stop, self.step))
