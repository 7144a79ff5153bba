//! Calls between staged functions stay calls in the IR, and mean what they would mean in place.

use lanework::__private::{Attributes, slice_argument, trace_kernel};
use lanework::prelude::*;
use lanework::{FaultKind, Plan};
use lanework_ir::Module;

#[device]
fn square<R: Real>(x: R) -> R {
    x * x
}

#[device]
fn norm<R: Real>(x: R, y: R) -> R {
    (square(x) + square(y) + square(R::of(3.0))).sqrt()
}

#[device]
fn twice<R: Real>(x: R, step: impl Fn(R) -> R) -> R {
    step(step(square(x)))
}

/// Each call, as its caller and its callee.
fn calls(module: &Module) -> Vec<(&str, &str)> {
    lanework_ir::verify(module).unwrap();
    let each = module.functions.iter();
    each.flat_map(|caller| caller.callees().map(|callee| (&*caller.name, &*module[callee].name))).collect()
}

#[test]
fn a_unit_keeps_its_calls_but_for_those_that_fold() {
    let traced = lanework::function::trace(|p: &[Val<f64>; 2]| norm(p[0], p[1])).unwrap();
    assert_eq!(calls(&traced.module), [("norm", "square"), ("norm", "square"), ("function", "norm")]);
}

#[test]
fn a_call_with_a_closure_leaves_no_units_for_the_planner() {
    let traced = lanework::function::trace(|x: &Val<f64>| twice(*x, |y| y + *x)).unwrap();
    assert_eq!(calls(&traced.module), []);
}

#[device]
fn entry_of(values: &[f64], index: usize) -> f64 {
    values[index]
}

#[device]
fn shifted(values: &[f64], index: usize) -> f64 {
    square(entry_of(values, index + 1))
}

const ENTRY_LINE: u32 = line!() - 8;

#[kernel]
fn neighbours(values: &[f64], out: &mut [f64]) {
    out[0] = shifted(values, 0);
    out[1] = shifted(values, 1);
}

#[test]
fn a_kernel_keeps_its_calls() {
    let attributes = Attributes { name: "kernel", block: None, fuse: true };
    let body = || {
        let values = slice_argument::<f64>("values", false);
        neighbours::__staged(&values, &mut slice_argument::<f64>("out", true));
    };
    let inside = [("shifted", "entry_of"), ("shifted", "square")];
    let module = trace_kernel(attributes, body).unwrap();
    assert_eq!(calls(&module), [inside, inside, [("kernel", "shifted"); 2]].concat());
}

#[test]
fn a_fault_names_the_call_that_led_to_it() {
    let device = Device::cpu().unwrap();
    let mut out = device.zeros(2).unwrap();
    neighbours::launch(&device, 1, &device.upload(&[2.0, 3.0]).unwrap(), &mut out).unwrap();
    let error = out.to_vec().unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!(fault.kind, FaultKind::Index { name: "values".into(), index: 2, length: 2 });
    let lines: Vec<_> = fault.frames.iter().map(|frame| frame.line - ENTRY_LINE).collect();
    assert_eq!(lines, [0, 5, 13]);
}

#[device]
fn flat_norm<R: Real>(x: R, y: R) -> R {
    (x * x + y * y + R::of(9.0)).sqrt()
}

#[test]
fn the_waves_plan_sees_through_nested_calls() {
    let figures = |norm: fn(Val<f64>, Val<f64>) -> Val<f64>| {
        // The zeros fold only in a unit that is one piece of code.
        let norms =
            |x: &[Val<f64>; 64]| x.iter().map(|&x| norm(x, Val::of(0.0)) * norm(-x, x)).sum::<Val<f64>>();
        let function = Device::cpu().unwrap().compiler().plan(Plan::Waves).compile(norms).unwrap();
        let (report, waves) = (function.report(), function.report().waves.unwrap());
        (report.operations, report.optimised_operations, waves.tasks, waves.kinds)
    };
    assert_eq!(figures(norm), figures(flat_norm));
}
