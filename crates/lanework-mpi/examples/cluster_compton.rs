//! Integrates Compton scattering, e + nγ → e + γ, over all ranks. [`USAGE`] says how to run it.

#[path = "../../lanework/examples/compton/amplitude.rs"]
mod amplitude;
#[path = "../../lanework/examples/compton/dirac.rs"]
mod dirac;
#[path = "../../lanework/examples/compton/kinematics.rs"]
mod kinematics;

use std::f64::consts::{PI, TAU};
use std::process::ExitCode;

use lanework::prelude::*;
use lanework_mpi::{Cluster, Outcome};
use lexopt::prelude::*;

use amplitude::squared_amplitude;
use dirac::Vector;
use kinematics::{electron, photon, scatter};

const USAGE: &str = "\
usage: mpirun -n RANKS cluster_compton [--photons N] [--points COUNT] [--iteration-points COUNT] [--checkpoint FILE]

An electron at rest absorbs N photons (1 to 4; default 1) whose energy is its mass, and emits one. This integrates
over the direction of that photon. For N = 1 the result is the cross-section in units of Thomson's, which Klein and
Nishina's formula puts at 0.430728. With --checkpoint, a job that was killed goes on where it stopped.
The ranks meet after each iteration, so many ranks need larger iterations than the usual 16777216 points.";

/// The rate for each solid angle, with the absorbed photons spread round a cone.
fn rate<R: Real, const N: usize>(x: &[R]) -> R {
    let at_rest = electron(Vector { x: R::zero(), y: R::zero(), z: R::zero() });
    let absorbed = std::array::from_fn(|i| photon(R::one(), R::of(0.8), R::of(TAU * i as f64 / N as f64)));
    let point = scatter::<R, N>(at_rest, absorbed, photon(R::one(), x[0], x[1]));
    let energy = point.emitted.energy;
    R::of(3.0 / (128.0 * PI)) * energy * energy * squared_amplitude(&point)
}

fn integrate(cluster: &Cluster) -> Outcome {
    let mut integrator = cluster.integrator().tolerance(1e-15).budget(1 << 22).progress_bar(true);
    let (mut photons, mut arguments) = (1, lexopt::Parser::from_env());
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("photons") => photons = arguments.value()?.parse()?,
            Long("points") => integrator = integrator.budget(arguments.value()?.parse()?),
            Long("iteration-points") => integrator = integrator.iteration_points(arguments.value()?.parse()?),
            Long("checkpoint") => integrator = integrator.checkpoint(arguments.value()?),
            _ => return Err(format!("{}\n\n{USAGE}", argument.unexpected()).into()),
        }
    }
    let rate: fn(&[Val<f64>]) -> Val<f64> = match photons {
        1 => rate::<_, 1>,
        2 => rate::<_, 2>,
        3 => rate::<_, 3>,
        4 => rate::<_, 4>,
        _ => return Err("--photons must be from 1 to 4".into()),
    };
    let integral = integrator.integrate(rate, &[(-1.0, 1.0), (0.0, TAU)])?;
    if cluster.rank() == 0 {
        let speed = integral.points as f64 / integral.time.as_secs_f64() / 1e6;
        println!("ranks     {}, the first on {}", cluster.size(), cluster.device());
        println!(
            "points    {} in {} iterations, {speed:.3} million a second",
            integral.points, integral.iterations
        );
        println!("integral  {:?} ± {:.1e}", integral.value, integral.error);
    }
    Ok(())
}

fn main() -> ExitCode {
    lanework_mpi::run(integrate)
}
