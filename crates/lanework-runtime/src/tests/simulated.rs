//! A device that queues like a GPU and computes on the CPU.
//!
//! Work runs as late as the waits allow, or early by the throw of a seeded die. Work that overtakes earlier work on
//! the same bytes is an offence, and so is freeing what is in use, or not freeing it at all.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use lanework_backend::{
    self as backend, Address, Cache, Command, DeviceInfo, Error, HostMemory, KernelFacts, Launch,
    LaunchContext, ParameterKind, ParameterLayout, Result,
};
use lanework_ir::Module;

use super::heap::Uncounted;

pub struct Simulated {
    cpu: Arc<dyn backend::Device>,
    info: DeviceInfo,
    machine: Arc<Shared>,
}

struct Shared(Mutex<Machine>);

pub struct Machine {
    cpu: Arc<dyn backend::Stream>,
    dice: Option<fastrand::Rng>,
    /// For each stream, the jobs that have run and those that have not.
    streams: Vec<(usize, VecDeque<QueuedJob>)>,
    jobs: u64,
    allocated: HashMap<Address, (usize, bool)>,
    offences: Vec<String>,
    /// Bytes of device memory. A launch needs its local memory to be free.
    pub capacity: usize,
    /// Further bytes, which the device keeps for itself until it is trimmed.
    pub kept: usize,
    pub lost: bool,
    /// While this holds, asking about an event makes no progress.
    pub stalled: bool,
    pub compiles: usize,
    pub events_recorded: usize,
    /// What compiled kernels claim to need.
    pub facts: Option<KernelFacts>,
}

#[derive(Clone)]
struct QueuedJob {
    number: u64,
    action: QueuedAction,
    /// Each range, and whether it is written.
    ranges: Vec<(Range<Address>, bool)>,
}

#[derive(Clone)]
enum QueuedAction {
    Wait(Point),
    Launch {
        kernel: Arc<dyn backend::Kernel>,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        parameters: Vec<u8>,
    },
    Copy {
        to: Address,
        from: Address,
        bytes: usize,
    },
    Write {
        to: Address,
        data: Vec<u8>,
    },
}

/// A stream, and a count of its jobs.
type Point = (usize, usize);

struct Stream(Arc<Shared>, usize);
struct Event(Arc<Shared>, Mutex<Point>);
struct Graph(Vec<QueuedJob>);
struct Kernel {
    cpu: Arc<dyn backend::Kernel>,
    module: Arc<Module>,
    facts: KernelFacts,
}

fn ours<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().unwrap()
}

fn overlap(a: &Range<Address>, b: &Range<Address>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn bytes_at(address: Address, bytes: usize) -> Range<Address> {
    address..address + bytes as u64
}

impl Simulated {
    /// Runs `scenario` on a new device, and checks that it did no wrong. With the seed 0 nothing runs early.
    pub fn check(
        seed: u64,
        scenario: impl FnOnce(&crate::Device, &Self) -> crate::Result<()>,
    ) -> crate::Result<()> {
        let cpu = lanework_cpu::open().unwrap();
        let machine = Machine {
            cpu: cpu.create_stream(0).unwrap(),
            dice: (seed != 0).then(|| fastrand::Rng::with_seed(seed)),
            streams: Vec::new(),
            jobs: 0,
            allocated: HashMap::new(),
            offences: Vec::new(),
            capacity: 1 << 30,
            kept: 0,
            lost: false,
            stalled: false,
            compiles: 0,
            events_recorded: 0,
            facts: None,
        };
        let mut info = DeviceInfo { name: "simulated".into(), synchronous: false, ..cpu.info().clone() };
        let limits = &mut info.limits;
        (limits.multiprocessors, limits.multiprocessor_threads, limits.block_registers) = (132, 2048, 65536);
        (limits.block, limits.grid) = ([1024, 1024, 64], [i32::MAX as u32, 65535, 65535]);
        let simulated = Arc::new(Self { cpu, info, machine: Arc::new(Shared(Mutex::new(machine))) });
        scenario(&crate::Device::from_backend(simulated.clone())?, &simulated)?;
        let machine = simulated.machine();
        assert_eq!(machine.offences, [""; 0]);
        assert!(machine.lost || machine.allocated.is_empty(), "leaked {:?}", machine.allocated);
        Ok(())
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.0.lock().unwrap()
    }
}

impl Shared {
    fn alive(&self) -> Result<MutexGuard<'_, Machine>> {
        let machine = self.0.lock().unwrap();
        if machine.lost { Err(Error::Lost("an illegal memory access".into())) } else { Ok(machine) }
    }
}

impl QueuedJob {
    fn new(action: QueuedAction, ranges: Vec<(Range<Address>, bool)>) -> Self {
        Self { number: 0, action, ranges }
    }

    fn of(command: &Command<'_>) -> Self {
        match *command {
            Command::Copy { to, from, bytes } => Self::new(
                QueuedAction::Copy { to, from, bytes },
                vec![(bytes_at(to, bytes), true), (bytes_at(from, bytes), false)],
            ),
            Command::Zero { to, bytes } => Self::write(to, vec![0; bytes]),
            Command::Launch(Launch { kernel, grid, block, shared_bytes, parameters }) => {
                let Kernel { cpu, module, .. } = ours(kernel);
                let context = LaunchContext::read(parameters);
                let mut ranges =
                    vec![(bytes_at(context.claim, 8), true), (bytes_at(context.record, 64), true)];
                for (parameter, &memory) in
                    ParameterLayout::of(module).parameters.iter().zip(&module.arguments)
                {
                    if let ParameterKind::Buffer { writable } = parameter.kind {
                        let (address, length) = parameter.buffer(parameters);
                        ranges.push((
                            address..address + length * u64::from(module[memory].element_size),
                            writable,
                        ));
                    }
                }
                let (kernel, parameters) = (cpu.clone(), parameters.to_vec());
                Self::new(QueuedAction::Launch { kernel, grid, block, shared_bytes, parameters }, ranges)
            }
        }
    }

    fn write(to: Address, data: Vec<u8>) -> Self {
        let range = bytes_at(to, data.len());
        Self::new(QueuedAction::Write { to, data }, vec![(range, true)])
    }

    fn conflicts(&self, range: &Range<Address>, writes: bool) -> bool {
        self.ranges.iter().any(|(mine, written)| (writes || *written) && overlap(mine, range))
    }
}

impl Machine {
    pub fn device_bytes(&self) -> usize {
        self.allocated.values().filter(|(_, host)| !host).map(|(bytes, _)| bytes).sum()
    }

    pub fn pending(&self) -> usize {
        self.streams.iter().map(|(_, queue)| queue.len()).sum()
    }

    fn end(&self, stream: usize) -> Point {
        (stream, self.streams[stream].0 + self.streams[stream].1.len())
    }

    fn push(&mut self, stream: usize, job: QueuedJob) {
        self.jobs += 1;
        self.streams[stream].1.push_back(QueuedJob { number: self.jobs, ..job });
        if self.dice.as_mut().is_some_and(|dice| dice.u8(..8) == 0) {
            self.run_to(self.end(stream));
        }
    }

    fn run_to(&mut self, goal: Point) {
        let _uncounted = Uncounted::begin();
        let mut goals = vec![goal];
        while let Some(&(stream, count)) = goals.last() {
            let reached = |(stream, count): Point| self.streams[stream].0 >= count;
            match self.streams[stream].1.front() {
                _ if reached((stream, count)) => _ = goals.pop(),
                Some(QueuedJob { action: QueuedAction::Wait(other), .. }) if !reached(*other) => {
                    goals.push(*other)
                }
                _ => self.run_next(stream),
            }
        }
    }

    fn run_next(&mut self, stream: usize) {
        self.streams[stream].0 += 1;
        let job = self.streams[stream].1.pop_front().unwrap();
        let mut earlier =
            self.streams.iter().flat_map(|(_, queue)| queue.iter().take_while(|old| old.number < job.number));
        if let Some(old) =
            earlier.find(|old| job.ranges.iter().any(|(range, writes)| old.conflicts(range, *writes)))
        {
            self.offences.push(format!("job {} overtook job {}", job.number, old.number));
        }
        // SAFETY: the memory is still allocated, since what is freed too soon is leaked instead.
        let done = unsafe {
            match &job.action {
                QueuedAction::Wait(_) => Ok(()),
                &QueuedAction::Copy { to, from, bytes } => {
                    self.cpu.submit(&Command::Copy { to, from, bytes })
                }
                QueuedAction::Write { to, data } => self.cpu.upload(*to, data.as_ptr(), data.len()),
                &QueuedAction::Launch { ref kernel, grid, block, shared_bytes, ref parameters } => {
                    self.cpu.submit(&Command::Launch(Launch {
                        kernel: &**kernel,
                        grid,
                        block,
                        shared_bytes,
                        parameters,
                    }))
                }
            }
        };
        self.offences.extend(done.err().map(|error| error.to_string()));
    }

    /// Whether the memory may really be freed.
    fn release(&mut self, address: Address, bytes: usize) -> bool {
        let used = self
            .streams
            .iter()
            .flat_map(|(_, queue)| queue)
            .any(|job| job.conflicts(&bytes_at(address, bytes), true));
        let known = self.allocated.remove(&address).is_some_and(|(size, _)| size == bytes);
        if !known || used && !self.lost {
            self.offences.push(format!("{bytes} bytes were freed wrongly"));
        }
        known && !used
    }
}

impl backend::Device for Simulated {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let mut machine = self.machine.alive()?;
        if bytes > machine.capacity - machine.device_bytes() {
            return Err(Error::OutOfMemory);
        }
        self.cpu.allocate(bytes).inspect(|&address| _ = machine.allocated.insert(address, (bytes, false)))
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        if self.machine().release(address, bytes) {
            // SAFETY: it was allocated, and no job uses it.
            unsafe { self.cpu.free(address, bytes) }
        }
    }

    fn trim(&self) {
        let mut machine = self.machine();
        machine.capacity += std::mem::take(&mut machine.kept);
    }

    fn allocate_host(&self, bytes: usize) -> Result<HostMemory> {
        let mut machine = self.machine.alive()?;
        self.cpu
            .allocate_host(bytes)
            .inspect(|host| _ = machine.allocated.insert(host.address, (bytes, true)))
    }

    unsafe fn free_host(&self, memory: HostMemory) {
        // SAFETY: on the CPU both kinds of memory are one.
        unsafe { self.free(memory.address, memory.bytes) }
    }

    fn create_stream(&self, _: i32) -> Result<Arc<dyn backend::Stream>> {
        let mut machine = self.machine.alive()?;
        machine.streams.push(Default::default());
        Ok(Arc::new(Stream(self.machine.clone(), machine.streams.len() - 1)))
    }

    fn create_event(&self, _: bool) -> Result<Box<dyn backend::Event>> {
        Ok(Box::new(Event(self.machine.clone(), Mutex::default())))
    }

    fn compile(&self, module: &Arc<Module>, cache: &dyn Cache) -> Result<Arc<dyn backend::Kernel>> {
        self.machine.alive()?.compiles += 1;
        let cpu = self.cpu.compile(module, cache)?;
        let facts = self.machine().facts.clone().unwrap_or_else(|| cpu.facts().clone());
        Ok(Arc::new(Kernel { cpu, module: module.clone(), facts }))
    }

    fn create_graph(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn backend::NativeGraph>>> {
        Ok(Some(Box::new(Graph(commands.iter().map(QueuedJob::of).collect()))))
    }
}

impl backend::Stream for Stream {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<()> {
        let _uncounted = Uncounted::begin();
        let mut machine = self.0.alive()?;
        if let Command::Launch(launch) = command
            && launch.kernel.facts().local_bytes as usize * 132 * 2048
                > machine.capacity - machine.device_bytes()
        {
            return Err(Error::OutOfMemory);
        }
        machine.push(self.1, QueuedJob::of(command));
        Ok(())
    }

    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        let mut machine = self.0.alive()?;
        let source = from as Address;
        let job =
            if machine.allocated.iter().any(|(&start, &(size, _))| bytes_at(start, size).contains(&source)) {
                QueuedJob::of(&Command::Copy { to, from: source, bytes })
            } else {
                // SAFETY: the caller's promise.
                QueuedJob::write(to, unsafe { std::slice::from_raw_parts(from, bytes) }.to_vec())
            };
        machine.push(self.1, job);
        Ok(())
    }

    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(&Command::Copy { to: to as Address, from, bytes }) }
    }

    unsafe fn replay(&self, graph: &dyn backend::NativeGraph) -> Result<()> {
        let _uncounted = Uncounted::begin();
        let mut machine = self.0.alive()?;
        ours::<Graph>(graph).0.iter().for_each(|job| machine.push(self.1, job.clone()));
        Ok(())
    }

    fn record(&self, event: &dyn backend::Event) -> Result<()> {
        let mut machine = self.0.alive()?;
        machine.events_recorded += 1;
        *ours::<Event>(event).1.lock().unwrap() = machine.end(self.1);
        Ok(())
    }

    fn wait(&self, event: &dyn backend::Event) -> Result<()> {
        let point = ours::<Event>(event).point();
        self.0
            .alive()
            .map(|mut machine| machine.push(self.1, QueuedJob::new(QueuedAction::Wait(point), Vec::new())))
    }

    fn synchronize(&self) -> Result<()> {
        let mut machine = self.0.alive()?;
        let end = machine.end(self.1);
        machine.run_to(end);
        Ok(())
    }
}

impl Event {
    fn point(&self) -> Point {
        *self.1.lock().unwrap()
    }
}

impl backend::Event for Event {
    fn is_complete(&self) -> Result<bool> {
        let (stream, count) = self.point();
        let mut machine = self.0.alive()?;
        let done = machine.streams[stream].0;
        if done < count && !machine.stalled {
            machine.run_to((stream, done + 1));
        }
        Ok(done >= count)
    }

    fn synchronize(&self) -> Result<()> {
        let point = self.point();
        self.0.alive().map(|mut machine| machine.run_to(point))
    }

    fn since(&self, earlier: &dyn backend::Event) -> Result<Duration> {
        Ok(Duration::from_micros(self.point().1.saturating_sub(ours::<Self>(earlier).point().1) as u64))
    }
}

impl backend::Kernel for Kernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }
}

impl backend::NativeGraph for Graph {
    fn update(&mut self, index: usize, launch: &Launch<'_>) -> Result<()> {
        self.0[index] = QueuedJob::of(&Command::Launch(*launch));
        Ok(())
    }
}
