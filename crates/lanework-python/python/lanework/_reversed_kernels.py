"""The reverse mode of a kernel that is written in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from . import _native
from ._calls import callee
from ._memory import MemoryArray
from ._printing import fail_unless
from ._trace import thread
from ._tracer import parameter_names
from ._kernel_tracer import KernelTracer


def _backwards(
    function: Callable[..., Any],
    names: Sequence[str],
    traced: Sequence[int],
    /,
    *arguments: Any,
) -> Any:
    """Runs a kernel's function, whose `traced` arguments have the cotangents that follow all its own."""
    trace, own = thread.trace, arguments[: len(names)]
    assert trace is not None
    for position, cotangents in zip(traced, arguments[len(names) :]):
        array, name = own[position], names[position]
        if type(array) is not MemoryArray or type(cotangents) is not MemoryArray:
            raise TypeError(
                f"`{name}` and its cotangents must be arrays; pass a number as an array of one"
            )
        if (array.held, array.ndim) != (cotangents.held, cotangents.ndim):
            raise TypeError(
                f"the cotangents of `{name}` must have its type and its axes"
            )
        if sum(it is cotangents for it in arguments) > 1:
            raise ValueError(
                f"the cotangents of `{name}` must be an array of their own"
            )
        for expected, given in zip(array.parts(), cotangents.parts()):
            fail_unless(
                trace,
                expected == given,
                f"the cotangents of `{name}` must have its shape and its strides",
            )
        _native.Closure.give_cotangents(trace.recorder, array.memory, cotangents.memory)
    return callee(function)(*own)


class Reverse(NamedTuple):
    """What `Kernel.reverse` gives."""

    tracer: KernelTracer
    # By the number of arguments, and the names of those that have cotangents.
    kernels: dict[Any, Any]
    cotangents: dict[str, Any]
    make: Callable[[KernelTracer], Any]

    def launch(self, threads: Any, /, *arguments: Any, **options: Any) -> None:
        """Takes what the kernel's own launch took."""
        key = len(arguments), *self.cotangents
        if key not in self.kernels:
            names = parameter_names(self.tracer.function, len(arguments))
            if unknown := sorted(self.cotangents.keys() - names):
                raise TypeError(
                    f"the kernel `{self.tracer.name}` has no argument `{unknown[0]}`"
                )
            function = partial(
                _backwards,
                self.tracer.function,
                names,
                list(map(names.index, self.cotangents)),
            )
            names = [*names, *(f"the cotangents of {it}" for it in self.cotangents)]
            self.kernels[key] = self.make(
                self.tracer._replace(function=function, names=names)
            )
        self.kernels[key].launch(
            threads, *arguments, *self.cotangents.values(), **options
        )
