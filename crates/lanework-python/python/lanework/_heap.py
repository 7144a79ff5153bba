"""Snapshots of all that some code can change: variables, containers and attributes."""

from __future__ import annotations

import gc
import io
import operator
import random
import sys
import weakref
from array import array as PackedArray
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import count
from types import (
    BuiltinFunctionType,
    CellType,
    FrameType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

from ._captures import Unchanging, is_installed, is_library, names_in, native_base
from ._forms import attributes
from ._identity import TypeAdapter
from ._trace import thread
from ._value import Value
from ._values import OBJECT, Values
from ._watches import HEAP_TYPE, has_inner_state

# The value of a variable that has none.
UNBOUND: Any = object()

_ATOMS = frozenset(
    {
        int,
        float,
        complex,
        bool,
        str,
        bytes,
        range,
        type(None),
        Value,
        *np.sctypeDict.values(),
    }
    - {np.void}
)
# Objects that cannot change, and hand out or call what the collector sees in them.
_HOLDERS = {
    *(MethodType, MethodWrapperType, partial, property, staticmethod, classmethod),
    *(MappingProxyType, type({}.keys()), type({}.values()), type({}.items()), np.ufunc),
}
# Likewise, with the attribute that has it.
_WRAPPERS = {
    **dict.fromkeys([np.void, np.flatiter], "base"),
    memoryview: "obj",
    np.vectorize: "pyfunc",
    type(lru_cache(id)): "__wrapped__",
}
# The libraries' modules whose objects are watched as the user's are.
_OPEN_MODULES = {
    "collections",
    "argparse",
    "types",
    "lanework._masked",
    "lanework._random",
}
_NUMPYS_GENERATORS = ("Generator", "RandomState")
# Of a larger array of plain numbers, no copy is kept.
_MOST_WATCHED_NUMBERS = 1 << 14


class Contents(NamedTuple):
    """What an object holds at one time."""

    item: Any
    # What no number at run time can stand for: a length, keys, plain bytes, a position.
    form: Any
    values: tuple[Any, ...] = ()

    def has_form_of(self, other: Contents) -> bool:
        return self.form is other.form or bool(self.form == other.form)

    def equals(self, other: Contents) -> bool:
        return self.has_form_of(other) and all(
            map(operator.is_, self.values, other.values)
        )


class Hidden(NamedTuple):
    """The form of a library's object, whose state can be compared but not put back."""

    changes: int


def _changes_of(item: Any) -> int:
    return 0 if thread.trace is None else thread.trace.watches.changes_of(item)


def _of_numbers(item: Any, plain: Any) -> Contents:
    mask = getattr(item, "_mask", None)
    mask = None if mask is None else mask.tobytes()
    if plain.size <= _MOST_WATCHED_NUMBERS:
        return Contents(item, (plain.shape, plain.tobytes(), mask))
    sample = plain.flat[:: plain.size // 1024 | 1].tobytes()
    # A view may repeat its numbers without end, and one that is read-only may still change.
    owner = item
    while isinstance(owner.base, np.ndarray):
        if owner.flags.writeable and owner.size <= owner.base.size:
            break
        owner = owner.base
    changes = _changes_of(owner) if owner.flags.writeable else 0
    return Contents(item, (plain.shape, sample, mask, changes))


class Deferring:
    """Holds code of the user's that is still to run, and that may change what it can reach."""

    __slots__ = ("inner",)
    inner: Callable[..., Any]


class Global(NamedTuple):
    """A variable of a module."""

    space: dict[str, Any]
    name: str


def _unadapted(item: Any) -> Any:
    """NumPy's functions may be replaced by their adapters at any time."""
    if type(item) is TypeAdapter:
        return UNBOUND
    return item.__wrapped__ if issubclass(type(item), Unchanging) else item


def _home(cls: type) -> dict[str, Any]:
    return getattr(sys.modules.get(cls.__module__), "__dict__", {})


def is_librarys(cls: type) -> bool:
    """A class of code that `exec` has run may claim to be one of the builtins."""
    is_claimed = (
        cls.__module__ == "builtins" and _home(cls).get(cls.__name__) is not cls
    )
    return is_library(_home(cls)) and not (is_claimed and cls.__flags__ & HEAP_TYPE)


@lru_cache(maxsize=1024)
def _is_record(cls: type) -> bool:
    """Whether its objects are nothing but their attributes."""
    if issubclass(cls, (Values, Unchanging, Enum)) or cls is object:
        return False
    is_open = cls.__module__ in _OPEN_MODULES
    is_users = is_open or not is_librarys(cls)
    return cls is SimpleNamespace or (native_base(cls) is object and is_users)


is_record: Callable[[type], bool] = _is_record


def is_users_record(cls: type) -> bool:
    return is_record(cls) and not is_installed(_home(cls))


def is_generator(item: Any) -> bool:
    """Whether it is one of random numbers."""
    cls = type(item)
    is_numpys = cls.__name__ in _NUMPYS_GENERATORS and cls.__module__.startswith(
        "numpy"
    )
    return is_numpys or (
        issubclass(cls, random.Random) and cls is not random.SystemRandom
    )


def _state_of_generator(item: Any) -> Any:
    if isinstance(item, random.Random):
        return item.getstate()
    state = (
        item.bit_generator.state
        if hasattr(item, "bit_generator")
        else item.get_state(False)
    )
    return _Compared(state, repr(state))


class _Compared(NamedTuple):
    """Something that is kept, and what is compared in its place."""

    kept: Any
    key: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Compared) and bool(self.key == other.key)


def _of_iterator(item: Any) -> Contents:
    held = [
        it
        for it in gc.get_referents(item)
        if type(it) is not dict or "__builtins__" not in it
    ]
    position: Any = (
        operator.length_hint(item) if type(item).__module__ == "builtins" else None
    )
    if type(item) is GeneratorType:
        if item.gi_running:
            return Contents(item, None)
        position = item.gi_frame and item.gi_frame.f_lasti
    position = repr(item) if type(item) is count else position
    return Contents(item, _Compared(held, (position, list(map(id, held)))))


def contents(item: Any) -> Contents | None:
    """`None` for an object that cannot change, or whose state is none of the user's."""
    cls = type(item)
    if cls is CellType:
        try:
            return Contents(item, None, (_unadapted(item.cell_contents),))
        except ValueError:
            return Contents(item, None, (UNBOUND,))
    if cls is Global:
        return Contents(item, None, (_unadapted(item.space.get(item.name, UNBOUND)),))
    if cls is Values:
        return Contents(item, item.shape, tuple(item.items.flat))
    if issubclass(cls, list):
        return Contents(item, len(item), tuple(item))
    if issubclass(cls, dict):
        return Contents(item, tuple(item), tuple(item.values()))
    if issubclass(cls, np.ndarray):
        plain = np.ndarray.view(item, np.ndarray)
        if plain.dtype == OBJECT:
            return Contents(item, plain.shape, tuple(plain.flat))
        return _of_numbers(item, plain)
    if issubclass(cls, (set, deque, bytearray)):
        return Contents(item, _Compared(held := list(item), list(map(id, held))))
    if cls is PackedArray or issubclass(cls, (io.StringIO, io.BytesIO)):
        return Contents(
            item,
            item.tobytes() if cls is PackedArray else item.closed or item.getvalue(),
        )
    if issubclass(cls, type):
        is_users = item.__flags__ & HEAP_TYPE and not (
            is_librarys(item) or is_installed(_home(item))
        )
        own = (
            {
                name: it
                for name, it in vars(item).items()
                if not name.startswith("__") or callable(it)
            }
            if is_users
            else {}
        )
        return Contents(item, tuple(own), tuple(own.values())) if is_users else None
    if is_generator(item):
        return Contents(item, _state_of_generator(item))
    if is_record(cls):
        own = {
            name: it
            for name, it in attributes(item).items()
            if type(getattr(cls, name, None)) is not cached_property
        }
        return Contents(item, tuple(own), tuple(own.values()))
    if cls is FrameType or hasattr(cls, "__next__"):
        return _of_iterator(item)
    if cls in _HOLDERS or cls in _WRAPPERS or not has_inner_state(cls):
        return None
    return Contents(item, Hidden(_changes_of(item)))


def write(wanted: Contents) -> bool:
    """Gives an object these contents, and says whether it could."""
    item, form, values = wanted
    cls = type(item)
    if cls is CellType:
        item.cell_contents = values[0]
        if values[0] is UNBOUND:
            del item.cell_contents
    elif cls is Global:
        item.space[item.name] = values[0]
        if values[0] is UNBOUND:
            del item.space[item.name]
    elif issubclass(cls, (Values, np.ndarray)):
        array = item.items if cls is Values else np.ndarray.view(item, np.ndarray)
        if array.dtype != OBJECT and array.size > _MOST_WATCHED_NUMBERS:
            return False
        # If it is not writable, it is a view of another that is watched.
        if array.flags.writeable:
            given = (
                np.fromiter(values, object, len(values))
                if array.dtype == OBJECT
                else np.frombuffer(form[1], array.dtype)
            )
            array[...] = given.reshape(array.shape)
    elif issubclass(cls, list):
        item[:] = values
    elif issubclass(cls, dict):
        item.clear()
        for key, value in zip(form, values):
            item[key] = value
    elif issubclass(cls, (set, deque, bytearray)):
        item.clear()
        (item.update if issubclass(cls, set) else item.extend)(form.kept)
    elif cls is PackedArray:
        item[:] = PackedArray(item.typecode, form)
    elif is_generator(item):
        if isinstance(item, random.Random):
            item.setstate(form)
        elif hasattr(item, "bit_generator"):
            item.bit_generator.state = form.kept
        else:
            item.set_state(form.kept)
    elif issubclass(cls, type) or is_record(cls):
        _write_attributes(item, dict(zip(form, values)))
    else:
        return False
    return True


def _write_attributes(item: Any, wanted: dict[str, Any]) -> None:
    now = contents(item)
    assert now is not None
    base: Any = type if isinstance(item, type) else native_base(type(item))
    had = dict(zip(now.form, now.values))
    for name in had.keys() - wanted.keys():
        base.__delattr__(item, name)
    for name, value in wanted.items():
        if name in had and had[name] is value:
            continue
        if (
            base is type
            or type(getattr(type(item), name, None)) is MemberDescriptorType
        ):
            base.__setattr__(item, name, value)
        else:
            vars(item)[name] = value


class State:
    """The contents of all that can be reached from some objects."""

    def __init__(self, roots: Iterable[Any] = (), most: int = sys.maxsize) -> None:
        self.held: dict[int, Contents] = {}
        self.seen: dict[int, Any] = {}
        # The variables that the cells are.
        self.names: dict[int, str] = {}
        self._globals: dict[tuple[int, str], Global] = {}
        # The numbers of the arrays in memory, if a lesson asks for them.
        self.views: dict[int, Values] = {}
        roots = list(roots)
        if roots:
            self._walk(roots, most)
        # Those of them that belong to the function whose statement this is.
        self.own = (
            set(map(id, roots[0].__closure__ or ()))
            if roots and type(roots[0]) is FunctionType
            else set()
        )

    def later(self, *roots: Any) -> State:
        """The same objects as they are now, with those that they and `roots` lead to."""
        now = State()
        now.held, now.seen, now.names = (
            dict(self.held),
            dict(self.seen),
            dict(self.names),
        )
        now._globals, now.own = self._globals, self.own
        found = list(roots)
        for changed in self.changes():
            now.held[id(changed.item)] = changed
            found += changed.values
        if not _ATOMS.issuperset(map(type, found)):
            now._walk(found, sys.maxsize)
        return now

    def changes(self) -> Iterator[Contents]:
        for then in self.held.values():
            item, _, values = then
            # Most are variables that are as they were.
            if type(item) is CellType and values[0] is not UNBOUND:
                try:
                    if item.cell_contents is values[0]:
                        continue
                except ValueError:
                    pass
            elif (
                type(item) is Global and item.space.get(item.name, UNBOUND) is values[0]
            ):
                continue
            elif type(item) is dict and not (item or values):
                continue
            if (now := contents(item)) is not None and not now.equals(then):
                yield now

    def _walk(self, roots: Iterable[Any], most: int) -> None:
        waiting = list(roots)
        for item in waiting:
            if type(item) in _ATOMS or id(item) in self.seen:
                continue
            if len(self.seen) > most:
                return
            self.seen[id(item)] = item
            if (held := contents(item)) is not None:
                self.held[id(item)] = held
            found = self._leads(item, held)
            if not _ATOMS.issuperset(map(type, found)):
                waiting += found

    def _leads(self, item: Any, held: Contents | None) -> Any:
        cls = type(item)
        if cls is FunctionType:
            return self._of_function(item)
        if cls in _WRAPPERS:
            return [getattr(item, _WRAPPERS[cls])]
        if cls is Global:
            # Others' code leads to ever more code, but only its data can change.
            is_others = is_installed(item.space)
            return (
                []
                if is_others and callable(held and held.values[0])
                else held and held.values
            )
        if held is None or type(held.form) is Hidden:
            if issubclass(cls, (tuple, frozenset)):
                return item if cls is tuple else [*item, cls]
            if cls in _HOLDERS:
                return gc.get_referents(item)
            if issubclass(cls, Values):
                return [vars(item).get("whole"), vars(item).get("source")]
            if issubclass(cls, Deferring):
                return [item.inner]
            if cls is BuiltinFunctionType:
                return [item.__self__]
            if cls is weakref.ref:
                return [item()]
            if cls.__module__.startswith("numpy.polynomial"):
                return [getattr(item, "coef", None)]
            return []
        if type(held.form) is _Compared:
            return held.form.kept if type(held.form.kept) is list else []
        if cls in (CellType, list, Values):
            return held.values
        if issubclass(cls, (list, dict)):
            # With its keys, and the attributes or the factory of a subclass.
            return [
                *gc.get_referents(item),
                *held.values,
                getattr(item, "__dict__", None),
            ]
        return [*held.values, *(item.__bases__ if issubclass(cls, type) else [cls])]

    def _of_function(self, function: FunctionType) -> list[Any]:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        self.names.update({id(cell): name for name, cell in cells.items()})
        found: list[Any] = [
            *cells.values(),
            function.__defaults__,
            function.__kwdefaults__,
        ]
        if is_library(function.__globals__):
            return found
        names, spaces = sorted(names_in(function.__code__).used), [function.__globals__]
        modules = gc.get_referents(*cells.values())
        for space in spaces:
            for name in names:
                if name in space or space is function.__globals__:
                    found.append(
                        self._globals.setdefault((id(space), name), Global(space, name))
                    )
                    modules.append(space.get(name))
            for it in modules:
                is_new = issubclass(type(it), ModuleType) and not any(
                    vars(it) is known for known in spaces
                )
                if is_new and not (is_library(vars(it)) or is_installed(vars(it))):
                    spaces.append(vars(it))
            modules.clear()
        return [*found, vars(function)]
