//! Finding and opening devices.

use std::sync::Arc;

use lanework_backend::{self as backend, DeviceKind};

use super::lock::Lock;
use super::{Device, process};
use crate::{Error, ErrorKind, Result};

const VARIABLE: &str = "LANEWORK_DEVICE";

/// The devices opened by number. They stay open, so that their kernels and pools outlast any one handle.
static OPENED: Lock<Vec<Device>> = Lock::new(Vec::new());

fn open(
    kind: DeviceKind,
    ordinal: usize,
    start: impl FnOnce() -> backend::Result<Arc<dyn backend::Device>>,
) -> Result<Device> {
    process::watch_for_fork()?;
    let mut opened = OPENED.lock();
    if let Some(device) = opened.iter().find(|device| (device.kind(), device.ordinal()) == (kind, ordinal)) {
        return Ok(device.clone());
    }
    let device = Device::from_backend(start().map_err(Error::backend)?)?;
    opened.push(device.clone());
    Ok(device)
}

fn cuda_count() -> Result<usize> {
    process::watch_for_fork()?;
    match lanework_cuda::device_count() {
        Err(backend::Error::Unavailable(reason)) => {
            tracing::info!(target: "lanework", "no CUDA device: {reason}");
            Ok(0)
        }
        count => count.map_err(Error::backend),
    }
}

impl Device {
    /// The device that `LANEWORK_DEVICE` names (see [`Device::named`]); if that is not set, the first CUDA
    /// device, or the CPU on a machine that has none.
    ///
    /// # Errors
    /// A device that is named and absent, or present and broken, is an error. No other takes its place.
    pub fn best() -> Result<Self> {
        match std::env::var_os(VARIABLE).as_ref().map(|name| name.to_string_lossy()) {
            Some(name) if !name.trim().is_empty() => Self::named(&name)
                .map_err(|error| Error::new(error.kind(), format!("{VARIABLE} is {name:?}, but {error}"))),
            _ if cuda_count()? > 0 => Self::cuda(0),
            _ => Self::cpu(),
        }
    }

    /// The host's processor.
    pub fn cpu() -> Result<Self> {
        open(DeviceKind::Cpu, 0, lanework_cpu::open)
    }

    /// A CUDA device, in its primary context.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        open(DeviceKind::Cuda, ordinal, || lanework_cuda::open(ordinal))
    }

    /// The device called `cpu`, `cuda` or `cuda:N`, in any case.
    pub fn named(name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let (family, ordinal) = lower.split_once(':').unwrap_or((&lower, "0"));
        match (family, ordinal.parse()) {
            ("cpu", Ok(0)) => Self::cpu(),
            ("cuda", Ok(ordinal)) => Self::cuda(ordinal),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!(
                    "no device is called {name:?}: the names are `cpu`, `cuda` and `cuda:N`, with N from 0"
                ),
            )),
        }
    }

    /// Opens every device present: the GPUs in order, then the CPU.
    pub fn all() -> Result<Vec<Self>> {
        (0..cuda_count()?).map(Self::cuda).chain([Self::cpu()]).collect()
    }
}
