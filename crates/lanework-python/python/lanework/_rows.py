"""The math library's functions of symbolic numbers, by the library's own names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._value import (
    FLOAT64,
    SCALARS,
    Value,
    common_dtype,
    convert,
    dtype_of,
    guard,
    is_weak,
    known,
    primitive,
    trace_of,
)
from ._values import as_array, elementwise

ROWS = _native.math_functions()
_KINDS = {(name, is_complex) for name, is_complex, _, _ in ROWS}
# The greatest degree that the library's recurrences climb to.
MOST_DEGREE = 65536


def of_reals(name: str, *operands: Value) -> Value:
    """One instruction. Some of SciPy's loops mix floats with integers or complex numbers."""
    if any(operand.dtype.kind == "c" for operand in operands):
        raise TypeError(f"`{name}` of a complex number cannot be compiled")
    dtype = next(operand.dtype for operand in operands if operand.dtype.kind == "f")
    return primitive(name, *(operand.astype(dtype) for operand in operands))


def of_complex(name: str, *operands: Value) -> Value:
    """Both parts of the complex operation with this name."""
    parts = [part for it in operands for part in (it.real, it.imag)]
    results = [primitive(f"complex_{name}_{part}", *parts) for part in ("re", "im")]
    return Value(parts[0].trace, operands[0].dtype, [it.handles[0] for it in results])


def _of_constants(name: str, is_complex: bool, operands: Sequence[Any]) -> complex:
    if not is_complex:
        return _native.math_value(name, list(map(float, operands)))
    parts = [part for z in map(complex, operands) for part in (z.real, z.imag)]
    return complex(
        *(_native.math_value(f"complex_{name}_{it}", parts) for it in ("re", "im"))
    )


def call(name: str, *operands: Any) -> Any:
    """Of numbers, or arrays of symbolic ones. Integers widen nothing."""
    if not all(isinstance(it, SCALARS) for it in operands):
        return as_array(elementwise(lambda *each: call(name, *each), *operands))
    inexact = [it for it in operands if dtype_of(it).kind in "fc"]
    dtype = common_dtype(inexact) if inexact else FLOAT64
    is_complex = (name, False) not in _KINDS or (
        dtype.kind == "c" and (name, True) in _KINDS
    )
    if is_complex:
        dtype = np.result_type(dtype, 1j)
    if (trace := trace_of(operands)) is None:
        number = _of_constants(name, is_complex, operands)
        return number if all(map(is_weak, operands)) else dtype.type(number)
    converted = (convert(trace, it, dtype) for it in operands)
    return (of_complex if is_complex else of_reals)(name, *converted)


def required(value: Any, condition: Any, message: str) -> Any:
    """`value`, if the condition holds: an error now where that is known, or else a fault."""
    holds = known(condition) if isinstance(condition, Value) else condition
    if holds is None:
        return guard(value, condition, message)
    if not holds:
        raise ValueError(message)
    return value


def degree(n: Any) -> Any:
    """A degree that the library has. Elsewhere it would give NaN, and SciPy a number."""
    is_good = ((n == np.trunc(n)) & (abs(n) <= MOST_DEGREE)) | np.isnan(n)
    return required(n, is_good, f"a degree is a whole number of at most {MOST_DEGREE}")
