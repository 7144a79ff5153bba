//! An array whose elements are not computed yet.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use lanework_stage::stage::flow::when;
use lanework_stage::stage::place::TypedPlace;
use lanework_stage::stage::storage::PlaceAccess;
use lanework_stage::trace::{self, Node};
use lanework_stage::value::{assemble, convert, leaves};

use super::engine::{Chain, Lookup, Walked};
use super::strides::{Strides, count, dense_steps};
use super::{Array, ArrayBase, ArrayView, Expression, Memory, Order};
use crate::runtime::Mode;
use crate::{Device, DeviceValue, Result, Staged, Stream, Symbolic, Val, branches};

/// The element type of an array whose elements are made by a closure that returns `U`.
pub type Made<U> = <Staged<U> as Symbolic>::Plain;

/// A chain of operations on arrays, which runs as one kernel when it is evaluated or reduced; see [`Expression`].
///
/// An error in the chain, such as shapes that do not match, is returned at that point.
#[must_use = "nothing is computed until `eval` or a reduction"]
#[derive(Clone)]
pub struct Lazy<'a, T, const N: usize> {
    pub(super) source: Result<Chain<'a>>,
    element: PhantomData<fn() -> T>,
}

impl<T, const N: usize> fmt::Debug for Lazy<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        match &self.source {
            Ok(Chain { shape, stream, .. }) => {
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
    pub(super) fn new(source: Result<Chain<'a>>) -> Self {
        Self { source, element: PhantomData }
    }

    pub(super) fn of_view(view: ArrayView<'a, T, N>) -> Self {
        Self::new(Ok(Chain::of(view.device().into(), view.shape().into(), Walked::of(&view))))
    }

    /// Runs on `stream`, and not on the device's default one. So does what is made from it; of two
    /// chains that meet, the left one decides.
    pub fn on(self, stream: &'a Stream) -> Self {
        Self::new(self.source.map(|source| source.on(stream)))
    }

    pub(super) fn map_as<Out: DeviceValue, U: DeviceValue>(
        self,
        function: impl Fn(Staged<T>) -> U + 'a,
    ) -> Lazy<'a, Out, N> {
        let on_scalars = move |scalars| {
            let element = assemble(scalars);
            call_user(|| function(element))
        };
        Lazy::new(self.source.map(|source| source.map(on_scalars)))
    }

    pub(super) fn zip_as<Out: DeviceValue, Other: DeviceValue, U: DeviceValue>(
        self,
        other: Lazy<'a, Other, N>,
        function: impl Fn(Staged<T>, Staged<Other>) -> U + 'a,
    ) -> Lazy<'a, Out, N> {
        let pairs = Lazy::<(T, Other), N>::new(self.source.and_then(|source| source.join(other.source?)));
        pairs.map_as(move |(left, right)| function(left, right))
    }

    /// Each element beside `index · steps(shape)`.
    pub(super) fn with_position(self, steps: impl FnOnce(&[usize]) -> Vec<isize>) -> Lazy<'a, (T, usize), N> {
        Lazy::new(self.source.and_then(|source| {
            let positions = Chain::of(
                source.stream.clone(),
                source.shape.clone(),
                Walked::position(steps(&source.shape)),
            );
            source.join(positions)
        }))
    }

    /// A new array with the shape of `source` after `resize`, and with unspecified elements.
    #[track_caller]
    pub(super) fn allocate(
        source: &Chain,
        resize: impl Fn(usize, usize) -> usize,
        order: Order,
    ) -> Result<Array<T, N>> {
        let shape = std::array::from_fn(|axis| resize(axis, source.shape[axis]));
        Array::from_buffer(source.stream.unfilled(count(&shape)?)?, shape, order)
    }
}

impl<const N: usize> Lazy<'static, [usize; N], N> {
    /// The array whose elements are their own indices. It takes no memory.
    pub fn indices(device: &Device, shape: [usize; N]) -> Self {
        let none = Chain::empty(device.into(), shape.into());
        let along = |axis| Walked::position((0..N).map(|other| isize::from(other == axis)).collect());
        let add_axis =
            |source: Chain<'static>, axis| source.join(Chain::of(device.into(), shape.into(), along(axis)));
        Self::new(count(&shape).and_then(|_| (0..N).try_fold(none, add_axis)))
    }
}

impl<const N: usize> Lazy<'static, usize, N> {
    /// The array whose elements count from 0, in row-major order. It takes no memory.
    pub fn positions(device: &Device, shape: [usize; N]) -> Self {
        let positions = |_| Walked::position(dense_steps(&shape, Order::RowMajor));
        Self::new(count(&shape).map(positions).map(|operand| Chain::of(device.into(), shape.into(), operand)))
    }
}

impl<M: Memory> ArrayBase<M, 1> {
    /// The elements at `indices`, in their shape. An index past the end is a fault.
    #[track_caller]
    pub fn gather<'a, const N: usize>(
        &'a self,
        indices: impl Expression<'a, N, Item = usize>,
    ) -> Lazy<'a, M::Element, N> {
        let Strides { shape, steps, offset } = self.strides;
        let lookup = Lookup {
            name: "source",
            span: self.memory.span(),
            layout: M::Element::layout(),
            mode: Mode::Read,
        };
        let look_up = at_caller(move |index: Vec<Node>, buffer: TypedPlace<[Staged<M::Element>]>| {
            let array = super::in_kernel::StagedArray::<_, 1>::new(buffer, convert((shape, steps, offset)));
            leaves(array.load_from(&array.at(assemble(index))))
        });
        Lazy::new(indices.lazy().source.map(|source| source.with_lookup(lookup, look_up)))
    }
}

impl<T: DeviceValue, const N: usize> Lazy<'_, T, N> {
    /// See [`Expression::filter`].
    #[track_caller]
    pub(super) fn compact<C: DeviceValue>(self, keeps: &impl Fn(Staged<T>) -> C) -> Result<Array<T, 1>> {
        let stream = self.source.clone()?.stream;
        let marks = self.clone().map_as::<bool, _>(keeps);
        let ends = marks.map_as::<usize, _>(Val::cast::<usize>).scan(|a, b| a + b)?;
        let length = ends.memory.slice(ends.len().saturating_sub(1)..)?.to_vec()?.pop().unwrap_or(0);
        let kept = Array::from_buffer(stream.unfilled::<T>(length)?, [length], Order::RowMajor)?;
        let lookup =
            Lookup { name: "kept", span: kept.memory.span(), layout: T::layout(), mode: Mode::Overwrite };
        let marked: Lazy<(T, usize, bool), N> =
            self.zip_as(ends.lazy(), move |element, end| (element, end, keeps(element)));
        let scatter = marked.source?.with_lookup(lookup, |nodes, buffer: TypedPlace<[Staged<T>]>| {
            let (element, end, is_kept): (Staged<T>, Val<usize>, Val<bool>) = assemble(nodes);
            when(is_kept, &mut [], |_| ().store_to(&buffer.at(end - 1), element));
            Vec::new()
        });
        scatter.run_for_effect()?;
        drop(scatter);
        Ok(kept)
    }
}

/// A fault names the line of the user's that made a step of the chain, and none of this file.
pub(super) const FILE: &str = file!();
