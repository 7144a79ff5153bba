"""The constants of the elementary functions."""

from collections.abc import Iterator
from functools import partial

from mpmath import mp

from .fitting import F32, F64, SHORT, Curve, Fit, Number, fitted, item, series, split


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


def short_parts(x: Number, bits: int) -> list[Number]:
    """Two positive floats whose sum is close to `x`. As an `f64` the first is short."""
    high = mp.fadd(x, 0, prec=SHORT if bits == F64 else bits, rounding="d")
    return [high, x - high]


def constants() -> Iterator[str]:
    yield from map(fitted, fits())
    yield split("HALF_PI", "π/2", mp.pi / 2, 3)
    yield split("LN_2", "ln(2)", mp.ln2)
    yield split("LOG2_E", "log2(e)", 1 / mp.ln2)
    yield split("LOG10_E", "log10(e)", 1 / mp.ln10)
    yield split("TWO_THIRDS", "2/3", mp.mpf(2) / 3)
    for name, text, value in [
        ("LN_2_SHORT", "ln(2)", mp.ln2),
        ("LOG10_2_SHORT", "log10(2)", mp.ln2 / mp.ln10),
    ]:
        doc = f"`{text}`, as a sum of a short part and a positive rest."
        yield series(name, doc, partial(short_parts, value))
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    yield item(
        "TWO_OVER_PI",
        "The digits of `2/π` in base 2^64, from the units down.",
        f"[u64; {len(words)}]",
        f"[{', '.join(f'{word:#018x}' for word in words)}]",
    )
