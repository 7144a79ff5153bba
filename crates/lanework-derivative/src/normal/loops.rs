//! The ways out of a loop.

use std::ops::Range;

use lanework_ir::{Function, Op, PrimaryMap, Type, Value};

/// Where a jump goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JumpDestination {
    /// Past the end of a region.
    After(Value),
    /// To the next round of a loop.
    Again(Value),
    Caller,
}

impl JumpDestination {
    pub fn of(op: Op) -> Option<Self> {
        match op {
            Op::Break(region, _) => Some(Self::After(region)),
            Op::Continue(region, _) => Some(Self::Again(region)),
            Op::Return(_) => Some(Self::Caller),
            _ => None,
        }
    }

    fn leaves(self, start: Value) -> bool {
        match self {
            Self::After(region) => region <= start,
            Self::Again(region) => region < start,
            Self::Caller => true,
        }
    }
}

/// A test with which every round begins, as in `for` and `while`.
pub struct Head {
    /// The pure instructions before the `If`.
    pub code: Vec<Value>,
    pub branch: Value,
    pub condition: Value,
    /// Whether the loop goes on in the first arm.
    pub stays_if: bool,
    /// The jump that is all of the other arm.
    pub exit: Value,
}

impl Head {
    fn of(code: &Function, end: &PrimaryMap<Value, Value>, start: Value, body: Range<usize>) -> Option<Self> {
        let mut values = body.map(Value::new).filter(|&value| code.op(value) != Op::Block);
        let pure: Vec<_> = values.clone().take_while(|&value| code.op(value).is_pure()).collect();
        let branch = values.nth(pure.len())?;
        let Op::If(condition) = code.op(branch) else { return None };
        let mut arms = (branch.index() + 1..end[branch].index()).map(Value::new);
        let mut arms = arms.by_ref().filter(|&value| code.constant(value).is_none());
        let leaves = |&jump: &Value| JumpDestination::of(code.op(jump)).is_some_and(|to| to.leaves(start));
        let first = arms.next().filter(leaves);
        let last = arms.next_back().filter(leaves);
        let last = last.filter(|_| arms.next_back().is_some_and(|it| code.op(it) == Op::Else(branch)));
        Some(Self { code: pure, branch, condition, stays_if: first.is_none(), exit: first.or(last)? })
    }
}

/// A loop as `while`. The jumps out of its middle leave their values in its state, and the number of their way, from 1.
pub struct LoopOutline {
    pub body: Range<usize>,
    pub head: Option<Head>,
    /// The loop's own values, then the number of the way if there are any, then those that only jumps need.
    pub state: Vec<Type>,
    /// For each destination, where in the state its values are.
    pub ways: Vec<(JumpDestination, Vec<usize>)>,
}

impl LoopOutline {
    pub fn of(code: &Function, ends: &PrimaryMap<Value, Value>, start: Value) -> Self {
        let body = start.index() + 1 + code.results_of(start).count()..ends[start].index();
        let head = Head::of(code, ends, start, body.clone());
        let own = code.listed(start).len();
        let mut state: Vec<_> = code.listed(start).iter().map(|&first| code.ty(first)).collect();
        let jumps =
            body.clone().map(Value::new).filter_map(|jump| Some((jump, JumpDestination::of(code.op(jump))?)));
        let jumps: Vec<_> = jumps.collect();

        // A variable keeps its place, so that a sum is still seen to be one.
        let mut places =
            rustc_hash::FxHashMap::from_iter(code.results_of(start).map(|(slot, value)| (value, slot)));
        for (jump, _) in jumps.iter().filter(|(_, to)| *to == JumpDestination::Again(start)) {
            code.listed(*jump)
                .iter()
                .enumerate()
                .for_each(|(slot, &next)| _ = places.entry(next).or_insert(slot));
        }
        let mut ways: Vec<(JumpDestination, Vec<usize>)> = Vec::new();
        for &(jump, to) in &jumps {
            let is_head = head.as_ref().is_some_and(|head| head.exit == jump);
            if is_head || !to.leaves(start) || ways.iter().any(|&(other, _)| other == to) {
                continue;
            }
            state.extend(ways.is_empty().then_some(Type::U32));
            let alike: Vec<_> =
                jumps.iter().filter(|(_, other)| *other == to).map(|it| code.listed(it.0)).collect();
            let mut is_taken = vec![false; own];
            let place = |(position, &value): (usize, &Value)| {
                let mut known = alike.iter().filter_map(|list| places.get(&list[position]).copied());
                known.find(|&slot| !std::mem::replace(&mut is_taken[slot], true)).unwrap_or_else(|| {
                    state.push(code.ty(value));
                    state.len() - 1
                })
            };
            ways.push((to, code.listed(jump).iter().enumerate().map(place).collect()));
        }
        Self { body, head, state, ways }
    }
}
