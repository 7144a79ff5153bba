"""NumPy is the oracle for the values and the types of every operation."""

import itertools
import operator

import numpy as np
import pytest

import lanework

ORDINARY = [0.3, -0.7, 1.0, -1.0, 2.5, -3.5, 7.0, 1e-9, 40.0]
FLOATS = [*ORDINARY, 0.0, -0.0, np.inf, -np.inf, np.nan]
COMPLEX = [
    complex(a, b) for a in (0.3, -2.5, 1e-9, 0) for b in (0.7, -3, 1e-9, 0, -0.0)
]
COMPLEX = [z for z in COMPLEX if z]
DTYPES = (
    "bool int8 uint8 int32 int64 uint64 float32 float64 complex64 complex128".split()
)
LACKING = "matmul vecdot matvec vecmat isnat"
UFUNCS = {it for it in vars(np).values() if isinstance(it, np.ufunc)}
UFUNCS = sorted({it.__name__ for it in UFUNCS} - set(LACKING.split()))
UNORDERED = "less less_equal greater greater_equal minimum maximum fmin fmax".split()
DIVISIONS = ["floor_divide", "remainder", "fmod", "divmod", "reciprocal"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = [n for n in (0, 1, 2, 7, 64, -1, -3) if n >= limits.min]
        return np.array([*small, limits.min, limits.max], dtype)
    return np.array({"b": [False, True], "f": FLOATS, "c": COMPLEX}[dtype.kind], dtype)


def operands(name, dtypes):
    """Every combination of samples, but for those that fault."""
    columns = [grid.ravel() for grid in np.meshgrid(*map(samples, dtypes))]
    last, kind = columns[-1], np.result_type(*dtypes).kind
    keep = np.ones(len(last), bool)
    if kind in "biu" and name in DIVISIONS:
        keep = (last != 0) & ((last != -1) | (columns[0] > -100))
    if kind in "biu" and name == "power":
        keep = last >= 0
    # All have one length, so that one function takes every type.
    return [np.resize(column[keep], 400) for column in columns]


def assert_same(found, expected):
    if expected.dtype == np.float16:
        assert found.dtype == np.float32
        is_normal = (abs(expected) > 1e-4) & np.isfinite(expected)
        np.testing.assert_allclose(found[is_normal], expected[is_normal], rtol=2e-3)
        return
    assert found.dtype == expected.dtype
    if found.dtype.kind not in "fc":
        np.testing.assert_array_equal(found, expected)
        return
    epsilon = np.finfo(found.dtype).eps
    slack = 8 * epsilon if found.dtype.kind == "c" else np.finfo(found.dtype).tiny
    np.testing.assert_allclose(found, expected, rtol=200 * epsilon, atol=slack)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def check(function, cases, device):
    """`function` of each list of arrays, as one compiled function."""

    def all_cases(*numbers):
        numbers = iter(numbers)
        calls = (function(*(next(numbers) for _ in case)) for case in cases)
        return tuple(itertools.chain(*map(as_tuple, calls)))

    arrays = list(itertools.chain(*cases))
    compiled = lanework.compile(
        all_cases, device=device, float_mode="strict", fuse=False
    )
    for found, expected in zip(compiled.map(*arrays), all_cases(*arrays), strict=True):
        assert_same(found, expected)


def is_defined(ufunc, dtypes):
    try:
        ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout))
    except TypeError:
        return False
    kind = np.result_type(*dtypes).kind
    return not (kind == "c" and ufunc.__name__ in UNORDERED) and (
        (ufunc, kind) != (np.add, "b")
    )


@pytest.mark.parametrize("name", UFUNCS)
def test_a_ufunc_gives_what_numpy_gives(name, device):
    ufunc = getattr(np, name)
    signatures = [[np.dtype(dtype)] * ufunc.nin for dtype in DTYPES]
    if ufunc.nin == 2:
        mixed = ["int64 uint64", "uint64 int8", "int32 float32", "bool int8"]
        signatures += [list(map(np.dtype, pair.split())) for pair in mixed]
    if name == "ldexp":
        signatures = [
            [x, np.dtype(n)] for x, _ in signatures for n in ("int8", "int64")
        ]
    if name == "spacing":
        # That of a float16 is not that of the float32 that stands for it.
        signatures = [dtypes for dtypes in signatures if dtypes[0].itemsize > 1]
    defined = [dtypes for dtypes in signatures if is_defined(ufunc, dtypes)]
    check(ufunc, [operands(name, dtypes) for dtypes in defined], device)


@pytest.mark.parametrize(
    "number", [3, -2, 0.5, 2.0, 1.7, 1 - 2j, np.float32(3), np.int64(2)]
)
def test_constants_and_parameters_promote_as_in_numpy(number, device):
    arrays = [np.array([1, 2, 5], dtype) for dtype in ("int8", "float32", "complex64")]

    def function(c, *xs):
        results = [op(x, c) for x in xs for op in (operator.mul, operator.truediv)]
        results += [c - x for x in xs] + [(c * c + 1) * x for x in xs]
        return (
            *results,
            *(x**c for x in xs[1:]),
            *(np.where(x == 2, x, c) for x in xs),
        )

    expected = function(number, *arrays)
    constant = lanework.compile(lambda *xs: function(number, *xs), device=device)
    parameter = lanework.compile(function, device=device)
    for results in constant.map(*arrays), parameter.map(number, *arrays):
        for found, wanted in zip(results, expected, strict=True):
            assert_same(found, wanted)


def test_operators_are_ufuncs_from_both_sides():
    names = (
        "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le eq ne"
    )
    binary = [getattr(operator, name) for name in names.split()] + [divmod]

    def function(x):
        results = [op(a, b) for op in binary for a, b in [(x, 5), (9, x)]]
        return (*itertools.chain(*map(as_tuple, results)), -x, +x, ~x, abs(-x), x < 300)

    check(function, [[np.array([1, 2, 3, 7], np.int8)]], "cpu")


def test_an_integer_that_does_not_fit_is_refused():
    small = np.array([1], np.int8)
    with pytest.raises(OverflowError, match="300 does not fit int8"):
        lanework.compile(lambda x: x + 300).map(small)
    with pytest.raises(lanework.Fault, match="does not fit int8"):
        lanework.compile(operator.add).map(small, 300)


@pytest.mark.parametrize(
    "function",
    [
        lambda v: np.clip(v, -0.5, 0.5) + np.clip(v[0], min=0) + v.clip(max=0.1),
        lambda v: np.select([v < -0.5, v < 0.5], [-v, v * v], 9),
        lambda v: np.round(v, 1) + np.round(100 * v[0], -1) + np.sinc(v),
        lambda v: np.angle(v + 1j * v[0]) + (v * 1j).imag + np.real(v[1] + 2j),
        lambda v: np.linalg.norm(v * (1 + 2j)) + np.linalg.norm(v, 1),
        lambda v: np.cross(v, v[::-1]) + v @ np.outer(v, [1, 2, 3]) + np.dot(v, v),
        lambda v: np.array([[1.0, 2, 3], [4, 5, 6]]) @ v * np.vdot(v + 1j, v),
        lambda v: (v > 0).sum() + (v > 0).any().astype(int) + (v > 0).all(),
        lambda v: v.max() + np.outer(v, v).min() + v.mean() + v.prod() + np.cumsum(v),
        lambda v: np.std(v + 1j * v[::-1]) + np.var(v, ddof=1) + np.mean(v > 0),
        lambda v: np.polyval([1, 2, 3], v[0]) + np.sin(np.array([v[0], v[1]])),
        lambda v: np.exp(np.stack([v[0], 1.0])) + np.concatenate([v, v])[2:4],
        lambda v: (10 * v).astype(np.int32) // 3 + np.einsum("i,i", v, v),
        lambda v: np.trace(np.triu(np.kron(v, v).reshape(3, 3))) + np.diag(v)[1],
        lambda v: np.zeros_like(v) + np.full_like(v, 0.5) + np.ones_like(v[0]),
        lambda v: np.diff(np.append(v, 2.0)) + np.roll(v, 1) + np.ptp(v) + v.std(),
    ],
)
def test_arrays_of_one_point_act_as_numpys(function):
    points = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    found = lanework.compile(function, shapes=[3]).map(points)
    assert_same(found, np.array([function(point) for point in points]))


@pytest.mark.parametrize(
    "function",
    [
        lambda z: np.array([z, 2 * z]).imag,
        lambda z: np.array([[z, 0], [0, z]]).real,
        lambda z: np.linalg.norm([z, 1]),
        lambda z: np.imag([z, z]),
    ],
)
def test_complex_numbers_never_pass_for_real_objects(function):
    assert_same(lanework.compile(function).map([3 + 4j]), np.array([function(3 + 4j)]))


def test_stacked_complex_numbers_stay_complex():
    def function(z):
        matrix = np.stack([np.stack([z, 0]), np.stack([1, 2 * z])])
        matrix[0, 1] = z * z
        return (
            matrix.imag @ np.stack([z, 1j])
            + np.linalg.norm(matrix[0])
            + np.dot(matrix, [z, 1])
        )

    assert_same(
        lanework.compile(function).map([3 + 4j]),
        np.array([function(np.complex128(3 + 4j))]),
    )
