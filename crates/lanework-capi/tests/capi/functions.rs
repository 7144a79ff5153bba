//! Functions of one point: correct use, and each mistake.

use std::{
    ffi::CStr,
    ptr::{null, null_mut},
    thread,
};

use lanework_capi::{
    Status::*,
    Type::{Bool, F32, F64, I32, U8},
    lanework_argument_input as input, lanework_argument_output as output, *,
};
use lanework_record::Primitive;

use crate::{
    Host, assert_holds,
    builder::{Builder, refused},
    fails, made, read, succeeds, value,
};

fn report(function: FunctionHandle) -> String {
    let mut needed = 0;
    // SAFETY: no text is written.
    succeeds(unsafe { lanework_function_report(function, null_mut(), 0, &mut needed) });
    let mut text = vec![1u8; needed];
    // SAFETY: the text has that size.
    succeeds(unsafe { lanework_function_report(function, text.as_mut_ptr().cast(), needed, null_mut()) });
    CStr::from_bytes_with_nul(&text).unwrap().to_str().unwrap().into()
}

/// From `(x, y)` and a scale `s`: the outputs `(x + y, x * y)` and `s + x + y + x * y`, by two calls of a unit.
pub fn check_each_plan(device: &CStr) {
    let (host, builder) = (Host::open(device), Builder::new());
    let (point, scale) = (builder.input(&[F32, F32]).unwrap(), builder.parameter(F32));
    let pair = builder.begin(c"pair", &[F32, F32]).unwrap();
    let unit = builder.end(&[c"add", c"mul"].map(|name| builder.apply(name, &pair).unwrap())).unwrap();
    let once = builder.call(unit, &point, 2).unwrap();
    let twice = builder.call(unit, &once, 2).unwrap();
    succeeds(builder.output(&once));
    succeeds(builder.output(&[builder.apply(c"add", &[twice[0], scale]).unwrap()]));
    succeeds(builder.option(c"name", c"pairs"));
    for plan in [c"thread", c"waves", c"pieces"] {
        succeeds(builder.option(c"plan", plan));
        let function = builder.compile(host).unwrap();
        let [points, pairs, sums] =
            [&[1.0, 2.0, 3.0, 4.0][..], &[0.0; 4], &[0.0; 2]].map(|data| host.upload(data));
        succeeds(host.map(function, 2, &[input(points), value(&100f32), output(pairs), output(sums)]));
        let report = report(function);
        assert!(report.contains("pairs") && report.contains(plan.to_str().unwrap()), "{report}");
        succeeds(lanework_function_release(function));
        assert_holds(pairs, &[3.0, 2.0, 7.0, 12.0]);
        assert_holds(sums, &[105.0, 119.0]);
    }
}

#[test]
fn a_function_with_a_unit_runs_by_each_plan() {
    check_each_plan(c"cpu");
}

#[test]
fn fields_are_padded_as_in_c() {
    let builder = Builder::new();
    let fields = builder.input(&[U8, F32, Bool]).unwrap();
    let byte = builder.cast(fields[0], F32 as u32).unwrap();
    let chosen = builder.apply(c"select", &[fields[2], byte, fields[1]]).unwrap();
    let word = |first: u8| f32::from_ne_bytes([first, 9, 9, 9]);
    builder.assert_maps(chosen, &[word(7), 0.5, word(1), word(7), 0.5, word(0)], &[7.0, 0.5]);
}

#[test]
fn the_manual_lists_every_operation_outside_the_math_library() {
    let manual = include_str!("../../../../docs/c-interface.md");
    let table = manual.split_once("| operands | operations |").unwrap().1.split("\n\n").next().unwrap();
    let mut listed = Vec::new();
    for row in table.lines() {
        for name in row.split('`').skip(1).step_by(2) {
            if row.contains("complex") {
                listed.extend(["re", "im"].map(|part| format!("complex_{name}_{part}")));
            } else {
                listed.push(name.to_owned());
            }
        }
    }
    let others = Primitive::all().filter(|each| !matches!(each, Primitive::Math(_)));
    let mut known: Vec<_> = others.map(|each| each.name()).collect();
    listed.sort_unstable();
    known.sort_unstable();
    assert_eq!(listed, known);
}

#[test]
fn complex_operations_take_and_give_parts() {
    let builder = Builder::new();
    let z = builder.input(&[F32, F32]).unwrap();
    let [re, im] = [c"complex_sqrt_re", c"complex_sqrt_im"].map(|name| builder.apply(name, &z).unwrap());
    let whole = builder.cast(re, I32 as u32).unwrap();
    refused(builder.apply(c"complex_div_im", &[re, im, re]), "takes 4 operands, not 3");
    refused(builder.apply(c"complex_pow_re", &[re, im, whole, im]), "not defined for (f32, f32, i32, f32)");
    refused(builder.apply(c"complex_recip_re", &[whole, whole]), "not defined for (i32, i32)");
    let quotient = builder.apply(c"complex_div_im", &[z[0], z[1], re, im]).unwrap();
    builder.assert_maps(quotient, &[3.0, 4.0, -4.0, 0.0, -4.0, -0.0], &[1.0, 2.0, -2.0]);
}

#[test]
fn a_long_chain_is_built_in_place_on_a_small_stack() {
    let builder = Builder::new();
    let mut operands = [builder.input(&[F32]).unwrap()[0], builder.constant(1.0)];
    succeeds(builder.option(c"float_mode", c"strict"));
    succeeds(builder.option(c"cache", c"false"));
    let chain = move || {
        let operands = &raw mut operands;
        for _ in 0..20_000 {
            // SAFETY: the array has two values, and the result may replace the first.
            succeeds(unsafe {
                lanework_builder_apply(builder.0, c"add".as_ptr(), operands.cast(), 2, operands.cast())
            });
        }
        // SAFETY: nothing else uses the array.
        builder.assert_maps(unsafe { (*operands)[0] }, &[0.5], &[20_000.5]);
    };
    thread::Builder::new().stack_size(256 << 10).spawn(chain).unwrap().join().unwrap();
}

#[test]
fn wrong_operations_leave_the_builder_usable() {
    let (builder, other) = (Builder::new(), Builder::new());
    let x = builder.input(&[F32]).unwrap()[0];
    let (integer, foreign) = (builder.cast(x, I32 as u32).unwrap(), other.input(&[F32]).unwrap()[0]);
    refused(builder.apply(c"add", &[x, integer]), "`add` is not defined for (f32, i32)");
    refused(builder.apply(c"sin", &[integer]), "`sin` is not defined for (i32)");
    refused(builder.apply(c"sin", &[x, x]), "not 2");
    refused(builder.apply(c"sine\xff", &[x]), "no operation is called `sine");
    refused(builder.apply(c"neg", &[Value::default()]), "a value is null");
    refused(builder.apply(c"neg", &[foreign]), "outside the function");
    refused(builder.apply(c"neg", &[Value { id: x.id + 1000 }]), "outside the function");
    refused(builder.cast(x, 0), "0 is not a LaneworkType");
    refused(builder.cast(x, 12), "12 is not a LaneworkType");
    refused(builder.input(&[]), "`count` is 0");
    fails(builder.output(&[]), InvalidArgument, "`count` is 0");
    fails(builder.output(&[foreign]), InvalidArgument, "outside the function");
    fails(builder.option(c"speed", c"11"), InvalidArgument, "no option is called `speed`");
    fails(builder.option(c"fuse", c"yes"), InvalidArgument, "one of true, false, not `yes`");
    fails(builder.option(c"scratch_budget", c"-1"), InvalidArgument, "bytes, not `-1`");
    refused(builder.compile(Host::open(c"cpu")), "no result");
    builder.assert_maps(builder.apply(c"neg", &[x]).unwrap(), &[2.0], &[-2.0]);
}

#[test]
fn wrong_units_leave_the_builder_usable() {
    let (builder, other) = (Builder::new(), Builder::new());
    let x = builder.input(&[F32]).unwrap()[0];
    refused(builder.end(&[x]), "no unit has been begun");

    let inner = builder.begin(c"square", &[F32]).unwrap()[0];
    refused(builder.call(Unit::default(), &[inner], 1), "call itself");
    refused(builder.apply(c"mul", &[inner, x]), "border of a unit");
    refused(builder.end(&[x]), "border of a unit");
    refused(builder.input(&[F32]), "`square` was not ended");
    fails(builder.output(&[inner]), InvalidArgument, "`square` was not ended");
    refused(builder.compile(Host::open(c"cpu")), "`square` was not ended");
    let square = builder.end(&[builder.apply(c"mul", &[inner, inner]).unwrap()]).unwrap();

    fails(builder.output(&[inner]), InvalidArgument, "border of a unit");
    refused(builder.call(square, &[x, x], 1), "`square` takes (f32), but was given (f32, f32)");
    refused(builder.call(square, &[builder.cast(x, F64 as u32).unwrap()], 1), "was given (f64)");
    refused(builder.call(square, &[x], 2), "1 results, not 2");
    refused(other.call(square, &[other.constant(1.0)], 1), "outside the function");
    builder.assert_maps(builder.call(square, &[x], 1).unwrap()[0], &[3.0], &[9.0]);
}

#[test]
fn units_cannot_nest_without_end() {
    let builder = Builder::new();
    let status = (0..100_000).find_map(|_| builder.begin(c"again", &[F32]).err());
    fails(status.unwrap(), Limit, "`again` is nested");
}

#[test]
fn null_pointers_and_stale_handles() {
    let (host, builder) = (Host::open(c"cpu"), Builder::new());
    let (x, mut out) = (builder.input(&[F32]).unwrap()[0], Value { id: 7 });
    // SAFETY: each pointer is null, which is refused, or comes from a reference.
    unsafe {
        fails(
            lanework_builder_apply(builder.0, null(), &x, 1, &mut out),
            InvalidArgument,
            "`operation` is null",
        );
        fails(
            lanework_builder_apply(builder.0, c"neg".as_ptr(), null(), 1, &mut out),
            InvalidArgument,
            "`operands`",
        );
        fails(
            lanework_builder_constant(builder.0, F32 as u32, null(), &mut out),
            InvalidArgument,
            "`data` is null",
        );
        fails(lanework_builder_add_input(builder.0, null(), 1, &mut out), InvalidArgument, "`types` is null");
        fails(
            lanework_builder_add_input(builder.0, &(F32 as u32), 1, null_mut()),
            InvalidArgument,
            "`out` is null",
        );
    }
    assert_eq!(out.id, 0);
    succeeds(builder.output(&[x]));
    let function = builder.compile(host).unwrap();
    succeeds(lanework_builder_release(builder.0));
    fails(builder.output(&[x]), InvalidHandle, "the builder handle");
    let [a, _, c] = host.operands();
    succeeds(host.map(function, 3, &[input(a), output(c)]));
    assert_holds(c, &[1.0, 2.0, 3.0]);
    succeeds(lanework_function_release(function));
    fails(host.map(function, 3, &[input(a), output(c)]), InvalidHandle, "the function handle");
}

#[test]
fn a_function_needs_an_input() {
    let builder = Builder::new();
    succeeds(builder.output(&[builder.parameter(F32)]));
    refused(builder.compile(Host::open(c"cpu")), "no input");
}

#[test]
fn wrong_launches_queue_nothing() {
    let (host, builder) = (Host::open(c"cpu"), Builder::new());
    let operands = [builder.input(&[F32]).unwrap()[0], builder.parameter(F32)];
    succeeds(builder.output(&[builder.apply(c"mul", &operands).unwrap()]));
    let (function, [a, _, c], two) = (builder.compile(host).unwrap(), host.operands(), value(&2f32));
    let mut memory = [0f32; 4];
    let start = memory.as_mut_ptr().cast::<u8>().wrapping_add(1);
    // SAFETY: the range lies in `memory`, which is left alone until the handle is released.
    let misaligned = made(|out| unsafe { lanework_buffer_adopt(host.device, start.cast(), 12, out) });
    for (points, arguments, cause) in [
        (3, &[input(a), output(c)][..], "it has 2 arguments and 1 results"),
        (3, &[input(a), output(c), two], "`arguments[2]`: the outputs must come last"),
        (3, &[two, input(a), output(c)], "argument 1 is a buffer"),
        (3, &[input(a), value(&2f64), output(c)], "argument 2 is a value of 4 bytes"),
        (3, &[input(c), two, output(c)], "must not be another argument"),
        (3, &[input(misaligned), two, output(c)], "aligned"),
        (4, &[input(a), two, output(c)], "12 bytes, which are not 4 points"),
        (usize::MAX, &[input(a), two, output(c)], "points"),
    ] {
        fails(host.map(function, points, arguments), InvalidArgument, cause);
    }
    succeeds(lanework_buffer_release(misaligned));
    assert_holds(c, &[0.0; 3]);
    succeeds(host.map(function, 0, &[input(host.upload(&[])), two, output(host.upload(&[]))]));
}

#[test]
fn a_fault_names_the_line_that_was_set() {
    let (host, builder) = (Host::open(c"cpu"), Builder::new());
    let n = builder.input(&[I32]).unwrap()[0];
    // SAFETY: the file is a C string.
    succeeds(unsafe { lanework_builder_set_location(builder.0, c"ratio \"x\".f90".as_ptr(), 17) });
    succeeds(builder.output(&[builder.apply(c"div", &[n, n]).unwrap()]));
    let [_, results, zeros] = host.operands();
    succeeds(host.map(builder.compile(host).unwrap(), 3, &[input(zeros), output(results)]));
    fails(read(results, 0, &mut [0.0]), Fault, "ratio \"x\".f90:17");
}
