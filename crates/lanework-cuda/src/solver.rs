//! Dense factorisations by cuSOLVER.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, LazyLock};

use lanework_backend::{Address, Command, Error, Event, Result, Stream};

use crate::blas::type_letter;
use crate::compile::on_large_stack;
use crate::context::Context;
use crate::driver::sys::Handle;
use crate::event::CudaEvent;
use crate::toolkit::library::{Library, ToolkitLibrary, invoke};
use crate::{CudaStream, own, turns};

const WANTED: ToolkitLibrary = ToolkitLibrary {
    title: "cuSOLVER",
    wheel: "nvidia-cusolver",
    files: if cfg!(windows) {
        ["cusolver64_12.dll", "cusolver64_11.dll", "cusolver64_11.dll"]
    } else {
        ["libcusolver.so.12", "libcusolver.so.11", "libcusolver.so.11"]
    },
};
const ALLOC_FAILED: c_int = 2;
/// `CUBLAS_FILL_MODE_LOWER`.
const LOWER: c_int = 0;
/// `CUBLAS_OP_N`.
const AS_IT_IS: c_int = 0;

static CUSOLVER: LazyLock<Option<Library>> = LazyLock::new(|| WANTED.find_in_turn());

/// What is done to a matrix of `m` rows and `n` columns, of which the lesser is `k`. Each overwrites the matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SolverRoutine {
    /// The matrix becomes `L` and `U`. `left` has `sides` right-hand sides, which become their solutions.
    Lu {
        /// The columns of `left`; may be 0.
        sides: usize,
    },
    /// The lower triangle becomes its factor.
    Cholesky,
    /// The upper triangle becomes `R`, and `left` gets `Q`, of `m` by `k`. `right` is room for `k` elements.
    Qr,
    /// For `m >= n`: the singular values, falling.
    Svd {
        /// Whether `left` gets `U`, of `m` by `n`, and `right` the adjoint of `V`.
        vectors: bool,
    },
    /// The eigenvalues, rising, of the Hermitian matrix that has this lower triangle.
    Eigen {
        /// Whether the matrix becomes the eigenvectors.
        vectors: bool,
    },
}

/// A factorisation in LAPACK's terms. Each matrix is packed, by columns, and no length is 0.
#[derive(Clone, Copy, Debug)]
pub struct SolverProblem {
    /// What is done.
    pub routine: SolverRoutine,
    /// The rows and the columns of the matrix.
    pub shape: [usize; 2],
    /// Whether the numbers are `f64`.
    pub double: bool,
    /// Whether they are complex.
    pub complex: bool,
    /// The matrix.
    pub matrix: Address,
    /// See [`SolverRoutine`].
    pub left: Address,
    /// See [`SolverRoutine`].
    pub right: Address,
    /// `k` real numbers, for a routine that has values.
    pub values: Address,
    /// Some `i32`s: the first is 0 after a success, and from [`Self::FIRST_PIVOT`] on are `k` rows, counted from 1,
    /// that were swapped with each row in turn.
    pub status: Address,
}

/// A device's handle of cuSOLVER.
pub struct Solver {
    context: Arc<Context>,
    library: &'static Library,
    handle: Handle,
    /// The handle has memory of its own, so its work on one stream must end before that on another starts.
    last_work: Box<dyn Event>,
}

impl SolverProblem {
    /// Where the pivots start in [`status`](Self::status).
    pub const FIRST_PIVOT: usize = 2;

    fn element_bytes(&self) -> usize {
        4 << (usize::from(self.double) + usize::from(self.complex))
    }

    /// The name of the function for its numbers.
    fn function(&self, real: &str, complex: &str) -> String {
        let letter = type_letter(self.double, self.complex);
        format!("cusolverDn{letter}{}", if self.complex { complex } else { real })
    }

    /// `m`, `n`, `k`, and the right-hand sides.
    fn lengths(&self) -> Result<[c_int; 4]> {
        let ([m, n], most) = (self.shape, c_int::MAX);
        let sides = if let SolverRoutine::Lu { sides } = self.routine { sides } else { 0 };
        if m.saturating_mul(n.max(sides)) > most as usize {
            let columns = n.max(sides);
            return Err(Error::Limit(format!(
                "a matrix is {m} by {columns}, and cuSOLVER takes at most {most} elements"
            )));
        }
        Ok([m, n, m.min(n), sides].map(|length| length as c_int))
    }
}

/// Calls the function of `$solver` that has one of two names for a problem's numbers, with the handle first.
macro_rules! call {
    ($solver:ident, $problem:ident, $real:literal | $complex:literal ($($argument:expr => $ty:ty),*)) => {{
        let name = $problem.function($real, $complex);
        let status = invoke!($solver.library, [name]($solver.handle => Handle, $($argument => $ty),*));
        $solver.context.library_status(&name, status, ALLOC_FAILED)
    }};
    ($solver:ident, $problem:ident, $name:literal $arguments:tt) => {
        call!($solver, $problem, $name | $name $arguments)
    };
}

impl Solver {
    pub(crate) fn start(context: &Arc<Context>) -> Result<Self> {
        let missing =
            || WANTED.not_installed("a factorisation on a CUDA device", Some(context.driver.version));
        let library = CUSOLVER.as_ref().ok_or_else(missing)?;
        let last_work = Box::new(CudaEvent::create(context, false)?);
        let handle = on_large_stack(|| {
            let (_entered, mut handle, _turn) = (context.enter()?, Handle::default(), turns::for_library());
            // SAFETY: the signature is that of `cusolverDn.h`, and the pointer is to a local.
            let status = unsafe { invoke!(library, cusolverDnCreate(&mut handle => *mut Handle)) };
            context.library_status("cusolverDnCreate", status, ALLOC_FAILED).map(|()| handle)
        })?;
        Ok(Self { context: context.clone(), library, handle, last_work })
    }

    /// The work area that a problem needs.
    pub fn work_bytes(&self, problem: &SolverProblem) -> Result<usize> {
        let (&SolverProblem { matrix, left, right, values, .. }, [m, n, k, _]) =
            (problem, problem.lengths()?);
        let (_entered, _turn, mut sizes) = (self.context.enter()?, turns::for_library(), [0; 2]);
        let [size, second_size] = sizes.each_mut().map(std::ptr::from_mut);
        // SAFETY: the signatures are those of `cusolverDn.h`. These functions write only the sizes, which are locals.
        unsafe {
            match problem.routine {
                SolverRoutine::Lu { .. } => call!(self, problem, "getrf_bufferSize"(
                    m => c_int, n => c_int, matrix => Address, m => c_int, size => *mut c_int
                )),
                SolverRoutine::Cholesky => call!(self, problem, "potrf_bufferSize"(
                    LOWER => c_int, n => c_int, matrix => Address, m => c_int, size => *mut c_int
                )),
                SolverRoutine::Qr => call!(self, problem, "geqrf_bufferSize"(
                    m => c_int, n => c_int, matrix => Address, m => c_int, size => *mut c_int
                ))
                .and(call!(self, problem, "orgqr_bufferSize" | "ungqr_bufferSize"(
                    m => c_int, k => c_int, k => c_int, left => Address, m => c_int, right => Address,
                    second_size => *mut c_int
                ))),
                SolverRoutine::Svd { .. } => {
                    call!(self, problem, "gesvd_bufferSize"(m => c_int, n => c_int, size => *mut c_int))
                }
                SolverRoutine::Eigen { vectors } => {
                    call!(self, problem, "syevd_bufferSize" | "heevd_bufferSize"(
                        vectors.into() => c_int, LOWER => c_int, n => c_int, matrix => Address, m => c_int,
                        values => Address, size => *mut c_int
                    ))
                }
            }
        }?;
        let [Ok(first), Ok(second)] = sizes.map(usize::try_from) else {
            return Err(Error::Limit(format!(
                "a matrix of {m} by {n} needs a larger work area than cuSOLVER can name"
            )));
        };
        Ok(first.max(second).max(1) * problem.element_bytes())
    }

    /// Queues a problem. Some routines wait for the stream.
    ///
    /// # Safety
    /// Its ranges and `work`, which has [`work_bytes`](Self::work_bytes), are of this device and of their sizes, apart,
    /// and valid until it has run.
    pub unsafe fn queue(
        &self,
        stream: &dyn Stream,
        problem: &SolverProblem,
        work: (Address, usize),
    ) -> Result<()> {
        let (raw, _entered, _turn) =
            (own::<CudaStream>(stream)?.raw(), self.context.enter()?, turns::for_library());
        // SAFETY: the signature is that of `cusolverDn.h`.
        let status =
            unsafe { invoke!(self.library, cusolverDnSetStream(self.handle => Handle, raw => *mut c_void)) };
        self.context.library_status("cusolverDnSetStream", status, ALLOC_FAILED)?;
        stream.wait(&*self.last_work)?;
        // SAFETY: the caller's promise.
        unsafe { self.call_routine(stream, problem, work) }.and(stream.record(&*self.last_work))
    }

    /// # Safety
    /// As for [`queue`](Self::queue), with the context current and the stream chosen.
    unsafe fn call_routine(
        &self,
        stream: &dyn Stream,
        problem: &SolverProblem,
        (work, bytes): (Address, usize),
    ) -> Result<()> {
        let (&SolverProblem { matrix, left, right, values, status, .. }, [m, n, k, sides]) =
            (problem, problem.lengths()?);
        let room = (bytes / problem.element_bytes()) as c_int;
        // A routine's second step can fail only by a bad argument, and must not hide the status of its first.
        let [second_status, pivots] =
            [1, SolverProblem::FIRST_PIVOT].map(|place| status + 4 * place as Address);
        // SAFETY: the signatures are those of `cusolverDn.h`, and the caller vouches for the addresses.
        unsafe {
            match problem.routine {
                SolverRoutine::Lu { .. } => {
                    call!(self, problem, "getrf"(
                        m => c_int, n => c_int, matrix => Address, m => c_int, work => Address, pivots => Address,
                        status => Address
                    ))?;
                    if sides == 0 {
                        return Ok(());
                    }
                    call!(self, problem, "getrs"(
                        AS_IT_IS => c_int, n => c_int, sides => c_int, matrix => Address, m => c_int, pivots => Address,
                        left => Address, m => c_int, second_status => Address
                    ))
                }
                SolverRoutine::Cholesky => call!(self, problem, "potrf"(
                    LOWER => c_int, n => c_int, matrix => Address, m => c_int, work => Address, room => c_int,
                    status => Address
                )),
                SolverRoutine::Qr => {
                    call!(self, problem, "geqrf"(
                        m => c_int, n => c_int, matrix => Address, m => c_int, right => Address, work => Address,
                        room => c_int, status => Address
                    ))?;
                    let bytes = m as usize * k as usize * problem.element_bytes();
                    stream.submit(&Command::Copy { to: left, from: matrix, bytes })?;
                    call!(self, problem, "orgqr" | "ungqr"(
                        m => c_int, k => c_int, k => c_int, left => Address, m => c_int, right => Address,
                        work => Address, room => c_int, second_status => Address
                    ))
                }
                SolverRoutine::Svd { vectors } => {
                    let job = if vectors { b'S' } else { b'N' } as i8;
                    call!(self, problem, "gesvd"(
                        job => i8, job => i8, m => c_int, n => c_int, matrix => Address, m => c_int, values => Address,
                        left => Address, m => c_int, right => Address, n => c_int, work => Address, room => c_int,
                        0 => Address, status => Address
                    ))
                }
                SolverRoutine::Eigen { vectors } => call!(self, problem, "syevd" | "heevd"(
                    vectors.into() => c_int, LOWER => c_int, n => c_int, matrix => Address, m => c_int,
                    values => Address, work => Address, room => c_int, status => Address
                )),
            }
        }
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        let _turn = turns::for_library();
        // SAFETY: the signature is that of `cusolverDn.h`, and the handle is ours.
        unsafe {
            if let Ok(destroy) = self.library.symbols.get(b"cusolverDnDestroy") {
                self.context.release::<Handle>(*destroy, self.handle);
            }
        }
    }
}
