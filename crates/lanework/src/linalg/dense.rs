//! Solvers and factorisations of dense matrices. Each result is row-major.

use lanework_cuda::{SolverProblem, SolverRoutine};
use lanework_ir::Binary;
use lanework_stage::elements::WideMagnitude;
use lanework_stage::stage::lift::holds;
use lanework_stage::trace::Compute;
use lanework_stage::value::{Compares, assemble, convert, leaves};
use num_complex::Complex64;
use num_traits::{Float, Zero};

use super::Element;
use super::factoring::{Factoring, HostRoutine, SolverCall, on_host};
use super::product::multiply;
use crate::array::{ArrayMath, ArrayTotals, RealElement};
use crate::{
    Array, ArrayView, Buffer, DeviceValue, Error, Expression, Lazy, Order, Queue, Real, Result, Staged, Val,
    select,
};

type Values<T> = Array<<T as crate::array::FloatElement>::Magnitude, 1>;
type Matrix<T> = Array<T, 2>;

fn side_of_square<T: DeviceValue>(name: &str, matrix: &Lazy<T, 2>) -> Result<usize> {
    match matrix.shape()? {
        [rows, columns] if rows == columns => Ok(rows),
        shape => Err(Error::invalid(format!("`{name}` needs a square matrix, but the shape is {shape:?}"))),
    }
}

/// The shape of the right-hand sides, if they go with the matrix.
fn shape_of_sides<T: DeviceValue, const K: usize>(
    name: &str,
    matrix: &Lazy<T, 2>,
    sides: &Lazy<T, K>,
) -> Result<[usize; K]> {
    const { assert!(K == 1 || K == 2, "the right-hand side is a vector, or a matrix with one in each column") };
    let (matrix, sides) = (matrix.shape()?, sides.shape()?);
    if matrix[0] == sides[0] {
        return Ok(sides);
    }
    Err(Error::invalid(format!(
        "`{name}` was given the shapes {matrix:?} and {sides:?}, whose numbers of rows differ"
    )))
}

fn by_columns<T: DeviceValue, const N: usize>(
    buffer: &Buffer<T>,
    shape: [usize; N],
) -> Result<Lazy<'_, T, N>> {
    Ok(ArrayView::from_buffer(buffer.slice(..)?, shape, Order::ColumnMajor)?.lazy())
}

/// Zeros in place of the elements whose row and column do not pass `keeps`.
fn triangle<T: Element>(
    matrix: Lazy<T, 2>,
    keeps: fn(Val<usize>, Val<usize>) -> Val<bool>,
) -> Result<Lazy<T, 2>> {
    let indices = Lazy::indices(matrix.stream()?.device(), matrix.shape()?);
    Ok(matrix.zip_as(indices, move |element, [row, column]| {
        select(keeps(row, column), element, convert(T::zero()))
    }))
}

fn is_lower(row: Val<usize>, column: Val<usize>) -> Val<bool> {
    column.at_most(row)
}

/// The `x` for which `a x = b`, by LU with partial pivoting. `b` is a vector, or has a right-hand side in each column.
///
/// ```
/// # #[cfg(feature = "faer")] {
/// use lanework::{Array, Device, linalg};
///
/// let device = Device::cpu()?;
/// let a = Array::upload(&device, [2, 2], &[0.0, 2.0, 4.0, 1.0])?;
/// let b = Array::upload(&device, [2], &[4.0, 6.0])?;
/// assert_eq!(linalg::solve(&device, &a, &b)?.to_vec()?, [1.0, 2.0]);
/// # }
/// # Ok::<(), lanework::Error>(())
/// ```
#[track_caller]
pub fn solve<'a, T: Element, const K: usize>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
    b: impl Expression<'a, K, Item = T>,
) -> Result<Array<T, K>> {
    solve_as("solve", queue, a.lazy(), b.lazy())
}

#[track_caller]
fn solve_as<T: Element, const K: usize>(
    name: &'static str,
    queue: &impl Queue,
    a: Lazy<T, 2>,
    b: Lazy<T, K>,
) -> Result<Array<T, K>> {
    side_of_square(name, &a)?;
    let shape = shape_of_sides(name, &a, &b)?;
    let routine = SolverRoutine::Lu { sides: shape[1..].iter().product() };
    let sides = Some(b.packed(std::array::from_fn(|axis| K - 1 - axis))?);
    let lu =
        Factoring::queue(queue, SolverCall { sides, ..SolverCall::new(name, routine, on_host!(lu)) }, a)?;
    by_columns(&lu.left, shape)?
        .unless_failed(lu.succeeded()?, "the matrix is singular")
        .eval_as(Order::RowMajor)
}

/// The inverse. To apply it, [`solve`] is faster and more accurate.
#[track_caller]
pub fn inv<'a, T: Element>(queue: &impl Queue, a: impl Expression<'a, 2, Item = T>) -> Result<Matrix<T>> {
    let a = a.lazy();
    let identity = Array::eye(a.stream()?.device(), side_of_square("inv", &a)?)?;
    solve_as("inv", queue, a, identity.lazy())
}

#[track_caller]
fn sign_and_logarithm<T: Element>(
    name: &'static str,
    queue: &impl Queue,
    a: Lazy<T, 2>,
) -> Result<(Complex64, f64)> {
    let side = side_of_square(name, &a)?;
    let lu = Factoring::queue(queue, SolverCall::new(name, SolverRoutine::Lu { sides: 0 }, on_host!(lu)), a)?;
    let (status, factors) =
        (lu.status.to_vec()?, Array::from_buffer(lu.matrix, [side; 2], Order::ColumnMajor)?);
    if status[0] != 0 {
        return Ok((Complex64::ZERO, f64::NEG_INFINITY));
    }
    let (mut sign, mut logarithm) = (Complex64::ONE, 0.0);
    for ((row, &pivot), element) in
        (1..).zip(&status[SolverProblem::FIRST_PIVOT..]).zip(factors.diagonal().to_vec()?)
    {
        let element = element.to_complex64();
        sign *= element.unscale(if pivot == row { element.norm() } else { -element.norm() });
        logarithm += element.norm().ln();
    }
    Ok((sign, logarithm))
}

/// The determinant. It waits for it.
#[track_caller]
pub fn det<'a, T: Element>(queue: &impl Queue, a: impl Expression<'a, 2, Item = T>) -> Result<T> {
    let (sign, logarithm) = sign_and_logarithm("det", queue, a.lazy())?;
    Ok(T::of_complex64(sign * logarithm.exp()))
}

/// The determinant's sign, or phase, and the logarithm of its magnitude: 0 and -∞ for a singular matrix. It waits.
#[track_caller]
pub fn slogdet<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<(T, T::Magnitude)> {
    let (sign, logarithm) = sign_and_logarithm("slogdet", queue, a.lazy())?;
    Ok((T::of_complex64(sign), convert(T::Magnitude::narrow(Real::of(logarithm)))))
}

/// The lower triangular `l` for which `l lᴴ = a`. It reads only the lower triangle.
#[track_caller]
pub fn cholesky<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<Matrix<T>> {
    let a = a.lazy();
    let shape = [side_of_square("cholesky", &a)?; 2];
    let factor =
        Factoring::queue(queue, SolverCall::new("cholesky", SolverRoutine::Cholesky, on_host!(cholesky)), a)?;
    let lower = triangle(by_columns(&factor.matrix, shape)?, is_lower)?;
    lower.unless_failed(factor.succeeded()?, "the matrix is not positive definite").eval_as(Order::RowMajor)
}

/// `(q, r)` for which `q r = a`, where `q` has orthonormal columns, as many as `a` has rows or columns, whichever are
/// fewer, and `r` is upper triangular.
#[track_caller]
pub fn qr<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<(Matrix<T>, Matrix<T>)> {
    let a = a.lazy();
    let [m, n] = a.shape()?;
    let qr = Factoring::queue(queue, SolverCall::new("qr", SolverRoutine::Qr, on_host!(qr)), a)?;
    let top =
        ArrayView::from_buffer(qr.matrix.slice(..)?, [m, n], Order::ColumnMajor)?.slice(0, ..m.min(n))?;
    let r = triangle(top.lazy(), |row, column| is_lower(column, row))?.eval_as(Order::RowMajor)?;
    Ok((by_columns(&qr.left, [m, m.min(n)])?.eval_as(Order::RowMajor)?, r))
}

/// A factorisation by iteration. A number that is not finite might keep that from ending, and so never reaches it.
struct Iterated<T: Element> {
    parts: Factoring<T>,
    was_finite: Array<bool, 0>,
}

impl<T: Element> Iterated<T> {
    #[track_caller]
    fn queue(queue: &impl Queue, request: SolverCall<T>, a: Lazy<T, 2>) -> Result<Self> {
        let is_finite = |element| {
            let (re, im) = T::parts(element);
            holds(|| re.is_finite() && im.is_none_or(Float::is_finite))
        };
        let was_finite = match a.shape()?.contains(&0) {
            true => Array::full(a.stream()?.device(), [], true)?,
            false => a.clone().map_as::<bool, _>(is_finite).reduce_on_device(|a, b| a & b)?,
        };
        let finite = a.map_as(move |element| select(is_finite(element), element, convert(T::zero())));
        Ok(Self { parts: Factoring::queue(queue, request, finite)?, was_finite })
    }

    #[track_caller]
    fn result<U: DeviceValue, const N: usize>(
        &self,
        buffer: &Buffer<U>,
        shape: [usize; N],
        order: Order,
    ) -> Result<Array<U, N>> {
        let part = ArrayView::from_buffer(buffer.slice(..)?, shape, order)?.lazy();
        let part =
            part.unless_failed(self.was_finite.lazy(), "the matrix has an element that is NaN or infinite");
        part.unless_failed(self.parts.succeeded()?, "the factorisation did not converge")
            .eval_as(Order::RowMajor)
    }

    #[track_caller]
    fn values(&self) -> Result<Values<T>> {
        self.result(&self.parts.values, [self.parts.values.len()], Order::RowMajor)
    }

    /// Of the matrix, or of its transpose if that is the taller one.
    #[track_caller]
    fn singular(
        name: &'static str,
        queue: &impl Queue,
        a: Lazy<T, 2>,
        vectors: bool,
        on_host: Option<HostRoutine>,
    ) -> Result<Self> {
        let ([m, n], request) = (a.shape()?, SolverCall::new(name, SolverRoutine::Svd { vectors }, on_host));
        if m >= n {
            return Self::queue(queue, request, a);
        }
        Self::queue(queue, request, a.eval()?.t().lazy())
    }

    #[track_caller]
    fn eigen(
        name: &'static str,
        queue: &impl Queue,
        a: Lazy<T, 2>,
        vectors: bool,
        on_host: Option<HostRoutine>,
    ) -> Result<Self> {
        side_of_square(name, &a)?;
        Self::queue(
            queue,
            SolverCall::new(name, SolverRoutine::Eigen { vectors }, on_host),
            triangle(a, is_lower)?,
        )
    }
}

/// `(u, s, vh)` for which `u diag(s) vh = a`, with `s` falling. It is the thin one, NumPy's `full_matrices=False`.
#[track_caller]
pub fn svd<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<(Matrix<T>, Values<T>, Matrix<T>)> {
    svd_as("svd", queue, a.lazy())
}

#[track_caller]
fn svd_as<T: Element>(
    name: &'static str,
    queue: &impl Queue,
    a: Lazy<T, 2>,
) -> Result<(Matrix<T>, Values<T>, Matrix<T>)> {
    let [m, n] = a.shape()?;
    let svd = Iterated::singular(name, queue, a, true, on_host!(svd))?;
    let Factoring { left, right, .. } = &svd.parts;
    let (u, vh, order) =
        if m >= n { (left, right, Order::ColumnMajor) } else { (right, left, Order::RowMajor) };
    Ok((svd.result(u, [m, m.min(n)], order)?, svd.values()?, svd.result(vh, [m.min(n), n], order)?))
}

/// The singular values, falling.
#[track_caller]
pub fn svdvals<'a, T: Element>(queue: &impl Queue, a: impl Expression<'a, 2, Item = T>) -> Result<Values<T>> {
    Iterated::singular("svdvals", queue, a.lazy(), false, on_host!(singular_values))?.values()
}

/// The eigenvalues of a symmetric or Hermitian matrix, rising, and a matrix with their eigenvectors as its columns. It
/// reads only the lower triangle.
#[track_caller]
pub fn eigh<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<(Values<T>, Matrix<T>)> {
    let eigen = Iterated::eigen("eigh", queue, a.lazy(), true, on_host!(eigen))?;
    Ok((
        eigen.values()?,
        eigen.result(&eigen.parts.matrix, [eigen.parts.values.len(); 2], Order::ColumnMajor)?,
    ))
}

/// The eigenvalues of [`eigh`].
#[track_caller]
pub fn eigvalsh<'a, T: Element>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
) -> Result<Values<T>> {
    Iterated::eigen("eigvalsh", queue, a.lazy(), false, on_host!(eigenvalues))?.values()
}

/// The shortest `x` that makes `a x - b` shortest. As in NumPy, a singular value counts as 0 unless it is above the
/// greatest, times the precision, times the longer side of `a`.
#[track_caller]
pub fn lstsq<'a, T: Element, const K: usize>(
    queue: &impl Queue,
    a: impl Expression<'a, 2, Item = T>,
    b: impl Expression<'a, K, Item = T>,
) -> Result<Array<T, K>> {
    let (a, b) = (a.lazy(), b.lazy());
    let [m, n] = shape_of_sides("lstsq", &a, &b).and(a.shape())?;
    let (u, values, vh) = svd_as("lstsq", queue, a)?;
    let (zero, cutoff) = (Zero::zero(), Staged::<WideMagnitude<T>>::epsilon() * Real::of(m.max(n) as f64));
    let greatest = values.view().slice(0, ..values.len().min(1))?;
    let inverses: Lazy<WideMagnitude<T>, 1> =
        values.lazy().zip_as(greatest.lazy(), move |value, greatest| {
            let [value, greatest] = [value, greatest].map(T::Magnitude::widen);
            select(|| value > greatest * cutoff, value.recip(), zero)
        });
    let scaled: Lazy<T, 2> = vh.t().conj().zip_as(inverses, |element, inverse| -> Staged<T> {
        assemble(leaves(element).into_iter().map(|part| part.binary(Binary::Mul, leaves(inverse)[0])))
    });
    let projected: Array<T, K> = multiply(queue, u.t().conj(), b)?;
    multiply(queue, scaled, projected.lazy())
}
