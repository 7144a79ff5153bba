"""Every row of the math table, under the names that it gives."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy.codegen import cfunctions

import lanework
from lanework import _native

ROWS = [row for row in _native.math_functions() if row[2]]
POINTS = np.array([[0.75, 1.25], [0.5, 0.75], [0.25, 0.5], [0.125, 2.0]])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def ufunc_called(name):
    if isinstance(getattr(np, name, None), np.ufunc):
        return getattr(np, name)
    return getattr(pytest.importorskip("scipy.special", reason="needs SciPy"), name)


@pytest.mark.parametrize(("name", "is_complex", "spelling", "class_name"), ROWS)
def test_a_row_is_its_ufunc_and_its_class(name, is_complex, spelling, class_name):
    ufunc = ufunc_called(spelling)
    operands = POINTS[: ufunc.nin] * (1 + 0.5j if is_complex else 1)
    expected = ufunc(*operands)
    compiled = lanework.compile(lambda *numbers: ufunc(*numbers), device="cpu")
    assert_allclose(compiled.map(*operands), expected, rtol=1e-14)
    if class_name:
        function = getattr(sympy, class_name, None) or getattr(cfunctions, class_name)
        symbols = sympy.symbols(f"x:{ufunc.nin}")
        compiled = lanework.compile(function(*symbols), symbols=symbols, device="cpu")
        assert_allclose(compiled.map(*operands), expected, rtol=1e-14)
