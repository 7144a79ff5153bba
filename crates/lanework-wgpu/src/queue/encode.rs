//! Sends a batch to the device.

use rustc_hash::FxHashMap;
use wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder, QuerySet};

use super::batch::{Batch, COMMANDS, Queued, SMALL_UPLOAD};
use super::flight::{Delivery, Readback, Readbacks};
use super::tally::Tally;
use crate::gpu::{Gpu, STORAGE};
use crate::memory::BufferOffset;
use crate::shader::RECORD_BYTES;

/// With this many bind groups, all are forgotten.
const BIND_GROUPS: usize = 1024;

/// The buffers that every batch uses in turn.
#[derive(Clone)]
pub struct OwnBuffers {
    /// Small uploads, and arguments that are not immediate.
    pub inbox: Buffer,
    pub records: Buffer,
    /// Stands for an empty argument.
    pub placeholder: Buffer,
}

pub struct Encoder {
    pub buffers: OwnBuffers,
    /// The queries, and the buffer that they are resolved to; unless the device has no clock.
    clock: Option<(QuerySet, Buffer)>,
    /// Only for a device that may kill a launch and not say so.
    pub tally: Option<Tally>,
    pub bind_groups: FxHashMap<Box<[Buffer]>, BindGroup>,
}

/// The words that hold a range of bytes: the first byte of them, and their size.
fn covering_words(from: &BufferOffset, bytes: u32) -> (u64, u64) {
    (u64::from(from.byte & !3), (u64::from(from.byte % 4) + u64::from(bytes)).next_multiple_of(4))
}

impl Encoder {
    /// Call it within [`Gpu::attempt`].
    pub fn new(gpu: &Gpu, tally: Option<Tally>) -> Self {
        let buffers = OwnBuffers {
            inbox: gpu.buffer(2 * SMALL_UPLOAD as u64, STORAGE),
            records: gpu.buffer(((1 + COMMANDS) * RECORD_BYTES) as u64, STORAGE),
            placeholder: gpu.buffer(16, STORAGE),
        };
        let clock = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let queries = wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: COMMANDS as u32,
            };
            let resolved =
                gpu.buffer(8 * COMMANDS as u64, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            (gpu.device.create_query_set(&queries), resolved)
        });
        Self { buffers, clock, tally, bind_groups: FxHashMap::default() }
    }

    /// Call it within [`Gpu::attempt`].
    pub fn submit(
        &mut self,
        gpu: &Gpu,
        batch: &Batch,
        spare: &Readbacks,
    ) -> (Option<wgpu::SubmissionIndex>, Option<Readback>) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let record_bytes = (batch.reports.len() * RECORD_BYTES) as u64;
        let answer = |command: &Queued| match command {
            Queued::Download { from, bytes, .. } => covering_words(from, *bytes).1,
            Queued::Stamp(_) => 8,
            _ => 0,
        };
        let tally_bytes = 4 * u64::from(self.tally.is_some());
        let answer_bytes = record_bytes + tally_bytes + batch.commands.iter().map(answer).sum::<u64>();
        let mut readback = (answer_bytes != 0).then(|| spare.take(gpu, answer_bytes));
        if !batch.inbox.is_empty() {
            gpu.queue.write_buffer(&self.buffers.inbox, 0, &batch.inbox);
        }
        if record_bytes != 0 {
            encoder.clear_buffer(&self.buffers.records, 0, Some(RECORD_BYTES as u64 + record_bytes));
        }
        let mut stamps = Vec::new();
        let is_dispatch = |command: &Queued| matches!(command, Queued::Dispatch { .. });
        if self.tally.is_some() && !batch.commands.iter().any(is_dispatch) {
            // Or the sum would be that of the last batch, which the readback may still hold.
            self.pass(gpu, &mut encoder, batch, &[]);
        }
        for run in batch.commands.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
            match (&run[0], &mut readback) {
                (Queued::Copy { to, from, bytes }, _) => {
                    encoder.copy_buffer_to_buffer(
                        &from.buffer,
                        from.byte.into(),
                        &to.buffer,
                        to.byte.into(),
                        u64::from(*bytes),
                    );
                }
                (Queued::Zero { to, bytes }, _) => {
                    encoder.clear_buffer(&to.buffer, to.byte.into(), Some((*bytes).into()))
                }
                (&Queued::Download { to, ref from, bytes }, Some(readback)) => {
                    let delivery =
                        Delivery::Bytes { to, skip: from.byte as usize % 4, bytes: bytes as usize };
                    readback.fetch(&mut encoder, &from.buffer, covering_words(from, bytes), delivery);
                }
                (Queued::Stamp(stamp), _) => {
                    self.stamp(&mut encoder, stamps.len() as u32);
                    stamps.push(stamp.clone());
                }
                _ => self.pass(gpu, &mut encoder, batch, run),
            }
        }
        if let Some(readback) = &mut readback {
            let records = (RECORD_BYTES as u64, record_bytes);
            readback.fetch(
                &mut encoder,
                &self.buffers.records,
                records,
                Delivery::Records(batch.reports.clone()),
            );
            match &self.clock {
                Some((queries, resolved)) if !stamps.is_empty() => {
                    encoder.resolve_query_set(queries, 0..stamps.len() as u32, resolved, 0);
                    readback.fetch(
                        &mut encoder,
                        resolved,
                        (0, 8 * stamps.len() as u64),
                        Delivery::DeviceTimes(stamps),
                    );
                }
                _ => readback.fetch(
                    &mut encoder,
                    &self.buffers.placeholder,
                    (0, 4 * stamps.len().min(1) as u64),
                    Delivery::HostTimes(stamps),
                ),
            }
            if let Some(tally) = &self.tally {
                readback.fetch(&mut encoder, &tally.word, (0, tally_bytes), Delivery::Tally(tally.expected));
            }
        }
        let index = gpu.queue.submit([encoder.finish()]);
        readback.iter().for_each(Readback::map);
        (index, readback)
    }

    fn stamp(&mut self, encoder: &mut CommandEncoder, index: u32) {
        let timestamp_writes = self.clock.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        });
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        self.tally.iter_mut().for_each(|tally| tally.end(&mut pass));
    }

    fn pass(&mut self, gpu: &Gpu, encoder: &mut CommandEncoder, batch: &Batch, run: &[Queued]) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let (mut pipeline, mut bound) = (None, None);
        for command in run {
            let Queued::Dispatch { dispatch, immediates, groups: [x, y, z] } = command else { continue };
            let buffers = &batch.buffers[dispatch.buffers.clone()];
            if pipeline.replace(&dispatch.pipeline) != Some(&dispatch.pipeline) {
                pass.set_pipeline(&dispatch.pipeline);
            }
            if bound.replace(buffers) != Some(buffers) {
                pass.set_bind_group(0, self.bind_group(gpu, buffers), &[]);
            }
            pass.set_immediates(0, &batch.immediates[immediates.clone()]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
        self.tally.iter_mut().for_each(|tally| tally.end(&mut pass));
    }

    fn bind_group(&mut self, gpu: &Gpu, buffers: &[Buffer]) -> &BindGroup {
        if !self.bind_groups.contains_key(buffers) {
            if self.bind_groups.len() >= BIND_GROUPS {
                self.bind_groups.clear();
            }
            self.bind_groups.insert(buffers.into(), gpu.bind_group(buffers));
        }
        &self.bind_groups[buffers]
    }
}
