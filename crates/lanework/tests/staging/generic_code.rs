//! Plain generic code that meets `#[device]` functions, `branches` and `staged!`.

use lanework::num_complex::Complex;
use lanework::prelude::*;

fn same_as_host(staged: impl FnOnce(&Val<f64>) -> Val<f64>, host: impl Fn(f64) -> f64) {
    let device = Device::cpu().unwrap();
    let points = [-2.5, -1.0, 0.0, 0.25, 1.0, 3.75];
    let values =
        device.compile(staged).unwrap().map(&device.upload(&points).unwrap()).unwrap().to_vec().unwrap();
    for (x, value) in points.into_iter().zip(values) {
        assert!((value - host(x)).abs() <= 1e-13 * host(x).abs(), "at {x}: {value}, not {}", host(x));
    }
}

fn refusal(staged: impl FnOnce(&Val<f64>) -> Val<f64>) -> String {
    Device::cpu().unwrap().compile(staged).expect_err("the trace fails").to_string()
}

#[device]
fn grow<R: Real>(mut z: Complex<R>, cap: R, steps: usize, count: &mut R) -> Complex<R> {
    for _ in 0..steps {
        if cap * R::SQRT_2() < z.re || z.im.is_nan() {
            return z;
        }
        z += z;
        *count += R::one();
    }
    Complex::new(z.im, z.re)
}

#[device]
fn interpolate<R: Real>(table: &[R], x: R) -> R {
    let k = x.abs().to_index().min(table.len() - 2);
    table[k] + (table[k + 1] - table[k]) * (x.abs() - R::of(k as f64)).powi(k as i32)
}

#[device]
fn iterate<R: Real>(step: impl Fn(R) -> R, mut x: R) -> R {
    while x < R::of(10.0) {
        x = step(x);
    }
    x
}

#[test]
fn plain_code_calls_device_functions() {
    fn function<R: Real>(x: R) -> R {
        let mut count = R::zero();
        let grown: R = (0..40).map(|k| grow(Complex::new(x, x * x), R::of(9.0), k % 20, &mut count).re).sum();
        let squares: Vec<R> = (0..9).map(|k| R::of(f64::from(k * k))).collect();
        grown
            + count
            + interpolate(&squares, x)
            + interpolate(&[x, x * x, count], x)
            + iterate(|y| y + x.abs() + R::one(), x)
    }
    same_as_host(|&x| function(x), function);
}

#[test]
fn branches_merges_every_path() {
    fn function<R: Real>(x: R) -> R {
        let z = Complex::new(x, x.floor());
        let root = branches(|| z.sqrt() * z.exp());
        select(
            || x > R::zero() && x < R::one(),
            root.re,
            root.im + branches(|| if x < R::zero() { x } else { -x }),
        )
    }
    same_as_host(|&x| function(x), function);
}

#[test]
fn a_staged_closure_branches_and_captures() {
    let (limit, table) = (0.5, Table::new([1.0, 2.0, 4.0, 8.0]));
    same_as_host(staged!(|x: &Val<f64>| if *x > limit { table[*x as usize] } else { -*x }), |x| {
        if x > limit { table[x as usize] } else { -x }
    });
}

#[test]
fn a_plain_branch_names_its_line_and_the_remedies() {
    let (message, line) = (refusal(|&x| if x > Val::from(0.0) { x } else { -x }), line!());
    assert!(message.contains(&format!("generic_code.rs:{line}:")), "{message}");
    assert!(["#[device]", "select", "branches"].iter().all(|remedy| message.contains(remedy)), "{message}");
}

#[test]
fn a_value_of_another_trace_or_thread_is_an_error() {
    let mut escaped = None;
    same_as_host(|&x| *escaped.insert(x), |x| x);
    assert!(refusal(|&x| x + escaped.unwrap()).contains("outside the call of `compile`"));
    let on_thread = |&x: &Val<f64>| {
        std::thread::spawn(move || x + x).join().unwrap_or_else(|why| std::panic::resume_unwind(why))
    };
    assert!(refusal(on_thread).contains("outside the thread"));
}

#[test]
fn unbounded_tracing_is_refused() {
    #[device]
    fn halve<R: Real>(x: R) -> R {
        if x < R::one() { x } else { halve(x / R::of(2.0)) }
    }
    assert!(refusal(|&x| halve(x)).contains("calls deep"));
    let endless = |&x: &Val<f64>| {
        branches(|| std::iter::successors(Some(x), |&y| Some(y * 0.5)).find(|&y| y < 1.0).unwrap())
    };
    assert!(refusal(endless).contains("run-time conditions"));
}

#[test]
fn a_plain_parameter_never_gets_a_blank() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Scaled<R>(R);

    impl<R: Real> Scaled<R> {
        fn times(self, n: u32) -> R {
            self.0 * R::of(f64::from(n))
        }
    }
    same_as_host(staged!(|x: &Val<f64>| Scaled(*x).times(3)), |x| 3.0 * x);
    assert!(
        refusal(staged!(|x: &Val<f64>| Scaled(*x).times(*x as u32))).contains("`times` takes a plain number")
    );
}

#[test]
fn a_bound_needs_no_attribute_if_its_impl_has_one() {
    trait Metric {
        fn of(&self, x: u32) -> u32;
    }

    #[derive(Clone, Copy, DeviceValue)]
    struct Scale(u32);

    #[device]
    impl Metric for Scale {
        fn of(&self, x: u32) -> u32 {
            self.0 * x
        }
    }

    #[device]
    fn composed<M: Metric>(outer: M, inner: &impl Metric, x: u32) -> u32 {
        outer.of(inner.of(x))
    }
    #[device]
    impl Scale {
        fn after<M: Metric>(&self, first: M, second: &impl Metric) -> u32 {
            self.of(composed(first, second, 1))
        }
    }
    crate::agrees!(|n| -> u32 { Scale(2).after(Scale(n), &Scale(3)) });
}
