//! Arrays and their operations, against plain Rust, on each kind of device.

use lanework::prelude::*;

/// Makes a test of each function for the CPU device, for CUDA, for Vulkan, and for Vulkan under Apple's limits.
/// Tests of very many kernels ask for a GPU for that too, since lavapipe takes minutes to compile them.
macro_rules! on_every_device {
    ($($check:ident),* $(,)?) => {
        on_every_device!("needs Vulkan": $($check),*);
    };
    ($as_apple:literal: $($check:ident),* $(,)?) => {
        mod cpu {$(
            #[test]
            fn $check() {
                super::$check(&lanework::Device::cpu().unwrap()).unwrap();
            }
        )*}

        mod cuda {$(
            #[test]
            #[ignore = "needs a CUDA device"]
            fn $check() {
                super::$check(&lanework::Device::cuda(0).unwrap()).unwrap();
            }
        )*}

        mod vulkan {$(
            #[test]
            #[ignore = "needs a Vulkan GPU"]
            fn $check() {
                super::$check(&lanework::Device::named("vulkan").unwrap()).unwrap();
            }
        )*}

        mod as_apple {$(
            #[test]
            #[ignore = $as_apple]
            fn $check() {
                let device = lanework::Device::named("vulkan-as-apple").unwrap();
                device.emulate_f64();
                super::$check(&device).unwrap();
            }
        )*}
    };
}

mod along_axes;
mod elementwise;
#[cfg(all(feature = "npy", feature = "ndarray"))]
mod files;
mod graphs;
#[cfg(feature = "half")]
mod halves;
mod indexing;
mod integer_sums;
mod reductions;
mod sequences;
mod sorting;
#[cfg(feature = "ndarray")]
mod views;

/// Seeded small integers.
fn random(length: usize, seed: u64) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rng.i32(-1000..1000)).collect()
}

fn vector<T: DeviceValue>(device: &Device, elements: &[T]) -> lanework::Result<Array<T, 1>> {
    Array::upload(device, [elements.len()], elements)
}

fn message<T>(result: lanework::Result<T>) -> String {
    result.err().expect("it is an error").to_string()
}
