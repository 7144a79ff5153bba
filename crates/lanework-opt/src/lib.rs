//! Lanework's optimisation passes: IR in, IR out.
//!
//! [`optimise`] runs them all, and each also works alone on any valid module. Every pass is iterative, takes
//! nearly linear time, and gives the same output for the same input.
//!
//! A pass keeps what a launch computes, up to the liberties that the module grants with floats
//! ([`Module::float_mode`], [`Module::fuse`]). A thread that faults reports the same check with the same
//! details, though it may have made fewer of its earlier writes.
//!
//! ```
//! use lanework_ir::{Binary, Builder, Module, Op, Type, Value};
//!
//! let mut builder = Builder::new("axpy", &[Type::F32; 3]);
//! let [a, x, y] = [0, 1, 2].map(Value::new);
//! let product = builder.binary(Binary::Mul, a, x);
//! let sum = builder.binary(Binary::Add, product, y);
//! let mut module = Module { functions: vec![builder.finish(&[sum])], ..Module::default() };
//!
//! lanework_opt::optimise(&mut module);
//! assert_eq!(module.entry().op(Value::new(3)), Op::Fma(a, x, y));
//! ```

pub mod access;
mod arrays;
mod blocks;
mod calls;
mod checks;
mod dead_code;
mod division;
mod float_rules;
mod floats;
mod induction;
mod inline;
mod loops;
mod narrow;
mod occupancy;
mod order;
mod ranges;
mod selects;
mod signed;
mod simplify;
mod structure;
mod threading;
mod uniform;
mod walk;

pub use arrays::place_arrays;
pub use blocks::delay_blocks;
pub use calls::{
    LongSum, LongSums, TeamId, Teams, expose_accumulators, hoist_from_calls, outline_regions, unshare,
};
pub use checks::{hoist_checks, merge_checks};
pub use dead_code::{NUMBERED, functions_with_effects, has_effects, remove_dead_code, without_dead_code};
pub use division::divide_by_constants;
pub use floats::{
    Entry, fuse_multiply_add, judge_floats, judged_with_zero_arguments, merge_repeats, regroup_sums,
    share_divisors, watched_values,
};
pub use inline::{inline, inline_calls, inline_calls_except, inline_nested_calls};
pub use loops::{
    hoist_invariants, join_continues, sink_offsets, step_indices, unroll_kernel_loops, unroll_loops,
};
pub use narrow::{LaunchFact, Narrowing, Premises, lower_narrow};
pub use order::{order_for_registers, peak_live};
pub use ranges::{narrow_integers, remove_proved_checks};
pub use selects::branches_to_selects;
pub use signed::Signed;
pub use simplify::simplify;
pub use threading::thread_jumps;
pub use uniform::barriers_are_uniform;

use lanework_ir::{Assembly, EntitySet, FloatMode, Function, Module, Op};

use simplify::simplify_as;

/// A hash of this crate's sources, for the keys of caches.
pub const FINGERPRINT: &str = env!("LANEWORK_FINGERPRINT");

/// Each round takes a jump past one more branch.
const THREADING_ROUNDS: usize = 4;

/// Runs every pass on a kernel, and replaces the math functions with their code. The result is ready for a back end.
pub fn optimise(module: &mut Module) {
    optimise_kernel_arithmetic(module);
    lower_kernel(module);
}

/// The first half of [`optimise`], and all of it that changes rounding. It keeps the calls of inline PTX.
pub fn optimise_kernel_arithmetic(module: &mut Module) {
    place_arrays(module);
    inline_calls_except(module, |_, function| is_assembly(function));
    simplify_and_sweep(module);
    for _ in 0..THREADING_ROUNDS {
        if !thread_jumps(module) {
            break;
        }
        simplify_and_sweep(module);
    }
    if join_continues(module) {
        simplify_and_sweep(module);
    }
    delay_blocks(module);
    if branches_to_selects(module) {
        simplify_and_sweep(module);
    }
    judge_floats(module, Entry::Free);
    settle_rounding(module);
}

/// The second half of [`optimise`], which keeps every rounding: checks, indices, loops and the math functions.
pub fn lower_kernel(module: &mut Module) {
    lower_checks(module);
    loops::lengthen_last_steps(module, EntitySet::new());
    narrow_integers(module);
    lower_loops(module, Goal::Kernel);
    lower_math(module, false);
}

/// As [`optimise_kernel_arithmetic`], for a planner. It leaves one function, in a good order for registers, in which
/// each math function is still one instruction.
pub fn optimise_arithmetic(module: &mut Module) {
    flatten(module);
    judge_floats(module, Entry::Free);
    settle_rounding(module);
}

/// As [`optimise_arithmetic`], for code that was cut from a function after [`judge_floats`] had seen all of it.
pub fn optimise_judged_arithmetic(module: &mut Module) {
    flatten(module);
    settle_rounding(module);
}

/// The first third of [`optimise_arithmetic`]: it inlines and simplifies.
pub fn flatten(module: &mut Module) {
    inline_calls(module);
    simplify_and_sweep(module);
    if branches_to_selects(module) {
        simplify_and_sweep(module);
    }
}

fn simplify_and_sweep(module: &mut Module) {
    simplify(module);
    remove_dead_code(module);
}

/// The last third, after [`judge_floats`]: it regroups, fuses and orders.
pub fn settle_rounding(module: &mut Module) {
    regroup_sums(module);
    fuse_multiply_add(module);
    floats::unmark(module);
    remove_dead_code(module);
    order_for_registers(module);
}

/// As [`lower_kernel`], for code that a planner wrote, and has shaped for its device already.
pub fn lower(module: &mut Module) {
    lower_inlining(module, false);
}

/// As [`lower`]. With `inlines_all`, no math function becomes a call, however often it is used.
pub fn lower_inlining(module: &mut Module, inlines_all: bool) {
    lower_checks(module);
    narrow_integers(module);
    lower_loops(module, Goal::Planned);
    lower_math(module, inlines_all);
}

/// Whose code is lowered.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Kernel,
    Planned,
}

fn lower_checks(module: &mut Module) {
    if hoist_invariants(module) {
        simplify_as(module, FloatMode::Strict);
    }
    if remove_proved_checks(module) {
        tidy(module);
        if branches_to_selects(module) {
            hoist_invariants(module);
            tidy(module);
        }
    }
    if hoist_checks(module) | merge_checks(module) {
        remove_proved_checks(module);
        tidy(module);
    }
}

fn lower_loops(module: &mut Module, goal: Goal) {
    divide_by_constants(module);
    if module.ops().any(|op| matches!(op, Op::Loop(_))) {
        hoist_invariants(module);
        tidy(module);
        if step_indices(module) {
            remove_dead_code(module);
        }
        if loops::unroll_for(module, goal) && goal == Goal::Kernel {
            tidy(module);
            sink_offsets(module);
        }
    }
}

fn lower_math(module: &mut Module, inlines_all: bool) {
    if module.ops().any(|op| matches!(op, Op::Math(..))) {
        remove_dead_code(module);
        if inlines_all { lanework_math::expand_inline(module) } else { lanework_math::expand(module) }
    }
    tidy(module);
    occupancy::request_resident_blocks(module);
}

fn is_assembly(function: &Function) -> bool {
    Assembly::of(function).is_some()
}

fn tidy(module: &mut Module) {
    simplify_as(module, FloatMode::Strict);
    remove_dead_code(module);
}
