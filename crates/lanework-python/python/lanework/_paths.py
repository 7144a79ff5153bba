"""Records the solution of one path of a system of differential equations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._forms import Form, rebuild
from ._heap import Global, State
from ._later_calls import refuse_memory
from ._memory import MemoryArray
from ._running import MOST_OUTSIDE_OBJECTS
from ._trace import Trace, enter, thread
from ._tracer import numbers_of
from ._units import apart
from ._value import FLOAT64, UINT64, Dtype, Value, common_dtype, convert, declare
from ._values import as_array, as_values

INT32: Dtype = np.dtype(np.int32)
_EVENT = "an event"


class Steps(NamedTuple):
    """How they are taken."""

    method: str
    rtol: float
    # One for each equation.
    atol: tuple[float, ...]
    # Or 0 to have it estimated.
    first: float
    longest: float
    are_fixed: bool
    most: int


class Event(NamedTuple):
    function: Callable[..., Any]
    # Whether it stops a path when it rises through zero, and when it falls.
    crossings: tuple[bool, bool]


class System(NamedTuple):
    slope: Callable[..., Any]
    events: tuple[Event, ...]
    steps: Steps
    # Of the further arguments of those functions, and the objects that it holds.
    form: Form
    constants: tuple[Any, ...]
    # A note for an error in one of them.
    advice: str


class End(NamedTuple):
    """Where and how a path has ended, or each of many."""

    t_end: Any
    y_end: Any
    success: Any
    status: Any
    event: Any
    steps: Any
    rejected: Any


def state_dtype(given: Dtype) -> Dtype:
    return given if given.kind in "fc" else FLOAT64


def time_dtype(state: Dtype) -> Dtype:
    return np.finfo(state).dtype


def end_only(system: System, /, *given: Any) -> End:
    """`given` are the two ends of the span, the first state, and what fills the form."""
    return _Path(system, *given).solved()[0]


def with_samples(system: System, times: Sequence[float], /, *given: Any) -> Any:
    """The end, and then the state at each time, for a solve inside a traced function."""
    end, samples = _Path(system, *given).solved(times=times)
    return *end, samples


def writing_samples(
    system: System,
    times: MemoryArray,
    samples: MemoryArray,
    path: Value,
    /,
    *given: Any,
) -> End:
    """The samples go to a table: by path, by real number of the state, and by time."""
    written = times.memory, samples.memory, path.astype(UINT64).handles[0]
    return _Path(system, *given).solved(written=written)[0]


class _Path:
    def __init__(self, system: System, /, *given: Any) -> None:
        assert thread.trace is not None
        self.trace: Trace = thread.trace
        self.system, self.span, self.parameters = system, given[:2], given[3:]
        start = as_array(given[2])
        self.start, self.dtype = list(start.items), state_dtype(start.held)
        self.real = time_dtype(self.dtype)
        self.parts = 2 if self.dtype.kind == "c" else 1

    def _handles(self, numbers: Sequence[Any], dtype: Dtype) -> list[int]:
        return [
            it for each in numbers for it in convert(self.trace, each, dtype).handles
        ]

    def _state(self, handles: Sequence[int]) -> Any:
        each, sort = iter(handles), (self.dtype, False, False)
        numbers = [declare(self.trace, sort, each) for _ in self.start]
        return as_values(numbers, (len(numbers),), self.dtype)

    def _closure(
        self, role: str, function: Callable[..., Any], count: int, dtype: Dtype
    ) -> _native.Closure:
        """Of a function of the time and the state that gives so many numbers."""
        given = role, function, count, dtype
        before = State([function, *self.system.constants], MOST_OUTSIDE_OBJECTS)
        closure = self._traced(*given)
        changes, outside = list(before.changes()), self.trace.outside
        # The rest is tested with the whole function.
        if any(
            id(it.item) not in outside.seen and type(it.item) is not Global
            for it in changes
        ):
            # Closures cannot be compared, but one that uses a number of another fails.
            refuse_memory(True, before, changes, lambda _: bool(self._traced(*given)))
        return closure

    def _traced(
        self, role: str, function: Callable[..., Any], count: int, dtype: Dtype
    ) -> _native.Closure:
        trace, parameters = self.trace, iter(self.parameters)
        types = [self.real] * (1 + self.parts * len(self.start))
        time, *state = _native.Closure.begin(trace.recorder, role, types)
        with apart(trace, role):
            rest = rebuild(self.system.form, lambda _: next(parameters))
            was_in_equation, trace.is_in_equation = trace.is_in_equation, True
            try:
                t, y = Value(trace, self.real, [time]), self._state(state)
                numbers, _ = numbers_of(enter(function, t, y, *rest))
            except (TypeError, ValueError, IndexError) as error:
                if hasattr(error, "add_note"):
                    error.add_note(
                        f"{role.capitalize()} is called as `f(t, y, *args)`. `t` is a "
                        f"number, and `y` has {len(self.start)}, as the last axis of "
                        f"`y0` does. {self.system.advice}".rstrip()
                    )
                raise
            finally:
                trace.is_in_equation = was_in_equation
            if len(numbers) != count:
                raise ValueError(
                    f"{role} gives {len(numbers)} numbers, not {count}; the last axis "
                    f"of `y0` says that the equations are {len(self.start)}"
                )
            kind = common_dtype(numbers).kind
            if kind == "b" and role == _EVENT:
                raise TypeError(
                    "an event gives a number that passes through zero, not a "
                    "condition: write `y[0] - 1` for `y[0] > 1`"
                )
            if kind == "c" != dtype.kind:
                advice = "; so must `y0` be" if function is self.system.slope else ""
                raise TypeError(f"{role} is complex{advice}")
            return _native.Closure.end(trace.recorder, self._handles(numbers, dtype))

    def solved(
        self, times: Sequence[float] = (), written: Sequence[int] | None = None
    ) -> tuple[End, Any]:
        trace, (slope, events, steps, *_) = self.trace, self.system
        count, real = len(self.start), self.real
        rtol, first, longest = self._handles(
            [steps.rtol, steps.first, steps.longest], real
        )
        problem = {
            "slope": self._closure("the right-hand side", slope, count, self.dtype),
            "events": [
                (self._closure(_EVENT, it.function, 1, real), it.crossings)
                for it in events
            ],
            "method": steps.method,
            "span": self._handles(self.span, real),
            "start": self._handles(self.start, self.dtype),
            "relative_tolerance": rtol,
            "absolute_tolerances": self._handles(
                np.repeat(steps.atol, self.parts).tolist(), real
            ),
            "first_step": first,
            "max_step": longest,
            "has_fixed_steps": steps.are_fixed,
            "max_steps": self._handles([steps.most], np.dtype(np.uint32))[0],
            "times": times,
            "written": written,
        }
        with trace.at_users_line():
            (time, *counts), state, samples = _native.solve_path(
                trace.recorder, problem
            )
        status, event, taken, rejected = (
            Value(trace, INT32, [trace.recorder.cast(it, INT32)]) for it in counts
        )
        t_end, y_end = Value(trace, real, [time]), self._state(state)
        states = [self._state(samples[at :: len(times)]) for at in range(len(times))]
        numbers = [it[equation] for equation in range(count) for it in states]
        return (
            End(t_end, y_end, status >= 0, status, event, taken, rejected),
            as_values(numbers, (count, len(times)), self.dtype),
        )
