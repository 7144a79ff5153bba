use fastrand::Rng;
use lanework::prelude::*;
use num_complex::Complex64;

use crate::amplitude::{Gluons, Point, helicity_sum};
use crate::feynman::FourVector;
use crate::kinematics::random_point;

fn points<const N: usize>(count: u64) -> Vec<Point<f64, N>> {
    (0..count).map(|seed| random_point(&mut Rng::with_seed(seed))).collect()
}

#[track_caller]
fn assert_close(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 1e-9, "{value} is not {expected}");
}

/// |A|² where gluons i and j alone have their helicity.
fn parke_taylor<const N: usize>(point: &Point<f64, N>, i: usize, j: usize) -> f64 {
    let s = |i: usize, j: usize| (2.0 * point[i].dot(point[j % N])).abs();
    s(i, j).powi(4) / (0..N).map(|k| s(k, k + 1)).product::<f64>()
}

fn single_helicities_follow_parke_and_taylor<const N: usize>() {
    let all = (1 << N) - 1;
    for point in points::<N>(4) {
        let mut gluons = Gluons::new(&point);
        for i in 0..N {
            assert!(gluons.squared_amplitude(1 << i) < 1e-20 * helicity_sum(&point));
            for j in 0..i {
                assert_close(gluons.squared_amplitude(1 << i | 1 << j), parke_taylor(&point, i, j));
                assert_close(gluons.squared_amplitude(all ^ (1 << i | 1 << j)), parke_taylor(&point, i, j));
            }
        }
    }
}

#[test]
fn two_gluons_of_one_helicity_give_the_formula_of_parke_and_taylor() {
    single_helicities_follow_parke_and_taylor::<4>();
    single_helicities_follow_parke_and_taylor::<5>();
    single_helicities_follow_parke_and_taylor::<6>();
}

#[test]
fn five_gluons_have_no_other_helicities() {
    for point in points::<5>(4) {
        let pairs = (0..5).flat_map(|i| (0..i).map(move |j| (i, j)));
        assert_close(helicity_sum(&point), pairs.map(|(i, j)| 2.0 * parke_taylor(&point, i, j)).sum());
    }
}

/// The closed form of A(1+ 2+ 3+ 4- 5- 6-), in spinor products.
#[test]
fn three_gluons_of_each_helicity_give_the_closed_form() {
    for point in points::<6>(4) {
        // The spinors are taken about the x axis, since the beams lie along z.
        let spinors = point.map(|FourVector([energy, x, y, z])| {
            let root = Complex64::from(energy + x).sqrt();
            [[root, Complex64::new(y, z) / root], [root, Complex64::new(y, -z) / root]]
        });
        let product = |kind: usize, i: usize, j: usize| {
            let (a, b) = (spinors[i - 1][kind], spinors[j - 1][kind]);
            a[0] * b[1] - a[1] * b[0]
        };
        let (angle, square) = (|i, j| product(0, i, j), |i, j| product(1, j, i));
        let chain = |a, [i, j]: [usize; 2], b| angle(a, i) * square(i, b) + angle(a, j) * square(j, b);
        let s = |gluons: [usize; 3]| {
            let [p, q, r] = gluons.map(|i| point[i - 1]);
            (p + q + r).dot(p + q + r)
        };
        let first = chain(6, [1, 2], 3).powi(3) / (angle(6, 1) * angle(1, 2) * square(3, 4) * square(4, 5));
        let second = chain(4, [5, 6], 1).powi(3) / (angle(2, 3) * angle(3, 4) * square(5, 6) * square(6, 1));
        let amplitude = (first / s([6, 1, 2]) + second / s([5, 6, 1])) / chain(2, [6, 1], 5);
        assert_close(Gluons::new(&point).squared_amplitude(0b000111), amplitude.norm_sqr());
    }
}

fn agrees_with_the_host(device: &Device) {
    let points = points::<6>(37);
    let function = device.compile(|point: &Point<Val<f64>, 6>| helicity_sum(point)).unwrap();
    let values = function.map(&device.upload(&points).unwrap()).unwrap().to_vec().unwrap();
    assert_eq!(values.len(), points.len());
    points.iter().zip(values).for_each(|(point, value)| assert_close(value, helicity_sum(point)));
}

#[test]
fn the_cpu_device_agrees_with_the_host() {
    agrees_with_the_host(&Device::cpu().unwrap());
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_agrees_with_the_host() {
    agrees_with_the_host(&Device::cuda(0).unwrap());
}
