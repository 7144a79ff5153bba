//! How long each value needs its register.

use lanework_ir::{Function, Op, PackedOption, PrimaryMap, SecondaryMap, Unary, Value};

/// `value` without a negation that a fused multiply-add can absorb, and whether there was one.
pub(super) fn without_sign(function: &Function, value: Value) -> (Value, bool) {
    match function.op(value) {
        Op::Unary(Unary::Neg, inner) => (inner, true),
        _ => (value, false),
    }
}

pub(super) struct Liveness {
    ends: PrimaryMap<Value, Value>,
    used: SecondaryMap<Value, bool>,
    /// For each instruction, the first value that dies there; `next_dying` chains the others.
    first_dying: SecondaryMap<Value, PackedOption<Value>>,
    next_dying: PrimaryMap<Value, PackedOption<Value>>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let ends = function.region_ends();
        let (last_uses, used) = last_uses(function, &ends);
        let mut first_dying = function.table(PackedOption::default());
        let chain = |(value, &last): (Value, _)| std::mem::replace(&mut first_dying[last], value.into());
        let next_dying = last_uses.iter().map(chain).collect();
        Self { ends, used, first_dying, next_dying }
    }

    pub fn end_of(&self, region: Value) -> Value {
        self.ends[region]
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.used[value]
    }

    /// The values that are not needed after `instruction`.
    pub fn dying_at(&self, instruction: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first_dying[instruction].expand(), |&value| {
            self.next_dying[value].expand()
        })
    }
}

fn last_uses(
    function: &Function,
    ends: &PrimaryMap<Value, Value>,
) -> (PrimaryMap<Value, Value>, SecondaryMap<Value, bool>) {
    let mut last: PrimaryMap<Value, Value> = function.values().collect();
    let mut used = function.table(false);
    let mut loops: Vec<Value> = Vec::new();
    for value in function.values() {
        let mut note = |operand: Value| {
            // Every round of a loop needs a value from outside it.
            let crossed = loops.get(loops.partition_point(|&region| region < operand));
            let until = crossed.map_or(value, |&region| ends[region]);
            last[operand] = last[operand].max(until);
            used[operand] = true;
        };
        match function.op(value) {
            Op::Fma(a, b, c) => [a, b, c].into_iter().for_each(|x| note(without_sign(function, x).0)),
            _ => function.for_each_operand(value, note),
        }
        match function.op(value) {
            Op::Loop(_) => loops.push(value),
            Op::End(region) => _ = loops.pop_if(|innermost| *innermost == region),
            // Any `Continue` writes a loop's current values.
            Op::Result { of, .. } if function.op(of).opens_region() => last[value] = ends[of],
            _ => {}
        }
    }
    (last, used)
}
