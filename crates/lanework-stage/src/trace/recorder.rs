//! The state of one trace: the module so far, the function under construction, and the source position.

use std::fmt::{Display, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use lanework_ir::{
    Builder, Check, CheckKind, Function, List, Memory, MemoryId, Module, Op, Site, SiteId, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use super::fork::Fork;
use lanework_plan::MAX_OPERATIONS;

use super::{Node, Source};
use crate::handover::Handover;
use crate::stage::unit::Units;
use crate::value::Layout;

/// Bounds a tracer's memory. It leaves each of the most operations room for a constant, which is none itself.
pub const MAX_INSTRUCTIONS: usize = 2 * MAX_OPERATIONS as usize;

/// `#[device]` calls inside one another.
const MAX_CALL_DEPTH: usize = 64;

/// A function under construction.
#[allow(missing_docs)]
pub struct Body {
    pub builder: Builder,
    serial: u32,
    /// The instructions of arms that are closed, in order.
    closed: Vec<Range<usize>>,
}

#[allow(missing_docs)]
impl Body {
    pub fn new(name: &str, params: &[Type]) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { builder: Builder::new(name, params), serial, closed: Vec::new() }
    }

    fn is_in_scope(&self, value: Value) -> bool {
        let after = self.closed.partition_point(|arm| arm.end <= value.index());
        self.closed.get(after).is_none_or(|arm| value.index() < arm.start)
    }
}

/// Whether it is in the code behind loops, places and intrinsics, whose lines would tell a user nothing.
fn is_machinery(source: Source) -> bool {
    let root = Path::new(file!()).ancestors().nth(2).unwrap_or("".as_ref());
    let within = Path::new(source.file()).strip_prefix(root);
    let machinery = ["stage", "intrinsics", "trace/region.rs"];
    within.is_ok_and(|file| machinery.iter().any(|part| file.starts_with(part)))
}

/// A function of the user's that is being traced.
#[derive(Clone, Copy)]
struct Frame {
    function: &'static str,
    caller: Option<SiteId>,
}

#[allow(missing_docs)]
pub struct Trace {
    pub module: Module,
    pub body: Body,
    pub is_kernel: bool,
    serial: u32,
    pub(crate) units: Units,
    pub(crate) forks: Vec<Fork>,
    pub(crate) handovers: Vec<Handover>,
    /// Copies of device memory that are lent out as `&mut`.
    pub loans: usize,
    /// Whether an operation so far lets one thread wait for another.
    pub synchronises: bool,
    /// Whether generated code makes the next call, so that its line is not the user's.
    pub is_bridging: bool,
    machinery: &'static [&'static str],
    frames: Vec<Frame>,
    sites: FxHashMap<(usize, Option<SiteId>), Option<SiteId>>,
    tables: FxHashMap<(Arc<[u8]>, Layout), MemoryId>,
}

#[allow(missing_docs)]
impl Trace {
    pub fn new(name: &str, params: &[Type], is_kernel: bool) -> Self {
        let body = Body::new(name, params);
        Self {
            module: Module::default(),
            serial: body.serial,
            body,
            is_kernel,
            units: Units::default(),
            forks: Vec::new(),
            handovers: Vec::new(),
            loans: 0,
            is_bridging: false,
            synchronises: false,
            machinery: &[],
            frames: Vec::new(),
            sites: FxHashMap::default(),
            tables: FxHashMap::default(),
        }
    }

    pub(super) fn without_lines_of(self, machinery: &'static [&'static str]) -> Self {
        Self { machinery, ..self }
    }

    /// A number that no other trace has.
    pub fn serial(&self) -> u32 {
        self.serial
    }

    pub fn function(&self) -> &Function {
        self.body.builder.function()
    }

    /// Places the next instructions at `source`, or leaves them at the user's last line if that is one of ours.
    pub fn move_to(&mut self, source: Source) {
        let Frame { function, caller } = *self.frames.last().unwrap_or(&Frame { function: "", caller: None });
        let key = (std::ptr::from_ref(source).addr(), caller);
        let site = *self.sites.entry(key).or_insert_with(|| {
            (!is_machinery(source) && !self.machinery.contains(&source.file())).then(|| {
                let (file, line, column) = (source.file().into(), source.line(), source.column());
                self.module.add_site(Site { file, line, column, function: function.into(), caller })
            })
        });
        self.body.builder.site = site.unwrap_or(self.body.builder.site);
    }

    /// Whether staged code is running, as opposed to plain code alone.
    pub fn is_in_staged_code(&self) -> bool {
        !self.frames.is_empty()
    }

    /// The staged functions that are running.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Enters a staged function, called from the current site if that is known.
    pub fn enter(&mut self, function: &'static str) {
        if self.frames.len() == MAX_CALL_DEPTH {
            self.frames.truncate(2);
            self.body.builder.site = SiteId::UNKNOWN;
            self.fail(format_args!(
                "`{function}` is called more than {MAX_CALL_DEPTH} calls deep; \
                 recursion must end by constants, so write a loop"
            ));
        }
        let caller = Some(self.body.builder.site).filter(|&site| site != SiteId::UNKNOWN);
        self.frames.push(Frame { function, caller });
    }

    pub fn leave(&mut self) {
        self.body.builder.site = self.frames.pop().and_then(|frame| frame.caller).unwrap_or(SiteId::UNKNOWN);
    }

    /// Stops the trace with an error at the current site.
    pub fn fail(&self, message: impl Display) -> ! {
        let mut text = message.to_string();
        let mut next = Some(self.body.builder.site).filter(|&site| site != SiteId::UNKNOWN);
        let mut relation = "at";
        while let Some(site) = next.map(|site| &self.module[site]) {
            let _ = write!(text, "\n  {relation} {}:{}:{}", site.file, site.line, site.column);
            (next, relation) = (site.caller, "called from");
        }
        super::unwind(text)
    }

    /// The instruction that a node stands for.
    #[inline]
    pub fn value(&mut self, node: Node) -> Value {
        match node {
            Node::Constant(constant) => self.body.builder.constant(constant),
            Node::Computed { function, .. } if function != self.body.serial => {
                self.fail("a symbolic value was used outside the call of `compile` that made it")
            }
            Node::Computed { value, .. } if !self.body.is_in_scope(value) => self.fail(
                "a symbolic value left the branch or loop that computed it through a cell or a captured \
                 variable; return it instead",
            ),
            Node::Computed { value, .. } => value,
        }
    }

    pub fn values(&mut self, nodes: &[Node]) -> Vec<Value> {
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    /// The node that stands for an instruction.
    #[inline]
    pub fn node(&self, value: Value) -> Node {
        match self.function().constant(value) {
            Some(constant) => Node::Constant(constant),
            None => Node::Computed { function: self.body.serial, value, ty: self.function().ty(value) },
        }
    }

    /// Appends an instruction that defines a value.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type) -> Node {
        self.check_size();
        let value = self.body.builder.push(op, Some(ty));
        self.node(value)
    }

    /// Appends an instruction that defines no value.
    pub fn push_effect(&mut self, op: Op) -> Value {
        self.check_size();
        self.body.builder.push(op, None)
    }

    pub fn push_listed(&mut self, nodes: &[Node], op: impl FnOnce(List) -> Op) -> Value {
        self.check_size();
        let values = self.values(nodes);
        self.body.builder.push_listed(&values, op)
    }

    #[inline]
    fn check_size(&self) {
        if self.function().len() > MAX_INSTRUCTIONS {
            self.fail(format_args!("the function is too large: the limit is {MAX_OPERATIONS} operations"));
        }
    }

    /// Ends the current arm of the innermost region, with [`Op::Else`] or [`Op::End`].
    pub fn close_arm(&mut self, closer: fn(Value) -> Op) -> Value {
        let region = *self.body.builder.open_regions().last().expect("a region is open");
        let closed = &mut self.body.closed;
        closed.truncate(closed.partition_point(|arm| arm.start < region.index()));
        closed.push(region.index()..self.body.builder.function().len());
        self.push_effect(closer(region))
    }

    /// Faults at run time unless `ok` holds.
    pub fn check(&mut self, ok: Node, details: [Node; 2], kind: impl FnOnce() -> CheckKind) {
        if ok.truth() != Some(true) {
            let check = self.module.add_check(Check { kind: kind(), site: self.body.builder.site });
            let (ok, details) = (self.value(ok), details.map(|detail| self.value(detail)));
            self.push_effect(Op::Check { ok, check, details });
        }
    }

    pub fn add_memory(&mut self, name: &str, space: Space, element: &Layout) -> MemoryId {
        let Ok(element_size) = u32::try_from(element.size) else {
            self.fail(format_args!("an element of `{name}` has {} bytes; the limit is 4 GiB", element.size))
        };
        let is_argument = matches!(space, Space::Argument | Space::Buffer { .. });
        // Memory of our own is aligned for the widest vector access.
        let align = if is_argument { element.align } else { element.align.max(16) } as u32;
        let memory = Memory { name: name.into(), space, element_size, align };
        let id = self.module.add_memory(memory);
        if is_argument {
            self.module.arguments.push(id);
        }
        id
    }

    /// The read-only memory that holds `bytes`; equal tables are one.
    pub fn table(&mut self, name: &str, bytes: &Arc<[u8]>, element: &Layout) -> MemoryId {
        let same_allocation =
            |memory: &Memory| matches!(&memory.space, Space::Table(own) if Arc::ptr_eq(own, bytes));
        if let Some(index) = self.module.memories.iter().position(same_allocation) {
            return MemoryId::new(index);
        }
        let key = (bytes.clone(), element.clone());
        if let Some(&id) = self.tables.get(&key) {
            return id;
        }
        let id = self.add_memory(name, Space::Table(bytes.clone()), element);
        self.tables.insert(key, id);
        id
    }

    /// Ends the entry function.
    pub fn finish(mut self, results: Vec<Type>) -> Module {
        self.module.add_function(self.body.builder.into_function(results));
        self.module
    }
}
