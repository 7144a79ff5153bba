//! Special functions beside CuPy's. `baselines/special_sides.py` runs both.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::emit;
use crate::report::{Row, Target};

const CUPY: &str = "`cupyx.scipy.special`";
const UNIT: &str = "G values/s";

struct Timing<'a> {
    name: &'a str,
    dtype: &'a str,
    ours: f64,
    cupys: f64,
}

fn timing(line: &str) -> Result<Timing<'_>> {
    let [name, dtype, ours, cupys] = line.split(' ').collect::<Vec<_>>()[..] else {
        bail!("`{line}` is no timing")
    };
    Ok(Timing { name, dtype, ours: ours.parse()?, cupys: cupys.parse()? })
}

pub fn compare() -> Result<()> {
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("../../baselines/special_sides.py")]).stderr(Stdio::inherit());
    let output = python.output().context("cannot start python3")?;
    ensure!(output.status.success(), "python3 failed; it needs Lanework's wheel, SciPy and CuPy");
    let text = String::from_utf8(output.stdout)?;
    eprint!("{text}");
    let timings = text.lines().map(timing).collect::<Result<Vec<_>>>()?;
    for dtype in ["float32", "float64"] {
        let own: Vec<_> = timings.iter().filter(|timing| timing.dtype == dtype).collect();
        let mean = |rate: fn(&Timing) -> f64| {
            (own.iter().map(|it| rate(it).ln()).sum::<f64>() / own.len() as f64).exp()
        };
        let work = format!("{} special functions of {dtype}, geometric mean", own.len());
        let row = Row::new(format!("special/{dtype}"), work, mean(|it| it.ours), UNIT);
        emit(row.beside(CUPY, mean(|it| it.cupys)).target(Target::RatioAtLeast(0.9)))?;

        let worst = own.iter().min_by(|a, b| (a.ours / a.cupys).total_cmp(&(b.ours / b.cupys)));
        let worst = worst.context("no function was timed")?;
        let work = format!("the one that compares worst, `{}`", worst.name);
        let row = Row::new(format!("special/{dtype}-worst"), work, worst.ours, UNIT);
        emit(row.beside(CUPY, worst.cupys).target(Target::RatioAtLeast(0.6)))?;
    }
    Ok(())
}
