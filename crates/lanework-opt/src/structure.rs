//! The regions of a function, and the jumps to each.

use lanework_ir::{Function, Op, PackedOption, PrimaryMap, Value};
use rustc_hash::FxHashMap;

/// A `Block`, `If` or `Loop`.
pub(crate) struct Region {
    /// The `Else` of an `If`.
    pub otherwise: Option<Value>,
    pub end: Value,
    pub breaks: Vec<Value>,
    pub continues: Vec<Value>,
}

impl Region {
    /// If all its `Break`s stand in one arm, whether that is the first of an `If`.
    pub fn only_arm_left(&self) -> Option<bool> {
        let in_first_arm = |jump: Option<&Value>| jump.map(|&jump| Some(jump) < self.otherwise);
        in_first_arm(self.breaks.first()).filter(|&first| in_first_arm(self.breaks.last()) == Some(first))
    }
}

/// Indexed by the instruction that opens a region.
pub(crate) struct Structure {
    parents: PrimaryMap<Value, PackedOption<Value>>,
    regions: FxHashMap<Value, Region>,
}

impl Structure {
    pub fn of(function: &Function) -> Self {
        let mut parents = PrimaryMap::with_capacity(function.len());
        let mut regions = FxHashMap::default();
        let mut open = Vec::new();
        for value in function.values() {
            parents.push(open.last().copied().into());
            let op = function.op(value);
            if op.opens_region() {
                open.push(value);
                regions
                    .insert(value, Region { otherwise: None, end: value, breaks: vec![], continues: vec![] });
            } else if let Op::Else(start) | Op::End(start) | Op::Break(start, _) | Op::Continue(start, _) = op
            {
                let region = regions.get_mut(&start).expect("an anchor opens a region");
                match op {
                    Op::Else(_) => region.otherwise = Some(value),
                    Op::Break(..) => region.breaks.push(value),
                    Op::Continue(..) => region.continues.push(value),
                    _ => {
                        region.end = value;
                        open.pop();
                    }
                }
            }
        }
        Self { parents, regions }
    }

    /// The innermost region around an instruction. An `Else` and an `End` lie inside their own region.
    pub fn parent(&self, value: Value) -> Option<Value> {
        self.parents[value].expand()
    }
}

impl std::ops::Index<Value> for Structure {
    type Output = Region;

    fn index(&self, start: Value) -> &Region {
        &self.regions[&start]
    }
}
