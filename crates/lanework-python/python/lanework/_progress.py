"""A bar for long work, in a terminal or a notebook. Elsewhere it writes nothing."""

import shutil
import sys
import time

# Quicker work shows none.
DELAY = 1.0
_INTERVAL, _CELLS = 0.1, 20


class Bar:
    def __init__(self, title: str) -> None:
        self._title, self._start, self._stream = title, time.monotonic(), sys.stderr
        self._due, self._width = self._start + DELAY, 0
        is_notebook = type(self._stream).__module__.startswith("ipykernel")
        self.is_shown = is_notebook or bool(getattr(self._stream, "isatty", bool)())

    def update(self, state: str, fraction: float) -> None:
        if not self.is_shown or (now := time.monotonic()) < self._due:
            return
        self._due, cells = now + _INTERVAL, "#" * int(_CELLS * min(fraction, 1))
        line = f"{self._title} [{cells:{_CELLS}}] {now - self._start:.0f} s, {state}"
        self._draw(line[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        if self._width:
            self._draw("", end="\r")

    def _draw(self, line: str, end: str = "") -> None:
        self._stream.write(f"\r{line:{self._width}}{end}")
        self._stream.flush()
        self._width = len(line)
