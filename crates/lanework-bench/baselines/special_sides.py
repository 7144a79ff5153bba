"""Special functions of large arrays, beside `cupyx.scipy.special`.

For each function and type it prints a line: those two, then our rate and CuPy's, in 10⁹ values a
second. With
arguments, it runs only the functions that they name.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import cupyx.scipy.special
import scipy.special

import lanework

LENGTH = 1 << 25
ROUNDS, LAUNCHES = 5, 4
# The range of each argument. Neighbours are drawn apart, so that the threads of a warp diverge.
RANGES: dict[str, Any] = {
    name: ranges
    for names, ranges in [
        ("erf erfc erfcx ndtr log_ndtr expit sinc", [(-5.0, 5.0)]),
        ("erfinv", [(-1, 1)]),
        ("erfcinv ndtri logit ellipk", [(0, 1)]),
        ("gamma gammaln digamma exp1 expi", [(0, 20)]),
        ("j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 k0e k1e", [(0, 20)]),
        ("xlogy beta betaln gammainc gammaincc", [(0, 20), (0, 20)]),
        ("betainc", [(0, 20), (0, 20), (0, 1)]),
        ("yn expn polygamma spherical_yn", [(1, 8), (1, 20)]),
        ("lambertw", [(0, 20)]),
    ]
    for name in names.split()
}
HAVE_ORDERS = {"yn", "expn", "polygamma", "spherical_yn"}


def seconds(step: Callable[[], Any]) -> float:
    cp.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        step()
    cp.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / LAUNCHES


def compare(name: str, dtype: str) -> list[float]:
    arrays = [cp.random.uniform(*ends, LENGTH).astype(dtype) for ends in RANGES[name]]
    if name in HAVE_ORDERS:
        arrays[0] = arrays[0].astype("int32")
    theirs = getattr(cupyx.scipy.special, name)
    expected = theirs(*arrays)
    # SciPy widens some results that CuPy does not.
    ours = lanework.compile(
        lambda *numbers: getattr(scipy.special, name)(*numbers).astype(expected.dtype)
    )
    found = ours.map(*arrays)
    tolerance = 1e-3 if dtype == "float32" else 1e-7
    if not cp.allclose(found, expected, tolerance, tolerance, equal_nan=True):
        raise ValueError(f"`{name}` of {dtype} differs from CuPy's")
    into = {"out": expected} if isinstance(theirs, cp.ufunc) else {}
    sides = [lambda: ours.map(*arrays, out=found), lambda: theirs(*arrays, **into)]
    rounds = [list(map(seconds, sides)) for _ in range(ROUNDS)]
    return [LENGTH / 1e9 / statistics.median(times) for times in zip(*rounds)]


if __name__ == "__main__":
    for name in sys.argv[1:] or RANGES:
        for dtype in ("float32", "float64"):
            print(name, dtype, *compare(name, dtype), flush=True)
