//! The functions of `cuda.h`. Their outputs are references here, which is the same to a C caller.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use lanework_cuda::driver::sys::{
    self, CopyNode, Handle, KernelNode, MemsetNode, Status, device_attribute, function_attribute,
    pointer_attribute, status,
};

use crate::Launch;
use crate::state::{DriverState, FAILURE, MEMORY_BYTES, Object, Outcome, STACK, Stream, StreamWork, state};

/// No real driver has an odd version.
pub const VERSION: u32 = 12_011;
const DEVICES: c_int = 2;
const NEWEST_PTX: f32 = 8.1;

/// A C string. Only the driver's caller makes one, and vouches for it.
#[repr(transparent)]
struct Text(*const c_char);

/// Bytes of the caller's, which it vouches for as it does for a [`Text`].
#[repr(transparent)]
struct Place(*mut c_void);

impl Text {
    fn read(&self) -> String {
        // SAFETY: see the type.
        unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned()
    }
}

impl Place {
    fn read<T: Copy>(&self, count: usize) -> Vec<T> {
        // SAFETY: see the type.
        unsafe { std::slice::from_raw_parts(self.0.cast(), count) }.to_vec()
    }

    fn write<T>(&self, value: T) {
        // SAFETY: see the type.
        unsafe { self.0.cast::<T>().write_unaligned(value) }
    }
}

fn serve(name: &str, body: impl FnOnce(&mut DriverState) -> Outcome) -> Status {
    if let Some((_, code)) = FAILURE.get().filter(|&(failing, _)| failing == name) {
        FAILURE.set(None);
        return code;
    }
    body(&mut state()).err().unwrap_or(status::SUCCESS)
}

macro_rules! exports {
    ($state:ident; $($name:ident($($argument:tt: $ty:ty),*) => $body:expr;)*) => {
        pub fn resolve(name: &str) -> Option<*const c_void> {
            $(if name == stringify!($name) {
                #[unsafe(export_name = stringify!($name))]
                extern "system" fn exported($($argument: $ty),*) -> Status {
                    serve(stringify!($name), |#[allow(unused_variables, reason = "some need no state")] $state| {
                        $body;
                        Ok(())
                    })
                }
                return Some(exported as *const c_void);
            })*
            None
        }
    };
}

exports! { s;
    cuInit(_: c_uint) => {};
    cuDriverGetVersion(version: &mut u32) => *version = VERSION;
    cuGetErrorName(_: Status, name: &mut *const c_char) => *name = c"FAKE_ERROR".as_ptr();
    cuGetErrorString(code: Status, text: &mut *const c_char) => *text = describe(code).as_ptr();
    cuDeviceGetCount(count: &mut c_int) => *count = DEVICES;
    cuDeviceGet(device: &mut c_int, ordinal: c_int) => *device = ordinal;
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int) => *uuid = [device as u8 + 1; 16];
    cuDeviceGetName(name: Place, _: c_int, _: c_int) => name.write(*b"Fake GPU\0");
    cuDeviceGetAttribute(value: &mut c_int, attribute: c_int, _: c_int) => *value = of_device(attribute)?;
    cuDeviceTotalMem_v2(bytes: &mut usize, _: c_int) => *bytes = MEMORY_BYTES;
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int) => {
        *context = s.primaries.get(&device).copied().unwrap_or_else(|| s.create_context(device));
        s.primaries.insert(device, *context)
    };
    cuDevicePrimaryCtxRelease_v2(device: c_int) => s.primaries.get(&device).ok_or(status::INVALID_CONTEXT)?;
    cuCtxGetCurrent(context: &mut Handle) => *context = STACK.with_borrow(|stack| stack.last().copied()).unwrap_or_default();
    cuCtxPushCurrent_v2(context: Handle) => STACK.with_borrow_mut(|stack| stack.push(context));
    cuCtxPopCurrent_v2(context: &mut Handle) => *context = STACK.with_borrow_mut(Vec::pop).ok_or(status::INVALID_CONTEXT)?;
    cuCtxGetDevice(device: &mut c_int) => *device = s.context(s.current()?).device;
    cuCtxSynchronize() => {
        let context = s.current()?;
        let streams: Vec<_> = s.objects.iter().filter_map(|(&handle, object)| match object {
            (owner, Object::Stream(_) | Object::LegacyStream(_)) if *owner == context => Some(handle),
            _ => None,
        }).collect();
        streams.into_iter().try_for_each(|stream| s.enqueue(stream, []).and_then(|end| s.reach(end)))?
    };
    cuCtxGetStreamPriorityRange(least: &mut c_int, greatest: &mut c_int) => (*least, *greatest) = (0, -5);

    cuMemAlloc_v2(address: &mut u64, bytes: usize) => *address = s.allocate(s.current()?, bytes, false)?;
    cuMemHostAlloc(address: &mut u64, bytes: usize, _: c_uint) => *address = s.allocate(s.current()?, bytes, true)?;
    cuMemHostGetDevicePointer_v2(address: &mut u64, host: u64, _: c_uint) => *address = host;
    cuMemFree_v2(address: u64) => s.free(address)?;
    cuMemFreeHost(address: u64) => s.free(address)?;
    cuMemGetInfo_v2(free: &mut usize, total: &mut usize) => (*free, *total) = s.current().map(|_| (MEMORY_BYTES, MEMORY_BYTES))?;
    cuPointerGetAttributes(count: c_uint, names: Place, places: Place, address: u64) => {
        for (name, place) in names.read(count as usize).into_iter().zip(places.read(count as usize)) {
            of_pointer(s, address, name, &Place(place));
        }
    };
    cuMemcpyHtoDAsync_v2(to: u64, from: Place, bytes: usize, stream: Handle) => {
        let work = match s.holder(from.0 as u64, bytes) {
            Some(_) => StreamWork::Copy { to, from: from.0 as u64, bytes },
            None => StreamWork::Write { to, data: from.read(bytes) },
        };
        s.enqueue(stream, [work])?
    };
    cuMemcpyDtoHAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) => {
        let pinned = s.holder(to, bytes).is_some();
        s.enqueue(stream, [if pinned { StreamWork::Copy { to, from, bytes } } else { StreamWork::Read { to, from, bytes } }])?
    };
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) => s.enqueue(stream, [StreamWork::Copy { to, from, bytes }])?;
    cuMemcpyPeerAsync(to: u64, _: Handle, from: u64, _: Handle, bytes: usize, stream: Handle) => {
        s.enqueue(stream, [StreamWork::Copy { to, from, bytes }])?
    };
    cuMemsetD8Async(to: u64, byte: u8, bytes: usize, stream: Handle) => s.enqueue(stream, [StreamWork::Write { to, data: vec![byte; bytes] }])?;

    cuStreamCreateWithPriority(stream: &mut Handle, flags: c_uint, priority: c_int) => {
        if flags != sys::STREAM_NON_BLOCKING || !(-5..=0).contains(&priority) {
            return Err(status::INVALID_VALUE);
        }
        *stream = s.create(s.current()?, Object::Stream(Stream::default()))
    };
    cuStreamDestroy_v2(stream: Handle) => s.destroy(stream)?;
    cuStreamGetCtx(stream: Handle, context: &mut Handle) => {
        *context = if stream.0.is_null() { s.current()? } else { s.objects.get(&stream).ok_or(status::INVALID_HANDLE)?.0 }
    };
    cuStreamIsCapturing(_: Handle, status: &mut c_int) => *status = 0;
    cuThreadExchangeStreamCaptureMode(mode: &mut c_int) => *mode = 0;
    cuStreamSynchronize(stream: Handle) => s.enqueue(stream, []).and_then(|end| s.reach(end))?;
    cuStreamWaitEvent(stream: Handle, event: Handle, _: c_uint) => {
        let Some(&(_, Object::Event(mark))) = s.objects.get(&event) else { return Err(status::INVALID_HANDLE) };
        s.enqueue(stream, mark.map(StreamWork::Wait))?
    };
    cuEventCreate(event: &mut Handle, _: c_uint) => *event = s.create(s.current()?, Object::Event(None));
    cuEventDestroy_v2(event: Handle) => s.destroy(event)?;
    cuEventRecord(event: Handle, stream: Handle) => *s.object(event)? = Object::Event(Some(s.enqueue(stream, [])?));
    cuEventQuery(event: Handle) => wait_for(s, event)?;
    cuEventSynchronize(event: Handle) => wait_for(s, event)?;
    cuEventElapsedTime(milliseconds: &mut f32, _: Handle, _: Handle) => *milliseconds = 1.0;

    cuLinkCreate_v2(_: c_uint, _: Place, _: Place, link: &mut Handle) => *link = s.create(s.current()?, Object::Code(String::new()));
    cuLinkAddData_v2(link: Handle, _: c_int, ptx: Text, _: usize, _: Text, _: c_uint, _: Place, _: Place) => {
        *s.object(link)? = code(&ptx)?
    };
    cuLinkComplete(link: Handle, image: &mut *const u8, bytes: &mut usize) => {
        let Object::Code(ptx) = s.object(link)? else { return Err(status::INVALID_HANDLE) };
        (*image, *bytes) = (ptx.as_ptr(), ptx.len())
    };
    cuLinkDestroy(link: Handle) => s.destroy(link)?;
    cuModuleLoadDataEx(module: &mut Handle, image: Text, _: c_uint, _: Place, _: Place) => *module = load(s, &image)?;
    cuLibraryLoadData(
        library: &mut Handle, image: Text, _: Place, _: Place, _: c_uint, _: Place, _: Place, _: c_uint
    ) => *library = load(s, &image)?;
    cuLibraryGetModule(module: &mut Handle, library: Handle) => *module = s.object(library).map(|_| library)?;
    cuLibraryUnload(library: Handle) => s.destroy(library)?;
    cuModuleUnload(module: Handle) => s.destroy(module)?;
    cuModuleGetFunction(function: &mut Handle, module: Handle, name: Text) => {
        let Object::Code(ptx) = s.object(module)? else { return Err(status::INVALID_HANDLE) };
        ptx.find(&format!(".entry {}(", name.read())).ok_or(status::NOT_FOUND)?;
        *function = s.create(s.current()?, Object::Function(name.read()))
    };
    cuFuncGetAttribute(value: &mut c_int, attribute: c_int, function: Handle) => {
        s.object(function)?;
        *value = match attribute {
            function_attribute::MAX_THREADS_PER_BLOCK => 1024,
            function_attribute::NUM_REGS => 32,
            _ => 0,
        }
    };
    cuFuncSetAttribute(function: Handle, _: c_int, _: c_int) => s.object(function)?;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut c_int, _: Handle, threads: c_int, _: usize) => {
        *blocks = (2048 / threads.max(1)).min(32)
    };
    cuLaunchKernel(
        function: Handle, x: c_uint, y: c_uint, z: c_uint, bx: c_uint, by: c_uint, bz: c_uint, shared_bytes: c_uint,
        stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
    ) => {
        let node = KernelNode { function, grid: [x, y, z], block: [bx, by, bz], shared_bytes, parameters, extra };
        launch(s, &node).and_then(|work| s.enqueue(stream, [work]))?
    };

    cuGraphCreate(graph: &mut Handle, _: c_uint) => *graph = s.create(s.current()?, Object::Graph(Vec::new()));
    cuGraphDestroy(graph: Handle) => s.destroy(graph)?;
    cuGraphExecDestroy(graph: Handle) => s.destroy(graph)?;
    cuGraphAddKernelNode(node: &mut usize, graph: Handle, after: Option<&usize>, _: usize, kernel: &KernelNode) => {
        *node = launch(s, kernel).and_then(|work| append(s, graph, after, work))?
    };
    cuGraphAddMemcpyNode(node: &mut usize, graph: Handle, after: Option<&usize>, _: usize, copy: &CopyNode, _: Handle) => {
        *node = append(s, graph, after, StreamWork::Copy { to: copy.to.device, from: copy.from.device, bytes: copy.extent[0] })?
    };
    cuGraphAddMemsetNode(node: &mut usize, graph: Handle, after: Option<&usize>, _: usize, set: &MemsetNode, _: Handle) => {
        *node = append(s, graph, after, StreamWork::Write { to: set.to, data: vec![set.value as u8; set.width] })?
    };
    cuGraphInstantiateWithFlags(executable: &mut Handle, graph: Handle, _: u64) => {
        let copy = Object::Graph(steps(s, graph)?.clone());
        *executable = s.create(s.current()?, copy)
    };
    cuGraphExecKernelNodeSetParams(graph: Handle, node: usize, kernel: &KernelNode) => steps(s, graph)?[node - 1] = launch(s, kernel)?;
    cuGraphLaunch(graph: Handle, stream: Handle) => steps(s, graph).cloned().and_then(|work| s.enqueue(stream, work))?;
}

fn describe(code: Status) -> &'static CStr {
    match code {
        status::ILLEGAL_ADDRESS => c"an illegal memory access was encountered",
        status::INVALID_CONTEXT => c"invalid device context",
        _ => c"the fake driver refused",
    }
}

fn of_device(attribute: c_int) -> Outcome<c_int> {
    use device_attribute::*;
    let blocks = MAX_BLOCK_DIM.into_iter().zip([1024, 1024, 64]);
    let grids = MAX_GRID_DIM.into_iter().zip([c_int::MAX, 65_535, 65_535]);
    let others = [
        (MAX_THREADS_PER_BLOCK, 1024),
        (WARP_SIZE, 32),
        (MAX_REGISTERS_PER_BLOCK, 65_536),
        (MULTIPROCESSOR_COUNT, 132),
        (MAX_THREADS_PER_MULTIPROCESSOR, 2048),
        (COMPUTE_CAPABILITY_MAJOR, 9),
        (COMPUTE_CAPABILITY_MINOR, 0),
        (MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10),
        (MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10),
        (MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
        (MAX_REGISTERS_PER_MULTIPROCESSOR, 65_536),
        (CLOCK_RATE, 1_980_000),
        (MEMORY_CLOCK_RATE, 2_619_000),
        (GLOBAL_MEMORY_BUS_WIDTH, 5120),
        (SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 2),
    ];
    blocks
        .chain(grids)
        .chain(others)
        .find(|pair| pair.0 == attribute)
        .map(|pair| pair.1)
        .ok_or(status::INVALID_VALUE)
}

fn of_pointer(state: &mut DriverState, address: u64, attribute: c_int, place: &Place) {
    let Some((start, found)) = state.holder(address, 1) else { return };
    let context = found.context;
    match attribute {
        pointer_attribute::CONTEXT => place.write(context),
        pointer_attribute::MEMORY_TYPE if found.on_host => place.write(sys::MEMORYTYPE_HOST),
        pointer_attribute::MEMORY_TYPE => place.write(sys::MEMORYTYPE_DEVICE),
        pointer_attribute::DEVICE_POINTER => place.write(address),
        pointer_attribute::RANGE_START_ADDR => place.write(start),
        pointer_attribute::RANGE_SIZE => place.write(found.layout.size()),
        pointer_attribute::DEVICE_ORDINAL => place.write(state.context(context).device),
        _ => {}
    }
}

fn wait_for(state: &mut DriverState, event: Handle) -> Outcome {
    let Object::Event(mark) = *state.object(event)? else { return Err(status::INVALID_HANDLE) };
    mark.map_or(Ok(()), |mark| state.reach(mark))
}

fn code(ptx: &Text) -> Outcome<Object> {
    let ptx = ptx.read();
    let version = ptx.split_whitespace().skip_while(|&word| word != ".version").nth(1);
    match version.and_then(|version| version.parse::<f32>().ok()) {
        None => Err(status::INVALID_PTX),
        Some(version) if version > NEWEST_PTX => Err(status::UNSUPPORTED_PTX_VERSION),
        Some(_) => Ok(Object::Code(ptx)),
    }
}

fn load(state: &mut DriverState, image: &Text) -> Outcome<Handle> {
    let module = state.create(state.current()?, code(image)?);
    let context = state.context(state.current()?);
    context.loads += 1;
    context.loaded.iter_mut().for_each(|loaded| loaded.push(image.read()));
    Ok(module)
}

/// Only a packed block can be read: nothing here knows the sizes that `kernelParams` points to.
fn launch(state: &mut DriverState, node: &KernelNode) -> Outcome<StreamWork> {
    let Object::Function(entry) = state.object(node.function)? else { return Err(status::INVALID_HANDLE) };
    if node.grid.contains(&0) || !(1..=1024).contains(&node.block.iter().product::<u32>()) {
        return Err(status::INVALID_VALUE);
    }
    let mut parameters = Vec::new();
    if !node.extra.is_null() {
        let extra = Place(node.extra.cast()).read::<*mut c_void>(5);
        parameters = Place(extra[1]).read(Place(extra[3]).read(1)[0]);
    }
    let KernelNode { grid, block, shared_bytes, .. } = *node;
    Ok(StreamWork::Launch(Launch { entry: entry.clone(), grid, block, shared_bytes, parameters }))
}

fn steps(state: &mut DriverState, graph: Handle) -> Outcome<&mut Vec<StreamWork>> {
    let Object::Graph(steps) = state.object(graph)? else { return Err(status::INVALID_HANDLE) };
    Ok(steps)
}

/// A node is its position from 1. One that does not follow the last could run at any time, so is refused.
fn append(state: &mut DriverState, graph: Handle, after: Option<&usize>, work: StreamWork) -> Outcome<usize> {
    let steps = steps(state, graph)?;
    if after.copied().unwrap_or(0) != steps.len() {
        return Err(status::INVALID_VALUE);
    }
    steps.push(work);
    Ok(steps.len())
}
