//! How many threads a launch has, and how they form blocks.

use std::panic::Location;
use std::sync::Arc;

use lanework_backend::{Address, Launch, LaunchContext, Limits};

use crate::device::Device;
use crate::loaded::LoadedKernel;
use crate::order::{FaultSlots, LoggedWork, Work};
use crate::text::Bytes;
use crate::{Error, ErrorKind, Result};

/// The threads of a launch. A count, or two or three of them, is a shape already.
///
/// ```
/// # use lanework::Shape;
/// let line = Shape::new(1000);
/// let tiles = Shape::new((640, 480)).block((16, 16));
/// let blocks = Shape::blocks(40, 256).shared_bytes(1024);
/// ```
///
/// Threads come in whole blocks. Those past the count stop at once, unless the kernel has a barrier, shared
/// memory or a warp operation: then they run too, and the kernel must compare its index with the length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub(crate) extent: [u64; 3],
    pub(crate) block: Option<[u64; 3]>,
    pub(crate) shared_bytes: usize,
}

impl Shape {
    /// This many threads, in blocks of a size that suits the kernel and the device.
    pub fn new(threads: impl Into<Shape>) -> Self {
        threads.into()
    }

    /// `count` blocks of `size` threads.
    pub fn blocks(count: impl Into<Shape>, size: impl Into<Shape>) -> Self {
        let (count, size) = (count.into().extent, size.into().extent);
        let extent = std::array::from_fn(|axis| count[axis].saturating_mul(size[axis]));
        Self { extent, block: Some(size), shared_bytes: 0 }
    }

    /// Sets the threads in a block.
    #[must_use]
    pub fn block(self, size: impl Into<Shape>) -> Self {
        Self { block: Some(size.into().extent), ..self }
    }

    /// Sets the dynamic shared memory of each block.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

macro_rules! shapes {
    ($($from:ty, $pattern:pat => $extent:expr;)*) => {$(
        impl From<$from> for Shape {
            #[inline]
            fn from($pattern: $from) -> Self {
                Self { extent: $extent.map(|threads: usize| threads as u64), block: None, shared_bytes: 0 }
            }
        }
    )*};
}

shapes! {
    usize, x => [x, 1, 1];
    (usize, usize), (x, y) => [x, y, 1];
    (usize, usize, usize), (x, y, z) => [x, y, z];
    [usize; 2], [x, y] => [x, y, 1];
    [usize; 3], xyz => xyz;
}

/// A shape that fits its kernel and device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub extent: [u64; 3],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

impl Geometry {
    #[inline]
    pub fn new(shape: Shape, kernel: &LoadedKernel, device: &Device) -> Result<Self> {
        let limits = &device.info().limits;
        let fixed = kernel.block_size.map(|size| size.map(u64::from));
        let block = match (shape.block, fixed) {
            (Some(given), Some(fixed)) if given != fixed => {
                let name = &kernel.name;
                return Err(Error::invalid(format!(
                    "kernel `{name}` has blocks of {fixed:?}, but was given {given:?}"
                )));
            }
            (Some(block), _) | (_, Some(block)) => block,
            (None, None) => choose_block(shape.extent, kernel.facts.best_block_threads.into(), device),
        };
        if block.contains(&0) {
            return Err(Error::invalid(format!(
                "kernel `{}` was given an empty block, {block:?}",
                kernel.name
            )));
        }
        let empty = shape.extent.contains(&0);
        let grid =
            std::array::from_fn(|axis| if empty { 0 } else { blocks(shape.extent[axis], block[axis]) });
        if let Some(excess) = excess(grid, block, shape.shared_bytes as u64, kernel, limits) {
            let message = format!("kernel `{}` cannot be launched on {device}: {excess}", kernel.name);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let narrow = |sizes: [u64; 3]| sizes.map(|size| size as u32);
        Ok(Self {
            extent: shape.extent,
            grid: narrow(grid),
            block: narrow(block),
            shared_bytes: shape.shared_bytes as u32,
        })
    }

    /// The shape that has this geometry for any kernel.
    pub fn shape(&self) -> Shape {
        Shape {
            extent: self.extent,
            block: Some(self.block.map(u64::from)),
            shared_bytes: self.shared_bytes as usize,
        }
    }

    /// Whether there is no thread to run.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.grid[0] == 0
    }
}

/// The blocks that hold `threads`, which is not 0. A division is a good part of a launch's own cost.
#[inline]
fn blocks(threads: u64, size: u64) -> u64 {
    1 + if size.is_power_of_two() { (threads - 1) >> size.trailing_zeros() } else { (threads - 1) / size }
}

#[inline]
fn product(sizes: [u64; 3]) -> u64 {
    sizes[0].saturating_mul(sizes[1]).saturating_mul(sizes[2])
}

/// The limit that a launch passes, if any, with both numbers.
#[inline]
fn excess(
    grid: [u64; 3],
    block: [u64; 3],
    dynamic: u64,
    kernel: &LoadedKernel,
    limits: &Limits,
) -> Option<String> {
    let (threads, facts) = (product(block), &kernel.facts);
    if threads > limits.block_threads.into() {
        return Some(format!("a block has {threads} threads, and the limit is {}", limits.block_threads));
    }
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        if block[axis] > limits.block[axis].into() {
            let (size, limit) = (block[axis], limits.block[axis]);
            return Some(format!("a block has {size} threads along {name}, and the limit is {limit}"));
        }
        if grid[axis] > limits.grid[axis].into() {
            let (size, limit) = (grid[axis], limits.grid[axis]);
            return Some(format!("the grid has {size} blocks along {name}, and the limit is {limit}"));
        }
    }
    if threads > facts.max_block_threads.into() {
        let (registers, most) = (u64::from(facts.registers), facts.max_block_threads);
        let (needed, limit) = (threads * registers, limits.block_registers);
        return Some(if limit != 0 && needed > limit.into() {
            format!(
                "{threads} threads of {registers} registers need {needed} registers in a block, and the limit is \
                 {limit}; this kernel's blocks can have {most} threads"
            )
        } else {
            format!(
                "a block has {threads} threads, and this kernel, with {registers} registers each, can have {most}"
            )
        });
    }
    let shared = dynamic.saturating_add(facts.shared_bytes.into());
    if shared > limits.shared_bytes.into() {
        let (fixed, limit) = (facts.shared_bytes, limits.shared_bytes);
        return Some(format!(
            "a block needs {shared} bytes of shared memory ({fixed} static, {dynamic} dynamic), and the limit is {limit}"
        ));
    }
    (facts.local_bytes > limits.local_bytes).then(|| {
        let (needed, limit) = (Bytes(facts.local_bytes.into()), Bytes(limits.local_bytes.into()));
        format!("a thread needs {needed} of local memory, and the limit is {limit}")
    })
}

/// A block of at most `best` threads, smaller if that gives more multiprocessors work.
#[inline]
fn choose_block(extent: [u64; 3], best: u64, device: &Device) -> [u64; 3] {
    let limits: &Limits = &device.info().limits;
    let warp = u64::from(limits.warp_size);
    let mut threads = best.max(1);
    while threads & (2 * warp - 1) == 0 && threads * u64::from(limits.multiprocessors) > product(extent) {
        threads /= 2;
    }
    if extent[1] <= 1 && extent[2] <= 1 {
        return [threads, 1, 1];
    }
    // The other axes need a least size where their grids are short. Then x gets a warp, for coalescing;
    // on a CPU all that it can use, since a core fetches ahead only along a row.
    let mut block = [1; 3];
    let least = |axis: usize| extent[axis].div_ceil(limits.grid[axis].into());
    let all = u64::MAX;
    for (axis, wanted, room) in [
        (1, least(1), best),
        (2, least(2), best),
        (0, if device.kind() == lanework_backend::DeviceKind::Cpu { all } else { warp }, threads),
        (1, all, threads),
        (2, all, threads),
        (0, all, threads),
    ] {
        let wanted = wanted.min(extent[axis]);
        while block[axis] < wanted
            && 2 * block[axis] <= limits.block[axis].into()
            && 2 * product(block) <= room
        {
            block[axis] *= 2;
        }
    }
    block
}

/// A launch that lacks only its place for a fault.
pub(crate) struct Prepared<'a> {
    pub kernel: &'a Arc<LoadedKernel>,
    pub geometry: Geometry,
    pub parameters: &'a mut [u8],
    pub site: &'static Location<'static>,
}

impl Geometry {
    #[inline]
    pub fn launch<'a>(&self, kernel: &'a LoadedKernel, parameters: &'a [u8]) -> Launch<'a> {
        Launch {
            kernel: &**kernel.code,
            grid: self.grid,
            block: self.block,
            shared_bytes: self.shared_bytes,
            parameters,
        }
    }
}

impl Prepared<'_> {
    #[inline]
    pub fn entry(&self) -> LoggedWork {
        let Geometry { grid, block, .. } = self.geometry;
        LoggedWork { work: Work::Launch { kernel: self.kernel.clone(), grid, block }, site: self.site }
    }

    #[inline]
    pub fn set_context(&mut self, slots: &FaultSlots, tag: u64, prints: Address) {
        if self.kernel.has_context() {
            let context = LaunchContext { extent: self.geometry.extent, prints, ..LaunchContext::default() };
            slots.assign(tag, context).write(self.parameters);
        }
    }
}
