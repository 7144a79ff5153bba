//! The traits that a back end implements. Each is `Any`, so that a back end, and raw access, can get the
//! concrete type back: `(kernel as &dyn Any).downcast_ref::<CudaKernel>()`.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use lanework_ir::Module;

use crate::{DeviceInfo, KernelFacts, Result};

/// A byte of device memory. Adding to it moves within its allocation, and 0 is no memory. It need not be a
/// pointer: a back end that binds buffers may keep a handle in the high bits.
pub type Address = u64;

/// One device, in one context.
pub trait Device: Any + Send + Sync {
    /// Its name and limits.
    fn info(&self) -> &DeviceInfo;

    /// Whether it has `f64` of its own.
    fn has_f64(&self) -> bool {
        true
    }

    /// Lets later compilations replace `f64` by integer arithmetic, if it has none.
    fn emulate_f64(&self) {}

    /// Allocates `bytes` (never 0), aligned to 256, usable at once on every stream. Each byte has some value.
    /// This may be slow: the run time keeps the pool.
    fn allocate(&self, bytes: usize) -> Result<Address>;

    /// Gives memory back.
    ///
    /// # Safety
    /// `address` and `bytes` are those of a call of [`Device::allocate`], and no queued work uses the memory.
    unsafe fn free(&self, address: Address, bytes: usize);

    /// Allocates `bytes` (never 0) of page-locked host memory, aligned to 256, that kernels can write.
    fn allocate_host(&self, bytes: usize) -> Result<HostMemory>;

    /// Gives host memory back.
    ///
    /// # Safety
    /// `memory` came from [`Device::allocate_host`], and nothing uses it.
    unsafe fn free_host(&self, memory: HostMemory);

    /// Frees what it keeps on the device for its own use, and can make again.
    fn trim(&self) {}

    /// The bytes that no one has allocated, where the device can tell.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// Makes a stream that is ordered with no other. A higher `priority` is more urgent, 0 is the usual one,
    /// and the back end clamps it to what it has.
    fn create_stream(&self, priority: i32) -> Result<Arc<dyn Stream>>;

    /// Makes an event, which may be recorded many times.
    fn create_event(&self, timed: bool) -> Result<Box<dyn Event>>;

    /// Compiles and loads an optimised module, whose parameters follow [`crate::ParameterLayout`]. Calls on
    /// several threads run in parallel. Too much shared or local memory is [`crate::Error::Limit`].
    fn compile(&self, module: &Arc<Module>, cache: &dyn Cache) -> Result<Arc<dyn Kernel>>;

    /// Prepares `commands` to run one after another, or gives `None` if queueing each is as fast. The run time
    /// keeps the kernels and the memory alive.
    fn create_graph(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn NativeGraph>>> {
        let _ = commands;
        Ok(None)
    }
}

/// Page-locked host memory.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory {
    /// Where the host finds it.
    pub pointer: NonNull<u8>,
    /// Where kernels find it.
    pub address: Address,
    /// Its size.
    pub bytes: usize,
}

// SAFETY: this only describes memory; whoever follows the pointer answers for that.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

/// A queue whose work runs in order. A back end may do the work before it returns.
///
/// The run time queues from one thread at a time, while others may be in [`Stream::synchronize`]. No size is 0.
pub trait Stream: Any + Send + Sync {
    /// Queues a command, with no heap allocation where the device is a GPU. A kernel's fault is not an error
    /// here: it goes to the launch's [`crate::FaultRecord`].
    ///
    /// # Safety
    /// Every address in the command, those in a launch's parameters included, is this device's, and it and the
    /// kernel stay valid until the command has run.
    unsafe fn submit(&self, command: &Command<'_>) -> Result<()>;

    /// Queues a copy from the host. Unless `from` lies in [`HostMemory`], it has been read on return.
    ///
    /// # Safety
    /// Both ranges stay valid, and the source unchanged, for as long as they are used.
    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()>;

    /// Queues a copy to the host, which is whole once the stream has passed it.
    ///
    /// # Safety
    /// Both ranges stay valid, and nothing else uses the destination, until then.
    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()>;

    /// Queues a copy straight from another device, or gives `false` if it must go through the host.
    ///
    /// # Safety
    /// As for [`Stream::submit`], with `from` being memory of `source`.
    unsafe fn copy_from_peer(
        &self,
        to: Address,
        source: &dyn Device,
        from: Address,
        bytes: usize,
    ) -> Result<bool> {
        let _ = (to, source, from, bytes);
        Ok(false)
    }

    /// Queues a graph of this device.
    ///
    /// # Safety
    /// As for [`Stream::submit`], for each of its commands.
    unsafe fn replay(&self, graph: &dyn NativeGraph) -> Result<()> {
        let _ = graph;
        Err(crate::Error::Unsupported("this device has no graphs".into()))
    }

    /// Makes `event`, of this device, stand for the work queued so far.
    fn record(&self, event: &dyn Event) -> Result<()>;

    /// Makes later work wait for what `event`, of this device, stands for now.
    fn wait(&self, event: &dyn Event) -> Result<()>;

    /// Blocks until the work queued so far has run, and its writes to host memory can be seen.
    fn synchronize(&self) -> Result<()>;
}

/// Work for a stream or a graph.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// Runs a kernel.
    Launch(Launch<'a>),
    /// Copies between ranges of this device that do not overlap.
    Copy {
        /// The destination.
        to: Address,
        /// The source.
        from: Address,
        /// The size.
        bytes: usize,
    },
    /// Sets bytes to zero.
    Zero {
        /// The first of them.
        to: Address,
        /// How many.
        bytes: usize,
    },
}

/// One run of a kernel, within the device's and the kernel's limits. No axis is 0.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// A kernel of this device.
    pub kernel: &'a dyn Kernel,
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block. The back end raises the kernel's allowance if it must.
    pub shared_bytes: u32,
    /// The whole parameter block, at any alignment. It is copied before the call returns.
    pub parameters: &'a [u8],
}

/// A point in a stream.
pub trait Event: Any + Send + Sync {
    /// Whether the stream has passed it. On a lost device this is an error, never `false` for ever.
    fn is_complete(&self) -> Result<bool>;

    /// Blocks until the stream has passed it.
    fn synchronize(&self) -> Result<()>;

    /// The time from `earlier`, or zero if that is later. Both are timed and complete.
    fn since(&self, earlier: &dyn Event) -> Result<Duration>;
}

/// Code that is loaded on a device, ready to launch with no further loading.
pub trait Kernel: Any + Send + Sync {
    /// What it needs.
    fn facts(&self) -> &KernelFacts;

    /// How many such blocks one multiprocessor holds at a time.
    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let _ = (threads, shared_bytes);
        Ok(1)
    }
}

/// Commands that are queued as one.
pub trait NativeGraph: Any + Send + Sync {
    /// Replaces the launch at `index` by one of the same kernel. Replays already queued are not affected.
    fn update(&mut self, index: usize, launch: &Launch<'_>) -> Result<()>;
}

/// Keeps the products of slow compilers between processes. It may forget anything, and never fails.
///
/// The parts of a key hold all that the product depends on: the whole source, the options, the target and the
/// compiler's version. The cache hashes them.
pub trait Cache: Sync {
    /// The bytes last stored under `key`, if they are still there and intact.
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>>;

    /// Stores `product`.
    fn put(&self, key: &[&[u8]], product: &[u8]);
}

/// A [`Cache`] that keeps nothing.
pub struct NoCache;

impl Cache for NoCache {
    fn get(&self, _: &[&[u8]]) -> Option<Vec<u8>> {
        None
    }

    fn put(&self, _: &[&[u8]], _: &[u8]) {}
}
