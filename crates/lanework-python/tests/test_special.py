"""The special functions keep the manual's bounds, and trace under the names of SciPy and SymPy."""

import itertools
import os
import re

import mpmath as mp
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from special_cases import CASES, error, samples

import lanework
from lanework import special

SAMPLES = 5 * int(os.environ.get("LANEWORK_TEST_SCALE", "1"))
inf, nan = np.inf, np.nan
EDGES = [0.0, -0.0, 0.5, 1, -1, 2, -2.5, 3, inf, -inf, nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def scipy():
    return pytest.importorskip("scipy.special", reason="needs SciPy")


def bounds(root):
    part = (root / "docs/math.md").read_text().partition("## Special functions")[2]
    rows = re.findall(r"^\| (`.*?) \|.*?\| ([\d.]+) \|", part, re.M)
    return {name: float(ulp) for names, ulp in rows for name in names.split("`")[1::2]}


def mapped(function, *arrays, device="cpu"):
    return lanework.compile(lambda *numbers: function(*numbers), device=device).map(
        *arrays
    )


def test_each_bound_is_measured(root):
    exact = {name for name, bound in bounds(root).items() if bound == 0}
    assert bounds(root).keys() - exact == CASES.keys()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_accuracy(name, dtype, root):
    drawn = samples(name, dtype, SAMPLES)
    held = np.result_type(dtype, 1j) if "complex" in name else dtype
    columns = np.array([it.arguments for it in drawn], held).T
    results = getattr(special, name.removeprefix("complex_"))(*columns)
    assert results.dtype == held
    worst, at = max(
        ((error(found, it, dtype), it.arguments) for found, it in zip(results, drawn)),
        key=lambda it: it[0],
    )
    print(f"{name} {dtype.__name__}: {worst:.2f} ulp at {at}")
    assert worst <= bounds(root)[name], at


UFUNCS = """erf erfc erfcx erfi dawsn erfinv erfcinv ndtr log_ndtr ndtri expit logit log_expit xlogy
xlog1py entr exprel gamma gammaln loggamma rgamma gammasgn digamma beta betaln gammainc gammaincc
betainc betaincc j0 j1 y0 y1 i0 i1 k0 k1 i0e i1e k0e k1e jv yv yn iv kv kn ive kve airy exp1 expi
expn ellipk ellipkm1 ellipe spence""".split()


# At these, SciPy has a pole's other sign, or is wrong.
DISPUTED = {
    "beta": [(0, -1), (-1, -1)],
    "yv": [(-2.5, 0)],
    "ive": [(-2.5, 0)],
    "gammaln": [(-inf,)],
}


@pytest.mark.parametrize("name", UFUNCS)
def test_special_values_are_scipys(name, scipy):
    ufunc = getattr(scipy, name)
    finite = [x for x in EDGES if np.isfinite(x)]
    points = itertools.product(
        *[finite] * (ufunc.nin - 1), finite if name in ("beta", "betaln") else EDGES
    )
    points = np.array([at for at in points if at not in DISPUTED.get(name, [])]).T
    found, expected = np.array(mapped(ufunc, *points)), np.array(ufunc(*points))
    # SciPy gives NaN for some limits at infinity.
    counts = ~(np.isinf(points[-1]) & np.isnan(expected))
    assert_allclose(found[counts], expected[counts], rtol=1e-12, atol=1e-15)


def test_limits_at_infinity():
    for (
        name
    ) in "bessel_j0 bessel_y1 bessel_i0e bessel_k1e airy_ai expint_e1 dawson".split():
        assert getattr(special, name)(inf) == 0, name
    for name in "bessel_i0 airy_bi expint_ei lambert_w0 gamma erfi".split():
        assert getattr(special, name)(inf) == inf, name
    assert_array_equal(
        [special.bessel_j(2.5, inf), special.bessel_i(2.5, inf)], [0, inf]
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_values(dtype):
    n = np.arange(1, 24 if dtype == np.float64 else 15, dtype=dtype)
    assert_array_equal(special.gamma(n), np.cumprod(np.maximum(n - 1, 1)))
    assert_array_equal(special.sinpi(n) + special.cospi(n + 0.5), 0)
    assert_array_equal(special.legendre_p(n, -1), (-1) ** n)
    zero, one = dtype(0), dtype(1)
    assert (
        special.ln_gamma(one) == special.ln_gamma(2 * one) == special.erfinv(zero) == 0
    )
    assert (
        special.erfc(zero) == special.bessel_j0(zero) == special.bessel_i0e(zero) == 1
    )
    assert special.norm_cdf(zero) == 0.5 and special.ellip_k(zero) == dtype(np.pi / 2)
    assert (
        special.lambert_w0(dtype(-1 / np.e))
        == special.lambert_wm1(dtype(-1 / np.e))
        == -1
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_arguments_give_chances(dtype):
    info = np.finfo(dtype)
    sizes = np.array(
        [info.smallest_subnormal, info.tiny, 1e-20, 0.5, 3, 1e6, 1e20, info.max / 4],
        dtype,
    )
    a, b, x = (
        grid.ravel()
        for grid in np.meshgrid(sizes, sizes, [*sizes[:4], 1 - info.epsneg])
    )
    for lower, upper in [
        (special.gamma_p(a, b), special.gamma_q(a, b)),
        (special.beta_inc(a, b, x), special.beta_inc_complement(a, b, x)),
    ]:
        assert ((lower >= 0) & (upper >= 0)).all()
        assert_allclose(lower + upper, 1, rtol=32 * info.eps)
    for name in "bessel_i bessel_k bessel_ie bessel_ke beta ln_beta".split():
        assert not np.isnan(getattr(special, name)(a, b)).any(), name
    for name in "polygamma expint_en boys spherical_i spherical_k".split():
        assert not np.isnan(getattr(special, name)(np.ceil(a), b)).any(), name


CALLS = """erf(x); erf(n); ndtr(x * n); xlogy(n, x); gammainc(2.5, x); betainc(n + 1, 2, x); jn(n, x); jv(1, x)
jv(-1.5, x); yn(n, x); kn(2, x); kve(0, x); ive(n, x); expn(n, x); airy(-x)[1]; spence(x + 1j); wofz(x)
wofz(x - 0.5j); erfcx(x + 1j); voigt_profile(x, 0.5, 0.25); voigt_profile(x, 0, 0.25); lambertw(x); lambertw(-x, k=-1)
lambertw(x * 1j, n); polygamma(n, x); factorial(n); factorial(x); hyp1f1(n + 0.5, n + 1.5, -x); sinc(x); eval_legendre(n, x)
eval_legendre(4, x); eval_chebyt(n, x); eval_chebyu(n, x); eval_sh_legendre(n, x); eval_sh_chebyt(n, x); eval_sh_chebyu(3, x)
eval_hermite(n, x); eval_hermitenorm(n, x); eval_laguerre(n, x); eval_genlaguerre(n, 0.5, x); eval_gegenbauer(n, 1.5, x)
eval_jacobi(n, 0.5, 2, x); lpmv(1, n + 1, x); lpmv(-2, n + 2, x); legendre_p(n, x)[0]; assoc_legendre_p(n + 1, 1, x)[0]
sph_legendre_p(n, 1, x)[0]; sph_harm_y(n + 1, -1, x, 2 * x); sph_harm_y(3, 1, -x, x); spherical_jn(n, x); spherical_jn(2, -x)
spherical_yn(n, x); spherical_in(n, x); spherical_kn(n, x); spherical_jn(n, x, True); spherical_yn(n, x, derivative=True)
spherical_in(n, x, True); spherical_kn(n, x, True)"""


@pytest.mark.parametrize("call", re.split("; |\n", CALLS))
def test_scipy_traces_as_written(call, scipy):
    function = eval(f"lambda n, x: scipy.{call}", {"scipy": scipy})
    for dtype in (np.float32, np.float64):
        n, x = np.array([0, 1, 2, 5]), np.array([0.25, 0.5, 0.125, 0.875], dtype)
        found, expected = mapped(function, n, x), function(n, x)
        assert found.dtype == expected.dtype
        # A `float32` argument is rounded on its way, even where the result is wider.
        tolerance = 100 * np.finfo(dtype).eps
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def test_imported_names_arrays_and_plain_numbers(scipy):
    lambertw, spherical_jn = scipy.lambertw, scipy.spherical_jn

    def function(x):
        waves = spherical_jn(np.arange(3), x) * scipy.eval_legendre(np.arange(3), x)
        return (
            waves.sum()
            + lambertw(x).real
            + lambertw(1.0).real
            + np.i0(x)
            + special.boys(2, 0.5)
        )

    x = np.array([0.25, 0.75])
    assert_allclose(mapped(function, x), list(map(function, x)), rtol=1e-14)


SYMPY = """erf(x); erfc(x); erfi(x); erfinv(x); erfcinv(x); erf2(x, 1); gamma(x); loggamma(x); digamma(x); trigamma(x)
polygamma(3, x); factorial(x); beta(x, 2.5); lowergamma(2.5, x); uppergamma(x, 2); betainc(2, 3, 0.125, x)
betainc_regularized(2, 3, 0, x); besselj(n, x); bessely(1, x); besseli(2.5, x); besselk(0, x); hankel1(2, x); jn(n, x)
yn(2, x); airyai(x); airyaiprime(x); airybi(x); airybiprime(x); Ei(x); E1(x); expint(n, x); li(x); elliptic_k(x); elliptic_e(x)
LambertW(x); LambertW(-x / 3, -1); LambertW(x, 2); polylog(2, x); polylog(2, x + I); legendre(n, x); assoc_legendre(n, 1, x)
chebyshevt(n, x); chebyshevu(n, x); hermite(n, x); hermite_prob(n, x); laguerre(n, x); laguerre(-n, x); assoc_laguerre(n, 2, x)
gegenbauer(n, 2, x); jacobi(n, 1, 2, x); Ynm(n, 1, x, 2 * x)"""


@pytest.mark.parametrize("text", re.split("; |\n", SYMPY))
def test_sympys_functions(text):
    n, x = sympy.Symbol("n", integer=True), sympy.Symbol("x")
    expression = sympy.sympify(text, {"n": n, "x": x})
    found = lanework.compile(expression, symbols=[n, x], device="cpu").map([3], [0.375])
    expression = expression.replace(sympy.erfcinv, lambda y: sympy.erfinv(1 - y))
    exact = expression.subs({n: 3, x: sympy.Rational(3, 8)}).rewrite(
        [sympy.erf2], sympy.erf
    )
    assert_allclose(found, complex(exact.evalf(30)), rtol=1e-13)


# Each with the ranges of `a` and of `x`.
FORMULAS = {
    "legendre(a, x)": [(-5, 5), (-0.99, 9)],
    "chebyshevt(a, x)": [(-30, 30), (-1, 2)],
    "chebyshevu(a, x)": [(-30, 30), (-1, 2)],
    "gegenbauer(a, 0.75, x)": [(0, 4), (-0.9, 5)],
    "jacobi(a, 0.5, 1.25, x)": [(0, 4), (-0.9, 5)],
    "laguerre(a, x)": [(-4, 5), (-30, 30)],
    "assoc_laguerre(a, 1.5, x)": [(0, 5), (-30, 30)],
    "rf(x, a)": [(-9, 9), (-30, 300)],
    "ff(floor(x), floor(a))": [(0, 9), (-30, 30)],
    "binomial(x, a)": [(-9, 30), (-30, 300)],
    "binomial(a + 0.5, x)": [(-9, 9), (-300, 300)],
    "binomial(floor(x), floor(a))": [(-3, 20), (-20, 40)],
    "a * zeta(x)": [(1, 2), (-30, 30)],
    "zeta(a, x)": [(-0.9, 40), (0.01, 30)],
    "harmonic(x, a)": [(0, 5), (0, 50)],
    "a * bernoulli(x)": [(1, 2), (-3, 20)],
}


@pytest.mark.parametrize("text", FORMULAS)
def test_formulas_over_the_library(text):
    (a, x), rng = sympy.symbols("a x"), np.random.default_rng(0)
    points = [rng.uniform(*ends, 40) for ends in FORMULAS[text]]
    points[0][:4] = np.ceil(points[0][:4])
    found = lanework.compile(sympy.sympify(text), symbols=[a, x], device="cpu").map(
        *points
    )
    names = {
        "gegenbauer": mp.gegenbauer,
        "jacobi": mp.jacobi,
        "harmonic": lambda n, m: mp.harmonic(n)
        if m == 1
        else mp.zeta(m) - mp.zeta(m, n + 1),
        "laguerre": lambda n, x: mp.hyp1f1(-n, 1, x),
        "assoc_laguerre": mp.laguerre,
        "bernoulli": lambda n: -n * mp.zeta(1 - n),
        "chebyshevt": mp.chebyt,
        "chebyshevu": mp.chebyu,
        "binomial": lambda n, k: 0 if k < 0 and k % 1 == 0 else mp.binomial(n, k),
    }
    with mp.workdps(40):
        exact = [
            float(eval(text, vars(mp) | names, {"a": mp.mpf(a), "x": mp.mpf(x)}))
            for a, x in zip(*points)
        ]
    assert_allclose(found, exact, rtol=1e-11, atol=1e-12)


def test_what_the_library_lacks_is_refused(scipy):
    for function, kind, words in [
        (lambda x: scipy.lpmv(1, 2.5, x), ValueError, "a degree is a whole number"),
        (lambda x: scipy.eval_legendre(99 + x, x), lanework.Fault, "keeps its digits"),
        (lambda x: scipy.eval_hermite(10**6, x), ValueError, "at most 65536"),
        (lambda x: scipy.jv(1, x + 1j), TypeError, "of a complex number"),
        (lambda x: scipy.gamma(x + 1j), TypeError, "`gamma` of complex128"),
        (lambda x: scipy.hyp1f1(1, 2, x), ValueError, "Boys function"),
        (lambda x: scipy.legendre_p(2, x, diff_n=1), TypeError, "`diff_n`"),
        (lambda x: special.erf(x, x), ValueError, "takes 1 operand"),
    ]:
        with pytest.raises(kind, match=words):
            mapped(function, [0.5])
    with pytest.raises(AttributeError, match="no function 'zeta'"):
        special.zeta


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_parts_of_floats_are_exact(dtype, device):
    rng, bits = np.random.default_rng(0), f"u{np.dtype(dtype).itemsize}"
    x, y = rng.integers(0, np.iinfo(bits).max, (2, 500), bits).view(dtype)
    x[:50] = np.ldexp(rng.random(50), np.finfo(dtype).minexp - np.arange(50))
    n = rng.integers(-2, 3, 500) * rng.integers(0, np.finfo(dtype).maxexp + 60, 500)

    def function(x, y, n):
        return (
            *np.frexp(x),
            *np.modf(x),
            np.ldexp(x, n),
            np.nextafter(x, y),
            np.spacing(x),
        )

    for found, expected in zip(
        mapped(function, x, y, n, device=device), function(x, y, n), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


def test_divisors_of_the_slowest_pairs(device):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2**64, (2, 200), np.uint64) >> rng.integers(
        0, 64, (2, 200), np.uint64
    )
    a[:2], b[:2] = [2**64 - 1, 2**63 + 1], [1, 1]
    assert_array_equal(mapped(np.gcd, a, b, device=device), np.gcd(a, b))
