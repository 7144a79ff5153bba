//! The C interface: called directly, and from C programs that are built against an installed copy.

mod builder;
mod calls;
mod cuda;
mod derivatives;
mod errors;
mod functions;
mod header;
#[cfg(target_os = "linux")]
mod installed;
mod math;
mod regions;
mod solvers;
mod whole;

use std::ffi::CStr;

use lanework::prelude::*;
use lanework_capi::{Shape, *};

#[kernel]
fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    c[i] = alpha * a[i] + b[i];
}

/// Makes a test of each function for the CPU device, and one for CUDA.
macro_rules! on_each_device {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn on_the_cpu() {
                super::$name(crate::Host::open(c"cpu"));
            }

            #[test]
            #[ignore = "needs a CUDA device"]
            fn on_cuda() {
                super::$name(crate::Host::open(c"cuda"));
            }
        }
    )*};
}
use on_each_device;

fn message() -> String {
    // SAFETY: the message is a C string that lasts until this thread's next failure.
    unsafe { CStr::from_ptr(lanework_error_message()) }.to_str().unwrap().to_owned()
}

#[track_caller]
fn succeeds(status: Status) {
    assert_eq!(status, Status::Ok, "{}", message());
}

#[track_caller]
fn fails(status: Status, expected: Status, cause: &str) {
    assert!(status == expected && message().contains(cause), "{status:?}: {}", message());
}

/// The handle that a function writes.
#[track_caller]
fn made<H: Default>(make: impl FnOnce(&mut H) -> Status) -> H {
    let mut handle = H::default();
    succeeds(make(&mut handle));
    handle
}

fn line(threads: usize) -> Shape {
    Shape {
        struct_size: size_of::<Shape>(),
        dimensions: 1,
        threads: [threads, 0, 0],
        block: [0; 3],
        shared_bytes: 0,
    }
}

fn value<T>(value: &'static T) -> Argument {
    lanework_argument_value(std::ptr::from_ref(value).cast(), size_of::<T>())
}

/// A device with a stream, and `saxpy` loaded.
#[derive(Clone, Copy)]
struct Host {
    device: DeviceHandle,
    stream: StreamHandle,
    kernel: KernelHandle,
}

impl Host {
    fn open(name: &CStr) -> Self {
        // SAFETY: both pointers come from references.
        Self::on(made(|out| unsafe { lanework_device_open(name.as_ptr(), out) }))
    }

    fn on(device: DeviceHandle) -> Self {
        // SAFETY: the pointer comes from a reference.
        let stream = made(|out| unsafe { lanework_stream_create(device, out) });
        let host = Self { device, stream, kernel: KernelHandle::default() };
        host.with(saxpy::kernel())
    }

    fn with(self, kernel: &lanework::Kernel) -> Self {
        Self { kernel: made(|out| self.load(kernel.save().unwrap().as_bytes(), out)), ..self }
    }

    fn load(self, saved: &[u8], out: &mut KernelHandle) -> Status {
        // SAFETY: the pointers come from references, and the tests forge no checksum.
        unsafe { lanework_kernel_load(self.device, saved.as_ptr().cast(), saved.len(), out) }
    }

    fn upload(self, data: &[f32]) -> BufferHandle {
        self.upload_any(data)
    }

    fn upload_any<T>(self, data: &[T]) -> BufferHandle {
        // SAFETY: the pointers come from references.
        unsafe {
            let buffer = made(|out| lanework_buffer_create(self.device, size_of_val(data), out));
            succeeds(lanework_buffer_write(buffer, 0, data.as_ptr().cast(), size_of_val(data)));
            buffer
        }
    }

    fn launch(self, shape: Shape, arguments: &[Argument]) -> Status {
        // SAFETY: the pointers come from references, and `value` takes only static data.
        unsafe {
            lanework_kernel_launch(self.kernel, self.stream, &shape, arguments.as_ptr(), arguments.len())
        }
    }

    fn saxpy(self, threads: usize, [a, b, c]: [BufferHandle; 3]) -> Status {
        self.launch(
            line(threads),
            &[
                value(&2f32),
                lanework_argument_input(a),
                lanework_argument_input(b),
                lanework_argument_output(c),
            ],
        )
    }

    fn operands(self) -> [BufferHandle; 3] {
        [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [0.0; 3]].map(|data| self.upload(&data))
    }
}

fn read(buffer: BufferHandle, offset: usize, out: &mut [f32]) -> Status {
    // SAFETY: the pointer comes from a slice of that size.
    unsafe { lanework_buffer_read(buffer, offset, out.as_mut_ptr().cast(), size_of_val(out)) }
}

#[track_caller]
fn assert_holds(buffer: BufferHandle, expected: &[f32]) {
    let mut found = vec![f32::NAN; expected.len()];
    succeeds(read(buffer, 0, &mut found));
    assert_eq!(found, expected);
}
