//! The fake driver's contexts, memory and queues.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lanework_cuda::driver::sys::{Handle, Status, status};

use crate::{Behaviour, Launch};

pub const MEMORY_BYTES: usize = 1 << 30;

pub type Outcome<T = ()> = Result<T, Status>;

thread_local! {
    pub static STACK: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
    pub static FAILURE: Cell<Option<(&'static str, Status)>> = const { Cell::new(None) };
}

pub fn state() -> MutexGuard<'static, DriverState> {
    static STATE: LazyLock<Mutex<DriverState>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub struct DriverState {
    handles: usize,
    contexts: HashMap<Handle, FakeContext>,
    pub primaries: BTreeMap<i32, Handle>,
    /// Each object, after its context.
    pub objects: HashMap<Handle, (Handle, Object)>,
    pub allocations: BTreeMap<u64, FakeAllocation>,
    pub behaviours: HashMap<String, Behaviour>,
}

#[derive(Default)]
pub struct FakeContext {
    pub device: i32,
    pub launches: Vec<Launch>,
    pub loads: usize,
    /// The PTX of each load, while someone listens.
    pub loaded: Option<Vec<String>>,
    lost: Option<Status>,
}

pub struct FakeAllocation {
    pub context: Handle,
    pub layout: Layout,
    pub on_host: bool,
}

pub enum Object {
    /// The stream that the null handle stands for, which has its context's handle.
    LegacyStream(Stream),
    Stream(Stream),
    /// A stream that still has to run its work.
    DestroyedStream(Stream),
    Event(Option<Mark>),
    /// PTX, which also stands in for machine code.
    Code(String),
    Function(String),
    Graph(Vec<StreamWork>),
}

#[derive(Default)]
pub struct Stream {
    queue: VecDeque<StreamWork>,
    done: usize,
}

/// A stream, and how many pieces of its work come before this point.
pub type Mark = (Handle, usize);

#[derive(Clone)]
pub enum StreamWork {
    Copy { to: u64, from: u64, bytes: usize },
    Write { to: u64, data: Vec<u8> },
    Read { to: u64, from: u64, bytes: usize },
    Launch(Launch),
    Wait(Mark),
}

impl DriverState {
    fn new_handle(&mut self) -> Handle {
        self.handles += 1;
        Handle(std::ptr::without_provenance_mut(16 * self.handles))
    }

    pub fn create_context(&mut self, device: i32) -> Handle {
        let handle = self.new_handle();
        self.contexts.insert(handle, FakeContext { device, ..FakeContext::default() });
        self.objects.insert(handle, (handle, Object::LegacyStream(Stream::default())));
        handle
    }

    pub fn context(&mut self, handle: Handle) -> &mut FakeContext {
        self.contexts.get_mut(&handle).expect("the context exists")
    }

    /// The thread's context, if it has one that is not lost.
    pub fn current(&self) -> Outcome<Handle> {
        let handle = STACK.with_borrow(|stack| stack.last().copied()).ok_or(status::INVALID_CONTEXT)?;
        self.contexts.get(&handle).ok_or(status::INVALID_CONTEXT)?.lost.map_or(Ok(handle), Err)
    }

    pub fn create(&mut self, context: Handle, object: Object) -> Handle {
        let handle = self.new_handle();
        self.objects.insert(handle, (context, object));
        handle
    }

    /// An object of the current context.
    pub fn object(&mut self, handle: Handle) -> Outcome<&mut Object> {
        let current = self.current()?;
        match self.objects.get_mut(&handle) {
            Some((context, object)) if *context == current => Ok(object),
            Some(_) => Err(status::INVALID_CONTEXT),
            None => Err(status::INVALID_HANDLE),
        }
    }

    pub fn destroy(&mut self, handle: Handle) -> Outcome {
        match self.object(handle)? {
            object @ Object::Stream(_) => {
                if let Object::Stream(stream) = std::mem::replace(object, Object::Event(None)) {
                    *object = Object::DestroyedStream(stream);
                }
            }
            _ => _ = self.objects.remove(&handle),
        }
        Ok(())
    }

    pub fn live_objects(&self, context: Handle) -> usize {
        let counts = |object: &Object| {
            !matches!(object, Object::LegacyStream(_) | Object::DestroyedStream(_) | Object::Function(_))
        };
        let objects = self.objects.values().filter(|(owner, object)| *owner == context && counts(object));
        objects.count() + self.allocations.values().filter(|allocation| allocation.context == context).count()
    }

    pub fn allocate(&mut self, context: Handle, bytes: usize, on_host: bool) -> Outcome<u64> {
        if bytes > MEMORY_BYTES {
            return Err(status::OUT_OF_MEMORY);
        }
        let layout =
            Layout::from_size_align(bytes, 256).ok().filter(|_| bytes > 0).ok_or(status::INVALID_VALUE)?;
        // SAFETY: the size is not zero.
        let address = unsafe { alloc_zeroed(layout) } as u64;
        self.allocations.insert(address, FakeAllocation { context, layout, on_host });
        Ok(address)
    }

    pub fn free(&mut self, address: u64) -> Outcome {
        let current = self.current()?;
        self.allocations
            .get(&address)
            .filter(|found| found.context == current)
            .ok_or(status::INVALID_VALUE)?;
        let layout = self.allocations.remove(&address).ok_or(status::INVALID_VALUE)?.layout;
        // SAFETY: `allocate` made it with this layout.
        unsafe { dealloc(address as *mut u8, layout) };
        Ok(())
    }

    /// The allocation that holds a range, after its start.
    pub fn holder(&self, address: u64, bytes: usize) -> Option<(u64, &FakeAllocation)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address + bytes as u64 <= start + allocation.layout.size() as u64).then_some((start, allocation))
    }

    /// The end of a stream's queue, after `work` has joined it.
    pub fn enqueue(&mut self, stream: Handle, work: impl IntoIterator<Item = StreamWork>) -> Outcome<Mark> {
        let handle = if stream.0.is_null() { self.current()? } else { stream };
        let (Object::Stream(stream) | Object::LegacyStream(stream)) = self.object(handle)? else {
            return Err(status::INVALID_HANDLE);
        };
        stream.queue.extend(work);
        Ok((handle, stream.done + stream.queue.len()))
    }

    /// Runs the work before a mark, and only such other work as that waits for.
    pub fn reach(&mut self, mark: Mark) -> Outcome {
        let mut goals = vec![mark];
        while let Some(&(handle, position)) = goals.last() {
            let (context, stream) = self.stream(handle);
            let next = stream.queue.front().filter(|_| stream.done < position).cloned();
            match next {
                None => _ = goals.pop(),
                Some(StreamWork::Wait((other, goal))) if self.stream(other).1.done < goal => {
                    goals.push((other, goal))
                }
                Some(work) => {
                    let (_, stream) = self.stream(handle);
                    stream.queue.pop_front();
                    stream.done += 1;
                    if self.context(context).lost.is_none() {
                        self.context(context).lost = self.run(context, work).err();
                    }
                }
            }
        }
        self.current().map(drop)
    }

    fn stream(&mut self, handle: Handle) -> (Handle, &mut Stream) {
        match self.objects.get_mut(&handle) {
            Some((
                context,
                Object::Stream(stream) | Object::LegacyStream(stream) | Object::DestroyedStream(stream),
            )) => (*context, stream),
            _ => unreachable!("a mark names a stream, and streams are kept"),
        }
    }

    fn run(&mut self, context: Handle, work: StreamWork) -> Outcome {
        let live =
            |address, bytes| self.holder(address, bytes).map(|_| address).ok_or(status::ILLEGAL_ADDRESS);
        let (to, from, bytes) = match work {
            StreamWork::Copy { to, from, bytes } => (live(to, bytes)?, live(from, bytes)?, bytes),
            StreamWork::Write { to, ref data } => (live(to, data.len())?, data.as_ptr() as u64, data.len()),
            StreamWork::Read { to, from, bytes } => (to, live(from, bytes)?, bytes),
            StreamWork::Wait(_) => return Ok(()),
            StreamWork::Launch(launch) => {
                let code = self
                    .behaviours
                    .get(&launch.entry)
                    .map_or(status::SUCCESS, |behaviour| behaviour(&launch));
                self.context(context).launches.push(launch);
                return if code == status::SUCCESS { Ok(()) } else { Err(code) };
            }
        };
        // SAFETY: device ranges are live, and the driver's caller vouches for ordinary host memory.
        unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) };
        Ok(())
    }
}
