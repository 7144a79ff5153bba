"""Derives the math library's constants: `python3 coefficients.py > src/constants.rs && cargo fmt`.

Each polynomial is a weighted least-squares fit on Chebyshev nodes, which is close to the minimax fit. Its
coefficients are rounded one at a time, lowest first, and the rest are fitted again to make up for it. The
degree is the lowest that meets the tolerance. Needs `mpmath`.

An `f64` whose low word is zero is *short*: it fits in one of NVIDIA's instructions, where another costs
two moves. Coefficients are made short, highest first, where that adds little to the error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.prec = 320
Number = Any
Curve = Callable[[Number], Number]
# Coefficients, and their greatest weighted error.
Solution = tuple[list[Number], Number]
NODES = 64
F32, F64, SHORT = 24, 53, 21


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
    tolerance: Callable[[int], Number] = lambda bits: mp.ldexp(0.3, -bits)


def rounded(x: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +x


def solver(fit: Fit, terms: int) -> Callable[[dict[int, int]], Solution]:
    """Fits with the coefficients of some powers rounded to given bits, in the given order."""
    middle, radius = (fit.start + fit.end) / 2, (fit.end - fit.start) / 2
    nodes = [
        middle + radius * mp.cospi((i + mp.mpf(0.5)) / NODES) for i in range(NODES)
    ]
    rows = mp.matrix([[fit.weight(x) * x**k for k in range(terms)] for x in nodes])
    wanted = mp.matrix([fit.weight(x) * fit.target(x) for x in nodes])
    gram = rows.T * rows

    def solve(precisions: dict[int, int]) -> Solution:
        moments, free = rows.T * wanted, list(range(terms))
        found = list(mp.lu_solve(gram, moments))
        for k, bits in precisions.items():
            system = [[gram[i, j] for j in free] for i in free]
            best = mp.lu_solve(system, [moments[i] for i in free])
            found[k] = rounded(best[free.index(k)], bits)
            moments -= gram[:, k] * found[k]
            free.remove(k)
        return found, mp.norm(rows * mp.matrix(found) - wanted, mp.inf)

    return solve


def polynomial(fit: Fit, bits: int) -> list[Number]:
    if bits not in fit.precisions:
        return []
    tolerance = fit.tolerance(bits)
    terms = next(n for n in range(2, 30) if solver(fit, n)({})[1] < tolerance)
    solve = solver(fit, terms)
    found, error = solve(dict.fromkeys(range(terms), bits))
    shorts: list[int] = []
    for k in reversed(range(terms if bits == F64 else 0)):
        precisions = dict.fromkeys([k, *shorts], SHORT)
        precisions |= {j: bits for j in range(terms) if j not in precisions}
        cheaper, greater = solve(precisions)
        if greater < error + tolerance / 3:
            found, shorts = cheaper, [k, *shorts]
    return found


def odd(name: str, function: Curve, reach: Number) -> Fit:
    """Fits f(x) = x + x^3 P(x^2) for |x| up to `reach`."""
    return Fit(
        name.upper(),
        f"`{name}(x) = x + x³ P(x²)` for `|x| ≤ {mp.nstr(reach, 3)}`.",
        mp.zero,
        mp.mpf(reach) ** 2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def atanh_tail(z: Number) -> Number:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def fits() -> list[Fit]:
    # The margins allow for a reduction that rounds to the farther multiple.
    eighth_turn, half_ln2, half = mp.pi / 4 * 1.01, mp.ln2 / 2 * 1.001, mp.mpf(0.5)
    atanh_reach = (3 - 2 * mp.sqrt(2)) ** 2
    return [
        odd("sin", mp.sin, eighth_turn),
        odd("tan", mp.tan, eighth_turn),
        odd("asin", mp.asin, 0.5),
        odd("atan", mp.atan, 1),
        odd("sinh", mp.sinh, half_ln2),
        Fit(
            "COTH",
            "`x coth(x) = 1 + x² P(x²)` for `|x| ≤ ln(2)/4`.",
            mp.zero,
            (half_ln2 / 2) ** 2,
            lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z,
            lambda z: z,
        ),
        Fit(
            "COS",
            "`cos(x) = 1 + x² P(x²)` for `|x| ≤ π/4`.",
            mp.zero,
            eighth_turn**2,
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
        ),
        Fit(
            "COSH",
            "`cosh(x) = 1 + x² P(x²)` for `|x| ≤ ln(2)/2`.",
            mp.zero,
            half_ln2**2,
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
            lambda z: 2 * z,
        ),
        Fit(
            "EXP",
            "`exp(x) = 1 + x + x² P(x)` for `|x| ≤ ln(2)/2`.",
            -half_ln2,
            half_ln2,
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.exp(x),
        ),
        Fit(
            "EXP_M1",
            "As `EXP`, with a small error relative to `exp(x) - 1` too.",
            -half_ln2,
            half_ln2,
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / abs(mp.expm1(x)),
        ),
        Fit(
            "EXP2",
            "`2^x = 1 + x P(x)` for `|x| ≤ 1/2`.",
            -half,
            half,
            lambda x: (2**x - 1) / x,
            lambda x: abs(x) / 2**x,
        ),
        Fit(
            "LN",
            "`ln(1 + x) = x + x² P(x)` for `√½ ≤ 1 + x ≤ √2`; `f32` only.",
            mp.sqrt(half) - 1,
            mp.sqrt(2) - 1,
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / abs(mp.log1p(x)),
            precisions=(F32,),
        ),
        Fit(
            "ATANH",
            "`2 atanh(x) = 2x + x³ P(x²)` for `|x| ≤ 3 - 2√2`; `f64` only.",
            mp.zero,
            atanh_reach,
            atanh_tail,
            lambda z: z / 2,
            precisions=(F64,),
        ),
        Fit(
            "ATANH_WIDE",
            "`2 atanh(x) = 2x + 2x³/3 + x⁵ P(x²)` for `|x| ≤ 3 - 2√2`, with the extra bits that `powf` needs.",
            mp.zero,
            atanh_reach,
            lambda z: (atanh_tail(z) - mp.mpf(2) / 3) / z,
            lambda z: z**2 / 2,
            tolerance=lambda bits: mp.ldexp(0.2, -bits) / (104 if bits == F32 else 745),
        ),
        Fit(
            "INVERSE",
            "A first guess at `1 / (2 + x)` for `√½ ≤ 1 + x ≤ √2`.",
            mp.sqrt(half) - 1,
            mp.sqrt(2) - 1,
            lambda x: 1 / (2 + x),
            lambda x: 2 + x,
            tolerance=lambda bits: 0.017,
        ),
        Fit(
            "INVERSE_CBRT",
            "A first guess at `1 / cbrt(x)` for `1 ≤ x ≤ 2`.",
            mp.one,
            mp.mpf(2),
            lambda x: 1 / mp.cbrt(x),
            mp.cbrt,
            tolerance=lambda bits: 3e-5 if bits == F32 else 5e-6,
        ),
    ]


def parts(x: Number, count: int, bits: int) -> list[Number]:
    """Floats of falling size whose sum is close to `x`."""
    found: list[Number] = []
    for _ in range(count):
        found.append(rounded(x - sum(found), bits))
    return found


def short_parts(x: Number, bits: int) -> list[Number]:
    """Two positive floats whose sum is close to `x`. As an `f64` the first is short."""
    high = mp.fadd(x, 0, prec=SHORT if bits == F64 else bits, rounding="d")
    return [high, rounded(x - high, bits)]


def print_series(
    name: str, doc: str, single: list[Number], double: list[Number]
) -> None:
    def literals(numbers: list[Number]) -> str:
        return ", ".join(repr(float(x)) for x in numbers)

    print(f"\n/// {doc}")
    print(
        f"pub const {name}: Series = Series {{ f32: &[{literals(single)}], f64: &[{literals(double)}] }};"
    )


def main() -> None:
    print(
        "//! Written by `coefficients.py`; do not edit. Polynomials list their lowest coefficient first.\n"
    )
    print(
        '#![expect(clippy::approx_constant, reason = "the first part of a split constant is that constant")]\n'
    )
    print("use crate::float::Series;")
    for fit in fits():
        print_series(fit.name, fit.doc, polynomial(fit, F32), polynomial(fit, F64))
    for name, text, value, count in [
        ("HALF_PI", "π/2", mp.pi / 2, 3),
        ("LN_2", "ln(2)", mp.ln2, 2),
        ("LOG2_E", "log2(e)", 1 / mp.ln2, 2),
        ("LOG10_E", "log10(e)", 1 / mp.ln10, 2),
        ("TWO_THIRDS", "2/3", mp.mpf(2) / 3, 2),
    ]:
        print_series(
            name,
            f"`{text}`, as a sum.",
            parts(value, count, F32),
            parts(value, count, F64),
        )
    for name, text, value in [
        ("LN_2_SHORT", "ln(2)", mp.ln2),
        ("LOG10_2_SHORT", "log10(2)", mp.ln2 / mp.ln10),
    ]:
        doc = f"`{text}`, as a sum of a short part and a positive rest."
        print_series(name, doc, short_parts(value, F32), short_parts(value, F64))
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    print("\n/// The digits of `2/π` in base 2^64, from the units down.")
    print(
        f"pub const TWO_OVER_PI: [u64; {len(words)}] = [{', '.join(f'{w:#018x}' for w in words)}];"
    )


if __name__ == "__main__":
    main()
