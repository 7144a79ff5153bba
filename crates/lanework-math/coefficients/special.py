"""The constants of the special functions, a family at a time."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from typing import Any, cast

from mpmath import mp

from .fitting import (
    F32,
    F64,
    About,
    Curve,
    Fit,
    Number,
    fitted,
    item,
    pieces,
    polynomial,
    series,
    series_value,
    split,
)

HALF = mp.mpf(0.5)


def quick(function: Curve) -> Curve:
    """The same, with only the digits that a fit needs."""

    @cache
    def with_fewer_digits(x: Number) -> Number:
        with mp.workprec(110):
            return function(x)

    return with_fewer_digits


def fit(
    name: str, doc: str, end: Number, target: Curve, weight: Curve | None = None
) -> str:
    """A polynomial from zero to `end`. With no weight, its relative error counts."""
    return fitted(Fit(name, doc, 0, end, target, weight or (lambda x: 1 / target(x))))


def tail(name: str, doc: str, end: Number, function: Curve) -> str:
    """The P of `function(z) = 1 + z P(z)`."""
    return fit(
        name, doc, end, lambda z: (function(z) - 1) / z, lambda z: z / function(z)
    )


def scaled_erfc(x: Number) -> Number:
    return mp.erfc(x) * mp.exp(x * x)


def erfinv_over_x(w: Number) -> Number:
    """`erfinv(x) / x`, where `w = -ln(1 - x²)`."""
    x = mp.sqrt(-mp.expm1(-w))
    log = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log, mp.sqrt(w), tol=1e-70) / x


def error() -> Iterator[str]:
    def erf_over_x(z: Number) -> Number:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z)

    def flattened(q: Number) -> Number:
        x = 4 * (1 + q) / (1 - q)
        return (1 + 2 * x) * scaled_erfc(x)

    yield fit(
        "ERF",
        "`erf(x) = x + x P(x²)` for `|x| ≤ 1`.",
        1,
        lambda z: erf_over_x(z) - 1,
        lambda z: 1 / erf_over_x(z),
    )
    yield pieces(
        "LN_ERFC",
        "`ln(erfc(x))` from 1 on, as well as `erf` needs it.",
        lambda x: mp.log(mp.erfc(x)),
        [1, About(6, 1.25)],
        [1, About(4, 1.25)],
        size=lambda x: 1 / max(mp.erfc(x), 1e-15),
    )
    yield fitted(
        Fit(
            "ERFCX",
            "`(1 + 2x) erfcx(x) = 1 + P((x - 4) / (x + 4))` for `x ≥ 0`.",
            -1,
            1,
            lambda q: flattened(q) - 1,
            lambda q: 1 / flattened(q),
        )
    )
    yield pieces(
        "ERFINV",
        "`erfinv(x) / x`, of `w = -ln(1 - x²)`.",
        erfinv_over_x,
        [0, 6.25],
        [0, 1.5, 6.25, 17],
    )
    yield pieces(
        "ERFINV_FAR",
        "The same from there on, of `√w`.",
        lambda root: erfinv_over_x(root**2),
        [2.5, 4, 7, 14, 27.5],
        [4.1, 10.25],
    )
    yield tail(
        "ERFI",
        "`erfi(x) √π / 2x = 1 + x² P(x²)` for `|x| ≤ 3/2`.",
        2.25,
        lambda z: mp.hyp1f1(0.5, 1.5, z),
    )
    yield split("ROOT_HALF", "√½", mp.sqrt(HALF))
    yield series(
        "GAUSSIAN",
        "`exp(-t²)` at the multiples of a quarter.",
        lambda bits: (
            mp.exp(-(k**2) / mp.mpf(16)) for k in range(20 if bits == F32 else 28)
        ),
    )


def turns() -> Iterator[str]:
    def sine(z: Number) -> Number:
        return mp.sinpi(mp.sqrt(z)) / mp.sqrt(z)

    yield fit(
        "SINPI",
        "`sin(πx) = πx + x³ P(x²)` for `|x| ≤ 1/4`.",
        1 / 16,
        lambda z: (sine(z) - mp.pi) / z,
        lambda z: 2 * z / sine(z),
    )
    yield fit(
        "COSPI",
        "`cos(πx) = 1 - (πx)²/2 + x⁴ P(x²)` for `|x| ≤ 1/4`.",
        1 / 16,
        lambda z: (mp.cospi(mp.sqrt(z)) - 1 + mp.pi**2 * z / 2) / z**2,
        lambda z: 2 * z**2,
    )
    yield split("PI", "π", mp.pi)
    yield split("HALF_PI_SQUARED", "π²/2", mp.pi**2 / 2)


def stirling_rest(x: Number) -> Number:
    return mp.loggamma(x) - (x - HALF) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def gamma() -> Iterator[str]:
    def of_inverse_square(name: str, doc: str, function: Curve, weight: Curve) -> str:
        return fit(name, doc, 1 / 16, quick(lambda z: function(1 / mp.sqrt(z))), weight)

    root = mp.findroot(mp.digamma, 1.46)
    yield fitted(
        Fit(
            "RECIPROCAL",
            "`1 / Γ(1 + x) = 1 + x P(x)` for `|x| ≤ 1/2`.",
            -HALF,
            HALF,
            quick(lambda x: (mp.rgamma(1 + x) - 1) / x),
            lambda x: 2,
        )
    )
    yield pieces(
        "LN_GAMMA",
        "`ln Γ(1 + x) / (x² - x)` from -1/2 on.",
        quick(lambda x: mp.loggamma(1 + x) / (x * x - x)),
        [-0.5, 0.5, 3],
    )
    yield fit(
        "STIRLING",
        "`ln Γ(x) = (x - ½) ln x - x + ½ ln 2π + P(1/x²) / x` for `x ≥ 4`.",
        1 / 16,
        lambda z: stirling_rest(1 / mp.sqrt(z)) / mp.sqrt(z),
        lambda z: 2 * mp.sqrt(z),
    )
    yield pieces(
        "SCALED_NEAR",
        "`Γ(1 + x) eˣ` from 0 on.",
        quick(lambda x: mp.gamma(1 + x) * mp.exp(x)),
        [0, 1],
    )
    yield pieces(
        "SCALED_FAR",
        "`Γ(x) eˣ / x^(x - ½)`, of `1/x`.",
        lambda t: mp.sqrt(2 * mp.pi) * mp.exp(stirling_rest(1 / t)),
        [0, 0.25, 1],
        [0, 1],
    )
    yield pieces(
        "DIGAMMA",
        "`x ψ(x) / (x - x₀)` from 0 on.",
        quick(lambda x: x * mp.digamma(x) / (x - root)),
        [0, 1.25, 4],
    )
    yield split("DIGAMMA_ROOT", "x₀", root)
    yield of_inverse_square(
        "DIGAMMA_FAR",
        "`ψ(x) = ln x - 1/2x - P(1/x²) / x²` for `x ≥ 4`.",
        lambda x: (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) * x**2,
        lambda z: z,
    )
    yield of_inverse_square(
        "TRIGAMMA_FAR",
        "`x ψ′(x) = 1 + 1/2x + P(1/x²) / x²` for `x ≥ 4`.",
        lambda x: (x * mp.psi(1, x) - 1 - 1 / (2 * x)) * x**2,
        lambda z: z,
    )
    yield series(
        "BERNOULLI",
        "`B(2k) / (2k)!` from `k = 1` on.",
        lambda bits: (
            mp.bernoulli(2 * k) / mp.factorial(2 * k)
            for k in range(1, 6 if bits == F32 else 12)
        ),
    )


def hankel(order: Number, x: Number) -> Number:
    """`P + iQ`: the Hankel function over the first term of its expansion."""
    z = -2j * x
    return z ** (order + HALF) * mp.hyperu(order + HALF, 2 * order + 1, z)


def waves(name: str, of: str, order: Number, least: Number) -> Iterator[str]:
    """Hankel's P and Q, from the argument `least` on."""
    both = quick(lambda z: hankel(order, 1 / mp.sqrt(z)))
    yield fit(
        f"{name}_P",
        f"Hankel's P for {of} is `1 + P(1/x²) / x²`, for `x ≥ {mp.nstr(least, 3)}`.",
        1 / least**2,
        lambda z: (both(z).real - 1) / z,
        lambda z: z,
    )
    yield fit(
        f"{name}_Q",
        "And Q is `P(1/x²) / x`.",
        1 / least**2,
        lambda z: both(z).imag / mp.sqrt(z),
        mp.sqrt,
    )


def of_square(function: Curve) -> Curve:
    return quick(lambda z: function(mp.sqrt(z)))


def bessel() -> Iterator[str]:
    j, y = mp.besselj, mp.bessely

    def zeros(function: Curve, guesses: dict[float, float]) -> list[About]:
        function = quick(function)
        with mp.workprec(80):
            return [About(end, mp.findroot(function, x)) for end, x in guesses.items()]

    rows: list[tuple[Any, ...]] = [
        ("J0", partial(j, 0), [0, About(1.25, 0)], {4: 2.4, 7: 5.5}, [8]),
        ("J1", partial(j, 1), [0, About(2, 0)], {5.25: 3.8, 8: 7}, []),
        ("Y1", partial(y, 1), [1.5], {3.5: 2.2, 7: 5.4}, [8]),
    ]
    for name, function, first, guesses, last in rows:
        ends = [*first, *zeros(function, guesses), *last]
        yield pieces(name, f"`{name}` from {first[0]} on.", quick(function), ends)
    first, *others = zeros(partial(y, 0), {1.25: 0.9, 5.5: 4, 8: 7.1})
    yield pieces(
        "Y0",
        "`Y0` from 0.625 on.",
        quick(partial(y, 0)),
        [0.625, first, 2.625, *others],
    )
    for n, reach, form in [
        (0, 0.625, "`Y0(x) = A(x²) ln x + B(x²)`"),
        (1, 1.5, "`Y1(x) = x A(x²) ln x + x B(x²) - 2/πx`"),
    ]:

        def factor(x: Number, n: int = n) -> Number:
            return 2 / mp.pi * j(n, x) / x**n

        def rest(x: Number, n: int = n) -> Number:
            return (y(n, x) + 2 * n / (mp.pi * x)) / x**n - factor(x, n) * mp.log(x)

        yield fit(f"Y{n}_A", f"{form} for `x ≤ {reach}`.", reach**2, of_square(factor))
        yield fit(f"Y{n}_B", "Its `B`.", reach**2, of_square(rest), lambda z: 4)
        yield from waves(f"ORDER_{n}", f"order {n}", n, mp.mpf(8))


def debye_polynomials(count: int) -> list[list[Fraction]]:
    """The coefficients of `u_k(p) / p^k` in `p²`, from `k = 1` on; by DLMF 10.41.9."""
    found = [[Fraction(1)]]
    for k in range(count):
        following = [Fraction(0)] * (k + 2)
        for index, coefficient in enumerate(found[-1]):
            power = k + 2 * index
            half = Fraction(power, 2)
            following[index] += coefficient * (half + Fraction(1, 8 * (power + 1)))
            following[index + 1] -= coefficient * (half + Fraction(5, 8 * (power + 3)))
        found.append(following)
    return found[1:]


def as_number(fraction: Fraction) -> Number:
    return mp.mpf(fraction.numerator) / fraction.denominator


def far_i(order: Number, t: Number) -> Number:
    return mp.besseli(order, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t)


def far_k(order: Number, t: Number) -> Number:
    return hankel(order, 1j / t).real * mp.sqrt(mp.pi / 2)


def modified() -> Iterator[str]:
    i = mp.besseli
    yield tail(
        "I0", "`I0(x) = 1 + x² P(x²)` for `x ≤ 8`.", 64, of_square(partial(i, 0))
    )
    yield tail(
        "I1", "`2 I1(x) / x`, likewise.", 64, of_square(lambda x: 2 * i(1, x) / x)
    )
    for n, form in enumerate(
        ["`K0(x) = A(x²) ln x + B(x²)`", "`K1(x) = x A(x²) ln x + x B(x²) + 1/x`"]
    ):

        def factor(x: Number, n: int = n) -> Number:
            return (2 * n - 1) * i(n, x) / x**n

        def rest(x: Number, n: int = n) -> Number:
            return (mp.besselk(n, x) - n / x) / x**n - factor(x, n) * mp.log(x)

        yield fit(f"K{n}_A", f"{form} for `x ≤ 1`.", 1, of_square(factor))
        yield fit(f"K{n}_B", "Its `B`.", 1, of_square(rest), lambda z: 3)
        doc = f"`√x I{n}(x) / eˣ`, of `1/x`."
        yield pieces(f"I{n}_FAR", doc, quick(partial(far_i, n)), [0, 0.125])
        doc = f"`√x K{n}(x) eˣ`, of `1/x`."
        yield pieces(f"K{n}_FAR", doc, quick(partial(far_k, n)), [0, 0.25, 1], [0, 1])

    def debye(row: list[Fraction], bits: int) -> list[Number]:
        return [*map(as_number, row)] if bits == F64 or len(row) <= 7 else []

    rows = [series_value(partial(debye, row)) for row in debye_polynomials(12)]
    yield item(
        "DEBYE",
        "Debye's `u_k(p) / p^k`, of `p²`, from `k = 1` on. `f32` needs fewer.",
        f"[Series; {len(rows)}]",
        f"[{', '.join(rows)}]",
    )


def airy() -> Iterator[str]:
    for derivative, suffix in enumerate(["", "_PRIME"]):
        ai = partial(mp.airyai, derivative=derivative)
        bi = partial(mp.airybi, derivative=derivative)
        sign = 2 * derivative - 1

        def modulus(x: Number, ai: Curve = ai, bi: Curve = bi) -> Number:
            return mp.hypot(ai(x), bi(x))

        def far(function: Curve, growth: int, t: Number, sign: int = sign) -> Number:
            x = (1.5 / t) ** (mp.mpf(2) / 3)
            return function(x) * mp.exp(-growth / t) / x ** (sign / mp.mpf(4))

        for letter, function, growth, ends, reach in [
            ("A", ai, -1, [0, 1.25, 2.5], 0.38),
            ("B", bi, 1, [0, About(2, 0), About(3.75, 2), About(5.5, 3.75)], 0.117),
        ]:
            name, text = f"{letter}I{suffix}", f"{letter}i{'′' * derivative}(x)"
            yield pieces(
                f"{name}_LEFT",
                f"`{text}` from -4 on.",
                quick(function),
                [-4, -2, 0],
                size=quick(modulus),
            )
            yield pieces(name, "The same from 0 on.", quick(function), cast(Any, ends))
            doc = "The same from there on, without its exponential and its fourth root; of `1/ζ`."
            yield pieces(
                f"{name}_FAR", doc, quick(partial(far, function, growth)), [0, reach]
            )
        order = mp.mpf(1 + derivative) / 3
        yield from waves(
            f"WAVE{suffix}", f"order {1 + derivative}/3", order, mp.mpf(16) / 3
        )


def elliptic(name: str, form: str, rest: Curve, whole: Curve) -> Iterator[str]:
    """Fits `rest(t) = t A(t) - t B(t) ln t`, a part of `whole`, for `0 ≤ t ≤ 1`."""

    def basis(t: Number, k: int) -> Number:
        return t ** (k // 2 + 1) * (-mp.log(t) if k % 2 else 1)

    problem = Fit(name, form, 0, 1, rest, lambda t: 1 / whole(t), basis=basis)
    both = cache(partial(polynomial, problem))
    yield series(
        f"{name}_A", f"{form}, where `t = 1 - m ≤ 1`.", lambda bits: both(bits)[::2]
    )
    yield series(f"{name}_B", "Its `B`.", lambda bits: both(bits)[1::2])


def integrals() -> Iterator[str]:
    def k(t: Number) -> Number:
        return mp.ellipk(1 - t)

    def e(t: Number) -> Number:
        return mp.ellipe(1 - t)

    def d(t: Number) -> Number:
        return (k(t) - e(t)) / (1 - t)

    root = mp.findroot(mp.ei, 0.37)
    yield pieces(
        "E1",
        "`E1(x) + ln x` from 0 on.",
        quick(lambda x: mp.e1(x) + mp.log(x)),
        [0, About(1, 0.671875)],
        size=quick(mp.e1),
    )
    yield pieces(
        "E1_FAR",
        "`x eˣ E1(x)`, of `1/x`.",
        quick(lambda t: mp.e1(1 / t) * mp.exp(1 / t) / t),
        [0, 0.2, 1],
    )
    yield split("EI_ROOT", "x₀", root)
    yield pieces(
        "EI",
        "`Ei(x) - ln(x / x₀)` from 0 on.",
        lambda x: mp.ei(x) - mp.log(x / root),
        [0, About(2, root), 4, 6],
    )
    yield pieces(
        "EI_FAR",
        "`x Ei(x) / eˣ`, of `1/x`.",
        quick(lambda t: mp.ei(1 / t) * mp.exp(-1 / t) / t),
        [0, 1 / 32, 1 / 14, 0.167],
        [0, 1 / 14, 0.167],
    )
    yield from elliptic(
        "K",
        "`K(m) = ln 4 + t A(t) - (½ + t B(t)) ln t`",
        lambda t: k(t) - mp.log(4 / mp.sqrt(t)),
        k,
    )
    yield from elliptic("E", "`E(m) = 1 + t A(t) - t B(t) ln t`", lambda t: e(t) - 1, e)
    yield from elliptic(
        "D",
        "`D(m) = ln 4 - 1 + t A(t) - (½ + t B(t)) ln t`",
        lambda t: d(t) - mp.log(4 / mp.sqrt(t)) + 1,
        d,
    )


def branch_point_series(count: int) -> list[Fraction]:
    """W in powers of `p = √(2ez + 2)`; by the recurrence of Corless and others (1996), 4.23."""
    mu, alpha = [Fraction(-1), Fraction(1)], [Fraction(2), Fraction(-1)]
    for k in range(2, count):
        alpha.append(sum((mu[j] * mu[k + 1 - j] for j in range(2, k)), Fraction(0)))
        earlier = Fraction(k - 1, k + 1) * (mu[k - 2] / 2 + alpha[k - 2] / 4)
        mu.append(earlier - alpha[k] / 2 - mu[k - 1] / (k + 1))
    return mu


def lambert() -> Iterator[str]:
    def of_root(p: Number) -> Number:
        return mp.lambertw((p * p / 2 - 1) / mp.e, 0 if p > 0 else -1).real if p else -1

    yield pieces(
        "NEAR_BRANCH_POINT",
        "W of `p = ±√(2ex + 2)`, from -0.81 on.",
        of_root,
        [-0.81, About(0, 0), About(0.4, 0), 0.81],
    )
    yield series(
        "BRANCH_POINT",
        "Its Taylor series.",
        lambda bits: map(as_number, branch_point_series(13 if bits == F32 else 29)),
    )
    yield split("INVERSE_E", "1/e", 1 / mp.e)
    yield series(
        "DILOG",
        "`Li₂(1 - exp(-u)) = u - u²/4 + u³ P(u²)`, as a Taylor series for `|u| ≤ π/3`.",
        lambda bits: (
            mp.bernoulli(2 * k) / mp.factorial(2 * k + 1)
            for k in range(1, 6 if bits == F32 else 11)
        ),
    )


FAMILIES = [error, turns, gamma, bessel, modified, airy, integrals, lambert]
