//! Gives the last step of a loop its full length.

use lanework_ir::{Binary, EntitySet, Module, Op, Value};

use super::Counted;
use crate::ranges::Analysis;
use crate::structure::Structure;
use crate::walk::between;

/// `step_by` shortens the step that would pass the limit, lest the counter wrap. This undoes that where it cannot wrap,
/// and nothing sees the counter's last value. `naturals` lie from 0 to `i32::MAX`. It leaves dead code behind.
pub(crate) fn lengthen_last_steps(module: &mut Module, naturals: EntitySet<Value>) {
    let (function, mut lengthened) = (module.entry(), Vec::new());
    if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
        return;
    }
    let (structure, mut uses) = (Structure::of(function), function.table(0u32));
    function.values().for_each(|user| function.for_each_operand(user, |operand| uses[operand] += 1));
    let mut analysis = Analysis::new(module, function, naturals);
    for start in function.values() {
        if let Some(Counted { test, slot, step, repeat, .. }) = Counted::of(function, &structure, start) {
            let (next, mut uses_in_test) = (function.listed(repeat)[slot], 0);
            for user in between(start, test.end) {
                function.for_each_operand(user, |operand| uses_in_test += u32::from(operand == test.low));
            }
            let ty = function.ty(step);
            let beyond =
                analysis.facts.interval(test.high).apply(Binary::Add, analysis.facts.interval(step), ty);
            if uses_in_test == 1 && uses[next] == 1 && beyond.is_some_and(|beyond| beyond.fits(ty)) {
                lengthened.push((next, Op::Binary(Binary::Add, test.low, step)));
            }
        }
        analysis.step(start);
    }
    let entry = module.entry_id();
    lengthened.into_iter().for_each(|(next, op)| module[entry].set_op(next, op));
}
