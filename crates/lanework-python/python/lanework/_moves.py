"""NumPy's functions that make arrays, or only move elements."""

from functools import partial
from typing import Any

import numpy as np

from ._locals import make_symbolic
from ._printing import fail_unless
from ._trace import thread
from ._value import Rule
from ._values import (
    OBJECT,
    Values,
    as_array,
    expected,
    is_of_objects,
    map_leaves,
    model,
    numpys_own,
    objects_of,
    plain_index,
    unboxed,
    unwrapped,
    wrapped,
)

_MOVING = """
    append array_split atleast_1d atleast_2d atleast_3d block broadcast_arrays
    broadcast_to column_stack concatenate copy delete diag diagflat diagonal dsplit dstack
    expand_dims flip fliplr flipud hsplit hstack insert matrix_transpose meshgrid moveaxis
    ravel repeat reshape resize rollaxis rot90 split squeeze stack swapaxes
    tile transpose tril triu unstack vsplit vstack
"""
# Only these have numbers after their first argument.
_JOINING = {np.append, np.insert, np.broadcast_arrays, np.meshgrid}
_JOINING |= {np.atleast_1d, np.atleast_2d, np.atleast_3d}
_STORING = "fill_diagonal place put put_along_axis putmask"
_OF_TYPES = "can_cast common_type iscomplexobj isrealobj result_type"
_OF_TYPES += " diag_indices_from tril_indices_from triu_indices_from"
_OF_SHAPES = "ndim shape size"


def move(function: Rule, /, *arguments: Any, **options: Any) -> Any:
    if arguments and function not in _JOINING:
        plain_index([arguments[1:], list(options.values())])
    like = function(*model(arguments, True), **model(options, True))
    options = {
        name: it for name, it in options.items() if name not in ("dtype", "casting")
    }
    arguments, options = map_leaves(unwrapped, (arguments, options))
    if function is np.insert and arguments:
        # It would store symbolic numbers in a copy of its first argument.
        arguments = (objects_of(arguments[0]), *arguments[1:])
    moved = map_leaves(unboxed, numpys_own(function, *arguments, **options))
    if isinstance(like, (list, tuple)):
        return type(like)(wrapped(it, one.dtype) for it, one in zip(moved, like))
    return wrapped(moved, getattr(like, "dtype", OBJECT))


def _of_shape(function: Rule, /, a: Any, *arguments: Any, **options: Any) -> Any:
    return function(objects_of(a), *arguments, **options)


def _asarray(
    a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, **_: Any
) -> Any:
    if dtype is None and isinstance(a, Values):
        dtype = a.held
    items = objects_of(a)
    if dtype is None or np.dtype(dtype) != OBJECT:
        # It also refuses a ragged list.
        like = np.asarray(model(a))
        dtype = like.dtype if dtype is None else dtype
    items = items.copy() if copy else items
    return (
        Values(items, OBJECT)
        if np.dtype(dtype) == OBJECT
        else as_array(Values(items, OBJECT), np.dtype(dtype))
    )


def _array(
    object: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0, **_: Any
) -> Any:
    array = _asarray(object, dtype, copy=copy)
    missing = ndmin - np.ndim(array)
    return np.reshape(array, (1,) * missing + array.shape) if missing > 0 else array


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = None) -> Any:
    fill = _asarray(fill_value, dtype)
    held = fill.dtype if dtype is None else np.dtype(dtype)
    full = wrapped(np.broadcast_to(objects_of(fill), shape).copy(), held)
    # One with no axis can be stored in too.
    return full if held == OBJECT else as_array(full)


def _full_like(
    a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None, **_: Any
) -> Any:
    like = np.asarray(model(a, keeps_objects=True))
    shape = like.shape if shape is None else shape
    return _full(shape, fill_value, like.dtype if dtype is None else dtype)


def _filled(number: int) -> Rule:
    return lambda a, dtype=None, **options: _full_like(a, number, dtype, **options)


def _expect_symbolic(array: Any) -> None:
    if not issubclass(type(array), Values) and not is_of_objects(array):
        problem = "symbolic numbers do not fit an array of plain ones that the function has not made"
        if thread.trace is not None and type(array) is np.ndarray:
            make_symbolic(thread.trace, array, problem)
        raise TypeError(problem)


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    _expect_symbolic(dst)
    expected(np.copyto, dst, src, casting, where)
    dst[...] = objects_of(np.where(where, src, dst))


def _storing(function: Rule, /, a: Any, *arguments: Any, **options: Any) -> None:
    _expect_symbolic(a)
    items = unwrapped(a).copy()
    arguments, options = map_leaves(unwrapped, (arguments, options))
    function(items, *arguments, **options)
    a[...] = unboxed(items)


def _apply_along_axis(
    func1d: Rule, axis: int, arr: Any, *arguments: Any, **options: Any
) -> Any:
    rows = move(np.moveaxis, as_array(arr), axis, -1)
    flat = rows.reshape(-1, rows.shape[-1])
    results = as_array([func1d(row, *arguments, **options) for row in flat])
    results = results.reshape(rows.shape[:-1] + results.shape[1:])
    axes, first = np.arange(results.ndim - rows.ndim + 1), axis % rows.ndim
    return move(np.moveaxis, results, axes + rows.ndim - 1, axes + first)


def _unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    lengths = list(shape) if isinstance(shape, (tuple, list)) else [shape]
    rest, places = as_array(indices, np.dtype(np.intp))[()], []
    for length in reversed(lengths):
        rest, place = rest // length, rest % length
        places.append(place)
    if thread.trace is not None:
        fail_unless(thread.trace, np.all(rest == 0), "an index is outside the shape")
    return tuple(reversed(places))


RULES: dict[Rule, Rule] = {
    **{getattr(np, it): partial(move, getattr(np, it)) for it in _MOVING.split()},
    **{getattr(np, it): partial(expected, getattr(np, it)) for it in _OF_TYPES.split()},
    **{
        getattr(np, it): partial(_of_shape, getattr(np, it))
        for it in _OF_SHAPES.split()
    },
    **dict.fromkeys([np.asarray, np.asanyarray, np.ascontiguousarray], _asarray),
    **{getattr(np, it): partial(_storing, getattr(np, it)) for it in _STORING.split()},
    np.apply_along_axis: _apply_along_axis,
    np.array: _array,
    np.astype: _array,
    np.full: _full,
    np.full_like: _full_like,
    np.empty_like: _filled(0),
    np.zeros_like: _filled(0),
    np.ones_like: _filled(1),
    np.copyto: _copyto,
    np.unravel_index: _unravel_index,
}
