//! Removes what no effect or result depends on: instructions, regions, their results, loop values, functions
//! and the results of functions.

use lanework_ir::{Function, FunctionId, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::copy::Copier;
use crate::structure::{Structure, listed};

/// Removes dead code. The entry keeps its parameters and results; other functions may be renumbered, and lose
/// the results that no caller uses. A loop with an exit and no effect is taken to end.
pub fn remove_dead_code(module: &mut Module) {
    let Some(entry) = module.functions.len().checked_sub(1) else { return };
    let effects = functions_with_effects(module);
    let mut wanted: Vec<Option<Vec<bool>>> = vec![None; entry + 1];
    wanted[entry] = Some(vec![true; module.entry().results.len()]);
    let mut marks = vec![Vec::new(); entry + 1];
    for (index, function) in module.functions.iter().enumerate().rev() {
        let Some(results) = &wanted[index] else { continue };
        let live = Marker::run(function, results, &effects);
        for call in function.values().filter(|value| live[value.index()]) {
            let Op::Call(callee, _) = function.op(call) else { continue };
            let used =
                wanted[callee.index()].get_or_insert_with(|| vec![false; module[callee].results.len()]);
            function.results_of(call).for_each(|(slot, result)| used[slot] |= live[result.index()]);
        }
        marks[index] = live;
    }

    let mut callees = Vec::new();
    for ((function, live), results) in
        std::mem::take(&mut module.functions).into_iter().zip(marks).zip(wanted)
    {
        let id = FunctionId::new(module.functions.len());
        let slots = renumber(results.iter().flatten().copied());
        if let Some(results) = results {
            module.functions.push(sweep(&function, &live, &results, &callees));
        }
        callees.push(Callee { id, slots });
    }
}

/// Whether an instruction matters even if its value is not used. Calls and regions depend on what they hold.
pub(crate) fn has_effect(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Store(..)
            | Atomic(..)
            | CompareExchange(..)
            | Barrier
            | Fence
            | Check { .. }
            | StopIfFaulted
            | Print(..)
    )
}

/// For each function, whether a call of it matters even if its results are not used.
pub fn functions_with_effects(module: &Module) -> Vec<bool> {
    let mut effects: Vec<bool> = Vec::new();
    for function in &module.functions {
        effects.push(function.values().any(|value| match function.op(value) {
            Op::Call(callee, _) => effects[callee.index()],
            op => has_effect(op),
        }));
    }
    effects
}

struct Marker<'a> {
    function: &'a Function,
    structure: Structure,
    live: Vec<bool>,
    pending: Vec<Value>,
}

impl<'a> Marker<'a> {
    fn run(function: &'a Function, results: &[bool], effects: &[bool]) -> Vec<bool> {
        let structure = Structure::of(function);
        let mut marker = Self { function, structure, live: vec![false; function.len()], pending: Vec::new() };
        for value in function.values() {
            let is_root = match function.op(value) {
                Op::Return(list) => {
                    let wanted = function.list(list).iter().zip(results).filter(|(_, wanted)| **wanted);
                    wanted.for_each(|(&result, _)| marker.mark(result));
                    true
                }
                Op::Call(callee, _) => effects[callee.index()],
                // Without a region that nothing leaves, a thread would run on into what it never reached.
                Op::End(start) => marker.structure[start].breaks.is_empty(),
                op => has_effect(op),
            };
            if is_root {
                marker.mark(value);
            }
        }
        while let Some(value) = marker.pending.pop() {
            marker.visit(value);
        }
        marker.live
    }

    fn mark(&mut self, value: Value) {
        mark(&mut self.live, &mut self.pending, value);
    }

    fn visit(&mut self, value: Value) {
        let Self { function, structure, live, pending } = self;
        let mut mark = |value| mark(live, pending, value);
        structure.parent(value).into_iter().for_each(&mut mark);
        let mut op = function.op(value);
        op.for_each_fixed_operand(|operand| mark(*operand));
        match op {
            Op::Call(_, list) | Op::Print(_, list) => function.list(list).iter().copied().for_each(mark),
            Op::Result { of, index } => {
                mark(of);
                let supply = |jump: &Value| mark(listed(function, *jump)[index as usize]);
                match function.op(of) {
                    Op::End(start) => structure[start].breaks.iter().for_each(supply),
                    Op::Loop(_) => structure[of].continues.iter().chain([&of]).for_each(supply),
                    _ => {}
                }
            }
            Op::Block | Op::If(_) | Op::Loop(_) => {
                let region = &structure[value];
                let jumps = region.breaks.iter().chain(&region.continues);
                jumps.chain(&region.otherwise).chain([&region.end]).copied().for_each(mark);
            }
            _ => {}
        }
    }
}

fn mark(live: &mut [bool], pending: &mut Vec<Value>, value: Value) {
    if !std::mem::replace(&mut live[value.index()], true) {
        pending.push(value);
    }
}

/// What a function and each of its results are called from now on.
struct Callee {
    id: FunctionId,
    slots: Vec<u32>,
}

fn renumber(kept: impl Iterator<Item = bool>) -> Vec<u32> {
    kept.scan(0, |next, kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect()
}

fn sweep(function: &Function, live: &[bool], results: &[bool], callees: &[Callee]) -> Function {
    // For each `Loop` and `End`, the positions in the lists that supply it which are still used.
    let mut slots: FxHashMap<Value, Vec<usize>> = FxHashMap::default();
    let mut ends = FxHashMap::default();
    for value in function.values().filter(|value| live[value.index()]) {
        match function.op(value) {
            Op::Result { of, index } if !matches!(function.op(of), Op::Call(..)) => {
                slots.entry(of).or_default().push(index as usize);
            }
            Op::End(start) => drop(ends.insert(start, value)),
            _ => {}
        }
    }
    let slot = |anchor: Value, index: usize| slots.get(&anchor)?.binary_search(&index).ok();

    let mut copier = Copier::new(function);
    let mut depth_in_dead_region = 0usize;
    for value in function.values() {
        let op = function.op(value);
        if !live[value.index()] {
            match op {
                Op::Block | Op::If(_) | Op::Loop(_) => depth_in_dead_region += 1,
                Op::End(_) => depth_in_dead_region -= 1,
                Op::Unreachable if depth_in_dead_region == 0 => copier.copy_as(value, op, |_| true),
                _ => {}
            }
            continue;
        }
        match op {
            Op::Return(_) => copier.copy_as(value, op, |index| results[index]),
            Op::Loop(_) => copier.copy_as(value, op, |index| slot(value, index).is_some()),
            Op::Continue(start, _) => copier.copy_as(value, op, |index| slot(start, index).is_some()),
            Op::Break(start, _) => copier.copy_as(value, op, |index| slot(ends[&start], index).is_some()),
            Op::Call(callee, list) => {
                copier.copy_as(value, Op::Call(callees[callee.index()].id, list), |_| true)
            }
            Op::Result { of, index } => {
                let index = match function.op(of) {
                    Op::Call(callee, _) => callees[callee.index()].slots[index as usize],
                    _ => slot(of, index as usize).expect("a live result has a slot") as u32,
                };
                copier.copy_as(value, Op::Result { of, index }, |_| true);
            }
            _ => copier.copy_as(value, op, |_| true),
        }
    }
    let mut wanted = results.iter();
    copier.target.results.retain(|_| wanted.next() == Some(&true));
    copier.target
}
