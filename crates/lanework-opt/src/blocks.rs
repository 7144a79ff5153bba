//! Starts each block as late as it can.
//!
//! A function with an early return is inlined as a block. The checks and loads before its first branch run whatever
//! happens, and the passes for loops see that only if they stand outside it.

use lanework_ir::{Module, Op, Rewriter};

use crate::walk::{after, each_function};

/// Moves the straight code at the start of each block before it, and says whether there was any.
pub fn delay_blocks(module: &mut Module) -> bool {
    let is_straight = |op: Op| !op.opens_region() && !op.is_terminator();
    each_function(module, |_, function| {
        function.values().find(|&it| function.op(it) == Op::Block && is_straight(function.op(after(it))))?;
        let (mut rewriter, mut waiting) = (Rewriter::new(function), Vec::new());
        for value in rewriter.body() {
            match function.op(value) {
                Op::Block => waiting.push(value),
                op if is_straight(op) => rewriter.copy(value),
                _ => waiting.drain(..).chain([value]).for_each(|value| rewriter.copy(value)),
            }
        }
        Some(rewriter.finish())
    })
}
