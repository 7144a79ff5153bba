//! Systems of equations behind a trait, and a closure that counts its calls.

use lanework::prelude::*;

#[device]
trait System {
    fn rhs(&self, y: &[f64], dy: &mut [f64]);
}
#[derive(Clone, Copy, DeviceValue)]
struct Decay {
    rate: f64,
}
#[device]
impl System for Decay {
    fn rhs(&self, y: &[f64], dy: &mut [f64]) {
        for (d, y) in dy.iter_mut().zip(y) {
            *d = -self.rate * y;
        }
    }
}
#[derive(Clone, Copy, DeviceValue)]
struct Driven<S>(S, f64);
#[device]
impl<S: System> System for Driven<S> {
    fn rhs(&self, y: &[f64], dy: &mut [f64]) {
        self.0.rhs(y, dy);
        dy[0] += self.1;
    }
}
#[kernel]
fn euler(system: Driven<Decay>, edges: &[f64], y: &mut [[f64; 3]], bins: &mut [u32]) {
    let (i, mut dy) = (grid::index(), [0.0; 3]);
    let mut calls = 0;
    let mut step = |y: &mut [f64; 3]| {
        calls += 1;
        system.rhs(&y[..], &mut dy);
        for k in 0..3 {
            y[k] += 0.01 * dy[k];
        }
    };
    while y[i].windows(2).any(|pair| pair[1] - pair[0] > 0.1) {
        step(&mut y[i]);
    }
    bins[edges.partition_point(|&edge| edge <= y[i][0])].atomic_add(calls);
}

#[test]
fn the_steps_agree_with_the_host() {
    let (device, system) = (Device::cpu().unwrap(), Driven(Decay { rate: 2.0 }, 0.5));
    let (edges, mut y, mut bins) = ([0.0, 0.1, 0.2, 0.3, 1.0], [[0.0, 1.0, 3.0]], [0; 6]);
    let (mut states, mut counts) = (device.upload(&y).unwrap(), device.upload(&bins).unwrap());
    euler::launch(&device, 1, system, &device.upload(&edges).unwrap(), &mut states, &mut counts).unwrap();
    euler(system, &edges, &mut y, &mut bins);
    assert!(bins[3] > 100);
    assert_eq!(counts.to_vec().unwrap(), bins);
    super::assert_near(states.to_vec().unwrap()[0][2], y[0][2]);
}
