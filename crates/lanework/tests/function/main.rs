//! Functions of one point, through the public API, against the same code on the host.

mod alignment;
mod arguments;
mod cache;
mod complex;
mod derivatives;
mod dynamic;
mod floats;
mod integration;
mod math;
mod ode;
mod options;
mod rounds;
mod shapes;
mod tables;
mod units;

use lanework::prelude::*;

/// Makes a test for the CPU device, one for CUDA and two for Vulkan, of each function that takes a device.
macro_rules! on_each_device {
    ($($test:ident)*) => {
        $crate::on_each_device!("needs Vulkan": $($test)*);
    };
    ($vulkan:literal: $($test:ident)*) => {
        mod cpu {
            $(#[test]
            fn $test() -> lanework::Result<()> {
                super::$test(&lanework::Device::cpu()?)
            })*
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a CUDA device"]
            fn $test() -> lanework::Result<()> {
                super::$test(&lanework::Device::cuda(0)?)
            })*
        }

        mod vulkan {
            $(#[test]
            #[ignore = $vulkan]
            fn $test() -> lanework::Result<()> {
                super::$test(&lanework::Device::named("vulkan")?)
            })*
        }

        mod as_apple {
            $(#[test]
            #[ignore = "needs a Vulkan GPU"]
            fn $test() -> lanework::Result<()> {
                let device = lanework::Device::named("vulkan-as-apple")?;
                device.emulate_f64();
                super::$test(&device)
            })*
        }
    };
}
use on_each_device;

/// Numbers between 0.5 and 1.5.
fn numbers(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| 0.5 + random.f64()).collect()
}

fn arrays<const N: usize>(count: usize) -> Vec<[f64; N]> {
    numbers(count * N).as_chunks().0.to_vec()
}

#[track_caller]
fn assert_close(got: &[f64], expected: &[f64], tolerance: f64, what: impl std::fmt::Display) {
    assert_eq!(got.len(), expected.len(), "{what}");
    for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
        let is_close = (got - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(is_close, "{what}: number {index} is {got}, not {expected}");
    }
}

#[device]
fn mix<R: Real>(a: R, b: R) -> R {
    (a * b + R::of(0.25)) / (a * a + b * b + R::one())
}

/// Layers of calls, each of which needs all of the layer before: many values are alive at once.
fn lattice<R: Real>(x: &[R; 4], width: usize, depth: usize) -> R {
    let mut layer: Vec<R> = (0..width).map(|i| x[i % 4] + R::of(i as f64 / width as f64)).collect();
    for step in 0..depth {
        layer = (0..width).map(|i| mix(layer[i], layer[(7 * i + step + 1) % width])).collect();
    }
    layer.into_iter().sum()
}
