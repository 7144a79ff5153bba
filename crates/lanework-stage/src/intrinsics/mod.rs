//! What only a kernel can do. Called on the host, each function acts as in a launch of one thread.

mod atomic;
pub mod block;
pub mod grid;
pub mod warp;

use lanework_ir::Special;

pub use atomic::Atomic;

use crate::trace::{Compute, record};
use crate::value::{Scalar, Val};

#[track_caller]
fn special<T: Scalar>(special: Special) -> Val<T> {
    Val::new(record(|recorder| recorder.special(special)).cast(T::TYPE))
}

/// A quantity along x, along x and y, and along all three axes.
macro_rules! per_axis {
    // In place: a closure would lose the caller's line.
    (@on $name:ident, $axis:ident, $along:expr) => {{
        let $axis = Axis::$name;
        $along
    }};
    ($(#[doc = $doc:literal] $x:ident $xy:ident $xyz:ident = $host:literal, |$axis:ident| $along:expr;)*) => {$(
        #[doc = concat!($doc, " Along x.")]
        pub fn $x() -> usize {
            $host
        }

        #[doc = concat!($doc, " Along x and y.")]
        pub fn $xy() -> (usize, usize) {
            ($host, $host)
        }

        #[doc = concat!($doc, " Along x, y and z.")]
        pub fn $xyz() -> (usize, usize, usize) {
            ($host, $host, $host)
        }

        staged_twin!(fn $x() -> Val<usize> { per_axis!(@on X, $axis, $along) });
        staged_twin!(fn $xy() -> (Val<usize>, Val<usize>) {
            (per_axis!(@on X, $axis, $along), per_axis!(@on Y, $axis, $along))
        });
        staged_twin!(fn $xyz() -> (Val<usize>, Val<usize>, Val<usize>) {
            (per_axis!(@on X, $axis, $along), per_axis!(@on Y, $axis, $along), per_axis!(@on Z, $axis, $along))
        });
    )*};
}

use per_axis;
