"""What a function can read beside its arguments, and whether that has changed."""

import builtins
import dis
import gc
import operator
import os
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

from ._native import Operation
from ._trace import LIBRARIES
from ._value import Value

# To compare more references than this takes longer than to trace a unit again.
_MOST_REFERENCES = 10_000
_BYTES_PER_REFERENCE = 1024


# The subclasses of `Unchanging`.
ADAPTERS: set[type] = set()


class Unchanging:
    """Marks a class whose objects need no watching."""

    def __init_subclass__(cls) -> None:
        ADAPTERS.add(cls)


_IMMUTABLE = (
    *(int, float, complex, str, bytes, range, Decimal, type(None), type(...)),
    *(np.number, np.bool, np.dtype, np.ufunc, type(np.sum)),
    *(type(NotImplemented), type(int.__add__), type(str.join), type(int.real)),
    *(type(slice.start), Operation),
)
# The garbage collector sees all that these hold.
_TRANSPARENT = {
    *(object, list, dict, set, frozenset, deque, OrderedDict, defaultdict, slice),
    *(
        SimpleNamespace,
        MappingProxyType,
        CellType,
        MethodType,
        partial,
        type(cache(id)),
    ),
    *(property, staticmethod, classmethod),
}
# They have no public name, and hold nothing that their owner does not show.
_HIDDEN_IMMUTABLE = {"_tuplegetter", "_lru_list_elem"}
# Code that has one of these may read any name.
_REFLECTIVE = {"getattr", "attrgetter", "vars", "globals", "eval", "exec", "__dict__"}
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_SEPARATOR = (object(),)


class _Names(NamedTuple):
    """Those in a function's code, and in the code inside it."""

    used: set[str]
    # All but those that only stand before `.append`, as a log does.
    read: set[str]
    # Those that an `import` may name.
    imported: set[str]
    # The names and constants that an `.astype` may be given.
    cast_to: set[str]


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> _Names:
    used = {*code.co_names, *code.co_freevars}
    names = _Names(used, set(used), set(), set())
    if "append" in used:
        names.read.clear()
        for this, following in pairwise(dis.get_instructions(code)):
            is_name = this.opcode in dis.hasname or this.opname.endswith("DEREF")
            if is_name and (
                following.opcode not in dis.hasname or following.argval != "append"
            ):
                names.read.add(this.argval)
    if "astype" in used:
        words = [
            it.argval for it in dis.get_instructions(code) if type(it.argval) is str
        ]
        for position, word in enumerate(words):
            if word == "astype":
                given = [
                    it
                    for it in words[position + 1 : position + 3]
                    if it not in ("np", "numpy")
                ]
                names.cast_to.update(given[:1])
    if dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
        names.imported.update(used, (name.partition(".")[0] for name in used))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            for ours, theirs in zip(names, names_in(inner)):
                ours.update(theirs)
    return names


def is_library(names: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a module whose state is no input of the user's."""
    package = str(names.get("__name__")).partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in LIBRARIES
    home = os.path.dirname(os.__file__)
    return str(names.get("__file__", home)).startswith(home)


def is_installed(names: Mapping[str, Any]) -> bool:
    """Whether these are the globals of a module that a package manager has put there."""
    return "-packages" + os.sep in str(names.get("__file__"))


def _is_librarys_class(cls: type) -> bool:
    home = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    is_exported = home.get(cls.__name__) is cls and is_library(home)
    return is_exported or bool(cls.__flags__ & _IMMUTABLE_TYPE)


def native_base(cls: type) -> type:
    """The nearest class that is not written in Python."""
    return next(
        base
        for base in cls.__mro__
        if base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE
        or isinstance(vars(base).get("__new__"), BuiltinFunctionType)
    )


class Captures:
    """All that can be reached from some objects.

    A function leads to its closure, its defaults and the globals that it names. A
    module or a class leads to the attributes that any function reached names.
    """

    def __init__(self, roots: Iterable[Any], room: int = _MOST_REFERENCES) -> None:
        # Not if there is too much, or an object hides its state, as an iterator does.
        self.is_whole = True
        self._names: set[str] = set()
        self.globals: list[tuple[dict[str, Any], str]] = []
        self.cells: list[CellType] = []
        self.arrays: list[Any] = []
        self.functions: list[FunctionType] = []
        self.cast_to: set[str] = set()
        self._attributes: list[tuple[dict[str, Any], str]] = []
        self._holders: list[Any] = []
        self._views: list[Iterable[Any]] = []
        self._spaces: list[Mapping[str, Any]] = []
        self._imports: set[str] = set()
        self._seen: dict[int, Any] = {}
        self._room = room
        waiting = deque(roots)
        while waiting:
            item = waiting.popleft()
            if id(item) not in self._seen:
                self._seen[id(item)] = item
                found = self._visit(item)
                if self._afford(len(found)):
                    waiting.extend(found)
            if not waiting and self._afford(len(self._spaces)):
                found = self._named_attributes()
                waiting.extend(found if self._afford(len(found)) else ())
        self._then: tuple[list[Any], list[Any]] | None = None

    def __contains__(self, item: Any) -> bool:
        return id(item) in self._seen

    def does_name(self, name: str) -> bool:
        return name in self._names

    def may_name(self, *names: str) -> bool:
        return not (self.is_whole and self._names.isdisjoint({*names, *_REFLECTIVE}))

    def remember(self) -> None:
        self._then = self._read() if self.is_whole else None

    def is_unchanged(self) -> bool:
        if self._then is None:
            return False
        (before, old_contents), (now, contents) = self._then, self._read()
        is_alike = len(before) == len(now) and old_contents == contents
        return is_alike and all(map(operator.is_, before, now))

    def _read(self) -> tuple[list[Any], list[Any]]:
        references = gc.get_referents(*self._holders)
        references += [space.get(name) for space, name in self.globals]
        references += [space.get(name) for space, name in self._attributes]
        references += chain.from_iterable(self._views)
        return references, [(it.dtype, it.shape, it.tobytes()) for it in self.arrays]

    def _afford(self, references: int) -> bool:
        if references > self._room:
            self.is_whole = False
            return False
        self._room -= references
        return True

    def _visit(self, item: Any) -> list[Any]:
        """Starts to watch an object, and gives those that it leads to."""
        cls = type(item)
        if issubclass(cls, (Value, Unchanging)):
            return []
        if cls is FunctionType:
            return self._visit_function(item)
        if cls is BuiltinFunctionType:
            return [] if isinstance(item.__self__, ModuleType) else [item.__self__]
        if issubclass(cls, (type, ModuleType)):
            return self._visit_namespace(item)
        base = native_base(cls)
        is_immutable = issubclass(cls, _IMMUTABLE) or cls.__name__ in _HIDDEN_IMMUTABLE
        if is_immutable and cls is base:
            return []
        found = []
        with suppress(AttributeError):
            # Until it is asked for, an instance has values but no dictionary of them.
            found.append(object.__getattribute__(item, "__dict__"))
        if base is np.ndarray:
            # The bytes of an array of objects are their addresses.
            plain = np.ndarray.view(item, np.ndarray) if cls is not base else item
            if self._afford(plain.nbytes // _BYTES_PER_REFERENCE):
                self.arrays.append(plain)
                found += list(plain.flat) if plain.dtype == object else []
        elif not (is_immutable or base in _TRANSPARENT or issubclass(cls, tuple)):
            self.is_whole = False
            return found
        if issubclass(cls, dict):
            self._views.append(dict.keys(item))
        self._holders += [item, _SEPARATOR]
        return [*found, cls, *gc.get_referents(item)]

    def _visit_function(self, function: FunctionType) -> list[Any]:
        found: list[Any] = [
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
        ]
        self._holders.append(function)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        if is_library(function.__globals__):
            return [*found, *cells.values()]
        self.functions.append(function)
        used, read, imported, cast_to = names_in(function.__code__)
        self._names |= used
        package = function.__globals__.get("__package__")
        self._imports |= imported
        if imported and package:
            self._imports |= {package, *(f"{package}.{name}" for name in imported)}
        self.cast_to |= cast_to
        if not self._afford(len(used)):
            return []
        for name, cell in cells.items():
            if name in read or list(map(type, gc.get_referents(cell))) != [list]:
                self.cells.append(cell)
                found.append(cell)
        space = function.__globals__
        is_reflective = not used.isdisjoint({"globals", "eval", "exec"})
        for name in list(space) if is_reflective else sorted(used):
            is_log = name in used and name not in read and type(space.get(name)) is list
            is_bound = name in space or hasattr(builtins, name)
            if is_bound and not is_log and name != "__builtins__":
                self.globals.append((space, name))
                found += [space[name]] if name in space else []
        return found

    def _visit_namespace(self, owner: Any) -> list[Any]:
        is_class = isinstance(owner, type)
        if is_class and _is_librarys_class(owner):
            return []
        space = vars(owner)
        self._spaces.append(space)
        if is_class or not is_library(space):
            self._views.append(space.values())
        # Operators and libraries call these unnamed.
        hooks = [
            it
            for name, it in list(space.items())
            if name.startswith("__")
            and type(it) in (FunctionType, staticmethod, classmethod)
        ]
        return [*hooks, *owner.__bases__, type(owner)] if is_class else hooks

    def _named_attributes(self) -> list[Any]:
        """Those that are not seen yet."""
        found = [sys.modules.get(name) for name in sorted(self._imports)]
        is_reflective = not self._names.isdisjoint(_REFLECTIVE)
        self._attributes = []
        for space in self._spaces:
            is_librarys = isinstance(space, dict) and is_library(space)
            names = space.keys() & self._names
            if is_reflective and not is_librarys:
                names.update(name for name in list(space) if not name.startswith("__"))
            if isinstance(space, dict) and is_librarys:
                self._attributes += [(space, name) for name in names]
            found += [space[name] for name in sorted(names)]
        return [it for it in found if id(it) not in self._seen]


def is_immutable(item: Any) -> bool:
    return type(item) is native_base(type(item)) and isinstance(item, _IMMUTABLE)
