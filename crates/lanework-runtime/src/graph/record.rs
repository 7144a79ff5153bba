//! From a recording to its graph.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Graph;
use crate::Result;
use crate::device::Device;
use crate::lock::Lock;
use crate::order::Mode;
use crate::recording::{GraphRecorder, InitialContents, RecordedWork, RecordingScope, pause_recording};

impl GraphRecorder {
    /// Makes the graph. It starts by giving each buffer that it made and writes what that was made with.
    #[track_caller]
    fn finish(&self) -> Result<Graph> {
        let (_paused, recorded) = (pause_recording(), std::mem::take(&mut *self.list.lock()));
        recorded.failure.map_or(Ok(()), Err)?;
        let touches = recorded.steps.iter().flat_map(|step| &step.touches);
        let written: FxHashSet<_> =
            touches.filter(|touch| touch.mode != Mode::Read).map(|touch| Arc::as_ptr(&touch.block)).collect();
        let mut results = Vec::new();
        for (allocation, bytes, contents) in recorded.made {
            let Some(allocation) = allocation.upgrade() else { continue };
            if !written.contains(&Arc::as_ptr(&allocation.block)) {
                continue;
            }
            let span = allocation.whole().part(0, bytes);
            match contents {
                InitialContents::Unspecified => {}
                InitialContents::Zeros => self.add_zero(span)?,
                InitialContents::Uploaded => {
                    let original = self.device.allocate::<u8>(bytes)?;
                    self.device.stream_ref().copy(span, original.span())?;
                    self.add_copy(original.span(), span)?;
                }
            }
            results.push(allocation);
        }
        let RecordedWork { mut steps, mut buffers, .. } = std::mem::take(&mut *self.list.lock());
        steps.extend(recorded.steps);
        buffers.extend(recorded.buffers);
        Graph::new(&self.device, steps, buffers, results)
    }
}

impl Device {
    /// Makes a graph of the work that `record` gives to its [`GraphRecorder`], and of all other work that this thread
    /// queues meanwhile: operations on arrays, calls of functions, launches and copies. Kernels are compiled, and
    /// nothing runs. Work that involves the host or another device is an error.
    ///
    /// ```
    /// # use lanework::Device;
    /// let device = Device::best()?;
    /// let (mut a, mut b) = (device.upload(&[1u8, 2])?, device.zeros(2)?);
    /// let graph = device.record(|recorder| recorder.copy(&a, &mut b))?;
    /// a.write(&[3, 4])?;
    /// graph.replay(&device)?;
    /// assert_eq!(b.to_vec()?, [3, 4]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    #[track_caller]
    pub fn record(&self, record: impl FnOnce(&GraphRecorder) -> Result<()>) -> Result<Graph> {
        self.usable()?;
        let recorder = Arc::new(GraphRecorder { list: Lock::default(), device: self.clone() });
        let _recording = RecordingScope::enter(Some(recorder.clone()));
        record(&recorder)?;
        recorder.finish()
    }
}
