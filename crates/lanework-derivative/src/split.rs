//! Cuts the reverse mode of a unit where it falls apart.
//!
//! The cotangent of one factor of a product needs only the other factor, and joins other sums than that of the other.
//! As calls of their own, each can run on the thread that adds it up, and need not wait in memory.

use lanework_ir::{Function, Op, Unary, Value};

/// More pieces than this are the components of one vector.
const MOST_PIECES: usize = 4;

/// The positions of the results, in groups that share no work, and none of the first `arguments` parameters.
pub fn independent_results(code: &Function, arguments: usize) -> Vec<Vec<usize>> {
    let returned = code.listed(Value::new(code.len() - 1));
    let whole = vec![Vec::from_iter(0..returned.len())];
    if !code.ops().rev().skip(1).all(|op| op.is_pure() || matches!(op, Op::Param(_))) {
        return whole;
    }
    // Each value leads to the earliest of its group. What is free to repeat is in none.
    let mut leaders = code.table(None::<Value>);
    let leader = |leaders: &mut lanework_ir::SecondaryMap<Value, Option<Value>>, mut value: Value| loop {
        let next = leaders[value]?;
        if next == value {
            return Some(value);
        }
        (leaders[value], value) = (leaders[next], next);
    };
    for value in code.values().take(code.len() - 1) {
        leaders[value] = match code.op(value) {
            Op::Param(index) => Some(value).filter(|_| (index as usize) < arguments),
            Op::Const(_) => None,
            Op::Unary(Unary::Neg, a) => leaders[a],
            _ => Some(value),
        };
        code.for_each_operand(value, |operand| {
            if let (Some(a), Some(b)) = (leader(&mut leaders, operand), leader(&mut leaders, value)) {
                leaders[a.max(b)] = Some(a.min(b));
            }
        });
    }
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (position, &result) in returned.iter().enumerate() {
        let argument = leader(&mut leaders, result).filter(|leader| leader.index() < arguments);
        groups.entry(argument).or_default().push(position);
    }
    if (2..=MOST_PIECES).contains(&groups.len()) { groups.into_values().collect() } else { whole }
}
