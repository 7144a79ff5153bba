//! IR to PTX text, in one pass over each function.
//!
//! The text names the oldest target that is supported, so the driver of any newer GPU compiles it. Register
//! allocation, scheduling and the removal of what selection leaves unused are the assembler's.

mod arithmetic;
mod assembly;
mod atomic;
mod call;
mod control;
mod convert;
mod emitter;
mod entry;
mod inputs;
mod memory;
mod names;
mod operand;
mod order;
mod report;
mod shared;
mod unit;
mod warp;

use lanework_ir::{Memory, Module, Space};

use self::unit::PtxModule;

/// A kernel as PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ptx {
    /// The whole module.
    pub text: String,
    /// The name of its one entry.
    pub entry: String,
    /// The shared memory of fixed size that a block needs.
    pub shared_bytes: u64,
    /// The dynamic shared memory that each launch must give beyond what the user asks for. Fixed memories of
    /// over 48 KiB can only live there.
    pub reserved_shared_bytes: u64,
    /// The local arrays of a thread. The assembler may keep them in registers, or add spills.
    pub local_bytes: u64,
}

impl Ptx {
    /// What an assembler said of the text, and after that the user's lines of inline PTX that it is about.
    pub fn explain(&self, log: &str) -> String {
        assembly::explain(&self.text, log)
    }
}

/// Why a module cannot be written. Either is a fault of the caller, not of a user's program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// There is no function.
    #[error("the module has no entry function")]
    NoEntry,
    /// The math library has not run.
    #[error("`{0}` has no PTX instruction: the module was not optimised")]
    Unexpanded(&'static str),
}

/// As [`write()`], for a driver of a CUDA version, given as 1000 × major + 10 × minor. The kernel's parameters must be
/// within that driver's limit.
pub fn write_for(module: &Module, cuda_version: u32) -> Result<Ptx, WriteError> {
    /// The first CUDA that takes PTX 7.7.
    const SHARED_PARAMETERS: u32 = 11_070;
    let unit = PtxModule::new(module, cuda_version)?;
    if cuda_version < SHARED_PARAMETERS && unit.shares_parameters() {
        let mut inlined = module.clone();
        lanework_opt::inline_calls(&mut inlined);
        return write_for(&inlined, cuda_version);
    }
    Ok(write_unit(&unit))
}

/// Writes a valid, optimised kernel, whose parameters follow [`lanework_backend::ParameterLayout`].
pub fn write(module: &Module) -> Result<Ptx, WriteError> {
    /// Only inline PTX makes use of a newer version than the kernel needs.
    const USUAL_CUDA: u32 = 12_080;
    write_for(module, USUAL_CUDA)
}

fn write_unit(unit: &PtxModule<'_>) -> Ptx {
    let module = unit.module;
    let mut text = String::new();
    unit.write_declarations(&mut text);
    for id in module.callee_ids().filter(|&id| unit.reachable.contains(id)) {
        call::write_function(unit, id, &mut text);
    }
    let entry = names::identifier(&module.entry().name);
    entry::write_entry(unit, &entry, &mut text);

    let locals =
        unit.memories().map(|id| &module[id]).filter(|memory| matches!(memory.space, Space::Local { .. }));
    Ptx {
        text,
        entry,
        shared_bytes: unit.shared.fixed_bytes,
        reserved_shared_bytes: unit.shared.reserved,
        local_bytes: locals.map(Memory::fixed_bytes).fold(0, u64::saturating_add),
    }
}
