//! Written by `python3 -m coefficients`; do not edit. Polynomials list their lowest coefficient first.

#![allow(clippy::approx_constant, reason = "the first part of a split constant is that constant")]

use crate::float::Series;

/// `sin(πx) = πx + x³ P(x²)` for `|x| ≤ 1/4`.
pub const SINPI: Series = Series {
    f32: &[-5.167708873748779, 2.549797534942627, -0.5893369317054749],
    f64: &[
        -5.167712780049958,
        2.550164039873771,
        -0.599264528960648,
        0.08214586973190308,
        -0.007370028644800186,
        0.00046156696043908596,
    ],
};

/// `cos(πx) = 1 - (πx)²/2 + x⁴ P(x²)` for `|x| ≤ 1/4`.
pub const COSPI: Series = Series {
    f32: &[4.058710098266602, -1.335112452507019, 0.23184506595134735],
    f64: &[
        4.05871212641677,
        -1.335262768854521,
        0.23533063032217166,
        -0.025806888937950134,
        0.0019295057281851768,
        -0.00010375637793913484,
    ],
};

/// `π`, as a sum.
pub const PI: Series = Series {
    f32: &[3.1415927410125732, -8.742277657347586e-08],
    f64: &[3.141592653589793, 1.2246467991473532e-16],
};

/// `π²/2`, as a sum.
pub const HALF_PI_SQUARED: Series = Series {
    f32: &[4.934802055358887, 1.451857940537593e-07],
    f64: &[4.934802200544679, 3.1326477543698557e-16],
};
