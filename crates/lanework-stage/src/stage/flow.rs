//! Calls, blocks, branches and `loop`.
//!
//! Generated code runs each arm once, in place. It passes the variables that an arm may change as a [`State`],
//! which is saved on each way out and reloaded where the ways meet. After a jump it skips the rest of the arm.

use lanework_record::RegionHandle;

use super::captured::CarriedCells;
use super::storage::State;
use super::views::{assemble_like, common_model};
use crate::trace::{Compute, Node, Trace, record, with};
use crate::value::{Held, Val, leaves};

/// Traces the body of a staged function, noting where it was called.
#[track_caller]
pub fn call<T>(function: &'static str, body: impl FnOnce() -> T) -> T {
    if !with(|trace| std::mem::take(&mut trace.is_bridging)) {
        note_caller();
    }
    with(|trace| trace.enter(function));
    let result = body();
    with(Trace::leave);
    result
}

/// Makes the caller's line the current one.
#[track_caller]
pub fn note_caller() {
    record(|_| Ok(()));
}

/// The value of a construct that every path jumped out of is `None`; this ends the arm around it.
pub fn abandon_arm() {
    record(|recorder| recorder.abandon_arm());
}

/// The value of a construct with no jump out of it: `None` only after a loop that never ends.
pub fn or_blank<T: Held>(value: Option<T>) -> T {
    value.unwrap_or_else(T::blank)
}

/// A region that yields a `T`: a function's body, a labelled block, a loop, or the arms of a branch.
pub struct Scope<T>(RegionHandle, CarriedCells, Option<T>);

impl<T: Held> Scope<T> {
    pub(super) fn around(region: RegionHandle) -> Self {
        Self(region, CarriedCells::now(), None)
    }

    /// Opens a block.
    pub fn begin() -> Self {
        Self::around(record(|recorder| recorder.begin_block()))
    }

    /// Opens a `loop` or a `while`.
    #[track_caller]
    pub fn begin_loop(state: State) -> Self {
        let carried = CarriedCells::now();
        let first = carried.gather(state);
        let (region, current) = record(|recorder| recorder.begin_loop(&first));
        carried.scatter(state, &current);
        Self(region, carried, None)
    }

    /// `continue`, or the end of a loop's body.
    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        let next = self.1.gather(state);
        record(|recorder| recorder.repeat(self.0, &next));
    }

    /// Leaves with `value`.
    #[track_caller]
    pub fn leave(&mut self, value: T, state: State) {
        note_caller();
        self.2 = common_model(self.2, value);
        let values = [leaves(value), self.1.gather(state)].concat();
        record(|recorder| recorder.leave(self.0, &values));
    }

    /// Closes it.
    pub fn end(self, state: State) -> Option<T> {
        let values = record(|recorder| recorder.end())?;
        self.1.scatter(state, &values[T::LEAVES..]);
        Some(assemble_like(self.2, &values))
    }
}

/// An `if` with two arms.
pub enum Branch<T> {
    /// The condition is a constant, so one arm is traced, in no region.
    Decided {
        /// The condition.
        first: bool,
        /// What the arm gave.
        value: Option<T>,
    },
    /// Both arms are traced.
    Open {
        /// The `If`.
        scope: Scope<T>,
        /// The state for the second arm.
        before: Vec<Node>,
    },
}

// With the bound on each method, a type that lacks it gets one error.
impl<T> Branch<T> {
    /// Starts the first arm.
    #[track_caller]
    pub fn begin(condition: Val<bool>, state: State) -> Self
    where
        T: Held,
    {
        if let Some(first) = condition.constant() {
            return Self::Decided { first, value: None };
        }
        let region = record(|recorder| recorder.begin_if(condition.0));
        let scope = Scope::around(region);
        Self::Open { before: scope.1.gather(state), scope }
    }

    /// Whether the first arm must be traced.
    pub fn needs_first(&self) -> bool {
        !matches!(self, Self::Decided { first: false, .. })
    }

    /// Starts the second arm, and tells whether it must be traced.
    pub fn needs_second(&self, state: State) -> bool {
        match self {
            Self::Decided { first, .. } => !first,
            Self::Open { scope, before } => {
                record(|recorder| recorder.begin_else());
                scope.1.scatter(state, before);
                true
            }
        }
    }

    /// Ends an arm with its value.
    #[track_caller]
    pub fn leave(&mut self, result: T, state: State)
    where
        T: Held,
    {
        match self {
            Self::Decided { value, .. } => *value = Some(result),
            Self::Open { scope, .. } => scope.leave(result, state),
        }
    }

    /// Joins the arms.
    pub fn end(self, state: State) -> Option<T>
    where
        T: Held,
    {
        match self {
            Self::Decided { value, .. } => value,
            Self::Open { scope, .. } => scope.end(state),
        }
    }
}

/// An `if` without `else` and without jumps.
#[track_caller]
pub fn when(condition: Val<bool>, state: State, arm: impl FnOnce(State)) {
    let mut branch = Branch::begin(condition, state);
    if branch.needs_first() {
        arm(state);
        branch.leave((), state);
    }
    if branch.needs_second(state) {
        branch.leave((), state);
    }
    branch.end(state);
}

/// `if condition { first() } else { second() }`.
#[track_caller]
pub fn if_else<T: Held>(condition: Val<bool>, first: impl FnOnce() -> T, second: impl FnOnce() -> T) -> T {
    let mut branch = Branch::begin(condition, &mut []);
    if branch.needs_first() {
        branch.leave(first(), &mut []);
    }
    if branch.needs_second(&mut []) {
        branch.leave(second(), &mut []);
    }
    or_blank(branch.end(&mut []))
}

/// As [`if_else`], of two values that are computed already.
#[track_caller]
pub fn either<T: Held>(condition: Val<bool>, first: T, second: T) -> T {
    note_caller();
    match condition.constant() {
        Some(holds) => {
            if holds {
                first
            } else {
                second
            }
        }
        None => {
            let pairs = leaves(first).into_iter().zip(leaves(second));
            let chosen: Vec<_> = pairs.map(|(first, second)| condition.0.select(first, second)).collect();
            assemble_like(common_model(Some(first), second), &chosen)
        }
    }
}

/// Takes `jump` if `condition` holds, and tells whether any thread gets past that.
#[track_caller]
pub(super) fn jump_if(condition: Val<bool>, jump: impl FnOnce()) -> bool {
    let mut branch = Branch::begin(condition, &mut []);
    if branch.needs_first() {
        jump();
    }
    if branch.needs_second(&mut []) {
        branch.leave((), &mut []);
    }
    branch.end(&mut []).is_some()
}
