//! Inlines short functions: a call saves every register, which costs more than most math routines do.

use lanework_ir::{Function, FunctionId, Module, Op, PrimaryMap, Rewriter};

/// The longest functions to inline: the first of these that keeps the module within [`MOST_INSTRUCTIONS`].
const SHORT: [usize; 2] = [300, 80];
const MOST_INSTRUCTIONS: usize = 1 << 20;

/// The new code of each function that has any, and whether each is the entry or is still called.
pub(super) fn inline_short_calls(module: &Module) -> (PrimaryMap<FunctionId, Option<Function>>, Vec<bool>) {
    let affordable = |lengths: &Vec<usize>| lengths.iter().sum::<usize>() <= MOST_INSTRUCTIONS;
    let choice =
        SHORT.into_iter().map(|short| (short, lengths(module, short))).find(|(_, it)| affordable(it));
    let is_short =
        |id: FunctionId| choice.as_ref().is_some_and(|(short, lengths)| lengths[id.index()] <= *short);

    let mut inlined: PrimaryMap<FunctionId, _> = module.functions.iter().map(|_| None).collect();
    let mut is_kept = vec![false; module.functions.len()];
    is_kept[module.entry_id().index()] = true;
    for id in module.function_ids().rev() {
        if is_kept[id.index()] {
            inlined[id] = module[id].callees().any(is_short).then(|| with_inlined(module, id, is_short));
            let function = inlined[id].as_ref().unwrap_or(&module[id]);
            function.callees().for_each(|callee| is_kept[callee.index()] = true);
        }
    }
    (inlined, is_kept)
}

/// The instructions of each function, once those no longer than `short` are inlined.
fn lengths(module: &Module, short: usize) -> Vec<usize> {
    let mut lengths: Vec<usize> = Vec::new();
    for function in &module.functions {
        let callees =
            function.callees().map(|callee| lengths[callee.index()]).filter(|&length| length <= short);
        lengths.push(function.len() + callees.sum::<usize>());
    }
    lengths
}

fn with_inlined(module: &Module, id: FunctionId, is_short: impl Fn(FunctionId) -> bool) -> Function {
    let (source, code) = (&module[id], |callee| is_short(callee).then(|| &module[callee]));
    let mut rewriter = Rewriter::new(source);
    for value in rewriter.body() {
        match source.op(value) {
            Op::Call(callee, _) if is_short(callee) => {
                let arguments = rewriter.get_listed(value);
                let results = rewriter.out.inline_with(&module[callee], &arguments, code);
                rewriter.set_results(value, &results);
            }
            Op::Result { .. } if rewriter.try_get(value).is_some() => {}
            _ => rewriter.copy_verbatim(value),
        }
    }
    rewriter.finish()
}
