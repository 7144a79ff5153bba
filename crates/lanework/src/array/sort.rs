//! Sorting, by way of unsigned keys that are in the order of the elements.

use lanework_ir::Type;
use lanework_record::HalfFormat;
use lanework_stage::elements::SingleNumber;
use lanework_stage::trace::{Compute, Node};

use super::engine::ErasedChain;
use super::radix::{KeyCoding, RadixSort};
use super::strides::{check_axis, last_of};
use super::{Array, ArraySequences, ArrayView, Expression, Lazy, Order};
use crate::{Buffer, DeviceValue, Result, Stream, Val};

fn coding<T: SingleNumber>() -> KeyCoding {
    let infinity = match (T::HALF, T::STORED) {
        (Some(HalfFormat::F16), _) => Some(0x7c00),
        (Some(HalfFormat::Bf16), _) => Some(0x7f80),
        (None, Type::F32) => Some(f32::INFINITY.to_bits().into()),
        (None, Type::F64) => Some(f64::INFINITY.to_bits()),
        (None, _) => None,
    };
    match infinity {
        Some(infinity) => KeyCoding::of_floats(T::STORED.bits(), infinity),
        None => KeyCoding::of_integers(T::STORED.bits(), T::STORED.is_signed()),
    }
}

/// The same bits, cut short or filled up with zeros.
fn resized(bits: Node, to: Type) -> Node {
    let unsigned = if bits.ty() == Type::Bool { bits } else { bits.bitcast(bits.ty().unsigned()) };
    unsigned.cast(to.unsigned()).bitcast(to)
}

fn flat<T: DeviceValue>(buffer: Buffer<T>) -> Result<Array<T, 1>> {
    let len = buffer.len();
    Array::from_buffer(buffer, [len], Order::RowMajor)
}

/// Sorts the elements, which have the size of a `Key`: 4 or 8 bytes. A row-major array is read where it is.
#[track_caller]
fn sort_as<Key: DeviceValue>(
    source: &ErasedChain,
    coding: KeyCoding,
    positions: Buffer<usize>,
) -> Result<(Buffer<Key>, Buffer<usize>)> {
    let sort = RadixSort { stream: &source.stream, coding };
    match source.in_place::<Key>().as_ref().and_then(|stored| stored.by_rows()) {
        Some(elements) => sort.of_borrowed(elements, positions),
        None => sort.of_owned(source.pack(&Vec::from_iter(0..source.shape.len()))?.0, positions),
    }
}

#[track_caller]
fn counting(stream: &Stream, len: usize) -> Result<Buffer<usize>> {
    Ok(Lazy::positions(stream.device(), [len]).on(stream).eval()?.into_buffer())
}

/// Sorts numbers that are below `limit`, and with them `positions`, or else their own.
#[track_caller]
pub(super) fn sort_positions<const N: usize>(
    numbers: Lazy<usize, N>,
    limit: usize,
    positions: Option<Buffer<usize>>,
) -> Result<(Array<usize, 1>, Array<usize, 1>)> {
    let (source, bits) = (numbers.source?, usize::BITS - (limit.max(2) - 1).leading_zeros());
    let positions = match positions {
        Some(given) => given,
        None => counting(&source.stream, source.shape.iter().product())?,
    };
    let (sorted, positions) = sort_as(&source, KeyCoding::of_integers(bits, false), positions)?;
    Ok((flat(sorted)?, flat(positions)?))
}

impl<T: SingleNumber, const N: usize> Lazy<'_, T, N> {
    /// Sorts elements of fewer than 4 bytes as `u32`.
    #[track_caller]
    fn sort_widened(self, positions: Buffer<usize>) -> Result<(Buffer<u32>, Buffer<usize>)> {
        sort_as(&self.source?.map(|bits| vec![resized(bits[0], Type::U32)]), coding::<T>(), positions)
    }

    #[track_caller]
    pub(super) fn sorted(self) -> Result<Array<T, 1>> {
        let (stream, none) = (self.stream()?, self.stream()?.allocate(0)?);
        if size_of::<T>() >= size_of::<u32>() {
            return flat(sort_as(&self.source?, coding::<T>(), none)?.0);
        }
        let widened = flat(self.clone().sort_widened(none)?.0)?;
        let narrow = |bits: Vec<Node>| match T::STORED {
            Type::Bool => vec![T::of_number(bits[0])],
            stored => vec![resized(bits[0], stored)],
        };
        Lazy::new(Ok(widened.lazy().on(stream).source?.map(narrow))).eval()
    }

    #[track_caller]
    pub(super) fn sorting_positions(self) -> Result<Array<usize, 1>> {
        let positions = counting(self.stream()?, self.shape()?.iter().product())?;
        flat(match size_of::<T>() >= size_of::<u32>() {
            true => sort_as::<T>(&self.source?, coding::<T>(), positions)?.1,
            false => self.sort_widened(positions)?.1,
        })
    }

    /// `then` of a view of the row-major positions that sort each line along `axis`, and of the step along it. Sorting
    /// all the elements and then, stably, by their lines, serves lines of any length.
    #[track_caller]
    fn with_lines_in_order<R>(
        &self,
        axis: usize,
        then: impl FnOnce(Lazy<usize, N>, usize) -> Result<R>,
    ) -> Result<R> {
        let (shape, stream) = (self.shape()?, self.stream()?);
        check_axis(&shape, axis)?;
        let (length, inner) = (shape[axis].max(1), shape[axis + 1..].iter().product::<usize>().max(1));
        let mut positions = self.clone().sorting_positions()?;
        if positions.len() > length {
            let line_of = |position: Val<usize>| position / (length * inner) * inner + position % inner;
            let (lines, count) = (positions.lazy().on(stream).map(line_of).eval()?, positions.len() / length);
            positions = sort_positions(lines.lazy().on(stream), count, Some(positions.into_buffer()))?.1;
        }
        let axes = last_of::<N>(&[axis]);
        then(ArrayView::of_packed(positions.buffer(), shape, axes)?.lazy().on(stream), inner)
    }

    #[track_caller]
    pub(super) fn sorted_along(self, axis: usize) -> Result<Array<T, N>> {
        let elements = self.clone().flatten()?;
        let whole: Lazy<T, N> = elements.view().reshape(self.shape()?)?.lazy().on(self.stream()?);
        whole.with_lines_in_order(axis, |positions, _| elements.gather(positions).eval_as(Order::RowMajor))
    }

    #[track_caller]
    pub(super) fn sorting_indices(self, axis: usize) -> Result<Array<usize, N>> {
        let shape = self.shape()?;
        self.with_lines_in_order(axis, |positions, inner| {
            positions.map(move |position| position / inner % shape[axis].max(1)).eval_as(Order::RowMajor)
        })
    }
}
