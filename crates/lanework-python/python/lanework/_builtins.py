"""Python's builtins for symbolic numbers. On plain ones each is the builtin itself."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from ._branches import compare, negation, truth
from ._complex import join
from ._indexing import item
from ._integers import as_pythons, lesser, truncated
from ._loops import as_rounds, refuse_change
from ._masked import Masked
from ._memory import MemoryArray
from ._merge import select
from ._native import Operation
from ._printing import print_, text_of
from ._ranges import Once, Rounds, Span
from ._staging import always_staged, refuse_if_caught
from ._text import FIELD_START, refuse_reading
from ._trace import thread
from ._value import FLOAT64, Rule, Value, cast, convert, trace_of, weakened
from ._values import Values, has_symbolic
from ._whole_numbers import power


def number_of(given: Any) -> Any:
    """An array with no axis stands for its number."""
    return given[()] if issubclass(type(given), Values) and given.ndim == 0 else given


@Operation
def float_(given: Any = 0.0, /) -> Any:
    given = number_of(given)
    return weakened(cast(given, FLOAT64)) if type(given) is Value else float(given)


def _int(given: Any = 0, /, *base: Any, **named: Any) -> Any:
    if type(given := number_of(given)) is not Value:
        return int(given, *base, **named)
    if given.dtype.kind == "f":
        refuse_if_caught(given.trace, ValueError)
        refuse_if_caught(given.trace, OverflowError)
    return truncated(given)


def _bool(given: Any = False, /) -> Any:
    return weakened(test) if type(test := truth(given)) is Value else test


@Operation
def _complex(*parts: Any, **named: Any) -> Any:
    if (trace := trace_of([*parts, *named.values()])) is None:
        return complex(*parts, **named)
    given = dict(zip(("real", "imag"), parts), **named)
    real, imaginary = given.get("real", 0.0), given.get("imag", 0.0)
    if np.iscomplexobj(real) or np.iscomplexobj(imaginary):
        return weakened(convert(trace, real + 1j * imaginary, np.dtype(complex)))
    return weakened(join(*(convert(trace, it, FLOAT64) for it in (real, imaginary))))


def _scalar(cls: type, *given: Any) -> Any:
    return given[0].astype(cls) if given and has_symbolic(given[0]) else cls(*given)


@always_staged
def _extreme_of_rounds(rounds: Rounds, beats: str, key: Rule) -> Any:
    assert rounds.count > 0, "an empty sequence has no least or greatest item"
    best = rounds.at(0)
    best_key = key(best)
    for at in Span(1, rounds.count, 1):
        item = rounds.at(at)
        if compare(beats, own := key(item), best_key):
            best, best_key = item, own
    return best


def _extreme(
    builtin: Rule, beats: str, /, *given: Any, key: Any = None, **default: Any
) -> Any:
    from ._calls import callee

    if len(given) == 1 and not default and (rounds := as_rounds(given[0])) is not None:
        return _extreme_of_rounds(rounds.take(), beats, key or (lambda it: it))
    items = list(given[0]) if len(given) == 1 else given
    if not items or (len(given) > 1 and default):
        return builtin(*([items] if len(given) == 1 else given), **default)
    keys = items if key is None else list(map(callee(key), items))
    best = items[0], keys[0]
    for other in zip(items[1:], keys[1:]):
        test = truth(compare(beats, other[1], best[1]))
        if type(test) is Value:
            best = (
                select(test, other, best)
                if key
                else (select(test, other[0], best[0]),) * 2
            )
        elif test:
            best = other
    return best[0]


least, greatest = (
    Operation(partial(_extreme, min, "Lt")),
    Operation(partial(_extreme, max, "Gt")),
)


def _sorted(
    given: Iterable[Any], /, *, key: Any = None, reverse: bool = False
) -> list[Any]:
    from ._calls import callee

    items = list(given)
    keys = items if key is None else list(map(callee(key), items))
    if not has_symbolic(keys):
        return [
            items[it]
            for it in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)
        ]
    pairs = list(zip(keys, items))
    # Only neighbours are swapped, so equal items keep their order.
    for end in range(1, len(pairs)):
        for at in range(end, 0, -1):
            a, b = pairs[at - 1 : at + 1]
            test = truth(compare("Lt", *((a[0], b[0]) if reverse else (b[0], a[0]))))
            if type(test) is Value:
                pairs[at - 1 : at + 1] = select(test, (b, a), (a, b))
            elif test:
                pairs[at - 1 : at + 1] = b, a
    return [it for _, it in pairs]


def _finds(wanted: bool, given: Iterable[Any]) -> Any:
    """Whether some item has this truth."""
    tests = []
    for test in map(_bool if wanted else negation, given):
        if test is True:
            return True
        tests += [test] * (test is not False)
    return reduce(operator.or_, tests) if tests else False


def _range(*given: Any) -> Any:
    if Value not in map(type, given):
        return range(*given)
    return Span(*{1: (0, *given, 1), 2: (*given, 1)}.get(len(given), given))


def _length(given: Any, /) -> Any:
    if type(given) is MemoryArray and given.ndim:
        return given.shape[0]
    if type(given) is str and FIELD_START in given:
        refuse_reading()
    if type(given) is Masked:
        return given.size
    return given.count if isinstance(given, Rounds) else len(given)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if (rounds := as_rounds(iterable)) is None:
        if type(start) is not Value:
            return enumerate(iterable, start)
        return ((as_pythons(start) + at, it) for at, it in enumerate(iterable))
    return Once(rounds.take().count, lambda at: (as_pythons(start) + at, rounds.at(at)))


def _zip(*given: Any, strict: bool = False) -> Any:
    found = list(map(as_rounds, given))
    if (
        strict
        or all(it is None for it in found)
        or not all(
            it is not None or hasattr(own, "__getitem__")
            for it, own in zip(found, given)
        )
    ):
        return zip(*given, strict=strict)
    each = [
        Rounds(len(own), partial(item, own)) if it is None else it.take()
        for it, own in zip(found, given)
    ]
    return Once(
        reduce(lesser, [it.count for it in each]),
        lambda at: tuple(it.at(at) for it in each),
    )


def _reversed(given: Any, /) -> Any:
    if (rounds := as_rounds(given)) is None:
        return reversed(given)
    count = rounds.count
    if type(given) is Span and type(given.step) is int and given.step == 1:
        return Span(given.stop - 1, given.start - 1, -1)
    return Once(count, lambda at: rounds.at(count - 1 - at))


def _next(iterator: Any, /, *default: Any) -> Any:
    if thread.trace is not None:
        refuse_change(thread.trace, iterator, "an iterator cannot be advanced")
    return next(iterator, *default)


def _accumulate(iterable: Any, func: Any = None, **options: Any) -> Any:
    from ._calls import callee

    return itertools.accumulate(iterable, func and callee(func), **options)


def _staging_first(builtin: Rule, /, function: Any, *rest: Any, **options: Any) -> Any:
    from ._calls import callee

    return builtin(callee(function), *rest, **options)


REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    float: float_,
    int: _int,
    bool: _bool,
    complex: _complex,
    min: least,
    max: greatest,
    sorted: _sorted,
    any: partial(_finds, True),
    all: lambda given, /: negation(_finds(False, given)),
    range: _range,
    len: _length,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    next: _next,
    str: partial(text_of, str),
    repr: partial(text_of, repr),
    pow: power,
    itertools.accumulate: _accumulate,
    print: print_,
    map: partial(_staging_first, map),
    reduce: partial(_staging_first, reduce),
    **{
        it: partial(_scalar, it)
        for it in np.sctypeDict.values()
        if np.dtype(it).kind in "biufc"
    },
}
