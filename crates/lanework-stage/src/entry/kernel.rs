//! Traces a `#[kernel]`.

use lanework_ir::{Module, Space};
use lanework_record::{Error, Recorder};

use crate::stage::place::TypedPlace;
use crate::stage::storage::{PlaceAccess, Slice, StoredValue, WritableSlice};
use crate::trace::{self, Trace, keep_owned, record, with};
use crate::value::{DeviceValue, Staged};

/// What the `#[kernel]` attribute says.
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
    trace_onto(Module::default(), attributes, body)
}

/// As [`trace()`], for a kernel that calls the functions of `library`.
pub fn trace_onto(library: Module, attributes: Attributes, body: impl FnOnce()) -> Result<Module, Error> {
    let Attributes { name, block, fuse } = attributes;
    let mut trace = Trace::new(Recorder::kernel(name, block, library)?);
    (trace.is_bridging, trace.keeps_calls) = (true, true);
    Ok(Module { fuse, ..trace::run(trace, body)?.0.finish_kernel()? })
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
