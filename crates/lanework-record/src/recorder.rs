//! The recorder's state, and the steps that all others are made of. The other modules add their own.

use std::hash::BuildHasher;
use std::sync::Arc;

use lanework_derivative::{Differentiator, OwnRule};
use lanework_ir::{
    Check, CheckId, EntitySet, Function, FunctionId, MemoryId, Module, Op, Site, SiteId, Type, Value,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::body::{Calls, OpenFunction};
use crate::error::{Error, Result, require, within_size};
use crate::layout::Layout;
use crate::node::Node;

type RuleWriter = Box<dyn FnOnce(&mut Recorder) -> Result<OwnRule> + Send + Sync>;

/// What a recorder keeps for its derivatives.
#[derive(Default)]
pub(crate) struct DerivativeState {
    pub differentiator: Differentiator,
    /// Rules that no derivative has needed yet.
    pub unwritten: Vec<(FunctionId, RuleWriter)>,
    /// For a unit and a rule, the copy of the unit that has the rule.
    pub copies: FxHashMap<(FunctionId, OwnRule), FunctionId>,
    /// The arrays of a kernel that have cotangents, each with the array of those.
    pub cotangents: Vec<(MemoryId, MemoryId)>,
}

/// A kernel or a function under construction.
pub struct Recorder {
    pub(crate) module: Module,
    pub(crate) body: OpenFunction,
    /// The bodies that wait for a unit to end.
    pub(crate) callers: Vec<OpenFunction>,
    /// Of every body so far.
    pub(crate) serials: Vec<u32>,
    pub(crate) parameters: Vec<Node>,
    pub(crate) is_kernel: bool,
    /// Whether an operation so far lets one thread wait for another.
    pub(crate) synchronises: bool,
    /// Where variables were indexed at run time.
    pub(crate) indexed_sites: Vec<SiteId>,
    /// Of each function of the module.
    pub(crate) calls: Vec<Calls>,
    pub(crate) derivatives: DerivativeState,
    /// The functions of the module, by their hash.
    units: FxHashMap<u64, FunctionId>,
    sites: FxHashMap<Site, SiteId>,
    /// The units that were [adopted](Self::adopt_unit).
    pub(crate) adopted: EntitySet<FunctionId>,
    pub(crate) guards: FxHashMap<Check, CheckId>,
    pub(crate) tables: FxHashMap<(Arc<[u8]>, Layout), MemoryId>,
    /// The same tables, by the address of their bytes and the size of an element, which are quick to hash.
    pub(crate) tables_by_address: FxHashMap<(usize, usize), MemoryId>,
}

impl Recorder {
    pub(crate) fn new(module: Module, name: &str, parameters: &[Type], is_kernel: bool) -> Self {
        let body = OpenFunction::new(name, parameters);
        let mut recorder = Self {
            module,
            serials: vec![body.serial],
            parameters: body.nodes(body.code.function().parameters()),
            body,
            callers: Vec::new(),
            is_kernel,
            synchronises: false,
            indexed_sites: Vec::new(),
            calls: Vec::new(),
            derivatives: Default::default(),
            units: FxHashMap::default(),
            sites: FxHashMap::default(),
            adopted: EntitySet::new(),
            guards: FxHashMap::default(),
            tables: FxHashMap::default(),
            tables_by_address: FxHashMap::default(),
        };
        recorder.count_calls();
        recorder
    }

    /// A number that no other recorder has.
    pub fn serial(&self) -> u32 {
        self.serials[0]
    }

    /// Whether it holds a kernel, and not a function of one point.
    pub fn is_kernel(&self) -> bool {
        self.is_kernel
    }

    /// The units that have ended, and all that the code refers to.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The code so far of the entry, or of the unit that is open.
    #[inline]
    pub fn code(&self) -> &Function {
        self.body.code.function()
    }

    /// A source position, for [`move_to`](Self::move_to) or as the caller of another. Equal ones are one.
    pub fn add_site(&mut self, site: Site) -> Result<SiteId> {
        self.expect_site(site.caller.unwrap_or(SiteId::UNKNOWN))?;
        Ok(*self.sites.entry(site).or_insert_with_key(|site| self.module.add_site(site.clone())))
    }

    /// Where the next instructions are placed.
    #[inline]
    pub fn site(&self) -> SiteId {
        self.body.code.site
    }

    /// Places the next instructions at `site`, which their faults name.
    #[inline]
    pub fn move_to(&mut self, site: SiteId) -> Result<()> {
        self.expect_site(site).map(|()| self.body.code.site = site)
    }

    #[inline]
    fn expect_site(&self, site: SiteId) -> Result<()> {
        if site.index() < self.module.sites.len() { Ok(()) } else { Err(Error::Foreign("source position")) }
    }

    /// Fails unless the node can be used here.
    #[inline]
    pub fn check_scope(&self, node: Node) -> Result<()> {
        match node {
            Node::Computed { function, value, .. } if function != self.body.serial => {
                let outer = self.captured_from(function).ok_or_else(|| self.stray(function))?;
                if outer.is_in_scope(value) { Ok(()) } else { Err(Error::OutsideRegion) }
            }
            Node::Computed { value, .. } if !self.body.is_in_scope(value) => Err(Error::OutsideRegion),
            _ => Ok(()),
        }
    }

    #[cold]
    fn stray(&self, function: u32) -> Error {
        if self.serials.contains(&function) { Error::OutsideUnit } else { Error::Foreign("symbolic value") }
    }

    /// The instruction that stands for a node here. A constant gets one, if it has none in scope.
    #[inline]
    pub fn value(&mut self, node: Node) -> Result<Value> {
        match node {
            Node::Constant(constant) => self.expect_room().map(|()| self.body.code.constant(constant)),
            Node::Computed { function, ty, .. } if function != self.body.serial => {
                self.check_scope(node).and(self.expect_room())?;
                let position = self.capture(node);
                Ok(self.body.code.merge(Op::Param(position), ty))
            }
            Node::Computed { value, .. } => self.check_scope(node).map(|()| value),
        }
    }

    /// As [`value`](Self::value), for the list of an instruction that is about to be appended.
    pub(crate) fn values(&mut self, nodes: &[Node]) -> Result<Vec<Value>> {
        self.expect_room()?;
        nodes.iter().map(|&node| self.value(node)).collect()
    }

    /// Fails unless another instruction may follow.
    #[inline]
    pub(crate) fn expect_room(&self) -> Result<()> {
        require!(!self.has_left(), "nothing can follow a jump; end its arm first");
        within_size(self.code().len())
    }

    /// Whether the current arm has ended with a jump.
    #[inline]
    pub fn has_left(&self) -> bool {
        self.body.code.is_terminated()
    }

    /// Appends an instruction, whose types the verifier's rules judge. `stated` is its type, where that is free.
    #[inline]
    pub(crate) fn push(&mut self, op: Op, stated: Option<Type>) -> Result<Value> {
        self.expect_room()?;
        let ty = lanework_ir::type_of(&self.module, self.code(), op, stated).map_err(Error::Invalid)?;
        Ok(self.body.code.push(op, ty))
    }

    /// As [`push`](Self::push), for one that defines a value.
    #[inline]
    pub(crate) fn define(&mut self, op: Op, stated: Option<Type>) -> Result<Node> {
        self.push(op, stated).map(|value| self.body.node(value))
    }

    /// Adds a function to the module, unless it has an equal one.
    pub(crate) fn add_unit(&mut self, function: Function) -> FunctionId {
        let hash = FxBuildHasher.hash_one(&function);
        let same = self.units.get(&hash).copied().filter(|&id| self.module[id] == function);
        let id = same.unwrap_or_else(|| self.module.add_function(function));
        self.units.insert(hash, id);
        self.count_calls();
        id
    }

    /// Brings `calls` up to date with the module.
    pub(crate) fn count_calls(&mut self) {
        for function in &self.module.functions[self.calls.len()..] {
            self.calls.push(self.with_calls_of(function, Calls::default()));
        }
    }

    pub(crate) fn with_calls_of(&self, function: &Function, calls: Calls) -> Calls {
        function.callees().fold(calls, |calls, callee| calls.with(self.calls[callee.index()]))
    }

    pub(crate) fn expect_no_open_region(&self) -> Result<()> {
        require!(self.body.open.is_empty(), "a branch or a loop was not ended");
        Ok(())
    }

    /// Fails inside a unit or a region.
    pub fn expect_top_level(&self) -> Result<()> {
        require!(self.callers.is_empty(), "the unit `{}` was not ended", self.code().name);
        self.expect_no_open_region()
    }
}
