//! Values that can cross to a device: their bytes, and their symbolic form.

mod compound;
#[cfg(feature = "nalgebra")]
mod matrix;
mod scalar;
mod twin;
mod val;

use std::ops::Range;

use lanework_ir::{Constant, Type};

pub use lanework_record::Layout;
pub use scalar::{Bitwise, Floating, Integer, Numeric, Scalar, Val};
pub use twin::{Concrete, Flag, HasTwin, Impure, Pure, Purity, Twin, UnlessPure};
pub use val::Compares;

use crate::trace::Node;

/// A type that kernels take as an argument, and that buffers hold.
///
/// Numbers, `bool`, arrays, tuples and [`Complex`](num_complex::Complex) numbers have it. Derive it for structs
/// of those, and for enums without fields.
///
/// ```
/// #[derive(Clone, Copy, lanework::DeviceValue)]
/// struct Particle<R> {
///     position: [R; 3],
///     alive: bool,
/// }
/// ```
///
/// # Safety
///
/// Only the derive may implement it: its hidden items decide which bytes are read back as a value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that device code can hold",
    note = "derive `DeviceValue` for a struct or a plain enum; bound a type parameter by `Real`, `Number` or `DeviceValue`",
    note = "a reference cannot be chosen by a run-time condition: choose an index or a value instead"
)]
pub unsafe trait DeviceValue: Copy + Send + Sync + 'static {
    /// The same type with a [`Val`] for each number.
    type Staged: DeviceValue<Staged = Self::Staged>;

    /// Whether the type holds a [`Val`].
    #[doc(hidden)]
    const SYMBOLIC: bool;

    /// Whether the type has no padding, and every bit pattern is a value.
    #[doc(hidden)]
    const PLAIN: bool;

    /// The number of scalars in it.
    #[doc(hidden)]
    const LEAVES: usize;

    /// Its format, if it is a float of 16 bits. Its one scalar is then those bits.
    #[doc(hidden)]
    const HALF: Option<lanework_record::HalfFormat> = None;

    /// Writes the value to `size_of::<Self>()` zeroed bytes, leaving the padding alone.
    #[doc(hidden)]
    fn write_bytes(&self, out: &mut [u8]);

    /// Whether `size_of::<Self>()` bytes are a value.
    #[doc(hidden)]
    fn is_valid(bytes: &[u8]) -> bool;

    /// Appends the offset and type of each scalar, for a value that starts at byte `base`.
    #[doc(hidden)]
    fn fields(base: usize, out: &mut Vec<(u32, Type)>);

    /// Some value, to be overwritten.
    #[doc(hidden)]
    fn blank() -> Self;

    /// Shows each scalar to `visit`, which may replace it; a plain number only by a constant.
    #[doc(hidden)]
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node));

    /// As [`visit`](Self::visit), for the scalars at some positions.
    #[doc(hidden)]
    fn visit_range(&mut self, leaves: Range<usize>, visit: &mut dyn FnMut(&mut Node)) {
        let mut position = 0;
        self.visit(&mut |node| {
            if leaves.contains(&position) {
                visit(node);
            }
            position += 1;
        });
    }

    /// Where rustc put each scalar.
    #[doc(hidden)]
    fn layout() -> Layout {
        let mut fields = Vec::with_capacity(Self::LEAVES);
        Self::fields(0, &mut fields);
        Layout { size: size_of::<Self>(), align: align_of::<Self>(), fields }
    }

    /// The layout of the innermost element of an array, or else of the whole.
    #[doc(hidden)]
    fn cell_layout() -> Layout {
        Self::layout()
    }
}

/// The symbolic form of `T`: `Staged<f64>` is `Val<f64>`, and `Staged<Point<f64>>` is `Point<Val<f64>>`.
pub type Staged<T> = <T as DeviceValue>::Staged;

/// The [`Staged`] form of some [`DeviceValue`]. The derive implements it.
pub trait Symbolic: DeviceValue {
    /// The type that buffers hold.
    type Plain: DeviceValue<Staged = Self>;
}

/// The scalars of a value, in order.
pub fn leaves<T: DeviceValue>(mut value: T) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(T::LEAVES);
    value.visit(&mut |node| nodes.push(*node));
    nodes
}

/// The value that has the given scalars.
pub fn assemble<T: DeviceValue>(nodes: impl IntoIterator<Item = Node>) -> T {
    let (mut value, mut nodes) = (T::blank(), nodes.into_iter());
    value.visit(&mut |node| *node = nodes.next().expect("there is a node for each scalar"));
    value
}

/// The same scalars as another type of the same shape.
pub fn convert<From: DeviceValue, To: DeviceValue>(value: From) -> To {
    assemble(leaves(value))
}

/// A value that a computation is unlikely to give or to leave as it is. Its floats differ with `seed`, and its
/// integers are 1, which is a harmless index, count or divisor.
pub fn sample<T: DeviceValue>(seed: usize) -> T {
    let (mut value, mut float) = (T::blank(), 1234.567 + 0.37 * seed as f64);
    value.visit(&mut |node| {
        float += 1.0;
        let ty = node.ty();
        *node = Node::Constant(if ty.is_float() {
            Constant::float(ty, float)
        } else {
            Constant::from_bits(ty, 1)
        });
    });
    value
}
