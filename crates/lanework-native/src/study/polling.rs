//! Finds loops in which a thread may wait for another.
//!
//! Such a loop looks for faults, and some jump in it depends on a *signal* that it reads itself: the result of an atomic
//! or of a call with effects, or memory that other threads can write, read at one place again and again or beside
//! atomics and fences.

use lanework_ir::{Function, Module, Op, Space, Value};

use super::regions::{RegionMap, Traits};

/// Past so many passes, what a loop carries is taken to depend on a signal.
const PASSES: usize = 16;

pub(super) fn may_poll(module: &Module, function: &Function, regions: &RegionMap) -> bool {
    if !regions.whole.has(Traits::LOOKS) {
        return false;
    }
    // The position of the last signal that each value depends on; for a loop, of the last one in it.
    let mut latest = function.table(0usize);
    for _ in 0..PASSES {
        let (mut loops, mut has_changed) = (Vec::<Value>::new(), false);
        for value in function.values() {
            let op = function.op(value);
            let mut own = 0;
            function.for_each_operand(value, |operand| own = own.max(latest[operand]));
            let is_signal = match (op, loops.last()) {
                (Op::Load(at), Some(_)) if matches!(module[at.memory].space, Space::Local { .. }) => {
                    own = own.max(latest[loops[0]]);
                    false
                }
                (Op::Load(at), Some(&inner)) if !module[at.memory].is_read_only() => {
                    let is_fixed = at.index < inner || function.constant(at.index).is_some();
                    is_fixed || regions[inner].traits.has(Traits::SIGNALS)
                }
                (Op::Call(..), Some(&inner)) => regions[inner].traits.has(Traits::SIGNALS),
                (Op::Atomic(..) | Op::CompareExchange(..), Some(_)) => true,
                _ => false,
            };
            let mut raise = |receiver: Value, to: usize| {
                has_changed |= receiver < value && latest[receiver] < to;
                latest[receiver] = latest[receiver].max(to);
            };
            if is_signal {
                own = value.index();
                raise(loops[0], own);
            }
            match op {
                Op::If(_) if regions[value].is_escaped => {
                    let mut around = loops.iter().take_while(|opener| opener.index() < own);
                    if around.any(|&opener| regions[opener].traits.has(Traits::LOOKS)) {
                        return true;
                    }
                }
                Op::If(_) => {
                    function.results_of(regions[value].end).for_each(|(_, result)| raise(result, own))
                }
                Op::Call(..) => function.results_of(value).for_each(|(_, result)| raise(result, own)),
                Op::End(region) => _ = loops.pop_if(|innermost| *innermost == region),
                Op::Loop(list) | Op::Break(_, list) | Op::Continue(_, list) => {
                    let anchor = match op {
                        Op::Break(region, _) => regions[region].end,
                        Op::Continue(region, _) => region,
                        _ => value,
                    };
                    loops.extend((anchor == value).then_some(value));
                    for (index, result) in function.results_of(anchor) {
                        let passed = latest[function.list(list)[index]];
                        has_changed |= result < value && latest[result] < passed;
                        latest[result] = latest[result].max(passed);
                    }
                }
                _ => raise(value, own),
            }
        }
        if !has_changed {
            return false;
        }
    }
    true
}
