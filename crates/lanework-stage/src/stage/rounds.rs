//! `for` loops. A short one with constant bounds is unrolled, which keeps its arrays in registers.

use lanework_ir::{Binary, Compare, Op, Type, Value};

use super::flow::{Scope, abandon_arm, open_loop, repeat};
use super::sequence::{Cursor, Sequence};
use super::storage::{State, gather, scatter};
use crate::trace::region::Region;
use crate::trace::{Node, record, with};

/// The most rounds that are unrolled.
const MAX_UNROLLED_ROUNDS: usize = 64;

/// The most instructions that unrolling one loop may make. The first round is the estimate.
const MAX_UNROLLED_INSTRUCTIONS: usize = 8192;

/// The most rounds that are unrolled whatever their size, as over the components of a four-vector.
const ALWAYS_UNROLLED_ROUNDS: usize = 4;

enum Progress {
    /// So many rounds are traced; the last is still open if it has a scope for `continue`.
    Unrolled { rounds: usize, open: Option<Scope<()>> },
    /// The rest is one `Loop`, which is also the exit unless unrolled rounds needed one before it.
    Rolled { header: Value, cursor: Cursor, state_at_test: Vec<Node>, is_own_exit: bool },
}

/// A `for` loop.
pub struct For<S> {
    sequence: S,
    has_jumps: bool,
    size_before: usize,
    progress: Progress,
    exit: Option<Scope<()>>,
}

impl<S: Sequence> For<S> {
    /// Starts a loop whose body has a `break` or `continue` if `has_jumps`.
    pub fn begin(sequence: S, has_jumps: bool) -> Self {
        let size_before = with(|trace| trace.function().len());
        Self {
            sequence,
            has_jumps,
            size_before,
            progress: Progress::Unrolled { rounds: 0, open: None },
            exit: None,
        }
    }

    /// The item to trace the body with, while there is one.
    #[track_caller]
    pub fn next(&mut self, state: State) -> Option<S::Item> {
        let Progress::Unrolled { rounds, open } = &mut self.progress else { return None };
        let done = *rounds;
        if open.take().is_some_and(|round| round.end(state).is_none()) {
            abandon_arm();
        }
        let total = self.sequence.length().constant();
        if total == Some(done) || with(|trace| trace.body.builder.is_terminated()) {
            return None;
        }
        if !total.is_some_and(|total| self.may_unroll(done, total)) {
            return Some(self.roll(done, state));
        }
        if self.has_jumps && self.exit.is_none() {
            self.exit = Some(Scope::begin());
        }
        self.progress = Progress::Unrolled { rounds: done + 1, open: self.has_jumps.then(Scope::begin) };
        Some(self.sequence.at(done.into()))
    }

    fn may_unroll(&self, done: usize, total: usize) -> bool {
        let size = with(|trace| trace.function().len()) - self.size_before;
        let is_small = size * total.min(MAX_UNROLLED_ROUNDS) <= MAX_UNROLLED_INSTRUCTIONS * done.max(1);
        let is_short = total <= ALWAYS_UNROLLED_ROUNDS && size <= MAX_UNROLLED_INSTRUCTIONS * done.max(1);
        total <= MAX_UNROLLED_ROUNDS && (is_small || is_short)
    }

    /// Opens a `Loop` for the rounds from `done` on, with the body in the first arm of its test.
    #[track_caller]
    fn roll(&mut self, done: usize, state: State) -> S::Item {
        let first = self.sequence.cursor(done);
        let (header, position) = open_loop(first.position, state);
        let goes_on = position.compare(Compare::Lt, first.end);
        record(|trace| {
            let goes_on = trace.value(goes_on);
            trace.push_effect(Op::If(goes_on))
        });
        let is_own_exit = self.exit.is_none();
        self.exit.get_or_insert_with(|| Scope::around(Region::opened_by(header)));
        let cursor = Cursor { position, ..first };
        self.progress = Progress::Rolled { header, cursor, state_at_test: gather(state), is_own_exit };
        self.sequence.at_cursor(position)
    }

    /// `continue`, or the end of the body.
    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        match &mut self.progress {
            Progress::Unrolled { open: Some(round), .. } => round.leave((), state),
            Progress::Unrolled { open: None, .. } => {}
            Progress::Rolled { header, cursor, .. } => repeat(*header, advance(cursor), state),
        }
    }

    /// `break`.
    #[track_caller]
    pub fn leave(&mut self, (): (), state: State) {
        self.exit.as_mut().expect("a loop with a `break` has an exit").leave((), state);
    }

    /// Closes it.
    #[track_caller]
    pub fn end(mut self, state: State) -> Option<()> {
        let is_reached = with(|trace| !trace.body.builder.is_terminated());
        if let Progress::Rolled { ref state_at_test, is_own_exit, .. } = self.progress {
            with(|trace| trace.close_arm(Op::Else));
            scatter(state, state_at_test);
            self.leave((), state);
            for _ in 0..if is_own_exit { 1 } else { 2 } {
                with(|trace| trace.close_arm(Op::End));
                abandon_arm();
            }
        } else if is_reached && self.exit.is_some() {
            self.leave((), state);
        }
        match self.exit {
            Some(exit) => exit.end(state),
            None => is_reached.then_some(()),
        }
    }
}

/// The next position, which never wraps past the end.
#[track_caller]
fn advance(&Cursor { position, end, step }: &Cursor) -> Node {
    let ty = position.ty();
    let step = match step.constant() {
        Some(1) => step.0,
        _ => {
            end.binary(Binary::Sub, position).cast(ty.unsigned()).cast(Type::U64).binary(Binary::Min, step.0)
        }
    };
    position.binary(Binary::Add, step.cast(ty))
}
