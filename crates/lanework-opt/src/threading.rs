//! Takes a jump straight to where a constant that it carries would send it next.
//!
//! A function that returns `None` early, and the `match` on its result, make two branches of one decision.

use lanework_ir::{Binary, Constant, Function, Module, Op, Rewriter, Type, Value, eval};
use rustc_hash::FxHashMap;

use crate::selects::small_regions;
use crate::structure::Structure;
use crate::walk::{after, after_results, before, between, each_function};

/// The most pure instructions that a jump repeats: between the two regions, and in the arm that it takes.
const MAX_COPIED: usize = 24;

/// A region, and the `If` after it that some of its exits decide.
struct Thread {
    start: Value,
    end: Value,
    branch: Value,
    branch_end: Value,
}

impl Thread {
    /// What later code may use, of all that the two regions and the code between them define.
    fn outputs<'a>(&self, function: &'a Function) -> impl Iterator<Item = Value> + use<'a> {
        let results = function.results_of(self.branch_end).map(|(_, result)| result);
        between(after(self.end), self.branch).chain(results)
    }
}

/// Threads the jumps that it can, and says whether there was any. It leaves dead code behind.
pub fn thread_jumps(module: &mut Module) -> bool {
    each_function(module, |module, function| {
        if !function.ops().any(|op| matches!(op, Op::If(_))) {
            return None;
        }
        let (structure, small) = (Structure::of(function), small_regions(module, function));
        // For each jump: its thread, and the arm that it takes.
        let (mut threads, mut jumps) = (Vec::<Thread>::new(), FxHashMap::default());
        let mut is_taken = function.table(false);
        for end in function.values() {
            // A small region becomes selects, and an `If` that is skipped waits for the next run.
            let Op::End(start) = function.op(end) else { continue };
            let thread = thread_from(function, &structure, start)
                .filter(|_| !small.contains(&start) && !is_taken[start]);
            let Some(thread) = thread else { continue };
            let known = jumps.len();
            for &jump in &structure[start].breaks {
                jumps.extend(
                    arm_taken(function, &structure, &thread, jump).map(|arm| (jump, (threads.len(), arm))),
                );
            }
            if jumps.len() > known {
                is_taken[thread.branch] = true;
                threads.push(thread);
            }
        }
        (!threads.is_empty()).then(|| rewrite(function, &threads, &jumps))
    })
}

fn first_impure(function: &Function, first: Value) -> Option<Value> {
    between(first, Value::new(function.len())).take(MAX_COPIED).find(|&value| !function.op(value).is_pure())
}

fn thread_from(function: &Function, structure: &Structure, start: Value) -> Option<Thread> {
    let end = Some(structure[start].end).filter(|_| structure[start].breaks.len() > 1)?;
    let branch = first_impure(function, after_results(function, end))?;
    let is_left = matches!(function.op(branch), Op::If(_)) && !structure[branch].breaks.is_empty();
    is_left.then(|| Thread { start, end, branch, branch_end: structure[branch].end })
}

/// The first instruction and the terminator of the arm that a jump goes on to, if it decides that, and the arm is short.
fn arm_taken(
    function: &Function,
    structure: &Structure,
    thread: &Thread,
    jump: Value,
) -> Option<(Value, Value)> {
    let Op::If(condition) = function.op(thread.branch) else { return None };
    let mut known = FxHashMap::<Value, Constant>::default();
    for value in between(after(thread.end), thread.branch) {
        let constant = |operand| function.constant(operand).or(known.get(&operand).copied());
        let own = match function.op(value) {
            Op::Result { index, .. } => function.constant(function.listed(jump)[index as usize]),
            Op::Binary(operator @ (Binary::And | Binary::Or), a, b)
                if function.ty(value) == Type::Bool
                    && [a, b].map(constant).contains(&Some((operator == Binary::Or).into())) =>
            {
                Some((operator == Binary::Or).into())
            }
            op => eval::fold(op, function.ty(value), constant),
        };
        known.extend(own.map(|own| (value, own)));
    }
    let opener =
        if known.get(&condition)?.bits() != 0 { thread.branch } else { structure[thread.branch].otherwise? };
    let last = first_impure(function, after(opener)).filter(|&last| function.op(last).is_terminator())?;
    Some((after(opener), last))
}

/// Puts a block around each thread, which its jumps leave.
fn rewrite(
    function: &Function,
    threads: &[Thread],
    jumps: &FxHashMap<Value, (usize, (Value, Value))>,
) -> Function {
    let starts: FxHashMap<_, _> = threads.iter().map(|thread| thread.start).zip(0..).collect();
    let last = |thread: &Thread| before(after_results(function, thread.branch_end));
    let lasts: FxHashMap<_, _> = threads.iter().map(last).zip(0..).collect();
    let (mut rewriter, mut blocks) = (Rewriter::new(function), vec![Value::new(0); threads.len()]);
    let leave = |rewriter: &mut Rewriter, thread: &Thread, block: Value| {
        let outputs = Vec::from_iter(thread.outputs(function).map(|output| rewriter.get(output)));
        rewriter.out.break_to(block, &outputs);
    };
    for value in rewriter.body() {
        if let Some(&number) = starts.get(&value) {
            blocks[number] = rewriter.out.begin_block();
        }
        if let Some(&(number, (first, terminator))) = jumps.get(&value) {
            let thread: &Thread = &threads[number];
            rewriter.set_results(thread.end, &rewriter.get_listed(value));
            let copied =
                between(after_results(function, thread.end), thread.branch).chain(between(first, terminator));
            copied.for_each(|value| rewriter.copy(value));
            if matches!(function.op(terminator), Op::Break(target, _) if target == thread.branch) {
                rewriter.set_results(thread.branch_end, &rewriter.get_listed(terminator));
                leave(&mut rewriter, thread, blocks[number]);
            } else {
                rewriter.copy(terminator);
            }
            continue;
        }
        rewriter.copy(value);
        if let Some(&number) = lasts.get(&value) {
            let thread: &Thread = &threads[number];
            leave(&mut rewriter, thread, blocks[number]);
            let results =
                rewriter.out.end(&Vec::from_iter(thread.outputs(function).map(|it| function.ty(it))));
            for (output, result) in thread.outputs(function).zip(results) {
                let same =
                    function.constant(output).map_or(result, |constant| rewriter.out.constant(constant));
                rewriter.set(output, same);
            }
        }
    }
    rewriter.finish()
}
