"""Problems like those of `src/everyday/problems.rs`, in the arrays of `xp`: NumPy or CuPy."""

from typing import Any, NamedTuple

import numpy as np


class Problem(NamedTuple):
    threads: tuple[int, ...]
    block: tuple[int, ...]
    # The last is the result.
    arguments: tuple[Any, ...]
    # How far a result may be off, as a part of the largest.
    tolerance: float


def saxpy(xp: Any, n: int = 1024) -> Problem:
    a, b, c = (xp.random.rand(n).astype("f4") for _ in "abc")
    return Problem((n,), (256,), (np.float32(2.5), a, b, c), 1e-6)


def heat3d(xp: Any, n: int = 640) -> Problem:
    a = xp.random.rand(n, n, n).astype("f4")
    arguments = np.uint32(n), np.float32(0.1), a, xp.zeros_like(a)
    return Problem((n, n, n), (64, 2, 2), arguments, 1e-5)


def spmv_row(xp: Any, side: int = 300) -> Problem:
    n, offsets = side**3, xp.array([-side * side, -side, -1, 0, 1, side, side * side])
    rows = xp.arange(n + 1, dtype="u4") * 7
    columns = ((xp.arange(n)[:, None] + offsets) % n).astype("u4").ravel()
    arguments = rows, columns, xp.random.rand(7 * n), xp.random.rand(n), xp.zeros(n)
    return Problem((n,), (256,), arguments, 1e-12)


def rk_lorenz(xp: Any, n: int = 2**19) -> Problem:
    arguments = np.float64(1), xp.linspace(0, 28, n), xp.zeros((n, 3))
    return Problem((n,), (128,), arguments, 1e-5)


def lj_forces(xp: Any, edge: int = 160) -> Problem:
    n, side = edge**3, np.float32(edge * 1.06)
    cells = int(side / 2.5)
    lattice = xp.indices((edge,) * 3).reshape(3, n).T
    atoms = ((lattice + 0.1 + 0.15 * xp.random.rand(n, 3)) * 1.06).astype("f4")
    x, y, z = xp.floor(atoms / side * cells).astype(int).T
    order = xp.argsort(keys := (z * cells + y) * cells + x)
    start = xp.searchsorted(keys[order], xp.arange(cells**3 + 1)).astype("u4")
    atoms = xp.ascontiguousarray(atoms[order])
    arguments = side, np.int32(cells), atoms, start, xp.zeros((n, 4), "f4")
    return Problem((n,), (128,), arguments, 1e-3)
