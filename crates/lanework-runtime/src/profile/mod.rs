//! What the run time tells profilers: `LANEWORK_PROFILE`, `tracing` and NVTX.

mod nvtx;
mod report;
mod track;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

pub(super) use nvtx::Range;
use report::{TraceFile, TraceRow, TraceSlice};
pub(super) use track::Track;

use super::lock::Lock;
use super::process;

struct Profile {
    path: PathBuf,
    start: Instant,
    report: Lock<TraceFile>,
    /// For each device, a wait for its work.
    devices: Lock<Vec<Box<dyn FnOnce() + Send>>>,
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

/// Has `drain` called when the process exits, to collect a device's last work.
pub(super) fn follow(drain: impl FnOnce() + Send + 'static) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    if let Some(profile) = profile() {
        profile.devices.lock().push(Box::new(drain));
        // Once for each device: the last to be registered runs first, and so before any driver shuts down.
        atexit(finish);
    }
}

extern "C" fn finish() {
    let Some(profile) = profile().filter(|_| !process::is_forked()) else { return };
    let devices = std::mem::take(&mut *profile.devices.lock());
    if !devices.is_empty() {
        devices.into_iter().for_each(|drain| drain());
        profile.report.lock().publish(&profile.path);
    }
}

/// Runs one stage of compiling `kernel`, whose name may not be known yet.
pub fn stage<R>(stage: &'static str, kernel: &str, run: impl FnOnce() -> R) -> R {
    let _span = tracing::debug_span!(target: "lanework", "stage", stage, kernel).entered();
    let name = || format!("{stage} {kernel}").trim_end().to_owned();
    let _range = Range::open(name);
    let (profile, began) = (profile(), Instant::now());
    let result = run();
    let duration = began.elapsed();
    tracing::debug!(target: "lanework", stage, kernel, ?duration, "finished");
    if let Some(profile) = profile {
        let name = name();
        let (row, start) = (TraceRow::Host(process::thread()), began - profile.start);
        profile.report.lock().add(TraceSlice {
            row,
            category: "compile",
            name,
            detail: String::new(),
            start,
            duration,
        });
    }
    result
}
