//! Replaces calls with the code that they run.

use std::collections::BTreeSet;

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Rewriter, Value};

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

/// Of a module's functions, those that the entry calls, with all that they call inlined, and then the entry.
pub fn inline_nested_calls(functions: &[Function]) -> Vec<Function> {
    let mut entry = functions.last().expect("a module has an entry function").clone();
    let called = Vec::from_iter(BTreeSet::from_iter(entry.callees()));
    for value in entry.values() {
        if let Op::Call(callee, arguments) = entry.op(value) {
            let position = called.partition_point(|&other| other < callee);
            entry.set_op(value, Op::Call(FunctionId::new(position), arguments));
        }
    }
    let flat = |unit: &Function| {
        if unit.callees().next().is_none() {
            return unit.clone();
        }
        let (mut out, parameters) =
            (Builder::new(unit.name.clone(), &unit.params), Vec::from_iter(unit.parameters()));
        let results = out.inline_with(unit, &parameters, |callee| Some(&functions[callee.index()]));
        out.finish(&results)
    };
    called.iter().map(|unit| flat(&functions[unit.index()])).chain([entry]).collect()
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
