//! Factorisations on the CPU device, by `faer`, in double precision. Each function is a `HostRoutine`.

use std::ptr::with_exposed_provenance_mut;

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use lanework_cuda::{SolverProblem, SolverRoutine};
use num_complex::Complex64;

use super::Element;
use super::sealed::Sealed;

/// The memory of a problem.
struct HostParts<'a, T> {
    problem: &'a SolverProblem,
    matrix: &'a mut [T],
    status: &'a mut [i32],
}

/// # Safety
/// `address` is that of `len` elements, which nothing else uses while the slice lives.
unsafe fn elements<'a, T>(address: u64, len: usize) -> &'a mut [T] {
    if len == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(with_exposed_provenance_mut(address as usize), len) }
}

fn load<T: Element>(columns: &[T], rows: usize) -> Mat<T::Factored> {
    let element =
        |row: usize, column: usize| Sealed::of_complex64(columns[column * rows + row].to_complex64());
    Mat::from_fn(rows, columns.len() / rows, element)
}

/// Writes `element` of each row and column.
fn store<T: Element>(columns: &mut [T], rows: usize, element: impl Fn(usize, usize) -> Complex64) {
    columns
        .iter_mut()
        .enumerate()
        .for_each(|(at, place)| *place = T::of_complex64(element(at % rows, at / rows)));
}

fn store_matrix<T: Element>(columns: &mut [T], matrix: MatRef<T::Factored>) {
    store(columns, matrix.nrows(), |row, column| matrix[(row, column)].to_complex64());
}

impl<'a, T: Element> HostParts<'a, T> {
    /// # Safety
    /// As for a `HostRoutine`.
    unsafe fn of(problem: &'a SolverProblem) -> Self {
        let [m, n] = problem.shape;
        // SAFETY: the caller's promise.
        let (matrix, status) = unsafe {
            (elements(problem.matrix, m * n), elements(problem.status, SolverProblem::FIRST_PIVOT + m.min(n)))
        };
        Self { problem, matrix, status }
    }

    fn load(&self) -> Mat<T::Factored> {
        load(self.matrix, self.problem.shape[0])
    }

    /// The result, if there is one. Its absence is noted in the status.
    fn conclude<R, E>(&mut self, result: Result<R, E>) -> Option<R> {
        self.status[0] = result.is_err().into();
        result.ok()
    }

    fn store_values(&mut self, value: impl Fn(usize) -> Complex64) {
        let (address, len) = (self.problem.values, self.status.len() - SolverProblem::FIRST_PIVOT);
        // SAFETY: a routine that has values has so many, of the precision of its elements.
        unsafe {
            match T::DOUBLE {
                true => store(elements::<f64>(address, len), len, |at, _| value(at)),
                false => store(elements::<f32>(address, len), len, |at, _| value(at)),
            }
        }
    }
}

/// LAPACK's pivots for the order of the rows: the row, counted from 1, that is swapped with each in turn.
fn as_swaps(order: &[usize], pivots: &mut [i32]) {
    let (mut rows, mut places): (Vec<_>, Vec<_>) = (0..order.len()).map(|row| (row, row)).unzip();
    for (place, &row) in order.iter().enumerate() {
        let (other_place, other_row) = (places[row], rows[place]);
        (rows[other_place], places[other_row]) = (other_row, other_place);
        pivots[place] = other_place as i32 + 1;
    }
}

pub(super) unsafe fn lu<T: Element>(problem: &SolverProblem) {
    let n = problem.shape[0];
    let count = if let SolverRoutine::Lu { sides } = problem.routine { sides } else { 0 };
    // SAFETY: the caller's promise.
    let (parts, sides) = unsafe { (HostParts::<T>::of(problem), elements::<T>(problem.left, n * count)) };
    let lu = parts.load().partial_piv_lu();
    let either = |row, column| if row > column { lu.L() } else { lu.U() }[(row, column)].to_complex64();
    store(parts.matrix, n, either);
    parts.status[0] = (0..n).any(|row| either(row, row) == Complex64::ZERO).into();
    as_swaps(lu.P().arrays().0, &mut parts.status[SolverProblem::FIRST_PIVOT..]);
    let mut solutions = load(sides, n);
    lu.solve_in_place(solutions.as_mut());
    store_matrix(sides, solutions.as_ref());
}

pub(super) unsafe fn cholesky<T: Element>(problem: &SolverProblem) {
    // SAFETY: the caller's promise.
    let mut parts = unsafe { HostParts::<T>::of(problem) };
    if let Some(factor) = parts.conclude(parts.load().llt(Side::Lower)) {
        store_matrix(parts.matrix, factor.L());
    }
}

pub(super) unsafe fn qr<T: Element>(problem: &SolverProblem) {
    let [m, n] = problem.shape;
    // SAFETY: the caller's promise.
    let (parts, q) = unsafe { (HostParts::<T>::of(problem), elements::<T>(problem.left, m * m.min(n))) };
    let qr = parts.load().qr();
    store(parts.matrix, m, |row, column| {
        if row > column { Complex64::ZERO } else { qr.thin_R()[(row, column)].to_complex64() }
    });
    store_matrix(q, qr.compute_thin_Q().as_ref());
}

pub(super) unsafe fn svd<T: Element>(problem: &SolverProblem) {
    let [m, n] = problem.shape;
    // SAFETY: the caller's promise.
    let (mut parts, u, vh) = unsafe {
        (HostParts::<T>::of(problem), elements::<T>(problem.left, m * n), elements::<T>(problem.right, n * n))
    };
    if let Some(svd) = parts.conclude(parts.load().thin_svd()) {
        parts.store_values(|at| svd.S()[at].to_complex64());
        store_matrix(u, svd.U());
        store(vh, n, |row, column| svd.V()[(column, row)].to_complex64().conj());
    }
}

pub(super) unsafe fn singular_values<T: Element>(problem: &SolverProblem) {
    // SAFETY: the caller's promise.
    let mut parts = unsafe { HostParts::<T>::of(problem) };
    if let Some(values) = parts.conclude(parts.load().singular_values()) {
        parts.store_values(|at| values[at].into());
    }
}

pub(super) unsafe fn eigen<T: Element>(problem: &SolverProblem) {
    // SAFETY: the caller's promise.
    let mut parts = unsafe { HostParts::<T>::of(problem) };
    if let Some(eigen) = parts.conclude(parts.load().self_adjoint_eigen(Side::Lower)) {
        parts.store_values(|at| eigen.S()[at].to_complex64());
        store_matrix(parts.matrix, eigen.U());
    }
}

pub(super) unsafe fn eigenvalues<T: Element>(problem: &SolverProblem) {
    // SAFETY: the caller's promise.
    let mut parts = unsafe { HostParts::<T>::of(problem) };
    if let Some(values) = parts.conclude(parts.load().self_adjoint_eigenvalues(Side::Lower)) {
        parts.store_values(|at| values[at].into());
    }
}
