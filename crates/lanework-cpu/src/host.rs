//! What the operating system says about this machine, and does for it, where it is like Linux.

use std::fs::File;
use std::io::{BufRead, BufReader};

fn field(path: &str, key: &str) -> Option<String> {
    BufReader::new(File::open(path).ok()?).lines().map_while(Result::ok).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == key).then(|| value.trim().to_owned())
    })
}

pub(crate) fn processor_name() -> Option<String> {
    field("/proc/cpuinfo", "model name")
}

/// Asks for large pages in a large allocation. They are far quicker to get, and to reach at random.
#[cfg(all(target_os = "linux", not(miri)))]
pub(crate) fn prefer_large_pages(start: *mut u8, bytes: usize) {
    const LARGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().wrapping_neg() % LARGE_PAGE;
    if bytes >= 2 * LARGE_PAGE {
        let whole = (bytes - skipped) / LARGE_PAGE * LARGE_PAGE;
        // SAFETY: this advice changes no contents and no rights, and may be refused.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
pub(crate) fn prefer_large_pages(_start: *mut u8, _bytes: usize) {}

pub(crate) fn memory_bytes() -> Option<u64> {
    let kibibytes: u64 = field("/proc/meminfo", "MemTotal")?.strip_suffix(" kB")?.parse().ok()?;
    kibibytes.checked_mul(1024)
}
