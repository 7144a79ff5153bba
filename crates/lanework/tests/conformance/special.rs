//! Special functions in kernels give the bits that they give on the host. The Python package's tests measure them.

use lanework::{num_complex::Complex, prelude::*, special};

use crate::harness::Target;

conformance!(with_orders_known_at_run_time, with_constant_orders, in_double_precision, of_complex_numbers);

const XS: [f32; 7] = [0.0, 0.3, 2.5, 9.0, 40.0, f32::INFINITY, f32::NAN];

fn with_orders_known_at_run_time(on: &Target) {
    let inputs = [0, 3, 12, -2, i32::MAX].into_iter().flat_map(|n| XS.map(|x| (n, x)));
    same_as_rust!(on, inputs, |n: i32, x: f32| -> [f32; 3] {
        [special::legendre_p(n, x), special::spherical_j(n, x), special::gamma_p(n as f32, x)]
    });
}

fn with_constant_orders(on: &Target) {
    same_as_rust!(on, XS, |x: f32| -> [f32; 4] {
        let harmonic = special::spherical_harmonic(3, -2, x, 0.5);
        [special::hermite_h(5, x), special::bessel_j(2.0, x), harmonic.im, x.norm_cdf()]
    });
}

fn in_double_precision(on: &Target) {
    same_as_rust!(on, XS.map(f64::from), |x: f64| -> f64 {
        special::chebyshev_t(40, x) + x.next_after(0.0).max(1.0)
    });
}

fn of_complex_numbers(on: &Target) {
    same_as_rust!(on, [(0.5, 0.25), (-3.0, 2.0), (1.0, -1.0)], |re: f32, im: f32| -> Complex<f32> {
        special::complex_dilog(Complex::new(re, im))
    });
}
