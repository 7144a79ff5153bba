//! Turns a kernel into machine code for AVX2, AVX-512 or NEON. It runs nothing itself.
//!
//! The code runs a *gang* of neighbouring threads at a time, one in each lane of one or several vectors.
//!
//! 1. `study` inlines short calls, finds the values that all lanes share or that count up from lane to lane, and the
//!    regions in which lanes part. It chooses the size of a gang, and interleaves chains of arithmetic.
//! 2. `lower` writes the kernel, with its loops over blocks and gangs, as `code`, through a `writer`: steps on any number of registers,
//!    of which each is about one instruction on every machine. What a machine lacks is made from what it has.
//! 3. `allocate` gives them registers in one pass, knowing each value's next use. It spills to a frame on the heap.
//! 4. `machine` encodes the steps.
//!
//! `program` says how the host enters the code, and what the code may ask of it.

#![forbid(unsafe_code)]

mod allocate;
mod code;
mod lower;
mod machine;
mod program;
mod scoped;
mod study;
mod writer;

pub use machine::InstructionSet;
pub use program::{FailedCheck, HostRequest, MemoryRange, NativeLaunch, NativeProgram};
pub use study::{GangShape, NativeSource, NotNative, WARP_SIZE};

impl NativeSource {
    /// The code for blocks whose gangs have this shape; `None` if it is too large for the machine's jumps.
    pub fn generate(&self, gang: GangShape) -> Option<NativeProgram> {
        let (code, needs) = lower::lower(self, gang);
        let assemble = |is_far| allocate::assemble(&code, &needs, self.machine, is_far);
        let assembled = assemble(false).or_else(|| assemble(true))?;
        Some(NativeProgram::new(assembled, code.constants, needs, gang.lanes))
    }
}
