//! Lets a process end while it has work queued. Drivers tear themselves down at exit, and crash if a thread is
//! still inside them.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::BatchQueue;

const LONGEST_WAIT: Duration = Duration::from_secs(2);

static QUEUES: Mutex<Vec<Weak<BatchQueue>>> = Mutex::new(Vec::new());
static PROCESS: OnceLock<u32> = OnceLock::new();

pub fn drain_at_exit(queue: &Arc<BatchQueue>) {
    QUEUES.lock().push(Arc::downgrade(queue));
    PROCESS.get_or_init(std::process::id);
    // SAFETY: the handler never unwinds. Handlers run in reverse, so it comes before those of this queue's driver.
    unsafe { libc::atexit(drain) };
}

extern "C" fn drain() {
    if PROCESS.get() != Some(&std::process::id()) {
        return;
    }
    let Some(queue) = QUEUES.try_lock().and_then(|mut queues| queues.pop()?.upgrade()) else { return };
    queue.close();
    drop(queue.sender.try_lock_for(LONGEST_WAIT));
    queue.gpu.poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(LONGEST_WAIT) }).ok();
}
