"""Compiles plain Python functions of numbers for GPUs and CPUs.

>>> import lanework
>>> lanework.compile(lambda x, y: x * y + 1).map([1.0, 2.0], [3.0, 4.0])
array([4., 9.])

Importing it starts no thread and opens no device.
"""

from ._arrays import asarray, synchronize
from ._errors import Error, Fault
from ._function import Function, compile
from ._kernels import Kernel, Module
from ._lookup import lookup
from ._native import Array, __version__
from ._results import Estimate, Histogram, Integral, Report
from ._units import device
from . import special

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
    "Report",
    "__version__",
    "asarray",
    "compile",
    "device",
    "lookup",
    "special",
    "synchronize",
]
