//! Fourier transforms and matrix products: under a cap on the pool, and as the first calls of a process.

use lanework::num_complex::Complex32;
use lanework::prelude::*;
use lanework::{ErrorKind, fft, linalg};

use crate::{child, on_cpu_and_cuda, output};

on_cpu_and_cuda!(work_areas_come_from_the_pool_and_go_back, first_calls_race_on_small_stacks);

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

fn transform_and_multiply_at_once() -> lanework::Result<()> {
    let device = &Device::best()?;
    let work = |n: usize| -> lanework::Result<()> {
        if n.is_multiple_of(2) {
            let ones = Array::upload(device, [n, n], &vec![1.0f32; n * n])?;
            assert_eq!(linalg::matmul(device, &ones, &ones)?.to_vec()?, vec![n as f32; n * n]);
        }
        let ones = Array::upload(device, [n], &vec![Complex32::ONE; n])?;
        assert!((fft::forward(device, &ones)?.to_vec()?[0].re - n as f32).abs() < 1e-3);
        Ok(())
    };
    std::thread::scope(|scope| {
        let start =
            |n| std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, move || work(n));
        (34..42)
            .map(start)
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|thread| thread.unwrap().join().unwrap())
    })
}

fn first_calls_race_on_small_stacks(device: &str) {
    output(child(transform_and_multiply_at_once)().env("LANEWORK_DEVICE", device));
}
