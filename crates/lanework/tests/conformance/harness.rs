//! Runs each check on every target.

use std::{fmt::Debug, panic::Location, process::Command};

use lanework::{Arguments, Call, DeviceKind, Error, Kernel, Shape, prelude::*};

/// Makes a test for each target of each function that takes a [`Target`].
macro_rules! conformance {
    ($($check:ident),* $(,)?) => {
        conformance!("needs Metal or Vulkan", "needs Vulkan": $($check),*);
    };
    ($wgpu:literal, $vulkan:literal: $($check:ident),* $(,)?) => {$(
        mod $check {
            use crate::harness::Target;

            #[test]
            fn cpu() {
                super::$check(&Target::cpu());
            }

            #[test]
            #[ignore = "needs a CUDA device"]
            fn cuda() {
                super::$check(&Target::cuda());
            }

            #[test]
            #[ignore = $wgpu]
            fn wgpu() {
                super::$check(&Target::named(if cfg!(target_os = "macos") { "metal" } else { "vulkan" }));
            }

            #[test]
            #[ignore = $vulkan]
            fn as_apple() {
                super::$check(&Target::named("vulkan-as-apple"));
            }

            #[test]
            #[ignore = "needs ptxas"]
            fn ptxas() {
                super::$check(&Target::ptxas());
            }
        }
    )*};
}

/// Runs a function on the target, one thread for each input, and as plain Rust. An expression after the
/// function takes its place as the oracle.
macro_rules! same_as_rust {
    (@tuple $one:tt) => { $one };
    (@tuple $($each:tt)*) => { ($($each),*) };
    ($on:expr, $inputs:expr, |$($name:ident: $ty:ty),*| -> $result:ty $body:block $(, $oracle:expr)?) => {{
        #[device]
        fn function($($name: $ty),*) -> $result $body

        #[kernel(fuse = false)]
        fn apply(inputs: &[($($ty,)*)], outputs: &mut [$result]) {
            let ($($name,)*) = inputs[grid::index()];
            outputs[grid::index()] = function($($name),*);
        }

        let inputs: Vec<_> = $inputs.into_iter().map(|same_as_rust!(@tuple $($name)*)| ($($name,)*)).collect();
        assert!(!inputs.is_empty());
        let mut outputs = $on.zeros(inputs.len());
        $on.launch(inputs.len(), apply::bind(&$on.upload(&inputs), &mut outputs));
        crate::harness::assert_same(&inputs, &outputs.to_vec().unwrap(), |($($name,)*)| {
            let _on_host = || function($($name),*);
            $(let _on_host = || $oracle;)?
            _on_host()
        });
    }};
}

/// Compares as text, so that the two zeros differ and all NaNs are equal.
#[track_caller]
pub fn assert_same<T: Copy + Debug, R: Debug>(inputs: &[T], outputs: &[R], oracle: impl Fn(T) -> R) {
    assert_eq!(inputs.len(), outputs.len());
    for (&input, output) in inputs.iter().zip(outputs) {
        assert_eq!(
            format!("{output:?}"),
            format!("{:?}", oracle(input)),
            "the kernel and Rust, for {input:?}"
        );
    }
}

/// Where a check runs.
pub struct Target {
    device: Device,
    assembles: bool,
}

impl Target {
    pub fn cpu() -> Self {
        Self { device: Device::cpu().unwrap(), assembles: false }
    }

    pub fn cuda() -> Self {
        Self { device: Device::cuda(0).unwrap(), assembles: false }
    }

    /// With `f64` emulated, if the device has none.
    pub fn named(name: &str) -> Self {
        let device = Device::named(name).unwrap();
        device.emulate_f64();
        Self { device, assembles: false }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn is_portable(&self) -> bool {
        !matches!(self.device.kind(), DeviceKind::Cpu | DeviceKind::Cuda)
    }

    /// Whether arithmetic takes subnormal numbers for zero, which Vulkan and Metal allow.
    pub fn flushes_subnormals<R: Real>(&self) -> bool {
        #[kernel]
        fn halve<R: Real>(x: &mut [R]) {
            x[0] *= R::of(0.5);
        }
        self.is_portable() && {
            let mut x = self.upload(&[R::min_positive_value()]);
            self.launch(1, halve::bind(&mut x));
            x.to_vec().unwrap()[0] == R::zero()
        }
    }

    /// Launches a kernel with 64-bit atomics, and says whether it ran. Under Apple's limits it must be refused.
    #[track_caller]
    pub fn launch_with_wide_atomics(&self, shape: impl Into<Shape>, call: Call<impl Arguments>) -> bool {
        let outcome = self.try_launch(shape, call);
        if self.device.has_f64() {
            return outcome.map(|()| true).unwrap();
        }
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("64-bit atomic operation at ") && error.contains(".rs:"), "{error}");
        false
    }

    /// Runs on the CPU, and gives each kernel to `ptxas` too.
    pub fn ptxas() -> Self {
        Self { assembles: true, ..Self::cpu() }
    }

    pub fn upload<T: DeviceValue>(&self, data: &[T]) -> Buffer<T> {
        self.device.upload(data).unwrap()
    }

    pub fn zeros<T: DeviceValue>(&self, length: usize) -> Buffer<T> {
        self.device.zeros(length).unwrap()
    }

    /// Launches, and waits.
    #[track_caller]
    pub fn try_launch(&self, shape: impl Into<Shape>, call: Call<impl Arguments>) -> Result<(), Error> {
        if self.assembles {
            assemble(call.kernel());
        }
        call.launch(&self.device, shape)?;
        self.device.default_stream().synchronize()
    }

    #[track_caller]
    pub fn launch(&self, shape: impl Into<Shape>, call: Call<impl Arguments>) {
        self.try_launch(shape, call).unwrap();
    }
}

#[track_caller]
fn assemble(kernel: &Kernel) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.ptx"), kernel.ptx().unwrap()).unwrap();
    std::fs::write(folder.path().join("narrow.ptx"), kernel.narrow_ptx().unwrap()).unwrap();
    let ptxas = std::env::var_os("LANEWORK_PTXAS").expect("LANEWORK_PTXAS names the assembler");
    for (architecture, file) in [("sm_75", "kernel.ptx"), ("sm_90", "narrow.ptx")] {
        let mut command = Command::new(&ptxas);
        let output = command.current_dir(&folder).args(["-arch", architecture, file]).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{kernel:?} from {} for {architecture}: {log}", Location::caller());
    }
}
