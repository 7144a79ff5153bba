//! Compiling and launching functions of one point.

use std::ffi::c_char;

use lanework::__private::dynamic::CallArgument;

use crate::{
    Argument, BuilderHandle, DeviceHandle, FunctionHandle, Status, StreamHandle,
    argument::{LockedArgument, borrow},
    pointer::{produce, write_text},
    status::{CallError, guard},
};

/// Compiles for `device` what the builder holds: at least one input and one output, and no unit that is not ended.
/// The builder may be compiled again.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_function_compile(
    device: DeviceHandle,
    builder: BuilderHandle,
    out: *mut FunctionHandle,
) -> Status {
    let compile = || builder.edit(|draft| draft.compile(&*device.get()?)).map(FunctionHandle::new);
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, compile) })
}

/// Queues the function for each of `points` points. The arguments are its inputs and parameters in the order that
/// they were added, and then its outputs. Each buffer holds one struct for each point.
///
/// # Safety
/// `arguments` holds `count` of them, and the bytes of each value may be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_function_launch(
    function: FunctionHandle,
    stream: StreamHandle,
    points: usize,
    arguments: *const Argument,
    count: usize,
) -> Status {
    guard(|| {
        let (function, stream) = (function.get()?, stream.get()?);
        let launch = |arguments: Vec<LockedArgument<'_>>| {
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for (index, argument) in arguments.into_iter().enumerate() {
                match argument {
                    LockedArgument::Output(buffer) => outputs.push(&*buffer),
                    _ if !outputs.is_empty() => {
                        return Err(CallError::invalid(format!(
                            "`arguments[{index}]`: the outputs must come last"
                        )));
                    }
                    LockedArgument::Input(buffer) => inputs.push(CallArgument::Array(buffer)),
                    LockedArgument::Value(bytes) => inputs.push(CallArgument::Parameter(bytes)),
                }
            }
            Ok(function.launch(&*stream, points, &inputs, &outputs)?)
        };
        // SAFETY: the caller's promise.
        unsafe { borrow(arguments, count, launch) }
    })
}

/// Writes how the function was compiled, as `lanework_device_describe` writes: its plan, operations, registers, memory
/// and compile time. The text is for people, and its form may change.
///
/// # Safety
/// `text` has room for `size` bytes, and `needed` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_function_report(
    function: FunctionHandle,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { write_text(&function.get()?.report().to_string(), text, size, needed) })
}

/// Releases the handle. Launches that are queued still run.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_function_release(function: FunctionHandle) -> Status {
    function.release()
}
