//! Linear algebra on arrays.

#[cfg(feature = "faer")]
mod host;
mod portable;

use lanework_cuda::{Blas, BlasMatrix};
use num_complex::Complex;

use crate::runtime::{LibraryQueue, Mode, Span, cuda};
use crate::{Array, DeviceKind, DeviceValue, Error, ErrorKind, Order, Queue, Result};

/// The numbers that matrix products and Fourier transforms take: `f32`, `f64`, and `Complex` of either.
pub trait Element: DeviceValue + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const DOUBLE: bool;
        const COMPLEX: bool;
    }
}

macro_rules! elements {
    ($($element:ty: $double:literal, $complex:literal;)*) => {$(
        impl Element for $element {}

        impl sealed::Sealed for $element {
            const DOUBLE: bool = $double;
            const COMPLEX: bool = $complex;
        }
    )*};
}

elements! {
    f32: false, false;
    f64: true, false;
    Complex<f32>: false, true;
    Complex<f64>: true, true;
}

/// One product, whose result is row-major.
struct Product<'a> {
    queue: LibraryQueue<'a>,
    /// The rows of the left factor, its columns, and the columns of the right one.
    lengths: [usize; 3],
    /// Each factor, and whether it is row-major.
    factors: [(Span<'a>, bool); 2],
    result: Span<'a>,
    double: bool,
    complex: bool,
}

/// The product of two matrices, each in either order. The result is row-major.
///
/// ```
/// use lanework::{Array, Device, linalg};
///
/// let device = Device::cpu()?;
/// let a = Array::upload(&device, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(linalg::matmul(&device, &a, &a)?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
///
/// # Errors
/// Shapes that do not agree. [`ErrorKind::Unavailable`] on a CUDA device without cuBLAS.
#[track_caller]
pub fn matmul<T: Element>(
    queue: &impl Queue,
    left: &Array<T, 2>,
    right: &Array<T, 2>,
) -> Result<Array<T, 2>> {
    let ([rows, inner], [right_rows, columns]) = (left.shape(), right.shape());
    if inner != right_rows {
        return Err(Error::invalid(format!(
            "cannot multiply matrices of the shapes {:?} and {:?}: {inner} columns against {right_rows} rows",
            left.shape(),
            right.shape()
        )));
    }
    let factors = [left, right].map(|factor| (factor.buffer().span(), factor.order() == Order::RowMajor));
    let queue = LibraryQueue::new(queue, "matmul", &factors.map(|(span, _)| span))?;
    let too_large =
        || Error::new(ErrorKind::OutOfMemory, format!("no memory holds a matrix of {rows} by {columns}"));
    let result = queue.allocate::<T>(rows.checked_mul(columns).ok_or_else(too_large)?)?;
    if !result.is_empty() {
        let lengths = [rows, inner, columns];
        Product { queue, lengths, factors, result: result.span(), double: T::DOUBLE, complex: T::COMPLEX }
            .queue()?;
    }
    Array::from_buffer(result, [rows, columns], Order::RowMajor)
}

impl<'a> Product<'a> {
    #[track_caller]
    fn queue(&self) -> Result<()> {
        // Adopted memory may be aligned only as a real number is, which is too little for cuBLAS's complex ones.
        let element = (self.result.bytes / self.result.len) as u64;
        let aligned = self.factors.iter().all(|(span, _)| span.address().is_multiple_of(element));
        match self.queue.device().kind() {
            DeviceKind::Cuda if aligned && self.lengths[1] > 0 => self.by_cublas(),
            #[cfg(feature = "faer")]
            DeviceKind::Cpu if self.lengths[1] > 0 => self.by_faer(),
            _ => self.by_kernel(),
        }
    }

    fn accesses(&self) -> [(Span<'a>, Mode); 3] {
        [(self.factors[0].0, Mode::Read), (self.factors[1].0, Mode::Read), (self.result, Mode::Overwrite)]
    }

    /// For each factor, the elements from one row to the next, and from one column to the next.
    fn strides(&self) -> [[usize; 2]; 2] {
        [0, 1].map(|at| if self.factors[at].1 { [self.lengths[at + 1], 1] } else { [1, self.lengths[at]] })
    }

    #[track_caller]
    fn by_cublas(&self) -> Result<()> {
        let (&Self { queue, lengths, double, complex, .. }, device) = (self, self.queue.device());
        let gpu = cuda::backend(device)?;
        let blas = queue.prepare(|| gpu.blas())?;
        let [left, right] =
            self.factors.map(|(span, row_major)| BlasMatrix { address: span.address(), row_major });
        let product = lanework_cuda::BlasProduct {
            lengths,
            left,
            right,
            result: self.result.address(),
            double,
            complex,
        };
        let work = queue.allocate::<u8>(Blas::WORK_BYTES)?;
        let accesses = [&self.accesses()[..], &[(work.span(), Mode::Overwrite)]].concat();
        let area = work.span().address();
        // SAFETY: the matrices have these lengths, the result and the work area are new, and the queue keeps all
        // until it has run.
        queue.submit(&accesses, move |stream| unsafe { blas.queue(stream, &product, area) })
    }
}
