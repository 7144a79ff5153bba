//! Least squares on the logarithms of the times.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use lanework_plan::Calibration;

use super::timings::Timing;

/// Moving a constant by some factor costs this share of one timing that is off by that factor. So a constant that the
/// timings say nothing about stays where it is.
const INERTIA: f64 = 0.01;

/// The root of the mean square of the logarithm of estimate over time.
pub fn error(timings: &[Timing], calibration: &Calibration) -> f64 {
    let square = |timing: &Timing| (timing.description.seconds(calibration) / timing.seconds).ln().powi(2);
    (timings.iter().map(square).sum::<f64>() / timings.len() as f64).sqrt()
}

/// For each subject, how much longer the variant with the least estimate takes than the fastest, as a share.
pub fn regrets<'a>(timings: &'a [Timing], calibration: &Calibration) -> Vec<(&'a str, f64)> {
    let mut subjects = BTreeMap::new();
    for Timing { subject, description, seconds, .. } in timings {
        let own = (description.seconds(calibration), *seconds);
        let (chosen, fastest) = subjects.entry(subject.as_str()).or_insert((own, *seconds));
        *chosen = if own.0 < chosen.0 { own } else { *chosen };
        *fastest = seconds.min(*fastest);
    }
    subjects.into_iter().map(|(subject, (chosen, fastest))| (subject, chosen.1 / fastest - 1.0)).collect()
}

/// Turns one constant at a time both ways, by ever smaller factors, as long as that helps.
pub fn fit(timings: &[Timing]) -> Calibration {
    let mut start = Calibration::FITTED;
    let start: Vec<_> = start.each().into_iter().map(|(_, value)| *value).collect();
    let loss = |mut calibration: Calibration| {
        let moves =
            calibration.each().into_iter().zip(&start).map(|((_, now), then)| (*now / then).ln().powi(2));
        INERTIA * moves.sum::<f64>() + error(timings, &calibration).powi(2) * timings.len() as f64
    };
    let (mut best, mut least, mut factor) = (Calibration::FITTED, loss(Calibration::FITTED), 1.5f64);
    while factor > 1.002 {
        let before = least;
        for (index, factor) in (0..start.len()).flat_map(|index| [(index, factor), (index, factor.recip())]) {
            let mut turned = best;
            *turned.each()[index].1 *= factor;
            let loss = loss(turned);
            if loss < least {
                (best, least) = (turned, loss);
            }
        }
        if least >= 0.999 * before {
            factor = factor.sqrt();
        }
    }
    best
}

/// The fitted constants as the planner's source has them, then the error and the regrets before and after.
pub fn report(timings: &[Timing]) -> Result<String> {
    let (mut before, mut text) = (Calibration::FITTED, String::new());
    ensure!(!timings.is_empty(), "there is no timing to fit");
    ensure!(error(timings, &before).is_finite(), "a time, or its estimate, is not a positive number");
    let mut after = fit(timings);
    for ((name, old), (_, new)) in before.each().into_iter().zip(after.each()) {
        writeln!(text, "{:<40}// was {old:?}", format!("{name}: {new:.3},"))?;
    }
    write!(text, "\n{:<50}  before   after", format!("{} timings", timings.len()))?;
    let mut row = |label: &str, [old, new]: [f64; 2]| {
        write!(text, "\n{label:<50}{:7.1}%{:7.1}%", 100.0 * old, 100.0 * new)
    };
    row("typical error of an estimate", [before, after].map(|it| error(timings, &it).exp_m1()))?;
    for ((subject, old), (_, new)) in regrets(timings, &before).into_iter().zip(regrets(timings, &after)) {
        row(&format!("regret, {subject}"), [old, new])?;
    }
    Ok(text)
}
