//! Replaces calls with the code that they run.

use std::collections::BTreeSet;

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Rewriter, Value};

/// Inlines every call, which leaves the entry as the only function.
pub fn inline_calls(module: &mut Module) {
    inline_calls_except(module, |_, _| false);
}

/// Inlines the calls of all functions but those that `stays` accepts, which are left with no calls of their own. Gives
/// the former name of each function that is left.
pub fn inline_calls_except(
    module: &mut Module,
    stays: impl Fn(FunctionId, &Function) -> bool,
) -> Vec<FunctionId> {
    let Some(entry_id) = module.function_ids().next_back() else { return Vec::new() };
    let mut kept = Vec::from_iter(module.callee_ids().filter(|&id| stays(id, &module[id])));
    let entry = std::mem::take(&mut module[entry_id]);
    let mut entry = with_calls_inlined(module, entry, &kept);
    for value in entry.values() {
        if let Op::Call(callee, arguments) = entry.op(value) {
            entry
                .set_op(value, Op::Call(FunctionId::new(kept.partition_point(|&it| it < callee)), arguments));
        }
    }
    module.functions =
        kept.iter().map(|&id| with_calls_inlined(module, module[id].clone(), &[])).chain([entry]).collect();
    kept.push(entry_id);
    kept
}

/// `kept` is in order.
fn with_calls_inlined(module: &Module, function: Function, kept: &[FunctionId]) -> Function {
    let code = |callee| kept.binary_search(&callee).is_err().then(|| &module[callee]);
    if function.callees().all(|callee| code(callee).is_none()) {
        return function;
    }
    let mut rewriter = Rewriter::new(&function);
    for value in rewriter.body() {
        match function.op(value) {
            Op::Call(callee, _) if let Some(callee) = code(callee) => {
                let arguments = rewriter.get_listed(value);
                rewriter.out.site = function.site(value);
                let results = rewriter.out.inline_with(callee, &arguments, code);
                rewriter.set_results(value, &results);
            }
            Op::Result { of, .. } if matches!(function.op(of), Op::Call(callee, _) if code(callee).is_some()) =>
                {}
            _ => rewriter.copy(value),
        }
    }
    rewriter.finish()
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
