"""From a Python function to the recording that the planner takes."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from . import _adapters, _functions, _native, _plain
from ._labels import refuse_labels
from ._trace import Trace, enter
from ._value import (
    FLOAT64,
    NUMBERS,
    Dtype,
    Sort,
    Symbolic,
    Value,
    common_dtype,
    convert,
    declare,
)
from ._values import Values, as_values

Shape = tuple[int, ...]

_functions.register()


@contextmanager
def _tracing() -> Iterator[Trace]:
    with closing(Trace()) as trace, _adapters.adapted_numpy():
        yield trace


class Tracer:
    """A function, and the shape of one point in each argument unless all are ()."""

    def __init__(
        self, function: Callable[..., Any], shapes: Sequence[Shape] | None
    ) -> None:
        self.function, self.shapes = function, shapes

    def _run(self, trace: Trace, types: Sequence[Sort]) -> Any:
        arguments = []
        for sort, shape in zip(types, self.shapes or itertools.repeat(())):
            dtype = sort[0]
            fresh: Iterator[int] = map(
                trace.recorder.parameter, itertools.repeat(dtype)
            )
            count = math.prod(shape)
            numbers = [declare(trace, sort, fresh) for _ in range(count)]
            arguments.append(as_values(numbers, shape, dtype))
        captures = _adapters.adapted_captures([self.function])
        trace.may_take_parts = captures.may_name("real", "imag")
        result = enter(self.function, *arguments)
        _plain.refuse_doubtful(trace, captures)
        return result

    def trace(
        self, types: Sequence[Sort]
    ) -> tuple[_native.Recording, list[tuple[Dtype, Shape]], bool]:
        """The recording, each result's type and shape, and whether they are a tuple."""
        with _tracing() as trace:
            returned = self._run(trace, types)
            is_tuple = isinstance(returned, tuple)
            results, handles = [], []
            for result in returned if is_tuple else [returned]:
                numbers, shape = _numbers(result)
                dtype = common_dtype(numbers)
                results.append((dtype, shape))
                handles += _handles(trace, numbers, dtype)
            return trace.recorder.finish(handles), results, is_tuple

    def trace_real(self, dimensions: int, only: str | None = None) -> _native.Recording:
        """A function from and to float64s. `only` names one that gives just one."""
        count = dimensions if self.shapes is None else len(self.shapes)
        needed = count if self.shapes is None else sum(map(math.prod, self.shapes))
        if needed != dimensions:
            raise ValueError(
                f"the function takes {needed} numbers, but has {dimensions} bounds"
            )
        with _tracing() as trace:
            numbers, _ = _numbers(self._run(trace, [(FLOAT64, False, False)] * count))
            if common_dtype(numbers).kind == "c":
                raise TypeError(
                    "a complex number cannot be integrated; return `z.real, z.imag`"
                )
            if only is not None and len(numbers) != 1:
                raise TypeError(f"{only} gives one number, not {len(numbers)}")
            return trace.recorder.finish(_handles(trace, numbers, FLOAT64))


def _numbers(result: Any) -> tuple[list[Any], Shape]:
    """The numbers in a result, in row-major order, and its shape."""
    if isinstance(result, (Value, *NUMBERS)):
        return [result], ()
    if isinstance(result, Values):
        result = result.items
    elif not isinstance(result, (list, tuple, Symbolic)):
        refuse_labels(result)
    if isinstance(result, np.ndarray) and result.ndim == 0:
        return _numbers(result[()])
    if not isinstance(result, (list, tuple, np.ndarray)):
        raise TypeError(
            "a function returns a number, a list or an array of them, or a tuple of "
            f"those, not {type(result).__name__}"
        )
    rows = [_numbers(row) for row in result]
    if len({shape for _, shape in rows}) != 1:
        raise ValueError("a result is empty, or its rows differ in shape")
    numbers = [number for row, _ in rows for number in row]
    return numbers, (len(rows), *rows[0][1])


def _handles(trace: Trace, numbers: Sequence[Any], dtype: Dtype) -> list[int]:
    return [part for it in numbers for part in convert(trace, it, dtype).handles]
