//! Generated code as text that does not change when the library's source moves.

use std::collections::BTreeMap;

use lanework::{Kernel, Report};
use sha2::{Digest, Sha256};

/// The IR with no sites, except that a check names the lines of this folder that its fault would show.
pub fn ir(kernel: &Kernel) -> String {
    let text = kernel.ir().unwrap();
    let sites: BTreeMap<_, _> =
        text.lines().filter_map(|line| line.strip_prefix("site ")?.split_once(' ')).collect();
    let frames = |site: &str| {
        let chain = std::iter::successors(sites.get(site), |site| sites.get(site.rsplit_once(" from ")?.1));
        let own = chain.filter(|site| site.contains("snapshots")).filter_map(|site| site.split(' ').nth(1));
        format!("[{}]", own.collect::<Vec<_>>().join(" from "))
    };
    let plain = |line: &str| match line.split(' ').nth(2) {
        Some(site) if line.starts_with("check ") => line.replacen(site, &frames(site), 1) + "\n",
        _ => format!("{}\n", line.rsplit_once(" @").map_or(line, |(instruction, _)| instruction)),
    };
    text.lines().filter(|line| !line.starts_with("site ")).map(plain).collect()
}

pub fn ptx(kernel: &Kernel) -> String {
    without_positions(&kernel.ptx().unwrap())
}

pub fn without_positions(ptx: &str) -> String {
    let kept = ptx.lines().filter(|line| !matches!(line.split_whitespace().next(), Some(".loc" | ".file")));
    kept.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(feature = "wgpu")]
pub fn metal(kernel: &Kernel) -> String {
    kernel.metal().unwrap()
}

/// What the planner decided.
pub fn plan(report: &Report) -> String {
    let Report { plan, operations, optimised_operations, peak_live_values, kernels, .. } = report;
    let Report { shared_bytes, scratch_bytes, batch_points, .. } = report;
    let waves = report.waves.map(|waves| format!("{waves}\n")).unwrap_or_default();
    format!(
        "{plan} plan, {kernels} kernels\n{waves}\
         {operations} operations traced, {optimised_operations} optimised, {peak_live_values} values alive\n\
         {shared_bytes} shared bytes, {scratch_bytes} scratch bytes for {batch_points} points\n"
    )
}

/// For code too long to keep: how often each instruction stands in it, and a digest.
pub fn summary(ptx: &str) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for line in ptx.lines().filter(|line| line.ends_with(';')) {
        let opcode = line.split([' ', '\t', ';']).find(|word| !word.is_empty() && !word.starts_with('@'));
        if let Some(opcode) = opcode.filter(|word| word.starts_with(char::is_alphabetic)) {
            *counts.entry(opcode).or_default() += 1;
        }
    }
    let rows: String = counts.iter().map(|(opcode, count)| format!("{count:>7} {opcode}\n")).collect();
    format!("{rows}{:>7} in all, digest {}\n", counts.values().sum::<usize>(), digest(ptx))
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
