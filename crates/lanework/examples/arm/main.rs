//! How the joint torques of a robot arm change with its angles and speeds, by dual numbers, at random states.

mod dual;
mod dynamics;
mod robot;
#[cfg(test)]
mod tests;

use lanework::prelude::*;

use dynamics::{State, jacobian};

const JOINTS: usize = 8;

fn main() -> Result<(), lanework::Error> {
    let arm = robot::arm::<JOINTS>();
    let mut random = fastrand::Rng::with_seed(1);
    let states: Vec<State<f64, JOINTS>> = (0..100_000).map(|_| robot::random_state(&mut random)).collect();

    let device = Device::best_with_f64()?;
    let function = device.compile(|state: &State<Val<f64>, JOINTS>| jacobian(&arm, state))?;
    let jacobians = function.map(&device.upload(&states)?)?.to_vec()?;

    println!("{} states on {device}\n{}\n", states.len(), function.report());
    for (source, first) in [("device", jacobians[0]), ("plain Rust", jacobian(&arm, &states[0]))] {
        println!("{source:<10}  torques by the first angle {:9.4?}", first.by_angle[0]);
        println!("{source:<10}  torques by the first speed {:9.4?}", first.by_speed[0]);
    }
    Ok(())
}
