//! Removes what no effect or result depends on: instructions, regions, their results, loop values, functions
//! and the results of functions.

use lanework_ir::{Elimination, Function, FunctionId, Module, Op, PrimaryMap, Rewriter, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::structure::Structure;

/// A function whose name starts with this keeps all its results, since its maker knows them by number.
pub const NUMBERED: char = '#';

/// Removes dead code. The entry keeps its parameters and results; other functions may be renumbered, and lose
/// the results that no caller uses. A loop with an exit and no effect is taken to end.
pub fn remove_dead_code(module: &mut Module) {
    let Some(entry) = module.function_ids().next_back() else { return };
    let effects = functions_with_effects(module);
    // For each function that is called, which of its results are used.
    let mut wanted: SecondaryMap<FunctionId, Option<Vec<bool>>> = SecondaryMap::new();
    wanted[entry] = Some(vec![true; module[entry].results.len()]);
    let mut kept = Vec::new();
    for id in module.function_ids().rev() {
        let (function, Some(results)) = (&module[id], wanted[id].take()) else { continue };
        let live = Marker::run(function, &results, &effects);
        for call in function.values().filter(|&value| live[value]) {
            let Op::Call(callee, _) = function.op(call) else { continue };
            // Inline PTX names its results by number, and so does the kernel of an elimination.
            let is_numbered = |it: &Function| {
                it.name.starts_with(NUMBERED) || crate::is_assembly(it) || Elimination::of(it).is_some()
            };
            let keeps_all = || vec![is_numbered(&module[callee]); module[callee].results.len()];
            let used = wanted[callee].get_or_insert_with(keeps_all);
            function.results_of(call).for_each(|(slot, result)| used[slot] |= live[result]);
        }
        kept.push((id, live, results));
    }

    let (mut swept, mut callees) = (PrimaryMap::new(), FxHashMap::default());
    for (old, live, results) in kept.into_iter().rev() {
        let id = swept.push(sweep(&std::mem::take(&mut module[old]), &live, &results, &callees));
        callees.insert(old, Renumbered { id, slots: renumber(results.into_iter()) });
    }
    module.functions = swept.into();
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
        effects.push(has_effects(function, &effects));
    }
    effects
}

/// As [`functions_with_effects`], for one function, given the answers for those that it may call.
pub fn has_effects(function: &Function, callees: &[bool]) -> bool {
    function.ops().any(|op| match op {
        Op::Call(callee, _) => callees[callee.index()],
        op => has_effect(op),
    })
}

/// Removes the dead code of one function, whose callees in `module` have these `effects`, and stay as they are.
pub fn without_dead_code(module: &Module, function: &Function, effects: &[bool]) -> Function {
    let (results, mut callees) = (vec![true; function.results.len()], FxHashMap::default());
    for id in function.callees() {
        callees
            .entry(id)
            .or_insert_with(|| Renumbered { id, slots: (0..module[id].results.len() as u32).collect() });
    }
    sweep(function, &Marker::run(function, &results, effects), &results, &callees)
}

type LiveValues = SecondaryMap<Value, bool>;

struct Marker<'a> {
    function: &'a Function,
    structure: Structure,
    live: LiveValues,
    pending: Vec<Value>,
}

impl<'a> Marker<'a> {
    fn run(function: &'a Function, results: &[bool], effects: &[bool]) -> LiveValues {
        let structure = Structure::of(function);
        let mut marker = Self { function, structure, live: function.table(false), pending: Vec::new() };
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
                let supply = |jump: &Value| mark(function.listed(*jump)[index as usize]);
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

fn mark(live: &mut LiveValues, pending: &mut Vec<Value>, value: Value) {
    if !std::mem::replace(&mut live[value], true) {
        pending.push(value);
    }
}

/// What a function and each of its results are called from now on.
struct Renumbered {
    id: FunctionId,
    slots: Vec<u32>,
}

fn renumber(kept: impl Iterator<Item = bool>) -> Vec<u32> {
    kept.scan(0, |next, kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect()
}

fn sweep(
    function: &Function,
    live: &LiveValues,
    results: &[bool],
    callees: &FxHashMap<FunctionId, Renumbered>,
) -> Function {
    // For each `Loop` and `End`, the positions in the lists that supply it which are still used.
    let mut slots: FxHashMap<Value, Vec<usize>> = FxHashMap::default();
    let mut ends = FxHashMap::default();
    for value in function.values().filter(|&value| live[value]) {
        match function.op(value) {
            Op::Result { of, index } if !matches!(function.op(of), Op::Call(..)) => {
                slots.entry(of).or_default().push(index as usize);
            }
            Op::End(start) => drop(ends.insert(start, value)),
            _ => {}
        }
    }
    let slot = |anchor: Value, index: usize| slots.get(&anchor)?.binary_search(&index).ok();

    let mut rewriter = Rewriter::new(function);
    let mut depth_in_dead_region = 0usize;
    for value in rewriter.body() {
        let op = function.op(value);
        let is_kept = live[value] || op == Op::Unreachable && depth_in_dead_region == 0;
        if !is_kept {
            depth_in_dead_region += usize::from(op.opens_region());
            depth_in_dead_region -= usize::from(matches!(op, Op::End(_)));
            continue;
        }
        let mut copy = rewriter.import(value);
        let out = &mut rewriter.out;
        match (op, &mut copy) {
            (_, Op::Return(list)) => out.retain(list, |index| results[index]),
            (_, Op::Loop(list)) => out.retain(list, |index| slot(value, index).is_some()),
            (Op::Continue(start, _), Op::Continue(_, list)) => {
                out.retain(list, |index| slot(start, index).is_some())
            }
            (Op::Break(start, _), Op::Break(_, list)) => {
                out.retain(list, |index| slot(ends[&start], index).is_some())
            }
            (_, Op::Call(callee, _)) => *callee = callees[callee].id,
            (Op::Result { of, .. }, Op::Result { index, .. }) => {
                *index = match function.op(of) {
                    Op::Call(callee, _) => callees[&callee].slots[*index as usize],
                    _ => slot(of, *index as usize).expect("a live result has a slot") as u32,
                };
            }
            _ => {}
        }
        rewriter.replace_verbatim(value, copy);
    }
    let types = function.results.iter().zip(results).filter(|(_, wanted)| **wanted).map(|(&ty, _)| ty);
    rewriter.out.into_function(types.collect())
}
