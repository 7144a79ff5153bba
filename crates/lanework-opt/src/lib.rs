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
mod calls;
mod checks;
mod dead_code;
mod division;
mod floats;
mod inline;
mod loops;
mod occupancy;
mod order;
mod ranges;
mod selects;
mod simplify;
mod structure;
mod uniform;
mod walk;

pub use calls::{
    LongSum, LongSums, TeamId, Teams, expose_accumulators, hoist_from_calls, outline_regions, unshare,
};
pub use checks::{hoist_checks, merge_checks};
pub use dead_code::{functions_with_effects, has_effects, remove_dead_code, without_dead_code};
pub use division::divide_by_constants;
pub use floats::{
    Entry, Signed, fuse_multiply_add, judge_floats, judged_with_zero_arguments, merge_repeats, regroup_sums,
    share_divisors, watched_values,
};
pub use inline::{inline, inline_calls, inline_nested_calls};
pub use loops::{hoist_invariants, step_indices, unroll_loops};
pub use order::{order_for_registers, peak_live};
pub use ranges::{narrow_integers, remove_proved_checks};
pub use selects::branches_to_selects;
pub use simplify::simplify;
pub use uniform::barriers_are_uniform;

use lanework_ir::{FloatMode, Module, Op};

use simplify::simplify_as;

/// A hash of this crate's sources, for the keys of caches.
pub const FINGERPRINT: &str = env!("LANEWORK_FINGERPRINT");

/// Runs every pass, and replaces the math functions with their code. The result is ready for a back end.
pub fn optimise(module: &mut Module) {
    optimise_arithmetic(module);
    lower(module);
}

/// The first half of [`optimise`], and all of it that changes rounding. It leaves one function, in a good order
/// for registers, in which each math function is still one instruction.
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
    simplify(module);
    remove_dead_code(module);
    if branches_to_selects(module) {
        simplify(module);
        remove_dead_code(module);
    }
}

/// The last third, after [`judge_floats`]: it regroups, fuses and orders.
pub fn settle_rounding(module: &mut Module) {
    regroup_sums(module);
    fuse_multiply_add(module);
    floats::unmark(module);
    remove_dead_code(module);
    order_for_registers(module);
}

/// The second half of [`optimise`], which keeps every rounding: checks, indices and the math functions.
pub fn lower(module: &mut Module) {
    lower_inlining(module, false);
}

/// As [`lower`]. With `inlines_all`, no math function becomes a call, however often it is used.
pub fn lower_inlining(module: &mut Module, inlines_all: bool) {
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
    narrow_integers(module);
    divide_by_constants(module);
    if module.ops().any(|op| matches!(op, Op::Loop(_))) {
        hoist_invariants(module);
        tidy(module);
        if step_indices(module) {
            remove_dead_code(module);
        }
        unroll_loops(module);
    }
    if module.ops().any(|op| matches!(op, Op::Math(..))) {
        remove_dead_code(module);
        if inlines_all { lanework_math::expand_inline(module) } else { lanework_math::expand(module) }
    }
    tidy(module);
    occupancy::request_resident_blocks(module);
}

fn tidy(module: &mut Module) {
    simplify_as(module, FloatMode::Strict);
    remove_dead_code(module);
}
