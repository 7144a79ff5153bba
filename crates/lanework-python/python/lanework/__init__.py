"""Compiles plain Python functions of numbers for GPUs and CPUs.

>>> import lanework
>>> lanework.compile(lambda x, y: x * y + 1).map([1.0, 2.0], [3.0, 4.0])
array([4., 9.])

Importing it starts no thread and opens no device.
"""

# It must be first, since it loads the modules that it calls back into.
from . import _value as _value
from . import block, grid, special, warp
from ._arrays import asarray, synchronize
from ._branches import cond
from ._derivatives import (
    grad,
    hessian,
    jacfwd,
    jacobian,
    jacrev,
    jvp,
    sparse_jacobian,
    value_and_grad,
    vjp,
)
from ._equations import solve_ivp
from ._errors import Error, Fault
from ._frameworks import jax, torch
from ._function import Function, compile
from ._intrinsics import (
    atomic_add,
    atomic_and,
    atomic_compare_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_swap,
    atomic_xor,
)
from ._kernels import Kernel, Module, kernel
from ._lookup import lookup
from ._loops import while_loop
from ._native import Array, __version__
from ._own_rules import custom_jvp, custom_vjp, stop_gradient
from ._random import Philox
from ._results import Estimate, Histogram, Integral, Report
from ._solution import Solution
from ._tables import interpolate
from ._units import device

__all__ = [
    "Array",
    "Error",
    "Estimate",
    "Fault",
    "Function",
    "Histogram",
    "Integral",
    "Kernel",
    "Module",
    "Philox",
    "Report",
    "Solution",
    "__version__",
    "asarray",
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_swap",
    "atomic_xor",
    "block",
    "compile",
    "cond",
    "custom_jvp",
    "custom_vjp",
    "device",
    "grad",
    "grid",
    "hessian",
    "interpolate",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jax",
    "jvp",
    "kernel",
    "lookup",
    "solve_ivp",
    "sparse_jacobian",
    "special",
    "stop_gradient",
    "synchronize",
    "torch",
    "value_and_grad",
    "vjp",
    "warp",
    "while_loop",
]
