//! Fits a mass peak over a background to simulated events, by maximum likelihood. [`USAGE`] says how to run it.

mod model;
mod newton;
mod plot;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use lanework::prelude::*;
use lexopt::prelude::*;

use model::{Parameters, WINDOW};

const USAGE: &str = "\
usage: fit [--events COUNT] [--seed NUMBER] [--plot FILE]

Simulates COUNT (10000000) masses, fits a Gaussian peak over an exponential background to them, and draws the spectrum
in FILE (fit.svg). The errors are from the Hessian of the likelihood. LANEWORK_DEVICE chooses the device.";

const NAMES: [&str; 4] = ["share of the peak", "mass, in GeV", "width, in GeV", "background's fall, in GeV"];
const TRUTH: Parameters = [0.05, 125.0, 2.0, 30.0];
const GUESS: Parameters = [0.1, 123.0, 3.0, 40.0];

fn main() -> Result<()> {
    let (mut events, mut seed, mut path) = (10_000_000, 0, PathBuf::from("fit.svg"));
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("events") => events = arguments.value()?.parse().context("--events")?,
            Long("seed") => seed = arguments.value()?.parse().context("--seed")?,
            Long("plot") => path = arguments.value()?.into(),
            Short('h') | Long("help") => {
                println!("{USAGE}");
                return Ok(());
            }
            _ => bail!("{}\n\n{USAGE}", argument.unexpected()),
        }
    }
    ensure!(events > 0, "--events must be at least 1");

    let device = Device::best_with_f64()?;
    let masses = model::simulate(&device, TRUTH, events, seed)?;
    let start = std::time::Instant::now();
    let fit = newton::fit(&masses, GUESS)?;
    println!(
        "{events} events on {device}: {} steps in {:.2?}, compiling included\n",
        fit.steps,
        start.elapsed()
    );
    for (i, name) in NAMES.iter().enumerate() {
        println!(
            "{name:<26} {:10.5} ± {:.5}   (simulated with {})",
            fit.parameters[i], fit.errors[i], TRUTH[i]
        );
    }

    let svg = plot::spectrum(&masses.histogram(60, WINDOW)?.to_vec()?, fit.parameters)?;
    std::fs::write(&path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    println!("\nThe spectrum is in {}.", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_errors_are_those_by_which_fits_scatter() -> Result<()> {
        let (device, mut pulls) = (Device::cpu()?, Vec::new());
        for seed in 0..12 {
            let fit = newton::fit(&model::simulate(&device, TRUTH, 10_000, seed)?, GUESS)?;
            pulls.extend((0..4).map(|i| (fit.parameters[i] - TRUTH[i]) / fit.errors[i]));
        }
        let spread = (pulls.iter().map(|pull| pull * pull).sum::<f64>() / pulls.len() as f64).sqrt();
        assert!((0.7..1.3).contains(&spread), "{pulls:?}");
        Ok(())
    }
}
