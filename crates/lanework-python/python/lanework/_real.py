"""NumPy's ufuncs of booleans, integers and floats. Operands have the loop's types."""

import math
from functools import partial
from typing import Any

import numpy as np

from ._integers import NEGATIVE_POWER
from ._value import (
    BOOL,
    Rule,
    Value,
    constant,
    guard,
    known,
    primitive,
    where,
)

# Up to here a whole power of a float is a few products, which lose little.
MOST_PRODUCT_POWER = 32

_INSTRUCTIONS: dict[np.ufunc, str] = {
    np.subtract: "sub",
    np.divide: "div",
    np.negative: "neg",
    np.invert: "not",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.fabs: "abs",
    np.copysign: "copysign",
    np.rint: "round_ties_even",
    np.sqrt: "sqrt",
}


def _is_float(x: Value) -> bool:
    return x.dtype.kind == "f"


def _like(x: Value, number: float) -> Value:
    return constant(x.trace, number, x.dtype)


def _add(a: Value, b: Value) -> Value:
    if a.dtype == BOOL:
        raise TypeError(
            "the sum of two booleans is a count in Python and an `or` in NumPy; write "
            "`a.astype(int) + b`, or `a | b`"
        )
    return primitive("add", a, b)


def _either(for_numbers: str, for_booleans: str) -> Rule:
    return lambda a, b: primitive(
        for_booleans if a.dtype == BOOL else for_numbers, a, b
    )


def _comparison(name: str, swapped: bool = False) -> Rule:
    def compare(a: Value, b: Value) -> Any:
        a, b = (b, a) if swapped else (a, b)
        if a.dtype == b.dtype:
            return primitive(name, a, b, dtype=BOOL)
        # An int64 and a uint64, which no type holds both of.
        if a.dtype.kind == "i":
            below, holds = a < 0, name != "eq"
        else:
            below, holds = b < 0, name == "ne"
        unsigned = (side.astype(np.uint64) for side in (a, b))
        return where(below, holds, primitive(name, *unsigned, dtype=BOOL))

    return compare


def _extreme(name: str, for_booleans: str) -> Rule:
    ignoring_nan = _either(name, for_booleans)

    def extreme(a: Value, b: Value) -> Any:
        if not _is_float(a):
            return ignoring_nan(a, b)
        # Not a choice by comparing, whose derivative would go to one side of a tie.
        result = primitive(name, a, b)
        for it in (b, a):
            is_nan = primitive("ne", it, it, dtype=BOOL)
            result = primitive("select", is_nan, it, result, dtype=a.dtype)
        return result

    return extreme


def _checked(name: str, a: Value, b: Value) -> Value:
    with a.trace.at_users_line():
        return primitive(name, a, b)


def _fmod(a: Value, b: Value) -> Value:
    if _is_float(a):
        return primitive("fmod", a, b)
    # The least integer over -1 overflows, but leaves what it leaves over 1.
    return _checked("rem", a, where(b == -1, 1, b))


def _is_past_floor(rest: Value, divisor: Value) -> Any:
    """Whether a division that truncated and left `rest` has rounded upwards."""
    return (rest != 0) & ((rest < 0) != (divisor < 0))


def _remainder(a: Value, b: Value) -> Any:
    rest = _fmod(a, b)
    floored = where(_is_past_floor(rest, b), rest + b, rest)
    return np.copysign(floored, b) if _is_float(a) else floored


def _floor_divide(a: Value, b: Value) -> Any:
    if not _is_float(a):
        quotient = _checked("div", a, b)
        return quotient - _is_past_floor(a - quotient * b, b)
    rest = _fmod(a, b)
    near = (a - rest) / b - _is_past_floor(rest, b)
    whole = np.floor(near) + (near - np.floor(near) > 0.5)
    return where(b == 0, a / b, np.copysign(whole, a / b))


def by_squaring(base: Value, exponent: int) -> Any:
    """A whole power, with as few products as its bits allow."""
    if exponent <= 0:
        return 1 / by_squaring(base, -exponent) if exponent else _like(base, 1)
    product = base
    for bit in bin(exponent)[3:]:
        product = product * product * base if bit == "1" else product * product
    return product


def _integer_power(base: Value, exponent: Value) -> Any:
    if (whole := known(exponent)) is not None:
        if whole < 0:
            raise ValueError(NEGATIVE_POWER)
        return by_squaring(base, whole)
    exponent = guard(exponent, exponent >= 0, NEGATIVE_POWER)
    product = _like(base, 1)
    for bit in range(8 * base.dtype.itemsize):
        product = where((exponent >> bit) & 1, product * base, product)
        base = base * base
    return product


def _power(base: Value, exponent: Value) -> Any:
    if not _is_float(base):
        return _integer_power(base, exponent)
    number = known(exponent)
    if number == 0.5:
        return np.sqrt(base)
    if number is not None and abs(number) <= MOST_PRODUCT_POWER and number % 1 == 0:
        return by_squaring(base, int(number))
    return primitive("powf", base, exponent)


def _shift(name: str, x: Value, count: Value) -> Any:
    fits = count.astype(np.uint64) < 8 * x.dtype.itemsize
    filling = -(x < 0).astype(x.dtype) if name == "shr" else 0
    return where(fits, primitive(name, x, count.astype(np.uint32)), filling)


def _sign(x: Value) -> Any:
    unit = (x > 0).astype(x.dtype) - (x < 0)
    return where(np.isnan(x), x, unit)


def _rounding(name: str) -> Rule:
    return lambda x: primitive(name, x) if _is_float(x) else x


def _absolute(x: Value) -> Value:
    return primitive("abs", x) if x.dtype.kind in "if" else x


def _test(for_floats: Rule, otherwise: bool) -> Rule:
    return lambda x: (
        for_floats(x) if _is_float(x) else constant(x.trace, otherwise, BOOL)
    )


def _logical(name: str) -> Rule:
    return lambda *operands: primitive(name, *(it.astype(BOOL) for it in operands))


def _log_of_sum(power: Rule, scale: float) -> Rule:
    def log_of_sum(a: Value, b: Value) -> Any:
        # Each order is a smooth formula, so all derivatives are right at a tie too.
        larger, smaller = where(a < b, b, a), where(a < b, a, b)
        # Two equal infinities have no difference.
        gap = where((a == b) & np.isinf(a), 0, smaller - larger)
        return larger + np.log1p(power(gap)) * scale

    return log_of_sum


def _reciprocal(x: Value) -> Any:
    return 1 / x if _is_float(x) else _checked("div", _like(x, 1), x)


def _bit_count(x: Value) -> Value:
    count = primitive("count_ones", _absolute(x), dtype=np.dtype(np.uint32))
    return count.astype(np.uint8)


RULES: dict[np.ufunc, Rule] = {
    **{ufunc: partial(primitive, name) for ufunc, name in _INSTRUCTIONS.items()},
    np.add: _add,
    np.multiply: _either("mul", "and"),
    np.floor_divide: _floor_divide,
    np.remainder: _remainder,
    np.divmod: lambda a, b: (a // b, a % b),
    np.fmod: _fmod,
    np.power: _power,
    np.float_power: _power,
    np.square: lambda x: x * x,
    np.reciprocal: _reciprocal,
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.absolute: _absolute,
    np.sign: _sign,
    np.heaviside: lambda x, at_zero: where(x == 0, at_zero, np.maximum(_sign(x), 0)),
    np.floor: _rounding("floor"),
    np.ceil: _rounding("ceil"),
    np.trunc: _rounding("trunc"),
    np.minimum: _extreme("min", "and"),
    np.maximum: _extreme("max", "or"),
    np.fmin: _either("min", "and"),
    np.fmax: _either("max", "or"),
    np.logaddexp: _log_of_sum(np.exp, 1),
    np.logaddexp2: _log_of_sum(np.exp2, 1 / math.log(2)),
    **dict.fromkeys([np.radians, np.deg2rad], lambda x: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg], lambda x: x * (180 / math.pi)),
    np.equal: _comparison("eq"),
    np.not_equal: _comparison("ne"),
    np.less: _comparison("lt"),
    np.less_equal: _comparison("le"),
    np.greater: _comparison("lt", swapped=True),
    np.greater_equal: _comparison("le", swapped=True),
    np.isnan: _test(lambda x: x != x, False),
    np.isinf: _test(lambda x: abs(x) == math.inf, False),
    np.isfinite: _test(lambda x: abs(x) < math.inf, True),
    np.signbit: lambda x: np.copysign(1, x) < 0,
    np.logical_and: _logical("and"),
    np.logical_or: _logical("or"),
    np.logical_xor: _logical("xor"),
    np.logical_not: _logical("not"),
    np.left_shift: partial(_shift, "shl"),
    np.right_shift: partial(_shift, "shr"),
    np.bitwise_count: _bit_count,
}
