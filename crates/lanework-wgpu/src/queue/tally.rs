//! Counts the compute passes that have run to their end.
//!
//! When the system kills a launch on Metal, wgpu reports success, and the passes after it may still run. So each pass
//! ends by adding to a word, which comes back with every batch. That also keeps a pass from being empty, for which
//! Apple's GPUs give no time.

use std::sync::Arc;

use lanework_backend::{Limits, Result};
use lanework_ir::{Address, Binary, Builder, Memory, Module, Space, Type};
use wgpu::{BindGroup, Buffer, ComputePass, ComputePipeline};

use crate::gpu::{Gpu, STORAGE};
use crate::kernel::WgpuKernel;
use crate::shader::Abilities;

/// What a pass adds. It is large, so that old data in a buffer is unlikely to look like the sum.
const STEP: u32 = 0x9e37_79b9;

pub struct Tally {
    pub word: Buffer,
    /// What the word holds once every pass so far has run.
    pub expected: u32,
    pipeline: ComputePipeline,
    bind_group: BindGroup,
    immediates: Vec<u8>,
}

impl Tally {
    pub fn new(gpu: &Gpu, target: &Abilities, limits: &Limits) -> Result<Self> {
        let kernel = WgpuKernel::new(gpu, &Arc::new(adder()), target, limits)?;
        let pipeline = kernel.pipeline(gpu, [1; 3], 0)?;
        // The kernel reads only the word's place in its buffer.
        let immediates = vec![0; 4 * kernel.program.interface.immediate_words() as usize];
        gpu.attempt(|| {
            let word = gpu.buffer(4, STORAGE);
            let bind_group = gpu.bind_group(std::slice::from_ref(&word));
            Self { word, expected: 0, pipeline, bind_group, immediates }
        })
    }

    pub fn end(&mut self, pass: &mut ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.set_immediates(0, &self.immediates);
        pass.dispatch_workgroups(1, 1, 1);
        self.expected = self.expected.wrapping_add(STEP);
    }
}

fn adder() -> Module {
    let mut module = Module { block_size: Some([1; 3]), ..Module::default() };
    let space = Space::Buffer { writable: true };
    let memory = module.add_memory(Memory { name: String::new(), space, element_size: 4, align: 4 });
    module.arguments = vec![memory];
    let mut builder = Builder::new("tally", &[]);
    let [index, step] = [0, STEP].map(|number| builder.constant(number));
    let word = Address { memory, index, stride: 4, offset: 0 };
    let old = builder.load(word, Type::U32);
    let new = builder.binary(Binary::Add, old, step);
    builder.store(word, new);
    module.add_function(builder.finish(&[]));
    module
}

#[cfg(test)]
impl super::BatchQueue {
    /// Encodes a pass that never runs, as if the system had killed it.
    pub fn kill_a_pass(&self) {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut sender = self.sender.lock();
        sender
            .0
            .tally
            .as_mut()
            .expect("passes are counted")
            .end(&mut encoder.begin_compute_pass(&Default::default()));
    }
}
