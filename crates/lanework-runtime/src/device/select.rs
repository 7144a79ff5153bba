//! Finding and opening devices.

use lanework_backend::{self as backend, DeviceKind};

use super::{Device, portable};
use crate::lock::Lock;
use crate::process;
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "LANEWORK_DEVICE";
const EMULATE_F64: &str = "LANEWORK_EMULATE_F64";

/// The devices opened by number. They stay open, so that their kernels and pools outlast any one handle.
static OPENED: Lock<Vec<(DeviceChoice, Device)>> = Lock::new(Vec::new());

/// A device, before it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DeviceChoice {
    pub kind: DeviceKind,
    pub ordinal: usize,
    pub apple_limits: bool,
}

impl DeviceChoice {
    pub fn new(kind: DeviceKind, ordinal: usize) -> Self {
        Self { kind, ordinal, apple_limits: false }
    }

    fn open(self) -> Result<Device> {
        process::watch_for_fork()?;
        let mut opened = OPENED.lock();
        if let Some((_, device)) = opened.iter().find(|(choice, _)| *choice == self) {
            return Ok(device.clone());
        }
        let backend = match self.kind {
            DeviceKind::Cpu => lanework_cpu::open(),
            DeviceKind::Cuda => lanework_cuda::open(self.ordinal),
            _ => portable::open(self),
        };
        let device = Device::from_backend(backend.map_err(Error::backend)?)?;
        if std::env::var_os(EMULATE_F64).is_some_and(|value| !value.is_empty() && value != "0") {
            device.emulate_f64();
        }
        opened.push((self, device.clone()));
        Ok(device)
    }
}

/// The number of CUDA devices, none of which is opened for this. A driver that is there and does not work is an error.
pub fn cuda_count() -> Result<usize> {
    process::watch_for_fork()?;
    match lanework_cuda::device_count() {
        Err(backend::Error::Unavailable(reason)) => {
            tracing::info!(target: "lanework", "no CUDA device: {reason}");
            Ok(0)
        }
        count => count.map_err(Error::backend),
    }
}

fn best(needs_f64: bool) -> Result<Device> {
    match std::env::var_os(VARIABLE).as_ref().map(|name| name.to_string_lossy()) {
        Some(name) if !name.trim().is_empty() => Device::named(&name)
            .map_err(|error| Error::new(error.kind(), format!("{VARIABLE} is {name:?}, but {error}"))),
        _ if cuda_count()? > 0 => Device::cuda(0),
        _ => portable::gpus(needs_f64).first().map_or_else(Device::cpu, |choice| choice.open()),
    }
}

impl Device {
    /// Whether it lasts as long as the process.
    pub(crate) fn stays_open(&self) -> bool {
        OPENED.lock().iter().any(|(_, opened)| opened == self)
    }

    /// The device that `LANEWORK_DEVICE` names (see [`Device::named`]). If that is not set: the first CUDA
    /// device, else the first GPU of Metal, Vulkan or Direct3D 12, else the CPU. Never a software rasteriser.
    ///
    /// # Errors
    /// A device that is named and absent, or present and broken, is an error. No other takes its place.
    pub fn best() -> Result<Self> {
        best(false)
    }

    /// As [`Device::best`], but passes over GPUs that have no `f64`, such as Apple's. `LANEWORK_DEVICE` still
    /// decides, if it is set.
    ///
    /// ```
    /// let device = lanework::Device::best_with_f64()?;
    /// # if std::env::var_os("LANEWORK_DEVICE").is_none() {
    /// assert!(device.has_f64());
    /// # }
    /// # Ok::<(), lanework::Error>(())
    /// ```
    pub fn best_with_f64() -> Result<Self> {
        best(true)
    }

    /// The host's processor.
    pub fn cpu() -> Result<Self> {
        DeviceChoice::new(DeviceKind::Cpu, 0).open()
    }

    /// A CUDA device, in its primary context.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        DeviceChoice::new(DeviceKind::Cuda, ordinal).open()
    }

    /// The device called `cpu`, `cuda`, `metal`, `vulkan` or `dx12`, in any case. `:N` after a GPU's name picks
    /// one of several. `vulkan-as-apple` is a Vulkan device with only what Apple's GPUs have.
    pub fn named(name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let (family, ordinal) = lower.split_once(':').unwrap_or((&lower, "0"));
        let choice = match (family, ordinal.parse()) {
            ("cpu", Ok(0)) => DeviceChoice::new(DeviceKind::Cpu, 0),
            ("cuda", Ok(ordinal)) => DeviceChoice::new(DeviceKind::Cuda, ordinal),
            ("metal", Ok(ordinal)) => DeviceChoice::new(DeviceKind::Metal, ordinal),
            ("vulkan", Ok(ordinal)) => DeviceChoice::new(DeviceKind::Vulkan, ordinal),
            ("vulkan-as-apple", Ok(ordinal)) => {
                DeviceChoice { kind: DeviceKind::Vulkan, ordinal, apple_limits: true }
            }
            ("dx12", Ok(ordinal)) => DeviceChoice::new(DeviceKind::Dx12, ordinal),
            _ => {
                let message = format!(
                    "no device is called {name:?}: the names are `cpu`, `cuda` and `cuda:N`, with N from 0, and \
                     likewise `metal`, `vulkan` and `dx12`"
                );
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
        };
        choice.open()
    }

    /// Opens every device present, but no software rasteriser: the GPUs in the order of [`Device::best`], then the
    /// CPU. A GPU that two drivers reach is there twice.
    pub fn all() -> Result<Vec<Self>> {
        let cuda = (0..cuda_count()?).map(Self::cuda);
        cuda.chain(portable::gpus(false).into_iter().map(DeviceChoice::open)).chain([Self::cpu()]).collect()
    }

    /// Whether it has `f64` of its own. If not, a kernel that uses `f64` is an error, until
    /// [`Device::emulate_f64`] is called.
    pub fn has_f64(&self) -> bool {
        self.backend().has_f64()
    }

    /// Lets kernels use `f64` on a device that has none, through integer arithmetic that gives the same bits and
    /// is many times slower. It changes nothing on other devices. `LANEWORK_EMULATE_F64=1` does the same.
    pub fn emulate_f64(&self) {
        self.backend().emulate_f64();
    }
}
