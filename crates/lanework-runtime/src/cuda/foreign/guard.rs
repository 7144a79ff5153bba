//! Guarded mode: its switch, its extra parameters, and its reports.

use std::io::Write as _;

use lanework_backend::{FaultKind, FaultRecord, Frame, LaunchContext};
use lanework_ptx::guard::{Access, Guarded};

use super::arguments::ParameterBlock;
use crate::Span;
use crate::loaded::{BufferRegion, Explain};
use crate::{Error, ErrorKind};

/// A buffer's address and its bytes.
const RANGE_BYTES: usize = 16;

pub(super) fn is_on_for_all() -> bool {
    std::env::var_os("LANEWORK_CHECK").is_some_and(|value| !value.is_empty() && value != "0")
}

pub(super) fn needs_ptx(module: &str) -> Error {
    let message =
        format!("{module} is machine code, and only PTX can be guarded; build it with `nvcc -ptx -lineinfo`");
    Error::new(ErrorKind::Unsupported, message)
}

/// Says that something runs unguarded, though guarding was asked for.
pub(super) fn warn(message: &str) {
    tracing::warn!(target: "lanework", "{message}");
    // A closed pipe is no reason to stop.
    writeln!(std::io::stderr(), "lanework: {message}").ok();
}

pub(super) fn name_the_unguarded(module: &str, guarded: &Guarded) {
    for skipped in &guarded.unguarded {
        warn(&format!("{module}:{} is not guarded: {}", skipped.ptx_line, skipped.reason));
    }
}

/// The size of a guarded entry's block, given that of the entry as written.
pub(super) fn block_size(unguarded: usize, buffers: usize) -> usize {
    unguarded.next_multiple_of(8) + RANGE_BYTES * buffers + LaunchContext::SIZE
}

/// Appends the buffers' ranges, and room for the launch's context.
pub(super) fn extend<'a>(block: &mut ParameterBlock, buffers: impl Iterator<Item = &'a Span<'a>>) {
    block.resize(block.len().next_multiple_of(8), 0);
    for span in buffers {
        block.extend([span.address(), span.bytes as u64].into_iter().flat_map(u64::to_le_bytes));
    }
    block.resize(block.len() + LaunchContext::SIZE, 0);
}

/// How the records of one guarded entry are read. `buffers` are the names of its buffer arguments.
pub(super) fn explainer(
    ptx_name: String,
    entry: String,
    accesses: Vec<Access>,
    buffers: Vec<String>,
) -> Explain {
    Box::new(move |record: &FaultRecord, regions: &[BufferRegion]| {
        let Some(access) = accesses.get(record.subject as usize) else {
            let message = format!("the fault's record is damaged: {record:?}");
            return record.fault(&entry, FaultKind::Panic { message }, Vec::new());
        };
        let address = record.details[0];
        let distance = |&(start, bytes): &BufferRegion| {
            if address < start { start - address } else { (address - start).saturating_sub(bytes as u64) }
        };
        let nearest = regions.iter().zip(&buffers).min_by_key(|(region, _)| distance(region));
        let (start, length) = nearest.map_or((address, 0), |(&region, _)| region);
        let kind = FaultKind::Access {
            write: access.write,
            bytes: access.bytes,
            address,
            nearest: nearest.map(|(_, name)| name.clone()),
            offset: address.wrapping_sub(start) as i64,
            length: length as u64,
        };
        let in_ptx = Frame::new(&access.function, &ptx_name, access.ptx_line, 0);
        let in_source = access.source.iter().map(|(file, line, column)| Frame::new("", file, *line, *column));
        record.fault(&entry, kind, std::iter::once(in_ptx).chain(in_source).collect())
    })
}
