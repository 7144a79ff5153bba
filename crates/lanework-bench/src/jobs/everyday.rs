//! The everyday kernels on the GPU, with their checks on, beside the same in CUDA C++ with none.

use std::cell::RefCell;

use anyhow::{Context, Result};
use lanework::prelude::*;

use super::rivals::load;
use super::{emit, kernels};
use crate::baseline::store::{Recipe, Store};
use crate::everyday::{CASES, Case, Size, rays_with_enums};
use crate::measure;
use crate::report::{Row, Target};

fn recipe(case: &Case, architecture: &str) -> Recipe {
    Recipe::cubin(&format!("everyday-{}", case.cuda.0), case.cuda.1.into(), architecture)
}

pub fn recipes(architecture: &str) -> Vec<Recipe> {
    CASES.chunk_by(|a, b| a.cuda.0 == b.cuda.0).map(|cases| recipe(&cases[0], architecture)).collect()
}

pub fn compare(store: &Store) -> Result<()> {
    let device = Device::cuda(0)?;
    // The first compile of a process also starts the driver's compiler, which `first-launch` measures.
    kernels::saxpy::kernel().compile(&device)?;
    let ratios = CASES.iter().map(|case| compare_one(case, &device, store).context(case.name));
    let median = measure::median(ratios.collect::<Result<_>>()?);
    let row = Row::new("everyday/median", "median speed over CUDA C++", median, "×");
    emit(row.target(Target::AtLeast(0.97)))?;
    compare_enums(&device)
}

fn compare_enums(device: &Device) -> Result<()> {
    let case = CASES.iter().find(|case| case.name == "ray_trace").context("there is no ray tracer")?;
    let problem = (case.problem)(Size::Gpu);
    let (shape, data) =
        (Shape::new(problem.threads).block(problem.block), RefCell::new(problem.upload(device)?));
    let (with, without) =
        (rays_with_enums::ray_trace::kernel().compile(device)?, (case.kernel)().compile(device)?);
    let run = |kernel, count| measure::repeated(device, count, || data.borrow_mut().launch(kernel, shape));
    run(&without, 1)?;
    let expected = data.borrow().results()?;
    data.borrow_mut().clear_outputs()?;
    run(&with, 1)?;
    problem.check(&data.borrow().results()?, &expected)?;
    let seconds = measure::compare(&mut [&mut |count| run(&with, count), &mut |count| run(&without, count)])?;
    let row =
        Row::new("everyday/enums", "the path tracer with `Option` and enums", 1.0 / seconds[0], "launches/s");
    emit(row.beside("the one without", 1.0 / seconds[1]).target(Target::RatioAtLeast(0.95)))
}

/// Gives our speed over that of the twin.
fn compare_one(case: &Case, device: &Device, store: &Store) -> Result<f64> {
    let twin = load(&store.get(&recipe(case, device.architecture()))?)?.context("nvcc ran out of time")?;
    let problem = (case.problem)(Size::Gpu);
    let (free_shape, data) = (Shape::new(problem.threads), RefCell::new(problem.upload(device)?));
    let ours = |shape| data.borrow_mut().launch(&(case.kernel)().compile(device)?, shape);
    // SAFETY: the case names its own twin.
    let theirs = || unsafe { data.borrow_mut().launch_twin(&twin, case.name) };

    theirs()?;
    let expected = data.borrow().results()?;
    data.borrow_mut().clear_outputs()?;
    device.synchronize()?;
    let first = measure::repeated(device, 1, || ours(free_shape.block(problem.block)))?;
    problem.check(&data.borrow().results()?, &expected)?;

    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(device, count, || ours(free_shape.block(problem.block))),
        &mut |count| measure::repeated(device, count, theirs),
        &mut |count| measure::repeated(device, count, || ours(free_shape)),
    ])?;
    let name = |row: &str| format!("everyday/{}-{row}", case.name);
    let least = if case.name == "lu6" { 4.0 } else { 0.85 };
    let row = Row::new(name("rate"), case.title, 1.0 / seconds[0], "launches/s");
    let note = format!("with the block left to Lanework: {:.0}", 1.0 / seconds[2]);
    emit(row.beside("CUDA C++", 1.0 / seconds[1]).note(note).target(Target::RatioAtLeast(least)))?;
    let row = Row::new(name("first"), format!("{}: first launch, caches cold", case.title), first, "s");
    emit(row.target(Target::AtMost(0.5)))?;
    Ok(seconds[1] / seconds[0])
}
