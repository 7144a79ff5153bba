//! `for` loops. A short one with constant bounds is unrolled, which keeps its arrays in registers.

use lanework_ir::{Binary, Compare, Type};
use lanework_record::RegionHandle;

use super::captured::CarriedCells;
use super::flow::{Scope, abandon_arm};
use super::storage::State;
use super::unrolling::LoopWatch;
use crate::trace::{Compute, Node, record, with};
use crate::value::Val;

/// The most rounds that are unrolled.
const MAX_UNROLLED_ROUNDS: usize = 64;

/// The most instructions that unrolling one loop may make. The first round is the estimate.
const MAX_UNROLLED_INSTRUCTIONS: usize = 8192;

/// The most rounds that are unrolled whatever their size, as over the components of a four-vector.
const ALWAYS_UNROLLED_ROUNDS: usize = 4;

/// Where a loop stands: it runs while `position < end`.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub(super) position: Node,
    pub(super) end: Node,
    pub(super) step: Val<usize>,
}

enum Unrolling {
    /// So many rounds are traced; the last is still open if it has a scope for `continue`.
    Unrolled { rounds: usize, open: Option<Scope<()>> },
    /// The rest is one `Loop`, which is also the exit unless unrolled rounds needed one before it.
    Rolled { header: RegionHandle, cursor: Cursor, state_at_test: Vec<Node>, is_own_exit: bool },
}

/// A round whose body is to be traced.
pub(super) enum Round {
    /// The one of this number.
    Unrolled(usize),
    /// All the rest, at this position of the cursor.
    Rolled(Node),
}

/// A `for` loop, whatever it runs over.
pub(super) struct Rounds {
    has_jumps: bool,
    carried: CarriedCells,
    size_before: usize,
    progress: Unrolling,
    exit: Option<Scope<()>>,
    watch: Option<LoopWatch>,
}

impl Rounds {
    pub fn begin(has_jumps: bool) -> Self {
        let progress = Unrolling::Unrolled { rounds: 0, open: None };
        Self {
            has_jumps,
            carried: CarriedCells::now(),
            size_before: with(|trace| trace.recorder.code().len()),
            progress,
            exit: None,
            watch: None,
        }
    }

    /// `cursor` gives the counter of a loop over the rounds from some number on.
    #[track_caller]
    pub fn next(
        &mut self,
        state: State,
        length: &dyn Fn() -> Val<usize>,
        cursor: &dyn Fn(usize) -> Cursor,
    ) -> Option<Round> {
        let Unrolling::Unrolled { rounds, open } = &mut self.progress else { return None };
        let done = *rounds;
        if done == 0 {
            self.watch = Some(LoopWatch::begin());
        }
        if open.take().is_some_and(|round| round.end(state).is_none()) {
            abandon_arm();
        }
        let total = length().constant();
        if total == Some(done) || with(|trace| trace.recorder.has_left()) {
            return None;
        }
        if !total.is_some_and(|total| self.may_unroll(done, total)) {
            return Some(Round::Rolled(self.roll(cursor(done), state)));
        }
        if self.has_jumps && self.exit.is_none() {
            self.exit = Some(Scope::begin());
        }
        self.progress = Unrolling::Unrolled { rounds: done + 1, open: self.has_jumps.then(Scope::begin) };
        Some(Round::Unrolled(done))
    }

    fn may_unroll(&self, done: usize, total: usize) -> bool {
        if let Some(verdict) = self.watch.as_ref().and_then(|watch| watch.verdict(total)) {
            return verdict;
        }
        let size = with(|trace| trace.recorder.code().len()) - self.size_before;
        let is_small = size * total.min(MAX_UNROLLED_ROUNDS) <= MAX_UNROLLED_INSTRUCTIONS * done.max(1);
        let is_short = total <= ALWAYS_UNROLLED_ROUNDS && size <= MAX_UNROLLED_INSTRUCTIONS * done.max(1);
        total <= MAX_UNROLLED_ROUNDS && (is_small || is_short)
    }

    /// Opens a `Loop` for the remaining rounds, with the body in the first arm of its test.
    #[track_caller]
    fn roll(&mut self, first: Cursor, state: State) -> Node {
        let carried = [vec![first.position], self.carried.gather(state)].concat();
        let (header, current) = record(|recorder| recorder.begin_counted_loop(&carried));
        let position = current[0];
        self.carried.scatter(state, &current[1..]);
        let goes_on = position.compare(Compare::Lt, first.end);
        record(|recorder| recorder.begin_if(goes_on));
        let is_own_exit = self.exit.is_none();
        self.exit.get_or_insert_with(|| Scope::around(header));
        let cursor = Cursor { position, ..first };
        self.progress =
            Unrolling::Rolled { header, cursor, state_at_test: self.carried.gather(state), is_own_exit };
        position
    }

    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        match &mut self.progress {
            Unrolling::Unrolled { open: Some(round), .. } => round.leave((), state),
            Unrolling::Unrolled { open: None, .. } => {}
            Unrolling::Rolled { header, cursor, .. } => {
                let next = [vec![advance(cursor)], self.carried.gather(state)].concat();
                record(|recorder| recorder.repeat(*header, &next));
            }
        }
    }

    #[track_caller]
    pub fn leave(&mut self, state: State) {
        self.exit.as_mut().expect("a loop with a `break` has an exit").leave((), state);
    }

    #[track_caller]
    pub fn end(mut self, state: State) -> Option<()> {
        if let Some(watch) = self.watch.take() {
            watch.end(if let Unrolling::Unrolled { rounds, .. } = self.progress {
                Some(rounds)
            } else {
                None
            });
        }
        let is_reached = with(|trace| !trace.recorder.has_left());
        if let Unrolling::Rolled { ref state_at_test, is_own_exit, .. } = self.progress {
            record(|recorder| recorder.begin_else());
            self.carried.scatter(state, state_at_test);
            self.leave(state);
            for _ in 0..if is_own_exit { 1 } else { 2 } {
                record(|recorder| recorder.end());
                abandon_arm();
            }
        } else if is_reached && self.exit.is_some() {
            self.leave(state);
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
