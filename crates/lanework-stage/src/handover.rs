//! Carries run-time values through a method's plain parameters and result.
//!
//! Staged code calls a method by the name that the user wrote, and that method may have plain types in its
//! signature: `fn powi(self, n: i32)`. The caller then passes a stand-in and leaves the real value here. A callee
//! that knows about tracing claims it; if none does, the trace fails, so a stand-in is never computed with.
//!
//! Positions count the receiver as 0, so they are the same for `x.powi(n)` and `R::powi(x, n)`.

use std::any::type_name;
use std::panic::Location;

pub use crate::trace::state::ReceiverKind;
use crate::trace::state::{Handover, PassedArguments};
use crate::trace::{Node, fail, try_with, with};
use crate::value::{Stageable, Val, assemble, convert, leaves, sample};

/// The position that stands for a result.
const RESULT: usize = 100;

/// The methods of Rust's traits that a staged struct has with no attribute. The derive tells if one is hidden.
const DERIVED_METHODS: &str =
    "clone clone_from into try_into into_iter eq ne lt le gt ge cmp partial_cmp min max clamp";

fn without_references(mut name: &str) -> &str {
    while let Some(rest) = name.strip_prefix("&mut ").or_else(|| name.strip_prefix('&')) {
        name = rest;
    }
    name
}

/// Whether the type of this name is a `Val`.
pub(crate) fn is_number(name: &str) -> bool {
    type_name::<Val<f32>>().split_inclusive('<').next().is_some_and(|val| name.starts_with(val))
}

/// Announces a call of `method` on a `T`, whose other arguments are evaluated next.
#[track_caller]
pub fn begin<T: ?Sized>(method: &'static str, arguments: usize, kind: ReceiverKind) {
    let receiver = without_references(type_name::<T>());
    let source = Location::caller();
    with(|trace| {
        trace.move_to(source);
        trace.handovers.push(Handover {
            method,
            receiver,
            kind,
            is_hidden: false,
            depth: trace.depth(),
            arguments,
            passed: Vec::new(),
            claimed: false,
            result: None,
            methods: None,
        });
    });
}

/// Notes that on the host the call that has just begun is of a method that the staged type lacks.
pub(crate) fn note_hidden() {
    with(|trace| trace.handovers.last_mut().map(|call| call.is_hidden = true));
}

/// Notes the next argument; `hidden` has its scalars if the callee gets a stand-in.
pub fn pass(position: usize, hidden: Option<Vec<Node>>) {
    with(|trace| trace.handovers.last_mut().map(|call| call.passed.push((position, hidden))));
}

/// A function without the attribute may pass a call on to one of the same name that has it, but not change it.
#[track_caller]
fn expect_stand_in<Plain: Stageable>(given: Plain, position: usize, method: &str) {
    if leaves(given) != leaves(sample::<Plain>(position)) {
        lacks_attribute(method);
    }
}

#[track_caller]
fn lacks_attribute(method: &str) -> ! {
    fail(format_args!(
        "`{method}` takes a plain number, but this one is known only at run time; mark it with `#[device]`"
    ))
}

/// Stops a trace that would call a trait's function where the host calls the type's own.
#[track_caller]
pub fn refuse_shadowed(function: &str) -> ! {
    fail(format_args!(
        "the type has a `{function}` of its own, which Rust prefers to the trait's; mark that `impl` with \
         `#[device]`, rename it, or name the trait, as `<Type as Trait>::{function}(..)`"
    ))
}

/// Stops a trace where a method without the attribute may hide the one that was found, and no macro can tell.
#[track_caller]
fn refuse_unseen(method: &str) -> ! {
    fail(format_args!(
        "this `{method}` comes through `Deref`, from an `impl` for any type, or from a trait without `#[device]`, and \
         the type may have one of its own that Rust prefers; mark the trait and its `impl` for this type, or say \
         which is meant: `(*x).{method}(..)`, `<Type as Trait>::{method}(..)`, or a call from generic code"
    ))
}

/// Stops a trace if `Written`, the type of the value that a name stands for, is not that of the function whose twin
/// `Carrier` holds. Those two have one path.
#[track_caller]
pub fn expect_unhidden<Carrier, Written>() {
    let (meant, written) = (type_name::<Carrier>(), type_name::<Written>());
    if !written.strip_prefix(meant).is_some_and(|rest| rest.is_empty() || rest.starts_with('<')) {
        refuse_hidden(written, meant);
    }
}

/// As [`expect_unhidden`], given the function itself: functions in two blocks of one body may have one path.
#[track_caller]
pub fn expect_same_function<Meant, Written>(_: &Meant, _: &Written) {
    if typeid::of::<Meant>() != typeid::of::<Written>() {
        refuse_hidden(type_name::<Written>(), type_name::<Meant>());
    }
}

#[track_caller]
fn refuse_hidden(written: &str, meant: &str) -> ! {
    fail(format_args!(
        "here `{written}`, which has no `#[device]`, hides `{meant}`; mark it with `#[device]`, call it inside \
         `host!(..)`, or rename it"
    ))
}

/// Whether the function that `name` would give is a type's own, and not a trait's. It is never called.
pub fn is_inherent<Function>(_name: impl FnOnce() -> Function) -> bool {
    !type_name::<Function>().starts_with('<')
}

/// Ends a call with no checks.
pub(crate) fn end_unchecked() {
    with(|trace| trace.handovers.pop());
}

/// Ends a survey, and gives the methods of the `impl` if that is marked.
pub(crate) fn end_survey() -> Option<&'static [&'static str]> {
    with(|trace| trace.handovers.pop())?.methods
}

/// Ends the call, and gives the scalars of its result if the callee returned a stand-in.
#[track_caller]
pub fn end() -> Option<(Vec<Node>, &'static str)> {
    let call = with(|trace| trace.handovers.pop())?;
    if !call.claimed && call.passed.iter().any(|(_, hidden)| hidden.is_some()) {
        lacks_attribute(call.method);
    }
    if !call.claimed && call.is_hidden {
        if is_number(call.receiver) {
            fail(format_args!(
                "Rust's number has no `{0}`, so this is a trait's, and in device code Lanework's would take its \
                 place; write `<Type as Trait>::{0}(..)`, or rename it",
                call.method
            ));
        }
        refuse_shadowed(call.method);
    }
    let is_derived = || DERIVED_METHODS.split(' ').any(|method| method == call.method);
    if !call.claimed && call.kind == ReceiverKind::Separate && !is_derived() {
        refuse_unseen(call.method);
    }
    call.result.map(|result| (result, call.method))
}

/// Ends a call that returned a plain value, and gives its staged form.
#[track_caller]
pub fn end_with<Plain: Stageable>(returned: Plain) -> Plain::Staged {
    let Some((result, method)) = end() else { return convert(returned) };
    expect_stand_in(returned, RESULT, method);
    assemble(result)
}

/// Claims whatever call is pending on a `T`, unless the host would call a method that `hides` it.
#[track_caller]
pub(crate) fn claim_any<T>(hides: fn(&str) -> bool) {
    if let Some(method) = with(|trace| trace.handovers.last().map(|call| call.method)) {
        CalleeSide::claim::<T>(method).unless_shadowed(hides(method));
    }
}

/// The callee's side of a call.
#[derive(Default)]
pub struct CalleeSide {
    /// Its name, if staged code called it directly.
    called_as: Option<&'static str>,
    kind: ReceiverKind,
    /// Whether the receiver's type has told that the host calls a method of its own.
    is_hidden: bool,
    /// Whether the receiver is a `Val`.
    is_number: bool,
    passed: PassedArguments,
}

impl CalleeSide {
    /// Whether staged code is calling `method` on a `T` right now.
    pub fn is_awaited<T: ?Sized>(method: &str) -> bool {
        let is_ours = |call: &Handover, depth| {
            !call.claimed
                && call.depth == depth
                && call.passed.len() == call.arguments
                && call.method == method
                && call.receiver == without_references(type_name::<T>())
        };
        try_with(|trace| trace.handovers.last().is_some_and(|call| is_ours(call, trace.depth())))
            == Some(true)
    }

    /// Claims the pending call, if it is one of `method` on a `T`.
    pub fn claim<T: ?Sized>(method: &str) -> Self {
        let claim = |call: &mut Handover| {
            call.claimed = true;
            let passed = std::mem::take(&mut call.passed);
            let is_number = is_number(call.receiver);
            let is_hidden = call.is_hidden && !is_number;
            Self { called_as: Some(call.method), kind: call.kind, is_hidden, is_number, passed }
        };
        let claimed =
            Self::is_awaited::<T>(method).then(|| with(|trace| trace.handovers.last_mut().map(claim)));
        claimed.flatten().unwrap_or_default()
    }

    /// Answers with the `methods` of the `impl`, if the call is a survey. The callee then returns at once.
    pub fn answers_survey(&self, methods: &'static [&'static str]) -> bool {
        let is_survey = self.kind == ReceiverKind::Surveyed;
        if is_survey {
            with(|trace| trace.handovers.last_mut().map(|call| call.methods = Some(methods)));
        }
        is_survey
    }

    /// For a trait's method; `is_shadowed` if the plain type has a function of that name itself.
    #[track_caller]
    pub fn unless_shadowed(self, is_shadowed: bool) -> Self {
        let is_own_twin = self.kind == ReceiverKind::AsWritten;
        self.unless_passed_over(is_shadowed && !is_own_twin)
    }

    /// The same for a method that staged code has found by its route, and not as rustc finds it on the host.
    #[track_caller]
    pub fn unless_passed_over(self, is_shadowed: bool) -> Self {
        match self.called_as {
            Some(method) if self.is_hidden || is_shadowed && self.kind != ReceiverKind::Opaque => {
                refuse_shadowed(method)
            }
            _ => self,
        }
    }

    /// For a method of an `impl` that, if it `is_blanket`, is for any type, and so cannot look at that type's own.
    #[track_caller]
    pub fn unless_unseen(self, is_blanket: bool) -> Self {
        match (self.called_as, self.kind) {
            (Some(method), ReceiverKind::Number | ReceiverKind::Separate)
                if is_blanket && !self.is_number =>
            {
                refuse_unseen(method)
            }
            _ => self,
        }
    }

    /// The staged form of argument `position`.
    #[track_caller]
    pub fn argument<Plain: Stageable, Staged: Stageable>(&self, position: usize, given: Plain) -> Staged {
        match (self.called_as, self.passed.iter().find(|(own, _)| *own == position)) {
            (Some(method), Some((_, Some(nodes)))) => {
                expect_stand_in(given, position, method);
                assemble(nodes.iter().copied())
            }
            _ => convert(given),
        }
    }

    /// What to return for `result`.
    pub fn answer<Staged: Stageable, Plain: Stageable>(self, result: Staged) -> Plain {
        if self.called_as.is_some() && !Plain::SYMBOLIC {
            with(|trace| trace.handovers.last_mut().map(|call| call.result = Some(leaves(result))));
            return sample(RESULT);
        }
        convert(result)
    }
}
