//! Scans and sorts along one axis, and other operations that depend on the order of the elements.

use std::ops::Add;

use lanework_stage::elements::{RealElement, SingleNumber};
use lanework_stage::stage::lift::holds;
use lanework_stage::value::Compares;

use super::create::value_of;
use super::reductions::untyped;
use super::strides::check_axis;
use super::{Array, Expression, Lazy, Order};
use crate::{DeviceValue, Error, Result, Staged, Val};

/// Operations on the order of the elements of an [`Expression`].
///
/// ```
/// use lanework::prelude::*;
///
/// let a = Array::upload(&Device::best()?, [2, 3], &[3, 1, 2, 9, 8, 7])?;
/// assert_eq!(a.sort_axis(1)?.to_vec()?, [1, 2, 3, 7, 8, 9]);
/// assert_eq!(a.cumulative_sum_axis(0)?.to_vec()?, [3, 1, 2, 12, 9, 9]);
/// assert_eq!(a.compress(a.greater(2))?.to_vec()?, [3, 9, 8, 7]);
/// # Ok::<(), lanework::Error>(())
/// ```
pub trait ArraySequences<'a, const N: usize>: Expression<'a, N> {
    /// The [`scan`](Expression::scan) along one axis.
    #[track_caller]
    fn scan_axis(
        self,
        axis: usize,
        combine: impl Fn(Staged<Self::Item>, Staged<Self::Item>) -> Staged<Self::Item>,
    ) -> Result<Array<Self::Item, N>> {
        self.lazy().scanned(Some(axis), combine)
    }

    /// The [`cumulative_sum`](Expression::cumulative_sum) along one axis.
    #[track_caller]
    fn cumulative_sum_axis(self, axis: usize) -> Result<Array<Self::Item, N>>
    where
        Self::Item: DeviceValue<Staged: Add<Output = Staged<Self::Item>>>,
    {
        self.lazy().running_sums(Some(axis))
    }

    /// The [`sort`](Expression::sort) along one axis.
    #[track_caller]
    fn sort_axis(self, axis: usize) -> Result<Array<Self::Item, N>>
    where
        Self::Item: SingleNumber,
    {
        self.lazy().sorted_along(axis)
    }

    /// The indices along `axis`, in the order of [`sort_axis`](Self::sort_axis). Equal elements keep their order.
    #[track_caller]
    fn argsort_axis(self, axis: usize) -> Result<Array<usize, N>>
    where
        Self::Item: SingleNumber,
    {
        self.lazy().sorting_indices(axis)
    }

    /// All elements, of any type, in the order in which [`sort`](Expression::sort) puts their `keys`. Those with equal
    /// keys keep their order.
    #[track_caller]
    fn sort_by_key(self, keys: impl Expression<'a, N, Item: SingleNumber>) -> Result<Array<Self::Item, 1>> {
        let (values, keys) = (self.lazy(), keys.lazy());
        same_shapes("keys", values.shape()?, keys.shape()?)?;
        let (flat, positions) = (values.clone().flatten()?, keys.argsort()?);
        flat.gather(positions.lazy().on(values.stream()?)).eval()
    }

    /// The elements at which `mask` holds, in row-major order: NumPy's `a[mask]`. It waits to learn their number.
    #[track_caller]
    fn compress(self, mask: impl Expression<'a, N, Item = bool>) -> Result<Array<Self::Item, 1>> {
        let (values, mask) = (self.lazy(), mask.lazy());
        same_shapes("mask", values.shape()?, mask.shape()?)?;
        values.compact(mask)
    }

    /// The rows, columns or other slices along `axis` at which `mask` holds. It waits to learn their number.
    #[track_caller]
    fn compress_axis(
        self,
        axis: usize,
        mask: impl Expression<'a, 1, Item = bool>,
    ) -> Result<Array<Self::Item, N>> {
        let (values, mask) = (self.lazy(), mask.lazy());
        let (shape, marks) = (values.shape()?, mask.shape()?);
        check_axis(&shape, axis)?;
        if marks != [shape[axis]] {
            return Err(Error::invalid(format!(
                "a mask of shape {marks:?} does not fit axis {axis} of the shape {shape:?}"
            )));
        }
        values.eval()?.gather_axis(axis, &mask.positions_of_true()?)
    }

    /// The row-major positions of the elements that are `true`. It waits to learn their number.
    #[doc(alias("nonzero", "flatnonzero"))]
    #[track_caller]
    fn positions_of_true(self) -> Result<Array<usize, 1>>
    where
        Self::Item: DeviceValue<Staged = Val<bool>>,
    {
        let mask = self.lazy().map_as::<bool, _>(|holds| holds);
        let stream = mask.stream()?;
        Lazy::positions(stream.device(), mask.shape()?).on(stream).compact(mask.clone())
    }

    /// The distinct elements in rising order, with at most one NaN. It waits to learn their number.
    #[track_caller]
    fn unique(self) -> Result<Array<Self::Item, 1>>
    where
        Self::Item: SingleNumber + DeviceValue<Staged: PartialEq>,
    {
        let sorted = self.sort()?;
        let pairs: Lazy<(Self::Item, Self::Item), 1> =
            sorted.roll(0, 1).zip_as(sorted.lazy(), |before, own| (before, own));
        let is_new = pairs.with_position(|_| vec![1]).map_as(|((before, own), place)| {
            // What follows a NaN is another.
            place.equals(0.into()) | holds(|| before != own && before.eq(&before))
        });
        sorted.lazy().compact(is_new)
    }

    /// The value below which lies a `fraction` of the elements, from 0 to 1, interpolated linearly between the two
    /// nearest. It is NaN if an element is, or if there is none.
    #[doc(alias = "percentile")]
    #[track_caller]
    fn quantile(self, fraction: f64) -> Result<Self::Item>
    where
        Self::Item: SingleNumber + RealElement,
    {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::invalid(format!(
                "a quantile is at a fraction from 0 to 1, not at {fraction}"
            )));
        }
        let sorted = self.sort()?;
        let Some(last) = sorted.len().checked_sub(1) else { return Ok(SingleNumber::of_f64(f64::NAN)) };
        let place = fraction * last as f64;
        let at = |index: usize| sorted.get([index]).map(|element| value_of(element).to_f64());
        let (below, above, weight) = (at(place as usize)?, at(place.ceil() as usize)?, place.fract());
        let between = if below == above { below } else { below * (1.0 - weight) + above * weight };
        Ok(SingleNumber::of_f64(if at(last)?.is_nan() { f64::NAN } else { between }))
    }

    /// The [`quantile`](Self::quantile) at one half.
    #[track_caller]
    fn median(self) -> Result<Self::Item>
    where
        Self::Item: SingleNumber + RealElement,
    {
        self.quantile(0.5)
    }

    /// All elements in row-major order, in a new array of one axis.
    #[track_caller]
    fn flatten(self) -> Result<Array<Self::Item, 1>> {
        let copy = self.eval_as(Order::RowMajor)?;
        let len = copy.len();
        copy.reshape([len])
    }
}

impl<'a, E: Expression<'a, N>, const N: usize> ArraySequences<'a, N> for E {}

fn same_shapes<const N: usize>(what: &str, values: [usize; N], other: [usize; N]) -> Result<()> {
    if values == other {
        return Ok(());
    }
    Err(Error::invalid(format!("the shape of the array is {values:?}, but that of its {what} is {other:?}")))
}

impl<T: DeviceValue, const N: usize> Lazy<'_, T, N> {
    /// A new array for a scan's results.
    #[track_caller]
    fn allocate_scanned(&self, axis: Option<usize>) -> Result<Array<T, N>> {
        let source = self.chain()?;
        Self::allocate(source, |_, side| side, axis.map_or(Order::RowMajor, |_| source.order()))
    }

    #[track_caller]
    pub(super) fn scanned(
        self,
        axis: Option<usize>,
        combine: impl Fn(Staged<T>, Staged<T>) -> Staged<T>,
    ) -> Result<Array<T, N>> {
        let result = self.allocate_scanned(axis)?;
        self.source?.scan_into(&result, axis, &untyped(combine), None)?;
        Ok(result)
    }

    #[track_caller]
    pub(super) fn running_sums(self, axis: Option<usize>) -> Result<Array<T, N>>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        if let Some(format) = T::HALF {
            return self.round_to_halves(format, &self.clone().halves_as_f32(format).running_sums(axis)?);
        }
        let result = self.allocate_scanned(axis)?;
        self.source?.cumulative_sum_into(&result, axis, &untyped::<Staged<T>>(Add::add))?;
        Ok(result)
    }
}
