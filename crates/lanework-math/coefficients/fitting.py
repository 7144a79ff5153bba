"""Fits polynomials, and writes them as Rust.

Each is a weighted least-squares fit on Chebyshev nodes, which is close to the minimax fit. Its
coefficients are rounded one at a time, lowest first, and the rest are fitted again to make up for it. The
degree is the lowest that meets the tolerance.

An `f64` whose low word is zero is *short*: it fits in one of NVIDIA's instructions, where another costs
two moves. Coefficients are made short, highest first, where that adds little to the error.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from mpmath import mp

Number = Any
Curve = Callable[[Number], Number]
NODES = 64
F32, F64, SHORT = 24, 53, 21
MOST_TERMS = 32


def usual_tolerance(bits: int) -> Number:
    return mp.ldexp(0.3, -bits)


@dataclass(frozen=True)
class Fit:
    """A polynomial P close to `target`. An error in P times `weight` is the result's relative error."""

    name: str
    doc: str
    start: Number
    end: Number
    target: Curve
    weight: Curve
    precisions: tuple[int, ...] = (F32, F64)
    tolerance: Callable[[int], Number] = usual_tolerance
    # The function of x that each coefficient multiplies.
    basis: Callable[[Number, int], Number] = lambda x, k: x**k


def rounded(x: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +mp.mpf(x)


class Problem:
    """The normal equations of a fit, for any count of terms."""

    def __init__(self, fit: Fit) -> None:
        start, end = mp.mpf(fit.start), mp.mpf(fit.end)
        cosines = (mp.cospi((i + mp.mpf(0.5)) / NODES) for i in range(NODES))
        nodes = [(start + end + (end - start) * cosine) / 2 for cosine in cosines]
        weighted = [(x, fit.weight(x)) for x in nodes]
        self.wanted = [weight * fit.target(x) for x, weight in weighted]
        self.column = cache(lambda k: [w * fit.basis(x, k) for x, w in weighted])
        self.gram = cache(lambda i, j: mp.fdot(self.column(i), self.column(j)))
        self.moment = cache(lambda k: mp.fdot(self.column(k), self.wanted))

    def solve(self, precisions: dict[int, int]) -> tuple[list[Number], Number]:
        """The coefficients, rounded to these bits in this order, and their greatest error."""
        order = list(reversed(precisions))
        # The Cholesky factor, with the moments as one more column.
        columns: list[list[Number]] = []
        for k in [*order, None]:
            column: list[Number] = []
            for j, earlier in zip(order, columns):
                entry = self.moment(j) if k is None else self.gram(*sorted([j, k]))
                column.append((entry - mp.fdot(column, earlier[:-1])) / earlier[-1])
            if k is not None:
                column.append(mp.sqrt(self.gram(k, k) - mp.fdot(column, column)))
            columns.append(column)
        rest, found = columns.pop(), [mp.zero] * len(order)
        for k, column in zip(precisions, reversed(columns)):
            found[k] = rounded(rest.pop() / column[-1], precisions[k])
            rest = [left - entry * found[k] for left, entry in zip(rest, column)]
        rows = zip(*map(self.column, range(len(found))))
        misses = (mp.fdot(row, found) - it for row, it in zip(rows, self.wanted))
        return found, max(map(abs, misses))


def polynomial(fit: Fit, bits: int) -> list[Number]:
    if bits not in fit.precisions:
        return []
    problem, tolerance = Problem(fit), fit.tolerance(bits)
    for terms in range(2, MOST_TERMS):
        if problem.solve(dict.fromkeys(range(terms), mp.prec))[1] < tolerance:
            break
    else:
        raise ValueError(f"{fit.name} needs too many terms from {fit.start}")
    found, error = problem.solve(dict.fromkeys(range(terms), bits))
    shorts: list[int] = []
    for k in reversed(range(terms if bits == F64 else 0)):
        precisions = dict.fromkeys([k, *shorts], SHORT)
        precisions |= {j: bits for j in range(terms) if j not in precisions}
        cheaper, greater = problem.solve(precisions)
        if greater < error + tolerance / 3:
            found, shorts = cheaper, [k, *shorts]
    return found


def _literals(numbers: Iterable[Number]) -> str:
    return "&[" + ", ".join(repr(float(x)) for x in numbers) + "]"


def series_value(numbers: Callable[[int], Iterable[Number]]) -> str:
    """A `Series`, from its numbers for each precision."""
    single, double = ([rounded(x, bits) for x in numbers(bits)] for bits in (F32, F64))
    return f"Series {{ f32: {_literals(single)}, f64: {_literals(double)} }}"


def item(name: str, doc: str, kind: str, value: str) -> str:
    return f"/// {doc}\npub const {name}: {kind} = {value};"


def series(name: str, doc: str, numbers: Callable[[int], Iterable[Number]]) -> str:
    return item(name, doc, "Series", series_value(numbers))


def fitted(fit: Fit) -> str:
    return series(fit.name, fit.doc, lambda bits: polynomial(fit, bits))


def split(name: str, text: str, value: Number, count: int = 2) -> str:
    """Floats of falling size whose sum is close to the value."""

    def parts(bits: int) -> list[Number]:
        found: list[Number] = []
        for _ in range(count):
            found.append(rounded(value - sum(found), bits))
        return found

    return series(name, f"`{text}`, as a sum.", parts)


class About(NamedTuple):
    """The end of a piece whose centre is given: a zero, or where the value must be exact."""

    end: Number
    centre: Number


def pieces(
    name: str,
    doc: str,
    function: Curve,
    ends: Sequence[Number],
    single_ends: Sequence[Number] | None = None,
    size: Curve | None = None,
) -> str:
    """A `Pieces` between the ends. Errors are relative to `size`, or to the function."""
    function = cache(function)

    def piece(start: Number, end: Number, bits: int) -> str:
        if isinstance(end, About):
            end, centre = end.end, rounded(end.centre, bits)
        else:
            # Of some numbers near the middle, that at which the value is nearest a float.
            near = ((start + end) / 2 + (end - start) * k / 999 for k in range(1, 25))
            centre = min(
                (rounded(x, SHORT) for x in near),
                key=lambda x: abs(rounded(function(x), bits) / function(x) - 1),
            )
        value = function(centre)
        fit = Fit(
            name,
            doc,
            start,
            end,
            lambda x: (function(x) - value) / (x - centre),
            lambda x: abs((x - centre) / (size or function)(x)),
            basis=lambda x, k: (x - centre) ** k,
        )
        fields = {"end": end, "centre": centre, "value": rounded(value, bits)}
        written = "".join(f"{field}: {float(x)!r}, " for field, x in fields.items())
        return (
            f"PolynomialPiece {{ {written}slope: {_literals(polynomial(fit, bits))} }}"
        )

    def listed(ends: Sequence[Number], bits: int) -> str:
        starts = (end.end if isinstance(end, About) else end for end in ends)
        return ", ".join(piece(*bounds, bits) for bounds in zip(starts, ends[1:]))

    single, double = listed(single_ends or ends, F32), listed(ends, F64)
    return item(name, doc, "Pieces", f"Pieces {{ f32: &[{single}], f64: &[{double}] }}")
