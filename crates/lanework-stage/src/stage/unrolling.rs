//! Which loops with constant bounds are unrolled: by the user's hint, or else by what unrolling turns out to gain.
//!
//! Unrolling is how arrays stay in registers and constants fold, and that shows only in the trace. So a kernel is
//! traced with its short loops unrolled. If some made much code, it is traced again with those rolled; and once more
//! without the ones that then index a variable at run time, or have much more to do in each round.

use std::panic::Location;

use lanework_ir::{Module, Op};
use lanework_record::Result;

use crate::Val;
use crate::symbolic::staged_twin;
use crate::trace::state::{LoopNotes, Position, RoundCost, position};
use crate::trace::{Trace, fail, with};

/// The hint for all rounds, and how many of them may run together if their number is not a constant.
const ALL_ROUNDS: u32 = u32::MAX;
const SOME_ROUNDS: u32 = 4;

/// The size from which an unrolled loop is tried rolled. One with a loop inside it gains next to nothing by unrolling.
const LARGE: usize = 2000;
const LARGE_AROUND_A_LOOP: usize = 200;
/// What a math function adds to a size.
const MATH_SIZE: usize = 20;

/// What `#[unroll]` puts before a loop, at the loop's own position.
pub const fn unroll(_rounds: u32) {}

staged_twin!(
    fn unroll(rounds: Val<u32>) -> () {
        let (at, rounds) = (position(Location::caller()), rounds.constant().unwrap_or(0));
        if !(1..=64).contains(&rounds) && rounds != ALL_ROUNDS {
            fail("`#[unroll(..)]` takes `never`, or a constant number of rounds from 1 to 64");
        }
        with(|trace| {
            trace.loops.hints.insert(at, rounds);
            trace.loops.site_hints.insert(at, if rounds == ALL_ROUNDS { SOME_ROUNDS } else { rounds });
        });
    }
);

/// Notes that plain Rust runs here, which may count on the constants of the loops around it.
pub fn enter_host() {
    with(|trace| trace.loops.host_calls += 1);
}

/// Follows one `for` loop through a trace.
pub(super) struct LoopWatch {
    at: Position,
    first: usize,
    host_calls: usize,
    indexed: usize,
}

impl LoopWatch {
    /// For the loop that starts at the caller's position.
    #[track_caller]
    pub fn begin() -> Self {
        let at = position(Location::caller());
        with(|Trace { recorder, loops, .. }| Self {
            at,
            first: recorder.code().len(),
            host_calls: loops.host_calls,
            indexed: recorder.indexed_sites().len(),
        })
    }

    /// Whether to unroll so many rounds, where a hint or an earlier trace has decided.
    pub fn verdict(&self, total: usize) -> Option<bool> {
        with(|trace| match trace.loops.hints.get(&self.at) {
            Some(&rounds) => Some(rounds == ALL_ROUNDS || total <= rounds as usize),
            None => trace.loops.rolled.contains_key(&self.at).then_some(false),
        })
    }

    /// Ends a loop of which so many rounds were unrolled; `None` if it was rolled.
    pub fn end(self, unrolled: Option<usize>) {
        with(|trace| {
            let is_on_trial = trace.loops.rolled.contains_key(&self.at);
            if trace.loops.hints.contains_key(&self.at) || !is_on_trial && unrolled.is_none_or(|it| it < 2) {
                return;
            }
            let (code, mut cost, mut has_loop) = (trace.recorder.code(), RoundCost::default(), false);
            for op in code.ops().rev().take(code.len() - self.first) {
                has_loop |= matches!(op, Op::Loop(_));
                cost.math += usize::from(matches!(op, Op::Math(..)));
                cost.size += usize::from(!matches!(op, Op::Const(_) | Op::Result { .. }));
            }
            cost.size += cost.math * MATH_SIZE;
            let loops = &mut trace.loops;
            if let Some(unrolled) = loops.rolled.get(&self.at) {
                let is_new = |site| !loops.indexed.contains(&site_position(trace.recorder.module(), site));
                // The loop's own test and jumps come on top.
                let has_grown = cost.size > unrolled.size * 3 / 2 + 16 || cost.math > unrolled.math;
                if has_grown || trace.recorder.indexed_sites()[self.indexed..].iter().copied().any(is_new) {
                    loops.must_unroll.insert(self.at);
                }
            } else if loops.host_calls > self.host_calls {
                loops.must_unroll.insert(self.at);
            } else if let Some(rounds) =
                unrolled.filter(|_| cost.size >= if has_loop { LARGE_AROUND_A_LOOP } else { LARGE })
            {
                let round = RoundCost { size: cost.size.div_ceil(rounds), math: cost.math.div_ceil(rounds) };
                loops.large.entry(self.at).or_insert(round);
            }
        });
    }
}

fn site_position(module: &Module, site: lanework_ir::SiteId) -> (u32, u32) {
    (module[site].line, module[site].column)
}

/// The best of up to three traces. `trace` starts from the notes that it is given, and gives them back.
pub(crate) fn best_trace(trace: impl Fn(LoopNotes) -> Result<(Module, LoopNotes)>) -> Result<Module> {
    let (unrolled, LoopNotes { mut large, must_unroll, indexed, .. }) = trace(LoopNotes::default())?;
    large.retain(|at, _| !must_unroll.contains(at));
    // A loop whose counter has to be a constant stops the trace when it is rolled, and that must be caught.
    for _ in (0..2).filter(|_| cfg!(panic = "unwind")) {
        if large.is_empty() {
            break;
        }
        let Ok((rolled, notes)) =
            trace(LoopNotes { rolled: large.clone(), indexed: indexed.clone(), ..LoopNotes::default() })
        else {
            break;
        };
        if notes.must_unroll.iter().all(|at| !large.contains_key(at)) {
            return Ok(rolled);
        }
        large.retain(|at, _| !notes.must_unroll.contains(at));
    }
    Ok(unrolled)
}

/// The notes of a trace that has ended.
pub(crate) fn take_notes() -> LoopNotes {
    with(|Trace { recorder, loops, .. }| {
        loops
            .indexed
            .extend(recorder.indexed_sites().iter().map(|&site| site_position(recorder.module(), site)));
        std::mem::take(loops)
    })
}
