//! Transforms on a CUDA device.

use lanework_cuda::{FftKind, FftShape};
use num_complex::Complex;

use super::{Direction, Transform, kernels, three_axes};
use crate::runtime::{Mode, Span, cuda};
use crate::{Buffer, DeviceValue, Real, Result};

#[track_caller]
fn run<R, T: DeviceValue>(
    transform: &Transform<'_>,
    kind: FftKind,
    from: Span<'_>,
    len: usize,
) -> Result<Buffer<T>> {
    let (queue, device) = (transform.queue, transform.queue.device());
    // An axis of length 1 changes nothing, but the last says which axis is halved.
    let last = transform.lengths.len() - 1;
    let matters = |&(axis, &length): &(usize, &usize)| length > 1 || axis == last && kind != FftKind::Complex;
    let lengths = transform.lengths.iter().enumerate().filter(matters).map(|(_, &length)| length).collect();
    let (gpu, shape) = (
        cuda::backend(device)?,
        FftShape { lengths, batch: transform.batch, kind, double: size_of::<R>() == 8 },
    );
    let plan = queue.prepare(|| gpu.fft_plan(&shape))?;

    let (to, work) = (queue.allocate::<T>(len)?, queue.allocate::<u8>(plan.work_bytes())?);
    let reading = if kind == FftKind::ToReal { Mode::Update } else { Mode::Read };
    let accesses = [(from, reading), (to.span(), Mode::Overwrite), (work.span(), Mode::Overwrite)];
    let (addresses, inverse) =
        (accesses.map(|(span, _)| span.address()), transform.direction == Direction::Inverse);
    // SAFETY: the three have the plan's sizes and are aligned, two are new, and the queue keeps all until it has run.
    queue.submit(&accesses, move |stream| unsafe { plan.queue(stream, addresses, inverse) })?;
    Ok(to)
}

/// As `run`, on a copy if the input is adopted memory that is not aligned as cuFFT's complex numbers are.
#[track_caller]
fn run_aligned<R, F: DeviceValue, T: DeviceValue>(
    transform: &Transform<'_>,
    kind: FftKind,
    from: &Buffer<F>,
    len: usize,
) -> Result<Buffer<T>> {
    if from.span().address().is_multiple_of(2 * size_of::<R>() as u64) {
        return run::<R, T>(transform, kind, from.span(), len);
    }
    let mut copy = transform.queue.allocate(from.len())?;
    kernels::reverse_axes::launch(&transform.queue, from.len(), from, &mut copy, [1, 1, from.len()])?;
    run::<R, T>(transform, kind, copy.span(), len)
}

#[track_caller]
pub(super) fn complex<R: Real>(
    transform: &Transform<'_>,
    from: &Buffer<Complex<R>>,
) -> Result<Buffer<Complex<R>>> {
    run_aligned::<R, _, _>(transform, FftKind::Complex, from, from.len())
}

#[track_caller]
pub(super) fn from_real<R: Real>(transform: &Transform<'_>, from: &Buffer<R>) -> Result<Buffer<Complex<R>>> {
    run_aligned::<R, _, _>(transform, FftKind::FromReal, from, transform.half_len())
}

/// cuFFT overwrites the spectrum, so it gets a copy, and making that is the moment to normalise, and
/// to drop the part that no real signal has, for which cuFFT's result is undefined.
#[track_caller]
pub(super) fn to_real<R: Real>(transform: &Transform<'_>, from: &Buffer<Complex<R>>) -> Result<Buffer<R>> {
    let mut copy = transform.queue.allocate(from.len())?;
    kernels::symmetrise::launch(
        &transform.queue,
        from.len(),
        from,
        &mut copy,
        three_axes(&transform.lengths),
        transform.factor::<R>(),
    )?;
    run::<R, R>(transform, FftKind::ToReal, copy.span(), transform.len())
}
