"""NumPy's ufuncs of complex numbers: real arithmetic, or the math library's."""

from functools import partial
from typing import Any

import numpy as np

from . import _real, _rows
from ._value import Rule, Value, primitive

_ARITHMETIC: dict[np.ufunc, str] = {
    np.divide: "div",
    np.reciprocal: "recip",
    np.power: "pow",
    np.float_power: "pow",
}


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


def _in_either_part(test: Rule) -> Rule:
    return lambda z: test(z.real) | test(z.imag)


RULES: dict[np.ufunc, Rule] = {
    **{ufunc: partial(_rows.of_complex, name) for ufunc, name in _ARITHMETIC.items()},
    np.add: _by_parts("add"),
    np.subtract: _by_parts("sub"),
    np.negative: _by_parts("neg"),
    np.rint: _by_parts("round_ties_even"),
    np.multiply: _multiply,
    np.square: lambda z: z * z,
    np.positive: lambda z: z,
    np.conjugate: lambda z: join(z.real, -z.imag),
    np.absolute: lambda z: np.hypot(z.real, z.imag),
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
