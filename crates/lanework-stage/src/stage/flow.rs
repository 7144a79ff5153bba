//! Calls, blocks, branches and `loop`.
//!
//! Generated code runs each arm once, in place. It passes the variables that an arm may change as a [`State`],
//! which is saved on each way out and reloaded where the ways meet. After a jump it skips the rest of the arm.

use std::marker::PhantomData;

use lanework_ir::{Op, Value};

use super::storage::{State, gather, scatter};
use crate::trace::region::Region;
use crate::trace::{Node, Trace, record, with};
use crate::value::{Compares, assemble, leaves};
use crate::{DeviceValue, Val};

/// A loop that may wait for other threads looks for their faults once in this many rounds.
const ROUNDS_BETWEEN_FAULT_CHECKS: u32 = 1024;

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
    record(|_| ());
}

/// The value of a construct that every path jumped out of is `None`; this ends the arm around it.
pub fn abandon_arm() {
    with(|trace| {
        if !trace.body.builder.is_terminated() {
            trace.push_effect(Op::Unreachable);
        }
    });
}

/// The value of a construct with no jump out of it: `None` only after a loop that never ends.
pub fn or_blank<T: DeviceValue>(value: Option<T>) -> T {
    value.unwrap_or_else(T::blank)
}

/// A region that yields a `T`: a function's body, a labelled block, or a part of the constructs below.
pub struct Scope<T>(Region, PhantomData<T>);

impl<T: DeviceValue> Scope<T> {
    pub(super) fn around(region: Region) -> Self {
        Self(region, PhantomData)
    }

    /// Opens a block.
    pub fn begin() -> Self {
        Self::around(with(Region::block))
    }

    /// Leaves with `value`.
    #[track_caller]
    pub fn leave(&mut self, value: T, state: State) {
        let values = [leaves(value), gather(state)].concat();
        record(|trace| self.0.exit(trace, &values));
    }

    /// Closes it.
    pub fn end(self, state: State) -> Option<T> {
        let values = with(|trace| self.0.end(trace))?;
        scatter(state, &values[T::LEAVES..]);
        Some(assemble(values))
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

impl<T: DeviceValue> Branch<T> {
    /// Starts the first arm.
    #[track_caller]
    pub fn begin(condition: Val<bool>, state: State) -> Self {
        if let Some(first) = condition.constant() {
            return Self::Decided { first, value: None };
        }
        let opener = record(|trace| {
            let condition = trace.value(condition.0);
            trace.push_effect(Op::If(condition))
        });
        Self::Open { scope: Scope::around(Region::opened_by(opener)), before: gather(state) }
    }

    /// Whether the first arm must be traced.
    pub fn needs_first(&self) -> bool {
        !matches!(self, Self::Decided { first: false, .. })
    }

    /// Starts the second arm, and tells whether it must be traced.
    pub fn needs_second(&self, state: State) -> bool {
        match self {
            Self::Decided { first, .. } => !first,
            Self::Open { before, .. } => {
                with(|trace| trace.close_arm(Op::Else));
                scatter(state, before);
                true
            }
        }
    }

    /// Ends an arm with its value.
    #[track_caller]
    pub fn leave(&mut self, result: T, state: State) {
        match self {
            Self::Decided { value, .. } => *value = Some(result),
            Self::Open { scope, .. } => scope.leave(result, state),
        }
    }

    /// Joins the arms.
    pub fn end(self, state: State) -> Option<T> {
        match self {
            Self::Decided { value, .. } => value,
            Self::Open { scope, .. } => scope.end(state),
        }
    }
}

/// Opens a `Loop` that carries `counter` and the state, and gives it with the counter's current value.
#[track_caller]
pub(super) fn open_loop(counter: Node, state: State) -> (Value, Node) {
    let first = [vec![counter], gather(state)].concat();
    let (header, current) = record(|trace| {
        let of = trace.push_listed(&first, Op::Loop);
        let current = (0..).zip(&first).map(|(index, node)| trace.push(Op::Result { of, index }, node.ty()));
        (of, current.collect::<Vec<_>>())
    });
    scatter(state, &current[1..]);
    (header, current[0])
}

/// Starts the next round of a loop that [`open_loop`] opened.
pub(super) fn repeat(header: Value, counter: Node, state: State) {
    let next = [vec![counter], gather(state)].concat();
    with(|trace| trace.push_listed(&next, |list| Op::Continue(header, list)));
}

/// A `loop` or a `while`.
pub struct Loop<T> {
    scope: Scope<T>,
    header: Value,
    round: Val<u32>,
}

impl<T: DeviceValue> Loop<T> {
    /// Starts the body.
    #[track_caller]
    pub fn begin(state: State) -> Self {
        let (header, round) = open_loop(Node::of(0u32), state);
        Self { scope: Scope::around(Region::opened_by(header)), header, round: Val::new(round) }
    }

    /// `continue`, or the end of the body.
    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        let mut round = self.round;
        if with(|trace| trace.synchronises) {
            round += 1;
            let is_due = (round & (ROUNDS_BETWEEN_FAULT_CHECKS - 1)).equals(0.into());
            when(is_due, &mut [], |_| _ = with(|trace| trace.push_effect(Op::StopIfFaulted)));
        }
        repeat(self.header, round.0, state);
    }

    /// `break`.
    #[track_caller]
    pub fn leave(&mut self, value: T, state: State) {
        self.scope.leave(value, state);
    }

    /// Closes it.
    pub fn end(self, state: State) -> Option<T> {
        self.scope.end(state)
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
