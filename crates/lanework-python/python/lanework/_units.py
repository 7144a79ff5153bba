"""`@lanework.device`: calls that stay calls in the compiled function."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

from ._trace import Trace, enter
from ._value import (
    Dtype,
    Value,
    as_values,
    convert,
    declare,
    dtype_of,
    is_weak,
    known,
    trace_of,
)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def device(function: Callable[Parameters, Result], /) -> Callable[Parameters, Result]:
    """Marks a unit, which the compiler may inline, call, or run many of at once.

    It is traced once for each type of its arguments, and must depend on them alone.
    Numbers may come and go in tuples, lists, dicts, dataclasses and arrays. Floats
    are symbolic inside it; a plain integer, or any other object, is a constant.
    With no symbolic argument it is an ordinary function.
    """

    @wraps(function)
    def unit(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        numbers: list[Any] = []
        form = _form((arguments, keywords), numbers)
        trace = trace_of(numbers)
        if trace is None:
            return function(*arguments, **keywords)
        key = (id(function), form)
        if key not in trace.units:
            trace.units[key] = _define(trace, function, form, numbers)
        return cast(Result, _call(trace, trace.units[key], numbers))

    return unit


class _Form(NamedTuple):
    """All of an argument or a result but its symbolic numbers and floats."""

    kind: str
    detail: Any
    children: tuple[_Form, ...] = ()


class _Same:
    """An object that equals only itself, unless it is given something to compare."""

    def __init__(self, item: Any, identity: Hashable = None) -> None:
        self.item, self.identity = item, id(item) if identity is None else identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.identity == other.identity


def _form(item: Any, numbers: list[Any]) -> _Form:
    """Takes an item apart, and appends its numbers."""

    def of_each(children: Any) -> tuple[_Form, ...]:
        return tuple(_form(child, numbers) for child in children)

    cls = type(item)
    if isinstance(item, (Value, float, complex, np.inexact)):
        numbers.append(item)
        return _Form("number", (dtype_of(item).char, is_weak(item)))
    if cls in (tuple, list):
        return _Form("sequence", cls, of_each(item))
    if isinstance(item, tuple) and hasattr(cls, "_make"):
        return _Form("named tuple", cls, of_each(item))
    if cls is dict:
        return _Form("dict", tuple(item), of_each(item.values()))
    if isinstance(item, np.ndarray) and item.dtype == object:
        return _Form("array", item.shape, of_each(item.flat))
    if dataclasses.is_dataclass(cls):
        names = tuple(field.name for field in dataclasses.fields(cls))
        fields = of_each(getattr(item, name) for name in names)
        return _Form("dataclass", _Same(item, (cls, names)), fields)
    if isinstance(item, np.ndarray):
        contents = (item.dtype.str, item.shape, item.tobytes())
        return _Form("constant", _Same(item, contents))
    is_plain = isinstance(item, (int, str, bytes, range, np.generic))
    return _Form("constant", _Same(item, (cls, item) if is_plain else None))


def _rebuild(form: _Form, make: Callable[[Dtype, bool], Any]) -> Any:
    """The item of this form, with numbers from `make`."""
    detail = form.detail
    if form.kind == "number":
        return make(np.dtype(detail[0]), detail[1])
    children = [_rebuild(child, make) for child in form.children]
    match form.kind:
        case "sequence":
            return detail(children)
        case "named tuple":
            return detail._make(children)
        case "dict":
            return dict(zip(detail, children))
        case "array":
            return as_values(children, detail)
        case "dataclass":
            instance = copy.copy(detail.item)
            for name, child in zip(detail.identity[1], children):
                object.__setattr__(instance, name, child)
            return instance
    return detail.item


class _Unit(NamedTuple):
    handle: int
    form: _Form
    # For each number of the result: itself if it is a constant, and else None.
    constants: list[Any]
    # Its identity is in the key, so it must stay alive.
    function: object


def _define(
    trace: Trace, function: Callable[..., Any], form: _Form, numbers: list[Any]
) -> _Unit:
    name = getattr(function, "__name__", "unit")
    types = [dtype_of(number) for number in numbers]
    parts = [dtype for dtype in types for _ in range(2 if dtype.kind == "c" else 1)]
    handles = iter(trace.builder.begin_unit(name, parts))
    try:
        given = _rebuild(form, lambda dtype, weak: declare(trace, dtype, weak, handles))
        before: list[Any] = []
        given_form = _form(given, before)
        result = enter(function, *given[0], **given[1])
        after: list[Any] = []
        if _form(given, after) != given_form or any(
            old is not new for old, new in zip(before, after)
        ):
            raise TypeError(f"the unit `{name}` changes an argument; return a new one")
        results: list[Any] = []
        result_form = _form(result, results)
        constants = [None if _varies(number) else number for number in results]
        returned = [part for it in filter(_varies, results) for part in it.handles]
        handle = trace.builder.end_unit(returned)
    except BaseException:
        trace.builder.abandon_unit()
        raise
    return _Unit(handle, result_form, constants, function)


def _varies(number: Any) -> bool:
    return isinstance(number, Value) and known(number) is None


def _call(trace: Trace, unit: _Unit, numbers: list[Any]) -> Any:
    values = (convert(trace, number, dtype_of(number)) for number in numbers)
    arguments = [handle for value in values for handle in value.handles]
    handles = iter(trace.builder.call(unit.handle, arguments))
    constants = iter(unit.constants)

    def make(dtype: Dtype, weak: bool) -> Any:
        number = next(constants)
        return declare(trace, dtype, weak, handles) if number is None else number

    return _rebuild(unit.form, make)
