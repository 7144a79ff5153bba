//! The device.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use lanework_backend::{
    Address, Cache, Device, DeviceInfo, Error, Event, HostMemory, Kernel, Result, Stream,
};
use lanework_ir::Module;

use crate::device_core::DeviceCore;
use crate::gpu::Gpu;
use crate::kernel::WgpuKernel;
use crate::memory::Allocations;
use crate::queue::{BatchQueue, Tally};
use crate::shader::{Abilities, ShaderLanguage};
use crate::stream::{WgpuEvent, WgpuStream};

/// How to open a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AdapterOptions {
    /// Hides whatever Apple's GPUs lack, and translates each kernel to Metal source too.
    pub apple_limits: bool,
}

pub struct WgpuDevice {
    pub context: Arc<DeviceCore>,
    target: Abilities,
    options: AdapterOptions,
    emulate_f64: AtomicBool,
}

impl WgpuDevice {
    pub fn new(gpu: Gpu, info: DeviceInfo, target: Abilities, options: AdapterOptions) -> Result<Self> {
        let gpu = Arc::new(gpu);
        let hides_kills = target.language == ShaderLanguage::Metal || options.apple_limits;
        let tally = hides_kills.then(|| Tally::new(&gpu, &target, &info.limits)).transpose()?;
        let (queue, memory) = (BatchQueue::start(gpu.clone(), tally)?, Allocations::new(&gpu));
        let context = Arc::new(DeviceCore { gpu, queue, memory, info, target, mover: OnceLock::new() });
        let target = crate::self_check::run(&context)?;
        Ok(Self { context, target, options, emulate_f64: AtomicBool::new(false) })
    }
}

fn host_layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes, 256).map_err(|_| Error::OutOfMemory)
}

impl Device for WgpuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    fn has_f64(&self) -> bool {
        self.target.f64
    }

    fn emulate_f64(&self) {
        self.emulate_f64.store(true, Ordering::Relaxed);
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        if bytes as u64 > self.context.info.memory_bytes {
            return Err(Error::OutOfMemory);
        }
        self.context.memory.allocate(&self.context.gpu, bytes)
    }

    unsafe fn free(&self, address: Address, _: usize) {
        if let Some(buffer) = self.context.memory.remove(address) {
            self.context.queue.destroy(&buffer);
        }
    }

    /// Ordinary memory: the queue copies to it whatever a kernel would write there.
    fn allocate_host(&self, bytes: usize) -> Result<HostMemory> {
        // SAFETY: the size is never 0.
        let pointer = NonNull::new(unsafe { alloc_zeroed(host_layout(bytes)?) }).ok_or(Error::OutOfMemory)?;
        Ok(HostMemory { pointer, address: pointer.as_ptr().expose_provenance() as Address, bytes })
    }

    unsafe fn free_host(&self, memory: HostMemory) {
        if let Ok(layout) = host_layout(memory.bytes) {
            // SAFETY: it was allocated with this layout, and the caller promises that nothing uses it.
            unsafe { dealloc(memory.pointer.as_ptr(), layout) }
        }
    }

    fn create_stream(&self, _: i32) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(WgpuStream(self.context.clone())))
    }

    fn create_event(&self, timed: bool) -> Result<Box<dyn Event>> {
        Ok(Box::new(WgpuEvent::new(self.context.clone(), timed)))
    }

    /// The drivers have caches of their own.
    fn compile(&self, module: &Arc<Module>, _: &dyn Cache) -> Result<Arc<dyn Kernel>> {
        let emulate_f64 = self.emulate_f64.load(Ordering::Relaxed);
        let DeviceCore { gpu, info, .. } = &*self.context;
        let kernel = WgpuKernel::new(gpu, module, &Abilities { emulate_f64, ..self.target }, &info.limits)?;
        if self.options.apple_limits {
            crate::metal_source(module, emulate_f64)?;
        }
        Ok(Arc::new(kernel))
    }
}

#[cfg(test)]
mod tests {
    use lanework_backend::Command;

    use super::*;

    /// These tests ruin their devices, so each opens and closes its own; see [`crate::Adapter::open`].
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

    fn open() -> (WgpuDevice, Arc<dyn Stream>, Address) {
        let device = crate::adapters()[0].open_concrete(AdapterOptions { apple_limits: true }).unwrap();
        let (stream, address) = (device.create_stream(0).unwrap(), device.allocate(256).unwrap());
        (device, stream, address)
    }

    fn zero(stream: &dyn Stream, to: Address, bytes: usize) -> Result<()> {
        // SAFETY: wgpu checks the range.
        unsafe { stream.submit(&Command::Zero { to, bytes }) }.and_then(|()| stream.synchronize())
    }

    #[test]
    #[ignore = "needs Metal or Vulkan"]
    fn wgpu_validation_errors_are_errors() {
        let _alone = ONE_AT_A_TIME.lock();
        let (device, stream, address) = open();
        assert!(matches!(zero(&*stream, address + (1 << 32), 4), Err(Error::Invalid(_))));
        assert_eq!(zero(&*stream, address, 256), Ok(()));
        let Err(Error::Lost(cause)) = zero(&*stream, address, 512) else { panic!("the range was accepted") };
        assert!(cause.contains("512"), "{cause}");
        assert_eq!(device.allocate(256), Err(Error::Lost(cause)));
    }

    #[test]
    #[ignore = "needs Metal or Vulkan"]
    fn a_wgpu_pass_that_is_killed_in_silence_loses_the_device() {
        let _alone = ONE_AT_A_TIME.lock();
        let (device, stream, address) = open();
        assert_eq!(zero(&*stream, address, 256), Ok(()));
        device.context.queue.kill_a_pass();
        let mut data = [7u8; 4];
        // SAFETY: the array has this length, and is left alone until the stream has been waited for.
        unsafe { stream.download(data.as_mut_ptr(), address, 4) }.unwrap();
        let lost = Error::Lost("the system stopped its work before the end".into());
        assert_eq!((stream.synchronize(), data), (Err(lost), [7; 4]));
    }

    #[test]
    #[ignore = "needs Metal or Vulkan"]
    fn a_lost_wgpu_device_is_an_error() {
        let _alone = ONE_AT_A_TIME.lock();
        let (device, stream, address) = open();
        let event = device.create_event(true).unwrap();
        device.context.gpu.device.destroy();
        stream.record(&*event).ok();
        assert!(matches!(zero(&*stream, address, 256), Err(Error::Lost(_))));
        assert!(matches!(event.is_complete(), Err(Error::Lost(_))));
        // SAFETY: nothing will run any more.
        unsafe { device.free(address, 256) };
    }
}
