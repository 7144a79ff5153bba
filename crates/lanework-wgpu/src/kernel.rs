//! A kernel, and its pipeline for each block size that it has been launched with.

use std::borrow::Cow;
use std::sync::Arc;

use lanework_backend::{Error, Kernel, KernelFacts, Limits, Result};
use lanework_ir::Module;
use parking_lot::RwLock;
use wgpu::{Buffer, ComputePipeline, ShaderModule};

use crate::gpu::Gpu;
use crate::shader::{Abilities, BlockShape, ENTRY, ShaderLanguage, ShaderProgram, metal, spirv};

/// naga and the drivers' compilers recurse.
const COMPILER_STACK: usize = 256 << 20;

const BEST_BLOCK_THREADS: u32 = 256;

pub struct WgpuKernel {
    pub program: ShaderProgram,
    pub tables: Option<Buffer>,
    facts: KernelFacts,
    multiprocessor_threads: u32,
    multiprocessor_shared_bytes: u32,
    pipelines: RwLock<Vec<(BlockShape, ComputePipeline)>>,
}

/// Runs a compiler on a thread of its own, since the caller's stack may be small.
pub fn on_large_stack<T: Send>(compile: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("lanework-compile".into()).stack_size(COMPILER_STACK);
        let thread = builder.spawn_scoped(scope, || crate::gpu::without_panic(compile)?);
        let thread =
            thread.map_err(|error| Error::Driver(format!("cannot start a thread to compile on: {error}")))?;
        thread.join().expect("panics are caught on the thread")
    })
}

impl WgpuKernel {
    pub fn new(gpu: &Gpu, module: &Arc<Module>, target: &Abilities, limits: &Limits) -> Result<Self> {
        let program = ShaderProgram::new(module, target)?;
        let interface = &program.interface;
        let best = BEST_BLOCK_THREADS.min(limits.block_threads);
        let kernel = Self {
            tables: (!interface.tables.is_empty()).then(|| gpu.buffer_with(&interface.tables)).transpose()?,
            facts: KernelFacts {
                local_bytes: interface.local_bytes,
                shared_bytes: interface.shared_bytes,
                max_block_threads: limits.block_threads,
                best_block_threads: best,
                ..KernelFacts::default()
            },
            multiprocessor_threads: limits.multiprocessor_threads,
            multiprocessor_shared_bytes: limits.multiprocessor_shared_bytes,
            pipelines: RwLock::default(),
            program,
        };
        let block = module.block_size.unwrap_or([best, 1, 1]);
        let threads = block.iter().try_fold(1u32, |threads, &size| threads.checked_mul(size));
        // The run time refuses any other block, with a better message than a driver's.
        let is_possible = threads.is_some_and(|threads| (1..=limits.block_threads).contains(&threads));
        if is_possible && !kernel.program.interface.has_dynamic_shared() {
            kernel.pipeline(gpu, block, 0)?;
        }
        Ok(kernel)
    }

    #[inline]
    pub fn pipeline(&self, gpu: &Gpu, block: [u32; 3], shared_bytes: u32) -> Result<ComputePipeline> {
        let (needed, class) = (
            shared_bytes * u32::from(self.program.interface.has_dynamic_shared()),
            self.shared_class(shared_bytes),
        );
        let pipelines = self.pipelines.read();
        let suits =
            |known: &BlockShape| known.block == block && (needed..=class).contains(&known.shared_bytes);
        if let Some((_, pipeline)) = pipelines.iter().find(|(known, _)| suits(known)) {
            return Ok(pipeline.clone());
        }
        // Most kernels only ever have one size, and what it leaves free lets more blocks run at once.
        let variant = BlockShape { block, shared_bytes: if pipelines.is_empty() { needed } else { class } };
        drop(pipelines);
        let pipeline = on_large_stack(|| self.build(gpu, variant))?;
        self.pipelines.write().push((variant, pipeline.clone()));
        Ok(pipeline)
    }

    /// Four sizes for each doubling, so that a kernel has few pipelines.
    fn shared_class(&self, bytes: u32) -> u32 {
        if !self.program.interface.has_dynamic_shared() {
            return 0;
        }
        let room = self.program.target.shared_bytes - self.facts.shared_bytes;
        bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(256)).min(room)
    }

    #[cold]
    fn build(&self, gpu: &Gpu, variant: BlockShape) -> Result<ComputePipeline> {
        let (device, interface) = (&gpu.device, &self.program.interface);
        let pipeline = self.shader_module(gpu, variant).and_then(|module| {
            gpu.attempt(|| {
                let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label: None,
                    bind_group_layouts: &[Some(&gpu.layout(interface.bindings.len()))],
                    immediate_size: 4 * interface.immediate_words(),
                });
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: None,
                    layout: Some(&layout),
                    module: &module,
                    entry_point: Some(ENTRY),
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &[],
                        zero_initialize_workgroup_memory: false,
                    },
                    cache: None,
                })
            })
        });
        pipeline.map_err(|error| if let Error::Driver(log) = error { Error::Compile(log) } else { error })
    }

    fn shader_module(&self, gpu: &Gpu, variant: BlockShape) -> Result<ShaderModule> {
        let ShaderProgram { target, interface, .. } = &self.program;
        let shader = self.program.translate(variant)?;
        let entry = wgpu::PassthroughShaderEntryPoint {
            name: ENTRY.into(),
            workgroup_size: (variant.block.iter().product(), 1, 1),
        };
        let mut finished = wgpu::ShaderModuleDescriptorPassthrough {
            entry_points: vec![entry].into(),
            ..Default::default()
        };
        match target.language {
            ShaderLanguage::Spirv => finished.spirv = Some(spirv::write(&shader, &self.program)?.into()),
            ShaderLanguage::Metal => finished.msl = Some(metal::write(&shader, interface)?.into()),
            ShaderLanguage::Naga => {
                let source = wgpu::ShaderSource::Naga(Cow::Owned(shader.module));
                return gpu.attempt(|| {
                    gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
                });
            }
        }
        // SAFETY: naga validated the module, whose bindings are those of the layout. Its accesses have the IR's
        // checks, unless the user's `unsafe` took them out.
        gpu.attempt(|| unsafe { gpu.device.create_shader_module_passthrough(finished) })
    }
}

impl Kernel for WgpuKernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let by_memory =
            self.multiprocessor_shared_bytes / shared_bytes.saturating_add(self.facts.shared_bytes).max(1);
        Ok(by_memory.min(self.multiprocessor_threads / threads.max(1)))
    }
}
