"""NumPy's ufuncs on the parts of floats and the factors of integers."""

from typing import Any

import numpy as np

from ._rows import of_reals
from ._value import Rule, Value, primitive, where

_COUNT = np.dtype(np.uint32)


def _frexp(x: Value) -> tuple[Value, Value]:
    return of_reals("frexp_fraction", x), of_reals("frexp_exponent", x).astype(np.intc)


def _modf(x: Value) -> tuple[Any, Any]:
    whole = np.trunc(x)
    return np.copysign(where(np.isinf(x), 0, x - whole), x), whole


def _spacing(x: Value) -> Any:
    return np.nextafter(x, where(x < 0, -np.inf, np.inf).astype(x.dtype)) - x


def _size(n: Value) -> Value:
    """Unsigned, so that the least integer has one."""
    size: Value = abs(n).astype(f"u{n.dtype.itemsize}")
    return size


def _odd_part(n: Value) -> Value:
    return primitive("shr", n, primitive("trailing_zeros", n, dtype=_COUNT))


def _unsigned_gcd(a: Value, b: Value) -> Any:
    """Stein's algorithm. Each step halves the sum at least, so one for each bit is enough."""
    twos = primitive("trailing_zeros", a | b, dtype=_COUNT)
    low, high = _odd_part(where(a == 0, b, a)), _odd_part(where(b == 0, a, b))
    for _ in range(8 * a.dtype.itemsize):
        low, high = primitive("min", low, high), primitive("max", low, high)
        high = where(low == high, low, _odd_part(high - low))
    return primitive("shl", low, twos)


def _lcm(a: Value, b: Value) -> Any:
    divisor = np.maximum(_unsigned_gcd(_size(a), _size(b)), 1)
    return (_size(a) // divisor * _size(b)).astype(a.dtype)


RULES: dict[np.ufunc, Rule] = {
    np.frexp: _frexp,
    np.ldexp: lambda x, exponent: of_reals("ldexp", x, exponent),
    np.modf: _modf,
    np.spacing: _spacing,
    np.gcd: lambda a, b: _unsigned_gcd(_size(a), _size(b)).astype(a.dtype),
    np.lcm: _lcm,
}
