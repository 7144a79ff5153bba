//! Lanework's devices for Metal, Vulkan and Direct3D 12, through `wgpu`.
//!
//! - `shader` turns the IR into a module of `naga`'s, and that into SPIR-V or Metal source.
//! - `queue` gathers the commands of all streams into batches, for the one queue that wgpu has.
//! - `adapter` finds devices and their limits, and `self_check` finds what their floats really do.

mod adapter;
mod bytes;
mod device;
mod device_core;
mod gpu;
mod kernel;
mod launch;
mod memory;
mod queue;
mod self_check;
mod shader;
mod stream;

pub use adapter::{Adapter, adapters};
pub use device::AdapterOptions;

/// The most local memory of a thread. No driver tells its own limit, and NVIDIA's loses the device past it.
const LOCAL_BYTES: u32 = 32 << 10;

/// The most bytes in a parameter block.
const PARAMETER_BYTES: u32 = 32 << 10;

/// The Metal source of an optimised kernel, for Apple's GPUs. It needs no device.
pub fn metal_source(
    module: &std::sync::Arc<lanework_ir::Module>,
    emulate_f64: bool,
) -> lanework_backend::Result<String> {
    let program =
        shader::ShaderProgram::new(module, &shader::Abilities { emulate_f64, ..shader::Abilities::APPLE })?;
    let variant = shader::BlockShape { block: module.block_size.unwrap_or([256, 1, 1]), shared_bytes: 0 };
    kernel::on_large_stack(|| shader::metal::write(&program.translate(variant)?, &program.interface))
}
