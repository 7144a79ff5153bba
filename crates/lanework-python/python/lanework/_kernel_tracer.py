"""From a Python function of arrays and numbers to a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from . import _native
from ._declaring import Supplied, supplied
from ._running import run, traced
from ._trace import Trace
from ._tracer import by_value, parameter_names
from ._value import INT64


class KernelTracer(NamedTuple):
    function: Callable[..., Any]
    name: str
    block: tuple[int, ...] | None
    fuse: bool
    # What faults call the arguments, if the function's signature does not say.
    names: Sequence[str] | None = None

    def trace(self, given: Sequence[Any], is_saved: bool = False) -> _native.Kernel:
        """Each argument is a `Supplied`, the position of one that it repeats, or a
        number's sort with the type that it is passed as."""
        names = self.names or parameter_names(self.function, len(given))

        def record(trace: Trace) -> _native.Kernel:
            arguments: list[Any] = []
            for name, described in zip(names, given):
                if type(described) is int and not is_saved:
                    arguments.append(arguments[described])
                    continue
                own = given[described] if type(described) is int else described
                if isinstance(own, Supplied):
                    arguments.append(supplied(trace, name, own, is_saved))
                else:
                    arguments.append(_number(trace, name, own[0], own[1], is_saved))
            if run(trace, self.function, *arguments) is not None:
                raise TypeError(
                    f"the kernel `{self.name}` returns a value; store it in an array"
                )
            return trace.recorder.finish_kernel(self.fuse)

        return traced(
            self.function, record, partial(_native.Recorder, self.name, self.block)
        )


def _number(trace: Trace, name: str, sort: Any, passed: Any, is_saved: bool) -> Any:
    is_small = sort[0] == INT64 and passed != INT64 and not is_saved
    handles = trace.recorder.add_value(name, passed if is_small else sort[0])
    number = by_value(
        trace,
        sort,
        iter([trace.recorder.cast(handles[0], INT64)] if is_small else handles),
    )
    if is_small:
        number.limits = -(2.0**31), 2.0**31
    return number
