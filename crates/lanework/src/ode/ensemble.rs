//! Solves any number of paths, in batches and over ranks.

use std::ops::Range;

use lanework_ir::{Constant, Space, Type};
use lanework_plan::PointFunction;
use lanework_record::{Layout, Node, Recorder};
use lanework_routines::ode::{self, PathEnd, Sampling};
use lanework_stage::entry::point::{self, PointTracer};
use lanework_stage::trace::record;
use lanework_stage::value::{Stageable, assemble, leaves};

use super::{Ode, Outcome, PathStatus, Solution};
use crate::function::{CallInput, Executable};
use crate::integrate::ranks::{Alone, Combine, Ranks};
use crate::{Buffer, Compiler, Device, DeviceValue, Error, Real, Result, Symbolic, progress};

/// The most bytes of samples on the device at once.
const BATCH_BYTES: usize = 1 << 30;
/// So many batches show the progress well enough. Each ends with a device that is partly idle.
const ENOUGH_BATCHES: usize = 16;
/// A batch has paths to fill the device this many times, unless memory forbids.
const LEAST_FILLS: usize = 4;

/// The status, the event, and the counts of steps.
type Counts = (i32, i32, u32, u32);

/// What some paths give.
struct SolvedPaths<T, const N: usize> {
    ends: Vec<(T, [T; N])>,
    counts: Vec<Counts>,
    samples: Vec<T>,
}

impl<R: Symbolic<Plain: Real> + Real, const N: usize, P: Symbolic> Ode<'_, R, N, P> {
    /// Solves a path for each start and its parameters. A list with one entry serves all paths.
    ///
    /// # Errors
    /// Options that make no sense, or a fault. A path that fails is none: see [`Solution::failed`].
    #[track_caller]
    pub fn solve(
        &self,
        device: &Device,
        span: (f64, f64),
        starts: &[[R::Plain; N]],
        parameters: &[P::Plain],
    ) -> Result<Solution<R::Plain, N>> {
        self.solve_over(&Alone, device, span, starts, parameters)
    }

    /// Shares the paths with other processes, which make the same call and get the same result.
    #[doc(hidden)]
    #[track_caller]
    pub fn solve_over(
        &self,
        ranks: &dyn Ranks,
        device: &Device,
        span: (f64, f64),
        starts: &[[R::Plain; N]],
        parameters: &[P::Plain],
    ) -> Result<Solution<R::Plain, N>> {
        crate::runtime::refuse_while_recording("a solve, which reports to the host,")?;
        let attempt = || {
            let count = path_count(starts.len(), parameters.len())?;
            let times = self.times.clone().unwrap_or_default();
            ode::validate_times(&times, [Some(span.0), Some(span.1)])?;
            if Self::ty() == Type::F32 {
                ode::validate_single_span([span.0, span.1])?;
            }
            let compiler = (self.options)(Compiler::new(device).name("solver"));
            let (function, stages) = compiler.trace_with(|name| self.trace(name, !times.is_empty()))?;
            let solver = compiler.build(&function, stages)?;
            let on_device = device.upload(&Vec::from_iter(times.iter().map(|&time| R::Plain::of(time))))?;

            let batch =
                batch_paths(device, count.div_ceil(ranks.size()), N * times.len() * size_of::<R::Plain>());
            let bar = progress::bar(self.progress_bar && ranks.rank() == 0, count as u64, 0);
            let mut all = SolvedPaths { ends: Vec::new(), counts: Vec::new(), samples: Vec::new() };
            for first in (0..count).step_by(batch * ranks.size()) {
                let share =
                    |rank: usize| count.min(first + rank * batch)..count.min(first + (rank + 1) * batch);
                let own = share(ranks.rank());
                let given = (
                    device.upload(&part(starts, own.clone()))?,
                    device.upload(&part(parameters, own.clone()))?,
                );
                let harvest = harvest(&solver, span, (&given.0, &given.1), &on_device)?;
                let place = (own.start - first, share(ranks.size() - 1).end - first);
                all.ends.extend(gathered(ranks, harvest.ends, place, 1)?);
                all.counts.extend(gathered(ranks, harvest.counts, place, 1)?);
                all.samples.extend(gathered(ranks, harvest.samples, place, N * times.len())?);
                bar.set_position(all.ends.len() as u64);
            }
            bar.finish_and_clear();
            let paths = all.ends.into_iter().zip(all.counts).map(outcome).collect();
            Ok(Solution { paths, times, y: all.samples, report: solver.report })
        };
        attempt().inspect_err(|error| ranks.fail(error))
    }

    /// Its inputs are the start, the parameters and the path's number. The span, the times and the samples follow.
    fn trace(&self, name: &str, has_times: bool) -> Result<PointFunction> {
        let layouts = [<[R::Plain; N]>::layout(), P::Plain::layout(), Layout::of([Type::U64])];
        let inputs = layouts
            .iter()
            .zip(["start", "parameters", "path"])
            .map(|(layout, name)| layout.port(name.into()));
        let body = |tracer: &mut PointTracer| {
            let start = assemble(leaves(tracer.input::<[R::Plain; N]>()));
            let (parameters, path) = (tracer.input::<P::Plain>(), leaves(tracer.input::<u64>())[0]);
            let span = assemble(leaves(tracer.parameter::<[R::Plain; 2]>("span")));
            let declare = |recorder: &mut Recorder, name, writable| {
                recorder.declare(name, Space::Buffer { writable }, &R::Plain::layout())
            };
            let (times, values) =
                record(|recorder| Ok((declare(recorder, "times", false)?, declare(recorder, "y", true)?)));
            let sampling =
                if has_times { Sampling::Written { times, values, path } } else { Sampling::EndOnly };
            let PathEnd { time, state, status, event, steps, rejected, .. } =
                self.record(span, start, parameters, sampling);
            tracer.output::<(R::Plain, [R::Plain; N])>("ends", assemble([time].into_iter().chain(state)));
            tracer.output::<Counts>("counts", assemble([status, event, steps, rejected]));
        };
        Ok(point::trace(name, inputs.collect(), body)?)
    }
}

fn path_count(starts: usize, parameters: usize) -> Result<usize> {
    match (starts, parameters) {
        (1, count) | (count, 1) => Ok(count),
        _ if starts == parameters => Ok(starts),
        _ => Err(Error::invalid(format!(
            "there are {starts} starts and {parameters} sets of parameters; give as many of each, or one for all paths"
        ))),
    }
}

fn batch_paths(device: &Device, paths: usize, path_bytes: usize) -> usize {
    let limits = &device.info().limits;
    let filling = LEAST_FILLS * limits.multiprocessors as usize * limits.multiprocessor_threads as usize;
    paths.div_ceil(ENOUGH_BATCHES).max(filling).min(paths).min(BATCH_BYTES / path_bytes.max(1)).max(1)
}

fn part<T: Copy>(values: &[T], paths: Range<usize>) -> Vec<T> {
    if let [only] = values { vec![*only; paths.len()] } else { values[paths].to_vec() }
}

#[track_caller]
fn harvest<T: Real, const N: usize, P: DeviceValue>(
    solver: &Executable,
    span: (f64, f64),
    (starts, parameters): (&Buffer<[T; N]>, &Buffer<P>),
    times: &Buffer<T>,
) -> Result<SolvedPaths<T, N>> {
    let (device, count) = (&solver.device, starts.len());
    let numbers = device.upload(&Vec::from_iter(0..count as u64))?;
    let (ends, counts) = (device.allocate::<(T, [T; N])>(count)?, device.allocate::<Counts>(count)?);
    let samples = device.allocate::<T>(count * N * times.len())?;
    let inputs = [starts.span(), parameters.span(), numbers.span()].map(CallInput::Points);
    let own = [
        CallInput::parameter(&[T::of(span.0), T::of(span.1)]),
        CallInput::Table(times.span()),
        CallInput::Written(samples.span()),
    ];
    solver.launch(device, &Vec::from_iter(inputs.into_iter().chain(own)), &[ends.span(), counts.span()])?;
    Ok(SolvedPaths { ends: ends.to_vec()?, counts: counts.to_vec()?, samples: samples.to_vec()? })
}

/// The values of all ranks. Of `paths` with `each` values, this rank's start at path `first`.
fn gathered<T: DeviceValue>(
    ranks: &dyn Ranks,
    own: Vec<T>,
    (first, paths): (usize, usize),
    each: usize,
) -> Result<Vec<T>> {
    if ranks.size() == 1 || each == 0 {
        return Ok(own);
    }
    // A number is a word, and the other ranks add zeros to it.
    let mut words = vec![0; paths * each * T::LEAVES];
    let numbers = own.into_iter().flat_map(leaves).filter_map(|node| node.constant());
    words[first * each * T::LEAVES..]
        .iter_mut()
        .zip(numbers)
        .for_each(|(word, number)| *word = number.bits() as i64);
    ranks.all_reduce(&mut words, Combine::Sum)?;
    let types = T::layout().fields;
    let number =
        |(&word, &(_, ty)): (&i64, &(u32, Type))| Node::Constant(Constant::from_bits(ty, word as u64));
    Ok(words.chunks(T::LEAVES).map(|words| assemble(words.iter().zip(&types).map(number))).collect())
}

fn outcome<T, const N: usize>(
    ((time, state), (status, event, steps, rejected)): ((T, [T; N]), Counts),
) -> Outcome<T, N> {
    let status =
        *PathStatus::ALL.iter().find(|&&it| it as i32 == status).expect("the solver gives only these");
    Outcome { status, event: event.try_into().ok(), time, state, steps, rejected }
}
