//! Choosing between two values without a branch.

use super::Val;
use crate::DeviceValue;
use crate::trace::{Node, speculate};
use crate::value::{assemble, leaves};

mod sealed {
    pub trait Sealed {
        #[track_caller]
        fn truth(&self) -> super::Node;
    }
}

/// What [`select`] decides by: a `bool`, a `Val<bool>`, or a closure that compares symbolic values.
pub trait Condition: sealed::Sealed {}

impl<C: sealed::Sealed> Condition for C {}

impl sealed::Sealed for bool {
    fn truth(&self) -> Node {
        Node::of(*self)
    }
}

impl sealed::Sealed for Val<bool> {
    fn truth(&self) -> Node {
        self.0
    }
}

impl<C: Condition, F: Fn() -> C> sealed::Sealed for F {
    fn truth(&self) -> Node {
        speculate(|| self().truth())
    }
}

/// `then` if `condition` holds, else `otherwise`. Both are computed.
///
/// In code without an attribute, put a comparison of symbolic values in a closure:
///
/// ```
/// use lanework::prelude::*;
///
/// fn sinc<R: Real>(x: R) -> R {
///     select(|| x == R::zero(), R::one(), x.sin() / x)
/// }
/// assert_eq!(sinc(0.0), 1.0);
/// ```
#[track_caller]
pub fn select<T: DeviceValue>(condition: impl Condition, then: T, otherwise: T) -> T {
    let condition = condition.truth();
    match condition.truth() {
        Some(true) => then,
        Some(false) => otherwise,
        None => {
            let mut chosen = leaves(then);
            for (leaf, alternative) in chosen.iter_mut().zip(leaves(otherwise)) {
                *leaf = condition.select(*leaf, alternative);
            }
            assemble(chosen)
        }
    }
}

crate::stage::same_in_staged_code!(select<T: DeviceValue>(condition: impl Condition, then: T, otherwise: T) -> T);
