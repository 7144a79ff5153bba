//! Squared row norms of a column-major matrix, by hand-written PTX and by a `#[kernel]`.
//!
//! With `--fault` it runs one of them without its row guard, prints the report and fails.

use std::any::type_name;
use std::error::Error;
use std::process::ExitCode;

use lanework::DeviceKind;
use lanework::cuda::{Argument, Module};
use lanework::prelude::*;

const ROWS: usize = 4000;
const COLUMNS: usize = 2500;
/// It does not divide the rows, so the last block has threads to spare.
const BLOCK: usize = 256;
const PTX: &str = include_str!("row_norms.ptx");

#[device]
fn squared_norm<R: Real>(matrix: &[R], row: usize, rows: usize, columns: usize) -> R {
    let mut sum = R::of(0.0);
    for column in 0..columns {
        let value = matrix[row + column * rows];
        sum += value * value;
    }
    sum
}

#[kernel]
fn row_norms<R: Real>(matrix: &[R], norms: &mut [R], columns: usize) {
    let row = grid::index();
    if row < norms.len() {
        norms[row] = squared_norm(matrix, row, norms.len(), columns);
    }
}

#[kernel]
fn row_norms_without_guard(matrix: &[f32], norms: &mut [f32], columns: usize) {
    let row = grid::index();
    norms[row] = squared_norm(matrix, row, norms.len(), columns);
}

fn shape() -> Shape {
    Shape::blocks(ROWS.div_ceil(BLOCK), BLOCK)
}

/// Small whole numbers, so that every sum is exact.
fn element(row: usize, column: usize) -> f64 {
    ((row * 7 + column * 3) % 11) as f64 - (row % 5) as f64
}

fn matrix<R: Real>() -> Vec<R> {
    (0..ROWS * COLUMNS).map(|index| R::of(element(index % ROWS, index / ROWS))).collect()
}

/// # Safety
/// `module` keeps its row guard, or is guarded.
unsafe fn launch_ptx<R: Real>(
    module: &Module,
    matrix: &Buffer<R>,
    norms: &mut Buffer<R>,
) -> lanework::Result<()> {
    let entry = format!("row_norms_{}", type_name::<R>());
    let arguments = [
        Argument::read(matrix),
        Argument::write(norms),
        Argument::value(ROWS as u32),
        Argument::value(COLUMNS as u32),
    ];
    // SAFETY: the buffers have these sizes, and the caller vouches for the surplus threads.
    unsafe { module.launch(matrix.device(), &entry, shape(), &arguments) }
}

fn verify<R: Real>(how: &str, norms: &Buffer<R>) -> Result<(), Box<dyn Error>> {
    for (row, norm) in norms.to_vec()?.into_iter().enumerate() {
        let expected: f64 = (0..COLUMNS).map(|column| element(row, column).powi(2)).sum();
        if norm != R::of(expected) {
            return Err(format!("{how}: row {row} gave {norm:?}, not {expected}").into());
        }
    }
    println!("{}, {how}: all {ROWS} norms are right", type_name::<R>());
    Ok(())
}

fn compare<R: Real>(device: &Device, module: &Module) -> Result<(), Box<dyn Error>> {
    let (matrix, mut norms) = (device.upload(&matrix::<R>())?, device.zeros::<R>(ROWS)?);
    row_norms::launch(device, shape(), &matrix, &mut norms, COLUMNS)?;
    verify("#[kernel]", &norms)?;
    if device.kind() == DeviceKind::Cuda {
        let mut norms = device.zeros::<R>(ROWS)?;
        // SAFETY: the module is as written.
        unsafe { launch_ptx(module, &matrix, &mut norms) }?;
        verify("PTX", &norms)?;
    }
    Ok(())
}

fn fault(device: &Device) -> Result<(), Box<dyn Error>> {
    let (matrix, mut norms) = (device.upload(&matrix::<f32>())?, device.zeros::<f32>(ROWS)?);
    if device.kind() == DeviceKind::Cuda {
        let module = Module::from_bytes("row_norms.ptx", PTX.replace("@%outside ret;", ""))?.guarded()?;
        // SAFETY: the module is guarded.
        unsafe { launch_ptx(&module, &matrix, &mut norms) }?;
    } else {
        row_norms_without_guard::launch(device, shape(), &matrix, &mut norms, COLUMNS)?;
    }
    verify("without the row guard", &norms)
}

fn run() -> Result<(), Box<dyn Error>> {
    let faulty = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [flag] if flag == "--fault" => true,
        _ => return Err("usage: row_norms [--fault]".into()),
    };
    let device = Device::best()?;
    println!("{device}, {ROWS} × {COLUMNS}");
    if faulty {
        return fault(&device);
    }
    let module = Module::from_bytes("row_norms.ptx", PTX)?;
    compare::<f32>(&device, &module)?;
    compare::<f64>(&device, &module)
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
