"""What a compile and an integration report. Later versions may add fields."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Report:
    """How a function was compiled, and what it needs. `str` gives all of it."""

    name: str
    device: str
    plan: str
    """`thread`, `waves`, `pieces` or `rounds`."""
    reason: str
    """Why that plan was chosen."""
    operations: int
    """For one point as traced, counting every call in full."""
    optimised_operations: int
    peak_live_values: int
    arithmetic_floor: float
    """The least seconds for a point's arithmetic on this device, under any plan."""
    bytes_floor: float
    """Likewise for reading its inputs and writing its outputs."""
    estimate: float
    """The cost model's seconds for a point under this plan."""
    bottleneck: str
    """What it expects to take most of them, such as "arithmetic"."""
    kernels: int
    registers: int
    """For a thread; 0 on the CPU."""
    local_bytes: int
    """For a thread, spilled registers included."""
    shared_bytes: int
    """For a block."""
    scratch_bytes: int
    """For a full batch of points."""
    compile_time: float
    """In seconds, without the time for which the Python function ran."""
    cached: bool
    """Whether the plan came from the cache."""
    _description: str = field(repr=False)
    """As JSON, for the program that fits the cost model."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True, eq=False)
class Histogram:
    """The part of an integral in each of the equal bins of `range`, and its error."""

    range: tuple[float, float]
    values: NDArray[np.float64]
    errors: NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """The integral of one integrand."""

    value: float
    error: float
    """The standard deviation, widened at a singularity."""
    chi2_per_dof: float
    """How far the iterations scatter. Well above 1, its root scales the error."""
    histograms: tuple[Histogram, ...]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True, eq=False)
class Integral:
    """The result of an integration. The first three fields are the first estimate's."""

    value: float
    error: float
    chi2_per_dof: float
    estimates: tuple[Estimate, ...]
    """One for each number that the function returns."""
    converged: bool
    """Whether every error is within the tolerance, and can be trusted."""
    iterations: int
    points: int
    """All that were drawn, those that only trained the grid included."""
    evaluations: int
    """Those of them that passed the cut."""
    non_finite: int
    time: float
    """In seconds, without compiling."""
    report: Report

    def __str__(self) -> str:
        return str(self.estimates[0])


def integral_from(fields: dict[str, Any]) -> Integral:
    def histogram(fields: dict[str, Any]) -> Histogram:
        values, errors = np.array(fields["values"]), np.array(fields["errors"])
        return Histogram(range=fields["range"], values=values, errors=errors)

    def estimate(fields: dict[str, Any]) -> Estimate:
        histograms = tuple(map(histogram, fields.pop("histograms")))
        return Estimate(histograms=histograms, **fields)

    estimates = tuple(map(estimate, fields.pop("estimates")))
    report = Report(**fields.pop("report"))
    return Integral(estimates=estimates, report=report, **fields)
