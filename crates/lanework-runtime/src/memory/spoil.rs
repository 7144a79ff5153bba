//! Failures of operations that have no `Result` to return, such as `+=`.

use crate::allocation::Span;
use crate::order::{Incident, Mode};
use crate::recording::GraphRecorder;
use crate::{Error, process};

impl Span<'_> {
    /// Gives `error` to whoever reads this memory, as a fault would. Inside `record`, that call returns it.
    pub fn spoil(&self, error: Error) {
        if let Some(recorder) = GraphRecorder::open() {
            recorder.list.lock().failure.get_or_insert(error);
        // Queued work that overwrites it would lift the poison. A device that cannot wait fails every read anyway.
        } else if self.settle(Mode::Overwrite).is_ok() {
            let touch = self.touch(Mode::Write);
            touch.block.written(&touch.range, touch.mode, &[Incident::of_error(error, process::thread())]);
        }
    }
}
