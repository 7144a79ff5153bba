//! Decides which earlier values some code is handed, and which it computes again.

use lanework_ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Step, StepGraph};
use super::flow::{Network, SINK, SOURCE, UNLIMITED};

/// The steps to run again that give all of `needed` at the least cost, where `keeping` is that of being handed a value
/// and `running` that of a step. They have at most `allowance` instructions.
///
/// This is a minimum cut. On the source's side, a value's node means that it is needed, and a step's that it runs,
/// which makes its operands needed.
pub(super) fn steps_to_repeat(
    body: &StepGraph,
    needed: impl Iterator<Item = Value>,
    mut allowance: u32,
    keeping: impl Fn(Value) -> u64,
    running: impl Fn(Step) -> u64,
) -> FxHashSet<Step> {
    let mut cone = Cone { nodes: SINK + 1, ..Cone::default() };
    needed.for_each(|value| cone.need(SOURCE, value));
    let mut next = 0;
    while let Some(&(value, node)) = cone.values.get(next) {
        next += 1;
        let (step, price) = (body.maker(value), keeping(value));
        let facts = &body.steps[step];
        let can_pay = running(step) < price * body.defined(step).len() as u64;
        if facts.can_repeat && can_pay && !cone.steps.contains_key(&step) && facts.length() <= allowance {
            allowance -= facts.length();
            let run = cone.add_node();
            cone.steps.insert(step, run);
            cone.network.connect(run, SINK, running(step));
            body.operands(step).iter().for_each(|&operand| cone.need(run, operand));
        }
        cone.network.connect(node, cone.steps.get(&step).copied().unwrap_or(SINK), price);
    }
    let side = cone.network.source_side();
    cone.steps.into_iter().filter(|&(_, node)| side[node]).map(|(step, _)| step).collect()
}

/// The values and steps that have been looked at, with their nodes.
#[derive(Default)]
struct Cone {
    network: Network,
    nodes: usize,
    values: Vec<(Value, usize)>,
    value_nodes: FxHashMap<Value, usize>,
    steps: FxHashMap<Step, usize>,
}

impl Cone {
    fn add_node(&mut self) -> usize {
        self.nodes += 1;
        self.nodes - 1
    }

    fn need(&mut self, user: usize, value: Value) {
        let node = *self.value_nodes.entry(value).or_insert(self.nodes);
        if node == self.nodes {
            self.add_node();
            self.values.push((value, node));
        }
        self.network.connect(user, node, UNLIMITED);
    }
}
