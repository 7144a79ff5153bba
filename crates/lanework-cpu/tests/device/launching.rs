//! Shapes of launch, callers and limits.

use lanework_cpu::Run;
use lanework_ir::{Axis, Binary, Builder, Compare, Module, Special, Type};
use rayon::prelude::*;

use crate::{add_buffer, blocks, bytes, element, kernel, launch, with_each_instruction_set, words};

#[test]
fn every_thread_of_three_axes_runs_once() {
    let mut body = String::from("n0: u32 = const 0\n");
    let digits = ["z", "y", "x"].map(|axis| ("block_count", "block_index", axis));
    let digits = digits.into_iter().chain(["z", "y", "x"].map(|axis| ("block_size", "thread_index", axis)));
    for (k, (base, digit, axis)) in digits.enumerate() {
        body += &format!("s{k}: u32 = {base} {axis}\n d{k}: u32 = {digit} {axis}\n");
        body += &format!("p{k}: u32 = mul n{k}, s{k}\n n{}: u32 = add p{k}, d{k}\n", k + 1);
    }
    body += "x: u32 = load m0[n6 * 4 + 0]\n y: u32 = add x, n6\n store m0[n6 * 4 + 0], y";
    for block in [[5, 3, 7], [512, 2, 1], [300, 1, 3], [1, 64, 1], [1, 1, 9]] {
        let threads = 24 * block.iter().product::<u32>();
        let got = launch(&Run::new([2, 3, 4], block), &body, &vec![1; threads as usize]).1;
        assert_eq!(got, Vec::from_iter(1..=threads), "{block:?}");
    }
}

#[test]
fn an_access_that_no_check_stops_is_an_error() {
    for access in [
        "store m0[i * 4 + 0], i",
        "x: u32 = load m0[size * 4 + 0]",
        "x: u32 = load m0[i * 8 + 0]",
        "store m0[i * 8 + 0], i",
        "j: u32 = xor i, one\n x: u32 = load m0[j * 4 + 0]",
        "j: u32 = xor i, one\n store m0[j * 4 + 0], i",
        "j: u32 = sub i, one\n x: u32 = load m0[j * 4 + 0]",
        "x: u32 = atomic add m0[i * 4 + 0], one",
    ] {
        with_each_instruction_set(|_, launch| {
            let error = launch(&blocks(1, 64), &kernel(access), &mut [vec![0; 4 * 63]]).unwrap_err();
            assert_eq!(error.to_string(), "kernel `k` made an unchecked access outside `data`");
        });
    }
}

#[test]
fn a_million_steps_run_on_a_small_stack() {
    let mut module = Module::default();
    let data = add_buffer(&mut module, true);
    let mut builder = Builder::new("chain", &[]);
    let at = element(data, builder.constant(0u32), 8, 0);
    let step = builder.load(at, Type::F64);
    let sum = (1..1_000_000).fold(step, |sum, _| builder.binary(Binary::Add, sum, step));
    builder.store(at, sum);
    module.add_function(builder.finish(&[]));
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        let mut arguments = [bytes([1f64.to_bits()])];
        blocks(1, 1).launch(&module, &mut arguments).unwrap();
        words(&arguments[0])
    });
    assert_eq!(thread.unwrap().join().unwrap(), [1e6f64.to_bits()]);
}

#[test]
fn a_launch_under_a_lock_inside_rayon_runs_none_of_its_jobs() {
    let lock = std::sync::Mutex::new(());
    (0..32).into_par_iter().for_each(|_| {
        let _held = lock.lock().unwrap();
        let got = launch(&blocks(512, 256), "store m0[i * 4 + 0], i", &vec![0; 512 * 256]).1;
        assert!(got.into_iter().eq(0..512 * 256));
    });
}

#[test]
fn a_race_gives_one_of_the_values_written() {
    let got = launch(&blocks(4096, 256), "store m0[t * 4 + 0], b", &[u32::MAX; 256]).1;
    assert!(got.iter().all(|&block| block < 4096));
}

#[test]
fn neighbouring_reads_of_a_read_only_buffer_serve_every_kind_of_use() {
    let mut module = Module::default();
    let (input, output) = (add_buffer(&mut module, false), add_buffer(&mut module, true));
    let mut builder = Builder::new("uses", &[]);
    let thread = builder.special(Special::ThreadIndex(Axis::X));
    let [x, next] = [0, 8].map(|offset| builder.load(element(input, thread, 8, offset), Type::U64));
    let rises = builder.compare(Compare::Lt, x, next);
    let chosen = builder.if_else(rises, |_| vec![x], |builder| vec![builder.binary(Binary::Add, x, next)]);
    builder.store(element(output, thread, 16, 0), chosen[0]);
    builder.store(element(output, thread, 16, 8), next);
    module.add_function(builder.finish(&[]));
    for threads in [64, 70, 1024] {
        let data: Vec<u64> = (0..=threads).map(|i| i * i % 11).collect();
        let mut arguments = [bytes(data.iter().copied()), vec![0; 16 * threads as usize]];
        blocks(1, threads as u32).launch(&module, &mut arguments).unwrap();
        let expected =
            data.array_windows().flat_map(|&[x, next]| [if x < next { x } else { x + next }, next]);
        assert_eq!(words(&arguments[1]), Vec::from_iter(expected));
    }
}
