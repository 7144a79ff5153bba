//! Threads, streams, events and futures.

use std::pin::pin;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use super::kernels::{add, fill, slow_sum, twice};
use super::simulated::Simulated;
use super::{fails, on_another_thread, watched};
use crate::{
    Buffer, CompiledKernel, Device, ErrorKind, Event, Graph, Kernel, Pinned, Result, Stream, Transfer,
};

on_every_device!(
    a_buffer_is_ordered_between_streams,
    a_dropped_buffer_outlives_its_readers,
    an_upload_is_never_stale,
    more_work_is_queued_than_the_window_holds,
    work_outlives_its_stream_and_thread,
    views_on_many_streams_are_ordered,
    a_small_stack_is_enough,
    rayon_workers_share_a_stream,
    pinned_memory_goes_there_and_back,
    an_abandoned_transfer_keeps_its_memory,
    futures_finish,
    events_order_and_time,
);

fn a_buffer_is_ordered_between_streams(device: &Device) -> Result<()> {
    let streams = [device.stream()?, device.stream_with_priority(5)?, device.stream_with_priority(i32::MIN)?];
    let mut counter = device.zeros::<u32>(1000)?;
    let mut copies = Vec::new();
    for round in 0..60 {
        add::launch(&streams[round % 3], 1000, 1, &mut counter)?;
        copies.push(device.allocate(1000)?);
        twice::launch(&streams[round % 2], 1000, &counter, &mut copies[round])?;
    }
    for (round, copy) in (1..61).zip(copies).rev() {
        assert_eq!(copy.to_vec()?, [2 * round; 1000]);
    }
    Ok(())
}

fn a_dropped_buffer_outlives_its_readers(device: &Device) -> Result<()> {
    let (writer, readers) = (device.stream()?, [device.stream()?, device.stream()?]);
    let mut sums = [device.zeros::<u32>(1)?, device.zeros(1)?];
    let mut ones = writer.allocate(1024)?;
    fill::launch(&writer, 1024, 1, &mut ones)?;
    for (reader, sum) in readers.iter().zip(&mut sums) {
        slow_sum::launch(reader, 1, 20, &ones, sum)?;
    }
    drop(ones);
    for _ in 0..10 {
        fill::launch(&writer, 1024, 2, &mut writer.allocate(1024)?)?;
    }
    writer.synchronize()?;
    assert_eq!([sums[0].to_vec()?, sums[1].to_vec()?], [[1024], [1024]]);
    Ok(())
}

fn an_upload_is_never_stale(device: &Device) -> Result<()> {
    let mut doubled = device.zeros(3)?;
    for round in 0..10_000 {
        let values = device.upload(&[round, round + 1, round + 2])?;
        twice::launch(&device.stream()?, 3, &values, &mut doubled)?;
        assert_eq!(doubled.to_vec()?, [2 * round, 2 * round + 2, 2 * round + 4]);
    }
    Ok(())
}

fn more_work_is_queued_than_the_window_holds(device: &Device) -> Result<()> {
    let mut counter = device.zeros::<u32>(1)?;
    (0..5000).try_for_each(|_| add::launch(device, 1, 1, &mut counter))?;
    assert_eq!(counter.to_vec()?, [5000]);
    Ok(())
}

fn work_outlives_its_stream_and_thread(device: &Device) -> Result<()> {
    let mut counter = device.zeros::<u32>(8)?;
    for _ in 0..20 {
        on_another_thread(|| add::launch(&device.stream()?, 8, 1, &mut counter))?;
    }
    assert_eq!(on_another_thread(move || counter.to_vec())?, [20; 8]);
    assert_eq!(device.memory()?.used, 0);
    Ok(())
}

fn views_on_many_streams_are_ordered(device: &Device) -> Result<()> {
    let streams = [device.stream()?, device.stream()?, device.stream()?];
    let (mut buffer, mut expected) = (device.zeros::<u32>(200)?, [0; 200]);
    let mut dice = fastrand::Rng::with_seed(7);
    for _ in 0..600 {
        let (start, length, stream) = (dice.usize(..180), dice.usize(..10), &streams[dice.usize(..3)]);
        if dice.bool() {
            add::launch(stream, length, 1, &mut buffer.slice_mut(start..start + length)?)?;
            expected[start..start + length].iter_mut().for_each(|value| *value += 1);
        } else {
            let mut both = buffer.slice_mut(start..start + 2 * length)?;
            let (from, mut to) = both.split_at_mut(length)?;
            stream.copy(&from, &mut to)?;
            expected.copy_within(start..start + length, start + length);
        }
    }
    assert_eq!(buffer.to_vec()?, expected);
    Ok(())
}

fn a_small_stack_is_enough(device: &Device) -> Result<()> {
    let device = device.clone();
    let job = move || {
        let mut data = device.upload(&[1u32, 2, 3])?;
        add::launch(&device, 3, 1, &mut data)?;
        data.to_vec()
    };
    assert_eq!(
        std::thread::Builder::new().stack_size(256 << 10).spawn(job).unwrap().join().unwrap()?,
        [2, 3, 4]
    );
    Ok(())
}

fn rayon_workers_share_a_stream(device: &Device) -> Result<()> {
    use rayon::prelude::*;
    (0..100u32).into_par_iter().try_for_each(|value| {
        let mut data = device.allocate(20_000)?;
        fill::launch(device, 20_000, value, &mut data)?;
        assert_eq!(data.slice(19_999..)?.to_vec()?, [value]);
        Ok(())
    })
}

fn pinned_memory_goes_there_and_back(device: &Device) -> Result<()> {
    let (copies, kernels) = (device.stream()?, device.stream()?);
    let (mut host, mut data) = (device.pinned::<u32>(500)?, device.allocate(500)?);
    assert_eq!(*host, [0; 500]);
    host.fill(4);
    let upload = copies.upload_async(host, &mut data)?;
    add::launch(&kernels, 500, 1, &mut data)?;
    let download = copies.download_async(&data, device.pinned(500)?)?;
    fill::launch(&kernels, 500, 0, &mut data)?;
    kernels.synchronize()?;
    assert_eq!((&*download.wait()?, &*upload.wait()?), (&[5; 500][..], &[4; 500][..]));

    // An ordinary upload has read its source on return, even a page-locked one.
    for length in [3, 100_000] {
        let mut host = device.pinned::<u32>(length)?;
        let zeros = device.upload(&host)?;
        host.fill(9);
        assert_eq!(zeros.to_vec()?, vec![0; length]);
    }
    fails(copies.upload_async(device.pinned(2)?, &mut data), ErrorKind::InvalidArgument, &["2", "500"]);
    Ok(())
}

fn an_abandoned_transfer_keeps_its_memory(device: &Device) -> Result<()> {
    let (stream, mut data) = (device.stream()?, device.allocate(64)?);
    for value in 1..20u32 {
        let mut host = device.pinned::<u32>(64)?;
        host.fill(value);
        drop(stream.upload_async(host, &mut data.slice_mut(..)?)?);
        drop(stream.download_async(&data, device.pinned(64)?)?);
        let untouched = device.pinned::<u32>(64)?;
        assert_eq!((data.to_vec()?, &*untouched), (vec![value; 64], &[0; 64][..]));
    }
    Ok(())
}

fn futures_finish(device: &Device) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let task = |value: u32, device: Device| async move {
        let stream = device.stream()?;
        let mut data = stream.allocate(100)?;
        fill::launch(&stream, 100, value, &mut data)?;
        stream.event()?.await?;
        add::launch(&stream, 100, 1, &mut data)?;
        let host = stream.download_async(&data, device.pinned(100)?)?.await?;
        assert_eq!(*host, [value + 1; 100]);
        Ok(())
    };
    let tasks: Vec<_> = (0..16).map(|value| runtime.spawn(task(value, device.clone()))).collect();
    tasks.into_iter().try_for_each(|task| runtime.block_on(task).unwrap())
}

fn events_order_and_time(device: &Device) -> Result<()> {
    let (first, second) = (device.stream()?, device.stream()?);
    let (ones, mut sum) = (first.upload(&[1u32; 1000])?, first.zeros(1)?);
    let start = first.event()?;
    slow_sum::launch(&first, 1, 10, &ones, &mut sum)?;
    let end = first.event()?;
    second.wait_for(&end)?;
    second.synchronize()?;
    assert!(end.is_complete()?);
    assert!(end.elapsed_since(&start)? > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    Ok(())
}

#[test]
fn handles_can_be_shared() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(
        Device,
        Stream,
        Buffer<f32>,
        Kernel,
        CompiledKernel,
        Event,
        Graph,
        Pinned<u8>,
        Transfer<u8>,
        crate::Error,
    )>();
}

#[test]
fn threads_that_race_to_a_first_launch_compile_once() -> Result<()> {
    Simulated::check(1, |device, simulated| {
        let start = Barrier::new(16);
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| {
                    let mut data = device.zeros(1).unwrap();
                    start.wait();
                    add::launch(device, 1, 3, &mut data).unwrap();
                    assert_eq!(data.to_vec().unwrap(), [3]);
                });
            }
        });
        assert_eq!(simulated.machine().compiles, 1);
        Ok(())
    })
}

#[test]
fn events_are_recorded_only_for_buffers_that_change_stream() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        let (first, second) = (device.stream()?, device.stream()?);
        let (mut moving, mut staying) = (first.zeros(1)?, second.zeros(1)?);
        (0..100).try_for_each(|_| add::launch(&first, 1, 1, &mut moving))?;
        assert_eq!(simulated.machine().events_recorded, 0);

        // Having crossed once, it does not wait for what its last stream has queued since.
        add::launch(&second, 1, 1, &mut moving)?;
        (0..10).try_for_each(|_| add::launch(&second, 1, 1, &mut staying))?;
        add::launch(&first, 1, 1, &mut moving)?;
        first.synchronize()?;
        assert_eq!(simulated.machine().pending(), 10);
        Ok(())
    })
}

#[test]
fn disjoint_views_and_readers_do_not_wait_for_each_other() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        let (first, second) = (device.stream()?, device.stream()?);
        let (source, mut buffer) = (device.upload(&[1u32; 4])?, device.zeros(8)?);
        device.synchronize()?;
        let (mut low, mut high) = buffer.split_at_mut(4)?;
        twice::launch(&first, 4, &source, &mut low)?;
        twice::launch(&second, 4, &source, &mut high)?;
        assert_eq!(high.to_vec()?, [2; 4]);
        assert_eq!(simulated.machine().pending(), 1);
        Ok(())
    })
}

/// A waker that launches and waits, and then says on which thread it did.
struct LaunchingWaker(Device, Sender<(String, Result<Vec<u32>>)>);

impl Wake for LaunchingWaker {
    fn wake(self: Arc<Self>) {
        let result =
            self.0.zeros(1).and_then(|mut data| add::launch(&self.0, 1, 5, &mut data).and(data.to_vec()));
        let (thread, answers) =
            (std::thread::current().name().unwrap_or_default().to_owned(), self.1.clone());
        drop(self);
        answers.send((thread, result)).unwrap();
    }
}

#[test]
fn a_waker_may_launch_and_wait_and_a_lost_device_wakes_it() {
    for lost in [false, true] {
        let scenario = move |device: &Device, simulated: &Simulated| {
            let (stream, (answers, answer)) = (device.stream()?, channel());
            add::launch(&stream, 1, 1, &mut stream.zeros(1)?)?;
            simulated.machine().stalled = true;
            let mut event = pin!(stream.event()?);
            let waker = Waker::from(Arc::new(LaunchingWaker(device.clone(), answers)));
            assert!(event.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            assert!(event.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
            simulated.machine().lost = lost;
            simulated.machine().stalled = false;
            let (thread, result) = answer.recv().unwrap();
            assert_eq!(thread, "lanework-notifier");
            assert_eq!(
                result.map_err(|error| error.kind()),
                if lost { Err(ErrorKind::DeviceLost) } else { Ok(vec![5]) }
            );
            let outcome = event.poll(&mut Context::from_waker(Waker::noop()));
            assert_eq!(outcome.map(|outcome| outcome.is_err()), std::task::Poll::Ready(lost));
            Ok(())
        };
        watched(move || Simulated::check(0, scenario));
    }
}

#[test]
fn borrowed_streams_and_memory_are_idle_once_dropped() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        let address = device.backend().allocate(16).unwrap();
        for round in 0..3 {
            let stream = device.adopt_stream(device.backend().create_stream(0).unwrap())?;
            // SAFETY: the memory is freed only after the loop.
            let mut borrowed = unsafe { device.adopt_buffer::<u32>(address, 4) }?;
            fill::launch(&stream, 4, round, &mut borrowed)?;
            drop(stream);
            assert_eq!(simulated.machine().pending(), 0);
            assert_eq!(borrowed.to_vec()?, [round; 4]);
            add::launch(device, 4, 1, &mut borrowed)?;
            drop(borrowed);
            assert_eq!(simulated.machine().pending(), 0);
        }
        // SAFETY: nothing uses it any more.
        unsafe { device.backend().free(address, 16) };
        Ok(())
    })
}
