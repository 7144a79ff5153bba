//! The device's one queue.
//!
//! A submission costs far more than a command, so commands gather in a *batch*. It is sent when it is full, when
//! someone waits for it, or after [`PATIENCE`] by a thread of the queue's own. Batches count from 1.
//!
//! No lock is held while waiting for the device. Whoever finds that a batch has run delivers its downloads and
//! fault records, and those of all earlier batches.

mod batch;
mod encode;
mod exit;
mod flight;
mod tally;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use lanework_backend::{Error, Result};
use parking_lot::{Condvar, Mutex};

use crate::gpu::Gpu;
pub use batch::{Batch, Dispatch, HostPointer, SMALL_UPLOAD, Timestamp};
use encode::{Encoder, OwnBuffers};
use flight::{Readback, Readbacks};
pub use tally::Tally;

/// How long a command may wait for others to join it.
const PATIENCE: Duration = Duration::from_micros(200);

/// How long a wait polls for a GPU before it sleeps. A driver is slow to wake a thread.
const POLLING: Duration = Duration::from_millis(1);

pub struct BatchQueue {
    gpu: Arc<Gpu>,
    pub buffers: OwnBuffers,
    open: Mutex<OpenBatch>,
    has_commands: Condvar,
    /// Locked before `open`. Its batch is empty, and takes the place of the open one.
    sender: Mutex<(Encoder, Batch)>,
    sent: AtomicU64,
    flights: Mutex<VecDeque<Flight>>,
    /// Locked before `flights`, by the thread that delivers.
    delivering: Mutex<()>,
    delivered: AtomicU64,
    readbacks: Readbacks,
    polling: Duration,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct OpenBatch {
    batch: Batch,
    number: u64,
    closed: bool,
}

/// A batch that has been sent.
struct Flight {
    number: u64,
    index: wgpu::SubmissionIndex,
    readback: Option<Readback>,
}

impl BatchQueue {
    pub fn start(gpu: Arc<Gpu>, tally: Option<Tally>) -> Result<Arc<Self>> {
        let encoder = gpu.attempt(|| Encoder::new(&gpu, tally))?;
        let is_software = gpu.device.adapter_info().device_type == wgpu::DeviceType::Cpu;
        let queue = Arc::new(Self {
            polling: if is_software { Duration::ZERO } else { POLLING },
            gpu,
            buffers: encoder.buffers.clone(),
            open: Mutex::new(OpenBatch { batch: Batch::default(), number: 1, closed: false }),
            has_commands: Condvar::new(),
            sender: Mutex::new((encoder, Batch::default())),
            sent: AtomicU64::new(0),
            flights: Mutex::default(),
            delivering: Mutex::default(),
            delivered: AtomicU64::new(0),
            readbacks: Readbacks::default(),
            thread: Mutex::default(),
        });
        let own = queue.clone();
        let thread =
            std::thread::Builder::new().name("lanework-queue".into()).spawn(move || own.send_when_due());
        let thread =
            thread.map_err(|error| Error::Driver(format!("cannot start the queue's thread: {error}")))?;
        *queue.thread.lock() = Some(thread);
        exit::drain_at_exit(&queue);
        Ok(queue)
    }

    /// Tells the queue's thread to end.
    fn close(&self) {
        self.open.lock().closed = true;
        self.has_commands.notify_one();
    }

    /// Waits for that too. Else the thread might be the last to hold the device, and destroy it while the process
    /// exits and the driver is torn down.
    pub fn finish(&self) {
        self.close();
        self.thread.lock().take().map(JoinHandle::join);
    }

    fn send_when_due(&self) {
        loop {
            let mut open = self.open.lock();
            self.has_commands.wait_while(&mut open, |open| open.batch.is_empty() && !open.closed);
            let number = open.number;
            drop(open);
            std::thread::sleep(PATIENCE);
            // Any error has lost the device, and so reaches the next caller.
            if self.open.lock().closed || self.send(number).is_err() {
                return;
            }
        }
    }

    /// Adds a few commands, and gives their batch.
    #[inline]
    pub fn add(&self, commands: impl FnOnce(&mut Batch)) -> Result<u64> {
        loop {
            self.gpu.usable()?;
            let mut open = self.open.lock();
            let (number, was_empty) = (open.number, open.batch.is_empty());
            if open.batch.is_full() {
                drop(open);
                self.send(number)?;
                continue;
            }
            commands(&mut open.batch);
            drop(open);
            if was_empty {
                self.has_commands.notify_one();
            }
            return Ok(number);
        }
    }

    /// The batch of the last command.
    pub fn last_batch(&self) -> u64 {
        let open = self.open.lock();
        open.number - u64::from(open.batch.is_empty())
    }

    /// Sends a batch, unless it has been sent.
    fn send(&self, number: u64) -> Result<()> {
        if self.sent.load(Ordering::Acquire) >= number {
            return Ok(());
        }
        let (encoder, batch) = &mut *self.sender.lock();
        {
            let open = &mut *self.open.lock();
            if open.number > number {
                return self.gpu.usable();
            }
            std::mem::swap(batch, &mut open.batch);
            open.number += 1;
        }
        let submitted = self.gpu.attempt(|| encoder.submit(&self.gpu, batch, &self.readbacks));
        batch.clear();
        let (index, readback) = submitted.map_err(|error| self.gpu.lose(error))?;
        let index = index.ok_or_else(|| self.gpu.lose("the queue took no more work"))?;
        self.flights.lock().push_back(Flight { number, index, readback });
        self.sent.store(number, Ordering::Release);
        Ok(())
    }

    pub fn wait(&self, number: u64) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < self.polling {
            if self.has_run(number)? {
                return Ok(());
            }
            std::thread::yield_now();
        }
        self.reach(number, None).map(drop)
    }

    pub fn has_run(&self, number: u64) -> Result<bool> {
        self.reach(number, Some(Duration::ZERO))
    }

    fn reach(&self, number: u64, timeout: Option<Duration>) -> Result<bool> {
        if self.delivered.load(Ordering::Acquire) >= number {
            return self.gpu.usable().map(|()| true);
        }
        self.send(number)?;
        let index = self
            .flights
            .lock()
            .iter()
            .find(|flight| flight.number == number)
            .map(|flight| flight.index.clone());
        if index.is_some() && !self.gpu.poll(wgpu::PollType::Wait { submission_index: index, timeout })? {
            return Ok(false);
        }
        let _delivering = self.delivering.lock();
        loop {
            // Once an error has been given, the destinations may be gone.
            self.gpu.usable()?;
            let Some(flight) = self.flights.lock().pop_front_if(|flight| flight.number <= number) else {
                return Ok(true);
            };
            flight.readback.map_or(Ok(()), |readback| readback.deliver(&self.gpu, &self.readbacks))?;
            self.delivered.store(flight.number, Ordering::Release);
        }
    }

    /// Gives back the memory of a buffer that no command uses.
    pub fn destroy(&self, buffer: &wgpu::Buffer) {
        self.sender.lock().0.bind_groups.retain(|buffers, _| !buffers.contains(buffer));
        self.gpu.attempt(|| buffer.destroy()).ok();
    }
}
