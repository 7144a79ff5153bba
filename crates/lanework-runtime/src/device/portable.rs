//! The devices of Metal, Vulkan and Direct3D 12, in a build that has them.

use std::sync::Arc;

use lanework_backend::{Device, DeviceKind, Error, Result};
use lanework_ir::Module;

use super::select::DeviceChoice;

/// The real GPUs, best first.
#[cfg(any(feature = "wgpu", target_os = "macos"))]
pub(super) fn gpus(needs_f64: bool) -> Vec<DeviceChoice> {
    let suitable =
        lanework_wgpu::adapters().iter().filter(|gpu| !gpu.is_software() && (gpu.has_f64() || !needs_f64));
    suitable.map(|gpu| DeviceChoice::new(gpu.kind(), gpu.ordinal())).collect()
}

#[cfg(any(feature = "wgpu", target_os = "macos"))]
pub(super) fn open(DeviceChoice { kind, ordinal, apple_limits }: DeviceChoice) -> Result<Arc<dyn Device>> {
    let family: Vec<_> = lanework_wgpu::adapters().iter().filter(|adapter| adapter.kind() == kind).collect();
    let adapter = family.get(ordinal).ok_or_else(|| {
        let count = family.len();
        Error::Unavailable(format!(
            "there is no device {kind}:{ordinal}; {count} were found. It takes {}",
            needs(kind)
        ))
    })?;
    adapter.open(lanework_wgpu::AdapterOptions { apple_limits })
}

#[cfg(not(any(feature = "wgpu", target_os = "macos")))]
pub(super) fn gpus(_: bool) -> Vec<DeviceChoice> {
    Vec::new()
}

#[cfg(not(any(feature = "wgpu", target_os = "macos")))]
pub(super) fn open(DeviceChoice { kind, .. }: DeviceChoice) -> Result<Arc<dyn Device>> {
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

#[cfg(any(feature = "wgpu", target_os = "macos"))]
pub(crate) fn metal_source(module: &Arc<Module>) -> Result<String> {
    lanework_wgpu::metal_source(module, true)
}

#[cfg(not(any(feature = "wgpu", target_os = "macos")))]
pub(crate) fn metal_source(module: &Arc<Module>) -> Result<String> {
    let name = &module.entry().name;
    Err(Error::Unavailable(format!(
        "cannot write `{name}` for Metal: turn on the feature `wgpu` of `lanework`"
    )))
}
