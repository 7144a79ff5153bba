"""The staged twin of a function, which is made once for its code."""

from __future__ import annotations

import builtins
import dis
import gc
import sys
import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, wraps
from importlib import import_module
from itertools import pairwise
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, TypeVar, cast

from ._captures import is_installed, is_library
from ._expressions import MARK
from ._rewrite import Handler, Rewriter
from ._source import source_of
from ._trace import TRIES, Trace, frames_within_entry, package_of, thread

# Longer code with no jump is most likely generated, and quicker to run than to rewrite.
_MOST_STRAIGHT_BYTES = 4096
_JUMPS = frozenset(dis.hasjrel) | frozenset(dis.hasjabs)
_ASKING_IDENTITY = {
    it for name, it in dis.opmap.items() if name.endswith(("IS_OP", "_NONE"))
}
# They would see the variables that staging adds.
_REFLECTIVE = {"locals", "vars", "eval", "exec"}
_COROUTINE_FLAGS = 0x80 | 0x100 | 0x200

Staged = TypeVar("Staged", bound=Callable[..., Any])


class _Twin(NamedTuple):
    # It removes this entry when the code goes.
    original: weakref.ref[CodeType]
    # `None` if the code runs as it is.
    code: CodeType | None
    # Whether that is all that can be done for it.
    is_final: bool = True
    # If it is staged code itself: its `try` statements.
    handlers: list[Handler] | None = None


# By the identity of the code, which is slow to hash.
_twins: dict[int, _Twin] = {}


def _remember(original: CodeType, *fields: Any) -> _Twin:
    reference = weakref.ref(original, partial(_twins.pop, id(original)))
    twin = _twins[id(original)] = _Twin(reference, *fields)
    return twin


def _linked(code: CodeType, constants: list[Any], handlers: list[Handler]) -> CodeType:
    def link(item: Any) -> Any:
        if isinstance(item, CodeType):
            return _linked(item, constants, handlers)
        is_marked = type(item) is str and item.startswith(MARK)
        return constants[int(item.removeprefix(MARK))] if is_marked else item

    linked = code.replace(co_consts=tuple(map(link, code.co_consts)))
    _remember(linked, None, True, handlers)
    return linked


def _rewritten(code: CodeType, space: dict[str, Any]) -> CodeType | None:
    constants: list[Any] = [import_module("._runtime", __package__)]
    handlers: list[Handler] = []
    try:
        if code.co_flags & _COROUTINE_FLAGS or not (source := source_of(code, space)):
            return None
        twin = source.compiled(
            Rewriter(constants, handlers).rewrite(source.copy()), code
        )
    except (SyntaxError, RecursionError):
        # The file has changed, or Python cannot nest so deep.
        return None
    is_alike = twin.co_freevars == code.co_freevars
    return _linked(twin, constants, handlers) if is_alike else None


def _twin(code: CodeType, space: dict[str, Any], is_needed: bool = False) -> _Twin:
    twin = _twins.get(id(code))
    if twin is not None and (twin.is_final or not is_needed):
        return twin
    if not is_needed:
        is_straight = _JUMPS.isdisjoint(code.co_code[::2])
        is_long = len(code.co_code) > _MOST_STRAIGHT_BYTES
        is_reflective = not _REFLECTIVE.isdisjoint(code.co_names)
        if (
            is_library(space)
            or (is_installed(space) and "type" not in questions_in(code))
            or is_reflective
            or (is_straight and is_long)
        ):
            return _remember(code, None, False)
    return _remember(code, _rewritten(code, space))


def staged(function: Any) -> Any:
    """One of Python's plain functions, staged; or itself, if it runs as it is."""
    code = function.__code__
    twin = (_twins.get(id(code)) or _twin(code, function.__globals__)).code
    if twin is None:
        return function
    made = FunctionType(
        twin, function.__globals__, None, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def always_staged(function: Staged) -> Staged:
    """For this package's own functions that branch or loop on symbolic numbers."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if thread.trace is None:
            return function(*arguments, **keywords)
        _twin(function.__code__, function.__globals__, is_needed=True)
        return staged(function)(*arguments, **keywords)

    return cast(Staged, call)


def is_staged(frame: FrameType) -> bool:
    twin = _twins.get(id(frame.f_code))
    return twin is not None and twin.handlers is not None


def is_standard(frame: FrameType) -> bool:
    """Whether it runs code of Python's own library."""
    return (
        package_of(frame) in sys.stdlib_module_names
        and is_library(frame.f_globals)
        and "__file__" in frame.f_globals
    )


def stage_callers(trace: Trace) -> None:
    """Runs the function again, if some that are running as written can be staged.

    Staged code stages what it calls by name, but not an operator, a property, a
    constructor, or what a builtin calls.
    """
    frames = [it for it in frames_within_entry() if not is_library(it.f_globals)]
    codes = {it.f_code for it in frames if _twin(it.f_code, it.f_globals, True).code}
    if codes - trace.lessons.codes:
        trace.lessons.codes |= codes
        trace.again()


def replacements(codes: set[CodeType]) -> Iterator[tuple[FunctionType, CodeType]]:
    """Each function that has one of these codes, with its staged one."""
    for it in gc.get_referrers(*codes) if codes else ():
        if type(it) is FunctionType and it.__code__ in codes:
            if twin := _twin(it.__code__, it.__globals__, True).code:
                yield it, twin


@lru_cache(maxsize=4096)
def questions_in(code: CodeType) -> frozenset[str]:
    """Whether it has a `type` or an `is` that may be asked of a symbolic number."""
    inner = [questions_in(it) for it in code.co_consts if isinstance(it, CodeType)]
    found = set[str]().union(*inner)
    if not _ASKING_IDENTITY.isdisjoint(code.co_code[::2]):
        found.add("is")
    if "type" in code.co_names and any(
        (this.opname, this.argval) == ("LOAD_GLOBAL", "type") and then.argval != "self"
        for this, then in pairwise(dis.get_instructions(code))
    ):
        found.add("type")
    return frozenset(found)


def staged_code(function: FunctionType) -> CodeType | None:
    """Even of one that would run as it is. `None` if it cannot be staged."""
    if not _REFLECTIVE.isdisjoint(function.__code__.co_names):
        return None
    twin = _twin(function.__code__, function.__globals__, True)
    return function.__code__ if twin.handlers is not None else twin.code


def refuse_if_caught(
    trace: Trace, error: type[BaseException], if_named: bool = False
) -> None:
    """Refuses code that raises this at run time, if a running `try` would catch it.

    With `if_named`, one that catches every `Exception` does not count.
    """
    frame: FrameType | None = sys._getframe() if TRIES else None
    while frame is not None:
        twin = _twins.get(id(frame.f_code))
        for function, lines, names in (twin and twin.handlers) or ():
            if function == frame.f_code.co_name and frame.f_lineno in lines:
                spaces = (frame.f_globals, vars(builtins))
                kinds = [
                    spaces[0].get(it or "", spaces[1].get(it or "")) for it in names
                ]
                known = [it if isinstance(it, type) else Exception for it in kinds]
                if any(
                    issubclass(error, it)
                    and not (if_named and issubclass(Exception, it))
                    for it in known
                ):
                    trace.refuse(
                        f"only at run time is it known whether this raises `{error.__name__}`, "
                        f"so the `try` in line {lines.start} cannot catch it; test with an `if`"
                    )
        frame = frame.f_back
