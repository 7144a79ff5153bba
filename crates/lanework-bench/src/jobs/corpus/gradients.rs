//! Derivatives from Python: of the corpus's functions beside their values, and of a fit beside JAX and PyTorch.
//! `corpus/gradients.py` has the races. All compile side by side, and each is then timed alone.

use anyhow::{Context, Result};
use serde_json::json;

use super::interpreter::{Interpreter, Package};
use super::{Failures, side_by_side};
use crate::Settings;
use crate::jobs::emit;
use crate::jobs::functions::RATE;
use crate::measure::{self, Side};
use crate::report::{Row, Target};

pub fn compare(settings: &Settings) -> Result<()> {
    let package = Package::unpack(&settings.store.folder)?;
    let mut names: Vec<String> =
        package.start()?.ask(json!(["races"])).context("python3 needs Lanework's wheel and CuPy")?;
    names.retain(|name| {
        settings.only.is_empty() || settings.only.iter().any(|wanted| name.starts_with(wanted))
    });
    let opened = side_by_side(&names, |name| {
        let python = package.start()?;
        python.ask::<()>(json!(["open_race", name])).map(|()| python)
    });
    let (mut failures, mut ratios) = (Failures::default(), Vec::new());
    for (name, python) in names.iter().zip(opened) {
        let Some(rates) = failures.note(name, python.and_then(|python| race(&python))) else { continue };
        let (ours, (rival, best)) =
            (rates[0].1, rates[1..].iter().max_by(|a, b| a.1.total_cmp(&b.1)).context("no rival")?);
        let (work, target) = match name.as_str() {
            "fit" => {
                ("the fit's value and gradient, over 10⁷ events".into(), Some(Target::RatioAtLeast(2.0)))
            }
            "jacobian" => ("the Jacobian of GRI-Mech's rates".into(), Some(Target::RatioAtLeast(1.0))),
            _ => (format!("`{name}`, the gradient of its outputs' sum"), None),
        };
        ratios.extend(target.is_none().then_some(best / ours));
        emit(Row::new(format!("gradients/{name}"), work, ours, RATE).beside(rival, *best).target(target))?;
    }
    if !ratios.is_empty() {
        let work = format!("the median time of those {} gradients", ratios.len());
        emit(
            Row::new("gradients/median", work, measure::median(ratios), "× the value's")
                .target(Target::AtMost(4.0)),
        )?;
    }
    failures.verdict()
}

/// Each side, ours first, with its millions of points a second.
fn race(python: &Interpreter) -> Result<Vec<(String, f64)>> {
    let sides: Vec<(String, f64)> = python.ask(json!(["load_race"]))?;
    let mut timers: Vec<_> = sides
        .iter()
        .map(|(name, _)| move |launches: usize| python.ask(json!(["time", name, launches])))
        .collect();
    let seconds = measure::compare(&mut timers.iter_mut().map(|timer| timer as Side).collect::<Vec<_>>())?;
    Ok(sides
        .iter()
        .zip(seconds)
        .map(|((name, points), seconds)| (name.clone(), points / seconds / 1e6))
        .collect())
}
