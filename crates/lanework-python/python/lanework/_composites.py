"""NumPy's functions whose own code asks for plain numbers, in terms of those that compile."""

from functools import reduce
from typing import Any

import numpy as np

from ._moves import move
from ._routines import unless_plain
from ._value import INT64, SCALARS, Rule
from ._values import as_array, expected, has_symbolic


def _operand(given: Any) -> Any:
    return given if isinstance(given, SCALARS) else as_array(given)


def _linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    like = expected(np.linspace, start, stop, int(num), endpoint, False, dtype, axis)
    start, stop = _operand(start), _operand(stop)
    gaps = num - 1 if endpoint else num
    step = (stop - start) / (gaps if gaps > 0 else np.nan)
    rows = [start + it * step if it else start + 0 * stop for it in range(num)]
    if endpoint and num > 1:
        rows[-1] = stop + 0 * start
    points: Any = np.moveaxis(np.stack([as_array(it) for it in rows]), 0, axis)
    points = (np.floor(points) if like.dtype.kind in "iu" else points).astype(
        like.dtype
    )
    return (points, step) if retstep else points


def _logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0
) -> Any:
    return np.power(base, _linspace(start, stop, num, endpoint))


def _geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    return start * np.exp(_linspace(0, np.log(stop / start), num, endpoint))


def _choose(a: Any, choices: Any) -> Any:
    spread = np.broadcast_arrays(*map(as_array, [a, *choices]))
    index, *options = map(as_array, spread)
    rows: Any = np.stack(options, -1).reshape(-1, len(options))
    # A negative index is out of bounds here.
    indices = as_array(np.where(index < 0, len(options), index)).ravel()
    return as_array([row[it] for row, it in zip(rows, indices)]).reshape(index.shape)[
        ()
    ]


def _take(
    a: Any, indices: Any, axis: Any = None, out: None = None, mode: Any = "raise"
) -> Any:
    if not has_symbolic(indices):
        return move(np.take, a, indices, axis, mode=mode)
    array: Any = as_array(a).ravel() if axis is None else as_array(a)
    axis = (axis or 0) % array.ndim
    if mode in ("wrap", "clip"):
        indices, count = as_array(indices, INT64)[()], array.shape[axis]
        indices = indices % count if mode == "wrap" else np.clip(indices, 0, count - 1)
    elif mode not in ("raise", None):
        raise ValueError(f"`mode` is 'raise', 'wrap' or 'clip', not {mode!r}")
    found = np.moveaxis(array, axis, 0)[indices]
    count = np.ndim(as_array(indices))
    return (
        np.moveaxis(found, range(count), range(axis, axis + count)) if count else found
    )


def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not (has_symbolic(shift) and np.ndim(shift) == 0):
        return move(np.roll, a, shift, axis)
    places = np.arange(np.size(a, axis)) - shift.astype(INT64)
    return _take(a, places, axis, mode="wrap").reshape(np.shape(a))


def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    """Each function sees all of `x`, so it must work number by number."""
    from ._calls import callee

    x, tests = as_array(x), as_array(condlist, np.dtype(bool))
    conditions = list(tests if tests.ndim > x.ndim else tests[None])
    if len(funclist) - len(conditions) not in (0, 1):
        raise ValueError(
            "`piecewise` takes a function for each condition, and perhaps one more"
        )
    values = [callee(it)(x[()], *args, **kw) if callable(it) else it for it in funclist]
    arms = [as_array(it, x.held) for it in (*values, 0)]
    return np.select(
        conditions[::-1], arms[: len(conditions)][::-1], arms[len(conditions)]
    )


def _filling_nan(function: Rule, filling: int) -> Rule:
    def rule(a: Any, *arguments: Any, **options: Any) -> Any:
        a = as_array(a)
        return function(np.where(np.isnan(a), filling, a), *arguments, **options)

    return rule


def _skipping_nan(ufunc: np.ufunc) -> Rule:
    return lambda a, axis=None, **options: ufunc.reduce(as_array(a), axis, **options)


def _nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = as_array(a)
    count = np.count_nonzero(~np.isnan(a), axis, keepdims=keepdims)
    mean = np.nansum(a, axis, keepdims=keepdims) / count
    return mean.astype(expected(np.mean, a).dtype)


def _nanvar(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    is_there = ~np.isnan(a := as_array(a))
    squares = abs(np.where(is_there, a - _nanmean(a, axis, keepdims=True), 0)) ** 2
    freedom = np.count_nonzero(is_there, axis, keepdims=keepdims) - ddof
    total = np.sum(squares, axis, keepdims=keepdims)
    return np.where(freedom > 0, total / freedom, np.nan).astype(total.dtype)


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = as_array(a1), as_array(a2)
    if a.shape != b.shape:
        return False
    return np.all((a == b) | np.isnan(a) & np.isnan(b) if equal_nan else a == b)


def _isin(element: Any, test_elements: Any, *, invert: bool = False, **_: Any) -> Any:
    element = as_array(element)
    matches = (element == it for it in as_array(test_elements).ravel())
    found = reduce(np.logical_or, matches, np.zeros(element.shape, bool))
    return ~found if invert else found


def _unwrap(p: Any, *, axis: int = -1, period: float = 2 * np.pi) -> Any:
    like = expected(np.unwrap, p, axis=axis, period=period)
    p, half = np.moveaxis(_operand(p), axis, -1), period / 2
    steps = np.diff(p)
    least = (steps + half) % period - half
    least = np.where((least == -half) & (steps > 0), half, least)
    shifts = np.cumsum(np.where(abs(steps) < half, 0, least - steps), -1)
    joined = np.concatenate([p[..., :1], p[..., 1:] + shifts], -1)
    return np.moveaxis(joined, -1, axis).astype(like.dtype)


def _cov(
    m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None
) -> Any:
    given = (as_array(it) for it in (m, y) if it is not None)
    rows = np.concatenate([np.atleast_2d(it if rowvar else it.T) for it in given])
    rows = rows.astype(np.result_type(rows.dtype, float))
    rows = rows - rows.mean(axis=1, keepdims=True)
    freedom = rows.shape[1] - (int(not bias) if ddof is None else ddof)
    return (rows @ rows.T.conj() / max(freedom, 0)).squeeze()[()]


def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = _cov(x, y, rowvar)
    if not np.ndim(covariance):
        return covariance / covariance
    spreads = np.sqrt(np.diag(covariance).real)
    return np.clip(covariance / spreads[:, None] / spreads, -1, 1)


def _quantile(a: Any, q: Any, axis: Any = None) -> Any:
    """By the default method, which interpolates."""
    if has_symbolic(q):
        raise TypeError("a quantile's share must be known while the function is traced")
    like = expected(np.quantile, a, q, axis)
    array: Any = as_array(a)
    ordered: Any = np.sort(
        array.ravel() if axis is None else np.moveaxis(array, axis, 0), 0
    )

    def at(share: float) -> Any:
        low, rest = divmod(share * (len(ordered) - 1), 1)
        below = ordered[int(low)]
        value = below + rest * (ordered[int(low) + 1] - below) if rest else below
        return np.where(np.isnan(ordered[-1]), np.nan, value)

    found = as_array([at(it) for it in np.ravel(q).tolist()], like.dtype)
    return found.reshape(like.shape)[()]


_RULES: dict[Rule, Rule] = {
    np.linspace: _linspace,
    np.logspace: _logspace,
    np.geomspace: _geomspace,
    np.choose: _choose,
    np.piecewise: _piecewise,
    np.nansum: _filling_nan(np.sum, 0),
    np.nancumsum: _filling_nan(np.cumsum, 0),
    np.nanprod: _filling_nan(np.prod, 1),
    np.nanmax: _skipping_nan(np.fmax),
    np.nanmin: _skipping_nan(np.fmin),
    np.nanmean: _nanmean,
    np.nanvar: _nanvar,
    np.nanstd: lambda *given, **options: np.sqrt(_nanvar(*given, **options)),
    np.fix: lambda x: np.trunc(_operand(x)),
    np.allclose: lambda *given, **options: np.all(
        np.isclose(*map(_operand, given), **options)
    ),
    np.array_equal: _array_equal,
    np.isin: _isin,
    np.unwrap: _unwrap,
    np.cov: _cov,
    np.corrcoef: _corrcoef,
    np.quantile: _quantile,
    np.percentile: lambda a, q, axis=None: _quantile(a, np.divide(q, 100), axis),
}
RULES = {it: unless_plain(it, rule) for it, rule in _RULES.items()}
RULES |= {np.take: _take, np.roll: _roll}
