//! Points of phase space.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::amplitude::Point;
use super::feynman::{FourVector, Momentum};

/// Two beams along z that make `N - 2` gluons. The gluons are well apart, as the jets of an experiment are.
pub fn random_point<const N: usize>(random: &mut Rng) -> Point<f64, N> {
    loop {
        let point = any_point(random);
        if (0..N).all(|i| (0..i).all(|j| point[i].dot(point[j]).abs() > 0.02)) {
            return point;
        }
    }
}

fn any_point<const N: usize>(random: &mut Rng) -> Point<f64, N> {
    let mut point = [FourVector([0.0; 4]); N];
    let mut total = FourVector([0.0; 4]);
    for (index, gluon) in point.iter_mut().enumerate().skip(2) {
        let (size, phi) = (0.5 + random.f64(), TAU * random.f64());
        // The last gluon balances the others across the beams.
        let (x, y) =
            if index == N - 1 { (-total.0[1], -total.0[2]) } else { (size * phi.cos(), size * phi.sin()) };
        *gluon = massless(x, y, 4.0 * random.f64() - 2.0);
        total = total + *gluon;
    }
    let [energy, _, _, z] = total.0;
    point[0] = massless(0.0, 0.0, (z + energy) / 2.0) * -1.0;
    point[1] = massless(0.0, 0.0, (z - energy) / 2.0) * -1.0;
    point
}

fn massless(x: f64, y: f64, z: f64) -> Momentum<f64> {
    FourVector([(x * x + y * y + z * z).sqrt(), x, y, z])
}
