//! Small pieces of code that the passes write.

use lanework_ir::{Binary, Builder, Compare, Constant, Function, Type, Value};

pub fn zero(out: &mut Builder, ty: Type) -> Value {
    out.constant(Constant::from_bits(ty, 0))
}

pub fn float(out: &mut Builder, ty: Type, number: f64) -> Value {
    out.constant(Constant::float(ty, number))
}

pub fn types_of(code: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| code.ty(value)).collect()
}

/// The positions of the floats.
pub fn floats(types: &[Type]) -> Vec<usize> {
    (0..types.len()).filter(|&position| types[position].is_float()).collect()
}

/// A new function, and its parameters.
pub fn begin(name: &str, params: &[Type]) -> (Builder, Vec<Value>) {
    (Builder::new(name, params), (0..params.len()).map(Value::new).collect())
}

/// What `arm` gives if the condition holds, and else zeros.
pub fn when(out: &mut Builder, condition: Value, arm: impl FnOnce(&mut Builder) -> Vec<Value>) -> Vec<Value> {
    let region = out.begin_if(condition);
    let results = arm(out);
    out.break_to(region, &results);
    out.begin_else();
    let types = types_of(out.function(), &results);
    let zeros: Vec<_> = types.iter().map(|&ty| zero(out, ty)).collect();
    out.break_to(region, &zeros);
    out.end(&types)
}

/// `while test(state) { state = step(state) }`, in the form that the optimiser knows as a counted loop.
pub fn repeat_while(
    out: &mut Builder,
    first: &[Value],
    test: impl FnOnce(&mut Builder, &[Value]) -> Value,
    step: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let (region, state) = out.begin_loop(first);
    let goes_on = test(out, &state);
    let branch = out.begin_if(goes_on);
    out.break_to(branch, &[]);
    out.begin_else();
    out.break_to(region, &state);
    out.end(&[]);
    let next = step(out, &state);
    out.continue_to(region, &next);
    out.end(&types_of(out.function(), first))
}

/// `for index in 0..count { state = step(index, state) }`.
pub fn repeat(
    out: &mut Builder,
    count: Value,
    first: &[Value],
    step: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let start = zero(out, out.function().ty(count));
    let test = |out: &mut Builder, state: &[Value]| out.compare(Compare::Lt, state[0], count);
    let mut last = repeat_while(out, &[&[start], first].concat(), test, |out, state| {
        let next = step(out, state[0], &state[1..]);
        [vec![with(out, Binary::Add, state[0], 1)], next].concat()
    });
    last.split_off(1)
}

/// An operation on an integer and a constant.
pub fn with(out: &mut Builder, operator: Binary, a: Value, b: u64) -> Value {
    let b = out.constant(Constant::from_bits(out.function().ty(a), b));
    out.binary(operator, a, b)
}
