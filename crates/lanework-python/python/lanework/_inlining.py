"""A call of a compiled function, inside another that is being traced."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._calls import callee
from ._tracer import Tracer, is_table
from ._value import SCALARS
from ._values import as_array, has_symbolic


def inlined(tracer: Tracer, arguments: Sequence[Any]) -> Any:
    """Its code for each point, where the arrays broadcast as they do in `map`."""
    shapes = tracer.shapes or [()] * len(arguments)
    if len(shapes) != len(arguments):
        raise TypeError(
            f"the function takes {len(shapes)} arguments, but was given {len(arguments)}"
        )
    points = {
        at: as_array(it) if has_symbolic(it) else np.asarray(it)
        for at, (it, shape) in enumerate(zip(arguments, shapes))
        if not is_table(shape) and (shape or not isinstance(it, SCALARS))
    }
    outer = {at: it.shape[: it.ndim - len(shapes[at])] for at, it in points.items()}
    for at, array in points.items():
        if (shape := tuple(map(operator.index, array.shape))) != (
            *map(operator.index, outer[at]),
            *shapes[at],
        ):
            raise ValueError(
                f"argument {at + 1}: the shape {shape} does not end in that of a point, {shapes[at]}"
            )
    grid = np.broadcast_shapes(*outer.values())
    spread = {
        at: np.broadcast_to(it, grid + shapes[at]) if grid else it
        for at, it in points.items()
    }

    def at_point(index: tuple[int, ...]) -> Any:
        result = callee(tracer.function)(
            *(
                spread[at][index] if at in spread else it
                for at, it in enumerate(arguments)
            )
        )
        return (
            tuple(map(_as_result, result))
            if isinstance(result, tuple)
            else _as_result(result)
        )

    def joined(parts: Sequence[Any]) -> Any:
        return (
            as_array(list(parts)).reshape(grid + np.shape(parts[0]))
            if grid
            else parts[0]
        )

    results = list(map(at_point, np.ndindex(grid)))
    return (
        tuple(map(joined, zip(*results)))
        if isinstance(results[0], tuple)
        else joined(results)
    )


def _as_result(result: Any) -> Any:
    return result if isinstance(result, SCALARS) else as_array(result)
