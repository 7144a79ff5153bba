//! Where something plain hides a `#[device]` function, the device gives the host's value or an error that says so.

use lanework::prelude::*;

use crate::{refusal, same_as_host};

const POINTS: [f64; 3] = [-2.0, 0.5, 3.0];

#[allow(dead_code, reason = "most of it is hidden")]
mod library {
    use lanework::prelude::*;

    #[device]
    pub fn bump(x: f64) -> f64 {
        x + 1.0
    }

    #[device]
    pub fn double<R: Real>(x: R) -> R {
        x + x
    }

    #[device]
    pub trait Shape: DeviceValue {
        type Part: Shape;

        fn side(&self) -> f64;

        fn area(&self) -> f64 {
            self.side() * self.side()
        }

        fn around(&self) -> f64 {
            4.0 * self.side()
        }

        fn scaled<R: Real>(&self, by: R) -> R {
            R::of(self.side()) * by
        }

        fn unit(x: f64) -> f64 {
            x + 1.0
        }
    }
}

use library::Shape;

#[track_caller]
fn assert_hidden(error: &str, hider: &str, hidden: &str) {
    assert!(error.contains(hider) && error.contains(&format!("hides `{hidden}`")), "{error}");
    assert!(error.contains("hiding.rs"), "{error}");
}

mod over_a_glob {
    #[allow(unused_imports, reason = "the host uses none of it")]
    pub use super::library::*;
    use super::*;

    pub fn bump(x: f64) -> f64 {
        x - 1.0
    }

    fn double<R: Real>(x: R) -> R {
        x * x
    }

    #[test]
    fn a_plain_function_is_refused() {
        #[device]
        fn called(x: f64) -> f64 {
            bump(x)
        }
        #[device]
        fn generic(x: f64) -> f64 {
            double(x)
        }
        #[device]
        fn passed(x: f64) -> f64 {
            [x].map(double)[0]
        }
        #[device]
        fn by_path(x: f64) -> f64 {
            super::over_a_glob::bump(x)
        }
        assert_hidden(&refusal!(called), "over_a_glob::bump", "staging::hiding::library::bump");
        assert_hidden(&refusal!(by_path), "over_a_glob::bump", "staging::hiding::library::bump");
        assert_hidden(&refusal!(generic), "over_a_glob::double", "staging::hiding::library::double");
        assert_hidden(&refusal!(passed), "over_a_glob::double", "staging::hiding::library::double");
    }

    #[test]
    fn the_remedies_give_the_hosts_value() {
        #[device]
        fn run(x: f64) -> [f64; 2] {
            [host!(double(x)), super::library::bump(x)]
        }
        same_as_host!(run(f64) -> [f64; 2], POINTS);
    }
}

#[test]
#[allow(non_upper_case_globals, unused_imports)]
fn any_value_that_hides_a_function_is_refused() {
    use library::bump;
    fn lower(x: f64) -> f64 {
        x - 1.0
    }
    #[device]
    fn nested(x: f64) -> f64 {
        fn bump(x: f64) -> f64 {
            -x
        }
        bump(x)
    }
    #[device]
    fn renamed(x: f64) -> f64 {
        use lower as bump;
        bump(x)
    }
    #[device]
    fn constant(x: f64) -> f64 {
        const bump: fn(f64) -> f64 = lower;
        bump(x)
    }
    fn branches<T>(_: impl Fn() -> T) -> T {
        unreachable!()
    }
    #[device]
    fn of_lanework(x: f64) -> f64 {
        branches(|| x)
    }
    let hidden = "staging::hiding::library::bump";
    same_as_host!(nested(f64) -> f64, POINTS);
    assert_hidden(&refusal!(renamed), "lower", hidden);
    assert_hidden(&refusal!(constant), "fn(f64) -> f64", hidden);
    assert!(refusal!(of_lanework).contains("hides `lanework"));

    let bump = |x: Val<f64>| -x;
    let error = Device::cpu().unwrap().compile(|&x: &Val<f64>| staged!(bump(x))).unwrap_err();
    assert_hidden(&error.to_string(), "closure", hidden);
}

#[test]
fn a_local_closure_or_a_device_function_may_hide_one() {
    use library::double as twice;
    #[device]
    fn bump(x: f64) -> f64 {
        x - 1.0
    }
    #[device]
    fn run(x: f64) -> [f64; 3] {
        let before = twice(x);
        let twice = |y: f64| y * y;
        [before, twice(x), bump(x)]
    }
    same_as_host!(run(f64) -> [f64; 3], POINTS);
}

#[derive(Clone, Copy, DeviceValue)]
struct Square(f64);

#[device]
impl Shape for Square {
    type Part = Self;

    fn side(&self) -> f64 {
        self.0
    }
}

#[test]
fn every_generic_signature_passes_the_comparison() {
    #[device]
    fn only_named<R: Real, const N: usize>(x: f64) -> f64 {
        x * (N + R::bytes()) as f64
    }
    #[device]
    fn partly_named<S: Real, R: Real>(x: R, step: impl Fn(u32) -> R) -> R {
        x + step(S::bytes() as u32)
    }
    #[device]
    fn named_closure<T: Real, F>(x: f64, step: &F) -> f64
    where
        F: Fn(f64) -> T + Copy,
    {
        step(x).to_real::<f64>()
    }
    #[device]
    fn anonymous(shape: &impl Shape, other: impl Shape, finish: impl Fn(&[f64]) -> f64) -> f64 {
        finish(&[shape.area(), other.side()])
    }
    #[device]
    fn associated<P: Shape>(part: P::Part) -> f64 {
        part.side()
    }
    #[device]
    fn borrowed<'a, R: Real, const N: usize>(x: &'a [R; N], y: &'a [R], out: &mut R) {
        *out = x[N - 1] * y[0];
    }
    #[device]
    fn result_only<R: Real>() -> R {
        R::of(2.5)
    }
    #[device]
    fn run(x: f64) -> [f64; 7] {
        let mut product = 0.0;
        borrowed(&[1.0, x], &[x], &mut product);
        [
            [x].map(only_named::<f32, 3>)[0],
            partly_named::<f32, _>(x, |n| n as f64),
            named_closure(x, &|y: f64| y as f32),
            anonymous(&Square(x), Square(2.0), |both| both[0] - both[1]),
            associated::<Square>(Square(x)),
            product,
            result_only(),
        ]
    }
    same_as_host!(run(f64) -> [f64; 7], POINTS);
}

#[derive(Clone, Copy, DeviceValue)]
struct Disc<R, const N: usize>([R; N], f64);

impl<R: Real, const N: usize> Disc<R, N> {
    fn area(&self) -> f64 {
        3.0 * self.1 * self.1
    }

    fn unit(x: f64) -> f64 {
        -x
    }
}

impl<const N: usize> Disc<f32, N> {
    fn around(&self) -> f64 {
        6.0 * self.1
    }
}

#[device]
impl<R: Real, const N: usize> Shape for Disc<R, N> {
    type Part = Square;

    fn side(&self) -> f64 {
        self.1
    }
}

#[test]
fn a_provided_method_does_not_stand_in_for_a_plain_one() {
    #[device]
    fn method(x: f64) -> f64 {
        Disc([x], x).area()
    }
    #[device]
    fn function(x: f64) -> f64 {
        <Disc<f64, 1>>::unit(x)
    }
    #[device]
    fn in_one_precision(x: f64) -> f64 {
        Disc([x as f32], x).around()
    }
    #[device]
    fn area_of<S: Shape>(shape: S) -> f64 {
        shape.area()
    }
    #[device]
    fn of_trait(x: f64) -> [f64; 4] {
        let disc = Disc([x], x);
        [area_of(disc), <Disc<f64, 1> as Shape>::area(&disc), disc.side(), Square(x).area()]
    }
    assert!(refusal!(method).contains("has a `area` of its own"));
    assert!(refusal!(function).contains("has a `unit` of its own"));
    assert!(refusal!(in_one_precision).contains("has a `around` of its own"));
    same_as_host!(of_trait(f64) -> [f64; 4], POINTS);
}

#[test]
fn a_marked_method_or_that_of_a_pure_struct_is_preferred() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Marked(f64);

    #[derive(Clone, Copy, DeviceValue)]
    struct Pure<R>(R);

    #[device]
    impl Marked {
        fn scaled<R: Real>(&self, by: R) -> R {
            -by
        }
    }

    impl<R: Real> Pure<R> {
        fn scaled<S: Real>(&self, by: S) -> S {
            by + self.0.to_real::<S>()
        }
    }

    #[device]
    impl Shape for Marked {
        type Part = Self;

        fn side(&self) -> f64 {
            self.0
        }
    }

    #[device]
    impl<R: Real> Shape for Pure<R> {
        type Part = Self;

        fn side(&self) -> f64 {
            1.0
        }
    }

    #[device]
    fn run(x: f64) -> [f64; 3] {
        [Marked(x).scaled::<f64>(x), Marked(x).area(), Pure(x).scaled::<f64>(x)]
    }
    same_as_host!(run(f64) -> [f64; 3], POINTS);
}

#[test]
#[allow(deprecated, reason = "device code has nearly all other methods")]
fn a_traits_method_does_not_stand_in_for_one_of_a_number() {
    #[device]
    trait Nudge: DeviceValue {
        fn classify(self) -> u8 {
            9
        }

        fn abs_sub(self, other: Self) -> Self;
    }

    #[device]
    impl Nudge for f64 {
        fn abs_sub(self, other: f64) -> f64 {
            self - other
        }
    }

    #[device]
    fn provided(x: f64) -> f64 {
        x.classify() as u8 as f64
    }
    #[device]
    fn written(x: f64) -> f64 {
        x.abs_sub(1.0)
    }
    assert!(refusal!(provided).contains("has a `classify` of its own"));
    assert!(refusal!(written).contains("has a `abs_sub` of its own"));
}

mod under_awkward_names {
    use lanework::prelude::*;

    use crate::{refusal, same_as_host};

    /// The prelude has this name too.
    #[device]
    trait Shape: DeviceValue {
        fn area(&self) -> f64 {
            1.0
        }

        fn r#type(&self) -> f64 {
            2.0
        }
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Dot(f64);

    impl Dot {
        fn area(&self) -> f64 {
            self.0
        }
    }

    #[device]
    impl Dot {
        fn r#move(self, r#in: f64) -> f64 {
            let r#in = r#in + self.r#type();
            r#in * self.0
        }
    }

    #[device]
    impl Shape for Dot {}

    #[test]
    fn a_trait_is_still_told_from_its_type() {
        #[device]
        fn hidden(x: f64) -> f64 {
            Dot(x).area()
        }
        #[device]
        fn raw(x: f64) -> f64 {
            Dot(x).r#move(x)
        }
        assert!(refusal!(hidden).contains("has a `area` of its own"));
        same_as_host!(raw(f64) -> f64, super::POINTS);
    }
}

#[test]
fn a_method_that_is_named_like_a_numbers_is_checked_too() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Tile(f64);

    #[device]
    trait Root: DeviceValue {
        fn sqrt(self) -> Self;
    }

    #[device]
    impl Root for Tile {
        fn sqrt(self) -> Self {
            self
        }
    }

    impl Tile {
        fn sqrt(self) -> Self {
            Self(-self.0)
        }
    }

    #[device]
    fn root(x: f64) -> f64 {
        Tile(x).sqrt().0
    }
    assert!(refusal!(root).contains("has a `sqrt` of its own"));
}
