"""Arrays with labels. Points are paired by position, so labels must say the same."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from ._labels import is_from, is_labelled, leaves

_ADVICE = "and Lanework pairs them by position; align them, or pass `.to_numpy()`"


class _Axis(NamedTuple):
    length: int
    name: Hashable
    """`None` in pandas."""
    labels: Any
    """An index of pandas, or `None`."""


def _axes(array: Any) -> list[_Axis]:
    cls = type(array)
    if is_from(cls, "pandas", "Series") or is_from(cls, "pandas", "DataFrame"):
        return [_Axis(len(index), None, index) for index in array.axes]
    coordinates = getattr(array, "coords", {})
    return [
        _Axis(length, dim, coordinates[dim].to_index() if dim in coordinates else None)
        for dim, length in zip(array.dims, array.shape, strict=True)
    ]


def _labelled(values: Any) -> Iterator[list[_Axis]]:
    """The axes of each labelled array in a nest of lists: the last of the whole."""
    if "pandas" in sys.modules:
        yield from (_axes(it) for it in leaves(values) if is_labelled(type(it)))


class _Grid:
    """What the arrays so far say of the axes along which the points lie."""

    def __init__(self) -> None:
        self._from_last: dict[int, _Axis] = {}

    def add(self, axes: Sequence[_Axis]) -> None:
        for position, new in enumerate(reversed(axes)):
            old: _Axis = self._from_last.get(position, new)
            name = new.name if old.name is None else old.name
            labels = new.labels if old.labels is None else old.labels
            if new.name not in (None, name):
                raise ValueError(f"its axis {new.name!r} meets {name!r}, {_ADVICE}")
            has_others = new.labels is not None and not new.labels.equals(labels)
            if has_others or new.length != old.length:
                raise ValueError(f"its labels are not those before it, {_ADVICE}")
            self._from_last[position] = _Axis(new.length, name, labels)


class _Components:
    """The same for the axes within a point, which may be unrelated to each other."""

    def __init__(self) -> None:
        self._places: dict[Hashable, int] = {}
        self._orders: dict[frozenset[Hashable], list[Hashable]] = {}

    def add(self, axes: Sequence[_Axis]) -> None:
        names = [axis.name for axis in axes]
        if self._orders.setdefault(frozenset(names), names) != names:
            raise ValueError(f"its axes {names} are in another order, {_ADVICE}")
        places = {
            label: place
            for axis in axes
            if axis.labels is not None
            for place, label in enumerate(axis.labels)
        }
        for label, place in places.items():
            if self._places.setdefault(label, place) != place:
                raise ValueError(f"its label {label!r} is in another place, {_ADVICE}")


def require_agreement(
    arguments: Sequence[Any], shapes: Sequence[Sequence[int] | None] | None
) -> None:
    """Raises a `ValueError` unless pairing by labels would be pairing by position."""
    grid, components = _Grid(), _Components()
    for index, argument in enumerate(arguments):
        shape = shapes[index] if shapes else ()
        # A table is paired with nothing.
        if shape is None:
            continue
        for axes in _labelled(argument):
            outer = max(len(axes) - len(shape), 0)
            try:
                grid.add(axes[:outer])
                components.add(axes[outer:])
            except ValueError as error:
                raise ValueError(f"argument {index + 1}: {error}") from None


def require_only_positions(values: Any) -> None:
    """Raises a `TypeError` if some labels say more than 0, 1, 2 and so on."""
    for axes in _labelled(values):
        for length, name, labels in axes:
            positions = sys.modules["pandas"].RangeIndex(length)
            if name is not None or not positions.equals(labels):
                raise TypeError("its labels would be lost; pass `.to_numpy()`")
