//! One rank's view of the job.

use std::fmt;
use std::hash::Hash;
use std::panic::Location;

use lanework::{Device, Result};

use crate::meeting::{Meetings, fingerprint};
use crate::transport::{Transport, is_direct};

/// The ranks of a job, as one of them sees it. It stays on the thread that started it.
///
/// A *collective* call must be made by every rank, in the same order. It first waits for the rank's device. If any
/// rank has failed or is making a different call, it gives every rank the same error, and so do all later ones.
pub struct Cluster {
    pub(crate) meetings: Meetings,
    device: Device,
    direct: bool,
}

impl Cluster {
    pub(crate) fn new(meetings: Meetings, device: Device) -> Self {
        Self { meetings, direct: is_direct(&device), device }
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.meetings.link.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.meetings.link.size
    }

    /// This rank's number among those on its machine.
    pub fn rank_on_node(&self) -> usize {
        self.meetings.link.rank_on_node
    }

    /// This rank's device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for every rank and its device. Collective.
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.meet(format_args!("a barrier"), Ok(()))
    }

    /// Fails unless `value`, such as the settings that each rank has read, is the same on every rank. Collective.
    #[track_caller]
    pub fn agree(&self, what: &str, value: &(impl Hash + ?Sized)) -> Result<()> {
        self.meet(format_args!("a check of {what}, with the fingerprint {:016x}", fingerprint(value)), Ok(()))
    }

    /// A meeting at which this thread's faults count too.
    #[track_caller]
    pub(crate) fn meet<T>(&self, purpose: fmt::Arguments<'_>, outcome: Result<T>) -> Result<T> {
        self.meet_at(Some(Location::caller()), purpose, outcome)
    }

    pub(crate) fn meet_at<T>(
        &self,
        site: Option<&Location<'_>>,
        purpose: fmt::Arguments<'_>,
        outcome: Result<T>,
    ) -> Result<T> {
        self.meetings.in_order()?;
        let outcome = outcome.and_then(|value| self.device.synchronize().map(|()| value));
        self.meetings.meet(purpose, site, outcome)
    }

    pub(crate) fn transport(&self) -> Transport<'_> {
        Transport::new(&self.meetings.link, self.direct)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}, on {}", self.rank(), self.size(), self.device)
    }
}
