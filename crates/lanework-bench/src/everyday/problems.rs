//! The data for each kernel.

use rayon::prelude::*;

use super::data::Agreement::{self, Mostly, Within};
use super::data::{Input, Numbers, Problem};
use super::molecules::{CUTOFF, Grid, V3};

#[derive(Clone, Copy)]
pub enum Size {
    /// Some tens of milliseconds on one core.
    Cpu,
    /// About a millisecond on a large GPU, with far more data than its cache holds.
    Gpu,
}

impl Size {
    fn of(self, on_cpu: usize, on_gpu: usize) -> usize {
        [on_cpu, on_gpu][self as usize]
    }
}

/// A number from 0 to 1 that depends on both arguments.
fn random(stream: u64, index: usize) -> f32 {
    let mixed = (stream << 40 | index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f32 / (1 << 24) as f32
}

fn table<T: Send>(len: usize, entry: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..len).into_par_iter().map(entry).collect()
}

fn words(len: usize, entry: impl Fn(usize) -> usize + Sync) -> Input {
    Input::Buffer(Numbers::U32(table(len, |i| entry(i) as u32)))
}

fn singles(len: usize, entry: impl Fn(usize) -> f32 + Sync + Send) -> Input {
    Input::Buffer(Numbers::F32(table(len, entry)))
}

fn doubles(len: usize, entry: impl Fn(usize) -> f64 + Sync + Send) -> Input {
    Input::Buffer(Numbers::F64(table(len, entry)))
}

/// A launch along one axis, whose twin in C++ takes the number of threads.
fn line(threads: usize, block: usize, inputs: Vec<Input>, output: Numbers, agreement: Agreement) -> Problem {
    let (outputs, counts) = (vec![output], vec![threads]);
    Problem { threads: [threads, 1, 1], block: [block, 1, 1], inputs, outputs, counts, agreement }
}

/// A jittered lattice of `edge` cubed atoms, sorted by cell: the side, the cells along it, the positions, and where
/// each cell's atoms start.
fn atoms(edge: usize) -> Vec<Input> {
    const SPACING: f32 = 1.06;
    let side = edge as f32 * SPACING;
    let grid = Grid { side, cells: (side / CUTOFF) as i32 };
    let mut atoms = table(edge.pow(3), |i| {
        let along = |axis: u32| (i / edge.pow(axis) % edge) as f32 + 0.1 + 0.15 * random(axis.into(), i);
        let [x, y, z] = [0, 1, 2].map(|axis| along(axis) * SPACING);
        (grid.index(grid.coords(V3::new(x, y, z))), [x, y, z])
    });
    atoms.par_sort_by_key(|&(cell, _)| cell);
    vec![
        Input::F32(side),
        Input::Whole(grid.cells),
        singles(3 * atoms.len(), |i| atoms[i / 3].1[i % 3]),
        words(grid.cells.pow(3) as usize + 1, |cell| atoms.partition_point(|atom| atom.0 < cell)),
    ]
}

pub fn lj_forces(size: Size) -> Problem {
    let edge = size.of(24, 160);
    line(edge.pow(3), 128, atoms(edge), Numbers::F32(vec![0.0; 4 * edge.pow(3)]), Within(1e-3))
}

pub fn md_bin(size: Size) -> Problem {
    let edge = size.of(100, 320);
    let mut inputs = atoms(edge);
    let Some(Input::Buffer(Numbers::U32(starts))) = inputs.pop() else {
        unreachable!("the starts come last")
    };
    let mut problem = line(edge.pow(3), 256, inputs, Numbers::U32(vec![0; edge.pow(3)]), Within(0.0));
    problem.outputs.push(Numbers::U32(vec![0; starts.len() - 1]));
    problem
}

/// A launch over a cube, with `width` numbers at each point.
fn cube(n: usize, block: [usize; 3], width: usize, rate: f32, entry: fn(usize) -> f32) -> Problem {
    let len = width * n.pow(3);
    Problem {
        threads: [n; 3],
        block,
        inputs: vec![Input::Whole(n as i32), Input::F32(rate), singles(len, entry)],
        outputs: vec![Numbers::F32(vec![0.0; len])],
        counts: Vec::new(),
        agreement: Within(1e-5),
    }
}

pub fn lbm_d3q19(size: Size) -> Problem {
    cube(size.of(64, 256), [128, 1, 1], 19, 1.2, |i| 0.05 + 0.01 * random(0, i))
}

pub fn heat3d(size: Size) -> Problem {
    cube(size.of(192, 640), [64, 2, 2], 1, 0.1, |i| random(0, i))
}

pub fn residual(size: Size) -> Problem {
    let len = size.of(1 << 22, 1 << 28);
    let inputs = vec![singles(len, |i| random(0, i)), singles(len, |i| random(1, i))];
    let problem = line(size.of(4096, 132 * 8 * 256), 256, inputs, Numbers::F32(vec![0.0]), Within(1e-3));
    Problem { counts: vec![len], ..problem }
}

/// A periodic matrix with so many rows, whose entries lie at these distances from the diagonal.
fn banded(rows: usize, offsets: &[isize], threads_a_row: usize) -> Problem {
    let (width, len) = (offsets.len(), rows * offsets.len());
    let inputs = vec![
        words(rows + 1, |row| row * width),
        words(len, |i| (i / width + rows).wrapping_add_signed(offsets[i % width]) % rows),
        doubles(len, |i| random(0, i).into()),
        doubles(rows, |i| random(1, i).into()),
    ];
    let problem = line(rows * threads_a_row, 256, inputs, Numbers::F64(vec![0.0; rows]), Within(1e-12));
    Problem { counts: vec![rows], ..problem }
}

pub fn spmv_row(size: Size) -> Problem {
    let m = size.of(100, 300) as isize;
    banded(m.pow(3) as usize, &[-m * m, -m, -1, 0, 1, m, m * m], 1)
}

pub fn spmv_warp(size: Size) -> Problem {
    let m = size.of(30, 110) as isize;
    let offsets = (0..125).map(|i| ((i / 25 - 2) * m + i / 5 % 5 - 2) * m + i % 5 - 2);
    banded(m.pow(3) as usize, &Vec::from_iter(offsets), 32)
}

pub fn ray_trace(size: Size) -> Problem {
    const SPHERES: usize = 64;
    let sphere = |k: usize| {
        let [x, y] = [k % 8, k / 8].map(|place| place as f32 * 0.5 - 1.75);
        [x, y, 3.0 + 0.3 * (k % 3) as f32, 0.26, [0.0, 1.0, 0.0, 0.0, 2.0][k % 5], 0.8]
    };
    let (rays, scene) = (size.of(1 << 15, 1 << 22), singles(6 * SPHERES, |i| sphere(i / 6)[i % 6]));
    Problem {
        counts: vec![SPHERES, rays],
        ..line(rays, 128, vec![scene], Numbers::F32(vec![0.0; rays]), Mostly)
    }
}

pub fn rk_lorenz(size: Size) -> Problem {
    let n = size.of(1 << 10, 1 << 19);
    let inputs = vec![Input::F64(1.0), doubles(n, |i| 28.0 * i as f64 / (n - 1) as f64)];
    line(n, 128, inputs, Numbers::F64(vec![0.0; 3 * n]), Within(1e-5))
}

/// `n` systems that are well conditioned, with pivots that differ from thread to thread.
fn systems(order: usize, n: usize) -> Problem {
    let entry = |i: usize| {
        let (row, column, system) = (i / n / order, i / n % order, i % n);
        f64::from(random(0, i)) - 0.5 + if column == (row + system) % order { order as f64 } else { 0.0 }
    };
    let inputs = vec![doubles(order * order * n, entry), doubles(order * n, |i| random(1, i).into())];
    line(n, 128, inputs, Numbers::F64(vec![0.0; order * n]), Within(1e-10))
}

pub fn lu6(size: Size) -> Problem {
    systems(6, size.of(100_000, 1 << 22))
}

pub fn lu12(size: Size) -> Problem {
    systems(12, size.of(20_000, 1 << 19))
}
