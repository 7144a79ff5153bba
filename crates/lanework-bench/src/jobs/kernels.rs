//! Small kernels on the GPU, beside the same in CUDA C++.

use anyhow::{Context, Result};
use lanework::cuda::Argument;
use lanework::prelude::*;
use rayon::prelude::*;

use super::emit;
use super::rivals::load;
use crate::baseline::store::{Recipe, Store};
use crate::measure;
use crate::report::{Row, Target};

pub const ALPHA: f32 = 2.5;
const TILE: usize = 16;

#[kernel]
pub fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    if i < c.len() {
        c[i] = alpha * a[i] + b[i];
    }
}

/// `c = a b`, for `n` by `n` matrices stored by rows; `n` is a multiple of the tile.
#[kernel(block = (16, 16))]
fn matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let mut a_tile = block::shared::<[[f32; TILE]; TILE]>();
    let mut b_tile = block::shared::<[[f32; TILE]; TILE]>();
    let (x, y) = block::thread_xy();
    let (column, row) = grid::index_xy();
    let mut sum = 0.0;
    for tile in 0..n / TILE {
        a_tile[y][x] = a[row * n + tile * TILE + x];
        b_tile[y][x] = b[(tile * TILE + y) * n + column];
        block::barrier();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        block::barrier();
    }
    c[row * n + column] = sum;
}

pub fn recipe(architecture: &str) -> Recipe {
    Recipe::cubin("kernels", include_str!("../../baselines/kernels.cu").into(), architecture)
}

/// Numbers between 1 and 2, which repeat after `period`.
pub fn random_numbers(len: usize, period: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let numbers: Vec<_> = (0..period).map(|_| 1.0 + random.f32()).collect();
    (0..len).into_par_iter().map(|i| numbers[i % period]).collect()
}

pub struct SaxpyData {
    pub a: Vec<f32>,
    pub b: Vec<f32>,
}

impl SaxpyData {
    const PERIOD: usize = 1021;

    pub fn new(len: usize) -> Self {
        Self { a: random_numbers(len, Self::PERIOD, 1), b: random_numbers(len, Self::PERIOD, 2) }
    }

    pub fn check(&self, who: &str, c: &[f32]) -> Result<()> {
        let expected: Vec<_> = (0..Self::PERIOD).map(|i| f64::from(ALPHA * self.a[i] + self.b[i])).collect();
        measure::check(who, c, &expected, 1, 1e-6)
    }

    /// GB/s, read and written.
    pub fn rate(&self, seconds: f64) -> f64 {
        3.0 * size_of_val(&self.a[..]) as f64 / seconds / 1e9
    }
}

pub fn saxpy_on_gpu(store: &Store) -> Result<()> {
    let (device, len) = (Device::cuda(0)?, 1 << 28);
    let data = SaxpyData::new(len);
    let (a, b) = (device.upload(&data.a)?, device.upload(&data.b)?);
    let (mut c, mut their_c) = (device.zeros(len)?, device.zeros::<f32>(len)?);
    let rival = load(&store.get(&recipe(device.architecture()))?)?.context("nvcc ran out of time")?;

    let ours = |c: &mut _| Ok(saxpy::launch(&device, len, ALPHA, &a, &b, c)?);
    let theirs = |block: usize, c: &mut Buffer<f32>| {
        let arguments = [
            Argument::value(ALPHA),
            Argument::read(&a),
            Argument::read(&b),
            Argument::write(c),
            Argument::value(len),
        ];
        // SAFETY: the kernel stays within `len` elements of each buffer.
        Ok(unsafe { rival.launch(&device, "saxpy", Shape::new(len).block(block), &arguments) }?)
    };
    ours(&mut c)?;
    theirs(256, &mut their_c)?;
    data.check("Lanework", &c.to_vec()?)?;
    data.check("nvcc", &their_c.to_vec()?)?;

    let mut time_theirs =
        |&block: &usize, count| measure::repeated(&device, count, || theirs(block, &mut their_c));
    let block =
        measure::fastest([128, 256, 512, 1024], &mut time_theirs)?.context("there are block sizes")?;
    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(&device, count, || ours(&mut c)),
        &mut |count| time_theirs(&block, count),
    ])?;
    let row = Row::new("saxpy", "saxpy, 2^28 f32", data.rate(seconds[0]), "GB/s");
    emit(
        row.beside(format!("CUDA C++, blocks of {block}"), data.rate(seconds[1]))
            .target(Target::RatioAtLeast(0.97)),
    )
}

pub fn matmul_on_gpu(store: &Store) -> Result<()> {
    const N: usize = 4096;
    // The rows of `a`, and so of `c`, repeat after this many, which lets the host check every element.
    const ROWS: usize = 37;
    let device = Device::cuda(0)?;
    let (host_a, host_b) = (random_numbers(N * N, ROWS * N, 1), random_numbers(N * N, N * N, 2));
    let element =
        |at: usize| (0..N).map(|k| f64::from(host_a[at / N * N + k] * host_b[k * N + at % N])).sum();
    let expected: Vec<f64> = (0..ROWS * N).into_par_iter().map(element).collect();

    let (a, b) = (device.upload(&host_a)?, device.upload(&host_b)?);
    let (mut c, mut their_c) = (device.zeros(N * N)?, device.zeros::<f32>(N * N)?);
    let rival = load(&store.get(&recipe(device.architecture()))?)?.context("nvcc ran out of time")?;
    let ours = |c: &mut _| Ok(matmul::launch(&device, (N, N), &a, &b, c, N)?);
    let theirs = |c: &mut Buffer<f32>| {
        let arguments =
            [Argument::read(&a), Argument::read(&b), Argument::write(c), Argument::value(N as i32)];
        // SAFETY: a block is a tile, and each buffer is N by N.
        Ok(unsafe { rival.launch(&device, "matmul", Shape::new((N, N)).block((TILE, TILE)), &arguments) }?)
    };
    ours(&mut c)?;
    theirs(&mut their_c)?;
    measure::check("Lanework", &c.to_vec()?, &expected, 1, 2e-5)?;
    measure::check("nvcc", &their_c.to_vec()?, &expected, 1, 2e-5)?;

    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(&device, count, || ours(&mut c)),
        &mut |count| measure::repeated(&device, count, || theirs(&mut their_c)),
    ])?;
    let rate = |seconds: f64| 2.0 * (N as f64).powi(3) / seconds / 1e12;
    let row = Row::new("matmul", "tiled matrix product, 4096² f32", rate(seconds[0]), "TFLOP/s");
    emit(row.beside("CUDA C++", rate(seconds[1])).target(Target::RatioAtLeast(0.9)))
}

/// The first kernel of the process, with its context open and its data on the device.
pub fn first_launch() -> Result<()> {
    let (device, data) = (Device::cuda(0)?, SaxpyData::new(1024));
    let (a, b, mut c) = (device.upload(&data.a)?, device.upload(&data.b)?, device.zeros(data.a.len())?);
    device.synchronize()?;
    // The launch keeps the trace but writes the PTX again, so the sum errs on the long side.
    let to_ptx = measure::seconds(|| Ok(saxpy::kernel().ptx().map(drop)?))?;
    let rest = measure::repeated(&device, 1, || Ok(saxpy::launch(&device, a.len(), ALPHA, &a, &b, &mut c)?))?;
    data.check("Lanework", &c.to_vec()?)?;
    let whole = Row::new("first-launch", "first launch of saxpy, caches cold", (to_ptx + rest) * 1e3, "ms");
    emit(whole.target(Target::AtMost(50.0)))?;
    emit(
        Row::new("first-launch/ptx", "trace and PTX, within it", to_ptx * 1e3, "ms")
            .target(Target::AtMost(1.0)),
    )
}
