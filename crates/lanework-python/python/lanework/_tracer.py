"""From a Python function to the recording that the planner takes."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _native
from ._declaring import Supplied, supplied
from ._labels import refuse_labels
from ._masked import Masked
from ._running import run, traced
from ._structs import Struct, word_of
from ._trace import Trace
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
from ._values import OBJECT, Values, as_values

Shape = tuple[int, ...]
# That of a point; or of a table, which has `None` for any length, or is `None`.
ArgumentShape = tuple[int | None, ...] | None


def is_table(shape: ArgumentShape) -> bool:
    return shape is None or None in shape


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    """What faults call the first so many arguments."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    names = [it.name for it in parameters if it.kind < it.VAR_POSITIONAL]
    return [*names, *(f"argument {it + 1}" for it in range(len(names), count))][:count]


def by_value(trace: Trace, sort: Sort, handles: Iterator[int]) -> Any:
    """A number or a struct, of as many of the next handles as it needs."""
    if not sort[0].names:
        return declare(trace, sort, handles)
    word = word_of(sort[0])
    count = sort[0].itemsize // word.itemsize
    return Struct([Value(trace, word, [next(handles)]) for _ in range(count)], sort[0])


def _table(trace: Trace, name: str, shape: ArgumentShape, given: Supplied) -> Any:
    if shape is not None:
        fits = len(shape) == len(given.shape) and all(
            it in (None, own) for it, own in zip(shape, given.shape)
        )
        if not fits:
            raise ValueError(
                f"the table `{name}` has the shape {given.shape}, not {shape}"
            )
        given.fixed.extend(
            {axis for axis, it in enumerate(shape) if it is not None} - {*given.fixed}
        )
    return supplied(trace, name, given)


class Tracer:
    """A function, and the shape of one point in each argument unless all are ()."""

    def __init__(
        self, function: Callable[..., Any], shapes: Sequence[Any] | None
    ) -> None:
        self.function, self.shapes = function, shapes

    def _run(
        self,
        trace: Trace,
        types: Sequence[Sort],
        tables: Sequence[Supplied | None] = (),
    ) -> Any:
        arguments = []
        for at, (sort, shape) in enumerate(
            zip(types, self.shapes or itertools.repeat(()))
        ):
            if tables and (table := tables[at]) is not None:
                arguments.append(
                    _table(
                        trace,
                        parameter_names(self.function, len(types))[at],
                        shape,
                        table,
                    )
                )
                continue
            dtype = sort[0]
            fresh = map(trace.recorder.parameter, itertools.repeat(dtype))
            numbers = [by_value(trace, sort, fresh) for _ in range(math.prod(shape))]
            arguments.append(
                as_values(numbers, shape, OBJECT if dtype.names else dtype)
            )
        return run(trace, self.function, *arguments)

    def trace(
        self, types: Sequence[Sort], tables: Sequence[Supplied | None] = ()
    ) -> tuple[_native.Recording, list[tuple[Dtype, Shape]], bool]:
        """The recording, each result's type and shape, and whether they are a tuple."""

        def record(trace: Trace) -> Any:
            returned = self._run(trace, types, tables)
            is_tuple = isinstance(returned, tuple)
            results, handles = [], []
            for result in returned if is_tuple else [returned]:
                numbers, shape = numbers_of(result)
                dtype = common_dtype(numbers)
                results.append((dtype, shape))
                handles += _handles(trace, numbers, dtype)
            return trace.recorder.finish(handles), results, is_tuple

        return traced(self.function, record)  # type: ignore[no-any-return]

    def trace_real(self, dimensions: int, only: str | None = None) -> _native.Recording:
        """A function from and to float64s. `only` names one that gives just one."""
        if any(map(is_table, self.shapes or ())):
            raise TypeError(
                "an integrand takes no table as an argument; let it use a plain array"
            )
        count = dimensions if self.shapes is None else len(self.shapes)
        needed = count if self.shapes is None else sum(map(math.prod, self.shapes))
        if needed != dimensions:
            raise ValueError(
                f"the function takes {needed} numbers, but has {dimensions} bounds"
            )

        def record(trace: Trace) -> _native.Recording:
            numbers, _ = numbers_of(self._run(trace, [(FLOAT64, False, False)] * count))
            if common_dtype(numbers).kind == "c":
                raise TypeError(
                    "a complex number cannot be integrated; return `z.real, z.imag`"
                )
            if only is not None and len(numbers) != 1:
                raise TypeError(f"{only} gives one number, not {len(numbers)}")
            return trace.recorder.finish(_handles(trace, numbers, FLOAT64))

        return traced(self.function, record)


def numbers_of(result: Any) -> tuple[list[Any], Shape]:
    """The numbers in a result, in row-major order, and its shape."""
    if isinstance(result, (Value, *NUMBERS)):
        return [result], ()
    if type(result) is Masked:
        result.refuse()
    if isinstance(result, Values):
        result = result.items
    elif not isinstance(result, (list, tuple, Symbolic)):
        refuse_labels(result)
    if isinstance(result, np.ndarray) and result.ndim == 0:
        return numbers_of(result[()])
    if not isinstance(result, (list, tuple, np.ndarray)):
        raise TypeError(
            "a function returns a number, a list or an array of them, or a tuple of "
            f"those, not {type(result).__name__}"
        )
    rows = [numbers_of(row) for row in result]
    if len({shape for _, shape in rows}) != 1:
        raise ValueError("a result is empty, or its rows differ in shape")
    numbers = [number for row, _ in rows for number in row]
    return numbers, (len(rows), *rows[0][1])


def _handles(trace: Trace, numbers: Sequence[Any], dtype: Dtype) -> list[int]:
    return [part for it in numbers for part in convert(trace, it, dtype).handles]
