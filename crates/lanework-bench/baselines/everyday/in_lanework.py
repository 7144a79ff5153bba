"""Four of the everyday kernels, and a small one, in Lanework's Python."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import lanework
from lanework import grid

CUTOFF = 2.5


def bind(kernel: Any, threads: Any, block: Any, *given: Any) -> Callable[[], Any]:
    return lambda: kernel.launch(threads, *given, block=block, wait=False)


@lanework.kernel
def saxpy(alpha: Any, a: Any, b: Any, c: Any) -> None:
    i = grid.index()
    c[i] = alpha * a[i] + b[i]


@lanework.kernel
def heat3d(n: Any, k: Any, a: Any, b: Any) -> None:
    x, y, z = grid.index_xyz()
    if 0 < x < n - 1 and 0 < y < n - 1 and 0 < z < n - 1:
        around = a[z, y, x - 1] + a[z, y, x + 1] + a[z, y - 1, x] + a[z, y + 1, x]
        around += a[z - 1, y, x] + a[z + 1, y, x]
        b[z, y, x] = a[z, y, x] + k * (around - 6 * a[z, y, x])


@lanework.kernel
def spmv_row(rows: Any, cols: Any, vals: Any, x: Any, y: Any) -> None:
    i = grid.index()
    y[i] = sum(vals[k] * x[cols[k]] for k in range(rows[i], rows[i + 1]))


def bs23(f: Callable[[Any], Any], y: Any, t1: Any, tolerance: float) -> Any:
    t, h, k1 = 0.0, 1e-3, f(y)
    while t < t1:
        h = min(h, t1 - t)
        k2 = f(y + k1 * (0.5 * h))
        k3 = f(y + k2 * (0.75 * h))
        new = y + (k1 * (2 / 9) + k2 / 3 + k3 * (4 / 9)) * h
        k4 = f(new)
        e = (k1 * (-5 / 72) + k2 / 12 + k3 / 9 - k4 / 8) * h
        error = np.sqrt(e @ e) / tolerance
        if error <= 1:
            t, y, k1 = t + h, new, k4
        h *= min(max(0.9 * error ** (-1 / 3), 0.2), 5.0)
    return y


@lanework.kernel
def rk_lorenz(t1: Any, rho: Any, out: Any) -> None:
    i = grid.index()
    r = rho[i]

    def slope(state: Any) -> Any:
        x, y, z = state
        return np.array([10 * (y - x), x * (r - z) - y, x * y - 8 / 3 * z])

    out[i] = bs23(slope, np.array([1.0, 0.0, 0.0]), t1, 1e-6)


@lanework.kernel
def lj_forces(side: Any, cells: Any, pos: Any, start: Any, out: Any) -> None:
    i = grid.index()
    p = pos[i].copy()
    cx, cy, cz = (np.int32(math.floor(it / side * np.float32(cells))) for it in p)
    force, energy, inverse = np.zeros(3, np.float32), np.float32(0), 1 / side
    for dz in range(-1, 2):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                row = (cz + dz) % cells * cells + (cy + dy) % cells
                cell = row * cells + (cx + dx) % cells
                for j in range(start[cell], start[cell + 1]):
                    d = p - pos[j]
                    d -= side * np.rint(d * inverse)
                    r2 = d @ d
                    if j != i and r2 < CUTOFF**2:
                        inv = 1 / r2
                        s6 = inv**3
                        force += 24 * s6 * (2 * s6 - 1) * inv * d
                        energy += 2 * s6 * (s6 - 1)
    out[i, :3], out[i, 3] = force, energy
