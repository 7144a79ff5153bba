//! Correct use.

use std::{ffi::CStr, ptr::null, thread};

use lanework::prelude::*;
use lanework_capi::{Shape, *};

use crate::{Host, assert_holds, made, read, succeeds};

#[test]
fn a_buffer_may_be_two_inputs_and_be_read_in_part() {
    let host = Host::open(c"cpu");
    let [a, _, c] = host.operands();
    succeeds(host.saxpy(3, [a, a, c]));
    let mut tail = [0.0; 2];
    succeeds(read(c, 4, &mut tail));
    assert_eq!(tail, [6.0, 9.0]);
}

#[test]
fn handles_may_be_released_in_any_order() {
    let host = Host::open(c"cpu");
    let [a, b, c] = host.operands();
    succeeds(lanework_device_release(host.device));
    succeeds(host.saxpy(3, [a, b, c]));
    succeeds(lanework_kernel_release(host.kernel));
    succeeds(lanework_stream_release(host.stream));
    succeeds(lanework_buffer_release(a));
    assert_holds(c, &[6.0, 9.0, 12.0]);
}

#[test]
fn empty_buffers_and_launches_work() {
    let host = Host::open(c"cpu");
    let [a, b, c] = [(); 3].map(|()| host.upload(&[]));
    // SAFETY: no byte is read.
    succeeds(unsafe { lanework_buffer_write(a, 0, null(), 0) });
    succeeds(host.saxpy(0, [a, b, c]));
    succeeds(lanework_stream_synchronize(host.stream));
}

#[test]
fn the_shape_reaches_the_kernel() {
    #[kernel]
    fn describe(out: &mut [f32]) {
        let ((width, height), (across, down)) = (grid::size_xy(), block::size_xy());
        if grid::index_xy() == (0, 0) {
            let shared = block::dynamic_shared::<u8>();
            let sizes = [width, height, across, down, shared.len()];
            for k in 0..5 {
                out[k] = sizes[k] as f32;
            }
        }
    }
    let host = Host::open(c"cpu").with(describe::kernel());
    let out = host.upload(&[0.0; 5]);
    let shape =
        Shape { dimensions: 2, threads: [10, 7, 0], block: [4, 2, 0], shared_bytes: 48, ..crate::line(0) };
    succeeds(host.launch(shape, &[lanework_argument_output(out)]));
    assert_holds(out, &[10.0, 7.0, 4.0, 2.0, 48.0]);
}

#[test]
fn a_description_is_cut_to_fit() {
    let (device, mut text, mut needed) = (Host::open(c"cpu").device, [1u8; 5], 0);
    // SAFETY: the pointer covers more than that size.
    succeeds(unsafe { lanework_device_describe(device, text.as_mut_ptr().cast(), 4, &mut needed) });
    assert_eq!(needed, Device::cpu().unwrap().to_string().len() + 1);
    assert_eq!(&text, b"cpu\0\x01");
    // SAFETY: the version is a static C string.
    assert_eq!(unsafe { CStr::from_ptr(lanework_version()) }.to_str(), Ok(env!("CARGO_PKG_VERSION")));
}

/// Each thread reads what the other writes, so locking in the order of the arguments would deadlock.
#[test]
fn threads_share_buffers() {
    #[kernel]
    fn count(_other: &[f32], own: &mut [f32]) {
        own[0] += 1.0;
    }
    let host = Host::open(c"cpu").with(count::kernel());
    let [a, b] = [(); 2].map(|()| host.upload(&[0.0]));
    thread::scope(|scope| {
        for (other, own) in [(a, b), (b, a), (a, b), (b, a)] {
            scope.spawn(move || {
                // SAFETY: the pointer comes from a reference.
                let stream = made(|out| unsafe { lanework_stream_create(host.device, out) });
                let host = Host { stream, ..host };
                for _ in 0..500 {
                    succeeds(host.launch(
                        crate::line(1),
                        &[lanework_argument_input(other), lanework_argument_output(own)],
                    ));
                }
            });
        }
    });
    assert_holds(a, &[1000.0]);
    assert_holds(b, &[1000.0]);
}

#[test]
fn host_memory_is_adopted_by_the_cpu_device() {
    let host = Host::open(c"cpu");
    let ([a, b, _], mut result) = (host.operands(), [0f32; 4]);
    let start = result.as_mut_ptr().cast::<u8>();
    // SAFETY: both ranges lie in `result`, which is left alone until their handles are released.
    let adopt =
        |offset| made(|out| unsafe { lanework_buffer_adopt(host.device, start.add(offset).cast(), 12, out) });
    let misaligned = adopt(1);
    crate::fails(host.saxpy(3, [a, b, misaligned]), Status::InvalidArgument, "aligned to 4");
    succeeds(lanework_buffer_release(misaligned));
    let c = adopt(0);
    succeeds(host.saxpy(3, [a, b, c]));
    succeeds(lanework_buffer_release(c));
    assert_eq!(result, [6.0, 9.0, 12.0, 0.0]);
}
