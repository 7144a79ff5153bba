//! Plans that are kept on disk. Each test has a constant that no earlier run has had, and so starts cold.

use lanework::prelude::*;
use lanework::{Compiler, FloatMode, Plan, Result};

use crate::{arrays, lattice};

/// Whether the plan was in the cache, and the results.
fn run(compiler: &Compiler, constant: f64) -> Result<(bool, Vec<f64>)> {
    let f = compiler.compile(|x: &[Val<f64>; 4]| lattice(x, 60, 20) * constant)?;
    Ok((f.report().cached, f.map(&f.device().upload(&arrays(70))?)?.to_vec()?))
}

#[test]
fn a_stored_plan_gives_the_same_bits() -> Result<()> {
    for &plan in Plan::ALL {
        let (compiler, constant) = (Device::cpu()?.compiler().plan(plan), fastrand::f64());
        let (cold, warm) = (run(&compiler, constant)?, run(&compiler, constant)?);
        assert_eq!((cold.0, warm.0), (false, true));
        assert_eq!(cold.1, warm.1);
    }
    Ok(())
}

#[test]
fn whatever_changes_the_code_changes_the_key() -> Result<()> {
    let (compiler, constant) = (Device::cpu()?.compiler(), fastrand::f64());
    run(&compiler, constant)?;
    assert!(!run(&compiler, constant.next_up())?.0);
    let changes: [fn(Compiler) -> Compiler; 6] = [
        |compiler| compiler.fuse(false),
        |compiler| compiler.float_mode(FloatMode::Strict),
        |compiler| compiler.plan(Plan::Waves),
        |compiler| compiler.scratch_budget(1 << 24),
        |compiler| compiler.name("other"),
        |compiler| compiler.cache(false),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        assert!(!run(&change(compiler.clone()), constant)?.0, "change {index}");
    }
    assert!(run(&compiler, constant)?.0);
    Ok(())
}

#[test]
fn a_second_search_takes_the_first_ones_winner() -> Result<()> {
    let (device, constant) = (Device::cpu()?, fastrand::f64());
    let sample = device.upload(&arrays(40))?;
    let search = || device.compiler().search(|x: &[Val<f64>; 4]| lattice(x, 8, 3) * constant, &sample);
    let (first, second) = (search()?, search()?);
    assert!(!first.report().trials.is_empty() && second.report().trials.is_empty());
    assert_eq!((first.report().plan, first.report().waves), (second.report().plan, second.report().waves));
    assert_eq!(first.map(&sample)?.to_vec()?, second.map(&sample)?.to_vec()?);
    Ok(())
}
