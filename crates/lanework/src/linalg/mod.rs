//! Linear algebra on arrays, with NumPy's names.
//!
//! `queue` is a device, a stream or a graph's recorder. The factorisations need cuSOLVER on a CUDA device, and the
//! feature `faer` on the CPU device. They do not wait, so a matrix that is singular, or that they cannot factor, is a
//! [fault](crate::Fault), which reaches whoever reads their results.

mod dense;
mod factoring;
#[cfg(feature = "faer")]
mod host_factoring;
#[cfg(feature = "faer")]
mod host_product;
mod portable;
mod product;

use num_complex::{Complex, Complex64};
use num_traits::{One, Zero};

pub use self::dense::{cholesky, det, eigh, eigvalsh, inv, lstsq, qr, slogdet, solve, svd, svdvals};
pub use self::product::matmul;
use crate::array::FloatElement;

/// The numbers that linear algebra and Fourier transforms take: `f32`, `f64`, and `Complex` of either.
pub trait Element: FloatElement + Zero + One + sealed::Sealed {}

pub(crate) mod sealed {
    pub trait Sealed: Sized {
        const DOUBLE: bool;
        const COMPLEX: bool;

        /// What the CPU device factors it in. `faer` is slow to compile, so there are only two of these.
        #[cfg(feature = "faer")]
        type Factored: Sealed + Copy + faer::traits::ComplexField<Real = f64>;

        fn to_complex64(self) -> super::Complex64;

        fn of_complex64(z: super::Complex64) -> Self;
    }
}

/// The form of a kernel for elements that are double or complex, where it is generic over a `Real` and their parts.
macro_rules! kernel_for {
    ($name:ident, $double:expr, $complex:expr) => {
        match ($double, $complex) {
            (false, false) => $name::kernel::<f32, 1>(),
            (false, true) => $name::kernel::<f32, 2>(),
            (true, false) => $name::kernel::<f64, 1>(),
            (true, true) => $name::kernel::<f64, 2>(),
        }
    };
}
pub(crate) use kernel_for;

macro_rules! elements {
    ($($element:ty: $double:literal, $complex:literal, $factored:ty, |$x:ident| $wide:expr, |$z:ident| $narrow:expr;)*) => {$(
        impl Element for $element {}

        impl sealed::Sealed for $element {
            const DOUBLE: bool = $double;
            const COMPLEX: bool = $complex;

            #[cfg(feature = "faer")]
            type Factored = $factored;

            #[inline]
            fn to_complex64(self) -> Complex64 {
                let $x = self;
                $wide
            }

            #[inline]
            fn of_complex64($z: Complex64) -> Self {
                $narrow
            }
        }
    )*};
}

elements! {
    f32: false, false, f64, |x| f64::from(x).into(), |z| z.re as f32;
    f64: true, false, f64, |x| x.into(), |z| z.re;
    Complex<f32>: false, true, Complex64, |z| Complex::new(z.re.into(), z.im.into()), |z| Complex::new(z.re as f32, z.im as f32);
    Complex<f64>: true, true, Complex64, |z| z, |z| z;
}
