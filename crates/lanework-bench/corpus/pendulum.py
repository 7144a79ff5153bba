"""A chain of pendulums: equations as SymPy prints them after `cse`, and their solve."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .function import Function, Namespace, Number, Rows

GRAVITY = 9.81


def derive(links: int) -> str:
    """The source of `equations`: the mass matrix's lower triangle, and the forces.

    It projects Newton's law on each angle. A link moves all the masses below it alike,
    so they are summed first, which is far quicker than expanding a Lagrangian.
    """
    import sympy

    angles, speeds, masses, lengths = (sympy.symbols(f"{it}:{links}") for it in "quml")
    arms = [(r * sympy.sin(q), -r * sympy.cos(q)) for r, q in zip(lengths, angles)]
    tangents = [[part.diff(q) for part in arm] for arm, q in zip(arms, angles)]
    centripetal = [
        [part.diff(q) * u**2 for part in tangent]
        for tangent, q, u in zip(tangents, angles, speeds)
    ]
    below = [sympy.Add(*masses[i:]) for i in range(links)]

    def projected(vectors: list[list[Any]], i: int, j: int) -> Any:
        return below[max(i, j)] * sum(a * b for a, b in zip(tangents[i], vectors[j]))

    matrix = [projected(tangents, i, j) for i in range(links) for j in range(i + 1)]
    forces = [
        -sympy.Add(*(projected(centripetal, i, j) for j in range(links)))
        - GRAVITY * tangents[i][1] * below[i]
        for i in range(links)
    ]
    steps, results = sympy.cse(matrix + forces, sympy.numbered_symbols("t"))
    parameters = ", ".join(map(str, angles + speeds + masses + lengths))
    lines = [f"def equations(sin, cos, {parameters}):"]
    lines += [f"{name} = {value}" for name, value in steps]
    return "\n    ".join([*lines, f"return {results}\n"])


def solve(size: int, numbers: Iterable[Number]) -> list[Number]:
    """By LDL, from a symmetric matrix's lower triangle and then the right side."""
    remaining = iter(numbers)
    matrix = [[next(remaining) for _ in range(i + 1)] for i in range(size)]
    x = list(remaining)
    lower: list[list[Number]] = []
    inverses: list[Number] = []
    for i, row in enumerate(matrix):
        scaled: list[Number] = []
        for j in range(i):
            scaled.append(row[j] - sum(scaled[k] * lower[j][k] for k in range(j)))
        lower.append([scaled[j] * inverses[j] for j in range(i)])
        inverses.append(1 / (row[i] - sum(scaled[k] * lower[i][k] for k in range(i))))
        x[i] = x[i] - sum(lower[i][k] * x[k] for k in range(i))
    for i in reversed(range(size)):
        x[i] = x[i] * inverses[i] - sum(lower[k][i] * x[k] for k in range(i + 1, size))
    return x


def accelerations(links: int, source: str) -> Function:
    """From the angles, speeds, masses and lengths. `derive` gives the source."""
    scope: dict[str, Any] = {}
    exec(source, scope)

    def evaluate(xp: Namespace, point: Any) -> list[Number]:
        return solve(links, scope["equations"](xp.sin, xp.cos, *point))

    def draw(rng: np.random.Generator, count: int) -> Rows:
        shape = count, 2 * links
        return np.hstack([rng.uniform(-1, 1, shape), rng.uniform(0.5, 2, shape)])

    return Function(evaluate, draw)
