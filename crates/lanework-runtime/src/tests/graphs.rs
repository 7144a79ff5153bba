//! Recording and replaying.

use std::sync::atomic::{AtomicBool, Ordering};

use super::fails;
use super::kernels::{add, fill, pick, twice};
use crate::ErrorKind::{Fault, InvalidArgument, Unsupported};
use crate::{Device, Result};

on_every_device!(
    other_threads_cannot_spoil_a_recording,
    arguments_change_between_replays,
    a_graph_keeps_its_buffers,
    a_fault_spoils_only_what_follows_from_it,
    work_is_recorded_whichever_queue_it_names,
    mistakes_are_refused,
);

fn other_threads_cannot_spoil_a_recording(device: &Device) -> Result<()> {
    let (mut x, recorded) = (device.zeros::<u32>(1)?, AtomicBool::new(false));
    let older = device.record(|recorder| add::launch(recorder, 1, 100, &mut x))?;
    let graph = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !recorded.load(Ordering::Relaxed) {
                drop(device.zeros::<u32>(1000).unwrap());
                device.trim().unwrap();
            }
        });
        let graph = device.record(|recorder| {
            drop(older);
            add::launch(recorder, 1, 1, &mut x)
        });
        recorded.store(true, Ordering::Relaxed);
        graph
    })?;
    assert_eq!(x.to_vec()?, [0]);
    (0..3).try_for_each(|_| graph.replay(&device.stream()?))?;
    assert_eq!(x.to_vec()?, [3]);
    Ok(())
}

fn arguments_change_between_replays(device: &Device) -> Result<()> {
    let (mut total, mut scratch, mut last) = (device.zeros::<u32>(2)?, device.zeros(2)?, device.zeros(2)?);
    let mut graph = device.record(|recorder| {
        recorder.zero(&mut scratch)?;
        fill::launch(recorder, 0, 5, &mut scratch)?;
        add::launch(recorder, 2, 1, &mut scratch)?;
        add::launch(recorder, 2, 1, &mut total)?;
        recorder.copy(&scratch, &mut last)
    })?;
    for amount in [10u32, 200, 3000] {
        graph.set_argument(0, "value", amount)?;
        graph.set_argument(2, "amount", amount)?;
        graph.replay(device)?;
    }
    assert_eq!((total.to_vec()?, last.to_vec()?), (vec![3210; 2], vec![1; 2]));
    device.record(|_| Ok(()))?.replay(device)
}

fn a_graph_keeps_its_buffers(device: &Device) -> Result<()> {
    let mut out = device.zeros(4)?;
    let graph =
        device.record(|recorder| twice::launch(recorder, 4, &device.upload(&[21u32; 4])?, &mut out))?;
    device.trim()?;
    drop(device.upload(&[0u32; 4])?);
    graph.replay(&device.stream()?)?;
    drop(graph);
    (0..8).try_for_each(|_| device.upload(&[0u32; 4]).map(drop))?;
    assert_eq!(out.to_vec()?, [42; 4]);
    drop(out);
    assert_eq!(device.memory()?.used, 0);
    Ok(())
}

fn a_fault_spoils_only_what_follows_from_it(device: &Device) -> Result<()> {
    let source = device.upload(&[5u32])?;
    let (mut picked, mut derived, mut apart) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
    let line = line!() + 2;
    let mut graph = device.record(|recorder| {
        pick::launch(recorder, 1, 0, &source, &mut picked)?;
        twice::launch(recorder, 1, &source, &mut apart)?;
        twice::launch(recorder, 1, &picked, &mut derived)
    })?;
    for index in [3usize, 4] {
        graph.set_argument(0, "index", index)?;
        graph.replay(device)?;
        let words = [format!("index {index}"), format!("launched at {}:{line}", file!())];
        fails(derived.to_vec(), Fault, &[&words[0], &words[1]]);
        assert_eq!(apart.to_vec()?, [10]);
    }
    graph.set_argument(0, "index", 0usize)?;
    graph.replay(device)?;
    assert_eq!(derived.to_vec()?, [10]);
    device.synchronize()
}

fn work_is_recorded_whichever_queue_it_names(device: &Device) -> Result<()> {
    let (stream, mut total, mut made) = (device.stream()?, device.zeros::<u32>(2)?, None);
    let mut graph = device.record(|recorder| {
        let (mut zeros, mut uploaded) = (device.zeros::<u32>(2)?, stream.upload(&[5u32, 6])?);
        add::launch(&stream, 2, 1, &mut zeros)?;
        add::launch(device, 2, 1, &mut uploaded)?;
        add::launch(recorder, 2, 1, &mut total)?;
        device.zero(&mut zeros.slice_mut(..1)?)?;
        stream.copy(&total.slice(..1)?, &mut uploaded.slice_mut(1..)?)?;
        made = Some([zeros, uploaded]);
        Ok(())
    })?;
    let [zeros, uploaded] = made.unwrap();
    fails(zeros.to_vec(), InvalidArgument, &["replay that first", file!()]);
    graph.set_argument(0, "amount", 10u32)?;
    (0..3).try_for_each(|_| graph.replay(&stream))?;
    assert_eq!([total.to_vec()?, zeros.to_vec()?, uploaded.to_vec()?], [[30, 30], [0, 1], [6, 30]]);

    let other = Device::cpu()?;
    let (mut elsewhere, pinned) = (other.zeros::<u32>(2)?, device.pinned(2)?);
    let refused = device.record(|_| {
        let refusals = [
            total.to_vec().map(drop),
            total.write(&[1, 2]),
            stream.download_async(&total, pinned).map(drop),
            add::launch(&other, 2, 1, &mut elsewhere),
            other.copy(&total, &mut elsewhere),
        ];
        refusals.into_iter().for_each(|refusal| _ = fails(refusal, Unsupported, &["cannot be recorded"]));
        graph.replay(device)
    });
    fails(refused, InvalidArgument, &["recording"]);
    assert_eq!(total.to_vec()?, [30, 30]);
    Ok(())
}

fn mistakes_are_refused(device: &Device) -> Result<()> {
    let mut data = device.zeros(1)?;
    let mut graph = device.record(|recorder| add::launch(recorder, 1, 1, &mut data))?;
    fails(graph.set_argument(1, "amount", 1u32), InvalidArgument, &["1 launches"]);
    fails(graph.set_argument(0, "data", 1u32), InvalidArgument, &["`data`", "amount"]);
    fails(graph.set_argument(0, "amount", 1f32), InvalidArgument, &["`f32`"]);
    fails(graph.replay(&Device::cpu()?), InvalidArgument, &["cannot be replayed"]);
    fails(device.record(|recorder| graph.replay(recorder)), InvalidArgument, &["recording"]);
    graph.replay(device)?;
    assert_eq!(data.to_vec()?, [1]);
    Ok(())
}
