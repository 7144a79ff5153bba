use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use lanework::prelude::*;
use lanework::{FaultKind, Stream, cuda};
use lanework_cuda::driver::Driver;
use lanework_cuda::driver::sys::Handle;

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
struct Pair {
    a: u64,
    b: u64,
}

#[kernel]
fn total(first: u8, pair: Pair, last: u8, out: &mut [u64]) {
    out[grid::index()] = first as u64 + pair.a + pair.b + last as u64;
}

fn launch_raw(stream: &Stream, parameters: &cuda::Parameters) {
    let (driver, function) = (&Driver::get().unwrap().functions, Handle(parameters.function()));
    let ([x, y, z], [bx, by, bz], shared) =
        (parameters.grid(), parameters.block(), parameters.shared_bytes());
    let (context, raw) =
        (Handle(cuda::context(stream.device()).unwrap()), Handle(cuda::stream(stream).unwrap()));
    // SAFETY: the handles and the pack outlive the launch, which has run before this returns.
    let statuses = unsafe {
        [
            (driver.cuCtxPushCurrent_v2)(context),
            (driver.cuLaunchKernel)(
                function,
                x,
                y,
                z,
                bx,
                by,
                bz,
                shared,
                raw,
                parameters.kernel_params(),
                null_mut(),
            ),
            (driver.cuCtxPopCurrent_v2)(&mut Handle::default()),
        ]
    };
    assert_eq!(statuses, [0; 3]);
    stream.synchronize().unwrap();
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_takes_a_pack_and_its_fault_is_reported() {
    let device = Device::cuda(0).unwrap();
    let (stream, mut out) = (device.stream().unwrap(), device.zeros::<u64>(1).unwrap());
    let pack = |threads: usize, out: &mut Buffer<u64>| {
        cuda::Parameters::new(&device, threads, total::bind(1, Pair { a: 2, b: 3 }, 4, out)).unwrap()
    };
    let fitting = pack(1, &mut out);
    assert_eq!(fitting.function(), cuda::function(&total::kernel().compile(&device).unwrap()).unwrap());
    launch_raw(&stream, &fitting);
    fitting.check().unwrap();
    assert_eq!(out.to_vec().unwrap(), [10]);

    let too_many = pack(2, &mut out);
    launch_raw(&stream, &too_many);
    let error = too_many.check().unwrap_err();
    assert!(matches!(error.fault().unwrap().kind, FaultKind::Index { index: 1, length: 1, .. }), "{error}");
    assert_eq!(out.to_vec().unwrap_err().fault(), error.fault());
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_works_in_a_context_that_the_host_created() {
    type Create = unsafe extern "system" fn(*mut *mut c_void, c_uint, c_int) -> c_int;
    type Destroy = unsafe extern "system" fn(*mut c_void) -> c_int;
    let (primary, driver) = (Device::cuda(0).unwrap(), &Driver::get().unwrap().functions);
    let (mut context, mut memory) = (null_mut(), 0);
    // SAFETY: the signatures are those of `cuda.h`, and the context is destroyed after all that is made in it.
    unsafe {
        let library =
            libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }).unwrap();
        assert_eq!(library.get::<Create>(b"cuCtxCreate_v2").unwrap()(&mut context, 0, 0), 0);
        assert_eq!((driver.cuMemAlloc_v2)(&mut memory, 16), 0);
        assert_eq!(primary.upload(&[1.0f32; 10]).unwrap().to_vec().unwrap(), [1.0; 10]);
        let refused = Buffer::adopt(&primary, memory as *mut u64, 2).unwrap_err().to_string();
        assert!(refused.contains("belongs to the context"), "{refused}");
        assert_eq!(lanework_cuda::current_context(), Ok(context));

        let device = cuda::adopt_current_context().unwrap();
        assert!(
            Buffer::adopt(&device, memory as *mut u64, 3).unwrap_err().to_string().contains("has 16 bytes")
        );
        let (legacy, mut out) = (
            cuda::adopt_stream(&device, null_mut()).unwrap(),
            Buffer::adopt(&device, memory as *mut u64, 2).unwrap(),
        );
        let elsewhere = move || {
            total::launch(&legacy, 2, 1, Pair { a: 2, b: 3 }, 4, &mut out).unwrap();
            assert_eq!(out.to_vec().unwrap(), [10, 10]);
            drop(device);
        };
        std::thread::spawn(elsewhere).join().unwrap();
        assert_eq!((driver.cuMemFree_v2)(memory), 0);
        assert_eq!(library.get::<Destroy>(b"cuCtxDestroy_v2").unwrap()(context), 0);
    }
}
