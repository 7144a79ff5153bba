//! Contexts, ordering and error paths, against the fake driver.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use lanework_backend::{Address, Cache, Command, Device, Error, Kernel, Launch, NoCache, Rates, Stream};
use lanework_cuda::{CudaDevice, current_context, ordinal_at};
use lanework_fake_driver::{self as fake, status};
use lanework_ir::{Builder, Module};

fn device_in_new_context() -> (CudaDevice, *mut c_void) {
    let context = fake::create_context(0);
    // SAFETY: fake contexts are never destroyed.
    (unsafe { CudaDevice::borrow(context) }.unwrap(), context)
}

fn empty_kernel(name: &str) -> Arc<Module> {
    let mut module = Module::default();
    module.add_function(Builder::new(name, &[]).finish(&[]));
    Arc::new(module)
}

fn launch<'a>(kernel: &'a dyn Kernel, parameters: &'a [u8]) -> Launch<'a> {
    Launch { kernel, grid: [2, 1, 1], block: [32, 1, 1], shared_bytes: 0, parameters }
}

fn submit(stream: &dyn Stream, command: Command<'_>) -> Result<(), Error> {
    // SAFETY: the fake driver checks every address before it uses it.
    unsafe { stream.submit(&command) }
}

fn upload(device: &dyn Device, stream: &dyn Stream, data: &[u8]) -> Address {
    let address = device.allocate(data.len()).unwrap();
    // SAFETY: both ranges have this length.
    unsafe { stream.upload(address, data.as_ptr(), data.len()) }.unwrap();
    address
}

fn download(stream: &dyn Stream, address: Address, length: usize) -> Vec<u8> {
    let mut data = vec![0; length];
    // SAFETY: the vector has this length, and is left alone until the stream is idle.
    unsafe { stream.download(data.as_mut_ptr(), address, length) }.unwrap();
    stream.synchronize().unwrap();
    data
}

/// Makes, uses and drops one of everything.
fn use_everything(device: &dyn Device) {
    let (stream, event) = (device.create_stream(i32::MAX).unwrap(), device.create_event(true).unwrap());
    let kernel = device.compile(&empty_kernel("idle"), &NoCache).unwrap();
    let (address, pinned) = (upload(device, &*stream, &[1; 10]), device.allocate_host(8).unwrap());
    let steps = [Command::Zero { to: address, bytes: 2 }, Command::Launch(launch(&*kernel, &[0; 56]))];
    let graph = device.create_graph(&steps).unwrap().unwrap();
    // SAFETY: the graph's memory is alive.
    unsafe { stream.replay(&*graph) }.unwrap();
    stream.record(&*event).unwrap();
    assert_eq!(download(&*stream, address, 4), [0, 0, 1, 1]);
    assert!(event.is_complete().unwrap());
    // SAFETY: the stream is idle.
    unsafe {
        device.free(address, 10);
        device.free_host(pinned);
    }
}

#[test]
fn any_thread_may_call_and_keeps_its_own_context() {
    let (device, context) = device_in_new_context();
    fake::with_current(fake::create_context(1), || use_everything(&device));
    fake::with_current(context, || use_everything(&device));
    let elsewhere = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        use_everything(&device);
        drop(device);
        assert!(current_context().unwrap().is_null());
    });
    elsewhere.unwrap().join().unwrap();
    assert_eq!((fake::live_objects(context), fake::launches(context).len()), (0, 3));
}

#[test]
fn a_stream_sees_another_ones_work_only_after_waiting() {
    let (device, _) = device_in_new_context();
    let [writer, reader] = [(); 2].map(|()| device.create_stream(0).unwrap());
    let (address, event) = (upload(&device, &*writer, &[1, 2, 3]), device.create_event(false).unwrap());
    writer.record(&*event).unwrap();
    assert_eq!(download(&*reader, address, 3), [0, 0, 0]);
    reader.wait(&*event).unwrap();
    assert_eq!(download(&*reader, address, 3), [1, 2, 3]);
}

#[test]
fn what_is_borrowed_is_checked_and_never_destroyed() {
    let (device, context) = device_in_new_context();
    let (sibling, other_gpu) = (fake::create_context(0), fake::create_context(1));
    // SAFETY: each handle is null, special, or a live stream.
    let borrow =
        |stream| unsafe { device.borrow_stream(stream) }.map(drop).map_err(|error| error.to_string());
    assert_eq!((borrow(fake::create_stream(context)), borrow(std::ptr::null_mut())), (Ok(()), Ok(())));
    assert!(borrow(fake::create_stream(sibling)).unwrap_err().contains("belongs to the context"));
    assert!(borrow(std::ptr::without_provenance_mut(2)).unwrap_err().contains("per-thread"));
    assert_eq!(fake::live_objects(context), 1);

    let problem = |address, bytes| device.check_range(address, bytes).unwrap_err().to_string();
    let ours = fake::allocate(context, 100);
    assert_eq!(device.check_range(ours + 40, 60), Ok(()));
    assert!(
        problem(ours + 40, 61)
            .ends_with("has 60 bytes before the end of its allocation, and 61 were asked for")
    );
    assert!(problem(fake::allocate(sibling, 8), 8).contains("belongs to the context"));
    assert!(problem(fake::allocate(other_gpu, 8), 8).ends_with("is memory of cuda:1, not of cuda:0"));
    assert!(problem(0, 8).ends_with("is null"));
    // SAFETY: null is allowed.
    assert!(matches!(unsafe { CudaDevice::borrow(std::ptr::null_mut()) }, Err(Error::Invalid(_))));
}

#[test]
fn a_lost_context_fails_every_call_and_drops_quietly() {
    let (device, _) = device_in_new_context();
    fake::define_kernel("crash", |_| status::ILLEGAL_ADDRESS);
    let (stream, event) = (device.create_stream(0).unwrap(), device.create_event(false).unwrap());
    let kernel = device.compile(&empty_kernel("crash"), &NoCache).unwrap();
    submit(&*stream, Command::Launch(launch(&*kernel, &[0; 56]))).unwrap();
    stream.record(&*event).unwrap();
    let lost = Error::Lost("an illegal memory access was encountered (FAKE_ERROR, 700)".into());
    assert_eq!(event.is_complete(), Err(lost.clone()));
    assert_eq!(device.allocate(8), Err(lost.clone()));
    assert_eq!(device.compile(&empty_kernel("late"), &NoCache).err(), Some(lost));
    assert!(current_context().unwrap().is_null());
}

#[test]
fn a_code_is_fatal_if_it_is_known_to_be_or_if_it_sticks() {
    let (device, _) = device_in_new_context();
    let is_fatal = |code| {
        fake::fail_next("cuMemAlloc_v2", code);
        matches!(device.allocate(8), Err(Error::Lost(_)))
    };
    assert_eq!([226, 721, 810, 911, 720, 999].map(is_fatal), [true, true, true, true, false, false]);

    fake::define_kernel("novel", |_| 777);
    let (stream, kernel) =
        (device.create_stream(0).unwrap(), device.compile(&empty_kernel("novel"), &NoCache).unwrap());
    submit(&*stream, Command::Launch(launch(&*kernel, &[0; 56]))).unwrap();
    assert!(matches!(stream.synchronize(), Err(Error::Lost(_))));
}

#[test]
fn an_address_tells_its_gpu_with_none_opened() {
    let (first, second) = (fake::create_context(0), fake::create_context(1));
    let addresses = [fake::allocate(first, 8), fake::allocate(second, 8), 0];
    assert_eq!(addresses.map(ordinal_at), [Ok(0), Ok(1), Ok(0)]);
    assert_eq!(fake::with_current(second, || addresses.map(ordinal_at)), [Ok(0), Ok(1), Ok(1)]);
    assert_eq!(fake::opened_devices(), []);
}

#[test]
fn mapped_host_memory_is_reachable_within_its_length() {
    let ((device, _), (sibling, _)) = (device_in_new_context(), device_in_new_context());
    let pinned = sibling.allocate_host(64).unwrap().address;
    assert_eq!(device.check_reachable(pinned + 8, 56), Ok(()));
    assert!(device.check_reachable(pinned + 8, 57).unwrap_err().to_string().contains("has 56 bytes"));
    assert!(device.check_reachable(sibling.allocate(8).unwrap(), 8).is_err());
    assert!(device.check_range(pinned, 8).unwrap_err().to_string().contains("page-locked"));
}

#[test]
fn a_failure_half_way_leaks_nothing() {
    let (device, context) = device_in_new_context();
    fake::fail_next("cuFuncSetAttribute", status::INVALID_VALUE);
    let error = device.compile(&empty_kernel("idle"), &NoCache).err().unwrap();
    assert_eq!(error.to_string(), "`cuFuncSetAttribute` failed: the fake driver refused (FAKE_ERROR, 1)");
    fake::fail_next("cuMemHostGetDevicePointer_v2", status::INVALID_VALUE);
    assert!(device.allocate_host(8).is_err());
    fake::fail_next("cuGraphInstantiateWithFlags", status::OUT_OF_MEMORY);
    assert_eq!(device.create_graph(&[]).err(), Some(Error::OutOfMemory));
    let too_new = device.load_ptx(".version 99.0", &NoCache).err().unwrap().to_string();
    assert!(too_new.contains("newer than this driver, which is for CUDA 12.1"), "{too_new}");
    assert_eq!(fake::live_objects(context), 0);
    assert!(lanework_cuda::open(2).err().unwrap().to_string().contains("the driver finds 2"));
}

#[derive(Default)]
struct MemoryCache(Mutex<HashMap<Vec<u8>, Vec<u8>>>);

impl Cache for MemoryCache {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(&key.concat()).cloned()
    }

    fn put(&self, key: &[&[u8]], product: &[u8]) {
        self.0.lock().unwrap().insert(key.concat(), product.to_vec());
    }
}

#[test]
fn cached_code_is_used_unless_the_driver_refuses_it() {
    let ((device, _), cache) = (device_in_new_context(), MemoryCache::default());
    let load = || device.load_ptx(".version 7.0", &cache).unwrap().image().to_vec();
    let replace =
        |product: &[u8]| cache.0.lock().unwrap().values_mut().for_each(|kept| *kept = product.to_vec());
    let compiled = load();
    replace(b".version 6.0");
    assert_eq!(load(), b".version 6.0");
    replace(b"from another driver");
    assert_eq!(load(), compiled);
}

#[test]
fn the_rates_come_from_the_drivers_attributes() {
    assert_eq!(device_in_new_context().0.info().rates, Rates::H100);
}
