//! Facts about the process and its threads.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Whether this is a child that was forked after a device was opened. Drivers and worker threads do not
/// survive that, and any lock may be held for ever, so ask before taking one.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// The error for such a child, if this is one.
#[inline]
pub fn refuse_if_forked() -> Result<()> {
    if is_forked() { Err(forked()) } else { Ok(()) }
}

#[cold]
fn forked() -> Error {
    Error::new(
        ErrorKind::Forked,
        "this process was made by fork after its parent had used a device, and drivers and worker threads do \
         not survive that; fork before the first use, or start a new program instead",
    )
}

/// Call this before a back end is started.
pub(crate) fn watch_for_fork() -> Result<()> {
    refuse_if_forked()?;
    #[cfg(unix)]
    {
        static WATCHING: AtomicBool = AtomicBool::new(false);
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        // Not a `Once`, which a child could inherit half run. Racing threads register twice, which is harmless.
        if !WATCHING.load(Relaxed) {
            // SAFETY: the handler only stores to an atomic, which is allowed in a forked child.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            WATCHING.store(true, Relaxed);
        }
    }
    Ok(())
}

/// A value that a forked child leaks, because dropping it would call a back end.
pub(crate) struct ParentOwned<T>(ManuallyDrop<T>);

impl<T> ParentOwned<T> {
    pub fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for ParentOwned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for ParentOwned<T> {
    fn drop(&mut self) {
        if !is_forked() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}

/// A number that is never given twice, and is never 0.
pub fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// The calling thread. Unlike `std::thread::current`, this allocates nothing and works while a thread exits.
#[inline]
pub(crate) fn thread() -> u64 {
    thread_local!(static THREAD: Cell<u64> = const { Cell::new(0) });
    if THREAD.get() == 0 {
        THREAD.set(unique());
    }
    THREAD.get()
}

/// The machine's name.
pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

/// Runs `job` on up to `threads` threads with large stacks, and gives what each returns. The caller's own stack
/// may be too small for a driver's compiler, and is used only if no thread can be started.
pub fn on_threads<R: Send>(threads: usize, job: impl Fn() -> R + Sync) -> Vec<R> {
    const STACK_BYTES: usize = 64 << 20;
    std::thread::scope(|scope| {
        let builder = || std::thread::Builder::new().name("lanework-worker".into()).stack_size(STACK_BYTES);
        let workers: Vec<_> = (0..threads).map_while(|_| builder().spawn_scoped(scope, &job).ok()).collect();
        if workers.is_empty() {
            return vec![job()];
        }
        let results = workers.into_iter().map(|worker| worker.join());
        results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// The threads that can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
