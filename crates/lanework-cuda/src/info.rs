//! What the driver says of a GPU. None of it needs a context.

use std::ffi::c_int;

use lanework_backend::{DeviceInfo, DeviceKind, Error, Limits, Rates, Result};

use crate::driver::sys::device_attribute as attribute;
use crate::driver::{Driver, call, text_in};

pub(crate) const OLDEST_CAPABILITY: u32 = 75;
const LOCAL_BYTES: u32 = 512 * 1024;
/// The first driver that takes parameter blocks of over 4 KiB.
const LARGE_PARAMETERS_VERSION: u32 = 12_010;

/// The number of GPUs, or [`Error::Unavailable`] with what is missing.
pub fn device_count() -> Result<usize> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: the pointer is to a local.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    Ok(count as usize)
}

/// Describes a GPU without opening it.
pub fn describe(ordinal: usize) -> Result<DeviceInfo> {
    let driver = Driver::get()?;
    of_device(driver, find(driver, ordinal)?)
}

pub(crate) fn find(driver: &Driver, ordinal: usize) -> Result<c_int> {
    let (count, mut device) = (device_count()?, 0);
    if ordinal >= count {
        return Err(Error::Unavailable(format!(
            "there is no CUDA device {ordinal}: the driver finds {count}"
        )));
    }
    // SAFETY: the pointer is to a local.
    unsafe { call!(driver, cuDeviceGet(&mut device, ordinal as c_int)) }?;
    Ok(device)
}

pub(crate) fn of_device(driver: &Driver, device: c_int) -> Result<DeviceInfo> {
    let get = |attribute: c_int| {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as u32)
    };
    let get_each = |[x, y, z]: [c_int; 3]| Ok([get(x)?, get(y)?, get(z)?]);
    let (mut name, mut memory_bytes) = ([0u8; 256], 0);
    // SAFETY: the pointers are to locals, and the name's length is given.
    unsafe {
        call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    }
    let name = text_in(&name);
    let capability =
        10 * get(attribute::COMPUTE_CAPABILITY_MAJOR)? + get(attribute::COMPUTE_CAPABILITY_MINOR)?;
    if capability < OLDEST_CAPABILITY {
        return Err(Error::Unavailable(format!(
            "the {name} is sm_{capability}, and Lanework needs sm_{OLDEST_CAPABILITY} (Turing) or newer"
        )));
    }
    let limits = Limits {
        multiprocessors: get(attribute::MULTIPROCESSOR_COUNT)?,
        warp_size: get(attribute::WARP_SIZE)?,
        block_threads: get(attribute::MAX_THREADS_PER_BLOCK)?,
        block: get_each(attribute::MAX_BLOCK_DIM)?,
        grid: get_each(attribute::MAX_GRID_DIM)?,
        shared_bytes: get(attribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        multiprocessor_shared_bytes: get(attribute::MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
        multiprocessor_threads: get(attribute::MAX_THREADS_PER_MULTIPROCESSOR)?,
        multiprocessor_blocks: get(attribute::MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        multiprocessor_registers: get(attribute::MAX_REGISTERS_PER_MULTIPROCESSOR)?,
        block_registers: get(attribute::MAX_REGISTERS_PER_BLOCK)?,
        local_bytes: LOCAL_BYTES,
        parameter_bytes: if driver.version >= LARGE_PARAMETERS_VERSION { 32_764 } else { 4096 },
    };
    // The clocks are in kilohertz, and the bus moves its width in bits twice in each cycle.
    let memory_kilobits = 2
        * u64::from(get(attribute::MEMORY_CLOCK_RATE)?)
        * u64::from(get(attribute::GLOBAL_MEMORY_BUS_WIDTH)?);
    let rates = Rates {
        megahertz: get(attribute::CLOCK_RATE)? / 1000,
        f32_lanes: if capability <= 80 { 64 } else { 128 },
        f64_slowdown: get(attribute::SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
        memory_gigabytes: (memory_kilobits / 8_000_000) as u32,
        has_f64_tensor_cores: capability == 90,
    };
    Ok(DeviceInfo {
        kind: DeviceKind::Cuda,
        ordinal: device as usize,
        name,
        architecture: format!("sm_{capability}"),
        memory_bytes: memory_bytes as u64,
        synchronous: false,
        limits,
        rates,
    })
}
