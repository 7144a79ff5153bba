"""One run of a user's function with symbolic numbers."""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from . import _native


class Trace:
    """It is reached through its values, so threads may trace at the same time."""

    def __init__(self) -> None:
        self._builder: _native.Builder | None = _native.Builder()
        self.units: dict[Hashable, Any] = {}

    @property
    def builder(self) -> _native.Builder:
        if self._builder is None:
            raise TypeError(
                "a symbolic number was used after the function that made it had "
                "returned; do not keep one in a global variable or a cache"
            )
        return self._builder

    def close(self) -> None:
        self._builder = None
        self.units.clear()

    @contextmanager
    def at_users_line(self) -> Iterator[None]:
        """A fault in what is recorded meanwhile names the calls that led here."""
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not enter.__code__:
            if _package(frame) not in ("lanework", "numpy", "contextlib"):
                code = frame.f_code
                # A path need not be UTF-8.
                file = code.co_filename.encode(errors="replace").decode()
                frames.append((file, frame.f_lineno or 0, code.co_name))
            frame = frame.f_back
        self.builder.move_to(frames[::-1])
        try:
            yield
        finally:
            self.builder.move_to([])


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def is_called_by_user() -> bool:
    """Whether the caller's caller, NumPy aside, is outside this package."""
    frame = sys._getframe(1).f_back
    while frame is not None and _package(frame) == "numpy":
        frame = frame.f_back
    return frame is not None and _package(frame) != "lanework"


def enter(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function or a unit. The frames of a fault end at this one."""
    return function(*arguments, **keywords)
