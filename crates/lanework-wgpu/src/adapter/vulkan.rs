//! What Vulkan tells about a device, and wgpu does not pass on.

use ash::vk;

use super::Details;
use crate::shader::Floats;

/// `None` unless this is a device of Vulkan 1.2 or later.
pub fn details(adapter: &wgpu::Adapter) -> Option<Details> {
    // SAFETY: the adapter is only asked questions.
    let adapter = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let (shared, known) = (adapter.shared_instance(), adapter.physical_device_capabilities());
    if known.properties().api_version.min(shared.instance_api_version()) < vk::API_VERSION_1_2 {
        return None;
    }
    let mut controls = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut controls);
    if known.supports_extension(ash::nv::shader_sm_builtins::NAME) {
        properties = properties.push_next(&mut nvidia);
    }
    let (instance, device) = (shared.raw_instance(), adapter.raw_physical_device());
    // SAFETY: the device is this instance's, and it supports each struct in the chain.
    let memory = unsafe {
        instance.get_physical_device_properties2(device, &mut properties);
        instance.get_physical_device_memory_properties(device)
    };
    let heaps = memory
        .memory_heaps_as_slice()
        .iter()
        .filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    let floats = [
        (controls.shader_signed_zero_inf_nan_preserve_float32, controls.shader_denorm_preserve_float32),
        (controls.shader_signed_zero_inf_nan_preserve_float64, controls.shader_denorm_preserve_float64),
    ];
    Some(Details {
        memory_bytes: heaps.map(|heap| heap.size).max(),
        multiprocessors: Some(nvidia.shader_sm_count).filter(|&count| count != 0),
        // Since Volta, NVIDIA's cards for graphics hold at most 48 warps.
        is_for_computing: nvidia.shader_warps_per_sm >= 64,
        floats: Some(floats.map(|(specials, subnormals)| Floats {
            can_keep_specials: specials == vk::TRUE,
            can_keep_subnormals: subnormals == vk::TRUE,
            ..Floats::NATIVE
        })),
    })
}
