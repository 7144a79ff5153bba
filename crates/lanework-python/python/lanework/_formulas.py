"""Functions that SciPy and SymPy both have, as formulas over the math library's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._rows import MOST_DEGREE, call, degree, required
from ._staging import always_staged
from ._value import Rule, Value, dtype_of, known, where

_MOST_TERMS = 1 << 20
_NO_SERIES = (
    f"a degree is a whole number of at most {MOST_DEGREE}, or so small that its series "
    "converges and keeps its digits"
)
# Bernoulli's numbers of even index, for the formula of Euler and Maclaurin.
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510]
_ZETA_TERMS = 10


def is_pole(x: Any) -> Any:
    """Of the gamma function."""
    return (x <= 0) & (x == np.floor(x))


def reciprocal_gamma(x: Any) -> Any:
    return where(is_pole(x) & (x != 0), 0, 1 / call("gamma", x))


def cosm1(x: Any) -> Any:
    return -2 * np.sin(x / 2) ** 2


def powm1(x: Any, y: Any) -> Any:
    power = (x * 1.0) ** y
    return where((x > 0) & (abs(power - 1) < 0.5), np.expm1(y * np.log(x)), power - 1)


def rising_factorial(x: Any, m: Any) -> Any:
    """`gamma(x + m) / gamma(x)`, or its limit."""
    if type(m) is int and 0 <= m <= 32:
        return math.prod([x + it for it in range(m)], start=1.0)
    is_mirrored = is_pole(x) & (m == np.floor(m))
    x = where(is_mirrored, 1 - x - m, x) * 1.0
    low = np.minimum(x, x + m)
    # It does not overflow where both gamma functions do.
    ascent = call("gamma", abs(m)) / call("beta", low, abs(m))
    ratio = where(
        low < 20,
        call("gamma", x + m) * reciprocal_gamma(x),
        where(m == 0, 1, where(m < 0, 1 / ascent, ascent)),
    )
    return where(is_mirrored & (m % 2 == 1), -ratio, ratio)


def binomial(n: Any, k: Any) -> Any:
    """It goes through the beta function, where gamma functions would overflow."""
    # It is the same for `n - k`, but for the convention at negative whole numbers.
    is_zero, k = is_pole(k + 1), where(is_pole(n + 1), k, np.maximum(k, n - k))
    wave = call("sinpi", k - n)
    sign = where(k == np.floor(k), call("cospi", k), wave / call("sinpi", -n))
    value = where(
        n > -1,
        where(
            n - k > -1,
            1 / ((n + 1) * call("beta", n - k + 1, k + 1)),
            call("beta", k - n, n + 1) * wave / math.pi,
        ),
        where(
            k > -1,
            sign / ((k - n) * call("beta", -n, k + 1)),
            rising_factorial(n - k + 1, k) * reciprocal_gamma(k + 1),
        ),
    )
    value = where(is_zero, 0, value)
    return where((n == np.floor(n)) & (k == np.floor(k)), np.rint(value), value)


def hurwitz_zeta(s: Any, a: Any) -> Any:
    """For `s` above -1 and a positive `a`."""
    s, end = s * 1.0, a + float(_ZETA_TERMS)
    power, s_or_less = end**-s, np.minimum(s, 1e3)
    total, term = power * (end / (s - 1) + 0.5), power * s_or_less / end
    for k, number in enumerate(_BERNOULLI, 1):
        total = total + term * (number / math.factorial(2 * k))
        term = term * (s_or_less + (2 * k - 1)) / end * (s_or_less + 2 * k) / end
    return sum(((a + float(it)) ** -s for it in reversed(range(_ZETA_TERMS))), total)


def zeta(s: Any, a: Any = None) -> Any:
    if a is not None:
        is_good = np.logical_not((s <= -1) | (a <= 0))
        message = "`zeta(s, a)` is compiled for `s` above -1 and a positive `a`"
        return required(hurwitz_zeta(s, a), is_good, message)
    is_reflected = s < -0.5
    factor = (2 * math.pi) ** s / math.pi * call("sinpi", s / 2) * call("gamma", 1 - s)
    value = hurwitz_zeta(where(is_reflected, 1 - s, s), 1)
    return where(is_reflected, where(s % 2 == 0, 0, factor * value), value)


@always_staged
def _series(upper: Sequence[Any], lower: Any, z: Any) -> tuple[Any, Any]:
    """The hypergeometric one, and whether it has converged with two thirds of its digits."""
    first = math.prod(upper) / lower * z
    epsilon = float(np.finfo(dtype_of(first)).eps)
    # From here on no term grows.
    settled = abs(lower) + abs(z) + abs(upper[0]) + abs(upper[-1])
    term, total, largest, k = first, 1 + first, np.maximum(abs(first), 1), 1.0
    is_open = np.isfinite(first)
    while is_open and k < _MOST_TERMS:
        ratio = math.prod([it + k for it in upper]) / ((lower + k) * (k + 1)) * z
        term, k = term * ratio, k + 1
        total, largest = total + term, np.maximum(largest, abs(term))
        rest = abs(term) - epsilon / 4 * largest * (1 - abs(ratio))
        is_open = np.isfinite(term) & ((k < settled) | (rest > 0))
    is_cancelled = largest * epsilon ** (1 / 3) > np.maximum(abs(total), 1)
    return total, ~(is_open | is_cancelled)


def _gauss(scale: Any, a: Any, b: Any, c: Any, x: Any) -> tuple[Any, Any]:
    """A multiple of `2F1(a, b; c; (1 - x) / 2)`. Above 1, it takes Pfaff's transformation."""
    is_far, z = x > 1, where(x < -1, np.nan, (1 - x) / 2)
    upper = [a, where(is_far, c - b, b)]
    total, is_good = _series(upper, c, where(is_far, z / (z - 1), z))
    return scale * where(is_far, (1 - z) ** -a, 1) * total, is_good


def _laguerre(n: Any, alpha: Any, x: Any) -> tuple[Any, Any]:
    """Below 0, it takes Kummer's transformation."""
    total, is_good = _series([where(x < 0, alpha + 1 + n, -n)], alpha + 1, abs(x))
    return binomial(n + alpha, n) * where(x < 0, np.exp(x), 1) * total, is_good


def _chebyshev_t(n: Any, x: Any) -> tuple[Any, Any]:
    return where(x > 1, np.cosh(n * np.arccosh(x)), np.cos(n * np.arccos(x))), True


def _chebyshev_u(n: Any, x: Any) -> tuple[Any, Any]:
    wave = where(
        x > 1, np.sinh((n + 1) * np.arccosh(x)), np.sin((n + 1) * np.arccos(x))
    )
    return where(x == 1, n + 1, wave / np.sqrt(abs((1 - x) * (1 + x)))), True


# Each gives the value at a degree that is not whole, and whether it can be trusted.
_BETWEEN_DEGREES: dict[str, Rule] = {
    "chebyshev_t": _chebyshev_t,
    "chebyshev_u": _chebyshev_u,
    "legendre_p": lambda n, x: _gauss(1, -n, n + 1, 1, x),
    "gegenbauer": lambda n, a, x: _gauss(
        binomial(n + 2 * a - 1, n), -n, n + 2 * a, a + 0.5, x
    ),
    "jacobi": lambda n, a, b, x: _gauss(
        binomial(n + a, n), -n, n + a + b + 1, a + 1, x
    ),
    "laguerre": lambda n, x: _laguerre(n, 0, x),
    "assoc_laguerre": _laguerre,
}


def polynomial(name: str, n: Any, *others: Any) -> Any:
    """A classical one, or the function that continues it between whole degrees."""
    number = known(n) if isinstance(n, Value) else n
    if dtype_of(n).kind != "f" or (number is not None and number % 1 == 0):
        return call(name, degree(n), *others)
    value, is_good = _at_any_degree(name, n, others)
    return required(value, is_good, _NO_SERIES)


@always_staged
def _at_any_degree(name: str, n: Any, others: Sequence[Any]) -> Any:
    if n % 1 > 0:
        return _BETWEEN_DEGREES[name](n, *others)
    return call(name, n, *others), np.logical_not(abs(n) > MOST_DEGREE)
