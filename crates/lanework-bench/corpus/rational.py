"""Rational functions, in the form that an integration-by-parts reduction gives."""

import math
import random
from typing import Any

from .function import Function, Namespace, Number

# For each term: its powers of the dimension and of five invariants, and its factor.
Polynomial = list[tuple[tuple[int, ...], float]]

RESULTS, SHARED_FACTORS = 4, 8


def polynomial(rng: random.Random, count: int, degree: int) -> Polynomial:
    """It is homogeneous in the invariants."""
    terms: dict[tuple[int, ...], float] = {}
    while len(terms) < count:
        cuts = sorted(rng.randint(0, degree) for _ in range(4))
        powers = [b - a for a, b in zip([0, *cuts], [*cuts, degree])]
        factor = rng.randint(1, 10**9) / rng.choice([1, 2, 3, 8, 9, -1, -4, -6])
        terms[(rng.randint(0, 6), *powers)] = factor
    return sorted(terms.items())


def expanded(terms: Polynomial, x: list[Number]) -> Number:
    return sum(
        math.prod((v**p for v, p in zip(x, powers) if p), start=factor)
        for powers, factor in terms
    )


def coefficients(terms: int) -> Function:
    """Sparse numerators with so many random terms in all, over shared factors."""
    rng, degree = random.Random(terms), round(1.9 * terms**0.25)
    numerators = [polynomial(rng, terms // RESULTS, degree) for _ in range(RESULTS)]
    factors = [
        [(powers, abs(it) / 1e9) for powers, it in polynomial(rng, 4, 1 + i % 2)]
        for i in range(SHARED_FACTORS)
    ]
    denominators = [
        [(i, rng.randint(1, 3)) for i in rng.sample(range(SHARED_FACTORS), 5)]
        for _ in range(RESULTS)
    ]

    def evaluate(xp: Namespace, point: Any) -> list[Number]:
        x = list(point)
        shared = [expanded(factor, x) for factor in factors]
        return [
            expanded(top, x) / math.prod(shared[i] ** p for i, p in bottom)
            for top, bottom in zip(numerators, denominators)
        ]

    return Function(evaluate, lambda rng, count: rng.uniform(0.7, 1.3, (count, 6)))
