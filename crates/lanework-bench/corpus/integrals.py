"""Two-electron integrals, by the recurrences of Head-Gordon and Pople."""

import itertools
import math
from functools import cache
from typing import Any

import numpy as np

from .function import Function, Namespace, Number, Rows

# Of x, y and z, in a Cartesian Gaussian.
Powers = tuple[int, ...]
S: Powers = (0, 0, 0)


def boys(xp: Namespace, top: int, T: Number) -> list[Number]:
    """F_0 to F_top: down from a series below 30, and up from the limit above."""
    decay, series = xp.exp(-T), 1.0
    for k in range(90, 0, -1):
        series = 1 + series * T * (2 / (2 * top + 2 * k + 1))
    small = [decay * series * (1 / (2 * top + 1))]
    for m in range(top, 0, -1):
        small.insert(0, (2 * T * small[0] + decay) * (1 / (2 * m - 1)))
    half = 0.5 / T
    large = [xp.sqrt(math.pi / 2 * half)]
    for m in range(top):
        large.append(((2 * m + 1) * large[m] - decay) * half)
    return [xp.where(T < 30, a, b) for a, b in zip(small, large)]


def shell(momentum: int) -> list[Powers]:
    return [
        (i, j, momentum - i - j)
        for i in range(momentum, -1, -1)
        for j in range(momentum - i, -1, -1)
    ]


def lowered(powers: Powers, axis: int) -> Powers:
    return tuple(n - (k == axis) for k, n in enumerate(powers))


def raised(powers: Powers, axis: int) -> Powers:
    return tuple(n + (k == axis) for k, n in enumerate(powers))


def shortest_axis(powers: Powers) -> int:
    return min((n, axis) for axis, n in enumerate(powers) if n)[1]


def quartet(shells: str) -> Function:
    """One primitive quartet, such as "ppdd", from four exponents and four centres."""
    momenta = ["spdf".index(letter) for letter in shells]

    def evaluate(xp: Namespace, point: Any) -> list[Number]:
        ea, eb, ec, ed, *centres = point
        A, B, C, D = (centres[i : i + 3] for i in range(0, 12, 3))
        p, q = ea + eb, ec + ed
        inv_p, inv_q, inv_pq = 1 / p, 1 / q, 1 / (p + q)
        P = [(ea * a + eb * b) * inv_p for a, b in zip(A, B)]
        Q = [(ec * c + ed * d) * inv_q for c, d in zip(C, D)]
        W = [(p * a + q * b) * inv_pq for a, b in zip(P, Q)]
        ends = (A, B), (C, D), (P, Q), (P, A), (Q, C), (W, P), (W, Q)
        AB, CD, PQ, PA, QC, WP, WQ = ([a - b for a, b in zip(u, v)] for u, v in ends)
        ab2, cd2, pq2 = (sum(c * c for c in v) for v in (AB, CD, PQ))
        overlap = xp.exp(-ea * eb * inv_p * ab2 - ec * ed * inv_q * cd2)
        front = 2 * math.pi**2.5 * inv_p * inv_q * xp.sqrt(inv_pq) * overlap
        F = boys(xp, sum(momenta), p * q * inv_pq * pq2)

        @cache
        def bra(a: Powers, m: int) -> Number:
            if a == S:
                return front * F[m]
            i = shortest_axis(a)
            a = lowered(a, i)
            value = PA[i] * bra(a, m) + WP[i] * bra(a, m + 1)
            if a[i]:
                less = lowered(a, i)
                lower = bra(less, m) - q * inv_pq * bra(less, m + 1)
                value = value + a[i] / 2 * inv_p * lower
            return value

        @cache
        def vertical(a: Powers, c: Powers, m: int) -> Number:
            if c == S:
                return bra(a, m)
            i = shortest_axis(c)
            c = lowered(c, i)
            value = QC[i] * vertical(a, c, m) + WQ[i] * vertical(a, c, m + 1)
            if c[i]:
                less = lowered(c, i)
                lower = vertical(a, less, m) - p * inv_pq * vertical(a, less, m + 1)
                value = value + c[i] / 2 * inv_q * lower
            if a[i]:
                value = value + a[i] / 2 * inv_pq * vertical(lowered(a, i), c, m + 1)
            return value

        @cache
        def horizontal(a: Powers, b: Powers, c: Powers, d: Powers) -> Number:
            if d != S:
                i = shortest_axis(d)
                more, d = raised(c, i), lowered(d, i)
                return horizontal(a, b, more, d) + CD[i] * horizontal(a, b, c, d)
            if b != S:
                i = shortest_axis(b)
                more, b = raised(a, i), lowered(b, i)
                return horizontal(more, b, c, S) + AB[i] * horizontal(a, b, c, S)
            return vertical(a, c, 0)

        return [horizontal(*it) for it in itertools.product(*map(shell, momenta))]

    def draw(rng: np.random.Generator, count: int) -> Rows:
        exponents = rng.uniform(0.3, 3, (count, 4))
        return np.hstack([exponents, rng.uniform(-1.2, 1.2, (count, 12))])

    return Function(evaluate, draw)
