//! Drops a large function's repeated work before it is differentiated.
//!
//! The planner would find the mirror images in the function, as the two spins of an amplitude, but not in its reverse
//! sweep, which adds their terms in other orders.

use lanework_ir::{FloatMode, Function, FunctionId, Module, Op};

use crate::library::Differentiator;
use crate::normal::{PartForm, PartTable};

/// A smaller function is not worth the search.
const LEAST_OPERATIONS: f64 = 1000.0;

/// A function that has the same derivatives and is less work, if there is one. Its values may differ in the sign of
/// a zero, and where they are not finite.
pub fn without_repeats(
    module: &mut Module,
    library: &mut Differentiator,
    function: &Function,
    parts: &PartTable,
) -> Option<Function> {
    // Equal values need not have equal derivatives under a rule.
    let is_plain = |id| match &parts[id].shape {
        PartForm::Straight { code, .. } => code.values().all(|value| match code.op(value) {
            Op::Check { .. } => code.try_ty(value).is_none(),
            op => op.address().is_none_or(|at| module[at.memory].is_read_only()),
        }),
        shape => !matches!(shape, PartForm::Ruled { .. }),
    };
    let facts = &parts[parts.root()].facts;
    let has_one_exit = function.ops().position(|op| matches!(op, Op::Return(_))) == Some(function.len() - 1);
    let has_calls = function.callees().next().is_some();
    if facts.size < LEAST_OPERATIONS
        || facts.is_loud
        || !has_one_exit
        || !has_calls
        || !parts.ids().all(is_plain)
    {
        return None;
    }
    module.add_function(function.clone());
    let functions = lanework_opt::inline_nested_calls(&module.functions);
    module.functions.pop();
    let (own, float_mode) = (std::mem::replace(&mut module.functions, functions), module.float_mode);
    let calls = module.entry().callees().count();
    module.float_mode = FloatMode::Faithful;
    lanework_opt::merge_repeats(module);
    module.float_mode = float_mode;
    let mut units = std::mem::replace(&mut module.functions, own);
    let mut merged = units.pop().filter(|merged| 10 * merged.callees().count() < 9 * calls)?;
    let units: Vec<FunctionId> = units.into_iter().map(|unit| library.add(module, unit)).collect();
    for value in merged.values() {
        if let Op::Call(callee, arguments) = merged.op(value) {
            merged.set_op(value, Op::Call(units[callee.index()], arguments));
        }
    }
    Some(merged)
}
