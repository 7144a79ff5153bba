//! The threads that help a caller with its launch.
//!
//! The caller works too, and then waits only for helpers that have already begun. So a launch ends even if no
//! helper ever comes, and the wait never runs jobs of a `rayon` pool that the caller belongs to.

use std::any::Any;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use lanework_backend::interruption::INTERVAL;
use rayon::{ThreadPool, ThreadPoolBuilder};

type Errand<'a> = dyn Fn() + Sync + 'a;

pub(crate) struct Team {
    size: usize,
    /// Started on first use; `None` if the system refuses threads.
    helpers: OnceLock<Option<ThreadPool>>,
}

/// Lets helpers in to some work until its caller is done.
struct Door {
    state: Mutex<Roster>,
    emptied: Condvar,
}

struct Roster {
    work: Option<&'static Errand<'static>>,
    inside: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Team {
    /// The team of the process: as many threads as it may use, or as `RAYON_NUM_THREADS` says.
    pub fn shared() -> &'static Self {
        static TEAM: OnceLock<Team> = OnceLock::new();
        TEAM.get_or_init(|| {
            let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
            let size = asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
            Self { size, helpers: OnceLock::new() }
        })
    }

    /// Its threads, counting the caller.
    pub fn size(&self) -> usize {
        self.size
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let builder = || ThreadPoolBuilder::new().thread_name(|index| format!("lanework-cpu-{index}"));
        self.helpers.get_or_init(|| builder().num_threads(self.size - 1).build().ok()).as_ref()
    }

    /// Calls `work` here, and on up to `threads - 1` other threads meanwhile. While only they still work, it calls
    /// `idle` now and then.
    pub fn run(&self, threads: usize, work: &Errand<'_>, idle: impl Fn()) {
        let Some(helpers) = (threads > 1).then(|| self.helpers()).flatten() else { return work() };
        // SAFETY: helpers reach `work` only through the door, and this function neither returns nor unwinds
        // before it has taken `work` back and seen the last of them leave.
        let lent = unsafe { std::mem::transmute::<&Errand<'_>, &'static Errand<'static>>(work) };
        let state = Mutex::new(Roster { work: Some(lent), inside: 0, panic: None });
        let door = Arc::new(Door { state, emptied: Condvar::new() });
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for door in std::iter::repeat_n(Arc::clone(&door), threads - 1) {
                helpers.spawn(move || door.help());
            }
            work();
            while door.is_busy_after_a_wait() {
                idle();
            }
        }));
        if let Some(panic) = door.close().or(outcome.err()) {
            resume_unwind(panic);
        }
    }
}

impl Door {
    fn lock(&self) -> MutexGuard<'_, Roster> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn help(&self) {
        let mut state = self.lock();
        let Some(work) = state.work else { return };
        state.inside += 1;
        drop(state);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let mut state = self.lock();
        state.panic = state.panic.take().or(outcome.err());
        state.inside -= 1;
        self.emptied.notify_one();
    }

    /// Lets no more in, and waits a little for those inside.
    fn is_busy_after_a_wait(&self) -> bool {
        let mut state = self.lock();
        state.work = None;
        let waited = self.emptied.wait_timeout_while(state, INTERVAL, |state| state.inside > 0);
        waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// Waits for those inside, and gives the panic of any.
    fn close(&self) -> Option<Box<dyn Any + Send>> {
        let mut state = self.lock();
        state.work = None;
        self.emptied
            .wait_while(state, |state| state.inside > 0)
            .unwrap_or_else(PoisonError::into_inner)
            .panic
            .take()
    }
}
