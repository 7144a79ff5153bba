//! What the planner knows about a device.

/// The limits of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// How it runs a kernel.
    pub processor: Processor,
    /// Multiprocessors, or worker threads.
    pub processors: u32,
    /// Lanes in a warp.
    pub warp_size: u32,
    /// The most threads in a block.
    pub max_block_threads: u32,
    /// The most bytes of shared memory that one block can have.
    pub max_shared_bytes: u32,
}

/// The families of device, which differ in what is cheap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Processor {
    /// Few registers a thread, and a vendor's compiler whose time grows faster than the code.
    Gpu,
    /// Values in cache, and no compile time.
    Cpu,
}

impl Target {
    /// An NVIDIA H100, for planning without the device.
    pub const H100: Self = Self {
        processor: Processor::Gpu,
        processors: 132,
        warp_size: 32,
        max_block_threads: 1024,
        max_shared_bytes: 227 * 1024,
    };
}
