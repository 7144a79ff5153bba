import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import lanework

x, y = sp.symbols("x y")
XS, YS = np.array([0.2, 0.5, 0.9]), np.array([2, 3, 1000])


@pytest.mark.parametrize(
    "expression",
    [
        x * y + sp.Rational(1, 3) - sp.sqrt(2) * sp.pi / y**2 + y**10,
        sp.exp(sp.I * x) / sp.sqrt(y) + sp.conjugate(x + sp.I) + 10**30 * x,
        sp.sin(x) * sp.cot(x) + sp.acos(x) + sp.atan2(x, y) + sp.asinh(y) + sp.sinc(x),
        sp.Piecewise((x, (x < 0.3) | (y > 5)), (2, x < 0.4), (sp.log(y, 2), True)),
        sp.Max(x, 0.4, y / 7) + sp.Mod(y, 3) + sp.floor(4 * x) + sp.Heaviside(y - 3),
        sp.gamma(sp.Rational(1, 3)) * sp.Abs(x - y) + x**y + 2**x,
        sp.Matrix([sp.sin(x * y), x / y]).jacobian([x, y]),
    ],
)
def test_an_expression_gives_what_sympy_gives(expression, device):
    found = lanework.compile(expression, symbols=[x, y], device=device).map(XS, YS)
    for value, a, b in zip(found, XS, YS):
        exact = expression.subs({x: sp.Rational(a), y: int(b)}).evalf()
        assert_allclose(value, np.array(exact, complex), rtol=1e-11)


def test_the_order_of_symbols_is_never_guessed():
    with pytest.raises(ValueError, match="lacks x, y"):
        lanework.compile(x - y)
    assert_allclose(lanework.compile(sp.Lambda((y, x), x - y)).map(YS, XS), XS - YS)
    assert_allclose(lanework.compile((x, [2 * x, 1])).map(XS)[1][:, 0], 2 * XS)
    assert lanework.compile(x**2).integrate([(0, 3)]).value == pytest.approx(9, 1e-2)


def test_an_unknown_function_is_named():
    for function in sp.zeta(x), sp.Function("sin")(x):
        with pytest.raises(TypeError, match=f"`{function.func}` cannot be compiled"):
            lanework.compile(function).map(XS)


def test_names_are_not_code_and_depth_is_no_limit():
    expression = symbol = sp.Symbol("1/0; raise")
    for _ in range(3000):
        expression = sp.Add(
            sp.Mul(0.5, expression, evaluate=False), expression, evaluate=False
        )
        expression = sp.Mul(expression, sp.Rational(2, 3), evaluate=False)
    assert_allclose(lanework.compile(expression, symbols=[symbol]).map(XS), XS)
