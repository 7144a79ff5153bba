//! The reductions, in terms of the engine's one.

use std::ops::{Add, Bound, RangeBounds};

use lanework_stage::elements::RealElement;
use lanework_stage::stage::lift::holds;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::{Compares, assemble, convert, leaves};

use super::lazy::call_user;
use super::strides::{check_axis, dense_steps};
use super::{Array, Expression, Lazy, Order};
use crate::bins::{EqualBins, bin_within};
use crate::{DeviceValue, Error, Real, Result, Staged, Val, select};

/// The axes that are reduced.
#[derive(Clone, Copy)]
pub(super) enum Over {
    All,
    Axis(usize),
}

impl Over {
    fn has(self, axis: usize) -> bool {
        !matches!(self, Self::Axis(only) if only != axis)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    /// Whether `a` is strictly more extreme. NaN is the most extreme of all.
    fn beats<T: DeviceValue + PartialOrd>(self, a: T, b: T) -> Val<bool> {
        let is_nan = |x: T| holds(|| x.ne(&x));
        let is_further = holds(|| if matches!(self, Self::Least) { a < b } else { a > b });
        is_further | (is_nan(a) & !is_nan(b))
    }

    pub fn of<T: DeviceValue + PartialOrd>(self, a: T, b: T) -> T {
        select(self.beats(b, a), b, a)
    }

    fn of_placed<T: DeviceValue + PartialOrd>(
        self,
        a: (T, Val<usize>),
        b: (T, Val<usize>),
    ) -> (T, Val<usize>) {
        select(self.beats(b.0, a.0) | (!self.beats(a.0, b.0) & b.1.below(a.1)), b, a)
    }
}

/// `combine` on the scalars of its operands.
pub(super) fn untyped<S: DeviceValue>(combine: impl Fn(S, S) -> S) -> impl Fn(&[Node]) -> Vec<Node> {
    move |nodes| {
        let (a, b) = assemble(nodes.iter().copied());
        call_user(|| combine(a, b))
    }
}

/// The one element of a whole reduction.
#[track_caller]
pub(super) fn single<T: DeviceValue, const N: usize>(reduced: Option<Array<T, N>>) -> Result<Option<T>> {
    let Some(reduced) = reduced else { return Ok(None) };
    Ok(reduced.to_vec()?.pop())
}

/// The number of elements that go into each result.
pub(super) fn count_of<T: DeviceValue, const N: usize>(lazy: &Lazy<T, N>, over: Over) -> Result<usize> {
    let shape = &lazy.shape()?;
    if let Over::Axis(axis) = over {
        check_axis(shape, axis)?;
    }
    Ok((0..N).filter(|&axis| over.has(axis)).map(|axis| shape[axis]).product())
}

impl<T: DeviceValue, const N: usize> Lazy<'_, T, N> {
    #[track_caller]
    fn allocate_reduced(&self, over: Over) -> Result<Array<T, N>> {
        let source = self.chain()?;
        Self::allocate(source, |axis, side| if over.has(axis) { 1 } else { side }, source.order())
    }

    /// `None` if there is nothing to combine.
    #[track_caller]
    pub(super) fn reduce_over(
        self,
        over: Over,
        combine: impl Fn(Staged<T>, Staged<T>) -> Staged<T>,
    ) -> Result<Option<Array<T, N>>> {
        if count_of(&self, over)? == 0 {
            return Ok(None);
        }
        let result = self.allocate_reduced(over)?;
        self.source?.reduce_into(&result, &untyped(combine))?;
        Ok(Some(result))
    }

    #[track_caller]
    pub(super) fn reduce_along(
        self,
        axis: usize,
        combine: impl Fn(Staged<T>, Staged<T>) -> Staged<T>,
    ) -> Result<Array<T, N>> {
        let shape = self.shape()?;
        let empty = || Error::invalid(format!("axis {axis} of the shape {shape:?} has no element to reduce"));
        self.reduce_over(Over::Axis(axis), combine)?.ok_or_else(empty)
    }

    /// `None` if there is nothing to add.
    #[track_caller]
    pub(super) fn add_up(self, over: Over) -> Result<Option<Array<T, N>>>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        if count_of(&self, over)? == 0 {
            return Ok(None);
        }
        if let Some(format) = T::HALF {
            return self
                .round_to_halves(format, &self.clone().halves_as_f32(format).sum_over(over)?)
                .map(Some);
        }
        let result = self.allocate_reduced(over)?;
        self.source?.sum_into(&result, &untyped::<Staged<T>>(Add::add))?;
        Ok(Some(result))
    }

    #[track_caller]
    pub(super) fn sum_over(self, over: Over) -> Result<Array<T, N>>
    where
        Staged<T>: Add<Output = Staged<T>>,
    {
        if let Some(sums) = self.clone().add_up(over)? {
            return Ok(sums);
        }
        let mut zeros = self.allocate_reduced(over)?;
        self.source?.stream.zero(&mut zeros.memory)?;
        Ok(zeros)
    }
}

impl<T: DeviceValue<Staged: PartialOrd>, const N: usize> Lazy<'_, T, N> {
    #[track_caller]
    pub(super) fn index_of(self, extreme: Extreme) -> Result<Option<[usize; N]>> {
        let shape = self.shape()?;
        let steps = dense_steps(&shape, Order::RowMajor);
        let found = self.with_position(|_| steps.clone()).reduce(|a, b| extreme.of_placed(a, b))?;
        Ok(found
            .map(|(_, position)| std::array::from_fn(|axis| position / steps[axis] as usize % shape[axis])))
    }

    #[track_caller]
    pub(super) fn indices_of(self, extreme: Extreme, axis: usize) -> Result<Array<usize, N>> {
        let stream = self.chain()?.stream.clone();
        let placed = self.with_position(|_| (0..N).map(|other| isize::from(other == axis)).collect());
        let found = placed.reduce_along(axis, |a, b| extreme.of_placed(a, b))?;
        found.lazy().on(&stream).map_as(|(_, index)| index).eval()
    }
}

impl<T: RealElement, const N: usize> Lazy<'_, T, N> {
    /// `finish` of the variances.
    #[track_caller]
    pub(super) fn variance_over(
        self,
        over: Over,
        correction: usize,
        finish: fn(Staged<T::Wide>) -> Staged<T::Wide>,
    ) -> Result<Array<T, N>> {
        let wide = self.widened();
        let mean = wide.clone().average::<T::Wide>(over, 0, |mean| mean)?;
        let squares: Lazy<T::Wide, N> = wide.zip_as(mean.lazy(), |x, mean| (x - mean) * (x - mean));
        squares.average(over, correction, |variance| T::narrow(finish(variance)))
    }
}

impl<T: Real, const N: usize> Lazy<'_, T, N> {
    /// `finish` of the sums, each divided by the number of its terms less `correction`.
    #[track_caller]
    pub(super) fn average<Out: DeviceValue>(
        self,
        over: Over,
        correction: usize,
        finish: impl Fn(Staged<T>) -> Staged<Out>,
    ) -> Result<Array<Out, N>> {
        let divisor = count_of(&self, over)?.checked_sub(correction).filter(|&rest| rest > 0);
        let divisor = Staged::<T>::of(divisor.map_or(f64::NAN, |divisor| divisor as f64));
        let stream = self.chain()?.stream.clone();
        self.sum_over(over)?.lazy().on(&stream).map_as(move |sum| finish(sum / divisor)).eval()
    }

    #[track_caller]
    pub(super) fn count_in_range(self, bins: usize, range: impl RangeBounds<f64>) -> Result<Array<u64, 1>> {
        let (range, is_closed) = match (range.start_bound(), range.end_bound()) {
            (Bound::Included(&low), Bound::Excluded(&high)) => (low..high, false),
            (Bound::Included(&low), Bound::Included(&high)) => (low..high, true),
            _ => return Err(Error::invalid("the range of a histogram is `low..high` or `low..=high`")),
        };
        let refusal = || Error::invalid(format!("the range {range:?} cannot be cut into {bins} bins"));
        let parts: Staged<EqualBins<T>> = convert(EqualBins::<T>::new(&range, bins).ok_or_else(refusal)?);
        let bin_of = move |x: Staged<T>| {
            let bin = Val::<u32>::new(leaves(bin_within(parts, x))[0].cast(lanework_ir::Type::U32));
            let is_inside =
                holds(|| x >= parts.low) & holds(|| if is_closed { x <= parts.high } else { x < parts.high });
            select(is_inside, bin.cast::<usize>().min((bins - 1).into()), bins.into())
        };
        self.map_as::<usize, _>(bin_of).bincount(bins)
    }
}
