//! `bool`, the numbers, and the symbolic form that each names as its own.

use std::fmt::Debug;
use std::marker::PhantomData;

use lanework_ir::{Constant, Type};
use num_traits::{Float, FloatConst, Num, NumCast};

use super::{ByValue, Concrete, DeviceValue, HasTwin, Impure, Stageable};
use crate::trace::{Compute, Node};

/// A `T` that may be known only when the device runs. Computing with it records the computation.
///
/// It has the operators and methods of `T`. `Val<f64>` and `Val<f32>` are [`Real`](crate::Real). A constant
/// (`Val::from(2.0)`) is valid anywhere; any other value only within the call of `compile` that made it.
///
/// ```
/// use lanework::prelude::*;
///
/// let device = Device::best()?;
/// // The closure runs once, and `x` stands for every point.
/// let function = device.compile(|&x: &Val<f64>| (x * x + 9.0).sqrt())?;
/// assert_eq!(function.map(&device.upload(&[0.0, 4.0])?)?.to_vec()?, [3.0, 5.0]);
/// assert_eq!((Val::from(2.0) * 4.0).constant(), Some(8.0));
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Val<T>(#[doc(hidden)] pub Node, PhantomData<T>);

impl<T: Scalar> Val<T> {
    #[inline]
    #[doc(hidden)]
    pub fn new(node: Node) -> Self {
        Self(node, PhantomData)
    }
}

mod sealed {
    pub trait SealedScalar {}
}

/// `bool`, an integer of up to 64 bits, `f32` or `f64`: what a [`Val`] can stand for.
pub trait Scalar: DeviceValue<Staged = Val<Self>> + Concrete + Debug + sealed::SealedScalar {
    /// The type in the IR.
    #[doc(hidden)]
    const TYPE: Type;

    /// The value in the IR.
    #[doc(hidden)]
    fn to_constant(self) -> Constant;

    /// The value of a constant of this type.
    #[doc(hidden)]
    fn from_constant(constant: Constant) -> Self;
}

/// A [`Scalar`] other than `bool`.
pub trait Numeric: Scalar + Num + NumCast {}

/// `bool` or an integer.
pub trait Bitwise: Scalar {}

/// A signed or unsigned integer.
pub trait Integer: Numeric + Bitwise {
    /// The signed integer of the same size.
    type Signed: Integer;
    /// The unsigned integer of the same size.
    type Unsigned: Integer;
}

/// `f32` or `f64`.
pub trait Floating: Numeric + Float + FloatConst {
    /// The unsigned integer of the same size.
    type Bits: Integer;
}

macro_rules! scalars {
    ($($rust:ident: $ty:ident, |$bits:ident| $from_bits:expr;)*) => {$(
        impl sealed::SealedScalar for $rust {}

        impl Concrete for $rust {}

        crate::value::counterparts!([] $rust => Val<$rust>;);

        impl HasTwin for $rust {
            type Purity = Impure;
            type Twin = Val<$rust>;
        }

        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;

            #[inline]
            fn to_constant(self) -> Constant {
                self.into()
            }

            #[inline]
            fn from_constant(constant: Constant) -> Self {
                let $bits = constant.bits();
                $from_bits
            }
        }

        // SAFETY: a number has no padding and no invalid bits; a `bool` is not `PLAIN`, and is validated.
        unsafe impl Stageable for $rust {
            type Staged = Val<$rust>;
            type Reach = ByValue;
            const SYMBOLIC: bool = false;
            const PLAIN: bool = !matches!(Type::$ty, Type::Bool);
            const LEAVES: usize = 1;

            #[inline]
            fn write_bytes(&self, out: &mut [u8]) {
                out.copy_from_slice(&self.to_constant().bits().to_le_bytes()[..size_of::<Self>()]);
            }

            #[inline]
            fn is_valid(bytes: &[u8]) -> bool {
                Self::PLAIN || bytes[0] <= 1
            }

            fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
                out.push((base as u32, Type::$ty));
            }

            fn blank() -> Self {
                Self::default()
            }

            fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
                let mut node = Node::Constant(self.to_constant());
                visit(&mut node);
                *self = Self::from_constant(node.demand_constant(stringify!($rust)));
            }
        }
    )*};
}

scalars! {
    bool: Bool, |bits| bits != 0;
    i8: I8, |bits| bits as i8;
    i16: I16, |bits| bits as i16;
    i32: I32, |bits| bits as i32;
    i64: I64, |bits| bits as i64;
    isize: I64, |bits| bits as isize;
    u8: U8, |bits| bits as u8;
    u16: U16, |bits| bits as u16;
    u32: U32, |bits| bits as u32;
    u64: U64, |bits| bits;
    usize: U64, |bits| bits as usize;
    f32: F32, |bits| f32::from_bits(bits as u32);
    f64: F64, |bits| f64::from_bits(bits);
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident)*) => {$(
        integers!(@one $signed: $signed $unsigned);
        integers!(@one $unsigned: $signed $unsigned);
    )*};
    (@one $integer:ident: $signed:ident $unsigned:ident) => {
        impl Numeric for $integer {}

        impl Bitwise for $integer {}

        impl Integer for $integer {
            type Signed = $signed;
            type Unsigned = $unsigned;
        }
    };
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);

impl Bitwise for bool {}

impl Numeric for f32 {}

impl Numeric for f64 {}

impl Floating for f32 {
    type Bits = u32;
}

impl Floating for f64 {
    type Bits = u64;
}

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Lanework shares Rust's data layout with devices, so it needs a 64-bit little-endian host");
