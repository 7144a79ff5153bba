//! Runs a module on byte buffers, with no run time above it: for the tests of the compiler's parts.

use std::sync::Arc;

use lanework_backend::{Error, Fault, FaultRecord, Launch, LaunchContext, Result, prints};
use lanework_ir::{Module, Space};

use crate::engine::Engine;
use crate::kernel::CpuKernel;
use crate::limits::{MAX_BLOCK_THREADS, SHARED_BYTES};
use crate::team::Team;

/// How to run a kernel directly.
///
/// ```
/// let module = r#"
///     lanework-ir 1
///     memory m0 "data" size 1 align 1 buffer mut
///     arguments (m0)
///     function fn0 "double" () -> () {
///       i: u32 = thread_index x
///       x: u8 = load m0[i * 1 + 0]
///       twice: u8 = add x, x
///       store m0[i * 1 + 0], twice
///       return ()
///     }"#.parse()?;
/// let mut arguments = [vec![1, 2, 3]];
/// let outcome = lanework_cpu::Run::new([1, 1, 1], [3, 1, 1]).launch(&module, &mut arguments)?;
/// assert_eq!((outcome.fault, arguments), (None, [vec![2, 4, 6]]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Run {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// The threads asked for; see [`lanework_ir::Special::Extent`].
    pub extent: [u64; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// Whether to look for races, reads of unwritten shared memory and divergent barriers.
    pub check: bool,
    /// The position in [`Run::instruction_sets`] of the one to use. By default it is the best that can run the kernel.
    pub instruction_set: Option<usize>,
}

/// What a kernel reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunReport {
    /// The first fault of the lowest block that had one.
    pub fault: Option<Fault>,
    /// What it printed.
    pub printed: String,
}

impl Run {
    /// A launch of whole blocks.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        let extent = std::array::from_fn(|axis| u64::from(grid[axis]) * u64::from(block[axis]));
        Self { grid, block, extent, shared_bytes: 0, check: false, instruction_set: None }
    }

    /// A launch of `count` threads along x, rounded up to blocks of 256.
    pub fn threads(count: u32) -> Self {
        Self { extent: [count.into(), 1, 1], ..Self::new([count.div_ceil(256), 1, 1], [256, 1, 1]) }
    }

    /// The names of the instruction sets that this processor has: for the interpreter, and then for machine code.
    pub fn instruction_sets() -> Vec<String> {
        Engine::available().iter().map(Engine::to_string).collect()
    }

    /// Runs `module`, which need not be optimised, given the bytes of each of its arguments. A malformed module,
    /// or an access outside a memory that no check stopped, is an error.
    pub fn launch(&self, module: &Module, arguments: &mut [Vec<u8>]) -> Result<RunReport> {
        let threads = self.block.iter().fold(1u32, |threads, &axis| threads.saturating_mul(axis));
        if !(1..=MAX_BLOCK_THREADS).contains(&threads) || self.shared_bytes > SHARED_BYTES {
            return Err(invalid("size of a block"));
        }
        let engines = Engine::available();
        let engine = *engines
            .get(self.instruction_set.unwrap_or(engines.len() - 1))
            .ok_or_else(|| invalid("instruction set"))?;
        let kernel = CpuKernel::new(&Arc::new(module.clone()), engine, Some(self.block))?;
        if self.instruction_set.is_some() && engine.is_native && kernel.native.is_none() {
            return Err(invalid("instruction set"));
        }
        let mut aligned: Vec<_> = arguments.iter().map(|bytes| to_words(bytes)).collect();
        let mut parameters = parameter_block(&kernel, arguments, &mut aligned)?;
        let (mut claim, mut record) = (0u64, FaultRecord::default());
        let mut area = vec![0u64; if module.formats.is_empty() { 1 } else { prints::AREA_BYTES / 8 }];
        let context = LaunchContext {
            extent: self.extent,
            claim: &raw mut claim as u64,
            record: &raw mut record as u64,
            tag: 1,
            prints: if module.formats.is_empty() { 0 } else { area.as_mut_ptr() as u64 },
        };
        context.write(&mut parameters);
        if !self.grid.contains(&0) {
            let Self { grid, block, shared_bytes, .. } = *self;
            let launch = Launch { kernel: &kernel, grid, block, shared_bytes, parameters: &parameters };
            // SAFETY: every address is of a distinct, aligned local that outlives the call.
            unsafe { crate::run::launch(&kernel, &launch, Team::shared(), self.check)? };
        }
        for (bytes, words) in arguments.iter_mut().zip(aligned) {
            bytes
                .iter_mut()
                .zip(words.into_iter().flat_map(u64::to_ne_bytes))
                .for_each(|(old, new)| *old = new);
        }
        let fault = (record.tag == context.tag).then(|| record.explain(module));
        Ok(RunReport { fault, printed: prints::text(module, &area[1..]) })
    }
}

fn invalid(what: &str) -> Error {
    Error::Invalid(format!("the {what} is wrong for this launch"))
}

fn to_words(bytes: &[u8]) -> Vec<u64> {
    let word = |chunk: &[u8]| u64::from_ne_bytes(std::array::from_fn(|i| chunk.get(i).copied().unwrap_or(0)));
    bytes.chunks(8).map(word).collect()
}

fn parameter_block(kernel: &CpuKernel, arguments: &[Vec<u8>], aligned: &mut [Vec<u64>]) -> Result<Vec<u8>> {
    if arguments.len() != kernel.module.arguments.len() {
        return Err(invalid("number of arguments"));
    }
    let mut block = vec![0; kernel.parameter_bytes];
    for ((&id, bytes), words) in kernel.module.arguments.iter().zip(arguments).zip(aligned) {
        let memory = &kernel.module[id];
        let length = bytes.len() as u64 / u64::from(memory.element_size.max(1));
        let buffer = [words.as_mut_ptr() as u64, length].map(u64::to_le_bytes);
        let passed = if memory.space == Space::Argument { bytes } else { buffer.as_flattened() };
        let parameter = kernel.parameters[id].filter(|parameter| parameter.size == passed.len());
        let parameter = parameter.ok_or_else(|| invalid(&format!("size of `{}`", memory.name)))?;
        block[parameter.offset..][..parameter.size].copy_from_slice(passed);
    }
    Ok(block)
}
