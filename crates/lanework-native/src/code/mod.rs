//! Code for any machine: a list of steps on temporaries, with labels and jumps.
//!
//! Most temporaries are written once. A *variable* is written by `Copy` on each of several ways. Only the end of a loop
//! jumps backwards. Code that seldom runs stands in its place in the list, and is moved away when it is encoded.

mod step;

use lanework_ir::{PrimaryMap, Type, entities};
use smallvec::SmallVec;

pub(crate) use self::step::{
    ControlStep, Locator, MachineOp, MachineStep, Relation, ScalarOp, ScalarTest, VectorOp,
};

entities! {
    /// A value that fits one register.
    pub(crate) struct Temp;
    pub(crate) struct CodeLabel;
}

/// The temporaries of one value, lowest lanes first.
pub(crate) type Temps = SmallVec<[Temp; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RegisterClass {
    /// 64 bits. A narrower integer is extended by its own signedness.
    Scalar,
    Vector,
    /// A bit for each lane of a vector. Where a machine has no such registers, a mask is a vector of 0 and -1.
    Mask,
}

/// The size of a vector's lanes. Integers of 8 and 16 bits are extended to words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Word,
    Wide,
}

impl Width {
    pub fn of(ty: Type) -> Self {
        if ty.size() == 8 { Self::Wide } else { Self::Word }
    }

    pub fn bytes(self) -> usize {
        4 << self as usize
    }

    pub fn bits(self) -> u32 {
        32 << self as u32
    }

    pub fn integer(self, is_signed: bool) -> Type {
        [[Type::U32, Type::I32], [Type::U64, Type::I64]][self as usize][usize::from(is_signed)]
    }

    pub fn float(self) -> Type {
        [Type::F32, Type::F64][self as usize]
    }
}

/// An address that always has a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Control,
    Frame,
    Constants,
}

/// Where a value can be found when no register holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Backup {
    /// In the frame, once it has been written there.
    Spilled,
    Pinned(Base),
    Immediate(i64),
    Memory(Base, i32),
    /// A vector that repeats the 8 bytes at this place among the constants.
    Repeated(i32),
}

pub(crate) struct MachineCode {
    pub steps: Vec<MachineStep>,
    pub temps: PrimaryMap<Temp, (RegisterClass, Backup)>,
    pub labels: usize,
    /// Where the first frame starts, and where the others do.
    pub routines: [CodeLabel; 2],
    pub constants: Vec<u8>,
}
