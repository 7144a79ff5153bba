//! Scalar types and their constants.

use crate::FloatFormat;

/// The type of a value. `usize` is `U64` and `isize` is `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Type {
    /// Every type.
    pub const ALL: [Self; 11] = {
        use Type::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
    };

    /// Bytes in memory, which is also the alignment. A `Bool` is stored as 0 or 1, and loads as "not 0".
    pub const fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Significant bits: 1 for `Bool`.
    pub const fn bits(self) -> u32 {
        if matches!(self, Self::Bool) { 1 } else { self.size() * 8 }
    }

    /// The format, if this is a float.
    #[inline]
    pub const fn float_format(self) -> Option<FloatFormat> {
        use Type::*;
        match self {
            F32 => Some(FloatFormat::F32),
            F64 => Some(FloatFormat::F64),
            Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => None,
        }
    }

    /// Whether this is a float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.float_format().is_some()
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is a signed or unsigned integer.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The name in Rust.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; Type::ALL.len()] =
            ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"];
        NAMES[self as usize]
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// A value of a [`Type`]. Equality is of bits, so `0.0` and `-0.0` differ and a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bits: u64,
}

impl Constant {
    /// The constant whose representation is the low bits of `bits`.
    #[inline]
    pub const fn from_bits(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & (u64::MAX >> (64 - ty.bits())) }
    }

    /// `value`, rounded to the float type `ty`.
    #[inline]
    pub fn float(ty: Type, value: f64) -> Self {
        match FloatFormat::of(ty) {
            FloatFormat::F32 => (value as f32).into(),
            FloatFormat::F64 => value.into(),
        }
    }

    /// The type.
    #[inline]
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The representation, extended with zeros.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The value of an integer or a `Bool`.
    #[inline]
    pub const fn integer(self) -> i128 {
        let unused = 64 - self.ty.bits();
        if self.ty.is_signed() { ((self.bits << unused) as i64 >> unused) as i128 } else { self.bits as i128 }
    }

    /// The value of a float, exactly; or of an integer, rounded.
    #[inline]
    pub const fn to_f64(self) -> f64 {
        match self.ty.float_format() {
            Some(FloatFormat::F32) => f32::from_bits(self.bits as u32) as f64,
            Some(FloatFormat::F64) => f64::from_bits(self.bits),
            None => self.integer() as f64,
        }
    }
}

macro_rules! constant_from {
    ($($rust:ty => $ty:ident, |$x:ident| $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            #[inline]
            fn from($x: $rust) -> Self {
                Self::from_bits(Type::$ty, $bits)
            }
        }
    )*};
}

constant_from! {
    bool => Bool, |x| x.into();
    i8 => I8, |x| x as u64;
    i16 => I16, |x| x as u64;
    i32 => I32, |x| x as u64;
    i64 => I64, |x| x as u64;
    isize => I64, |x| x as u64;
    u8 => U8, |x| x.into();
    u16 => U16, |x| x.into();
    u32 => U32, |x| x.into();
    u64 => U64, |x| x;
    usize => U64, |x| x as u64;
    f32 => F32, |x| x.to_bits().into();
    f64 => F64, |x| x.to_bits();
}
