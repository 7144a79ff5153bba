"""The math library's functions, under the names of NumPy, SciPy and SymPy."""

import sys
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from . import _representation, _scipy_special, _sympy_special
from ._rows import ROWS, call, of_complex, of_reals
from ._value import COMPLEX_RULES, FUNCTIONS, REAL_RULES, Rule

_ROW_OF_CLASS = {cls: (name, ufunc) for name, _, ufunc, cls in ROWS if cls}


def _register_rows(module: ModuleType) -> None:
    for name, is_complex, spelling, _ in ROWS:
        if isinstance(ufunc := vars(module).get(spelling or ""), np.ufunc):
            if is_complex:
                COMPLEX_RULES.setdefault(ufunc, partial(of_complex, name))
            else:
                REAL_RULES.setdefault(ufunc, partial(of_reals, name))


@cache
def _register_scipy(module: ModuleType) -> None:
    for rules, named in [
        (REAL_RULES, _scipy_special.UFUNCS),
        (COMPLEX_RULES, _scipy_special.COMPLEX_UFUNCS),
    ]:
        rules.update({vars(module)[name]: rule for name, rule in named.items()})
    _register_rows(module)
    FUNCTIONS.update(_scipy_special.functions(module))


def scipy_special() -> ModuleType | None:
    """The module, with its rules in place, if the user has imported it."""
    if (module := sys.modules.get("scipy.special")) is None:
        return None
    # Another thread may still be importing it, and this waits for that.
    __import__("scipy.special")
    _register_scipy(module)
    return module


def _i0(x: Any) -> Any:
    return call("bessel_i0", x)


def register() -> None:
    """Gives a rule to each of their functions that has none. It never loads SciPy."""
    REAL_RULES.update(_representation.RULES)
    FUNCTIONS[np.i0] = _i0
    _register_rows(np)
    scipy_special()


def for_sympy(class_name: str) -> Rule | None:
    """What computes one of SymPy's functions, if the library has it."""
    if class_name in _sympy_special.RULES or class_name not in _ROW_OF_CLASS:
        return _sympy_special.RULES.get(class_name)
    name, spelling = _ROW_OF_CLASS[class_name]
    ufunc = vars(np).get(spelling or "")
    return ufunc if isinstance(ufunc, np.ufunc) else partial(call, name)
