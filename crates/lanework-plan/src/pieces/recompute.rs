//! Decides which earlier values a piece loads, and which it computes again.

use std::ops::Range;

use lanework_ir::{Op, SecondaryMap, Space, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::FlatBody;
use super::flow::{Network, SINK, SOURCE, UNLIMITED};

/// The share of writing a value that each piece which reads it pays: most are read by more than one.
pub(super) const WRITING: f64 = 0.5;
/// The most instructions of earlier pieces that one piece looks at, and so the most that it repeats.
const MAX_REPEATED_SIZE: u64 = 4000;

pub(super) struct Piece {
    /// The steps that are first run here.
    pub own: Range<Value>,
    /// All that it runs, in order: earlier steps again, and then its own.
    pub steps: Vec<Value>,
    /// The earlier values that it reads from scratch memory, and its own that it writes there, in order.
    pub loads: Vec<Value>,
    pub stores: Vec<Value>,
}

impl Piece {
    /// Until later pieces have chosen, all that they use counts as stored.
    pub fn new(body: &FlatBody, own: Range<Value>, last_uses: &SecondaryMap<Value, Value>) -> Self {
        let mut needed = Vec::new();
        body.steps(own.clone()).for_each(|step| body.for_each_operand(step, |operand| needed.push(operand)));
        needed.extend(body.output_sources(own.clone()).map(|(_, source)| source));
        needed.retain(|&value| value < own.start);
        let (mut steps, loads) = choose(body, &needed);
        steps.extend(body.steps(own.clone()));
        let is_stored = |&step: &Value| last_uses[step] >= own.end && !is_always_at_hand(body, step);
        Self { stores: body.steps(own.clone()).filter(is_stored).collect(), own, steps, loads }
    }
}

/// Whether reading it anew is never dearer than reading a copy.
fn is_always_at_hand(body: &FlatBody, step: Value) -> bool {
    match body.function.op(step) {
        Op::Const(_) | Op::Param(_) | Op::Length(_) => true,
        Op::Load(at) => {
            body.shell[at.memory].space == Space::Argument && body.function.constant(at.index).is_some()
        }
        _ => false,
    }
}

/// The steps to run again and the values to load, that give all of `needed` at the least cost.
///
/// Each earlier step has two nodes. On the source's side of the cut, the first means that the step's value is
/// needed, and the second that the step is run, which makes its operands needed.
fn choose(body: &FlatBody, needed: &[Value]) -> (Vec<Value>, Vec<Value>) {
    let mut network = Network::default();
    let (mut steps, mut numbers) = (Vec::new(), FxHashMap::default());
    let mut node = |step: Value, steps: &mut Vec<Value>| {
        2 + 2 * *numbers.entry(step).or_insert_with(|| {
            steps.push(step);
            steps.len() - 1
        })
    };
    needed.iter().for_each(|&step| network.connect(SOURCE, node(step, &mut steps), UNLIMITED));
    let mut allowance = MAX_REPEATED_SIZE;
    let mut next = 0;
    while let Some(&step) = steps.get(next) {
        let (value, run) = (2 + 2 * next, 3 + 2 * next);
        let must_run = is_always_at_hand(body, step)
            || body.function.try_ty(step).is_none()
            || matches!(body.function.op(step), Op::Unary(Unary::Neg, _));
        let passing = || ((1.0 + WRITING) * body.transfer(step) as f64) as u64;
        network.connect(value, run, if must_run { UNLIMITED } else { passing() });
        if (must_run || allowance > 0) && body.can_repeat(step) {
            let is_input = matches!(body.function.op(step), Op::Param(_));
            allowance = allowance.saturating_sub(body.size(step));
            body.for_each_operand(step, |operand| network.connect(run, node(operand, &mut steps), UNLIMITED));
            network.connect(run, SINK, if is_input { body.transfer(step) } else { body.price(step) });
        } else {
            network.connect(run, SINK, UNLIMITED);
        }
        next += 1;
    }
    let side = network.source_side();
    let with = |wanted: [bool; 2]| {
        let chosen = steps.iter().zip(side[2..].chunks(2)).filter(|&(_, sides)| sides == wanted);
        let mut chosen: Vec<_> = chosen.map(|(&step, _)| step).collect();
        chosen.sort_unstable();
        chosen
    };
    (with([true, true]), with([true, false]))
}

/// Stores only what later pieces load, and drops the steps, the loads and the pieces that are then of no use.
pub(super) fn keep_what_is_needed(body: &FlatBody, pieces: &mut Vec<Piece>) {
    let mut loaded = body.function.table(false);
    for piece in pieces.iter_mut().rev() {
        piece.stores = body.steps(piece.own.clone()).filter(|&step| loaded[step]).collect();
        let mut needed: FxHashSet<_> = piece.stores.iter().copied().collect();
        needed.extend(body.output_sources(piece.own.clone()).map(|(_, source)| source));
        for &step in piece.steps.iter().rev() {
            if needed.contains(&step) || body.has_effect(step) {
                needed.insert(step);
                body.for_each_operand(step, |operand| needed.extend([operand]));
            }
        }
        piece.steps.retain(|step| needed.contains(step));
        piece.loads.retain(|value| needed.contains(value));
        piece.loads.iter().for_each(|&value| loaded[value] = true);
    }
    pieces.retain(|piece| !piece.steps.is_empty() || !body.outputs(piece.own.clone()).is_empty());
}
