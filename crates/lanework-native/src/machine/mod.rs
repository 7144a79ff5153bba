//! What an instruction set can do, and the encoding of each step for it.

mod assembly;
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use self::assembly::Assembler;
use crate::code::{Base, MachineOp, RegisterClass, Relation};

/// What code can be generated for. That for x86-64 is built only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// With FMA, BMI1 and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// Its F, DQ, BW and VL parts.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// Of 64-bit Arm.
    Neon,
}

impl InstructionSet {
    pub(crate) fn facts(self) -> &'static MachineFacts {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => &x86::AVX2,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => &x86::AVX512,
            Self::Neon => &neon::NEON,
        }
    }
}

pub(crate) struct MachineFacts {
    pub vector_bytes: usize,
    /// For each class, those that may be allocated.
    pub registers: [&'static [u8]; 3],
    /// The register of each [`Base`].
    pub bases: [u8; 3],
    /// The constants that are stored as whole vectors. Later ones take 8 bytes.
    pub whole_constants: usize,
    /// Whether it can encode a step. Only those that some machine lacks are asked about.
    pub has: fn(MachineOp) -> bool,
    /// Whether one input of a step, at this position, can be used from there.
    pub takes: fn(MachineOp, usize, Location) -> bool,
    /// Given whether branches must reach far.
    pub encoder: fn(bool) -> Box<dyn StepEncoder>,
}

impl MachineFacts {
    pub fn has_mask_registers(&self) -> bool {
        !self.registers[RegisterClass::Mask as usize].is_empty()
    }
}

/// Where an input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Absent,
    Register(u8),
    Immediate(i64),
    Memory(Base, i32),
    /// As [`Backup::Repeated`](crate::code::Backup::Repeated).
    Repeated(i32),
}

impl Location {
    pub fn register(self) -> u8 {
        let Self::Register(register) = self else {
            unreachable!("{self:?} cannot be used in place of a register")
        };
        register
    }
}

/// A step with its registers. That of the result may be any input's.
pub(crate) struct PlacedStep {
    pub op: MachineOp,
    pub out: u8,
    pub inputs: [Location; 4],
    pub shift: u8,
    pub offset: i32,
}

/// Appends instructions to a buffer. Where one refers to a label, it is the last, and is [patched](Self::patch) later.
pub(crate) trait StepEncoder {
    fn buffer(&mut self) -> &mut Vec<u8>;
    fn step(&mut self, step: &PlacedStep);
    fn load(&mut self, class: RegisterClass, to: u8, from: Location);
    fn store(&mut self, class: RegisterClass, base: Base, offset: i32, from: u8);

    fn jump(&mut self);
    fn branch(&mut self, relation: Relation, a: Location, b: Location);
    /// Puts the address of a label in a spare register, which it gives.
    fn label_address(&mut self) -> u8;
    /// To the address at this place in the frame.
    fn jump_through(&mut self, offset: i32);
    /// Makes the instruction that ends at `end` refer to `target`, if it can reach.
    fn patch(&self, code: &mut [u8], end: usize, target: usize) -> Option<()>;

    /// Makes the frame the one whose address is there.
    fn load_frame(&mut self, base: Base, offset: i32);
    /// The reverse.
    fn store_frame(&mut self, base: Base, offset: i32);
    /// Saves the registers that a C function must keep, and takes its argument as [`Base::Control`].
    fn enter(&mut self);
    /// Restores them, and returns.
    fn exit(&mut self);
}
