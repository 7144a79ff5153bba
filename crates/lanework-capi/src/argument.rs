//! The arguments of a launch, and the locks on their buffers.

use std::{
    collections::BTreeMap,
    ffi::c_void,
    sync::{Arc, RwLock},
};

use lanework::{__private as runtime, Buffer};

use crate::{
    BufferHandle,
    buffer::{exclusive, shared},
    pointer::array,
    status::{CallError, Result},
};

const VALUE: u32 = 1;
const INPUT: u32 = 2;
const OUTPUT: u32 = 3;

/// An argument of a launch. Only the `lanework_argument_` functions make one. Its size is fixed, and its fields
/// are opaque: later versions may add kinds.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    kind: u32,
    data: *const c_void,
    size: usize,
    buffer: BufferHandle,
}

/// An argument that is passed by value: `size` bytes at `data`, which the launch copies.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_argument_value(data: *const c_void, size: usize) -> Argument {
    Argument { kind: VALUE, data, size, buffer: BufferHandle::default() }
}

/// A buffer that is only read: a kernel's `&[T]`, or a function's input.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_argument_input(buffer: BufferHandle) -> Argument {
    Argument { kind: INPUT, data: std::ptr::null(), size: 0, buffer }
}

/// A buffer that is written: a kernel's `&mut [T]`, which it may read too, or a function's output.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_argument_output(buffer: BufferHandle) -> Argument {
    Argument { kind: OUTPUT, ..lanework_argument_input(buffer) }
}

/// An argument while its buffer is locked.
pub(crate) enum LockedArgument<'a> {
    Value(&'a [u8]),
    Input(&'a Buffer<u8>),
    Output(&'a mut Buffer<u8>),
}

/// The same arguments, as a kernel takes them.
pub(crate) fn for_kernel(arguments: Vec<LockedArgument<'_>>) -> Vec<runtime::Argument<'_>> {
    let convert = |argument| match argument {
        LockedArgument::Value(bytes) => runtime::Argument::bytes(bytes),
        LockedArgument::Input(buffer) => runtime::read(buffer),
        LockedArgument::Output(buffer) => runtime::write(buffer),
    };
    arguments.into_iter().map(convert).collect()
}

/// Runs `launch` with the buffers locked.
///
/// # Safety
/// `arguments` is null or holds `count` of them, and the bytes of each value may be read.
pub(crate) unsafe fn borrow<T>(
    arguments: *const Argument,
    count: usize,
    launch: impl FnOnce(Vec<LockedArgument<'_>>) -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller's promise.
    let arguments = unsafe { array(arguments, count, "arguments")?.as_ref() };
    let buffers = buffers_of(arguments)?;
    // Locking in the order of the handles keeps two launches from waiting for each other.
    let (mut inputs, mut outputs) = (BTreeMap::new(), Vec::new());
    for (&id, (kind, buffer)) in &buffers {
        if *kind == INPUT {
            inputs.insert(id, shared(buffer));
        } else {
            outputs.push((id, exclusive(buffer)));
        }
    }
    let mut outputs: BTreeMap<_, _> = outputs.iter_mut().map(|(id, buffer)| (*id, &mut **buffer)).collect();
    let borrow = |&Argument { kind, data, size, buffer }: &Argument| {
        Ok(match kind {
            INPUT => LockedArgument::Input(&inputs[&buffer.id]),
            OUTPUT => LockedArgument::Output(outputs.remove(&buffer.id).expect("an output is passed once")),
            // SAFETY: the caller's promise.
            _ => LockedArgument::Value(unsafe { array(data.cast(), size, "data")?.as_ref() }),
        })
    };
    launch(arguments.iter().map(borrow).collect::<Result<_>>()?)
}

/// Each distinct buffer by its handle, after the kind of argument that it is.
type Buffers = BTreeMap<u64, (u32, Arc<RwLock<Buffer<u8>>>)>;

fn buffers_of(arguments: &[Argument]) -> Result<Buffers> {
    let mut buffers = Buffers::new();
    for (index, argument) in arguments.iter().enumerate().filter(|(_, argument)| argument.kind != VALUE) {
        let located = |failure: CallError| CallError {
            message: format!("`arguments[{index}]`: {}", failure.message),
            ..failure
        };
        if !matches!(argument.kind, INPUT | OUTPUT) {
            return Err(located(CallError::invalid("it was not made by a `lanework_argument_` function")));
        }
        let earlier =
            buffers.insert(argument.buffer.id, (argument.kind, argument.buffer.get().map_err(located)?));
        if earlier.is_some_and(|(kind, _)| kind == OUTPUT || argument.kind == OUTPUT) {
            return Err(located(CallError::invalid(
                "a buffer that is an output must not be another argument too",
            )));
        }
    }
    Ok(buffers)
}
