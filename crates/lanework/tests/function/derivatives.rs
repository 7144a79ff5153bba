//! Derivatives from Rust: of functions of one point, inside kernels, and of whole kernels.

use lanework::prelude::*;
use lanework::{ErrorKind, Plan, Result, grad, hessian, jacobian, jvp, sparse_jacobian, value_and_grad, vjp};
use lanework::{stop_gradient, with_jvp, with_vjp};
use num_complex::Complex;

use crate::{arrays, assert_close, lattice, numbers, on_each_device};

on_each_device!(
    structs_parameters_and_tables loops_of_any_length a_force_from_a_potential a_kernel_runs_backwards
    calls_stay_calls a_slope_summed_over_many_points
);

type V = Val<f64>;

/// The value of a function at one point, on the CPU.
fn at<X: DeviceValue, Y: lanework::Symbolic>(x: X, f: impl Fn(Staged<X>) -> Y) -> Result<Y::Plain>
where
    Staged<X>: lanework::Symbolic<Plain = X>,
{
    let device = Device::cpu()?;
    Ok(device.compile(|x: &Staged<X>| f(*x))?.map(&device.upload(&[x])?)?.to_vec()?[0])
}

#[derive(Clone, Copy, DeviceValue)]
struct Wave<R> {
    amplitude: Complex<R>,
    width: R,
}

fn structs_parameters_and_tables(device: &Device) -> Result<()> {
    let f = device.compile(|bin: &Val<usize>, weights: &Table<f64>, wave: Wave<V>| {
        value_and_grad(|wave: Wave<V>| wave.amplitude.norm_sqr() * weights.get(*bin) / wave.width, wave)
    })?;
    let (wave, weights) =
        (Wave { amplitude: Complex::new(1.0, 2.0), width: 4.0 }, device.upload(&[0.5, 8.0])?);
    let (value, slopes) = f.map((&device.upload(&[1])?, &weights, wave))?.to_vec()?[0];
    assert_eq!((value, slopes.amplitude, slopes.width), (10.0, Complex::new(4.0, 8.0), -2.5));

    let fault =
        f.map((&device.upload(&[2])?, &weights, wave)).and_then(|found| found.to_vec()).err().unwrap();
    assert_eq!(fault.kind(), ErrorKind::Fault);
    Ok(())
}

#[test]
fn every_face_gives_the_same_matrix() -> Result<()> {
    let f = |[x, y, z]: [V; 3]| [x * y, z.exp() + x];
    let e = 1f64.exp();
    assert_eq!(at([2.0, 3.0, 1.0], |x| jacobian(f, x))?, [[3.0, 2.0, 0.0], [1.0, 0.0, e]]);
    assert_eq!(at([2.0, 3.0, 1.0], |x| jvp(f, x, x).1)?, [12.0, 2.0 + e]);
    assert_eq!(at([2.0, 3.0, 1.0], |x| vjp(f, x, [x[0], x[2]]).1)?, [7.0, 4.0, e]);
    let entries = at([2.0, 3.0, 1.0], |x| {
        let entries: Vec<(_, _, V)> = sparse_jacobian(f, x);
        assert!(entries.iter().map(|entry| (entry.0, entry.1)).eq([(0, 0), (0, 1), (1, 0), (1, 2)]));
        std::array::from_fn::<_, 4, _>(|at| entries[at].2)
    })?;
    assert_eq!(entries, [3.0, 2.0, 1.0, e]);
    assert_eq!(at([2.0, 3.0], |x| hessian(|[x, y]: [V; 2]| x * x * x * y, x))?, [[36.0, 12.0], [12.0, 0.0]]);
    Ok(())
}

#[test]
fn an_inner_derivative_is_not_by_what_it_captures() -> Result<()> {
    assert_eq!(at(3.0, |x| grad(|x: V| x * grad(|y: V| x + y, x), x))?, 1.0);
    assert_eq!(at(3.0, |x| grad(|x: V| grad(|y: V| x * y * y, x), x))?, 12.0);
    Ok(())
}

#[test]
fn kinks_and_sides_that_are_not_taken() -> Result<()> {
    let zero = || V::from(0.0);
    assert_eq!(at(0.0, |x| grad(|x: V| select(|| x > zero(), x.sqrt() * x.ln(), x * 2.0), x))?, 2.0);
    assert_eq!(at(-1.0, |x| grad(|x: V| x.max(zero()).sqrt(), x))?, 0.0);
    assert_eq!(at(0.0, |x| grad(|x: V| x.max(zero()) + x.min(zero()), x))?, 1.0);
    assert_eq!(at(0.0, |x| hessian(|x: V| x.abs() * x.abs(), x))?, 2.0);
    assert_eq!(at(2f32, |x| grad(|x: Val<f32>| x.cast::<f64>().powi(3).cast::<f32>(), x))?, 12.0);
    Ok(())
}

#[device]
fn root<R: Real>(a: R) -> R {
    let mut x = a;
    while (x * x - a).abs() > R::of(1e-14) {
        x = (x + a / x) * R::of(0.5);
    }
    x
}

#[test]
fn rules_replace_the_code() -> Result<()> {
    let ahead = |a: V| with_jvp(root, |_, root: V, da: V| da / root * 3.0, a);
    let back = |a: V| with_vjp(root, |_, root: V, cotangent: V| cotangent / root * 3.0, a);
    for f in [ahead, back] {
        let found = at(4.0, |a| [f(a), jvp(f, a, a).1, vjp(f, a, a).1, hessian(f, a)])?;
        assert_close(&found, &[2.0, 6.0, 6.0, -9.0 / 8.0], 1e-14, "ruled");
    }
    assert_close(
        &at(4.0, |a| [grad(root, a), vjp(root, a, a).1, hessian(root, a)])?,
        &[0.25, 1.0, -1.0 / 32.0],
        1e-12,
        "root",
    );
    assert_eq!(at(3.0, |x| value_and_grad(|x: V| x * stop_gradient(x * x), x))?, (27.0, 9.0));
    Ok(())
}

#[test]
fn what_cannot_be_differentiated_is_refused() {
    let (halved, line) = (|x: V| V::from_bits(x.to_bits() - (1u64 << 52)), line!());
    let message = at(1.0, |x| grad(halved, x)).unwrap_err().to_string();
    assert!(
        message.contains("bits of another") && message.contains(&format!("derivatives.rs:{line}")),
        "{message}"
    );
    assert!(std::panic::catch_unwind(|| grad(|x: f64| x * x, 1.0)).is_err());
}

/// A pendulum that writes its path to a ring.
#[device]
fn swing<R: Real>([mut angle, mut speed, stiffness]: [R; 3], steps: usize) -> R {
    let mut ring = [R::zero(); 20];
    for step in 0..steps {
        speed -= R::of(0.001) * (stiffness * angle.sin() + R::of(0.1) * ring[(step + 7) % 20]);
        angle += R::of(0.001) * speed;
        ring[step % 20] = speed * speed;
    }
    angle
}

#[kernel]
fn swing_slopes(start: [f64; 3], steps: &[usize], slopes: &mut [[[f64; 3]; 2]]) {
    let i = grid::index();
    let f = |x: [f64; 3]| swing(x, steps[i]);
    let ahead = [
        jvp(f, start, [1.0, 0.0, 0.0]).1,
        jvp(f, start, [0.0, 1.0, 0.0]).1,
        jvp(f, start, [0.0, 0.0, 1.0]).1,
    ];
    slopes[i] = [ahead, vjp(f, start, 1.0).1];
}

fn loops_of_any_length(device: &Device) -> Result<()> {
    // Lavapipe ends a thread's loops after 65,535 rounds in all.
    let longest = if device.kind() == lanework::DeviceKind::Vulkan { 70 } else { 3000 };
    let (steps, start) = ([0, 1, 2, 21, 22, 23, 64, longest], [1.0, 0.5, 2.0]);
    let mut slopes = device.zeros(steps.len())?;
    swing_slopes::launch(device, steps.len(), start, &device.upload(&steps)?, &mut slopes)?;
    for (steps, [ahead, back]) in steps.into_iter().zip(slopes.to_vec()?) {
        let moved = |by: usize, step: f64| {
            swing(std::array::from_fn(|at| start[at] + f64::from(at == by) * step), steps)
        };
        assert_close(&ahead, &[0, 1, 2].map(|by| (moved(by, 1e-5) - moved(by, -1e-5)) / 2e-5), 1e-7, steps);
        assert_close(&back, &ahead, 1e-11, steps);
    }
    Ok(())
}

#[device]
fn pair_energy<R: Real>(a: [R; 3], b: [R; 3]) -> R {
    let (x, y, z) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    let sixth = (x * x + y * y + z * z).recip().powi(3);
    R::of(4.0) * sixth * (sixth - R::one())
}

#[kernel]
fn forces(positions: &[[f64; 3]], slopes: &mut [[f64; 3]]) {
    let i = grid::index();
    let energy = |own: [f64; 3]| {
        let mut total = 0.0;
        for (j, &other) in positions.iter().enumerate() {
            if j != i {
                total += pair_energy(own, other);
            }
        }
        total
    };
    slopes[i] = grad(energy, positions[i]);
}

#[kernel]
fn energies(scale: f64, positions: &[[f64; 3]], total: &mut [f64]) {
    let i = grid::index();
    for j in 0..i {
        total[0].atomic_add(scale * pair_energy(positions[i], positions[j]));
    }
}

fn cluster() -> (Vec<[f64; 3]>, Vec<f64>) {
    let positions: Vec<_> =
        arrays::<3>(9).iter().zip(0..).map(|(at, i)| [at[0] + f64::from(i), at[1], at[2]]).collect();
    let slope = |a: [f64; 3], b: [f64; 3], axis: usize| {
        let square: f64 = (0..3).map(|k| (a[k] - b[k]).powi(2)).sum();
        (24.0 * square.powi(-4) - 48.0 * square.powi(-7)) * (a[axis] - b[axis])
    };
    let total = |a: [f64; 3], axis| positions.iter().filter(|&&b| b != a).map(|&b| slope(a, b, axis)).sum();
    let slopes = positions.iter().flat_map(|&a| [0, 1, 2].map(|axis| total(a, axis))).collect();
    (positions, slopes)
}

fn a_force_from_a_potential(device: &Device) -> Result<()> {
    let ((positions, expected), mut slopes) = (cluster(), device.zeros(9)?);
    forces::launch(device, 9, &device.upload(&positions)?, &mut slopes)?;
    assert_close(slopes.to_vec()?.as_flattened(), &expected, 1e-12, "forces");
    Ok(())
}

fn a_slope_summed_over_many_points(device: &Device) -> Result<()> {
    let slope = device.compile(|x: &V, a: V| grad(|a: V| (a * a).exp() * *x, a))?;
    let count = (1 << 20) + 5;
    let points = device.upload(&Vec::from_iter((0..count).map(f64::from)))?;
    let mean = 0.25f64.exp() * f64::from(count - 1) / 2.0;
    let found = [slope.sum((&points, 0.5))?, slope.mean((&points, 0.5))?];
    assert_close(&found, &[mean * f64::from(count), mean], 1e-12, "totals");

    let entry = device.compile(|i: &Val<u32>, table: &Table<i32>| table.get(i.cast::<usize>()))?;
    let mut indices = Vec::from_iter((0..count as u32).map(|i| i % 3));
    let (points, table) = (device.upload(&indices)?, device.upload(&[7, -9, 2])?);
    let given = (&points, &table);
    assert_eq!([entry.sum(given)?, entry.min(given)?, entry.max(given)?], [0, -9, 7]);
    assert_eq!(entry.histogram(given, &[-9.0, 0.0, 7.0])?, [count as u64 / 3, count as u64 / 3 * 2]);
    indices[1_000_000] = 3;
    let error = entry.sum((&device.upload(&indices)?, &table)).unwrap_err();
    assert_eq!(error.fault().and_then(|fault| fault.point), Some(1_000_000));

    let same = device.compile(|n: &Val<i64>| *n)?;
    assert_eq!(same.sum(&device.upload(&[i64::MAX, 1, -2])?)?, i64::MAX - 1);
    assert!(same.sum(&device.upload(&[i64::MAX, 1])?).unwrap_err().to_string().contains("overflows `i64`"));
    Ok(())
}

#[kernel]
fn gather(from: &[u32], x: &[f32], y: &mut [f32]) {
    let i = grid::index();
    y[i] += stop_gradient(x[0]) * with_jvp(|x: f32| x, |x: f32, _: f32, dx: f32| x * dx, x[from[i] as usize]);
}

fn a_kernel_runs_backwards(device: &Device) -> Result<()> {
    let (from, x, mut y) =
        (device.upload(&[1, 2, 1])?, device.upload(&[2.0, 3.0, 5.0])?, device.upload(&[7.0; 3])?);
    let (mut dx, mut dy) = (device.upload(&[0.5f32; 3])?, device.upload(&[1f32, 10.0, 100.0])?);
    gather::bind(&from, &x, &mut y)
        .reverse()
        .cotangents("x", &mut dx)
        .cotangents("y", &mut dy)
        .launch(device, 3)?;
    assert_eq!(
        [dx.to_vec()?, dy.to_vec()?, y.to_vec()?],
        [[0.5, 606.5, 100.5], [1.0, 10.0, 100.0], [7.0; 3]]
    );
    Ok(())
}

#[kernel]
fn square(x: &mut [f64]) {
    x[grid::index()] *= x[grid::index()];
}

#[kernel]
fn warp_total(x: &[f64], total: &mut [f64]) {
    total[0] = warp::sum(x[grid::index()]);
}

#[test]
fn kernels_with_loops_values_and_mistakes() -> Result<()> {
    let (device, (positions, expected)) = (Device::cpu()?, cluster());
    let (positions, mut total, mut seed) =
        (device.upload(&positions)?, device.zeros(1)?, device.upload(&[0.5])?);
    let (mut slopes, mut by_scale) = (device.zeros::<[f64; 3]>(9)?, device.zeros::<f64>(1)?);
    energies::launch(&device, 9, 2.0, &positions, &mut total)?;
    let call = energies::bind(2.0, &positions, &mut total).reverse().cotangents("total", &mut seed);
    call.cotangents("positions", &mut slopes).cotangents("scale", &mut by_scale).launch(&device, 9)?;
    assert_close(slopes.to_vec()?.as_flattened(), &expected, 1e-12, "slopes");
    assert_close(&by_scale.to_vec()?, &[total.to_vec()?[0] / 4.0], 1e-12, "scale");

    let (mut x, mut dx) = (device.upload(&numbers(2))?, device.zeros::<f64>(2)?);
    let refused = |outcome: Result<()>, words: &[&str]| {
        let message = outcome.unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    };
    refused(
        square::bind(&mut x).reverse().cotangents("x", &mut dx).launch(&device, 2),
        &["overwrites", "derivatives.rs:"],
    );
    refused(
        warp_total::bind(&x, &mut total).reverse().launch(&device, 2),
        &["work together", "derivatives.rs:"],
    );
    refused(square::bind(&mut x).reverse().cotangents("y", &mut dx).launch(&device, 2), &["no argument `y`"]);
    refused(
        square::bind(&mut x).reverse().cotangents("x", &mut slopes).launch(&device, 2),
        &["8 bytes", "24"],
    );
    energies::bind(2.0, &positions, &mut total).reverse().cotangents("total", &mut dx).launch(&device, 9)?;
    refused(dx.to_vec().map(drop), &["cotangents of `total`"]);
    Ok(())
}

fn calls_stay_calls(device: &Device) -> Result<()> {
    let (points, mut found) = (arrays::<4>(3), Vec::new());
    for plan in [Plan::Thread, Plan::Waves] {
        let f = device.compiler().plan(plan).compile(|x: &[V; 4]| grad(|x| lattice(&x, 24, 3), *x))?;
        found.push(f.map(&device.upload(&points)?)?.to_vec()?);
    }
    let moved = |x: &[f64; 4], by: usize, step: f64| {
        lattice(&std::array::from_fn(|at| x[at] + f64::from(at == by) * step), 24, 3)
    };
    let expected: Vec<_> = points
        .iter()
        .flat_map(|x| [0, 1, 2, 3].map(|by| (moved(x, by, 1e-5) - moved(x, by, -1e-5)) / 2e-5))
        .collect();
    assert_close(found[0].as_flattened(), &expected, 1e-7, "thread");
    assert_close(found[1].as_flattened(), found[0].as_flattened(), 1e-12, "waves");
    Ok(())
}

#[test]
fn an_integral_has_derivatives_by_its_parameters() -> Result<()> {
    let integrator = Device::cpu()?.integrator().tolerance(1e-2);
    let integral =
        integrator.integrate_with_gradient(|x, [a, b]| b * (a * x[0]).exp(), [1.0, 2.0], &[(0.0, 1.0)])?;
    let rise = 1f64.exp_m1();
    assert_eq!(integral.estimates.len(), 3);
    for (estimate, expected) in integral.estimates.iter().zip([2.0 * rise, 2.0, rise]) {
        assert!((estimate.value - expected).abs() < 5.0 * estimate.error, "{estimate}, not {expected}");
    }
    let moving = Device::cpu()?.integrator().integrate_with_gradient(
        |x, [a]| (x[0] + a).floor(),
        [0.5],
        &[(0.0, 1.0)],
    );
    assert!(moving.unwrap_err().to_string().contains("an edge that a parameter moves"));
    Ok(())
}

/// Each link has a mirror image, with the opposite sign.
fn mirrored<R: Real>(x: &[R; 4]) -> R {
    let chain = |start: R| (0..300).fold(start, |link, i| turn(link, x[1 + i % 3]));
    chain(x[0]).powi(2) + chain(-x[0]).powi(2) * x[1]
}

#[device]
fn turn<R: Real>(link: R, by: R) -> R {
    link * (R::one() + R::of(0.01) * by * (R::one() - link * link))
}

#[test]
fn mirror_images_are_differentiated_once() -> Result<()> {
    let traced = lanework::function::trace(|x: &[V; 4]| vjp(|x| mirrored(&x), *x, V::from(1.0)).1)?.module;
    let is_reverse = |&callee: &lanework_ir::FunctionId| traced[callee].name == "turn.reverse";
    assert_eq!(traced.entry().callees().filter(is_reverse).count(), 300);
    let point = [0.25, 0.5, -0.75, 1.0];
    let moved =
        |by: usize, step: f64| mirrored(&std::array::from_fn(|at| point[at] + f64::from(at == by) * step));
    let expected = [0, 1, 2, 3].map(|by| (moved(by, 1e-5) - moved(by, -1e-5)) / 2e-5);
    assert_close(&at(point, |x| grad(|x| mirrored(&x), x))?, &expected, 1e-7, "mirrored");
    Ok(())
}
