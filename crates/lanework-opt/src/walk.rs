//! What the passes share to walk a module and its functions.

use lanework_ir::{Function, Module, Rewriter, Value};

/// Replaces each function for which `pass` gives a new one, and says whether there was any.
pub(crate) fn each_function(
    module: &mut Module,
    pass: impl Fn(&Module, &Function) -> Option<Function>,
) -> bool {
    let mut changed = false;
    for id in module.function_ids() {
        if let Some(function) = pass(module, &module[id]) {
            module[id] = function;
            changed = true;
        }
    }
    changed
}

/// The function with its instructions in another order.
pub(crate) fn reorder(source: &Function, order: impl IntoIterator<Item = Value>) -> Function {
    let mut rewriter = Rewriter::new(source);
    order.into_iter().skip(source.params.len()).for_each(|value| rewriter.copy_verbatim(value));
    rewriter.finish()
}

/// The instructions from `first` up to, but without, `end`.
pub(crate) fn between(first: Value, end: Value) -> impl DoubleEndedIterator<Item = Value> {
    (first.index()..end.index()).map(Value::new)
}

pub(crate) fn after(value: Value) -> Value {
    Value::new(value.index() + 1)
}

pub(crate) fn before(value: Value) -> Value {
    Value::new(value.index() - 1)
}

/// The first instruction after `anchor` that is not one of its results.
pub(crate) fn after_results(function: &Function, anchor: Value) -> Value {
    after(function.results_of(anchor).last().map_or(anchor, |(_, result)| result))
}
