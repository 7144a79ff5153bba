//! A recorded function, and its ways into the planner and into a Rust trace.

use lanework_ir::{
    self as ir, Address, Check, CheckId, FunctionId, Memory, MemoryId, Module, Op, Site, SiteId, Space, Type,
};
use lanework_plan::{PointFunction, Port};
use lanework_stage::trace::{self, Trace};
use lanework_stage::value::Layout;

use super::Function;
use super::operation::listed;
use crate::{Compiler, Error, Result, Val};

/// Where the next so many parameters of a [`Graph`] come from. They are laid out as a C struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// An array with one struct for each point.
    Points(usize),
    /// One struct for the whole call.
    Parameter(usize),
}

/// A finished function of scalars, for any device.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The units, and all that they and the entry refer to.
    pub(super) library: Module,
    /// Its `Param`s may stand anywhere, so it is always copied before use.
    pub(super) entry: ir::Function,
}

/// Cuts `types` into structs of `counts` scalars.
fn ports(role: &str, types: &[Type], counts: &[usize]) -> Result<Vec<Port>> {
    let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
    if total != types.len() || counts.contains(&0) {
        return Err(Error::invalid(format!(
            "the function's {role}s have {} scalars, which cannot be grouped as {counts:?}",
            types.len()
        )));
    }
    let mut types = types.iter();
    let port = |(&count, position)| {
        let fields = types.by_ref().take(count).map(|&ty| (0, ty)).collect();
        let Layout { size, align, fields } = Layout { size: 0, align: 0, fields }.packed();
        Port { name: format!("{role} {position}"), size: size as u32, align: align as u32, fields }
    };
    Ok(counts.iter().zip(1..).map(port).collect())
}

/// Where the tables of one module start, once they are appended to those of another.
#[derive(Clone, Copy, Default)]
struct Shift {
    functions: usize,
    memories: usize,
    sites: usize,
    checks: usize,
}

impl Shift {
    fn site(self, site: SiteId) -> SiteId {
        if site == SiteId::UNKNOWN { site } else { SiteId::new(site.index() + self.sites) }
    }

    /// Appends the code of `source`, which is straight, and gives its results.
    fn copy(self, source: &ir::Function, arguments: &[ir::Value], to: &mut ir::Builder) -> Vec<ir::Value> {
        let mut copies: Vec<ir::Value> = Vec::with_capacity(source.len());
        for value in source.values() {
            if let Op::Param(index) = source.op(value) {
                copies.push(arguments[index as usize]);
                continue;
            } else if let Op::Return(results) = source.op(value) {
                return source.list(results).iter().map(|result| copies[result.index()]).collect();
            }
            let mut op = to.import(source, value, |operand| copies[operand.index()]);
            match &mut op {
                Op::Call(callee, _) => *callee = FunctionId::new(callee.index() + self.functions),
                Op::Load(at) => at.memory = MemoryId::new(at.memory.index() + self.memories),
                Op::Check { check, .. } => *check = CheckId::new(check.index() + self.checks),
                _ => {}
            }
            to.site = self.site(source.site(value));
            copies.push(to.push(op, source.try_ty(value)));
        }
        unreachable!("a finished function returns")
    }
}

impl Graph {
    /// Whether it has a check that might fail.
    pub fn can_fault(&self) -> bool {
        !self.library.checks.is_empty()
    }

    /// Compiles it. `inputs` group its parameters, and `outputs` count the results in each array's struct.
    pub fn compile(&self, compiler: &Compiler, inputs: &[Input], outputs: &[usize]) -> Result<Function> {
        let counts: Vec<_> =
            inputs.iter().map(|&(Input::Points(count) | Input::Parameter(count))| count).collect();
        let ports_in = ports("argument", &self.entry.params, &counts)?;
        let arguments: Vec<_> = inputs.iter().copied().zip(ports_in).collect();
        let results = ports("result", &self.entry.results, outputs)?;
        if results.is_empty() {
            return Err(Error::invalid("the function has no result"));
        }
        let (traced, stages) = compiler.trace_with(|name| Ok(self.bind(name, &arguments, &results)))?;
        Ok(Function::new(compiler.build(&traced, stages)?, arguments, results))
    }

    fn bind(&self, name: &str, arguments: &[(Input, Port)], results: &[Port]) -> PointFunction {
        let arrays = arguments.iter().filter(|(input, _)| matches!(input, Input::Points(_)));
        let inputs: Vec<_> = arrays.map(|(_, port)| port.clone()).collect();
        let types: Vec<_> = inputs.iter().flat_map(|port| &port.fields).map(|&(_, ty)| ty).collect();
        let (mut module, mut code) = (self.library.clone(), ir::Builder::new(name, &types));
        let (mut from_arrays, mut scalars) = ((0..).map(ir::Value::new), Vec::new());
        for (input, Port { name, size, align, fields }) in arguments {
            if let Input::Points(count) = *input {
                scalars.extend(from_arrays.by_ref().take(count));
                continue;
            }
            let space = Space::Argument;
            let memory =
                module.add_memory(Memory { name: name.clone(), space, element_size: *size, align: *align });
            module.arguments.push(memory);
            let index = code.constant(0u32);
            let load = |&(offset, ty)| code.load(Address { memory, index, stride: *size, offset }, ty);
            scalars.extend(fields.iter().map(load));
        }
        let returned = Shift::default().copy(&self.entry, &scalars, &mut code);
        module.add_function(code.finish(&returned));
        PointFunction { module, inputs, outputs: results.to_vec() }
    }

    /// Applies a function of `f64`s inside a closure that is being traced, such as an integrand.
    pub fn apply(&self, arguments: &[Val<f64>]) -> Vec<Val<f64>> {
        let ir::Function { params, results, .. } = &self.entry;
        if params.len() != arguments.len() || params.iter().chain(results).any(|&ty| ty != Type::F64) {
            trace::fail(format_args!(
                "a function from {} f64 to f64 was expected, and this is from ({}) to ({})",
                arguments.len(),
                listed(params),
                listed(results)
            ));
        }
        trace::with(|trace| {
            let shift = self.append_library(trace);
            let arguments: Vec<_> = arguments.iter().map(|argument| trace.value(argument.0)).collect();
            let results = shift.copy(&self.entry, &arguments, &mut trace.body.builder);
            results.into_iter().map(|result| Val::new(trace.node(result))).collect()
        })
    }

    fn append_library(&self, Trace { module, .. }: &mut Trace) -> Shift {
        let shift = Shift {
            functions: module.functions.len(),
            memories: module.memories.len(),
            sites: module.sites.len() - 1,
            checks: module.checks.len(),
        };
        let Module { functions, memories, sites, checks, .. } = &self.library;
        let site =
            |site: &Site| Site { caller: site.caller.map(|caller| shift.site(caller)), ..site.clone() };
        module.sites.extend(sites[1..].iter().map(site));
        module
            .checks
            .extend(checks.iter().map(|check| Check { site: shift.site(check.site), ..check.clone() }));
        module.memories.extend(memories.iter().cloned());
        for unit in functions {
            let mut code = ir::Builder::new(unit.name.clone(), &unit.params);
            let results =
                shift.copy(unit, &unit.values().take(unit.params.len()).collect::<Vec<_>>(), &mut code);
            module.add_function(code.finish(&results));
        }
        shift
    }
}
