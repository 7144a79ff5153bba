//! The arithmetic of small `nalgebra` matrices.

use lanework::prelude::*;
use nalgebra::{Matrix2x3, Matrix3, Vector2, Vector3};

fn project<R: Real>(m: &Matrix3<R>, v: &Vector3<R>) -> Vector2<R> {
    let [one, two] = [1.0, 2.0].map(R::of);
    let view = Matrix2x3::new(one, two, -one, R::zero(), one, two);
    view * ((m * m.transpose() + Matrix3::identity()) * v.cross(&(m * v)) - v * v.dot(v) * m.trace())
}

/// Small whole numbers, so that every sum is exact in any order.
fn samples() -> (Vec<Matrix3<f64>>, Vec<Vector3<f64>>) {
    let matrix =
        |k: usize| Matrix3::from_fn(|row, column| ((k * 7 + row * 5 + column * column) % 9) as f64 - 4.0);
    (0..50).map(|k| (matrix(k), matrix(k + 3).column(1).into_owned())).unzip()
}

#[test]
fn a_function_of_one_point_computes_with_matrices() {
    let (device, (matrices, vectors)) = (Device::cpu().unwrap(), samples());
    let function = device.compile(|m: &Matrix3<Val<f64>>, v: &Vector3<Val<f64>>| project(m, v)).unwrap();
    let values =
        function.map((&device.upload(&matrices).unwrap(), &device.upload(&vectors).unwrap())).unwrap();
    let expected: Vec<_> = matrices.iter().zip(&vectors).map(|(m, v)| project(m, v)).collect();
    assert_eq!(values.to_vec().unwrap(), expected);
}

#[test]
fn a_kernel_computes_with_matrices() {
    #[kernel]
    fn apply(matrices: &[Matrix3<f64>], vectors: &mut [Vector3<f64>]) {
        let i = grid::index();
        vectors[i] = matrices[i] * vectors[i];
        vectors[i][2] += matrices[i][(0, 1)];
    }
    let (device, (matrices, vectors)) = (Device::cpu().unwrap(), samples());
    let mut values = device.upload(&vectors).unwrap();
    apply::launch(&device, vectors.len(), &device.upload(&matrices).unwrap(), &mut values).unwrap();
    let expected: Vec<_> =
        matrices.iter().zip(&vectors).map(|(m, v)| m * v + Vector3::z() * m[(0, 1)]).collect();
    assert_eq!(values.to_vec().unwrap(), expected);
}
