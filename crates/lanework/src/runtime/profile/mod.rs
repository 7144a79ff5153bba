//! What the run time tells profilers: `LANEWORK_PROFILE`, `tracing` and NVTX.

mod nvtx;
mod report;
mod track;

use std::path::PathBuf;
use std::sync::{OnceLock, Weak};
use std::time::Instant;

pub(super) use nvtx::Range;
use report::{Lane, Report, Slice};
pub(super) use track::Track;

use super::device::DeviceState;
use super::lock::Lock;
use super::process::{self, ParentOwned};

struct Profile {
    path: PathBuf,
    start: Instant,
    report: Lock<Report>,
    devices: Lock<Vec<Weak<ParentOwned<DeviceState>>>>,
}

fn profile() -> Option<&'static Profile> {
    static PROFILE: OnceLock<Option<Profile>> = OnceLock::new();
    let start = || {
        let path = PathBuf::from(std::env::var_os("LANEWORK_PROFILE").filter(|path| !path.is_empty())?);
        // The program may change its directory before it exits.
        let path = std::path::absolute(&path).unwrap_or(path);
        Some(Profile { path, start: Instant::now(), report: Lock::default(), devices: Lock::default() })
    };
    PROFILE.get_or_init(start).as_ref()
}

/// Has a device's last work collected when the process exits.
pub(super) fn follow(device: Weak<ParentOwned<DeviceState>>) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    if let Some(profile) = profile() {
        profile.devices.lock().push(device);
        // Once for each device: the last to be registered runs first, and so before any driver shuts down.
        atexit(finish);
    }
}

extern "C" fn finish() {
    let Some(profile) = profile().filter(|_| !process::is_forked()) else { return };
    let devices = std::mem::take(&mut *profile.devices.lock());
    if !devices.is_empty() {
        devices.iter().filter_map(Weak::upgrade).for_each(|device| device.finish());
        profile.report.lock().publish(&profile.path);
    }
}

/// Runs one stage of compiling `kernel`, whose name may not be known yet.
pub(crate) fn stage<R>(stage: &'static str, kernel: &str, run: impl FnOnce() -> R) -> R {
    let _span = tracing::debug_span!(target: "lanework", "stage", stage, kernel).entered();
    let name = || format!("{stage} {kernel}").trim_end().to_owned();
    let _range = Range::open(name);
    let (profile, began) = (profile(), Instant::now());
    let result = run();
    let duration = began.elapsed();
    tracing::debug!(target: "lanework", stage, kernel, ?duration, "finished");
    if let Some(profile) = profile {
        let name = name();
        let (lane, start) = (Lane::Host(process::thread()), began - profile.start);
        profile.report.lock().add(Slice {
            lane,
            category: "compile",
            name,
            detail: String::new(),
            start,
            duration,
        });
    }
    result
}
