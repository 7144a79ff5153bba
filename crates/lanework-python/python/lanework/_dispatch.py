"""Where NumPy hands over a ufunc or a function that has met an array of symbolic numbers.

NumPy itself says which type and shape a result has, from models of the arguments.
"""

import sys
from collections.abc import Sequence
from functools import cache, partial, reduce
from inspect import signature
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ._locals import make_symbolic
from ._masked import Masked
from ._sums import add_all, numpys_sum, short_product, sum_of_products
from ._trace import thread
from ._value import (
    FLOAT32,
    FLOAT64,
    FUNCTIONS,
    INT64,
    REAL_RULES,
    SCALARS,
    Rule,
    Symbolic,
    apply,
    dtype_of,
    loop_of,
    supported,
)
from ._values import (
    OBJECT,
    Values,
    as_array,
    by_items,
    cast_one,
    elementwise,
    expected,
    has_symbolic,
    has_value,
    is_of_objects,
    leaves,
    map_leaves,
    numpys_own,
    objects_of,
    refuse_others_labels,
    unwrapped,
    wrapped,
)

_MAY_SKIP = {np.add, np.multiply, np.logical_and, np.logical_or, np.minimum, np.maximum}


def _adopted(result: Any) -> Any:
    """NumPy's arrays of objects as ours."""

    def adopt(leaf: Any) -> Any:
        return wrapped(np.asarray(leaf), OBJECT) if is_of_objects(leaf) else leaf

    return map_leaves(adopt, result)


def _are_constant_objects(given: Sequence[Any]) -> bool:
    """Such as fractions or long integers, which only NumPy's own code can compute with."""
    found = list(leaves(given))
    has_objects = any(isinstance(it, Values) and it.held == OBJECT for it in found)
    return has_objects and not any(map(has_value, found))


def _on_objects(compute: Rule, arguments: Any, keywords: dict[str, Any]) -> Any:
    arguments, keywords = map_leaves(unwrapped, (arguments, keywords))
    return _adopted(compute(*arguments, **keywords))


def function(called: Rule, arguments: Any, keywords: dict[str, Any]) -> Any:
    if called is np.where and all(isinstance(it, SCALARS) for it in arguments):
        return FUNCTIONS[called](*arguments)
    if called is np.dot and not keywords:
        if (result := short_product(arguments)) is not None:
            return result
    if arguments and not keywords and isinstance(arguments[0], Values):
        if (result := arguments[0].unread(called, *arguments[1:])) is not None:
            return result
    if arguments and hasattr(type(arguments[0]), "viewed"):
        if (result := arguments[0].viewed(called, arguments[1:], keywords)) is not None:
            return result
    given = list(leaves([arguments, list(keywords.values())]))
    refuse_others_labels(given)
    if _are_constant_objects(given):
        return _on_objects(called, arguments, keywords)
    if called in FUNCTIONS:
        if len(arguments) > (position := _position_of_out(called)):
            names = list(signature(FUNCTIONS[called]).parameters)[position:]
            keywords = {**keywords, **dict(zip(names, arguments[position:]))}
            arguments = arguments[:position]
        if (out := keywords.get("out")) is None:
            return FUNCTIONS[called](*arguments, **keywords)
        return _store(FUNCTIONS[called](*arguments, **{**keywords, "out": None}), out)
    if not any(map(has_value, given)):
        arguments, keywords = map_leaves(_as_constant, (arguments, keywords))
        return called(*arguments, **keywords)
    try:
        return _as_real_objects(called, arguments, keywords)
    except (TypeError, AttributeError, np.linalg.LinAlgError) as error:
        raise TypeError(f"NumPy's `{called.__name__}` cannot be compiled") from error


@cache
def _position_of_out(called: Rule) -> int:
    names = list(signature(FUNCTIONS[called]).parameters)
    return names.index("out") if "out" in names else sys.maxsize


def _as_constant(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, Symbolic) else leaf


def _as_real_objects(called: Rule, arguments: Any, keywords: dict[str, Any]) -> Any:
    """NumPy's code takes objects to be real and promotes none, so they get one type."""
    given = list(leaves([arguments, list(keywords.values())]))
    like = expected(called, *arguments, **keywords)
    results = {np.asarray(it).dtype for it in leaves(like)}
    held = {as_array(it).held for it in given if has_symbolic(it)}
    is_real = results in ({FLOAT32}, {FLOAT64}) and held <= {FLOAT32, FLOAT64, INT64}
    if not (is_real or results == held == {INT64}) or any(map(np.iscomplexobj, given)):
        raise TypeError("it has no rule of its own for these types")
    (dtype,) = results

    def promoted(leaf: Any) -> Any:
        return as_array(leaf, dtype) if has_symbolic(leaf) else leaf

    own = partial(numpys_own, called)
    result = _on_objects(own, *map_leaves(promoted, (arguments, keywords)))
    items = (it for part in leaves(result) for it in objects_of(part).flat)
    if dtype == INT64 and any(dtype_of(it).kind == "f" for it in items):
        raise TypeError("its own code would round these to integers")
    return map_leaves(partial(wrapped, dtype=dtype), result)


def ufunc(
    called: np.ufunc, method: str, operands: Sequence[Any], options: dict[str, Any]
) -> Any:
    if method == "__call__" and not options:
        quick = short_product if called is np.matmul else partial(by_items, called)
        if (result := quick(operands)) is not None:
            return result
        if called is np.matmul and isinstance(operands[0], Values):
            if (result := operands[0].unread(called, operands[1])) is not None:
                return result
    if Masked in map(type, operands):
        return NotImplemented
    is_simple = method == "__call__" and not options and called.signature is None
    if is_simple and called in REAL_RULES and called.nout == 1:
        if (result := _simple_call(called, operands)) is not None:
            return result
    refuse_others_labels([operands, list(options.values())])
    is_users_own = set("".join(called.types)) == set("O->")
    if is_users_own or _are_constant_objects([operands, list(options.values())]):
        return _on_objects(getattr(called, method), operands, options)
    outs = options.pop("out", None)
    options.pop("subok", None)
    mask = options.pop("where", True)
    if method == "reduce" and mask is not True:
        operands, mask = [_neutralised(called, operands[0], mask, options)], True
    if method == "at":
        return _at(called, *operands)
    if mask is not True and (outs is None or len(outs) > 1):
        raise TypeError(f"with `where`, `{called.__name__}` needs one `out`")
    if method == "__call__" and options and called.signature is None:
        raise TypeError(
            f"`{called.__name__}` of symbolic numbers takes no {min(options)}"
        )
    if options.get("dtype") == OBJECT:
        del options["dtype"]
    like = expected(getattr(called, method), *operands, **options)
    result = _compute(called, method, operands, options, like)
    if outs is None:
        return result
    if mask is not True:
        result = FUNCTIONS[np.where](mask, result, outs[0])
    return (
        _store(result, outs[0]) if len(outs) == 1 else tuple(map(_store, result, outs))
    )


def _at(called: np.ufunc, array: Any, index: Any, *others: Any) -> None:
    """`ufunc.at`, which counts a repeated index each time."""
    if not isinstance(array, Values):
        _store(array, array)
    parts = index if type(index) is tuple else (index,)
    if len(parts) != array.ndim or any(
        type(it) is slice or as_array(it).held.kind not in "iu" for it in parts
    ):
        raise TypeError(f"`{called.__name__}.at` needs integers for each axis")
    columns = (as_array(it).items.copy() for it in (*parts, *others))
    for row in zip(*(it.flat for it in np.broadcast_arrays(*columns))):
        place = row[: len(parts)]
        array[place] = called(array[place], *row[len(parts) :])


def _neutralised(
    called: np.ufunc, given: Any, mask: Any, options: dict[str, Any]
) -> Any:
    """An array in which the numbers that a reduction skips change nothing."""
    array = as_array(given)
    neutral = options.get("initial") if called.identity is None else called.identity
    if neutral is None or called not in _MAY_SKIP:
        raise TypeError(f"this reduction by `{called.__name__}` cannot take `where`")
    return FUNCTIONS[np.where](mask, array, cast_one(neutral, array.held))


def _simple_call(called: np.ufunc, operands: Sequence[Any]) -> Any:
    """The commonest case needs no models: all are numbers, or typed arrays of ours."""
    samples = []
    for operand in operands:
        if type(operand) is Values and operand.held != OBJECT:
            samples.append(operand.held.type())
        elif isinstance(operand, SCALARS):
            samples.append(operand)
        else:
            return None
    results = elementwise(partial(apply, called), *operands)
    return wrapped(results, loop_of(called, samples)[-1])


def _compute(
    called: np.ufunc,
    method: str,
    operands: Sequence[Any],
    options: dict[str, Any],
    like: Any,
) -> Any:
    if method == "outer":
        first, second = map(as_array, operands)
        operands = [first.reshape(first.shape + (1,) * second.ndim), second]
    if called.nout > 1:
        pairs = elementwise(partial(apply, called), *operands)
        parts = np.frompyfunc(lambda pair: pair, 1, called.nout)(pairs)
        return tuple(wrapped(part, it.dtype) for part, it in zip(parts, like))
    dtype = supported(np.asarray(like).dtype)
    options.pop("dtype", None)
    if called.signature is not None:
        return sum_of_products(partial(called, **options), operands, dtype)
    if method in ("__call__", "outer"):
        return wrapped(elementwise(partial(apply, called), *operands), dtype)
    array = as_array(operands[0], dtype)
    if method == "reduce":
        return wrapped(_reduce(called, array, like, **options), dtype)
    on_objects = getattr(np.frompyfunc(partial(apply, called), 2, 1), method)
    return wrapped(on_objects(array.items, *operands[1:], **options), dtype)


def _reduce(
    called: np.ufunc,
    array: Values,
    like: Any,
    axis: Any = 0,
    keepdims: bool = False,
    **given: Any,
) -> Any:
    every = axis is None or array.ndim == 0
    axes = normalize_axis_tuple(range(array.ndim) if every else axis, array.ndim)
    initial = given.get("initial")
    start = [] if initial is None else [cast_one(initial, array.held)]
    if array.size == 0:
        return np.broadcast_to(unwrapped(start[0]), np.shape(like)) if start else like
    rows = np.moveaxis(array.items, axes, range(-len(axes), 0))
    combine: Rule = partial(reduce, partial(apply, called))
    if called is np.add:
        combine = add_all if "initial" in given else numpys_sum
    totals = (combine([*start, *row]) for row in rows.reshape(np.size(like), -1))
    return np.fromiter(totals, object).reshape(np.shape(like))


def _store(result: Any, out: Any) -> Any:
    if isinstance(out, Values):
        found = as_array(result).held
        if not np.can_cast(found, out.held, "same_kind"):
            raise TypeError(f"a result of {found} does not fit an array of {out.held}")
        out[...] = result
        return out
    if not is_of_objects(out):
        problem = (
            "symbolic numbers do not fit an array of plain ones that the function has "
            "not made; write `a = a + x` in place of `a += x`"
        )
        if thread.trace is not None and type(out) is np.ndarray:
            make_symbolic(thread.trace, out, problem)
        raise TypeError(problem)
    stored = Values(np.asarray(out), OBJECT)
    stored[...] = result
    # After `a += x` the name stands for this, which knows its imaginary parts.
    return out if isinstance(out, Symbolic) else stored
