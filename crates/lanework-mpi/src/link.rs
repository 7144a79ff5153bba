//! Messages between ranks. Every wait has a deadline, after which the ranks that do not answer are named.
//!
//! This uses MPI's own requests: the `mpi` crate's cannot be left unfinished, and panic past 2^31 elements.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::io::Write as _;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use lanework::__private::{Combine, host_name};
use mpi::ffi::{self, MPI_Request};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives, Source};

/// The most bytes in one message, since MPI counts in `int`s.
pub const CHUNK: usize = 64 << 20;

/// How long ranks have to answer a roll call.
const ROLL_CALL: Duration = Duration::from_secs(2);
/// Roll calls are told apart by their tags, of which MPI promises 32,768. An answer has its question's tag plus 1.
const ROLL_CALL_TAGS: c_int = 32_000;
/// A wait for other ranks to arrive gives up its core after this long, a nap at a time.
const SPIN: Duration = Duration::from_millis(20);
const NAP: Duration = Duration::from_micros(50);
const HOST_BYTES: usize = 64;

/// What a wait is for.
#[derive(Clone, Copy)]
pub enum WaitReason<'a> {
    /// For data that is on its way, and that may need this thread to move it.
    Data,
    /// For the others to arrive at a call.
    Arrival,
    /// As `Arrival`, by a rank that has failed. Past the time, it prints the report and ends the job.
    LastWords(Duration, &'a dyn std::fmt::Display),
}

pub struct Link {
    data: SimpleCommunicator,
    control: SimpleCommunicator,
    pub rank: usize,
    pub size: usize,
    pub rank_on_node: usize,
    hosts: Vec<u8>,
    timeout: Duration,
    roll_calls: Cell<c_int>,
    /// The collective call that this rank is in, for reports.
    pub activity: RefCell<String>,
}

/// Starts a request. A failure of MPI itself ends the job, with MPI's own message.
fn start(call: impl FnOnce(*mut MPI_Request) -> c_int) -> MPI_Request {
    let mut request = MaybeUninit::uninit();
    let status = call(request.as_mut_ptr());
    assert_eq!(status, 0, "MPI refused a request");
    // SAFETY: the call succeeded, so it has written the request.
    unsafe { request.assume_init() }
}

impl Link {
    /// Every rank of `communicator` must call this.
    pub fn new(communicator: &impl Communicator, timeout: Duration) -> Self {
        let (data, control) = (communicator.duplicate(), communicator.duplicate());
        for own in [&data, &control] {
            // SAFETY: the communicator is live, and the handler is MPI's own.
            unsafe { ffi::MPI_Comm_set_errhandler(own.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        }
        let (rank, size) = (data.rank() as usize, data.size() as usize);
        let (mut host, mut hosts) = (host_name().into_bytes(), vec![0; size * HOST_BYTES]);
        host.resize(HOST_BYTES, 0);
        data.all_gather_into(&host[..], &mut hosts[..]);
        let rank_on_node = data.split_shared(data.rank()).rank() as usize;
        let (roll_calls, activity) = Default::default();
        Self { data, control, rank, size, rank_on_node, hosts, timeout, roll_calls, activity }
    }

    pub fn host(&self, rank: usize) -> String {
        String::from_utf8_lossy(&self.hosts[rank * HOST_BYTES..][..HOST_BYTES])
            .trim_end_matches('\0')
            .to_owned()
    }

    pub fn all_reduce(&self, values: &mut [i64], how: Combine, wait: WaitReason<'_>) {
        for values in values.chunks_mut(CHUNK / 8) {
            let (mine, count) = (values.to_vec(), values.len() as c_int);
            // SAFETY: both buffers have `count` elements, and outlive the wait.
            let request = start(|request| unsafe {
                let operator = match how {
                    Combine::Sum => ffi::RSMPI_SUM,
                    Combine::Max => ffi::RSMPI_MAX,
                };
                let (from, to) = (mine.as_ptr().cast(), values.as_mut_ptr().cast());
                ffi::MPI_Iallreduce(
                    from,
                    to,
                    count,
                    ffi::RSMPI_INT64_T,
                    operator,
                    self.data.as_raw(),
                    request,
                )
            });
            self.finish(request, wait);
        }
    }

    /// Gives every rank the bytes of `root`; those of the others are ignored.
    pub fn share(&self, root: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut length = [if self.rank == root { bytes.len() as i64 } else { 0 }];
        self.all_reduce(&mut length, Combine::Max, WaitReason::Data);
        bytes.resize(length[0] as usize, 0);
        for chunk in bytes.chunks_mut(CHUNK) {
            let (address, count) = (chunk.as_mut_ptr().cast(), chunk.len() as c_int);
            // SAFETY: the chunk is ours alone, and outlives the wait.
            let request = start(|request| unsafe {
                ffi::MPI_Ibcast(
                    address,
                    count,
                    ffi::RSMPI_UINT8_T,
                    root as c_int,
                    self.data.as_raw(),
                    request,
                )
            });
            self.finish(request, WaitReason::Data);
        }
        bytes
    }

    /// Sends or receives one message of at most [`CHUNK`] bytes.
    ///
    /// # Safety
    /// MPI can reach `bytes` at `address`, and nothing else writes them meanwhile, or reads those that it receives.
    pub unsafe fn pass(&self, route: MessageRoute, address: *mut c_void, bytes: usize) {
        let (count, communicator) = (bytes as c_int, self.data.as_raw());
        // SAFETY: the caller's promise, which lasts until the wait has ended.
        let request = start(|request| unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            match route {
                MessageRoute::To(peer) => {
                    ffi::MPI_Isend(address, count, byte, peer as c_int, 0, communicator, request)
                }
                MessageRoute::From(peer) => {
                    ffi::MPI_Irecv(address, count, byte, peer as c_int, 0, communicator, request)
                }
            }
        });
        self.finish(request, WaitReason::Data);
    }

    /// Returns only once the request has ended; otherwise it ends the job.
    fn finish(&self, mut request: MPI_Request, wait: WaitReason<'_>) {
        let began = Instant::now();
        // Lower ranks ask first, so that a large job has one roll call and one report.
        let patience = self.timeout.saturating_add(Duration::from_millis(10) * self.rank.min(500) as u32);
        let (mut quiet_since, mut roll_call) = (began, None::<RollCall>);
        loop {
            if self.attend(roll_call.as_mut()) {
                (quiet_since, roll_call) = (Instant::now(), None);
            }
            let mut ended = 0;
            // SAFETY: the request is live, and the status may be left out.
            unsafe { ffi::MPI_Test(&mut request, &mut ended, ffi::RSMPI_STATUS_IGNORE) };
            if ended != 0 {
                return;
            }
            match (wait, &roll_call) {
                (WaitReason::LastWords(limit, report), _) if began.elapsed() > limit => self.abort(report),
                (_, Some(call)) if call.began.elapsed() > ROLL_CALL => {
                    self.name_absentees(call, began.elapsed());
                    (quiet_since, roll_call) = (Instant::now(), None);
                }
                (_, None) if quiet_since.elapsed() > patience => roll_call = Some(self.call_the_roll()),
                (WaitReason::Arrival | WaitReason::LastWords(..), _) if began.elapsed() > SPIN => {
                    std::thread::sleep(NAP)
                }
                _ => std::thread::yield_now(),
            }
        }
    }

    fn signal(&self, peer: c_int, tag: c_int) {
        // SAFETY: the message is empty, so there is no buffer to keep, and its request may be let go.
        unsafe {
            let (nothing, control) = (std::ptr::null(), self.control.as_raw());
            let mut sent =
                start(|request| ffi::MPI_Isend(nothing, 0, ffi::RSMPI_UINT8_T, peer, tag, control, request));
            ffi::MPI_Request_free(&mut sent);
        }
    }

    fn call_the_roll(&self) -> RollCall {
        let tag = self.roll_calls.replace((self.roll_calls.get() + 2) % ROLL_CALL_TAGS);
        (0..self.size).for_each(|peer| self.signal(peer as c_int, tag));
        RollCall { tag, began: Instant::now(), present: vec![false; self.size] }
    }

    /// Answers roll calls, and notes the answers to our own. It says whether a lower rank has asked, to
    /// which the report is then left.
    fn attend(&self, mut ours: Option<&mut RollCall>) -> bool {
        let mut asked = false;
        while let Some((message, status)) = self.control.any_process().immediate_matched_probe() {
            message.matched_receive_into(&mut [0u8; 0][..]);
            let (peer, tag) = (status.source_rank(), status.tag());
            if tag % 2 == 0 {
                self.signal(peer, tag + 1);
                asked |= (peer as usize) < self.rank;
            } else if let Some(call) = ours.as_mut().filter(|call| call.tag + 1 == tag) {
                call.present[peer as usize] = true;
            }
        }
        asked
    }

    /// Ends the job, unless every rank is waiting too and the data is merely slow.
    fn name_absentees(&self, call: &RollCall, waited: Duration) {
        const MOST_NAMES: usize = 16;
        let absent: Vec<_> = (0..self.size).filter(|&rank| !call.present[rank]).collect();
        if absent.is_empty() {
            return;
        }
        let name = |&rank: &usize| format!("rank {rank} (host {})", self.host(rank));
        let mut names = absent.iter().take(MOST_NAMES).map(name).collect::<Vec<_>>().join(", ");
        if absent.len() > MOST_NAMES {
            names += &format!(" and {} more", absent.len() - MOST_NAMES);
        }
        self.abort(&format_args!(
            "no answer from {names}: rank {} has waited {waited:.1?} in {}.\nIf a rank can be busy for this long, set \
             LANEWORK_MPI_TIMEOUT to more seconds.",
            self.rank,
            self.activity.borrow(),
        ));
    }

    fn abort(&self, report: &dyn std::fmt::Display) -> ! {
        complain(report);
        self.data.abort(1)
    }
}

/// Where a message goes. There is no broadcast: libraries that take device memory may not in a nonblocking collective.
#[derive(Clone, Copy)]
pub enum MessageRoute {
    To(usize),
    From(usize),
}

struct RollCall {
    tag: c_int,
    began: Instant,
    present: Vec<bool>,
}

/// In one write, so that the launcher does not mix it with other ranks' lines.
pub fn complain(report: &dyn std::fmt::Display) {
    std::io::stderr().write_all(format!("error: {report}\n").as_bytes()).ok();
}
