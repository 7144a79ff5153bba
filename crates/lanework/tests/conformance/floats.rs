//! Operators and methods of the floats. `lanework-math` tests the accuracy of the library functions in depth.

use lanework::prelude::*;

use crate::{
    edges::{Edges, pairs_on},
    harness::{Target, assert_same},
};

macro_rules! float_checks {
    ($($module:ident: $float:ident, $bits:ident;)*) => {$(
        mod $module {
            use super::*;

            conformance!(operators, exact_methods, classes, nothing_is_simplified_away, fusing, library_functions);

            fn operators(on: &Target) {
                same_as_rust!(on, pairs_on::<$float>(on), |a: $float, b: $float| -> ([$float; 7], [bool; 6]) {
                    let mut c = a;
                    c *= b;
                    c += 1.0;
                    c /= a;
                    c -= b;
                    c %= 7.0;
                    ([a + b, a - b, a * b, a / b, a % b, -a, c], [a == b, a != b, a < b, a <= b, a > b, a >= b])
                });
            }

            fn exact_methods(on: &Target) {
                same_as_rust!(on, $float::edges_on(on), |a: $float| -> [$float; 14] {
                    [
                        a.abs(),
                        a.sqrt(),
                        a.floor(),
                        a.ceil(),
                        a.trunc(),
                        a.round(),
                        a.round_ties_even(),
                        a.fract(),
                        a.recip(),
                        a.signum(),
                        a.clamp(-1.0, 2.0),
                        a.to_degrees(),
                        a.to_radians(),
                        a.powi(2),
                    ]
                });
                // Rust leaves open which of two zeros `min` and `max` give; adding zero hides that.
                same_as_rust!(on, pairs_on::<$float>(on), |a: $float, b: $float| -> [$float; 6] {
                    [a.min(b) + 0.0, a.max(b) + 0.0, a.copysign(b), a.mul_add(b, -0.3), a.rem_euclid(b), a.div_euclid(b)]
                });
                same_as_rust!(on, -20..20, |n: i32| -> $float { (-2.0 as $float).powi(n) });
            }

            fn classes(on: &Target) {
                same_as_rust!(on, $float::operands_on(on), |a: $float| -> [bool; 8] {
                    [
                        a.is_nan(),
                        a.is_infinite(),
                        a.is_finite(),
                        a.is_normal(),
                        a.is_subnormal(),
                        a.is_sign_positive(),
                        a.is_sign_negative(),
                        a.abs() < $float::EPSILON || a == $float::INFINITY || a == std::$float::consts::PI,
                    ]
                });
            }

            fn nothing_is_simplified_away(on: &Target) {
                same_as_rust!(on, pairs_on::<$float>(on), |a: $float, b: $float| -> ([$float; 10], [bool; 2]) {
                    let (same, less) = (a, a < b);
                    let results =
                        [a * 0.0, a + 0.0, 0.0 - a, a - same, a / same, a + b - b, -(a - b), a / 3.0, a / 4.0, a * 3.0 * 5.0];
                    (results, [a == same, !less])
                });
            }

            fn fusing(on: &Target) {
                #[kernel]
                fn fused(x: &mut [$float]) {
                    x[0] = x[0] * x[1] + x[2];
                }
                let (above, below) = (1.0 + $float::EPSILON, 1.0 - $float::EPSILON);
                let mut x = on.upload(&[above, below, -1.0]);
                on.launch(1, fused::bind(&mut x));
                assert_eq!(x.to_vec().unwrap()[0], -$float::EPSILON * $float::EPSILON);
                same_as_rust!(on, [(above, below)], |a: $float, b: $float| -> $float { a * b - 1.0 }, 0.0);
            }

            #[device]
            fn library(x: $float, y: $float) -> [$float; 27] {
                let (sine, cosine) = y.sin_cos();
                [
                    x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(),
                    x.min(1e30).max(-1e30).asinh(), x.abs().min(1e30).acosh(), (x.abs() * 0.5).atanh(),
                    x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.cbrt(),
                    x.atan2(y), x.powf(y), x.hypot(y), x.log(y), (x % 9.0).powi(5), sine, cosine,
                ]
            }

            fn library_functions(on: &Target) {
                #[kernel]
                fn apply(input: &[($float, $float)], output: &mut [[$float; 27]]) {
                    let (x, y) = input[grid::index()];
                    output[grid::index()] = library(x, y);
                }
                let inputs: Vec<_> = pairs_on::<$float>(on).collect();
                if size_of::<$float>() == 8 && !on.device().has_f64() && on.device().name().contains("llvmpipe") {
                    // Emulated, all of them at once take a software rasteriser minutes to compile.
                    return crate::portable::translates_to_metal(apply::kernel());
                }
                let [mut output, mut on_cpu] = [on, &Target::cpu()].map(|on| {
                    let mut output = on.zeros(inputs.len());
                    on.launch(inputs.len(), apply::bind(&on.upload(&inputs), &mut output));
                    output.to_vec().unwrap()
                });
                let flushes = on.flushes_subnormals::<$float>();
                let flush = |x: $float| if flushes && x.is_subnormal() { (0.0 as $float).copysign(x) } else { x };
                output.iter_mut().chain(&mut on_cpu).for_each(|results| *results = results.map(flush));
                // Every device gives the same bits.
                assert_same(&Vec::from_iter(inputs.iter().zip(on_cpu)), &output, |(_, results)| results);
                for (&(x, y), results) in inputs.iter().zip(output) {
                    for (index, (found, host)) in results.into_iter().zip(library(x, y).map(flush)).enumerate() {
                        // The host's own error counts too.
                        let close = found.to_bits().abs_diff(host.to_bits()) <= $bits::from(host.is_finite()) * 4;
                        assert!(close || found.is_nan() && host.is_nan(), "function {index} of {x:e}, {y:e}: {found:e}, not {host:e}");
                    }
                }
            }
        }
    )*};
}

float_checks! {
    of_f32: f32, u32;
    of_f64: f64, u64;
}

conformance!(two_sum_keeps_its_error_term);

fn two_sum_keeps_its_error_term(on: &Target) {
    #[kernel]
    fn two_sum(x: &mut [f32]) {
        let (a, b) = (x[0], x[1]);
        let sum = a + b;
        let from_b = sum - a;
        x[0] = sum;
        x[1] = (a - (sum - from_b)) + (b - from_b);
    }
    let mut x = on.upload(&[1e10, 1e-10]);
    on.launch(1, two_sum::bind(&mut x));
    assert_eq!(x.to_vec().unwrap(), [1e10, 1e-10]);
}
