//! The processes that share an integration, and adding their chunks up exactly.

use std::time::Duration;

use super::layout::IterationSums;
use super::sampler::ChunkSums;
use super::shares::Shares;
use crate::{Error, ErrorKind, Result};

/// How [`Ranks::all_reduce`] combines numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// Adds them; no sum overflows.
    Sum,
    /// Takes the greatest.
    Max,
}

/// The processes that share an integration.
pub trait Ranks {
    /// This one's number.
    fn rank(&self) -> usize;
    /// How many there are.
    fn size(&self) -> usize;
    /// Replaces each number by its combination over all ranks, each of which makes the same call.
    fn all_reduce(&self, values: &mut [i64], how: Combine) -> Result<()>;
    /// Hears of the error with which this rank leaves the integration.
    fn fail(&self, error: &Error);
}

pub(crate) struct Alone;

impl Ranks for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn all_reduce(&self, _: &mut [i64], _: Combine) -> Result<()> {
        Ok(())
    }

    fn fail(&self, _: &Error) {}
}

/// Gives every rank the bytes that rank 0 has.
pub(super) fn broadcast(ranks: &dyn Ranks, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut words: Vec<i64> = bytes.iter().filter(|_| ranks.rank() == 0).map(|&byte| byte.into()).collect();
    let mut length = [words.len() as i64];
    ranks.all_reduce(&mut length, Combine::Max)?;
    words.resize(length[0] as usize, 0);
    if !words.is_empty() {
        ranks.all_reduce(&mut words, Combine::Max)?;
    }
    Ok(words.into_iter().map(|word| word as u8).collect())
}

/// A number is held in two integers of this many bits, scaled to the largest of its kind in any chunk.
const LIMB: i32 = 40;

/// The nearest integer to a number under 2^51, and what is left. Unlike `as`, this compiles to vector instructions.
fn split(number: f64) -> (i64, f64) {
    // Floats of this size are 1 apart, so adding it rounds, and leaves the integer in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let rounded = number + ROUNDER;
    (rounded.to_bits() as i64 - ROUNDER.to_bits() as i64, number - (rounded - ROUNDER))
}

/// Adds up the chunks of all ranks, and joins their spreads. Integers add in any order to the same bits.
///
/// This rank's spreads start at `first_spread` of all `spreads`, and it took `time` for its `points`.
pub(super) fn total(
    ranks: &dyn Ranks,
    own: &ChunkSums,
    row: &IterationSums,
    (first_spread, spreads): (usize, usize),
    (points, time): (u64, Duration),
    shares: &mut Shares,
) -> Result<ChunkSums> {
    let width = row.width;
    let mut largest = vec![0; width];
    for chunk in own.sums.chunks(width) {
        largest.iter_mut().zip(chunk).for_each(|(bits, sum)| *bits = (sum.abs().to_bits() as i64).max(*bits));
    }
    ranks.all_reduce(&mut largest, Combine::Max)?;
    if largest.iter().any(|&bits| !f64::from_bits(bits as u64).is_finite()) {
        return Err(out_of_range("large"));
    }
    let exponent = |bits: i64| ((bits >> 52) as i32 - 1022).max(-900);
    let scales: Vec<f64> = largest.iter().map(|&bits| libm::scalbn(1.0, LIMB - exponent(bits))).collect();
    let unit = libm::scalbn(1.0, LIMB);

    let mut words = vec![0; 2 * width + 2 + ranks.size() + spreads];
    for chunk in own.sums.chunks(width) {
        for (([high, low], sum), scale) in words.as_chunks_mut().0.iter_mut().zip(chunk).zip(&scales) {
            let (whole, rest) = split(sum * scale);
            *high += whole;
            *low += split(rest * unit).0;
        }
    }
    words[2 * width..][..2].copy_from_slice(&[own.evaluations as i64, own.non_finite as i64]);
    words[2 * width + 2 + ranks.rank()] = (points as f64 / time.as_secs_f64().max(1e-6)).ceil() as i64;
    let own_places = words[2 * width + 2 + ranks.size() + first_spread..].iter_mut();
    own_places.zip(&own.spreads).for_each(|(word, spread)| *word = spread.to_bits() as i64);
    ranks.all_reduce(&mut words, Combine::Sum)?;

    let (limbs, rest) = words.split_at(2 * width);
    let (counts, spreads) = rest.split_at(2 + ranks.size());
    shares.advance(&counts[2..]);
    let sum = |(&[high, low], scale): (&[i64; 2], f64)| {
        ((i128::from(high) << LIMB) + i128::from(low)) as f64 / unit / scale
    };
    let float = |&bits: &i64| f64::from_bits(bits as u64);
    let mut sums: Vec<f64> = limbs.as_chunks().0.iter().zip(scales).map(sum).collect();
    row.maxima().for_each(|place| sums[place] = float(&largest[place]));
    let spreads = spreads.iter().map(float).collect();
    Ok(ChunkSums { sums, spreads, evaluations: counts[0] as u64, non_finite: counts[1] as u64 })
}

pub(super) fn out_of_range(how: &str) -> Error {
    let message = format!(
        "the integral is too {how} for its variance to fit an f64; scale the integrand so that it is between 1e-120 \
         and 1e120"
    );
    Error::new(ErrorKind::InvalidValue, message)
}
