//! Derivatives, beside the functions themselves and beside those that are written by hand.

use std::array::from_fn;

use anyhow::Result;
use lanework::prelude::*;
use lanework::{grad, jacobian};

use super::emit;
use super::functions::{RATE, load_and_check};
use crate::measure::{self, check};
use crate::report::{Row, Target};
use crate::workloads::{Compiled, Sample, WORKLOADS, arm, compton_value, compton_with, loadable};

pub fn compare() -> Result<()> {
    let device = Device::cuda(0)?;
    compton(&device)?;
    arm_jacobian(&device)?;
    lennard_jones(&device)
}

fn race(device: &Device, ours: &mut dyn Compiled, other: &mut dyn Compiled) -> Result<Vec<f64>> {
    eprintln!("{}", ours.report());
    let ours = &mut |count| measure::repeated(device, count, || ours.run());
    measure::compare(&mut [ours, &mut |count| measure::repeated(device, count, || other.run())])
}

fn compton(device: &Device) -> Result<()> {
    let (workload, amplitude) = (compton_with(4), |x: &[f64]| compton_value::<f64, 4>(x)[0]);
    let (sample, clock) = (Sample::new(workload), std::time::Instant::now());
    let slopes = device.compile(|x: &[Val<f64>; 28]| grad(|x: [_; 28]| compton_value::<_, 4>(&x)[0], *x))?;
    let mut slopes = loadable(device, slopes)?;
    slopes.load(device, &sample.inputs)?;
    slopes.run()?;
    let (found, cold) = (slopes.values()?, clock.elapsed().as_secs_f64());
    let difference = |point: &[f64], by: usize| {
        let moved = |step: f64| amplitude(&from_fn::<_, 28, _>(|at| point[at] + f64::from(at == by) * step));
        (moved(1e-6) - moved(-1e-6)) / 2e-6
    };
    let expected: Vec<_> =
        (0..4 * 28).map(|at| difference(&sample.inputs[at / 28 * 28..], at % 28)).collect();
    check("the gradient", &found[..expected.len()], &expected, 28, 1e-5)?;

    let (mut value, inputs) =
        ((workload.compile)(device, device.compiler())?, sample.repeated(workload.points));
    load_and_check(&mut *value, device, &sample, &inputs)?;
    slopes.load(device, &inputs)?;
    let seconds = race(device, &mut *slopes, &mut *value)?;
    let each = |seconds: f64| 1e9 * seconds / workload.points as f64;
    let row = Row::new(
        "derivatives/compton",
        "Compton n=4, the gradient by all momenta",
        each(seconds[0]),
        "ns a point",
    );
    emit(row.beside("the value", each(seconds[1])).target(Target::RatioAtMost(5.0)))?;
    emit(Row::new("derivatives/compton-cold", "its cold start", cold, "s").target(Target::AtMost(2.0)))
}

/// The workload's numbers, from the torques alone, and row by row as `jacobian` gives them.
fn arm_slopes(numbers: &[Val<f64>; 24]) -> [Val<f64>; 128] {
    let [angles, speeds, accelerations] = from_fn(|i| numbers.as_chunks::<8>().0[i]);
    let torques = |[angles, speeds]: [[Val<f64>; 8]; 2]| {
        let [angles, speeds, accelerations] =
            [angles, speeds, accelerations].map(|it| it.map(|value| arm::dual::Dual::input(value, false)));
        let state = arm::dynamics::State { angles, speeds, accelerations };
        arm::dynamics::torques(&arm::robot::arm(), &state).map(|torque| torque.value)
    };
    let rows = jacobian(torques, [angles, speeds]);
    from_fn(|i| rows[i / 16].as_flattened()[i % 16])
}

fn arm_jacobian(device: &Device) -> Result<()> {
    let workload = &WORKLOADS[WORKLOADS.len() - 1];
    let (sample, mut ours) = (Sample::new(workload), loadable(device, device.compile(arm_slopes)?)?);
    let (mut by_hand, inputs) =
        ((workload.compile)(device, device.compiler())?, sample.repeated(workload.points));
    ours.load(device, &inputs)?;
    ours.run()?;
    let by_columns = |rows: &[f64; 128]| from_fn::<_, 128, _>(|i| rows[i % 8 * 16 + i / 8]);
    sample.check(
        "the Jacobian",
        &Vec::from_iter(ours.values()?.as_chunks::<128>().0.iter().flat_map(by_columns)),
    )?;
    load_and_check(&mut *by_hand, device, &sample, &inputs)?;
    let seconds = race(device, &mut *ours, &mut *by_hand)?;
    let rate = |seconds: f64| workload.points as f64 / seconds / 1e6;
    let row = Row::new("derivatives/arm", "the Jacobian of an arm of 8 joints", rate(seconds[0]), RATE);
    emit(row.beside("dual numbers, by hand", rate(seconds[1])).target(Target::RatioAtLeast(1.0)))
}

#[device]
fn separation(a: [f64; 3], b: [f64; 3]) -> ([f64; 3], f64) {
    let apart = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (apart, (apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]).recip())
}

#[kernel]
#[allow(clippy::needless_range_loop, reason = "a pair has two indices")]
fn forces_from_energy(positions: &[[f64; 3]], forces: &mut [[f64; 3]]) {
    let i = grid::index();
    let energy = |own: [f64; 3]| {
        let mut total = 0.0;
        for j in 0..positions.len() {
            if j != i {
                let sixth = separation(own, positions[j]).1.powi(3);
                total += sixth * (sixth - 1.0);
            }
        }
        -4.0 * total
    };
    forces[i] = grad(energy, positions[i]);
}

#[kernel]
#[allow(clippy::needless_range_loop, reason = "a pair has two indices")]
fn forces_by_hand(positions: &[[f64; 3]], forces: &mut [[f64; 3]]) {
    let (i, mut total) = (grid::index(), [0.0; 3]);
    let own = positions[i];
    for j in 0..positions.len() {
        if j != i {
            let (apart, inverse) = separation(own, positions[j]);
            let sixth = inverse.powi(3);
            let size = inverse * sixth * (48.0 * sixth - 24.0);
            for axis in 0..3 {
                total[axis] += size * apart[axis];
            }
        }
    }
    forces[i] = total;
}

fn lennard_jones(device: &Device) -> Result<()> {
    const SIDE: usize = 51;
    let (count, mut random) = (SIDE.pow(3), fastrand::Rng::with_seed(0));
    let site =
        |i: usize| [i % SIDE, i / SIDE % SIDE, i / SIDE / SIDE].map(|k| 1.1 * k as f64 + 0.1 * random.f64());
    let positions = device.upload(&Vec::from_iter((0..count).map(site)))?;
    let (mut found, mut expected) = (device.zeros(count)?, device.zeros(count)?);
    let ours = &mut |launches| {
        measure::repeated(device, launches, || {
            Ok(forces_from_energy::launch(device, count, &positions, &mut found)?)
        })
    };
    let by_hand = &mut |launches| {
        measure::repeated(device, launches, || {
            Ok(forces_by_hand::launch(device, count, &positions, &mut expected)?)
        })
    };
    let seconds = measure::compare(&mut [ours, by_hand])?;
    check(
        "the energy's gradient",
        found.to_vec()?.as_flattened(),
        expected.to_vec()?.as_flattened(),
        3,
        1e-9,
    )?;
    let rate = |seconds: f64| (count * count) as f64 / seconds / 1e9;
    let row =
        Row::new("derivatives/forces", "Lennard-Jones forces from the energy", rate(seconds[0]), "G pairs/s");
    emit(row.beside("the forces, by hand", rate(seconds[1])).target(Target::RatioAtLeast(0.9)))
}
