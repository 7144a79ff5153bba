//! Each scenario runs on the CPU, on CUDA, and on a simulated GPU that finds every missing wait.

/// Makes a test for each device of each `fn(&Device) -> Result<()>`. Each has a device, and so a pool, of its own.
macro_rules! on_every_device {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use crate::Device;
            use crate::tests::{simulated::Simulated, watched};

            #[test]
            fn cpu() {
                watched(|| super::$scenario(&Device::from_backend(lanework_cpu::open().unwrap())?));
            }

            #[test]
            fn simulated() {
                watched(|| (0..3).try_for_each(|seed| Simulated::check(seed, |device, _| super::$scenario(device))));
            }

            #[test]
            #[ignore = "needs a CUDA device"]
            fn cuda() {
                watched(|| super::$scenario(&Device::from_backend(lanework_cuda::open(0).unwrap())?));
            }

            #[test]
            #[cfg(any(feature = "wgpu", target_os = "macos"))]
            #[ignore = "needs Metal or Vulkan"]
            fn wgpu() {
                let options = lanework_wgpu::AdapterOptions { apple_limits: true };
                let open = move || lanework_wgpu::adapters()[0].open(options).unwrap();
                watched(move || super::$scenario(&Device::from_backend(open())?));
            }
        }
    )*};
}

mod cache;
mod faults;
mod graphs;
mod heap;
mod kernels;
mod launches;
mod memory;
pub(super) mod model;
mod simulated;
mod streams;
mod stress;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::{Error, ErrorKind, Result};

/// What generated code names, with this build's own run time.
pub mod __private {
    pub use whole::__private::*;

    pub use crate::{KernelCell, by_value, read, write};

    pub fn trace_kernel(attributes: Attributes, body: fn()) -> crate::Result<lanework_ir::Module> {
        Ok(lanework_stage::entry::kernel::trace(attributes, body)?)
    }

    pub trait KernelArgument<const BORROWS: bool>: crate::DeviceValue {
        type Given<'a>;

        fn bind(given: Self::Given<'_>) -> impl crate::Arguments;

        fn declare(name: &str) -> Self::Staged {
            value_argument::<Self>(name)
        }
    }

    impl<T: crate::DeviceValue> KernelArgument<false> for T {
        type Given<'a> = T;

        fn bind(given: Self::Given<'_>) -> impl crate::Arguments {
            by_value(given)
        }
    }
}

/// Runs a test, and fails it if it hangs.
fn watched(test: impl FnOnce() -> Result<()> + Send + 'static) {
    let (running, ended) = channel::<()>();
    let thread = std::thread::spawn(move || {
        let _running = running;
        test()
    });
    assert_eq!(
        ended.recv_timeout(Duration::from_secs(300)),
        Err(RecvTimeoutError::Disconnected),
        "the test hangs"
    );
    thread.join().unwrap().unwrap();
}

/// Asserts that `result` is an error of `kind`, whose message has each of `words`.
#[track_caller]
fn fails<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let Err(error) = result else { panic!("it succeeded") };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
    error
}

fn on_another_thread<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(job).join().unwrap())
}
