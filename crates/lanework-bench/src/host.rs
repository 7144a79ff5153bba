//! Facts about this machine and this process, where Linux tells them.

fn field(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().into())
}

pub fn processor() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into())
}

pub fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The most memory that this process has held so far.
pub fn peak_bytes() -> Option<f64> {
    Some(field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0)
}
