//! A function of numbers that remembers what its rule records.

use std::sync::Arc;

use lanework_record::Node;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use rustc_hash::FxHashMap;

use super::MOST_OPERANDS;
use super::limits::{self, LimitRule};
use super::operand::RuleOperand;
use super::recipe::{RuleRecipe, RuleRehearsal};
use super::scalar::Scalar;
use crate::cell::GilCell;
use crate::{Few, from_package};

/// Of one operation. Past this, operands of another sort take the rule.
const MOST_LESSONS: usize = 4096;

/// The code of each operand's sort; and if the rule asks for values, the parts of each that is plain.
type Key = ([u32; MOST_OPERANDS], Option<Box<[Option<[Node; 2]>]>>);

struct Lesson {
    /// `None` if the rule does more than compute a number.
    recipe: Option<RuleRecipe>,
    has_complex: bool,
    /// Whether the rule would have taken another way with a constant for a symbolic operand.
    asks_values: bool,
}

/// It gives what `rule` gives. That must depend on nothing but its arguments.
#[pyclass(frozen, subclass, module = "lanework._native")]
pub struct Operation {
    pub rule: Py<PyAny>,
    limits: Option<LimitRule>,
    unless: Option<Py<PyList>>,
    lessons: GilCell<FxHashMap<Key, Arc<Lesson>>>,
}

#[pymethods]
impl Operation {
    /// `limits` names the rule for those of a result that has any. While `unless` has an item, each call runs `rule`.
    #[new]
    #[pyo3(signature = (rule, limits=None, unless=None))]
    fn new(rule: Py<PyAny>, limits: Option<&str>, unless: Option<Py<PyList>>) -> Self {
        Self { rule, limits: limits.map(limits::rule), unless, lessons: GilCell::default() }
    }

    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if keywords.is_none_or(|keywords| keywords.is_empty()) {
            let mut objects = Few::new();
            arguments.iter_borrowed().for_each(|object| objects.push(object));
            if let Some(result) = self.replayed(&objects)? {
                return Ok(result);
            }
        }
        self.rule.bind(arguments.py()).call(arguments, keywords)
    }

    /// Its result for each place in two lists of one length. Either may be one number instead.
    fn pairwise<'py>(
        &self,
        left: &Bound<'py, PyAny>,
        right: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let lists = [left, right].map(|side| side.cast_exact::<PyList>().ok());
        let result = |at| {
            let item = |side: &Bound<'py, PyAny>, list: Option<&Bound<'py, PyList>>| {
                list.map_or_else(|| Ok(side.clone()), |list| list.get_item(at))
            };
            let (a, b) = (item(left, lists[0])?, item(right, lists[1])?);
            let replayed = self.replayed(&[a.as_borrowed(), b.as_borrowed()])?;
            replayed.map_or_else(|| self.rule.bind(a.py()).call1((&a, &b)), Ok)
        };
        (0..lists[0].or(lists[1]).map_or(0, |list| list.len())).map(result).collect()
    }
}

impl Operation {
    /// `None` if it takes the rule to record this.
    pub fn replayed<'py>(&self, objects: &[Borrowed<'_, 'py, PyAny>]) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(first) = objects.iter().find_map(|it| it.cast::<Scalar>().ok()) else { return Ok(None) };
        if self.unless.as_ref().is_some_and(|items| !items.bind(first.py()).is_empty()) {
            return Ok(None);
        }
        let Some((trace, recorder)) = first.borrow().home(first.py()) else { return Ok(None) };
        let mut operands = [RuleOperand::NONE; MOST_OPERANDS];
        let mut read = || {
            let handles = &recorder.try_borrow().ok()?.1;
            for (at, object) in objects.iter().enumerate() {
                *operands.get_mut(at)? = RuleOperand::of(object, handles)?;
            }
            Some(())
        };
        if read().is_none() {
            return Ok(None);
        }
        let operands = &operands[..objects.len()];
        let Some(lesson) = self.lesson_for(objects, operands)? else { return Ok(None) };
        let replayed = || {
            let recipe = lesson.recipe.as_ref()?;
            let mut number = recipe.model.of_same_sort(first.py());
            if number.limits.is_some() {
                let [a, b] = [2, 1].map(|back| operands[operands.len().saturating_sub(back)].limits());
                number.limits = self.limits?(a, b).map(limits::within_64_bits);
            }
            number.handles = recipe.replay(&mut *recorder.try_borrow_mut().ok()?, operands)?;
            Some(number)
        };
        let Some(mut number) = replayed() else { return Ok(None) };
        // A symbolic complex operand has told the trace already.
        if lesson.has_complex && !operands.iter().any(|it| it.handles[1] != 0) {
            trace.setattr(intern!(trace.py(), "has_complex"), true)?;
        }
        number.trace = Some(trace.unbind());
        let result = first.get_type().call0()?;
        *result.cast::<Scalar>()?.borrow_mut() = number;
        Ok(Some(result))
    }

    #[inline]
    fn lesson_for(
        &self,
        objects: &[Borrowed<'_, '_, PyAny>],
        operands: &[RuleOperand],
    ) -> PyResult<Option<Arc<Lesson>>> {
        let mut key: Key = Default::default();
        key.0.iter_mut().zip(operands).for_each(|(code, operand)| *code = operand.sort.code());
        let mut lesson = self.lesson(&key, objects, operands)?;
        if lesson.as_ref().is_none_or(|it| !it.asks_values) {
            return Ok(lesson);
        } else if operands.iter().any(RuleOperand::is_plain) {
            key.1 = Some(operands.iter().map(|it| it.is_plain().then_some(it.nodes)).collect());
            lesson = self.lesson(&key, objects, operands)?;
        }
        let is_known =
            |it: &RuleOperand| !it.is_plain() && it.nodes.iter().any(|node| node.constant().is_some());
        Ok(lesson.filter(|it| !(it.asks_values && operands.iter().any(is_known))))
    }

    #[inline]
    fn lesson(
        &self,
        key: &Key,
        objects: &[Borrowed<'_, '_, PyAny>],
        operands: &[RuleOperand],
    ) -> PyResult<Option<Arc<Lesson>>> {
        match self.lessons.with(objects[0].py(), |lessons| (lessons.get(key).cloned(), lessons.len())) {
            (None, ..MOST_LESSONS) => self.rehearse(key, objects, operands).map(Some),
            (known, _) => Ok(known),
        }
    }

    #[cold]
    fn rehearse(
        &self,
        key: &Key,
        objects: &[Borrowed<'_, '_, PyAny>],
        operands: &[RuleOperand],
    ) -> PyResult<Arc<Lesson>> {
        let py = objects[0].py();
        let given = operands.iter().zip(objects).map(|(operand, object)| {
            match key.1.is_some() && operand.is_plain() {
                true => Ok(Bound::clone(object)),
                false => operand.sort.described(py),
            }
        });
        let arguments = (&self.rule, given.collect::<PyResult<Vec<_>>>()?);
        let rehearsal: RuleRehearsal<'_> =
            from_package!(py, "_rehearsal", "rehearse")?.call1(arguments)?.extract()?;
        let RuleRehearsal { has_complex, asks_values, .. } = rehearsal;
        let lesson = Arc::new(Lesson { recipe: RuleRecipe::of(&rehearsal), has_complex, asks_values });
        let _replaced = self.lessons.with(py, |lessons| lessons.insert(key.clone(), lesson.clone()));
        Ok(lesson)
    }
}
