//! Addresses. The high half of one names a buffer, and the low half is a byte in it.

use lanework_backend::{Address, Error, Result};
use parking_lot::RwLock;
use wgpu::Buffer;

use crate::gpu::{Gpu, STORAGE};

/// Keeps every address apart from 0, and from the host's.
const MARK: Address = 1 << 62;

/// A byte of a buffer.
#[derive(Clone)]
pub struct BufferOffset {
    pub buffer: Buffer,
    pub byte: u32,
}

impl BufferOffset {
    pub fn start(buffer: Buffer) -> Self {
        Self { buffer, byte: 0 }
    }

    pub fn plus(&self, bytes: u32) -> Self {
        Self { buffer: self.buffer.clone(), byte: self.byte + bytes }
    }
}

pub struct Allocations {
    buffers: RwLock<slab::Slab<Buffer>>,
    /// The largest buffer that can be bound whole.
    limit: u64,
}

impl Allocations {
    pub fn new(gpu: &Gpu) -> Self {
        let limits = gpu.device.limits();
        let limit = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size).min(u32::MAX.into());
        Self { buffers: RwLock::default(), limit: limit & !15 }
    }

    pub fn create(&self, gpu: &Gpu, bytes: u64) -> Result<Buffer> {
        if bytes > self.limit {
            let limit = self.limit;
            return Err(Error::Limit(format!(
                "a buffer of {bytes} bytes is too large for this device, whose limit is {limit}; split it into several"
            )));
        }
        gpu.attempt(|| gpu.buffer(bytes, STORAGE))
    }

    pub fn allocate(&self, gpu: &Gpu, bytes: usize) -> Result<Address> {
        let buffer = self.create(gpu, bytes as u64)?;
        Ok(MARK | (self.buffers.write().insert(buffer) as u64) << 32)
    }

    pub fn remove(&self, address: Address) -> Option<Buffer> {
        self.buffers.write().try_remove(key(address))
    }

    #[inline]
    pub fn find(&self, address: Address) -> Result<BufferOffset> {
        let buffer = self.buffers.read().get(key(address)).cloned();
        let buffer =
            buffer.ok_or_else(|| Error::Invalid(format!("{address:#x} is no address of this device")))?;
        Ok(BufferOffset { buffer, byte: address as u32 })
    }
}

fn key(address: Address) -> usize {
    ((address ^ MARK) >> 32) as usize
}
