//! An adaptive Runge-Kutta method, and small linear systems: one problem for each thread.

use lanework::prelude::*;
use nalgebra::{SVector, Vector3};

#[device]
pub fn bs23<const N: usize>(
    f: impl Fn(f64, &SVector<f64, N>) -> SVector<f64, N>,
    mut y: SVector<f64, N>,
    t1: f64,
    tol: f64,
) -> SVector<f64, N> {
    let (mut t, mut h) = (0.0, 1e-3f64);
    let mut k1 = f(t, &y);
    while t < t1 {
        h = h.min(t1 - t);
        let k2 = f(t + 0.5 * h, &(y + k1 * (0.5 * h)));
        let k3 = f(t + 0.75 * h, &(y + k2 * (0.75 * h)));
        let yn = y + (k1 * (2.0 / 9.0) + k2 / 3.0 + k3 * (4.0 / 9.0)) * h;
        let k4 = f(t + h, &yn);
        let e = (k1 * (-5.0 / 72.0) + k2 / 12.0 + k3 / 9.0 - k4 / 8.0) * h;
        let err = e.dot(&e).sqrt() / tol;
        if err <= 1.0 {
            t += h;
            y = yn;
            k1 = k4;
        }
        h *= (0.9 * err.powf(-1.0 / 3.0)).clamp(0.2, 5.0);
    }
    y
}

#[device]
pub fn lu_solve<const N: usize>(mut a: [[f64; N]; N], mut b: [f64; N]) -> [f64; N] {
    for k in 0..N {
        let mut p = k;
        for i in k + 1..N {
            if a[i][k].abs() > a[p][k].abs() {
                p = i;
            }
        }
        a.swap(k, p);
        b.swap(k, p);
        for i in k + 1..N {
            let m = a[i][k] / a[k][k];
            for j in k + 1..N {
                a[i][j] -= m * a[k][j];
            }
            b[i] -= m * b[k];
        }
    }
    for i in (0..N).rev() {
        for j in i + 1..N {
            b[i] -= a[i][j] * b[j];
        }
        b[i] /= a[i][i];
    }
    b
}

#[kernel]
pub fn rk_lorenz(t1: f64, rho: &[f64], out: &mut [f64]) {
    let i = grid::index();
    let r = rho[i];
    let y = bs23::<3>(
        |_, y| Vector3::<f64>::from([10.0 * (y.y - y.x), y.x * (r - y.z) - y.y, y.x * y.y - 8.0 / 3.0 * y.z]),
        Vector3::<f64>::from([1.0, 0.0, 0.0]),
        t1,
        1e-6,
    );
    out[3 * i..3 * i + 3].copy_from_slice(&[y.x, y.y, y.z]);
}

#[device]
pub fn solve_point<const N: usize>(a: &[f64], b: &[f64], x: &mut [f64]) {
    let (i, n) = (grid::index(), grid::size());
    let s = lu_solve::<N>(
        std::array::from_fn(|r| std::array::from_fn(|c| a[(r * N + c) * n + i])),
        std::array::from_fn(|r| b[r * n + i]),
    );
    for r in 0..N {
        x[r * n + i] = s[r];
    }
}

#[kernel]
pub fn lu6(a: &[f64], b: &[f64], x: &mut [f64]) {
    solve_point::<6>(a, b, x);
}

#[kernel]
pub fn lu12(a: &[f64], b: &[f64], x: &mut [f64]) {
    solve_point::<12>(a, b, x);
}
