"""NumPy's ufuncs of complex numbers, with its branch cuts."""

import math
from typing import Any

import numpy as np

from . import _real
from ._value import Rule, Value, known, primitive, where


def join(real: Any, imaginary: Any) -> Value:
    """The complex number with these parts, which have one type."""
    dtype = np.dtype(real.dtype.char.upper())
    return Value(real.trace, dtype, [*real.handles, *imaginary.handles])


def _by_parts(name: str) -> Rule:
    def operation(*operands: Value) -> Value:
        real = primitive(name, *(operand.real for operand in operands))
        return join(real, primitive(name, *(operand.imag for operand in operands)))

    return operation


def _multiply(a: Value, b: Value) -> Value:
    return join(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _divide(a: Value, b: Value) -> Value:
    if known(b.imag) == 0:
        return join(a.real / b.real, a.imag / b.real)
    # Smith's method, which squares nothing and so does not overflow early.
    is_wide = abs(b.real) >= abs(b.imag)
    large, small = where(is_wide, b.real, b.imag), where(is_wide, b.imag, b.real)
    ratio = where(large == 0, 0, small / large)
    size = large + small * ratio
    p, q = where(is_wide, a.real, a.imag), where(is_wide, a.imag, a.real)
    imaginary = (q - p * ratio) / size
    return join((p + q * ratio) / size, where(is_wide, imaginary, -imaginary))


def _scaled(z: Value, factor: Any) -> Value:
    return join(z.real * factor, z.imag * factor)


def _times_i(z: Value) -> Value:
    return join(-z.imag, z.real)


def _over_i(z: Value) -> Value:
    return join(z.imag, -z.real)


def _rotated(rule: Rule) -> Rule:
    """From sinh to sin, and likewise for the other odd functions."""
    return lambda z: _over_i(rule(_times_i(z)))


def _sqrt(z: Value) -> Value:
    large = np.sqrt(abs(z.real) / 2 + abs(z) / 2)
    small = where(large == 0, 0, abs(z.imag) / (2 * large))
    is_left = z.real < 0
    imaginary = np.copysign(where(is_left, large, small), z.imag)
    return join(where(is_left, small, large), imaginary)


def _times(size: Any, share: Any) -> Any:
    """A product in which an exact zero outweighs a size that has overflowed."""
    return where(share == 0, share, size * share)


def _exp(z: Value) -> Value:
    size = np.exp(z.real)
    return join(size * np.cos(z.imag), _times(size, np.sin(z.imag)))


def _expm1(z: Value) -> Value:
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return join(real, _exp(z).imag)


def _log(z: Value) -> Value:
    return join(np.log(abs(z)), np.arctan2(z.imag, z.real))


def _log1p(z: Value) -> Value:
    x, y = z.real, z.imag
    near_zero = np.log1p(x * (2 + x) + y * y) / 2
    plain = _log(join(1 + x, y))
    return join(where(abs(z) < 0.5, near_zero, plain.real), plain.imag)


def _power(base: Value, exponent: Value) -> Any:
    number = known(exponent)
    if number == 0.5:
        return _sqrt(base)
    if number is not None and number.imag == 0 and number.real % 1 == 0:
        if abs(number) <= _real.MOST_PRODUCT_POWER:
            return _real.by_squaring(base, int(number.real))
    power = where((base == 0) & (exponent.real > 0), 0, _exp(exponent * _log(base)))
    return where(exponent == 0, 1, power)


def _sinh(z: Value) -> Value:
    real = np.sinh(z.real) * np.cos(z.imag)
    return join(real, _times(np.cosh(z.real), np.sin(z.imag)))


def _cosh(z: Value) -> Value:
    real = np.cosh(z.real) * np.cos(z.imag)
    return join(real, _times(np.sinh(z.real), np.sin(z.imag)))


def _tanh(z: Value) -> Value:
    hyperbolic, circular = np.tanh(z.real), np.tan(z.imag)
    size = 1 + (hyperbolic * circular) ** 2
    real = hyperbolic * (1 + circular**2) / size
    return join(real, circular / np.cosh(z.real) ** 2 / size)


def _roots(z: Value) -> tuple[Value, Value]:
    """√(1 - z) and √(1 + z), from which Kahan's forms lose no digit near 0 or ±1."""
    return _sqrt(join(1 - z.real, -z.imag)), _sqrt(join(1 + z.real, z.imag))


def _arcsin(z: Value) -> Value:
    below, above = _roots(z)
    real = np.arctan2(z.real, (below * above).real)
    return join(real, np.arcsinh((below.conjugate() * above).imag))


def _arccos(z: Value) -> Value:
    below, above = _roots(z)
    return join(2 * np.arctan2(below.real, above.real), -_arcsin(z).imag)


def _arccosh(z: Value) -> Value:
    angle = _arccos(z)
    return join(abs(angle.imag), np.copysign(angle.real, z.imag))


def _in_either_part(test: Rule) -> Rule:
    return lambda z: test(z.real) | test(z.imag)


def _arctanh(z: Value) -> Value:
    return _scaled(_log1p(z) - _log1p(-z), 0.5)


RULES: dict[np.ufunc, Rule] = {
    np.add: _by_parts("add"),
    np.subtract: _by_parts("sub"),
    np.negative: _by_parts("neg"),
    np.rint: _by_parts("round_ties_even"),
    np.multiply: _multiply,
    np.divide: _divide,
    np.power: _power,
    np.float_power: _power,
    np.square: lambda z: z * z,
    np.reciprocal: lambda z: 1 / z,
    np.positive: lambda z: z,
    np.conjugate: lambda z: join(z.real, -z.imag),
    np.absolute: lambda z: np.hypot(z.real, z.imag),
    np.sign: lambda z: where(z == 0, 0, z / abs(z)),
    np.sqrt: _sqrt,
    np.exp: _exp,
    np.exp2: lambda z: _exp(_scaled(z, math.log(2))),
    np.expm1: _expm1,
    np.log: _log,
    np.log2: lambda z: _scaled(_log(z), 1 / math.log(2)),
    np.log10: lambda z: _scaled(_log(z), 1 / math.log(10)),
    np.log1p: _log1p,
    np.sinh: _sinh,
    np.cosh: _cosh,
    np.tanh: _tanh,
    np.sin: _rotated(_sinh),
    np.cos: lambda z: _cosh(_times_i(z)),
    np.tan: _rotated(_tanh),
    np.arcsin: _arcsin,
    np.arccos: _arccos,
    np.arctan: _rotated(_arctanh),
    np.arcsinh: _rotated(_arcsin),
    np.arccosh: _arccosh,
    np.arctanh: _arctanh,
    np.equal: lambda a, b: (a.real == b.real) & (a.imag == b.imag),
    np.not_equal: lambda a, b: ~(a == b),
    np.isnan: _in_either_part(np.isnan),
    np.isinf: _in_either_part(np.isinf),
    np.isfinite: lambda z: np.isfinite(z.real) & np.isfinite(z.imag),
    **{
        ufunc: _real.RULES[ufunc]
        for ufunc in (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)
    },
}
