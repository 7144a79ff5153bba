//! The loop over iterations.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::checkpoint::{self, Checkpoint, Identity, IntegrandOrigin, RunState};
use super::estimate::Totals;
use super::integrand::Traced;
use super::layout::{IterationSums, SumLayout};
use super::quality::{self, Quality, Tails};
use super::ranks::{self, Ranks};
use super::sampler::{ChunkSums, Map, Sampler};
use super::schedule::{self, Iteration, Schedule};
use super::settings::{Method, StoppingRule, Verdict};
use super::shares::Shares;
use super::strata::Strata;
use super::{Integral, Integrator, grid};
use crate::function::{Executable, PlanChoice, Stages};
use crate::{Compiler, Error, Result};

/// Once iterations have their full size, the checkpoint is written no more often than this.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

struct IntegrationRun<'a> {
    sampler: Sampler<'a>,
    goal: StoppingRule,
    ranks: &'a dyn Ranks,
    interruption: Option<&'a dyn Fn() -> bool>,
    shares: Shares,
    /// What this rank's chunks gave in the last iteration.
    own: ChunkSums,
    state: RunState,
    /// The state's edges, strata and scales.
    map: Map,
    /// See [`Traced::vanishes`].
    vanishes: Vec<bool>,
    identity: Identity,
    /// Only rank 0 has one.
    checkpoint: Option<Checkpoint<'a>>,
    saved: Instant,
    bar: ProgressBar,
    time: Duration,
}

pub(super) fn integrate(mut options: Integrator<'_>, traced: Traced) -> Result<Integral> {
    let mut listener = options.progress.take();
    let mut run = IntegrationRun::start(&options, traced)?;
    let (mut integral, mut verdict) = run.integral();
    while let Some(iteration) = run.next_iteration().filter(|_| verdict == Verdict::Open) {
        run.iterate(&iteration)?;
        let is_full = 2 * iteration.points > options.settings.iteration_points;
        if !is_full || run.saved.elapsed() >= SAVE_INTERVAL {
            run.save()?;
        }
        (integral, verdict) = run.integral();
        if integral.iterations > 0 {
            run.show(&integral);
            listener.iter_mut().for_each(|listener| listener(&integral));
        }
    }
    run.save()?;
    if integral.iterations == 0 {
        return Err(Error::invalid(format!(
            "the budget is spent: the checkpoint has {} points already",
            integral.points
        )));
    }
    Ok(integral)
}

fn identity(options: &Integrator<'_>, traced: &Traced) -> Identity {
    if options.checkpoint.is_none() && options.ranks.size() == 1 {
        return Identity::new();
    }
    let auxiliary = traced.auxiliary.as_ref().map_or("none".into(), checkpoint::fingerprint);
    let functions =
        [("function", checkpoint::fingerprint(&traced.integrand)), ("cut_or_histogram_function", auxiliary)];
    options.settings.described().into_iter().chain(functions).collect()
}

/// The state to start from: the checkpoint's, or a fresh one. Every rank gets rank 0's.
fn first_state(
    options: &Integrator<'_>,
    layout: &SumLayout,
    identity: &Identity,
    checkpoint: Option<&Checkpoint<'_>>,
) -> Result<RunState> {
    let (ranks, settings) = (options.ranks, &options.settings);
    let schedule = Schedule::new(settings, schedule::first_points(options.goal.budget()));
    let mut state = RunState {
        plan: None,
        schedule,
        iterations: 0,
        points: 0,
        evaluations: 0,
        non_finite: 0,
        edges: grid::uniform(&settings.bounds),
        strata: Strata::even(schedule.points),
        scales: vec![1.0; layout.integrands],
        tails: Tails::new(layout.integrands),
        totals: Totals::new(layout),
        probe: vec![0.0; layout.cell_sums()],
        origin: IntegrandOrigin::SameFunctions,
    };
    if let Some(checkpoint) = checkpoint {
        let bytes = checkpoint.read()?;
        if !bytes.is_empty() {
            state = state
                .read_like(&bytes, identity, settings)
                .map_err(|problem| checkpoint.refusal(&problem))?;
        }
    }
    if ranks.size() == 1 {
        return Ok(state);
    }
    let StoppingRule { relative, absolute, budget } = options.goal;
    let goal = ("tolerances_and_budget", format!("{:?}", (relative, absolute, budget)));
    let shared: Identity = identity.iter().cloned().chain([goal]).collect();
    let bytes = ranks::broadcast(ranks, state.to_text(&shared).as_bytes())?;
    let common = state.read_like(&bytes, &shared, settings).map_err(|problem| {
        Error::invalid(format!(
            "rank {} cannot share the integration of rank 0, which {problem}",
            ranks.rank()
        ))
    })?;
    Ok(RunState { origin: state.origin, ..common })
}

/// Compiles with the plan that the run has had so far, since plans round differently.
fn compile(compiler: &Compiler, traced: &mut Traced, state: &mut RunState) -> Result<Executable> {
    let (function, stages) = (&traced.integrand, std::mem::take(&mut traced.stages));
    let device = compiler.device.kind().to_string();
    if let Some((_, choice)) = state.plan.as_ref().filter(|(made_for, _)| *made_for == device) {
        match choice.build(compiler, function, stages.clone()) {
            Ok(mut executable) => {
                executable.report.reason = "it is the checkpoint's".into();
                return Ok(executable);
            }
            Err(error) => tracing::warn!(target: "lanework", "the checkpoint's plan is dropped: {error}"),
        }
    }
    let executable = compiler.build(function, stages)?;
    state.plan = Some((device, PlanChoice::of(&executable)));
    Ok(executable)
}

impl<'a> IntegrationRun<'a> {
    fn start(options: &'a Integrator<'_>, mut traced: Traced) -> Result<Self> {
        let Integrator { compiler, settings, ranks, .. } = options;
        let layout = SumLayout::new(settings, traced.integrand.module.entry().results.len())?;
        let identity = identity(options, &traced);
        let path = options.checkpoint.as_deref().filter(|_| ranks.rank() == 0);
        let checkpoint = path.map(Checkpoint::open).transpose()?;
        let mut state = first_state(options, &layout, &identity, checkpoint.as_ref())?;
        let integrand = compile(compiler, &mut traced, &mut state)?;
        let automatic = crate::Compiler::new(&compiler.device).name("cuts and observables");
        let auxiliary =
            traced.auxiliary.map(|function| automatic.build(&function, Stages::new())).transpose()?;
        let stream = compiler.device.stream()?;
        let sampler = Sampler { settings, layout, stream, integrand, auxiliary, has_cuts: traced.has_cuts };
        sampler.compile_kernels()?;
        let mut run = Self {
            map: sampler.upload(&state.edges, &state.strata, &state.scales)?,
            vanishes: traced.vanishes,
            sampler,
            goal: options.goal,
            ranks: *ranks,
            interruption: options.interruption.as_deref(),
            shares: Shares::agree(*ranks, &compiler.device)?,
            own: ChunkSums::default(),
            bar: crate::progress::bar(
                options.progress_bar && ranks.rank() == 0,
                options.goal.budget(),
                state.points,
            ),
            state,
            identity,
            checkpoint,
            saved: Instant::now(),
            time: Duration::ZERO,
        };
        if let Some(checkpoint) = &run.checkpoint
            && !run.state.recognise(&run.sampler)?
        {
            return Err(checkpoint.refusal("is of another function, cut or histogram function"));
        }
        // A path that cannot be written is found now, not after hours.
        run.save()?;
        Ok(run)
    }

    fn next_iteration(&self) -> Option<Iteration> {
        self.state.schedule.iteration(self.sampler.settings, self.state.points, self.goal.budget())
    }

    fn iterate(&mut self, iteration: &Iteration) -> Result<()> {
        let (start, row) = (Instant::now(), self.sampler.layout.row(iteration));
        let chunks = self.shares.of(self.ranks.rank(), iteration.chunks());
        let count = chunks.end - chunks.start;
        let advanced = |done: u64| {
            self.bar.set_position(iteration.drawn + done * iteration.points / count);
            let is_interrupted = self.interruption.is_some_and(|is_asked| is_asked());
            if is_interrupted { Err(Error::invalid("the integration was interrupted")) } else { Ok(()) }
        };
        let spreads = |points: u64| (points / self.map.run_points(iteration)) as usize * row.channels;
        let spreads = (spreads(chunks.start * iteration.chunk_points), spreads(iteration.points));
        self.sampler.run(iteration, &self.map, chunks, &mut self.own, advanced)?;
        let effort = (count * iteration.chunk_points, start.elapsed());
        let all = ranks::total(self.ranks, &self.own, &row, spreads, effort, &mut self.shares)?;

        self.state.tails.follow(iteration, &row, &all.sums);
        if iteration.weight > 0.0 {
            self.count(iteration, &row, &all.sums)?;
        }
        self.adapt(iteration, &row, &all)?;
        let state = &mut self.state;
        state.iterations += 1;
        state.points += iteration.points;
        self.bar.set_position(state.points);
        state.evaluations += all.evaluations;
        state.non_finite += all.non_finite;
        self.time += start.elapsed();
        Ok(())
    }

    /// Adds an iteration to the result. One that disagrees with the earlier ones has most likely found what their
    /// grids missed, so the result starts again from it, if the budget allows for enough more.
    fn count(&mut self, iteration: &Iteration, row: &IterationSums, sums: &[f64]) -> Result<()> {
        let RunState { totals, tails, schedule, .. } = &mut self.state;
        totals.add(iteration, row, sums, tails)?;
        let has_budget = self.goal.budget() - iteration.drawn >= 4 * schedule.points;
        if totals.are_refuted() && has_budget && self.sampler.settings.method == Method::Vegas {
            *totals = Totals::new(&self.sampler.layout);
            totals.add(iteration, row, sums, tails)?;
        }
        Ok(())
    }

    /// Fits the schedule, the grid and the strata to what an iteration has shown.
    fn adapt(&mut self, iteration: &Iteration, row: &IterationSums, all: &ChunkSums) -> Result<()> {
        let RunState { schedule, edges, strata, scales, .. } = &mut self.state;
        let quality = Quality::of(iteration.points, row, &all.sums, &self.vanishes);
        schedule.advance(self.sampler.settings, iteration, &quality, self.goal.budget());
        if !iteration.trains {
            return Ok(());
        }
        quality::rescale(scales, iteration.points, row, &all.sums);
        let refined = if schedule.is_searching() {
            Strata::even(schedule.points)
        } else {
            grid::refine(edges, row.training(&all.sums), &quality, iteration.points);
            strata.refined(&all.spreads, row.channels, schedule.points)
        };
        if refined == *strata {
            self.map.scales.write(scales)?;
            return self.map.edges.write(edges);
        }
        *strata = refined;
        self.map = self.sampler.upload(edges, strata, scales)?;
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.saved = Instant::now();
        self.checkpoint.as_ref().map_or(Ok(()), |file| file.write(&self.state.to_text(&self.identity)))
    }

    fn integral(&self) -> (Integral, Verdict) {
        let RunState { points, evaluations, non_finite, ref totals, .. } = self.state;
        let estimates = totals.estimates(self.sampler.settings, &self.sampler.layout);
        let verdict = match totals.are_sound(&self.sampler.layout) {
            true => self.goal.verdict(&estimates, &self.vanishes, points),
            false => Verdict::Open,
        };
        let integral = Integral {
            value: estimates[0].value,
            error: estimates[0].error,
            chi2_per_dof: estimates[0].chi2_per_dof,
            estimates,
            converged: verdict == Verdict::Converged,
            iterations: totals.iterations,
            points,
            evaluations,
            non_finite,
            time: self.time,
            report: self.sampler.integrand.report.clone(),
        };
        (integral, verdict)
    }

    fn show(&self, integral: &Integral) {
        // An error falls at least as the root of the number of points.
        let needed = |ratio: f64| (integral.points as f64 * (ratio * ratio).max(1.0)) as u64;
        self.bar.set_length(
            self.goal.shortfall(&integral.estimates).map_or(u64::MAX, needed).min(self.goal.budget()),
        );
        self.bar.set_message(integral.to_string());
    }
}
