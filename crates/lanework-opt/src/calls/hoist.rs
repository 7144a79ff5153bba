//! Moves out of a call what depends on only some of its arguments, where many calls have those in common.

use std::hash::BuildHasher;

use lanework_ir::{Function, FunctionId, Module, Op, Rewriter, SecondaryMap, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Calls that must share the arguments, on average.
const SHARING: usize = 4;
/// What it costs to have a call at all, in values passed.
const CALL: f64 = 3.0;
/// Sets of parameters that are looked at in one function.
const TRIED: usize = 256;

/// A set of parameters. The highest bit marks what cannot move.
type Params = u128;
const MOST_PARAMS: usize = 127;
const PINNED: Params = 1 << MOST_PARAMS;

/// A function cut into early parts, and the rest, which takes their results after its own parameters.
struct Split {
    /// Each early part, and its parameters.
    parts: Vec<(FunctionId, Params)>,
    rest: FunctionId,
    /// The parameters that the rest still needs.
    kept: Params,
}

/// Splits the entry's callees, so that the work that many calls have in common is done once. `weigh` gives what a
/// function's work costs, in units of passing one value from call to call.
pub fn hoist_from_calls(module: &mut Module, weigh: impl Fn(&Function, &Module) -> f64) {
    let Some(entry) = module.functions.pop() else { return };
    let mut calls = vec![Vec::new(); module.functions.len()];
    for value in entry.values() {
        if let Op::Call(callee, arguments) = entry.op(value) {
            calls[callee.index()].push(entry.list(arguments));
        }
    }
    let splits: FxHashMap<_, _> = (module.function_ids().zip(calls))
        .filter_map(|(callee, calls)| Some((callee, split(module, callee, &calls, &weigh)?)))
        .collect();
    let entry = if splits.is_empty() { entry } else { with_split_calls(&entry, module, &splits) };
    module.add_function(entry);
}

fn with_split_calls(entry: &Function, module: &Module, splits: &FxHashMap<FunctionId, Split>) -> Function {
    let (mut rewriter, mut made) = (Rewriter::new(entry), FxHashMap::default());
    for value in rewriter.body() {
        match entry.op(value) {
            // The results of a part that ran inside a region would not reach the calls after it.
            Op::Call(callee, list)
                if let Some(split) =
                    splits.get(&callee).filter(|_| rewriter.out.open_regions().is_empty()) =>
            {
                let (all, out) = (rewriter.get_list(list), &mut rewriter.out);
                let pick = |set: Params| members(set).map(|index| all[index]).collect::<Vec<_>>();
                let mut arguments = pick(split.kept);
                out.site = entry.site(value);
                for &(part, set) in &split.parts {
                    let call = |(_, shared): &(_, Vec<_>)| out.call(part, shared, &module[part].results);
                    arguments.extend(&*made.entry((part, pick(set))).or_insert_with_key(call));
                }
                let call = out.push_listed(&arguments, |list| Op::Call(split.rest, list));
                rewriter.set(value, call);
            }
            _ => rewriter.copy(value),
        }
    }
    rewriter.finish()
}

fn members(set: Params) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// The parameters that each instruction depends on.
fn dependencies(function: &Function) -> SecondaryMap<Value, Params> {
    let (mut sets, mut depth) = (function.table(0), 0);
    for value in function.values() {
        let op = function.op(value);
        depth += i32::from(op.opens_region()) - i32::from(matches!(op, Op::End(_)));
        let mut set = match op {
            Op::Param(index) => 1 << index,
            Op::Const(_) => 0,
            _ if op.is_pure() && depth == 0 => 0,
            _ => PINNED,
        };
        function.for_each_operand(value, |operand| set |= sets[operand]);
        sets[value] = set;
    }
    sets
}

/// The largest of `sets` whose arguments the calls share.
fn shared_sets(calls: &[&[Value]], sets: impl Iterator<Item = Params>) -> Vec<Params> {
    let is_shared = |set: Params| {
        let indices: Vec<_> = members(set).collect();
        let mut seen = FxHashSet::default();
        calls.iter().all(|arguments| {
            seen.insert(
                indices.iter().fold(0, |key, &index| FxBuildHasher.hash_one((key, arguments[index]))),
            );
            seen.len() * SHARING <= calls.len()
        })
    };
    let mut distinct: Vec<_> = sets.filter(|&set| set & PINNED == 0 && set != 0).collect();
    distinct.sort_unstable_by_key(|set| (set.count_ones(), *set));
    distinct.dedup();
    let (mut shared, mut unshared) = (Vec::<Params>::new(), Vec::<Params>::new());
    for set in distinct {
        if unshared.iter().any(|part| part & !set == 0) || shared.len() + unshared.len() == TRIED {
            continue;
        } else if is_shared(set) {
            shared.push(set);
        } else {
            unshared.push(set);
        }
    }
    let is_largest = |&set: &Params| shared.iter().all(|&other| other == set || set & !other != 0);
    shared.iter().copied().filter(is_largest).collect()
}

/// Starts a function of the `inputs` of `source` that has the instructions that `keeps` picks.
fn extract<'a>(source: &'a Function, inputs: &[Value], keeps: impl Fn(Value) -> bool) -> Rewriter<'a> {
    let mut rewriter = Rewriter::extracting(source, inputs);
    rewriter.body().filter(|&value| keeps(value)).for_each(|value| rewriter.copy(value));
    rewriter
}

/// Adds the parts of a callee to the module, if any pays, given the arguments of each call.
fn split(
    module: &mut Module,
    callee: FunctionId,
    calls: &[&[Value]],
    weigh: impl Fn(&Function, &Module) -> f64,
) -> Option<Split> {
    let function = &module[callee];
    if calls.len() < 2 * SHARING || function.params.len() > MOST_PARAMS || weigh(function, module) <= CALL {
        return None;
    }
    let sets = dependencies(function);
    let (mut moved, mut passed, mut parts) = (function.table(false), Vec::new(), Vec::new());
    let used_by_rest = |is_early: &dyn Fn(Value) -> bool| {
        let mut used = function.table(false);
        for value in function.values().filter(|&value| !is_early(value)) {
            function.for_each_operand(value, |operand| used[operand] = true);
        }
        used
    };
    for set in shared_sets(calls, sets.values().copied()) {
        let is_inside = |value: Value| sets[value] & !set == 0;
        let is_early =
            |value: Value| is_inside(value) && sets[value] != 0 && value.index() >= function.params.len();
        let used = used_by_rest(&|value| is_early(value) || moved[value]);
        let is_result = |&value: &Value| is_early(value) && used[value] && !passed.contains(&value);
        let results: Vec<_> = function.values().filter(is_result).collect();
        let inputs: Vec<_> = members(set).map(Value::new).collect();
        let part = extract(function, &inputs, is_inside).finish_with(&results);
        let more_values = results.len().saturating_sub(inputs.iter().filter(|&&input| !used[input]).count());
        if weigh(&part, module) >= more_values as f64 + CALL {
            function.values().for_each(|value| moved[value] |= is_early(value));
            passed.extend(results);
            parts.push((part, set));
        }
    }
    parts.first()?;
    let used = used_by_rest(&|value| moved[value]);
    let kept: Params =
        function.parameters().filter(|&param| used[param]).map(|param| 1 << param.index()).sum();
    let inputs: Vec<_> = members(kept).map(Value::new).chain(passed).collect();
    let rest = extract(function, &inputs, |value| !moved[value]).finish();
    let parts = parts.into_iter().map(|(part, set)| (module.add_function(part), set)).collect();
    Some(Split { parts, rest: module.add_function(rest), kept })
}
