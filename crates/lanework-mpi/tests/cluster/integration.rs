//! Integration over ranks.

use lanework::prelude::*;

use crate::{Ended, Program, program, say, setting};

/// A peak, whose integral is very nearly `(π / 50)^1.5`.
fn peak<R: Real>(x: &[R], sharpness: f64) -> R {
    (x.iter().map(|&x| (x - R::of(0.5)).powi(2)).sum::<R>() * R::of(-sharpness)).exp()
}

fn integrating() -> Program {
    program(|cluster| {
        let on_this_rank = |name| setting(name) == Some(cluster.rank());
        let sharpness = if on_this_rank("ODD_ONE") { 51.0 } else { 50.0 };
        let mut integrator =
            cluster.integrator().tolerance(1e-9).budget(600_000).iteration_points(100_000).seed(5);
        if let Some(path) = setting::<String>("CHECKPOINT") {
            integrator = integrator.checkpoint(path);
        }
        let dies = on_this_rank("DIES");
        let integrator = integrator.progress(move |so_far| {
            say(format!("iteration: {}", so_far.iterations));
            if dies && Some(so_far.iterations) == setting("AFTER") {
                // SAFETY: the signal is for this process alone.
                unsafe { libc::raise(libc::SIGKILL) };
            }
        });
        let low = setting("LOW").unwrap_or(0.0);
        let integral = integrator.integrate(
            |x: &[Val<f64>]| peak(x, sharpness) * (x[0] - low).sqrt() / x[0].sqrt(),
            &[(0.0, 1.0); 3],
        )?;
        assert!((integral.value - (std::f64::consts::PI / 50.0).powf(1.5)).abs() < 5.0 * integral.error);
        say(format!("result: {:?} {:?} {}", integral.value, integral.error, integral.points));
        Ok(())
    })
}

/// The result, which every rank has.
fn result(ended: Ended, ranks: usize) -> String {
    let ended = ended.succeeded(ranks);
    let results = ended.lines("result: ");
    assert_eq!(results, vec![results[0]; ranks]);
    results[0].to_owned()
}

#[test]
fn the_bits_do_not_depend_on_the_ranks() {
    let program = integrating();
    let alone = result(program.alone(), 1);
    for ranks in 2..=4 {
        assert_eq!(result(program.on(ranks), ranks), alone);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn the_bits_do_not_depend_on_the_ranks_on_cuda() {
    let program = integrating().with("LANEWORK_DEVICE", "cuda");
    assert_eq!(result(program.on(4), 4), result(program.on(1), 1));
}

#[test]
fn a_killed_job_resumes_on_other_ranks() {
    let (program, folder) = (integrating(), tempfile::tempdir().unwrap());
    let resumable = program.with("CHECKPOINT", folder.path().join("checkpoint").display());
    // First the rank that writes the checkpoint is killed, and later another.
    assert!(!resumable.with("DIES", 0).with("AFTER", 3).on(2).success);
    let second = resumable.with("DIES", 3).with("AFTER", 6).on(4);
    assert!(!second.success && second.lines("iteration: ").first() == Some(&"4"), "{second:?}");
    let resumed = resumable.on(3);
    assert!(!resumed.lines("iteration: ").contains(&"4"), "{resumed:?}");
    assert_eq!(result(resumed, 3), result(program.alone(), 1));
}

#[test]
fn another_function_or_a_nan_stops_every_rank() {
    let program = integrating();
    assert!(program.with("ODD_ONE", 1).on(3).failed(&["function"]).lines("iteration: ").is_empty());
    program.with("LOW", 0.001).on(3).failed(&["rank ", "NaN"]);
}
