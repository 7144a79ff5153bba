//! How long each value needs its register.

use lanework_ir::{Function, Op, Unary, Value};

const NEVER: u32 = u32::MAX;

/// `value` without a negation that a fused multiply-add can absorb, and whether there was one.
pub(super) fn without_sign(function: &Function, value: Value) -> (Value, bool) {
    match function.op(value) {
        Op::Unary(Unary::Neg, inner) => (inner, true),
        _ => (value, false),
    }
}

pub(super) struct Liveness {
    /// For each instruction that opens a region, its `End`.
    ends: Vec<u32>,
    used: Vec<bool>,
    /// For each instruction, the first value that dies there; `next_dying` chains the others.
    first_dying: Vec<u32>,
    next_dying: Vec<u32>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let mut ends = vec![NEVER; function.len()];
        for value in function.values() {
            if let Op::End(region) = function.op(value) {
                ends[region.index()] = value.index() as u32;
            }
        }
        let (last_uses, used) = last_uses(function, &ends);
        let mut first_dying = vec![NEVER; function.len()];
        let mut next_dying = last_uses;
        for (value, link) in next_dying.iter_mut().enumerate() {
            *link = std::mem::replace(&mut first_dying[*link as usize], value as u32);
        }
        Self { ends, used, first_dying, next_dying }
    }

    pub fn end_of(&self, region: Value) -> Value {
        Value::new(self.ends[region.index()] as usize)
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.used[value.index()]
    }

    /// The values that are not needed after `instruction`.
    pub fn dying_at(&self, instruction: Value) -> impl Iterator<Item = Value> {
        let link = |index: u32| (index != NEVER).then(|| Value::new(index as usize));
        std::iter::successors(link(self.first_dying[instruction.index()]), move |value| {
            link(self.next_dying[value.index()])
        })
    }
}

fn last_uses(function: &Function, ends: &[u32]) -> (Vec<u32>, Vec<bool>) {
    let mut last: Vec<u32> = (0..function.len() as u32).collect();
    let mut used = vec![false; function.len()];
    let mut loops: Vec<Value> = Vec::new();
    for value in function.values() {
        let mut note = |operand: Value| {
            // Every round of a loop needs a value from outside it.
            let crossed = loops.get(loops.partition_point(|&region| region < operand));
            let until = crossed.map_or(value.index() as u32, |region| ends[region.index()]);
            last[operand.index()] = last[operand.index()].max(until);
            used[operand.index()] = true;
        };
        match function.op(value) {
            Op::Fma(a, b, c) => [a, b, c].into_iter().for_each(|x| note(without_sign(function, x).0)),
            _ => function.for_each_operand(value, note),
        }
        match function.op(value) {
            Op::Loop(_) => loops.push(value),
            Op::End(region) => _ = loops.pop_if(|innermost| *innermost == region),
            // Any `Continue` writes a loop's current values.
            Op::Result { of, .. } if ends[of.index()] != NEVER => last[value.index()] = ends[of.index()],
            _ => {}
        }
    }
    (last, used)
}
