//! The instructions that a rule records for some sorts of operands.

use lanework_record::ir::{Binary, Type};
use lanework_record::{Checking, Node, Primitive};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operand::RuleOperand;
use super::scalar::Scalar;
use super::{MOST_OPERANDS, Parts};
use crate::Few;
use crate::recorder::PyRecorder;

/// The `Rehearsal` of `_rehearsal.py`.
#[derive(FromPyObject)]
pub struct RuleRehearsal<'py> {
    recorder: Bound<'py, PyRecorder>,
    /// The handles of each operand.
    inputs: Vec<Vec<u64>>,
    /// Each the name of an operation, its operands and its result.
    steps: Vec<(String, Vec<u64>, u64)>,
    result: Option<Bound<'py, Scalar>>,
    pub has_complex: bool,
    pub asks_values: bool,
}

#[derive(Clone, Copy)]
enum Ingredient {
    Constant(Node),
    /// An operand, and its part.
    Operand(usize, usize),
    Step(usize),
}

pub struct RuleRecipe {
    steps: Vec<(Primitive, Few<Ingredient>)>,
    results: Few<Ingredient>,
    /// The rehearsal's result, for its sort.
    pub model: Scalar,
}

impl RuleRecipe {
    pub fn of(rehearsal: &RuleRehearsal<'_>) -> Option<Self> {
        let (result, recorder) = (rehearsal.result.as_ref()?, rehearsal.recorder.borrow());
        let (model, node) = (result.borrow(), |handle| recorder.1.node(handle).ok());
        let mut sources = FxHashMap::default();
        for (operand, handles) in rehearsal.inputs.iter().enumerate() {
            sources
                .extend(handles.iter().zip(0..).map(|(&it, part)| (it, Ingredient::Operand(operand, part))));
        }
        let source = |sources: &FxHashMap<u64, Ingredient>, handle: u64| match node(handle)? {
            constant @ Node::Constant(_) => Some(Ingredient::Constant(constant)),
            _ => sources.get(&handle).copied(),
        };
        let mut needed = Vec::from_iter(model.parts());
        for (_, operands, result) in rehearsal.steps.iter().rev() {
            if needed.contains(result) && node(*result)?.constant().is_none() {
                needed.extend(operands);
            }
        }
        let mut steps = Vec::new();
        for (name, operands, result) in &rehearsal.steps {
            let computed = node(*result)?;
            if needed.contains(result) && computed.constant().is_none() {
                let operation = match name.as_str() {
                    "cast" => Primitive::Cast(computed.ty()),
                    "bitcast" => Primitive::Bitcast(computed.ty()),
                    name => Primitive::named(name)?,
                };
                steps.push((
                    operation,
                    operands.iter().map(|&it| source(&sources, it)).collect::<Option<_>>()?,
                ));
                sources.insert(*result, Ingredient::Step(steps.len() - 1));
            }
        }
        let results = model.parts().map(|it| source(&sources, it)).collect::<Option<_>>()?;
        model.is_usual().then(|| Self { steps, results, model: model.of_same_sort(result.py()) })
    }

    /// The handles of the result. `None` for an error, or where a fault would need the user's line.
    #[inline]
    pub fn replay(
        &self,
        PyRecorder(code, handles): &mut PyRecorder,
        operands: &[RuleOperand],
    ) -> Option<Parts> {
        let node = |computed: &[Node], source| match source {
            Ingredient::Constant(node) => node,
            Ingredient::Operand(operand, part) => operands[operand].nodes[part],
            Ingredient::Step(step) => computed[step],
        };
        let mut computed = SmallVec::<[Node; 8]>::new();
        for (operation, sources) in &self.steps {
            let mut given = [Node::placeholder(0); MOST_OPERANDS];
            given.iter_mut().zip(sources).for_each(|(given, &source)| *given = node(&computed, source));
            let given = given.get(..sources.len())?;
            let folded = match *operation {
                Primitive::Binary(Binary::Div | Binary::Rem) if given[1].ty().is_integer() => {
                    given[1].constant().filter(|divisor| divisor.integer() > 0)?;
                    None
                }
                // So a plain operand leaves no instruction of its own type behind.
                Primitive::Cast(to) if to != Type::Bool => operation.fold(given, Checking::Never),
                _ => None,
            };
            computed.push(folded.or_else(|| code.apply(*operation, given, Checking::Never).ok())?);
        }
        let mut results = [0; 2];
        for (result, &source) in results.iter_mut().zip(&self.results) {
            *result = match source {
                Ingredient::Operand(operand, part) if !operands[operand].is_plain() => {
                    operands[operand].handles[part]
                }
                _ => handles.of_node(node(&computed, source)).ok()?,
            };
        }
        Some(results)
    }
}
