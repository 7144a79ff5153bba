//! Finds the [`PartFacts`], and with them the part that each local array belongs to.

use lanework_ir::{Binary, MemoryId, Module, Op, SecondaryMap, Space, Unary};
use rustc_hash::FxHashMap;

use super::part::{PartExtent, PartFacts, PartForm, PartId, PartTable};

pub fn find(parts: &mut PartTable, module: &Module, traced: &[MemoryId]) {
    let is_local = |memory: MemoryId| matches!(module[memory].space, Space::Local { .. });
    // For each part, the innermost other one that every way to it passes through.
    let mut dominators = SecondaryMap::<PartId, Option<PartId>>::new();
    // For each local array, the innermost part that may own it.
    let mut homes = FxHashMap::<MemoryId, PartId>::default();
    for id in parts.ids().rev() {
        for callee in parts.callees(id) {
            dominators[callee] = Some(dominators[callee].map_or(id, |other| meeting(&dominators, id, other)));
        }
        let PartForm::Straight { code, .. } = &parts[id].shape else { continue };
        for at in code.ops().filter_map(|op| op.address()).filter(|at| is_local(at.memory)) {
            homes.entry(at.memory).and_modify(|home| *home = meeting(&dominators, id, *home)).or_insert(id);
        }
    }
    for id in parts.ids() {
        let mut facts = gathered(parts, id, is_local, traced);
        let extent =
            if let PartForm::Straight { extent, .. } = parts[id].shape { extent } else { PartExtent::Piece };
        let is_at_home = |memory: &MemoryId| {
            homes.get(memory).is_some_and(|&home| home == id || extent == PartExtent::SelfContained)
        };
        let here: Vec<_> = facts.writes.iter().copied().filter(is_at_home).collect();
        let starts = if here.is_empty() { FxHashMap::default() } else { fresh_starts(parts, id) };
        for memory in here {
            match dominators[id].filter(|_| extent == PartExtent::Piece && starts.get(&memory) != Some(&true))
            {
                Some(outer) => _ = homes.insert(memory, outer),
                None => {
                    facts.reads.remove(&memory);
                    facts.writes.remove(&memory);
                    facts.owns.push(memory);
                }
            }
        }
        parts.0[id].facts = facts;
    }
}

fn meeting(dominators: &SecondaryMap<PartId, Option<PartId>>, mut a: PartId, mut b: PartId) -> PartId {
    while a != b {
        (a, b) = (dominators[a.min(b)].expect("the root is above every part"), a.max(b));
    }
    a
}

fn gathered(
    parts: &PartTable,
    id: PartId,
    is_local: impl Fn(MemoryId) -> bool,
    traced: &[MemoryId],
) -> PartFacts {
    let mut facts = PartFacts::default();
    for callee in parts.callees(id) {
        let inner = &parts[callee].facts;
        facts.reads.extend(&inner.reads);
        facts.writes.extend(&inner.writes);
        facts.is_loud |= inner.is_loud;
        facts.has_structure |= inner.has_structure;
        facts.needs_masks |= inner.needs_masks;
        facts.size += inner.size;
    }
    let code = match &parts[id].shape {
        PartForm::Straight { code, .. } => code,
        PartForm::Unit { .. } => return facts,
        PartForm::While { .. } => {
            return PartFacts { has_structure: true, size: facts.size * PartTable::ROUNDS, ..facts };
        }
        PartForm::Guarded(_) | PartForm::Ruled { .. } => {
            return PartFacts { has_structure: true, needs_masks: true, ..facts };
        }
    };
    for op in code.ops() {
        let is_write = op.address().is_some() && !matches!(op, Op::Load(_));
        let memory = op.address().map(|at| at.memory);
        let followed = memory.filter(|&memory| is_local(memory) || traced.contains(&memory));
        if is_write { &mut facts.writes } else { &mut facts.reads }.extend(followed);
        facts.is_loud |= matches!(op, Op::Print(..)) || (is_write && !memory.is_some_and(&is_local));
        facts.has_structure |= is_write || matches!(op, Op::Print(..));
        facts.needs_masks |= match op {
            Op::Binary(Binary::Div, _, divisor) => code.constant(divisor).is_none(),
            Op::Binary(Binary::Min | Binary::Max, a, _) => code.ty(a).is_float(),
            Op::Unary(Unary::Sqrt, _) | Op::Math(..) | Op::Select(..) => true,
            _ => followed.is_some(),
        };
        facts.size += match op {
            Op::Param(_) | Op::Const(_) | Op::Call(..) | Op::Result { .. } | Op::Return(_) => 0.0,
            _ => 1.0,
        };
    }
    facts
}

/// For each array of a straight part, whether it begins by filling it, as a declaration does. One that is used
/// nowhere else then carries nothing from one run of the part to the next.
fn fresh_starts(parts: &PartTable, id: PartId) -> FxHashMap<MemoryId, bool> {
    let mut starts = FxHashMap::default();
    let PartForm::Straight { code, .. } = &parts[id].shape else { return starts };
    for value in code.values() {
        if let Some(at) = code.op(value).address() {
            let fills = matches!(code.op(value), Op::Store(..)) && code.constant(at.index).is_some();
            starts.entry(at.memory).or_insert(fills);
        } else if let Some(callee) = PartId::called_by(code, value) {
            let (facts, is_sure) =
                (&parts[callee].facts, !matches!(parts[callee].shape, PartForm::Guarded(_)));
            facts.reads.iter().for_each(|&memory| _ = starts.entry(memory).or_insert(false));
            facts.writes.iter().for_each(|&memory| _ = starts.entry(memory).or_insert(is_sure));
        }
    }
    starts
}
