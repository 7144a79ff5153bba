//! Copies to and from ordinary host memory, and between buffers.

use std::any::type_name;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lanework_backend::{self as backend, Command};
use lanework_stage::value::bytes::decode;

use super::Buffer;
use crate::allocation::{Allocation, Span, same_length};
use crate::order::{Mode, Timeline};
use crate::process;
use crate::recording::{GraphRecorder, InitialContents, refuse_while_recording};
use crate::stream::StreamRef;
use crate::{DeviceValue, Error, ErrorKind, Result};

/// Large copies go through page-locked chunks of this size, each filled or emptied by one of several threads,
/// since one core cannot keep up with the bus.
const CHUNK: usize = 2 << 20;
/// Less than this does not repay starting a thread.
const BYTES_A_THREAD: usize = 4 * CHUNK;
const MOST_THREADS: usize = 8;
/// The most that is held in a temporary vector.
const BATCH: usize = 32 << 20;

/// A driver puts an upload of up to this size in its queue, and does not wait.
const SMALL: usize = 64 << 10;

type Caller = &'static Location<'static>;

/// Host memory that the threads of one copy share, each keeping to its own chunks.
#[derive(Clone, Copy)]
pub(super) struct Host(pub NonNull<u8>);

// SAFETY: it is only an address, and each use says why it is sound.
unsafe impl Sync for Host {}

impl Host {
    fn at(self, offset: usize) -> *mut u8 {
        self.0.as_ptr().wrapping_add(offset)
    }

    pub fn of(pinned: &Allocation) -> Self {
        Self(pinned.block.host.map_or(NonNull::dangling(), |host| host.pointer))
    }
}

/// The bytes of `data`, with zeros for its padding.
pub(super) fn encode<T: DeviceValue>(data: &[T]) -> Vec<u8> {
    let mut bytes = vec![0; data.len() * T::SIZE];
    data.iter().zip(bytes.chunks_exact_mut(T::SIZE.max(1))).for_each(|(value, out)| value.write_bytes(out));
    bytes
}

pub(super) fn validate<T: DeviceValue>(bytes: &[u8]) -> Result<()> {
    if T::PLAIN {
        return Ok(());
    }
    let invalid = bytes.chunks_exact(T::SIZE.max(1)).position(|element| !T::is_valid(element));
    invalid.map_or(Ok(()), |index| {
        let message = format!("element {index} of the buffer is no valid `{}`", type_name::<T>());
        Err(Error::new(ErrorKind::InvalidValue, message))
    })
}

/// The stream on which an access to `span` need not wait behind unrelated work: the one that it must wait for.
fn home(span: Span<'_>, mode: Mode) -> Result<Arc<Timeline>> {
    span.device().usable()?;
    let touch = span.touch(mode);
    let last = touch.block.obstacle(&touch.range, mode, |timeline, _| timeline.priority.is_none());
    Ok(last.map_or_else(|| span.device().0.default.clone(), |(timeline, _)| timeline))
}

#[track_caller]
pub(super) fn write<T: DeviceValue>(to: Span<'_>, data: &[T]) -> Result<()> {
    refuse_while_recording("`write`, which takes its values from the host,")?;
    same_length(data.len(), to.len)?;
    StreamRef { device: to.device(), timeline: &home(to, Mode::Overwrite)? }.write(
        to,
        data,
        Location::caller(),
    )
}

#[track_caller]
pub(super) fn to_vec<T: DeviceValue>(from: Span<'_>) -> Result<Vec<T>> {
    let mut values = Vec::<T>::new();
    values.try_reserve_exact(from.len).map_err(|_| {
        Error::new(
            ErrorKind::OutOfMemory,
            format!("the host has no room for a vector of {} bytes", from.bytes),
        )
    })?;
    if T::CONVERTED {
        let bytes = to_vec::<u8>(from.untyped())?;
        validate::<T>(&bytes)?;
        values.extend(decode::<T>((0..from.len).map(|index| &bytes[index * T::SIZE..])));
        return Ok(values);
    }
    let host = Host(NonNull::from(values.spare_capacity_mut()).cast());
    // SAFETY: the vector has room for the span. Its bytes are all written and found valid before it has elements.
    unsafe {
        read(from, host, Location::caller())?;
        from.unspoiled()?;
        validate::<T>(std::slice::from_raw_parts(host.at(0), from.bytes))?;
        values.set_len(from.len);
    }
    Ok(values)
}

#[track_caller]
pub(super) fn read_into<T: DeviceValue>(from: Span<'_>, out: &mut [T]) -> Result<()> {
    same_length(from.len, out.len())?;
    if !T::PLAIN {
        return to_vec(from).map(|values| out.copy_from_slice(&values));
    }
    // SAFETY: the slice is as long as the span, and any bytes are values of its type.
    unsafe { read(from, Host(NonNull::from(out).cast()), Location::caller()) }?;
    from.unspoiled()
}

/// Copies bytes to the host, spoiled or not, and retires the work that wrote them.
///
/// # Safety
/// `to` has room for them, and nothing else uses it meanwhile.
unsafe fn read(from: Span<'_>, to: Host, site: Caller) -> Result<()> {
    refuse_while_recording("work that gives values to the host, as `to_vec`, `sum` and `filter` do,")?;
    let stream = StreamRef { device: from.device(), timeline: &home(from, Mode::Read)? };
    if from.bytes == 0 {
        return from.settle(Mode::Read);
    }
    if stream.device.info().synchronous {
        // SAFETY: the caller's promise; this device has finished the copy when it returns.
        let queue =
            |stream: &dyn backend::Stream| unsafe { stream.download(to.at(0), from.address(), from.bytes) };
        return stream.submit_memory(("download", from.bytes), site, &[from.touch(Mode::Read)], queue);
    }
    // Always through page-locked memory: a driver would block in a direct copy, with the stream's lock held.
    in_chunks(from, |offset, chunk| {
        let staging = Allocation::pinned(stream.device, staging_size(from), site)?;
        let host = stream.download_pinned(chunk, &staging, site)?;
        if from.bytes <= CHUNK { stream.finish().map(drop) } else { staging.whole().settle(Mode::Read) }?;
        // SAFETY: the chunk has arrived, and this thread alone has its part of the destination.
        unsafe { to.at(offset).copy_from_nonoverlapping(host.at(0), chunk.bytes) };
        Ok(())
    })
}

/// Words that a kernel wrote, whether it faulted or not.
pub(crate) fn words_as_they_are(from: Span<'_>, site: Caller) -> Result<Vec<u64>> {
    let mut words = vec![0u64; from.bytes.div_ceil(8)];
    // SAFETY: the vector has room for the span.
    unsafe { read(from, Host(NonNull::from(&mut words[..]).cast()), site) }.map(|()| words)
}

/// Few sizes, so that few blocks are cached: page-locked memory is slow to get.
fn staging_size(span: Span<'_>) -> usize {
    span.bytes.min(CHUNK).next_power_of_two().max(SMALL)
}

/// Calls `copy` with each chunk of `span` and its offset.
fn in_chunks(span: Span<'_>, copy: impl Fn(usize, Span<'_>) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let work = || loop {
        let offset = next.fetch_add(CHUNK, Ordering::Relaxed);
        if offset >= span.bytes {
            return Ok(());
        }
        copy(offset, span.untyped().part(offset, CHUNK.min(span.bytes - offset)))?;
    };
    match span.bytes / BYTES_A_THREAD {
        0 | 1 => work(),
        threads => {
            process::on_threads(threads.min(MOST_THREADS).min(process::cores()), work).into_iter().collect()
        }
    }
}

impl StreamRef<'_> {
    #[track_caller]
    pub fn upload<T: DeviceValue>(self, data: &[T]) -> Result<Buffer<T>> {
        let (buffer, _) = self.reserve(data.len(), InitialContents::Uploaded)?;
        self.write(buffer.span(), data, Location::caller())?;
        Ok(buffer)
    }

    fn write<T: DeviceValue>(self, to: Span<'_>, data: &[T], site: Caller) -> Result<()> {
        if T::PLAIN || to.bytes == 0 {
            // SAFETY: the elements have no padding, so every byte is initialised.
            return self.write_bytes(
                to,
                unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), to.bytes) },
                site,
            );
        }
        let batch = (BATCH).div_ceil(T::SIZE);
        let mut batches = data.chunks(batch).enumerate();
        batches.try_for_each(|(i, values)| {
            self.write_bytes(to.part(i * batch, values.len()), &encode(values), site)
        })
    }

    fn write_bytes(self, to: Span<'_>, bytes: &[u8], site: Caller) -> Result<()> {
        let direct = |to: Span<'_>, bytes: &[u8]| {
            // SAFETY: the destination outlives the work, and the source has been read on return: see each call.
            let queue = |stream: &dyn backend::Stream| unsafe {
                stream.upload(to.address(), bytes.as_ptr(), to.bytes)
            };
            self.submit_memory(("upload", to.bytes), site, &[to.touch(Mode::Overwrite)], queue)
        };
        if self.device.info().synchronous {
            return direct(to, bytes);
        }
        // The caller's slice is never handed to a driver: if it is page-locked, it would be read after we return.
        if to.bytes <= SMALL {
            return direct(to, &Vec::from(bytes));
        }
        in_chunks(to, |offset, chunk| {
            let staging = Allocation::pinned(self.device, staging_size(to), site)?;
            let source = &bytes[offset..offset + chunk.bytes];
            // SAFETY: the staging block is idle, is this thread's, and holds a chunk.
            unsafe { Host::of(&staging).at(0).copy_from_nonoverlapping(source.as_ptr(), source.len()) };
            self.upload_pinned(&staging, chunk, site)?;
            // With many chunks, each thread waits for its own, so that the next finds an idle block.
            if to.bytes > CHUNK { staging.whole().settle(Mode::Overwrite) } else { Ok(()) }
        })
    }

    /// Queues a copy from the start of page-locked memory, which the host leaves alone until it has run.
    pub(super) fn upload_pinned(self, from: &Arc<Allocation>, to: Span<'_>, site: Caller) -> Result<()> {
        let host = Host::of(from);
        let touches = [from.whole().part(0, to.bytes).touch(Mode::Read), to.touch(Mode::Overwrite)];
        // SAFETY: both ranges are in bounds, and neither block is reused or freed before the work has run.
        let queue =
            |stream: &dyn backend::Stream| unsafe { stream.upload(to.address(), host.at(0), to.bytes) };
        self.submit_memory(("upload", to.bytes), site, &touches, queue)
    }

    /// Queues a copy to the start of page-locked memory, which the host leaves alone until it has run.
    pub(super) fn download_pinned(self, from: Span<'_>, to: &Arc<Allocation>, site: Caller) -> Result<Host> {
        let host = Host::of(to);
        let touches = [from.touch(Mode::Read), to.whole().part(0, from.bytes).touch(Mode::Overwrite)];
        // SAFETY: both ranges are in bounds, and neither block is reused or freed before the work has run.
        let queue =
            |stream: &dyn backend::Stream| unsafe { stream.download(host.at(0), from.address(), from.bytes) };
        self.submit_memory(("download", from.bytes), site, &touches, queue).map(|()| host)
    }

    #[track_caller]
    pub fn copy(self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        if let Some(recorder) = GraphRecorder::open_for(self.device)? {
            return recorder.add_copy(from, to);
        }
        same_length(from.len, to.len)?;
        self.device.owns(to, || "the destination".into())?;
        if from.device() != self.device {
            return self.copy_across(from, to, Location::caller());
        }
        let command = Command::Copy { to: to.address(), from: from.address(), bytes: to.bytes };
        // SAFETY: both ranges are this device's and outlive the work, and the borrow of one excludes the other.
        let queue = |stream: &dyn backend::Stream| unsafe { stream.submit(&command) };
        let touches = [from.touch(Mode::Read), to.touch(Mode::Overwrite)];
        self.submit_memory(("copy", to.bytes), Location::caller(), &touches, queue)
    }

    /// The host orders this one, since an event means nothing on another kind of device.
    fn copy_across(self, from: Span<'_>, to: Span<'_>, site: Caller) -> Result<()> {
        from.settle(Mode::Read)?;
        from.unspoiled()?;
        let mut direct = false;
        let source = &**from.device().backend();
        self.submit_memory(("peer copy", to.bytes), site, &[to.touch(Mode::Overwrite)], |stream| {
            // SAFETY: the destination outlives the work, and the source stays borrowed until the wait below.
            direct = unsafe { stream.copy_from_peer(to.address(), source, from.address(), to.bytes) }?;
            Ok(())
        })?;
        if direct {
            return to.settle(Mode::Read);
        }
        let mut bytes = vec![0u8; from.bytes.min(BATCH)];
        for offset in (0..from.bytes).step_by(BATCH) {
            bytes.truncate(from.bytes - offset);
            let (from, to) =
                (from.untyped().part(offset, bytes.len()), to.untyped().part(offset, bytes.len()));
            // SAFETY: the vector is as long as this part.
            unsafe { read(from, Host(NonNull::from(&mut bytes[..]).cast()), site) }?;
            self.write_bytes(to, &bytes, site)?;
        }
        Ok(())
    }
}
