//! Shapes, limits, arguments and saved kernels.

use lanework_backend::KernelFacts;

use super::fails;
use super::kernels::{add, fill, pick, require, twice};
use super::simulated::Simulated;
use crate::ErrorKind::{Fault, InvalidArgument, Limit, OutOfMemory};
use crate::prelude::*;
use crate::{Argument, Mode, compile_all, read, write};
use crate::{Device, Kernel, Result, Shape};

on_every_device!(
    each_thread_of_a_shape_runs_once,
    a_launch_that_cannot_fit_gives_both_numbers,
    an_aligned_struct_is_passed_whole,
    untyped_arguments_are_checked,
    checks_can_be_turned_off,
    a_saved_kernel_runs_and_faults,
);

#[kernel]
fn count(visits: &mut [u32]) {
    let (x, y, z) = grid::index_xyz();
    let (width, height, _) = grid::size_xyz();
    visits[(z * height + y) * width + x].atomic_add(1);
}

fn each_thread_of_a_shape_runs_once(device: &Device) -> Result<()> {
    for [x, y, z] in
        [[0, 1, 1], [0, 5, 1], [5, 1, 0], [1, 1, 1], [33, 1, 1], [1, 700, 1], [37, 19, 5], [1, 1, 70_000]]
    {
        let mut visits = device.zeros(x * y * z)?;
        count::launch(device, (x, y, z), &mut visits)?;
        count::launch(device, Shape::new([x, y, z]).block((8, 2, 2)), &mut visits)?;
        assert!(visits.to_vec()? == vec![2; x * y * z], "{x} by {y} by {z}");
    }
    Ok(())
}

#[kernel(block = (16, 16))]
fn tiled(out: &mut [u32]) {
    let (x, y) = block::size_xy();
    out[0].atomic_max((x * y) as u32);
}

fn a_launch_that_cannot_fit_gives_both_numbers(device: &Device) -> Result<()> {
    let launch = |shape: Shape| require::launch(device, shape, true);
    let shared = device.info().limits.shared_bytes as usize;
    fails(launch(Shape::blocks(1, (64, 32))), Limit, &["`require`", "2048 threads", "1024"]);
    fails(launch(Shape::blocks(1, (usize::MAX, usize::MAX))), Limit, &["threads"]);
    fails(launch(Shape::blocks(1 << 31, 1)), Limit, &["2147483648 blocks along x", "2147483647"]);
    fails(launch(Shape::new(usize::MAX)), Limit, &["blocks along x"]);
    fails(
        launch(Shape::new(1).shared_bytes(shared + 1)),
        Limit,
        &[&(shared + 1).to_string(), &shared.to_string()],
    );
    fails(launch(Shape::new(1).block(0)), InvalidArgument, &["empty block"]);
    launch(Shape::new(1).shared_bytes(shared))?;

    let mut out = device.zeros(1)?;
    fails(
        tiled::launch(device, Shape::new((4, 4)).block(64), &mut out),
        InvalidArgument,
        &["[16, 16, 1]", "[64, 1, 1]"],
    );
    tiled::launch(device, (4, 4), &mut out)?;
    assert_eq!(out.to_vec()?, [256]);
    device.synchronize()
}

#[test]
fn registers_and_local_memory_are_limits_too() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        let needing = |registers, local_bytes| {
            let facts = KernelFacts {
                registers,
                local_bytes,
                max_block_threads: 256,
                best_block_threads: 256,
                ..Default::default()
            };
            simulated.machine().facts = Some(facts);
        };
        let mut data = device.zeros(4)?;
        needing(255, 256 << 10);
        fails(
            add::launch(device, Shape::blocks(1, 512), 1, &mut data),
            Limit,
            &["255 registers", "130560", "65536"],
        );
        fails(add::launch(device, 1, 1, &mut data), OutOfMemory, &["256 KiB", "66 GiB"]);
        needing(32, 1 << 20);
        fails(require::launch(device, 1, true), Limit, &["local memory", "1 MiB", "512 KiB"]);

        // The pool's cache makes way for local memory.
        needing(32, 16);
        simulated.machine().capacity = 8 << 20;
        drop(device.allocate::<u8>(6 << 20)?);
        fill::launch(device, 4, 7, &mut data)?;
        assert_eq!(data.to_vec()?, [7; 4]);
        Ok(())
    })
}

#[test]
fn a_chosen_block_fits_short_axes_and_spreads_small_launches() -> Result<()> {
    Simulated::check(0, |device, simulated| {
        simulated.machine().facts =
            Some(KernelFacts { max_block_threads: 1024, best_block_threads: 256, ..Default::default() });
        let block = |shape: Shape| require::bind(true).pack(device, shape).map(|pack| pack.geometry.block);
        assert_eq!(block(Shape::new(1 << 20))?, [256, 1, 1]);
        assert_eq!(block(Shape::new(132 * 64))?, [64, 1, 1]);
        // The simulated device is a CPU, where a block lies along a row.
        assert_eq!(block(Shape::new((4096, 4096)))?, [256, 1, 1]);
        assert_eq!(block(Shape::new((64, 4096)))?, [64, 4, 1]);
        assert_eq!(block(Shape::new((1000, 2_000_000)))?, [8, 32, 1]);
        assert_eq!(block(Shape::new((1, 1, 1 << 20)))?, [1, 1, 64]);
        Ok(())
    })
}

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
struct TwoWords {
    a: u64,
    b: u64,
}

#[kernel]
fn total(first: u8, wide: TwoWords, _nothing: (), last: u8, out: &mut [u64]) {
    out[0] = first as u64 + wide.a + wide.b + last as u64;
}

fn an_aligned_struct_is_passed_whole(device: &Device) -> Result<()> {
    let mut out = device.zeros(1)?;
    total::launch(device, 1, 1, TwoWords { a: 2, b: 3 }, (), 4, &mut out)?;
    assert_eq!(out.to_vec()?, [10]);
    Ok(())
}

fn untyped_arguments_are_checked(device: &Device) -> Result<()> {
    let compiled = compile_all(device, &[fill::kernel().clone(), twice::kernel().clone()], |_| {})?;
    let [fill, twice] = &compiled[..] else { panic!("two kernels were compiled") };
    let (mut bytes, seven) = (device.zeros::<u8>(16)?, Argument::bytes(&[7, 0, 0, 0]));
    let refused = |arguments: &[Argument<'_>], word| {
        fails(fill.launch_with(device, 1, arguments), InvalidArgument, &[word])
    };
    refused(&[seven], "2 arguments (value, out), but was given 1");
    refused(&[seven; 5], "given 5");
    refused(&[seven, seven], "`out` of kernel `fill` is a buffer");
    refused(&[read(&bytes), read(&bytes)], "given a buffer");
    refused(&[Argument::bytes(&[0; 8]), write(&mut bytes)], "a value of 4 bytes, but was given a value of 8");
    refused(&[seven, read(&bytes)], "only be read");
    refused(&[seven, write(&mut bytes.slice_mut(..6)?)], "a buffer of 6 bytes");
    refused(&[seven, write(&mut bytes.slice_mut(1..5)?)], "address");
    fails(
        fill.launch_with(&Device::cpu()?, 1, &[seven, write(&mut bytes)]),
        InvalidArgument,
        &["cannot be launched"],
    );
    let halves = |middle| {
        [
            Argument::span(bytes.span().part(0, 8), Mode::Read),
            Argument::span(bytes.span().part(middle, 8), Mode::Update),
        ]
    };
    fails(twice.launch_with(device, 2, &halves(4)), InvalidArgument, &["`to`", "overlap", "`from`"]);

    fill.launch_with(device, 4, &[seven, Argument::span(bytes.span(), Mode::Update)])?;
    twice.launch_with(device, 2, &halves(8))?;
    assert_eq!(bytes.to_vec()?, [7u32, 7, 14, 14].map(u32::to_le_bytes).concat());
    Ok(())
}

fn checks_can_be_turned_off(device: &Device) -> Result<()> {
    let (from, mut to) = (device.upload(&[1u32, 2])?, device.zeros(2)?);
    // SAFETY: both buffers have an element for each thread.
    let call = unsafe { twice::bind(&from, &mut to).unchecked() }?;
    let checks = |kernel: &Kernel| {
        let entry = kernel.module().unwrap().entry();
        entry.values().filter(|&value| matches!(entry.op(value), lanework_ir::Op::Check { .. })).count()
    };
    assert_eq!((checks(call.kernel()), checks(twice::kernel()) > 0), (0, true));
    call.launch(device, 2)?;
    drop(call);
    assert_eq!(to.to_vec()?, [2, 4]);
    Ok(())
}

fn load(text: impl AsRef<[u8]>) -> Result<Kernel> {
    // SAFETY: the tests saved it themselves.
    unsafe { Kernel::load(text.as_ref()) }
}

fn a_saved_kernel_runs_and_faults(device: &Device) -> Result<()> {
    let kernel = load(pick::kernel().save()?)?.compile(device)?;
    let (from, mut to) = (device.upload(&[4u32, 5])?, device.zeros::<u32>(1)?);
    kernel.launch_with(device, 1, &[Argument::bytes(&1u64.to_le_bytes()), read(&from), write(&mut to)])?;
    assert_eq!(to.to_vec()?, [5]);
    kernel.launch_with(device, 1, &[Argument::bytes(&2u64.to_le_bytes()), read(&from), write(&mut to)])?;
    drop(kernel);
    fails(to.to_vec(), Fault, &["`pick`", "kernels.rs"]);
    Ok(())
}

#[test]
fn a_saved_kernel_survives_editors_and_nothing_else() -> Result<()> {
    let saved = pick::kernel().save()?;
    let wide: Vec<u8> = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load(wide)?.save()?, saved);
    for text in [
        format!("\u{feff}{}", saved.replace('\n', "\r\n")),
        format!("\n{}\n\n\0", saved.replace('\n', " \t\n\n")),
        saved.replace('\n', "\r"),
        saved.trim().into(),
    ] {
        assert_eq!(load(text)?.save()?, saved);
    }
    fails(load(saved.replacen("version 2", "version 3", 1)), InvalidArgument, &["version 3", "version 2"]);
    fails(load(saved.replacen("size 4", "size 8", 1)), InvalidArgument, &["checksum"]);
    fails(load(b"\x7fELF\xff"), InvalidArgument, &["not a saved kernel"]);
    for length in 0..saved.trim_end().len() {
        fails(load(&saved.as_bytes()[..length]), InvalidArgument, &[]);
    }
    Ok(())
}

/// Users keep such files, so this one is never written again. Its four threads each add up the square roots of
/// `[1, 4, 9][key >> shift]` over every fourth key; pairs of those sums, last first, are scaled and added to `sums`.
#[test]
fn a_kernel_saved_in_version_1_runs() -> Result<()> {
    let device = Device::cpu()?;
    let kernel = load(include_str!("version_1.lwk"))?.compile(&device)?;
    let factor_and_shift = [0.5f32.to_le_bytes(), 1u32.to_le_bytes()].concat();
    let run = |keys: &[u8]| {
        let (keys, mut sums) = (device.upload(keys)?, device.zeros::<f32>(2)?);
        kernel.launch_with(
            &device,
            4,
            &[Argument::bytes(&factor_and_shift), read(&keys), write(&mut sums)],
        )?;
        sums.to_vec()
    };
    assert_eq!(run(&[0, 2, 4, 5, 3])?, [3.0, 2.5]);
    fails(run(&[6]), Fault, &["index 3", "length is 3", "src/main.rs:11"]);
    Ok(())
}
