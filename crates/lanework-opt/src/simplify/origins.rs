//! Finds the region results and loop values that only ever hold one earlier value.

use lanework_ir::{Constant, Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::structure::Structure;

/// Each round follows a change through one more loop value. Past this, all loop values are taken to vary.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SoleValue {
    Constant(Constant),
    Value(Value),
}

/// Supposes that no loop value varies, and drops those that prove to, until the rest agree.
pub(super) fn find(function: &Function, structure: &Structure) -> FxHashMap<Value, SoleValue> {
    let is_of_region = |&value: &Value| matches!(function.op(value), Op::Result { of, .. } if !matches!(function.op(of), Op::Call(..)));
    let results: Vec<_> = function.values().filter(is_of_region).collect();
    let mut search = OriginSearch { function, structure, origins: FxHashMap::default() };
    let mut varying = FxHashSet::default();
    for round in 0.. {
        search.origins.clear();
        for &result in results.iter().filter(|result| !varying.contains(*result)) {
            let origin = search.supposed(result, round < MAX_ROUNDS);
            search.origins.extend(origin.map(|origin| (result, origin)));
        }
        let known = varying.len();
        varying.extend(results.iter().copied().filter(|&result| search.is_refuted(result)));
        if varying.len() == known {
            break;
        }
    }
    search.origins
}

struct OriginSearch<'a> {
    function: &'a Function,
    structure: &'a Structure,
    origins: FxHashMap<Value, SoleValue>,
}

impl OriginSearch<'_> {
    fn supplied(&self, jump: Value, index: u32) -> SoleValue {
        let value = self.function.listed(jump)[index as usize];
        let own = self.function.constant(value).map_or(SoleValue::Value(value), SoleValue::Constant);
        self.origins.get(&value).copied().unwrap_or(own)
    }

    fn supposed(&self, result: Value, hopeful: bool) -> Option<SoleValue> {
        let Op::Result { of, index } = self.function.op(result) else { return None };
        let Op::End(start) = self.function.op(of) else { return hopeful.then(|| self.supplied(of, index)) };
        let mut supplies = self.structure[start].breaks.iter().map(|&jump| self.supplied(jump, index));
        let first =
            supplies.next().filter(|&first| !matches!(first, SoleValue::Value(value) if value > start))?;
        supplies.all(|other| other == first).then_some(first)
    }

    fn is_refuted(&self, result: Value) -> bool {
        match (self.function.op(result), self.origins.get(&result)) {
            (Op::Result { of, index }, Some(&origin)) if matches!(self.function.op(of), Op::Loop(_)) => {
                self.structure[of].continues.iter().any(|&jump| self.supplied(jump, index) != origin)
            }
            _ => false,
        }
    }
}
