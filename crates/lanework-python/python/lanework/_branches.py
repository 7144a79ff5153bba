"""`if`, `and`, `or`, `not` and `assert`, on what may be known only at run time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ._exits import Call, Exit, absorbs, restore
from ._heap import State
from ._identity import identical
from ._printing import fail_unless
from ._ranges import Span
from ._rewrite import Site
from ._staging import always_staged, refuse_if_caught
from ._trace import thread
from ._value import BOOL, SCALARS, Value, cast, known, weakened, where
from ._values import Values, has_symbolic

if TYPE_CHECKING:
    from ._loops import Loop

Deferred = Callable[[], Any]


def truth(item: Any) -> Any:
    """`True`, `False`, or a symbolic boolean."""
    if type(item) is not Value:
        if type(item) is Span:
            return truth(item.count > 0)
        if not issubclass(type(item), Values) or item.size != 1:
            return bool(item)
        return truth(item.items.flat[0])
    if item.unsure and item.unsure.may_be_none:
        item = item.unsure.number
    test = cast(item, BOOL)
    return test if (value := known(test)) is None else bool(value)


def negation(item: Any) -> Any:
    test = item if item is True or item is False else truth(item)
    return weakened(~test) if type(test) is Value else not test


class _Arm(Enum):
    # Which arm of a chain of `elif`s is being traced.
    CONDITIONAL = auto()
    LAST = auto()
    SKIPPED = auto()


class Branch:
    """An `if` with its `elif`s, from its first symbolic condition on."""

    def __init__(
        self, condition: Value, roots: Iterable[Any], dead: Iterable[str] = ()
    ) -> None:
        trace = self._trace = condition.trace
        self._before = State(roots)
        region = trace.recorder.begin_if(condition.handles[0])
        self._exit = Exit(trace, self._before, region, frozenset(dead))
        self._arm, self._inner = _Arm.CONDITIONAL, 0

    def __bool__(self) -> bool:
        return self._arm is not _Arm.SKIPPED

    def test(self, condition: Any) -> None:
        """Starts the arm of an `elif`."""
        if type(condition) is not Value:
            self._arm = _Arm.LAST if condition else _Arm.SKIPPED
            return
        self._before = self._exit.base.later()
        self._trace.recorder.begin_if(condition.handles[0])
        self._arm, self._inner = _Arm.CONDITIONAL, self._inner + 1

    def absorbs(self) -> bool:
        return absorbs(self._trace)

    def otherwise(self, value: Any = None) -> bool:
        """Ends an arm, and says whether any thread can get to what follows it."""
        arm, self._arm = self._arm, _Arm.LAST
        if arm is _Arm.CONDITIONAL:
            self._exit.leave(value)
            restore(self._trace, self._before)
            self._trace.recorder.begin_else()
        return arm is not _Arm.LAST

    def end(self, value: Any = None) -> Any:
        self.otherwise(value)
        self._exit.leave(value)
        for _ in range(self._inner):
            self._trace.recorder.end_unleft()
        return self._exit.close("the value of the expression")


def branch(
    condition: Any,
    scope: Any,
    site: Site,
    loop: Loop | None,
    call: Call | None,
    earlier: Any = False,
) -> Any:
    """`True` or `False`, unless this condition or an earlier one of the chain is symbolic."""
    test = truth(condition)
    if earlier is not False:
        earlier.test(test)
        return earlier
    if type(test) is not Value:
        return test
    # A jump needs its region around the branch.
    if site.returns and call is not None:
        call.open(test.trace)
    if site.breaks and loop is not None:
        loop.open_exit(test.trace)
    if site.continues and loop is not None:
        loop.open_round(test.trace)
    return Branch(test, [scope], site.dead_after)


def conditional(condition: Any, then: Deferred, otherwise: Deferred) -> Any:
    test = condition if condition is True or condition is False else truth(condition)
    if type(test) is not Value:
        return then() if test else otherwise()
    arms = Branch(test, [then, otherwise])

    def run(arm: Deferred) -> Any:
        try:
            return arm()
        except BaseException:
            if not arms.absorbs():
                raise

    arms.otherwise(run(then))
    return arms.end(run(otherwise))


def logical_value(stops_at: bool, first: Any, *rest: Deferred) -> Any:
    """`or` if it stops at a true operand, and else `and`."""
    for position, following in enumerate(rest):
        test = truth(first)
        if type(test) is Value:
            stopped = (
                stops_at
                if type(first) is Value and first.dtype == BOOL and not first.unsure
                else first
            )
            others = rest[position + 1 :]
            arms = [
                lambda: stopped,
                lambda: logical_value(stops_at, following(), *others),
            ]
            return conditional(test, *(arms if stops_at else arms[::-1]))
        if test is stops_at:
            break
        first = following()
    return first


def _tested(operand: Deferred) -> Any:
    return truth(operand())


def logical_test(stops_at: bool, first: Any, *rest: Deferred) -> Any:
    """As `logical_value`, where only the truth matters, so that types need not agree."""
    if first is stops_at:
        return first
    return logical_value(stops_at, truth(first), *[partial(_tested, it) for it in rest])


def refuse_unknown_identity(item: Any, others: Iterable[Any]) -> None:
    """An object with no `__eq__` equals only itself."""
    equals: Any = type(item).__eq__
    if equals is object.__eq__ and thread.trace and thread.trace.stand_ins:
        any(identical(item, it) is True for it in others)


def contains(item: Any, container: Any) -> Any:
    if type(container) is Span:
        return container.has(item)
    if type(item) in (tuple, list, type(None)) and type(container) in (
        list,
        tuple,
        set,
        frozenset,
        dict,
    ):
        if has_symbolic([item, container]):
            tests = [compare("Eq", item, it) for it in container]
            return reduce(operator.or_, tests, False)
    if type(item) is not Value and not issubclass(type(container), Values):
        has_values = type(container) in (list, tuple) and Value in map(type, container)
        if not (has_values and isinstance(item, SCALARS)):
            if type(container) in (list, tuple, set, frozenset, dict):
                refuse_unknown_identity(item, container)
            return item in container
    if type(container) is range:
        low, high = (
            (min(container[0], container[-1]), max(container[0], container[-1]))
            if container
            else (1, 0)
        )
        return weakened(
            (item >= low) & (item <= high) & ((item - low) % abs(container.step) == 0)
        )
    if not isinstance(container, (list, tuple, set, frozenset, dict, np.ndarray)):
        return item in container
    options = container.flat if isinstance(container, np.ndarray) else container
    tests = [
        compare("Eq", item, it)
        for it in options
        if isinstance(it, SCALARS) or it is None
    ]
    found: Any = reduce(operator.or_, tests, False)
    return weakened(found) if type(found) is Value else bool(found)


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": identical,
    "IsNot": lambda a, b: negation(identical(a, b)),
    "In": contains,
    "NotIn": lambda item, container: negation(contains(item, container)),
}


_BY_ITEMS = {"Eq", "NotEq", "Lt", "LtE", "Gt", "GtE"}


def compare(name: str, left: Any, right: Any) -> Any:
    """By the name of an operator in the syntax tree. Tuples and lists may hold symbolic numbers."""
    rule, cls = _COMPARISONS[name], type(left)
    if name in ("Eq", "NotEq") and {cls, type(right)} == {Value, type(None)}:
        return _COMPARISONS["Is" if name == "Eq" else "IsNot"](left, right)
    is_by_items = cls in (tuple, list) and type(right) is cls and name in _BY_ITEMS
    if not (is_by_items and has_symbolic([left, right])):
        if cls is not Value and name in ("Eq", "NotEq"):
            refuse_unknown_identity(left, [right])
        return rule(left, right)
    # The first items that differ decide, and else the lengths.
    result = rule(len(left), len(right))
    for a, b in reversed(list(zip(left, right))):
        is_equal = a is b or truth(compare("Eq", a, b))
        if is_equal is not True:
            decided = (
                name == "NotEq"
                if name in ("Eq", "NotEq")
                else truth(compare(name, a, b))
            )
            result = decided if is_equal is False else where(is_equal, result, decided)
    return weakened(result) if type(result) is Value else result


def chain(names: Sequence[str], left: Any, right: Any, *later: Deferred) -> Any:
    """A chained comparison, with the names of its operators in the syntax tree."""
    first = compare(names[0], left, right)
    if not later:
        return first
    return logical_value(
        False, first, lambda: chain(names[1:], right, later[0](), *later[1:])
    )


def holds(condition: Any, message: Deferred) -> bool:
    """For an `assert`, which Python raises itself if the condition is plain."""
    test = truth(condition)
    if type(test) is not Value:
        return bool(test)
    refuse_if_caught(test.trace, AssertionError)
    text = message()
    fail_unless(
        test.trace, test, "assertion failed" + ("" if text is None else f": {text}")
    )
    return True


@always_staged
def cond(
    condition: Any,
    then: Callable[..., Any],
    otherwise: Callable[..., Any],
    /,
    *operands: Any,
) -> Any:
    """`then(*operands) if condition else otherwise(*operands)`.

    It is for code that has no source text, and so cannot have an `if` on a number that
    is known only at run time.
    """
    return then(*operands) if condition else otherwise(*operands)
