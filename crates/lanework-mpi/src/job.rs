//! The start and the end of a job.

use std::cell::{Cell, OnceCell};
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

use lanework::{Device, Error, ErrorKind, Result};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use crate::Cluster;
use crate::link::{Link, complain};
use crate::meeting::{Meetings, fingerprint};
use crate::placement::choose_device;

const TIMEOUT: &str = "LANEWORK_MPI_TIMEOUT";

/// What a rank's program gives. `?` works on any error.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Options for running on a cluster.
#[derive(Clone, Debug)]
pub struct Job {
    timeout: Duration,
}

impl Default for Job {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(600) }
    }
}

/// [`Job::run`] with the usual options.
pub fn run(program: impl FnOnce(&Cluster) -> Outcome) -> ExitCode {
    Job::new().run(program)
}

impl Job {
    /// The usual options.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a rank waits for the others before it names those that are missing and ends the job. It is ten
    /// minutes unless set, and `LANEWORK_MPI_TIMEOUT`, in seconds, overrules it.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout }
    }

    /// Starts MPI unless it has been started, runs `program` on every rank, and ends what it started. If any
    /// rank fails, the report is printed once and every rank gets a failing exit code. Return that from `main`.
    pub fn run(&self, program: impl FnOnce(&Cluster) -> Outcome) -> ExitCode {
        if mpi::environment::is_finalized() {
            complain(&"MPI has been ended, and cannot be started again in this process");
            return ExitCode::FAILURE;
        }
        // Devices have threads of their own, which never call MPI.
        let _started = mpi::initialize_with_threading(Threading::Funneled);
        let world = SimpleCommunicator::world();
        let Err(error) = self.run_on(&world, program) else { return ExitCode::SUCCESS };
        if error.rank().unwrap_or(0) == world.rank() as usize {
            complain(&error);
        }
        ExitCode::FAILURE
    }

    /// Runs `program` on the ranks of a communicator, in a program that has started MPI itself with
    /// `Threading::Funneled` or more. Messages go over a duplicate, and MPI is left running.
    ///
    /// # Errors
    /// The first failure of any rank, on every rank.
    pub fn run_on<T>(
        &self,
        communicator: &impl Communicator,
        program: impl FnOnce(&Cluster) -> Outcome<T>,
    ) -> Result<T> {
        may_call_mpi()?;
        let timeout = self.chosen_timeout();
        let link = Link::new(communicator, *timeout.as_ref().unwrap_or(&self.timeout));
        let device = timeout.and_then(|_| choose_device(&link));
        let label = device.as_ref().map_or("no device".into(), Device::to_string);
        let meetings = Meetings { link, device: label, failure: OnceCell::new() };
        let build = if meetings.link.size > 1 { build() } else { Ok(0) };
        let purpose =
            format_args!("the start of build {:016x} of the program", *build.as_ref().unwrap_or(&0));
        let device = meetings.meet(purpose, None, build.clone().and(device))?;

        let cluster = Cluster::new(meetings, device);
        let outcome =
            caught(|| program(&cluster)).and_then(|value| cluster.device().synchronize().map(|()| value));
        cluster.meetings.meet(format_args!("the end of the program"), None, outcome)
    }

    fn chosen_timeout(&self) -> Result<Duration> {
        let text = std::env::var_os(TIMEOUT).unwrap_or_default();
        match text.to_string_lossy().trim() {
            "" => Ok(self.timeout),
            text => match text.parse::<f64>() {
                Ok(seconds) if seconds > 0.0 => {
                    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
                }
                _ => Err(Error::invalid(format!(
                    "{TIMEOUT} is {text:?}, but must be a number of seconds above 0"
                ))),
            },
        }
    }
}

fn may_call_mpi() -> Result<()> {
    if !mpi::environment::is_initialized() || mpi::environment::is_finalized() {
        return Err(Error::invalid("MPI is not running; start it first, or use `run`"));
    }
    let mut is_main = 0;
    // SAFETY: MPI is running, and any thread may ask this.
    unsafe { mpi::ffi::MPI_Is_thread_main(&mut is_main) };
    match mpi::environment::threading_support() {
        Threading::Single => Err(Error::invalid(
            "MPI was started for a single thread, but devices have threads of their own; start it with \
             `Threading::Funneled` or more",
        )),
        Threading::Funneled if is_main == 0 => {
            Err(Error::invalid("only the thread that started MPI may use it"))
        }
        _ => Ok(()),
    }
}

/// A fingerprint of the program's file.
fn build() -> Result<u64> {
    let read = || {
        // On Linux this is the file that is running, even if a later build has replaced it.
        let mut file = std::fs::File::open("/proc/self/exe")
            .or_else(|_| std::fs::File::open(std::env::current_exe()?))?;
        let (mut hash, mut block) = (0, Vec::new());
        while (&mut file).take(1 << 20).read_to_end(&mut block)? > 0 {
            hash = fingerprint(&(hash, &block));
            block.clear();
        }
        Ok(hash)
    };
    read().map_err(|error: std::io::Error| {
        Error::new(
            ErrorKind::Cluster,
            format!("cannot read the program, to compare it with other ranks': {error}"),
        )
    })
}

/// Runs the user's code, with its panic or its own error turned into one that can be sent.
pub(crate) fn caught<T>(program: impl FnOnce() -> Outcome<T>) -> Result<T> {
    thread_local!(static PANICKED_AT: Cell<Option<String>> = const { Cell::new(None) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED_AT.try_with(|place| place.set(panic.location().map(|at| format!(" at {at}")))).ok();
            earlier(panic);
        }));
    });
    PANICKED_AT.take();
    match catch_unwind(AssertUnwindSafe(program)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => {
            Err(error.downcast::<Error>().map_or_else(|other| with_causes(&*other), |ours| *ours))
        }
        Err(panic) => {
            let text =
                panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
            let (place, text) = (PANICKED_AT.take().unwrap_or_default(), text.unwrap_or("no message"));
            Err(Error::new(ErrorKind::Cluster, format!("it panicked{place}: {text}")))
        }
    }
}

fn with_causes(error: &dyn std::error::Error) -> Error {
    let chain: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    Error::new(ErrorKind::Cluster, chain.join(": "))
}
