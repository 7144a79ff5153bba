"""`@lanework.device`: calls that stay calls in the compiled function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

from ._adapters import adapted_captures
from ._calls import callee
from ._captures import is_immutable
from ._forms import Form, classes_in, constants_in, form_of, made_in, rebuild, watch
from ._identity import is_stand_in, note_stand_ins
from ._memory import MemoryArray, Record
from ._structs import Struct
from ._trace import Left, Trace, enter, thread
from ._value import Sort, Value, convert, declare, dtype_of, known, trace_of

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def device(function: Callable[Parameters, Result], /) -> Callable[Parameters, Result]:
    """Marks a unit, which the compiler may inline, call, or run many of at once.

    It is traced once for each type of its arguments, and again when anything else
    that it can read has changed. Numbers may come and go in tuples, lists, dicts,
    dataclasses and arrays. Floats are symbolic inside it; a plain integer, or any
    other object, is a constant. With no symbolic argument, or with an array in
    memory, it is an ordinary function.
    """

    @wraps(function)
    def unit(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        numbers: list[Any] = []
        form = form_of((arguments, keywords), numbers)
        trace = trace_of(numbers)
        # A view of memory is the caller's, and so cannot cross into a call.
        if trace is None or any(
            type(it) in (MemoryArray, Record, Struct) for it in constants_in(form)
        ):
            return cast(
                Result,
                (callee(function) if thread.trace else function)(
                    *arguments, **keywords
                ),
            )
        return cast(
            Result, _call(trace, _unit(trace, function, form, numbers), numbers)
        )

    return unit


class _Unit(NamedTuple):
    handle: int
    form: Form
    # For each number of the result: itself if it is a constant, and else None.
    constants: list[Any]
    # Whether a part of the result may be one of the arguments.
    passes_on: bool


def _unit(
    trace: Trace, function: Callable[..., Any], form: Form, numbers: list[Any]
) -> _Unit:
    """To trace again is always right, and costs only time: equal units become one."""
    # A solve is other code for each order of derivative.
    key = (id(function), form, trace.open_derivatives)
    unit, captures = trace.units.get(key, (None, None))
    if unit is not None and captures.is_unchanged():
        return cast(_Unit, unit)
    if id(function) in trace.unwatched:
        return _define(trace, function, form, numbers)
    # It keeps the function alive, whose identity is in the key.
    captures = adapted_captures([function, *constants_in(form), *classes_in(form)])
    if not captures.is_whole:
        trace.unwatched[id(function)] = function
    unit = _define(trace, function, form, numbers)
    # Each call must have its own effects, and its own objects for the caller to change.
    is_shareable = all(
        is_immutable(it) or (it in captures and not isinstance(it, np.ndarray))
        for it in constants_in(unit.form)
    )
    if is_shareable and captures.is_unchanged():
        trace.units[key] = unit, captures
    return unit


def _define(
    trace: Trace, function: Callable[..., Any], form: Form, numbers: list[Any]
) -> _Unit:
    name = getattr(function, "__name__", "unit")
    types = [dtype_of(number) for number in numbers]
    parts = [dtype for dtype in types for _ in range(2 if dtype.kind == "c" else 1)]
    handles = iter(trace.recorder.begin_unit(name, parts))
    with apart(trace, f"the unit `{name}`"):
        given = rebuild(form, lambda sort: declare(trace, sort, handles))
        note_stand_ins(trace, made_in(form, given))
        is_unchanged = watch(form, given)
        result = enter(function, *given[0], **given[1])
        if not is_unchanged():
            raise TypeError(f"the unit `{name}` changes an argument; return a new one")
        results: list[Any] = []
        result_form = form_of(result, results)
        constants = [None if _varies(number) else number for number in results]
        returned = [part for it in filter(_varies, results) for part in it.handles]
        handle = trace.recorder.end_unit(returned)
    passes_on = any(is_stand_in(trace, it) for it in made_in(result_form, result))
    return _Unit(handle, result_form, constants, passes_on)


@contextmanager
def apart(trace: Trace, subject: str) -> Iterator[None]:
    """Surrounds the code of a unit that has been begun, and abandons it on an error."""
    regions = len(trace.regions)
    try:
        yield
    except BaseException as error:
        trace.recorder.abandon_unit()
        del trace.regions[regions:]
        if isinstance(error, Left):
            trace.refuse(f"{subject} raises an exception on every way")
        raise


def _varies(number: Any) -> bool:
    return isinstance(number, Value) and known(number) is None


def _call(trace: Trace, unit: _Unit, numbers: list[Any]) -> Any:
    values = (
        it if type(it) is Value else convert(trace, it, dtype_of(it)) for it in numbers
    )
    arguments = [handle for value in values for handle in value.handles]
    handles = iter(trace.recorder.call(unit.handle, arguments))
    constants = iter(unit.constants)

    def make(sort: Sort) -> Any:
        number = next(constants)
        return declare(trace, sort, handles) if number is None else number

    result = rebuild(unit.form, make)
    if unit.passes_on:
        note_stand_ins(trace, made_in(unit.form, result))
    return result
