//! The compiler's options, its report and its limits.

use std::sync::{Arc, Mutex};

use lanework::prelude::*;
use lanework::{ErrorKind, FloatMode, Plan, Result};

use crate::{arrays, assert_close, lattice, mix};

crate::on_each_device! {
    only_algebra_folds_a_product_with_zero
    fusing_can_be_turned_off
    a_two_sum_stays_exact
    points_go_through_in_batches_that_fit_the_budget
    a_search_takes_the_fastest_that_it_timed
}

fn only_algebra_folds_a_product_with_zero(device: &Device) -> Result<()> {
    let infinity = device.upload(&[f64::INFINITY])?;
    let product =
        |mode| device.compiler().float_mode(mode).compile(|x: &Val<f64>| *x * 0.0)?.map(&infinity)?.to_vec();
    assert_eq!(product(FloatMode::Algebra)?, [0.0]);
    assert!(product(FloatMode::Strict)?[0].is_nan());
    assert!(product(FloatMode::default())?[0].is_nan());
    Ok(())
}

fn fusing_can_be_turned_off(device: &Device) -> Result<()> {
    let tiny = 2f64.powi(-30);
    let points = device.upload(&[[1.0 + tiny, 1.0 - tiny, -1.0]])?;
    for (&plan, (fuse, expected)) in
        Plan::ALL.iter().flat_map(|plan| [(plan, (true, -tiny * tiny)), (plan, (false, 0.0))])
    {
        let f = device.compiler().plan(plan).fuse(fuse).compile(|&[a, b, c]: &[Val<f64>; 3]| a * b + c)?;
        assert_eq!(f.map(&points)?.to_vec()?, [expected], "{plan}");
    }
    Ok(())
}

fn a_two_sum_stays_exact(device: &Device) -> Result<()> {
    for &plan in Plan::ALL {
        let f = device.compiler().plan(plan).compile(|&[a, b]: &[Val<f32>; 2]| {
            let sum = a + b;
            let part = sum - a;
            [sum, (a - (sum - part)) + (b - part)]
        })?;
        assert_eq!(f.map(&device.upload(&[[1e10, 1e-10]])?)?.to_vec()?, [[1e10, 1e-10]], "{plan}");
    }
    Ok(())
}

fn points_go_through_in_batches_that_fit_the_budget(device: &Device) -> Result<()> {
    let compile = |budget| {
        device
            .compiler()
            .plan(Plan::Pieces)
            .scratch_budget(budget)
            .compile(|x: &[Val<f64>; 4]| lattice(x, 60, 30))
    };
    let f = compile(1 << 20)?;
    let report = f.report();
    assert!(report.kernels > 1 && (1..=1 << 20).contains(&report.scratch_bytes), "{report}");
    let points = arrays(2 * report.batch_points + 3);
    let expected: Vec<_> = points.iter().map(|x| lattice(x, 60, 30)).collect();
    assert_close(&f.map(&device.upload(&points)?)?.to_vec()?, &expected, 1e-12, report);

    let error = compile(100).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().ends_with("the budget is 100"), "{error}");
    Ok(())
}

fn a_search_takes_the_fastest_that_it_timed(device: &Device) -> Result<()> {
    let (points, compiler) = (arrays(64), device.compiler().cache(false));
    let sample = device.upload(&points)?;
    let f = compiler.search(|x: &[Val<f64>; 4]| lattice(x, 16, 4), &sample)?;
    let report = f.report();
    assert!(Plan::ALL.iter().all(|&plan| report.trials.iter().any(|trial| trial.plan == plan)), "{report}");
    let fastest = report.trials.iter().min_by_key(|trial| trial.time).expect("a trial");
    assert_eq!((report.plan, report.waves), (fastest.plan, fastest.waves));
    let expected: Vec<_> = points.iter().map(|x| lattice(x, 16, 4)).collect();
    assert_close(&f.map(&sample)?.to_vec()?, &expected, 1e-13, report);

    let error = compiler.search(|x: &[Val<f64>; 4]| x[0], &sample.slice(..0)?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn the_report_shows_the_plan_and_its_needs() -> Result<()> {
    let compiler = Device::cpu()?.compiler().name("lattice").plan(Plan::Waves).cache(false);
    let f = compiler.compile(|x: &[Val<f64>; 4]| lattice(x, 40, 10))?;
    let (report, text) = (f.report(), f.report().to_string());
    assert!(
        report.operations >= 400 * 7 && report.peak_live_values >= 40 && report.shared_bytes > 0,
        "{text}"
    );
    let labels: Vec<_> = text.lines().skip(1).map(|line| line[..19].trim()).collect();
    let expected = "operations, peak live values, plan, floors, estimate, waves, kernels, local memory, shared memory, scratch memory, \
                    compile time";
    assert_eq!(labels.join(", "), expected);
    assert!(text.starts_with("`lattice` on cpu"), "{text}");
    Ok(())
}

#[test]
fn progress_runs_from_the_trace_to_the_last_kernel() -> Result<()> {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&heard);
    let compiler = Device::cpu()?.compiler().plan(Plan::Pieces).cache(false);
    let compiler =
        compiler.progress(move |step| sink.lock().unwrap().push((step.stage, step.done, step.total)));
    let kernels = compiler.compile(|x: &[Val<f64>; 4]| lattice(x, 60, 30))?.report().kernels;
    let heard = heard.lock().unwrap();
    assert_eq!(heard[0], ("trace", 0, 1));
    assert!((0..=kernels).all(|done| heard.contains(&("compile", done, kernels))), "{heard:?}");
    Ok(())
}

#[test]
fn a_chain_of_a_million_steps_compiles_on_a_small_stack() -> Result<()> {
    let job = || {
        let device = Device::cpu()?;
        let chain = |y: &Val<f64>| (0..1_000_000).fold(Val::of(0.0), |x, _| x + *y);
        device.compiler().cache(false).compile(chain)?.map(&device.upload(&[1.0])?)?.to_vec()
    };
    assert_eq!(std::thread::Builder::new().stack_size(256 << 10).spawn(job).unwrap().join().unwrap()?, [1e6]);
    Ok(())
}

#[test]
fn a_function_past_the_limit_is_refused() -> Result<()> {
    #[device]
    fn heavy<R: Real>(x: R) -> R {
        host!((0..2000).fold(x, |y, _| mix(y, x)))
    }
    let error = Device::cpu()?.compile(|x: &Val<f64>| (0..20_000).fold(*x, |y, _| heavy(y))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("and the limit is"), "{error}");
    Ok(())
}
