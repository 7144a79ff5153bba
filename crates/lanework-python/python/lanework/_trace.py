"""One run of a user's function with symbolic numbers."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from . import _native
from ._watches import Watches

if TYPE_CHECKING:
    from ._aliases import Aliases
    from ._exits import Exit
    from ._heap import State
    from ._locals import Keeping

# Their code is not the user's.
LIBRARIES = {"lanework", "numpy", "scipy", "sympy", "pandas", "xarray"}


@dataclass
class Lessons:
    """What earlier runs of the same function have found out too late."""

    # How the arrays that each instruction makes must be kept; see `_locals.py`.
    arrays: dict[Hashable, Keeping] = field(default_factory=dict)
    # Code that ran as it was written, and needs to be staged.
    codes: set[CodeType] = field(default_factory=set)
    # Whether a long loop that could be unrolled may become a loop on the device.
    may_roll: bool = True
    # The short loops of a kernel that are large, and have a loop of the device inside.
    around_loops: set[Hashable] = field(default_factory=set)
    # Whether the rows of arrays in memory are read wherever ways part.
    reads_views: bool = False


class Fixable(NamedTuple):
    """A length that the code could be compiled for."""

    # The most that it is in this call.
    most: int
    fix: Callable[[], NoReturn]


class Again(BaseException):
    """Ends a run that has learnt a lesson."""


class Left(BaseException):
    """Skips the rest of an arm whose recorded code has ended with a jump."""


class Trace:
    """It is reached through its values, so threads may trace at the same time."""

    # What the function could reach before it ran, and what may be one object with what.
    outside: State
    aliases: Aliases

    def __init__(
        self, recorder: _native.Recorder | None = None, lessons: Lessons | None = None
    ) -> None:
        self._recorder: _native.Recorder | None = recorder or _native.Recorder()
        self.is_kernel = self.is_in_equation = False
        self.units: dict[Hashable, Any] = {}
        # By their identity, the units that can read too much for a watch on it.
        self.unwatched: dict[int, object] = {}
        # Whether any of the user's code may ask for a `.real` or an `.imag`.
        self.may_take_parts = True
        # Whether it may draw from a generator that `outside` does not see.
        self.may_draw = False
        self.has_complex = False
        # Whether a number is real on one way of a branch, and complex on another.
        self.has_made_complex = False
        # The ways by which numbers got into NumPy's plain arrays; see `_plain.py`.
        self.exposures: dict[Hashable, Any] = {}
        self.refusals: list[str] = []

        self.lessons = lessons or Lessons()
        self.watches = Watches()
        self.wants_again = False
        # Errors that end the run, even if the user's code catches them.
        self.failures: list[BaseException] = []
        # The branches, loops and blocks that are open, outermost first.
        self.regions: list[Exit] = []
        self.regions_begun = self.loops_begun = self.open_derivatives = 0
        # For each open loop that can still be unrolled: whether that would be cheap.
        self.trials: list[bool] = []
        self.has_rolled = False
        self.unrollable: set[object] = set()
        # Why a variable has no value where ways have met.
        self.reasons: dict[str, str] = {}
        self.origins: dict[int, Any] = {}
        # By their handles.
        self.fixable: dict[int, Fixable] = {}
        # By their identity: plain arrays that are compiled in, and lists picked from lists.
        self.tables: dict[int, Any] = {}
        self.picked: dict[int, Any] = {}
        # By their identity; see `_identity.py`.
        self.stand_ins: dict[int, Any] = {}
        self.formatted: list[tuple[Any, str]] = []

    @property
    def recorder(self) -> _native.Recorder:
        if self._recorder is None:
            raise TypeError(
                "a symbolic number was used after the function that made it had "
                "returned; do not keep one in a global variable or a cache"
            )
        return self._recorder

    def close(self) -> None:
        # Its values refer to it, and the collector cannot see through them.
        vars(self).clear()
        Trace.__init__(self)
        self._recorder = None

    def refuse(self, message: str) -> NoReturn:
        """Raises a `TypeError` that no `except` of the user's can hide."""
        self.failures.append(error := TypeError(message))
        raise error

    def expect_no_trial(self) -> None:
        """Has the innermost loop that can be unrolled be unrolled."""
        if self.trials:
            self.refuse("this needs a loop's numbers to be known while it is traced")

    def again(self) -> NoReturn:
        """Has the function run anew. NumPy may drop the exception, but not the wish."""
        self.wants_again = True
        raise Again

    @contextmanager
    def at_users_line(
        self, inner: Iterable[tuple[FrameType, int]] = ()
    ) -> Iterator[None]:
        """A fault in what is recorded meanwhile names the calls that led here.

        `inner` are the frames of a traceback that starts in the user's current one.
        """
        running = [(it, it.f_lineno or 0) for it in frames_within_entry()][::-1]
        deeper = dict(inner)
        frames: list[tuple[str, int, str]] = []
        for frame, line in (dict(running) | deeper).items():
            if package_of(frame) not in ("lanework", "numpy", "contextlib"):
                code = frame.f_code
                # A path need not be UTF-8.
                file = code.co_filename.encode(errors="replace").decode()
                # Staging makes functions of some expressions.
                if (
                    code.co_name != "<lambda>"
                    or frames[-1:] == []
                    or frames[-1][:2] != (file, line)
                ):
                    frames.append((file, line, code.co_name))
        self.recorder.move_to(frames)
        try:
            yield
        finally:
            self.recorder.move_to([])


class _Thread(threading.local):
    trace: Trace | None = None


thread = _Thread()

# An item for each `try` of staged code that runs, on any thread.
TRIES: list[None] = []


class Trying:
    def __init__(self, is_for_floats: bool) -> None:
        """That is whether it catches what `numpy.errstate` lets any arithmetic raise."""
        self._trace = thread.trace if is_for_floats else None

    def __enter__(self) -> None:
        self._size = self._trace and self._trace.recorder.size()
        TRIES.append(None)

    def __exit__(self, error: object, *_: object) -> None:
        TRIES.pop()
        if self._trace and not error and self._trace.recorder.size() != self._size:
            self._trace.refuse(
                "compiled arithmetic raises no `FloatingPointError` or `RuntimeWarning` "
                "for a `try` to catch; test the result with `numpy.isfinite`"
            )


def frames_within_entry() -> Iterator[FrameType]:
    """The running frames, from the innermost to that of the function or the unit."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not enter.__code__:
        yield frame
        frame = frame.f_back


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def caller_outside_numpy(depth: int) -> FrameType:
    """The frame so far above the caller's, or the first above it that is not NumPy's."""
    frame = sys._getframe(depth + 1)
    while frame.f_back is not None and package_of(frame) == "numpy":
        frame = frame.f_back
    return frame


def entry_into_library(frame: FrameType) -> str | None:
    """If the frame is SciPy's, or NumPy's under that: the function that was called first."""
    entry = None
    while frame.f_back is not None and package_of(frame) in ("scipy", "numpy"):
        if package_of(frame) == "scipy":
            module = ".".join(frame.f_globals["__name__"].split(".")[:2])
            name = frame.f_code.co_name
            if name == "__init__" and "self" in frame.f_locals:
                name = type(frame.f_locals["self"]).__name__
            entry = f"{module}.{name}"
        frame = frame.f_back
    return entry


def enter(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function or a unit, staged. The frames of a fault end at this one."""
    from ._calls import callee

    return callee(function)(*arguments, **keywords)
