//! Special functions: of plain numbers, in kernels, and in code that is generic over [`Real`].
//!
//! The order or the shape comes first, as in SciPy. A whole degree is an `i32`, which may be known only at run time.
//! Those that have neither are methods too: `x.erf()`. The manual's page on math functions has their domains and
//! error bounds.
//!
//! ```
//! use lanework::{prelude::*, special};
//!
//! #[kernel]
//! fn partial_wave(degree: i32, kr: &[f32], out: &mut [f32]) {
//!     let i = grid::index();
//!     out[i] = special::spherical_j(degree, kr[i]) * special::legendre_p(degree, 0.5);
//! }
//!
//! fn chi_squared_tail<R: Real>(freedom: R, x: R) -> R {
//!     special::gamma_q(freedom * R::of(0.5), x * R::of(0.5))
//! }
//! assert!((chi_squared_tail(2.0, 2.0) - (-1.0f64).exp()).abs() < 1e-15);
//! ```

use lanework_ir::{ComplexFunction, Math, Part, math_table};
use num_complex::Complex;

use crate::{Real, device, host};

macro_rules! functions {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $variant:ident $name:ident($($x:ident),+) => $routine:path { $($fields:tt)* }
        )*}
        complex $complex:tt
    ) => {
        $(functions!($method $(#[$doc])* $name [$($x)+] $($x)+);)*
    };
    (std $($row:tt)*) => {};
    (operator $($row:tt)*) => {};
    (free $(#[$doc:meta])* $name:ident [n m $($_:ident)+] $n:ident $m:ident $($x:ident)+) => {
        functions!(define $(#[$doc])* $name [$n $m] $($x)+);
    };
    (free $(#[$doc:meta])* $name:ident [n $($_:ident)+] $n:ident $($x:ident)+) => {
        functions!(define $(#[$doc])* $name [$n] $($x)+);
    };
    (define $(#[$doc:meta])* $name:ident [$($whole:ident)*] $($x:ident)+) => {
        $(#[$doc])*
        #[device]
        pub fn $name<R: Real>($($whole: i32,)* $($x: R),+) -> R {
            $(let $whole = as_real::<R>($whole);)*
            host!(R::$name($($whole,)* $($x),+))
        }
    };
    ($method:ident $(#[$doc:meta])* $name:ident $names:tt $($x:ident)+) => {
        functions!(define $(#[$doc])* $name [] $($x)+);
    };
}

math_table!(functions);

/// An `f32` gets it by way of no `f64` arithmetic, which its device may lack.
#[device]
fn as_real<R: Real>(whole: i32) -> R {
    if host!(R::bytes() == 4) { R::of(whole as f32 as f64) } else { R::of(whole as f64) }
}

#[track_caller]
fn of_complex<R: Real, const N: usize>(function: ComplexFunction, parts: [R; N]) -> Complex<R> {
    let [re, im] = Part::BOTH.map(|part| R::apply_math(Math::Complex(function, part), parts));
    Complex { re, im }
}

/// The Faddeeva function, `exp(-z²) erfc(-iz)`.
#[doc(alias("wofz", "voigt"))]
#[device]
pub fn faddeeva<R: Real>(z: Complex<R>) -> Complex<R> {
    host!(of_complex(ComplexFunction::Faddeeva, [z.re, z.im]))
}

/// The dilogarithm `Li₂(z)`, which is cut from 1 to infinity.
#[device]
pub fn complex_dilog<R: Real>(z: Complex<R>) -> Complex<R> {
    host!(of_complex(ComplexFunction::Dilog, [z.re, z.im]))
}

/// `Li₂(1 - z)`.
#[device]
pub fn complex_spence<R: Real>(z: Complex<R>) -> Complex<R> {
    host!(of_complex(ComplexFunction::Spence, [z.re, z.im]))
}

/// Any branch of Lambert's W.
#[doc(alias = "lambertw")]
#[device]
pub fn lambert_w<R: Real>(z: Complex<R>, branch: i32) -> Complex<R> {
    let branch = as_real::<R>(branch);
    host!(of_complex(ComplexFunction::LambertW, [z.re, z.im, branch, R::zero()]))
}

/// The spherical harmonic of degree `n` and order `m`, at the polar angle `theta` and the azimuth `phi`. It has the
/// phase `(-1)ᵐ`, and the norm 1 on the sphere.
#[doc(alias = "sph_harm_y")]
#[device]
pub fn spherical_harmonic<R: Real>(n: i32, m: i32, theta: R, phi: R) -> Complex<R> {
    let (re, im) = (spherical_harmonic_re(n, m, theta, phi), spherical_harmonic_im(n, m, theta, phi));
    host!(Complex { re, im })
}
