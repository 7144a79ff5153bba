//! The real ordering code, under `shuttle`: threads change at every lock, in orders that a seed picks.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};

use shuttle::scheduler::RandomScheduler;
use shuttle::thread::{spawn, yield_now};

use super::kernels::{add, fill, pick, twice};
use super::simulated::Simulated;
use crate::{Device, ErrorKind, Result};

thread_local!(static MODELLING: Cell<bool> = const { Cell::new(false) });

/// Takes a lock in a model, whose threads all live on this one. A deadlock shows as too many steps.
pub fn lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    while MODELLING.get() && !std::thread::panicking() {
        yield_now();
        if let Ok(guard) = mutex.try_lock() {
            return Some(guard);
        }
    }
    None
}

fn model(scenario: fn(&Device) -> Result<()>) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    let run = move || {
        let seed = shuttle::rand::Rng::gen_range(&mut shuttle::rand::thread_rng(), 0..4);
        let checked = Simulated::check(seed, |device, _| {
            for kernel in [add::kernel(), fill::kernel(), pick::kernel(), twice::kernel()] {
                kernel.compile(device)?;
            }
            MODELLING.set(true);
            let result = scenario(device);
            MODELLING.set(false);
            result
        });
        checked.unwrap();
    };
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 300), config).run(run);
}

/// Runs `job` on `count` threads, each with its number and a stream.
fn together(
    device: &Device,
    count: u32,
    job: impl Fn(u32, crate::Stream) -> Result<()> + Clone + Send + 'static,
) {
    let start = |number| {
        let (device, job) = (device.clone(), job.clone());
        spawn(move || job(number, device.stream()?))
    };
    let threads: Vec<_> = (0..count).map(start).collect();
    drop(job);
    threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
}

#[test]
fn the_last_reader_frees_a_block_that_others_reuse() {
    model(|device| {
        let shared = Arc::new(device.upload(&[7u32; 4])?);
        let handles = Arc::new(Mutex::new(vec![shared.clone(), shared.clone(), shared]));
        together(device, 3, move |number, stream| {
            let shared = handles.lock().unwrap().pop().unwrap();
            let mut doubled = stream.allocate(4)?;
            twice::launch(&stream, 4, &shared, &mut doubled)?;
            drop(shared);
            for _ in 0..3 {
                fill::launch(&stream, 4, number, &mut stream.allocate(4)?)?;
            }
            if number == 0 {
                stream.device().trim()?;
            }
            assert_eq!(doubled.to_vec()?, [14; 4]);
            Ok(())
        });
        Ok(())
    });
}

#[test]
fn streams_that_wait_for_each_other_both_ways_finish() {
    model(|device| {
        let counters = Arc::new([device.zeros::<u32>(2)?, device.zeros(2)?].map(shuttle::sync::Mutex::new));
        let theirs = counters.clone();
        together(device, 3, move |number, stream| {
            for round in 0..3 {
                add::launch(&stream, 2, 1, &mut *theirs[(number as usize + round) % 2].lock().unwrap())?;
            }
            if number == 0 { stream.device().synchronize() } else { stream.synchronize() }
        });
        assert_eq!(counters[0].lock().unwrap().to_vec()?, [5, 5]);
        assert_eq!(counters[1].lock().unwrap().to_vec()?, [4, 4]);
        Ok(())
    });
}

#[test]
fn poison_follows_the_data_whichever_thread_retires_it() {
    model(|device| {
        let (good, mut bad) = (device.upload(&[3u32])?, device.zeros(1)?);
        pick::launch(device, 1, 9, &good, &mut bad)?;
        let sources = Arc::new([good, bad]);
        together(device, 4, move |number, stream| {
            let mut result = stream.allocate(1)?;
            twice::launch(&stream, 1, &sources[number as usize % 2], &mut result)?;
            let expected = if number % 2 == 0 { Ok(vec![6]) } else { Err(ErrorKind::Fault) };
            assert_eq!(result.to_vec().map_err(|error| error.kind()), expected);
            Ok(())
        });
        Ok(())
    });
}

#[test]
fn a_graph_is_replayed_from_two_streams_at_once() {
    model(|device| {
        let mut counter = device.zeros::<u32>(1)?;
        let graph = Arc::new(device.record(|recorder| add::launch(recorder, 1, 1, &mut counter))?);
        together(device, 2, move |_, stream| graph.replay(&stream).and(graph.replay(&stream)));
        assert_eq!(counter.to_vec()?, [4]);
        Ok(())
    });
}
