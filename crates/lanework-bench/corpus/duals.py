"""Sparse dual numbers, with the operations that the kinetics take."""

from __future__ import annotations

from .function import Namespace, Number

# By each variable, unless that derivative is known to be zero.
Slopes = dict[int, Number]


def scaled(slopes: Slopes, factor: Number) -> Slopes:
    return {i: factor * slope for i, slope in slopes.items()}


def added(a: Slopes, b: Slopes) -> Slopes:
    return a | {i: a[i] + slope if i in a else slope for i, slope in b.items()}


def subtracted(a: Slopes, b: Slopes) -> Slopes:
    return a | {i: a[i] - slope if i in a else -slope for i, slope in b.items()}


class Dual:
    __slots__ = ("slopes", "value")

    def __init__(self, value: Number, slopes: Slopes) -> None:
        self.value, self.slopes = value, slopes

    def chain(self, value: Number, slope: Number) -> Dual:
        """A function of this number, which has that value and slope here."""
        return Dual(value, scaled(self.slopes, slope))

    def __add__(self, other: Number) -> Dual:
        if not isinstance(other, Dual):
            return Dual(self.value + other, self.slopes)
        return Dual(self.value + other.value, added(self.slopes, other.slopes))

    def __neg__(self) -> Dual:
        return Dual(-self.value, subtracted({}, self.slopes))

    def __sub__(self, other: Number) -> Dual:
        if not isinstance(other, Dual):
            return Dual(self.value - other, self.slopes)
        return Dual(self.value - other.value, subtracted(self.slopes, other.slopes))

    def __rsub__(self, other: float) -> Dual:
        return -self + other

    def __mul__(self, other: Number) -> Dual:
        if not isinstance(other, Dual):
            return self if other == 1 else self.chain(self.value * other, other)
        return Dual(
            self.value * other.value,
            added(scaled(self.slopes, other.value), scaled(other.slopes, self.value)),
        )

    def __truediv__(self, other: Dual | float) -> Dual:
        return self * (1 / other)

    def __rtruediv__(self, other: float) -> Dual:
        inverse = 1 / self.value
        return self.chain(other * inverse, -other * inverse * inverse)

    def __le__(self, other: float) -> Number:
        return self.value <= other

    __radd__, __rmul__ = __add__, __mul__


class DualMath:
    """A namespace of math functions, lifted to dual numbers."""

    def __init__(self, xp: Namespace) -> None:
        self.xp = xp

    def exp(self, x: Dual) -> Dual:
        value = self.xp.exp(x.value)
        return x.chain(value, value)

    def log(self, x: Dual) -> Dual:
        return x.chain(self.xp.log(x.value), 1 / x.value)

    def where(self, condition: Number, a: Dual, b: Dual) -> Dual:
        value = self.xp.where(condition, a.value, b.value)
        slopes = {
            i: self.xp.where(condition, a.slopes.get(i, 0.0), b.slopes.get(i, 0.0))
            for i in a.slopes | b.slopes
        }
        return Dual(value, slopes)
