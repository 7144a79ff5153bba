//! The order in which instructions are written.
//!
//! The assembler moves nothing across the jump of a check. In `tile_a[..] = a[i]; tile_b[..] = b[j]` the first
//! store would wait for its load before the second load could start. So stores to a block's or a thread's own
//! memory are put off past checks and read-only loads. A thread that faults skips them, and the launch's results
//! are spoiled in any case.

use lanework_ir::{Function, Module, Op, Value};
use lanework_opt::access::has_short_addresses;

/// How many instructions a store may be put off for, since it holds registers meanwhile.
const LONGEST_DELAY: usize = 96;

pub(super) fn of(module: &Module, function: &Function) -> Vec<Value> {
    let may_wait =
        |value| matches!(function.op(value), Op::Store(at, _) if has_short_addresses(&module[at.memory]));
    let may_overtake = |value| match function.op(value) {
        Op::Load(at) => module[at.memory].is_read_only(),
        op => op.is_pure() || matches!(op, Op::Check { .. }),
    };
    let (mut order, mut start): (Vec<Value>, _) = (function.values().collect(), 0);
    while let Some(first) = order[start..].iter().position(|&value| may_wait(value)) {
        let rest = &mut order[start + first..];
        let length = rest
            .iter()
            .take(LONGEST_DELAY)
            .take_while(|&&value| may_wait(value) || may_overtake(value))
            .count();
        let window = &mut rest[..length];
        if window.iter().any(|&value| matches!(function.op(value), Op::Check { .. })) {
            window.sort_by_key(|&value| may_wait(value));
        }
        start += first + length;
    }
    order
}
