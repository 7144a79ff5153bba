//! Random numbers that depend only on a seed and an index.

use crate::{DeviceValue, Queue, Real, Result, Writable, device, grid, kernel};

pub(crate) const FILE: &str = file!();

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// The Philox4x32-10 generator, for kernels and the host.
///
/// It has no state to advance: sample `i` depends only on the seed, the stream and `i`, whatever the device, the
/// launch or the batch. It is not for cryptography.
///
/// ```
/// use lanework::{Philox, prelude::*};
///
/// #[kernel]
/// fn walk(random: Philox, ends: &mut [f32]) {
///     let walker = random.stream(grid::index() as u64);
///     for step in 0..100 {
///         ends[grid::index()] += walker.normal::<f32>(step);
///     }
/// }
///
/// let device = Device::best()?;
/// let mut ends = device.zeros(10_000)?;
/// walk::launch(&device, ends.len(), Philox::new(42), &mut ends)?;
/// let variance = ends.to_vec()?.iter().map(|x| x * x).sum::<f32>() / 10_000.0;
/// assert!((variance - 100.0).abs() < 5.0);
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceValue)]
#[repr(C)]
pub struct Philox {
    seed: u64,
    stream: u64,
}

#[device]
impl Philox {
    /// Stream 0 of a seed. Any two seeds give unrelated numbers.
    pub fn new(seed: u64) -> Self {
        Self { seed, stream: 0 }
    }

    /// Another of the seed's streams, which are unrelated to each other.
    #[must_use]
    pub fn stream(self, stream: u64) -> Self {
        Self { seed: self.seed, stream }
    }

    /// The 128 bits of sample `index`. The key is the seed, and the counter is the index and then the stream, each
    /// with its low word first. The other methods make their numbers from these same bits.
    pub fn bits(self, index: u64) -> [u32; 4] {
        let mut key = [self.seed as u32, (self.seed >> 32) as u32];
        let mut words = [index as u32, (index >> 32) as u32, self.stream as u32, (self.stream >> 32) as u32];
        for _ in 0..10 {
            let (first, second) = (words[0] as u64 * MULTIPLIERS[0], words[2] as u64 * MULTIPLIERS[1]);
            words = [
                (second >> 32) as u32 ^ words[1] ^ key[0],
                second as u32,
                (first >> 32) as u32 ^ words[3] ^ key[1],
                first as u32,
            ];
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        words
    }

    /// A uniform number between 0 and 1, and never either. It has 23 random bits in `f32`, and 52 in `f64`.
    pub fn uniform<R: Real>(self, index: u64) -> R {
        self.uniform_pair::<R>(index)[0]
    }

    /// Two independent uniform numbers, for the cost of one. The first is that of [`uniform`](Self::uniform).
    pub fn uniform_pair<R: Real>(self, index: u64) -> [R; 2] {
        let words = self.bits(index);
        [fraction::<R>(words[0], words[1]), fraction::<R>(words[2], words[3])]
    }

    /// A normal number of mean 0 and variance 1, by Box and Muller's method. It lies within ±5.77 in `f32`, and ±8.58
    /// in `f64`.
    pub fn normal<R: Real>(self, index: u64) -> R {
        self.normal_pair::<R>(index)[0]
    }

    /// Two independent normal numbers, for the cost of one. The first is that of [`normal`](Self::normal).
    pub fn normal_pair<R: Real>(self, index: u64) -> [R; 2] {
        let [size, turn] = self.uniform_pair::<R>(index);
        let (radius, angle) = ((R::of(-2.0) * size.ln()).sqrt(), turn * R::of(std::f64::consts::TAU));
        [radius * angle.cos(), radius * angle.sin()]
    }
}

impl Philox {
    /// Sets element `i` to `self.uniform(first + i)`.
    #[track_caller]
    pub fn fill_uniform<R: Real>(
        self,
        queue: &impl Queue,
        first: u64,
        out: &mut impl Writable<R>,
    ) -> Result<()> {
        random_uniform::launch(queue, out.span().len, self, first, out)
    }

    /// Sets element `i` to `self.normal(first + i)`.
    #[track_caller]
    pub fn fill_normal<R: Real>(
        self,
        queue: &impl Queue,
        first: u64,
        out: &mut impl Writable<R>,
    ) -> Result<()> {
        random_normal::launch(queue, out.span().len, self, first, out)
    }
}

/// The middle of one of the equal steps into which the leading bits cut the unit interval. All of it is exact, and
/// single precision needs no `f64`.
#[device]
fn fraction<R: Real>(high: u32, low: u32) -> R {
    if R::epsilon() > R::of(f64::EPSILON) {
        (((high >> 9) as f32 + 0.5) * f32::EPSILON).to_real::<R>()
    } else {
        ((((high as u64) << 20 | (low >> 12) as u64) as f64 + 0.5) * f64::EPSILON).to_real::<R>()
    }
}

#[kernel]
fn random_uniform<R: Real>(random: Philox, first: u64, out: &mut [R]) {
    out[grid::index()] = random.uniform::<R>(first + grid::index() as u64);
}

#[kernel]
fn random_normal<R: Real>(random: Philox, first: u64, out: &mut [R]) {
    out[grid::index()] = random.normal::<R>(first + grid::index() as u64);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_stay_inside_the_interval() {
        assert_eq!([fraction::<f32>(0, 0), fraction(!0, !0)], [f32::EPSILON / 2.0, 1f32.next_down()]);
        assert_eq!([fraction::<f64>(0, 0), fraction(!0, !0)], [f64::EPSILON / 2.0, 1f64.next_down()]);
    }

    #[test]
    fn single_precision_needs_no_f64() {
        assert!(!random_normal::kernel::<f32>().ir().unwrap().contains("f64"));
    }
}
