"""The methods of lists, tuples and dicts that compare, and the modules that search and sum them up.

Each serves only where a symbolic number is among its arguments.
"""

from __future__ import annotations

import bisect
import operator
import statistics
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ._branches import compare, negation, refuse_unknown_identity, truth
from ._builtins import REPLACEMENTS as BUILTINS
from ._builtins import float_
from ._integers import as_pythons
from ._memory import MemoryArray
from ._merge import select
from ._printing import fail_unless
from ._staging import refuse_if_caught
from ._trace import thread
from ._value import SCALARS, Rule, Value, weakened
from ._values import has_symbolic


def _either(test: Any, then: Any, otherwise: Any) -> Any:
    if type(test := truth(test)) is Value:
        return select(test, then, otherwise)
    return then if test else otherwise


def _how_many(tests: Iterable[Any]) -> Any:
    return sum(weakened(it) if type(it) is Value else it for it in map(truth, tests))


def _matches(items: Iterable[Any], wanted: Any) -> list[Any]:
    return [it is wanted or truth(compare("Eq", it, wanted)) for it in items]


def _count(items: Sequence[Any], wanted: Any, /) -> Any:
    return _how_many(_matches(items, wanted))


def _index(
    items: Sequence[Any], wanted: Any, start: int = 0, stop: Any = None, /
) -> Any:
    places, tests = range(len(items))[start:stop], _matches(items[start:stop], wanted)
    is_there = truth(reduce(operator.or_, tests, False))
    if type(is_there) is Value:
        refuse_if_caught(is_there.trace, ValueError)
        fail_unless(is_there.trace, is_there, "the number is not in the list")
    elif not is_there:
        raise ValueError("the number is not in the list")
    found = places[-1]
    for place, test in zip(reversed(places), reversed(tests)):
        found = _either(test, place, found)
    return found


def _sort(items: list[Any], /, **options: Any) -> None:
    if thread.trace is not None:
        thread.trace.aliases.before_store(items)
    items[:] = BUILTINS[sorted](items, **options)


def _get(entries: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    for own, value in entries.items():
        if isinstance(own, (*SCALARS, tuple)):
            default = _either(compare("Eq", own, key), value, default)
    return default


_METHODS: dict[tuple[type, str], Rule] = {
    **{(cls, "count"): _count for cls in (list, tuple)},
    **{(cls, "index"): _index for cls in (list, tuple)},
    (dict, "get"): _get,
}


def _if_symbolic(plain: Rule, rule: Rule, /, *given: Any, **options: Any) -> Any:
    if given and hasattr(given[0], "__next__"):
        given = list(given[0]), *given[1:]
    return (rule if has_symbolic(given) else plain)(*given, **options)


def _search(plain: Rule, rule: Rule, owner: Any, wanted: Any, /, *rest: Any) -> Any:
    refuse_unknown_identity(wanted, owner)
    return _if_symbolic(plain, rule, owner, wanted, *rest)


def method_of(owner: Any, name: str) -> Rule | None:
    cls = type(owner)
    if (cls, name) == (list, "sort"):
        return partial(_sort, owner)
    rule = _METHODS.get((cls, name))
    return rule and partial(_search, getattr(cls, name), rule, owner)


def _bisect(
    is_right: bool, a: Any, x: Any, lo: int = 0, hi: Any = None, *, key: Any = None
) -> Any:
    if type(a) is MemoryArray and (lo, hi, key) == (0, None, None):
        return as_pythons(np.searchsorted(a, x, "right" if is_right else "left"))
    keys = list(map(key, a[lo:hi]) if key else a[lo:hi])
    if is_right:
        return lo + _how_many(negation(compare("Lt", x, it)) for it in keys)
    return lo + _how_many(compare("Lt", it, x) for it in keys)


def _mean(data: Iterable[Any], weights: Any = None) -> Any:
    numbers = list(map(float_, data))
    if weights is None:
        return sum(numbers) / len(numbers)
    return sum(a * b for a, b in zip(numbers, weights, strict=True)) / sum(weights)


def _median(data: Iterable[Any]) -> Any:
    numbers = BUILTINS[sorted](data)
    middle, is_odd = divmod(len(numbers), 2)
    return numbers[middle] if is_odd else (numbers[middle - 1] + numbers[middle]) / 2


_FUNCTIONS: dict[Rule, Rule] = {
    bisect.bisect_left: partial(_bisect, False),
    bisect.bisect_right: partial(_bisect, True),
    statistics.mean: _mean,
    statistics.fmean: _mean,
    statistics.median: _median,
}
REPLACEMENTS = {
    operator.is_: partial(compare, "Is"),
    operator.is_not: partial(compare, "IsNot"),
} | {plain: partial(_if_symbolic, plain, rule) for plain, rule in _FUNCTIONS.items()}
