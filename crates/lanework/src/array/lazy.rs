//! An array whose elements are not computed yet.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use lanework_stage::stage::format::Message;
use lanework_stage::trace::{self, Node};
use lanework_stage::value::{assemble, convert, leaves};

use super::engine::{ErasedChain, Stored, WalkedArray};
use super::strides::{count, dense_steps};
use super::{Array, ArrayView, Order};
use crate::{Buffer, Device, DeviceValue, Error, Result, Staged, Stream, Symbolic, branches, select};

/// The element type of an array whose elements are made by a closure that returns `U`.
pub type Made<U> = <Staged<U> as Symbolic>::Plain;

/// A chain of operations on arrays, which runs as one kernel when it is evaluated or reduced; see [`Expression`](crate::Expression).
///
/// An error in the chain, such as shapes that do not match, is returned at that point.
#[must_use = "nothing is computed until `eval` or a reduction"]
#[derive(Clone)]
pub struct Lazy<'a, T, const N: usize> {
    pub(super) source: Result<ErasedChain<'a>>,
    element: PhantomData<fn() -> T>,
}

impl<T, const N: usize> fmt::Debug for Lazy<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        match &self.source {
            Ok(ErasedChain { shape, stream, .. }) => {
                write!(f, "lazy {element} array of shape {shape:?} on {}", stream.device())
            }
            Err(error) => write!(f, "lazy {element} array with the error: {error}"),
        }
    }
}

/// Calls a user's closure, which may branch on what it is given.
pub(super) fn call_user<U: DeviceValue>(closure: impl Fn() -> U) -> Vec<Node> {
    leaves(branches(|| convert::<U, Staged<U>>(closure())))
}

/// `step`, with its faults placed at the line that adds it to the chain, though it is traced later.
#[track_caller]
pub(super) fn at_caller<A, B, R>(step: impl Fn(A, B) -> R) -> impl Fn(A, B) -> R {
    let source = Location::caller();
    move |a, b| {
        trace::with(|trace| trace.move_to(source));
        step(a, b)
    }
}

impl<'a, T: DeviceValue, const N: usize> Lazy<'a, T, N> {
    pub(super) fn new(source: Result<ErasedChain<'a>>) -> Self {
        Self { source, element: PhantomData }
    }

    pub(super) fn of_view(view: ArrayView<'a, T, N>) -> Self {
        Self::new(Ok(ErasedChain::of(view.device().into(), view.shape().into(), WalkedArray::of(&view))))
    }

    /// Runs on `stream`, and not on the device's default one. So does what is made from it; of two
    /// chains that meet, the left one decides.
    pub fn on(self, stream: &'a Stream) -> Self {
        Self::new(self.source.map(|source| source.on(stream)))
    }

    /// The length of each axis, or the error in the chain.
    pub fn shape(&self) -> Result<[usize; N]> {
        self.chain().map(|chain| std::array::from_fn(|axis| chain.shape[axis]))
    }

    pub(super) fn chain(&self) -> Result<&ErasedChain<'a>> {
        self.source.as_ref().map_err(Error::clone)
    }

    pub(crate) fn stream(&self) -> Result<&Stream> {
        Ok(&self.chain()?.stream)
    }

    pub(crate) fn map_as<Out: DeviceValue, U: DeviceValue>(
        self,
        function: impl Fn(Staged<T>) -> U + 'a,
    ) -> Lazy<'a, Out, N> {
        let on_scalars = move |scalars| {
            let element = assemble(scalars);
            call_user(|| function(element))
        };
        Lazy::new(self.source.map(|source| source.map(on_scalars)))
    }

    /// The caller knows that the result has `M` axes, or only assigns it.
    pub(crate) fn zip_as<
        Out: DeviceValue,
        Other: DeviceValue,
        U: DeviceValue,
        const K: usize,
        const M: usize,
    >(
        self,
        other: Lazy<'a, Other, K>,
        function: impl Fn(Staged<T>, Staged<Other>) -> U + 'a,
    ) -> Lazy<'a, Out, M> {
        self.with_operand(|_| other.erased(), function)
    }

    /// As [`zip_as`](Self::zip_as), with a [`RightSide`](super::RightSide).
    pub(super) fn with_operand<Out: DeviceValue, Other: DeviceValue, U: DeviceValue, const M: usize>(
        self,
        other: impl FnOnce(&Device) -> Lazy<'a, Other, 0>,
        function: impl Fn(Staged<T>, Staged<Other>) -> U + 'a,
    ) -> Lazy<'a, Out, M> {
        self.beside(other).map_as(move |(left, right)| function(left, right))
    }

    fn beside<Other: DeviceValue, const M: usize>(
        self,
        other: impl FnOnce(&Device) -> Lazy<'a, Other, 0>,
    ) -> Lazy<'a, (T, Other), M> {
        Lazy::new(self.source.and_then(|source| {
            let other = other(source.stream.device()).source?;
            source.join(other)
        }))
    }

    /// The same chain, with a type that says nothing of its axes. It is only for joining to another.
    pub(super) fn erased(self) -> Lazy<'a, T, 0> {
        Lazy::new(self.source)
    }

    /// Each element beside `index · steps(shape)`.
    pub(super) fn with_position(self, steps: impl FnOnce(&[usize]) -> Vec<isize>) -> Lazy<'a, (T, usize), N> {
        Lazy::new(self.source.and_then(|source| {
            let positions = ErasedChain::of(
                source.stream.clone(),
                source.shape.clone(),
                WalkedArray::position(steps(&source.shape)),
            );
            source.join(positions)
        }))
    }

    /// A new array with the shape of `source` after `resize`, and with unspecified elements.
    #[track_caller]
    pub(super) fn allocate(
        source: &ErasedChain,
        resize: impl Fn(usize, usize) -> usize,
        order: Order,
    ) -> Result<Array<T, N>> {
        let shape = std::array::from_fn(|axis| resize(axis, source.shape[axis]));
        Array::from_buffer(source.stream.unfilled(count(&shape)?)?, shape, order)
    }
}

impl<T: DeviceValue, const N: usize> Array<T, N> {
    /// The start of a chain that keeps it alive, and so may outlive the place where it was made.
    pub fn into_lazy<'a>(self) -> Lazy<'a, T, N> {
        Lazy::new(Ok(ErasedChain::of_owned(self)))
    }
}

impl<'a, const N: usize> Lazy<'a, bool, N> {
    /// See [`where`](super::r#where).
    pub(super) fn choose<T: DeviceValue, const M: usize>(
        self,
        then: impl FnOnce(&Device) -> Lazy<'a, T, 0>,
        otherwise: impl FnOnce(&Device) -> Lazy<'a, T, 0>,
    ) -> Lazy<'a, T, M> {
        self.beside::<T, M>(then)
            .with_operand(otherwise, |(holds, then), otherwise| select(holds, then, otherwise))
    }
}

impl<const N: usize> Lazy<'static, [usize; N], N> {
    /// The array whose elements are their own indices. It takes no memory.
    pub fn indices(device: &Device, shape: [usize; N]) -> Self {
        let none = ErasedChain::empty(device.into(), shape.into());
        let along = |axis| WalkedArray::position((0..N).map(|other| isize::from(other == axis)).collect());
        let add_axis = |source: ErasedChain<'static>, axis| {
            source.join(ErasedChain::of(device.into(), shape.into(), along(axis)))
        };
        Self::new(count(&shape).and_then(|_| (0..N).try_fold(none, add_axis)))
    }
}

impl<const N: usize> Lazy<'static, usize, N> {
    /// The array whose elements count from 0, in row-major order. It takes no memory.
    pub fn positions(device: &Device, shape: [usize; N]) -> Self {
        let positions = |_| WalkedArray::position(dense_steps(&shape, Order::RowMajor));
        Self::new(
            count(&shape).map(positions).map(|operand| ErasedChain::of(device.into(), shape.into(), operand)),
        )
    }
}

/// For the libraries that work on addresses.
impl<'a, T: DeviceValue, const N: usize> Lazy<'a, T, N> {
    /// Its elements where they are, or else in a new row-major buffer.
    #[track_caller]
    pub(crate) fn stored(self) -> Result<Stored<'a, T>> {
        let source = self.source?;
        match source.in_place() {
            Some(stored) => Ok(stored),
            None => source.pack_by_rows(),
        }
    }

    /// A new buffer of its elements, in which `axes` come slowest first.
    #[track_caller]
    pub(crate) fn packed(self, axes: [usize; N]) -> Result<Buffer<T>> {
        Ok(self.source?.pack(&axes)?.0)
    }

    /// The same elements, or a fault with `message` where `ok` does not hold.
    #[track_caller]
    pub(crate) fn unless_failed(self, ok: Lazy<'a, bool, 0>, message: &'static str) -> Self {
        let check = move |element: Staged<T>, ok| {
            Message::default().text(message).assert(ok);
            element
        };
        self.zip_as(ok, at_caller(check))
    }
}

/// See [`MACHINERY`](super::MACHINERY).
pub(super) const FILE: &str = file!();
