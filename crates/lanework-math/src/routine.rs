//! The library's routines, each built as an IR function.

use std::cell::{LazyCell, RefCell};

use lanework_ir::{Builder, Function, FunctionId, Math, Module, Op, Part, Type, Value, math_table};

use crate::{
    complex, exponential, expr::Expr, inverse_trig, logarithm, power, reduction, rounding, soft::Operation,
    trig,
};

/// A function of the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Routine {
    /// A row's routine, which may give a second result: the cosine, or an imaginary part.
    Math(Math, Type),
    /// An operation on `from` that gives `to`, in integer arithmetic. The two are passed as the types `passed`.
    Soft { operation: Operation, from: Type, to: Type, passed: [Type; 2] },
}

impl Routine {
    /// The routine that computes an instruction, and which of its results does.
    pub fn of(function: &Function, value: Value) -> Option<(Self, usize)> {
        let Op::Math(math, _) = function.op(value) else { return None };
        Some(Self::of_math(math, function.ty(value)))
    }

    pub fn of_math(math: Math, ty: Type) -> (Self, usize) {
        match (math, math.row().second_of) {
            (Math::Complex(name, part), _) => {
                (Self::Math(Math::Complex(name, Part::Real), ty), part as usize)
            }
            (_, Some(first)) => (Self::Math(first, ty), 1),
            (_, None) => (Self::Math(math, ty), 0),
        }
    }

    /// Builds it. `far_reduction` supplies the function that [`add_far_reduction`] makes, if it is needed.
    pub fn build(self, far_reduction: impl FnOnce(Type) -> FunctionId) -> Function {
        match self {
            Self::Math(math, ty) => {
                let far = LazyCell::new(|| far_reduction(ty));
                define(math.name(), &vec![ty; math.arity()], Some(&|| *far), |x| apply(math, x))
            }
            Self::Soft { operation, from, to, passed: [operand, result] } => {
                let params = vec![operand; operation.arity()];
                define(&format!("{operation:?}"), &params, None, |x| {
                    vec![operation.apply(x, from, to).bitcast(result)]
                })
            }
        }
    }
}

macro_rules! dispatch {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $variant:ident $name:ident($($x:ident),+) => $routine:path { $($fields:tt)* }
        )*}
        complex $complex:tt
    ) => {
        fn apply<'b>(math: Math, operands: &[Expr<'b>]) -> Vec<Expr<'b>> {
            match (math, operands) {
                $((Math::$variant, &[$($x),+]) => $routine($($x),+).into(),)*
                (Math::Complex(function, _), _) => complex::apply(function, operands).into(),
                _ => unreachable!("`{}` takes {} floats", math.name(), math.arity()),
            }
        }
    };
}

math_table!(dispatch);

/// Appends the reduction of huge angles, which is long and rarely runs, and so is always called.
pub fn add_far_reduction(module: &mut Module, ty: Type) -> FunctionId {
    let table = module.add_memory(reduction::digit_table(ty));
    module.add_function(define("reduce_angle", &[ty], None, |size| {
        reduction::reduce_far(size[0], table).into()
    }))
}

fn define(
    name: &str,
    params: &[Type],
    far_reduction: Option<&dyn Fn() -> FunctionId>,
    body: impl for<'b> FnOnce(&[Expr<'b>]) -> Vec<Expr<'b>>,
) -> Function {
    let builder = RefCell::new(Builder::new(format!("{}::{name}", params[0]), params));
    let params: Vec<_> = (0..params.len())
        .map(|index| Expr { builder: &builder, value: Value::new(index), far_reduction })
        .collect();
    let results: Vec<_> = body(&params).iter().map(|result| result.value).collect();
    builder.into_inner().finish(&results)
}
