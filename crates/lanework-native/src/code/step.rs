//! The steps that machines encode.

use lanework_ir::{Compare, PackedOption, Type, Unary};

use super::{CodeLabel, Temp, Width};

/// An operation on 64 bits. The count of a shift is below 64, and a division never overflows or divides by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarOp {
    Add,
    Sub,
    Mul,
    MulHigh {
        is_signed: bool,
    },
    Div {
        is_signed: bool,
    },
    And,
    /// `a & !b`.
    Without,
    Or,
    Xor,
    Shl,
    Shr {
        is_signed: bool,
    },
}

impl ScalarOp {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }
}

/// An operation on the lanes of two vectors. The count of a shift is below the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum VectorOp {
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    /// `if a < b { a } else { b }` of floats.
    Lesser,
    /// `if a > b { a } else { b }` of floats.
    Greater,
    Add,
    Sub,
    Mul,
    /// The product of the lower halves of wide lanes.
    MulHalves,
    Min {
        is_signed: bool,
    },
    Max {
        is_signed: bool,
    },
    And,
    /// `!a & b`.
    NotAnd,
    Or,
    Xor,
    Shl,
    Shr {
        is_signed: bool,
    },
    /// In each 16 bytes, the lanes of the lower halves of `a` and `b` in turn.
    ZipLow,
    ZipHigh,
}

impl VectorOp {
    pub fn commutes(self) -> bool {
        use VectorOp::*;
        matches!(self, FloatAdd | FloatMul | Add | Mul | MulHalves | Min { .. } | Max { .. } | And | Or | Xor)
    }
}

/// How two scalars compare. `Below` and `Above` are unsigned. Each is next to its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    Unequal,
    Below,
    NotBelow,
    Above,
    NotAbove,
    Less,
    NotLess,
    Greater,
    NotGreater,
}

impl Relation {
    const ALL: [Self; 10] = {
        use Relation::*;
        [Equal, Unequal, Below, NotBelow, Above, NotAbove, Less, NotLess, Greater, NotGreater]
    };

    pub fn of(operator: Compare, ty: Type) -> Self {
        match (operator, ty.is_signed()) {
            (Compare::Eq, _) => Self::Equal,
            (Compare::Ne, _) => Self::Unequal,
            (Compare::Lt, false) => Self::Below,
            (Compare::Le, false) => Self::NotAbove,
            (Compare::Lt, true) => Self::Less,
            (Compare::Le, true) => Self::NotGreater,
        }
    }

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The same with its operands swapped.
    pub fn mirrored(self) -> Self {
        Self::ALL[[0, 1, 4, 5, 2, 3, 8, 9, 6, 7][self as usize]]
    }

    pub fn holds(self, a: i64, b: i64) -> bool {
        [a == b, (a as u64) < b as u64, a as u64 > b as u64, a < b, a > b][self as usize / 2]
            == (self as usize).is_multiple_of(2)
    }
}

/// A relation with its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarTest(pub Relation, pub Temp, pub Temp);

impl ScalarTest {
    pub fn opposite(self) -> Self {
        Self(self.0.opposite(), self.1, self.2)
    }
}

/// What the register allocator arranges itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ControlStep {
    /// Starts code that is entered with nothing in the registers.
    Routine(CodeLabel),
    Label(CodeLabel),
    /// A label that later code jumps back to. The registers are rearranged for a loop that is worth it.
    Loop {
        head: CodeLabel,
        is_worthwhile: bool,
    },
    EndLoop,
    Jump(CodeLabel),
    Branch(Relation, CodeLabel),
    /// Brackets code that seldom runs. A jump comes before each.
    BeginRare,
    EndRare,
    /// Notes where to go on in the frame at `link`, and jumps.
    Call {
        routine: CodeLabel,
        link: i32,
    },
    Return {
        link: i32,
    },
    /// Lets the other frames of the ring run.
    GiveWay,
    /// Returns to the host, and goes on with every register as it was.
    AskHost,
}

/// A step that uses memory has a base and perhaps an index as its first two inputs; the others are named here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MachineOp {
    Control(ControlStep),
    /// Gives a variable an arbitrary value.
    Declare,
    Copy,
    /// Copies a variable that is not read again before it is written.
    Take,

    Scalar(ScalarOp),
    /// From the bits of a narrower integer.
    Extend(Type),
    TrailingZeros,
    /// Gives 0 or -1.
    Test(Relation),
    /// The two that are compared, what it gives if the relation holds, and what otherwise.
    Choose(Relation),

    Lanes(VectorOp, Width),
    ShiftBy(VectorOp, Width, u8),
    Sqrt(Width),
    Round(Unary, Width),
    Fma {
        width: Width,
        negates_product: bool,
        negates_addend: bool,
    },
    /// From integers of this type, to floats of their width.
    ToFloat(Type),
    /// From floats of its width that are in its range, towards zero.
    ToInteger(Type),
    /// From the lower half of a vector.
    WidenFloat,
    /// To the lower half of a vector.
    NarrowFloat,
    /// From the integers of this type that start a vector, to words; from words to wide lanes.
    Unpack(Type),
    /// From words whose other bits are zero, to integers of this type at the start of a vector.
    Pack(Type),
    /// The lower halves of the wide lanes of one or two vectors.
    Narrow,
    /// The upper half of a vector, as the lower.
    UpperHalf,
    /// The lower halves of two vectors.
    Join,
    /// `Eq`, `Lt`, or of floats `Le`.
    CompareLanes(Compare, Type),
    /// A mask, the lanes where it is set, and the others.
    Select(Width),
    /// A bitwise operation on mask registers.
    Masks(VectorOp),
    MaskToBits(Width),
    BitsToMask,
    /// The sum of the lanes, as a scalar.
    AddAcross(Width),
    Splat(Width),
    FirstLane(Width),

    LoadScalar(Type),
    /// A value.
    StoreScalar(Type),
    /// What to add, indivisibly. It gives the old value.
    FetchAdd(Width),
    /// What is expected, and what then replaces it, indivisibly. It gives the old value, unsigned.
    Exchange(Width),
    Fence,
    Prefetch,
    /// So many bytes, to the start of a vector.
    Load(u8),
    /// A vector, of which it writes so many bytes.
    Store(u8),
    LoadRepeated(Width),
    /// A vector of 16 bytes, of which it replaces this lane.
    LoadLane(Width, u8),
    /// A vector, of which it replaces these 16 bytes.
    LoadPart(u8),
    /// A vector, of which it writes these 16 bytes.
    StorePart(u8),
    /// A vector and a mask.
    StoreMasked(Width),
    /// The index is a vector, and the third input a mask.
    Gather {
        values: Width,
        indices: Width,
    },
    /// The index is a vector; then the values and a mask.
    Scatter {
        values: Width,
        indices: Width,
    },
}

/// The address `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Locator {
    pub base: Temp,
    pub index: Option<Temp>,
    /// At most 3.
    pub shift: u8,
    pub offset: i32,
}

impl Locator {
    pub fn at(base: Temp, offset: usize) -> Self {
        Self { base, index: None, shift: 0, offset: offset as i32 }
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MachineStep {
    pub op: MachineOp,
    pub out: PackedOption<Temp>,
    pub inputs: [PackedOption<Temp>; 4],
    /// Those of its [`Locator`].
    pub shift: u8,
    pub offset: i32,
}

impl MachineStep {
    pub fn new(op: MachineOp, inputs: &[Temp]) -> Self {
        let mut step = Self { op, out: None.into(), inputs: [None.into(); 4], shift: 0, offset: 0 };
        step.inputs.iter_mut().zip(inputs).for_each(|(slot, &input)| *slot = input.into());
        step
    }

    pub fn at(op: MachineOp, Locator { base, index, shift, offset }: Locator, others: &[Temp]) -> Self {
        let inputs = [Some(base), index, others.first().copied(), others.get(1).copied()].map(Into::into);
        Self { op, out: None.into(), inputs, shift, offset }
    }

    pub fn inputs(&self) -> impl Iterator<Item = Temp> {
        self.inputs.iter().filter_map(|input| input.expand())
    }
}
