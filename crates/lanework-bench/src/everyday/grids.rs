//! A lattice Boltzmann step, a stencil and a sum of squares.

use lanework::prelude::*;

pub const C19: [[i32; 3]; 19] = [
    [0, 0, 0],
    [1, 0, 0],
    [-1, 0, 0],
    [0, 1, 0],
    [0, -1, 0],
    [0, 0, 1],
    [0, 0, -1],
    [1, 1, 0],
    [-1, -1, 0],
    [1, -1, 0],
    [-1, 1, 0],
    [1, 0, 1],
    [-1, 0, -1],
    [1, 0, -1],
    [-1, 0, 1],
    [0, 1, 1],
    [0, -1, -1],
    [0, 1, -1],
    [0, -1, 1],
];

#[device]
pub fn wrap(x: usize, c: i32, n: usize) -> usize {
    if c > 0 {
        if x == 0 { n - 1 } else { x - 1 }
    } else if c < 0 {
        if x + 1 == n { 0 } else { x + 1 }
    } else {
        x
    }
}

#[kernel]
pub fn lbm_d3q19(n: u32, omega: f32, src: &[f32], dst: &mut [f32]) {
    let (x, y, z) = grid::index_xyz();
    let n = n as usize;
    let f: [f32; 19] = std::array::from_fn(|q| {
        src[((q * n + wrap(z, C19[q][2], n)) * n + wrap(y, C19[q][1], n)) * n + wrap(x, C19[q][0], n)]
    });
    let rho: f32 = f.iter().sum();
    let mut u = [0.0f32; 3];
    for q in 0..19 {
        for a in 0..3 {
            if C19[q][a] != 0 {
                u[a] += f[q] * C19[q][a] as f32;
            }
        }
    }
    let u = u.map(|m| m / rho);
    let uu = 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
    for q in 0..19 {
        let w = if q == 0 {
            1.0 / 3.0
        } else if q < 7 {
            1.0 / 18.0
        } else {
            1.0 / 36.0
        };
        let cu = 3.0 * (C19[q][0] as f32 * u[0] + C19[q][1] as f32 * u[1] + C19[q][2] as f32 * u[2]);
        dst[((q * n + z) * n + y) * n + x] =
            f[q] + omega * (w * rho * (1.0 + cu + 0.5 * cu * cu - uu) - f[q]);
    }
}

#[kernel]
pub fn heat3d(n: u32, k: f32, a: &[f32], b: &mut [f32]) {
    let (x, y, z) = grid::index_xyz();
    let n = n as usize;
    if x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1 {
        return;
    }
    let i = (z * n + y) * n + x;
    b[i] = a[i] + k * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n] - 6.0 * a[i]);
}

#[kernel(block = 256)]
pub fn residual(a: &[f32], b: &[f32], out: &mut [f32]) {
    let mut sum = 0.0;
    for i in (grid::index()..a.len()).step_by(grid::size()) {
        sum += (a[i] - b[i]).powi(2);
    }
    let sum = warp::sum(sum);
    if warp::lane() == 0 {
        out[0].atomic_add(sum);
    }
}
