//! The matrix product on the CPU device, by `faer`.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use num_complex::Complex;
use num_traits::One;

use super::product::BatchedProduct;
use crate::Result;
use crate::runtime::process;

/// The rows of the result that a thread takes at a time. It is fixed, so the bits do not depend on the cores.
const BAND: usize = 128;

impl BatchedProduct<'_> {
    #[track_caller]
    pub(super) fn by_faer(&self) -> Result<()> {
        let multiply = match (self.double, self.complex) {
            (false, false) => multiply::<f32>,
            (false, true) => multiply::<Complex<f32>>,
            (true, false) => multiply::<f64>,
            (true, true) => multiply::<Complex<f64>>,
        };
        let addresses = self.accesses().map(|(span, _)| span.address() as usize);
        let (batch, lengths, strides) = (self.batch, self.lengths, self.strides());
        self.queue.submit(&self.accesses(), move |_| {
            // SAFETY: the device's memory is the host's. The factors are borrowed, and the result is new.
            unsafe { multiply(addresses, batch, lengths, strides) };
            Ok(())
        })
    }
}

/// # Safety
/// The addresses are those of two factors that nothing writes meanwhile, and of a result that nothing uses.
unsafe fn multiply<T: ComplexField + One>(
    [left, right, result]: [usize; 3],
    batch: usize,
    [rows, inner, columns]: [usize; 3],
    strides: [[usize; 3]; 2],
) {
    let ([[left_row, left_column, _], [right_row, right_column, _]], next) =
        (strides.map(|pair| pair.map(|stride| stride as isize)), AtomicUsize::new(0));
    let bands = rows.div_ceil(BAND);
    let work = || {
        while let taken = next.fetch_add(1, Ordering::Relaxed)
            && taken < batch * bands
        {
            let (matrix, first) = (taken / bands, taken % bands * BAND);
            let height = BAND.min(rows - first);
            // SAFETY: the caller's promise, and each band of the result is taken by one thread.
            let (band, left, right) = unsafe {
                (
                    MatMut::from_raw_parts_mut(
                        with_exposed_provenance_mut::<T>(result).add((matrix * rows + first) * columns),
                        height,
                        columns,
                        columns as isize,
                        1,
                    ),
                    MatRef::from_raw_parts(
                        with_exposed_provenance::<T>(left)
                            .add(matrix * strides[0][2] + first * strides[0][0]),
                        height,
                        inner,
                        left_row,
                        left_column,
                    ),
                    MatRef::from_raw_parts(
                        with_exposed_provenance::<T>(right).add(matrix * strides[1][2]),
                        inner,
                        columns,
                        right_row,
                        right_column,
                    ),
                )
            };
            faer::linalg::matmul::matmul(band, Accum::Replace, left, right, T::one(), Par::Seq);
        }
    };
    // With no threads to start, the work is done on this one.
    process::on_threads(if batch * rows > BAND { process::cores().min(batch * bands) } else { 0 }, work);
}
