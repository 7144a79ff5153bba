//! Special functions. Formulas are cited from NIST's Digital Library of Mathematical Functions.

pub mod airy;
pub mod bessel;
pub mod beta;
pub mod cylinder;
pub mod digamma;
pub mod dilog;
pub mod elliptic;
pub mod error;
pub mod expint;
pub mod faddeeva;
mod fractional;
pub mod gamma;
pub mod incomplete;
pub mod lambert;
pub mod logistic;
pub mod modified;
pub mod polynomial;
mod sums;
pub mod turns;

mod constants {
    pub mod airy;
    pub mod bessel;
    pub mod error;
    pub mod gamma;
    pub mod integrals;
    pub mod lambert;
    pub mod modified;
    pub mod turns;
}

/// The greatest order that a recurrence climbs to.
const MOST_ORDER: f64 = 65_536.0;
const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;
