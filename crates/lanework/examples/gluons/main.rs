//! The colour-ordered amplitude of six gluons, squared and summed over all 64 helicities, at random points.

mod amplitude;
mod feynman;
mod kinematics;
#[cfg(test)]
mod tests;

use lanework::prelude::*;

use amplitude::{Point, helicity_sum};

const GLUONS: usize = 6;

fn main() -> Result<(), lanework::Error> {
    let mut random = fastrand::Rng::with_seed(1);
    let points: Vec<Point<f64, GLUONS>> =
        (0..100_000).map(|_| kinematics::random_point(&mut random)).collect();

    let device = Device::best_with_f64()?;
    let function = device.compile(|point: &Point<Val<f64>, GLUONS>| helicity_sum(point))?;
    let values = function.map(&device.upload(&points)?)?.to_vec()?;

    println!("{} points on {device}\n{}\n", points.len(), function.report());
    println!("{:>24}{:>24}", "device", "plain Rust");
    for (value, point) in values.iter().zip(&points).take(5) {
        println!("{value:>24.15e}{:>24.15e}", helicity_sum(point));
    }
    Ok(())
}
