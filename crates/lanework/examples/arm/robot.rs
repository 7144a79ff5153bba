//! An arm to compute with.

use std::array::from_fn;
use std::f64::consts::PI;

use fastrand::Rng;

use super::dynamics::{Link, State};

/// An arm whose links get shorter and lighter towards the hand. No two axes are parallel or meet.
pub fn arm<const N: usize>() -> [Link; N] {
    from_fn(|i| {
        let size = 0.9f64.powi(i as i32);
        let mass = 6.0 * size.powi(3);
        Link {
            origin: [0.3, 0.05, 0.1].map(|length| length * size),
            twist: if i % 2 == 0 { 1.4 } else { -1.2 } * size,
            mass,
            centre_of_mass: [0.14, 0.02, 0.04].map(|length| length * size),
            inertia: [0.004, 0.011, 0.012].map(|radius_squared| radius_squared * mass * size * size),
        }
    })
}

pub fn random_state<const N: usize>(random: &mut Rng) -> State<f64, N> {
    let mut within = |limit: f64| from_fn(|_| limit * (2.0 * random.f64() - 1.0));
    State { angles: within(PI), speeds: within(2.0), accelerations: within(5.0) }
}
