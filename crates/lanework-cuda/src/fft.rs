//! Fourier transforms by cuFFT. A plan has no work area of its own: each run is lent one.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock};

use lanework_backend::{Address, Result, Stream};

use crate::compile::on_large_stack;
use crate::context::Context;
use crate::toolkit::library::{Library, ToolkitLibrary, invoke};
use crate::{CudaStream, own, turns};

const WANTED: ToolkitLibrary = ToolkitLibrary {
    title: "cuFFT",
    wheel: "nvidia-cufft",
    files: if cfg!(windows) {
        ["cufft64_12.dll", "cufft64_11.dll", "cufft64_10.dll"]
    } else {
        ["libcufft.so.12", "libcufft.so.11", "libcufft.so.10"]
    },
};
const ALLOC_FAILED: c_int = 2;

static CUFFT: LazyLock<Option<Library>> = LazyLock::new(|| WANTED.find_in_turn());

/// What a transform takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FftKind {
    /// Complex numbers to as many, either way.
    Complex,
    /// Real numbers to half their spectrum.
    FromReal,
    /// Half a spectrum, which is overwritten, to real numbers.
    ToReal,
}

/// All that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FftShape {
    /// One to three lengths, none 0, of a row-major signal.
    pub lengths: Vec<usize>,
    /// How many such signals follow each other; not 0.
    pub batch: usize,
    /// What it takes and gives.
    pub kind: FftKind,
    /// Whether the numbers are `f64`.
    pub double: bool,
}

/// A plan of cuFFT's.
pub struct FftPlan {
    context: Arc<Context>,
    library: &'static Library,
    pub(crate) shape: FftShape,
    handle: c_int,
    work_bytes: usize,
}

impl FftShape {
    /// The `cufftType`, and the function that runs it.
    fn variant(&self) -> (c_int, &'static str) {
        match (self.kind, self.double) {
            (FftKind::Complex, false) => (0x29, "cufftExecC2C"),
            (FftKind::FromReal, false) => (0x2a, "cufftExecR2C"),
            (FftKind::ToReal, false) => (0x2c, "cufftExecC2R"),
            (FftKind::Complex, true) => (0x69, "cufftExecZ2Z"),
            (FftKind::FromReal, true) => (0x6a, "cufftExecD2Z"),
            (FftKind::ToReal, true) => (0x6c, "cufftExecZ2D"),
        }
    }
}

fn check(context: &Context, function: &str, status: c_int) -> Result<()> {
    context.library_status(function, status, ALLOC_FAILED)
}

impl FftPlan {
    pub(crate) fn create(context: &Arc<Context>, shape: &FftShape) -> Result<Self> {
        let missing = || WANTED.not_installed("an FFT on a CUDA device", Some(context.driver.version));
        let library = CUFFT.as_ref().ok_or_else(missing)?;
        on_large_stack(|| Self::new(context, library, shape))
    }

    fn new(context: &Arc<Context>, library: &'static Library, shape: &FftShape) -> Result<Self> {
        let (_entered, mut handle, turn) = (context.enter()?, 0, turns::for_library());
        // SAFETY: the signature is that of `cufft.h`, and the pointer is to a local.
        check(context, "cufftCreate", unsafe { invoke!(library, cufftCreate(&mut handle => *mut c_int)) })?;
        // A plan that fails is dropped, which takes a turn too.
        drop(turn);
        let mut plan =
            Self { context: context.clone(), library, shape: shape.clone(), handle, work_bytes: 0 };
        plan.make().map(|()| plan)
    }

    fn make(&mut self) -> Result<()> {
        let (library, handle, _turn) = (self.library, self.handle, turns::for_library());
        let mut lengths: Vec<i64> = self.shape.lengths.iter().map(|&length| length as i64).collect();
        // SAFETY: the signatures are those of `cufft.h`, and the pointers outlast the calls. With no layouts given,
        // the data is packed.
        unsafe {
            let status = invoke!(library, cufftSetAutoAllocation(handle => c_int, 0 => c_int));
            check(&self.context, "cufftSetAutoAllocation", status)?;
            let status = invoke!(library, cufftMakePlanMany64(
                handle => c_int, lengths.len() as c_int => c_int, lengths.as_mut_ptr() => *mut i64,
                null_mut() => *mut i64, 1 => i64, 0 => i64, null_mut() => *mut i64, 1 => i64, 0 => i64,
                self.shape.variant().0 => c_int, self.shape.batch as i64 => i64, &mut self.work_bytes => *mut usize
            ));
            check(&self.context, "cufftMakePlanMany64", status)
        }
    }

    /// The work area that a run needs.
    pub fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    /// Queues a transform, which is not normalised. `inverse` matters only between complex numbers.
    ///
    /// # Safety
    /// The three ranges are of this plan's device and sizes, apart, aligned as complex numbers, and valid until it has run.
    pub unsafe fn queue(
        &self,
        stream: &dyn Stream,
        [from, to, work]: [Address; 3],
        inverse: bool,
    ) -> Result<()> {
        let (stream, _entered) = (own::<CudaStream>(stream)?.raw(), self.context.enter()?);
        let (library, handle, run, _turn) =
            (self.library, self.handle, self.shape.variant().1, turns::for_library());
        // SAFETY: the signatures are those of `cufft.h`, and the caller vouches for the addresses.
        unsafe {
            check(
                &self.context,
                "cufftSetStream",
                invoke!(library, cufftSetStream(handle => c_int, stream => *mut c_void)),
            )?;
            if self.work_bytes > 0 {
                let status = invoke!(library, cufftSetWorkArea(handle => c_int, work => Address));
                check(&self.context, "cufftSetWorkArea", status)?;
            }
            let status = if self.shape.kind == FftKind::Complex {
                let sign = if inverse { 1 } else { -1 };
                invoke!(library, [run](handle => c_int, from => Address, to => Address, sign => c_int))
            } else {
                invoke!(library, [run](handle => c_int, from => Address, to => Address))
            };
            check(&self.context, run, status)
        }
    }
}

impl Drop for FftPlan {
    fn drop(&mut self) {
        let (handle, _turn) = (self.handle, turns::for_library());
        if let Ok(_entered) = self.context.enter() {
            // SAFETY: the plan is ours. Freeing its tables waits for the runs that read them.
            _ = unsafe { invoke!(self.library, cufftDestroy(handle => c_int)) };
        }
    }
}
