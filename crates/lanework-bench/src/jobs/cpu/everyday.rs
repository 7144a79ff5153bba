//! The everyday kernels that have no warp operation, on the CPU device, beside the same functions under rayon.
//!
//! A kernel's own body cannot run on the host, so each is repeated here around the device functions that it calls.
#![allow(clippy::needless_range_loop, reason = "the bodies stay as their kernels have them")]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use lanework::prelude::*;
use nalgebra::Vector3;
use rayon::prelude::*;

use super::on_host;
use crate::everyday::data::Input::{self, Buffer as Data, F32, F64, Whole};
use crate::everyday::data::Numbers::{self, F32 as Singles, F64 as Doubles, U32 as Words};
use crate::everyday::grids::{C19, wrap};
use crate::everyday::molecules::{CUTOFF, Grid, V3, lj, v3};
use crate::everyday::rays::radiance;
use crate::everyday::solvers::{bs23, lu_solve};
use crate::everyday::{CASES, Case, Size};
use crate::jobs::emit;
use crate::measure;
use crate::report::{Row, Target};

pub fn compare() -> Result<()> {
    ensure!(
        cfg!(any(debug_assertions, target_feature = "avx2", not(target_arch = "x86_64"))),
        "the baselines must be built for this processor: set RUSTFLAGS='-C target-cpu=native'"
    );
    let (device, mut ratios) = (Device::cpu()?, Vec::new());
    for case in CASES {
        ratios.extend(compare_one(case, &device).context(case.name)?);
    }
    let row = Row::new("cpu-everyday/median", "median speed over rayon", measure::median(ratios), "×");
    emit(row.target(Target::AtLeast(1.0)))
}

/// Gives our speed over rayon's, if it has a twin there.
fn compare_one(case: &Case, device: &Device) -> Result<Option<f64>> {
    let (problem, mut expected) = ((case.problem)(Size::Cpu), (case.problem)(Size::Cpu).outputs);
    if !with_rayon(case.name, &problem.inputs, &mut expected) {
        return Ok(None);
    }
    let (kernel, mut data) = ((case.kernel)().compile(device)?, problem.upload(device)?);
    data.launch(&kernel, Shape::new(problem.threads))?;
    problem.check(&data.results()?, &expected)?;
    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(device, count, || data.launch(&kernel, Shape::new(problem.threads))),
        &mut |count| on_host(count, || _ = with_rayon(case.name, &problem.inputs, &mut expected)),
    ])?;
    let work = format!("{}, on the CPU device", case.title);
    let row = Row::new(format!("cpu-everyday/{}", case.name), work, 1.0 / seconds[0], "launches/s");
    emit(row.beside("rayon", 1.0 / seconds[1]).target(Target::RatioAtLeast(0.6)))?;
    Ok(Some(seconds[1] / seconds[0]))
}

/// Says whether it knows the kernel.
fn with_rayon(name: &str, inputs: &[Input], outputs: &mut [Numbers]) -> bool {
    match (name, inputs, outputs) {
        (
            "lj_forces",
            &[F32(side), Whole(cells), Data(Singles(ref pos)), Data(Words(ref start))],
            [Singles(out)],
        ) => {
            let forces = |(i, out): (usize, &mut [f32])| {
                out.copy_from_slice(&lj_forces(Grid { side, cells }, pos, start, i))
            };
            out.par_chunks_exact_mut(4).enumerate().for_each(forces);
        }
        ("md_bin", &[F32(side), Whole(cells), Data(Singles(ref pos))], [Words(keys), Words(counts)]) => {
            let (g, shared) =
                (Grid { side, cells }, Vec::from_iter(counts.iter().map(|&count| AtomicU32::new(count))));
            keys.par_iter_mut().enumerate().for_each(|(i, key)| {
                let c = g.index(g.coords(v3(pos, i)));
                *key = c as u32;
                shared[c].fetch_add(1, Relaxed);
            });
            *counts = shared.into_iter().map(AtomicU32::into_inner).collect();
        }
        ("lbm_d3q19", &[Whole(n), F32(omega), Data(Singles(ref src))], [Singles(dst)]) => {
            let n = n as usize;
            by_planes::<_, 19>(dst, n * n, |z, planes| {
                for (y, x) in (0..n).flat_map(|y| (0..n).map(move |x| (y, x))) {
                    planes
                        .iter_mut()
                        .zip(lbm(n, omega, src, [x, y, z]))
                        .for_each(|(plane, f)| plane[y * n + x] = f);
                }
            });
        }
        ("heat3d", &[Whole(n), F32(k), Data(Singles(ref a))], [Singles(b)]) => {
            let n = n as usize;
            b.par_chunks_exact_mut(n * n).enumerate().take(n - 1).skip(1).for_each(|(z, b)| {
                for y in 1..n - 1 {
                    for x in 1..n - 1 {
                        let i = (z * n + y) * n + x;
                        let around = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n];
                        b[y * n + x] = a[i] + k * (around - 6.0 * a[i]);
                    }
                }
            });
        }
        (
            "spmv_row",
            [Data(Words(rows)), Data(Words(cols)), Data(Doubles(vals)), Data(Doubles(x))],
            [Doubles(y)],
        ) => {
            y.par_iter_mut().enumerate().for_each(|(i, y)| {
                let (lo, hi) = (rows[i] as usize, rows[i + 1] as usize);
                *y = cols[lo..hi].iter().zip(&vals[lo..hi]).map(|(&c, v)| v * x[c as usize]).sum();
            });
        }
        ("ray_trace", [Data(Singles(scene))], [Singles(out)]) => {
            out.par_iter_mut().enumerate().for_each(|(i, out)| *out = radiance(scene, i as u64));
        }
        ("rk_lorenz", &[F64(t1), Data(Doubles(ref rho))], [Doubles(out)]) => {
            out.par_chunks_exact_mut(3).zip(rho).for_each(|(out, r)| {
                let slope = |_, y: &Vector3<f64>| {
                    Vector3::new(10.0 * (y.y - y.x), y.x * (r - y.z) - y.y, y.x * y.y - 8.0 / 3.0 * y.z)
                };
                out.copy_from_slice(bs23::<3>(slope, Vector3::new(1.0, 0.0, 0.0), t1, 1e-6).as_slice());
            });
        }
        ("lu6", [Data(Doubles(a)), Data(Doubles(b))], [Doubles(x)]) => solve::<6>(a, b, x),
        ("lu12", [Data(Doubles(a)), Data(Doubles(b))], [Doubles(x)]) => solve::<12>(a, b, x),
        _ => return false,
    }
    true
}

/// Cuts each of `N` equal parts into pieces of a length, and gives `work` the like pieces of all, with their number.
fn by_planes<T: Send, const N: usize>(
    all: &mut [T],
    length: usize,
    work: impl Fn(usize, &mut [&mut [T]; N]) + Sync,
) {
    let mut parts: Vec<_> = all.chunks_mut(all.len() / N).map(|part| part.chunks_mut(length)).collect();
    let next = || parts.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>()?.try_into().ok();
    let mut groups: Vec<[_; N]> = std::iter::from_fn(next).collect();
    groups.par_iter_mut().enumerate().for_each(|(number, pieces)| work(number, pieces));
}

fn solve<const N: usize>(a: &[f64], b: &[f64], x: &mut [f64]) {
    const PIECE: usize = 256;
    let n = x.len() / N;
    by_planes::<_, N>(x, PIECE, |piece, x| {
        for (own, i) in (piece * PIECE..n).take(PIECE).enumerate() {
            let matrix = std::array::from_fn(|r| std::array::from_fn(|c| a[(r * N + c) * n + i]));
            x.iter_mut()
                .zip(lu_solve::<N>(matrix, std::array::from_fn(|r| b[r * n + i])))
                .for_each(|(x, s)| x[own] = s);
        }
    });
}

fn lj_forces(g: Grid, pos: &[f32], start: &[u32], i: usize) -> [f32; 4] {
    let (p, inv) = (v3(pos, i), 1.0 / g.side);
    let ([cx, cy, cz], mut f, mut e) = (g.coords(p), V3::ZERO, 0.0);
    for neighbour in 0..27 {
        let c = g.index([cx + neighbour % 3 - 1, cy + neighbour / 3 % 3 - 1, cz + neighbour / 9 - 1]);
        for j in start[c] as usize..start[c + 1] as usize {
            let d = (p - v3(pos, j)).map(|c| c - g.side * (c * inv).round_ties_even());
            let r2 = d.dot(d);
            if j != i && r2 < CUTOFF * CUTOFF {
                let (u, s) = lj(r2);
                (f, e) = (f + s * d, e + 0.5 * u);
            }
        }
    }
    [f.x, f.y, f.z, e]
}

#[inline(always)]
fn lbm(n: usize, omega: f32, src: &[f32], [x, y, z]: [usize; 3]) -> [f32; 19] {
    let from = |q: usize, axis: usize| wrap([x, y, z][axis], C19[q][axis], n);
    let f: [f32; 19] = std::array::from_fn(|q| src[((q * n + from(q, 2)) * n + from(q, 1)) * n + from(q, 0)]);
    let rho: f32 = f.iter().sum();
    let moment =
        |axis: usize| (0..19).filter(|&q| C19[q][axis] != 0).map(|q| f[q] * C19[q][axis] as f32).sum::<f32>();
    let u = [0, 1, 2].map(|axis| moment(axis) / rho);
    let uu = 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
    std::array::from_fn(|q| {
        let w = [1.0 / 3.0, 1.0 / 18.0, 1.0 / 36.0][usize::from(q > 0) + usize::from(q > 6)];
        let cu = 3.0 * (C19[q][0] as f32 * u[0] + C19[q][1] as f32 * u[1] + C19[q][2] as f32 * u[2]);
        f[q] + omega * (w * rho * (1.0 + cu + 0.5 * cu * cu - uu) - f[q])
    })
}
