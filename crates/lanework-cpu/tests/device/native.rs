//! Machine code, against the interpreter.

use std::sync::Arc;

use lanework_backend::NoCache;
use lanework_cpu::Run;
use lanework_ir::{Address, Binary, Builder, Module, Type};
use lanework_native::{InstructionSet, NativeSource, NotNative};

use crate::emulator::Emulator;
use crate::random_kernel::random_kernel;
use crate::{Runner, add_buffer, blocks, bytes, element, kernel, with_each_instruction_set, words};

fn compare_with_interpreter(name: &str, seeds: u64, launch: Runner) {
    let mut faults = 0;
    for seed in 0..seeds {
        let (module, run, mut expected) = random_kernel(seed);
        let mut got = expected.clone();
        let report = Run { instruction_set: Some(0), ..run.clone() }.launch(&module, &mut expected).unwrap();
        assert_eq!(launch(&run, &module, &mut got).ok().as_ref(), Some(&report), "{name}, seed {seed}");
        for (memory, (got, expected)) in got.iter().zip(&expected).enumerate() {
            let byte = got.iter().zip(expected).position(|(got, expected)| got != expected);
            assert_eq!(
                byte, None,
                "{name}, seed {seed}: m{memory} differs, with blocks of {:?}:\n{module}",
                run.block
            );
        }
        faults += usize::from(report.fault.is_some());
    }
    assert!(faults > 0);
}

#[test]
fn random_kernels_give_the_interpreters_bits_and_faults() {
    with_each_instruction_set(|name, launch| {
        if name.starts_with("native") {
            compare_with_interpreter(name, 300, launch);
        }
    });
}

/// So many values live at once, in a loop so long, that their places and its jumps are out of any short reach.
fn reaches_far(launch: Runner) {
    const VALUES: u64 = 30_000;
    let mut module = Module::default();
    let data = add_buffer(&mut module, true);
    let mut builder = Builder::new("far", &[]);
    let (thread, [zero, one]) = (
        builder.special(lanework_ir::Special::ThreadIndex(lanework_ir::Axis::X)),
        [0u32, 1].map(|it| builder.constant(it)),
    );
    let at: Address = element(data, thread, 8, 0);
    let (rounds, state) = builder.begin_loop(&[zero]);
    let is_done = builder.compare(lanework_ir::Compare::Lt, one, state[0]);
    builder.jump_if(is_done, |builder| builder.break_to(rounds, &[]));
    let first = builder.load(at, Type::U64);
    let term = |term: u64| {
        let term = builder.constant(term);
        builder.binary(Binary::Xor, first, term)
    };
    let terms: Vec<_> = (1..=VALUES).map(term).collect();
    let sum = terms.into_iter().fold(first, |sum, term| builder.binary(Binary::Add, sum, term));
    builder.store(at, sum);
    let next = builder.binary(Binary::Add, state[0], one);
    builder.continue_to(rounds, &[next]);
    builder.end(&[]);
    module.add_function(builder.finish(&[]));
    let mut arguments = [bytes(0..5)];
    launch(&blocks(1, 5), &module, &mut arguments).unwrap();
    let round = |first: u64| (0..=VALUES).map(|term| first ^ term).sum::<u64>();
    assert_eq!(words(&arguments[0]), Vec::from_iter((0..5).map(|first| round(round(first)))));
}

/// So long that its chains are interleaved and its gangs take turns, with many constants, the idioms of an exponential,
/// and a check that the last threads fail.
fn long_arithmetic_means_the_same(launch: Runner) {
    let mut body = "length: u64 = length m0\n at: u64 = cast i\n x: f64 = cast i\n\
        high: f64 = const 40.0\n top: u32 = const 52\n half: u32 = const 32\n bias: u32 = const 1023\n\
        most: u32 = const 199\n near: u32 = min t, most\n start: u32 = load m0[near * 4 + 0]\
       \n wide: u64 = cast start\n bits: u64 = shl wide, half\n odd: f64 = bitcast bits\n\
        size_odd: f64 = abs odd\n far: bool = lt high, size_odd\n limit: f64 = copysign high, odd\n\
        clamped: f64 = select far, limit, odd\n s0: u64 = bitcast clamped\n"
        .to_owned();
    for k in 0..300 {
        body += &format!("p{k}_0: f64 = const {k}.5\n");
        for term in 1..=12 {
            let (number, last) = (1.0 / f64::from(13 * k + term + 1), term - 1);
            body += &format!(
                "c{k}_{term}: f64 = const {number:?}\n p{k}_{term}: f64 = fma p{k}_{last}, c{k}_{term}, x\n"
            );
        }
        body += &format!(
            "b{k}: u64 = bitcast p{k}_12\n n{k}: u32 = cast b{k}\n h{k}: u32 = shr n{k}, one\n e{k}: u32 = add h{k}, bias\n\
             w{k}: u64 = cast e{k}\n r{k}: u64 = shl w{k}, top\n y{k}: u64 = xor r{k}, b{k}\n s{}: u64 = add s{k}, y{k}\n",
            k + 1
        );
        if k == 150 {
            body += "ok: bool = lt at, length\n check c0 ok, at, length @1\n";
        }
    }
    body += "upper: u64 = shr s300, half\n all: u64 = xor upper, s300\n result: u32 = cast all\n store m0[i * 4 + 0], result";
    let (run, module) = (blocks(1, 203), kernel(&body));
    let specials =
        [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 40.0, -40.0, 41.0, -41.0, 3.0];
    let tops = specials.iter().cycle().take(200).flat_map(|it| ((it.to_bits() >> 32) as u32).to_le_bytes());
    let mut expected = [Vec::from_iter(tops)];
    let mut got = expected.clone();
    let report = Run { instruction_set: Some(0), ..run.clone() }.launch(&module, &mut expected).unwrap();
    assert!(report.fault.is_some());
    assert_eq!((launch(&run, &module, &mut got).unwrap(), got), (report, expected));
}

#[test]
fn a_long_kernel_keeps_its_bits_when_it_is_reordered() {
    with_each_instruction_set(|_, launch| long_arithmetic_means_the_same(launch));
}

#[test]
fn large_frames_and_long_jumps_work() {
    with_each_instruction_set(|_, launch| reaches_far(launch));
}

#[test]
#[ignore = "needs qemu-aarch64"]
fn neon_code_means_the_same_under_an_emulator() {
    let mut emulator = Emulator::start();
    let launch: Runner = &mut |run, module, arguments| emulator.launch(run, module, arguments);
    crate::arithmetic::compare_all_with_eval(false, launch);
    compare_with_interpreter("neon", 120, launch);
    long_arithmetic_means_the_same(launch);
    reaches_far(launch);
}

/// Where the processor lacks it, this at least has the encoder check each instruction's operands.
#[test]
#[cfg(target_arch = "x86_64")]
fn avx512_code_can_be_encoded_on_any_x86() {
    for seed in 0..60 {
        let (module, run, _) = random_kernel(seed);
        let source = NativeSource::new(&Arc::new(module), InstructionSet::Avx512).unwrap();
        assert!(source.generate(source.gang_shape(run.block)).is_some());
    }
}

#[test]
fn only_a_loop_that_may_wait_for_another_thread_is_left_to_the_interpreter() {
    let refusal = |read: &str| {
        let body = format!(
            "l = loop (zero)\n k: u32 = result l, 0\n {read}\n done: bool = lt size, x\n\
             r = if done\n break l ()\n else r\n break r ()\n end r\n\
             stop_if_faulted\n next: u32 = add k, one\n continue l (next)\n end l"
        );
        NativeSource::new(&Arc::new(kernel(&body)), InstructionSet::Neon).err()
    };
    assert_eq!(refusal("x: u32 = atomic or m0[k * 4 + 0], zero"), Some(NotNative::Polls));
    assert_eq!(refusal("x: u32 = load m1[t * 4 + 0]"), Some(NotNative::Polls));
    assert_eq!(refusal("x: u32 = load m1[k * 4 + 0]"), None);
    assert_eq!(refusal("old: u32 = atomic add m0[t * 4 + 0], one\n x: u32 = add k, t"), None);
}

#[test]
fn local_bytes_may_be_read_as_another_type() {
    let body = "store m2[one * 4 + 0], i\n low: u16 = load m2[one * 4 + 0]\n x: u32 = cast low\n store m0[i * 4 + 0], x";
    assert_eq!(crate::launch(&blocks(1, 40), body, &[7; 40]).1, Vec::from_iter(0..40));
}

#[test]
#[cfg(target_os = "linux")]
fn code_is_never_writable_and_goes_with_its_kernel() {
    let mapped = |access: &str| -> u64 {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let anonymous = maps
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>())
            .filter(|fields| fields.len() == 5);
        let ranges =
            anonymous.filter(|fields| fields[1] == access).filter_map(|fields| fields[0].split_once('-'));
        ranges
            .map(|(start, end)| {
                u64::from_str_radix(end, 16).unwrap() - u64::from_str_radix(start, 16).unwrap()
            })
            .sum()
    };
    // Other tests hold code too, but never so much.
    const MUCH: u64 = 40 << 20;
    let (device, module) = (lanework_cpu::open().unwrap(), Arc::new(kernel("")));
    let is_native = Run::instruction_sets().last().unwrap().starts_with("native");
    let kernels: Vec<_> = (0..MUCH / 4096).map(|_| device.compile(&module, &NoCache).unwrap()).collect();
    assert_eq!((mapped("r-xp") >= MUCH, mapped("rwxp")), (is_native, 0));
    drop(kernels);
    assert!(mapped("r-xp") < MUCH);
}
