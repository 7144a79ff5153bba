//! What a kernel's code does to its buffers, as far as poison needs to know.

use lanework_ir::{Binary, Compare, Module, Op, Unary};

/// What a kernel does to one memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effect {
    pub reads: bool,
    /// Each thread stores to the element that its position picks, unless that is out of range.
    pub fills: bool,
}

/// The effect on each memory, and whether anything is printed.
pub(super) fn effects(module: &Module) -> (Vec<Effect>, bool) {
    let (mut effects, mut prints) = (vec![Effect::default(); module.memories.len()], false);
    for op in module.functions.iter().flat_map(|function| function.values().map(|value| function.op(value))) {
        match op {
            Op::Load(at) | Op::Atomic(_, at, _) | Op::CompareExchange(at, ..) => {
                effects[at.memory.index()].reads = true
            }
            Op::Print(..) => prints = true,
            _ => {}
        }
    }
    find_fills(module, &mut effects);
    (effects, prints)
}

fn find_fills(module: &Module, effects: &mut [Effect]) {
    let entry = module.entry();
    // Values made only of the launch's shape and the buffers' lengths, as in `if i < out.len()`.
    let mut positional = vec![false; entry.len()];
    // The outermost open region that some threads may skip for any other reason.
    let mut doubtful = None;
    // For each open region, whether it is an `if` on such a value. A return there is for threads out of range.
    let mut is_guard = Vec::new();
    for value in entry.values() {
        let op = entry.op(value);
        if op.opens_region() {
            is_guard.push(matches!(op, Op::If(condition) if positional[condition.index()]));
        } else if matches!(op, Op::End(_)) {
            is_guard.pop();
        }
        let in_guard = is_guard.last() == Some(&true);
        match op {
            Op::If(_) | Op::Return(_) if in_guard => {}
            Op::If(_) | Op::Loop(_) => doubtful = doubtful.or(Some(value)),
            Op::End(opener) if doubtful == Some(opener) => doubtful = None,
            Op::Return(_) if doubtful.is_some() => return,
            Op::Break(region, _) if doubtful.is_some_and(|doubtful| region < doubtful) => return,
            Op::Store(at, _) => {
                effects[at.memory.index()].fills |= doubtful.is_none() && positional[at.index.index()]
            }
            _ => {}
        }
        let mut is_positional = match op {
            Op::Special(_) | Op::Length(_) | Op::Cast(_) | Op::Unary(Unary::Not, _) => true,
            Op::Binary(operator, ..) => {
                matches!(operator, Binary::Add | Binary::Mul | Binary::Min | Binary::And | Binary::Or)
            }
            Op::Compare(operator, ..) => !matches!(operator, Compare::Eq | Compare::Ne),
            _ => false,
        };
        entry.for_each_operand(value, |operand| is_positional &= positional[operand.index()]);
        positional[value.index()] = is_positional;
    }
}
