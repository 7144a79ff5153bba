//! A stand-in for NVIDIA's driver, with two GPUs, for tests on a machine that has none.
//!
//! It is as awkward as the real one may be. A call fails unless the context of its objects is current. Queued
//! work runs only when something waits for it, so a missing wait shows as stale data. Work that touches freed
//! memory loses its context. It does not execute PTX: a launch is logged, and runs what [`define_kernel`] gave.
//!
//! Tests in one process stay apart by each making a context of its own.

mod exports;
mod state;

use std::ffi::c_void;

use lanework_cuda::driver::Driver;
pub use lanework_cuda::driver::sys::status;
use lanework_cuda::driver::sys::{Handle, Status};

use crate::state::{FAILURE, STACK, state};

/// One launch, as the driver was asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The entry's name.
    pub entry: String,
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// The parameter block.
    pub parameters: Vec<u8>,
}

/// What a kernel does. Device addresses are the host's. Any status but success loses the context.
pub type Behaviour = fn(&Launch) -> Status;

/// Makes this the process's driver. Every test calls it before it first uses CUDA.
pub fn install() {
    // SAFETY: the functions have the signatures of `cuda.h`, and are part of the program.
    let driver = unsafe { Driver::substitute(&exports::resolve) }.expect("the fake driver starts");
    assert_eq!(driver.version, exports::VERSION, "another driver was loaded first");
}

/// Makes this the process's driver, as one whose `cuInit` fails.
pub fn install_failing(code: Status) {
    fail_next("cuInit", code);
    // SAFETY: as in `install`.
    assert!(unsafe { Driver::substitute(&exports::resolve) }.is_err(), "another driver was loaded first");
}

/// The devices whose primary contexts have been made, in order.
pub fn opened_devices() -> Vec<i32> {
    state().primaries.keys().copied().collect()
}

/// Makes a context on a device, as `cuCtxCreate` does, but does not make it current.
pub fn create_context(device: i32) -> *mut c_void {
    install();
    state().create_context(device).0
}

/// Runs `work` with a context pushed, and checks that `work` leaves the thread's contexts as it found them.
pub fn with_current<T>(context: *mut c_void, work: impl FnOnce() -> T) -> T {
    STACK.with_borrow_mut(|stack| stack.push(Handle(context)));
    let before = STACK.with_borrow(Clone::clone);
    let result = work();
    assert_eq!(STACK.with_borrow(Clone::clone), before, "the thread's contexts have changed");
    STACK.with_borrow_mut(Vec::pop);
    result
}

/// Allocates zeroed device memory, as a host program would.
pub fn allocate(context: *mut c_void, bytes: usize) -> u64 {
    state().allocate(Handle(context), bytes, false).expect("the fake device has room")
}

/// Makes a stream, as a host program would.
pub fn create_stream(context: *mut c_void) -> *mut c_void {
    state().create(Handle(context), state::Object::Stream(state::Stream::default())).0
}

/// The allocations, streams, events, modules and graphs that are alive in a context.
pub fn live_objects(context: *mut c_void) -> usize {
    state().live_objects(Handle(context))
}

/// The launches that have run in a context, oldest first.
pub fn launches(context: *mut c_void) -> Vec<Launch> {
    state().context(Handle(context)).launches.clone()
}

/// The count of [`launches`], for a program that has loaded this as a shared library.
#[unsafe(no_mangle)]
pub extern "C" fn fake_launch_count(context: *mut c_void) -> usize {
    launches(context).len()
}

/// [`live_objects`], for such a program.
#[unsafe(no_mangle)]
pub extern "C" fn fake_live_objects(context: *mut c_void) -> usize {
    live_objects(context)
}

/// How many modules have been loaded in a context.
pub fn loads(context: *mut c_void) -> usize {
    state().context(Handle(context)).loads
}

/// The PTX of each module that is loaded in a context while `work` runs, oldest first.
pub fn loaded_code(context: *mut c_void, work: impl FnOnce()) -> Vec<String> {
    state().context(Handle(context)).loaded = Some(Vec::new());
    work();
    state().context(Handle(context)).loaded.take().unwrap_or_default()
}

/// Says what each entry of a name does when it runs.
pub fn define_kernel(entry: &str, behaviour: Behaviour) {
    state().behaviours.insert(entry.to_owned(), behaviour);
}

/// Makes this thread's next call of a function fail.
pub fn fail_next(function: &'static str, code: Status) {
    FAILURE.set(Some((function, code)));
}
