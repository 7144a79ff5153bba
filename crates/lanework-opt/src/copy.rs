//! Copies instructions into a new function as they are, for passes that only drop or move them.

use lanework_ir::{Function, Op, Value};

/// Stands in a map for an instruction that has no copy.
pub(crate) const MISSING: Value = Value::new(u32::MAX as usize);

/// The first map of a copy: the parameters are there already.
pub(crate) fn parameter_map(source: &Function) -> Vec<Value> {
    let mut map: Vec<_> = source.values().take(source.params.len()).collect();
    map.resize(source.len(), MISSING);
    map
}

pub(crate) struct Copier<'a> {
    source: &'a Function,
    pub target: Function,
    map: Vec<Value>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Function) -> Self {
        let mut target = Function::new(source.name.clone(), &source.params);
        target.results.clone_from(&source.results);
        Self { source, target, map: parameter_map(source) }
    }

    /// Copies `value` as `op`, with the entries of its list that `keep` accepts.
    pub fn copy_as(&mut self, value: Value, mut op: Op, keep: impl Fn(usize) -> bool) {
        let Self { source, target, map } = self;
        if matches!(op, Op::Param(_)) {
            return;
        }
        op.for_each_fixed_operand(|operand| *operand = map[operand.index()]);
        if let Some(anchor) = op.anchor_mut() {
            *anchor = map[anchor.index()];
        }
        if let Some(list) = op.list_mut() {
            let kept = source.list(*list).iter().enumerate().filter(|&(index, _)| keep(index));
            *list = target.push_list(kept.map(|(_, operand)| map[operand.index()]));
        }
        map[value.index()] = target.push(op, source.try_ty(value), source.site(value));
    }
}

/// The function with its instructions in another order.
pub(crate) fn reorder(source: &Function, order: impl IntoIterator<Item = Value>) -> Function {
    let mut copier = Copier::new(source);
    order.into_iter().for_each(|value| copier.copy_as(value, source.op(value), |_| true));
    copier.target
}
