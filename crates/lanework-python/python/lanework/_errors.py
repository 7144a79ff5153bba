"""The exceptions that Python has no class for."""

import re
import traceback
from collections.abc import Sequence
from typing import Any


class Error(RuntimeError):
    """A device is absent, lost or past its limits, or the process was forked."""

    kind: str
    """Rust's `ErrorKind`, such as "unavailable", "limit", "device_lost" or "forked"."""


class Fault(Error):
    """Code on a device went wrong, and the device is still usable.

    Its `kind` is Rust's `FaultKind`, such as "index" or "division_by_zero".
    """

    frames: Sequence[traceback.FrameSummary]
    """The calls that led there, from the function or the unit that holds the line."""
    kernel: str
    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    point: int | None
    """For a function: the index of the point, counted through all axes."""
    device: str
    host: str
    name: str | None = None
    """For a bad index: the array, and then the index and the length."""
    index: int | None = None
    length: int | None = None


def _kind(variant: str) -> str:
    """From `DeviceLost`, or `Index { .. }`, to "device_lost" or "index"."""
    return "_".join(re.findall("[A-Z][a-z]*", variant.partition(" ")[0])).lower()


def error(message: str, variant: str) -> Error:
    exception = Error(message)
    exception.kind = _kind(variant)
    return exception


def fault(
    report: str,
    variant: str,
    frames: Sequence[tuple[str, int, str]],
    details: dict[str, Any],
) -> Fault:
    """The exception for a report, given its frames from the innermost out."""
    if (index := details.get("index", 0)) >= 2**63 and "length" in details:
        # It counted from the end.
        details["index"] = index - 2**64 - details["length"]
        report = report.replace(str(index), str(details["index"]), 1)
    summaries = [traceback.FrameSummary(*frame) for frame in frames]
    if summaries and summaries[0].line:
        source = f"\n      {summaries[0].line}"
        report = re.sub("\n  at .*", lambda place: place[0] + source, report, count=1)
    exception = Fault(report)
    vars(exception).update(details, kind=_kind(variant), frames=summaries[::-1])
    return exception
