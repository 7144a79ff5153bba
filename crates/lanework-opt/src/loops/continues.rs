//! Gives a counted loop that has `continue`s one way round, as the other passes want it.

use lanework_ir::{Function, Module, Op, Rewriter, Value};
use rustc_hash::FxHashMap;

use super::ExitTest;
use crate::structure::Structure;
use crate::walk::{after_results, before, each_function};

/// The deepest expression for a counter's next value: `i + min(limit - i, step)`.
const MAX_DEPTH: u32 = 3;

/// Makes each `Continue` of such a loop leave a block around its body, and says whether there was any.
pub fn join_continues(module: &mut Module) -> bool {
    each_function(module, |_, function| {
        if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
            return None;
        }
        let structure = Structure::of(function);
        // The loops, by the last instruction of their tests.
        let tested = |start: Value| {
            let has_several =
                matches!(function.op(start), Op::Loop(_)) && structure[start].continues.len() > 1;
            let test = has_several.then(|| ExitTest::of(function, &structure, start))??;
            Some((before(after_results(function, test.end)), start))
        };
        let loops: FxHashMap<_, _> = function.values().filter_map(tested).collect();
        (!loops.is_empty()).then(|| join(function, &structure, &loops))
    })
}

fn join(function: &Function, structure: &Structure, loops: &FxHashMap<Value, Value>) -> Function {
    let (mut rewriter, mut blocks) = (Rewriter::new(function), FxHashMap::default());
    for value in rewriter.body() {
        match function.op(value) {
            Op::Continue(start, _) if let Some(&block) = blocks.get(&start) => {
                let next = rewriter.get_listed(value);
                rewriter.out.break_to(block, &next);
            }
            Op::End(start) if blocks.contains_key(&start) => {
                let types = Vec::from_iter(function.listed(start).iter().map(|&first| function.ty(first)));
                let mut next = rewriter.out.end(&types);
                for (slot, next) in next.iter_mut().enumerate() {
                    let supplies = structure[start].continues.iter().map(|&jump| function.listed(jump)[slot]);
                    let mut again =
                        supplies.map(|supply| computed_again(&mut rewriter, start, supply, MAX_DEPTH));
                    *next = again
                        .next()
                        .flatten()
                        .filter(|&first| again.all(|it| it == Some(first)))
                        .unwrap_or(*next);
                }
                rewriter.out.continue_to(rewriter.get(start), &next);
                rewriter.copy(value);
            }
            _ => rewriter.copy(value),
        }
        if let Some(&start) = loops.get(&value) {
            blocks.insert(start, rewriter.out.begin_block());
        }
    }
    rewriter.finish()
}

/// A new copy of an integer that follows from the loop's own values and those before it.
fn computed_again(rewriter: &mut Rewriter, start: Value, value: Value, depth: u32) -> Option<Value> {
    let source = rewriter.source;
    match source.op(value) {
        _ if value < after_results(source, start) => Some(rewriter.get(value)),
        op @ Op::Const(_) => Some(rewriter.out.push(op, source.try_ty(value))),
        Op::Binary(operator, a, b) if source.ty(value).is_integer() => {
            let [a, b] =
                [a, b].map(|operand| computed_again(rewriter, start, operand, depth.checked_sub(1)?));
            Some(rewriter.out.binary(operator, a?, b?))
        }
        _ => None,
    }
}
