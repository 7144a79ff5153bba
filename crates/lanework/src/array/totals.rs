//! Products, norms and truth of whole arrays, and reductions whose result stays on the device.

use std::ops::{Add, Mul};

use lanework_stage::elements::{FloatElement, RealElement, WideMagnitude};
use lanework_stage::value::convert;
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use super::engine::product::{exact_product, is_integer, refusal_of_wrap, rough, rough_product};
use super::reductions::{Extreme, Over, single};
use super::{Array, Expression, Lazy};
use crate::{DeviceValue, Error, Real, Result, Staged, Val};

/// Elements that can be multiplied and added: integers, floats, complex numbers, and your own with those operators.
pub trait Ring: Zero + DeviceValue<Staged: Add<Output = Staged<Self>> + Mul<Output = Staged<Self>>> {}

impl<T: Zero + DeviceValue<Staged: Add<Output = Staged<T>> + Mul<Output = Staged<T>>>> Ring for T {}

type Magnitude<T> = <T as FloatElement>::Magnitude;

/// More reductions of an [`Expression`].
///
/// Those whose names end in `_on_device` wait for nothing, and so fit a [`Graph`](crate::Graph). They give an array
/// with no axis, which broadcasts against any other, and whose [`item`](super::ArrayBase::item) is the number.
///
/// ```
/// use lanework::prelude::*;
///
/// let device = Device::best()?;
/// let mut x = Array::upload(&device, [2], &[3.0f32, 4.0])?;
/// assert_eq!((x.dot(&x)?, x.norm()?), (25.0, 5.0));
/// let normalise = device.record(|_| {
///     x /= x.norm_on_device()?;
///     Ok(())
/// })?;
/// normalise.replay(&device)?;
/// assert_eq!(format!("{x:.1}"), "[0.6, 0.8]");
/// # Ok::<(), lanework::Error>(())
/// ```
pub trait ArrayTotals<'a, const N: usize>: Expression<'a, N> {
    /// The sum of the products of two vectors of one length. For matrices, see [`matmul`](crate::linalg::matmul).
    #[track_caller]
    fn dot(self, other: impl Expression<'a, N, Item = Self::Item>) -> Result<Self::Item>
    where
        Self::Item: Ring,
    {
        self.dot_on_device(other)?.item()
    }

    /// As [`dot`](Self::dot), of the complex conjugates of the elements. The two may have any one shape.
    #[track_caller]
    fn vdot(self, other: impl Expression<'a, N, Item = Self::Item>) -> Result<Self::Item>
    where
        Self::Item: Ring + FloatElement,
    {
        self.vdot_on_device(other)?.item()
    }

    /// The root of the sum of the squared magnitudes: a vector's length, or a matrix's Frobenius norm. Where the squares
    /// overflow or underflow, a second pass scales them.
    #[track_caller]
    fn norm(self) -> Result<Magnitude<Self::Item>>
    where
        Self::Item: FloatElement,
    {
        Ok(convert(Magnitude::<Self::Item>::narrow(convert(self.lazy().euclidean_norm()?))))
    }

    /// The [`norm`](Self::norm) along one axis, in one pass: the squares must fit their type.
    #[track_caller]
    fn norm_axis(self, axis: usize) -> Result<Array<Magnitude<Self::Item>, N>>
    where
        Self::Item: FloatElement,
    {
        self.lazy().norm_over(Over::Axis(axis))
    }

    /// The sum of the magnitudes.
    #[track_caller]
    fn norm_l1(self) -> Result<Magnitude<Self::Item>>
    where
        Self::Item: FloatElement,
    {
        Ok(convert(Magnitude::<Self::Item>::narrow(convert(self.lazy().magnitudes().sum()?))))
    }

    /// The greatest magnitude; 0 if there is no element.
    #[track_caller]
    fn norm_max(self) -> Result<Magnitude<Self::Item>>
    where
        Self::Item: FloatElement,
    {
        let greatest = self.lazy().magnitudes().max()?.unwrap_or_else(Zero::zero);
        Ok(convert(Magnitude::<Self::Item>::narrow(convert(greatest))))
    }

    /// The product. One of integers that does not fit their type is a fault.
    #[track_caller]
    fn product(self) -> Result<Self::Item>
    where
        Self::Item: Ring + One,
    {
        Ok(single(self.lazy().multiplied()?)?.unwrap_or_else(One::one))
    }

    /// The root of the [`variance`](Expression::variance).
    #[doc(alias = "std")]
    #[track_caller]
    fn standard_deviation(self, correction: usize) -> Result<Self::Item>
    where
        Self::Item: RealElement,
    {
        self.lazy().variance_over(Over::All, correction, Float::sqrt)?.item()
    }

    /// The [`standard_deviation`](Self::standard_deviation) along one axis.
    #[track_caller]
    fn standard_deviation_axis(self, axis: usize, correction: usize) -> Result<Array<Self::Item, N>>
    where
        Self::Item: RealElement,
    {
        self.lazy().variance_over(Over::Axis(axis), correction, Float::sqrt)
    }

    /// Whether some element is `true`.
    #[track_caller]
    fn any(self) -> Result<bool>
    where
        Self::Item: DeviceValue<Staged = Val<bool>>,
    {
        Ok(self.lazy().map_as::<bool, _>(|holds| holds).reduce(|a, b| a | b)?.unwrap_or(false))
    }

    /// Whether every element is `true`.
    #[track_caller]
    fn all(self) -> Result<bool>
    where
        Self::Item: DeviceValue<Staged = Val<bool>>,
    {
        Ok(self.lazy().map_as::<bool, _>(|holds| holds).reduce(|a, b| a & b)?.unwrap_or(true))
    }

    /// How many elements are `true`.
    #[doc(alias = "count_nonzero")]
    #[track_caller]
    fn count_true(self) -> Result<usize>
    where
        Self::Item: DeviceValue<Staged = Val<bool>>,
    {
        Ok(self.lazy().map_as::<usize, _>(Val::cast::<usize>).reduce(Add::add)?.unwrap_or(0))
    }

    /// [`reduce`](Expression::reduce), with no wait. There must be an element.
    #[track_caller]
    fn reduce_on_device(
        self,
        combine: impl Fn(Staged<Self::Item>, Staged<Self::Item>) -> Staged<Self::Item>,
    ) -> Result<Array<Self::Item, 0>> {
        let lazy = self.lazy();
        let shape = lazy.shape()?;
        let empty = || Error::invalid(format!("the shape {shape:?} has no element to reduce"));
        lazy.reduce_over(Over::All, combine)?.ok_or_else(empty)?.reshape([])
    }

    /// [`sum`](Expression::sum), with no wait.
    #[track_caller]
    fn sum_on_device(self) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: Zero + DeviceValue<Staged: Add<Output = Staged<Self::Item>>>,
    {
        self.lazy().sum_over(Over::All)?.reshape([])
    }

    /// [`min`](Expression::min), with no wait. There must be an element.
    #[track_caller]
    fn min_on_device(self) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: DeviceValue<Staged: PartialOrd>,
    {
        self.reduce_on_device(|a, b| Extreme::Least.of(a, b))
    }

    /// [`max`](Expression::max), with no wait. There must be an element.
    #[track_caller]
    fn max_on_device(self) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: DeviceValue<Staged: PartialOrd>,
    {
        self.reduce_on_device(|a, b| Extreme::Greatest.of(a, b))
    }

    /// [`mean`](Expression::mean), with no wait.
    #[track_caller]
    fn mean_on_device(self) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: RealElement,
    {
        self.lazy().widened().average(Over::All, 0, Self::Item::narrow)?.reshape([])
    }

    /// [`dot`](Self::dot), with no wait.
    #[track_caller]
    fn dot_on_device(self, other: impl Expression<'a, N, Item = Self::Item>) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: Ring,
    {
        const { assert!(N == 1, "`dot` takes vectors; for matrices there are `linalg::matmul` and `vdot`") };
        self.lazy().sum_of_products(other.lazy())
    }

    /// [`vdot`](Self::vdot), with no wait.
    #[track_caller]
    fn vdot_on_device(self, other: impl Expression<'a, N, Item = Self::Item>) -> Result<Array<Self::Item, 0>>
    where
        Self::Item: Ring + FloatElement,
    {
        self.lazy().map_as::<Self::Item, _>(Self::Item::conjugate).sum_of_products(other.lazy())
    }

    /// [`norm`](Self::norm), with no wait, and so in one pass: the squares must fit their type.
    #[track_caller]
    fn norm_on_device(self) -> Result<Array<Magnitude<Self::Item>, 0>>
    where
        Self::Item: FloatElement,
    {
        self.lazy().norm_over(Over::All)?.reshape([])
    }
}

impl<'a, E: Expression<'a, N>, const N: usize> ArrayTotals<'a, N> for E {}

impl<T: Ring, const N: usize> Lazy<'_, T, N> {
    /// `None` if there is nothing to multiply.
    #[track_caller]
    fn multiplied(self) -> Result<Option<Array<T, N>>> {
        if let Some(format) = T::HALF {
            let Some(wide) = self.clone().halves_as_f32(format).multiplied()? else { return Ok(None) };
            return self.round_to_halves(format, &wide).map(Some);
        }
        if !is_integer::<T>() {
            return self.reduce_over(Over::All, Mul::mul);
        }
        let factors: Lazy<(T, Complex<f32>), N> = self.clone().map_as(|factor| (factor, rough(factor)));
        let Some(both) = factors.reduce_over(Over::All, |a, b| (a.0 * b.0, rough_product(a.1, b.1)))? else {
            return Ok(None);
        };
        let checked = refusal_of_wrap();
        both.lazy()
            .on(self.stream()?)
            .map_as(move |(product, rough)| checked(product, rough))
            .eval()
            .map(Some)
    }

    #[track_caller]
    fn sum_of_products(self, other: Self) -> Result<Array<T, 0>> {
        let (left, right) = (self.shape()?, other.shape()?);
        if left != right {
            return Err(Error::invalid(format!(
                "the shapes {left:?} and {right:?} differ, so they have no dot product"
            )));
        }
        let sum = match T::HALF {
            Some(format) => {
                let products: Lazy<f32, N> = self.clone().halves_as_f32(format) * other.halves_as_f32(format);
                self.round_to_halves(format, &products.sum_over(Over::All)?)
            }
            None => self.zip_as::<T, _, _, N, N>(other, exact_product::<T>()).sum_over(Over::All),
        };
        sum?.reshape([])
    }
}

impl<T: FloatElement, const N: usize> Lazy<'_, T, N> {
    #[track_caller]
    fn euclidean_norm(self) -> Result<WideMagnitude<T>> {
        let squares = self.clone().squared_magnitudes().sum()?;
        let Some(scale) = scale_for(squares) else { return Ok(squares.sqrt()) };
        let factor: Staged<WideMagnitude<T>> = convert(scale);
        let square = move |part: Staged<WideMagnitude<T>>| (part * factor).powi(2);
        let scaled: Lazy<WideMagnitude<T>, N> = self.map_as(move |x| match T::parts(x) {
            (re, None) => square(re),
            (re, Some(im)) => square(re) + square(im),
        });
        Ok(scaled.sum()?.sqrt() / scale)
    }

    #[track_caller]
    fn norm_over(self, over: Over) -> Result<Array<T::Magnitude, N>> {
        let sums = self.clone().squared_magnitudes().sum_over(over)?;
        sums.lazy().on(self.stream()?).map_as(|sum| T::Magnitude::narrow(sum.sqrt())).eval()
    }
}

/// If a sum of squares has overflowed, or may have lost terms: the power of two for their roots that makes all that
/// matter fit. The square of the least float is then just normal.
fn scale_for<R: Real>(squares: R) -> Option<R> {
    let small = R::min_positive_value().sqrt();
    let down = small * R::epsilon();
    if squares < small { Some(down.recip()) } else { squares.is_infinite().then_some(down) }
}
