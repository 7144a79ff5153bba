//! Derivatives of closures.
//!
//! A closure may use the symbolic values around it, which are constants to its derivative. What it takes and gives may be
//! any [`DeviceValue`]: a derivative has the same fields, and zero for those that are not floats. A complex number is its
//! two parts.
//!
//! # Panics
//!
//! Derivatives are taken while a function is compiled. On the host a closure gets plain floats, from which no exact one
//! can be had, so there all but [`stop_gradient`] and the rules panic. Run the function on `Device::cpu()` instead.

use lanework_ir::Type;
use lanework_record::{Closure, Differentiated, OwnRule, Recorder, Result, Wanted};
use num_complex::Complex;

use crate::real::Real;
use crate::symbolic::same_in_staged_code;
use crate::trace::{Compute, Node, fail, record, with};
use crate::value::{DeviceValue, assemble, leaves};

/// Real numbers in arrays, tuples and complex numbers: the rows of a Jacobian.
pub trait Numbers: DeviceValue {
    /// The same shape, with a `T` for each number.
    type Each<T: DeviceValue>: DeviceValue;
}

impl<R: Real> Numbers for R {
    type Each<T: DeviceValue> = T;
}

impl<A: Numbers, const N: usize> Numbers for [A; N] {
    type Each<T: DeviceValue> = [A::Each<T>; N];
}

impl<A: Numbers> Numbers for Complex<A> {
    type Each<T: DeviceValue> = Complex<A::Each<T>>;
}

impl<A: Numbers, B: Numbers> Numbers for (A, B) {
    type Each<T: DeviceValue> = (A::Each<T>, B::Each<T>);
}

impl<A: Numbers, B: Numbers, C: Numbers> Numbers for (A, B, C) {
    type Each<T: DeviceValue> = (A::Each<T>, B::Each<T>, C::Each<T>);
}

fn types<T: DeviceValue>() -> Vec<Type> {
    T::layout().fields.into_iter().map(|(_, ty)| ty).collect()
}

/// Records `body` between `begin` and `end`, apart from any paths that are being explored around it.
#[track_caller]
fn inner<T>(
    begin: impl FnOnce(&mut Recorder) -> Result<Vec<Node>>,
    body: impl FnOnce(Vec<Node>) -> Vec<Node>,
    end: impl FnOnce(&mut Recorder, &[Node]) -> Result<T>,
) -> T {
    let (parameters, forks) = (record(begin), with(|trace| std::mem::take(&mut trace.forks)));
    let results = body(parameters);
    with(|trace| trace.forks = forks);
    record(|recorder| end(recorder, &results))
}

/// Records a function of symbolic values, for a library that calls it in its own code.
#[track_caller]
pub fn closure<X: DeviceValue, Y: DeviceValue>(name: &str, f: impl Fn(X) -> Y) -> Closure {
    let begin = |recorder: &mut Recorder| recorder.begin_closure(name, &types::<X>());
    inner(begin, |x| leaves(f(assemble(x))), Recorder::end_closure)
}

#[track_caller]
fn differentiate<X: DeviceValue, Y: DeviceValue>(
    f: impl Fn(X) -> Y,
    x: X,
    wanted: Wanted,
    vector: &[Node],
) -> Differentiated {
    if !X::SYMBOLIC {
        fail(
            "a derivative needs symbolic numbers, not plain ones: compile the function, for `Device::cpu()` if need be",
        );
    }
    let closure = closure("derivative", f);
    record(|recorder| recorder.differentiate(&closure, &leaves(x), Y::LEAVES, wanted, vector))
}

/// So many rows of derivatives by an `X`.
#[track_caller]
fn rows<X: DeviceValue, Rows: DeviceValue>(found: &Differentiated, count: usize) -> Rows {
    if Rows::LEAVES != count * X::LEAVES {
        fail("only floats have derivatives, and not numbers that are made of several");
    }
    let types = types::<X>();
    assemble(found.dense(count, X::LEAVES, |_, column| types[column]))
}

/// `f(x)`, and its derivative by each float in `x`.
#[track_caller]
pub fn value_and_grad<X: DeviceValue, R: Real>(f: impl Fn(X) -> R, x: X) -> (R, X) {
    let found = differentiate(f, x, Wanted::Jacobian(None), &[]);
    (assemble(found.values.iter().copied()), rows::<X, X>(&found, R::LEAVES))
}

/// The derivative of `f` by each float in `x`.
///
/// ```
/// use lanework::prelude::*;
///
/// let device = Device::best()?;
/// let slopes = device.compile(|p: &[Val<f32>; 2]| lanework::grad(|[x, y]| x * x * y, *p))?;
/// assert_eq!(slopes.map(&device.upload(&[[3.0, 2.0]])?)?.to_vec()?, [[12.0, 9.0]]);
/// # Ok::<(), lanework::Error>(())
/// ```
#[track_caller]
pub fn grad<X: DeviceValue, R: Real>(f: impl Fn(X) -> R, x: X) -> X {
    value_and_grad(f, x).1
}

/// The gradient of each number that `f` gives: an `[X; M]` for an `[R; M]`.
#[track_caller]
pub fn jacobian<X: DeviceValue, Y: Numbers>(f: impl Fn(X) -> Y, x: X) -> Y::Each<X> {
    rows::<X, _>(&differentiate(f, x, Wanted::Jacobian(None), &[]), Y::LEAVES)
}

/// The entries of the Jacobian that are not known to be zero, row by row, each after its row and its column. Those
/// count the numbers in `Y` and in `X`, and are known while tracing.
#[track_caller]
pub fn sparse_jacobian<R: Real, X: DeviceValue, Y: DeviceValue>(
    f: impl Fn(X) -> Y,
    x: X,
) -> Vec<(usize, usize, R)> {
    let ty = types::<R>()[0];
    let entry = |(row, column, node): (usize, usize, Node)| (row, column, assemble([node.cast(ty)]));
    differentiate(f, x, Wanted::Jacobian(None), &[]).entries.into_iter().map(entry).collect()
}

/// The second derivatives: an `[[R; N]; N]` for an `[R; N]`. One triangle is computed, so it is exactly symmetric.
#[track_caller]
pub fn hessian<X: Numbers, R: Real>(f: impl Fn(X) -> R, x: X) -> X::Each<X> {
    rows::<X, _>(&differentiate(|x| grad(&f, x), x, Wanted::Symmetric, &[]), X::LEAVES)
}

/// `f(x)`, and its derivative along `tangent`.
#[track_caller]
pub fn jvp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, x: X, tangent: X) -> (Y, Y) {
    let (found, types) = (differentiate(f, x, Wanted::TimesVector, &leaves(tangent)), types::<Y>());
    let slopes = assemble(found.dense(Y::LEAVES, 1, |row, _| types[row]));
    (assemble(found.values), slopes)
}

/// `f(x)`, and the gradient of its dot product with `cotangent`.
#[track_caller]
pub fn vjp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, x: X, cotangent: Y) -> (Y, X) {
    let found = differentiate(f, x, Wanted::VectorTimes, &leaves(cotangent));
    (assemble(found.values.iter().copied()), rows::<X, X>(&found, 1))
}

/// The same value, as a constant to every derivative.
#[track_caller]
pub fn stop_gradient<X: DeviceValue>(x: X) -> X {
    let mut nodes = leaves(x);
    for node in nodes.iter_mut().filter(|node| node.constant().is_none()) {
        *node = record(|recorder| recorder.stop_gradient(*node));
    }
    assemble(nodes)
}

/// `f(x)`, whose derivative along `dx` is `rule(x, f(x), dx)`. That must be linear in `dx`; reverse mode uses its
/// transpose. Neither closure may use a symbolic value from around it.
#[track_caller]
pub fn with_jvp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, rule: impl Fn(X, Y, X) -> Y, x: X) -> Y {
    with_rule(f, rule, x, false)
}

/// As [`with_jvp`], with the rule of reverse mode: `rule(x, f(x), cotangent)` is the cotangent of `x`.
#[track_caller]
pub fn with_vjp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, rule: impl Fn(X, Y, Y) -> X, x: X) -> Y {
    with_rule(f, rule, x, true)
}

#[track_caller]
fn with_rule<X: DeviceValue, Y: DeviceValue, From: DeviceValue, To: DeviceValue>(
    f: impl Fn(X) -> Y,
    rule: impl Fn(X, Y, From) -> To,
    x: X,
    is_reverse: bool,
) -> Y {
    if leaves(x).iter().all(|node| node.constant().is_some()) {
        return f(x);
    }
    let begin = |recorder: &mut Recorder| recorder.begin_unit("function", &types::<X>());
    let unit = inner(begin, |x| leaves(f(assemble(x))), Recorder::end_unit);
    let begin =
        |recorder: &mut Recorder| recorder.begin_unit("rule", &recorder.rule_parameters(unit, is_reverse)?);
    let apply = |nodes: Vec<Node>| {
        let mut nodes = nodes.into_iter();
        let (x, y) = (assemble(nodes.by_ref()), assemble(nodes.by_ref()));
        let seed = |blank: Node| if blank.ty().is_float() { nodes.next().unwrap_or(blank) } else { blank };
        let found = leaves(rule(x, y, assemble(leaves(From::blank()).into_iter().map(seed))));
        found.into_iter().filter(|node| node.ty().is_float()).collect()
    };
    let rule = OwnRule::one(inner(begin, apply, Recorder::end_unit), is_reverse);
    assemble(record(|recorder| {
        recorder.with_rule(unit, rule).and_then(|unit| recorder.call(unit, &leaves(x)))
    }))
}

same_in_staged_code!(grad<X: DeviceValue, R: Real>(f: impl Fn(X) -> R, x: X) -> X, <F, X> Fn(F, X) -> X);
same_in_staged_code!(
    value_and_grad<X: DeviceValue, R: Real>(f: impl Fn(X) -> R, x: X) -> (R, X), <F, X, R> Fn(F, X) -> (R, X)
);
same_in_staged_code!(
    jacobian<X: DeviceValue, Y: Numbers>(f: impl Fn(X) -> Y, x: X) -> Y::Each<X>, <F, X, J> Fn(F, X) -> J
);
same_in_staged_code!(hessian<X: Numbers, R: Real>(f: impl Fn(X) -> R, x: X) -> X::Each<X>, <F, X, H> Fn(F, X) -> H);
same_in_staged_code!(
    jvp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, x: X, tangent: X) -> (Y, Y), <F, X, Y> Fn(F, X, X) -> (Y, Y)
);
same_in_staged_code!(
    vjp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, x: X, cotangent: Y) -> (Y, X),
    <F, X, Y> Fn(F, X, Y) -> (Y, X)
);
same_in_staged_code!(stop_gradient<X: DeviceValue>(x: X) -> X, <X> Fn(X) -> X);
same_in_staged_code!(
    with_jvp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, rule: impl Fn(X, Y, X) -> Y, x: X) -> Y,
    <F, G, X, Y> Fn(F, G, X) -> Y
);
same_in_staged_code!(
    with_vjp<X: DeviceValue, Y: DeviceValue>(f: impl Fn(X) -> Y, rule: impl Fn(X, Y, Y) -> X, x: X) -> Y,
    <F, G, X, Y> Fn(F, G, X) -> Y
);
