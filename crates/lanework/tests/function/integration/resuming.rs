//! Checkpoints, and runs that several ranks share.

use std::fs;
use std::path::Path;
use std::sync::{Barrier, Mutex};

use lanework::__private::{Combine, Ranks};
use lanework::prelude::*;
use lanework::{Error, Integral, Integrator, Plan, Result};

use super::UNIT;
use super::hard::gaussian;

fn options<'a>(path: Option<&Path>) -> Integrator<'a> {
    let integrator = Device::cpu().unwrap().integrator().budget(1 << 17).histogram(|x| x[0], 0.0..1.0, 3);
    path.into_iter().fold(integrator, Integrator::checkpoint)
}

fn run(integrator: Integrator<'_>) -> Result<Integral> {
    integrator.integrate(|x| crate::mix(x[0], x[1]) / (x[2] + 0.05), &[UNIT; 3])
}

/// Its narrow peaks take a run through every stage, and make the strata unequal.
fn run_on_peaks(integrator: Integrator<'_>) -> Result<Integral> {
    integrator.integrate(|x| [gaussian(x, 0.3, 0.01) + gaussian(x, 0.7, 0.01), x[0]], &[UNIT; 3])
}

#[test]
fn an_interrupted_run_resumes_to_the_same_bits_with_the_same_plan() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, snapshot) = (folder.path().join("run"), folder.path().join("as if killed"));
    let copy = |so_far: &Integral| {
        if so_far.iterations == 2 {
            fs::copy(&path, &snapshot).unwrap();
        }
    };
    let whole = run(options(Some(&path)).compiler(|compiler| compiler.plan(Plan::Waves)).progress(copy))?;
    let mut heard = Vec::new();
    let resumed = run(options(Some(&snapshot)).progress(|so_far| heard.push(so_far.iterations)))?;
    assert_eq!(heard, Vec::from_iter(3..=whole.iterations));
    assert_eq!(
        (&resumed.estimates, resumed.points, resumed.report.plan),
        (&whole.estimates, whole.points, Plan::Waves)
    );

    assert_eq!(run(options(Some(&path)))?.estimates, whole.estimates);
    assert!(run(options(Some(&path)).budget(1 << 18))?.error < whole.error);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    Ok(())
}

#[test]
fn a_run_resumes_to_the_same_bits_from_an_interruption_at_any_stage() -> Result<()> {
    let (file, mut stages) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    let resumed = loop {
        let batches = std::cell::Cell::new(0);
        match run_on_peaks(
            options(Some(file.path())).interruption(|| batches.replace(batches.get() + 1) == 1),
        ) {
            Ok(integral) => break integral,
            Err(error) => assert_eq!(error.to_string(), "the integration was interrupted"),
        }
        let text = fs::read_to_string(&file).unwrap();
        let next = text.lines().find(|line| line.starts_with("next ")).unwrap();
        stages.push(next.split(' ').nth(2).unwrap().to_owned());
    };
    stages.dedup();
    assert_eq!(stages, ["searching", "training", "counting"]);
    assert_eq!(resumed.estimates, run_on_peaks(options(None))?.estimates);
    Ok(())
}

#[test]
fn a_checkpoint_serves_one_run_at_a_time() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut refusals) = (folder.path().join("run"), Vec::new());
    let meanwhile = |_: &Integral| refusals.push(run(options(Some(&path))).unwrap_err().to_string());
    let first = run(options(Some(&path)).progress(meanwhile))?;
    assert!(
        refusals.len() > 1 && refusals.iter().all(|message| message.contains("is in use by another run"))
    );
    assert_eq!(run(options(Some(&path)))?.estimates, first.estimates);
    Ok(())
}

#[test]
fn a_run_clears_what_a_killed_one_left_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    // A file that is half written has a hash of its name: here those of `run2` and of `run`.
    let others = [".lanework-c023e763f7672597-Ab3dE9", ".lanework-notes", "run.notes"];
    let own = [".lanework-78f45474f9b525d1-Ab3dE9", ".lanework-78f45474f9b525d1-x7Yz01", "run.lanework-lock"];
    for name in others.into_iter().chain(own) {
        fs::write(folder.path().join(name), "").unwrap();
    }
    run(options(Some(&folder.path().join("run"))).budget(1 << 14))?;
    let mut left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, [others[0], others[1], "run", others[2]]);
    Ok(())
}

#[test]
fn a_checkpoint_outlives_a_move_of_the_source_and_a_change_of_line_ends() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let first = options(Some(file.path())).integrate(|x| x[0].exp(), &[UNIT])?;
    let text = fs::read_to_string(&file).unwrap();
    for end in ["\r\n", "\r"] {
        fs::write(&file, format!("\u{feff}{}{end}", text.replace('\n', end))).unwrap();
        let second = options(Some(file.path())).integrate(|x| x[0].exp(), &[UNIT])?;
        assert_eq!((&second.estimates, second.time.as_nanos()), (&first.estimates, 0));
    }
    Ok(())
}

/// Each was written with a budget of 2^16. Every later release must resume from them.
const VERSION_1: &str = include_str!("version-1.checkpoint");
const VERSION_2: &str = include_str!("version-2.checkpoint");

/// The same run, as if from a release that traced its functions to other arithmetic.
fn of_another_release(text: &str) -> String {
    let change = |line: &str| match line.split_once(' ') {
        Some((name @ ("release" | "function" | "cut_or_histogram_function"), _)) => format!("{name} 0.0.1\n"),
        Some(("sha256", _)) => String::new(),
        _ => format!("{line}\n"),
    };
    let body: String = text.lines().map(change).collect();
    format!("{body}sha256 {:x}\n", <sha2::Sha256 as sha2::Digest>::digest(&body))
}

/// With a `step` other than 0 the function is another, but only where `x[1]` is large.
fn resume_from(text: &str, budget: u64, slope: f64, step: f64) -> Result<Integral> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let integrator = options(Some(file.path())).budget(budget).cut(|x| x[0] < x[1]);
    let second = |y: Val<f64>| if step == 0.0 { y } else { select(|| y > Val::of(0.9), y + step, y) };
    integrator.integrate(|x| [(x[0] * slope).exp(), second(x[1])], &[UNIT; 2])
}

#[test]
fn a_checkpoint_of_version_1_opens_whole_and_goes_on() -> Result<()> {
    let stored = resume_from(VERSION_1, 1 << 16, 1.0, 0.0)?;
    assert_eq!((stored.points, stored.evaluations, stored.iterations), (65_536, 44_497, 8));
    assert_eq!((stored.value, stored.error), (0.7180947958619553, 0.0005544403100276651));
    assert_eq!((stored.chi2_per_dof, stored.time.as_nanos()), (1.9504238446892326, 0));
    assert_eq!(
        stored.estimates[1].histograms[0].values,
        [0.16032727757118406, 0.1235506822353903, 0.04943524830241077]
    );
    let further = resume_from(VERSION_1, 1 << 18, 1.0, 0.0)?;
    assert!(further.error < stored.error / 2.0);
    super::assert_covers(further.value, further.error, std::f64::consts::E - 2.0);
    Ok(())
}

#[test]
fn a_checkpoint_of_version_2_opens_whole_and_goes_on() -> Result<()> {
    let text = of_another_release(VERSION_2);
    let stored = resume_from(&text, 1 << 16, 1.0, 0.0)?;
    assert_eq!((stored.points, stored.evaluations, stored.iterations), (65_536, 48_137, 8));
    assert_eq!((stored.value, stored.error), (0.7186621643060022, 0.00030653078623324735));
    assert_eq!((stored.chi2_per_dof, stored.time.as_nanos()), (1.6702808875904434, 0));
    assert_eq!(
        stored.estimates[1].histograms[0].values,
        [0.1605151626054642, 0.12347909723895355, 0.04946526092479475]
    );
    let further = resume_from(&text, 1 << 18, 1.0, 0.0)?;
    assert!(further.error < stored.error / 2.0);
    super::assert_covers(further.value, further.error, std::f64::consts::E - 2.0);
    Ok(())
}

#[test]
fn another_release_knows_the_function_by_its_values_all_over_the_box() -> Result<()> {
    for (text, step) in [(VERSION_1, 0.2), (VERSION_2, 0.001)] {
        let text = of_another_release(text);
        assert_eq!(resume_from(&text, 1 << 16, 1.0, 0.0)?.points, 1 << 16);
        for (slope, step) in [(1.001, 0.0), (1.0, step)] {
            let message = resume_from(&text, 1 << 16, slope, step).unwrap_err().to_string();
            assert!(message.contains("is of another function"), "{message}");
        }
    }
    Ok(())
}

#[test]
fn a_wrong_checkpoint_is_refused_and_left_as_it_is() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let resume = || options(Some(&path));
    run(resume())?;
    let good = fs::read_to_string(&path).unwrap();
    let refused = |text: &str, attempt: &dyn Fn() -> Result<Integral>, expected: &str| {
        fs::write(&path, text).unwrap();
        let message = attempt().unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains(path.to_str().unwrap()), "{message}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    };
    let other = |x: &[Val<f64>]| crate::mix(x[0], x[1]) / (x[2] + 0.06);
    refused(&good, &|| resume().integrate(other, &[UNIT; 3]), "is of another function");
    refused(&good, &|| run(resume().cut(|x| x[0] < x[1])), "is of another cut or histogram function");
    refused(&good, &|| run(resume().seed(7)), "has seed 0, where this run has 7");
    refused(&good.replacen(" 2\n", " 3\n", 1), &|| run(resume()), "has version 3");
    refused(&good.replacen("counts 4", "counts 2", 1), &|| run(resume()), "is damaged");
    refused(&good[..good.len() / 2], &|| run(resume()), "is damaged");
    refused("my thesis\n", &|| run(resume()), "is not a checkpoint");

    let unwritable = run(options(Some(&folder.path().join("absent/run")))).unwrap_err();
    assert!(unwritable.to_string().starts_with("cannot write the checkpoint"), "{unwritable}");
    assert!(run(options(Some(folder.path()))).unwrap_err().to_string().ends_with("not a regular file"));
    Ok(())
}

/// A thread that plays one rank.
struct Member<'a>(usize, &'a Barrier, &'a [Mutex<Vec<i64>>]);

impl Ranks for Member<'_> {
    fn rank(&self) -> usize {
        self.0
    }

    fn size(&self) -> usize {
        self.2.len()
    }

    fn all_reduce(&self, values: &mut [i64], how: Combine) -> Result<()> {
        let Self(rank, barrier, offers) = *self;
        *offers[rank].lock().unwrap() = values.to_vec();
        barrier.wait();
        for (index, value) in values.iter_mut().enumerate() {
            let all = offers.iter().map(|offer| offer.lock().unwrap()[index]);
            *value = if how == Combine::Sum { all.sum() } else { all.max().unwrap() };
        }
        barrier.wait();
        Ok(())
    }

    fn fail(&self, _: &Error) {}
}

#[test]
fn any_number_of_ranks_gives_the_same_bits() -> Result<()> {
    let alone = run_on_peaks(options(None))?;
    for size in [2, 7] {
        let (barrier, offers) = (Barrier::new(size), Vec::from_iter((0..size).map(|_| Mutex::default())));
        std::thread::scope(|scope| {
            for member in (0..size).map(|rank| Member(rank, &barrier, &offers)) {
                let alone = &alone;
                scope.spawn(move || {
                    let shared = run_on_peaks(options(None).ranks(&member)).unwrap();
                    assert_eq!(
                        (&shared.estimates, shared.evaluations),
                        (&alone.estimates, alone.evaluations)
                    );
                });
            }
        });
    }
    Ok(())
}
