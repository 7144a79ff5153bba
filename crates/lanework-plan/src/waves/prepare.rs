//! Runs the passes after which the entry's instructions can be shared among threads.

use lanework_ir::{Address, Builder, Function, Module, Op, Space};

use super::accesses;
use crate::cost::WorkCount;
use crate::frame::KernelFrame;

/// Passing a value through shared memory costs as much as this many instructions.
const PASSING: f64 = 5.0;

/// The functions in `shell`, which has their memories, with their repeats merged.
pub(super) fn merged(functions: &[Function], mut shell: Module) -> Module {
    // One thread runs a task, so what a unit calls is part of it.
    let mut units = lanework_opt::inline_nested_calls(functions);
    let entry = units.pop().expect("a module has an entry function");
    shell.functions = units.into_iter().map(|unit| tidied(unit, &mut shell)).collect();
    shell.add_function(entry);
    if can_reorder(&shell) {
        lanework_opt::merge_repeats(&mut shell);
    }
    shell
}

/// Of a module whose floats are judged, it leaves an entry that takes the index of a point, and has no region and no access of memory. Its instructions may
/// run in any order that their operands allow.
pub(super) fn loosen(module: &mut Module, frame: &KernelFrame) {
    if can_reorder(module) {
        lanework_opt::outline_regions(module);
        lanework_opt::hoist_from_calls(module, |part, module| {
            WorkCount::before_fusing(part, module).0.total() / PASSING
        });
        lanework_opt::expose_accumulators(module);
        lanework_opt::unshare(module);
    } else {
        let whole = module.entry();
        let mut caller = Builder::new(whole.name.clone(), &whole.params);
        let results = caller.call(module.entry_id(), &Vec::from_iter(whole.parameters()), &whole.results);
        module.add_function(caller.finish(&results));
    }
    accesses::outline(module, frame);
    lanework_opt::remove_dead_code(module);
}

/// A callee with its constants folded, so that its work and its constant results show.
fn tidied(callee: Function, shell: &mut Module) -> Function {
    shell.functions.push(callee);
    lanework_opt::simplify(shell);
    lanework_opt::branches_to_selects(shell);
    lanework_opt::remove_dead_code(shell);
    shell.functions.pop().expect("the entry is kept")
}

/// Whether the entry's instructions depend on each other through their operands alone.
fn can_reorder(module: &Module) -> bool {
    let entry = module.entry();
    let is_local = |address: Address| matches!(module[address.memory].space, Space::Local { .. });
    let is_private = |op: Op| match op.address() {
        Some(address) => is_local(address) || module[address.memory].is_read_only(),
        None => !matches!(op, Op::Print(..)),
    };
    module.functions.iter().all(|function| function.ops().all(is_private))
        && !entry.ops().filter_map(|op| op.address()).any(is_local)
        && entry.ops().position(|op| matches!(op, Op::Return(_))) == Some(entry.len() - 1)
}
