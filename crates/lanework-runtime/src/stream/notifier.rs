//! The thread that wakes futures.
//!
//! It polls. A blocking wait would let one long kernel hold up every other future, and a driver's callback runs
//! on the driver's thread, or never if the context dies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use lanework_backend::Event;

use crate::lock::Lock;
use crate::process;

const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// How long the thread stays with nothing to watch.
const PATIENCE: Duration = Duration::from_secs(1);

/// A wish to be woken, which lasts until it is dropped.
pub(super) struct Watch(Arc<Wish>);

/// Empty once the waker has been taken, or the wish withdrawn.
type Wish = Lock<Option<(Arc<dyn Event>, Waker)>>;

struct Inbox {
    slots: Vec<Arc<Wish>>,
    running: bool,
}

static INBOX: Lock<Inbox> = Lock::new(Inbox { slots: Vec::new(), running: false });
static ARRIVAL: Condvar = Condvar::new();

impl Watch {
    pub fn new(event: &Arc<dyn Event>, waker: &Waker) -> Self {
        let slot = Arc::new(Lock::new(Some((event.clone(), waker.clone()))));
        let mut inbox = INBOX.lock();
        inbox.running =
            inbox.running || std::thread::Builder::new().name("lanework-notifier".into()).spawn(run).is_ok();
        if inbox.running {
            inbox.slots.push(slot.clone());
            ARRIVAL.notify_one();
        } else {
            // With no thread to be had, the task must poll for itself.
            drop(inbox);
            slot.lock().take();
            waker.wake_by_ref();
        }
        Self(slot)
    }

    /// Replaces the waker, or gives `false` if the old one has been woken already.
    pub fn renew(&self, waker: &Waker) -> bool {
        let mut waker = waker.clone();
        self.0.lock().as_mut().map(|(_, old)| std::mem::swap(old, &mut waker)).is_some()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if process::is_forked() {
            std::mem::forget(self.0.clone());
        } else {
            let withdrawn = self.0.lock().take();
            drop(withdrawn);
        }
    }
}

fn run() {
    let mut watched: Vec<Arc<Wish>> = Vec::new();
    let mut last_arrival = Instant::now();
    loop {
        watched.retain(|slot| still_waits(slot));
        // An eighth of the time waited so far keeps both the delay and the load small.
        let pause = (last_arrival.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let pause = if watched.is_empty() { PATIENCE } else { pause };
        let woken = ARRIVAL.wait_timeout_while(INBOX.lock(), pause, |inbox| inbox.slots.is_empty());
        let (mut inbox, _) = woken.unwrap_or_else(PoisonError::into_inner);
        if !inbox.slots.is_empty() {
            watched.append(&mut inbox.slots);
            last_arrival = Instant::now();
        } else if watched.is_empty() {
            inbox.running = false;
            return;
        }
    }
}

fn still_waits(slot: &Wish) -> bool {
    let mut wish = slot.lock();
    // The event is let go under the lock, so that it never outlives a context that the user borrowed.
    let Some((_, waker)) = wish.take_if(|(event, _)| event.is_complete() != Ok(false)) else {
        return wish.is_some();
    };
    drop(wish);
    // A waker is the user's code, and its panic must not strand the other futures.
    catch_unwind(AssertUnwindSafe(|| waker.wake())).ok();
    false
}
