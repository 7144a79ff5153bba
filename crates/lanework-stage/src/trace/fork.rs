//! Plain Rust branches on symbolic values: the code is run once for each path, and the results are merged.

use std::cell::RefCell;
use std::panic::Location;

use lanework_record::Node;

use super::current::{fail, record, try_with, with};
use super::state::Fork;

/// Paths through one closure.
const MAX_PATHS: usize = 1024;

/// Run-time conditions on one path.
const MAX_DECISIONS: usize = 256;

/// The way to take at a branch on `condition`.
#[track_caller]
pub(crate) fn decide(condition: Node) -> bool {
    if let Some(holds) = condition.truth() {
        return holds;
    }
    record(|_| Ok(()));
    decide_at_current_site(condition)
}

pub(super) fn decide_at_current_site(condition: Node) -> bool {
    with(|trace| {
        let Some(fork) = trace.forks.last_mut() else {
            trace.fail(
                "plain Rust cannot branch on a value known only at run time; mark the function with \
                 `#[device]`, choose with `select`, or wrap the code in `branches(|| ..)`",
            )
        };
        if let Some(&(_, taken)) = fork.path[..fork.met].iter().find(|(earlier, _)| *earlier == condition) {
            return taken;
        }
        fork.met += 1;
        if let Some((replayed, taken)) = fork.path.get_mut(fork.met - 1) {
            *replayed = condition;
            return *taken;
        }
        fork.path.push((condition, true));
        let (guarded, source, depth) = (fork.guarded, fork.source, fork.path.len());
        if depth > MAX_DECISIONS {
            trace.move_to(source);
            trace.fail(format_args!(
                "a path meets more than {MAX_DECISIONS} run-time conditions; \
                 put a loop whose end depends on the data in a `#[device]` function"
            ));
        }
        if guarded {
            if depth == 1 {
                trace.step(|recorder| recorder.begin_block());
            }
            trace.step(|recorder| recorder.begin_if(condition));
        }
        true
    })
}

/// Runs `run` once for each path. After each, `unwound` is told of every condition on it, deepest first, up to
/// and including the one whose other way comes next.
#[track_caller]
fn explore(guarded: bool, mut run: impl FnMut(), mut unwound: impl FnMut(Node, bool)) {
    let source = Location::caller();
    with(|trace| trace.forks.push(Fork { path: Vec::new(), met: 0, guarded, source }));
    for _ in 0..MAX_PATHS {
        run();
        let mut fork = with(|trace| trace.forks.pop()).expect("the fork was pushed before the run");
        if fork.met < fork.path.len() {
            fail("the closure took another way when it was run again; it must have no side effects");
        }
        loop {
            let Some((condition, taken)) = fork.path.pop() else { return };
            unwound(condition, taken);
            if taken {
                fork.path.push((condition, false));
                break;
            }
        }
        with(|trace| trace.forks.push(Fork { met: 0, ..fork }));
    }
    fail(format_args!("the code has more than {MAX_PATHS} paths; mark it with `#[device]` instead"))
}

/// Records each path through `code` in an arm of its own, and merges their results.
#[track_caller]
pub(crate) fn each_path(code: &dyn Fn() -> Vec<Node>) -> Vec<Node> {
    let depth = with(|trace| trace.recorder.open_regions().len());
    // The first condition opens the block that all paths leave; most code meets none.
    let block = || with(|trace| trace.recorder.open_regions().nth(depth));
    let mut result = Vec::new();
    let run = || {
        result = code();
        block().inspect(|&block| record(|recorder| recorder.leave(block, &result)));
    };
    explore(true, run, |_, first_way| {
        record(|recorder| {
            if first_way {
                recorder.begin_else()
            } else {
                recorder.end().and_then(|_| recorder.abandon_arm())
            }
        });
    });
    block().and_then(|_| record(|recorder| recorder.end())).unwrap_or(result)
}

/// As [`branches`](crate::branches), for a comparison: all paths are computed, and the answer is selected.
#[track_caller]
pub fn speculate(code: impl Fn() -> Node) -> Node {
    speculate_all(&|| vec![code()])[0]
}

/// As [`speculate`], for an answer of several scalars.
#[track_caller]
pub(crate) fn speculate_all(code: &dyn Fn() -> Vec<Node>) -> Vec<Node> {
    if try_with(|_| ()).is_none() {
        return code();
    }
    let answers = RefCell::new(Vec::new());
    let run = || {
        let answer = code();
        answers.borrow_mut().push(answer);
    };
    explore(false, run, |condition, first_way| {
        let answers = &mut *answers.borrow_mut();
        if !first_way && let (Some(otherwise), Some(then)) = (answers.pop(), answers.last_mut()) {
            for (node, other) in then.iter_mut().zip(otherwise) {
                *node = record(|recorder| recorder.choose(condition, *node, other));
            }
        }
    });
    answers.into_inner().swap_remove(0)
}
