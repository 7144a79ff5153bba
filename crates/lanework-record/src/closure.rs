//! Closures: functions that may use the values around them, and that are recorded to be differentiated.

use lanework_ir::{Builder, Function, FunctionId, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::body::{Captures, OpenFunction};
use crate::error::{Error, Result, require};
use crate::node::{Node, expect_types, types};
use crate::recorder::Recorder;

/// A function that was recorded inside another.
#[derive(Clone, Debug)]
pub struct Closure {
    /// It takes the closure's own parameters, and then what it has captured.
    pub(crate) function: Function,
    captured: Vec<Node>,
}

impl Closure {
    /// The types of its own parameters.
    pub fn parameters(&self) -> &[Type] {
        &self.function.params[..self.function.params.len() - self.captured.len()]
    }

    /// The types of its results.
    pub fn results(&self) -> &[Type] {
        &self.function.results
    }

    /// The arguments of its function.
    pub(crate) fn with_captures(&self, arguments: &[Node]) -> Result<Vec<Node>> {
        expect_types(arguments, self.parameters().iter().copied(), "the function")?;
        Ok([arguments, &self.captured].concat())
    }
}

impl Recorder {
    /// Starts a closure, and gives its parameters. It is a [unit](Self::begin_unit) that may use the values in scope
    /// around it, and is [abandoned](Self::abandon_unit) like one.
    pub fn begin_closure(&mut self, name: &str, parameters: &[Type]) -> Result<Vec<Node>> {
        let nodes = self.begin_unit(name, parameters)?;
        let first_memory = self.module.memories.len();
        self.body.captures =
            Some(Captures { nodes: Vec::new(), positions: FxHashMap::default(), first_memory });
        Ok(nodes)
    }

    /// Ends the innermost closure. After an error it is still open.
    pub fn end_closure(&mut self, results: &[Node]) -> Result<Closure> {
        let Some(Captures { first_memory, .. }) = self.body.captures else {
            return Err(Error::Invalid("no closure has been begun".into()));
        };
        let written = self.code().ops().filter(|op| !matches!(op, Op::Load(_)));
        let outer = written.filter_map(|op| op.address()).find(|at| at.memory.index() < first_memory);
        if let Some(at) = outer {
            let name = &self.module[at.memory].name;
            require!(
                false,
                "a function that is differentiated cannot write to `{name}`; return the value instead"
            );
        }
        results.iter().try_for_each(|&result| self.value(result).map(drop))?;
        let captured = self.body.captures.as_ref().map_or(Vec::new(), |captures| captures.nodes.clone());
        let recorded = self.close_unit(results)?;
        // The parameters for what it captured stand anywhere.
        let params: Vec<_> = recorded.params.iter().copied().chain(types(&captured)).collect();
        let mut code = Builder::new(recorded.name.clone(), &params);
        let results = code.inline(&recorded, &Vec::from_iter((0..params.len()).map(Value::new)));
        Ok(Closure { function: code.finish(&results), captured })
    }

    /// Appends the code of a closure, and gives its results.
    pub fn apply_closure(&mut self, closure: &Closure, arguments: &[Node]) -> Result<Vec<Node>> {
        self.append_function(&closure.function, &closure.with_captures(arguments)?)
    }

    /// The closure as a unit, and the arguments that must follow its own in each call.
    pub fn closure_as_unit(&mut self, closure: &Closure) -> (FunctionId, Vec<Node>) {
        (self.add_unit(closure.function.clone()), closure.captured.clone())
    }

    /// The reverse: a closure that has the unit's code, with `captured` for its last parameters.
    pub fn unit_as_closure(&self, unit: FunctionId, captured: &[Node]) -> Result<Closure> {
        let function = self.unit(unit)?.clone();
        let last = &function.params[function.params.len().saturating_sub(captured.len())..];
        expect_types(captured, last.iter().copied(), format_args!("`{}`", function.name))?;
        Ok(Closure { function, captured: captured.to_vec() })
    }

    /// The closures that the steps now go into. No derivative of them has a higher order.
    pub fn open_closures(&self) -> usize {
        self.callers.iter().chain([&self.body]).filter(|function| function.captures.is_some()).count()
    }

    /// The function that a value of another may be captured from: one around the closures that are open.
    pub(crate) fn captured_from(&self, function: u32) -> Option<&OpenFunction> {
        let inner = std::iter::once(&self.body).chain(self.callers.iter().rev());
        let outer = inner.zip(self.callers.iter().rev()).take_while(|(inner, _)| inner.captures.is_some());
        outer.map(|(_, outer)| outer).find(|outer| outer.serial == function)
    }

    /// The position of the parameter that stands for a value from around the open closure.
    pub(crate) fn capture(&mut self, node: Node) -> u32 {
        let own = self.code().params.len();
        let Captures { nodes, positions, .. } = self.body.captures.as_mut().expect("a closure is open");
        *positions.entry(node).or_insert_with(|| {
            nodes.push(node);
            (own + nodes.len() - 1) as u32
        })
    }
}
