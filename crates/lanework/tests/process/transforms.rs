//! Fourier transforms under a cap on the pool, which other tests must not share.

use lanework::num_complex::Complex32;
use lanework::prelude::*;
use lanework::{ErrorKind, fft};

use crate::{child, on_cpu_and_cuda, output};

on_cpu_and_cuda!(work_areas_come_from_the_pool_and_go_back);

fn transform_under_a_cap() -> lanework::Result<()> {
    let device = Device::best()?;
    let length = if device.kind() == lanework::DeviceKind::Cuda { 1 << 21 } else { 1 << 10 };
    let transform =
        |length| fft::forward(&device, &Array::<Complex32, 1>::zeros(&device, [length])?)?.to_vec();
    // Room for the signal, the spectrum and the work area of any one length, but not for those of all.
    device.set_memory_limit(Some(256 * length))?;
    for length in length - 8..length + 8 {
        assert_eq!(transform(length)?.len(), length);
    }
    let peak = device.memory()?.peak;
    for _ in 0..4 {
        transform(length + 1)?;
    }
    assert_eq!(device.memory()?.peak, peak);
    device.set_memory_limit(Some(12 * length))?;
    assert_eq!(transform(length).unwrap_err().kind(), ErrorKind::OutOfMemory);
    device.trim()?;
    let usage = device.memory()?;
    assert_eq!((usage.used, usage.cached), (0, 0));
    Ok(())
}

fn work_areas_come_from_the_pool_and_go_back(device: &str) {
    output(child(transform_under_a_cap)().env("LANEWORK_DEVICE", device));
}
