"""What `solve_ivp` gives. Later versions may add fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import to_device
from ._results import Report


def _on_host(array: Any) -> NDArray[Any]:
    is_there = isinstance(array, (np.ndarray, np.generic))
    return np.asarray(array if is_there else to_device(array, None))


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """The paths of an ensemble. Each array starts with the axes of the paths."""

    t: Any
    """`t_eval`, which all paths share; or else `t_end`, with an axis of one time."""
    y: Any
    """The state at those times, by equation and then by time; NaN at any not reached."""
    t_end: Any
    """The time that a path reached: the end of the span, an event's root, or where it failed."""
    y_end: Any
    """The state there, or NaN if it has failed."""
    success: Any
    status: Any
    """0 at the end, 1 at an event, -1 if it stalled, -2 if it blew up, -3 out of steps."""
    event: Any
    """The position of the event that stopped it, or -1."""
    steps: Any
    rejected: Any
    """The steps that it tried besides, and found too long."""
    report: Report | None
    """How the solver was compiled; `None` inside a traced function, or with no path."""

    @property
    def failed(self) -> Any:
        """How many paths have failed."""
        count = (~self.success).sum()
        return count if isinstance(count, _native.Scalar) else int(count)

    def reason(self, *path: int) -> str:
        """Why the path at this index has ended, and when."""
        status, time = (it[path] for it in (self.status, self.t_end))
        return f"{dict(_native.path_statuses())[int(status)]}, at t = {float(time):.7g}"

    @property
    def message(self) -> str:
        """How many paths have failed, and why the first did."""
        has_failed = ~_on_host(self.success)
        if not has_failed.ndim:
            return f"the path {self.reason()}"
        count = f"{has_failed.sum()} of {has_failed.size} paths failed"
        if not has_failed.any():
            return count
        first = list(map(int, np.unravel_index(has_failed.argmax(), has_failed.shape)))
        return f"{count}; path {', '.join(map(str, first))} {self.reason(*first)}"

    def __repr__(self) -> str:
        is_traced = not hasattr(self.success, "__dlpack__") and not np.isscalar(
            self.success
        )
        outcome = "known at run time" if is_traced else self.message
        return f"<lanework.Solution, `y` of the shape {tuple(self.y.shape)}: {outcome}>"
