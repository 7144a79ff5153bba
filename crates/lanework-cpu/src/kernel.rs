//! A module that is ready to launch.

use std::sync::{Arc, OnceLock};

use lanework_backend::{Error, KernelFacts, Parameter, ParameterLayout, Result};
use lanework_ir::{Memory, MemoryId, Module, PrimaryMap, Space};

use crate::engine::Engine;
use crate::lanes::MAX_LANES;
use crate::lanes::isa::Isa;
use crate::limits::{LOCAL_BYTES, MAX_BLOCK_THREADS, SHARED_BYTES};
use crate::lower::lower;
use crate::native::NativeKernel;
use crate::program::Bytecode;

/// The most lanes in a gang. More of them share each step's overhead, which outweighs even the loss of the
/// first-level cache, until the registers grow too large for the others.
pub(crate) fn lanes_for(registers: usize) -> usize {
    match registers {
        ..=64 => MAX_LANES,
        65..=32_768 => 256,
        _ => 64,
    }
}

pub(crate) struct CpuKernel {
    pub module: Arc<Module>,
    /// Unless it is left to the interpreter.
    pub native: Option<NativeKernel>,
    bytecode: OnceLock<Bytecode>,
    isa: Isa,
    /// For each memory, its place in the parameter block.
    pub parameters: PrimaryMap<MemoryId, Option<Parameter>>,
    pub parameter_bytes: usize,
    facts: KernelFacts,
}

impl CpuKernel {
    /// `block` is the likeliest size of its blocks, if the module does not say.
    pub fn new(module: &Arc<Module>, engine: Engine, block: Option<[u32; 3]>) -> Result<Self> {
        let name = || module.functions.last().map_or("", |entry| &entry.name);
        // Memory accesses are sound only if they are aligned as the verifier demands.
        lanework_ir::verify_kernel(module)
            .map_err(|error| Error::Compile(format!("kernel `{}` is malformed: {error}", name())))?;
        let bytes_in = |what: &str, most: u32, wanted: fn(&Space) -> bool| {
            let memories = module.memories.iter().filter(|memory| wanted(&memory.space));
            let bytes = memories.map(Memory::fixed_bytes).fold(0, u64::saturating_add);
            u32::try_from(bytes).ok().filter(|&bytes| bytes <= most).ok_or_else(|| {
                Error::Limit(format!(
                    "kernel `{}` needs {bytes} bytes of {what}, and the limit is {most}",
                    name()
                ))
            })
        };
        let shared_bytes = bytes_in("shared memory for each block", SHARED_BYTES, |space| {
            matches!(space, Space::Shared { .. })
        })?;
        let local_bytes = bytes_in("local memory for each thread", LOCAL_BYTES, |space| {
            matches!(space, Space::Local { .. })
        })?;

        let layout = ParameterLayout::of(module);
        let mut parameters = PrimaryMap::from(vec![None; module.memories.len()]);
        for (&memory, &parameter) in module.arguments.iter().zip(&layout.parameters) {
            parameters[memory] = Some(parameter);
        }
        let (isa, bytecode) = (engine.isa, OnceLock::new());
        let set = isa.for_native_code().filter(|_| engine.is_native);
        let native = set.and_then(|set| NativeKernel::new(module, set, block.or(module.block_size)));
        let lanes = match &native {
            Some(native) => native.best_block_threads(),
            None => lanes_for(bytecode.get_or_init(|| lower(module, isa)).registers),
        };
        let facts = KernelFacts {
            local_bytes,
            shared_bytes,
            max_block_threads: MAX_BLOCK_THREADS,
            best_block_threads: lanes as u32,
            ..KernelFacts::default()
        };
        Ok(Self {
            module: Arc::clone(module),
            native,
            bytecode,
            isa,
            parameters,
            parameter_bytes: layout.size(),
            facts,
        })
    }

    pub fn bytecode(&self) -> &Bytecode {
        self.bytecode.get_or_init(|| lower(&self.module, self.isa))
    }
}

impl lanework_backend::Kernel for CpuKernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }
}
