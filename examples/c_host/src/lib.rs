//! A Rust library that a C program calls with its own CUDA context and pointers. The `Makefile` builds both.

use std::ffi::{c_int, c_void};

use lanework::{cuda, prelude::*};

#[kernel]
fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    c[i] = alpha * a[i] + b[i];
}

/// See `saxpy.h`.
#[repr(C)]
pub struct Job {
    context: *mut c_void,
    alpha: f32,
    a: *mut f32,
    b: *mut f32,
    c: *mut f32,
    length: usize,
}

/// Computes `c = alpha * a + b`. It gives 0, or prints the error and gives 1.
///
/// # Safety
/// The context is null or alive. The three arrays are distinct, have that length, and are left alone meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn run_saxpy(job: &Job) -> c_int {
    let run = || {
        // SAFETY: the caller's promise; all that is adopted is dropped before this returns.
        let (device, [a, b, c]) = unsafe {
            let device =
                if job.context.is_null() { Device::cpu() } else { cuda::adopt_context(job.context) }?;
            let buffers = [job.a, job.b, job.c].map(|pointer| Buffer::adopt(&device, pointer, job.length));
            (device, buffers)
        };
        saxpy::launch(&device, job.length, job.alpha, &a?, &b?, &mut c?)?;
        device.synchronize()
    };
    run().inspect_err(|error| eprintln!("saxpy: {error}")).is_err().into()
}
