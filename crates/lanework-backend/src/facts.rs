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
    /// How fast it runs that.
    pub rates: Rates,
}

/// How fast a device is, for the planner's estimates. They come from its maker, never from a timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rates {
    /// The highest clock of a multiprocessor.
    pub megahertz: u32,
    /// Lanes of a multiprocessor that can each start an `f32` instruction in one cycle.
    pub f32_lanes: u32,
    /// How many times lower the rate of `f64` instructions is.
    pub f64_slowdown: u32,
    /// Gigabytes a second, between the device's memory and all its multiprocessors.
    pub memory_gigabytes: u32,
    /// Whether it has an instruction for [`lanework_ir::MATRIX_STEP`], at twice the rate of its `f64` units.
    pub has_f64_tensor_cores: bool,
}

impl Rates {
    /// An NVIDIA H100 SXM.
    pub const H100: Self = Self {
        megahertz: 1980,
        f32_lanes: 128,
        f64_slowdown: 2,
        memory_gigabytes: 3352,
        has_f64_tensor_cores: true,
    };
    /// A mid-range card made for graphics, or one of Apple's larger GPUs, which emulate `f64` about as slowly.
    pub const GRAPHICS_CARD: Self = Self {
        megahertz: 1800,
        f32_lanes: 128,
        f64_slowdown: 64,
        memory_gigabytes: 450,
        has_f64_tensor_cores: false,
    };
    /// A processor whose cores each have two vector units of 256 bits.
    pub const CPU: Self = Self {
        megahertz: 3000,
        f32_lanes: 16,
        f64_slowdown: 2,
        memory_gigabytes: 50,
        has_f64_tensor_cores: false,
    };
}

/// Shows `cuda:0 (NVIDIA H100 80GB HBM3)`.
impl std::fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            DeviceKind::Cpu => write!(f, "cpu ({})", self.name),
            kind => write!(f, "{kind}:{} ({})", self.ordinal, self.name),
        }
    }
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
    /// Blocks that a multiprocessor holds at a time.
    pub multiprocessor_blocks: u32,
    /// 32-bit registers of a multiprocessor; 0 where they are not known, or no limit.
    pub multiprocessor_registers: u32,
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
