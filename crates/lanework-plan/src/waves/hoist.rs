//! Moves out of a call what depends on only some of its arguments, where many calls have those in common.

use std::hash::BuildHasher;

use lanework_ir::{Builder, Function, Module, Op, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::graph::{Graph, Library, Operand, Rewrite, Role};
use super::lists::Lists;
use super::work::Work;

/// Calls that must share the arguments, on average.
const SHARING: usize = 4;
/// Passing a value through shared memory costs as much as this many instructions.
const PASSING: f64 = 5.0;
/// Sets of parameters that are looked at in one function.
const TRIED: usize = 256;

/// A set of parameters. The highest bit marks what cannot move.
type Params = u128;
const PINNED: Params = 1 << 127;

/// A function cut into early parts, and the rest, which takes their results after its own parameters.
struct Split {
    /// The action of each early part, and its parameters.
    parts: Vec<(u32, Params)>,
    rest: u32,
    /// The parameters that the rest still needs.
    kept: Params,
}

fn members(set: Params) -> impl Iterator<Item = usize> {
    (0..127).filter(move |index| set >> index & 1 == 1)
}

/// The parameters that each instruction depends on.
fn dependencies(function: &Function) -> Vec<Params> {
    let (mut sets, mut depth) = (Vec::with_capacity(function.len()), 0);
    for value in function.values() {
        let op = function.op(value);
        depth += i32::from(op.opens_region()) - i32::from(matches!(op, Op::End(_)));
        let mut set = match op {
            Op::Param(index) => 1 << index,
            Op::Const(_) => 0,
            _ if op.is_pure() && depth == 0 => 0,
            _ => PINNED,
        };
        function.for_each_operand(value, |operand| set |= sets[operand.index()]);
        sets.push(set);
    }
    sets
}

/// The largest sets of parameters whose arguments the calls share.
fn shared_sets(graph: &Graph, calls: &[u32], sets: &[Params]) -> Vec<Params> {
    let is_shared = |&set: &Params| {
        let indices: Vec<_> = members(set).collect();
        let mut seen = FxHashSet::default();
        calls.iter().all(|&call| {
            let operands = graph.operands(call as usize);
            seen.insert(
                indices.iter().fold(0, |key: u64, &index| FxBuildHasher.hash_one((key, operands[index]))),
            );
            seen.len() * SHARING <= calls.len()
        })
    };
    let mut distinct: Vec<_> = sets.iter().copied().filter(|set| set & PINNED == 0 && *set != 0).collect();
    distinct.sort_unstable_by_key(|set| (set.count_ones(), *set));
    distinct.dedup();
    let (mut shared, mut unshared) = (Vec::<Params>::new(), Vec::<Params>::new());
    for set in distinct {
        if unshared.iter().any(|part| part & !set == 0) || shared.len() + unshared.len() == TRIED {
            continue;
        } else if is_shared(&set) {
            shared.push(set);
        } else {
            unshared.push(set);
        }
    }
    shared
        .iter()
        .copied()
        .filter(|&set| shared.iter().all(|&other| other == set || set & !other != 0))
        .collect()
}

/// A function of the `inputs` of `source` that has the instructions that `keeps` picks.
fn extract(source: &Function, inputs: &[Value], keeps: impl Fn(Value) -> bool) -> (Builder, Vec<Value>) {
    let params: Vec<_> = inputs.iter().map(|&input| source.ty(input)).collect();
    let mut builder = Builder::new(source.name.clone(), &params);
    let mut renamed = vec![Value::new(0); source.len()];
    inputs.iter().enumerate().for_each(|(index, input)| renamed[input.index()] = Value::new(index));
    for value in source.values().skip(source.params.len()).filter(|&value| keeps(value)) {
        let op = builder.import(source, value, |operand| renamed[operand.index()]);
        builder.site = source.site(value);
        renamed[value.index()] = builder.push(op, source.try_ty(value));
    }
    (builder, renamed)
}

fn split(
    graph: &Graph,
    calls: &[u32],
    action: usize,
    library: &mut Library,
    module: &Module,
) -> Option<Split> {
    let (function, has_effect) =
        (library.actions[action].function.clone(), library.actions[action].has_effect);
    let sets = dependencies(&function);
    let (mut moved, mut passed, mut parts) = (vec![false; function.len()], Vec::new(), Vec::new());
    let used_by_rest = |is_early: &dyn Fn(Value) -> bool| {
        let mut used = vec![false; function.len()];
        for value in function.values().filter(|&value| !is_early(value)) {
            function.for_each_operand(value, |operand| used[operand.index()] = true);
        }
        used
    };
    for set in shared_sets(graph, calls, &sets) {
        let is_inside = |value: Value| sets[value.index()] & !set == 0;
        let is_early = |value: Value| {
            is_inside(value) && sets[value.index()] != 0 && value.index() >= function.params.len()
        };
        let used = used_by_rest(&|value| is_early(value) || moved[value.index()]);
        let is_result = |&value: &Value| is_early(value) && used[value.index()] && !passed.contains(&value);
        let results: Vec<_> = function.values().filter(is_result).collect();
        let (builder, renamed) =
            extract(&function, &members(set).map(Value::new).collect::<Vec<_>>(), is_inside);
        let part = builder.finish(&results.iter().map(|result| renamed[result.index()]).collect::<Vec<_>>());
        let more_values = results.len() as f64 - members(set).filter(|&param| !used[param]).count() as f64;
        if Work::of(&part, module).0.total() >= PASSING * (more_values.max(0.0) + 3.0) {
            function.values().for_each(|value| moved[value.index()] |= is_early(value));
            passed.extend(results);
            parts.push((library.add(part, Role::Plain, false, module), set));
        }
    }
    parts.first()?;
    let used = used_by_rest(&|value| moved[value.index()]);
    let kept: Params = (0..function.params.len()).filter(|&param| used[param]).map(|param| 1 << param).sum();
    let inputs: Vec<_> = members(kept).map(Value::new).chain(passed).collect();
    let rest =
        extract(&function, &inputs, |value| !moved[value.index()]).0.into_function(function.results.clone());
    Some(Split { parts, rest: library.add(rest, Role::Plain, has_effect, module), kept })
}

pub(super) fn hoist(graph: Graph, library: &mut Library, module: &Module) -> Graph {
    let count = library.actions.len();
    let calls = Lists::gather(count, || graph.nodes().map(|node| (graph.action_index(node) as usize, node)));
    let split_action = |action: usize| {
        let own = &library.actions[action];
        let may_pay = calls[action].len() >= 2 * SHARING && own.work.total() > 3.0 * PASSING;
        let can_move = own.role == Role::Plain && own.function.params.len() < 128;
        (may_pay && can_move).then(|| split(&graph, &calls[action], action, library, module)).flatten()
    };
    let splits: Vec<_> = (0..count).map(split_action).collect();
    if splits.iter().all(Option::is_none) {
        return graph;
    }
    let mut copy = Rewrite::new(&graph);
    let mut made = FxHashMap::default();
    for node in graph.nodes() {
        let Some(split) = &splits[graph.action_index(node) as usize] else {
            copy.keep(node, library);
            continue;
        };
        copy.read(node, library);
        let all = std::mem::take(&mut copy.operands);
        let pick = |set: Params| members(set).map(|index| all[index]).collect::<Vec<_>>();
        copy.operands = pick(split.kept);
        for &(part, set) in &split.parts {
            let results =
                made.entry((part, pick(set))).or_insert_with(|| copy.new.push(library, part, &pick(set)));
            copy.operands.extend(results.clone().map(Operand::of));
        }
        copy.replace(node, split.rest, library);
    }
    copy.new.pruned(library)
}
