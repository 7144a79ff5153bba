//! The operators that instructions take, each with its name in the text form.

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    )*};
}

operators! {
    /// An exact operation on one value. The result has the operand's type unless stated.
    Unary {
        /// Integers (wrapping) and floats.
        Neg = "neg",
        /// Integers and `Bool`.
        Not = "not",
        /// Signed integers (wrapping) and floats.
        Abs = "abs",
        /// Floats, correctly rounded.
        Sqrt = "sqrt",
        /// Floats.
        Floor = "floor",
        /// Floats.
        Ceil = "ceil",
        /// Floats.
        Trunc = "trunc",
        /// Floats.
        RoundTiesEven = "round_ties_even",
        /// Integers; gives `U32`.
        CountOnes = "count_ones",
        /// Integers; gives `U32`.
        LeadingZeros = "leading_zeros",
        /// Integers; gives `U32`.
        TrailingZeros = "trailing_zeros",
        /// Integers.
        ReverseBits = "reverse_bits",
        /// Floats: the operand itself. Code elsewhere can see the sign of its zero, and how it was rounded.
        Watched = "watched",
        /// Floats: the operand itself. It counts as a result of the program, whatever its users could see.
        Unwatched = "unwatched",
    }

    /// An exact or correctly rounded operation on two values of one type, which is also the result's.
    Binary {
        /// Integers (wrapping) and floats.
        Add = "add",
        /// Integers (wrapping) and floats.
        Sub = "sub",
        /// Integers (wrapping) and floats.
        Mul = "mul",
        /// Integers and floats. An integer `x / 0` or `MIN / -1` gives an unspecified value and never traps.
        Div = "div",
        /// Integers, with the sign of the dividend; unspecified where `div` is.
        Rem = "rem",
        /// Integers: the upper half of the full product.
        MulHigh = "mul_high",
        /// Integers and floats. With one NaN it gives the other operand; of two zeros, either.
        Min = "min",
        /// As `min`.
        Max = "max",
        /// Integers and `Bool`.
        And = "and",
        /// Integers and `Bool`.
        Or = "or",
        /// Integers and `Bool`.
        Xor = "xor",
        /// Integers. The count is a `U32`, taken modulo the width.
        Shl = "shl",
        /// As `shl`; arithmetic for signed types.
        Shr = "shr",
        /// Floats: the first operand with the sign of the second.
        CopySign = "copysign",
        /// Floats: `add`, within a sum whose order is open. Passes may regroup a tree of these.
        AddAnyOrder = "add_any_order",
        /// Floats: `mul`, which passes never fuse with an addition.
        MulRounded = "mul_rounded",
    }

    /// A comparison of two values of any one type. With a NaN only `ne` holds.
    Compare {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
    }

    /// An indivisible update of a 32- or 64-bit value, which gives the old one. It is relaxed: it orders no
    /// other access.
    Atomic {
        /// Integers and floats.
        Add = "add",
        /// Integers and floats, as [`Binary::Min`].
        Min = "min",
        /// Integers and floats, as [`Binary::Max`].
        Max = "max",
        /// Integers.
        And = "and",
        /// Integers.
        Or = "or",
        /// Integers.
        Xor = "xor",
        /// Integers and floats.
        Swap = "swap",
    }

    /// Which lane of its warp a thread reads, given a `U32` operand. Where the warp has no such lane, or
    /// that lane has returned, the thread reads its own value.
    Shuffle {
        /// The operand, modulo the warp size.
        Index = "index",
        /// Its own lane minus the operand.
        Up = "up",
        /// Its own lane plus the operand.
        Down = "down",
        /// Its own lane, exclusive-or the operand.
        Xor = "xor",
    }

    /// A summary of one `Bool` from each running lane of a warp.
    Vote {
        /// Gives `Bool`.
        All = "all",
        /// Gives `Bool`.
        Any = "any",
        /// Gives a `U64` with one bit a lane.
        Ballot = "ballot",
    }

    /// An axis of a launch.
    Axis {
        X = "x",
        Y = "y",
        Z = "z",
    }
}

impl Unary {
    /// Whether it only tells the optimiser something, which then removes it.
    pub const fn is_mark(self) -> bool {
        matches!(self, Self::Watched | Self::Unwatched)
    }
}

impl Binary {
    /// Whether the operands may be swapped.
    pub const fn commutes(self) -> bool {
        use Binary::*;
        matches!(self.plain(), Add | Mul | MulHigh | Min | Max | And | Or | Xor)
    }

    /// The operator that computes the same, and tells passes nothing.
    pub const fn plain(self) -> Self {
        match self {
            Self::AddAnyOrder => Self::Add,
            Self::MulRounded => Self::Mul,
            _ => self,
        }
    }
}

/// A fact about a thread or its launch. It is a `U32` unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// The thread's position in its block.
    ThreadIndex(Axis),
    /// The block's position in the grid.
    BlockIndex(Axis),
    /// Threads in a block.
    BlockSize(Axis),
    /// Blocks in the grid.
    BlockCount(Axis),
    /// The threads that the launch asked for, before rounding up to whole blocks; a `U64`.
    Extent(Axis),
    /// The thread's position in its warp. Warps are runs of threads of one block, x fastest.
    Lane,
    /// Lanes in a warp: a power of two, at most 64.
    WarpSize,
}

impl Special {
    /// The type of the value.
    pub const fn ty(self) -> crate::Type {
        if matches!(self, Self::Extent(_)) { crate::Type::U64 } else { crate::Type::U32 }
    }
}
