//! Reading and writing at indices that are computed.

use std::ops::{Add, Sub};

use lanework_stage::stage::flow::when;
use lanework_stage::stage::place::TypedPlace;
use lanework_stage::stage::storage::PlaceAccess;
use lanework_stage::trace::{Node, record};
use lanework_stage::value::{Compares, assemble, convert, leaves};

use super::engine::{Adder, ErasedChain, Lookup};
use super::in_kernel::StagedArray;
use super::lazy::at_caller;
use super::reductions::untyped;
use super::sort::sort_positions;
use super::strides::{Strides, check_axis};
use super::{Array, ArrayBase, ArraySequences, ArrayView, Expression, Lazy, Memory, Order, RightSide};
use crate::runtime::Mode;
use crate::{DeviceValue, Error, Result, Staged, Val, Writable, select};

impl<'a, T: DeviceValue, const N: usize> ArrayView<'a, T, N> {
    /// `step` of the scalars of each element of `source`, and of this whole array.
    #[track_caller]
    fn lend_to(
        self,
        source: Result<ErasedChain<'a>>,
        mode: Mode,
        step: impl Fn(Vec<Node>, StagedArray<Staged<T>, N>) -> Vec<Node> + 'a,
    ) -> Result<ErasedChain<'a>> {
        let Strides { shape, steps, offset } = self.strides;
        let name = if mode == Mode::Read { "source" } else { "target" };
        let lookup = Lookup { name, span: self.memory.into_span(), layout: T::layout(), mode };
        let step = at_caller(move |scalars, buffer: TypedPlace<[Staged<T>]>| {
            step(scalars, StagedArray::new(buffer, convert((shape, steps, offset))))
        });
        Ok(source?.with_lookup(lookup, step))
    }

    /// The elements at `indices`, each of which is `N` numbers.
    #[track_caller]
    fn look_up<const K: usize>(self, indices: Result<ErasedChain<'a>>) -> Lazy<'a, T, K> {
        Lazy::new(
            self.lend_to(indices, Mode::Read, |index, array| {
                leaves(array.load_from(&array.at(assemble(index))))
            }),
        )
    }
}

impl<M: Memory> ArrayBase<M, 1> {
    /// The elements at `indices`, in their shape. An index past the end is a fault.
    #[track_caller]
    pub fn gather<'a, const N: usize>(
        &'a self,
        indices: impl Expression<'a, N, Item = usize>,
    ) -> Lazy<'a, M::Element, N> {
        self.view().look_up(indices.lazy().source)
    }
}

impl<T: DeviceValue, M: Memory<Element = T>, const N: usize> ArrayBase<M, N> {
    /// As `gather`, with an index for each axis: NumPy's `a[i, j]` is `a.gather_at(i.zip(&j, |i, j| [i, j]))`.
    #[track_caller]
    pub fn gather_at<'a, const K: usize>(
        &'a self,
        indices: impl Expression<'a, K, Item = [usize; N]>,
    ) -> Lazy<'a, T, K> {
        self.view().look_up(indices.lazy().source)
    }

    /// The rows, columns or other slices at `indices` of `axis`: NumPy's `take`. An index past the end is a fault.
    #[doc(alias = "take")]
    #[track_caller]
    pub fn gather_axis<'a>(
        &self,
        axis: usize,
        indices: impl Expression<'a, 1, Item = usize>,
    ) -> Result<Array<T, N>> {
        self.gather_at(slices_at(self.shape(), axis, indices.lazy())?).eval()
    }

    /// The elements moved `shift` places up `axis`, with those that leave one end coming in at the other.
    pub fn roll(&self, axis: usize, shift: isize) -> Lazy<'_, T, N> {
        let rolled = check_axis(&self.shape(), axis).and_then(|()| {
            let side = self.shape()[axis];
            let shift = shift.rem_euclid(side.max(1) as isize) as usize;
            let source = move |mut index: [Val<usize>; N]| {
                index[axis] =
                    select(index[axis].below(shift.into()), index[axis] + side, index[axis]) - shift;
                index
            };
            Lazy::indices(self.device(), self.shape()).map_as::<[usize; N], _>(source).source
        });
        self.view().look_up(rolled)
    }

    /// Each element but the first along `axis`, less the one before it.
    pub fn diff(&self, axis: usize) -> Lazy<'_, T, N>
    where
        Staged<T>: Sub<Output = Staged<T>>,
    {
        let differences = check_axis(&self.shape(), axis).and_then(|()| {
            let (side, whole) = (self.shape()[axis], self.view());
            let (later, earlier) = (whole.slice(axis, side.min(1)..)?, whole.slice(axis, ..side.max(1) - 1)?);
            later.lazy().zip_as::<T, _, _, N, N>(earlier.lazy(), |later, earlier| later - earlier).source
        });
        Lazy::new(differences)
    }
}

/// The indices of all elements in the slices at `chosen` of an axis of `shape`.
#[track_caller]
fn slices_at<const N: usize>(
    mut shape: [usize; N],
    axis: usize,
    chosen: Lazy<'_, usize, 1>,
) -> Result<Lazy<'_, [usize; N], N>> {
    check_axis(&shape, axis)?;
    [shape[axis]] = chosen.shape()?;
    let spread: [usize; N] = std::array::from_fn(|other| if other == axis { shape[axis] } else { 1 });
    let (stream, chosen) = (chosen.chain()?.stream.clone(), chosen.eval()?.reshape(spread)?);
    let mut all = Lazy::indices(stream.device(), shape).source?;
    all.stream = stream;
    Ok(Lazy::<[usize; N], N>::new(Ok(all)).zip_as(chosen.into_lazy(), move |mut index, chosen| {
        index[axis] = chosen;
        index
    }))
}

/// The index of a row-major position.
fn unravelled<const K: usize>(mut position: Val<usize>, shape: [Val<usize>; K]) -> [Val<usize>; K] {
    let mut index = shape;
    for axis in (0..K).rev() {
        (position, index[axis]) = match axis {
            0 => (position, position),
            _ => (position / shape[axis], position % shape[axis]),
        };
    }
    index
}

/// Values that share an index are sorted together, so that any element will do, and no result depends on a timing.
impl<T: DeviceValue, M: Memory<Element = T> + Writable<T>> ArrayBase<M, 1> {
    /// Writes each of `values` at the matching one of `indices`: NumPy's `a[indices] = values`. Of those that share an
    /// index, the last in row-major order stays. An index past the end is a fault.
    ///
    /// ```
    /// use lanework::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let (indices, values) = (Array::upload(&device, [3], &[2, 0, 2])?, Array::upload(&device, [3], &[1, 2, 3])?);
    /// let mut a = Array::zeros(&device, [3])?;
    /// a.scatter(&indices, &values)?;
    /// assert_eq!(a.to_vec()?, [2, 0, 3]);
    /// a.scatter_add(&indices, &values)?;
    /// assert_eq!(a.to_vec()?, [4, 0, 7]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    #[track_caller]
    pub fn scatter<'a, const N: usize>(
        &mut self,
        indices: impl Expression<'a, N, Item = usize>,
        values: impl RightSide<'a, T, N, Item = T>,
    ) -> Result<()> {
        self.scatter_at(indices.lazy().map_as::<[usize; 1], _>(|index| [index]), values)
    }

    /// Adds each of `values` to the element at the matching one of `indices`: NumPy's `add.at`. An integer sum that
    /// does not fit its type is a fault.
    #[track_caller]
    pub fn scatter_add<'a, const N: usize>(
        &mut self,
        indices: impl Expression<'a, N, Item = usize>,
        values: impl RightSide<'a, T, N, Item = T>,
    ) -> Result<()>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        self.scatter_add_at(indices.lazy().map_as::<[usize; 1], _>(|index| [index]), values)
    }

    /// Combines each element with the `values` that have its index, in their order. `combine` must be associative.
    #[track_caller]
    pub fn scatter_with<'a, const N: usize>(
        &mut self,
        indices: impl Expression<'a, N, Item = usize>,
        values: impl RightSide<'a, T, N, Item = T>,
        combine: impl Fn(Staged<T>, Staged<T>) -> Staged<T>,
    ) -> Result<()> {
        let indices = indices.lazy().map_as(|index| [index]);
        let combine = untyped(combine);
        self.view().scatter_in_order(indices, values.erased(self.device()), Some(Adder::unchecked(&combine)))
    }
}

impl<T: DeviceValue, M: Memory<Element = T> + Writable<T>, const K: usize> ArrayBase<M, K> {
    /// As `scatter`, with an index for each axis, as [`gather_at`](Self::gather_at) has.
    #[track_caller]
    pub fn scatter_at<'a, const N: usize>(
        &mut self,
        indices: impl Expression<'a, N, Item = [usize; K]>,
        values: impl RightSide<'a, T, N, Item = T>,
    ) -> Result<()> {
        self.view().scatter_in_order(indices.lazy(), values.erased(self.device()), None)
    }

    /// As `scatter_add`, with an index for each axis: NumPy's `add.at(a, (i, j), values)`.
    #[track_caller]
    pub fn scatter_add_at<'a, const N: usize>(
        &mut self,
        indices: impl Expression<'a, N, Item = [usize; K]>,
        values: impl RightSide<'a, T, N, Item = T>,
    ) -> Result<()>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        let add = untyped::<Staged<T>>(Add::add);
        self.view().scatter_in_order(
            indices.lazy(),
            values.erased(self.device()),
            Some(Adder::exact::<T>(&add)),
        )
    }

    /// As `scatter`, of the rows, columns or other slices at `indices` of `axis`: NumPy's `a[indices, :] = values`.
    #[track_caller]
    pub fn scatter_axis<'a>(
        &mut self,
        axis: usize,
        indices: impl Expression<'a, 1, Item = usize>,
        values: impl RightSide<'a, T, K, Item = T>,
    ) -> Result<()> {
        let indices = slices_at(self.shape(), axis, indices.lazy())?;
        self.view().scatter_in_order(indices, values.erased(self.device()), None)
    }

    /// As `scatter_add`, of such slices: for axis 0, NumPy's `add.at(a, indices, values)`.
    #[track_caller]
    pub fn scatter_add_axis<'a>(
        &mut self,
        axis: usize,
        indices: impl Expression<'a, 1, Item = usize>,
        values: impl RightSide<'a, T, K, Item = T>,
    ) -> Result<()>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        let indices = slices_at(self.shape(), axis, indices.lazy())?;
        let add = untyped::<Staged<T>>(Add::add);
        self.view().scatter_in_order(indices, values.erased(self.device()), Some(Adder::exact::<T>(&add)))
    }
}

impl<T: DeviceValue, const K: usize> ArrayView<'_, T, K> {
    /// The caller may write it.
    #[track_caller]
    fn scatter_in_order<const N: usize>(
        self,
        indices: Lazy<[usize; K], N>,
        values: Lazy<T, 0>,
        adder: Option<Adder>,
    ) -> Result<()> {
        let (shape, mut values, len) = (indices.shape()?, values.source?, self.len());
        if !values.stretch(&shape) {
            let given = &values.shape;
            return Err(Error::invalid(format!(
                "values of shape {given:?} do not match indices of shape {shape:?}"
            )));
        }
        let (stream, values) = (indices.stream()?, Lazy::<T, N>::new(Ok(values)));
        let sides = self.shape();
        let position = at_caller(move |index: [Val<usize>; K], ()| {
            index.into_iter().zip(sides).fold(Val::from(0), |position: Val<usize>, (index, side)| {
                record(|recorder| recorder.check_index(index.0, Node::of(side), || "target".into()));
                position * side + index
            })
        });
        let checked: Lazy<usize, N> = indices.clone().map_as(|index| position(index, ()));
        let (sorted, origins) = sort_positions(checked, len, None)?;
        let values = values.on(stream).flatten()?;
        let mut room = None;
        let mut entries = sorted.lazy().on(stream).source?.join(values.gather(&origins).source?)?;
        if let Some(adder) = &adder {
            entries = entries.totals_of_runs::<T>(adder, &mut room)?;
        }
        let last = sorted.len().saturating_sub(1);
        let next =
            Lazy::positions(stream.device(), sorted.shape()).map(move |place| (place + 1).min(last.into()));
        let marked = entries.join(sorted.gather(next).with_position(|_| vec![1]).source?);
        let write = |scalars: Vec<Node>, target: StagedArray<Staged<T>, K>| {
            let [index, ref value @ .., next, place] = scalars[..] else { unreachable!("three are indices") };
            let [index, next, place] = [index, next, place].map(Val::<usize>::new);
            when(next.differs(index) | place.equals(last.into()), &mut [], |_| {
                let element = target.at(unravelled(index, target.shape()));
                let new = adder.as_ref().map_or(value.to_vec(), |adder| {
                    adder.sum_in(adder.add_totals(&adder.total_of(leaves(target.load_from(&element))), value))
                });
                ().store_to(&element, assemble(new));
            });
            Vec::new()
        };
        self.lend_to(marked, Mode::Update, write)?.run_for_effect()
    }
}

impl<T: DeviceValue, const N: usize> Lazy<'_, T, N> {
    /// The elements at which `marks`, which has their shape, holds.
    #[track_caller]
    pub(super) fn compact(self, marks: Lazy<bool, N>) -> Result<Array<T, 1>> {
        let stream = self.chain()?.stream.clone();
        let ends = marks.clone().on(&stream).map_as::<usize, _>(Val::cast::<usize>).scan(|a, b| a + b)?;
        let length = ends.memory.slice(ends.len().saturating_sub(1)..)?.to_vec()?.pop().unwrap_or(0);
        let kept = Array::from_buffer(stream.unfilled::<T>(length)?, [length], Order::RowMajor)?;
        let marked = self.source?.join(ends.lazy().source?)?.join(marks.source?);
        let write = |scalars, kept: StagedArray<Staged<T>, 1>| {
            let (element, end, is_kept): (Staged<T>, Val<usize>, Val<bool>) = assemble(scalars);
            when(is_kept, &mut [], |_| ().store_to(&kept.at([end - 1]), element));
            Vec::new()
        };
        kept.view().lend_to(marked, Mode::Overwrite, write)?.run_for_effect()?;
        Ok(kept)
    }
}

/// See [`MACHINERY`](super::MACHINERY).
pub(super) const FILE: &str = file!();
