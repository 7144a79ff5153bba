//! Adaptive strata. The grid moves each axis by itself, so two peaks in `d` dimensions draw points to 2^d places.
//! The strata take the points back from those that are empty.
//!
//! The cube that the grid maps is halved along each axis in turn, here more often and there less, into *tiles* that
//! get equally many points. Within a tile the halving goes on evenly, down to a pair of points.

use super::kernels::CubeTile;
use super::quality::blend;

/// With finer strata, a step in a function of few dimensions falls in so few that its variance is not seen.
pub(super) const MOST_HALVINGS_AN_AXIS: u32 = 7;

const FEWEST_TILE_POINTS: u64 = 32;
const MOST_TILES: u64 = 1 << 13;
/// Only a part that has had fewer halvings is shared out unevenly, so that a tile's path fits 64 bits.
const UNEVEN_DEPTH: u8 = 40;
const MOST_DEPTH: u8 = UNEVEN_DEPTH + MOST_TILES.ilog2() as u8;

/// The tiles' variances are noisy, so tiles stay equal unless unequal ones promise to divide the variance by this.
const WORTHWHILE_GAIN: f64 = 2.0;
/// The shares of the points that are spread evenly, and that stay where they were. The rest follow the variance.
const EVEN_SHARE: f64 = 0.2;
const KEPT_SHARE: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Strata {
    /// How often the cube was halved for each tile, lower halves first. The number of tiles is a power of two.
    depths: Vec<u8>,
}

/// A tile's share of the cube, in units of the least possible.
fn extent(depth: u8) -> u64 {
    1 << (MOST_DEPTH - depth)
}

fn volume(depth: u8) -> f64 {
    extent(depth) as f64 / extent(0) as f64
}

fn tiles_for(points: u64) -> usize {
    (points / FEWEST_TILE_POINTS).min(MOST_TILES) as usize
}

impl Strata {
    /// The cube as one tile.
    pub fn whole() -> Self {
        Self { depths: vec![0] }
    }

    /// Equal tiles for an iteration of so many points.
    pub fn even(points: u64) -> Self {
        let count = tiles_for(points);
        Self { depths: vec![count.ilog2() as u8; count] }
    }

    /// `None` unless such tiles fill the cube, and suit an iteration of so many points.
    pub fn from_depths(depths: Vec<u8>, points: u64) -> Option<Self> {
        let end = depths.iter().try_fold(0u64, |start, &depth| {
            (depth <= MOST_DEPTH && start.is_multiple_of(extent(depth)) && start < extent(0))
                .then(|| start + extent(depth))
        });
        (end == Some(extent(0)) && depths.len().is_power_of_two() && depths.len() <= tiles_for(points))
            .then_some(Self { depths })
    }

    pub fn depths(&self) -> &[u8] {
        &self.depths
    }

    /// Where each tile starts. The bits of that, from the top, tell the half that it took at each halving.
    fn starts(&self) -> impl Iterator<Item = u64> {
        self.depths.iter().scan(0, |next, &depth| Some(std::mem::replace(next, *next + extent(depth))))
    }

    /// The tiles for the kernels. Those that were halved more than `most_halvings` times share their place.
    pub fn tiles(&self, dimensions: usize, most_halvings: u32) -> Vec<CubeTile> {
        let tile = |(start, &depth): (u64, &u8)| {
            let halvings = most_halvings.min(depth.into());
            let (mut corner, mut filled) = (0, 0);
            for axis in 0..halvings.min(dimensions as u32) {
                let (mut place, mut halving, first_bit) = (0, axis, filled);
                while halving < halvings {
                    place = (place << 1) | ((start >> (u32::from(MOST_DEPTH) - 1 - halving)) & 1);
                    halving += dimensions as u32;
                    filled += 1;
                }
                corner |= place << first_bit;
            }
            CubeTile { corner, halvings, scale: volume(depth) * self.depths.len() as f64 }
        };
        self.starts().zip(&self.depths).map(tile).collect()
    }

    /// The strata for an iteration of `points`. `spreads` has the variance that each of the `channels` got from each
    /// of some equal runs of the last iteration's points.
    pub fn refined(&self, spreads: &[f64], channels: usize, points: u64) -> Self {
        let of_tiles = |channel| {
            let tiles = spreads.chunks(spreads.len() / self.depths.len());
            tiles.map(move |runs| runs[channel..].iter().step_by(channels).sum::<f64>())
        };
        let shares = blend((0..channels).map(of_tiles)).and_then(|variances| self.shares(&variances));
        let Some(shares) = shares else { return Self::even(points) };
        let before = shares.iter().scan(0.0, |sum, share| Some(std::mem::replace(sum, *sum + share)));
        let old: Vec<_> = self.starts().zip(before).collect();
        let mut depths = Vec::new();
        halve(&old, shares.iter().sum(), 0, tiles_for(points), &mut depths);
        Self { depths }
    }

    /// The share of the points that each tile should get, or `None` if an even spread is about as good.
    fn shares(&self, variances: &[f64]) -> Option<Vec<f64>> {
        // Each tile's volume, and the standard deviation of the integrand in it.
        let tiles = || {
            let volumes = self.depths.iter().map(|&depth| volume(depth));
            volumes.zip(variances).map(|(volume, variance)| (volume, variance.sqrt() / volume))
        };
        let even: f64 = tiles().map(|(volume, deviation)| volume * deviation * deviation).sum();
        let best: f64 = tiles().map(|(volume, deviation)| volume * deviation).sum();
        (even > WORTHWHILE_GAIN * best * best).then(|| {
            // The power 3/4 damps the noise, as in Lepage's VEGAS+.
            let damped = |(volume, deviation): (f64, f64)| volume * (deviation * deviation.sqrt()).sqrt();
            let scale = (1.0 - EVEN_SHARE - KEPT_SHARE) / tiles().map(damped).sum::<f64>();
            let kept = KEPT_SHARE / self.depths.len() as f64;
            tiles().map(|tile| scale * damped(tile) + EVEN_SHARE * tile.0 + kept).collect()
        })
    }
}

/// Appends the depths of `count` tiles that fill a part of the cube, and have about equal shares. `old` has the start
/// of each old tile in the part, with the sum of the shares before it, and `end` is that sum at the part's end.
fn halve(old: &[(u64, f64)], end: f64, depth: u8, count: usize, depths: &mut Vec<u8>) {
    if count == 1 {
        return depths.push(depth);
    }
    let (start, before) = old[0];
    let (lower, upper, middle, share) = if old.len() == 1 || depth >= UNEVEN_DEPTH {
        (&old[..1], &old[..1], end, count / 2)
    } else {
        let (lower, upper) = old.split_at(old.partition_point(|tile| tile.0 < start + extent(depth + 1)));
        let middle = upper[0].1;
        (lower, upper, middle, (count as f64 * (middle - before) / (end - before)).round() as usize)
    };
    let share = share.clamp(1, count - 1);
    halve(lower, middle, depth + 1, share, depths);
    halve(upper, end, depth + 1, count - share, depths);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_fill_the_cube_however_the_variance_lies() {
        let (mut random, mut strata) = (fastrand::Rng::with_seed(1), Strata::even(1 << 12));
        let mut deepest = 0;
        for round in 0..60 {
            let points = 1 << random.u32(10..15);
            // The first rounds drive the tiles into one corner, as a singularity does.
            let spread = |tile| match round {
                ..40 => f64::from(tile == 0),
                _ => [0.0, 1.0, 1e-300, 1e200][random.usize(..4)],
            };
            let spreads: Vec<f64> = (0..strata.depths.len()).map(spread).collect();
            strata = strata.refined(&spreads, 1, points);
            assert_eq!(Strata::from_depths(strata.depths.clone(), points).as_ref(), Some(&strata));
            deepest = deepest.max(strata.depths[0]);
        }
        assert!(deepest >= UNEVEN_DEPTH, "{deepest}");
        assert_eq!(Strata::from_depths(vec![2, 1, 3, 3], 1 << 10), None);
    }
}
