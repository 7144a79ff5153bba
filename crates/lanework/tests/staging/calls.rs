//! Every form of call gets its own arguments, and the function that the host calls.

use lanework::prelude::*;

use crate::{refusal, same_as_host};

const POINTS: [f64; 4] = [-2.0, 0.0, 0.5, 3.0];

#[device]
trait Potential: DeviceValue {
    fn energy(&self, r: f64, shift: f64) -> f64;

    fn at_rest(self, r: f64, steps: u32) -> f64 {
        Self::energy(&self, r, steps as f64) - 2.0 * Potential::energy(&self, 1.0, r)
    }

    fn range(low: f64, high: f64) -> f64 {
        high - 2.0 * low
    }

    fn scaled<const N: usize>(&self, r: f64) -> f64 {
        <Self as Potential>::energy(self, r, Self::range(r, N as f64))
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Spring;

#[derive(Clone, Copy, DeviceValue)]
struct Well {
    depth: f64,
}

#[derive(Clone, Copy, DeviceValue)]
struct Pair<R>(R, R);

#[device]
impl Potential for Spring {
    fn energy(&self, r: f64, shift: f64) -> f64 {
        r * r - shift
    }
}

#[device]
impl Potential for Well {
    fn energy(&self, r: f64, shift: f64) -> f64 {
        self.depth * r + 4.0 * shift
    }

    fn at_rest(self, r: f64, steps: u32) -> f64 {
        Self::energy(&self, r, 1.0) + Potential::energy(&self, steps as f64, r)
    }
}

#[device]
impl<R: Real> Potential for Pair<R> {
    fn energy(&self, r: f64, shift: f64) -> f64 {
        if self.0 < self.1 { r } else { 8.0 * shift }
    }
}

#[device]
fn every_form<P: Potential>(p: P, x: f64) -> [f64; 9] {
    let n = x.abs() as u32;
    [
        p.energy(x, x + 1.0),
        P::energy(&p, x, x + 1.0),
        <P>::energy(&p, 7.0, x),
        <P as Potential>::energy(&p, x, 7.0),
        p.at_rest(x, n),
        P::at_rest(p, x, n),
        P::range(x, x * x),
        p.scaled::<3>(x),
        P::scaled::<5>(&p, P::energy(&p, x, P::range(1.0, x))),
    ]
}

#[test]
fn a_traits_functions_by_any_path() {
    #[device]
    fn run(x: f64) -> ([[f64; 9]; 3], [f64; 5]) {
        let (well, pair) = (Well { depth: x + 2.0 }, Pair(x, 0.25));
        let concrete = [
            <Spring as Potential>::energy(&Spring, x, 2.0 * x),
            <Spring>::at_rest(Spring, x, 2),
            <Well as Potential>::at_rest(well, x, x as u32),
            <Well>::energy(&well, 1.0, x),
            <Pair<f64> as Potential>::scaled::<2>(&pair, x),
        ];
        ([every_form(Spring, x), every_form(well, x), every_form(pair, x)], concrete)
    }
    same_as_host!(run(f64) -> ([[f64; 9]; 3], [f64; 5]), POINTS);
}

#[test]
fn a_numbers_methods_by_path() {
    #[device]
    fn power<R: Real>(x: R, n: i32) -> R {
        R::powi(x, n) + R::of(R::to_index(x) as f64) + R::of(R::bytes() as f64)
    }
    #[device]
    fn run(n: u32) -> (f32, f64, u32) {
        (power(2.0f32, n as i32).round(), <f64>::powi(2.0, n as i32).round(), <u32>::pow(3, n))
    }
    same_as_host!(run(u32) -> (f32, f64, u32), 0..5);
}

#[device]
trait Cost: DeviceValue {
    type Other: Cost;

    fn energy(&self, r: f64) -> f64;

    fn unit(r: f64) -> f64;
}

#[derive(Clone, Copy, DeviceValue)]
struct Twice(f64);

#[device]
impl Twice {
    fn energy(&self, r: f64) -> f64 {
        100.0 + <Self as Cost>::energy(self, r + 1.0)
    }

    fn both(&self, r: f64) -> f64 {
        Self::energy(self, r) + Twice::energy(self, -r)
    }
}

#[device]
impl Cost for Twice {
    type Other = Spring;

    fn energy(&self, r: f64) -> f64 {
        self.0 * r
    }

    fn unit(r: f64) -> f64 {
        r + 1.0
    }
}

#[device]
impl Potential for Twice {
    fn energy(&self, r: f64, shift: f64) -> f64 {
        Self::energy(self, shift) - <Self as Cost>::energy(self, r)
    }
}

#[device]
impl Cost for Spring {
    type Other = Self;

    fn energy(&self, r: f64) -> f64 {
        -r
    }

    fn unit(r: f64) -> f64 {
        r + 2.0
    }
}

#[test]
fn functions_of_one_name_are_told_apart() {
    #[device]
    fn run(x: f64) -> [f64; 7] {
        let twice = Twice(x - 1.0);
        [
            twice.energy(x),
            twice.both(x),
            <Twice as Cost>::energy(&twice, x),
            <Twice as Potential>::energy(&twice, x, 2.0 * x),
            <Spring as Cost>::energy(&Spring, x),
            Twice::unit(x),
            <Twice as Cost>::Other::unit(x),
        ]
    }
    same_as_host!(run(f64) -> [f64; 7], POINTS);
}

#[test]
fn a_trait_does_not_stand_in_for_a_function_without_the_attribute() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Plain(f64);

    impl Plain {
        fn energy(&self, r: f64) -> f64 {
            self.0 - r
        }

        fn unit(r: f64) -> f64 {
            -r
        }
    }

    #[device]
    impl Cost for Plain {
        type Other = Self;

        fn energy(&self, r: f64) -> f64 {
            self.0 * r
        }

        fn unit(r: f64) -> f64 {
            r
        }
    }

    #[device]
    fn method(x: f64) -> f64 {
        Plain(x).energy(x)
    }
    #[device]
    fn function(x: f64) -> f64 {
        Plain::unit(x)
    }
    #[device]
    fn generic<C: Cost>(cost: C, x: f64) -> f64 {
        cost.energy(x) + C::unit(x)
    }
    #[device]
    fn of_trait(x: f64) -> f64 {
        generic(Plain(x), x) + <Plain as Cost>::energy(&Plain(2.0), x)
    }
    assert!(refusal!(method).contains("has a `energy` of its own"));
    assert!(refusal!(function).contains("has a `unit` of its own"));
    same_as_host!(of_trait(f64) -> f64, POINTS);
}

#[test]
fn plain_code_may_pass_a_call_on_but_not_change_it() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Wrapped<const HOW: u8>;

    #[device]
    impl<const HOW: u8> Potential for Wrapped<HOW> {
        fn energy(&self, r: f64, shift: f64) -> f64 {
            r - 2.0 * shift
        }
    }

    impl<const HOW: u8> Wrapped<HOW> {
        fn energy(&self, r: f64, shift: f64) -> f64 {
            match HOW {
                0 => Potential::energy(self, r, shift),
                1 => Potential::energy(self, shift, r),
                _ => 2.0 * Potential::energy(self, r, shift),
            }
        }
    }

    #[device]
    fn passed_on(x: f64) -> f64 {
        Wrapped::<0>.energy(x, x + 1.0)
    }
    #[device]
    fn swapped(x: f64) -> f64 {
        Wrapped::<1>.energy(x, x + 1.0)
    }
    #[device]
    fn doubled(x: f64) -> f64 {
        Wrapped::<2>.energy(x, x + 1.0)
    }
    same_as_host!(passed_on(f64) -> f64, POINTS);
    assert!(
        [refusal!(swapped), refusal!(doubled)].iter().all(|error| error.contains("mark it with `#[device]`"))
    );
}

#[test]
#[allow(non_snake_case, reason = "physicists do")]
fn a_function_has_a_capital_and_a_method_of_a_complex_number_is_named_by_an_alias() {
    use num_complex::Complex64 as Amplitude;

    #[device]
    fn Psi(n: u32) -> Amplitude {
        Amplitude::new(n as f64, 2.0)
    }
    crate::agrees!(|n| -> f64 { [Psi(n), Psi(3)].iter().map(Amplitude::norm_sqr).sum() });
}

#[test]
fn a_pattern_or_a_comparison_tells_the_type_of_a_conversion() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Digits(u32, u32);

    #[device]
    impl From<u32> for Digits {
        fn from(n: u32) -> Self {
            Self(n / 10, n % 10)
        }
    }
    crate::agrees!(|n| -> u32 {
        let Digits(tens, ones) = n.into();
        if tens == Default::default() { ones } else { tens }
    });
}
