//! Timing, and the comparison of results that comes before it.

use std::time::Instant;

use anyhow::{Result, bail};
use rayon::prelude::*;

/// A side of a comparison: it does its work so many times, waits for the end, and gives the seconds.
pub type Side<'a> = &'a mut dyn FnMut(usize) -> Result<f64>;

const ROUNDS: usize = 7;

/// A round lasts long enough that its one wait does not show.
const ROUND_SECONDS: f64 = 0.02;

pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The seconds that `count` steps and then one wait take.
pub fn repeated(
    device: &lanework::Device,
    count: usize,
    mut step: impl FnMut() -> Result<()>,
) -> Result<f64> {
    seconds(|| {
        (0..count).try_for_each(|_| step())?;
        Ok(device.synchronize()?)
    })
}

/// The seconds of one repetition on each side: the median of several rounds, in which the sides take turns.
pub fn compare(sides: &mut [Side]) -> Result<Vec<f64>> {
    let mut counts = Vec::new();
    for side in sides.iter_mut() {
        side(1)?;
        counts.push((ROUND_SECONDS / side(1)?).ceil() as usize);
    }
    in_turns(sides, &counts, ROUNDS)
}

/// As [`compare`], with the repetitions of each side in a round, and the rounds, given.
pub fn in_turns(sides: &mut [Side], counts: &[usize], rounds: usize) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); sides.len()];
    for _ in 0..rounds {
        for ((side, &count), times) in sides.iter_mut().zip(counts).zip(&mut times) {
            times.push(side(count)? / count as f64);
        }
    }
    Ok(times.into_iter().map(median).collect())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The fastest of several settings, by a few runs of each.
pub fn fastest<S>(
    settings: impl IntoIterator<Item = S>,
    mut run: impl FnMut(&S, usize) -> Result<f64>,
) -> Result<Option<S>> {
    let mut timed = Vec::new();
    for setting in settings {
        run(&setting, 1)?;
        timed.push((run(&setting, 2)?.min(run(&setting, 2)?), setting));
    }
    Ok(timed.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, setting)| setting))
}

/// Fails unless `found` is `expected`, repeated as often as it takes. Each group of `width` numbers may be off
/// by `tolerance` of its largest. A NaN never passes.
pub fn check<T: Copy + Into<f64> + Sync>(
    who: &str,
    found: &[T],
    expected: &[f64],
    width: usize,
    tolerance: f64,
) -> Result<()> {
    let wrong = found.par_chunks(width).enumerate().find_map_first(|(group, found)| {
        let expected = &expected[group * width % expected.len()..][..width];
        let allowed = tolerance * expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let is_close = |index: &usize| (found[*index].into() - expected[*index]).abs() <= allowed;
        (0..width).find(|index| !is_close(index)).map(|index| (group * width + index, expected[index]))
    });
    match wrong {
        Some((index, expected)) => {
            bail!("{who} gave {} at index {index}, not {expected}", found[index].into())
        }
        None if found.len() < expected.len() => bail!("{who} gave only {} numbers", found.len()),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn a_wrong_missing_or_unwritten_result_fails() {
        let passes = |found: &[f64]| check("it", found, &[1.0, 2.0], 1, 1e-6).is_ok();
        assert!(passes(&[1.0, 2.0, 1.0, 2.0 + 1e-7]));
        assert!(!passes(&[1.0, 2.0, 1.0, 2.001]) && !passes(&[1.0, f64::NAN]) && !passes(&[1.0]));
    }
}
