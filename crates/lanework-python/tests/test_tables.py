"""Searching, interpolating and sorting within a point, beside NumPy and SciPy."""

import numpy as np
import pytest

import lanework

NODES = np.array([-2.0, -1.0, 0.0, 0.5, 1.5, 2.0, 4.0])
VALUES = np.array([1.0, -3.0, 2.0, 2.0, 0.25, 7.0, -1.0])
INSIDE = np.concatenate([NODES, [-1.5, -0.0, 1.0, 3.0], np.linspace(-1.9, 3.9, 9)])
EVERYWHERE = np.concatenate([INSIDE, [-2.5, 4.25, 9.0, np.nan]])
WITH_INFINITIES = np.concatenate([EVERYWHERE, [np.inf, -np.inf]])


@pytest.fixture
def interpolate():
    return pytest.importorskip("scipy.interpolate", reason="needs SciPy")


def assert_agree(function, *arrays, device="cpu"):
    shapes = [it.shape[1:] for it in arrays]
    found = lanework.compile(function, shapes=shapes, device=device).map(*arrays)
    with np.errstate(all="ignore"):
        wanted = list(map(np.array, zip(*map(function, *arrays))))
    for place, (mine, theirs) in enumerate(zip(found, wanted, strict=True)):
        options = {"rtol": 1e-12, "atol": 1e-12, "strict": True}
        np.testing.assert_allclose(mine, theirs, err_msg=f"result {place}", **options)


def test_searchsorted(device):
    ties = np.array([-np.inf, -1, 0, 0, 0, 1.5, 4, np.inf, np.nan, np.nan])
    long = np.linspace(-3, 5, 100_001, dtype=np.float32)

    def function(x):
        return (
            *(np.searchsorted(it, x, "right") for it in (ties, long, [1], [])),
            *(np.searchsorted(it, [x, -x]) for it in (ties, long, np.arange(4))),
            np.searchsorted(VALUES, x, sorter=np.argsort(VALUES)),
            np.sort([x, 1, x * x]).searchsorted(1.0),
            np.digitize(x, NODES),
            np.digitize(x, NODES[::-1], right=True),
        )

    assert_agree(function, WITH_INFINITIES, device=device)


def test_interp(device):
    wild = np.array([1, np.inf, np.inf, 2, np.nan, 3, -np.inf])

    def function(x):
        own = np.clip(np.nan_to_num(x), -1, 1)
        return (
            np.interp(x, NODES, VALUES),
            np.interp([x, x / 2], NODES, VALUES, left=own, right=np.nan),
            np.interp(x, NODES, wild),
            np.interp(x, [0, 1, 1, 3], [1, 2, 5, 6]),
            np.interp(x, [1], [2], 0, 3),
            np.interp(x, NODES, VALUES + 1j * NODES, right=2j),
            np.interp(x, NODES, VALUES, period=-4.25),
            np.interp(0.25, NODES + own, VALUES * own),
            np.interp(x, NODES + own, VALUES, period=4.25),
        )

    assert_agree(function, WITH_INFINITIES, device=device)


def test_a_table_may_be_an_argument(interpolate, device):
    def function(x, columns, grid):
        xp, fp = columns[:, 0], columns[:, 1]
        return (
            np.searchsorted(xp, x),
            np.digitize(x, xp[::-1]),
            np.interp(x, xp, fp, right=5),
            np.interp(x, xp, fp, period=4.25),
            interpolate.interpn((xp, xp), grid, (x, x / 2), bounds_error=False),
        )

    compiled = lanework.compile(function, shapes=[(), None, None], device=device)
    for length in (2, 7, 5000):
        xp = np.linspace(-2, 4, length)
        tables = np.stack([xp, np.sin(xp)], 1), np.broadcast_to(xp**2, (length, length))
        wanted = zip(*(function(x, *tables) for x in EVERYWHERE))
        for mine, theirs in zip(compiled.map(EVERYWHERE, *tables), wanted):
            np.testing.assert_allclose(mine, theirs, atol=1e-12)

    for function in (np.interp, lambda x, xp, fp: lanework.interpolate([x], [xp], fp)):
        compiled = lanework.compile(function, shapes=[(), None, None], device=device)
        assert np.allclose(compiled.map(NODES, NODES, VALUES), VALUES)
        for tables in ((NODES, VALUES[1:]), (NODES[:0], VALUES[:0])):
            with pytest.raises(lanework.Fault, match="value"):
                compiled.map(NODES, *tables)


def test_curves(interpolate, device):
    columns, closed = np.stack([VALUES, NODES**2]), np.append(VALUES[:-1], VALUES[0])
    cubic = interpolate.CubicSpline(NODES, VALUES)
    quintic = interpolate.make_interp_spline(NODES, columns, k=5, axis=1)
    fitted = interpolate.UnivariateSpline(NODES, VALUES, s=1)
    curves = [
        interpolate.CubicSpline(NODES, closed, bc_type="periodic"),
        interpolate.PchipInterpolator(NODES, VALUES, extrapolate=False),
        interpolate.PPoly(cubic.c, NODES[::-1]),
        interpolate.interp1d(NODES, VALUES, fill_value="extrapolate"),
        *(
            interpolate.interp1d(
                NODES, columns, it, bounds_error=False, fill_value=(1, 2)
            )
            for it in ("linear", "cubic", "nearest", "previous", "next")
        ),
    ]

    def function(x):
        number = np.nan_to_num(x)
        return (
            *(cubic(x, it) for it in range(4)),
            quintic([x, -x, 1]),
            quintic(x, 2, extrapolate=False),
            *(fitted(number, 0, it) for it in (0, "zeros", "const")),
            interpolate.splev(number, interpolate.splrep(NODES, VALUES), der=1),
            *(curve(x) for curve in curves),
        )

    plain = type(cubic).__call__
    assert_agree(function, EVERYWHERE, device=device)
    assert type(cubic).__call__ is plain


def test_grids(interpolate, device):
    generator = np.random.default_rng(0)
    axes, values = (NODES, NODES[:0:-1], NODES[:5]), generator.random((7, 6, 5))
    make = interpolate.RegularGridInterpolator
    grids = [
        make(axes, values, "linear", False, None),
        make(axes, values, "nearest", False, -1),
        make(axes, values, "cubic", False),
    ]
    surface = interpolate.RectBivariateSpline(NODES, NODES[1:], values[..., 0], ky=2)

    def function(p):
        x, y = np.nan_to_num(p[:2])
        return (
            *(grid(p) for grid in grids),
            grids[0]((x, y, 1)),
            interpolate.interpn((NODES, NODES[1:]), values, (x, y), bounds_error=False),
            interpolate.interpn((NODES,), VALUES * x, [y], bounds_error=False),
            surface(x, y),
            surface.ev(x, y, dx=1),
        )

    assert_agree(function, generator.choice(EVERYWHERE, (200, 3)), device=device)
    strict = lanework.compile(lambda x: make((NODES,), VALUES)([x]), device=device)
    with pytest.raises(lanework.Fault, match="outside") as fault:
        strict.map(EVERYWHERE)
    assert fault.value.point == len(INSIDE)


@pytest.mark.parametrize(("method", "power"), [("linear", 1), ("cubic", 2)])
def test_a_grid_gives_back_a_polynomial(method, power, device):
    def exact(x, y, z):
        return (1 + x) ** power * (2 - y) ** power + x * z**power

    axes = NODES, NODES[:4], NODES[1:]
    values = exact(*np.meshgrid(*axes, indexing="ij"))
    points = np.random.default_rng(0).choice(WITH_INFINITIES, (3, 200))
    found = lanework.compile(
        lambda *point: lanework.interpolate(point, axes, values, method), device=device
    ).map(*points)
    edges = (np.clip(x, axis[0], axis[-1]) for x, axis in zip(points, axes))
    np.testing.assert_allclose(found, exact(*edges), atol=1e-11)


@pytest.mark.parametrize(
    ("length", "dtype"), [(1, "d"), (7, "f"), (12, "b"), (70, "d")]
)
def test_sorting(length, dtype, device):
    generator = np.random.default_rng(length)
    pool = WITH_INFINITIES if dtype in "fd" else np.arange(-128, 128, 51)
    rows = generator.choice(pool, (40, length)).astype(dtype)

    def function(v):
        in_place = v.copy()
        in_place.sort()
        return in_place, v.argsort(stable=True), v.argmin(), np.argmax(v), np.median(v)

    assert_agree(function, rows, device=device)


def test_sorting_along_an_axis():
    def function(a):
        return (
            np.sort(a, axis=0),
            np.sort(a > 0, axis=None),
            np.argsort(a, kind="stable"),
            np.argmin(a),
            np.argmax(a, axis=0, keepdims=True),
            np.median(a, axis=1),
        )

    assert_agree(function, np.random.default_rng(0).choice(EVERYWHERE, (30, 3, 4)))


def test_positions_skip_nan_and_pick_along_an_axis():
    def function(a):
        return (
            np.nanargmin(a),
            np.nanargmax(a, axis=1, keepdims=True),
            np.take_along_axis(a, np.argsort(a[::-1], axis=0, stable=True), axis=0),
        )

    a = np.random.default_rng(0).standard_normal((30, 3, 4))
    a[..., 1:][a[..., 1:] > 0.5] = np.nan
    assert_agree(function, a)
    with pytest.raises(lanework.Fault, match="all numbers are NaN"):
        lanework.compile(np.nanargmin, shapes=[2]).map(np.full((1, 2), np.nan))


def test_mistakes():
    for function, message in [
        (lambda x: np.interp(x, NODES, VALUES[1:]), "same length"),
        (lambda x: np.interp(x, [], []), "no entries"),
        (lambda x: lanework.interpolate([x], [NODES], VALUES[1:]), r"\(6,\).*\(7,\)"),
        (
            lambda x: lanework.interpolate([x], [[0, 1]], [0, 1], "cubic"),
            "needs 4 nodes",
        ),
        (
            lambda x: lanework.interpolate([x], [NODES], VALUES, "square"),
            "not `square`",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            lanework.compile(function).map(INSIDE)


def test_take_at_a_symbolic_index_refuses_an_unknown_mode():
    def taken(x):
        return np.take(x, x[0].astype(int), mode="warp")

    with pytest.raises(ValueError, match="'wrap' or 'clip', not 'warp'"):
        lanework.compile(taken, shapes=[3], device="cpu").map(np.ones((1, 3)))
