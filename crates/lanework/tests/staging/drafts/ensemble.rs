//! An ensemble of differential equations, with `nalgebra`.

use lanework::prelude::*;
use nalgebra::{Matrix3, SMatrix, SVector, Vector3};
#[device]
trait System<const N: usize> {
    fn rhs(&self, t: f64, y: &SVector<f64, N>) -> SVector<f64, N>;
}
#[derive(Clone, Copy, DeviceValue)]
struct Lorenz {
    sigma: f64,
    rho: f64,
    beta: f64,
}
#[device]
impl System<3> for Lorenz {
    fn rhs(&self, _t: f64, y: &Vector3<f64>) -> Vector3<f64> {
        Vector3::new(self.sigma * (y.y - y.x), y.x * (self.rho - y.z) - y.y, y.x * y.y - self.beta * y.z)
    }
}
#[device]
fn bs23<const N: usize>(
    f: impl Fn(f64, &SVector<f64, N>) -> SVector<f64, N>,
    mut y: SVector<f64, N>,
    t1: f64,
    tol: f64,
) -> SVector<f64, N> {
    let (mut t, mut h) = (0.0, 1e-3f64);
    let mut k1 = f(t, &y);
    while t < t1 {
        h = h.min(t1 - t);
        let k2 = f(t + 0.5 * h, &(y + 0.5 * h * k1));
        let k3 = f(t + 0.75 * h, &(y + 0.75 * h * k2));
        let yn = y + h * (2.0 / 9.0 * k1 + k2 / 3.0 + 4.0 / 9.0 * k3);
        let k4 = f(t + h, &yn);
        let err = (h * (-5.0 / 72.0 * k1 + k2 / 12.0 + k3 / 9.0 - k4 / 8.0)).norm() / tol;
        if err <= 1.0 {
            t += h;
            y = yn;
            k1 = k4;
        }
        h *= (0.9 * err.powf(-1.0 / 3.0)).clamp(0.2, 5.0);
    }
    y
}
#[kernel]
fn ensemble<S: System<3> + DeviceValue>(systems: &[S], y: &mut [Vector3<f64>]) {
    let i = grid::index();
    y[i] = bs23(|t, y| systems[i].rhs(t, y), y[i], 1.0, 1e-6);
}
#[kernel]
fn solve(a: &[SMatrix<f64, 6, 6>], b: &mut [SVector<f64, 6>]) {
    let i = grid::index();
    b[i] = a[i].lu().solve(&b[i]).unwrap();
}
#[kernel]
fn small(a: &[Matrix3<f64>], b: &mut [Vector3<f64>]) {
    let i = grid::index();
    b[i] = (a[i] * b[i]).cross(&b[i]).normalize() * a[i].determinant();
}

#[test]
fn the_decompositions_agree_with_the_host() {
    let device = Device::cpu().unwrap();
    let (a, mut b) = (
        [SMatrix::<f64, 6, 6>::from_fn(|i, j| ((i * i + 3 * i * j + j) as f64).sin())],
        [SVector::repeat(1.0)],
    );
    let (corner, mut tip) = ([a[0].fixed_view::<3, 3>(0, 0).into_owned()], [Vector3::new(1.0, 2.0, 3.0)]);
    let (mut solved, mut turned) = (device.upload(&b).unwrap(), device.upload(&tip).unwrap());
    solve::launch(&device, 1, &device.upload(&a).unwrap(), &mut solved).unwrap();
    small::launch(&device, 1, &device.upload(&corner).unwrap(), &mut turned).unwrap();
    solve(&a, &mut b);
    small(&corner, &mut tip);
    assert!((solved.to_vec().unwrap()[0] - b[0]).norm() < 1e-10 * b[0].norm());
    assert!((turned.to_vec().unwrap()[0] - tip[0]).norm() < 1e-12);
}

#[test]
fn the_orbit_agrees_with_the_host() {
    let (device, systems) = (Device::cpu().unwrap(), [Lorenz { sigma: 10.0, rho: 28.0, beta: 8.0 / 3.0 }]);
    let mut y = [Vector3::new(1.0, 0.0, 0.0)];
    let mut states = device.upload(&y).unwrap();
    ensemble::launch(&device, 1, &device.upload(&systems).unwrap(), &mut states).unwrap();
    ensemble(&systems, &mut y);
    assert!((states.to_vec().unwrap()[0] - y[0]).norm() < 1e-6);
}
