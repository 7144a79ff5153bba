//! Buffers, copies and the pool.

use super::fails;
use super::kernels::{add, fill, pick, twice};
use super::simulated::Simulated;
use crate::ErrorKind::{Fault, InvalidArgument, InvalidValue, OutOfMemory};
use crate::prelude::*;
use crate::{Device, Result};

on_every_device!(
    every_size_goes_there_and_back,
    padding_is_zero_and_values_are_checked,
    ranges_and_lengths_are_checked,
    a_drop_frees_at_once,
    a_shortage_names_who_holds_the_memory,
    buffers_move_between_devices,
);

const MEBIBYTE: usize = 1 << 20;

fn every_size_goes_there_and_back(device: &Device) -> Result<()> {
    let mut bytes = vec![0u8; 17 * MEBIBYTE + 5];
    fastrand::Rng::with_seed(3).fill(&mut bytes);
    for length in [0, 1, 257, 65_536, 65_537, 2 * MEBIBYTE, 2 * MEBIBYTE + 1, bytes.len()] {
        let buffer = device.upload(&bytes[..length])?;
        assert!(buffer.to_vec()? == bytes[..length], "{length} bytes");
        let mut tail = vec![0; length - length / 3];
        buffer.slice(length / 3..)?.read_into(&mut tail)?;
        assert!(tail == bytes[length / 3..length], "{length} bytes");
        drop(buffer);
        assert!(device.zeros::<u8>(length)?.to_vec()? == vec![0; length], "{length} bytes");
    }
    assert_eq!(device.upload(&[(); 3])?.slice(1..)?.to_vec()?, [(); 2]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
#[repr(C)]
struct Padded {
    flag: bool,
    count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
#[repr(u8)]
enum Spin {
    Up = 1,
    Down = 2,
}

/// The same memory as another type, as foreign code could see it.
fn reinterpret<T: DeviceValue, U: DeviceValue>(buffer: &crate::Buffer<T>) -> Result<crate::Buffer<U>> {
    buffer.device().synchronize()?;
    // SAFETY: each test uses one of the two at a time, and keeps the owner for longer.
    unsafe { buffer.device().adopt_buffer(buffer.span().address(), buffer.span().bytes / size_of::<U>()) }
}

fn padding_is_zero_and_values_are_checked(device: &Device) -> Result<()> {
    drop(device.upload(&[u8::MAX; 8])?);
    let (stream, value) = (device.stream()?, Padded { flag: true, count: 7 });
    let mut padded = device.upload(&[value])?;
    assert_eq!(padded.to_vec()?, [value]);
    assert_eq!(reinterpret::<_, u8>(&padded)?.to_vec()?, [1, 0, 0, 0, 7, 0, 0, 0]);
    let mut host = device.pinned(1)?;
    host[0] = Padded { flag: false, count: 9 };
    stream.upload_async(host, &mut padded)?.wait()?;
    assert_eq!(reinterpret::<_, u8>(&padded)?.to_vec()?, [0, 0, 0, 0, 9, 0, 0, 0]);

    let bytes = device.upload(&[1u8, 0, 2])?;
    let flags = reinterpret::<_, bool>(&bytes)?;
    fails(flags.to_vec(), InvalidValue, &["element 2", "bool"]);
    fails(flags.read_into(&mut [false; 3]), InvalidValue, &["element 2"]);
    fails(stream.download_async(&flags, device.pinned(3)?)?.wait(), InvalidValue, &["element 2"]);
    fails(device.zeros::<Spin>(1), InvalidArgument, &["Spin"]);
    fails(device.allocate::<Spin>(1), InvalidArgument, &["Spin"]);
    assert_eq!(device.upload(&[Spin::Down, Spin::Up])?.to_vec()?, [Spin::Down, Spin::Up]);
    Ok(())
}

fn ranges_and_lengths_are_checked(device: &Device) -> Result<()> {
    let mut buffer = device.upload(&[1u32, 2, 3])?;
    fails(buffer.slice(1..4), InvalidArgument, &["1..4", "3 elements"]);
    fails(buffer.slice(..=usize::MAX), InvalidArgument, &[]);
    fails(buffer.slice(4..), InvalidArgument, &[]);
    fails(buffer.split_at_mut(4), InvalidArgument, &[]);
    fails(buffer.write(&[1]), InvalidArgument, &["1", "3"]);
    fails(buffer.read_into(&mut [0; 4]), InvalidArgument, &["3", "4"]);
    fails(device.copy(&device.zeros(2)?, &mut buffer), InvalidArgument, &["2", "3"]);
    fails(device.zeros::<u64>(usize::MAX / 4), OutOfMemory, &["u64"]);
    fails(device.zeros::<u8>(usize::MAX), OutOfMemory, &[]);
    fails(device.zeros::<u8>(1 << 50), OutOfMemory, &["1 PiB"]);
    device.default_stream().zero(&mut buffer.slice_mut(1..2)?)?;
    assert_eq!((buffer.to_vec()?, buffer.slice(3..)?.to_vec()?), (vec![1, 0, 3], vec![]));
    Ok(())
}

fn a_drop_frees_at_once(device: &Device) -> Result<()> {
    let usage =
        || device.memory().map(|usage| [usage.used, usage.cached, usage.peak].map(|bytes| bytes / MEBIBYTE));
    let kept = device.zeros::<u8>(2 * MEBIBYTE)?;
    for _ in 0..50 {
        fill::launch(device, 16, 1, &mut device.allocate(MEBIBYTE / 4)?)?;
    }
    assert_eq!(usage()?, [2, 1, 3]);
    drop(kept);
    assert_eq!(usage()?, [0, 3, 3]);
    device.trim()?;
    assert_eq!(usage()?, [0, 0, 3]);
    Ok(())
}

fn a_shortage_names_who_holds_the_memory(device: &Device) -> Result<()> {
    device.set_memory_limit(Some(8 * MEBIBYTE))?;
    drop(device.zeros::<u8>(7 * MEBIBYTE)?);
    let (large, line) = (device.zeros::<u8>(4 * MEBIBYTE)?, line!());
    let small: Vec<_> = (0..3).map(|_| device.zeros::<u8>(MEBIBYTE)).collect::<Result<_>>()?;
    let site = format!("4 MiB in 1 buffer allocated at {}:{line}", file!());
    let words = ["cannot allocate 2 MiB", "holds 7 MiB", "limit of 8 MiB", &site, "3 MiB in 3 buffers"];
    fails(device.zeros::<u8>(2 * MEBIBYTE), OutOfMemory, &words);

    assert_eq!(device.upload(&[5u8])?.to_vec()?, [5]);
    device.set_memory_limit(Some(MEBIBYTE))?;
    drop((large, small));
    assert!(device.memory()?.cached <= MEBIBYTE);
    device.set_memory_limit(None)?;
    device.zeros::<u8>(9 * MEBIBYTE).map(drop)
}

fn buffers_move_between_devices(device: &Device) -> Result<()> {
    let twin = Device::from_backend(device.backend().clone())?;
    for other in [&Device::cpu()?, &twin] {
        let (mut here, mut there) = (device.upload(&[0u32, 1, 2])?, other.zeros(3)?);
        add::launch(device, 3, 1, &mut here)?;
        other.copy(&here, &mut there)?;
        add::launch(other, 3, 10, &mut there)?;
        device.stream()?.copy(&there.slice(1..)?, &mut here.slice_mut(..2)?)?;
        assert_eq!((here.to_vec()?, there.to_vec()?), (vec![12, 13, 3], vec![11, 12, 13]));

        fails(
            twice::launch(device, 3, &there, &mut here),
            InvalidArgument,
            &["`from`", "`twice`", &other.to_string()],
        );
        fails(device.copy(&here, &mut there), InvalidArgument, &["destination"]);
        fails(device.stream()?.download_async(&here, other.pinned(3)?), InvalidArgument, &["pinned"]);
        pick::launch(device, 3, 5, &device.zeros(1)?, &mut here)?;
        fails(other.copy(&here, &mut there), Fault, &["`pick`"]);
    }
    Ok(())
}

#[test]
#[ignore = "needs two CUDA devices"]
fn two_cuda_devices_copy_directly() -> Result<()> {
    let (first, second) = (Device::cuda(0)?, Device::cuda(1)?);
    let mut arrived = second.zeros(3)?;
    second.copy(&first.upload(&[1u32, 2, 3])?, &mut arrived)?;
    assert_eq!(arrived.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_full_device_gets_the_cache_back_once_its_work_has_run() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        simulated.machine().capacity = 10 * MEBIBYTE;
        for mebibytes in [6, 5, 7, 4, 9] {
            fill::launch(&device.stream()?, 8, 1, &mut device.allocate(mebibytes * MEBIBYTE / 4)?)?;
        }
        // Rounded up as usual, this would not fit.
        device.allocate::<u8>(10 * MEBIBYTE - 4096)?;
        fails(device.allocate::<u8>(11 * MEBIBYTE), OutOfMemory, &["11 MiB"]);
        assert!(simulated.machine().device_bytes() < 4096);
        Ok(())
    })
}

#[test]
fn what_a_full_device_keeps_for_itself_is_freed_last() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        simulated.machine().capacity = 10 * MEBIBYTE;
        simulated.machine().kept = 10 * MEBIBYTE;
        device.allocate::<u8>(6 * MEBIBYTE)?;
        device.allocate::<u8>(8 * MEBIBYTE)?;
        assert_eq!(simulated.machine().kept, 10 * MEBIBYTE);
        device.allocate::<u8>(16 * MEBIBYTE).map(drop)
    })
}

#[test]
fn the_cache_does_not_grow_with_ever_new_sizes() -> Result<()> {
    let device = Device::from_backend(lanework_cpu::open().unwrap())?;
    for mebibytes in (8..128).step_by(4) {
        device.allocate::<u8>(mebibytes * MEBIBYTE)?;
        assert!(device.memory()?.cached <= (256 + 128) * MEBIBYTE);
    }
    Ok(())
}
