"""Lines of everyday NumPy and SciPy, each against the same line on plain numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lanework

# `x` is a number, `v` and `w` have four, `M` is 4 × 4, and `gaps` has a NaN.
OF_NUMPY = """np.gradient(v); np.gradient(v, x, edge_order=2); np.gradient(M, [0, 1, 3, 4], axis=1); np.gradient(M)[0]
np.linspace(0, x, 5); np.linspace(v, 2, 3, endpoint=False, axis=1); np.logspace(0, x, 3); np.geomspace(2, x, 3)
np.percentile(v, 30); np.quantile(M, [0.2, 1], axis=1); np.quantile(gaps, 0); np.cov(M); np.cov(v, w, ddof=0); np.corrcoef(M, rowvar=False)
np.nansum(gaps); np.nanprod(gaps); np.nanmax(gaps); np.nanmin(gaps); np.nanmean(gaps); np.nanstd(gaps, ddof=1); np.nanvar(M * gaps[1], 0)
np.allclose(v, w, atol=0.5); np.array_equal(v > 0.9, w > 0.9); np.isin((v * 3).astype(int), [0, 2])
np.piecewise(v, [v < 0.5, v < 0.2], [np.sin, lambda u: u * u, 3]); np.piecewise(x, x < 0.5, [2])
np.choose(int(x * 3), [1.0, 2, x]); np.choose((v > 0.5).astype(int), [w, 7]); M.take(np.argsort(w)[:2], axis=1); np.take(v, [0, 2])
np.roll(v, int(x * 9) - 4); np.roll(M, int(x * 4), 1); np.roll(M, int(x * 4)); np.roll(v, 1); v.take(int(x * 9) - 3, mode='clip')
np.unwrap(9 * v); np.unwrap(M, axis=0, period=0.5); np.nancumsum(gaps); np.fix(9 * v - 4); x.view(np.int64) >> 52; np.where(x > 0.5, x, 0)[()]; len(v[v > 0.5])
np.fft.fft(v); np.fft.irfft(np.fft.rfft(v) * 2j); np.fft.ifft2(M * 1j + x); np.fromiter((2 * u for u in v), float)
np.divide(v, w, out=np.zeros_like(v), where=w > 0.5); np.sum(v, where=w > 0.5); np.max(M, 0, where=w > 0.5, initial=0.2)
v[v > 0.5].sum(); np.sum(x * M[M > 0.5] ** 2); M[M > x / 2].min(); np.mean(M[M > x / 2]); v[v > 0.5].size; np.ravel([x, v[0]])"""
OF_SCIPY = """special.softmax(M, 0); special.log_softmax(900 * v); special.logsumexp(900 * v); special.logsumexp(M, 1, b=w)
special.comb(9, (v * 12).astype(int)); special.rel_entr(v, w); special.chdtr(3, x); special.chdtrc(3, x); special.zeta(1 + x, v)
sparse.csr_array(np.tri(4)) @ v; sparse.diags([1.0, -2], [0, 1], (3, 4)).dot(M * 1j); sparse.csc_matrix(np.tri(4)) * v"""


def lines(text):
    return text.replace("\n", "; ").split("; ")


def check(line, run_cell, **modules):
    text = f"f = lambda x, v, w, M, gaps: {line}"
    f, random = run_cell(text, {"np": np, **modules})["f"], np.random.default_rng(0)
    shapes = [(), (4,), (4,), (4, 4), (4,)]
    points = [random.random((5, *shape)) for shape in shapes]
    points[-1][1:, 2] = np.nan
    expected = np.array([f(*point) for point in zip(*points)])
    found = lanework.compile(f, shapes=shapes).map(*points)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-14, strict=True)


@pytest.mark.parametrize("line", lines(OF_NUMPY))
def test_a_line_of_numpy(line, run_cell):
    check(line, run_cell)


@pytest.mark.parametrize("line", lines(OF_SCIPY))
def test_a_line_of_scipy(line, run_cell):
    special = pytest.importorskip("scipy.special", reason="needs SciPy")
    check(line, run_cell, special=special, sparse=pytest.importorskip("scipy.sparse"))


def test_a_mask_stores_what_an_equal_one_has_picked():
    def f(v, limit):
        out = np.zeros(3)
        out[v > 0] = np.log(v[v > 0]) * v[v > limit]
        out[v < 2] += 1
        return out

    compiled, v = lanework.compile(f, shapes=[3, ()]), np.array([-1.0, 1.5, 3])
    assert_allclose(compiled(v, 0.5), f(v, 0.5))
    with pytest.raises(lanework.Fault, match="must be equal"):
        compiled(v, 2.0)
    with pytest.raises(lanework.Fault, match="picks no number"):
        lanework.compile(lambda v: v[v > 9].max(), shapes=[3])(v)
    for wrong in (lambda v: v[v > 0], lambda v: v[v > 0][0], lambda v: v[v > 0] + v):
        with pytest.raises(TypeError, match="no fixed shape"):
            lanework.compile(wrong, shapes=[3])(v)


def test_what_a_mask_has_picked_goes_through_branches_and_loops():
    def f(v, rounds):
        picked, total = v[v > 0], 0.0
        for _ in range(rounds):
            picked *= 2
            total += picked.sum()
            if total > 10:
                picked = v[v < 2]
        return total + picked.max()

    v = np.array([-1.0, 1.5, 3])
    found = lanework.compile(f, shapes=[3, ()]).map(v, np.arange(5))
    assert_allclose(found, [f(v, rounds) for rounds in range(5)])


def test_a_number_passes_through_code_for_arrays():
    def f(x):
        x = np.asarray(x)
        out, total = np.zeros_like(x), np.zeros_like(x)
        out[x > 0] = np.log(x[x > 0])
        for _ in range(int(x)):
            total = total + out
        return total if x > 2 else out

    points = [-1.0, 1.5, 3.0]
    assert_allclose(lanework.compile(f).map(points), list(map(f, points)))


def test_stores_through_repeated_indices_and_through_what_is_no_copy():
    def f(v):
        a, bins = v * 1, np.zeros(3)
        a.astype(float, copy=False)[0] = 7
        a.conj()[1] += 1
        np.add.at(bins, v.astype(int), a)
        np.maximum.at(a, [2, 2], v[:2] * 9)
        return np.append(a, bins)

    v = np.array([0.5, 2.5, 0.25])
    assert_allclose(lanework.compile(f, shapes=[3])(v), f(v))


def test_a_mean_that_numpy_would_round_is_not_truncated():
    with pytest.raises(TypeError, match="`pad` cannot be compiled"):
        lanework.compile(lambda v: np.pad(v, 1, "mean"), shapes=[2])([1, 2])


def test_no_try_waits_in_vain_for_an_error_of_arithmetic():
    def f(x):
        try:
            with np.errstate(all="raise"):
                return np.log(x)
        except FloatingPointError:
            return -99.0

    with pytest.raises(TypeError, match="raises no `FloatingPointError`"):
        lanework.compile(f)(-1.0)


def test_a_function_of_scipy_that_cannot_be_compiled_is_named():
    optimize = pytest.importorskip("scipy.optimize", reason="needs SciPy")
    root = lanework.compile(lambda a: optimize.brentq(lambda x: x * x - a, 0, 3))
    with pytest.raises(TypeError, match="`scipy.optimize.brentq` cannot be compiled"):
        root(2.0)


def test_a_function_of_scipy_can_be_compiled_itself():
    special = pytest.importorskip("scipy.special", reason="needs SciPy")
    v = np.array([0.5, 900.0])
    assert_allclose(lanework.compile(special.logsumexp, shapes=[2])(v), 900)
