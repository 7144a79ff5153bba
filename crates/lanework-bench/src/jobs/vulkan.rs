//! The same programs on one GPU, through Vulkan and through CUDA.

#[path = "../../../../examples/correlation_length/correlation.rs"]
mod correlation;

use anyhow::{Result, ensure};
use lanework::prelude::*;
use rayon::prelude::*;

use super::arrays::{check_sum, vector};
use super::emit;
use super::functions::{RATE, load_and_check};
use super::kernels::{ALPHA, SaxpyData, random_numbers, saxpy};
use super::launches::{ELEMENTS, Lane, X};
use crate::baseline::raw_wgpu::RawWgpu;
use crate::measure;
use crate::report::{Row, Target};
use crate::workloads::{Sample, compton_with};

/// The side of the correlated field.
const SIDE: usize = 128;

/// One repetition of some work, whose results have been checked.
type Step = Box<dyn FnMut() -> Result<()>>;

pub fn compare() -> Result<()> {
    let devices = [Device::named("vulkan")?, Device::cuda(0)?];
    ensure!(devices[0].name() == devices[1].name(), "{} and {} are different GPUs", devices[0], devices[1]);
    small_launches(&devices[0])?;

    // Each row's figure is `amount` over the seconds of a step.
    let race = |name: &str,
                work: &str,
                amount: f64,
                unit: &str,
                least: f64,
                prepare: &dyn Fn(Device) -> Result<Step>| {
        let (mut ours, mut theirs) = (prepare(devices[0].clone())?, prepare(devices[1].clone())?);
        let seconds = measure::compare(&mut [
            &mut |count| measure::repeated(&devices[0], count, &mut ours),
            &mut |count| measure::repeated(&devices[1], count, &mut theirs),
        ])?;
        let row = Row::new(format!("vulkan/{name}"), work, amount / seconds[0], unit);
        emit(row.beside("Lanework through CUDA", amount / seconds[1]).target(Target::RatioAtLeast(least)))
    };

    let data = SaxpyData::new(1 << 28);
    race("saxpy", "saxpy, 2^28 f32", data.rate(1.0), "GB/s", 0.85, &|device| {
        let (a, b, mut c) = (device.upload(&data.a)?, device.upload(&data.b)?, device.zeros(data.a.len())?);
        let launch = move |c: &mut Buffer<f32>| Ok(saxpy::launch(&device, a.len(), ALPHA, &a, &b, c)?);
        launch(&mut c)?;
        data.check("saxpy", &c.to_vec()?)?;
        Ok(Box::new(move || launch(&mut c)))
    })?;

    race("sum", "sum, 2^28 f32", size_of_val(&data.a[..]) as f64 / 1e9, "GB/s", 0.85, &|device| {
        let array = vector(&device, &data.a)?;
        check_sum(array.sum()?, data.a.par_iter().copied())?;
        Ok(Box::new(move || Ok(array.sum().map(drop)?)))
    })?;

    let cells = SIDE.pow(3);
    let field: Vec<_> = random_numbers(cells, cells, 1).iter().map(|x| x - 1.5).collect();
    let lags: Vec<_> = (0..2048).map(|lag| [lag / 256, lag / 16 % 16, lag % 16]).collect();
    let by_fft =
        correlation::by_fft(&devices[1].default_stream(), &Array::upload(&devices[1], [SIDE; 3], &field)?)?;
    let at =
        |lag: &[u32; 3]| f64::from(by_fft[lag.iter().fold(0, |index, &step| index * SIDE + step as usize)]);
    let expected: Vec<_> = lags.iter().map(at).collect();
    let (work, products) = ("direct correlation, 128³ cells, 2,048 lags", (cells * lags.len()) as f64 / 1e9);
    race("correlation", work, products, "G products/s", 0.7, &|device| {
        let (field, lags) = (Array::upload(&device, [SIDE; 3], &field)?, lags.clone());
        let sums = move || correlation::directly(&device.default_stream(), &field, &lags);
        measure::check("the direct correlation", &sums()?, &expected, expected.len(), 1e-4)?;
        Ok(Box::new(move || sums().map(drop)))
    })?;

    let workload = compton_with(4);
    let sample = Sample::new(workload);
    race("compton", workload.title, workload.points as f64 / 1e6, RATE, 0.4, &|device| {
        let mut function = (workload.compile)(&device, device.compiler())?;
        load_and_check(&mut *function, &device, &sample, &sample.repeated(workload.points))?;
        Ok(Box::new(move || function.run()))
    })
}

fn small_launches(device: &Device) -> Result<()> {
    const LAUNCHES: usize = 1000;
    let (mut lane, raw) = (Lane::new(device)?, RawWgpu::new(device.name(), &[X; ELEMENTS])?);
    lane.launch_and_wait(LAUNCHES)?;
    lane.check()?;
    raw.launch_and_wait(LAUNCHES)?;
    measure::check("wgpu", &raw.y()?, &[LAUNCHES as f64], 1, 0.0)?;

    let seconds = measure::compare(&mut [
        &mut |count| measure::seconds(|| (0..count).try_for_each(|_| lane.launch_and_wait(LAUNCHES))),
        &mut |count| measure::seconds(|| (0..count).try_for_each(|_| raw.launch_and_wait(LAUNCHES))),
    ])?;
    let row = Row::new("vulkan/launches", "1,000 small launches and one wait", seconds[0] * 1e3, "ms");
    emit(row.beside("written in wgpu", seconds[1] * 1e3).target(Target::RatioAtMost(1.2)))
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs Vulkan"]
    fn both_sides_run_every_small_launch() {
        super::small_launches(&lanework::Device::named("vulkan").unwrap()).unwrap();
    }
}
