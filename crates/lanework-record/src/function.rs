//! The entry of a function of one point, and its ways into the planner and into other recordings.

use lanework_ir::{Builder, EntitySet, Function, FunctionId, Links, Memory, Module, Op, SiteId, Space, Type};
use lanework_plan::{PointFunction, Port};

use crate::body::{CallStretch, OpenFunction};
use crate::error::{Result, require};
use crate::guards;
use crate::layout::Layout;
use crate::node::{Node, expect_types, types};
use crate::recorder::Recorder;

/// A finished function of scalars, for any device.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The units, and all that they and the entry refer to.
    library: Module,
    /// The `Param`s that were added to it stand anywhere.
    entry: Function,
}

/// Where the next so many parameters of a [`Recording`] come from. They are laid out as a C struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InputGroup {
    /// An array with one struct for each point.
    Points(usize),
    /// One struct for the whole call.
    Parameter(usize),
    /// No parameter, but the next array that was [added](Recorder::add_array), which every point may read.
    Table,
}

/// The structs that a [`Recording`]'s scalars are grouped into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ports {
    /// What a call passes.
    pub arguments: Vec<(InputGroup, Port)>,
    /// The arrays that it writes.
    pub results: Vec<Port>,
}

impl Recorder {
    /// Starts a function of these scalars.
    pub fn function(name: &str, parameters: &[Type]) -> Self {
        Self::new(Module::default(), name, parameters, false)
    }

    /// The function's parameters so far.
    pub fn parameters(&self) -> &[Node] {
        &self.parameters
    }

    fn expect_function_entry(&self) -> Result<()> {
        require!(!self.is_kernel, "a kernel has no parameters and no results; declare its arguments");
        self.expect_top_level().and(self.expect_room())
    }

    /// Adds a parameter after the others.
    pub fn add_parameter(&mut self, ty: Type) -> Result<Node> {
        self.expect_function_entry()?;
        let declared = self.body.code.push(Op::Param(self.parameters.len() as u32), Some(ty));
        self.parameters.push(self.body.node(declared));
        Ok(self.body.node(declared))
    }

    /// The function from the parameters to `results`.
    pub fn finish(mut self, results: &[Node]) -> Result<Recording> {
        self.expect_function_entry()?;
        let returned = self.values(results)?;
        let OpenFunction { code, stretches, amendments, .. } =
            std::mem::replace(&mut self.body, OpenFunction::new("", &[]));
        let entry = self.entry(amendments.applied_to(code.finish(&returned))?, &stretches);
        Ok(Recording::new(self.module, entry, !self.guards.is_empty(), &self.adopted))
    }

    /// As [`finish`](Self::finish), for a recorder that is still needed.
    pub fn snapshot(&mut self, results: &[Node]) -> Result<Recording> {
        self.expect_function_entry()?;
        let (returned, mut entry) = (self.values(results)?, self.code().clone());
        let list = entry.push_list(returned);
        entry.push(Op::Return(list), None, SiteId::UNKNOWN);
        entry.results = types(results).collect();
        let entry = self.entry(self.body.amendments.applied_to(entry)?, &self.body.stretches.clone());
        Ok(Recording::new(self.module.clone(), entry, !self.guards.is_empty(), &self.adopted))
    }

    fn entry(&mut self, mut recorded: Function, stretches: &[CallStretch]) -> Function {
        recorded.params = types(&self.parameters).collect();
        self.outlined(recorded, stretches)
    }

    /// The units alone, as the library of a [kernel](Self::kernel).
    pub fn into_library(self) -> Result<Module> {
        require!(self.guards.is_empty(), "a kernel's checks cannot wait for a value to be used");
        self.expect_top_level().map(|()| self.module)
    }

    /// Appends the code of another function, and gives its results. Its units stay units.
    pub fn include(&mut self, recording: &Recording, arguments: &[Node]) -> Result<Vec<Node>> {
        self.include_linked(recording, arguments, &mut Links::default())
    }

    fn include_linked(
        &mut self,
        recording: &Recording,
        arguments: &[Node],
        links: &mut Links,
    ) -> Result<Vec<Node>> {
        expect_types(arguments, recording.entry.params.iter().copied(), "the function")?;
        let entry = self.module.link(&recording.library, &recording.entry, links);
        self.count_calls();
        self.append_function(&entry, arguments)
    }

    /// Appends the code of a function of this module, and gives its results.
    pub(crate) fn append_function(&mut self, function: &Function, arguments: &[Node]) -> Result<Vec<Node>> {
        let arguments = self.values(arguments)?;
        self.body.calls = self.with_calls_of(function, self.body.calls).within_limits(&function.name)?;
        let results = self.body.code.inline(function, &arguments);
        Ok(self.body.nodes(results))
    }
}

impl Recording {
    fn new(library: Module, entry: Function, has_guards: bool, adopted: &EntitySet<FunctionId>) -> Self {
        let (library, entry) =
            if has_guards { guards::resolve(&library, &entry, adopted) } else { (library, entry) };
        Self { library, entry }
    }

    /// The types of its results.
    pub fn results(&self) -> &[Type] {
        &self.entry.results
    }

    /// Whether it has a check that might fail.
    pub fn can_fault(&self) -> bool {
        !self.library.checks.is_empty()
    }

    /// For each table, whether its points [write](Recorder::table_memory) it.
    pub fn written_tables(&self) -> impl Iterator<Item = bool> {
        self.library.arguments.iter().map(|&table| !self.library[table].is_read_only())
    }

    /// The module that has it as its entry.
    pub fn into_module(self) -> Module {
        let Self { mut library, mut entry } = self;
        if !entry.parameters().all(|value| matches!(entry.op(value), Op::Param(_))) {
            let mut code = Builder::new(entry.name.clone(), &entry.params);
            let results = code.inline(&entry, &entry.parameters().collect::<Vec<_>>());
            entry = code.finish(&results);
        }
        library.add_function(entry);
        library
    }

    /// `inputs` group its parameters, and `outputs` count the results in each array's struct.
    pub fn ports(&self, inputs: &[InputGroup], outputs: &[usize]) -> Result<Ports> {
        let count = |input: &InputGroup| match *input {
            InputGroup::Points(count) | InputGroup::Parameter(count) => Some(count),
            InputGroup::Table => None,
        };
        let counts: Vec<_> = inputs.iter().filter_map(count).collect();
        let (tables, given) = (&self.library.arguments, inputs.len() - counts.len());
        require!(given == tables.len(), "the function has {} tables, not {given}", tables.len());
        let mut structs = group("argument", &self.entry.params, &counts)?.into_iter();
        let mut tables = tables.iter().map(|&table| {
            let Memory { ref name, element_size: size, align, .. } = self.library[table];
            Port { name: name.clone(), size, align, fields: Vec::new() }
        });
        let port =
            |&input| Some((input, if input == InputGroup::Table { tables.next() } else { structs.next() }?));
        let arguments = inputs.iter().filter_map(port).collect();
        let results = group("result", self.results(), outputs)?;
        require!(!results.is_empty(), "the function has no result");
        Ok(Ports { arguments, results })
    }

    /// Makes it a function of one point that has this name, and ports that it gave.
    pub fn bind(&self, name: &str, Ports { arguments, results }: &Ports) -> Result<PointFunction> {
        let arrays = arguments.iter().filter(|(input, _)| matches!(input, InputGroup::Points(_)));
        let inputs: Vec<_> = arrays.map(|(_, port)| port.clone()).collect();
        let types = |port: &Port| port.fields.iter().map(|&(_, ty)| ty).collect::<Vec<_>>();
        let mut bound = Recorder::function(name, &inputs.iter().flat_map(types).collect::<Vec<_>>());
        let (mut from_arrays, mut scalars) = (bound.parameters.clone().into_iter(), Vec::new());
        let (mut links, mut tables) = (Links::default(), self.library.arguments.iter());
        for (input, port) in arguments {
            if let InputGroup::Points(count) = *input {
                scalars.extend(from_arrays.by_ref().take(count));
                continue;
            } else if *input == InputGroup::Table
                && let Some(&own) = tables.next()
            {
                let table = bound.module.add_memory(self.library[own].clone());
                bound.module.arguments.push(table);
                links.bind(own, table);
                continue;
            }
            let layout = Layout::of(types(port));
            let memory = bound.declare(&port.name, Space::Argument, &layout)?;
            scalars.extend(bound.load(&bound.contents(&port.name, memory, layout)?)?);
        }
        let returned = bound.include_linked(self, &scalars, &mut links)?;
        Ok(PointFunction { module: bound.finish(&returned)?.into_module(), inputs, outputs: results.clone() })
    }
}

/// Cuts `types` into structs of `counts` scalars.
fn group(role: &str, types: &[Type], counts: &[usize]) -> Result<Vec<Port>> {
    let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
    require!(
        total == types.len() && !counts.contains(&0),
        "the function's {role}s have {} scalars, which cannot be grouped as {counts:?}",
        types.len()
    );
    let mut types = types.iter().copied();
    let port = |(&count, position)| Layout::of(types.by_ref().take(count)).port(format!("{role} {position}"));
    Ok(counts.iter().zip(1..).map(port).collect())
}
