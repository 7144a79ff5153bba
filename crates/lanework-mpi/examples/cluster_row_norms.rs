//! Squared row norms of a matrix whose rows are sharded over the ranks: by hand-written PTX on CUDA devices, and
//! by a `#[kernel]` on others.
//!
//! With `--fault-on-rank N`, that rank runs without its row guard, and the job ends with the report.

use std::process::ExitCode;

use lanework::DeviceKind;
use lanework::array::{Array, Order};
use lanework::cuda::{Argument, Module};
use lanework::prelude::*;
use lanework_mpi::{Cluster, Outcome};

const ROWS: usize = 4000;
const COLUMNS: usize = 2500;
const BLOCK: usize = 256;
const PTX: &str = include_str!("../../lanework/examples/row_norms/row_norms.ptx");

#[kernel]
fn row_norms(matrix: &[f32], norms: &mut [f32], guarded: bool) {
    let (row, rows) = (grid::index(), norms.len());
    if guarded && row >= rows {
        return;
    }
    let mut sum = 0.0;
    for column in 0..COLUMNS {
        let value = matrix[row + column * rows];
        sum += value * value;
    }
    norms[row] = sum;
}

/// Small whole numbers, so that every sum is exact.
fn element(row: usize, column: usize) -> f32 {
    ((row * 7 + column * 3) % 11) as f32 - (row % 5) as f32
}

fn matrix(device: &Device) -> lanework::Result<Array<f32, 2>> {
    let elements: Vec<_> = (0..ROWS * COLUMNS).map(|index| element(index % ROWS, index / ROWS)).collect();
    Array::from_buffer(device.upload(&elements)?, [ROWS, COLUMNS], Order::ColumnMajor)
}

fn norms(shard: &Array<f32, 2>, faulty: bool) -> lanework::Result<Array<f32, 1>> {
    let (device, [rows, _]) = (shard.device(), shard.shape());
    let (mut norms, shape) = (device.zeros(rows)?, Shape::blocks(rows / BLOCK + 1, BLOCK));
    if device.kind() == DeviceKind::Cuda {
        let module = match faulty {
            false => Module::from_bytes("row_norms.ptx", PTX)?,
            true => Module::from_bytes("row_norms.ptx", PTX.replace("@%outside ret;", ""))?.guarded()?,
        };
        let [rows, columns] = [rows, COLUMNS].map(|count| Argument::value(count as u32));
        let arguments = [Argument::read(shard.buffer()), Argument::write(&mut norms), rows, columns];
        // SAFETY: the buffers have these sizes, and the code has either its own row guard or Lanework's.
        unsafe { module.launch(device, "row_norms_f32", shape, &arguments) }?;
    } else {
        row_norms::launch(device, shape, shard.buffer(), &mut norms, !faulty)?;
    }
    Array::from_buffer(norms, [rows], Order::RowMajor)
}

fn faulty_rank(cluster: &Cluster) -> Outcome<Option<usize>> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [flag, rank] if flag == "--fault-on-rank" => match rank.to_string_lossy().parse() {
            Ok(rank) if rank < cluster.size() => Ok(Some(rank)),
            _ => Err(format!("there is no rank {rank:?}: the last is {}", cluster.size() - 1).into()),
        },
        _ => Err("usage: cluster_row_norms [--fault-on-rank N]".into()),
    }
}

fn main() -> ExitCode {
    lanework_mpi::run(|cluster| {
        let faulty = faulty_rank(cluster)? == Some(cluster.rank());
        let whole = (cluster.rank() == 0).then(|| matrix(cluster.device())).transpose()?;
        let sharded = cluster.scatter(whole.as_ref(), 0)?;
        println!("rank {} has the rows {:?} on {}", cluster.rank(), sharded.range(), cluster.device());
        let Some(norms) = sharded.map(|shard| norms(shard, faulty))?.gather()? else { return Ok(()) };
        for (row, norm) in norms.to_vec()?.into_iter().enumerate() {
            let expected: f32 = (0..COLUMNS).map(|column| element(row, column).powi(2)).sum();
            if norm != expected {
                return Err(format!("row {row} gave {norm}, not {expected}").into());
            }
        }
        println!("all {ROWS} norms are right");
        Ok(())
    })
}
