use lanework::prelude::*;
use lanework::{ErrorKind, cuda};
use lanework_fake_driver as fake;

use crate::{device_in_new_context, word};

#[kernel]
fn scale(small: u8, _nothing: (), factor: f64, values: &mut [f64]) {
    values[grid::index()] *= factor + small as f64;
}

#[test]
fn a_host_gets_its_context_back_as_it_was() {
    let context = fake::create_context(0);
    let (memory, raw_stream) = (fake::allocate(context, 24) as *mut f64, fake::create_stream(context));
    fake::with_current(context, || {
        // SAFETY: the context, the stream and the three values outlive this closure.
        let (stream, mut values) = unsafe {
            let device = cuda::adopt_current_context().unwrap();
            (cuda::adopt_stream(&device, raw_stream).unwrap(), Buffer::adopt(&device, memory, 3).unwrap())
        };
        assert_eq!(cuda::context(stream.device()).unwrap(), context);
        assert_eq!(cuda::stream(&stream).unwrap(), raw_stream);
        stream.copy(&stream.upload(&[1.0, 2.0, 3.0]).unwrap(), &mut values).unwrap();
        scale::launch(&stream, 3, 0, (), 2.0, &mut values).unwrap();
    });
    assert_eq!(fake::launches(context).len(), 1, "the drops waited for the work");
    assert_eq!(fake::live_objects(context), 2, "only the host's own memory and stream are left");
    // SAFETY: the fake device's memory is the host's, and is still allocated.
    assert_eq!(unsafe { memory.cast::<[f64; 3]>().read() }, [1.0, 2.0, 3.0]);
}

#[test]
fn bad_pointers_are_refused() {
    let (device, context) = device_in_new_context();
    let problem = |device: &Device, address: u64, len| {
        // SAFETY: nothing is adopted, since each is refused.
        let error = unsafe { Buffer::adopt(device, address as *mut f32, len) }.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        error.to_string()
    };
    let (memory, on_host) = (fake::allocate(context, 12), [0f32; 3]);
    assert!(problem(&device, memory, 4).contains("has 12 bytes before the end of its allocation, and 16"));
    assert!(problem(&device, memory + 2, 1).contains("not aligned to 4 bytes"));
    assert!(problem(&device, memory, usize::MAX).contains("no memory holds"));
    assert!(problem(&device, on_host.as_ptr() as u64, 3).contains("not device memory"));
    assert!(problem(&device, fake::allocate(fake::create_context(1), 12), 3).contains("memory of cuda:1"));
    assert!(problem(&Device::cpu().unwrap(), 0, 3).contains("is null"));
    // SAFETY: an empty buffer needs no memory, and this thread has no context.
    unsafe {
        assert!(Buffer::<f32>::adopt(&device, std::ptr::null_mut(), 0).unwrap().is_empty());
        assert!(cuda::adopt_current_context().unwrap_err().to_string().contains("no current CUDA context"));
    }
}

#[test]
fn the_cpu_device_adopts_host_memory_and_has_no_handles() {
    let (device, mut values) = (Device::cpu().unwrap(), [1.0, 2.0, 3.0]);
    // SAFETY: the array outlives the buffer, and is not used meanwhile.
    let mut buffer = unsafe { Buffer::adopt(&device, values.as_mut_ptr(), 3) }.unwrap();
    scale::launch(&device, 3, 1, (), 1.0, &mut buffer).unwrap();
    drop(buffer);
    assert_eq!(values, [2.0, 4.0, 6.0]);
    assert_eq!(cuda::context(&device).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_pointer_is_given_only_once_its_data_has_arrived() {
    let (device, _) = device_in_new_context();
    let buffer = device.stream().unwrap().upload(&[4u32, 5, 6]).unwrap();
    let pointer = cuda::pointer(&buffer.slice(1..).unwrap()).unwrap();
    // SAFETY: the fake device's memory is the host's, and the buffer is alive.
    assert_eq!(unsafe { pointer.read() }, 5);
}

#[test]
fn a_pack_has_the_documented_layout_and_keeps_its_buffers() {
    let (device, _) = device_in_new_context();
    let mut values = device.zeros::<f64>(1000).unwrap();
    let address = cuda::pointer_mut(&mut values).unwrap() as u64;
    let pack = |shape: Shape, values: &mut Buffer<f64>| {
        cuda::Parameters::new(&device, shape, scale::bind(7, (), 0.5, values))
    };
    assert!(pack(Shape::new(0), &mut values).unwrap_err().to_string().contains("no threads"));
    let parameters = Box::new(pack(Shape::new(1000).block(64), &mut values).unwrap());
    drop(values);
    assert!(device.memory().unwrap().used >= 8000);

    let bytes = parameters.bytes();
    assert_eq!((parameters.grid(), parameters.block(), bytes.len()), ([16, 1, 1], [64, 1, 1], 88));
    assert_eq!(
        (bytes[0], [8, 16, 24, 32].map(|at| word(bytes, at))),
        (7, [0.5f64.to_bits(), address, 1000, 1000])
    );
    // SAFETY: the entry has five parameters.
    let pointers = unsafe { std::slice::from_raw_parts(parameters.kernel_params(), 5) };
    assert_eq!(
        pointers.iter().map(|pointer| pointer.addr() - bytes.as_ptr().addr()).collect::<Vec<_>>(),
        [0, 8, 16, 24, 32]
    );
    assert_eq!(scale::kernel().ptx().unwrap().matches("\t.param ").count(), 5);
}

#[test]
fn lent_memory_is_ordered_with_its_owners_stream_and_never_waited_for() {
    use lanework::__private::{dynamic, lend};

    let (device, context) = device_in_new_context();
    let (memory, theirs) = (fake::allocate(context, 3), fake::create_stream(context));
    // SAFETY: fake streams and memory are never freed, and the fake device's memory is the host's.
    unsafe {
        let ours = cuda::adopt_stream(&device, std::ptr::null_mut()).unwrap();
        let source = ours.upload(&[1u8, 2, 3]).unwrap();
        let contents = || (memory as *const [u8; 3]).read_volatile();
        ours.copy(&source, &mut lend(&device, memory, 3)).unwrap();
        dynamic::order_streams(&device, std::ptr::null_mut(), theirs).unwrap();
        assert_ne!(contents(), [1, 2, 3], "nothing has waited yet");
        cuda::adopt_stream(&device, theirs).unwrap().synchronize().unwrap();
        assert_eq!(contents(), [1, 2, 3]);
        ours.zero(&mut lend(&device, memory, 3)).unwrap();
        dynamic::synchronize_context(&device).unwrap();
        assert_eq!(contents(), [0; 3]);
    }
}
