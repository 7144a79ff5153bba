//! What it costs to guard the hand-written PTX of the example `row_norms`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanework::cuda::{Argument, Module};
use lanework::prelude::*;

use super::emit;
use super::kernels::random_numbers;
use crate::measure;
use crate::report::{Row, Target};

const ROWS: usize = 4000;
const COLUMNS: usize = 2500;

/// What stands before the seconds, among the sanitizer's own lines.
const MARK: &str = "seconds ";

fn module() -> Result<Module> {
    Ok(Module::from_bytes(
        "row_norms.ptx",
        include_str!("../../../lanework/examples/row_norms/row_norms.ptx"),
    )?)
}

/// The seconds of a launch of each module, for elements of type `T`.
fn time<T: DeviceValue + From<f32> + Into<f64>>(device: &Device, modules: &[Module]) -> Result<Vec<f64>> {
    let numbers = random_numbers(ROWS * COLUMNS, 10_007, 1);
    let norm = |row: usize| numbers[row..].iter().step_by(ROWS).map(|&x| f64::from(x).powi(2)).sum();
    let expected: Vec<f64> = (0..ROWS).map(norm).collect();
    let matrix = &device.upload(&numbers.iter().map(|&x| T::from(x)).collect::<Vec<_>>())?;
    let entry = &format!("row_norms_{}", std::any::type_name::<T>());

    let mut sides = Vec::new();
    for module in modules {
        let launch = move |norms: &mut Buffer<T>| {
            let [rows, columns] = [ROWS, COLUMNS].map(|count| Argument::value(count as u32));
            // SAFETY: the kernel reads a matrix of this size, and writes one norm for each row.
            Ok(unsafe {
                module.launch(
                    device,
                    entry,
                    ROWS,
                    &[Argument::read(matrix), Argument::write(norms), rows, columns],
                )
            }?)
        };
        let mut norms = device.zeros(ROWS)?;
        launch(&mut norms)?;
        measure::check(entry, &norms.to_vec()?, &expected, 1, 1e-5)?;
        sides.push(move |count| measure::repeated(device, count, || launch(&mut norms)));
    }
    measure::compare(&mut sides.iter_mut().map(|side| side as measure::Side).collect::<Vec<_>>())
}

pub fn compare() -> Result<()> {
    let (device, plain) = (Device::cuda(0)?, module()?);
    let modules = [plain.guarded()?, plain];
    let types = [("f32", time::<f32>(&device, &modules)?), ("f64", time::<f64>(&device, &modules)?)];
    let guarded = |name: String, ty: &str, seconds: f64| {
        Row::new(name, format!("row norms, {ty}, guarded"), seconds * 1e6, "µs")
    };
    for (ty, seconds) in &types {
        let row = guarded(format!("row-norms/{ty}"), ty, seconds[0]);
        emit(row.beside("unguarded", seconds[1] * 1e6).target(Target::RatioAtMost(3.0)))?;
    }
    let Some(sanitized) = sanitized_seconds()? else {
        eprintln!("compute-sanitizer is not on the PATH, so its rows are left out");
        return Ok(());
    };
    for ((ty, seconds), theirs) in types.iter().zip(sanitized) {
        let row = guarded(format!("row-norms/{ty}-sanitizer"), ty, seconds[0]);
        emit(row.beside("compute-sanitizer", theirs * 1e6))?;
    }
    Ok(())
}

fn sanitized_seconds() -> Result<Option<Vec<f64>>> {
    let mut command = Command::new("compute-sanitizer");
    command.arg(std::env::current_exe()?).args(["--child", "row-norms", "sanitized"]);
    let output = match command.output() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        output => output.context("cannot start compute-sanitizer")?,
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let seconds: Vec<f64> = text.lines().filter_map(|line| line.strip_prefix(MARK)?.parse().ok()).collect();
    ensure!(
        seconds.len() == 2,
        "compute-sanitizer failed: {text}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(Some(seconds))
}

/// Prints the seconds of an unguarded launch, for each type.
pub fn under_sanitizer() -> Result<()> {
    let (device, modules) = (Device::cuda(0)?, [module()?]);
    crate::print(format!(
        "{MARK}{}\n{MARK}{}",
        time::<f32>(&device, &modules)?[0],
        time::<f64>(&device, &modules)?[0]
    ))
}
