//! What every symbolic scalar can do.

use std::fmt;

use lanework_ir::{Binary, CheckKind, Compare, Constant, Format, FormatPiece, Type, Unary};

use crate::trace::{Compute, Node, record};
use crate::value::{ByValue, HasTwin, Numeric, Pure, Scalar, Stageable, Symbolic, Val};

impl<T: Scalar> Val<T> {
    /// The value, if it is known while tracing.
    pub fn constant(self) -> Option<T> {
        self.0.constant().map(T::from_constant)
    }

    /// Rust's `as`.
    #[track_caller]
    pub fn cast<U: Numeric>(self) -> Val<U> {
        Val::new(self.0.cast(U::TYPE))
    }

    /// A whole number as a `T`, wrapping.
    pub(crate) fn whole(number: i64) -> Self {
        Self::new(Node::of(number).cast(T::TYPE))
    }

    pub(crate) fn with_bits(bits: u64) -> Self {
        Self::new(Node::Constant(Constant::from_bits(T::TYPE, bits)))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn unary(self, operator: Unary) -> Self {
        Self::new(self.0.unary(operator))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn binary(self, operator: Binary, other: Self) -> Self {
        Self::new(self.0.binary(operator, other.0))
    }
}

/// Comparisons with a symbolic answer. As methods of [`Val`] itself they would hide a user's of the same names.
pub trait Compares: Sized {
    /// `self == other`.
    fn equals(self, other: Self) -> Val<bool>;

    /// `self != other`.
    fn differs(self, other: Self) -> Val<bool>;

    /// `self < other`.
    fn below(self, other: Self) -> Val<bool>;

    /// `self <= other`.
    fn at_most(self, other: Self) -> Val<bool>;
}

impl<T: Scalar> Compares for Val<T> {
    #[track_caller]
    fn equals(self, other: Self) -> Val<bool> {
        Val::new(self.0.compare(Compare::Eq, other.0))
    }

    #[track_caller]
    fn differs(self, other: Self) -> Val<bool> {
        Val::new(self.0.compare(Compare::Ne, other.0))
    }

    #[track_caller]
    fn below(self, other: Self) -> Val<bool> {
        Val::new(self.0.compare(Compare::Lt, other.0))
    }

    #[track_caller]
    fn at_most(self, other: Self) -> Val<bool> {
        Val::new(self.0.compare(Compare::Le, other.0))
    }
}

impl Val<bool> {
    #[track_caller]
    pub(crate) fn choose<T: Scalar>(self, then: Val<T>, otherwise: Val<T>) -> Val<T> {
        Val::new(self.0.select(then.0, otherwise.0))
    }

    /// Faults unless it holds, where Rust would panic with `message`.
    #[track_caller]
    pub(crate) fn or_panic(self, message: &str) {
        let kind = || CheckKind::Panic(Format { pieces: vec![FormatPiece::Text(message.into())] });
        if self.0.truth() != Some(true) {
            record(|recorder| recorder.check(self.0, [Node::of(0u64); 2], kind));
        }
    }
}

impl<T: Scalar> From<T> for Val<T> {
    #[inline]
    fn from(constant: T) -> Self {
        Self::new(Node::Constant(constant.to_constant()))
    }
}

macro_rules! lossless {
    ($($from:ty => $($to:ty)*;)*) => {$($(
        impl From<Val<$from>> for Val<$to> {
            #[track_caller]
            fn from(value: Val<$from>) -> Self {
                value.cast()
            }
        }
    )*)*};
}

lossless! {
    bool => u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64;
    u8 => u16 u32 u64 usize i16 i32 i64 isize f32 f64;
    u16 => u32 u64 usize i32 i64 f32 f64;
    u32 => u64 i64 f64;
    i8 => i16 i32 i64 isize f32 f64;
    i16 => i32 i64 isize f32 f64;
    i32 => i64 f64;
    f32 => f64;
}

impl<T: Scalar> Default for Val<T> {
    fn default() -> Self {
        Self::with_bits(0)
    }
}

impl<T: Scalar> fmt::Debug for Val<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constant() {
            Some(constant) => constant.fmt(f),
            None => write!(f, "<{} known at run time>", T::TYPE),
        }
    }
}

impl<T: Scalar> fmt::Display for Val<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

// SAFETY: it is not `PLAIN` and no bytes are valid, so one is never read from a buffer.
unsafe impl<T: Scalar> Stageable for Val<T> {
    type Staged = Self;
    type Reach = ByValue;
    const SYMBOLIC: bool = true;
    const PLAIN: bool = false;
    const LEAVES: usize = 1;

    fn write_bytes(&self, _: &mut [u8]) {}

    fn is_valid(_: &[u8]) -> bool {
        false
    }

    fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
        T::fields(base, out);
    }

    #[inline]
    fn blank() -> Self {
        Self::default()
    }

    #[inline]
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        visit(&mut self.0);
    }
}

impl<T: Scalar> Symbolic for Val<T> {
    type Plain = T;
}

impl<T> HasTwin for Val<T> {
    type Purity = Pure;
    type Twin = Self;
}
