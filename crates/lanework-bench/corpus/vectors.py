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
        (_weights(rng, a, b), 0.1 * rng.normal(size=b))
        for a, b in zip(sizes, sizes[1:])
    ]

    def evaluate(xp: Namespace, point: Any) -> Any:
        layer = point.T  # A sample has its points along the last axis.
        for weights, bias in hidden:
            layer = xp.tanh(layer @ weights + bias)
        return (layer @ last_weights + last_bias).T

    return Function(evaluate, lambda rng, count: rng.normal(size=(count, 8)))


def _weights(rng: np.random.Generator, rows: int, columns: int) -> Any:
    return rng.normal(size=(rows, columns)) / math.sqrt(rows)


def residual(width: int, blocks: int) -> Function:
    """A surrogate whose blocks each normalise their input, and add to it."""
    rng = np.random.default_rng(width)
    first, last = _weights(rng, 8, width), _weights(rng, width, 4)
    pairs = [[_weights(rng, width, width) for _ in range(2)] for _ in range(blocks)]

    def evaluate(xp: Namespace, point: Any) -> Any:
        layer = point.T @ first
        for inner, outer in pairs:
            scale = 1 / xp.sqrt((layer * layer).mean(axis=-1, keepdims=True) + 1e-6)
            layer = layer + xp.tanh((layer * scale) @ inner) @ outer
        return (layer @ last).T

    return Function(evaluate, lambda rng, count: rng.normal(size=(count, 8)))


def recurrent(width: int, steps: int) -> Function:
    """The last state of a gated recurrent unit, which takes a number at each step."""
    rng = np.random.default_rng(width)
    matrices = [_weights(rng, width, width) for _ in range(3)]
    vectors = rng.normal(size=(3, width))

    def evaluate(xp: Namespace, point: Any) -> Any:
        first, *inputs = (point.T[..., step : step + 1] for step in range(steps))
        state = xp.tanh(first * vectors[2])
        for given in inputs:
            update, reset = (
                1 / (1 + xp.exp(-(state @ matrices[gate] + given * vectors[gate])))
                for gate in range(2)
            )
            new = xp.tanh((reset * state) @ matrices[2] + given * vectors[2])
            state = (1 - update) * state + update * new
        return state.T

    return Function(evaluate, lambda rng, count: rng.normal(size=(count, steps)))


def normalised(length: int) -> Function:
    return Function(
        lambda xp, row: row / xp.sqrt((row * row).sum(axis=0)),
        lambda rng, count: rng.normal(size=(count, length)),
    )
