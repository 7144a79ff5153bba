//! The kinds of number that operations on whole arrays tell apart. They stand beside [`Real`], which they extend.

use lanework_ir::{Compare, Constant, Type};
use num_complex::Complex;

use crate::trace::{Compute, Node, narrow, widen};
use crate::value::Scalar;
use crate::{DeviceValue, Real, Staged};

pub(crate) mod sealed {
    pub trait SingleNumber {}
    pub trait RealElement {}
    pub trait FloatElement {}
}

/// `bool`, an integer, `f32`, `f64`, `f16` or `bf16`: what an array sorts, and converts between. It is sealed.
pub trait SingleNumber: DeviceValue + sealed::SingleNumber {
    /// The type of its bits in the IR.
    #[doc(hidden)]
    const STORED: Type;

    /// Its bits, as a number that has its value.
    #[doc(hidden)]
    fn to_number(bits: Node) -> Node {
        Self::HALF.map_or(bits, |format| widen(format, bits))
    }

    /// Rust's `as`, on the host.
    #[doc(hidden)]
    #[inline]
    fn of_f64(number: f64) -> Self {
        let mut rounded = Self::blank();
        let is_float = Self::STORED.is_float();
        let bits = if is_float {
            Node::of(Constant::float(Self::STORED, number))
        } else {
            Self::of_number(Node::of(number))
        };
        rounded.visit(&mut |node| *node = bits);
        rounded
    }

    /// Rust's `as`, from any number.
    #[doc(hidden)]
    #[track_caller]
    fn of_number(number: Node) -> Node {
        match Self::HALF {
            Some(format) => narrow(format, number),
            None if Self::STORED == Type::Bool && number.ty() != Type::Bool => {
                number.compare(Compare::Ne, Node::of(Constant::from_bits(number.ty(), 0)))
            }
            None => number.cast(Self::STORED),
        }
    }
}

impl<T: Scalar> sealed::SingleNumber for T {}

impl<T: Scalar> SingleNumber for T {
    const STORED: Type = T::TYPE;
}

/// A [`Real`], or `f16` or `bf16`, which are computed with as `f32`. It is sealed.
pub trait RealElement: DeviceValue + sealed::RealElement {
    /// The type that it is computed in.
    type Wide: Real;

    /// Its exact value.
    #[doc(hidden)]
    fn widen(x: Staged<Self>) -> Staged<Self::Wide>;

    /// The nearest one.
    #[doc(hidden)]
    fn narrow(x: Staged<Self::Wide>) -> Staged<Self>;
}

impl<R: Real> sealed::RealElement for R {}

impl<R: Real> RealElement for R {
    type Wide = R;

    fn widen(x: Staged<R>) -> Staged<R> {
        x
    }

    fn narrow(x: Staged<R>) -> Staged<R> {
        x
    }
}

/// The type that the magnitude of a `T` is computed in.
pub type WideMagnitude<T> = <<T as FloatElement>::Magnitude as RealElement>::Wide;

/// A [`RealElement`], or a complex number. It is sealed.
pub trait FloatElement: DeviceValue + sealed::FloatElement {
    /// The type of its absolute value.
    type Magnitude: RealElement;

    /// Its real part, and its imaginary part if it has one.
    #[doc(hidden)]
    fn parts(x: Staged<Self>) -> (Staged<WideMagnitude<Self>>, Option<Staged<WideMagnitude<Self>>>);

    /// Its complex conjugate.
    #[doc(hidden)]
    fn conjugate(x: Staged<Self>) -> Staged<Self> {
        x
    }
}

impl<R: RealElement> sealed::FloatElement for R {}

impl<R: RealElement> FloatElement for R {
    type Magnitude = R;

    fn parts(x: Staged<R>) -> (Staged<R::Wide>, Option<Staged<R::Wide>>) {
        (R::widen(x), None)
    }
}

impl<R: Real> sealed::FloatElement for Complex<R> {}

impl<R: Real> FloatElement for Complex<R> {
    type Magnitude = R;

    fn parts(z: Complex<Staged<R>>) -> (Staged<R>, Option<Staged<R>>) {
        (z.re, Some(z.im))
    }

    fn conjugate(z: Complex<Staged<R>>) -> Complex<Staged<R>> {
        z.conj()
    }
}
