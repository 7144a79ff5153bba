//! Loading and launching kernels.

use std::{
    collections::BTreeMap,
    ffi::c_void,
    sync::{Arc, RwLock},
};

use lanework::{__private as runtime, Buffer, Kernel};

use crate::{
    BufferHandle, DeviceHandle, KernelHandle, Status, StreamHandle,
    buffer::{exclusive, shared},
    pointer::{array, non_null, produce},
    status::{Failure, Result, guard},
};

/// The threads of a launch.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    /// How many entries of the two arrays count: 1, 2 or 3.
    pub dimensions: usize,
    /// Threads in the whole launch, not blocks.
    pub threads: [usize; 3],
    /// Threads in a block; all zero to let Lanework choose.
    pub block: [usize; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: usize,
}

impl Shape {
    fn checked(self) -> Result<lanework::Shape> {
        let Self { dimensions: dimensions @ 1..=3, threads, block, shared_bytes } = self else {
            return Err(Failure::invalid(format!(
                "a shape has 1, 2 or 3 dimensions, not {}",
                self.dimensions
            )));
        };
        if threads[dimensions..].iter().chain(&block[dimensions..]).any(|&size| size > 1) {
            return Err(Failure::invalid(format!("the shape has sizes past its {dimensions} dimensions")));
        }
        let padded =
            |sizes: [usize; 3]| [0, 1, 2].map(|axis| if axis < dimensions { sizes[axis] } else { 1 });
        let shape = lanework::Shape::new(padded(threads)).shared_bytes(shared_bytes);
        Ok(if block[..dimensions].iter().all(|&size| size == 0) { shape } else { shape.block(padded(block)) })
    }
}

const VALUE: u32 = 1;
const INPUT: u32 = 2;
const OUTPUT: u32 = 3;

/// An argument of a kernel. Its fields are opaque: `lanework_value`, `lanework_input` and `lanework_output` make one.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    kind: u32,
    data: *const c_void,
    size: usize,
    buffer: BufferHandle,
}

/// An argument that is passed by value: `size` bytes at `data`, which `lanework_launch` copies.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_value(data: *const c_void, size: usize) -> Argument {
    Argument { kind: VALUE, data, size, buffer: BufferHandle::default() }
}

/// A buffer for a `&[T]` parameter.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_input(buffer: BufferHandle) -> Argument {
    Argument { kind: INPUT, data: std::ptr::null(), size: 0, buffer }
}

/// A buffer for a `&mut [T]` parameter, which the kernel may read too.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_output(buffer: BufferHandle) -> Argument {
    Argument { kind: OUTPUT, ..lanework_input(buffer) }
}

/// Compiles for `device` the text that `Kernel::save` wrote in Rust.
///
/// # Safety
/// `saved` holds `size` bytes, and `out` may be written. A kernel is code: damage is detected, but forgery is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_kernel_load(
    device: DeviceHandle,
    saved: *const c_void,
    size: usize,
    out: *mut KernelHandle,
) -> Status {
    let load = || {
        let (device, saved) = (device.get()?, array(saved.cast(), size, "saved")?);
        // SAFETY: the caller's promise.
        let kernel = unsafe { Kernel::load(saved.as_ref()) }?;
        Ok(KernelHandle::new(kernel.compile(&device)?))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, load) })
}

/// Releases the handle. Launches that are queued still run.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_kernel_release(kernel: KernelHandle) -> Status {
    kernel.release()
}

/// Queues a kernel. The number of arguments is checked, and each one's kind, size, alignment and device. A buffer's
/// length is its size over that of the kernel's element.
///
/// # Safety
/// `shape` may be read, `arguments` holds `count` of them, and the bytes of each value may be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_launch(
    kernel: KernelHandle,
    stream: StreamHandle,
    shape: *const Shape,
    arguments: *const Argument,
    count: usize,
) -> Status {
    guard(|| {
        let (kernel, stream) = (kernel.get()?, stream.get()?);
        let (shape, arguments) = (non_null(shape, "shape")?, array(arguments, count, "arguments")?);
        // SAFETY: the caller's promise.
        let (shape, arguments) = unsafe { (shape.read().checked()?, arguments.as_ref()) };

        let buffers = buffers_of(arguments)?;
        // Locking in the order of the handles keeps two launches from waiting for each other.
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (&id, (kind, buffer)) in &buffers {
            if *kind == INPUT {
                inputs.push((id, shared(buffer)))
            } else {
                outputs.push((id, exclusive(buffer)))
            }
        }
        let inputs = inputs.iter().map(|(id, buffer)| (*id, runtime::read(&**buffer)));
        let outputs = outputs.iter_mut().map(|(id, buffer)| (*id, runtime::write(&mut **buffer)));
        let borrowed: BTreeMap<_, _> = inputs.chain(outputs).collect();

        let convert = |argument: &Argument| {
            if argument.kind != VALUE {
                return Ok(borrowed[&argument.buffer.id]);
            }
            let bytes = array(argument.data.cast(), argument.size, "data")?;
            // SAFETY: the caller's promise.
            Ok(runtime::Argument::bytes(unsafe { bytes.as_ref() }))
        };
        let arguments = arguments.iter().map(convert).collect::<Result<Vec<_>>>()?;
        Ok(kernel.launch_with(&*stream, shape, &arguments)?)
    })
}

/// Each distinct buffer by its handle, after the kind of argument that it is.
type Buffers = BTreeMap<u64, (u32, Arc<RwLock<Buffer<u8>>>)>;

fn buffers_of(arguments: &[Argument]) -> Result<Buffers> {
    let mut buffers = Buffers::new();
    for (index, argument) in arguments.iter().enumerate().filter(|(_, argument)| argument.kind != VALUE) {
        let located = |failure: Failure| Failure {
            message: format!("argument {index}: {}", failure.message),
            ..failure
        };
        if !matches!(argument.kind, INPUT | OUTPUT) {
            return Err(located(Failure::invalid(
                "it was not made by lanework_value, lanework_input or lanework_output",
            )));
        }
        let earlier =
            buffers.insert(argument.buffer.id, (argument.kind, argument.buffer.get().map_err(located)?));
        if earlier.is_some_and(|(kind, _)| kind == OUTPUT || argument.kind == OUTPUT) {
            return Err(located(Failure::invalid(
                "a buffer that is an output must not be another argument too",
            )));
        }
    }
    Ok(buffers)
}
