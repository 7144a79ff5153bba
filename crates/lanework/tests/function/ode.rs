//! Ensembles of differential equations, against solutions in closed form.

use lanework::ode::{Crossing, OdeMethod, PathStatus};
use lanework::prelude::*;
use lanework::{ErrorKind, Ode, Plan, Result};

use crate::assert_close;

crate::on_each_device! {
    each_path_is_sampled_at_its_times_in_both_directions
    an_event_stops_each_path_at_its_own_root
    a_path_fails_alone_with_its_reason_and_its_time
}

type R = Val<f64>;

const METHODS: [OdeMethod; 2] = [OdeMethod::Explicit, OdeMethod::Stiff];

fn oscillator<R: Real>(_: R, [x, v]: [R; 2], frequency: R) -> [R; 2] {
    [v, -frequency * frequency * x]
}

fn each_path_is_sampled_at_its_times_in_both_directions(device: &Device) -> Result<()> {
    let frequencies: Vec<_> = (0..70).map(|k| 0.5 + f64::from(k) / 20.0).collect();
    for (method, sign) in [(OdeMethod::Explicit, -1.0), (OdeMethod::Stiff, 1.0)] {
        let times = [0.0, 0.3, 0.3, 0.31, 1.7, 3.0].map(|time| sign * time);
        let ode = Ode::new(oscillator::<R>).method(method).tolerances(1e-9, 1e-12).times(&times);
        let solution = ode.solve(device, (0.0, sign * 3.0), &[[1.0, 0.0]], &frequencies)?;
        assert_eq!(solution.to_string(), "0 of 70 paths failed");
        for (path, frequency) in frequencies.iter().enumerate() {
            assert_close(solution.series(path, 0), &times.map(|time| (frequency * time).cos()), 1e-7, path);
            assert_eq!(solution.series(path, 1)[5], solution.paths[path].state[1]);
        }
    }
    Ok(())
}

fn an_event_stops_each_path_at_its_own_root(device: &Device) -> Result<()> {
    let ball = Ode::new(|_: R, [_, speed]: [R; 2], _: R| [speed, R::of(-10.0)])
        .event(|_, [height, _], _| height, Crossing::Falling)
        .event(|_, [height, _], ceiling| height - ceiling, Crossing::Either)
        .times(&[0.1, 1.5, 2.5]);
    let solution = ball.solve(device, (0.0, f64::INFINITY), &[[0.0, 10.0]], &[100.0, 1.8])?;
    let [landed, hit] = solution.paths[..] else { panic!("there are two paths") };
    assert_eq!(
        [(landed.status, landed.event), (hit.status, hit.event)],
        [0, 1].map(|it| (PathStatus::Event, Some(it)))
    );
    assert_close(
        &[landed.time, landed.state[1], hit.time, hit.state[0]],
        &[2.0, -10.0, 0.2, 1.8],
        1e-12,
        "the roots",
    );
    assert_close(&solution.series(0, 0)[..2], &[0.95, 3.75], 1e-12, "the samples before the root");
    assert!(solution.series(0, 0)[2].is_nan() && solution.series(1, 0)[1].is_nan());
    Ok(())
}

fn a_path_fails_alone_with_its_reason_and_its_time(device: &Device) -> Result<()> {
    let slope = |t: R, [y]: [R; 1], [growth, end, wobble]: [R; 3]| {
        [growth * y * y + (end - t).sqrt() * R::of(1e-30) + (wobble * t).sin()]
    };
    let kinds = [[-1.0, 9.0, 0.0], [1.0, 9.0, 0.0], [-1.0, 0.75, 0.0], [-1.0, 9.0, 1e5]];
    let ode = Ode::new(slope).max_steps(3000).times(&[0.5, 1.5]);
    let solution = ode.solve(device, (0.0, 2.0), &[[1.0]], &kinds)?;
    let statuses: Vec<_> = solution.paths.iter().map(|path| path.status).collect();
    assert_eq!(
        statuses,
        [PathStatus::Finished, PathStatus::Stalled, PathStatus::BlewUp, PathStatus::OutOfSteps]
    );
    assert_close(
        &[solution.paths[1].time, solution.paths[2].time],
        &[1.0, 0.75],
        1e-5,
        "the times of failure",
    );
    assert_close(
        &[solution.series(0, 0)[1], solution.series(1, 0)[0]],
        &[0.4, 2.0],
        1e-5,
        "the samples before",
    );
    assert!(
        (1..4).all(|path| solution.series(path, 0)[1].is_nan() && solution.paths[path].state[0].is_nan())
    );
    assert_eq!(solution.paths[3].steps + solution.paths[3].rejected, 3000);
    assert!(solution.to_string().starts_with("3 of 4 paths failed; at t = "), "{solution}");
    Ok(())
}

#[test]
fn each_method_and_its_interpolant_have_their_orders() -> Result<()> {
    let (device, exact) = (Device::cpu()?, |t: f64| [(t * t).sin().exp(), (t * t).cos().exp()]);
    let slope = |t: R, [a, b]: [R; 2], (): ()| [(t + t) * a * b.ln(), -(t + t) * b * a.ln()];
    for (method, orders) in METHODS.into_iter().zip([[5.0, 5.0], [4.0, 4.0]]) {
        // One step's error at its middle has one order more than the interpolant.
        let errors = |step: f64| -> Result<_> {
            let ode = Ode::new(slope).method(method).fixed_step(step);
            let end = ode.solve(&device, (0.5, 1.5), &[exact(0.5)], &[()])?.paths[0];
            assert_eq!((end.steps, end.rejected), ((1.0 / step).round() as u32, 0));
            let within =
                ode.times(&[0.5 + 0.3 * step]).solve(&device, (0.5, 0.5 + step), &[exact(0.5)], &[()])?.y;
            let distance = |found: &[f64], [a, b]: [f64; 2]| (found[0] - a).hypot(found[1] - b);
            Ok([distance(&end.state, exact(1.5)), distance(&within, exact(0.5 + 0.3 * step))])
        };
        let (coarse, fine) = (errors(0.02)?, errors(0.01)?);
        let found = [0, 1].map(|at| (coarse[at] / fine[at]).log2());
        assert!(
            (0..2).all(|at| (found[at] - orders[at]).abs() < 0.35),
            "{method:?} has the orders {found:?}"
        );
    }
    Ok(())
}

#[test]
fn a_very_stiff_path_takes_few_steps_and_is_right_between_them() -> Result<()> {
    let times: Vec<_> = (1..40).map(|k| f64::from(k) / 4.0).collect();
    let ode = Ode::new(|t: R, [y]: [R; 1], rate: R| [rate * (y - t.sin()) + t.cos()])
        .method(OdeMethod::Stiff)
        .times(&times);
    let solution = ode.solve(&Device::cpu()?, (0.0, 10.0), &[[0.0]], &[-1e4, -1e9])?;
    for path in 0..2 {
        assert!(solution.paths[path].steps < 2000, "{:?}", solution.paths[path]);
        assert_close(solution.series(path, 0), &Vec::from_iter(times.iter().map(|t| t.sin())), 1e-5, path);
    }
    Ok(())
}

#[test]
fn single_precision_and_rounds_solve_a_sparse_system() -> Result<()> {
    const N: usize = 12;
    fn heat<R: Real>(_: R, u: [R; N], rate: R) -> [R; N] {
        std::array::from_fn(|i| rate * (u[(i + 1) % N] + u[(i + N - 1) % N] - u[i] - u[i]))
    }
    let (device, angle) = (Device::cpu()?, std::f64::consts::TAU / N as f64);
    let start: [f64; N] = std::array::from_fn(|i| (angle * i as f64).cos());
    let rates: Vec<_> = (0..300).map(|k| f64::from(k) / 30.0).collect();
    let expected: Vec<_> = rates.iter().map(|rate| (2.0 * rate * (angle.cos() - 1.0)).exp()).collect();
    for method in METHODS {
        let ode = Ode::new(heat::<R>).method(method).times(&[1.0]).compiler(|c| c.plan(Plan::Rounds));
        let solution = ode.solve(&device, (0.0, 2.0), &[start], &rates)?;
        assert_close(
            &Vec::from_iter((0..300).map(|path| solution.series(path, 0)[0])),
            &expected,
            1e-5,
            &solution.report,
        );

        let (start, rates) = (start.map(|u| u as f32), Vec::from_iter(rates.iter().map(|&rate| rate as f32)));
        let solution =
            Ode::new(heat::<Val<f32>>).method(method).solve(&device, (0.0, 1.0), &[start], &rates)?;
        assert_close(
            &Vec::from_iter(solution.paths.iter().map(|path| path.state[0].into())),
            &expected,
            1e-5,
            "f32",
        );
    }
    Ok(())
}

#[test]
fn sensitivities_are_right_at_rest_and_through_an_event() -> Result<()> {
    let device = Device::cpu()?;
    for method in METHODS {
        let swing = Ode::new(oscillator::<R>).method(method).tolerances(1e-9, 1e-12).times(&[4.0]);
        let at_four = |[x, frequency]: [R; 2]| {
            swing.path((R::of(0.0), R::of(5.0)), [x, R::of(0.0)], frequency).samples[0][0]
        };
        let f = device.compile(|point: &[R; 2]| lanework::grad(at_four, *point))?;
        let found = f.map(&device.upload(&[[2.0, 3.0], [0.0, 3.0]])?)?.to_vec()?;
        assert_close(
            found.as_flattened(),
            &[12f64.cos(), -8.0 * 12f64.sin(), 12f64.cos(), 0.0],
            1e-6,
            "the swing",
        );

        let swing = swing.event(|_, [x, _], _| x, Crossing::Either);
        let quarter =
            |frequency| swing.path((R::of(0.0), R::of(5.0)), [R::of(1.0), R::of(0.0)], frequency).time;
        let f = device.compile(|frequency: &R| lanework::jvp(quarter, *frequency, R::of(1.0)))?;
        let (time, slope) = f.map(&device.upload(&[2.0])?)?.to_vec()?[0];
        assert_close(
            &[time, slope],
            &[std::f64::consts::FRAC_PI_4, -std::f64::consts::FRAC_PI_8],
            1e-6,
            "the root",
        );
    }
    Ok(())
}

#[test]
fn a_unit_that_holds_a_solve_serves_a_value_and_a_derivative() -> Result<()> {
    fn swung<S: Real>(start: S) -> S {
        let swing = Ode::new(oscillator::<R>).tolerances(1e-9, 1e-12);
        let start = [start.to_real(), R::of(0.0)];
        swing.path((R::of(0.0), R::of(4.0)), start, R::of(3.0)).state[0].to_real()
    }
    #[device]
    fn unit<S: Real>(start: S) -> S {
        host!(swung(start))
    }
    let device = Device::cpu()?;
    let f = device.compile(|&start: &R| [unit(start), lanework::grad(unit, start)])?;
    let found = f.map(&device.upload(&[0.0])?)?.to_vec()?;
    assert_close(&found[0], &[0.0, 12f64.cos()], 1e-6, "the swing at rest");
    Ok(())
}

#[test]
fn mistakes_are_errors_that_name_their_cause() -> Result<()> {
    let (device, ode) = (Device::cpu()?, || Ode::new(oscillator::<R>));
    let refusal = |ode: Ode<R, 2, R>, span, starts: &[[f64; 2]]| {
        ode.solve(&device, span, starts, &[1.0, 2.0]).unwrap_err()
    };
    let start = [[1.0, 0.0]];
    for (error, cause) in [
        (refusal(ode(), (0.0, 1.0), &[[0.0; 2]; 3]), "3 starts and 2 sets"),
        (refusal(ode(), (f64::NAN, 1.0), &start), "finite time"),
        (refusal(ode().times(&[0.5, 0.25]), (0.0, 1.0), &start), "0.25 follows 0.5"),
        (refusal(ode().times(&[2.0]), (0.0, 1.0), &start), "within the span"),
        (refusal(ode().tolerances(0.0, 0.0), (0.0, 1.0), &start), "tolerances"),
        (refusal(ode().fixed_step(-0.1), (1.0, 0.0), &start), "length of a step"),
    ] {
        assert!(error.to_string().contains(cause) && error.kind() != ErrorKind::Fault, "{error}");
    }
    let late = Ode::new(oscillator::<Val<f32>>).solve(&device, (1e9, 1e9 + 10.0), &[[1.0, 0.0]], &[1.0]);
    assert!(late.unwrap_err().to_string().contains("is 0 long"));
    assert_eq!(ode().solve(&device, (0.0, 1.0), &[], &[1.0])?.paths.len(), 0);
    assert_eq!(ode().times(&[3.0]).solve(&device, (3.0, 3.0), &start, &[1.0])?.y, [1.0, 0.0]);
    Ok(())
}
