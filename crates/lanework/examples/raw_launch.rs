//! Adds 1,024 ones and twos on 32 × 32 threads, by calling the driver's `cuLaunchKernel` directly.

use std::error::Error;
use std::ffi::{c_int, c_uint, c_void};

use lanework::cuda;
use lanework::prelude::*;

#[kernel]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = grid::index();
    sum[i] = a[i] + b[i];
}

type Handle = *mut c_void;
type Push = unsafe extern "system" fn(Handle) -> c_int;
type Pop = unsafe extern "system" fn(*mut Handle) -> c_int;
#[rustfmt::skip]
type LaunchKernel = unsafe extern "system" fn(
    Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void,
) -> c_int;

fn succeeded(status: c_int) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("the driver returned error {status}")) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::cuda(0)?;
    let (a, b) = (device.upload(&[1.0f32; 1024])?, device.upload(&[2.0f32; 1024])?);
    let mut sum = device.zeros::<f32>(1024)?;
    let stream = device.stream()?;

    let parameters = cuda::Parameters::new(&device, Shape::blocks(32, 32), add::bind(&a, &b, &mut sum))?;
    let (context, raw_stream) = (cuda::context(&device)?, cuda::stream(&stream)?);
    let ([x, y, z], [block_x, block_y, block_z]) = (parameters.grid(), parameters.block());

    // SAFETY: the signatures are those of `cuda.h`, and `parameters` outlives the launch.
    unsafe {
        let driver = libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        let (push, pop) =
            (driver.get::<Push>(b"cuCtxPushCurrent_v2")?, driver.get::<Pop>(b"cuCtxPopCurrent_v2")?);
        let launch_kernel = driver.get::<LaunchKernel>(b"cuLaunchKernel")?;
        succeeded(push(context))?;
        let status = launch_kernel(
            parameters.function(),
            x,
            y,
            z,
            block_x,
            block_y,
            block_z,
            parameters.shared_bytes(),
            raw_stream,
            parameters.kernel_params(),
            std::ptr::null_mut(),
        );
        succeeded(pop(&mut std::ptr::null_mut()))?;
        succeeded(status)?;
    }
    stream.synchronize()?;
    parameters.check()?;

    let sum = sum.to_vec()?;
    assert_eq!(sum, [3.0; 1024]);
    println!("{device}: all {} sums are {}", sum.len(), sum[0]);
    Ok(())
}
