//! The loop over iterations.

use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::checkpoint::{self, Identity, State};
use super::estimate::Totals;
use super::integrand::Traced;
use super::ranks::{self, Ranks};
use super::sampler::{Harvest, Sampler};
use super::schedule::{self, Iteration};
use super::settings::{Goal, Layout};
use super::shares::Shares;
use super::{Integral, Integrator, grid};
use crate::function::{Choice, Executable, Stages};
use crate::{Buffer, Compiler, Error, Result};

/// A tolerance is not trusted on fewer.
const FEWEST_ITERATIONS: u64 = 3;

/// Once iterations have their full size, the checkpoint is written no more often than this.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

struct Run<'a> {
    sampler: Sampler<'a>,
    goal: Goal,
    ranks: &'a dyn Ranks,
    interruption: Option<&'a dyn Fn() -> bool>,
    shares: Shares,
    /// What this rank's chunks gave in the last iteration.
    own: Harvest,
    state: State,
    /// The state's edges, on the device.
    edges: Buffer<f64>,
    identity: Identity,
    /// The checkpoint, if this rank writes one.
    path: Option<&'a Path>,
    saved: Instant,
    bar: ProgressBar,
    time: Duration,
}

pub(super) fn integrate(mut options: Integrator<'_>, traced: Traced) -> Result<Integral> {
    let mut listener = options.progress.take();
    let mut run = Run::start(&options, traced)?;
    let mut integral = run.integral();
    while let Some(iteration) = run.next_iteration().filter(|_| !integral.converged) {
        run.iterate(&iteration)?;
        let is_full = 2 * iteration.points > options.settings.iteration_points;
        if !is_full || run.saved.elapsed() >= SAVE_INTERVAL {
            run.save()?;
        }
        integral = run.integral();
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
fn first_state(options: &Integrator<'_>, layout: &Layout, identity: &Identity) -> Result<State> {
    let mut state = State {
        plan: None,
        first_points: schedule::first_points(options.goal.budget()),
        iterations: 0,
        points: 0,
        evaluations: 0,
        non_finite: 0,
        edges: grid::uniform(&options.settings.bounds),
        totals: Totals::new(layout),
        probe: vec![0.0; layout.training_start()],
        is_from_other_release: false,
    };
    let ranks = options.ranks;
    if let Some(path) = options.checkpoint.as_deref().filter(|_| ranks.rank() == 0) {
        let bytes = checkpoint::read(path)?;
        if !bytes.is_empty() {
            let read = state.read_like(&bytes, identity);
            state = read.map_err(|problem| checkpoint::refusal(path, &problem))?;
        }
    }
    if ranks.size() == 1 {
        return Ok(state);
    }
    let Goal { relative, absolute, budget } = options.goal;
    let goal = ("tolerances_and_budget", format!("{:?}", (relative, absolute, budget)));
    let shared: Identity = identity.iter().cloned().chain([goal]).collect();
    let bytes = ranks::broadcast(ranks, state.to_text(&shared).as_bytes())?;
    let common = state.read_like(&bytes, &shared).map_err(|problem| {
        Error::invalid(format!(
            "rank {} cannot share the integration of rank 0, which {problem}",
            ranks.rank()
        ))
    })?;
    Ok(State { is_from_other_release: state.is_from_other_release, ..common })
}

/// Compiles with the plan that the run has had so far, since plans round differently.
fn compile(compiler: &Compiler, traced: &mut Traced, state: &mut State) -> Result<Executable> {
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
    state.plan = Some((device, Choice::of(&executable)));
    Ok(executable)
}

impl<'a> Run<'a> {
    fn start(options: &'a Integrator<'_>, mut traced: Traced) -> Result<Self> {
        let Integrator { compiler, settings, ranks, .. } = options;
        let layout = Layout::new(settings, traced.integrand.module.entry().results.len())?;
        let identity = identity(options, &traced);
        let mut state = first_state(options, &layout, &identity)?;
        let integrand = compile(compiler, &mut traced, &mut state)?;
        let automatic = compiler.device.compiler().name("cuts and observables");
        let auxiliary =
            traced.auxiliary.map(|function| automatic.build(&function, Stages::new())).transpose()?;
        let stream = compiler.device.stream()?;
        let sampler = Sampler { settings, layout, stream, integrand, auxiliary, has_cuts: traced.has_cuts };
        sampler.compile_kernels()?;
        let mut run = Self {
            edges: sampler.stream.upload(&state.edges)?,
            sampler,
            goal: options.goal,
            ranks: *ranks,
            interruption: options.interruption.as_deref(),
            shares: Shares::agree(*ranks, &compiler.device)?,
            own: Harvest::default(),
            bar: progress_bar(options.progress_bar && ranks.rank() == 0, options.goal.budget(), state.points),
            state,
            identity,
            path: options.checkpoint.as_deref().filter(|_| ranks.rank() == 0),
            saved: Instant::now(),
            time: Duration::ZERO,
        };
        run.probe()?;
        // A path that cannot be written is found now, not after hours.
        run.save()?;
        Ok(run)
    }

    /// Notes for the checkpoint what the first chunk gives, and refuses one that has noted something else.
    fn probe(&mut self) -> Result<()> {
        let (settings, state) = (self.sampler.settings, &mut self.state);
        let (Some(path), Some(first)) =
            (self.path, Iteration::new(settings, state.first_points, 0, 0, u64::MAX))
        else {
            return Ok(());
        };
        let edges = self.sampler.stream.upload(&grid::uniform(&settings.bounds))?;
        self.sampler.run(&Iteration { trains: false, ..first }, &edges, 0..1, &mut self.own, |_| Ok(()))?;
        if !state.admits(&self.own.sums) {
            return Err(checkpoint::refusal(path, "is of another function, cut or histogram function"));
        }
        state.probe.clone_from(&self.own.sums);
        Ok(())
    }

    fn next_iteration(&self) -> Option<Iteration> {
        let State { first_points, iterations, points, .. } = self.state;
        Iteration::new(self.sampler.settings, first_points, iterations, points, self.goal.budget())
    }

    fn iterate(&mut self, iteration: &Iteration) -> Result<()> {
        let (start, layout, state) = (Instant::now(), &self.sampler.layout, &mut self.state);
        let chunks = self.shares.of(self.ranks.rank(), iteration.chunks());
        let count = chunks.end - chunks.start;
        let advanced = |done: u64| {
            self.bar.set_position(iteration.drawn + done * iteration.points / count);
            let is_interrupted = self.interruption.is_some_and(|is_asked| is_asked());
            if is_interrupted { Err(Error::invalid("the integration was interrupted")) } else { Ok(()) }
        };
        self.sampler.run(iteration, &self.edges, chunks, &mut self.own, advanced)?;
        let effort = (count * iteration.chunk_points, start.elapsed());
        let all =
            ranks::total(self.ranks, &self.own, layout.sums(iteration.trains), effort, &mut self.shares)?;

        if iteration.weight > 0.0 {
            state.totals.add(iteration, layout, &all.sums)?;
        }
        if iteration.trains {
            grid::refine(&mut state.edges, &all.sums[layout.training_start()..]);
            self.edges.write(&state.edges)?;
        }
        state.iterations += 1;
        state.points += iteration.points;
        self.bar.set_position(state.points);
        state.evaluations += all.evaluations;
        state.non_finite += all.non_finite;
        self.time += start.elapsed();
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.saved = Instant::now();
        self.path.map_or(Ok(()), |path| checkpoint::write(path, &self.state.to_text(&self.identity)))
    }

    fn integral(&self) -> Integral {
        let State { points, evaluations, non_finite, ref totals, .. } = self.state;
        let estimates = totals.estimates(self.sampler.settings, &self.sampler.layout);
        let is_within = self.goal.shortfall(&estimates).is_some_and(|ratio| ratio <= 1.0);
        Integral {
            value: estimates[0].value,
            error: estimates[0].error,
            chi2_per_dof: estimates[0].chi2_per_dof,
            estimates,
            converged: is_within && totals.iterations >= FEWEST_ITERATIONS,
            iterations: totals.iterations,
            points,
            evaluations,
            non_finite,
            time: self.time,
            report: self.sampler.integrand.report.clone(),
        }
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

fn progress_bar(is_shown: bool, length: u64, position: u64) -> ProgressBar {
    if !is_shown {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:20} {percent:>3}% {eta:>3}  {wide_msg}");
    ProgressBar::new(length)
        .with_position(position)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
