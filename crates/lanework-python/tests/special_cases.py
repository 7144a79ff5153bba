"""For each special function: its true value, where to try it, and what an error is relative to.

A draw is a function of a random generator and the `finfo` of the type.
"""

import math
import zlib
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
from mpmath import mp


def between(low, high):
    return lambda rng, _: rng.uniform(low, high)


def whole(low, high):
    return lambda rng, _: rng.randint(low, high)


def octaves(low=None, high=None):
    """Evenly in the logarithm. An end that is left out is that of the type."""

    def draw(rng, info):
        start = info.minexp - info.nmant if low is None else low
        end = info.maxexp - 1 if high is None else high
        return math.ldexp(rng.uniform(1, 2), rng.randint(start, end - 1))

    return draw


def beside(*draws):
    """Ever closer to a number, on either side."""

    def draw(rng, info):
        centre = one_of(*draws)(rng, info)
        return centre * (1 + rng.choice([-1, 1]) * 2 ** -rng.uniform(1, info.nmant))

    return draw


def one_of(*draws):
    def draw(rng, info):
        chosen = rng.choice(draws)
        return chosen(rng, info) if callable(chosen) else chosen

    return draw


def mapped(function, *draws):
    return lambda rng, info: function(*(draw(rng, info) for draw in draws))


def negated(draw):
    return mapped(lambda x: -x, draw)


def signed(*draws):
    return one_of(one_of(*draws), negated(one_of(*draws)))


def to_the_edge(power=1):
    """Up to where `exp(x^power)` leaves the range."""
    return lambda rng, info: rng.uniform(0, (0.75 * info.maxexp + 20) ** (1 / power))


def together(*draws):
    return mapped(lambda *numbers: numbers, *draws)


class Case(NamedTuple):
    truth: object
    draw: object
    # An error is in units of the last place of the result, or of this if it is greater.
    floor: object = lambda *_: 0
    # And it is divided by this.
    growth: object = lambda *_: 1


def with_bits(extra, function):
    """For a formula that cancels, or a reference that needs its argument exact."""

    def widened(*numbers):
        with mp.extraprec(extra(*numbers)):
            return function(*numbers)

    return widened


def size_in_bits(*numbers):
    return max(abs(mp.mag(x)) if x else 0 for x in numbers) + 20


def erfcx(x):
    if x > 1e12:
        return 1 / (mp.sqrt(mp.pi) * x)
    return mp.inf if x < -30 else mp.erfc(x) * mp.exp(x * x)


def erfc(x):
    return mp.erfc(max(min(x, 40), -40))


def erfcinv(y):
    if y > 0.01:
        return mp.erfinv(1 - y)
    log = mp.log(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log, mp.sqrt(-log), tol=1e-45)


def ln_norm_cdf(x):
    z = x / mp.sqrt(2)
    return mp.log1p(-erfc(z) / 2) if x > 0 else mp.log(erfcx(-z) / 2) - z * z


def dawson(x):
    if abs(x) > 1e12:
        return 1 / (2 * x)
    return mp.sqrt(mp.pi) / 2 * mp.erfi(x) * mp.exp(-x * x)


def faddeeva(z):
    if abs(z) > 1e12:
        return 1j / (mp.sqrt(mp.pi) * z)
    # Each part must be right, however much smaller than the other it is.
    with mp.extraprec(size_in_bits(z.real, z.imag) * 3):
        on_axis = z.imag == 0
        value = mp.exp(-z * z) * mp.erfc(-1j * z)
        return mp.mpc(mp.exp(-z * z).real, value.imag) if on_axis else value


def polygamma(n, x):
    if x > 1e20:
        return (-1) ** (n + 1) * mp.factorial(n - 1) / x**n if n else mp.log(x)
    return mp.inf * (-1) ** (n + 1) if x <= 0 and x % 1 == 0 else mp.psi(int(n), x)


def until_settled(first, terms):
    """A continued fraction, from more and more of its terms."""
    count, last = 32, mp.inf
    while True:
        tail = 0
        for k in range(count, 0, -1):
            a, b = terms(k)
            tail = a / (b + tail)
        if abs(first + tail - last) <= abs(last) * 1e-28 < mp.inf:
            return first + tail
        count, last = count * 2, first + tail


def gamma_tail(is_upper, a, x):
    """mpmath's own gives up on large parameters."""
    if a < 100 and x < 1000:
        return mp.gammainc(a, *((x, mp.inf) if is_upper else (0, x)), regularized=True)
    front = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
    if x > a:
        tail = front / until_settled(
            x - a + 1, lambda k: (k * (a - k), x - a + 1 + 2 * k)
        )
    else:
        tail = front / until_settled(a - x, lambda k: (k * x, a - x + k))
    return tail if is_upper == (x > a) else 1 - tail


def beta_tail(is_upper, a, b, x):
    """Likewise; by DLMF 8.17.22."""
    y = 1 - x
    if x > (a + 1) / (a + b + 2):
        is_upper, a, b, x, y = not is_upper, b, a, y, x

    def terms(k):
        m = k // 2
        top = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return top * x / ((a + k - 1) * (a + k)), 1

    tail = x**a * y**b / (a * mp.beta(a, b) * until_settled(1, terms))
    return 1 - tail if is_upper else tail


def about_mean(a, deviations):
    return a, abs(a + deviations * math.sqrt(a))


def beta_about_mean(a, b, deviations):
    spread = math.sqrt(a * b / (a + b + 1)) / (a + b)
    return a, b, min(abs(a / (a + b) + deviations * spread), 0.999)


def bessel(function):
    def truth(order, x):
        if order < 0 and order % 1 == 0:
            # mpmath would take a limit, which is slow.
            return truth(-order, x) * (-1) ** (
                order * (function in (mp.besselj, mp.bessely))
            )
        value = function(order, x, maxprec=20000)
        return value.real if isinstance(value, mp.mpc) else value

    return truth


J, Y, I = map(bessel, [mp.besselj, mp.bessely, mp.besseli])  # noqa: E741


def K(order, x):
    """By its stable recurrence, since mpmath's series cancels unnoticed at high orders."""
    # Just beside a whole order, it needs no limit.
    least = abs(order) % 1 or mp.mpf(2) ** -100
    lower, upper = (mp.besselk(least + step, x) for step in (0, 1))
    for step in range(1, int(abs(order)) + 1):
        lower, upper = upper, lower + 2 * (least + step) / x * upper
    return lower


def envelope(order, x):
    """The size of the waves of J and Y, where there are waves."""
    order, x = abs(order), abs(x)
    return mp.sqrt(2 / mp.pi / max(x, 1)) if x > order else 0


def reflected_envelope(order, x):
    """A negative order mixes J and Y, which may cancel."""
    if order >= 0 or order % 1 == 0 or x > -order:
        return envelope(order, x)
    return abs(J(-order, x))


def spherical(function, parity):
    def truth(n, x):
        sign = (-1) ** (n + parity) if x < 0 else 1
        return sign * mp.sqrt(mp.pi / 2 / abs(x)) * function(n + 0.5, abs(x))

    return truth


def low_order(function, order, scale=0):
    return lambda x: function(order, x) * mp.exp(scale * abs(x))


def airy(function, derivative):
    floor = lambda x: 0.5 * max(-x, 1) ** (derivative / 2 - 0.25) if x < 0 else 0  # noqa: E731
    draw = one_of(
        between(-12, 8),
        signed(octaves(-30, 7)),
        between(0, 110),
        lambda rng, info: -(2 ** rng.uniform(0, 0.6 * info.nmant)),
    )
    return Case(partial(function, derivative=derivative), draw, floor)


def lambert(z, k):
    return mp.lambertw(z, int(k.real))


def dilog(z):
    """mpmath's own is slow beside the unit circle."""
    if abs(z) > 1:
        return -dilog(1 / z) - mp.pi**2 / 6 - mp.log(-z) ** 2 / 2
    if z.real > 0.5:
        return (
            mp.pi**2 / 6 - mp.log(z) * mp.log(1 - z) - dilog(1 - z)
            if z != 1
            else mp.pi**2 / 6
        )
    u = -mp.log1p(-z)
    return mp.fsum(
        mp.bernoulli(k) * u ** (k + 1) / mp.factorial(k + 1) for k in range(44)
    )


def polynomial(function, *draws, degree=None):
    """The size of its waves is told by its slope, or by the one of the degree below."""

    def truth(*numbers):
        return function(*numbers, zeroprec=400)

    def floor(n, *rest):
        *shapes, x = rest
        rise = (truth(n, *shapes, x * (1 + mp.mpf(2) ** -60)) - truth(n, *rest)) * 2**60
        return max(abs(truth(n - 1, *rest)), abs(rise) / (n + 1)) if n else 0

    return Case(truth, together(degree or DEGREE, *draws), floor, lambda n, *_: 1 + n)


def finite_degree(rng, info):
    """One at which Hermite's polynomials do not overflow."""
    return rng.randint(0, info.maxexp // 6)


def assoc_legendre(n, m, x):
    if abs(m) > n:
        return mp.zero
    ratio = mp.fac(n + m) / mp.fac(n - m) * (-1) ** m if m < 0 else 1
    m = abs(m)
    front = (-1) ** m * mp.fac2(2 * m - 1) * mp.sqrt(1 - x * x) ** m
    return ratio * front * mp.gegenbauer(n - m, m + 0.5, x, zeroprec=400)


def harmonic(n, m, theta, phi=0):
    norm = mp.sqrt((2 * n + 1) / (4 * mp.pi) * mp.fac(n - m) / mp.fac(n + m))
    return norm * assoc_legendre(n, m, mp.cos(theta)) * mp.expj(m * phi)


def on_sphere(truth, *draws):
    orders = mapped(
        lambda n, share: (n, round(n * share)),
        one_of(DEGREE, whole(0, 400)),
        between(-1, 1),
    )
    draw = mapped(lambda both, *angles: (*both, *angles), orders, *draws)
    return Case(truth, draw, lambda n, *_: 0.3, lambda n, *_: 1 + n)


ANY, TINY = octaves(), octaves(None, 0)
MODERATE = one_of(between(0, 1), between(0, 4), between(0, 12), octaves(-12, 6))
GAUSSIAN = signed(MODERATE, MODERATE, to_the_edge(2), ANY)
EXPONENTIAL = one_of(MODERATE, MODERATE, between(0, 60), to_the_edge(), TINY)
CHANCE = one_of(
    between(0, 1),
    TINY,
    octaves(-30, 0),
    beside(0.5),
    mapped(lambda x: 1 - x, octaves(-24, 0)),
)
POLES = one_of(between(-30, 0), beside(negated(whole(1, 30))), negated(TINY))
SHAPE = one_of(MODERATE, MODERATE, octaves(-40, 0), between(0, 300), whole(1, 30))
GAMMA_TAILS = one_of(
    together(SHAPE, EXPONENTIAL),
    mapped(about_mean, octaves(0, 26), one_of(between(-3, 3), between(-38, 38))),
    mapped(lambda a, ratio: (a, a * ratio), octaves(2, 11), octaves(-3, 2)),
)
BETA_TAILS = one_of(
    together(SHAPE, SHAPE, CHANCE),
    mapped(
        beta_about_mean,
        octaves(-4, 22),
        octaves(-4, 22),
        one_of(between(-3, 3), between(-30, 30)),
    ),
)
BETAS = one_of(
    together(SHAPE, SHAPE),
    together(SHAPE, octaves(-100, 100)),
    together(between(-12, 12), between(-12, 12)),
)
ORDER = one_of(whole(0, 8), whole(-60, 60), between(0, 3), between(-60, 60))
ORDER_AND_X = one_of(
    together(ORDER, one_of(MODERATE, between(0, 80), octaves(-100, 40))),
    mapped(
        lambda order, ratio: (order, order * ratio),
        one_of(whole(1, 500), between(1, 500)),
        between(0.4, 1.6),
    ),
)
DEGREE = one_of(whole(0, 8), whole(0, 60))
SPHERICAL = together(DEGREE, one_of(MODERATE, between(0, 80), octaves(-100, 9)))
INTERVAL = signed(between(0, 1), between(0, 1), beside(1), octaves(-20, 1))
PARAMETER = one_of(
    between(0, 1),
    signed(TINY),
    mapped(lambda x: 1 - x, octaves(-24, 0)),
    negated(one_of(MODERATE, ANY)),
)
PART = signed(MODERATE, MODERATE, octaves(-60, 40))
PLANE = mapped(complex, PART, PART)
BESIDE_ONE = mapped(complex, beside(1), signed(octaves(-30, 0)))


def waves(function, order, *zeros):
    draw = one_of(
        between(0, 8), between(0, 8), MODERATE, beside(*zeros), between(8, 100), ANY
    )
    return Case(low_order(function, order), draw, lambda x: envelope(8, x))


def by_order(order, _):
    return mp.sqrt(1 + abs(order))


def by_reflection(a, b):
    return 1 + abs(a) + abs(b) if min(a, b) < 0 else 1


def below(limit, size):
    return lambda x: size(x) if x < limit else 0


def ellip_d(m):
    return (mp.ellipk(m) - mp.ellipe(m)) / m


def in_range(function):
    """NaN at a pole."""

    def truth(*numbers):
        try:
            return function(*numbers)
        except (ValueError, ZeroDivisionError):
            return mp.nan

    return truth


CASES = {
    "erf": Case(mp.erf, GAUSSIAN),
    "erfc": Case(erfc, GAUSSIAN),
    "erfcx": Case(erfcx, GAUSSIAN),
    "erfi": Case(lambda x: mp.erfi(max(min(x, 30), -30)), GAUSSIAN),
    "dawson": Case(dawson, GAUSSIAN),
    "erfinv": Case(mp.erfinv, signed(CHANCE)),
    "erfcinv": Case(erfcinv, one_of(CHANCE, between(0, 2), beside(1))),
    "norm_cdf": Case(
        lambda x: erfc(-x / mp.sqrt(2)) / 2, one_of(GAUSSIAN, between(-39, 0))
    ),
    "ln_norm_cdf": Case(ln_norm_cdf, one_of(GAUSSIAN, between(0, 39))),
    "norm_cdf_inv": Case(lambda p: -mp.sqrt(2) * erfcinv(2 * p), CHANCE),
    "expit": Case(lambda x: 1 / (1 + mp.exp(-x)), signed(EXPONENTIAL)),
    "logit": Case(lambda p: mp.log(p / (1 - p)), CHANCE),
    "xlogy": Case(
        lambda x, y: x * mp.log(y), together(signed(MODERATE), one_of(ANY, beside(1)))
    ),
    "xlog1py": Case(
        lambda x, y: x * mp.log1p(y),
        together(signed(MODERATE), one_of(octaves(-100), between(-1, 1))),
    ),
    "sinpi": Case(mp.sinpi, signed(MODERATE, ANY, beside(whole(1, 9)))),
    "cospi": Case(mp.cospi, signed(MODERATE, ANY, beside(0.5, 7.5))),
    "sinc": Case(mp.sincpi, signed(MODERATE, ANY, beside(whole(1, 9)))),
    "gamma": Case(
        mp.gamma, one_of(MODERATE, TINY, POLES, signed(between(0, 36), between(0, 185)))
    ),
    "ln_gamma": Case(
        lambda x: mp.loggamma(x).real,
        one_of(MODERATE, MODERATE, ANY, beside(1, 2), POLES, negated(octaves(0, 20))),
        below(-2.26, lambda _: 1),
    ),
    "digamma": Case(
        mp.digamma,
        one_of(MODERATE, ANY, beside(1.4616321449683623), POLES),
        below(0, lambda x: 1 + mp.log(1 - x)),
    ),
    "trigamma": Case(partial(polygamma, 1), one_of(MODERATE, ANY, POLES)),
    "polygamma": Case(
        polygamma,
        together(
            one_of(whole(1, 5), whole(1, 200)),
            one_of(MODERATE, between(0, 200), ANY, between(-9, 0)),
        ),
        lambda n, x: mp.factorial(n) * 2 ** (n + 1) if x < 0 else 0,
        lambda n, x: 1 + n if x < 0 else 1,
    ),
    "beta": Case(with_bits(size_in_bits, mp.beta), BETAS, growth=by_reflection),
    "ln_beta": Case(
        with_bits(size_in_bits, lambda a, b: mp.log(abs(mp.beta(a, b)))),
        BETAS,
        lambda *_: 1,
        by_reflection,
    ),
    "gamma_p": Case(with_bits(lambda *_: 60, partial(gamma_tail, False)), GAMMA_TAILS),
    "gamma_q": Case(with_bits(lambda *_: 60, partial(gamma_tail, True)), GAMMA_TAILS),
    "beta_inc": Case(with_bits(lambda *_: 80, partial(beta_tail, False)), BETA_TAILS),
    "beta_inc_complement": Case(
        with_bits(lambda *_: 80, partial(beta_tail, True)), BETA_TAILS
    ),
    "bessel_j0": waves(J, 0, 2.404825557695773, 5.520078110286311),
    "bessel_j1": waves(J, 1, 3.8317059702075125, 7.015586669815619),
    "bessel_y0": waves(Y, 0, 0.8935769662791675, 3.957678419314858, 7.086051060301773),
    "bessel_y1": waves(Y, 1, 2.197141326031017, 5.429681040794135),
    **{f"bessel_i{n}": Case(low_order(I, n), signed(EXPONENTIAL)) for n in (0, 1)},
    **{f"bessel_k{n}": Case(low_order(K, n), EXPONENTIAL) for n in (0, 1)},
    **{
        f"bessel_i{n}e": Case(low_order(I, n, -1), signed(MODERATE, MODERATE, ANY))
        for n in (0, 1)
    },
    **{
        f"bessel_k{n}e": Case(low_order(K, n, 1), one_of(MODERATE, MODERATE, ANY))
        for n in (0, 1)
    },
    "bessel_j": Case(J, ORDER_AND_X, reflected_envelope, by_order),
    "bessel_y": Case(Y, ORDER_AND_X, reflected_envelope, by_order),
    "bessel_i": Case(I, ORDER_AND_X, lambda order, x: I(abs(order), x)),
    "bessel_ie": Case(
        lambda order, x: I(order, x) / mp.exp(x),
        ORDER_AND_X,
        lambda order, x: I(abs(order), x) / mp.exp(x),
    ),
    "bessel_k": Case(K, ORDER_AND_X),
    "bessel_ke": Case(lambda order, x: K(order, x) * mp.exp(x), ORDER_AND_X),
    "spherical_j": Case(
        spherical(J, 0), SPHERICAL, lambda n, x: 1 / x if x > n + 1 else 0, by_order
    ),
    "spherical_y": Case(
        spherical(Y, 1), SPHERICAL, lambda n, x: 1 / x if x > n else 0, by_order
    ),
    "spherical_i": Case(spherical(I, 0), SPHERICAL),
    "spherical_k": Case(spherical(K, 0), SPHERICAL),
    "airy_ai": airy(mp.airyai, 0),
    "airy_ai_prime": airy(mp.airyai, 1),
    "airy_bi": airy(mp.airybi, 0),
    "airy_bi_prime": airy(mp.airybi, 1),
    "expint_e1": Case(mp.e1, EXPONENTIAL),
    "expint_ei": Case(mp.ei, one_of(signed(EXPONENTIAL), beside(0.3725074107813666))),
    "expint_en": Case(
        with_bits(lambda *_: 200, mp.expint),
        together(
            one_of(whole(-3, 8), whole(0, 100)), one_of(MODERATE, between(0, 100), TINY)
        ),
    ),
    "boys": Case(
        lambda n, x: mp.hyp1f1(n + 0.5, n + 1.5, -x) / (2 * n + 1),
        together(DEGREE, one_of(EXPONENTIAL, between(-8, 60), ANY)),
    ),
    "ellip_k": Case(mp.ellipk, PARAMETER),
    "ellip_km1": Case(
        lambda p: mp.pi / 2 / mp.agm(1, mp.sqrt(p)), one_of(MODERATE, ANY)
    ),
    "ellip_e": Case(with_bits(size_in_bits, mp.ellipe), PARAMETER),
    "ellip_d": Case(with_bits(size_in_bits, ellip_d), PARAMETER),
    "lambert_w0": Case(
        mp.lambertw,
        one_of(
            MODERATE,
            ANY,
            between(-0.3678, 0),
            mapped(lambda x: x - 0.3678794, octaves(-24, -2)),
        ),
    ),
    "lambert_wm1": Case(
        partial(mp.lambertw, k=-1),
        one_of(
            negated(octaves(None, -2)),
            between(-0.3678, 0),
            mapped(lambda x: x - 0.3678794, octaves(-24, -2)),
        ),
    ),
    "dilog": Case(
        with_bits(size_in_bits, lambda x: dilog(x).real),
        one_of(signed(MODERATE, ANY), beside(1)),
        lambda x: 2 * (x > 2),
    ),
    "spence": Case(
        with_bits(size_in_bits, lambda x: dilog(1 - x).real),
        one_of(MODERATE, ANY, beside(1)),
    ),
    "legendre_p": polynomial(mp.legendre, INTERVAL),
    "chebyshev_t": polynomial(mp.chebyt, INTERVAL),
    "chebyshev_u": polynomial(mp.chebyu, INTERVAL),
    "hermite_h": polynomial(mp.hermite, between(-6, 6), degree=finite_degree),
    "hermite_he": polynomial(
        lambda n, x, **how: mp.hermite(n, x / mp.sqrt(2), **how) / mp.sqrt(2) ** n,
        between(-8, 8),
        degree=finite_degree,
    ),
    "laguerre": polynomial(
        lambda n, x, **how: mp.laguerre(n, 0, x, **how),
        one_of(MODERATE, between(-5, 100)),
    ),
    "assoc_laguerre": polynomial(
        mp.laguerre, between(-1, 10), one_of(MODERATE, between(-5, 100))
    ),
    "gegenbauer": polynomial(mp.gegenbauer, between(0.5, 10), INTERVAL),
    "jacobi": polynomial(mp.jacobi, between(-0.5, 10), between(-0.5, 10), INTERVAL),
    "assoc_legendre_p": Case(
        assoc_legendre,
        mapped(
            lambda n, share, x: (n, round(n * share), x),
            whole(0, 25),
            between(-1, 1),
            between(-1, 1),
        ),
        lambda n, m, x: abs(assoc_legendre(n - 1, m, x)),
        lambda n, *_: 1 + n,
    ),
    "spherical_legendre": on_sphere(
        lambda *it: harmonic(*it).real, between(0, math.pi)
    ),
    "spherical_harmonic_re": on_sphere(
        lambda *it: harmonic(*it).real, between(0, math.pi), between(-4, 7)
    ),
    "spherical_harmonic_im": on_sphere(
        lambda *it: harmonic(*it).imag, between(0, math.pi), between(-4, 7)
    ),
    "complex_faddeeva": Case(
        faddeeva,
        one_of(
            mapped(complex, PART, one_of(MODERATE, octaves(-60, 40))),
            mapped(complex, between(-9, 9), between(-8, 0)),
        ),
        lambda z: max(abs(2 * mp.exp(-z * z)), abs(faddeeva(z))) if z.imag < 0 else 0,
    ),
    "complex_dilog": Case(dilog, one_of(PLANE, BESIDE_ONE), lambda z: abs(dilog(z))),
    "complex_spence": Case(
        lambda z: dilog(1 - z), one_of(PLANE, BESIDE_ONE), lambda z: abs(dilog(1 - z))
    ),
    "complex_lambert_w": Case(
        lambert,
        together(
            one_of(
                PLANE,
                mapped(complex, beside(-1 / math.e), signed(octaves(-24, 0))),
                mapped(complex, between(-3, 3), between(-3, 3)),
            ),
            mapped(complex, one_of(whole(-1, 1), whole(-1, 1), whole(-99, 99))),
        ),
        lambda z, k: abs(lambert(z, k)),
    ),
}


class Sample(NamedTuple):
    arguments: tuple
    truth: object
    floor: object
    growth: object


def samples(name, dtype, count):
    """Seeded arguments of the type, but for poles and the ends of the domain."""
    case, info = CASES[name], np.finfo(dtype)
    rng, found = Random(zlib.crc32(name.encode())), []
    while len(found) < count:
        drawn = case.draw(rng, info)
        with np.errstate(all="ignore"):
            rounded = np.array(
                drawn,
                np.result_type(dtype, 1j) if "complex" in name else dtype,
                ndmin=1,
            )
        arguments = tuple(rounded.tolist())
        with mp.workprec(130):
            exact = list(map(mp.mpmathify, arguments))
            truth = (
                in_range(case.truth)(*exact)
                if arguments[-1] or len(exact) > 1
                else mp.nan
            )
            if mp.isfinite(truth) and ("complex" in name or truth.imag == 0):
                found.append(
                    Sample(arguments, truth, case.floor(*exact), case.growth(*exact))
                )
    return found


def error(found, sample, dtype):
    """In units of the last place; for a complex number, that of its worse part."""
    info, worst = np.finfo(dtype), 0
    with mp.workprec(130):
        for part, true in [
            (found.real, sample.truth.real),
            (found.imag, sample.truth.imag),
        ]:
            if math.isnan(part):
                return math.inf
            # Infinity stands for the power of two after the greatest float, and for all beyond.
            limit = mp.ldexp(1, info.maxexp)
            part, true = (
                max(min(mp.mpf(float(it)) if it is part else it, limit), -limit)
                for it in (part, true)
            )
            size = min(max(abs(true), sample.floor, mp.mpf(float(info.tiny))), limit)
            worst = max(
                worst,
                abs(part - true) / mp.ldexp(1, mp.frexp(size)[1] - 1 - info.nmant),
            )
        return float(worst / sample.growth)
