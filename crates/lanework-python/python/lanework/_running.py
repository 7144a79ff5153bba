"""Runs a function with symbolic numbers, and again for as long as a run learns something."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

from . import _adapters, _functions, _native, _plain
from ._aliases import Aliases
from ._heap import State
from ._later_calls import refuse_memory
from ._staging import replacements
from ._trace import Again, Left, Lessons, Trace, enter, thread

Result = TypeVar("Result")

# Of all that a function can reach, so many objects are known to outlive it.
MOST_OUTSIDE_OBJECTS = 20_000

_functions.register()


def run(trace: Trace, function: Callable[..., Any], /, *arguments: Any) -> Any:
    """Calls the function that is being traced."""
    captures = _adapters.adapted_captures([function])
    trace.may_take_parts = captures.may_name("real", "imag")
    trace.may_draw = any(map(captures.does_name, ["random", "default_rng", "rvs"]))
    try:
        result = enter(function, *arguments)
    except Left:
        if not trace.is_kernel:
            raise TypeError("the function raises an exception on every way") from None
        result = None
    if trace.failures:
        raise trace.failures[0]
    trace.aliases.verify_all()
    _plain.refuse_doubtful(trace, captures)
    return result


def traced(
    function: Callable[..., Any],
    record: Callable[[Trace], Result],
    kernel: Callable[[], _native.Recorder] | None = None,
) -> Result:
    """Gives what `record` makes of a trace in which it `run`s the function."""
    lessons, outside = Lessons(), State([function], MOST_OUTSIDE_OBJECTS)
    result, may_draw = _settled(record, kernel, lessons, outside)
    if (changes := list(outside.changes())) or may_draw:
        refuse_memory(
            result,
            outside,
            changes,
            lambda it: _settled(record, kernel, lessons, it)[0],
        )
    return result


def _settled(
    record: Callable[[Trace], Result],
    kernel: Callable[[], _native.Recorder] | None,
    lessons: Lessons,
    outside: State,
) -> tuple[Result, bool]:
    """Of the first run that learns nothing: the result, and whether it `may_draw`."""
    outer = thread.trace
    while True:
        with (
            closing(Trace(kernel and kernel(), lessons)) as trace,
            _adapters.adapted_numpy(),
        ):
            trace.is_kernel = kernel is not None
            trace.outside, trace.aliases, thread.trace = outside, Aliases(trace), trace
            _adapters.replace_codes(replacements(lessons.codes))
            try:
                result = record(trace)
                if not trace.wants_again:
                    return result, trace.may_draw
            except (Exception, Again) as error:
                if not trace.wants_again:
                    # A number that a loop has made symbolic may be needed as a plain one.
                    if not (trace.has_rolled and lessons.may_roll):
                        _explain(trace, error)
                        raise
                    lessons.may_roll = False
            finally:
                thread.trace = outer
            is_restored = trace.aliases.restore(outside)
            is_restored &= not trace.watches.has_changed_any(outside.seen)
        if not is_restored:
            raise TypeError(
                "the function has to be traced again, but has advanced an iterator or "
                "changed a large array or a library's object from outside it; do that "
                "before it is compiled"
            )


def _explain(trace: Trace, error: BaseException) -> None:
    """Raises a better error for the read of a variable that lost its value."""
    named = re.search(r"'(\w+)'", str(error)) if isinstance(error, NameError) else None
    if named and (reason := trace.reasons.get(named[1])):
        message = f"{reason}, and only at run time is it known which is taken"
        raise TypeError(message).with_traceback(error.__traceback__) from None
