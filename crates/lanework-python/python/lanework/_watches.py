"""Tells whether what cannot be put back has changed: a large array, or a library's object."""

from __future__ import annotations

import copyreg
import gc
import marshal
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from types import FunctionType, GetSetDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

# An array is compared with a copy, which is several times quicker than a checksum.
_MOST_COPIED_BYTES = 1 << 28
_DEEPEST = 40
HEAP_TYPE = 1 << 9
_PLAIN = {int, float, complex, bool, str, bytes, type(None)}


def _is_hashed(cls: Any) -> bool:
    return cls.__hash__ not in (None, object.__hash__)


@lru_cache(maxsize=1024)
def _has_inner_state(cls: type) -> bool:
    """What is hashed by its value cannot change, and Lanework's own objects are watched."""
    package = str(cls.__module__).partition(".")[0]
    if package == "builtins" and not cls.__flags__ & HEAP_TYPE:
        return False
    if any(it.__module__ in ("torch", "_ctypes") for it in cls.__mro__):
        return True
    return not (
        _is_hashed(cls) or package == "lanework" or issubclass(cls, (type, ModuleType))
    )


has_inner_state: Callable[[type], bool] = _has_inner_state


class _Attributes(dict[str, Any]):
    """Of an object, which may fill in private ones when it is only read."""


def _is_same(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if type(old) is list:
        return len(old) == len(new) and all(map(_is_same, old, new))
    if type(old) is _Attributes:
        return all(
            _is_same(old.get(name), new.get(name))
            or (name.startswith("_") and old.get(name) is None)
            for name in old.keys() | new.keys()
        )
    return bool(old == new)


def _bytes_of(array: Any) -> memoryview:
    return np.ndarray.view(array, np.ndarray).ravel("K").view(np.uint8).data


class _Reading:
    """The state of an object as pickling sees it, with checksums for its bytes."""

    def __init__(self, item: Any) -> None:
        # It keeps them alive, so that their identities stay in use.
        self._seen: dict[int, Any] = {}
        self.state = self._of(item, 0)

    def _of(self, item: Any, depth: int) -> Any:
        cls = type(item)
        if cls in _PLAIN:
            return None if item is None else zlib.crc32(marshal.dumps(item, 2))
        if issubclass(cls, np.generic):
            return item.tobytes()
        if cls in (list, tuple) and _PLAIN.issuperset(map(type, item)):
            return zlib.crc32(marshal.dumps(item, 2))
        if id(item) in self._seen or depth > _DEEPEST:
            return None
        self._seen[id(item)] = item
        if issubclass(cls, np.ndarray):
            plain = np.ndarray.view(item, np.ndarray)
            if plain.dtype.hasobject:
                return self._of(plain.ravel().tolist(), depth + 1)
            return plain.shape, zlib.crc32(_bytes_of(plain))
        if issubclass(cls, dict):
            return self._each([list(item), list(item.values())], depth)
        if issubclass(cls, (list, tuple, set, frozenset, bytearray)):
            return self._each(item, depth)
        if has_inner_state(cls):
            return self._of_object(item, depth)
        if cls.__module__ == "lanework._value":
            return id(item)
        # Such as a fraction or a date.
        with suppress(Exception):
            if _is_hashed(cls) and not callable(item):
                return hash(item)
        return None

    def _each(self, items: Iterable[Any], depth: int) -> list[Any]:
        return [self._of(it, depth + 1) for it in items]

    def _of_object(self, item: Any, depth: int) -> Any:
        cls = type(item)
        with suppress(Exception), memoryview(item) as view:
            return zlib.crc32(view if view.c_contiguous else view.tobytes())
        if hasattr(cls, "__dlpack__"):
            # To pickle it would fetch it from its device. PyTorch counts its changes.
            with suppress(Exception):
                return item._version
            return None
        try:
            if hasattr(cls, "hexdigest"):
                return item.hexdigest()
            if type(getattr(cls, "state", None)) is GetSetDescriptorType:
                # Cantera's pickles take long to make, and have the time in them.
                return self._of(item.state, depth + 1)
            reduce = copyreg.dispatch_table.get(cls)
            recipe = reduce(item) if reduce else item.__reduce_ex__(4)
        except Exception:
            held = gc.get_referents(item)
            return self._each(
                (it for it in held if type(it) is not FunctionType), depth
            )
        if type(recipe) is str:
            return recipe
        _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        parts = self._each([arguments, list(items or ()), list(pairs or ())], depth)
        for part in state if type(state) is tuple else [state]:
            if type(part) is dict and all(type(name) is str for name in part):
                # A `cached_property` has the name of its attribute.
                names = [
                    name
                    for name in part
                    if "cache" not in name
                    and "cache" not in type(getattr(cls, name, None)).__name__
                ]
                parts.append(
                    _Attributes(zip(names, self._each(map(part.get, names), depth)))
                )
            else:
                parts.append(self._of(part, depth + 1))
        return parts


class _Watch(NamedTuple):
    item: Any
    state: Any
    changes: int


class Watches:
    """Those of one run of a function."""

    def __init__(self) -> None:
        self._watches: dict[int, _Watch] = {}

    def changes_of(self, item: Any) -> int:
        """How often it has been found changed."""
        watch = self._watches.get(id(item))
        if type(item) is np.ndarray and item.nbytes <= _MOST_COPIED_BYTES:
            data = _bytes_of(item)
            is_same = watch and watch.state.startswith(data)
            state = watch.state if watch and is_same else bytes(data)
        else:
            state = _Reading(item).state
            is_same = watch and _is_same(watch.state, state)
        changes = watch.changes + (not is_same) if watch else 0
        self._watches[id(item)] = _Watch(item, state, changes)
        return changes

    def has_changed_any(self, among: dict[int, Any]) -> bool:
        """The objects are given by their identities."""
        arrays = [it for it in among.values() if issubclass(type(it), np.ndarray)]
        return any(
            key in among
            or (
                issubclass(type(watch.item), np.ndarray)
                and any(np.may_share_memory(watch.item, it) for it in arrays)
            )
            for key, watch in self._watches.items()
            if watch.changes
        )
