//! Choosing between values in code that has no attribute.

use super::{Val, same_in_staged_code};
use crate::DeviceValue;
use crate::trace::{Compute, Node, each_path, speculate, try_with};
use crate::value::{assemble, leaves};

mod sealed {
    pub trait SealedCondition {
        #[track_caller]
        fn truth(&self) -> super::Node;
    }
}

/// What [`select`] decides by: a `bool`, a `Val<bool>`, or a closure that compares symbolic values.
pub trait Condition: sealed::SealedCondition {}

impl<C: sealed::SealedCondition> Condition for C {}

impl sealed::SealedCondition for bool {
    fn truth(&self) -> Node {
        Node::of(*self)
    }
}

impl sealed::SealedCondition for Val<bool> {
    fn truth(&self) -> Node {
        self.0
    }
}

impl<C: Condition, F: Fn() -> C> sealed::SealedCondition for F {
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

same_in_staged_code!(select<T: DeviceValue>(condition: impl Condition, then: T, otherwise: T) -> T, <C, T> Fn(C, T, T) -> T);

/// Lets plain Rust branch on symbolic values.
///
/// While a function is traced, `code` runs once for each path through it, up to 1,024, so it must have no side
/// effects. On the host it is just called. It makes code from other crates usable, such as `Complex::sqrt`.
///
/// ```
/// use lanework::prelude::*;
/// use num_complex::Complex;
///
/// fn root<R: Real>(z: Complex<R>) -> Complex<R> {
///     branches(|| z.sqrt())
/// }
/// assert_eq!(root(Complex::new(-4.0, 0.0)), Complex::new(0.0, 2.0));
/// ```
#[track_caller]
pub fn branches<T: DeviceValue>(code: impl Fn() -> T) -> T {
    if try_with(|_| ()).is_none() { code() } else { assemble(each_path(&|| leaves(code()))) }
}

same_in_staged_code!(branches<T: DeviceValue>(code: impl Fn() -> T) -> T, <C, T> Fn(C) -> T);
