//! Traces a `#[kernel]`.

use lanework_ir::{Module, Space};
use lanework_record::{Error, Recorder};

use crate::stage::place::TypedPlace;
use crate::stage::storage::{PlaceAccess, Slice, StoredValue, WritableSlice};
use crate::stage::unrolling::{best_trace, take_notes};
use crate::trace::state::LoopNotes;
use crate::trace::{self, Trace, keep_owned, record, with};
use crate::value::{DeviceValue, Staged};

/// What the `#[kernel]` attribute says.
#[derive(Clone, Copy)]
pub struct Attributes {
    /// The function's name.
    pub name: &'static str,
    /// The block size of every launch.
    pub block: Option<[u64; 3]>,
    /// Whether multiplications may fuse with additions.
    pub fuse: bool,
}

/// Records `body`, which declares the kernel's arguments and calls its staged twin.
pub fn trace(attributes: Attributes, body: fn()) -> Result<Module, Error> {
    best_trace(|loops| trace_with(Module::default(), attributes, loops, body))
}

/// As [`trace()`], for a kernel that calls the functions of `library`.
pub fn trace_onto(library: Module, attributes: Attributes, body: impl FnOnce()) -> Result<Module, Error> {
    trace_with(library, attributes, LoopNotes::default(), body).map(|(module, _)| module)
}

fn trace_with(
    library: Module,
    Attributes { name, block, fuse }: Attributes,
    loops: LoopNotes,
    body: impl FnOnce(),
) -> Result<(Module, LoopNotes), Error> {
    let mut trace = Trace::new(Recorder::kernel(name, block, library)?);
    (trace.is_bridging, trace.keeps_calls, trace.loops) = (true, true, loops);
    let (recorder, loops) = trace::run(trace, || {
        body();
        take_notes()
    })?;
    Ok((Module { fuse, ..recorder.finish_kernel()? }, loops))
}

/// Declares the next argument, passed by value.
#[track_caller]
pub fn value_argument<T: DeviceValue>(name: &str) -> Staged<T> {
    let layout = T::layout();
    let memory = record(|recorder| recorder.declare(name, Space::Argument, &layout));
    let value = ().load_from(&TypedPlace::<Staged<T>>::in_memory(name, memory, layout));
    // Or this line would pass for the caller of the kernel.
    with(Trace::forget_site);
    value
}

/// Declares the next argument, a buffer.
pub fn slice_argument<T: DeviceValue>(name: &str, writable: bool) -> StoredValue<[Staged<T>]> {
    let layout = T::layout();
    let memory = record(|recorder| recorder.declare(name, Space::Buffer { writable }, &layout));
    StoredValue::in_memory(TypedPlace::whole_memory(name, memory, layout))
}

/// Declares the next argument, a buffer that a struct of slices reads.
pub fn slice_field<T: DeviceValue>(name: &str) -> &'static dyn Slice<Staged<T>> {
    keep_owned(slice_argument::<T>(name, false))
}

/// Declares the next argument, a buffer that a struct of slices writes.
pub fn writable_slice_field<T: DeviceValue>(name: &str) -> WritableSlice<Staged<T>> {
    WritableSlice(keep_owned(slice_argument::<T>(name, true).elements()))
}
