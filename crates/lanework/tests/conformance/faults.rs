//! What panics in Rust is a fault in a kernel: it is reported, and the device goes on working.

use lanework::{Arguments, Call, Fault, FaultKind, Shape, prelude::*};

use crate::harness::Target;

conformance!(
    the_report_names_the_place,
    indices_of_every_memory,
    a_bad_store_changes_nothing,
    ranges,
    division,
    assertions,
    unused_results_still_fault,
    paths_not_taken_do_not_fault,
    loops_end_after_a_fault,
    barriers_do_not_wait_for_a_faulted_thread,
);

impl Target {
    #[track_caller]
    pub fn fault(&self, shape: impl Into<Shape>, call: Call<impl Arguments>) -> Fault {
        let error = self.try_launch(shape, call).expect_err("the launch faults");
        error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone()
    }
}

#[track_caller]
fn assert_index(fault: &Fault, expected: (&str, u64, u64)) {
    let FaultKind::Index { name, index, length } = &fault.kind else { panic!("{fault}") };
    assert_eq!((name.as_str(), *index, *length), expected);
}

fn the_report_names_the_place(on: &Target) {
    const LINE: u32 = line!();
    #[device]
    fn following(values: &[f32], i: usize) -> f32 {
        values[i + 1]
    }
    #[kernel(block = 32)]
    fn shift(input: &[f32], output: &mut [f32]) {
        output[grid::index()] = following(input, grid::index());
    }
    let mut output = on.zeros(100);
    let fault = on.fault(100, shift::bind(&on.zeros(100), &mut output));
    assert_index(&fault, ("input", 100, 100));
    assert_eq!((fault.kernel.as_str(), fault.block, fault.thread), ("shift", [3, 0, 0], [3, 0, 0]));
    let frames: Vec<_> =
        fault.frames.iter().map(|at| (at.function.as_str(), at.file.as_str(), at.line)).collect();
    assert_eq!(frames, [("following", file!(), LINE + 3), ("shift", file!(), LINE + 7)]);

    let mut output = on.zeros(100);
    on.launch(100, shift::bind(&on.upload(&[1.0; 101]), &mut output));
    assert_eq!(output.to_vec().unwrap(), [1.0; 100]);
}

fn indices_of_every_memory(on: &Target) {
    const TABLE: [u32; 6] = [1, 2, 3, 4, 5, 6];
    #[kernel(block = 1)]
    fn touch(which: u32, at: usize, argument: [u32; 2], rows: &mut [[u32; 3]]) {
        let mut local = [which; 4];
        let mut tile = block::shared::<[[u32; 5]; 2]>();
        let dynamic = block::dynamic_shared::<u32>();
        match which {
            0 => rows[at][0] = 1,
            1 => rows[0][0] = argument[at],
            2 => rows[0][at] = 1,
            3 => local[at] = 1,
            4 => tile[1][0] = tile[0][at],
            5 => rows[0][0] = TABLE[at],
            _ => dynamic[at] = 1,
        }
        rows[0][1] = local[at % 4] + tile[1][0];
    }
    for which in 0..7 {
        let length = u64::from(which) + 1;
        // The last two would be in bounds if the index or the address wrapped.
        for at in [length, u64::MAX, 1 << 32, 1 << 62] {
            let shape = Shape::from(1).shared_bytes(7 * 4);
            let fault = on.fault(shape, touch::bind(which, at as usize, [0; 2], &mut on.zeros(1)));
            assert!(
                matches!(fault.kind, FaultKind::Index { index, length: found, .. } if (index, found) == (at, length)),
                "{fault}"
            );
        }
    }
}

fn a_bad_store_changes_nothing(on: &Target) {
    #[kernel]
    fn spill(data: &mut [u32]) {
        data[grid::index()] = 9;
        data[grid::index() + 1].atomic_add(1);
    }
    let (before, mut data, after) = (on.upload(&[1u32; 4]), on.zeros(4), on.upload(&[1u32; 4]));
    on.fault(100_000, spill::bind(&mut data));
    assert!(data.to_vec().is_err());
    assert_eq!((before.to_vec().unwrap(), after.to_vec().unwrap()), (vec![1; 4], vec![1; 4]));
    assert_index(&on.fault(1, spill::bind(&mut on.zeros(0))), ("data", 0, 0));
}

fn ranges(on: &Target) {
    #[kernel]
    fn window(start: usize, end: usize, data: &mut [u32]) {
        data[0] = data[start..end][1];
    }
    let kind = |start, end| on.fault(1, window::bind(start, end, &mut on.zeros(8))).kind;
    assert!(matches!(kind(2, 9), FaultKind::Range { bound: 9, limit: 8, .. }));
    assert!(matches!(kind(5, 4), FaultKind::Range { bound: 5, limit: 4, .. }));
    assert!(matches!(kind(2, 3), FaultKind::Index { index: 1, length: 1, .. }));
}

fn division(on: &Target) {
    macro_rules! kind {
        ($int:ident: $a:expr, $operator:tt, $b:expr) => {{
            #[kernel]
            fn divide(x: &mut [$int]) {
                x[0] $operator x[1];
            }
            on.fault(1, divide::bind(&mut on.upload(&[$a, $b]))).kind
        }};
    }
    assert_eq!(kind!(i64: 1, %=, 0), FaultKind::DivisionByZero);
    assert_eq!(kind!(u8: 1, /=, 0), FaultKind::DivisionByZero);
    assert_eq!(kind!(i32: i32::MIN, /=, -1), FaultKind::DivisionOverflow);
    assert_eq!(kind!(i32: i32::MIN, %=, -1), FaultKind::DivisionOverflow);
    assert_eq!(kind!(i8: i8::MIN, /=, -1), FaultKind::DivisionOverflow);
}

fn assertions(on: &Target) {
    #[kernel]
    fn fail(which: i32, limit: f32) {
        match which {
            0 => assert!(limit < 0.0),
            1 => assert!(limit < 0.0, "{limit:.2} is over {} {{ \"%s\"", which - 2),
            2 => assert_eq!(which, 5),
            3 => assert_ne!(limit, 1.5),
            4 => panic!("gave up"),
            _ => unreachable!(),
        }
    }
    let expected = [
        &["limit < 0.0"][..],
        &["1.50 is over -1 { \"%s\""],
        &["2", "5"],
        &["1.5"],
        &["gave up"],
        &["unreachable"],
    ];
    for (which, parts) in (0..).zip(expected) {
        let fault = on.fault(8, fail::bind(which, 1.5));
        let FaultKind::Panic { message } = &fault.kind else { panic!("{fault}") };
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
    on.launch(8, fail::bind(0, -1.0));
}

fn unused_results_still_fault(on: &Target) {
    #[kernel]
    fn discard(divisor: u32, data: &[u32]) {
        let _quotient = 1 / divisor;
        let _element = data[3];
    }
    assert_eq!(on.fault(1, discard::bind(0, &on.zeros(4))).kind, FaultKind::DivisionByZero);
    assert_index(&on.fault(1, discard::bind(1, &on.zeros(3))), ("data", 3, 3));
}

/// A check that is moved out of a loop must not fire for rounds that never run.
fn paths_not_taken_do_not_fault(on: &Target) {
    #[kernel]
    fn search(rounds: usize, divisor: u32, data: &[u32], found: &mut [u32]) {
        for k in 0..rounds {
            if data[k] == 7 {
                break;
            }
            if divisor > 1 {
                found[k + 100] = 1 / divisor;
            }
            found[0] += data[k];
        }
    }
    let mut found = on.zeros(1);
    on.launch(1, search::bind(1000, 0, &on.upload(&[1, 2, 7]), &mut found));
    assert_eq!(found.to_vec().unwrap(), [3]);
    on.launch(1, search::bind(0, 2, &on.zeros(0), &mut on.zeros(0)));
    assert_index(&on.fault(1, search::bind(1000, 0, &on.zeros(5), &mut found)), ("data", 5, 5));
}

fn loops_end_after_a_fault(on: &Target) {
    #[kernel]
    fn run_off(a: &[u32], stop: &mut [usize]) {
        let mut i = 0;
        while a[i] == 0 {
            i += 1;
        }
        stop[0] = i;
    }
    #[kernel(block = 1)]
    fn wait_for_first(a: &[u32], ready: &mut [u32]) {
        if grid::index() == 0 {
            ready[0].atomic_swap(a[4] + 1);
        }
        while ready[0].atomic_add(0) == 0 {}
    }
    assert_index(&on.fault(8, run_off::bind(&on.zeros(4), &mut on.zeros(1))), ("a", 4, 4));
    assert_index(&on.fault(8, wait_for_first::bind(&on.zeros(4), &mut on.zeros(1))), ("a", 4, 4));
}

fn barriers_do_not_wait_for_a_faulted_thread(on: &Target) {
    #[kernel(block = 128)]
    fn meet(input: &[u32], output: &mut [u32]) {
        let mut x = input[grid::index()];
        for _ in 0..output.len() {
            block::barrier();
            x += warp::sum(x);
        }
        output[grid::index()] = x;
    }
    assert_index(&on.fault(128, meet::bind(&on.zeros(127), &mut on.zeros(128))), ("input", 127, 127));
}
