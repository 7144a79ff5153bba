//! Units: functions that are recorded once, and called any number of times.

use lanework_ir::{Assembly, Function, FunctionId, Op, Type, Value};

use crate::body::{OpenFunction, within_call_depth};
use crate::error::{Error, Result, require};
use crate::node::{Node, expect_types};
use crate::recorder::Recorder;

impl Recorder {
    /// Starts a unit, and gives its parameters. Steps go into it until it is ended or abandoned.
    pub fn begin_unit(&mut self, name: &str, parameters: &[Type]) -> Result<Vec<Node>> {
        within_call_depth(self.callers.len() + 1, name)?;
        let mut unit = OpenFunction::new(name, parameters);
        unit.code.site = self.site();
        self.serials.push(unit.serial);
        self.callers.push(std::mem::replace(&mut self.body, unit));
        Ok(self.body.nodes(self.code().parameters()))
    }

    fn leave_unit(&mut self) -> Result<OpenFunction> {
        let mut caller = self.callers.pop().ok_or_else(|| Error::Invalid("no unit has been begun".into()))?;
        caller.code.site = self.site();
        Ok(std::mem::replace(&mut self.body, caller))
    }

    /// Ends the innermost unit. Equal ones are one. After an error it is still open.
    pub fn end_unit(&mut self, results: &[Node]) -> Result<FunctionId> {
        require!(self.body.captures.is_none(), "a closure was begun, not a unit");
        self.close_unit(results).map(|function| self.add_unit(function))
    }

    pub(crate) fn close_unit(&mut self, results: &[Node]) -> Result<Function> {
        self.expect_no_open_region()?;
        let results = self.values(results)?;
        let OpenFunction { code, stretches, amendments, .. } = self.leave_unit()?;
        Ok(self.outlined(amendments.applied_to(code.finish(&results))?, &stretches))
    }

    /// Takes as a unit a function that a library has written for this module, with its units and its memories.
    pub fn adopt_function(&mut self, function: Function) -> FunctionId {
        self.add_unit(function)
    }

    /// Forgets the innermost unit.
    pub fn abandon_unit(&mut self) -> Result<()> {
        self.leave_unit().map(drop)
    }

    /// A unit that has ended.
    pub fn unit(&self, unit: FunctionId) -> Result<&Function> {
        self.module.functions.get(unit.index()).ok_or(Error::Foreign("unit"))
    }

    /// Appends the code of a unit in the place of a call, and gives its results.
    pub fn inline_unit(&mut self, unit: FunctionId, arguments: &[Node]) -> Result<Vec<Node>> {
        let callee = self.unit(unit)?.clone();
        expect_types(arguments, callee.params.iter().copied(), format_args!("`{}`", callee.name))?;
        self.append_function(&callee, arguments)
    }

    /// Calls a unit. The planner may inline the call, or run many at once.
    pub fn call(&mut self, unit: FunctionId, arguments: &[Node]) -> Result<Vec<Node>> {
        let callee = self.unit(unit)?;
        expect_types(arguments, callee.params.iter().copied(), format_args!("`{}`", callee.name))?;
        let values = self.values(arguments)?;
        let (callee, body) = (&self.module[unit], &mut self.body);
        let must_be_called = || lanework_derivative::has_own_rule(callee) || Assembly::of(callee).is_some();
        if let Some(results) = forward(callee, arguments).filter(|_| !must_be_called()) {
            return Ok(results);
        }
        body.calls = body.calls.with(self.calls[unit.index()]).within_limits(&callee.name)?;
        let results = body.code.call(unit, &values, &callee.results);
        Ok(body.nodes(results))
    }
}

/// The results of a unit that computes nothing, and so needs no call.
fn forward(unit: &Function, arguments: &[Node]) -> Option<Vec<Node>> {
    let work = unit
        .values()
        .skip(arguments.len())
        .map(|value| unit.op(value))
        .find(|op| !matches!(op, Op::Const(_)));
    let Some(Op::Return(results)) = work else { return None };
    let outside =
        |&result: &Value| unit.constant(result).map_or_else(|| arguments[result.index()], Node::Constant);
    Some(unit.list(results).iter().map(outside).collect())
}
