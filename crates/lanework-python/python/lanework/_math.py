"""The math library's functions, under the names of NumPy, SciPy and SymPy."""

import sys
from functools import partial
from importlib import import_module

import numpy as np

from . import _native
from ._value import COMPLEX_RULES, REAL_RULES, Rule, Value, primitive

_SPECIAL = "scipy.special"
_ROWS = _native.math_functions()
_UFUNC_OF_CLASS = {cls: ufunc for _, _, ufunc, cls in _ROWS if ufunc and cls}


def _of_reals(name: str, *operands: Value) -> Value:
    # Some of SciPy's loops mix real and complex operands.
    if any(operand.dtype.kind == "c" for operand in operands):
        raise TypeError(f"`{name}` of a complex number cannot be compiled")
    return primitive(name, *operands)


def of_complex(name: str, *operands: Value) -> Value:
    """Both parts of the complex operation with this name."""
    parts = [part for it in operands for part in (it.real, it.imag)]
    results = [primitive(f"complex_{name}_{part}", *parts) for part in ("re", "im")]
    return Value(parts[0].trace, operands[0].dtype, [it.handles[0] for it in results])


def register() -> None:
    """Gives a rule to each of their ufuncs that has none. It never imports SciPy."""
    for name, is_complex, spelling, _ in _ROWS:
        for module in (np, sys.modules.get(_SPECIAL)):
            if not isinstance(ufunc := getattr(module, spelling or "", None), np.ufunc):
                continue
            if is_complex:
                COMPLEX_RULES.setdefault(ufunc, partial(of_complex, name))
            else:
                REAL_RULES.setdefault(ufunc, partial(_of_reals, name))


def for_sympy(class_name: str) -> Rule | None:
    """The ufunc that computes one of SymPy's functions, if the library has it."""
    if (name := _UFUNC_OF_CLASS.get(class_name)) is None:
        return None
    is_numpys = isinstance(vars(np).get(name), np.ufunc)
    ufunc: Rule = vars(np if is_numpys else import_module(_SPECIAL))[name]
    return ufunc
