//! Matrix products.

use lanework_cuda::{Blas, BlasMatrix};

use super::Element;
use crate::array::strides::{broadcast_shapes, count};
use crate::array::{Axes, Multiplies, Stored};
use crate::runtime::{LibraryQueue, Mode, Span, cuda};
use crate::{Array, DeviceKind, Error, ErrorKind, Expression, Lazy, Order, Queue, Result};

/// A batch of matrices as BLAS takes it.
#[derive(Clone, Copy)]
pub(super) struct MatrixBatch<'a> {
    /// It starts at the first element.
    span: Span<'a>,
    row_major: bool,
    /// The elements from one row to the next if it is row-major, and else from one column to the next.
    leading: usize,
    batch_step: usize,
}

/// A batch of products, whose results are row-major and packed.
pub(super) struct BatchedProduct<'a> {
    pub queue: LibraryQueue<'a>,
    pub batch: usize,
    /// The rows of the left factor, its columns, and the columns of the right one.
    pub lengths: [usize; 3],
    factors: [MatrixBatch<'a>; 2],
    result: Span<'a>,
    pub double: bool,
    pub complex: bool,
}

/// The product of two matrices: NumPy's `@`. The result is row-major.
///
/// A vector stands for a row on the left, and for a column on the right. Axes before the last two count the products
/// of a batch, and broadcast. A view is used where it is if its rows or its columns have no gaps.
///
/// ```
/// use lanework::{Array, Device, linalg};
///
/// let device = Device::cpu()?;
/// let a = Array::upload(&device, [2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(linalg::matmul(&device, &a, &a)?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// assert_eq!(linalg::matmul(&device, a.t(), a.diagonal())?.to_vec()?, [13.0, 18.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
///
/// # Errors
/// Shapes that do not agree. [`ErrorKind::Unavailable`] on a CUDA device without cuBLAS.
#[track_caller]
pub fn matmul<'a, T: Element, const N: usize, const K: usize, const M: usize>(
    queue: &impl Queue,
    left: impl Expression<'a, N, Item = T>,
    right: impl Expression<'a, K, Item = T>,
) -> Result<Array<T, M>>
where
    Axes<N>: Multiplies<Axes<K>, Product = Axes<M>>,
{
    multiply(queue, left.lazy(), right.lazy())
}

/// The caller knows that the result has `M` axes.
#[track_caller]
pub(super) fn multiply<T: Element, const N: usize, const K: usize, const M: usize>(
    queue: &impl Queue,
    left: Lazy<T, N>,
    right: Lazy<T, K>,
) -> Result<Array<T, M>> {
    let (left_shape, right_shape) = (left.shape()?, right.shape()?);
    let refusal = |why: String| {
        Error::invalid(format!(
            "cannot multiply matrices of the shapes {left_shape:?} and {right_shape:?}: {why}"
        ))
    };
    let (inner, right_rows) = (left_shape[N - 1], right_shape[K.max(2) - 2]);
    if inner != right_rows {
        return Err(refusal(format!("{inner} columns against {right_rows} rows")));
    }
    let batch = broadcast_shapes(&left_shape[..N.max(2) - 2], &right_shape[..K.max(2) - 2])
        .map_err(|_| refusal("the axes before the last two do not match".into()))?;
    let (rows, columns) = ((N > 1).then(|| left_shape[N - 2]), (K > 1).then(|| right_shape[K - 1]));
    let shape: Vec<_> = batch.iter().copied().chain(rows).chain(columns).collect();
    let too_large =
        |_| Error::new(ErrorKind::OutOfMemory, format!("no memory holds a product of the shape {shape:?}"));
    let (len, mut left, mut right) = (count(&shape).map_err(too_large)?, left.stored()?, right.stored()?);
    let queue = LibraryQueue::new(queue, "matmul", &[left.span(), right.span()])?;
    let result = queue.allocate::<T>(len)?;
    if len > 0 {
        let lengths = [rows.unwrap_or(1), inner, columns.unwrap_or(1)];
        for (side, factor) in [&mut left, &mut right].into_iter().enumerate() {
            if factor.steps.len() == 1 {
                factor.steps.insert(side, 0);
            }
            factor.shape = [&batch, &lengths[side..side + 2]].concat();
            factor.steps.splice(..0, vec![0; factor.shape.len() - factor.steps.len()]);
            if MatrixBatch::of(factor).is_none() {
                *factor = factor.repack()?;
            }
        }
        let factors = [MatrixBatch::of(&left), MatrixBatch::of(&right)]
            .map(|factor| factor.expect("a packed one suits"));
        let (batch, double, complex) = (batch.iter().product(), T::DOUBLE, T::COMPLEX);
        BatchedProduct { queue, batch, lengths, factors, result: result.span(), double, complex }.queue()?;
    }
    Array::from_buffer(result, std::array::from_fn(|axis| shape[axis]), Order::RowMajor)
}

impl<'a> MatrixBatch<'a> {
    /// `None` unless its rows or its columns have no gaps, and its matrices are evenly spaced.
    fn of<T: Element>(stored: &'a Stored<T>) -> Option<Self> {
        let span = stored.span();
        if stored.shape.contains(&0) {
            return Some(Self { span, row_major: true, leading: 0, batch_step: 0 });
        }
        let mut axes = Vec::new();
        for (&side, &step) in stored.shape.iter().zip(&stored.steps) {
            axes.push((side, usize::try_from(step).ok()?));
        }
        let (batch, &[down, across]) = axes.split_last_chunk()?;
        let leading = |(lines, apart): (usize, usize), (length, step): (usize, usize)| {
            let leading = if lines == 1 { length } else { apart };
            ((length == 1 || step == 1) && leading >= length).then_some(leading)
        };
        let row_major = leading(down, across).is_some();
        let leading = leading(down, across).or(leading(across, down))?;
        let batch: Vec<_> = batch.iter().filter(|(side, _)| *side > 1).collect();
        let is_even = batch.windows(2).all(|pair| pair[0].1 == pair[1].0 * pair[1].1);
        let (span, batch_step) =
            (span.part(stored.offset, span.len - stored.offset), batch.last().map_or(0, |last| last.1));
        is_even.then_some(Self { span, row_major, leading, batch_step })
    }
}

impl<'a> BatchedProduct<'a> {
    #[track_caller]
    fn queue(&self) -> Result<()> {
        // Adopted memory may be aligned only as a real number is, which is too little for cuBLAS's complex ones.
        let element = (self.result.bytes / self.result.len) as u64;
        let aligned = self.factors.iter().all(|factor| factor.span.address().is_multiple_of(element));
        match self.queue.device().kind() {
            DeviceKind::Cuda if aligned && self.lengths[1] > 0 => self.by_cublas(),
            #[cfg(feature = "faer")]
            DeviceKind::Cpu if self.lengths[1] > 0 => self.by_faer(),
            _ => self.by_kernel(),
        }
    }

    pub fn accesses(&self) -> [(Span<'a>, Mode); 3] {
        [
            (self.factors[0].span, Mode::Read),
            (self.factors[1].span, Mode::Read),
            (self.result, Mode::Overwrite),
        ]
    }

    /// For each factor, the elements from one row to the next, from one column to the next, and from one matrix.
    pub fn strides(&self) -> [[usize; 3]; 2] {
        self.factors.map(
            |MatrixBatch { row_major, leading, batch_step, .. }| {
                if row_major { [leading, 1, batch_step] } else { [1, leading, batch_step] }
            },
        )
    }

    #[track_caller]
    fn by_cublas(&self) -> Result<()> {
        let (&Self { queue, batch, lengths, double, complex, .. }, device) = (self, self.queue.device());
        let gpu = cuda::backend(device)?;
        let blas = queue.prepare(|| gpu.blas())?;
        let [left, right] = self.factors.map(|MatrixBatch { span, row_major, leading, batch_step }| {
            BlasMatrix { address: span.address(), row_major, leading, batch_step }
        });
        let result = self.result.address();
        let product = lanework_cuda::BlasProduct { batch, lengths, left, right, result, double, complex };
        let work = queue.allocate::<u8>(Blas::WORK_BYTES)?;
        let accesses = [&self.accesses()[..], &[(work.span(), Mode::Overwrite)]].concat();
        let area = work.span().address();
        // SAFETY: the matrices have these lengths, the result and the work area are new, and the queue keeps all
        // until it has run.
        queue.submit(&accesses, move |stream| unsafe { blas.queue(stream, &product, area) })
    }
}
