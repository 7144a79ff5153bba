//! Replaces calls with the code that they run.

use lanework_ir::{Builder, FunctionId, Module, Op, Rewriter, Value};

/// Inlines every call, which leaves the entry as the only function.
pub fn inline_calls(module: &mut Module) {
    let Some(mut entry) = module.functions.pop() else { return };
    if entry.callees().next().is_some() {
        let mut rewriter = Rewriter::new(&entry);
        for value in rewriter.body() {
            match entry.op(value) {
                Op::Call(callee, _) => {
                    let arguments = rewriter.get_listed(value);
                    rewriter.out.site = entry.site(value);
                    let results = inline(&mut rewriter.out, module, callee, &arguments);
                    rewriter.set_results(value, &results);
                }
                Op::Result { of, .. } if matches!(entry.op(of), Op::Call(..)) => {}
                _ => rewriter.copy(value),
            }
        }
        entry = rewriter.finish();
    }
    module.functions = vec![entry];
}

/// Appends the code of a function of `module`, and of all that it calls, and gives its results.
pub fn inline(
    builder: &mut Builder,
    module: &Module,
    function: FunctionId,
    arguments: &[Value],
) -> Vec<Value> {
    builder.inline_with(&module[function], arguments, |callee| Some(&module[callee]))
}
