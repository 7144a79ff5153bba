//! The interface on a GPU.

use lanework::{Device, cuda};
use lanework_capi::*;

use crate::{Host, assert_holds, fails, made, succeeds};

#[test]
#[ignore = "needs a CUDA device"]
fn a_function_with_a_unit_runs_by_each_plan() {
    crate::functions::check_each_plan(c"cuda");
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_saved_kernel_runs() {
    let host = Host::open(c"cuda");
    let operands = host.operands();
    succeeds(host.saxpy(3, operands));
    assert_holds(operands[2], &[6.0, 9.0, 12.0]);
}

#[test]
#[ignore = "needs a CUDA device"]
fn what_is_adopted_is_used_and_left_intact() {
    let owner = Device::cuda(0).unwrap();
    let (stream, mut result) = (owner.stream().unwrap(), owner.zeros::<f32>(3).unwrap());
    let (context, raw_stream) = (cuda::context(&owner).unwrap(), cuda::stream(&stream).unwrap());
    let pointer = cuda::pointer_mut(&mut result).unwrap();
    // SAFETY: all three outlive their handles, and the host pointer is refused.
    let (host, c) = unsafe {
        let device = made(|out| lanework_cuda_adopt_context(context, out));
        let on_host =
            lanework_buffer_adopt(device, [0f32; 3].as_mut_ptr().cast(), 12, &mut BufferHandle::default());
        fails(on_host, Status::InvalidArgument, "host");
        let stream = made(|out| lanework_cuda_adopt_stream(device, raw_stream, out));
        (
            Host { stream, ..Host::on(device) },
            made(|out| lanework_buffer_adopt(device, pointer.cast(), 12, out)),
        )
    };
    let [a, b, _] = host.operands();
    succeeds(host.saxpy(3, [a, b, c]));
    succeeds(lanework_buffer_release(c));
    succeeds(lanework_stream_release(host.stream));
    succeeds(lanework_device_release(host.device));
    stream.synchronize().unwrap();
    assert_eq!(result.to_vec().unwrap(), [6.0, 9.0, 12.0]);
}
