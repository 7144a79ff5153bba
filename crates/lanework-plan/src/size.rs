//! Measures of a function's size.

use lanework_ir::{Function, Module, Op};

/// The most operations in a function of one point, counting every call in full.
pub const MAX_OPERATIONS: u64 = 20_000_000;

/// Whether an instruction does work at run time, and is not just a name or a bracket.
pub(crate) fn is_work(op: Op) -> bool {
    use Op::*;
    !matches!(op, Const(_) | Param(_) | Result { .. } | Call(..) | Block | Else(_) | End(_))
        && !op.is_terminator()
}

/// The operations of one instruction, given those of each function.
pub(crate) fn of_instruction(op: Op, functions: &[u64]) -> u64 {
    if let Op::Call(callee, _) = op { functions[callee.index()] } else { is_work(op).into() }
}

/// The operations of each function, counting every call in full and every loop once.
pub(crate) fn operations_by_function(module: &Module) -> Vec<u64> {
    let mut counts: Vec<u64> = Vec::with_capacity(module.functions.len());
    for function in &module.functions {
        let count = function.ops().map(|op| of_instruction(op, &counts)).fold(0, u64::saturating_add);
        counts.push(count);
    }
    counts
}

/// The operations of the entry function, counting every call in full and every loop once.
pub fn operations(module: &Module) -> u64 {
    operations_by_function(module).pop().unwrap_or(0)
}

/// The operations of a function, but for those that it calls.
pub(crate) fn of_function(function: &Function) -> u64 {
    function.ops().filter(|&op| is_work(op)).count() as u64
}
