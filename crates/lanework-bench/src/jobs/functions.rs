//! Functions of one point on the GPU: throughput, time to the first result, and the forced plans.

use anyhow::{Context, Result};
use lanework::{Device, Plan};

use super::emit;
use super::rivals::Rivals;
use crate::baseline::store::Store;
use crate::report::{Row, Target};
use crate::workloads::{Compiled, Sample, Workload, compton_with};
use crate::{host, measure};

/// What a child says when its forced plan has compiled.
pub const READY: &str = "ready";

pub const RATE: &str = "M points/s";

#[derive(Default)]
struct Targets {
    cold_seconds: f64,
    over_nvcc: Option<f64>,
    over_hand: Option<f64>,
    /// Operations a second, over those of Compton n=5.
    over_smaller: Option<f64>,
    host_gigabytes: Option<f64>,
}

fn targets(name: &str) -> Option<Targets> {
    let cold = |cold_seconds| Targets { cold_seconds, ..Targets::default() };
    Some(match name {
        "compton1" | "compton2" => Targets { over_nvcc: Some(0.95), ..cold(1.0) },
        "compton3" => Targets { over_nvcc: Some(0.95), over_hand: Some(0.9), ..cold(1.5) },
        "compton4" => Targets { over_hand: Some(1.0), ..cold(2.0) },
        "compton5" => Targets { over_hand: Some(1.0), ..cold(3.0) },
        "compton6" => Targets { over_smaller: Some(0.5), host_gigabytes: Some(2.0), ..cold(10.0) },
        "compton7" => Targets { over_smaller: Some(0.25), host_gigabytes: Some(2.0), ..cold(30.0) },
        "gluons" => Targets { over_nvcc: Some(3.0), ..cold(3.0) },
        "arm" => Targets { over_nvcc: Some(1.5), ..cold(6.0) },
        _ => return None,
    })
}

/// Traces, compiles, and runs the sample. Gives the seconds until its results were on the host.
fn start(workload: &Workload, device: &Device, sample: &Sample) -> Result<(Box<dyn Compiled>, f64)> {
    let clock = std::time::Instant::now();
    let mut function = (workload.compile)(device, device.compiler())?;
    function.load(device, &sample.inputs)?;
    function.run()?;
    let values = function.values()?;
    let seconds = clock.elapsed().as_secs_f64();
    sample.check("Lanework", &values)?;
    Ok((function, seconds))
}

/// Leaves the function loaded with the inputs, whose results are right.
pub fn load_and_check(
    function: &mut dyn Compiled,
    device: &Device,
    sample: &Sample,
    inputs: &[f64],
) -> Result<()> {
    function.load(device, inputs)?;
    function.run()?;
    sample.check("Lanework", &function.values()?)
}

pub fn automatic(workload: &'static Workload, store: &Store) -> Result<()> {
    let (device, sample) = (Device::cuda(0)?, Sample::new(workload));
    device.synchronize()?;
    let (mut function, cold_seconds) = start(workload, &device, &sample)?;
    let peak_bytes = host::peak_bytes();
    let report = function.report();
    eprintln!("{report}");

    let inputs = sample.repeated(workload.points);
    load_and_check(&mut *function, &device, &sample, &inputs)?;
    let rivals = Rivals::new(workload, &device, store, &sample, &inputs)?;
    let (ours, nvcc, by_hand) =
        rivals.race(&mut |count| measure::repeated(&device, count, || function.run()))?;

    let targets = targets(workload.name).context("it has no targets")?;
    let row = |kind: &str, value: f64, unit: &str| Row {
        operations: Some(rivals.operations),
        ..Row::new(format!("{}/{kind}", workload.name), workload.title, value, unit)
    };
    let rate = |seconds: f64| workload.points as f64 / seconds / 1e6;
    let speed = |kind| Row { plan: Some(report.plan.to_string()), ..row(kind, rate(ours), RATE) };
    emit(speed("speed"))?;
    let mut cold = row("cold", cold_seconds, "s").target(Target::AtMost(targets.cold_seconds));
    if let Some((rival, seconds)) = rivals.nvcc.as_ref().zip(nvcc) {
        emit(
            speed("nvcc")
                .beside(&rival.name, rate(seconds))
                .target(targets.over_nvcc.map(Target::RatioAtLeast)),
        )?;
        cold = cold.beside(&rival.name, rival.compile_seconds);
    }
    if let Some((rival, seconds)) = rivals.by_hand.as_ref().zip(by_hand) {
        emit(
            speed("by-hand")
                .beside(&rival.name, rate(seconds))
                .target(targets.over_hand.map(Target::RatioAtLeast)),
        )?;
    }
    emit(Row { work: format!("{}, cold start", workload.title), ..cold })?;
    if let Some((most, bytes)) = targets.host_gigabytes.zip(peak_bytes) {
        let memory = row("memory", bytes / 1e9, "GB").target(Target::AtMost(most));
        emit(Row { work: format!("{}, host memory", workload.title), ..memory })?;
    }
    Ok(())
}

/// For the largest functions: their operations a second, beside those of Compton n=5 if that has run.
pub fn scaling(job: &str, rows: &[Row]) -> Option<Row> {
    let target = Target::RatioAtLeast(targets(job)?.over_smaller?);
    let speed = |job: &str| rows.iter().find(|row| row.name == format!("{job}/speed"));
    let rate = |row: &Row| Some(row.ours * row.operations? as f64 / 1e6);
    let (large, small) = (speed(job)?, speed("compton5")?);
    let row = Row {
        name: format!("{job}/scaling"),
        ours: rate(large)?,
        unit: "T operations/s".into(),
        ..large.clone()
    };
    Some(row.beside(&small.work, rate(small)?).target(target))
}

/// Compiles, says so, and waits for a line of input before it times anything.
pub fn forced(workload: &'static Workload, name: &str) -> Result<()> {
    let &plan = Plan::ALL.iter().find(|plan| plan.to_string() == name).context("there is no such plan")?;
    let device = Device::cuda(0)?;
    let mut function = match (workload.compile)(&device, device.compiler().plan(plan)) {
        Ok(function) => function,
        Err(refusal) => return crate::print(format!("{refusal:#}").replace('\n', " ")),
    };
    crate::print(READY)?;
    std::io::stdin().read_line(&mut String::new())?;

    let (sample, points) = (Sample::new(workload), workload.points);
    load_and_check(&mut *function, &device, &sample, &sample.repeated(points))?;
    let seconds =
        measure::compare(&mut [&mut |count| measure::repeated(&device, count, || function.run())])?[0];
    let row =
        Row::new(format!("{}/forced", workload.name), workload.title, points as f64 / seconds / 1e6, RATE);
    emit(Row { plan: Some(name.into()), ..row })
}

/// The parent runs this twice, and keeps the second figure.
pub fn warm_start() -> Result<()> {
    let workload = compton_with(5);
    let (device, sample) = (Device::cuda(0)?, Sample::new(workload));
    device.synchronize()?;
    let (_, seconds) = start(workload, &device, &sample)?;
    emit(
        Row::new("warm", format!("{}, start from the disk cache", workload.title), seconds, "s")
            .target(Target::AtMost(0.5)),
    )
}
