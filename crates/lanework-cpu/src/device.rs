//! The back-end contract. Memory is the host's, and a stream does its work before it returns.

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use lanework_backend::{
    self as backend, Address, Cache, Command, DeviceInfo, DeviceKind, Error, HostMemory, Rates, Result,
};
use lanework_ir::Module;

use crate::engine::Engine;
use crate::host;
use crate::kernel::CpuKernel;
use crate::limits::limits;
use crate::team::Team;

const ALIGNMENT: usize = 256;

/// Opens the CPU device. It checks for races if `LANEWORK_CHECK` is set to anything but `0`, and runs kernels as
/// `LANEWORK_CPU` says.
pub fn open() -> Result<Arc<dyn backend::Device>> {
    let check = std::env::var_os("LANEWORK_CHECK").is_some_and(|value| !value.is_empty() && value != "0");
    let engine = Engine::named(&std::env::var_os("LANEWORK_CPU").unwrap_or_default().to_string_lossy())?;
    let engine = Engine { is_native: engine.is_native && !check, ..engine };
    Ok(Arc::new(CpuDevice { info: info(engine), engine, check }))
}

fn info(engine: Engine) -> DeviceInfo {
    DeviceInfo {
        kind: DeviceKind::Cpu,
        ordinal: 0,
        name: host::processor_name().unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH)),
        architecture: engine.isa.name().to_owned(),
        memory_bytes: host::memory_bytes().unwrap_or(isize::MAX as u64),
        synchronous: true,
        limits: limits(),
        rates: Rates::CPU,
    }
}

struct CpuDevice {
    info: DeviceInfo,
    engine: Engine,
    check: bool,
}

/// The allocator gives fresh zero pages without touching them, but only at a small alignment. So an allocation
/// is padded and aligned here, and the padding's last byte says how long it is.
fn padded(bytes: usize) -> Result<Layout> {
    Layout::array::<u8>(bytes.saturating_add(ALIGNMENT)).map_err(|_| Error::OutOfMemory)
}

impl backend::Device for CpuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        Ok(self.allocate_host(bytes)?.address)
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        let Ok(layout) = padded(bytes) else { return };
        let last_of_padding = (address as *mut u8).wrapping_sub(1);
        // SAFETY: this undoes `allocate_host`, whose result the caller gives back.
        unsafe { alloc::dealloc(last_of_padding.sub(last_of_padding.read().into()), layout) };
    }

    fn allocate_host(&self, bytes: usize) -> Result<HostMemory> {
        // A system that overcommits would agree to this, and kill the process later.
        if bytes as u64 > self.info.memory_bytes {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: a padded layout is never empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(padded(bytes)?) }).ok_or(Error::OutOfMemory)?;
        host::prefer_large_pages(start.as_ptr(), bytes);
        let last_of_padding = ALIGNMENT - 1 - start.addr().get() % ALIGNMENT;
        // SAFETY: the padding is at most `ALIGNMENT` bytes, and the allocation has that many to spare.
        let pointer = unsafe {
            start.add(last_of_padding).write(last_of_padding as u8);
            start.add(last_of_padding + 1)
        };
        Ok(HostMemory { pointer, address: pointer.as_ptr() as Address, bytes })
    }

    unsafe fn free_host(&self, memory: HostMemory) {
        // SAFETY: host memory is device memory here.
        unsafe { self.free(memory.address, memory.bytes) }
    }

    fn create_stream(&self, _priority: i32) -> Result<Arc<dyn backend::Stream>> {
        Ok(Arc::new(CpuStream { check: self.check }))
    }

    fn create_event(&self, timed: bool) -> Result<Box<dyn backend::Event>> {
        Ok(Box::new(CpuEvent(timed.then(|| Mutex::new(Instant::now())))))
    }

    fn compile(&self, module: &Arc<Module>, _cache: &dyn Cache) -> Result<Arc<dyn backend::Kernel>> {
        Ok(Arc::new(CpuKernel::new(module, self.engine, None)?))
    }
}

fn ours<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| Error::Invalid("a kernel or event belongs to another device".into()))
}

struct CpuStream {
    check: bool,
}

impl backend::Stream for CpuStream {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller answers for every address.
        unsafe {
            match *command {
                Command::Launch(launch) => {
                    return crate::run::launch(ours(launch.kernel)?, &launch, Team::shared(), self.check);
                }
                Command::Copy { to, from, bytes } => ptr::copy(from as *const u8, to as *mut u8, bytes),
                Command::Zero { to, bytes } => ptr::write_bytes(to as *mut u8, 0, bytes),
            }
        }
        Ok(())
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller answers for both ranges.
        unsafe { ptr::copy(from, to as *mut u8, bytes) };
        Ok(())
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller answers for both ranges.
        unsafe { ptr::copy(from as *const u8, to, bytes) };
        Ok(())
    }

    fn record(&self, event: &dyn backend::Event) -> Result<()> {
        if let CpuEvent(Some(time)) = ours(event)? {
            *time.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
        Ok(())
    }

    fn wait(&self, _event: &dyn backend::Event) -> Result<()> {
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

/// When it was recorded, if it is timed.
struct CpuEvent(Option<Mutex<Instant>>);

impl CpuEvent {
    fn time(&self) -> Result<Instant> {
        let time = self.0.as_ref().ok_or_else(|| Error::Invalid("the event is not timed".into()))?;
        Ok(*time.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl backend::Event for CpuEvent {
    fn is_complete(&self) -> Result<bool> {
        Ok(true)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, earlier: &dyn backend::Event) -> Result<Duration> {
        Ok(self.time()?.saturating_duration_since(ours::<Self>(earlier)?.time()?))
    }
}
