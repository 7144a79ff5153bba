//! What the operating system says about this machine, where it says it as Linux does.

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

pub(crate) fn memory_bytes() -> Option<u64> {
    let kibibytes: u64 = field("/proc/meminfo", "MemTotal")?.strip_suffix(" kB")?.parse().ok()?;
    kibibytes.checked_mul(1024)
}
