//! Typed device memory, and views of parts of it.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use super::transfer;
use crate::allocation::{Allocation, Span};
use crate::device::Device;
use crate::{DeviceValue, Error, Result};

/// Elements in a device's memory.
///
/// Dropping it does not wait: the memory goes back to the pool at once, and is used again only after the work
/// that is queued on it.
///
/// ```
/// # use lanework::Device;
/// let mut buffer = Device::best()?.zeros::<u32>(4)?;
/// buffer.slice_mut(1..3)?.write(&[7, 8])?;
/// assert_eq!(buffer.to_vec()?, [0, 7, 8, 0]);
/// # Ok::<(), lanework::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    len: usize,
    bytes: usize,
    element: PhantomData<fn() -> T>,
}

/// Part of a [`Buffer`], to read.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    span: Span<'a>,
    element: PhantomData<fn() -> T>,
}

/// Part of a [`Buffer`], to read and write. Work on parts that do not overlap may run at the same time.
pub struct ViewMut<'a, T> {
    span: Span<'a>,
    element: PhantomData<fn() -> T>,
}

/// What a kernel's `&[T]` takes: a [`Buffer`], a [`View`], a [`ViewMut`], or an `Array` of one axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory that holds `{T}`",
    note = "pass a `Buffer<{T}>` or a view of one; `device.upload(..)` makes one from a slice",
    note = "a view of an array may have gaps: take it as `&NdSlice<{T}, 1>`"
)]
pub trait Readable<T>: sealed::Sealed {
    #[doc(hidden)]
    fn span(&self) -> Span<'_>;
}

/// What a kernel's `&mut [T]` takes: a [`Buffer`], a [`ViewMut`], or an `Array` of one axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not writable device memory that holds `{T}`",
    note = "pass a `Buffer<{T}>`, or a part of one from `slice_mut`"
)]
pub trait Writable<T>: Readable<T> {}

#[doc(hidden)]
pub mod sealed {
    /// Only Lanework's own types have it.
    pub trait Sealed {}
}

/// A user's range among the `len` places of `what`.
pub fn range_within(
    range: impl RangeBounds<usize>,
    len: usize,
    what: fmt::Arguments<'_>,
) -> Result<Range<usize>> {
    let wide = |bound: Bound<&usize>| bound.map(|&at| at as u128);
    let start = match wide(range.start_bound()) {
        Bound::Included(at) => at,
        Bound::Excluded(at) => at + 1,
        Bound::Unbounded => 0,
    };
    let end = match wide(range.end_bound()) {
        Bound::Included(at) => at + 1,
        Bound::Excluded(at) => at,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::invalid(format!("the range {start}..{end} does not fit {what}")));
    }
    Ok(start as usize..end as usize)
}

fn part(span: Span<'_>, range: impl RangeBounds<usize>) -> Result<Span<'_>> {
    let range = range_within(range, span.len, format_args!("a buffer of {} elements", span.len))?;
    Ok(span.part(range.start, range.len()))
}

impl<T> Buffer<T> {
    pub(super) fn new(allocation: Arc<Allocation>, len: usize) -> Self
    where
        T: DeviceValue,
    {
        Self { allocation, len, bytes: len * T::SIZE, element: PhantomData }
    }

    #[inline]
    #[doc(hidden)]
    pub fn span(&self) -> Span<'_> {
        Span { allocation: &self.allocation, offset: 0, bytes: self.bytes, len: self.len }
    }
}

impl<'a, T> View<'a, T> {
    #[doc(hidden)]
    pub fn into_span(self) -> Span<'a> {
        self.span
    }
}

/// A second handle on the same bytes. Work through either is ordered as work through one is.
#[inline]
pub fn alias(buffer: &Buffer<u8>) -> Buffer<u8> {
    Buffer::new(buffer.allocation.clone(), buffer.len)
}

/// The bytes of some memory.
pub fn as_bytes<T>(memory: &impl Readable<T>) -> View<'_, u8> {
    View { span: memory.span().untyped(), element: PhantomData }
}

/// The bytes of some memory, to write.
///
/// # Safety
/// Before a kernel reads them as `T`, they are values of `T` again.
pub unsafe fn as_bytes_mut<T>(memory: &mut impl Writable<T>) -> ViewMut<'_, u8> {
    ViewMut { span: Readable::span(&*memory).untyped(), element: PhantomData }
}

macro_rules! readable {
    ($($memory:ty, $life:lifetime, |$this:ident| $span:expr;)*) => {$(
        impl<'a, T: DeviceValue> $memory {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.span().len
            }

            /// Whether there is no element.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device that holds it.
            pub fn device(&self) -> &Device {
                self.span().device()
            }

            /// Waits for the work that writes it, and copies it to the host.
            ///
            /// # Errors
            /// The fault of a launch that wrote it, or that wrote what it was computed from.
            #[track_caller]
            pub fn to_vec(&self) -> Result<Vec<T>> {
                transfer::to_vec(self.span())
            }

            /// As [`Self::to_vec`], into a slice of the same length. After an error its values are unspecified.
            #[track_caller]
            pub fn read_into(&self, out: &mut [T]) -> Result<()> {
                transfer::read_into(self.span(), out)
            }

            /// A part of it, to read.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<$life, T>> {
                let $this = self;
                Ok(View { span: part($span, range)?, element: PhantomData })
            }
        }

        impl<'a, T> sealed::Sealed for $memory {}

        impl<'a, T> Readable<T> for $memory {
            #[inline]
            fn span(&self) -> Span<'_> {
                let $this = self;
                $span
            }
        }

        impl<'a, T> fmt::Debug for $memory {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "[{}; {}] on {}", type_name::<T>(), self.span().len, self.span().device())
            }
        }
    )*};
}

readable! {
    Buffer<T>, '_, |buffer| Buffer::span(buffer);
    View<'a, T>, 'a, |view| view.span;
    ViewMut<'a, T>, '_, |view| view.span;
}

macro_rules! writable {
    ($($memory:ty),*) => {$(
        impl<T: DeviceValue> $memory {
            /// Overwrites it with a slice of the same length, after the work that is queued on it.
            #[track_caller]
            pub fn write(&mut self, data: &[T]) -> Result<()> {
                transfer::write((*self).span(), data)
            }

            /// A part of it, to write.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                Ok(ViewMut { span: part((*self).span(), range)?, element: PhantomData })
            }

            /// The elements before `middle` and the rest, both to write.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
                let view = |span| ViewMut { span, element: PhantomData };
                Ok((view(part((*self).span(), ..middle)?), view(part((*self).span(), middle..)?)))
            }
        }

        impl<T> Writable<T> for $memory {}
    )*};
}

writable!(Buffer<T>, ViewMut<'_, T>);

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<M: sealed::Sealed> sealed::Sealed for $pointer {}

        impl<T, M: Readable<T>> Readable<T> for $pointer {
            #[inline]
            fn span(&self) -> Span<'_> {
                (**self).span()
            }
        }
    )*};
}

pointers!(&M, &mut M, Arc<M>);

impl<T, M: Writable<T>> Writable<T> for &mut M {}
