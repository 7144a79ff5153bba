//! A device, and what its streams share.

pub mod above;
mod portable;
mod select;
mod usage;

use std::fmt::{self, Write as _};
use std::sync::{Arc, OnceLock, Weak};

use lanework_backend::{self as backend, DeviceInfo, DeviceKind};

use crate::lock::Lock;
use crate::order::{Timeline, Work};
use crate::pool::Pool;
use crate::process::{self, ParentOwned};
use crate::profile;
use crate::{Error, ErrorKind, Result};

pub(crate) use self::portable::metal_source;
pub use self::select::cuda_count;

/// A GPU, or the host's processor. Clones are the same device, and any thread may use one with no set-up.
///
/// Work that is given to a device goes to its default stream. [`Device::stream`] makes others.
///
/// ```
/// # use lanework::Device;
/// let device = Device::best()?;
/// let numbers = device.upload(&[1.0f32, 2.0, 3.0])?;
/// assert_eq!(numbers.to_vec()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) Arc<ParentOwned<DeviceState>>);

pub(crate) struct DeviceState {
    id: u64,
    backend: Arc<dyn backend::Device>,
    info: DeviceInfo,
    pub default: Arc<Timeline>,
    /// Every timeline. None is dropped before the device is.
    timelines: Lock<Vec<Arc<Timeline>>>,
    /// Those whose [`Stream`](crate::Stream) has been dropped. They may still have work.
    pub unowned: Lock<Vec<Arc<Timeline>>>,
    pub pool: Pool,
    pub pinned_pool: Pool,
    residents: Lock<Vec<Weak<dyn Resident>>>,
    lost: OnceLock<Error>,
}

/// Something that keeps code on devices. The code must be unloaded while a borrowed context still lives.
pub(crate) trait Resident: Send + Sync {
    /// Drops all that it holds of the device that has this [`Device::id`].
    fn unload(&self, device: u64);
}

impl Device {
    /// Wraps a device of a back end. When the last handle goes, all its work has run and all its memory is freed.
    pub(crate) fn from_backend(backend: Arc<dyn backend::Device>) -> Result<Self> {
        process::watch_for_fork()?;
        let default = backend.create_stream(0).and_then(|stream| Timeline::new(&backend, stream, Some(0)));
        let default = default.map_err(Error::backend)?;
        let device = Self(Arc::new(ParentOwned::new(DeviceState {
            id: process::unique(),
            info: backend.info().clone(),
            timelines: Lock::new(vec![default.clone()]),
            unowned: Lock::default(),
            default,
            pool: Pool::of_device_memory(&backend),
            pinned_pool: Pool::of_pinned_memory(&backend),
            residents: Lock::default(),
            lost: OnceLock::new(),
            backend,
        })));
        let state = Arc::downgrade(&device.0);
        profile::follow(move || state.upgrade().iter().for_each(|state| state.finish()));
        tracing::info!(target: "lanework", "opened {device}");
        Ok(device)
    }

    /// A number that no other device of this process has or will have.
    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    /// Has `resident` unloaded when the device closes.
    pub(crate) fn host(&self, resident: Weak<dyn Resident>) {
        let mut residents = self.0.residents.lock();
        if residents.len() == residents.capacity() {
            residents.retain(|resident| resident.strong_count() > 0);
        }
        residents.push(resident);
    }

    #[doc(hidden)]
    pub fn backend(&self) -> &Arc<dyn backend::Device> {
        &self.0.backend
    }

    #[inline]
    #[doc(hidden)]
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Its family.
    pub fn kind(&self) -> DeviceKind {
        self.info().kind
    }

    /// Its number in its family.
    pub fn ordinal(&self) -> usize {
        self.info().ordinal
    }

    /// The maker's name for it.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Its instruction set, such as `sm_90`.
    pub fn architecture(&self) -> &str {
        &self.info().architecture
    }

    /// Fails if the back end must not be called. Every public method asks this before it takes a lock.
    #[inline]
    #[doc(hidden)]
    pub fn usable(&self) -> Result<()> {
        process::refuse_if_forked()?;
        self.0.lost.get().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// The user's error for a back end's. Call it with no lock held.
    #[cold]
    #[doc(hidden)]
    pub fn explain(&self, error: backend::Error) -> Error {
        let backend::Error::Lost(cause) = error else { return Error::backend(error) };
        let lost = self.0.lost.get_or_init(|| Error::new(ErrorKind::DeviceLost, self.obituary(&cause)));
        lost.clone()
    }

    fn obituary(&self, cause: &str) -> String {
        const MOST_LINES: usize = 32;
        let mut suspects: Vec<(String, usize)> = Vec::new();
        for entry in self.0.all_timelines().flat_map(|timeline| timeline.in_flight()) {
            if matches!(entry.work, Work::Launch { .. } | Work::Replay(_)) {
                let line = entry.to_string();
                match suspects.iter_mut().find(|(known, _)| *known == line) {
                    Some((_, count)) => *count += 1,
                    None => suspects.push((line, 1)),
                }
            }
        }
        let mut text = format!("{self} on host {} is lost: {cause}\n", process::host_name());
        let is_portable = !matches!(self.kind(), DeviceKind::Cuda | DeviceKind::Cpu);
        text += match suspects.len() {
            0 if is_portable => "No launch of Lanework's was in flight.\n",
            0 => {
                "No launch of Lanework's was in flight: look at raw launches, and at other users of the context.\n"
            }
            _ => "The launches in flight, oldest first on each stream:\n",
        };
        for (line, count) in suspects.iter().take(MOST_LINES) {
            let times = if *count > 1 { format!(" ({count} times)") } else { String::new() };
            writeln!(text, "  {line}{times}").ok();
        }
        if suspects.len() > MOST_LINES {
            writeln!(text, "  and {} more", suspects.len() - MOST_LINES).ok();
        }
        text += if is_portable {
            "The system may end a launch that runs for seconds: split such a launch into shorter ones."
        } else {
            "Run the program again with LANEWORK_CHECK=1: foreign PTX is then guarded, and a bad access is \
             reported with its line."
        };
        text += " This process cannot use the device again.";
        tracing::error!(target: "lanework", "{text}");
        text
    }

    /// Runs `attempt`, and again with room made if memory was short.
    pub(crate) fn with_room<T>(&self, mut attempt: impl FnMut() -> backend::Result<T>) -> backend::Result<T> {
        match attempt() {
            Err(backend::Error::OutOfMemory) => self.0.pool.retry_with_room(attempt),
            result => result,
        }
    }

    pub(crate) fn add_timeline(
        &self,
        stream: &Arc<dyn backend::Stream>,
        priority: Option<i32>,
    ) -> backend::Result<Arc<Timeline>> {
        let timeline = self.with_room(|| Timeline::new(self.backend(), stream.clone(), priority))?;
        self.0.timelines.lock().push(timeline.clone());
        Ok(timeline)
    }

    /// Waits for the work queued so far on all its streams.
    ///
    /// # Errors
    /// The first fault in a launch that this thread made and has not been told of. Other threads' faults go to
    /// them, and to whoever reads their results.
    pub fn synchronize(&self) -> Result<()> {
        self.usable()?;
        let mut first = None;
        for timeline in self.0.all_timelines() {
            let end = timeline.drain().map_err(|error| self.explain(error))?;
            first = first.or(timeline.take_unreported(process::thread(), 0..=end));
        }
        first.map_or(Ok(()), |incident| Err(incident.report()))
    }
}

impl DeviceState {
    /// Each timeline, with no lock held between them.
    fn all_timelines(&self) -> impl Iterator<Item = Arc<Timeline>> {
        (0..).map_while(|index| self.timelines.lock().get(index).cloned())
    }

    /// Waits for all work, as far as the device still allows.
    pub fn finish(&self) {
        for timeline in self.all_timelines() {
            if timeline.drain().is_err() {
                timeline.abandon();
            }
        }
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        self.finish();
        self.all_timelines().for_each(|timeline| timeline.abandon());
        let residents = std::mem::take(&mut *self.residents.lock());
        residents.iter().filter_map(Weak::upgrade).for_each(|resident| resident.unload(self.id));
        self.pool.trim().ok();
        self.pinned_pool.trim().ok();
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// Shows `cuda:0 (NVIDIA H100 80GB HBM3)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.info())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
