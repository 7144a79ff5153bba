//! Brings code from one module into another.

use std::collections::BTreeSet;

use crate::{
    Check, CheckId, FormatId, Function, FunctionId, MemoryId, Module, Op, PackedOption, SecondaryMap, Site,
    SiteId,
};

/// What one module has taken from another. Keep it between calls of [`Module::link`] for the same two modules, and
/// nothing is brought twice.
#[derive(Clone, Debug, Default)]
pub struct Links {
    functions: SecondaryMap<FunctionId, PackedOption<FunctionId>>,
    memories: SecondaryMap<MemoryId, PackedOption<MemoryId>>,
    sites: SecondaryMap<SiteId, PackedOption<SiteId>>,
    checks: SecondaryMap<CheckId, PackedOption<CheckId>>,
    formats: SecondaryMap<FormatId, PackedOption<FormatId>>,
}

impl Links {
    /// Makes the code that is linked from now on use a memory that is there already, in the place of its own.
    pub fn bind(&mut self, own: MemoryId, existing: MemoryId) {
        self.memories[own] = existing.into();
    }
}

impl Module {
    /// Appends all that `function` reaches in `source`: callees, memories, checks, formats and source positions.
    /// Gives the function as this module would write it, to be [added](Self::add_function) or
    /// [inlined](crate::Builder::inline). It need not be one of the source's own.
    ///
    /// The source's arguments, used or not, follow this module's, unless they are [bound](Links::bind). This module
    /// keeps its own float mode and its other settings.
    pub fn link(&mut self, source: &Module, function: &Function, links: &mut Links) -> Function {
        let mut linker = Linker { source, target: self, links };
        for &argument in &source.arguments {
            if linker.links.memories[argument].is_none() {
                let memory = linker.memory(argument);
                linker.target.arguments.push(memory);
            }
        }
        for id in linker.missing_callees(function) {
            let callee = linker.relocated(&source[id]);
            linker.links.functions[id] = linker.target.add_function(callee).into();
        }
        linker.relocated(function)
    }
}

struct Linker<'a> {
    source: &'a Module,
    target: &'a mut Module,
    links: &'a mut Links,
}

impl Linker<'_> {
    /// In the source's order, which puts each function after those that it calls.
    fn missing_callees(&self, function: &Function) -> BTreeSet<FunctionId> {
        let (mut missing, mut pending) = (BTreeSet::new(), vec![function]);
        while let Some(caller) = pending.pop() {
            let new = caller.callees().filter(|&id| self.links.functions[id].is_none() && missing.insert(id));
            pending.extend(new.map(|id| &self.source[id]));
        }
        missing
    }

    fn relocated(&mut self, function: &Function) -> Function {
        let mut function = function.clone();
        for (op, site) in function.ops_and_sites_mut() {
            *site = self.site(*site);
            self.relocate(op);
        }
        function
    }

    /// It names every instruction and every field, so that a new reference cannot be forgotten.
    fn relocate(&mut self, op: &mut Op) {
        use Op::*;
        match op {
            Length(memory) => *memory = self.memory(*memory),
            Load(at) | Store(at, _) | Atomic(_, at, _) | CompareExchange(at, _, _) => {
                at.memory = self.memory(at.memory);
            }
            Check { check, ok: _, details: _, point: _ } => *check = self.check(*check),
            Print(format, _) => *format = self.format(*format),
            Call(callee, _) => *callee = self.links.functions[*callee].expect("callees are linked first"),
            Const(_) | Param(_) | Special(_) | Barrier | Fence | StopIfFaulted => {}
            Unary(_, _) | Binary(_, _, _) | Compare(_, _, _) | Math(_, _) => {}
            Fma(_, _, _) | Select(_, _, _) | Cast(_) | Bitcast(_) | Shuffle(_, _, _) | Vote(_, _) => {}
            Result { of: _, index: _ } | Block | If(_) | Else(_) | Loop(_) | End(_) => {}
            Break(_, _) | Continue(_, _) | Return(_) | Unreachable => {}
        }
    }

    fn memory(&mut self, id: MemoryId) -> MemoryId {
        if self.links.memories[id].is_none() {
            self.links.memories[id] = self.target.add_memory(self.source[id].clone()).into();
        }
        self.links.memories[id].unwrap()
    }

    fn format(&mut self, id: FormatId) -> FormatId {
        if self.links.formats[id].is_none() {
            self.links.formats[id] = self.target.add_format(self.source[id].clone()).into();
        }
        self.links.formats[id].unwrap()
    }

    fn check(&mut self, id: CheckId) -> CheckId {
        if self.links.checks[id].is_none() {
            let Check { kind, site } = self.source[id].clone();
            let site = self.site(site);
            self.links.checks[id] = self.target.add_check(Check { kind, site }).into();
        }
        self.links.checks[id].unwrap()
    }

    fn site(&mut self, id: SiteId) -> SiteId {
        let sites = &mut self.links.sites;
        sites[SiteId::UNKNOWN] = SiteId::UNKNOWN.into();
        let chain = std::iter::successors(Some(id), |&site| self.source[site].caller);
        let missing: Vec<_> = chain.take_while(|&site| sites[site].is_none()).collect();
        for site in missing.into_iter().rev() {
            let caller = self.source[site].caller.map(|caller| sites[caller].unwrap());
            sites[site] = self.target.add_site(Site { caller, ..self.source[site].clone() }).into();
        }
        sites[id].unwrap()
    }
}
