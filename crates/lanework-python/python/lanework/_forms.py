"""Takes a unit's arguments and results apart into numbers, and puts them together."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Hashable, Iterator
from types import MemberDescriptorType
from typing import Any, NamedTuple

import numpy as np

from ._captures import native_base
from ._value import Sort, Value, class_of, dtype_of, is_pythons, is_weak
from ._values import OBJECT, Values, has_symbolic, leaves, refuse_others_labels


class Form(NamedTuple):
    """All of an argument or a result but its symbolic numbers and floats."""

    kind: str
    detail: Any
    children: tuple[Form, ...] = ()
    # Of a number, unless its sort says as much.
    stands_for: frozenset[type] | None = None


class _Same:
    """An object that equals only itself, unless it is given something to compare."""

    def __init__(self, item: Any, identity: Hashable = None) -> None:
        self.item, self.identity = item, id(item) if identity is None else identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.identity == other.identity


def _constant(item: Any) -> Form:
    cls = type(item)
    identity: Hashable = None
    if cls is np.ndarray and item.dtype != OBJECT:
        identity = (item.dtype, item.shape, item.tobytes())
    elif cls in (int, bool, str, bytes):
        identity = (cls, item)
    elif cls in (range, float, complex) or issubclass(cls, (np.number, np.bool)):
        # Zeros of two signs are equal, and a NaN is not even equal to itself.
        identity = (cls, item.tobytes() if isinstance(item, np.generic) else repr(item))
    return Form("constant", _Same(item, identity))


def attributes(instance: Any) -> dict[str, Any]:
    """All that it stores, be it a field or not."""
    slots = {
        name: getattr(instance, name)
        for base in type(instance).__mro__
        for name, slot in vars(base).items()
        if type(slot) is MemberDescriptorType and hasattr(instance, name)
    }
    return {**getattr(instance, "__dict__", {}), **slots}


def form_of(
    item: Any,
    numbers: list[Any],
    is_taken: Callable[[Any], bool] | None = None,
    is_open: Callable[[type], bool] | None = None,
) -> Form:
    """Takes an item apart, and appends its numbers, or else all that `is_taken`.

    An object of a class that `is_open` is taken apart as a dataclass is.
    """
    cls = type(item)
    if is_taken is not None and is_taken(item):
        numbers.append(item)
        return Form("number", None)
    if cls is Value:
        numbers.append(item)
        if (classes := item.stands_for) and classes == {class_of(item)}:
            classes = None
        return Form("number", (item.dtype, item.weak, item.exact), (), classes)
    if cls is tuple or cls is list:
        return Form(
            "sequence",
            cls,
            tuple([form_of(it, numbers, is_taken, is_open) for it in item]),
        )
    if issubclass(cls, (float, complex, np.inexact)):
        numbers.append(item)
        return Form("number", (dtype_of(item), is_weak(item), is_pythons(item)))

    def of_each(children: Any) -> tuple[Form, ...]:
        return tuple([form_of(child, numbers, is_taken, is_open) for child in children])

    if issubclass(cls, tuple) and hasattr(cls, "_make"):
        return Form("named tuple", cls, of_each(item))
    if cls is dict:
        keys = tuple([(_key(key), key) for key in item])
        return Form("dict", keys, of_each(item.values()))
    if issubclass(cls, Values) and not hasattr(item, "memory"):
        return Form("array", (item.shape, item.held), of_each(item.items.flat))
    if isinstance(item, np.ndarray) and item.dtype == OBJECT:
        refuse_others_labels(item)
        return Form("array", (item.shape, OBJECT), of_each(np.asarray(item).flat))
    if dataclasses.is_dataclass(cls) and native_base(cls) is object:
        fields, stored = {it.name for it in dataclasses.fields(cls)}, attributes(item)
        children = [
            form_of(it, numbers, is_taken, is_open)
            if name in fields or has_symbolic(it)
            else _constant(it)
            for name, it in stored.items()
        ]
        return Form("dataclass", (cls, tuple(stored)), tuple(children))
    if is_open is not None and is_open(cls):
        # An object among its attributes may lead back to it, and so stays whole.
        stored = attributes(item)
        children = [form_of(it, numbers, is_taken) for it in stored.values()]
        return Form("dataclass", (cls, tuple(stored)), tuple(children))
    return _constant(item)


def _key(key: Any) -> Any:
    """What tells the keys 1, 1.0 and True apart."""
    return tuple(map(_key, key)) if type(key) is tuple else type(key)


def constants_in(form: Form) -> Iterator[Any]:
    """The objects that come and go as they are."""
    if form.kind == "constant":
        yield form.detail.item
    elif form.kind == "dict":
        yield from leaves([key for _, key in form.detail])
    for child in form.children:
        yield from constants_in(child)


def classes_in(form: Form) -> Iterator[type]:
    if form.kind in ("named tuple", "dataclass"):
        yield form.detail if form.kind == "named tuple" else form.detail[0]
    for child in form.children:
        yield from classes_in(child)


def rebuild(form: Form, make: Callable[[Sort], Any]) -> Any:
    """The item of this form, with numbers from `make`."""
    kind, detail, children, stands_for = form
    if kind == "number":
        number = make(detail)
        if stands_for and type(number) is Value:
            number.stands_for = stands_for
        return number
    parts = [rebuild(child, make) for child in children]
    match kind:
        case "sequence":
            return detail(parts)
        case "named tuple":
            return detail._make(parts)
        case "dict":
            return {key: part for (_, key), part in zip(detail, parts)}
        case "array":
            items = np.fromiter(parts, object, len(parts))
            return Values(items.reshape(detail[0]), detail[1])
        case "dataclass":
            cls, names = detail
            base: Any = native_base(cls)
            instance = base.__new__(cls)
            for name, part in zip(names, parts):
                if type(getattr(cls, name, None)) is MemberDescriptorType:
                    object.__setattr__(instance, name, part)
                else:
                    vars(instance)[name] = part
            return instance
    return detail.item


def _contents(form: Form, item: Any) -> list[Any]:
    """Each object inside what was rebuilt. Attributes that it has gained are caches."""
    match form.kind:
        case "sequence" | "named tuple":
            parts, keys = list(item), []
        case "dict":
            parts, keys = list(item.values()), list(item)
        case "array":
            parts, keys = list(item.items.flat), []
        case "dataclass":
            parts, keys = list(map(attributes(item).get, form.detail[1])), []
        case _:
            return []
    return [*keys, *parts]


def made_in(form: Form, item: Any) -> Iterator[Any]:
    """The numbers and the objects that `rebuild` makes anew."""
    if form.kind != "constant":
        yield item
        for pair in zip(reversed(form.children), reversed(_contents(form, item))):
            yield from made_in(*pair)


def watch(form: Form, item: Any) -> Callable[[], bool]:
    """Gives a test of whether what was rebuilt is still as it is now."""
    before = _contents(form, item)
    parts = before[len(before) - len(form.children) :]
    inner = [watch(*it) for it in zip(form.children, parts) if it[0].kind != "number"]

    def is_unchanged() -> bool:
        now = _contents(form, item)
        is_same = len(now) == len(before) and all(map(operator.is_, now, before))
        return is_same and all(test() for test in inner)

    return is_unchanged
