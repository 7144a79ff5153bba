//! A module, lowered to one list of instructions on registers.
//!
//! Lanes that part at a branch are parked at their instruction, and the lowest instruction always runs
//! first. Regions keep their order, callees stand before their callers and a loop jumps back only from its
//! end, so lanes meet again exactly where a region ends.

use lanework_ir::{
    Atomic, CheckId, Constant, FormatId, MemoryId, Op, Shuffle, SiteId, Special, Type, Value, Vote,
};

use crate::lanes::Register;
use crate::lanes::isa::{LaneRoutine, OperandRegisters};

/// The position of an instruction.
pub(crate) type CodeIndex = u32;

/// The one register that no value lives in.
pub(crate) const SPARE: Register = 0;

/// A register with the type of its value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Typed {
    pub register: Register,
    pub ty: Type,
}

/// Where each lane reads or writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneAccess {
    pub memory: MemoryId,
    pub index: Typed,
    pub stride: u32,
    pub offset: u32,
    /// The type in memory; never `Bool`.
    pub ty: Type,
    pub site: SiteId,
}

impl LaneAccess {
    /// The byte that an index stands for; past every memory if that overflows.
    #[inline(always)]
    pub fn byte(&self, index: u64) -> u64 {
        index.saturating_mul(self.stride.into()).saturating_add(self.offset.into())
    }
}

/// How an atomic instruction changes memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Update {
    Apply(Atomic),
    IfEqualTo(Register),
}

/// An exchange among the lanes of a warp.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Collective {
    Shuffle { kind: Shuffle, out: Register, value: Typed, operand: Register },
    Vote { kind: Vote, out: Register, value: Register },
}

/// A pure instruction that has no vector routine.
#[derive(Clone, Debug)]
pub(crate) struct Evaluation {
    pub op: Op,
    pub out: Typed,
    pub operands: Vec<(Value, Typed)>,
}

/// One step for all running lanes. Only `Assign` spares the lanes of a register that are not running.
#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    Compute(LaneRoutine, OperandRegisters),
    Evaluate(Box<Evaluation>),
    Constant(Register, Constant),
    Special(Register, Special),
    Length(Register, MemoryId),
    Load(Register, LaneAccess),
    Store(LaneAccess, Register),
    Atomic {
        out: Register,
        access: Box<LaneAccess>,
        value: Register,
        update: Update,
    },
    Barrier(SiteId),
    Fence,
    Collective(Collective),
    Check {
        ok: Register,
        check: CheckId,
        details: [Register; 3],
    },
    StopIfFaulted,
    Print(FormatId, Box<[Typed]>),
    /// Gives the running lanes a value for the label `until`, sparing any that are parked at or before it.
    Assign {
        out: Register,
        from: Typed,
        until: CodeIndex,
    },
    /// Parks the lanes for which the condition fails.
    Branch {
        condition: Register,
        otherwise: CodeIndex,
    },
    /// Parks the running lanes, and resumes the lowest parked ones.
    Goto(CodeIndex),
    /// Starts the next round of a loop.
    Repeat(CodeIndex),
    /// Notes the next instruction in `link`, and jumps.
    Call {
        target: CodeIndex,
        link: Register,
    },
    Return {
        link: Register,
    },
    /// Ends the running threads.
    Exit(SiteId),
}

/// A kernel that is ready to run.
#[derive(Debug)]
pub(crate) struct Bytecode {
    pub code: Vec<Instruction>,
    pub entry: CodeIndex,
    pub registers: usize,
    /// The copying and the selecting routine for each [`LaneWidth`](crate::lanes::LaneWidth).
    pub moves: [(LaneRoutine, LaneRoutine); 3],
    /// Whether the length of the code says nothing about the time that it takes.
    pub repeats: bool,
    pub has_atomics: bool,
    /// Whether a thread may wait in a loop for another.
    pub may_wait: bool,
}
