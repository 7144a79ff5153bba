//! Arrays that are made from a rule, or out of other arrays.

use lanework_ir::Constant;
use lanework_stage::elements::{RealElement, SingleNumber};
use lanework_stage::value::{Compares, assemble, convert, leaves};
use num_traits::{One, Zero};

use super::axes::{Axes, OneMore};
use super::strides::{check_axis, count};
use super::{Array, Expression, Lazy, Order};
use crate::{Device, DeviceValue, Error, ErrorKind, Result, Staged, Val, select};

impl<T: DeviceValue, const N: usize> Array<T, N> {
    /// A row-major array whose elements are all `value`.
    #[track_caller]
    pub fn full(device: &Device, shape: [usize; N], value: T) -> Result<Self> {
        let mut array =
            Self::from_buffer(device.default_stream().unfilled(count(&shape)?)?, shape, Order::RowMajor)?;
        array.fill(value).map(|()| array)
    }

    /// A row-major array of ones.
    #[track_caller]
    pub fn ones(device: &Device, shape: [usize; N]) -> Result<Self>
    where
        T: One,
    {
        Self::full(device, shape, T::one())
    }
}

impl<T: DeviceValue + Zero + One> Array<T, 2> {
    /// The identity matrix.
    #[track_caller]
    pub fn eye(device: &Device, side: usize) -> Result<Self> {
        let [one, zero]: [Staged<T>; 2] = convert([T::one(), T::zero()]);
        Lazy::indices(device, [side; 2])
            .map_as(move |[row, column]| select(row.equals(column), one, zero))
            .eval()
    }
}

pub(super) fn value_of<T: SingleNumber>(number: T) -> Constant {
    T::to_number(leaves(number)[0]).constant().expect("constants fold")
}

impl<T: DeviceValue> Array<T, 1> {
    /// Evenly spaced floats are computed on the host, in `f64`, which not every device has.
    #[track_caller]
    pub(crate) fn of_formula(device: &Device, len: usize, formula: impl Fn(usize) -> T) -> Result<Self> {
        let (mut elements, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
        if bytes as u64 > device.info().memory_bytes || elements.try_reserve_exact(len).is_err() {
            return Err(Error::new(
                ErrorKind::OutOfMemory,
                format!("there is no room for {len} evenly spaced numbers"),
            ));
        }
        elements.extend((0..len).map(formula));
        Self::upload(device, [len], &elements)
    }
}

impl<T: SingleNumber> Array<T, 1> {
    /// The numbers from `start` in steps of `step`, which may be negative, up to but without `end`.
    ///
    /// With floats, rounding decides whether one very near `end` is among them; `linspace` has a known length.
    #[track_caller]
    pub fn arange(device: &Device, start: T, end: T, step: T) -> Result<Self> {
        let given = [start, end, step].map(value_of);
        let [start, end, step] = given.map(Constant::to_f64);
        if step == 0.0 || ![start, end, step].iter().all(|number| number.is_finite()) {
            return Err(Error::invalid(format!(
                "cannot count from {start} to {end} in steps of {step}: all must be finite, and the step not 0"
            )));
        }
        if given[0].ty().is_float() {
            return Self::of_formula(device, ((end - start) / step).ceil() as usize, |index| {
                T::of_f64(start + index as f64 * step)
            });
        }
        let [start, end, step] = given.map(Constant::integer);
        let len = ((end - start + step - step.signum()) / step).max(0) as usize;
        let [start, step] = [start, step].map(|number| Val::from(number as u64));
        let element = move |index: Val<usize>| -> Staged<T> {
            assemble([T::of_number((start + index.cast() * step).0)])
        };
        Lazy::positions(device, [len]).map_as(element).eval()
    }

    /// `len` evenly spaced numbers, the first `start` and the last `end`.
    #[track_caller]
    pub fn linspace(device: &Device, start: T, end: T, len: usize) -> Result<Self>
    where
        T: RealElement,
    {
        let [start, end] = [start, end].map(|number| value_of(number).to_f64());
        let (last, step) = (len.max(2) - 1, (end - start) / (len.max(2) - 1) as f64);
        Self::of_formula(device, len, |index| {
            T::of_f64(if index == last { end } else { start + index as f64 * step })
        })
    }
}

type Chains<'a, T, const N: usize> = Vec<Lazy<'a, T, N>>;

/// The chains, and the shape of the first.
fn with_first_shape<'a, E: Expression<'a, N>, const N: usize>(
    parts: impl IntoIterator<Item = E>,
) -> Result<(Chains<'a, E::Item, N>, [usize; N])> {
    let parts: Vec<_> = parts.into_iter().map(E::lazy).collect();
    let shape = parts.first().ok_or_else(|| Error::invalid("there is no array to join"))?.shape()?;
    Ok((parts, shape))
}

/// The arrays one after another along `axis`. Their other axes must agree.
///
/// ```
/// use lanework::{array, prelude::*};
///
/// let a = Array::upload(&Device::best()?, [2], &[1, 2])?;
/// assert_eq!(array::concatenate(0, [a.lazy(), &a * 10])?.to_vec()?, [1, 2, 10, 20]);
/// assert_eq!(array::stack(1, [&a, &a])?.to_vec()?, [1, 1, 2, 2]);
/// # Ok::<(), lanework::Error>(())
/// ```
#[track_caller]
pub fn concatenate<'a, E: Expression<'a, N>, const N: usize>(
    axis: usize,
    parts: impl IntoIterator<Item = E>,
) -> Result<Array<E::Item, N>> {
    let ((parts, first), mut ends) = (with_first_shape(parts)?, vec![0usize]);
    check_axis(&first, axis)?;
    for part in &parts {
        let shape = part.shape()?;
        if (0..N).any(|other| other != axis && shape[other] != first[other]) {
            return Err(Error::invalid(format!(
                "the shapes {first:?} and {shape:?} cannot be joined along axis {axis}: their other axes differ"
            )));
        }
        ends.push(ends[ends.len() - 1].saturating_add(shape[axis]));
    }
    let resize = |other, side| if other == axis { ends[parts.len()] } else { side };
    let mut joined = Lazy::allocate(parts[0].chain()?, resize, Order::RowMajor)?;
    for (part, range) in parts.into_iter().zip(ends.windows(2)) {
        joined.view_mut().slice(axis, range[0]..range[1])?.assign(part)?;
    }
    Ok(joined)
}

/// Arrays of one shape, side by side along a new axis, which is `axis` of the result.
#[track_caller]
pub fn stack<'a, E: Expression<'a, N>, const N: usize, const K: usize>(
    axis: usize,
    parts: impl IntoIterator<Item = E>,
) -> Result<Array<E::Item, K>>
where
    Axes<N>: OneMore<More = Axes<K>>,
{
    let (parts, first) = with_first_shape(parts)?;
    if axis > N {
        return Err(Error::invalid(format!("a stack of arrays of shape {first:?} has no axis {axis}")));
    }
    let side = |at: usize| if at == axis { parts.len() } else { first[at - usize::from(at > axis)] };
    let shape: [usize; K] = std::array::from_fn(side);
    let memory = parts[0].stream()?.unfilled(count(&shape)?)?;
    let mut stacked = Array::from_buffer(memory, shape, Order::RowMajor)?;
    for (place, part) in parts.into_iter().enumerate() {
        if let shape = part.shape()?
            && shape != first
        {
            return Err(Error::invalid(format!(
                "the shapes {first:?} and {shape:?} differ, so they cannot be stacked"
            )));
        }
        stacked.view_mut().slice(axis, place..=place)?.reshape(first)?.assign(part)?;
    }
    Ok(stacked)
}
