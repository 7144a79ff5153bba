"""What a function of the corpus is, and how its values are checked."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A float, an array with one for each point, or what a tracer puts in their place.
Number = Any
# NumPy, JAX's NumPy, or a stand-in with the same math functions.
Namespace = Any
Rows = NDArray[np.float64]
Sampler = Callable[[np.random.Generator, int], Rows]

SAMPLE_POINTS = 64
TOLERANCE = 1e-7


class Function(NamedTuple):
    # From the numbers of one point to its results.
    evaluate: Callable[[Namespace, Any], Any]
    # So many points, a row for each.
    draw: Sampler

    def points(self) -> Rows:
        """Those of its sample."""
        return self.draw(np.random.default_rng(0), SAMPLE_POINTS)


class Sample:
    """Some points of a function, with NumPy's values unless others are given."""

    def __init__(self, function: Function, values: Rows | None = None) -> None:
        self.points = function.points()
        if values is None:
            columns = function.evaluate(np, np.ascontiguousarray(self.points.T))
            values = np.stack([np.broadcast_to(it, SAMPLE_POINTS) for it in columns], 1)
        self.values = values

    def check(self, found: Rows) -> None:
        """Raises unless these are its values. A NaN never passes.

        A value that cancels is measured against the median size of its output, or a
        millionth of the largest output of its point.
        """
        if found.shape != self.values.shape:
            raise ValueError(f"the shape is {found.shape}, not {self.values.shape}")
        size = np.abs(self.values)
        least = np.maximum(np.median(size, axis=0), 1e-6 * size.max(1, keepdims=True))
        error = np.max(np.abs(found - self.values) / np.maximum(size, least))
        if not error <= TOLERANCE:
            raise ValueError(f"the values differ from NumPy's by {error:.1e}")
