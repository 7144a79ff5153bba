//! A safe way to call a builder's functions.

use std::ffi::CStr;

use lanework_capi::*;

use crate::{Host, made, message, succeeds};

/// What a call made, or its status.
pub type Outcome<T> = Result<T, Status>;

fn outcome<T: Default + Clone>(count: usize, call: impl FnOnce(*mut T) -> Status) -> Outcome<Vec<T>> {
    let mut out = vec![T::default(); count];
    match call(out.as_mut_ptr()) {
        Status::Ok => Ok(out),
        status => Err(status),
    }
}

#[track_caller]
pub fn refused<T>(outcome: Outcome<T>, cause: &str) {
    crate::fails(outcome.err().unwrap_or(Status::Ok), Status::InvalidArgument, cause);
}

#[derive(Clone, Copy)]
pub struct Builder(pub BuilderHandle);

impl Builder {
    pub fn new() -> Self {
        // SAFETY: the pointer comes from a reference.
        Self(made(|out| unsafe { lanework_builder_create(out) }))
    }

    pub fn option(self, option: &CStr, value: &CStr) -> Status {
        // SAFETY: the pointers come from references.
        unsafe { lanework_builder_set_option(self.0, option.as_ptr(), value.as_ptr()) }
    }

    pub fn input(self, types: &[Type]) -> Outcome<Vec<Value>> {
        // SAFETY: both arrays have that length.
        outcome(types.len(), |out| unsafe {
            lanework_builder_add_input(self.0, types.as_ptr().cast(), types.len(), out)
        })
    }

    pub fn parameter(self, ty: Type) -> Value {
        // SAFETY: the pointers come from references.
        made(|out| unsafe { lanework_builder_add_parameter(self.0, &(ty as u32), 1, out) })
    }

    pub fn output(self, values: &[Value]) -> Status {
        // SAFETY: the array has that length.
        unsafe { lanework_builder_add_output(self.0, values.as_ptr(), values.len()) }
    }

    pub fn constant(self, number: f32) -> Value {
        // SAFETY: the pointers come from references.
        made(|out| unsafe {
            lanework_builder_constant(self.0, Type::F32 as u32, (&raw const number).cast(), out)
        })
    }

    pub fn apply(self, name: &CStr, operands: &[Value]) -> Outcome<Value> {
        // SAFETY: the arrays have those lengths.
        let apply = |out| unsafe {
            lanework_builder_apply(self.0, name.as_ptr(), operands.as_ptr(), operands.len(), out)
        };
        outcome(1, apply).map(|values| values[0])
    }

    pub fn cast(self, value: Value, code: TypeCode) -> Outcome<Value> {
        // SAFETY: there is room for one value.
        outcome(1, |out| unsafe { lanework_builder_cast(self.0, value, code, out) }).map(|values| values[0])
    }

    pub fn begin(self, name: &CStr, types: &[Type]) -> Outcome<Vec<Value>> {
        let (start, count) = (types.as_ptr().cast(), types.len());
        // SAFETY: both arrays have that length.
        outcome(count, |out| unsafe { lanework_builder_begin_unit(self.0, name.as_ptr(), start, count, out) })
    }

    pub fn end(self, results: &[Value]) -> Outcome<Unit> {
        // SAFETY: the arrays have those lengths.
        let end = |out| unsafe { lanework_builder_end_unit(self.0, results.as_ptr(), results.len(), out) };
        outcome(1, end).map(|units| units[0])
    }

    pub fn call(self, unit: Unit, arguments: &[Value], results: usize) -> Outcome<Vec<Value>> {
        let (start, count) = (arguments.as_ptr(), arguments.len());
        // SAFETY: the arrays have those lengths.
        outcome(results, |out| unsafe { lanework_builder_call(self.0, unit, start, count, out, results) })
    }

    pub fn compile(self, host: Host) -> Outcome<FunctionHandle> {
        // SAFETY: there is room for one handle.
        outcome(1, |out| unsafe { lanework_function_compile(host.device, self.0, out) }).map(|made| made[0])
    }

    /// Compiles a function from one buffer to the `f32` result, and checks what it gives.
    #[track_caller]
    pub fn assert_maps(self, result: Value, points: &[f32], expected: &[f32]) {
        let host = Host::open(c"cpu");
        succeeds(self.output(&[result]));
        let function = self.compile(host).unwrap_or_else(|_| panic!("{}", message()));
        let (input, output) = (host.upload(points), host.upload(&vec![0.0; expected.len()]));
        let arguments = [lanework_argument_input(input), lanework_argument_output(output)];
        succeeds(host.map(function, expected.len(), &arguments));
        crate::assert_holds(output, expected);
    }
}

impl Host {
    pub fn map(self, function: FunctionHandle, points: usize, arguments: &[Argument]) -> Status {
        // SAFETY: the array has that length, and `value` takes only static data.
        unsafe {
            lanework_function_launch(function, self.stream, points, arguments.as_ptr(), arguments.len())
        }
    }
}
