//! Transforms on the CPU device, by `rustfft`.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::portable::FftAxis;
use super::{Direction, Transform};
use crate::linalg::Element;
use crate::runtime::{Lock, Mode, process};
use crate::{Buffer, Result};

const PLANS_KEPT: usize = 16;
/// Neighbouring lines are gathered together, so that each cache line is fetched once.
const LINES_AT_ONCE: usize = 16;
/// Fewer elements than this do not repay a thread.
const ELEMENTS_A_THREAD: usize = 1 << 15;

/// Each is an `Arc<dyn Fft<R>>`. The most recently used is last.
static PLANS: Lock<Vec<Box<dyn Any + Send>>> = Lock::new(Vec::new());

fn plan<R: FftNum>(length: usize, direction: Direction) -> Arc<dyn Fft<R>> {
    let direction =
        if direction == Direction::Forward { FftDirection::Forward } else { FftDirection::Inverse };
    let mut plans = PLANS.lock();
    let known = plans.iter().enumerate().find_map(|(position, plan)| {
        let plan = plan.downcast_ref::<Arc<dyn Fft<R>>>()?;
        (plan.len() == length && plan.fft_direction() == direction).then(|| (position, plan.clone()))
    });
    let (replaced, plan) = match known {
        Some((position, plan)) => (Some(position), plan),
        None => ((plans.len() == PLANS_KEPT).then_some(0), FftPlanner::new().plan_fft(length, direction)),
    };
    if let Some(position) = replaced {
        plans.remove(position);
    }
    plans.push(Box::new(plan.clone()));
    plan
}

#[track_caller]
pub(super) fn in_place<R: Element>(transform: &Transform<'_>, signal: &mut Buffer<Complex<R>>) -> Result<()> {
    let span = signal.span();
    let (address, len, direction) = (span.address() as usize, span.len, transform.direction);
    let axes: Vec<_> = transform.axes().collect();
    transform.queue.submit(&[(span, Mode::Update)], move |_| {
        for &axis in &axes {
            let along = if size_of::<R>() == size_of::<f32>() { along::<f32> } else { along::<f64> };
            // SAFETY: the device's memory is the host's, it holds these numbers, and `signal` is ours alone.
            unsafe { along(address, len, axis, direction) };
        }
        Ok(())
    })
}

/// # Safety
/// `address` is that of `len` complex numbers, which nothing else uses meanwhile.
unsafe fn along<R: FftNum>(
    address: usize,
    len: usize,
    FftAxis { length, inner }: FftAxis,
    direction: Direction,
) {
    let (plan, lines, next) = (plan::<R>(length, direction), len / length, AtomicUsize::new(0));
    let work = || {
        let start = std::ptr::with_exposed_provenance_mut::<Complex<R>>(address);
        let zero = Complex::new(R::zero(), R::zero());
        let (mut gathered, mut scratch) =
            (vec![zero; LINES_AT_ONCE.min(lines) * length], vec![zero; plan.get_inplace_scratch_len()]);
        while let first = next.fetch_add(LINES_AT_ONCE, Ordering::Relaxed)
            && first < lines
        {
            let starts: Vec<_> = (first..lines.min(first + LINES_AT_ONCE))
                .map(|line| line / inner * length * inner + line % inner)
                .collect();
            let places = || {
                (0..length).flat_map(|k| {
                    starts.iter().enumerate().map(move |(line, at)| (line * length + k, at + k * inner))
                })
            };
            // SAFETY: each line lies in the signal, and is taken by one thread.
            places().for_each(|(here, there)| gathered[here] = unsafe { start.add(there).read() });
            plan.process_with_scratch(&mut gathered[..starts.len() * length], &mut scratch);
            // SAFETY: as above.
            places().for_each(|(here, there)| unsafe { start.add(there).write(gathered[here]) });
        }
    };
    // With no threads to start, the work is done on this one.
    process::on_threads(
        process::cores().min(len / ELEMENTS_A_THREAD).min(lines.div_ceil(LINES_AT_ONCE)),
        work,
    );
}
