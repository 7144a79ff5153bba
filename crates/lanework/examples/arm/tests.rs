use std::array::from_fn;

use fastrand::Rng;
use lanework::prelude::*;

use crate::dual::Dual;
use crate::dynamics::{GRAVITY, Jacobian, Link, State, jacobian, torques};
use crate::robot::{arm, random_state};

fn states(count: u64) -> Vec<State<f64, 8>> {
    (0..count).map(|seed| random_state(&mut Rng::with_seed(seed))).collect()
}

#[track_caller]
fn assert_close(values: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let close =
        values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() <= tolerance * scale);
    assert!(close && scale > 0.0, "{values:?} is not {expected:?}");
}

/// The arm as particles in space: six for each link, with its mass, centre of mass and inertia.
fn particles(arm: &[Link; 8], angles: [f64; 8]) -> Vec<(f64, [f64; 3])> {
    let mut particles = Vec::new();
    for (link, angle) in arm.iter().zip(angles).rev() {
        for (axis, side) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
            let second_moment = link.inertia.iter().sum::<f64>() / 2.0 - link.inertia[axis];
            let mut position = link.centre_of_mass;
            position[axis] += side * (3.0 * second_moment / link.mass).sqrt();
            particles.push((link.mass / 6.0, position));
        }
        for (_, position) in &mut particles {
            let [x, y, z] = *position;
            let (x, y) = (x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos());
            let (y, z) =
                (y * link.twist.cos() - z * link.twist.sin(), y * link.twist.sin() + z * link.twist.cos());
            *position = [x + link.origin[0], y + link.origin[1], z + link.origin[2]];
        }
    }
    particles
}

/// The torques by d'Alembert's principle, from the positions of the particles alone.
fn torques_by_virtual_work(arm: &[Link; 8], state: &State<f64, 8>) -> [f64; 8] {
    const STEP: f64 = 1e-4;
    let angles =
        |t: f64| from_fn(|i| state.angles[i] + t * (state.speeds[i] + t * state.accelerations[i] / 2.0));
    let [before, now, after] = [-STEP, 0.0, STEP].map(|t| particles(arm, angles(t)));
    from_fn(|joint| {
        let turned =
            |by: f64| particles(arm, from_fn(|i| state.angles[i] + if i == joint { by } else { 0.0 }));
        let (back, forth) = (turned(-STEP), turned(STEP));
        let work = |(p, c): (usize, usize)| {
            let acceleration = (before[p].1[c] - 2.0 * now[p].1[c] + after[p].1[c]) / (STEP * STEP);
            now[p].0 * (acceleration + [0.0, 0.0, GRAVITY][c]) * (forth[p].1[c] - back[p].1[c]) / (2.0 * STEP)
        };
        (0..now.len()).flat_map(|p| (0..3).map(move |c| (p, c))).map(work).sum()
    })
}

fn plain_torques(state: &State<f64, 8>) -> [f64; 8] {
    let [angles, speeds, accelerations] =
        [state.angles, state.speeds, state.accelerations].map(|values| values.map(Dual::<f64>::constant));
    torques(&arm(), &State { angles, speeds, accelerations }).map(|torque| torque.value)
}

#[test]
fn the_torques_obey_the_principle_of_virtual_work() {
    for state in states(5) {
        assert_close(&plain_torques(&state), &torques_by_virtual_work(&arm(), &state), 1e-6);
    }
}

#[test]
fn the_jacobian_matches_finite_differences() {
    const STEP: f64 = 1e-5;
    for state in states(5) {
        let Jacobian { by_angle, by_speed } = jacobian(&arm(), &state);
        let slope = |nudge: &dyn Fn(&mut State<f64, 8>, f64)| -> [f64; 8] {
            let [below, above] = [-STEP, STEP].map(|step| {
                let mut nudged = state;
                nudge(&mut nudged, step);
                plain_torques(&nudged)
            });
            from_fn(|i| (above[i] - below[i]) / (2.0 * STEP))
        };
        for j in 0..8 {
            assert_close(&by_angle[j], &slope(&|state, step| state.angles[j] += step), 1e-6);
            assert_close(&by_speed[j], &slope(&|state, step| state.speeds[j] += step), 1e-6);
        }
    }
}

fn agrees_with_the_host(device: &Device) {
    let (arm, states) = (arm(), states(37));
    let function = device.compile(|state: &State<Val<f64>, 8>| jacobian(&arm, state)).unwrap();
    let jacobians = function.map(&device.upload(&states).unwrap()).unwrap().to_vec().unwrap();
    assert_eq!(jacobians.len(), states.len());
    for (state, found) in states.iter().zip(jacobians) {
        let expected = jacobian(&arm, state);
        assert_close(found.by_angle.as_flattened(), expected.by_angle.as_flattened(), 1e-12);
        assert_close(found.by_speed.as_flattened(), expected.by_speed.as_flattened(), 1e-12);
    }
}

#[test]
fn the_cpu_device_agrees_with_the_host() {
    agrees_with_the_host(&Device::cpu().unwrap());
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_agrees_with_the_host() {
    agrees_with_the_host(&Device::cuda(0).unwrap());
}
