//! The rounds plan, for a function whose loops or branches hold large parts.
//!
//! Each large straight part is an *errand*: a function of one point, with a plan of its own (`errands`). What is left
//! is the *driver*, which has the control flow and runs with one thread a point. At an errand a thread appends the
//! arguments to that errand's rows (`exchange`), keeps its state in scratch memory and stops. The errands then run on
//! those rows alone, and the next round takes up each thread where it stopped (`segments`, `driver`). A thread whose
//! point is finished takes the next, so neither a slow point nor an arm that few take holds up the others.

mod driver;
mod errands;
mod exchange;
mod segments;

use lanework_ir::{Builder, Module, Op, Type};
use rayon::prelude::*;

pub(crate) use self::errands::Errands;
use self::exchange::{Exchange, RowCursor};
use self::segments::Segments;
use crate::cost::{EvenWork, Traffic, WorkCount, registers};
use crate::error::PlanError;
use crate::frame::{BLOCK_THREADS, KernelFrame, PortField};
use crate::options::{Plan, PlanOptions};
use crate::planned::{
    Figures, PlannedArgument, PlannedErrand, PlannedFunction, PlannedKernel, PlannedRounds,
};
use crate::point::{PointFunction, Port};
use crate::proposal::{PlanRequest, in_pool};
use crate::scratch::ScratchLayout;
use crate::size;
use crate::target::Processor;

/// A GPU's compiler takes minutes for a longer driver.
const MAX_DRIVER_OPERATIONS: u64 = 150_000;
/// The slots fill the device so many times. The more points start at once, the fewer rounds wait for the last slow ones.
const MOST_FILLS: u64 = 4;

/// `plan` gives an errand its own plan.
pub(crate) fn write(
    request: &PlanRequest,
    errands: &Errands,
    plan: impl Fn(&PointFunction, &PlanOptions) -> Result<PlannedFunction, PlanError> + Sync,
) -> Result<PlannedFunction, PlanError> {
    let (target, module) = (&request.model.target, &errands.module);
    let operations = size::of_function(module.entry());
    if operations > MAX_DRIVER_OPERATIONS && target.processor == Processor::Gpu {
        let reason = format!(
            "{operations} of its operations lie in short stretches between branches and writes of arrays, and the limit \
             is {MAX_DRIVER_OPERATIONS}; turn repeated work into a loop, or use `select`"
        );
        return Err(PlanError::Unsuitable { plan: Plan::Rounds, reason });
    }
    let [mut requests, mut answers] = [RowCursor::default(), RowCursor::default()];
    let exchanges: Vec<_> = module
        .callee_ids()
        .filter_map(|id| Exchange::new(errands, id, &mut requests, &mut answers))
        .collect();
    let segments = Segments::of(module);

    // Half of the budget is for the errands, which run one after another.
    let (threads, budget) = (BLOCK_THREADS.min(target.max_block_threads), request.options.scratch_budget / 2);
    let bytes_with = |bytes: u64| (segments.point_bytes + bytes) * u64::from(threads);
    let layout = ScratchLayout { fixed_bytes: 0, group_points: threads, group_bytes: bytes_with(0) };
    let whole = ScratchLayout { group_bytes: bytes_with(requests.bytes + answers.bytes), ..layout };
    if whole.group_bytes > budget.min(u32::MAX.into()) {
        return Err(PlanError::ScratchBudget {
            needed: 2 * whole.group_bytes,
            budget: request.options.scratch_budget,
        });
    }
    let filling = MOST_FILLS * u64::from(target.processors) * u64::from(target.multiprocessor_threads);
    let slots = whole.points_within(budget).min(filling.max(1).next_multiple_of(threads.into()));

    let options = PlanOptions { plan: None, scratch_budget: budget, ..request.options.clone() };
    let planned = |exchange: &Exchange| {
        let mut function = plan(&exchange.function(errands), &options)?;
        if let Some((array, port)) = exchange.point() {
            name_original_points(&mut function, array, &port);
        }
        Ok(PlannedErrand { function, inputs: exchange.inputs.arrays(), outputs: exchange.outputs.arrays() })
    };
    let (frame, shell) = KernelFrame::new(&errands.driver(request.function));
    let driver = || driver::kernel(module.entry(), (&frame, shell), (&segments, layout), &exchanges);
    let all_planned = || exchanges.par_iter().map(planned).collect::<Vec<_>>();
    let (planned, kernel) = in_pool(Plan::Rounds, || rayon::join(all_planned, driver))?;
    let rounds = PlannedRounds {
        errands: planned.into_iter().collect::<Result<_, PlanError>>()?,
        request_bytes: requests.bytes,
        answer_bytes: answers.bytes,
        period: segments::period(module.entry()),
    };

    let figures = figures(request, &kernel, &rounds, segments.point_bytes);
    let planned =
        frame.into_planned(vec![PlannedKernel::new(kernel, threads, threads)], layout, slots, figures);
    Ok(PlannedFunction { rounds: Some(rounds), ..planned })
}

/// Makes an errand's checks report the point that a row holds, and not the row.
fn name_original_points(errand: &mut PlannedFunction, array: usize, port: &Port) {
    let position = errand.arguments.iter().position(|&argument| argument == PlannedArgument::Input(array));
    for PlannedKernel { module, .. } in &mut errand.kernels {
        let (memory, entry) =
            (module.arguments[position.expect("each input is an argument")], module.entry_id());
        let field = PortField::all(port, memory).last().expect("it has the point");
        module[entry] = Builder::edited(module.entry(), |out, mut op| {
            if let Op::Check { point: Some(point), .. } = &mut op {
                let at = field.at(out, *point);
                *point = out.merge(Op::Load(at), Type::U64);
            }
            Some(op)
        });
    }
}

/// They count the driver and each errand once.
fn figures(request: &PlanRequest, driver: &Module, rounds: &PlannedRounds, state_bytes: u64) -> Figures {
    let (code, model) = (driver.entry(), &request.model);
    let (work, _) = WorkCount::of_fused_code(code, 0..code.len());
    let threads = driver.block_size.map_or(BLOCK_THREADS, |[threads, ..]| threads);
    let [read, written] =
        [rounds.answer_bytes, rounds.request_bytes].map(|bytes| (bytes + state_bytes) as f64);
    let own = EvenWork {
        threads,
        points: threads,
        registers: registers(code, &work),
        code: work.length,
        instructions: work.issued(),
        doubles: work.double(),
        traffic: Traffic { read, written, spilled: 0.0 },
        ..EvenWork::default()
    };
    let live = lanework_opt::peak_live(code) as u64;
    let mut figures =
        request.figures(Plan::Rounds, (size::of_function(code), &work), live, vec![own.describe(model)]);
    let mut parts = Vec::new();
    for PlannedErrand { function: PlannedFunction { figures: errand, .. }, .. } in &rounds.errands {
        figures.optimised_operations += errand.optimised_operations;
        figures.peak_live_values = figures.peak_live_values.max(errand.peak_live_values);
        figures.floors.arithmetic += errand.floors.arithmetic;
        figures.description.kernels.extend_from_slice(&errand.description.kernels);
        parts.push(format!("{} operations as {}", errand.optimised_operations, errand.plan));
    }
    figures.reason = match request.options.plan {
        Some(_) => "it was asked for".into(),
        None => format!("its loops or branches hold large parts ({})", parts.join(", ")),
    };
    figures
}
