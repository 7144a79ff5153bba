//! The library's routines, each built as an IR function.

use std::cell::{LazyCell, RefCell};

use lanework_ir::{Builder, Function, FunctionId, Math, Module, Op, Part, Type, Value};

use crate::{dispatch::apply, expr::Expr, flow::MOST_UNROLLED, reduction, soft::SoftOperation};

/// The leading operands that a routine is built for: small whole constants.
type Degrees = [Option<i8>; 2];

/// A function of the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MathRoutine {
    /// A row's routine, which may give a second result: the cosine, or an imaginary part.
    Math(Math, Type, Degrees),
    /// An operation on `from` that gives `to`, in integer arithmetic. The two are passed as the types `passed`.
    Soft { operation: SoftOperation, from: Type, to: Type, passed: [Type; 2] },
}

impl MathRoutine {
    /// The routine that computes an instruction, and which of its results does.
    pub fn of(function: &Function, value: Value) -> Option<(Self, usize)> {
        let Op::Math(math, operands) = function.op(value) else { return None };
        let degree = |position: usize| {
            let known = function.constant(*operands[..math.row().degrees].get(position)?)?.to_f64();
            (known.fract() == 0.0 && known.abs() <= MOST_UNROLLED.into()).then_some(known as i8)
        };
        Some(Self::of_math(math, function.ty(value), [0, 1].map(degree)))
    }

    pub fn of_math(math: Math, ty: Type, degrees: Degrees) -> (Self, usize) {
        match (math, math.row().second_of) {
            (Math::Complex(name, part), _) => {
                (Self::Math(Math::Complex(name, Part::Real), ty, degrees), part as usize)
            }
            (_, Some(first)) => (Self::Math(first, ty, degrees), 1),
            (_, None) => (Self::Math(math, ty, degrees), 0),
        }
    }

    /// Builds it. `far_reduction` supplies the function that [`add_far_reduction`] makes, if it is needed.
    pub fn build(self, far_reduction: impl FnOnce(Type) -> FunctionId) -> Function {
        match self {
            Self::Math(math, ty, degrees) => {
                let far = LazyCell::new(|| far_reduction(ty));
                define(math.name(), &vec![ty; math.arity()], Some(&|| *far), |params| {
                    let mut operands = params.to_vec();
                    for (operand, degree) in operands.iter_mut().zip(degrees) {
                        *operand = degree.map_or(*operand, |degree| operand.literal(f64::from(degree)));
                    }
                    apply(math, &operands)
                })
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
