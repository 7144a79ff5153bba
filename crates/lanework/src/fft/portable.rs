//! Transforms for any device, by Lanework's own kernels: Stockham's passes over small factors, and Bluestein's
//! convolution for a length that has a large one. Real signals go through complex ones.

use std::f64::consts::TAU;

use num_complex::Complex;

use super::{Direction, Transform, kernels, three_axes};
use crate::linalg::Element;
use crate::runtime::LibraryQueue;
use crate::{Buffer, Error, ErrorKind, Real, Result};

/// A pass costs each element as many terms as its radix, so larger primes are cheaper by convolution.
const RADICES: [usize; 12] = [4, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31];
/// The chirp squares a position in 64 bits.
const LONGEST_CHIRP: usize = 1 << 31;

type Signal<R> = Buffer<Complex<R>>;

/// The lines along one axis; see [`kernels`].
#[derive(Clone, Copy)]
pub(super) struct FftAxis {
    pub length: usize,
    pub inner: usize,
}

impl Transform<'_> {
    /// The axes that are longer than 1.
    pub(super) fn axes(&self) -> impl Iterator<Item = FftAxis> {
        let axis =
            |at: usize| FftAxis { length: self.lengths[at], inner: self.lengths[at + 1..].iter().product() };
        (0..self.lengths.len()).map(axis).filter(|axis| axis.length > 1)
    }
}

/// Not normalised.
#[track_caller]
pub(super) fn complex<R: Real + Element>(transform: &Transform<'_>, from: &Signal<R>) -> Result<Signal<R>> {
    let queue = transform.queue;
    let mut signal = queue.allocate(from.len())?;
    kernels::copy_scaled::launch(&queue, from.len(), from, &mut signal, R::of(1.0))?;
    of_own(transform, signal)
}

#[track_caller]
pub(super) fn from_real<R: Real + Element>(transform: &Transform<'_>, from: &Buffer<R>) -> Result<Signal<R>> {
    let (queue, [_, _, last]) = (transform.queue, three_axes(&transform.lengths));
    let mut signal = queue.allocate(from.len())?;
    kernels::widen::launch(&queue, from.len(), from, &mut signal)?;
    let (whole, mut half) = (of_own(transform, signal)?, queue.allocate(transform.half_len())?);
    kernels::halve::launch(&queue, half.len(), &whole, &mut half, last)?;
    Ok(half)
}

#[track_caller]
pub(super) fn to_real<R: Real + Element>(transform: &Transform<'_>, from: &Signal<R>) -> Result<Buffer<R>> {
    let (queue, len) = (transform.queue, transform.len());
    let mut whole = queue.allocate(len)?;
    kernels::mirror::launch(&queue, len, from, &mut whole, three_axes(&transform.lengths))?;
    let (signal, mut real) = (of_own(transform, whole)?, queue.allocate(len)?);
    kernels::real_part::launch(&queue, len, &signal, &mut real, transform.factor::<R>())?;
    Ok(real)
}

/// Transforms a signal that may be overwritten.
#[track_caller]
fn of_own<R: Real + Element>(transform: &Transform<'_>, mut signal: Signal<R>) -> Result<Signal<R>> {
    #[cfg(feature = "rustfft")]
    if transform.queue.device().info().synchronous {
        return super::host::in_place(transform, &mut signal).map(|()| signal);
    }
    for axis in transform.axes() {
        signal = match factors(axis.length) {
            Some(_) => by_passes(transform.queue, signal, axis, transform.direction)?,
            None => by_convolution(transform.queue, &signal, axis, transform.direction)?,
        };
    }
    Ok(signal)
}

fn factors(mut length: usize) -> Option<Vec<usize>> {
    let mut factors = Vec::new();
    while let Some(&radix) = RADICES.iter().find(|&&radix| length.is_multiple_of(radix)) {
        factors.push(radix);
        length /= radix;
    }
    (length == 1).then_some(factors)
}

/// The table and the shift that the kernels make each `order`th root of unity from. It has about 2√order entries.
#[track_caller]
fn roots<R: Real>(queue: LibraryQueue<'_>, order: usize, direction: Direction) -> Result<(Signal<R>, u32)> {
    let shift = order.ilog2().div_ceil(2);
    let turn = if direction == Direction::Forward { -TAU } else { TAU };
    let root = |exponent: usize| {
        let (sin, cos) = (turn * (exponent as f64 / order as f64)).sin_cos();
        Complex::new(R::of(cos), R::of(sin))
    };
    let table: Vec<_> = (0..1 << shift).chain((0..order).step_by(1 << shift)).map(root).collect();
    Ok((queue.upload(&table)?, shift))
}

/// For a length that has [`factors`].
#[track_caller]
fn by_passes<R: Real>(
    queue: LibraryQueue<'_>,
    mut from: Signal<R>,
    axis: FftAxis,
    direction: Direction,
) -> Result<Signal<R>> {
    let ((roots, shift), mut to, mut done) =
        (roots::<R>(queue, axis.length, direction)?, queue.allocate(from.len())?, 1);
    for radix in factors(axis.length).into_iter().flatten() {
        let sizes = [axis.length, axis.inner, done, radix];
        kernels::join::launch(&queue, from.len(), &from, &mut to, &roots, shift, sizes)?;
        std::mem::swap(&mut from, &mut to);
        done *= radix;
    }
    Ok(from)
}

#[track_caller]
fn by_convolution<R: Real>(
    queue: LibraryQueue<'_>,
    from: &Signal<R>,
    axis: FftAxis,
    direction: Direction,
) -> Result<Signal<R>> {
    let FftAxis { length, inner } = axis;
    if length > LONGEST_CHIRP {
        let message = format!(
            "an axis of {length} has a prime factor above 31, and such an axis may have at most {LONGEST_CHIRP}"
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let padded = FftAxis { length: (2 * length - 1).next_power_of_two(), inner };
    let (roots, shift) = roots::<R>(queue, 2 * length, direction)?;
    let mut filter = queue.allocate(padded.length)?;
    kernels::chirp_filter::launch(
        &queue,
        padded.length,
        &mut filter,
        &roots,
        shift,
        length,
        R::of(1.0 / padded.length as f64),
    )?;
    let filter = by_passes(queue, filter, FftAxis { inner: 1, ..padded }, Direction::Forward)?;

    let mut lines = queue.allocate(from.len() / length * padded.length)?;
    kernels::chirp::launch(
        &queue,
        lines.len(),
        from,
        &mut lines,
        &roots,
        shift,
        [length, padded.length, inner],
    )?;
    let mut lines = by_passes(queue, lines, padded, Direction::Forward)?;
    kernels::multiply_lines::launch(&queue, lines.len(), &mut lines, &filter, inner)?;
    let (lines, mut to) = (by_passes(queue, lines, padded, Direction::Inverse)?, queue.allocate(from.len())?);
    kernels::chirp::launch(
        &queue,
        from.len(),
        &lines,
        &mut to,
        &roots,
        shift,
        [padded.length, length, inner],
    )?;
    Ok(to)
}
