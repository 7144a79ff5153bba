//! Compiling and launching functions of one point.

use std::ffi::{c_char, c_void};

use lanework::__private::dynamic::{CallArgument, PointGrid, Reduction};

use crate::{
    Argument, BuilderHandle, DeviceHandle, FunctionHandle, Status, StreamHandle,
    argument::{LockedArgument, borrow},
    pointer::{array, produce, string, write_text},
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

/// Queues the function for each of `points` points. The arguments are its inputs, parameters and tables in the order
/// that they were added, and then its outputs. Each buffer but a table holds one struct for each point.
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

/// Reduces each output over `points` points, stores none, and waits. The arguments are those of a launch, without the
/// outputs. `reduction` is "sum", "mean", "min" or "max", which give a number for each field; or "histogram", which
/// gives for each output the counts between `edges`, as `uint64_t`. The others are `double` for floats and for a mean,
/// `uint64_t` for unsigned integers, and else `int64_t`. The fields of an output must have one type.
///
/// An integer sum that does not fit 64 bits is an error; for 64-bit outputs, learning that runs the function twice.
/// "wrapping_sum" runs it once, and wraps.
///
/// # Safety
/// As for a launch. `reduction` is a C string, `edges` holds `edge_count`, and `out` has room for `out_count` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_function_reduce(
    function: FunctionHandle,
    stream: StreamHandle,
    points: usize,
    arguments: *const Argument,
    count: usize,
    reduction: *const c_char,
    edges: *const f64,
    edge_count: usize,
    out: *mut c_void,
    out_count: usize,
) -> Status {
    guard(|| {
        let (function, stream, out) =
            (function.get()?, stream.get()?, array(out.cast::<u64>(), out_count, "out")?);
        // SAFETY: the caller's promise.
        let (name, edges) =
            unsafe { (string(reduction, "reduction")?, array(edges, edge_count, "edges")?.as_ref()) };
        let reduction = if name == "wrapping_sum" { Reduction::Sum } else { Reduction::named(&name, edges)? };
        let reduce = |arguments: Vec<LockedArgument<'_>>| {
            let inputs = arguments.into_iter().map(|argument| match argument {
                LockedArgument::Input(buffer) => Ok(CallArgument::Array(buffer)),
                LockedArgument::Value(bytes) => Ok(CallArgument::Parameter(bytes)),
                LockedArgument::Output(_) => Err(CallError::invalid("a reduction takes no outputs")),
            });
            let (inputs, grid) =
                (inputs.collect::<Result<Vec<_>, _>>()?, PointGrid { shape: &[points], strides: &[] });
            let numbers = if name == "sum" {
                function.exact_sum(&stream, &grid, &inputs)
            } else {
                function.reduce(&stream, &grid, &inputs, reduction)
            }?
            .concat();
            if numbers.len() != out_count {
                return Err(CallError::invalid(format!(
                    "the reduction gives {} numbers, not {out_count}",
                    numbers.len()
                )));
            }
            for (index, number) in numbers.into_iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { out.cast::<u64>().add(index).write_unaligned(number.bits()) };
            }
            Ok(())
        };
        // SAFETY: the caller's promise.
        unsafe { borrow(arguments, count, reduce) }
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
