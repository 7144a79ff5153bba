//! Picks forward or reverse mode, by an estimate of the operations that each would take.

use lanework_ir::{Op, PrimaryMap, SecondaryMap, Value};

use crate::activity::Activity;
use crate::normal::{PartForm, PartId, PartTable};
use crate::slopes::for_each_source;
use crate::sums::only_adds;

/// The way in which derivatives are carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// From the inputs, for all of them at once.
    Forward,
    /// From each output in turn.
    Reverse,
}

/// What a direction of forward mode costs, where a row of reverse mode costs 1: it multiplies slopes together first.
const FORWARD_SHARE: f64 = 0.7;
/// How often a round is computed again from a checkpoint, with what keeping that costs.
const REPLAYS: f64 = 5.0;

/// It follows up to 64 inputs and outputs through the root, evenly spread, as bits.
pub fn cheaper_mode(parts: &PartTable, activity: &Activity, of: &[usize], by: &[usize]) -> Mode {
    // A rule for reverse mode need not be linear, as one that clips a gradient.
    if parts.ids().any(|id| matches!(parts[id].shape, PartForm::Ruled { rules, .. } if rules.reverse.is_some() && rules.forward.is_none())) {
        return Mode::Reverse;
    }
    let (code, returned) = (parts.code(parts.root()), parts.returned(parts.root()));
    let sample = |values: Vec<Value>| -> (SecondaryMap<Value, u64>, f64) {
        let (mut bits, step) = (code.table(0), values.len().div_ceil(64).max(1));
        values.iter().step_by(step).enumerate().for_each(|(bit, &value)| bits[value] |= 1 << bit);
        (bits, step as f64)
    };
    let sources = |value, visit: &mut dyn FnMut(Value)| match code.op(value) {
        Op::Result { of, .. } => visit(of),
        Op::Call(..) => code.for_each_operand(value, visit),
        _ => for_each_source(code, value, |_, source| visit(source)),
    };
    let uses_memory = |value| match PartId::called_by(code, value) {
        Some(callee) => !parts[callee].facts.reads.is_empty() || !parts[callee].facts.writes.is_empty(),
        None => {
            code.op(value).address().is_some_and(|at| parts[parts.root()].facts.owns.contains(&at.memory))
        }
    };
    let (mut columns, column_weight) = sample(by.iter().copied().map(Value::new).collect());
    let (mut rows, row_weight) = sample(of.iter().map(|&position| returned[position]).collect());
    let [all_columns, all_rows] = [&columns, &rows].map(|bits| bits.values().fold(0, |all, bits| all | bits));
    let mut uses = code.table(0u32);
    for value in code.values() {
        columns[value] |= if uses_memory(value) { all_columns } else { 0 };
        sources(value, &mut |source| {
            columns[value] |= columns[source];
            uses[source] += 1;
        });
    }
    // Forward mode gives a value that has one use no tangents, so a long sum costs only those of its terms.
    let has_tangents = |value| uses[value] > 1 || matches!(code.op(value), Op::Param(_) | Op::Result { .. });
    let directions = |value: Value| column_weight * f64::from(columns[value].count_ones());
    let mut sparing = 0f64;
    let (reverse_sizes, mut forward, mut reverse) = (reverse_sizes(parts, activity), 0.0, 0.0);
    for value in code.values().rev() {
        rows[value] |= if uses_memory(value) { all_rows } else { 0 };
        sources(value, &mut |source| rows[source] |= rows[value]);
        let (ahead, back) = match (code.op(value), PartId::called_by(code, value)) {
            _ if columns[value] == 0 || rows[value] == 0 => continue,
            (Op::Param(_) | Op::Result { .. }, _) => continue,
            (_, Some(callee)) => (parts[callee].facts.size, reverse_sizes[callee]),
            (_, None) => (1.0, 1.0),
        };
        forward += ahead * directions(value);
        sparing +=
            if PartId::called_by(code, value).is_some() { ahead * directions(value) } else { 0.0 } + back;
        sources(value, &mut |source| sparing += if has_tangents(source) { directions(source) } else { 0.0 });
        reverse += back * row_weight * f64::from(rows[value].count_ones());
    }
    if sparing.min(FORWARD_SHARE * forward) < reverse { Mode::Forward } else { Mode::Reverse }
}

fn reverse_sizes(parts: &PartTable, activity: &Activity) -> PrimaryMap<PartId, f64> {
    let (mut sizes, varied) = (PrimaryMap::new(), activity.ever_varied());
    for id in parts.ids() {
        let (callees, facts) = (parts.callees(id), &parts[id].facts);
        let extra: f64 = callees.iter().map(|&callee| sizes[callee] - parts[callee].facts.size).sum();
        let replays = match parts[id].shape {
            PartForm::Straight { .. } | PartForm::Ruled { .. } => 0.0,
            PartForm::Unit { .. } | PartForm::Guarded(_) => 0.25,
            PartForm::While { body, .. } => {
                let own = if varied.get(&id).is_none_or(|state| only_adds(parts, body, state)) {
                    0.25
                } else {
                    REPLAYS
                };
                sizes.push(facts.size * (1.0 + own) + extra * PartTable::ROUNDS);
                continue;
            }
        };
        sizes.push(facts.size * (1.0 + replays) + extra);
    }
    sizes
}
