//! Each mistake gives a status and a message that names its cause.

use std::ptr::{null, null_mut};

use lanework_capi::{Status::*, *};

use crate::{Host, assert_holds, fails, line, message, read, saxpy, succeeds, value};

#[test]
fn null_stale_and_mistaken_handles() {
    let host = Host::open(c"cpu");
    let [a, b, c] = host.operands();
    fails(lanework_stream_synchronize(StreamHandle::default()), InvalidHandle, "the stream handle is null");
    fails(lanework_stream_synchronize(StreamHandle { id: a.id }), InvalidHandle, "never named a stream");
    succeeds(lanework_buffer_release(b));
    host.upload(&[0.0; 3]);
    fails(lanework_buffer_release(b), InvalidHandle, "was released");
    fails(host.saxpy(3, [a, b, c]), InvalidHandle, "`arguments[2]`: the buffer handle");
    succeeds(lanework_kernel_release(host.kernel));
    fails(host.saxpy(3, [a, a, c]), InvalidHandle, "the kernel handle");
}

#[test]
fn null_pointers() {
    let host = Host::open(c"cpu");
    let [a, b, c] = host.operands();
    // SAFETY: each pointer is null, which is refused, or comes from a reference.
    unsafe {
        fails(lanework_device_open(null(), null_mut()), InvalidArgument, "`out` is null");
        fails(
            lanework_device_describe(host.device, null_mut(), 9, null_mut()),
            InvalidArgument,
            "`text` is null",
        );
        fails(lanework_buffer_write(a, 0, null(), 4), InvalidArgument, "`data` is null");
        fails(lanework_buffer_read(a, 0, null_mut(), 4), InvalidArgument, "`data` is null");
        fails(
            lanework_kernel_load(host.device, null(), 9, &mut KernelHandle::default()),
            InvalidArgument,
            "`saved`",
        );
        fails(
            lanework_kernel_launch(host.kernel, host.stream, null(), null(), 0),
            InvalidArgument,
            "`shape` is null",
        );
        fails(
            lanework_kernel_launch(host.kernel, host.stream, &line(1), null(), 4),
            InvalidArgument,
            "`arguments` is null",
        );
    }
    let arguments = [
        lanework_argument_value(null(), 4),
        lanework_argument_input(a),
        lanework_argument_input(b),
        lanework_argument_output(c),
    ];
    fails(host.launch(line(3), &arguments), InvalidArgument, "`data` is null");
}

#[test]
fn a_failed_call_gives_a_null_handle() {
    let (mut device, mut buffer) = (DeviceHandle { id: 7 }, BufferHandle { id: 7 });
    // SAFETY: the pointers come from references.
    unsafe {
        fails(lanework_device_open(c"gpu\xff".as_ptr(), &mut device), InvalidArgument, "no device is called");
        fails(lanework_device_open(c"cuda:999".as_ptr(), &mut device), Unavailable, "");
        fails(lanework_buffer_create(Host::open(c"cpu").device, 1 << 60, &mut buffer), OutOfMemory, "memory");
    }
    assert_eq!((device.id, buffer.id), (0, 0));
}

#[test]
fn copies_out_of_range() {
    let buffer = Host::open(c"cpu").upload(&[1.0; 3]);
    fails(read(buffer, 8, &mut [0.0; 2]), InvalidArgument, "8..16");
    fails(read(buffer, usize::MAX, &mut [0.0]), InvalidArgument, "does not fit");
    // SAFETY: a negative size, as C would pass it, is refused before anything is read.
    fails(
        unsafe { lanework_buffer_write(buffer, 0, c"".as_ptr().cast(), usize::MAX) },
        InvalidArgument,
        "cannot have",
    );
}

#[test]
fn wrong_arguments_queue_nothing() {
    let host = Host::open(c"cpu");
    let [a, b, c] = host.operands();
    let right =
        [value(&2f32), lanework_argument_input(a), lanework_argument_input(b), lanework_argument_output(c)];
    // SAFETY: zeros are a valid `Argument`, and what C gives one that is left out of an initialiser.
    let unset = unsafe { std::mem::zeroed() };
    for (index, wrong, cause) in [
        (0, value(&2f64), "`alpha` of kernel `saxpy` is a value of 4 bytes"),
        (0, lanework_argument_input(a), "was given a buffer"),
        (1, value(&0u64), "`a` of kernel `saxpy` is a buffer"),
        (2, lanework_argument_input(c), "must not be another argument"),
        (3, lanework_argument_input(c), "may only be read"),
        (3, unset, "`arguments[3]`: it was not made by"),
    ] {
        let mut arguments = right;
        arguments[index] = wrong;
        fails(host.launch(line(3), &arguments), InvalidArgument, cause);
    }
    fails(host.launch(line(3), &right[..3]), InvalidArgument, "takes 4 arguments");
    fails(host.launch(Shape { dimensions: 0, ..line(3) }, &right), InvalidArgument, "not 0");
    fails(
        host.launch(Shape { threads: [3, 2, 0], ..line(3) }, &right),
        InvalidArgument,
        "past its 1 dimensions",
    );
    fails(host.launch(Shape { block: [4096, 0, 0], ..line(3) }, &right), Limit, "4096");
    assert_holds(c, &[0.0; 3]);
}

#[test]
fn a_newer_programs_shape_works_unless_it_sets_newer_fields() {
    #[repr(C)]
    struct Newer(Shape, usize);

    let host = Host::open(c"cpu");
    let [a, b, c] = host.operands();
    let arguments =
        [value(&2f32), lanework_argument_input(a), lanework_argument_input(b), lanework_argument_output(c)];
    let launch = |added| {
        let shape = Newer(Shape { struct_size: size_of::<Newer>(), ..line(3) }, added);
        // SAFETY: the pointers come from references, and the shape is as large as it says.
        unsafe {
            lanework_kernel_launch(host.kernel, host.stream, (&raw const shape).cast(), arguments.as_ptr(), 4)
        }
    };
    fails(launch(1), Unsupported, "does not have");
    fails(
        host.launch(Shape { struct_size: 0, ..line(3) }, &arguments),
        InvalidArgument,
        "LANEWORK_SHAPE_INIT",
    );
    succeeds(launch(0));
    assert_holds(c, &[6.0, 9.0, 12.0]);
}

#[test]
fn a_fault_is_reported_and_the_device_goes_on() {
    let host = Host::open(c"cpu");
    let operands = host.operands();
    succeeds(host.saxpy(4, operands));
    fails(lanework_stream_synchronize(host.stream), Fault, "index 3 is out of bounds for `a`");
    fails(read(operands[2], 0, &mut [0.0]), Fault, "capi/main.rs:");
    succeeds(host.saxpy(3, operands));
    assert_holds(operands[2], &[6.0, 9.0, 12.0]);
}

#[test]
fn damaged_kernels_are_refused_and_resaved_ones_are_not() {
    let (host, saved) = (Host::open(c"cpu"), saxpy::kernel().save().unwrap());
    let load = |text: &str| host.load(text.as_bytes(), &mut KernelHandle::default());
    fails(load(""), InvalidArgument, "not a saved kernel");
    fails(load(&saved[..saved.len() / 2]), InvalidArgument, "checksum");
    fails(load(&saved.replacen("version 2", "version 3", 1)), InvalidArgument, "version 3");
    succeeds(load(&format!("\u{feff}{}\0", saved.replace('\n', "\r\n"))));
}

#[test]
fn each_thread_has_its_own_message() {
    fails(lanework_kernel_release(KernelHandle::default()), InvalidHandle, "kernel");
    let other = std::thread::spawn(|| {
        assert_eq!(message(), "");
        fails(lanework_device_release(DeviceHandle::default()), InvalidHandle, "device");
    });
    other.join().unwrap();
    assert_eq!(message(), "the kernel handle is null");
}
