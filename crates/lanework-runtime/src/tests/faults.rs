//! What a fault says, and whom it reaches.

use super::kernels::{add, fill, pick, require, twice};
use super::simulated::Simulated;
use super::{fails, on_another_thread};
use crate::ErrorKind::{DeviceLost, Fault};
use crate::prelude::*;
use crate::{Buffer, Device, FaultKind, Result, Shape};

on_every_device!(
    the_report_is_whole,
    every_kind_is_reported,
    a_search_past_the_end_stops,
    a_barrier_does_not_wait_for_a_faulty_thread,
    a_loop_does_not_wait_for_a_faulty_thread,
    poison_follows_the_data,
    overwriting_lifts_poison,
    only_a_whole_write_lifts_an_unreported_fault,
    a_reported_fault_does_not_take_another_with_it,
    poison_stays_in_its_range_and_life,
    other_threads_are_left_alone,
    every_faulty_launch_is_seen,
    waits_report_a_fault_once,
);

#[device]
fn element(data: &[u32], index: usize) -> u32 {
    data[index]
}
const ELEMENT_LINE: u32 = line!() - 2;

#[device]
fn next_element(data: &[u32], index: usize) -> u32 {
    element(data, index + 1)
}

#[kernel]
fn shift(from: &[u32], to: &mut [u32]) {
    to[grid::index()] = next_element(from, grid::index());
}

fn the_report_is_whole(device: &Device) -> Result<()> {
    let (from, mut to) = (device.zeros(100)?, device.zeros(100)?);
    let ((), line) = (shift::launch(device, Shape::new(100).block(32), &from, &mut to)?, line!());
    let error = fails(to.to_vec(), Fault, &[]);
    let fault = error.fault().unwrap();
    assert_eq!(fault.kind, FaultKind::Index { name: "from".into(), index: 100, length: 100 });
    assert_eq!((fault.block, fault.thread), ([3, 0, 0], [3, 0, 0]));
    let (frames, launch) = (&fault.frames, fault.launch.as_ref().unwrap());
    let (file, host) = (file!(), crate::process::host_name());
    let place =
        |frame: usize, below: u32| format!("{file}:{}:{}", ELEMENT_LINE + below, frames[frame].column);
    let expected = format!(
        "kernel `shift` faulted: index 100 is out of bounds for `from`, whose length is 100
  at {}, in `element`
    called from {}, in `next_element`
    called from {}, in `shift`
  in block (3, 0, 0), thread (3, 0, 0)
  launched at {file}:{line}:{}
  on {device}, host {host}",
        place(0, 0),
        place(1, 6),
        place(2, 11),
        launch.column
    );
    assert_eq!(error.to_string(), expected);
    Ok(())
}

#[kernel]
fn misbehave(how: u32, numbers: &[i32], out: &mut [i32]) {
    let mut tile = block::shared::<[i32; 4]>();
    let local = [numbers[0]; 3];
    let (zero, five) = (numbers[0], numbers[1]);
    if how == 0 {
        tile[five as usize] = 1;
        out[0] = tile[0];
    } else if how == 1 {
        out[0] = local[five as usize];
    } else if how == 2 {
        out[0] = five / zero;
    } else if how == 3 {
        out[0] = i32::MIN % (zero - 1);
    } else {
        assert!(five < 3, "{} is too many", five);
    }
}

fn every_kind_is_reported(device: &Device) -> Result<()> {
    let numbers = device.upload(&[0, 5])?;
    let index = |name: &str, length| FaultKind::Index { name: name.into(), index: 5, length };
    let panic = FaultKind::Panic { message: "5 is too many".into() };
    let kinds =
        [index("tile", 4), index("local", 3), FaultKind::DivisionByZero, FaultKind::DivisionOverflow, panic];
    for (how, kind) in (0..).zip(kinds) {
        let mut out = device.zeros(1)?;
        misbehave::launch(device, Shape::blocks(1, 1), how, &numbers, &mut out)?;
        let error = fails(out.to_vec(), Fault, &[file!()]);
        assert_eq!(error.fault().unwrap().kind, kind);
    }
    Ok(())
}

#[kernel]
fn find(data: &[u32], out: &mut [u32]) {
    let mut i = 0;
    while data[i] == 0 {
        i += 1;
    }
    out[0] = i as u32;
}

#[kernel]
fn meet(out: &mut [u32]) {
    assert!(block::thread() != 40);
    block::barrier();
    out[grid::index()] = 1;
}

/// Every other thread waits for a flag that thread 0 faults before it can set.
#[kernel]
fn await_flag(index: usize, flag: &mut [u32]) {
    if grid::index() == 0 {
        flag[index].atomic_add(1);
    }
    while flag[0].atomic_add(0) == 0 {}
}

fn a_search_past_the_end_stops(device: &Device) -> Result<()> {
    let mut out = device.zeros(128)?;
    find::launch(device, 8, &device.zeros(4)?, &mut out)?;
    fails(out.to_vec(), Fault, &["index 4", "length is 4"]);
    Ok(())
}

fn a_barrier_does_not_wait_for_a_faulty_thread(device: &Device) -> Result<()> {
    let mut out = device.zeros(128)?;
    meet::launch(device, Shape::blocks(2, 64), &mut out)?;
    fails(out.to_vec(), Fault, &["`meet`", "thread (40, 0, 0)"]);
    Ok(())
}

fn a_loop_does_not_wait_for_a_faulty_thread(device: &Device) -> Result<()> {
    let mut out = device.zeros(128)?;
    await_flag::launch(device, Shape::blocks(2, 64), 7, &mut device.zeros(1)?)?;
    fails(device.synchronize(), Fault, &["`await_flag`", "index 7"]);
    fill::launch(device, 128, 2, &mut out)?;
    assert_eq!(out.to_vec()?, [2; 128]);
    Ok(())
}

/// A buffer whose launch read element `index` of an empty one.
fn spoiled(device: &Device, index: usize) -> Result<Buffer<u32>> {
    let mut buffer = device.zeros(4)?;
    pick::launch(device, 4, index, &device.zeros(0)?, &mut buffer).map(|()| buffer)
}

fn poison_follows_the_data(device: &Device) -> Result<()> {
    let (first, second) = (device.stream()?, device.stream()?);
    let (mut source, mut before) = (device.upload(&[1u32; 4])?, device.zeros(4)?);
    let (mut after, mut copied) = (device.zeros(4)?, device.zeros(4)?);
    twice::launch(&first, 4, &source, &mut before)?;
    pick::launch(&second, 4, 77, &before, &mut source)?;
    twice::launch(&first, 4, &source, &mut after)?;
    drop(source);
    second.copy(&after, &mut copied)?;
    add::launch(device, 4, 1, &mut copied)?;
    for _ in 0..2 {
        fails(copied.to_vec(), Fault, &["`pick`", "index 77"]);
    }
    fails(after.read_into(&mut [0; 4]), Fault, &["index 77"]);
    fails(first.download_async(&after, device.pinned(4)?)?.wait(), Fault, &["index 77"]);
    assert_eq!(before.to_vec()?, [2; 4]);

    // A later fault that the garbage may have caused does not hide the first.
    add::launch(device, 5, 1, &mut copied)?;
    fails(copied.to_vec(), Fault, &["index 77"]);
    let mut empty = device.zeros(0)?;
    fill::launch(device, 1, 1, &mut empty)?;
    fails(empty.to_vec(), Fault, &["index 0"]);
    Ok(())
}

#[kernel]
fn fill_guarded(out: &mut [u32]) {
    let i = grid::index();
    if i < out.len() {
        out[i] = 0;
    }
}

#[kernel]
fn fill_some(wanted: &[u32], by_branch: &mut [u32], by_index: &mut [u32], by_return: &mut [u32]) {
    let i = grid::index();
    if i < 2 {
        by_branch[i] = 1;
    }
    by_index[wanted[i] as usize] = 1;
    if wanted[i] == 0 {
        return;
    }
    by_return[i] = 1;
}

fn overwriting_lifts_poison(device: &Device) -> Result<()> {
    type Overwrite = fn(&Device, &mut Buffer<u32>) -> Result<()>;
    let overwrites: [Overwrite; 5] = [
        |device, buffer| fill_guarded::launch(device, 100, buffer),
        |_, buffer| buffer.write(&[0; 4]),
        |device, buffer| device.stream()?.zero(buffer),
        |device, buffer| device.copy(&device.zeros(4)?, buffer),
        |device, buffer| fill::launch(device, 4, 0, buffer),
    ];
    for overwrite in overwrites {
        let mut buffer = spoiled(device, 1)?;
        overwrite(device, &mut buffer)?;
        assert_eq!(buffer.to_vec()?, [0; 4]);
    }
    let [mut a, mut b, mut c] = [spoiled(device, 1)?, spoiled(device, 2)?, spoiled(device, 3)?];
    fill_some::launch(device, 4, &device.zeros(4)?, &mut a, &mut b, &mut c)?;
    assert_eq!([a, b, c].map(|partly_written| partly_written.to_vec().is_err()), [true; 3]);

    // Fewer threads than elements may leave some as they were, which is no surprise once the fault is known.
    let mut buffer = spoiled(device, 1)?;
    fill::launch(device, 1, 9, &mut buffer)?;
    fails(buffer.to_vec(), Fault, &[]);
    fill::launch(device, 1, 9, &mut buffer)?;
    assert_eq!(buffer.to_vec()?, [9, 0, 0, 0]);
    Ok(())
}

/// A `#[kernel]` for each body, and a list of their launches.
macro_rules! writers {
    ($($name:ident $shape:expr => |$i:ident, $short:ident, $out:ident| $body:expr;)*) => {[$({
        #[kernel]
        fn $name($short: &[u32], $out: &mut [(u32, u8)]) {
            let $i = grid::index();
            let _ = ($i, $short.len());
            $body;
        }
        let launch: fn(&Device, &mut Buffer<(u32, u8)>) -> Result<()> =
            |device, out| $name::launch(device, $shape, &device.zeros(2)?, out);
        (stringify!($name), launch)
    }),*]};
}

fn only_a_whole_write_lifts_an_unreported_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn spoil(out: &mut [(u32, u8)]) {
        out[9] = (0, 0);
    }
    let whole = writers! {
        plain 4 => |i, short, out| out[i] = (1, 1);
        returning 9 => |i, short, out| { if i >= out.len() { return; } out[i] = (1, 1); };
        by_hand Shape::blocks(2, 2) => |i, short, out| out[block::index() * block::size() + block::thread()] = (1, 1);
        by_rows (2, 2) => |i, short, out| out[grid::index_xy().1 * grid::size() + i] = (1, 1);
    };
    let partial = writers! {
        even 4 => |i, short, out| if i + i < out.len() { out[i + i] = (1, 1) };
        squares 4 => |i, short, out| if i * i < out.len() { out[i] = (1, 1) };
        one_field 4 => |i, short, out| out[i].0 = 1;
        shorter 4 => |i, short, out| if i < short.len() { out[i] = (1, 1) };
        least 4 => |i, short, out| if i < short.len().min(out.len()) { out[i] = (1, 1) };
        early 4 => |i, short, out| { if i >= short.len() { return; } out[i] = (1, 1); };
        late 4 => |i, short, out| if i >= short.len() { out[i] = (1, 1) };
        jumping 4 => |i, short, out| 'rest: { if i < short.len() { break 'rest; } out[i] = (1, 1); };
        in_block Shape::blocks(2, 2) => |i, short, out| out[block::thread()] = (1, 1);
        by_block Shape::blocks(2, 2) => |i, short, out| out[block::index()] = (1, 1);
        one_row (2, 2) => |i, short, out| out[i] = (1, 1);
        clamped 4 => |i, short, out| out[i.min(short.len())] = (1, 1);
    };
    for (writers, lifts) in [(&whole[..], true), (&partial, false)] {
        for (name, write) in writers {
            let mut out = device.zeros(4)?;
            spoil::launch(device, 1, &mut out)?;
            write(device, &mut out)?;
            assert_eq!(out.to_vec().is_ok(), lifts, "{name}");
            spoil::launch(device, 1, &mut out)?;
            device.record(|_| write(device, &mut out))?.replay(device)?;
            assert_eq!(out.to_vec().is_ok(), lifts, "{name}, in a graph");
        }
    }
    Ok(())
}

fn a_reported_fault_does_not_take_another_with_it(device: &Device) -> Result<()> {
    let (mut buffer, mut known) = (spoiled(device, 1)?, device.zeros(4)?);
    twice::launch(device, 4, &buffer, &mut known)?;
    pick::launch(device, 4, 2, &device.zeros(0)?, &mut buffer)?;
    fails(known.to_vec(), Fault, &["index 1"]);
    add::launch(device, 4, 1, &mut buffer)?;
    fill::launch(device, 1, 9, &mut buffer)?;
    fails(buffer.to_vec(), Fault, &["index 2"]);
    Ok(())
}

fn poison_stays_in_its_range_and_life(device: &Device) -> Result<()> {
    let mut buffer = device.zeros::<u32>(8)?;
    add::launch(device, 5, 1, &mut buffer.slice_mut(2..6)?)?;
    buffer.slice_mut(3..5)?.write(&[1, 2])?;
    let readable: Vec<_> = (0..8).map(|i| buffer.slice(i..=i).unwrap().to_vec().is_ok()).collect();
    assert_eq!(readable, [true, true, false, true, true, false, true, true]);
    drop(buffer);
    assert_eq!(device.allocate::<u32>(8)?.to_vec()?.len(), 8);
    drop(spoiled(device, 0)?);
    assert_eq!(device.allocate::<u32>(4)?.to_vec()?.len(), 4);
    Ok(())
}

fn other_threads_are_left_alone(device: &Device) -> Result<()> {
    let mut mine = device.zeros::<u32>(4)?;
    add::launch(device, 4, 1, &mut mine)?;
    let theirs = on_another_thread(|| spoiled(device, 3))?;
    add::launch(device, 4, 1, &mut mine)?;
    device.synchronize()?;
    device.default_stream().event()?.wait()?;
    assert_eq!(mine.to_vec()?, [2; 4]);
    fails(theirs.to_vec(), Fault, &["index 3"]);

    let mine = spoiled(device, 4)?;
    on_another_thread(|| device.synchronize().map(|()| fails(mine.to_vec(), Fault, &["index 4"])))?;
    fails(device.synchronize(), Fault, &["index 4"]);
    Ok(())
}

fn every_faulty_launch_is_seen(device: &Device) -> Result<()> {
    let buffers: Vec<_> = (0..1500).map(|index| spoiled(device, index)).collect::<Result<_>>()?;
    for (index, buffer) in buffers.iter().enumerate().rev() {
        fails(buffer.to_vec(), Fault, &[&format!("index {index} ")]);
    }
    device.synchronize()
}

fn waits_report_a_fault_once(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let before = stream.event()?;
    require::launch(&stream, 8, false)?;
    let after = stream.event()?;
    before.wait()?;
    fails(on_another_thread(|| after.wait()), Fault, &["`require`", "condition"]);
    require::launch(&stream, 8, false)?;
    fails(stream.synchronize(), Fault, &["`require`"]);
    require::launch(&stream, 8, true)?;
    stream.synchronize()?;

    require::launch(&stream, 8, false)?;
    stream.stream_ref().finish()?;
    drop(stream);
    device.stream()?.synchronize()?;
    fails(device.synchronize(), Fault, &["`require`"]);
    device.synchronize()
}

#[test]
fn a_lost_device_names_the_launches_in_flight_for_ever() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        let (stream, mut data, mut other) = (device.stream()?, device.zeros(4)?, device.zeros(4)?);
        twice::launch(device, 4, &other, &mut data)?;
        let graph = device.record(|recorder| fill::launch(recorder, 4, 1, &mut other))?;
        device.synchronize()?;
        let ((), line) = ((0..3).try_for_each(|_| add::launch(&stream, 4, 1, &mut data))?, line!());
        graph.replay(device)?;
        let transfer = stream.download_async(&data, device.pinned(4)?)?;
        simulated.machine().lost = true;

        let site = format!("launched at {}:{line}", file!());
        let words = [
            "illegal memory access",
            "`add`",
            &site,
            "(3 times)",
            "graph of 1 steps (fill)",
            "LANEWORK_CHECK=1",
        ];
        let first = fails(data.to_vec(), DeviceLost, &words).to_string();
        assert!(!first.contains("twice"), "{first}");
        let later = [
            device.synchronize(),
            graph.replay(&stream),
            device.zeros::<u8>(1).map(drop),
            transfer.wait().map(drop),
        ];
        assert_eq!(later.map(|result| result.unwrap_err().to_string()), [&*first; 4]);
        Ok(())
    })
}
