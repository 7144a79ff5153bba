//! Kernels, one for each part of the language. Most use `f32`, since `f64` is long in Metal.

use lanework::num_complex::Complex;
use lanework::prelude::*;

use crate::{expect, expect_code, text};

macro_rules! snapshots {
    ($($name:ident),*) => {
        mod code {$(
            #[test]
            fn $name() {
                super::expect_code(concat!("kernel_", stringify!($name)), &[super::$name::kernel()]);
            }
        )*}
    };
}

snapshots!(
    saxpy,
    unfused,
    arms,
    matches,
    loops,
    unrolled,
    early_exits,
    locals,
    shared_memory,
    dynamic_shared,
    atomics,
    warps,
    checks,
    prints,
    structs,
    calls,
    integers,
    casts,
    iterators,
    axes,
    complex,
    exponential
);

#[test]
fn narrow_code() {
    for (name, kernel) in [
        ("saxpy", saxpy::kernel()),
        ("loops", loops::kernel()),
        ("warps", warps::kernel()),
        ("axes", axes::kernel()),
    ] {
        expect(&format!("kernel_{name}.narrow.ptx"), &text::without_positions(&kernel.narrow_ptx().unwrap()));
    }
}

#[test]
fn a_launch_that_fails_the_premises_gets_another_form_once() {
    let forms = crate::loaded_by(|device| {
        let (a, mut c) = (device.zeros::<f32>(100).unwrap(), device.zeros(100).unwrap());
        for (threads, block) in [(100, 1), (7, 1), (101, 1), (101, 1), (50, 2), (50, 1), (50, 2)] {
            saxpy::launch(device, Shape::new(threads).block((32, block)), 1.0, &a, &a, &mut c).unwrap();
        }
    });
    let shapes = forms.iter().map(|ptx| (ptx.contains("$fault"), ptx.contains("%ntid.y")));
    assert_eq!(Vec::from_iter(shapes), [(false, false), (true, false), (true, true)]);
}

#[kernel]
fn saxpy(alpha: f32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = grid::index();
    c[i] = alpha * a[i] + b[i];
}

#[kernel(fuse = false)]
fn unfused(x: &mut [[f32; 4]]) {
    let [a, b, c, d] = x[grid::index()];
    x[grid::index()] = [a * b + c, a * 0.0, d / 4.0, -(-a) - b * 1.0];
}

#[kernel]
fn arms(x: &mut [f32], limit: f32) {
    let i = grid::index();
    let mut y = x[i];
    if y > limit && i > 0 {
        y -= x[i - 1];
    } else if y < -limit || y.is_nan() {
        y = 0.0;
    }
    x[i] = if y > 1.0 { y.sqrt() } else { y * y };
}

#[derive(Clone, Copy, Debug, DeviceValue)]
enum Step {
    Hold,
    Double,
    Flip,
}

#[kernel]
fn matches(steps: &[Step], x: &mut [i32]) {
    let i = grid::index();
    let moved = match steps[i] {
        Step::Hold => x[i],
        Step::Double => x[i] * 2,
        Step::Flip => -x[i],
    };
    x[i] = match moved {
        0 | 1 => 7,
        2..=9 => moved + 1,
        n if n < 0 => 0,
        _ => moved,
    };
}

#[kernel]
fn loops(x: &[f32], rounds: u32, out: &mut [f32]) {
    let mut sum = 0.0f32;
    let mut i = grid::index();
    while i < x.len() {
        for round in 0..rounds {
            sum += x[i] * round as f32;
        }
        i += grid::size();
    }
    out[grid::index()] = sum;
}

#[kernel]
fn unrolled(x: &mut [[f32; 4]]) {
    let mut row = x[grid::index()];
    for k in 1..4 {
        row[k] += row[k - 1];
    }
    x[grid::index()] = row;
}

#[kernel]
fn early_exits(x: &mut [u32]) {
    let mut n = x[grid::index()];
    if n == 0 {
        return;
    }
    let steps = 'search: loop {
        for step in 0..1000u32 {
            if n == 1 {
                break 'search step;
            }
            if n & 1 == 0 {
                n >>= 1;
                continue;
            }
            n = 3 * n + 1;
        }
    };
    x[grid::index()] = steps;
}

#[kernel]
fn locals(keys: &[u32], out: &mut [u32]) {
    const WEIGHTS: [u32; 4] = [3, 1, 4, 1];
    let (mut large, mut small) = ([0u32; 100], [0u32; 3]);
    for &key in keys {
        large[key as usize] += WEIGHTS[key as usize % 4];
        small[key as usize % 3] += 1;
    }
    out[grid::index()] = large[grid::index()] + small[1];
}

#[kernel(block = 64)]
fn shared_memory(x: &[f32], sums: &mut [f32]) {
    let mut tile = block::shared::<[f32; 64]>();
    let thread = block::thread();
    tile[thread] = if grid::index() < x.len() { x[grid::index()] } else { 0.0 };
    let mut half = block::size() / 2;
    while half > 0 {
        block::barrier();
        if thread < half {
            tile[thread] += tile[thread + half];
        }
        half /= 2;
    }
    if thread == 0 {
        sums[block::index()] = tile[0];
    }
}

#[kernel]
fn dynamic_shared(x: &mut [u32]) {
    let tile = block::dynamic_shared::<u32>();
    tile[block::thread()] = x[grid::index()];
    block::barrier();
    x[grid::index()] = tile[block::size() - 1 - block::thread()];
}

#[kernel]
fn atomics(keys: &[u32], counts: &mut [u32], total: &mut [f32]) {
    let key = keys[grid::index()];
    let before = counts[key as usize].atomic_add(1);
    counts[0].atomic_max(before);
    counts[1].atomic_compare_exchange(0, key);
    grid::fence();
    total[0].atomic_add(key as f32);
}

#[kernel]
fn warps(x: &mut [f32]) {
    let value = x[grid::index()];
    let mixed = warp::shuffle_xor(value, 1) + warp::shuffle_down(value, 2) + warp::shuffle(value, 0);
    let sum = warp::sum(mixed);
    if warp::any(value < 0.0) && warp::lane() == 0 {
        x[grid::index()] = sum + warp::ballot(value > 1.0) as f32;
    }
}

#[kernel]
fn checks(x: &mut [i32], divisor: i32, start: usize) {
    let rest = &x[start..];
    let value = rest[grid::index()];
    assert!(value != 13, "{} is unlucky", value);
    assert_eq!(value & 1, 0);
    x[grid::index()] = value / divisor + value % 8;
}

#[kernel]
fn prints(x: &[f32]) {
    if grid::index() < 2 {
        println!("x[{}] = {:.3}", grid::index(), x[grid::index()]);
    }
}

#[derive(Clone, Copy, DeviceValue)]
struct Body<R> {
    position: [R; 2],
    bounces: u16,
    alive: bool,
}

#[device]
impl<R: Real> Body<R> {
    fn reflect(&mut self, wall: R) {
        for x in &mut self.position {
            if *x > wall {
                *x = wall + wall - *x;
                self.bounces += 1;
            }
        }
    }
}

#[kernel]
fn structs(wall: f32, bodies: &mut [Body<f32>]) {
    if bodies[grid::index()].alive {
        bodies[grid::index()].reflect(wall);
    }
}

#[device]
fn position(x: &[u32], wanted: u32) -> usize {
    for i in 0..x.len() {
        if x[i] == wanted {
            return i;
        }
    }
    x.len()
}

#[device]
fn twice(value: &mut u32, step: impl Fn(u32) -> u32) {
    *value = step(step(*value));
}

#[device]
fn entry(x: &[u32], index: usize) -> u32 {
    x[index]
}

#[kernel]
fn calls(x: &[u32], out: &mut [u32]) {
    let mut found = position(x, 7) as u32;
    twice(&mut found, |n| n * n + entry(x, n as usize));
    out[grid::index()] = found;
}

#[kernel]
fn integers(x: &mut [(u8, i16, u32, i64)]) {
    let (a, b, c, d) = x[grid::index()];
    x[grid::index()] = (
        a.saturating_add(9),
        b.wrapping_mul(b) >> 3,
        c.rotate_left(5) / 10 + c.count_ones(),
        d.abs().min(d << c),
    );
}

#[kernel]
fn casts(x: &[f32], out: &mut [(u8, i32, u64, f32)]) {
    let value = x[grid::index()];
    out[grid::index()] = (value as u8, value as i32, value.to_bits() as u64, (value as i16) as f32);
}

#[kernel]
fn iterators(a: &[f32], b: &[f32], out: &mut [f32]) {
    out[grid::index()] = a.iter().zip(b.iter().rev()).map(|(x, y)| *x * *y).sum::<f32>();
}

#[kernel]
fn axes(matrix: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
    let (x, y) = grid::index_xy();
    out[[x, y]] = matrix[[y, x]];
}

#[kernel]
fn complex(z: &mut [Complex<f32>]) {
    let value = z[grid::index()];
    z[grid::index()] = value * value + value.conj();
}

#[kernel]
fn exponential(x: &mut [f32]) {
    x[grid::index()] = x[grid::index()].exp();
}

#[test]
fn math_functions() {
    let mut rows = String::new();
    macro_rules! row {
        ($($method:ident($($other:literal)?)),*) => {$({
            #[kernel]
            fn apply<R: Real>(x: &mut [[R; 2]]) {
                let operands = x[grid::index()];
                x[grid::index()][0] = operands[0].$method($(operands[$other])?);
            }
            for (ty, kernel) in [("f32", apply::kernel::<f32>()), ("f64", apply::kernel::<f64>())] {
                let (name, ptx) = (stringify!($method), text::ptx(kernel));
                rows += &format!("{name} {ty}: {} lines, digest {}\n", ptx.lines().count(), text::digest(&ptx));
            }
        })*};
    }
    row!(
        sqrt(),
        cbrt(),
        recip(),
        round(),
        floor(),
        fract(),
        exp(),
        exp2(),
        exp_m1(),
        ln(),
        log2(),
        log10(),
        ln_1p()
    );
    row!(sin(), cos(), tan(), asin(), acos(), atan(), sinh(), cosh(), tanh(), asinh(), acosh(), atanh());
    row!(hypot(1), powf(1), atan2(1), log(1), min(1), copysign(1));
    expect("math_functions", &rows);
}
