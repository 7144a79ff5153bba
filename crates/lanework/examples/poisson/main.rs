//! Solves Poisson's equation, `-∇²u = f`, on the unit square, by conjugate gradients in one replayed graph.
//!
//! `cargo run --release --example poisson -- [SIDE]` takes the inner points along each side.

mod gradients;
mod grid;
#[cfg(test)]
mod tests;

use std::f64::consts::PI;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lanework::array::NewAxis;
use lanework::prelude::*;
use lanework::s;

use gradients::ConjugateGradients;

const TOLERANCE: f64 = 1e-10;
/// Iterations between two looks at the residual, each of which waits for the device.
const ITERATIONS_A_REPLAY: usize = 10;
/// The matrix then has nearly as many entries as one can.
const LONGEST_SIDE: usize = 29_000;

struct Solution {
    iterations: usize,
    seconds: f64,
    /// The greatest distance from the exact solution.
    error: f64,
}

/// The source is that of `u = x (1 - x) exp(x) sin(πy)`.
fn solve(device: &Device, side: usize) -> Result<Solution> {
    let (spacing, coordinates) = (1.0 / (side + 1) as f64, Array::linspace(device, 0.0, 1.0, side + 2)?);
    let (x, y) = (coordinates.part(s![NewAxis, 1..-1])?, coordinates.part(s![1..-1, NewAxis])?);
    let exact = x * (1.0 - x) * x.exp() * (PI * y).sin();
    let source = x * (x + 3.0) * x.exp() * (PI * y).sin() + PI * PI * exact.clone();
    let (a, b) = (grid::negative_laplacian(device, side)?, (source * (spacing * spacing)).flatten()?);

    let mut state = ConjugateGradients::new(&b)?;
    let (graph, goal) = (state.record(&a, ITERATIONS_A_REPLAY)?, TOLERANCE * b.norm()?);
    let (start, mut iterations) = (Instant::now(), 0);
    while state.residual()? > goal {
        ensure!(iterations < 100 * side, "it has not converged after {iterations} iterations");
        graph.replay(device)?;
        iterations += ITERATIONS_A_REPLAY;
    }
    let seconds = start.elapsed().as_secs_f64();
    Ok(Solution { iterations, seconds, error: (&state.x.reshape([side; 2])? - exact).norm_max()? })
}

fn side_from(arguments: &[String]) -> Result<usize> {
    let side = match arguments {
        [] => Some(255),
        [side] => side.parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side)),
        _ => None,
    };
    side.with_context(|| {
        format!("usage: poisson [SIDE], where SIDE is a whole number from 1 to {LONGEST_SIDE}")
    })
}

fn main() -> Result<()> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|text| text.to_string_lossy().into_owned()).collect();
    let (side, device) = (side_from(&arguments)?, Device::best_with_f64()?);
    let Solution { iterations, seconds, error } = solve(&device, side)?;
    println!("{} unknowns on {device}", side * side);
    println!("{iterations} iterations in {seconds:.3} s, {:.1} µs each", 1e6 * seconds / iterations as f64);
    println!("greatest distance from the exact solution {error:.2e}");
    Ok(())
}
