"""One run of a user's function with symbolic numbers."""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from . import _native

# Their code is not the user's.
LIBRARIES = {"lanework", "numpy", "scipy", "sympy", "pandas", "xarray"}


class Trace:
    """It is reached through its values, so threads may trace at the same time."""

    def __init__(self) -> None:
        self._recorder: _native.Recorder | None = _native.Recorder()
        self.units: dict[Hashable, Any] = {}
        # By their identity, the units that can read too much for a watch on it.
        self.unwatched: dict[int, object] = {}
        # Whether any of the user's code may ask for a `.real` or an `.imag`.
        self.may_take_parts = True
        self.has_complex = False
        # The ways by which numbers got into NumPy's plain arrays; see `_plain.py`.
        self.exposures: dict[Hashable, Any] = {}
        self.refusals: list[str] = []

    @property
    def recorder(self) -> _native.Recorder:
        if self._recorder is None:
            raise TypeError(
                "a symbolic number was used after the function that made it had "
                "returned; do not keep one in a global variable or a cache"
            )
        return self._recorder

    def close(self) -> None:
        self._recorder = None
        self.units.clear()
        self.unwatched.clear()
        self.exposures.clear()

    @contextmanager
    def at_users_line(self) -> Iterator[None]:
        """A fault in what is recorded meanwhile names the calls that led here."""
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not enter.__code__:
            if package_of(frame) not in ("lanework", "numpy", "contextlib"):
                code = frame.f_code
                # A path need not be UTF-8.
                file = code.co_filename.encode(errors="replace").decode()
                frames.append((file, frame.f_lineno or 0, code.co_name))
            frame = frame.f_back
        self.recorder.move_to(frames[::-1])
        try:
            yield
        finally:
            self.recorder.move_to([])


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def caller_outside_numpy(depth: int) -> FrameType:
    """The frame so far above the caller's, or the first above it that is not NumPy's."""
    frame = sys._getframe(depth + 1)
    while frame.f_back is not None and package_of(frame) == "numpy":
        frame = frame.f_back
    return frame


def enter(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function or a unit. The frames of a fault end at this one."""
    return function(*arguments, **keywords)
