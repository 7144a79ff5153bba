//! Moving device memory between ranks.

use std::ffi::c_int;

use lanework::__private::{as_bytes, as_bytes_mut, in_context};
use lanework::{Device, DeviceKind, DeviceValue, Readable, Result, Writable, cuda};

use crate::link::{CHUNK, Link, MessageRoute};

/// Whether MPI can reach the memory of `device`. `LANEWORK_MPI_DIRECT=0` or `1` overrules what the library says
/// of itself.
pub fn is_direct(device: &Device) -> bool {
    let told = std::env::var("LANEWORK_MPI_DIRECT").ok().filter(|text| !text.trim().is_empty());
    let told = told.map(|text| text.trim() != "0");
    match device.kind() {
        DeviceKind::Cpu => told.unwrap_or(true),
        DeviceKind::Cuda => told.unwrap_or_else(|| in_context(device, is_cuda_aware).unwrap_or(false)),
        _ => false,
    }
}

#[cfg(unix)]
fn is_cuda_aware() -> bool {
    // SAFETY: Open MPI and MPICH both declare the function so, where they have it.
    unsafe {
        let query = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
        std::mem::transmute::<*mut std::ffi::c_void, Option<extern "C" fn() -> c_int>>(query)
            .is_some_and(|query| query() != 0)
    }
}

#[cfg(not(unix))]
fn is_cuda_aware() -> bool {
    false
}

/// The messages of one collective call.
///
/// A rank that meets an error still sends and receives all that its peers expect, so that none is left waiting.
/// The meeting that ends the call tells them of the error.
pub struct Transport<'a> {
    link: &'a Link,
    direct: bool,
    staging: Vec<u8>,
    pub outcome: Result<()>,
}

impl<'a> Transport<'a> {
    pub fn new(link: &'a Link, direct: bool) -> Self {
        Self { link, direct, staging: Vec::new(), outcome: Ok(()) }
    }

    /// The value of a step, or `None` with its error kept for the end of the call.
    pub fn keep<T>(&mut self, step: Result<T>) -> Option<T> {
        step.map_err(|error| self.outcome = self.outcome.clone().and(Err(error))).ok()
    }

    /// Sends `len` elements: those of `from`, or rubbish if there is none because of an error.
    pub fn send<T: DeviceValue>(&mut self, route: MessageRoute, len: usize, from: Option<&impl Readable<T>>) {
        let from = from.map(as_bytes);
        for range in chunks(len * T::SIZE) {
            let part = from.and_then(|from| self.keep(from.slice(range.clone())));
            let address = part.filter(|_| self.direct).and_then(|part| self.keep(cuda::pointer(&part)));
            if let (Some(part), Some(address)) = (part, address)
                // SAFETY: the part is settled, and stays borrowed. MPI only reads it.
                && unsafe { self.pass_directly(part.device(), route, address.cast_mut(), range.len()) }
            {
                continue;
            }
            self.staging.resize(range.len(), 0);
            let read = part.map_or(Ok(()), |part| part.read_into(&mut self.staging));
            self.keep(read);
            self.pass_staged(route);
        }
    }

    /// Receives `len` elements into `to`, or drops them if there is none because of an error.
    pub fn receive<T: DeviceValue>(
        &mut self,
        route: MessageRoute,
        len: usize,
        to: Option<&mut impl Writable<T>>,
    ) {
        // SAFETY: the bytes are those of values in the same build, or else the call fails and drops the memory.
        let mut to = to.map(|to| unsafe { as_bytes_mut(to) });
        for range in chunks(len * T::SIZE) {
            let mut part = to.as_mut().and_then(|to| self.keep(to.slice_mut(range.clone())));
            if let Some(part) = part.as_mut().filter(|_| self.direct)
                && let Some(address) = self.keep(cuda::pointer_mut(part))
                // SAFETY: the part is settled, and stays borrowed.
                && unsafe { self.pass_directly(part.device(), route, address, range.len()) }
            {
                continue;
            }
            self.staging.resize(range.len(), 0);
            self.pass_staged(route);
            let written = part.map_or(Ok(()), |mut part| part.write(&self.staging));
            self.keep(written);
        }
    }

    /// Says whether the message was passed.
    ///
    /// # Safety
    /// As for [`Link::pass`].
    unsafe fn pass_directly(
        &mut self,
        device: &Device,
        route: MessageRoute,
        address: *mut u8,
        bytes: usize,
    ) -> bool {
        // SAFETY: the caller's promise.
        let pass = || unsafe { self.link.pass(route, address.cast(), bytes) };
        if device.kind() == DeviceKind::Cuda {
            return self.keep(in_context(device, pass)).is_some();
        }
        pass();
        true
    }

    fn pass_staged(&mut self, route: MessageRoute) {
        // SAFETY: the vector is ours alone.
        unsafe { self.link.pass(route, self.staging.as_mut_ptr().cast(), self.staging.len()) }
    }
}

fn chunks(bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..bytes).step_by(CHUNK).map(move |start| start..bytes.min(start + CHUNK))
}
