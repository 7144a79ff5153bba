//! Working while another library captures one of its streams into a graph.

use std::ffi::{c_int, c_void};

use lanework_backend::Result;

use crate::CudaDevice;
use crate::context::call_in;
use crate::driver::sys::Handle;

/// `CU_STREAM_CAPTURE_MODE_RELAXED`
const RELAXED: c_int = 2;

impl CudaDevice {
    /// Whether a stream is being captured.
    ///
    /// # Safety
    /// `stream` is a live `CUstream`.
    pub unsafe fn is_capturing(&self, stream: *mut c_void) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the caller's promise, and the pointer is to a local.
        unsafe { call_in!(self.context, cuStreamIsCapturing(Handle(stream), &mut status)) }?;
        Ok(status != 0)
    }

    /// Runs `work`, which may allocate, and wait for streams that are not captured. A capture forbids that otherwise.
    pub fn beside_capture<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let mut mode = RELAXED;
        // SAFETY: the pointer is to a local.
        let mut exchange = || unsafe { call_in!(self.context, cuThreadExchangeStreamCaptureMode(&mut mode)) };
        exchange()?;
        let outcome = work();
        exchange().map(|()| outcome)
    }
}
