//! A step of the lattice Boltzmann method.

use lanework::prelude::*;
const Q: usize = 9;
const C: [(i32, i32); Q] = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
static W: [f32; Q] = [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];
const OPP: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
#[device]
fn feq(q: usize, rho: f32, (ux, uy): (f32, f32)) -> f32 {
    let cu = 3.0 * (C[q].0 as f32 * ux + C[q].1 as f32 * uy);
    W[q] * rho * (1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
}
#[kernel]
fn step(omega: f32, solid: &NdSlice<bool, 2>, src: &NdSlice<f32, 3>, dst: &mut NdSlice<f32, 3>) {
    let (x, y) = grid::index_xy();
    let [_, ny, nx] = src.shape();
    let f: [f32; Q] = std::array::from_fn(|q| {
        let xs = (x as i32 - C[q].0).rem_euclid(nx as i32) as usize;
        let ys = (y as i32 - C[q].1).rem_euclid(ny as i32) as usize;
        if solid[[ys, xs]] { src[[OPP[q], y, x]] } else { src[[q, ys, xs]] }
    });
    let rho: f32 = f.iter().sum();
    let ux = f.iter().zip(C).map(|(f, (cx, _))| f * cx as f32).sum::<f32>() / rho;
    let uy = f.iter().zip(&C).map(|(&f, &(_, cy))| f * cy as f32).sum::<f32>() / rho;
    for (q, fq) in f.into_iter().enumerate() {
        dst[[q, y, x]] = fq + omega * (feq(q, rho, (ux, uy)) - fq);
    }
}

#[test]
fn a_step_of_one_cell_agrees_with_the_host() {
    let (device, shape) = (Device::cpu().unwrap(), [Q, 3, 4]);
    let solid: Vec<_> = (0..12).map(|cell| cell % 5 == 1).collect();
    let source: Vec<_> =
        (0..Q * 12).map(|k| feq(k / 12, 1.0 + 0.01 * (k % 7) as f32, (0.05, -0.02))).collect();
    let mut next = Array::zeros(&device, shape).unwrap();
    let (mask, before) =
        (Array::upload(&device, [3, 4], &solid).unwrap(), Array::upload(&device, shape, &source).unwrap());
    step::launch(&device, (4, 3), 1.2, &mask, &before, &mut next).unwrap();
    let mut on_host = NdSlice::new(shape, vec![0.0; Q * 12]).unwrap();
    step(1.2, &NdSlice::new([3, 4], solid).unwrap(), &NdSlice::new(shape, source).unwrap(), &mut on_host);
    let next = next.to_vec().unwrap();
    (0..Q).for_each(|q| super::assert_near(next[q * 12], on_host[[q, 0, 0]]));
}
