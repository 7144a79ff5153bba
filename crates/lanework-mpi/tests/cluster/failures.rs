//! One rank fails, and all hear of it.

use std::time::Duration;

use lanework::FaultKind;
use lanework::prelude::*;
use lanework_mpi::{Cluster, Outcome};

use crate::{Program, program, say, setting};

#[kernel]
fn number(out: &mut [u32]) {
    out[grid::index()] = 1;
}

/// Rank 2 runs `trouble`, and then every rank that is left says what its next two collective calls gave.
fn with_trouble(trouble: impl FnOnce(&Cluster) -> Outcome) -> Program {
    program(|cluster| {
        cluster.barrier()?;
        if cluster.rank() == 2 {
            trouble(cluster)?;
        }
        let error = cluster.barrier().unwrap_err();
        assert_eq!(cluster.barrier().unwrap_err().to_string(), error.to_string());
        let index =
            error.fault().map(|fault| matches!(fault.kind, FaultKind::Index { index: 4, length: 4, .. }));
        say(format!("heard: {:?} from {:?}, {index:?}", error.kind(), error.rank()));
        // Swallowing the error does not hide it.
        Ok(())
    })
}

fn a_bad_index_reads_like_a_local_one(device: &str) {
    let program =
        with_trouble(|cluster| Ok(number::launch(cluster.device(), 5, &mut cluster.device().zeros(4)?)?));
    let place = format!("rank 2 (host {}, {device}", lanework::__private::host_name());
    let words =
        [&place, "kernel `number` faulted: index 4", "failures.rs:13", "thread (4, 0, 0)", "launched at"];
    let ended = program.with("LANEWORK_DEVICE", device).on(4).failed(&words);
    assert_eq!(ended.lines("heard: "), ["Fault from Some(2), Some(true)"; 4]);
}

#[test]
fn a_bad_index() {
    a_bad_index_reads_like_a_local_one("cpu");
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_bad_index_on_cuda() {
    a_bad_index_reads_like_a_local_one("cuda");
}

#[test]
fn a_fault_that_nobody_reads_fails_the_job() {
    let program = program(|cluster| {
        Ok(number::launch(cluster.device(), 4 + cluster.rank(), &mut cluster.device().zeros(4)?)?)
    });
    program.on(3).failed(&["rank 1", "index 4"]);
}

#[test]
fn a_panic() {
    let ended = with_trouble(|_| panic!("energy {} is negative", -3)).on(3);
    let ended = ended.failed(&["rank 2", "panicked at", "failures.rs", "energy -3 is negative"]);
    assert_eq!(ended.lines("heard: "), ["Cluster from Some(2), None"; 2]);
}

#[test]
fn out_of_memory() {
    let ended = with_trouble(|cluster| Ok(cluster.device().zeros::<u8>(1 << 50).map(drop)?)).on(4);
    assert_eq!(
        ended.failed(&["rank 2", "out of memory", "1 PiB"]).lines("heard: "),
        ["OutOfMemory from Some(2), None"; 3]
    );
}

#[test]
fn different_calls() {
    let program = program(|cluster| match (cluster.rank(), setting("CASE")) {
        (2, Some(0)) => Ok(()),
        (rank, Some(1)) => Ok(cluster.agree("the seed", &(rank / 2))?),
        _ => Ok(cluster.barrier()?),
    });
    program.with("CASE", 0).on(3).failed(&[
        "rank 0",
        "a barrier at",
        "failures.rs",
        "rank 2",
        "the end of the program",
    ]);
    program.with("CASE", 1).on(3).failed(&["disagree", "rank 2", "the seed"]);
}

#[test]
fn different_functions_are_refused_before_any_runs() {
    let program = program(|cluster| {
        let own = || Array::upload(cluster.device(), [1], &[1.0f32]);
        let (sharded, ran) = (cluster.join(own()?, 0)?, || say("ran: it"));
        match (setting("CASE"), cluster.rank() == 1) {
            (Some(0), false) => sharded.map(|shard| (shard + 1.0).eval().inspect(|_| ran())).map(drop),
            (Some(0), true) => sharded.map(|shard| (shard + 2.0).eval().inspect(|_| ran())).map(drop),
            (Some(1), false) => {
                sharded.all_reduce(|shard| shard.sum().inspect(|_| ran()), f32::max).map(drop)
            }
            (Some(1), true) => {
                sharded.all_reduce(|shard| shard.mean().inspect(|_| ran()), f32::max).map(drop)
            }
            (_, false) => cluster.all_reduce(own()?, |a, b| (a + b).eval().inspect(|_| ran())).map(drop),
            (_, true) => cluster.all_reduce(own()?, |a, b| (a * b).eval().inspect(|_| ran())).map(drop),
        }?;
        Ok(())
    });
    for case in 0..3 {
        let ended = program.with("CASE", case).on(2).failed(&["disagree", "rank 1", "by the function"]);
        assert!(ended.lines("ran: ").is_empty());
    }
}

#[test]
fn the_job_ends_though_the_others_are_busy() {
    let program = program(|cluster| {
        if cluster.rank() == 1 {
            return Err("the input is missing".into());
        }
        std::thread::sleep(Duration::from_secs(3600));
        Ok(())
    });
    program.on(2).failed(&["rank 1", "the input is missing"]);
}

/// The rank called `VICTIM` sends itself `signal`.
fn with_signal(signal: i32) -> Program {
    program(|cluster| {
        cluster.barrier()?;
        if Some(cluster.rank()) == setting("VICTIM") {
            // SAFETY: the signal is for this process alone.
            unsafe { libc::raise(signal) };
            std::thread::sleep(Duration::from_secs(3600));
        }
        Ok(cluster.barrier()?)
    })
}

#[test]
fn a_killed_rank() {
    let ended = with_signal(libc::SIGKILL).with("VICTIM", 2).on(3);
    assert!(!ended.success && (ended.out + &ended.err).contains("rank 2"));
}

#[test]
fn a_stopped_rank() {
    let program = with_signal(libc::SIGSTOP).with("LANEWORK_MPI_TIMEOUT", 1);
    for victim in [0, 2] {
        let named = format!("no answer from rank {victim} (host {}): ", lanework::__private::host_name());
        program.with("VICTIM", victim).on(4).failed(&[&named, "a barrier at", "LANEWORK_MPI_TIMEOUT"]);
    }
}

#[test]
fn a_rank_that_arrives_during_the_roll_call_is_in_time() {
    let program = program(|cluster| {
        std::thread::sleep(Duration::from_millis(200) * cluster.rank() as u32);
        Ok(cluster.barrier()?)
    });
    program.with("LANEWORK_MPI_TIMEOUT", 0.01).on(2).succeeded(2);
}
