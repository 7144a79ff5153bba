//! What a batch sends back to the host.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use lanework_backend::{FaultRecord, Result};
use parking_lot::Mutex;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

use super::batch::{HostPointer, Timestamp};
use crate::gpu::Gpu;
use crate::shader::read_record;

const SPARE_BUFFERS: usize = 24;
const SMALLEST_BUFFER: u64 = 128 << 10;

/// What to do with bytes that have come back.
pub enum Delivery {
    Bytes {
        to: HostPointer,
        skip: usize,
        bytes: usize,
    },
    Records(Vec<(HostPointer, u64)>),
    DeviceTimes(Vec<Timestamp>),
    /// For a device with no clock: the time at which the host hears.
    HostTimes(Vec<Timestamp>),
    /// The word of a [`Tally`](super::Tally), which must be this for the other deliveries to count.
    Tally(u32),
}

/// A buffer that the host can read, and what is on its way there.
pub struct Readback {
    buffer: Buffer,
    used: u64,
    deliveries: Vec<(Range<usize>, Delivery)>,
    /// Set by wgpu's callback, on whichever thread polls or submits. The callback does nothing else.
    mapped: Arc<OnceLock<std::result::Result<(), wgpu::BufferAsyncError>>>,
}

/// Buffers that are free for the next [`Readback`].
#[derive(Default)]
pub struct Readbacks(Mutex<Vec<Buffer>>);

impl Readbacks {
    /// Call it within [`Gpu::attempt`].
    pub fn take(&self, gpu: &Gpu, bytes: u64) -> Readback {
        let rounded = bytes.next_power_of_two().max(SMALLEST_BUFFER);
        let size = if rounded <= 32 << 20 { rounded } else { bytes };
        let spare = self.0.lock().extract_if(.., |buffer| buffer.size() == size).next();
        let buffer =
            spare.unwrap_or_else(|| gpu.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST));
        Readback { buffer, used: 0, deliveries: Vec::new(), mapped: Arc::default() }
    }

    fn keep(&self, buffer: Buffer) {
        let mut spare = self.0.lock();
        if spare.len() == SPARE_BUFFERS {
            spare.remove(0);
        }
        spare.push(buffer);
    }
}

impl Readback {
    pub fn fetch(
        &mut self,
        encoder: &mut CommandEncoder,
        from: &Buffer,
        (first, bytes): (u64, u64),
        delivery: Delivery,
    ) {
        if bytes != 0 {
            encoder.copy_buffer_to_buffer(from, first, &self.buffer, self.used, bytes);
            self.deliveries.push((self.used as usize..(self.used + bytes) as usize, delivery));
            self.used += bytes;
        }
    }

    pub fn map(&self) {
        let mapped = self.mapped.clone();
        self.buffer.map_async(wgpu::MapMode::Read, ..self.used, move |result| _ = mapped.set(result));
    }

    /// Hands everything over. The batch has run.
    pub fn deliver(self, gpu: &Gpu, spare: &Readbacks) -> Result<()> {
        // Another thread's poll may have taken the callback, and not have run it yet.
        let mapped = loop {
            if let Some(result) = self.mapped.get() {
                break result;
            }
            gpu.poll(wgpu::PollType::Poll)?;
            std::thread::yield_now();
        };
        mapped.as_ref().map_err(|error| gpu.lose(error))?;
        let view = self.buffer.get_mapped_range(..self.used).map_err(|error| gpu.lose(error))?;
        let is_short = |(range, delivery): &(Range<usize>, Delivery)| match delivery {
            Delivery::Tally(expected) => view[range.clone()] != expected.to_le_bytes(),
            _ => false,
        };
        if self.deliveries.iter().any(is_short) {
            return Err(gpu.lose("the system stopped its work before the end"));
        }
        self.deliveries.into_iter().for_each(|(range, delivery)| delivery.complete(gpu, &view[range]));
        drop(view);
        self.buffer.unmap();
        spare.keep(self.buffer);
        Ok(())
    }
}

impl Delivery {
    fn complete(self, gpu: &Gpu, contents: &[u8]) {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        match self {
            Self::Bytes { to, skip, bytes } => {
                // SAFETY: a destination is valid, and is the queue's alone, until its batch is known to have run.
                unsafe { to.pointer().copy_from_nonoverlapping(contents[skip..][..bytes].as_ptr(), bytes) }
            }
            Self::Records(reports) => {
                for ((to, tag), bytes) in reports.into_iter().zip(contents.as_chunks().0) {
                    read_record(bytes).into_iter().for_each(|record| publish(to, record, tag));
                }
            }
            Self::DeviceTimes(stamps) => {
                let period = f64::from(gpu.queue.get_timestamp_period());
                for (stamp, &ticks) in stamps.iter().zip(contents.as_chunks().0) {
                    // Metal gives these for a sample that it has not taken.
                    if matches!(u64::from_le_bytes(ticks), 0 | u64::MAX) {
                        continue;
                    }
                    // Ticks may count from 1970, which is more than an `f64` holds exactly.
                    let nanoseconds =
                        (u128::from(u64::from_le_bytes(ticks)) * (period * 2f64.powi(32)) as u128) >> 32;
                    stamp.get_or_init(|| Duration::from_nanos(nanoseconds as u64));
                }
            }
            Self::HostTimes(stamps) => stamps.iter().for_each(|stamp| _ = stamp.set(START.elapsed())),
            Self::Tally(_) => {}
        }
    }
}

fn publish(to: HostPointer, record: FaultRecord, tag: u64) {
    let to = to.pointer().cast::<FaultRecord>();
    // SAFETY: this is the launch's own record, which is aligned, and which no one reads before the launch has run.
    unsafe {
        to.write(record);
        AtomicU64::from_ptr(&raw mut (*to).tag).store(tag, Ordering::Release);
    }
}
