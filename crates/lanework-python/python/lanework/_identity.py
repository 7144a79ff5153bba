"""`is`, `type` and `isinstance`, which Python would answer for the symbolic object.

A *stand-in* is a number or an object that takes the place of others: where ways meet,
and on the way into and out of a unit. A number has their classes in `stands_for`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from enum import Enum
from types import FrameType
from typing import Any

import numpy as np

from ._captures import Unchanging
from ._ranges import Span
from ._staging import is_staged
from ._trace import Trace, package_of, thread
from ._value import NUMBERS, Value, class_of, weakened
from ._values import Values


def identical(a: Any, b: Any) -> Any:
    if a is b or (trace := thread.trace) is None:
        return a is b
    a, b = (b, a) if type(b) is Value else (a, b)
    if type(a) is Value:
        if b is None or type(b) is bool:
            return _is_constant(a, b)
        own, others = classes_of(a), classes_of(b)
        if isinstance(b, Enum) and own == others and not a.unsure:
            return a == b
        is_open = a.stands_for or (b.stands_for if type(b) is Value else a.exact)
        is_open = is_open and any(issubclass(it, tuple(own)) for it in others)
    else:
        is_open = is_stand_in(trace, a) or is_stand_in(trace, b)
        is_open = is_open and a.__class__ is b.__class__
    if is_open:
        trace.refuse(
            "only at run time is it known whether these two are one object, "
            "so compare their numbers, with `==`"
        )
    return False


def is_stand_in(trace: Trace, item: Any) -> bool:
    return bool(item.stands_for) if type(item) is Value else id(item) in trace.stand_ins


def note_stand_ins(trace: Trace, items: Iterable[Any]) -> None:
    for item in items:
        if type(item) is Value:
            item.stands_for = classes_of(item)
        else:
            trace.stand_ins[id(item)] = item


def _is_constant(item: Value, constant: bool | None) -> Any:
    number, is_there, may_be_none = item.unsure or (item, True, False)
    if constant is None:
        return weakened(~item.unsure.is_there) if may_be_none else False
    if classes_of(item).isdisjoint({bool, np.bool}):
        return False
    if classes_of(item) != {bool}:
        item.trace.refuse(
            "only Python's own booleans are `True` or `False` themselves; leave out the `is`"
        )
    return weakened((number == constant) & is_there)


def classes_of(given: Any) -> frozenset[type]:
    """Those that it may have in plain Python."""
    if type(given) is Value:
        return given.stands_for or frozenset([class_of(given)])
    if issubclass(type(given), Values):
        return frozenset([np.ndarray])
    return frozenset([range if type(given) is Span else type(given)])


def _answer(given: Any, question: Callable[[type], Any]) -> Any:
    """What is asked of its class."""
    answer, *others = {*map(question, classes_of(given))}
    if type(given) is not Value:
        return answer
    if given.exact and not (given.weak or given.stands_for or answer is True):
        given.trace.refuse(
            "an `IntEnum` or the like that is passed as a number has lost its class"
        )
    if (
        given.dtype.kind == "c"
        and given.trace.has_made_complex
        and not given.stands_for
    ):
        # It may be computed from that number.
        others += {question(class_of(given.real))} - {answer}
    if given.unsure and given.unsure.may_be_none:
        if (of_none := question(type(None))) is not answer:
            if not others and type(answer) is bool:
                return weakened(given.unsure.is_there == answer)
            others.append(of_none)
    if others:
        given.trace.refuse(
            "only at run time is the class of this number known, since it has another "
            "on each way of a branch or a loop; give it the same on all"
        )
    return answer


def is_instance(given: Any, cls: Any, /) -> Any:
    if isinstance(given, cls):
        return True
    return type(given) in (Value, Span) and _answer(
        given, lambda it: issubclass(it, cls)
    )


def _is_ours(frame: FrameType) -> bool:
    """Any other frame of this package only passes on what the user has asked."""
    return package_of(frame) == "lanework" and is_staged(frame)


def _isinstance(given: Any, cls: Any, /) -> Any:
    return (isinstance if _is_ours(sys._getframe(1)) else is_instance)(given, cls)


def _type(given: Any, /, *rest: Any, **options: Any) -> Any:
    if rest:
        made = type(given, *rest, **options)
        # It would take this module for its home.
        if "__module__" not in rest[1]:
            made.__module__ = sys._getframe(1).f_globals.get("__name__", "builtins")
        return made
    if _is_ours(sys._getframe(1)):
        return type(given)
    return _answer(given, lambda it: it)


def _hasattr(given: Any, name: str, /) -> Any:
    is_array = issubclass(type(given), Values) and not given.held.names
    if not (is_array or type(given) is Value) or _is_ours(sys._getframe(1)):
        return hasattr(given, name)
    return _answer(given, lambda it: any(name in vars(base) for base in it.__mro__))


def is_complex(given: Any) -> Any:
    """`numpy.iscomplexobj`"""
    if type(given) is not Value:
        return np.iscomplexobj(given)
    return is_instance(given, (complex, np.complexfloating))


def _is_scalar(element: Any) -> Any:
    return (
        is_instance(element, NUMBERS)
        if type(element) is Value
        else np.isscalar(element)
    )


def dispatched(function: Any, first: Any, /, *rest: Any, **keywords: Any) -> Any:
    """A call of one of `functools.singledispatch`."""
    from ._calls import callee

    is_ours = type(first) in (Value, Span)
    chosen = (
        _answer(first, function.dispatch)
        if is_ours
        else function.dispatch(first.__class__)
    )
    return callee(chosen)(first, *rest, **keywords)


class TypeAdapter(Unchanging):
    """Hides the builtin `type` in a module whose code cannot be staged."""

    __call__ = staticmethod(_type)

    def __getattribute__(self, name: str) -> Any:
        return (lambda _: (type,)) if name == "__mro_entries__" else getattr(type, name)

    def __instancecheck__(self, item: Any) -> bool:
        return isinstance(item, type)

    def __subclasscheck__(self, cls: type) -> bool:
        return issubclass(cls, type)

    def __getitem__(self, item: Any) -> Any:
        return type[item]


REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    isinstance: _isinstance,
    hasattr: _hasattr,
    type: _type,
    np.isscalar: _is_scalar,
}
