//! What devices have, and what kernels need.

/// A family of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// A GPU that is reached through Metal.
    Metal,
    /// A GPU, or a software rasteriser, that is reached through Vulkan.
    Vulkan,
    /// A GPU, or a software rasteriser, that is reached through Direct3D 12.
    Dx12,
}

impl std::fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Metal => "metal",
            Self::Vulkan => "vulkan",
            Self::Dx12 => "dx12",
        })
    }
}

/// A description of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Its family.
    pub kind: DeviceKind,
    /// Its number in that family.
    pub ordinal: usize,
    /// The maker's name for it.
    pub name: String,
    /// Its instruction set, such as `sm_90` or `avx2`.
    pub architecture: String,
    /// All its memory, in bytes.
    pub memory_bytes: u64,
    /// Whether its streams do each piece of work before they return, in the host's memory.
    pub synchronous: bool,
    /// What it can run.
    pub limits: Limits,
}

/// What a device can run. The run time checks each launch against these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Multiprocessors, or worker threads.
    pub multiprocessors: u32,
    /// Lanes in a warp.
    pub warp_size: u32,
    /// Threads in a block.
    pub block_threads: u32,
    /// Threads along each axis of a block.
    pub block: [u32; 3],
    /// Blocks along each axis of a grid.
    pub grid: [u32; 3],
    /// Static and dynamic shared bytes of a block together, with any opt-in.
    pub shared_bytes: u32,
    /// Shared bytes of a multiprocessor.
    pub multiprocessor_shared_bytes: u32,
    /// Threads that a multiprocessor holds at a time.
    pub multiprocessor_threads: u32,
    /// 32-bit registers of a block; 0 where they are no limit.
    pub block_registers: u32,
    /// Local bytes of a thread.
    pub local_bytes: u32,
    /// Bytes in a parameter block.
    pub parameter_bytes: u32,
}

/// What a compiled kernel needs. A figure that means nothing on a device is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelFacts {
    /// 32-bit registers of a thread.
    pub registers: u32,
    /// Local bytes of a thread, spills included.
    pub local_bytes: u32,
    /// Static shared bytes of a block.
    pub shared_bytes: u32,
    /// Constant bytes.
    pub constant_bytes: u32,
    /// The most threads that a block of this kernel can have. Never 0.
    pub max_block_threads: u32,
    /// The threads that a block gets when a large launch does not say: a multiple of the warp size.
    pub best_block_threads: u32,
}
