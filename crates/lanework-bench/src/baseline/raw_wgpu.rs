//! Small launches written directly in `wgpu`: one pass, one submission and one wait for them all.

use anyhow::{Context, Result};
use wgpu::BufferUsages as Usage;

pub struct RawWgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    y: wgpu::Buffer,
    groups: u32,
}

fn buffer(device: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    let usage = usage | Usage::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl RawWgpu {
    /// Sets up `y += 2 x` on the Vulkan adapter of this name, with `y` zero.
    pub fn new(adapter: &str, x: &[f32]) -> Result<Self> {
        let (backends, flags) = (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..descriptor });
        let adapters = pollster::block_on(instance.enumerate_adapters(backends));
        let found = adapters.iter().find(|found| adapter.contains(&found.get_info().name));
        let found = found.with_context(|| format!("wgpu has no adapter {adapter}"))?;
        let (device, queue) = pollster::block_on(found.request_device(&Default::default()))?;

        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../baselines/axpy.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let [input, y] =
            [(); 2].map(|()| buffer(&device, size_of_val(x) as u64, Usage::STORAGE | Usage::COPY_SRC));
        queue.write_buffer(&input, 0, &x.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[(0, &input), (1, &y)].map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            }),
        });
        Ok(Self { device, queue, pipeline, bindings, y, groups: x.len().div_ceil(256) as u32 })
    }

    pub fn launch_and_wait(&self, count: usize) -> Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        (0..count).for_each(|_| pass.dispatch_workgroups(self.groups, 1, 1));
        drop(pass);
        self.queue.submit([encoder.finish()]);
        Ok(self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
    }

    pub fn y(&self) -> Result<Vec<f32>> {
        let staging = buffer(&self.device, self.y.size(), Usage::MAP_READ);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.y, 0, &staging, 0, self.y.size());
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(staging.get_mapped_range(..)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }
}
