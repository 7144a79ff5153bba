//! The user's functions as units that the solver can call, and their derivatives.

use lanework_ir::{Binary, Compare, Constant, FunctionId, Type, Unary, Value};
use lanework_math::Expr;
use lanework_record::{Checking, Closure, Node, Primitive, Recorder, Result, Wanted};

use super::PathProblem;
use super::jumps::SlopeJumps;
use crate::switches::unlike_factor;

/// A unit of the time, the state and then some values from around the solve.
#[derive(Clone)]
pub(super) struct BoundUnit {
    pub unit: FunctionId,
    pub results: Vec<Type>,
    pub captured: Vec<Node>,
}

impl BoundUnit {
    fn of(recorder: &mut Recorder, closure: &Closure) -> Self {
        let (unit, captured) = recorder.closure_as_unit(closure);
        Self { unit, results: closure.results().to_vec(), captured }
    }

    /// Records a unit that has the same captures. Its results count as the program's, so that the solver's comparisons
    /// do not keep the user's arithmetic from being fused.
    pub fn derived(
        &self,
        recorder: &mut Recorder,
        (name, parameters): (&str, &[Type]),
        body: impl FnOnce(&mut Recorder, &[Node], &[Node]) -> Result<Vec<Node>>,
    ) -> Result<Self> {
        let types: Vec<_> =
            parameters.iter().copied().chain(self.captured.iter().map(|node| node.ty())).collect();
        let all = recorder.begin_unit(name, &types)?;
        let (own, captured) = all.split_at(parameters.len());
        let written = body(recorder, own, captured).and_then(|results| {
            let unwatched =
                |node| recorder.apply(Primitive::Unary(Unary::Unwatched), &[node], Checking::Never);
            let results = results.into_iter().map(unwatched).collect::<Result<Vec<_>>>()?;
            Ok((recorder.end_unit(&results)?, results.iter().map(|node| node.ty()).collect()))
        });
        let (unit, results) = written.or_else(|error| recorder.abandon_unit().and(Err(error)))?;
        Ok(Self { unit, results, captured: self.captured.clone() })
    }

    /// A call in the solver's code, where `captured` stands for what it has captured.
    pub fn call<'c>(&self, time: Expr<'c>, state: &[Expr<'c>], captured: &[Expr<'c>]) -> Vec<Expr<'c>> {
        call(self.unit, [&[time], state, captured].concat(), &self.results)
    }
}

pub(super) fn call<'c>(unit: FunctionId, arguments: Vec<Expr<'c>>, results: &[Type]) -> Vec<Expr<'c>> {
    let values: Vec<Value> = arguments.iter().map(|argument| argument.value).collect();
    let results = arguments[0].builder.borrow_mut().call(unit, &values, results);
    results.into_iter().map(|result| arguments[0].sibling(result)).collect()
}

/// The equations that are stepped: the user's, and perhaps as many for a probe.
///
/// Derivatives are taken through the steps, so those must suit them too; a state that rests would allow any step. So a
/// solve that is being differentiated also follows the response to one small change of all its inputs, the *probe*.
pub(super) struct System {
    pub slope: BoundUnit,
    pub events: Vec<BoundUnit>,
    pub start: Vec<Node>,
    pub absolute_tolerances: Vec<Node>,
    /// Where the solve is being differentiated: a unit that gives its argument, and stops derivatives.
    pub stop: Option<FunctionId>,
    /// How many times it may be differentiated.
    pub order: usize,
    pub jumps: Option<SlopeJumps>,
}

/// The slope, and its derivatives by the time and by the state.
pub(super) struct Linearisation {
    /// It gives the slope, and then the entries.
    pub unit: BoundUnit,
    /// The row and the column of each entry. Column 0 is the time.
    pub pattern: Vec<(usize, usize)>,
}

impl System {
    pub fn record(recorder: &mut Recorder, problem: &PathProblem) -> Result<Self> {
        let (given, ty) = (BoundUnit::of(recorder, problem.slope), problem.ty());
        let events = problem.events.iter().map(|event| BoundUnit::of(recorder, &event.function)).collect();
        let (mut start, count) = (problem.start.to_vec(), problem.start.len());
        let order = recorder.open_closures();
        if order == 0 {
            let plain = |recorder: &mut Recorder, own: &[Node], rest: &[Node]| {
                recorder.inline_unit(given.unit, &[own, rest].concat())
            };
            let slope = given.derived(recorder, ("slope", problem.slope.parameters()), plain)?;
            return Ok(Self {
                slope,
                events,
                start,
                absolute_tolerances: problem.absolute_tolerances.to_vec(),
                stop: None,
                order,
                jumps: None,
            });
        }

        for (position, (&value, &tolerance)) in
            problem.start.iter().zip(problem.absolute_tolerances).enumerate()
        {
            // A smaller change would be hidden by the absolute tolerance.
            let relative = binary(recorder, Binary::Max, problem.relative_tolerance, number(ty, 1e-12))?;
            let absolute = binary(recorder, Binary::Max, tolerance, number(ty, 1e-25))?;
            let least = binary(recorder, Binary::Div, absolute, relative)?;
            start.push(change_of(recorder, value, least, position)?);
        }
        let probed = |recorder: &mut Recorder, own: &[Node], captured: &[Node]| {
            let arguments = [&own[..=count], captured].concat();
            let mut changes = [&[number(ty, 0.0)], &own[count + 1..]].concat();
            for (position, &value) in captured.iter().enumerate() {
                let zero = Node::Constant(Constant::from_bits(value.ty(), 0));
                changes.push(match value.ty().is_float() {
                    true => change_of(recorder, value, number(value.ty(), 1e-3), count + position)?,
                    false => zero,
                });
            }
            let closure = recorder.unit_as_closure(given.unit, &[])?;
            let found = recorder.differentiate(&closure, &arguments, count, Wanted::TimesVector, &changes)?;
            let responses =
                found.dense(count, 1, |_, _| ty).into_iter().map(|it| finite_or_zero(recorder, it));
            found.values.into_iter().map(Ok).chain(responses).collect()
        };
        let slope = given.derived(recorder, ("slope", &vec![ty; 2 * count + 1]), probed)?;
        let absolute_tolerances = problem.absolute_tolerances.repeat(2);
        let (stop, jumps) = (Some(recorder.stopping_unit(ty)?), SlopeJumps::record(recorder, &given)?);
        Ok(Self { slope, events, start, absolute_tolerances, stop, order, jumps })
    }

    pub fn linearise(&self, recorder: &mut Recorder, ty: Type) -> Result<Linearisation> {
        let (count, mut pattern) = (self.start.len(), Vec::new());
        let unit =
            self.slope.derived(recorder, ("jacobian", &vec![ty; count + 1]), |recorder, own, captured| {
                let closure = recorder.unit_as_closure(self.slope.unit, captured)?;
                let found = recorder.differentiate(&closure, own, count, Wanted::Jacobian(None), &[])?;
                pattern.extend(found.entries.iter().map(|&(row, column, _)| (row, column)));
                Ok(found
                    .values
                    .into_iter()
                    .chain(found.entries.into_iter().map(|(_, _, entry)| entry))
                    .collect())
            })?;
        Ok(Linearisation { unit, pattern })
    }

    /// A number that no derivative passes through.
    pub fn stopped<'c>(&self, number: Expr<'c>) -> Expr<'c> {
        self.stop.map_or(number, |unit| call(unit, vec![number], &[number.ty()])[0])
    }
}

fn number(ty: Type, value: f64) -> Node {
    Node::Constant(Constant::float(ty, value))
}

fn binary(recorder: &mut Recorder, operator: Binary, a: Node, b: Node) -> Result<Node> {
    recorder.apply(Primitive::Binary(operator), &[a, b], Checking::Never)
}

/// The probe only guides the steps, so a slope that has no derivative must not end the path.
fn finite_or_zero(recorder: &mut Recorder, value: Node) -> Result<Node> {
    let mut apply = |primitive, operands: &[Node]| recorder.apply(primitive, operands, Checking::Never);
    let size = apply(Primitive::Unary(Unary::Abs), &[value])?;
    let is_finite = apply(Primitive::Compare(Compare::Lt), &[size, number(value.ty(), f64::INFINITY)])?;
    apply(Primitive::Select, &[is_finite, value, number(value.ty(), 0.0)])
}

/// The probe's change of an input: about its own size.
fn change_of(recorder: &mut Recorder, value: Node, least: Node, position: usize) -> Result<Node> {
    let size = recorder.apply(Primitive::Unary(Unary::Abs), &[value], Checking::Never)?;
    let size = binary(recorder, Binary::Max, size, least)?;
    let change = binary(recorder, Binary::Mul, size, number(value.ty(), unlike_factor(position)))?;
    recorder.stop_gradient(change)
}
