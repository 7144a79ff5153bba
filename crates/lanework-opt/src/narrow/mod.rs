//! Narrow code: a second form of a kernel, for the launches in which its indices fit 32 bits.
//!
//! A GPU computes 64-bit integers in halves, and `usize` has 64 bits. But nearly every launch has lengths and sizes
//! that keep each index far below that, and often show it to be in bounds too. The [`Premises`] are interval arithmetic on
//! those numbers, which the host does before each launch. A launch that fails them runs other code. All forms of a kernel
//! give the same results and faults.

mod addresses;
mod bounds;
mod claims;
mod conditions;
mod premises;

use lanework_ir::{Axis, Builder, Compare, Module, Op, Special};

pub use premises::{LaunchFact, Premises};
use premises::{Limit, PremiseBuilder};

use crate::ranges::{narrow_with, prove_with};
use crate::{Goal, tidy};

/// What narrow code is made for.
pub struct Narrowing<'a> {
    /// Lanes in a warp.
    pub warp_size: u32,
    /// A launch that the premises must admit.
    pub example: &'a dyn Fn(LaunchFact) -> i128,
    /// Whether the premises may stand in for checks, and so admit fewer other launches.
    pub replaces_checks: bool,
}

/// As [`lower_kernel`](crate::lower_kernel), but only for the launches that meet the premises.
pub fn lower_narrow(module: &mut Module, narrowing: &Narrowing) -> Premises {
    let mut premises = PremiseBuilder::new(narrowing.example);
    fix_shape(module, narrowing.warp_size, &mut premises);
    if narrowing.replaces_checks {
        // Those that hold in every launch need no premise.
        crate::remove_proved_checks(module);
        tidy(module);
        claims::remove_checks(module, &mut premises);
        tidy(module);
        if crate::branches_to_selects(module) {
            tidy(module);
        }
    }
    crate::lower_checks(module);
    // The first round's claims let the second round's range analysis see that indices do not wrap.
    let entry = module.entry_id();
    if let Some(proved) = prove_with(module, module.entry(), claims::claims(module, &mut premises).natural) {
        module[entry] = proved;
        tidy(module);
    }
    crate::loops::lengthen_last_steps(module, claims::claims(module, &mut premises).natural);
    module[entry] = narrow_with(module, module.entry(), Some(claims::claims(module, &mut premises)));
    crate::lower_loops(module, Goal::Kernel);
    tidy(module);
    addresses::shorten(module, &mut premises);
    crate::lower_math(module, false);
    addresses::align(module, &mut premises);
    premises.finish()
}

/// Takes the block to be flat along each axis that only the test for surplus threads looks at.
fn fix_shape(module: &mut Module, warp_size: u32, premises: &mut PremiseBuilder) {
    let entry = module.entry();
    let first_region = entry.values().find(|&value| entry.op(value).opens_region());
    let is_surplus_test = |&start: &_| matches!(entry.op(start), Op::If(test) if matches!(entry.op(test), Op::Compare(Compare::Ne, ..)));
    let mut flat = Vec::new();
    if let Some(start) = first_region.filter(is_surplus_test) {
        let end = entry.region_ends()[start];
        let uses = |special| entry.values().filter(move |&value| entry.op(value) == Op::Special(special));
        flat.extend([Axis::Y, Axis::Z].into_iter().filter(|&axis| {
            uses(Special::BlockSize(axis)).any(|size| size < start)
                && uses(Special::ThreadIndex(axis)).all(|index| (start..end).contains(&index))
                && premises.require(LaunchFact::BlockSize(axis), Limit::AtMost(1))
        }));
    }
    let fixed = Builder::edited(entry, |_, op| {
        Some(match op {
            Op::Special(Special::BlockSize(axis)) if flat.contains(&axis) => Op::Const(1),
            Op::Special(Special::WarpSize) => Op::Const(warp_size.into()),
            op => op,
        })
    });
    let entry = module.entry_id();
    module[entry] = fixed;
    tidy(module);
}
