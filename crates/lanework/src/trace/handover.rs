//! Carries run-time values through a method's plain parameters and result.
//!
//! Staged code calls a method by the name that the user wrote, and that method may have plain types in its
//! signature: `fn powi(self, n: i32)`. The caller then passes a blank and leaves the real value here. A callee that
//! knows about tracing claims it; if none does, the trace fails, so a blank is never computed with.

use std::any::type_name;

use super::{Node, try_with, with};
use crate::DeviceValue;
use crate::value::{assemble, convert, leaves};

/// A method call of staged code that is under way.
pub(crate) struct Handover {
    method: &'static str,
    receiver: &'static str,
    arguments: usize,
    /// For each argument evaluated so far: its position, and its real scalars if a blank was passed.
    passed: Vec<(usize, Option<Vec<Node>>)>,
    claimed: bool,
    result: Option<Vec<Node>>,
}

fn without_references(mut name: &str) -> &str {
    while let Some(rest) = name.strip_prefix("&mut ").or_else(|| name.strip_prefix('&')) {
        name = rest;
    }
    name
}

/// Announces a call of `method` on a `T`, whose other arguments are evaluated next.
#[track_caller]
pub fn begin<T: ?Sized>(method: &'static str, arguments: usize) {
    let receiver = without_references(type_name::<T>());
    let call = Handover { method, receiver, arguments, passed: Vec::new(), claimed: false, result: None };
    super::record(|trace| trace.handovers.push(call));
}

/// Notes the next argument; `hidden` has its scalars if the callee gets a blank.
pub fn pass(position: usize, hidden: Option<Vec<Node>>) {
    with(|trace| trace.handovers.last_mut().map(|call| call.passed.push((position, hidden))));
}

/// Ends the call, and gives the scalars of its result if the callee returned a blank.
#[track_caller]
pub fn end() -> Option<Vec<Node>> {
    let call = with(|trace| trace.handovers.pop())?;
    if !call.claimed && call.passed.iter().any(|(_, hidden)| hidden.is_some()) {
        super::fail(format_args!(
            "`{}` takes a plain number, but this one is known only at run time; mark it with `#[device]`",
            call.method
        ));
    }
    call.result
}

/// The callee's side of a call.
#[derive(Default)]
pub struct Callee {
    /// Whether staged code called it directly.
    is_direct: bool,
    passed: Vec<(usize, Option<Vec<Node>>)>,
}

impl Callee {
    /// Whether staged code is calling `method` on a `T` right now.
    pub fn is_awaited<T: ?Sized>(method: &str) -> bool {
        let is_ours = |call: &Handover| {
            !call.claimed
                && call.passed.len() == call.arguments
                && call.method == method
                && call.receiver == without_references(type_name::<T>())
        };
        try_with(|trace| trace.handovers.last().is_some_and(is_ours)) == Some(true)
    }

    /// Claims the pending call, if it is one of `method` on a `T`.
    pub fn claim<T: ?Sized>(method: &str) -> Self {
        let claim = |call: &mut Handover| {
            call.claimed = true;
            Self { is_direct: true, passed: std::mem::take(&mut call.passed) }
        };
        let claimed =
            Self::is_awaited::<T>(method).then(|| with(|trace| trace.handovers.last_mut().map(claim)));
        claimed.flatten().unwrap_or_default()
    }

    /// The staged form of argument `position`, not counting the receiver.
    pub fn argument<Plain: DeviceValue, Staged: DeviceValue>(&self, position: usize, given: Plain) -> Staged {
        match self.passed.iter().find(|(own, _)| *own == position) {
            Some((_, Some(nodes))) => assemble(nodes.iter().copied()),
            _ => convert(given),
        }
    }

    /// What to return for `result`.
    pub fn answer<Staged: DeviceValue, Plain: DeviceValue>(self, result: Staged) -> Plain {
        if self.is_direct && !Plain::SYMBOLIC {
            with(|trace| trace.handovers.last_mut().map(|call| call.result = Some(leaves(result))));
            return Plain::blank();
        }
        convert(result)
    }
}
