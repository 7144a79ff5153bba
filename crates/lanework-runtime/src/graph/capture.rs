//! Work in a graph that another library captures, and replays without our knowing.

use std::sync::Arc;

use lanework_backend as backend;

use crate::allocation::Allocation;
use crate::device::Device;
use crate::launch::PooledSlots;
use crate::lock::Lock;
use crate::recording::{GraphAction, GraphRecorder, GraphStep, RecordedWork, RecordingScope};
use crate::shape::Prepared;
use crate::{Error, ErrorKind, Result, process};

/// What captured work needs for as long as its graph lives: code, scratch memory, and the records of faults.
pub struct Captured {
    steps: Vec<GraphStep>,
    slots: PooledSlots,
    _buffers: Vec<Arc<Allocation>>,
}

impl Captured {
    /// # Safety
    /// The result outlives all that runs what `stream` is given.
    pub(crate) unsafe fn new(
        device: &Device,
        stream: &dyn backend::Stream,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let recorder = Arc::new(GraphRecorder { list: Lock::default(), device: device.clone() });
        let recording = RecordingScope::enter(Some(recorder.clone()));
        work()?;
        drop(recording);
        let RecordedWork { mut steps, buffers, .. } = std::mem::take(&mut *recorder.list.lock());
        let slots = PooledSlots::new(device, steps.len())?;
        for (tag, step) in (1..).zip(&mut steps) {
            match &mut step.action {
                GraphAction::Launch { kernel, geometry, parameters, .. } if !kernel.prints => {
                    let mut launch =
                        Prepared { kernel, geometry: *geometry, parameters, site: step.entry.site };
                    launch.set_context(&slots.slots, tag, 0);
                }
                GraphAction::Memory(_) => {}
                _ => {
                    let message = "work that prints, or that calls a library, cannot be captured in a graph";
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            }
            // A pool may have given memory that earlier work still uses, and the graph waits for none of ours.
            for touch in &step.touches {
                touch.block.settle(&touch.range, touch.mode).map_err(|error| device.explain(error))?;
            }
        }
        for command in steps.iter().filter_map(GraphStep::command) {
            // SAFETY: the result keeps the kernels, the slots and the buffers.
            unsafe { stream.submit(&command) }.map_err(|error| device.explain(error))?;
        }
        Ok(Self { steps, slots, _buffers: buffers })
    }

    /// The first fault since the last call. The replays so far must have run.
    pub fn check(&self) -> Result<()> {
        let conclude = |(tag, step): (u64, &GraphStep)| {
            // SAFETY: the slots are our own.
            unsafe { step.entry.conclude(step.touches.iter(), (&self.slots.slots, tag), process::thread()) }
        };
        let incident = (1..).zip(&self.steps).find_map(conclude);
        incident.map_or(Ok(()), |incident| self.slots.clear().and(Err(incident.report())))
    }
}
