//! The memory of one factorisation, and the library that each device does it with.

use lanework_cuda::{SolverProblem, SolverRoutine};
use lanework_stage::value::Compares;

use super::Element;
use crate::runtime::{LibraryQueue, Mode, Span, cuda};
use crate::{ArrayView, Buffer, DeviceKind, Error, ErrorKind, Expression, Lazy, Order, Queue, Result, Val};

/// Does a problem in the host's memory. Only those that a program calls are compiled.
///
/// # Safety
/// The addresses are those of memory of the problem's sizes, which nothing else uses meanwhile.
pub(super) type HostRoutine = unsafe fn(&SolverProblem);

/// The [`HostRoutine`] of a name, for elements of `T`, if the feature `faer` is on.
macro_rules! on_host {
    ($name:ident) => {{
        #[cfg(feature = "faer")]
        let routine = Some(super::host_factoring::$name::<T> as super::factoring::HostRoutine);
        #[cfg(not(feature = "faer"))]
        let routine = None;
        routine
    }};
}
pub(super) use on_host;

/// The parts of a [`SolverProblem`], once it is queued.
pub(super) struct Factoring<T: Element> {
    pub matrix: Buffer<T>,
    pub left: Buffer<T>,
    pub right: Buffer<T>,
    pub values: Buffer<T::Magnitude>,
    pub status: Buffer<i32>,
}

/// What a factorisation is asked for.
pub(super) struct SolverCall<T> {
    /// The user's name for it.
    pub name: &'static str,
    pub routine: SolverRoutine,
    pub on_host: Option<HostRoutine>,
    /// The right-hand sides, by columns.
    pub sides: Option<Buffer<T>>,
}

impl<T> SolverCall<T> {
    pub fn new(name: &'static str, routine: SolverRoutine, on_host: Option<HostRoutine>) -> Self {
        Self { name, routine, on_host, sides: None }
    }
}

fn lacking(queue: LibraryQueue, name: &str) -> Error {
    let (device, feature) = (queue.device(), "the feature `faer` of the crate `lanework`");
    match device.kind() {
        DeviceKind::Cpu => {
            Error::new(ErrorKind::Unavailable, format!("`{name}` on {device} needs {feature}"))
        }
        _ => Error::new(
            ErrorKind::Unsupported,
            format!(
                "{device} has no `{name}`; turn on {feature}, and copy the arrays with `to_device(&Device::cpu()?)`"
            ),
        ),
    }
}

impl<T: Element> Factoring<T> {
    #[track_caller]
    pub fn queue(queue: &impl Queue, request: SolverCall<T>, matrix: Lazy<T, 2>) -> Result<Self> {
        let SolverCall { name, routine, on_host, sides } = request;
        let (shape @ [m, n], matrix) = (matrix.shape()?, matrix.packed([1, 0])?);
        let inputs: Vec<_> = sides.iter().chain([&matrix]).map(Buffer::span).collect();
        let (queue, k) = (LibraryQueue::new(queue, name, &inputs)?, m.min(n));
        let on_host = match queue.device().kind() {
            DeviceKind::Cuda => None,
            kind => Some(on_host.filter(|_| kind == DeviceKind::Cpu).ok_or_else(|| lacking(queue, name))?),
        };
        let [left, right, values] = match routine {
            SolverRoutine::Lu { .. } | SolverRoutine::Cholesky => [0; 3],
            SolverRoutine::Qr => [m * k, k, 0],
            SolverRoutine::Svd { vectors: true } => [m * k, k * n, k],
            SolverRoutine::Svd { vectors: false } | SolverRoutine::Eigen { .. } => [0, 0, k],
        };
        let (left, left_mode) = match sides {
            Some(sides) => (sides, Mode::Update),
            None => (queue.allocate(left)?, Mode::Overwrite),
        };
        let status = queue.device().zeros(SolverProblem::FIRST_PIVOT + k)?;
        let parts =
            Self { matrix, left, right: queue.allocate(right)?, values: queue.allocate(values)?, status };
        let accesses = [
            (parts.matrix.span(), Mode::Update),
            (parts.left.span(), left_mode),
            (parts.right.span(), Mode::Overwrite),
            (parts.values.span(), Mode::Overwrite),
            (parts.status.span(), Mode::Update),
        ];
        let [matrix, left, right, values, status] = accesses.map(|(span, _)| span.address());
        let problem = SolverProblem {
            routine,
            shape,
            double: T::DOUBLE,
            complex: T::COMPLEX,
            matrix,
            left,
            right,
            values,
            status,
        };
        match on_host {
            _ if k == 0 => {}
            Some(routine) => queue.submit(&accesses, move |_| {
                // SAFETY: the device's memory is the host's, and these buffers are new.
                unsafe { routine(&problem) };
                Ok(())
            })?,
            None => by_cusolver(queue, problem, &accesses)?,
        }
        Ok(parts)
    }

    pub fn succeeded(&self) -> Result<Lazy<'_, bool, 0>> {
        let status = ArrayView::from_buffer(self.status.slice(..1)?, [], Order::RowMajor)?;
        Ok(status.map(|status: Val<i32>| status.equals(0.into())))
    }
}

#[track_caller]
fn by_cusolver(queue: LibraryQueue, problem: SolverProblem, accesses: &[(Span, Mode)]) -> Result<()> {
    let gpu = cuda::backend(queue.device())?;
    let solver = queue.prepare(|| gpu.solver())?;
    let work = queue.allocate::<u8>(queue.prepare(|| solver.work_bytes(&problem))?)?;
    let (accesses, area) =
        ([accesses, &[(work.span(), Mode::Overwrite)]].concat(), (work.span().address(), work.len()));
    // SAFETY: the buffers are new and have the problem's sizes, and the queue keeps them until it has run.
    queue.submit(&accesses, move |stream| unsafe { solver.queue(stream, &problem, area) })
}
