//! Values that can cross to a device: their bytes, and their symbolic form.

pub mod bytes;
mod compound;
mod enums;
#[cfg(feature = "nalgebra")]
mod matrix;
mod reference;
mod scalar;
mod twin;
mod val;

use std::ops::Range;

use lanework_ir::{Compare, Constant, Type};

pub use enums::Flatten;
pub use lanework_record::Layout;
pub use scalar::{Bitwise, Floating, Integer, Numeric, Scalar, Val};
pub(crate) use twin::counterparts;
pub use twin::{
    Concrete, Counterpart, Flag, HasTwin, Impure, PickedType, Pure, Purity, Restaged, Twin, TwinOwner,
    UnlessPure,
};
pub use val::Compares;

use crate::trace::{Compute, Node, fail};

/// A type that kernels take as an argument, and that buffers hold.
///
/// Numbers, `bool`, arrays, tuples, `Option`, `Result` and [`Complex`](num_complex::Complex) numbers have it. Derive
/// it for structs and enums of those. `T::Staged` is the same type with a [`Val`] for each number.
///
/// ```
/// #[derive(Clone, Copy, lanework::DeviceValue)]
/// struct Particle<R> {
///     position: [R; 3],
///     partner: Option<u32>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument or a buffer's element",
    note = "derive `Clone`, `Copy` and `DeviceValue` for it; bound a type parameter by `Real`, `Number` or `DeviceValue`"
)]
pub trait DeviceValue:
    Stageable<Reach = ByValue, Staged: Send + Sync + 'static> + Copy + Send + Sync + 'static
{
}

impl<T> DeviceValue for T where
    T: Stageable<Reach = ByValue, Staged: Send + Sync + 'static> + Copy + Send + Sync + 'static
{
}

/// What staged code keeps in a variable, and chooses between: a staged value, or a shared reference to one.
#[diagnostic::on_unimplemented(
    message = "device code cannot choose or change a `{Self}` at run time",
    note = "branch around the use of a function, a closure or an iterator; derive `DeviceValue` for a type of yours"
)]
pub trait Held: Stageable + Copy {}

impl<T: Stageable + Copy> Held for T {}

/// A [`Held`] value that is no reference. A twin asks it of each type parameter.
pub trait Owned: Stageable<Reach = ByValue> + Copy + 'static {}

impl<T: Stageable<Reach = ByValue> + Copy + 'static> Owned for T {}

/// The [`Stageable::Reach`] of a value.
pub enum ByValue {}

/// The [`Stageable::Reach`] of a reference.
pub enum ByReference {}

/// A type as a list of scalars, in a trace and in a device's memory. The derive implements it.
///
/// # Safety
///
/// Its items decide which bytes are read back as a value, and a bitwise copy of a value must be one too.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that device code can hold",
    note = "derive `DeviceValue` for a type of yours; bound a type parameter or an associated type by `Real`, `Number` or `DeviceValue`",
    note = "another crate's code on concrete floats cannot be traced: write a type of your own, and convert on the host"
)]
pub unsafe trait Stageable: Sized {
    /// The same type with a [`Val`] for each number.
    type Staged: Stageable<Staged = Self::Staged, Reach = Self::Reach> + Copy;

    /// [`ByValue`] or [`ByReference`].
    #[doc(hidden)]
    type Reach;

    /// Whether it holds a slice, which is none of its scalars.
    #[doc(hidden)]
    const BORROWS: bool = false;

    /// Whether a device lays it out otherwise than rustc, which hides the layout of an enum with fields.
    #[doc(hidden)]
    const CONVERTED: bool = false;

    /// Its bytes on a device.
    #[doc(hidden)]
    const SIZE: usize = size_of::<Self>();

    /// Its alignment on a device.
    #[doc(hidden)]
    const ALIGN: usize = align_of::<Self>();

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

    /// Whether it is a struct or an enum of the user's, for which Rust's traits may mean anything.
    #[doc(hidden)]
    const IS_USERS: bool = false;

    /// Whether the user's `Ord` may have a `method` of its own.
    #[doc(hidden)]
    #[track_caller]
    fn overrides(_method: &str) -> bool {
        false
    }

    /// Writes the value to [`SIZE`](Self::SIZE) zeroed bytes, leaving the padding alone.
    #[doc(hidden)]
    fn write_bytes(&self, out: &mut [u8]);

    /// Whether so many bytes are a value.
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

    /// Whether it matches a constant pattern.
    #[doc(hidden)]
    fn matches_pattern(&self, pattern: &Self) -> Node {
        let pairs = leaves(duplicate(self)).into_iter().zip(leaves(duplicate(pattern)));
        all(pairs.map(|(own, other)| own.compare(Compare::Eq, other)))
    }

    /// Where each scalar lies.
    #[doc(hidden)]
    fn layout() -> Layout {
        let mut fields = Vec::with_capacity(Self::LEAVES);
        Self::fields(0, &mut fields);
        Layout { size: Self::SIZE, align: Self::ALIGN, fields }
    }

    /// The layout of the innermost element of an array, or else of the whole.
    #[doc(hidden)]
    fn cell_layout() -> Layout {
        Self::layout()
    }
}

/// The symbolic form of `T`: `Staged<f64>` is `Val<f64>`, and `Staged<Point<f64>>` is `Point<Val<f64>>`.
pub type Staged<T> = <T as Stageable>::Staged;

/// The [`Staged`] form of some [`DeviceValue`]. The derive implements it.
pub trait Symbolic: DeviceValue {
    /// The type that buffers hold.
    type Plain: DeviceValue<Staged = Self>;
}

/// The scalars of a value, in order.
pub fn leaves<T: Stageable>(mut value: T) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(T::LEAVES);
    value.visit(&mut |node| nodes.push(*node));
    nodes
}

/// The value that has the given scalars.
pub fn assemble<T: Stageable>(nodes: impl IntoIterator<Item = Node>) -> T {
    refuse_slices::<T>();
    let (mut value, mut nodes) = (T::blank(), nodes.into_iter());
    value.visit(&mut |node| *node = nodes.next().expect("there is a node for each scalar"));
    value
}

/// Stops the trace before a slice is lost among scalars.
pub(crate) fn refuse_slices<T: Stageable>() {
    if T::BORROWS {
        fail(
            "device code cannot keep a slice in an array, or in a variable that a closure changes; keep its bounds instead",
        );
    }
}

/// Stops the trace before a value's `drop` is left out.
pub(crate) fn refuse_drop<T>() {
    if std::mem::needs_drop::<T>() {
        let name = std::any::type_name::<T>();
        fail(format_args!(
            "device code cannot run the `Drop` of `{name}`; call a `#[device]` method instead"
        ));
    }
}

/// A copy of a value, which need not be `Copy`.
pub fn duplicate<T: Stageable>(value: &T) -> T {
    // SAFETY: the trait promises that a bitwise copy is a value.
    unsafe { std::ptr::read(value) }
}

/// Whether all of some `Bool`s hold.
pub fn all(conditions: impl IntoIterator<Item = Node>) -> Node {
    conditions.into_iter().fold(Node::of(true), |all, next| all.select(next, Node::of(false)))
}

/// The same scalars as another type of the same shape.
pub fn convert<From: Stageable, To: Stageable>(value: From) -> To {
    refuse_drop::<From>();
    if typeid::of::<From>() == typeid::of::<To>() { same_type(value) } else { assemble(leaves(value)) }
}

/// Passes a value between two spellings of one type. A macro cannot tell whether a struct is its own twin, so it
/// writes an `impl` for either case; the one that is not in use has two types here, and never runs.
#[track_caller]
pub fn same_type<From, To>(value: From) -> To {
    if typeid::of::<From>() != typeid::of::<To>() {
        let (from, to) = (std::any::type_name::<From>(), std::any::type_name::<To>());
        fail(format_args!("a `{from}` cannot stand for a `{to}`; call this method from `#[device]` code"));
    }
    // SAFETY: the types differ in lifetimes at most. Generated code passes the value straight on to a call, or back
    // from one whose result borrows only what the trace keeps.
    unsafe { std::mem::transmute_copy(&std::mem::ManuallyDrop::new(value)) }
}

/// A value that a computation is unlikely to give or to leave as it is. Its floats differ with `seed`, and its
/// integers are 1, which is a harmless index, count or divisor.
pub fn sample<T: Stageable>(seed: usize) -> T {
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
