"""Functions that are written on whole vectors, as a user of arrays writes them."""

import math
from typing import Any

import numpy as np

from .function import Function, Namespace


def network(width: int, hidden_layers: int) -> Function:
    """A surrogate with 8 inputs, layers of `tanh`, and 4 outputs."""
    rng = np.random.default_rng(width)
    sizes = [8, *[width] * hidden_layers, 4]
    *hidden, (last_weights, last_bias) = [
        (rng.normal(size=(a, b)) / math.sqrt(a), 0.1 * rng.normal(size=b))
        for a, b in zip(sizes, sizes[1:])
    ]

    def evaluate(xp: Namespace, point: Any) -> Any:
        layer = point.T  # A sample has its points along the last axis.
        for weights, bias in hidden:
            layer = xp.tanh(layer @ weights + bias)
        return (layer @ last_weights + last_bias).T

    return Function(evaluate, lambda rng, count: rng.normal(size=(count, 8)))


def normalised(length: int) -> Function:
    return Function(
        lambda xp, row: row / xp.sqrt((row * row).sum(axis=0)),
        lambda rng, count: rng.normal(size=(count, length)),
    )
