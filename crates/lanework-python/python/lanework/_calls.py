"""What staged code calls in the place of a function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, singledispatch
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from . import _builtins, _containers, _identity, _math_module, _native
from ._captures import ADAPTERS
from ._heap import is_generator
from ._locals import fresh
from ._loops import refuse_change
from ._merge import UNDER
from ._staging import staged
from ._trace import thread
from ._values import has_symbolic

# They change what no number at run time can stand for.
_RESHAPING = {
    *(
        "append",
        "appendleft",
        "extend",
        "extendleft",
        "insert",
        "add",
        "pop",
        "popleft",
    ),
    *("popitem", "remove", "discard", "clear", "send", "__next__"),
}
_DISPATCHING = singledispatch(id).__code__  # type: ignore[attr-defined]
_COPYING = {"copy", "astype", "flatten"}


def _making(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    result = function(*arguments, **keywords)
    return (
        result
        if result is getattr(function, "__self__", None)
        else fresh(result, sys._getframe(1))
    )


def _map(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    is_traced = has_symbolic([*arguments, *keywords.values()])
    return (function if is_traced else function.map)(*arguments, **keywords)


def _sum(*arguments: Any, **keywords: Any) -> Any:
    from ._comprehensions import summed

    return summed(*arguments, **keywords)


# By identity, since what is called need not be hashable.
_REPLACEMENTS = {
    id(function): replacement
    for function, replacement in {
        **_builtins.REPLACEMENTS,
        **_containers.REPLACEMENTS,
        **_identity.REPLACEMENTS,
        **_math_module.REPLACEMENTS,
        sum: _sum,
        abs: abs,
        np.arange: partial(_making, np.arange),
    }.items()
}


def callee(function: Any) -> Any:
    if (cls := type(function)) in ADAPTERS:
        return function
    if (replacement := _REPLACEMENTS.get(id(function))) is not None:
        return replacement
    if cls is FunctionType:
        if function.__code__ is _DISPATCHING:
            return partial(_identity.dispatched, function)
        twin = staged(function)
        if twin is function and str(function.__module__).startswith("scipy."):
            from ._adapters import adapter_of

            return adapter_of(function)
        return twin
    if cls is MethodType or cls is BuiltinFunctionType:
        return _method(function)
    if cls is partial:
        return partial(callee(function.func), *function.args, **function.keywords)
    call = getattr(cls, "__call__", None)  # noqa: B004
    if type(call) is FunctionType and (twin := staged(call)) is not call:
        is_plain = any(vars(it).get("__call__") is call for it in cls.__mro__)
        return MethodType(twin, function) if is_plain else function
    return function


def _method(method: Any) -> Any:
    owner, name, trace = method.__self__, getattr(method, "__name__", ""), thread.trace
    if trace is not None and (trace.regions or trace.is_in_equation):
        if is_generator(owner) or name == "rvs":
            when = UNDER if trace.regions else "for each step of a solve"
            trace.refuse(
                f"a random number would be drawn once, while tracing, and not {when}; use `lanework.Philox`"
            )
        if (
            trace.regions
            and name in _RESHAPING
            and type(method) is not MethodType
            and not isinstance(owner, ModuleType)
        ):
            refuse_change(
                trace, owner, f"`{name}` cannot change a `{type(owner).__name__}`"
            )
    if type(owner) in (list, tuple, dict):
        return _containers.method_of(owner, name) or method
    if name == "map" and isinstance(owner, _native.Mapper):
        return partial(_map, owner)
    if name in _COPYING and isinstance(owner, np.ndarray):
        return partial(_making, method)
    if type(method) is MethodType and type(method.__func__) is FunctionType:
        twin = staged(method.__func__)
        return method if twin is method.__func__ else MethodType(twin, owner)
    return method
