//! Tells an integrand that jumps at an edge which its parameters move. The integral of its derivative would miss that.

use lanework_ir::{Constant, Type};
use lanework_math::Expr;
use lanework_record::{Closure, Node, Recorder, Result};

use crate::code::Code;
use crate::switches::{SwitchMark, tallied, unlike_factor};

/// Each parameter is moved by about this share of itself, towards zero.
const REACH: f64 = 1e-3;
/// An edge within that reach is found by so many halvings.
const HALVINGS: i32 = 40;
/// A jump is at least this share of the change over the whole reach, and that of the value.
const LEAST_JUMP: [f64; 2] = [0.1, 1e-4];

/// Records a check that fails at the points which lie near such an edge. The closure takes the parameters, as `F64`s.
pub fn refuse_moving_edges(recorder: &mut Recorder, integrand: &Closure, parameters: &[Node]) -> Result<()> {
    let (unit, captured) = recorder.closure_as_unit(integrand);
    let Some(function) = tallied(recorder, unit, Type::F64)? else { return Ok(()) };
    let (results, tally) = (function.results.clone(), recorder.adopt_function(function));
    let arguments = [parameters, &captured].concat();
    let code = Code::new("edges", &Vec::from_iter(arguments.iter().map(|node| node.ty())), true);
    let given = code.parameters();
    let (own, captured) = given.split_at(parameters.len());
    let mark = |share| {
        let moved = own.iter().enumerate().map(|(position, &it): (_, &Expr)| {
            (it.unless(it.equals(0.0), -1.0) * (-REACH * unlike_factor(position))).mul_add(share, it)
        });
        let all: Vec<_> = moved.chain(captured.iter().copied()).chain([code.constant(u32::MAX)]).collect();
        SwitchMark::of(share, &code.call(tally, &all, &results))
    };
    let [first, last] = [0.0, 1.0].map(|share| mark(code.constant(Constant::float(Type::F64, share))));
    let is_smooth = code.only_if(first.hash.differs(last.hash), code.constant(true), || {
        let (low, high) =
            SwitchMark::narrowed(&code, (first, last), code.constant(0.5f64.powi(HALVINGS)), mark);
        let [change, size] = [(last.sum - first.sum).abs(), first.sum.abs().max(last.sum.abs())];
        !(high.sum - low.sum).abs().above((change * LEAST_JUMP[0]).max(size * LEAST_JUMP[1]))
    });
    let is_smooth = is_smooth.value;
    let unit = recorder.adopt_function(code.into_function(&[is_smooth]));
    let is_smooth = recorder.call(unit, &arguments)?[0];
    let problem = "the integrand jumps at an edge that a parameter moves, and its derivative does not show that; change \
                   the variables so that the edge stays";
    recorder.assert(is_smooth, problem, &[])
}
