"""Lets `numpy.array([x, y])` and `numpy.sum([x, y])` see the symbolic numbers in a list.

NumPy has no protocol for that: it would make a plain array of objects, whose `.imag` is
zero and whose types never promote. So while a thread traces, the user's code on that
thread gets NumPy's functions in an adapter, which changes nothing for plain numbers.
`_plain.py` guards the ways round it. `math` and `cmath` are adapted in the same way.
"""

from __future__ import annotations

import cmath
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from . import _dispatch, _linear, _math, _math_module, _native, _scipy
from ._captures import Captures, Unchanging, is_installed
from ._identity import TypeAdapter, is_complex
from ._locals import fresh_unless_given
from ._staging import questions_in, staged_code
from ._trace import LIBRARIES, TRIES
from ._value import FUNCTIONS, Rule
from ._values import OBJECT, SYMBOLIC, Values, as_array, by_items, has_symbolic, wrapped

# They make an array that symbolic numbers may be stored in later.
_MAKERS: list[Rule] = [np.empty, np.zeros, np.ones, np.eye, np.identity, np.fromiter]
_MAKERS += [np.empty_like, np.zeros_like, np.ones_like, np.full_like]
_MAKERS += [np.full, np.array, np.asarray]
# How `numpy.r_` and `numpy.c_` make their pieces.
_MAKER_OF_R = (type(np.r_).__getitem__.__globals__, "array")
_ELEMENTWISE = [np.where, np.real, np.imag, *_math_module.REPLACEMENTS]
# The nearest. More are a large library's, and would take seconds.
_MOST_STAGED_AHEAD = 64
_UFUNC_METHODS = {"reduce": 1, "accumulate": 1, "reduceat": 1, "outer": 2}


class _Thread(threading.local):
    is_tracing = False


_thread = _Thread()
_lock = threading.Lock()
# How many traces are under way, and what the last of them to end puts back.
_traces = 0
_undo: list[Callable[[], object]] = []


class _Adapter(Unchanging):
    """One of NumPy's functions, which it equals."""

    def __init__(self, function: Rule) -> None:
        self.__wrapped__ = function

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For the user's `isinstance`."""
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


class _FunctionAdapter(_Adapter):
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        given = [*arguments, *keywords.values()]
        return fresh_unless_given(
            self._result(arguments, keywords), given, sys._getframe(1)
        )

    def _result(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        function = self.__wrapped__
        if function is np.fromiter and _thread.is_tracing and arguments:
            return _from_iterator(*arguments, **keywords)
        if function in (np.iscomplexobj, np.isrealobj) and len(arguments) == 1:
            return is_complex(*arguments) == (function is np.iscomplexobj)
        is_ours = function in FUNCTIONS or function not in _MAKERS
        if is_ours and has_symbolic([*arguments, *keywords.values()]):
            return _dispatch.function(function, arguments, keywords)
        result = function(*arguments, **keywords)
        if _thread.is_tracing and function in _MAKERS and type(result) is np.ndarray:
            if function in (np.empty, np.empty_like) and result.dtype.kind in "biufc":
                # What it happens to hold would become part of the code.
                result.fill(0)
            is_like_ours = SYMBOLIC in (result.dtype.metadata or ())
            if result.ndim and (result.dtype == OBJECT or is_like_ours):
                return wrapped(result, result.dtype)
        return result


def _from_iterator(items: Any, /, dtype: Any, count: int = -1) -> Any:
    taken = list(islice(items, None if count < 0 else count))
    if np.dtype(dtype) == OBJECT:
        return wrapped(np.fromiter(taken, dtype, count), OBJECT)
    if has_symbolic(taken) and count <= len(taken):
        return as_array(taken, np.dtype(dtype).base)
    return np.fromiter(taken, dtype, count)


class _ReplayingAdapter(_Adapter, _native.Operation):
    """Of a function that computes with each of its arguments."""

    def __new__(cls, function: Rule) -> _ReplayingAdapter:
        if function in _math_module.REPLACEMENTS:
            # Inside a `try`, what Python would raise has to be refused.
            return super().__new__(
                cls, _math_module.REPLACEMENTS[function], None, TRIES
            )
        if type(function) is np.ufunc:
            return super().__new__(cls, partial(_call_ufunc, function))
        return super().__new__(cls, _FunctionAdapter(function))

    def __init__(self, function: Rule) -> None:
        super().__init__(function)
        for name, count in _UFUNC_METHODS.items() if type(function) is np.ufunc else ():
            setattr(self, name, partial(_on_arrays, getattr(function, name), count))


def _call_ufunc(ufunc: np.ufunc, /, *arguments: Any, **keywords: Any) -> Any:
    result = None if keywords else by_items(ufunc, arguments)
    if result is None:
        result = _on_arrays(ufunc, ufunc.nin, *arguments, **keywords)
    return fresh_unless_given(
        result, [*arguments, *keywords.values()], sys._getframe(1)
    )


def _on_arrays(function: Rule, count: int, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function whose first `count` arguments are arrays."""
    arrays = [
        _as_ours(it) if issubclass(type(it), (list, tuple, np.ndarray)) else it
        for it in arguments[:count]
    ]
    return function(*arrays, *arguments[count:], **keywords)


def _as_ours(given: Any) -> Any:
    if not has_symbolic(given):
        return given
    return Values(given, OBJECT) if type(given) is np.ndarray else as_array(given)


@cache
def _adapters() -> dict[int, _Adapter]:
    public = [*vars(np).values(), *vars(np.linalg).values(), *vars(np.fft).values()]
    functions = [it for it in public if type(it) is type(np.sum)]
    ufuncs = [it for it in public if type(it) is np.ufunc]
    return {
        **{id(it): _FunctionAdapter(it) for it in [*functions, *FUNCTIONS, *_MAKERS]},
        **{id(it): _ReplayingAdapter(it) for it in [*ufuncs, *_ELEMENTWISE]},
    }


@lru_cache(maxsize=1024)
def _is_outside(module: str) -> bool:
    return (
        module.startswith("numpy.polynomial")
        or module.partition(".")[0] not in LIBRARIES
    )


def _is_users(frame: FrameType) -> bool:
    # A module that is being imported would keep what it gets.
    return (
        _is_outside(str(frame.f_globals.get("__name__")))
        and frame.f_code.co_name != "<module>"
    )


def _is_nan_to_num(frame: FrameType) -> bool:
    """It would hand back a plain array of objects without a look at them."""
    return frame.f_code.co_name == "nan_to_num"


def _attribute(
    space: dict[str, Any], name: str, is_for: Callable[[FrameType], bool]
) -> property:
    # The code that was last given an adapter, and for what. It is likely to ask again.
    latest: tuple[Any, Any, Any] = None, None, None

    def get(_: ModuleType) -> Any:
        nonlocal latest
        found, (code, function, adapter) = space[name], latest
        if not _thread.is_tracing:
            return found
        frame = sys._getframe(1)
        if frame.f_code is code and found is function:
            return adapter
        if not is_for(frame):
            return found
        latest = frame.f_code, found, (adapter := _adapters().get(id(found), found))
        return adapter

    return property(get, lambda module, new: vars(module).update({name: new}))


@cache
def _adapted_class(module: ModuleType, is_for: Callable[[FrameType], bool]) -> type:
    names = [name for name, it in list(vars(module).items()) if id(it) in _adapters()]
    members: dict[str, Any] = {it: _attribute(vars(module), it, is_for) for it in names}
    # From 3.14 on, Python reads past the properties of a module that has no such hook.
    members["__getattr__"] = ModuleType.__getattribute__
    return type("module", (type(module),), members)


@contextmanager
def adapted_numpy() -> Iterator[None]:
    """Meanwhile `numpy.sum` is an adapter, for this thread alone."""
    global _traces
    modules = dict.fromkeys([np, np.linalg, np.fft, math, cmath], _is_users)
    if numeric := sys.modules.get("numpy._core.numeric"):
        modules[numeric] = _is_nan_to_num
    if special := _math.scipy_special():
        modules[special] = _is_users
        if id(special.lambertw) not in _adapters():
            _adapters.cache_clear()
    was_tracing = _thread.is_tracing
    try:
        with _lock:
            _traces += 1
            for module, is_for in modules.items() if _traces == 1 else ():
                _undo.append(partial(setattr, module, "__class__", type(module)))
                module.__class__ = _adapted_class(module, is_for)
        _thread.is_tracing = True
        yield
    finally:
        _thread.is_tracing = was_tracing
        with _lock:
            _traces -= 1
            while _traces == 0 and _undo:
                _undo.pop()()


def replace_codes(replacements: Iterable[tuple[FunctionType, CodeType]]) -> None:
    """Gives functions their staged code, until no thread traces any more."""
    found = list(replacements)
    with _lock:
        for function, code in found:
            _undo.append(partial(setattr, function, "__code__", function.__code__))
            function.__code__ = code


def _adapt_scipy(modules: list[ModuleType]) -> None:
    for module in modules:
        if type(module) is ModuleType:
            for function in _scipy.functions_of(module):
                _adapters().setdefault(id(function), _FunctionAdapter(function))
            _undo.append(partial(setattr, module, "__class__", ModuleType))
            _undo.extend(_scipy.adapt_classes(module))
            module.__class__ = _adapted_class(module, _is_users)


def adapter_of(function: FunctionType) -> Any:
    """For one of SciPy's functions that no module has handed out; or else itself."""
    return _adapters().get(id(function), function)


def _adapt_questions(functions: list[FunctionType]) -> None:
    """An operator, a constructor or a property is staged only once it has failed, and
    `type` and `is` never fail."""
    asking = (
        it
        for it in functions
        if not is_installed(it.__globals__) and questions_in(it.__code__)
    )
    for function in islice(asking, _MOST_STAGED_AHEAD):
        if (code := staged_code(function)) is not None:
            replace_codes([(function, code)] * (code is not function.__code__))
        elif "type" in questions_in(function.__code__):
            with _lock:
                if "type" not in (space := function.__globals__):
                    space["type"] = TypeAdapter()
                    _undo.append(partial(space.pop, "type"))


def adapted_captures(roots: list[Any]) -> Captures:
    """Does the same for `from numpy import sum`, in all the code that they lead to."""

    def adapt(read: Callable[[], Any], write: Callable[[Any], object]) -> None:
        def undo() -> None:
            with suppress(ValueError):
                if read() is adapter:
                    write(found)

        # An empty cell has no contents.
        with suppress(ValueError):
            if adapter := _adapters().get(id(found := read())):
                _undo.append(undo)
                write(adapter)

    captures = Captures(roots)
    _adapt_questions(captures.functions)
    of_scipy = _scipy.modules(captures.does_name)
    with _lock:
        _adapt_scipy(of_scipy)
        _undo.extend(_linear.adapt_sparse_matrices())
        for space, name in [*captures.globals, _MAKER_OF_R]:
            if id(space.get(name)) in _adapters():
                adapt(partial(space.get, name), partial(space.__setitem__, name))
        for cell in captures.cells:
            contents = (cell, "cell_contents")
            adapt(partial(getattr, *contents), partial(setattr, *contents))
    captures.remember()
    return captures
