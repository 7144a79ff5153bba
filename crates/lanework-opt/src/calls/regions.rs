//! Makes calls of the entry's branches and loops.

use lanework_ir::{Function, Module, Op, Rewriter, SiteId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::walk::{after_results, between};

/// Replaces each region of the entry that does not return by a call. Regions that differ only in the values that
/// they use from outside call one function.
pub fn outline_regions(module: &mut Module) {
    let Some(entry) = module.functions.pop_if(|entry| entry.ops().any(|op| op.opens_region())) else {
        return;
    };
    let (mut rewriter, mut known) = (Rewriter::new(&entry), FxHashMap::default());
    let mut body = rewriter.body();
    while let Some(start) = body.next() {
        if !entry.op(start).opens_region() {
            rewriter.copy(start);
            continue;
        }
        let end = body.find(|&value| entry.op(value) == Op::End(start)).expect("a region is closed");
        let results: Vec<_> = entry.results_of(end).filter_map(|_| body.next()).collect();
        let inside: Vec<_> = between(start, after_results(&entry, end)).collect();
        if inside.iter().any(|&value| matches!(entry.op(value), Op::Return(_))) {
            inside.into_iter().for_each(|value| rewriter.copy(value));
            continue;
        }
        let (function, inputs) = outlined(&entry, &inside, &results);
        let callee = *known.entry(function).or_insert_with_key(|new| module.add_function(new.clone()));
        let arguments: Vec<_> = inputs.into_iter().map(|input| rewriter.get(input)).collect();
        rewriter.out.site = entry.site(start);
        let given = rewriter.out.call(callee, &arguments, &module[callee].results);
        results.into_iter().zip(given).for_each(|(result, given)| rewriter.set(result, given));
    }
    module.add_function(rewriter.finish());
}

/// A run of instructions as a function, and the earlier values that are its parameters.
fn outlined(source: &Function, inside: &[Value], results: &[Value]) -> (Function, Vec<Value>) {
    let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
    for &value in inside {
        source.for_each_operand(value, |operand| {
            inputs.extend((operand < inside[0] && seen.insert(operand)).then_some(operand));
        });
    }
    let mut rewriter = Rewriter::extracting(source, &inputs);
    for &value in inside {
        let op = rewriter.import(value);
        if op.is_pure() {
            // It cannot fault, and its position would keep like regions apart.
            rewriter.out.site = SiteId::UNKNOWN;
        }
        rewriter.replace(value, op);
    }
    (rewriter.finish_with(results), inputs)
}
