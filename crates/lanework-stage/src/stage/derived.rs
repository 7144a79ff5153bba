//! `Clone`, `PartialEq`, `PartialOrd` and `Ord` of a staged struct or enum.
//!
//! Where the derive has seen that such a trait is derived too, it goes field by field. Any other `impl` is reached as
//! it is written, through the [`handover`]: it claims the call if it has `#[device]`, and else the trace stops.

use std::any::type_name;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::standard::{provided_clamp, provided_max, provided_min};
use crate::handover::{self, ReceiverKind};
use crate::trace::fail;
use crate::value::{Held, Stageable, assemble, convert, leaves, sample};

/// The `impl`s that the user has written for `Plain`.
pub struct WrittenFor<Plain>(pub PhantomData<Plain>);

/// The methods that a marked `impl` has.
struct MarkedImpl(&'static [&'static str]);

impl MarkedImpl {
    /// That of the trait `name` for `Plain`, which tells of itself when `call` runs its `required` method.
    #[track_caller]
    fn of<Plain: Stageable, Ignored>(
        name: &str,
        required: &'static str,
        call: fn(&Plain) -> Ignored,
    ) -> Self {
        handover::begin::<Plain>(required, 0, ReceiverKind::Surveyed);
        if !Plain::BORROWS {
            // Only an `impl` without the attribute runs, and may panic.
            let _ = catch_unwind(AssertUnwindSafe(|| call(&sample(0))));
        }
        let Some(methods) = handover::end_survey() else { refuse_unmarked::<Plain>(name) };
        Self(methods)
    }

    /// What the twin of `method` gives, unless the `impl` leaves that to its trait.
    #[track_caller]
    fn call<Plain: Stageable, Returned: Stageable, Answer: Stageable, const N: usize>(
        &self,
        (method, written): (&'static str, fn([Plain; N]) -> Returned),
        operands: [impl Held; N],
    ) -> Option<Answer> {
        if !self.0.contains(&method) {
            return None;
        }
        handover::begin::<Plain>(method, N, ReceiverKind::Opaque);
        (0..N).for_each(|position| handover::pass(position, Some(leaves(operands[position]))));
        let returned = written(std::array::from_fn(sample));
        Some(handover::end().map_or_else(|| convert(returned), |(result, _)| assemble(result)))
    }
}

#[track_caller]
fn refuse_unmarked<Plain>(name: &str) -> ! {
    fail(format_args!(
        "the `{name}` of `{}` has no twin; mark its `impl` with `#[device]`, and bound the parameters of that by \
         `DeviceValue`. If it is derived, write that `#[derive]` after the one of `DeviceValue`",
        type_name::<Plain>()
    ))
}

/// Functions that are each the method of one trait: its twin, or else what follows the name.
macro_rules! written_methods {
    ($($trait:ident::$required:ident {
        $($method:ident($($operand:ident),*: $written:expr) -> $result:ty = $provided:expr;)*
    })*) => {$(
        impl<Plain: Stageable + $trait> WrittenFor<Plain> {$(
            #[doc = concat!("[`", stringify!($trait), "::", stringify!($method), "`].")]
            #[track_caller]
            pub fn $method<Staged: Held + $trait>($($operand: Staged),*) -> $result {
                let required = |value: &Plain| $trait::$required(value, value);
                let marked = MarkedImpl::of(stringify!($trait), stringify!($required), required);
                let written: fn([Plain; _]) -> _ = |[$($operand),*]| $written;
                match marked.call((stringify!($method), written), [$($operand),*]) {
                    Some(answer) => answer,
                    None => $provided,
                }
            }
        )*}
    )*};
}

written_methods! {
    PartialEq::eq {
        eq(a, b: a == b) -> bool = unreachable!("it is required");
        ne(a, b: a != b) -> bool = !a.eq(&b);
    }
    PartialOrd::partial_cmp {
        partial_cmp(a, b: a.partial_cmp(&b)) -> Option<Ordering> = unreachable!("it is required");
        lt(a, b: a < b) -> bool = a.partial_cmp(&b).is_some_and(Ordering::is_lt);
        le(a, b: a <= b) -> bool = a.partial_cmp(&b).is_some_and(Ordering::is_le);
        gt(a, b: a > b) -> bool = a.partial_cmp(&b).is_some_and(Ordering::is_gt);
        ge(a, b: a >= b) -> bool = a.partial_cmp(&b).is_some_and(Ordering::is_ge);
    }
    Ord::cmp {
        cmp(a, b: a.cmp(&b)) -> Ordering = unreachable!("it is required");
        min(a, b: a.min(b)) -> Staged = provided_min(a, b);
        max(a, b: a.max(b)) -> Staged = provided_max(a, b);
        clamp(a, min, max: a.clamp(min, max)) -> Staged = provided_clamp(a, min, max);
    }
}

impl<Plain: Stageable + Clone> WrittenFor<Plain> {
    /// That function.
    pub fn cloning(self) -> Option<fn(&Plain) -> Plain> {
        Some(Plain::clone)
    }

    /// [`Clone::clone`].
    #[track_caller]
    pub fn clone_of<Staged: Held>(self, value: Staged) -> Staged {
        let written: fn([Plain; 1]) -> Plain = |[value]| value.clone();
        let marked = MarkedImpl::of("Clone", "clone", Plain::clone);
        marked.call(("clone", written), [value]).expect("it is required")
    }

    /// Stops the trace unless [`Clone::clone_from`] is the one that the trait provides.
    #[track_caller]
    pub fn expect_provided_clone_from(self) {
        if MarkedImpl::of("Clone", "clone", Plain::clone).0.contains(&"clone_from") {
            fail(format_args!(
                "device code cannot call the `clone_from` of `{}`; make it a `#[device]` method of another name",
                type_name::<Plain>()
            ));
        }
    }
}

/// [`Stageable::overrides`] of a struct that is its own twin, and whose `Ord` is not derived.
#[track_caller]
pub fn may_override<Plain>(method: &str) -> bool {
    // On some path, Rust's own would panic.
    if method == "clamp" {
        fail(format_args!("device code cannot `clamp` a `{}`; compare it with `if`", type_name::<Plain>()));
    }
    true
}

/// One field of two values.
pub struct Both<'a, T>(pub &'a T, pub &'a T);

impl<T: PartialEq> Both<'_, T> {
    /// Whether they are equal.
    pub fn equal_fields(self) -> bool {
        self.0 == self.1
    }
}

impl<T: PartialOrd> Both<'_, T> {
    /// Their order.
    pub fn ordered_fields(self) -> Option<Ordering> {
        self.0.partial_cmp(self.1)
    }
}

impl<T: Ord> Both<'_, T> {
    /// Their order by `Ord`, which may be another.
    pub fn ranked_fields(self) -> Option<Ordering> {
        Some(self.0.cmp(self.1))
    }
}

/// The methods of [`WrittenFor`] and [`Both`] for a type that is not known to have the trait.
#[allow(missing_docs, reason = "see above")]
pub trait Lacking: Sized {
    fn cloning<T>(self) -> Option<fn(&T) -> T> {
        None
    }

    #[track_caller]
    fn clone_of<Staged>(self, _: Staged) -> Staged {
        fail("device code can clone a generic type only if one `impl Clone` is for all its instances")
    }

    fn expect_provided_clone_from(self) {}

    fn equal_fields(self) -> bool {
        fail("a field has no `PartialEq` in device code; mark the `impl` of its struct with `#[device]`")
    }

    fn ordered_fields(self) -> Option<Ordering> {
        fail("a field has no `PartialOrd` in device code; mark the `impl` of its struct with `#[device]`")
    }

    fn ranked_fields(self) -> Option<Ordering> {
        fail("a field has no `Ord` in device code; mark the `impl` of its struct with `#[device]`")
    }
}

impl<Plain> Lacking for WrittenFor<Plain> {}

impl<T> Lacking for Both<'_, T> {}
