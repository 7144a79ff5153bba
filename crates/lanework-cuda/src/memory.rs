//! What the driver knows about an address.

use std::ffi::{c_int, c_uint, c_void};

use lanework_backend::{Address, Error, Result};

use crate::CudaDevice;
use crate::context::{self, Context};
use crate::driver::sys::{self, Handle, pointer_attribute as attribute};
use crate::driver::{Driver, call};

/// All zeros for an address that the driver does not know.
#[derive(Default)]
struct PointerFacts {
    memory_type: c_uint,
    managed: c_uint,
    device: c_int,
    /// Null for memory from a pool or mapped by hand, which every context of its device may use.
    context: Handle,
    start: Address,
    bytes: usize,
}

/// # Safety
/// Each place has the type of its attribute.
unsafe fn query<const N: usize>(
    driver: &Driver,
    address: Address,
    queries: [(c_int, *mut c_void); N],
) -> Result<()> {
    let (names, places) = (queries.map(|query| query.0), queries.map(|query| query.1));
    // SAFETY: the caller's promise.
    unsafe { call!(driver, cuPointerGetAttributes(N as c_uint, names.as_ptr(), places.as_ptr(), address)) }
}

/// This needs no context.
fn allocation_at(driver: &Driver, address: Address) -> Result<PointerFacts> {
    let mut found = PointerFacts::default();
    let queries: [(c_int, *mut c_void); 6] = [
        (attribute::MEMORY_TYPE, (&raw mut found.memory_type).cast()),
        (attribute::IS_MANAGED, (&raw mut found.managed).cast()),
        (attribute::DEVICE_ORDINAL, (&raw mut found.device).cast()),
        (attribute::CONTEXT, (&raw mut found.context).cast()),
        (attribute::RANGE_START_ADDR, (&raw mut found.start).cast()),
        (attribute::RANGE_SIZE, (&raw mut found.bytes).cast()),
    ];
    // SAFETY: each place has the type of its attribute.
    unsafe { query(driver, address, queries) }.map(|()| found)
}

/// The GPU that has the memory at an address. If none has, as for an empty array, it is that of the calling thread's
/// context, or else the first. No GPU is opened for this.
pub fn ordinal_at(address: Address) -> Result<usize> {
    let (driver, mut current) = (Driver::get()?, 0);
    let found = if address == 0 { PointerFacts::default() } else { allocation_at(driver, address)? };
    if found.memory_type != 0 && found.device >= 0 {
        return Ok(found.device as usize);
    }
    if !context::current(driver)?.0.is_null() {
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuCtxGetDevice(&mut current)) }?;
    }
    Ok(current as usize)
}

impl CudaDevice {
    /// Checks, as far as the driver can tell, that kernels of this device may use a range of addresses.
    pub fn check_range(&self, address: Address, bytes: usize) -> Result<()> {
        let found = self.context.enter().and_then(|_entered| allocation_at(self.context.driver, address))?;
        judge(&self.context, &found, found.managed == 0, address, bytes)
    }

    /// As [`check_range`](Self::check_range), but page-locked host memory passes if it is mapped into the context at
    /// this address.
    pub fn check_reachable(&self, address: Address, bytes: usize) -> Result<()> {
        let (driver, _entered, mut mapped) = (self.context.driver, self.context.enter()?, 0 as Address);
        let found = allocation_at(driver, address)?;
        if found.memory_type == sys::MEMORYTYPE_HOST {
            // SAFETY: the attribute is an address.
            unsafe { query(driver, address, [(attribute::DEVICE_POINTER, (&raw mut mapped).cast())]) }?;
        }
        judge(&self.context, &found, found.managed == 0 && mapped != address, address, bytes)
    }
}

/// Memory that is `bound` serves only its own device and context.
fn judge(context: &Context, found: &PointerFacts, bound: bool, address: Address, bytes: usize) -> Result<()> {
    let room = (found.start + found.bytes as u64).saturating_sub(address);
    let problem = if address == 0 {
        "is null".to_owned()
    } else if found.memory_type == 0 {
        "is not device memory: it is the host's, or has been freed".to_owned()
    } else if bound && found.memory_type == sys::MEMORYTYPE_HOST {
        "is page-locked host memory, not device memory".to_owned()
    } else if bound && found.device != context.device {
        format!("is memory of cuda:{}, not of cuda:{}", found.device, context.device)
    } else if bound && !found.context.0.is_null() && found.context != context.handle {
        format!("belongs to the context {:p}, not to this device's ({:p})", found.context.0, context.handle.0)
    } else if found.bytes > 0 && bytes as u64 > room {
        format!("has {room} bytes before the end of its allocation, and {bytes} were asked for")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(format!("the pointer {address:#x} {problem}")))
}
