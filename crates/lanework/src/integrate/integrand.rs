//! Traces the user's closures as functions of an array of coordinates.

use lanework_ir::{Binary, Function, Op, Type, Unary, Value};
use lanework_plan::{PointFunction, Port};
use lanework_stage::entry::point;

use super::Integrator;
use crate::function::Stages;
use crate::{Result, Val};

/// What an integrand's closure gives: one symbolic `f64` or `f32`, or an array or `Vec` of several.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be integrated",
    note = "give a `Val<f64>`, or an array or `Vec` of them; `Val::<f64>::of(1.0)` is a constant"
)]
pub trait Integrands: sealed::Values {}

mod sealed {
    pub trait Values {
        fn into_values(self) -> Vec<crate::Val<f64>>;
    }
}

impl<R: sealed::Values> Integrands for R {}

impl sealed::Values for Val<f64> {
    fn into_values(self) -> Vec<Self> {
        vec![self]
    }
}

impl sealed::Values for Val<f32> {
    fn into_values(self) -> Vec<Val<f64>> {
        vec![self.cast()]
    }
}

impl<R: Integrands, const N: usize> sealed::Values for [R; N] {
    fn into_values(self) -> Vec<Val<f64>> {
        Vec::from(self).into_values()
    }
}

impl<R: Integrands> sealed::Values for Vec<R> {
    fn into_values(self) -> Vec<Val<f64>> {
        self.into_iter().flat_map(R::into_values).collect()
    }
}

/// A cut, which gives 1 or 0, or an observable.
pub(super) type Auxiliary<'a> = Box<dyn Fn(&[Val<f64>]) -> Val<f64> + 'a>;

type Body<'a> = Box<dyn FnOnce(&[Val<f64>]) -> Vec<Val<f64>> + 'a>;

pub(super) struct Traced {
    pub integrand: PointFunction,
    pub stages: Stages,
    /// Gives each observable, and then, if there are cuts, whether all hold. It runs at every point.
    pub auxiliary: Option<PointFunction>,
    pub has_cuts: bool,
    /// For each integrand, whether its arithmetic shows that it is zero everywhere. No number of points can.
    pub vanishes: Vec<bool>,
}

impl Traced {
    pub fn new(options: &Integrator<'_>, integrand: Body<'_>) -> Result<Self> {
        let Integrator { compiler, cuts, observables, .. } = options;
        let dimensions = options.settings.bounds.len();
        let (integrand, stages) = compiler.trace_with(|name| trace(name, dimensions, integrand))?;
        let rest = Box::new(|x: &[Val<f64>]| {
            let kept = cuts.iter().map(|cut| cut(x)).reduce(|a, b| a * b);
            observables.iter().map(|observable| observable(x)).chain(kept).collect()
        });
        let auxiliary = match cuts.len() + observables.len() {
            0 => None,
            _ => Some(compiler.trace_with(|_| trace("cuts and observables", dimensions, rest))?.0),
        };
        let vanishes = vanishing_results(integrand.module.entry());
        Ok(Self { integrand, stages, auxiliary, has_cuts: !cuts.is_empty(), vanishes })
    }
}

/// Which results are zero wherever they are finite.
fn vanishing_results(function: &Function) -> Vec<bool> {
    let (mut zeros, mut results) = (Vec::with_capacity(function.len()), vec![true; function.results.len()]);
    for value in function.values() {
        let is_zero = |value: Value| zeros[value.index()];
        let vanishes = match function.op(value) {
            Op::Const(bits) => bits == 0 || (function.ty(value) == Type::F64 && f64::from_bits(bits) == 0.0),
            Op::Cast(a) | Op::Unary(Unary::Neg | Unary::Abs, a) | Op::Binary(Binary::Div, a, _) => is_zero(a),
            Op::Binary(Binary::Mul, a, b) => is_zero(a) || is_zero(b),
            Op::Binary(Binary::Sub, a, b) if a == b => true,
            Op::Binary(Binary::Add | Binary::Sub, a, b) | Op::Select(_, a, b) => is_zero(a) && is_zero(b),
            Op::Return(list) => {
                results
                    .iter_mut()
                    .zip(function.list(list))
                    .for_each(|(all, &result)| *all &= is_zero(result));
                false
            }
            _ => false,
        };
        zeros.push(vanishes);
    }
    results
}

fn numbers(name: &str, count: usize) -> Port {
    let fields = (0..count as u32).map(|index| (8 * index, Type::F64)).collect();
    Port { name: name.into(), size: 8 * count as u32, align: 8, fields }
}

fn trace(name: &str, dimensions: usize, body: Body<'_>) -> Result<PointFunction> {
    let mut function = point::trace(name, vec![numbers("x", dimensions)], |tracer| {
        let x: Vec<_> = (0..dimensions).map(|_| tracer.input::<f64>()).collect();
        body(&x).into_iter().for_each(|value| tracer.output::<f64>("", value));
    })?;
    function.outputs = vec![numbers("values", function.outputs.len())];
    Ok(function)
}
