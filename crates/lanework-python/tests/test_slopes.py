"""First and second derivatives of special functions, against mpmath, where formulas cancel or have a special case."""

import mpmath as mp
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import lanework
from lanework import grad, special

scipy = pytest.importorskip("scipy.special")
X = sympy.Symbol("x")


def lower_gamma(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def upper_gamma(a, x):
    return mp.gammainc(a, x, regularized=True)


def lower_beta(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def scaled_i(order, x):
    return mp.besseli(order, x) * mp.exp(-abs(x))


def scaled_k(order, x):
    return mp.besselk(order, x) * mp.exp(x)


# The function, its true values, the operand that is varied, and some points.
BY_SHAPES = [
    (special.gamma_p, lower_gamma, 0, [(0.5, 0.25), (3, 5), (40, 2), (900, 925)]),
    (special.gamma_q, upper_gamma, 0, [(0.25, 2), (2, 40), (7, 1)]),
    (special.beta_inc, lower_beta, 0, [(0.5, 0.25, 0.5), (200, 300, 0.375)]),
    (special.beta_inc, lower_beta, 1, [(2, 3, 0.75), (30, 0.5, 0.25)]),
    (special.bessel_j, mp.besselj, 0, [(0, 1), (-2.5, 30), (20, 3)]),
    (special.bessel_y, mp.bessely, 0, [(0.25, 0.125), (7.5, 9)]),
    (special.bessel_i, mp.besseli, 0, [(0, 0.5), (-1.5, 2), (30, 10)]),
    (special.bessel_ke, scaled_k, 0, [(1.5, 0.125), (12.25, 200)]),
    (special.assoc_laguerre, mp.laguerre, 1, [(5, 0.5, 3), (30, 2, 1)]),
    (special.gegenbauer, mp.gegenbauer, 1, [(4, 1, 0.25), (25, 0.5, -0.875)]),
    (special.jacobi, mp.jacobi, 2, [(6, 0.5, -0.5, 0.25)]),
]
BY_ARGUMENTS = [
    (np.tanh, mp.tanh, 0, [[0.5], [-9], [25]]),
    (lambda x: np.tanh(x + 1j).real, lambda x: mp.tanh(x + 1j), 0, [[0.5], [-20]]),
    (lambda x: np.tan(1 + 1j * x).real, lambda x: mp.tan(1 + 1j * x), 0, [[1], [-20]]),
    (np.arctan2, mp.atan2, 0, [(3, -4), (2.0**70, 2.0**70)]),
    (special.gamma_q, upper_gamma, 1, [(2.5, 0.5), (10_000, 10_100)]),
    (special.gamma_p, lambda _, x: 1 - mp.exp(-x) * (1 + x), 1, [(2, 0)]),
    (special.beta_inc, lower_beta, 2, [(2, 3, 0), (400, 600, 0.375)]),
    (special.ln_beta, lambda a, b: mp.log(mp.beta(a, b)), 0, [(31, 2), (1e6, 0.5)]),
    (special.bessel_j1, lambda x: mp.besselj(1, x), 0, [[2**-12], [0.2499]]),
    (special.bessel_i1e, lambda x: scaled_i(1, x), 0, [[2**-20], [-101], [1e6]]),
    (special.bessel_ke, scaled_k, 1, [(2.5, 300), (0.25, 1e6)]),
    (special.erfcx, lambda x: mp.erfc(x) * mp.exp(x * x), 0, [[8], [1e4]]),
    (
        lambda x: special.assoc_legendre_p(3, -2, x),
        lambda x: x * (1 - x * x) / 8,
        0,
        [[1], [-1], [0.25]],
    ),
    (
        lambda x: scipy.wofz(x + 0.5j).imag,
        lambda x: (mp.exp(-((x + 0.5j) ** 2)) * mp.erfc(0.5 - 1j * x)).imag,
        0,
        [[1], [4000]],
    ),
    (scipy.exprel, lambda x: mp.hyp1f1(1, 2, x), 0, [[0], [2**-20]]),
    (lanework.compile(sympy.sinc(X)), mp.sinc, 0, [[0], [2**-20]]),
    (scipy.rgamma, mp.rgamma, 0, [[0], [-3]]),
    (scipy.binom, mp.binomial, 0, [(6, 3), (2, 4)]),
    (scipy.binom, mp.binomial, 1, [(6, 3), (5, -1), (-2.5, 2)]),
    (scipy.poch, mp.rf, 0, [(0, 2), (-3, 2), (-60.25, 0.5)]),
    (scipy.poch, mp.rf, 1, [(30, 0), (2, 0), (-2.5, 2)]),
    (lambda s: scipy.zeta(s), mp.zeta, 0, [[-2]]),
]


def compare(function, truth, by, points, tolerances):
    first = grad(function, by)
    slopes = lanework.compile(lambda *p: [first(*p), grad(first, by)(*p)])

    def true_slopes(point):
        with mp.workdps(80):
            at, step = list(map(mp.mpf, point)), mp.mpf(2) ** -60
            below, here, above = (
                mp.re(truth(*at[:by], at[by] + k * step, *at[by + 1 :]))
                for k in (-1, 0, 1)
            )
            return (above - below) / (2 * step), (above - 2 * here + below) / step**2

    for dtype, bounds in zip([np.float64, np.float32], tolerances):
        given = np.array(points, dtype)
        expected = np.array(list(map(true_slopes, given.tolist())), float)
        for ours, true, bound in zip(slopes.map(*given.T).T, expected.T, bounds):
            assert_allclose(ours, true, bound, 1e-30)


@pytest.mark.parametrize("case", BY_SHAPES, ids=lambda case: case[0].__name__)
def test_by_orders_and_shapes(case):
    compare(*case, [(1e-12, 1e-9), (3e-4, 3e-2)])


@pytest.mark.parametrize("case", BY_ARGUMENTS)
def test_where_a_plain_formula_fails(case):
    compare(*case, [(1e-12, 1e-10), (1e-4, 2e-3)])


def test_a_tail_that_is_whole_or_empty_does_not_change():
    slopes = lanework.compile(grad(special.gamma_q, (0, 1)))
    assert np.array(slopes.map(2.5, [0, np.inf])).tolist() == [[0, 0], [0, 0]]
    assert_allclose(slopes.map(0.0, [2.0])[0], scipy.exp1(2), 1e-13)


def test_a_degree_is_refused():
    with pytest.raises(TypeError, match="by its `n`, a whole number"):
        grad(special.hermite_h)(2.0, 0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_formulas_keep_their_range(dtype):
    def values(zero):
        return [
            scipy.poch(zero - 200.25, 0.5),
            scipy.poch(zero + 15, 22),
            scipy.poch(zero + 2.0**-80, -1),
            scipy.binom(zero + 2.0**-80, 3),
            scipy.zeta(zero - 41),
        ]

    expected = [mp.rf(-200.25, 0.5), mp.rf(15, 22), -1, 2.0**-80 / 3, mp.zeta(-41)]
    found = lanework.compile(values).map(dtype(0))
    assert_allclose(found, np.array(expected, float), 200 * np.finfo(dtype).eps)
