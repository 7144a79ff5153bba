//! Finding devices, and what they can do.

#[cfg(any(windows, target_os = "linux"))]
mod vulkan;

use std::sync::{Arc, LazyLock};

use lanework_backend::{Device, DeviceInfo, DeviceKind, Error, Limits, Rates, Result};
use parking_lot::Mutex;
use wgpu::{Backend, Backends, DeviceType, Features};

use crate::device::{AdapterOptions, WgpuDevice};
use crate::gpu::{Gpu, without_panic};
use crate::shader::{Abilities, Floats, ShaderLanguage};

/// A device that can be opened.
pub struct Adapter {
    raw: wgpu::Adapter,
    info: wgpu::AdapterInfo,
    kind: DeviceKind,
    ordinal: usize,
}

/// What wgpu does not tell.
#[derive(Default)]
struct Details {
    memory_bytes: Option<u64>,
    multiprocessors: Option<u32>,
    /// Whether it is a card made for computing, whose `f64` is fast.
    is_for_computing: bool,
    floats: Option<[Floats; 2]>,
}

/// Every device with 64-bit integers: discrete GPUs, then integrated ones, then software.
pub fn adapters() -> &'static [Adapter] {
    // wgpu panics on a platform for which it has no back end.
    static FOUND: LazyLock<Vec<Adapter>> = LazyLock::new(|| without_panic(find).unwrap_or_default());
    &FOUND
}

fn find() -> Vec<Adapter> {
    let backends = Backends::METAL | Backends::VULKAN | Backends::DX12;
    let flags = wgpu::InstanceFlags::empty().with_env();
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..descriptor });
    let mut found = pollster::block_on(instance.enumerate_adapters(backends));
    found.retain(|raw| raw.features().contains(Features::SHADER_INT64 | Features::IMMEDIATES));
    found.sort_by_key(|raw| {
        let info = raw.get_info();
        (
            info.device_type == DeviceType::Cpu,
            info.device_type != DeviceType::DiscreteGpu,
            info.backend == Backend::Dx12,
        )
    });
    let mut adapters = Vec::<Adapter>::new();
    for raw in found {
        let info = raw.get_info();
        let kind = match info.backend {
            Backend::Metal => DeviceKind::Metal,
            Backend::Dx12 => DeviceKind::Dx12,
            _ => DeviceKind::Vulkan,
        };
        let ordinal = adapters.iter().filter(|earlier| earlier.kind == kind).count();
        adapters.push(Adapter { raw, info, kind, ordinal });
    }
    adapters
}

impl Adapter {
    /// Its family.
    pub fn kind(&self) -> DeviceKind {
        self.kind
    }

    /// Its number in its family.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The maker's name for it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Whether it runs on the host's processor.
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    /// Whether it has `f64` of its own.
    pub fn has_f64(&self) -> bool {
        self.raw.features().contains(Features::SHADER_F64)
    }

    /// Opens it, and checks that its floats mean what Rust's do. Later calls give the same device.
    ///
    /// Devices open one at a time and never close, since NVIDIA's driver can hang when threads do either at once.
    pub fn open(&self, options: AdapterOptions) -> Result<Arc<dyn Device>> {
        type Choice = (DeviceKind, usize, AdapterOptions);
        static OPENED: Mutex<Vec<(Choice, Arc<dyn Device>)>> = Mutex::new(Vec::new());
        let (mut opened, wanted) = (OPENED.lock(), (self.kind, self.ordinal, options));
        if let Some((_, device)) = opened.iter().find(|(choice, _)| *choice == wanted) {
            return Ok(device.clone());
        }
        let device = Arc::new(self.open_concrete(options)?);
        opened.push((wanted, device.clone()));
        Ok(device)
    }

    pub(crate) fn open_concrete(&self, options: AdapterOptions) -> Result<WgpuDevice> {
        let wanted = Features::SHADER_INT64
            | Features::IMMEDIATES
            | Features::PASSTHROUGH_SHADERS
            | Features::SHADER_F64
            | Features::SUBGROUP
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::SHADER_INT64_ATOMIC_ALL_OPS
            | Features::MEMORY_DECORATION_COHERENT
            | Features::TIMESTAMP_QUERY;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: self.raw.features() & wanted,
            required_limits: self.raw.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let opened = without_panic(|| pollster::block_on(self.raw.request_device(&descriptor)))?;
        let (device, queue) =
            opened.map_err(|error| Error::Driver(format!("cannot open {}: {error}", self.info.name)))?;
        let details = self.details();
        let target = self.target(&details);
        let target = if options.apple_limits { target.within_apple_limits() } else { target };
        let mut info = self.describe(&target, &details);
        info.name += if options.apple_limits { ", under Apple's limits" } else { "" };
        WgpuDevice::new(Gpu::new(device, queue), info, target, options)
    }

    fn details(&self) -> Details {
        #[cfg(any(windows, target_os = "linux"))]
        if let Some(details) = vulkan::details(&self.raw) {
            return details;
        }
        Details::default()
    }

    fn target(&self, details: &Details) -> Abilities {
        let (features, limits) = (self.raw.features(), self.raw.limits());
        let (language, bindings, immediate_bytes) = match self.kind {
            DeviceKind::Metal => {
                (ShaderLanguage::Metal, Abilities::APPLE.bindings, Abilities::APPLE.immediate_bytes)
            }
            DeviceKind::Vulkan => (ShaderLanguage::Spirv, u32::MAX, u32::MAX),
            _ => (ShaderLanguage::Naga, u32::MAX, u32::MAX),
        };
        let warp_size = match self.kind {
            _ if !features.contains(Features::SUBGROUP) => 1,
            // Metal tells the width only of a finished pipeline.
            DeviceKind::Metal if self.info.name.starts_with("Apple") => Abilities::APPLE.warp_size,
            _ => self.info.subgroup_min_size.clamp(1, 32),
        };
        Abilities {
            language,
            f64: features.contains(Features::SHADER_F64),
            emulate_f64: false,
            atomics_64: features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
            atomic_add_f32: features.contains(Features::SHADER_FLOAT32_ATOMIC),
            warp_size,
            bindings: limits
                .max_storage_buffers_per_shader_stage
                .min(limits.max_bindings_per_bind_group)
                .min(bindings),
            immediate_bytes: limits.max_immediate_size.min(immediate_bytes),
            shared_bytes: limits.max_compute_workgroup_storage_size,
            floats: details.floats.unwrap_or([Floats::NATIVE; 2]),
        }
    }

    fn describe(&self, target: &Abilities, details: &Details) -> DeviceInfo {
        let limits = self.raw.limits();
        let threads = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        // Only the sizes of grids and the planner's estimates depend on this, so a guess will do.
        let multiprocessors = details.multiprocessors.unwrap_or_else(|| match self.info.device_type {
            DeviceType::Cpu => std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
            DeviceType::DiscreteGpu => 64,
            _ => 16,
        });
        DeviceInfo {
            kind: self.kind,
            ordinal: self.ordinal,
            name: self.info.name.clone(),
            architecture: match target.language {
                ShaderLanguage::Spirv => "spirv",
                ShaderLanguage::Metal => "msl",
                ShaderLanguage::Naga => "dxil",
            }
            .into(),
            memory_bytes: details.memory_bytes.unwrap_or(limits.max_buffer_size),
            synchronous: false,
            limits: Limits {
                multiprocessors,
                warp_size: target.warp_size,
                block_threads: threads,
                block: [threads; 3],
                grid: [i32::MAX as u32, u16::MAX.into(), u16::MAX.into()],
                shared_bytes: target.shared_bytes,
                multiprocessor_shared_bytes: target.shared_bytes.max(64 << 10),
                multiprocessor_threads: 2 * threads,
                multiprocessor_blocks: 32,
                multiprocessor_registers: 0,
                block_registers: 0,
                local_bytes: crate::LOCAL_BYTES,
                parameter_bytes: crate::PARAMETER_BYTES,
            },
            rates: match self.info.device_type {
                DeviceType::Cpu => Rates::CPU,
                _ if details.is_for_computing => Rates { has_f64_tensor_cores: false, ..Rates::H100 },
                _ => Rates::GRAPHICS_CARD,
            },
        }
    }
}
