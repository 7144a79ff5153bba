//! Vector instructions chosen at run time. Each operation is compiled once for each instruction set.

use lanework_native::InstructionSet;

use super::registers::{Register, RegisterFile};

/// The registers of an operation; those that it does not use are arbitrary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OperandRegisters {
    pub out: Register,
    pub inputs: [Register; 3],
}

/// An operation on all lanes. `apply` must be inlined always, so that it takes its caller's instruction set.
pub(crate) trait LaneOperation {
    fn apply(registers: &mut RegisterFile, operands: &OperandRegisters);
}

/// An operation, compiled for an instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneRoutine(unsafe fn(&mut RegisterFile, &OperandRegisters));

impl LaneRoutine {
    #[inline(always)]
    pub fn run(self, registers: &mut RegisterFile, operands: &OperandRegisters) {
        // SAFETY: only `Isa::compile` makes a routine, and an `Isa` exists only if the processor has it.
        unsafe { (self.0)(registers, operands) }
    }
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Isa(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Isa {
    /// All that this processor has, from worst to best.
    pub fn available() -> Vec<Self> {
        let levels = [
            (Level::Baseline, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, x86::has_avx2()),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, x86::has_avx512()),
        ];
        levels.into_iter().filter(|&(_, present)| present).map(|(level, _)| Self(level)).collect()
    }

    /// What machine code for it is written in, if any can be.
    pub fn for_native_code(self) -> Option<InstructionSet> {
        match self.0 {
            Level::Baseline => cfg!(all(target_arch = "aarch64", not(miri))).then_some(InstructionSet::Neon),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => Some(InstructionSet::Avx2),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => Some(InstructionSet::Avx512),
        }
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline if cfg!(target_arch = "aarch64") => "neon",
            Level::Baseline => std::env::consts::ARCH,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    pub fn compile<O: LaneOperation>(self) -> LaneRoutine {
        LaneRoutine(match self.0 {
            Level::Baseline => O::apply,
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => x86::avx2::<O>,
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => x86::avx512::<O>,
        })
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{LaneOperation, OperandRegisters, RegisterFile};

    macro_rules! level {
        ($run:ident, $detect:ident: $($feature:tt)*) => {
            pub fn $detect() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            pub fn $run<O: LaneOperation>(registers: &mut RegisterFile, operands: &OperandRegisters) {
                O::apply(registers, operands);
            }
        };
    }

    level!(avx2, has_avx2: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");
    level!(avx512, has_avx512: "avx512f" "avx512dq" "avx512bw" "avx512vl" "bmi1" "bmi2" "lzcnt" "popcnt");
}
