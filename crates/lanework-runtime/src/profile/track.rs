//! Times the work of one stream on the device's own clock.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use lanework_backend::{Device, Event, Result, Stream};

use super::report::{TraceRow, TraceSlice};
use super::{Profile, profile};

pub(crate) struct Track {
    profile: &'static Profile,
    device: Arc<dyn Device>,
    row: TraceRow,
    /// The last event whose time is known. Drivers give differences as `f32`, so each is kept short.
    anchor: (Box<dyn Event>, Duration),
    has_worked: bool,
    pending: VecDeque<Timed>,
}

struct Timed {
    position: u64,
    slice: TraceSlice,
    events: [Box<dyn Event>; 2],
}

impl Track {
    /// `None` unless the process is being profiled.
    pub fn start(device: &Arc<dyn Device>, stream: &dyn Stream) -> Result<Option<Box<Self>>> {
        let Some(profile) = profile() else { return Ok(None) };
        let event = device.create_event(true)?;
        stream.record(&*event)?;
        event.synchronize()?;
        let anchor = (event, profile.start.elapsed());
        let row = profile.report.lock().add_stream(device.info().to_string());
        Ok(Some(Box::new(Self {
            profile,
            device: device.clone(),
            row,
            anchor,
            has_worked: false,
            pending: VecDeque::new(),
        })))
    }

    pub fn time(
        &mut self,
        stream: &dyn Stream,
        position: u64,
        (category, name, detail): (&'static str, String, String),
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let slice = TraceSlice {
            row: self.row,
            category,
            name,
            detail,
            start: Duration::ZERO,
            duration: Duration::ZERO,
        };
        let events = [self.device.create_event(true)?, self.device.create_event(true)?];
        stream.record(&*events[0])?;
        queue()?;
        // The work is queued now, and must not be reported as failed.
        if stream.record(&*events[1]).is_ok() {
            self.pending.push_back(Timed { position, slice, events });
        }
        Ok(())
    }

    /// Reports the work up to `position`, which has run.
    pub fn collect(&mut self, position: u64) {
        while let Some(Timed { slice, events: [start, end], .. }) =
            self.pending.pop_front_if(|timed| timed.position <= position)
        {
            let (Ok(gap), Ok(duration)) = (start.since(&*self.anchor.0), end.since(&*start)) else {
                continue;
            };
            let (mut report, idle_from) = (self.profile.report.lock(), self.anchor.1);
            if std::mem::replace(&mut self.has_worked, true) {
                let (name, detail) = ("idle".to_owned(), String::new());
                report.add(TraceSlice {
                    row: self.row,
                    category: "gap",
                    name,
                    detail,
                    start: idle_from,
                    duration: gap,
                });
            }
            report.add(TraceSlice { start: idle_from + gap, duration, ..slice });
            self.anchor = (end, idle_from + gap + duration);
        }
    }
}
