"""The objects of `scipy.interpolate`, called on symbolic numbers.

SciPy has fitted them, and their knots and coefficients become tables.
"""

import math
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np

from ._routines import one_if, trace_for, trace_in
from ._tables import Table, at_each, constants
from ._trace import Trace
from ._value import FLOAT64, Rule, Value
from ._values import as_array

# Along one axis: the first node that counts, and the weights from there on.
Stencil = tuple[Any, list[Any]]

_OUTSIDE = "a point is outside the range of the interpolation"


def _weighted(
    table: Table, stencils: Sequence[Stencil], outer: tuple[Any, ...] = ()
) -> Any:
    if not stencils:
        return table[outer]
    (first, weights), *inner = stencils
    terms = (
        it * _weighted(table, inner, (*outer, first + k))
        for k, it in enumerate(weights)
    )
    return reduce(np.add, terms)


class _Knots:
    """The B-splines of one degree along one axis."""

    def __init__(self, trace: Trace, knots: Any, degree: int) -> None:
        self.table, self.degree = Table(trace, knots), int(degree)
        self.count = len(knots) - self.degree - 1
        self.ends = knots[self.degree], knots[self.count]
        spans = np.flatnonzero(np.diff(knots[self.degree : self.count + 1]))
        self.cells = self.degree + int(spans[0]), self.degree + int(spans[-1])

    def stencil(self, x: Value, derivative: int) -> Stencil:
        """By de Boor's recurrence, whose last rounds take the derivatives."""
        degree, cell = self.degree, self.table.cell(x, *self.cells)
        knots = {it: self.table[cell + it] for it in range(1 - degree, degree + 1)}
        weights = [np.where(x == x, float(derivative <= degree), x)]
        for level in range(1, degree + 1):
            raised: list[Any] = []
            for k, weight in enumerate(weights, 1):
                low, high = knots[k - level], knots[k]
                is_slope = level > degree - derivative
                falls, rises = (-level, level) if is_slope else (high - x, x - low)
                share = weight / (high - low)
                falling = raised.pop() + share * falls if raised else share * falls
                raised += [falling, share * rises]
            weights = raised
        return cell - degree, weights


def _order(derivative: Any) -> int:
    if derivative < 0:
        raise ValueError("the order of a derivative cannot be negative")
    return int(derivative)


def _is_inside(x: Value, ends: Sequence[Any]) -> Any:
    return (x >= ends[0]) & (x <= ends[-1])


def _demand(y: Any, holds: Value) -> Any:
    return y * one_if(holds.trace, holds, _OUTSIDE)


def _along(axis: int, x: Any, y: Any) -> Any:
    """The axes of `x` stand where the data's own axis stood."""
    count = np.ndim(x)
    if axis == 0 or count == 0:
        return y
    return np.moveaxis(y, range(count), range(axis, axis + count))


def _extended(curve: Any, x: Any, extrapolate: Any, ends: Any, inside: Rule) -> Any:
    """For the classes that have `extrapolate` and `axis`."""
    extrapolate = curve.extrapolate if extrapolate is None else extrapolate

    def one(x: Value) -> Any:
        if extrapolate == "periodic":
            return inside(ends[0] + (x - ends[0]) % (ends[1] - ends[0]))
        y = inside(x)
        return y if extrapolate else np.where(_is_inside(x, sorted(ends)), y, np.nan)

    return _along(curve.axis, x, at_each(one, trace_for(x), x, FLOAT64))


def _polynomials(curve: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    trace, pieces = trace_for(x), curve.derivative(_order(nu)) if nu else curve
    sign = 1.0 if curve.x[0] <= curve.x[-1] else -1.0
    breaks, terms = Table(trace, sign * curve.x), Table(trace, pieces.c.swapaxes(0, 1))

    def inside(x: Value) -> Any:
        cell = breaks.cell(sign * x)
        offset, (highest, *others) = x - sign * breaks[cell], terms[cell]
        y = reduce(lambda total, term: total * offset + term, others, highest)
        return y if others else np.where(x == x, y, np.nan)

    return _extended(curve, x, extrapolate, curve.x[[0, -1]], inside)


def _bernstein(curve: Any, *arguments: Any, **options: Any) -> Any:
    powers = import_module("scipy.interpolate").PPoly.from_bernstein_basis(curve)
    return _polynomials(powers, *arguments, **options)


def _spline(curve: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    trace = trace_for(x)
    knots, terms = _Knots(trace, curve.t, curve.k), Table(trace, curve.c)

    def inside(x: Value) -> Any:
        return _weighted(terms, [knots.stencil(x, _order(nu))])

    return _extended(curve, x, extrapolate, knots.ends, inside)


def _splev(x: Any, tck: Any, der: int = 0, ext: Any = 0) -> Any:
    if hasattr(tck, "tck"):
        return _spline(tck, x, der, ext == 0)
    if np.ndim(tck[1]) > 1:
        return [_splev(x, (tck[0], terms, tck[2]), der, ext) for terms in tck[1]]
    trace, names = trace_for(x), ["extrapolate", "zeros", "raise", "const"]
    knots, terms = _Knots(trace, tck[0], tck[2]), Table(trace, tck[1])
    if (mode := names[ext] if ext in range(4) else ext) not in names:
        raise ValueError(f"there is no extrapolation {ext!r}")

    def one(x: Any) -> Any:
        is_outside = (x < knots.ends[0]) | (x > knots.ends[1])
        # FITPACK extrapolates a derivative in that mode.
        x = np.clip(x, *knots.ends) if mode == "const" and der == 0 else x
        y = _weighted(terms, [knots.stencil(x, _order(der))])
        if mode == "raise":
            return _demand(y, ~is_outside)
        return np.where(is_outside, 0.0, y) if mode == "zeros" else y

    return at_each(one, trace, x, FLOAT64)


def _fitted(curve: Any, x: Any, nu: int = 0, ext: Any = None) -> Any:
    return _splev(x, curve._eval_args, nu, curve.ext if ext is None else ext)


def _product(trace: Trace, axes: Sequence[_Knots], terms: Any, orders: Any) -> Rule:
    """The spline of several axes, as a function of a number for each."""
    table = Table(trace, terms, len(axes))
    orders = [0] * len(axes) if orders is None else list(map(_order, orders))
    if len(orders) != len(axes):
        raise ValueError(f"the spline has {len(axes)} axes, not {len(orders)}")

    def at(*point: Value) -> Any:
        return _weighted(table, list(map(_Knots.stencil, axes, point, orders)))

    return at


def _axes_of(trace: Trace, spline: Any) -> list[_Knots]:
    return [_Knots(trace, knots, degree) for knots, degree in zip(spline.t, spline.k)]


def _points(xi: Any, count: int) -> Any:
    """As SciPy takes them: with a last axis of coordinates, or as a tuple of those."""
    if isinstance(xi, tuple) and len(xi) > 1:
        xi = np.stack(np.broadcast_arrays(*map(as_array, xi)), axis=-1)
    else:
        xi = as_array(xi[0] if isinstance(xi, tuple) else xi)
        xi = xi.reshape(-1, count) if xi.ndim == 1 else xi
    if xi.shape[-1:] != (count,):
        raise ValueError(
            f"the grid has {count} axes, and the points the shape {xi.shape}"
        )
    return xi


def _tensor(spline: Any, xi: Any, *, nu: Any = None, extrapolate: Any = None) -> Any:
    trace = trace_for(xi)
    axes, xi = _axes_of(trace, spline), as_array(xi)
    inside = _product(trace, axes, spline.c, nu)

    def one(*point: Value) -> Any:
        if spline.extrapolate if extrapolate is None else extrapolate:
            return inside(*point)
        tests = [_is_inside(x, axis.ends) for x, axis in zip(point, axes)]
        return np.where(reduce(np.logical_and, tests), inside(*point), np.nan)

    if xi.shape[-1:] != (len(axes),):
        raise ValueError(f"the spline has {len(axes)} axes, and the points {xi.shape}")
    return at_each(one, trace, xi, FLOAT64, axes=1)


def _surface(
    spline: Any, x: Any, y: Any, dx: int = 0, dy: int = 0, grid: bool = True
) -> Any:
    trace = trace_for(x, y)
    axes = [_Knots(trace, *it) for it in zip(spline.get_knots(), spline.degrees)]
    terms = spline.get_coeffs().reshape([axis.count for axis in axes])
    inside = _product(trace, axes, terms, (dx, dy))

    def one(*point: Value) -> Any:
        return inside(*(np.clip(x, *axis.ends) for x, axis in zip(point, axes)))

    x, y = as_array(x), as_array(y)
    points = _points((x.reshape(-1, 1), y.ravel()) if grid else (x, y), 2)
    return at_each(one, trace, points, FLOAT64, axes=1)


def _local(nodes: Table, x: Value, method: str) -> Stencil:
    cell = nodes.cell(x)
    share = (x - nodes[cell]) / (nodes[cell + 1].astype(FLOAT64) - nodes[cell])
    share = np.where(nodes.length == 1, x * 0, share)
    if method == "linear":
        return cell, [1 - share, share]
    return cell + (share > 0.5).astype(int), [np.where(x == x, 1.0, x)]


def _on_grid(
    xi: Any, grid: Sequence[Table], inside: Rule, is_strict: bool, fill: Any
) -> Any:
    ends = [(axis[0], axis[axis.length - 1]) for axis in grid]

    def one(*point: Value) -> Any:
        y, is_inside = (
            inside(*point),
            reduce(np.logical_and, map(_is_inside, point, ends)),
        )
        if is_strict:
            return _demand(y, is_inside)
        has_nan = reduce(np.logical_or, map(np.isnan, point))
        return y if fill is None else np.where(is_inside | has_nan, y, fill)

    return at_each(one, grid[0].trace, _points(xi, len(grid)), FLOAT64, axes=1)


def _nearby(grid: Sequence[Table], values: Any, method: str) -> Rule:
    table = Table(grid[0].trace, values, len(grid))
    checked = table.checked_against(grid)

    def at(*point: Value) -> Any:
        stencils = [_local(axis, x * checked, method) for axis, x in zip(grid, point)]
        return _weighted(table, stencils)

    return at


def _regular(interpolator: Any, xi: Any, method: Any = None, *, nu: Any = None) -> Any:
    trace, method = trace_for(xi), method or interpolator.method
    grid = [Table(trace, it) for it in interpolator.grid]
    if method in ("linear", "nearest") and nu is None:
        inside = _nearby(grid, interpolator.values, method)
    elif method in ("slinear", "cubic", "quintic"):
        same = interpolator
        if method != interpolator.method:
            same = type(interpolator)(interpolator.grid, interpolator.values, method)
        inside = _product(trace, _axes_of(trace, same._spline), same._spline.c, nu)
    else:
        raise TypeError(f"the method {method!r} cannot be compiled with these options")
    return _on_grid(
        xi, grid, inside, interpolator.bounds_error, interpolator.fill_value
    )


def _interpn(
    points: Any,
    values: Any,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = math.nan,
) -> Any:
    xi = _points(xi, len(points))
    if trace_in(points, values) is None:
        make = import_module("scipy.interpolate").RegularGridInterpolator
        axes, options = map(constants, points), (method, bounds_error, fill_value)
        return _regular(make(tuple(axes), constants(values), *options), xi)
    if method not in ("linear", "nearest"):
        raise TypeError(
            f"the method {method!r} needs a constant table; use `lanework.interpolate`"
        )
    trace = trace_for(points, values)
    grid = [Table(trace, it) for it in points]
    inside = _nearby(grid, values, method)
    rises = reduce(np.logical_and, (it[0] <= it[it.length - 1] for it in grid))
    one = one_if(trace, rises, "an axis of the grid does not rise")
    return _on_grid(xi, grid, inside, bounds_error, fill_value) * one


def _legacy(curve: Any, x: Any) -> Any:
    """`interp1d`, which SciPy no longer changes."""
    trace, kind = trace_for(x), curve._kind
    nodes, shape = Table(trace, curve.x), np.delete(curve.y.shape, curve.axis).tolist()
    values = np.moveaxis(curve.y, curve.axis, 0)

    def inside(x: Value) -> Any:
        if kind == "spline":
            y = _spline(curve._spline, x).reshape(shape)[()]
            return y * np.nan if curve._spline.k > 1 and np.isnan(values).any() else y
        if kind == "linear":
            return _nearby([nodes], values, kind)(x)
        if kind in ("previous", "next"):
            found = nodes.search(x) if kind == "next" else nodes.search(x, "right") - 1
            return Table(trace, values)[np.clip(found, 0, nodes.length - 1)]
        return Table(trace, values)[Table(trace, curve.x_bds).search(x, curve._side)]

    def one(x: Value) -> Any:
        y, below, above = inside(x), x < curve.x[0], x > curve.x[-1]
        if curve._extrapolate:
            return y
        if curve.bounds_error:
            return _demand(y, ~(below | above))
        y = np.where(below, np.resize(curve._fill_value_below, shape), y)
        return np.where(above, np.resize(curve._fill_value_above, shape), y)

    return _along(curve.axis, x, at_each(one, trace, x, FLOAT64))


FUNCTIONS: dict[str, Rule] = {"interpn": _interpn, "splev": _splev}
# What a call of an instance does, by the name of its class.
CALLS: dict[str, Rule] = {
    "PPoly": _polynomials,
    "BPoly": _bernstein,
    "BSpline": _spline,
    "UnivariateSpline": _fitted,
    "NdBSpline": _tensor,
    "BivariateSpline": _surface,
    "RegularGridInterpolator": _regular,
    "interp1d": _legacy,
}
