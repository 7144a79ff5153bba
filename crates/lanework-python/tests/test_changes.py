"""A change in place is seen by all that would see it in CPython, or is an error."""

import textwrap
import traceback

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanework

X, N = np.array([-2.5, 0.5, 2.0]), np.array([2, 0, 1])
IMPORTS = """
    import array, collections, configparser, ctypes, decimal, hashlib, heapq, io, queue
    import numpy as np
    from fractions import Fraction
"""
REGIONS = ["if x > 0:", "for _ in range(n):"]


@pytest.fixture
def define(run_cell):
    def function(body, outside=""):
        names = run_cell(IMPORTS)
        for package, module in [("pandas", "pandas"), ("scipy", "scipy.sparse")]:
            if package in body + outside:
                pytest.importorskip(module, reason=f"needs {package}")
                run_cell(f"import {module}", names)
        run_cell(outside, names)
        return run_cell("def f(x, n):\n" + textwrap.indent(body, "    "), names)["f"]

    return function


def assert_agrees(f):
    found = lanework.compile(f).map(X, N)
    assert_array_equal(found, [f(x, n) for x, n in zip(X, N)])


LARGE = "np.zeros(50_000)"
CHANGES = [
    (LARGE, "np.put(a, 7, 1)"),
    (LARGE, "np.add.at(a, [7], 1)"),
    (LARGE, "np.add(a[7:9], 1, out=a[7:9])"),
    (LARGE, "a[7:9][0] = 1"),
    (LARGE, "a.flat[7] = 1"),
    (f"{LARGE}[::2]", "a[7:9].fill(1)"),
    ("collections.deque([1, 2])", "a.rotate()"),
    ("collections.Counter()", "a.update('k')"),
    ("[1]", "heapq.heappush(a, 0)"),
    ("io.StringIO()", "a.write('k')"),
    ("array.array('d', [1, 2])", "a.reverse()"),
    ("queue.Queue()", "a.put(1)"),
    ("queue.SimpleQueue()", "a.put(1)"),
    ("hashlib.sha256()", "a.update(b'k')"),
    ("ctypes.c_int()", "ctypes.memset(ctypes.byref(a), 1, 1)"),
    ("configparser.ConfigParser()", "a.read_dict({'k': {}})"),
    ("decimal.Context()", "a.divide(1, 3)"),
    ("np.random.PCG64(1)", "a.advance(1)"),
    ("np.poly1d([1.0, 2.0])", "a.coeffs.fill(3)"),
    ("pandas.Series([2.0, 1.0])", "a.update({0: 5.0})"),
    ("pandas.Series([2.0, 1.0])", "a.iloc[0] = 5"),
    ("pandas.DataFrame({'k': [2.0, 1.0]})", "a.loc[0, 'k'] = 5"),
    ("scipy.sparse.lil_array((2, 2))", "a.setdiag(1)"),
]


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("is_local", [False, True])
@pytest.mark.parametrize("made, change", CHANGES)
def test_a_change_that_only_some_points_make_is_refused(
    define, made, change, is_local, region
):
    body, made = f"{region}\n    {change}\nreturn x", f"a = {made}\n"
    if is_local and LARGE in made:
        # It may become a symbolic array, and then the change has its meaning.
        f = define(made + body + " + a[7]")
        try:
            return assert_agrees(f)
        except TypeError as error:
            caught = error
    else:
        f = define(made + body) if is_local else define(body, made)
        caught = pytest.raises(TypeError, lanework.compile(f).map, X, N).value
    assert "f" in [it.name for it in traceback.extract_tb(caught.__traceback__)]


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize(
    "made, read",
    [
        ("np.arange(50_000.0)", "a[n] + a[7:9].sum()"),
        ("np.broadcast_to(1.0, (10**6, 10**6))", "a[5, 5]"),
        ("Fraction(1, 4)", "float(a)"),
        ("queue.Queue()", "a.qsize()"),
        ("np.poly1d([1.0, 2.0])", "a(3.0)"),
        ("pandas.Series([2.0, np.nan], ['u', 'v'])", "a['u'] + a.sum()"),
        ("pandas.DataFrame({'k': [2.0], 'm': [1]})", "a.loc[0, 'k'] + a.m.max()"),
        ("scipy.sparse.csr_array(np.eye(2))", "a[0, 0] + a.sum() + a.max()"),
        ("scipy.interpolate.CubicSpline([0, 1, 2], [0, 1, 4])", "float(a(0.5))"),
        ("scipy.interpolate.interp1d([0, 1, 2], [0, 1, 4])", "float(a(0.5))"),
        ("scipy.stats.gamma(2)", "a.mean() + a.cdf(1.0)"),
        ("scipy.spatial.KDTree(np.eye(2))", "a.query([0, 0])[0]"),
    ],
)
def test_to_read_is_no_change(define, made, read, region):
    assert_agrees(define(f"{region}\n    x = x + {read}\nreturn x", f"a = {made}"))


def test_a_gas_of_canteras_may_be_read_but_not_changed(define):
    pytest.importorskip("cantera", reason="needs Cantera")
    gas = "import cantera\na = cantera.Solution('h2o2.yaml')\na.X = 'H2:2, O2:1'"
    assert_agrees(define("if x > 0:\n    x = a.density\nreturn x", gas))
    f = define("if x > 0:\n    a.equilibrate('HP')\nreturn x", gas)
    pytest.raises(TypeError, lanework.compile(f).map, X, N)


def test_a_long_loop_that_changes_a_large_array_is_unrolled(define):
    body = f"a = {LARGE}\nfor k in range(120):\n    np.add.at(a, [7], 1)\n    x = x + 1"
    assert_agrees(define(body + "\nreturn x + a[7]"))


def test_a_large_table_is_read_anew_after_a_change(define):
    body = "a = np.arange(50_000.0)\nx = x + a[n]\nnp.put(a, 1, 9)\nreturn x + a[n]"
    assert_agrees(define(body))


def test_a_change_is_seen_after_many_reads_though_it_is_undone(define):
    made, reads = "a = np.zeros(10**6)\n", "if x > 1:\n    x = x + a[7]\n" * 6
    body = f"{reads}if x > 0:\n    np.put(a, 7, 1)\nx = x + a[7]\nnp.put(a, 7, 0)\nreturn x"
    for f in define(body, made), define(made + body):
        with pytest.raises(TypeError, match="cannot be changed"):
            lanework.compile(f).map(X, N)
    assert_agrees(define(f"{made}{reads}np.put(a, 7, 1)\n{reads}return x"))


@pytest.mark.parametrize(
    "made",
    ["np.array([[x, 2j], [3, x * 1j], [1, 2]])", "np.ones((3, 2), np.complex64)"],
)
@pytest.mark.parametrize(
    "body",
    [
        "z.real[0, 1] = x",
        "z.imag[:] = x",
        "z.real = x",
        "z.imag += x",
        "r = z.real\nr *= x",
        "r = z.real\nz[0] = x + 5\nz[1] = r[0]",
        "r = z.imag.T\nz[0] = x * 1j\nz[1] = r[:, 0]\nr[0, 2] = x",
        "r = np.flip(np.imag(z), axis=0)\nr[0] = x",
        "z.real.flat[3] = x",
        "z.real.ravel()[3] = 7",
        "z.imag[[0, 2]] = x",
        "z.imag[z.real > 1] = x",
        "z.real[n, 1] = x",
        "z[n].imag[0] = x",
        "z[n] = z.imag[2 - n] + x",
        "np.multiply(z.real, x, out=z.imag)",
        "z.real, z.imag = z.imag + x, z.real.copy()",
        "for row in z.imag:\n    row[0] = x",
        "r = z.real\nif x > 0:\n    r[0] = 9",
        "r = z.imag\nfor k in range(n):\n    r[k] += x\n    r += 1",
        "r = (z * x).real\nif x > 0:\n    r = -r\nr[0] = 1\nz = z + r",
    ],
)
def test_the_parts_of_a_complex_array_are_views(define, made, body):
    assert_agrees(define(f"z = {made}\n{body}\nreturn z"))
