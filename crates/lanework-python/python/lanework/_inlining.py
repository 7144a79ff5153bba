"""A call of a compiled function, inside another that is being traced."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._calls import callee
from ._indexing import item
from ._staging import always_staged
from ._tracer import Tracer, is_table
from ._value import SCALARS, Rule
from ._values import as_array, has_symbolic


def _points(
    tracer: Tracer, arguments: Sequence[Any]
) -> tuple[tuple[int, ...], Callable[[tuple[Any, ...]], Any]]:
    """The axes of the points, as in `map`, and the function's code for one of them."""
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

    def at_point(index: tuple[Any, ...]) -> Any:
        given = list(arguments)
        for at, array in points.items():
            own = zip(index[len(grid) - len(outer[at]) :], outer[at])
            given[at] = item(
                array, tuple(0 if length == 1 else it for it, length in own)
            )
        result = callee(tracer.function)(*given)
        return (
            tuple(map(_as_result, result))
            if isinstance(result, tuple)
            else _as_result(result)
        )

    return grid, at_point


def inlined(tracer: Tracer, arguments: Sequence[Any]) -> Any:
    """Its code for each point."""
    grid, at_point = _points(tracer, arguments)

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


def reduced(tracer: Tracer, reduction: str, arguments: Sequence[Any]) -> Any:
    """`sum`, `mean`, `min` or `max`, as a loop over the points."""
    grid, at_point = _points(tracer, arguments)
    if not (count := math.prod(grid)):
        raise ValueError(f"inside a traced function, `{reduction}` needs a point")
    first = at_point((0,) * len(grid))
    strides = [math.prod(grid[axis + 1 :]) for axis in range(len(grid))]

    def each(result: Any) -> list[Any]:
        return [as_array(it) for it in (result if type(result) is tuple else [result])]

    def terms(at: Any) -> list[Any]:
        return each(at_point(tuple(at // it % n for it, n in zip(strides, grid))))

    rule = {"min": np.minimum, "max": np.maximum}.get(reduction, np.add)
    dtypes = [getattr(np, reduction)(np.ones(1, it.held)).dtype for it in each(first)]
    wide = [np.result_type(it, float) if it.kind in "fc" else it for it in dtypes]
    totals = _folded(
        rule, [as_array(a, b)[()] for a, b in zip(each(first), wide)], terms, count
    )
    results = tuple(
        as_array(it / count if reduction == "mean" else it, dtype)[()]
        for it, dtype in zip(totals, dtypes)
    )
    return results if type(first) is tuple else results[0]


@always_staged
def _folded(rule: Rule, totals: list[Any], terms: Rule, count: int) -> list[Any]:
    for at in range(1, count):
        totals = [rule(*it) for it in zip(totals, terms(at))]
    return totals


def _as_result(result: Any) -> Any:
    return result if isinstance(result, SCALARS) else as_array(result)
