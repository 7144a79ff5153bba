//! Machine code for a named target, and what each of its kernels needs.

use lanework_backend::Result;

use super::image::constant_bytes;
use super::tool::Workspace;

/// What one kernel needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// The entry's name.
    pub entry: String,
    /// 32-bit registers of a thread.
    pub registers: u32,
    /// Local bytes of a thread, spills included.
    pub local_bytes: u32,
    /// Static shared bytes of a block.
    pub shared_bytes: u32,
    /// The module's `__constant__` data.
    pub constant_bytes: u32,
}

/// Assembles PTX with `ptxas`, and gives the cubin and its kernels.
pub fn assemble(ptx: &str, target: &str) -> Result<(Vec<u8>, Vec<Resources>)> {
    super::capability(target)?;
    let workspace = Workspace::holding("input.ptx", ptx.as_bytes())?;
    let report =
        workspace.run("ptxas", &["-v", "-lineinfo", "-arch", target, "-o", "output.cubin", "input.ptx"])?;
    let cubin = workspace.read("output.cubin")?;
    let kernels = from_ptxas(&report.messages, constant_bytes(&cubin));
    Ok((cubin, kernels))
}

/// The number that stands before `unit`, or 0.
fn before(line: &str, unit: &str) -> u32 {
    line.split_once(unit).and_then(|(head, _)| head.split_whitespace().next_back()?.parse().ok()).unwrap_or(0)
}

fn from_ptxas(report: &str, constant_bytes: u32) -> Vec<Resources> {
    let mut kernels = Vec::<Resources>::new();
    for line in report.lines() {
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            let entry = rest.split('\'').next().unwrap_or_default().to_owned();
            kernels.push(Resources { entry, constant_bytes, ..Resources::default() });
        } else if let Some(kernel) = kernels.last_mut().filter(|kernel| kernel.registers == 0) {
            let stack = before(line, " bytes stack frame").max(before(line, " bytes cumulative stack size"));
            kernel.local_bytes = kernel.local_bytes.max(stack);
            (kernel.registers, kernel.shared_bytes) =
                (before(line, " registers"), before(line, " bytes smem"));
        }
    }
    kernels
}

/// The kernels of a cubin, by `cuobjdump`.
pub fn resources_in(cubin: &[u8], target: &str) -> Result<Vec<Resources>> {
    // From sm_90 on, a kernel with shared memory declares the system's share of it too.
    let system_bytes = if super::capability(target)? >= 90 { 1024 } else { 0 };
    let report =
        Workspace::holding("input.cubin", cubin)?.run("cuobjdump", &["-res-usage", "input.cubin"])?.output;
    let after = |line: &str, key: &str| {
        line.split_whitespace().find_map(|word| word.strip_prefix(key)?.parse::<u32>().ok()).unwrap_or(0)
    };
    let constant_bytes = constant_bytes(cubin);
    let kernel = |(head, line): (&str, &str)| {
        Some(Resources {
            entry: head.strip_prefix("Function ")?.strip_suffix(':')?.to_owned(),
            registers: Some(after(line, "REG:")).filter(|&registers| registers > 0)?,
            local_bytes: after(line, "STACK:") + after(line, "LOCAL:"),
            shared_bytes: after(line, "SHARED:").saturating_sub(system_bytes),
            constant_bytes,
        })
    };
    Ok(report.lines().map(str::trim).zip(report.lines().skip(1)).filter_map(kernel).collect())
}
