//! The devices of Metal, Vulkan and Direct3D 12, in a build that has them.

use std::sync::Arc;

use lanework_backend::{Device, DeviceKind, Error, Result};

use super::select::Choice;

/// The real GPUs, best first.
#[cfg(any(feature = "wgpu", target_os = "macos"))]
pub(super) fn gpus(needs_f64: bool) -> Vec<Choice> {
    let suitable =
        lanework_wgpu::adapters().iter().filter(|gpu| !gpu.is_software() && (gpu.has_f64() || !needs_f64));
    suitable.map(|gpu| Choice::new(gpu.kind(), gpu.ordinal())).collect()
}

#[cfg(any(feature = "wgpu", target_os = "macos"))]
pub(super) fn open(Choice { kind, ordinal, apple_limits }: Choice) -> Result<Arc<dyn Device>> {
    let family: Vec<_> = lanework_wgpu::adapters().iter().filter(|adapter| adapter.kind() == kind).collect();
    let adapter = family.get(ordinal).ok_or_else(|| {
        let count = family.len();
        Error::Unavailable(format!(
            "there is no device {kind}:{ordinal}; {count} were found. It takes {}",
            needs(kind)
        ))
    })?;
    adapter.open(lanework_wgpu::Options { apple_limits })
}

#[cfg(not(any(feature = "wgpu", target_os = "macos")))]
pub(super) fn gpus(_: bool) -> Vec<Choice> {
    Vec::new()
}

#[cfg(not(any(feature = "wgpu", target_os = "macos")))]
pub(super) fn open(Choice { kind, .. }: Choice) -> Result<Arc<dyn Device>> {
    Err(Error::Unavailable(format!(
        "this build has no {kind} devices: turn on the feature `wgpu` of `lanework`. They also take {}",
        needs(kind)
    )))
}

fn needs(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Metal => "macOS",
        DeviceKind::Dx12 => "Windows, and dxcompiler.dll",
        _ => "the Vulkan loader, and a driver with 64-bit integers",
    }
}

impl crate::Kernel {
    /// The source that Apple's GPUs compile, with any `f64` emulated. It needs no device. The text is for people,
    /// and may change.
    ///
    /// # Errors
    /// The kernel needs what those GPUs lack; or this is not macOS, and the feature `wgpu` is off.
    pub fn metal(&self) -> crate::Result<String> {
        let module = self.module()?;
        #[cfg(any(feature = "wgpu", target_os = "macos"))]
        let source = lanework_wgpu::metal_source(module, true);
        #[cfg(not(any(feature = "wgpu", target_os = "macos")))]
        let source = Err(Error::Unavailable(format!(
            "cannot write `{}` for Metal: turn on the feature `wgpu` of `lanework`",
            module.entry().name
        )));
        source.map_err(crate::Error::backend)
    }
}
