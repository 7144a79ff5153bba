//! What shaders make hard: many bindings, large grids, parts of words, long loops and barriers that not all reach.

use lanework::{ErrorKind, Kernel, Shape, prelude::*};

use crate::harness::Target;

conformance!(
    more_buffers_than_bindings,
    large_arguments,
    more_blocks_than_a_dispatch_has,
    views_that_share_words,
    a_long_loop,
    a_loop_with_a_tangled_condition,
    threads_leave_a_loop_with_barriers,
    a_fault_in_a_loop_with_barriers,
    narrow_atomics,
    wide_counters,
    quotients_and_roots_round_correctly,
    threads_launch_and_read_at_once,
);

/// Also checks what Metal's compiler would not: that fast math is off, and that shared memory has a size.
pub fn translates_to_metal(kernel: &Kernel) {
    let source = kernel.metal().unwrap();
    assert!(source.starts_with("#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n"));
    let kernel = &source[source.find("kernel void lanework_kernel(").unwrap()..];
    assert!(!kernel[..kernel.find("\n) {").unwrap()].contains("threadgroup "), "{kernel}");
    assert!(
        !source.contains("double") && !source.contains("mem_texture") && !source.contains("[[buffer(31)]]")
    );
}

macro_rules! sum_of_buffers {
    ($($name:ident)*) => {
        #[kernel]
        #[expect(clippy::too_many_arguments, reason = "their number is what is tested")]
        fn sum_of_buffers($($name: &[u16],)* low: &mut [u8], high: &mut [u8]) {
            let sum = 0 $(+ $name[grid::index()])*;
            low[grid::index()] += sum as u8;
            high[grid::index()] = (sum >> 8) as u8;
        }

        fn more_buffers_than_bindings(on: &Target) {
            let mut count = 0;
            $(count += 1; let $name = on.upload(&[1, count, 300]);)*
            let mut bytes = on.upload(&[9, 1, 1, 1, 0, 0, 0, 9]);
            let mut inner = bytes.slice_mut(1..7).unwrap();
            let (mut low, mut high) = inner.split_at_mut(3).unwrap();
            on.launch(3, sum_of_buffers::bind($(&$name,)* &mut low, &mut high));
            let [low, high] = [0, 1].map(|byte| [count, count * (count + 1) / 2, 300 * count].map(|sum| sum.to_le_bytes()[byte]));
            assert_eq!(bytes.to_vec().unwrap(), [&[9][..], &low.map(|byte| byte + 1), &high, &[9]].concat());
        }
    };
}

sum_of_buffers!(
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9
    e0 e1 e2 e3 e4 e5 e6 e7 e8 e9
);

fn large_arguments(on: &Target) {
    #[kernel]
    fn gather(first: u8, table: [u16; 1000], last: u64, out: &mut [u64]) {
        out[grid::index()] += first as u64 + table[999 - grid::index()] as u64 + last;
    }
    let mut out = on.zeros(1000);
    // More than fit one submission.
    for round in 0..40 {
        gather::launch(on.device(), 1000, 1, std::array::from_fn(|i| i as u16 + round), 1 << 40, &mut out)
            .unwrap();
    }
    assert!(out.to_vec().unwrap().into_iter().eq((0..1000).map(|i| 40 * (1000 - i + (1 << 40)) + 780)));
    assert!(gather::kernel().ir().unwrap().lines().count() < 200, "the table is neither copied nor searched");

    #[derive(Clone, Copy, DeviceValue)]
    struct Model {
        scale: u8,
        rows: [[(u16, f32, u64); 3]; 10],
    }
    #[kernel]
    fn pick(model: Model, out: &mut [(u16, f32, u64)]) {
        let i = grid::index();
        let (small, real, wide) = model.rows[i / 3][i % 3];
        out[i] = (small * model.scale as u16, real + model.rows[9 - i / 3][2].1, wide);
    }
    let entry = |k: usize| (k as u16, 0.5 * k as f32, (k as u64) << 40);
    let model = Model { scale: 3, rows: std::array::from_fn(|i| std::array::from_fn(|j| entry(3 * i + j))) };
    let mut out = on.zeros(30);
    on.launch(30, pick::bind(model, &mut out));
    let expected = (0..30).map(|k| (3 * entry(k).0, entry(k).1 + entry(29 - k / 3 * 3).1, entry(k).2));
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
    let error = on.try_launch(31, pick::bind(model, &mut on.zeros(31))).unwrap_err().to_string();
    assert!(error.contains("index 10"), "{error}");
}

fn more_blocks_than_a_dispatch_has(on: &Target) {
    #[kernel]
    fn number(out: &mut [u32]) {
        let ((x, y, z), (width, height, _)) = (block::index_xyz(), block::count_xyz());
        let at = (z * height + y) * width + x;
        out[at] += at as u32 + 1;
    }
    for grid in [(65_535, 1, 1), (65_536, 1, 1), (140_001, 2, 1), (70_000, 1, 2)] {
        let count = grid.0 * grid.1 * grid.2;
        let mut out = on.zeros(count);
        on.launch(Shape::blocks(grid, 1), number::bind(&mut out));
        assert!(out.to_vec().unwrap().into_iter().eq(1..=count as u32), "{grid:?}");
    }
}

fn views_that_share_words(on: &Target) {
    #[kernel]
    fn increment(from: &[u8], to: &mut [u8]) {
        to[grid::index()] = from[grid::index()].wrapping_add(1);
    }
    let mut random = fastrand::Rng::with_seed(7);
    let mut expected: Vec<u8> = (0..=255).cycle().take(3000).collect();
    let (mut buffer, other) = (on.upload(&expected), on.upload(&expected));
    let original = expected.clone();
    for step in 0..200 {
        let length = random.usize(1..[8, 1100][step % 2]);
        let (from, to) = (random.usize(..300), random.usize(1500..1800));
        let (first, mut second) = buffer.split_at_mut(to).unwrap();
        let (source, mut view) =
            (first.slice(from..from + length).unwrap(), second.slice_mut(..length).unwrap());
        let mut values = original[from..from + length].to_vec();
        match random.u8(..4) {
            0 => view.write(&values).unwrap(),
            1 => on.device().copy(&source, &mut view).unwrap(),
            2 => on.device().copy(&other.slice(from..from + length).unwrap(), &mut view).unwrap(),
            _ => {
                on.launch(length, increment::bind(&source, &mut view));
                values.iter_mut().for_each(|value| *value = value.wrapping_add(1));
            }
        }
        assert_eq!(view.to_vec().unwrap(), values);
        expected[to..to + length].copy_from_slice(&values);
        assert_eq!(buffer.to_vec().unwrap(), expected);
    }
}

fn a_long_loop(on: &Target) {
    #[kernel]
    fn total(ones: &[u32], sum: &mut [u32]) {
        for one in ones {
            sum[0] += one;
        }
    }
    let mut sum = on.zeros(1);
    on.launch(1, total::bind(&on.upload(&vec![1; 100_000]), &mut sum));
    assert_eq!(sum.to_vec().unwrap(), [100_000]);
}

/// Written as a tree, the condition has 3^32 leaves.
fn a_loop_with_a_tangled_condition(on: &Target) {
    #[device]
    fn twice(x: u32) -> u32 {
        let y = (x ^ (x >> 3)).wrapping_add(x << 5);
        (y ^ (y >> 7)).wrapping_add(y << 2)
    }
    #[device]
    fn eight_times(x: u32) -> u32 {
        twice(twice(twice(twice(x))))
    }
    same_as_rust!(on, 1..9u32, |step: u32| -> u32 {
        let mut x = 1;
        while !eight_times(eight_times(eight_times(eight_times(x)))).is_multiple_of(16) {
            x += step;
        }
        x
    });
}

fn threads_leave_a_loop_with_barriers(on: &Target) {
    /// In each round the last thread leaves, and the rest take their right neighbour's value.
    #[kernel(block = 96)]
    fn rotate(out: &mut [u32]) {
        let mut ring = block::shared::<[u32; 96]>();
        let t = block::thread();
        ring[t] = t as u32;
        for round in 0..95 {
            block::barrier();
            if t + round == 95 {
                return;
            }
            let next = ring[t + 1];
            if round % 2 == 0 {
                block::barrier();
                ring[t] = next;
                continue;
            }
            block::barrier();
            out[grid::index()] = next;
            ring[t] = next;
        }
    }
    let mut out = on.zeros(192);
    on.launch(192, rotate::bind(&mut out));
    let last_odd_round = |t: u32| (0..95 - t).rfind(|round| round % 2 == 1);
    let expected = (0..192).map(|i| last_odd_round(i % 96).map_or(0, |round| i % 96 + round + 1));
    assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected));
}

fn a_fault_in_a_loop_with_barriers(on: &Target) {
    #[kernel(block = 64)]
    fn search(zeros: &[u32], out: &mut [u32]) {
        let mut i = block::thread() / 8;
        while zeros[i] == 0 {
            block::barrier();
            i += 1;
        }
        out[0] = 1;
    }
    let error = on.try_launch(128, search::bind(&on.zeros(20), &mut on.zeros(1))).unwrap_err().to_string();
    assert!(error.contains("20") && error.contains("zeros"), "{error}");
}

fn narrow_atomics(on: &Target) {
    #[kernel]
    fn claim(cells: &mut [(u8, u32, u16)], winners: &mut [u32]) {
        let i = grid::index();
        if cells[i % 5].1.atomic_compare_exchange(0, i as u32 + 1) == 0 {
            cells[i % 5].0 = 7;
            cells[i % 5].2 = 900;
            winners[0].atomic_add(1);
        }
    }
    let (mut cells, mut winners) = (on.zeros(5), on.zeros(1));
    on.launch(2000, claim::bind(&mut cells, &mut winners));
    assert_eq!(winners.to_vec().unwrap(), [5]);
    for (index, (byte, owner, short)) in (0..).zip(cells.to_vec().unwrap()) {
        assert_eq!((byte, (owner - 1) % 5, short), (7, index, 900));
    }
}

fn wide_counters(on: &Target) {
    #[kernel]
    fn count(totals: &mut [i64]) {
        let i = grid::index() as i64;
        totals[0].atomic_add(0xF000_0001 + i);
        totals[1].atomic_add(-i);
        totals[2].atomic_or(1 << (i % 63));
    }
    let mut totals = on.zeros(3);
    on.launch(3000, count::bind(&mut totals));
    assert_eq!(totals.to_vec().unwrap(), [3000 * 0xF000_0001 + 4_498_500, -4_498_500, i64::MAX]);
}

#[kernel]
fn add(x: &mut [u32], step: u32) {
    x[grid::index()] += step;
}

fn threads_launch_and_read_at_once(on: &Target) {
    let work = |step: u32| {
        let mut x = on.zeros(4);
        for round in 1..=1000 {
            add::launch(on.device(), 4, &mut x, step).unwrap();
            assert_eq!(x.to_vec().unwrap(), [round * step; 4]);
        }
    };
    std::thread::scope(|scope| {
        for step in 1..=8 {
            std::thread::Builder::new()
                .stack_size(256 << 10)
                .spawn_scoped(scope, move || work(step))
                .unwrap();
        }
    });
}

#[test]
#[ignore = "needs Metal or Vulkan"]
fn a_buffer_that_cannot_be_bound_is_refused_by_wgpu() {
    let device = Device::named(if cfg!(target_os = "macos") { "metal" } else { "vulkan" }).unwrap();
    let error = device.zeros::<f32>(1 << 30).unwrap_err();
    let is_limit =
        error.to_string().contains("4294967296 bytes is too large for this device, whose limit is");
    // A small device lacks the memory in the first place.
    assert_eq!(error.kind(), if is_limit { ErrorKind::Limit } else { ErrorKind::OutOfMemory }, "{error}");
    assert_eq!(device.zeros::<u8>(1).unwrap().to_vec().unwrap(), [0]);
}

#[test]
#[ignore = "needs Vulkan"]
fn wgpu_never_prefers_a_software_rasteriser() {
    let vulkan = Device::named("vulkan").unwrap();
    assert_eq!(Device::all().unwrap().contains(&vulkan), !vulkan.name().contains("llvmpipe"));
}

#[test]
#[ignore = "needs Vulkan"]
fn metal_source_is_strict_as_apple() {
    #[kernel(block = 32)]
    fn everything(x: &mut [f32], y: &mut [f64]) {
        let mut tile = block::shared::<[f32; 32]>();
        tile[block::thread()] = x[grid::index()].sqrt();
        block::barrier();
        x[grid::index()] = warp::sum(tile[31 - block::thread()]);
        grid::fence();
        y[grid::index()] *= 3.0;
    }
    let source = everything::kernel().metal().unwrap();
    for wanted in ["metal::precise::sqrt(", "metal::atomic_thread_fence(", "\n    threadgroup "] {
        assert!(source.contains(wanted), "{wanted} is not in {source}");
    }
    translates_to_metal(everything::kernel());
    translates_to_metal(sum_of_buffers::kernel());
}

fn quotients_and_roots_round_correctly(on: &Target) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut number = || {
        f32::from_bits(
            random.u32(70 << 23..185 << 23) | random.u32(..) & 1 << 31 | [0, 0x7f_fff0][random.usize(..2)],
        )
    };
    same_as_rust!(on, (0..20_000).map(|_| (number(), number())), |a: f32, b: f32| -> [f32; 2] {
        [a / b, a.sqrt()]
    });
}

#[test]
#[ignore = "needs Vulkan"]
fn f64_is_refused_until_it_is_emulated_as_apple() {
    const NAME: &str = "portable::f64_is_refused_until_it_is_emulated_as_apple";
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn third(x: &mut [f32]) {
        let i = grid::index();
        x[i] = ((x[i] as f64 + 1e-9).exp().ln() / 3.0 - 1.0) as f32;
    }
    // The other tests turn emulation on for the whole process.
    if std::env::var_os("LANEWORK_DEVICE").is_none_or(|name| name != "vulkan-as-apple:0") {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "--exact", NAME]).env("LANEWORK_DEVICE", "vulkan-as-apple:0");
        let output = child.env_remove("LANEWORK_EMULATE_F64").output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        return assert!(log.contains("1 passed"), "{log}");
    }
    let device = Device::best().unwrap();
    let mut x = device.upload(&[3.0]).unwrap();
    let error = third::launch(&device, 1, &mut x).unwrap_err();
    for wanted in [&format!("portable.rs:{LINE}:"), "has no f64", "emulate_f64", "best_with_f64"] {
        assert!(error.to_string().contains(wanted), "{wanted} is not in: {error}");
    }
    device.emulate_f64();
    third::launch(&device, 1, &mut x).unwrap();
    assert!((x.to_vec().unwrap()[0] * 3e9 - 1.0).abs() < 1e-5);
}
