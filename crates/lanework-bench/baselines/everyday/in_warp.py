# mypy: ignore-errors
"""The kernels of `in_lanework.py` in Warp, which checks no index."""

import math

import warp as wp
from warp import float64 as f64

wp.init()
wp.set_module_options({"enable_backward": False})


def bind(kernel, threads, block, *given):
    arguments = [wp.from_dlpack(it) if it.ndim else it.item() for it in given]
    options = {"device": arguments[-1].device, "block_dim": math.prod(block)}
    return wp.launch(
        kernel, threads[::-1], arguments, record_cmd=True, **options
    ).launch


@wp.kernel
def heat3d(n: int, k: float, a: wp.array3d(dtype=float), b: wp.array3d(dtype=float)):
    z, y, x = wp.tid()
    if 0 < x and x < n - 1 and 0 < y and y < n - 1 and 0 < z and z < n - 1:
        around = a[z, y, x - 1] + a[z, y, x + 1] + a[z, y - 1, x] + a[z, y + 1, x]
        around += a[z - 1, y, x] + a[z + 1, y, x]
        b[z, y, x] = a[z, y, x] + k * (around - 6.0 * a[z, y, x])


@wp.kernel
def spmv_row(
    rows: wp.array(dtype=wp.uint32),
    cols: wp.array(dtype=wp.uint32),
    vals: wp.array(dtype=f64),
    x: wp.array(dtype=f64),
    y: wp.array(dtype=f64),
):
    i = wp.tid()
    total = f64(0)
    for k in range(int(rows[i]), int(rows[i + 1])):
        total += vals[k] * x[int(cols[k])]
    y[i] = total


@wp.func
def slope(r: f64, s: wp.vec3d):
    last = s.x * s.y - f64(8) / f64(3) * s.z
    return wp.vec3d(f64(10) * (s.y - s.x), s.x * (r - s.z) - s.y, last)


@wp.kernel
def rk_lorenz(t1: f64, rho: wp.array(dtype=f64), out: wp.array2d(dtype=f64)):
    i = wp.tid()
    r, t, h = rho[i], f64(0), f64(1e-3)
    y = wp.vec3d(f64(1), f64(0), f64(0))
    k1 = slope(r, y)
    while t < t1:
        h = wp.min(h, t1 - t)
        k2 = slope(r, y + k1 * (f64(0.5) * h))
        k3 = slope(r, y + k2 * (f64(0.75) * h))
        new = y + (k1 * (f64(2) / f64(9)) + k2 / f64(3) + k3 * (f64(4) / f64(9))) * h
        k4 = slope(r, new)
        e = (k1 * (f64(-5) / f64(72)) + k2 / f64(12) + k3 / f64(9) - k4 / f64(8)) * h
        error = wp.length(e) / f64(1e-6)
        if error <= f64(1):
            t += h
            y = new
            k1 = k4
        h *= wp.clamp(f64(0.9) * wp.pow(error, f64(-1) / f64(3)), f64(0.2), f64(5))
    for axis in range(3):
        out[i, axis] = y[axis]


@wp.func
def wrapped(x: float, side: float, cells: int, offset: int):
    return (int(wp.floor(x / side * float(cells))) + offset + cells) % cells


@wp.kernel
def lj_forces(
    side: float,
    cells: int,
    pos: wp.array2d(dtype=float),
    start: wp.array(dtype=wp.uint32),
    out: wp.array2d(dtype=float),
):
    i = wp.tid()
    p = wp.vec3(pos[i, 0], pos[i, 1], pos[i, 2])
    force, energy, inverse = wp.vec3(), float(0), 1.0 / side
    for dz in range(-1, 2):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                row = wrapped(p.z, side, cells, dz) * cells
                row += wrapped(p.y, side, cells, dy)
                cell = row * cells + wrapped(p.x, side, cells, dx)
                for j in range(int(start[cell]), int(start[cell + 1])):
                    d = p - wp.vec3(pos[j, 0], pos[j, 1], pos[j, 2])
                    for axis in range(3):
                        d[axis] = d[axis] - side * wp.rint(d[axis] * inverse)
                    r2 = wp.dot(d, d)
                    if j != i and r2 < 6.25:
                        inv = 1.0 / r2
                        s6 = inv * inv * inv
                        force += 24.0 * s6 * (2.0 * s6 - 1.0) * inv * d
                        energy += 2.0 * s6 * (s6 - 1.0)
    for axis in range(3):
        out[i, axis] = force[axis]
    out[i, 3] = energy
