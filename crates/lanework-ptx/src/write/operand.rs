//! Registers and immediates.
//!
//! PTX has no 8-bit arithmetic, so an integer narrower than 32 bits lives in a 32-bit register, always
//! extended as its own type says.

use std::fmt;

use lanework_ir::{Constant, FloatFormat, Type};

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Predicate,
    B32,
    B64,
    F32,
    F64,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::Predicate, Self::B32, Self::B64, Self::F32, Self::F64];

    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Predicate,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            Type::I64 | Type::U64 => Self::B64,
            Type::I8 | Type::I16 | Type::I32 | Type::U8 | Type::U16 | Type::U32 => Self::B32,
        }
    }

    pub fn prefix(self) -> &'static str {
        ["%p", "%r", "%rd", "%f", "%fd"][self as usize]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pred", "b32", "b64", "f32", "f64"][*self as usize])
    }
}

/// What an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum PtxValue {
    Register(Class, u32),
    Immediate(Constant),
}

impl PtxValue {
    pub fn zero(ty: Type) -> Self {
        Self::Immediate(Constant::from_bits(ty, 0))
    }

    pub fn class(self) -> Class {
        match self {
            Self::Register(class, _) => class,
            Self::Immediate(constant) => Class::of(constant.ty()),
        }
    }
}

impl fmt::Display for PtxValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(class, number) => {
                f.write_str(class.prefix())?;
                number.fmt(f)
            }
            Self::Immediate(constant) => match constant.ty().float_format() {
                Some(FloatFormat::F32) => write!(f, "0f{:08X}", constant.bits()),
                Some(FloatFormat::F64) => write!(f, "0d{:016X}", constant.bits()),
                None => (constant.integer() as i64).fmt(f),
            },
        }
    }
}

/// The type suffix for arithmetic on the register that holds `ty`.
pub(super) fn arithmetic(ty: Type) -> &'static str {
    match ty {
        Type::I8 | Type::I16 => "s32",
        Type::Bool | Type::U8 | Type::U16 => "u32",
        _ => stored(ty),
    }
}

/// The type suffix for `ty` as it lies in memory.
pub(super) fn stored(ty: Type) -> &'static str {
    const SUFFIXES: [&str; Type::ALL.len()] =
        ["u8", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f32", "f64"];
    SUFFIXES[ty as usize]
}

/// The untyped register as wide as the one that holds a number of type `ty`.
pub(super) fn untyped(ty: Type) -> Class {
    if ty.size() == 8 { Class::B64 } else { Class::B32 }
}

/// Whether `ty` is an integer narrower than its register.
pub(super) fn is_narrow(ty: Type) -> bool {
    ty.is_integer() && ty.size() < 4
}

/// Operands in braces.
pub(super) struct Vector<'a>(pub &'a [PtxValue]);

impl fmt::Display for Vector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, operand) in self.0.iter().enumerate() {
            write!(f, "{}{operand}", if position == 0 { "{" } else { ", " })?;
        }
        f.write_str("}")
    }
}
