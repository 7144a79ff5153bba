//! The events that stand for positions on one stream.

use std::collections::VecDeque;
use std::sync::Arc;

use lanework_backend::{Device, Event, Result, Stream};

pub(super) struct Marks {
    /// In rising order of position.
    recorded: VecDeque<(u64, Arc<dyn Event>)>,
    spare: Vec<Arc<dyn Event>>,
}

impl Marks {
    /// Makes `count` events now, so that launches need not.
    pub fn new(device: &dyn Device, count: usize) -> Result<Self> {
        let spare = (0..count).map(|_| device.create_event(false).map(Arc::from)).collect::<Result<_>>()?;
        Ok(Self { recorded: VecDeque::with_capacity(count), spare })
    }

    /// The earliest mark that is not before `position`.
    pub fn covering(&self, position: u64) -> Option<(u64, Arc<dyn Event>)> {
        self.recorded.get(self.recorded.partition_point(|(marked, _)| *marked < position)).cloned()
    }

    /// Marks the end of the stream, which is at `position`.
    pub fn record(
        &mut self,
        device: &dyn Device,
        stream: &dyn Stream,
        position: u64,
    ) -> Result<(u64, Arc<dyn Event>)> {
        // An event that another thread is about to wait for must keep its meaning.
        let event = match self.spare.iter().rposition(|event| Arc::strong_count(event) == 1) {
            Some(unused) => self.spare.swap_remove(unused),
            None => device.create_event(false)?.into(),
        };
        stream.record(&*event)?;
        self.recorded.push_back((position, event.clone()));
        Ok((position, event))
    }

    #[inline]
    pub fn retire(&mut self, position: u64) {
        while let Some((_, event)) = self.recorded.pop_front_if(|(marked, _)| *marked <= position) {
            self.spare.push(event);
        }
    }
}
