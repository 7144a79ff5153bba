//! The vector routine for each pure instruction. Where there is none, the IR's evaluator runs lane by lane.
//!
//! Integers of 8 and 16 bits use the 32-bit routines, followed by [`wrap`].

use lanework_ir::{Binary, Compare, FloatFormat, Type, Unary};

use super::isa::{Isa, LaneOperation, LaneRoutine, OperandRegisters};
use super::mask::Mask;
use super::registers::{Lane, LaneBits, LaneWidth, Register, RegisterFile};

/// A routine from its body.
macro_rules! routine {
    ($isa:expr, |$registers:ident, $out:pat_param, $inputs:pat_param| $body:expr) => {{
        struct Body;
        impl LaneOperation for Body {
            #[inline(always)]
            fn apply(
                $registers: &mut RegisterFile,
                &OperandRegisters { out: $out, inputs: $inputs }: &OperandRegisters,
            ) {
                $body
            }
        }
        $isa.compile::<Body>()
    }};
}

/// A routine from what it does to one lane.
macro_rules! lanewise {
    ($isa:expr, |$a:ident: $A:ty| $body:expr) => {
        lanewise!($isa, |$a: $A, _b: (), _c: ()| $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty| $body:expr) => {
        lanewise!($isa, |$a: $A, $b: $B, _c: ()| $body)
    };
    ($isa:expr, |$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| $body:expr) => {
        routine!($isa, |registers, out, inputs| {
            registers.map(
                out,
                inputs,
                #[inline(always)]
                |$a: $A, $b: $B, $c: $C| $body,
            )
        })
    };
}

/// A routine from what it does to the masks of two `Bool`s.
macro_rules! logical {
    ($isa:expr, |$a:ident, $b:ident| $body:expr) => {
        routine!($isa, |registers, out, [a, b, _]| {
            let ($a, $b) = (registers.mask(a), registers.mask(b));
            registers.set_mask(out, $body)
        })
    };
}

/// As `lanewise`, for an operation so slow that a chunk of it costs more than a look at its operands.
macro_rules! scalar_if_uniform {
    ($isa:expr, $T:ty, |$a:ident, $b:ident| $body:expr) => {
        routine!($isa, |registers, out, inputs| {
            match (registers.uniform::<$T>(inputs[0]), registers.uniform::<$T>(inputs[1])) {
                (Some($a), Some($b)) => registers.set_uniform(out, $body),
                _ => registers.map(out, inputs, |$a: $T, $b: $T, ()| $body),
            }
        })
    };
}

/// A routine for `==` or `!=`.
macro_rules! equality {
    ($isa:expr, $T:ty, $operator:expr) => {
        if $operator == Compare::Eq { equality!($isa, $T, ==,) } else { equality!($isa, $T, !=,) }
    };
    ($isa:expr, $T:ty, $operator:tt,) => {
        routine!($isa, |registers, out, [a, b, _]| {
            let mask = registers.test(a, b, |a: $T, b: $T| a $operator b);
            registers.set_mask(out, mask)
        })
    };
}

/// A routine that changes the width of an integer, and keeps a ramp.
macro_rules! resize {
    ($isa:expr, $A:ty => $O:ty, |$a:ident| $body:expr) => {
        routine!($isa, |registers, out, inputs| match registers.ramp::<$A>(inputs[0]) {
            Some(base) => registers.set_ramp::<$O>(out, base),
            None => registers.map(out, inputs, |$a: $A, (), ()| $body),
        })
    };
}

/// Evaluates an expression with `$T` as the lane type of a float, of an integer, or of the bits of either.
macro_rules! with {
    ($T:ident = float $ty:expr, $body:expr) => {
        match FloatFormat::of($ty) {
            FloatFormat::F32 => { type $T = f32; $body }
            FloatFormat::F64 => { type $T = f64; $body }
        }
    };
    ($T:ident = bits $ty:expr, $body:expr) => { with!($T, $ty.size() == 8, u64, u32, $body) };
    ($T:ident = integer $ty:expr, $body:expr) => {
        if $ty.is_signed() { with!($T, $ty.size() == 8, i64, i32, $body) } else { with!($T = bits $ty, $body) }
    };
    ($T:ident = number $ty:expr, $body:expr) => {
        if $ty.is_float() { with!($T = float $ty, $body) } else { with!($T = integer $ty, $body) }
    };
    ($T:ident, $is_wide:expr, $wide:ty, $word:ty, $body:expr) => {
        if $is_wide {
            type $T = $wide;
            $body
        } else {
            type $T = $word;
            $body
        }
    };
}

/// Brings a 32-bit result back into the range of a narrower integer.
pub(crate) fn wrap(isa: Isa, ty: Type) -> Option<LaneRoutine> {
    Some(match ty {
        Type::I8 => lanewise!(isa, |a: i32| i32::from(a as i8)),
        Type::I16 => lanewise!(isa, |a: i32| i32::from(a as i16)),
        Type::U8 => lanewise!(isa, |a: u32| a & 0xff),
        Type::U16 => lanewise!(isa, |a: u32| a & 0xffff),
        _ => return None,
    })
}

/// `ty` is the operand's.
pub(crate) fn unary(isa: Isa, operator: Unary, ty: Type) -> Option<LaneRoutine> {
    Some(match operator {
        Unary::Not if ty == Type::Bool => logical!(isa, |a, _b| !a),
        Unary::Not => with!(T = bits ty, lanewise!(isa, |a: T| !a)),
        Unary::Neg if ty.is_float() => with!(T = float ty, lanewise!(isa, |a: T| -a)),
        Unary::Neg => with!(T = bits ty, lanewise!(isa, |a: T| a.wrapping_neg())),
        Unary::Abs if ty.is_float() => with!(T = float ty, lanewise!(isa, |a: T| a.abs())),
        Unary::Abs if ty.is_signed() => {
            with!(T, ty == Type::I64, i64, i32, lanewise!(isa, |a: T| a.wrapping_abs()))
        }
        Unary::Sqrt => with!(T = float ty, lanewise!(isa, |a: T| a.sqrt())),
        Unary::Floor => with!(T = float ty, lanewise!(isa, |a: T| a.floor())),
        Unary::Ceil => with!(T = float ty, lanewise!(isa, |a: T| a.ceil())),
        Unary::Trunc => with!(T = float ty, lanewise!(isa, |a: T| a.trunc())),
        Unary::RoundTiesEven => with!(T = float ty, lanewise!(isa, |a: T| a.round_ties_even())),
        Unary::Watched | Unary::Unwatched => with!(T = float ty, lanewise!(isa, |a: T| a)),
        _ if ty.size() < 4 => return None,
        Unary::CountOnes => with!(T = bits ty, lanewise!(isa, |a: T| a.count_ones())),
        Unary::LeadingZeros => with!(T = bits ty, lanewise!(isa, |a: T| a.leading_zeros())),
        Unary::TrailingZeros => with!(T = bits ty, lanewise!(isa, |a: T| a.trailing_zeros())),
        Unary::Abs | Unary::ReverseBits => return None,
    })
}

pub(crate) fn binary(isa: Isa, operator: Binary, ty: Type) -> Option<LaneRoutine> {
    match operator {
        _ if ty.is_float() => float_binary(isa, operator, ty),
        _ if ty.is_integer() => integer_binary(isa, operator, ty),
        Binary::And | Binary::Min => Some(logical!(isa, |a, b| a & b)),
        Binary::Or | Binary::Max => Some(logical!(isa, |a, b| a | b)),
        _ => Some(logical!(isa, |a, b| a ^ b)),
    }
}

fn float_binary(isa: Isa, operator: Binary, ty: Type) -> Option<LaneRoutine> {
    Some(with!(T = float ty, match operator {
        Binary::Add => lanewise!(isa, |a: T, b: T| a + b),
        Binary::Sub => lanewise!(isa, |a: T, b: T| a - b),
        Binary::Mul => lanewise!(isa, |a: T, b: T| a * b),
        Binary::Div => lanewise!(isa, |a: T, b: T| a / b),
        Binary::Min => lanewise!(isa, |a: T, b: T| a.min(b)),
        Binary::Max => lanewise!(isa, |a: T, b: T| a.max(b)),
        Binary::CopySign => lanewise!(isa, |a: T, b: T| a.copysign(b)),
        _ => return None,
    }))
}

fn integer_binary(isa: Isa, operator: Binary, ty: Type) -> Option<LaneRoutine> {
    Some(match operator {
        Binary::Add => with!(T = bits ty, routine!(isa, |registers, out, inputs| {
            let [a, b, _] = inputs;
            match ramp_and_uniform::<T>(registers, a, b).or_else(|| ramp_and_uniform::<T>(registers, b, a)) {
                Some((base, offset)) => registers.set_ramp::<T>(out, base.wrapping_add(offset)),
                None => registers.map(out, inputs, |a: T, b: T, ()| a.wrapping_add(b)),
            }
        })),
        Binary::Sub => with!(T = bits ty, routine!(isa, |registers, out, inputs| {
            match ramp_and_uniform::<T>(registers, inputs[0], inputs[1]) {
                Some((base, offset)) => registers.set_ramp::<T>(out, base.wrapping_sub(offset)),
                None => registers.map(out, inputs, |a: T, b: T, ()| a.wrapping_sub(b)),
            }
        })),
        Binary::Mul => with!(T = bits ty, scalar_if_uniform!(isa, T, |a, b| a.wrapping_mul(b))),
        Binary::Div => {
            with!(T = integer ty, scalar_if_uniform!(isa, T, |a, b| a.checked_div(b).unwrap_or(a)))
        }
        Binary::Rem => {
            with!(T = integer ty, scalar_if_uniform!(isa, T, |a, b| a.checked_rem(b).unwrap_or(0)))
        }
        Binary::Min => with!(T = integer ty, lanewise!(isa, |a: T, b: T| a.min(b))),
        Binary::Max => with!(T = integer ty, lanewise!(isa, |a: T, b: T| a.max(b))),
        Binary::And => with!(T = bits ty, lanewise!(isa, |a: T, b: T| a & b)),
        Binary::Or => with!(T = bits ty, lanewise!(isa, |a: T, b: T| a | b)),
        Binary::Xor => with!(T = bits ty, lanewise!(isa, |a: T, b: T| a ^ b)),
        _ if ty.size() < 4 => return None,
        Binary::Shl => with!(T = bits ty, lanewise!(isa, |a: T, b: u32| a.wrapping_shl(b))),
        Binary::Shr => with!(T = integer ty, lanewise!(isa, |a: T, b: u32| a.wrapping_shr(b))),
        Binary::MulHigh => match ty {
            Type::U32 => lanewise!(isa, |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            Type::I32 => lanewise!(isa, |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
            Type::U64 => lanewise!(isa, |a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> 64) as u64),
            _ => lanewise!(isa, |a: i64, b: i64| ((i128::from(a) * i128::from(b)) >> 64) as i64),
        },
        Binary::CopySign | Binary::AddAnyOrder | Binary::MulRounded => return None,
    })
}

#[inline(always)]
fn ramp_and_uniform<T: LaneBits>(
    registers: &mut RegisterFile,
    a: Register,
    b: Register,
) -> Option<(u64, u64)> {
    Some((registers.ramp::<T>(a)?, registers.uniform::<T>(b)?.into()))
}

/// `a * b + c`, with the product or the addend negated.
pub(crate) fn fma(isa: Isa, ty: Type, negate_product: bool, negate_addend: bool) -> LaneRoutine {
    with!(T = float ty, match (negate_product, negate_addend) {
        (false, false) => lanewise!(isa, |a: T, b: T, c: T| a.mul_add(b, c)),
        (false, true) => lanewise!(isa, |a: T, b: T, c: T| a.mul_add(b, -c)),
        (true, false) => lanewise!(isa, |a: T, b: T, c: T| (-a).mul_add(b, c)),
        (true, true) => lanewise!(isa, |a: T, b: T, c: T| (-a).mul_add(b, -c)),
    })
}

/// `ty` is the operands'.
pub(crate) fn compare(isa: Isa, operator: Compare, ty: Type) -> LaneRoutine {
    match operator {
        Compare::Eq if ty == Type::Bool => logical!(isa, |a, b| !(a ^ b)),
        Compare::Ne if ty == Type::Bool => logical!(isa, |a, b| a ^ b),
        Compare::Lt if ty == Type::Bool => logical!(isa, |a, b| !a & b),
        Compare::Le if ty == Type::Bool => logical!(isa, |a, b| !a | b),
        Compare::Eq | Compare::Ne if ty.is_float() => with!(T = float ty, equality!(isa, T, operator)),
        Compare::Eq | Compare::Ne => with!(T = bits ty, equality!(isa, T, operator)),
        Compare::Lt => with!(T = number ty, routine!(isa, |registers, out, inputs| {
            order::<T>(registers, out, inputs, |a, b| a < b)
        })),
        Compare::Le => with!(T = number ty, routine!(isa, |registers, out, inputs| {
            order::<T>(registers, out, inputs, |a, b| a <= b)
        })),
    }
}

/// An order that is the same at both ends of a ramp is the same all along it.
#[inline(always)]
fn order<T: Lane>(
    registers: &mut RegisterFile,
    out: Register,
    [a, b, _]: [Register; 3],
    holds: impl Fn(T, T) -> bool,
) {
    let mask = match (registers.ends::<T>(a), registers.ends::<T>(b)) {
        (Some(a), Some(b)) if holds(a[0], b[0]) == holds(a[1], b[1]) => Mask::splat(holds(a[0], b[0])),
        _ => registers.test(a, b, holds),
    };
    registers.set_mask(out, mask);
}

pub(crate) fn select(isa: Isa, ty: Type) -> LaneRoutine {
    if ty == Type::Bool {
        return routine!(isa, |registers, out, [choice, a, b]| {
            let (choice, a, b) = (registers.mask(choice), registers.mask(a), registers.mask(b));
            registers.set_mask(out, choice & a | !choice & b)
        });
    }
    with!(T = bits ty, routine!(isa, |registers, out, [choice, a, b]| {
        let choice = registers.mask(choice);
        registers.select::<T>(out, choice, a, b)
    }))
}

pub(crate) fn copy(isa: Isa, ty: Type) -> LaneRoutine {
    if ty == Type::Bool {
        return logical!(isa, |a, _b| a);
    }
    with!(T = bits ty, routine!(isa, |registers, out, [a, ..]| registers.copy::<T>(out, a)))
}

pub(crate) fn bitcast(isa: Isa, to: Type) -> LaneRoutine {
    // Unlike `copy` this forgets a ramp, which means nothing for a float.
    with!(T = bits to, lanewise!(isa, |a: T| a))
}

/// `from` is not `Bool`.
pub(crate) fn cast(isa: Isa, from: Type, to: Type) -> Option<LaneRoutine> {
    Some(match (LaneWidth::of(from), LaneWidth::of(to)) {
        _ if from == to => copy(isa, to),
        _ if from.is_float() && to.size() < 4 => return None,
        _ if from.is_float() && to.is_float() => {
            with!(A = float from, with!(O = float to, lanewise!(isa, |a: A| a as O)))
        }
        _ if from.is_float() => with!(A = float from, with!(O = integer to, lanewise!(isa, |a: A| a as O))),
        _ if to.is_float() => with!(A = integer from, with!(O = float to, lanewise!(isa, |a: A| a as O))),
        (LaneWidth::Word, LaneWidth::Wide) if from.is_signed() => {
            resize!(isa, u32 => u64, |a| a as i32 as u64)
        }
        (LaneWidth::Word, LaneWidth::Wide) => resize!(isa, u32 => u64, |a| u64::from(a)),
        (LaneWidth::Wide, LaneWidth::Word) => resize!(isa, u64 => u32, |a| a as u32),
        _ => copy(isa, to),
    })
}
