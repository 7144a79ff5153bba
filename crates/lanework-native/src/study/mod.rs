//! What is known about a kernel before any code is written.

mod gangs;
mod inline;
mod interleave;
mod locals;
mod polling;
mod regions;
mod variation;

use std::sync::Arc;

use lanework_ir::{Function, FunctionId, Module, Op, PrimaryMap, Special};

pub use self::gangs::{GangShape, WARP_SIZE};
use self::interleave::Allowance;
pub(crate) use self::regions::{RegionMap, Traits};
pub(crate) use self::variation::{Variation, Variations};
use crate::machine::{InstructionSet, MachineFacts};

/// Why a kernel is left to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotNative {
    /// Its math functions have not been replaced by their code.
    Math,
    /// It prints.
    Prints,
    /// A thread may wait in a loop for another, which could be a lane of its own gang.
    Polls,
    /// It uses the same bytes of a local memory as values of different sizes.
    MixesLocals,
}

/// A verified kernel, from which code can be generated.
pub struct NativeSource {
    pub(crate) module: Arc<Module>,
    pub(crate) machine: &'static MachineFacts,
    /// The functions that have been changed: by inlining, or in their order.
    inlined: PrimaryMap<FunctionId, Option<Function>>,
    /// For each function that is still called, and for the entry.
    regions: PrimaryMap<FunctionId, Option<RegionMap>>,
    uses_warps: bool,
    best_lanes: usize,
    /// Whether gangs take turns, so that each piece of the code is fetched once for several.
    pub(crate) has_pieces: bool,
}

impl NativeSource {
    /// Studies a module that [`lanework_ir::verify_kernel`] accepts.
    pub fn new(module: &Arc<Module>, set: InstructionSet) -> Result<Self, NotNative> {
        let mut uses_warps = false;
        for op in module.ops() {
            match op {
                Op::Math(..) => return Err(NotNative::Math),
                Op::Print(..) => return Err(NotNative::Prints),
                Op::Shuffle(..) | Op::Vote(..) | Op::Special(Special::Lane) => uses_warps = true,
                _ => {}
            }
        }
        if locals::are_mixed(module) {
            return Err(NotNative::MixesLocals);
        }
        let (inlined, is_kept) = inline::inline_short_calls(module);
        let (machine, regions) = (set.facts(), PrimaryMap::new());
        let mut source = Self {
            module: Arc::clone(module),
            machine,
            inlined,
            regions,
            uses_warps,
            best_lanes: 0,
            has_pieces: false,
        };
        for id in module.function_ids() {
            let callee = |callee| source.regions(callee).whole;
            let map = is_kept[id.index()].then(|| RegionMap::of(module, source.function(id), callee));
            source.regions.push(map);
        }
        if source.routines().any(|id| polling::may_poll(module, source.function(id), source.regions(id))) {
            return Err(NotNative::Polls);
        }
        (source.best_lanes, source.has_pieces) = source.choose_gangs();
        source.interleave();
        Ok(source)
    }

    fn interleave(&mut self) {
        let gang = GangShape { lanes: self.best_lanes, is_in_rows: true, is_whole: true };
        for id in self.routines().collect::<Vec<_>>() {
            let (module, function) = (&*self.module, self.function(id));
            let vectors = (gang.lanes * gangs::usual_bytes(function)).div_ceil(self.machine.vector_bytes);
            let Some(allowance) = Allowance::of(self.machine, vectors) else { continue };
            let variations = Variations::of(module, function, self.regions(id), gang);
            if let Some(function) = interleave::interleaved(function, &variations, allowance) {
                self.regions[id] =
                    Some(RegionMap::of(module, &function, |callee| self.regions(callee).whole));
                self.inlined[id] = Some(function);
            }
        }
    }

    /// The instructions that a thread runs at most, unless there are loops or calls.
    pub fn instructions(&self) -> usize {
        self.function(self.module.entry_id()).len()
    }

    /// Whether there are loops or calls.
    pub fn repeats(&self) -> bool {
        self.regions(self.module.entry_id()).whole.has(Traits::LOOPS | Traits::CALLS)
    }

    /// The functions that get code, each after those that it calls.
    pub(crate) fn routines(&self) -> impl Iterator<Item = FunctionId> {
        self.module.function_ids().filter(|&id| self.regions[id].is_some())
    }

    pub(crate) fn function(&self, id: FunctionId) -> &Function {
        self.inlined[id].as_ref().unwrap_or(&self.module[id])
    }

    pub(crate) fn regions(&self, id: FunctionId) -> &RegionMap {
        self.regions[id].as_ref().expect("a function that is called is kept")
    }

    pub(crate) fn has_barriers(&self) -> bool {
        self.regions(self.module.entry_id()).whole.has(Traits::BARRIERS)
    }
}
