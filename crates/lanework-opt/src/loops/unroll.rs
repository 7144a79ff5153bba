//! Runs several rounds of a short loop at a time, so that their loads can wait for memory together.
//!
//! ```text
//! while i + 3 * step < limit { round; round; round; round }
//! while i < limit { round }
//! ```
//!
//! In a kernel the loads of all four rounds come first, with the checks that they need. If one of those would fail, the
//! thread goes on to the second loop, which meets the faults in their own order.

use lanework_ir::{Binary, Compare, Constant, Function, Module, Op, Rewriter, Site, SiteId, Space, Value};
use rustc_hash::FxHashMap;

use super::Counted;
use super::round::{Early, Round};
use crate::Goal;
use crate::checks::is_only_for_faults;
use crate::ranges::interval::Interval;
use crate::simplify::integer;
use crate::structure::Structure;
use crate::walk::after_results;

/// The most instructions in the rounds that run together, and the numbers of rounds to try.
const MAX_LENGTH: usize = 160;
const ROUNDS: [usize; 3] = [16, 8, 4];
/// In a kernel, four rounds or two may be longer than that; but their loads may fill only so many registers.
const MAX_LENGTH_OF_FEW: usize = 256;
const MAX_WORDS_LOADED: usize = 32;
/// The most rounds that a hint can put together.
const MAX_HINTED_ROUNDS: u32 = 64;

/// Unrolls the short counted loops that read buffers and have no branch or check, and those whose
/// [site asks for it](Site::unroll). It says whether there was any.
pub fn unroll_loops(module: &mut Module) -> bool {
    unroll_for(module, Goal::Planned)
}

/// As [`unroll_loops`], also with branches and checks, and with shorter groups for the rounds that are left over.
pub fn unroll_kernel_loops(module: &mut Module) -> bool {
    unroll_for(module, Goal::Kernel)
}

pub(crate) fn unroll_for(module: &mut Module, goal: Goal) -> bool {
    let mut changed = false;
    for id in module.function_ids() {
        let mut sites = Vec::new();
        if let Some(function) = unroll(module, &module[id], goal, &mut sites) {
            (module[id], changed) = (function, true);
            module.sites.extend(sites);
        }
    }
    changed
}

/// `sites` gets those to add to the module: they tell a back end to leave the loops as they now are.
fn unroll(module: &Module, function: &Function, goal: Goal, sites: &mut Vec<Site>) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
        return None;
    }
    let structure = Structure::of(function);
    let mut rewriter = Rewriter::new(function);
    // For the `End` of each loop that has exits, the block that is left by those of its unrolled rounds.
    let (mut changed, mut blocks, mut resume) = (false, FxHashMap::default(), Value::new(0));
    let mut cold_until = Value::new(0);
    let mut final_site = |value| {
        sites.push(Site { unroll: Some(1), ..module[function.site(value)].clone() });
        SiteId::new(module.sites.len() + sites.len() - 1)
    };
    for value in rewriter.body() {
        if goal == Goal::Kernel && value > cold_until && is_only_for_faults(function, &structure, value) {
            cold_until = structure[value].end;
        }
        if value < cold_until && matches!(function.op(value), Op::Loop(_)) {
            let op = rewriter.import(value);
            (rewriter.out.site, changed) = (final_site(value), true);
            rewriter.replace(value, op);
        } else if let Some(counted) = Counted::of(function, &structure, value)
            && let Some(mut round) = Round::of(module, function, &structure, &counted)
            && let groups @ [_, ..] = &groups(module, function, &counted, &round, goal)[..]
        {
            let site = if goal == Goal::Kernel { final_site(value) } else { function.site(value) };
            if goal == Goal::Planned {
                (round.early, round.moved) = Default::default();
            }
            if round.has_exits && !structure[value].breaks.is_empty() {
                let block = rewriter.out.begin_block();
                blocks.insert(structure[value].end, block);
                rewriter.set(value, block);
            }
            let mut reached = rewriter.get_listed(value);
            for &rounds in groups {
                rewriter.out.site = site;
                reached = write_unrolled(&mut rewriter, &counted, &round, rounds, &reached);
            }
            rewriter.out.site = site;
            let region = rewriter.out.push_listed(&reached, Op::Loop);
            rewriter.set(value, region);
            changed = true;
        } else if let (Op::End(start), Some(block)) = (function.op(value), blocks.remove(&value)) {
            let exit = function.listed(structure[start].breaks[0]);
            let types = Vec::from_iter(exit.iter().map(|&result| function.ty(result)));
            let results = rewriter.out.end(&types);
            rewriter.out.break_to(block, &results);
            let results = rewriter.out.end(&types);
            rewriter.set_results(value, &results);
            resume = after_results(function, value);
        } else if value >= resume {
            rewriter.copy(value);
        }
    }
    changed.then(|| rewriter.finish())
}

/// The numbers of rounds that run together, in each of the loops that go before the original.
fn groups(module: &Module, function: &Function, counted: &Counted, round: &Round, goal: Goal) -> Vec<usize> {
    let most = function.constant(counted.test.high).map_or(i128::MAX, |limit| {
        limit.integer() / function.constant(counted.step).map_or(1, |step| step.integer().max(1))
    });
    let is_reached = |&rounds: &usize| 2 * rounds as i128 <= most;
    if let Some(hint) = module[function.site(counted.start)].unroll {
        return Vec::from_iter((hint > 1).then_some(hint.min(MAX_HINTED_ROUNDS) as usize));
    }
    if goal == Goal::Planned {
        let length = counted.repeat.index() - counted.test.end.index();
        let reads_buffer =
            |op| matches!(op, Op::Load(at) if matches!(module[at.memory].space, Space::Buffer { .. }));
        let pays = round.is_straight && round.code.iter().any(|&value| reads_buffer(function.op(value)));
        return Vec::from_iter(
            ROUNDS.into_iter().filter(is_reached).find(|rounds| pays && rounds * length <= MAX_LENGTH),
        );
    }
    let words = round.words_loaded(function);
    let fits = |&rounds: &usize| {
        rounds * round.cost <= if rounds > 4 { MAX_LENGTH } else { MAX_LENGTH_OF_FEW }
            && rounds * words <= MAX_WORDS_LOADED
    };
    let longest = ROUNDS.into_iter().chain([2]).filter(is_reached).find(fits).filter(|_| words > 0);
    let is_left_over = |&rounds: &usize| Some(rounds) < longest && rounds * round.cost <= MAX_LENGTH / 2;
    longest.into_iter().chain([4, 2].into_iter().filter(is_left_over)).collect()
}

/// A bound below which the counter has `rounds` more rounds to go. Where that would wrap, no value is below it.
fn early_limit(rewriter: &mut Rewriter, counted: &Counted, rounds: usize) -> Value {
    let (limit, step) = (rewriter.get(counted.test.high), rewriter.get(counted.step));
    let (ty, out) = (rewriter.source.ty(counted.step), &mut rewriter.out);
    let whole = Interval::of(ty);
    let [zero, least, steps, longest_step] = [0, whole.low, rounds as i128 - 1, whole.high / rounds as i128]
        .map(|value| out.constant(Constant::from_bits(ty, value as u64)));
    let span = integer::binary(out, Binary::Mul, step, steps);
    let floor = integer::binary(out, Binary::Add, span, least);
    let raised = integer::binary(out, Binary::Max, limit, floor);
    let early = integer::binary(out, Binary::Sub, raised, span);
    let (rises, fits) = (out.compare(Compare::Lt, zero, step), out.compare(Compare::Le, step, longest_step));
    let usable = integer::binary(out, Binary::And, rises, fits);
    out.select(usable, early, least)
}

/// Writes an unrolled loop that starts with the values `first`, and gives those with which the next takes over.
fn write_unrolled(
    rewriter: &mut Rewriter,
    counted: &Counted,
    round: &Round,
    rounds: usize,
    first: &[Value],
) -> Vec<Value> {
    let limit = early_limit(rewriter, counted, rounds);
    let (region, mut values) = rewriter.out.begin_loop(first);
    let done = rewriter.out.compare(Compare::Le, limit, values[counted.slot]);
    rewriter.out.jump_if(done, |out| out.break_to(region, &values));
    let ahead = write_early(rewriter, counted, round, rounds, (region, &values));
    for (number, ahead) in ahead.iter().enumerate() {
        let counter = values[counted.slot];
        rewriter.set_results(counted.start, &values);
        ahead.iter().for_each(|(&value, &copy)| rewriter.set(value, copy));
        round
            .code
            .iter()
            .filter(|value| !round.moved.contains(value))
            .for_each(|&value| rewriter.copy(value));
        values = rewriter.get_listed(counted.repeat);
        if number + 1 < rounds {
            let step = rewriter.get(counted.step);
            values[counted.slot] = integer::binary(&mut rewriter.out, Binary::Add, counter, step);
        }
    }
    rewriter.out.continue_to(region, &values);
    let types: Vec<_> = first.iter().map(|&value| rewriter.out.function().ty(value)).collect();
    rewriter.out.end(&types)
}

/// Writes what runs ahead, each part for all rounds. Gives the copies that each round has.
fn write_early(
    rewriter: &mut Rewriter,
    counted: &Counted,
    round: &Round,
    rounds: usize,
    (region, first): (Value, &[Value]),
) -> Vec<FxHashMap<Value, Value>> {
    let (source, mut copies) = (rewriter.source, vec![FxHashMap::default(); rounds]);
    if round.early.is_empty() {
        return copies;
    }
    for (slot, current) in source.results_of(counted.start) {
        let Some(&(_, stride)) = round.strides.iter().find(|(own, _)| *own == slot) else { continue };
        let (mut value, amount) = (first[slot], rewriter.get(stride.amount));
        for copies in &mut copies {
            copies.insert(current, value);
            value = integer::binary(&mut rewriter.out, stride.operator, value, amount);
        }
    }
    let mut untested = Vec::new();
    let test = |rewriter: &mut Rewriter, untested: &mut Vec<Value>| {
        let out = &mut rewriter.out;
        if let Some(all) = untested.drain(..).reduce(|all, ok| integer::binary(out, Binary::And, all, ok)) {
            let fails = integer::not(out, all);
            out.jump_if(fails, |out| out.break_to(region, first));
        }
    };
    for &early in &round.early {
        if matches!(early, Early::Load(_)) {
            test(rewriter, &mut untested);
        }
        for copies in &mut copies {
            match early {
                Early::Test(ok) => {
                    untested.push(copies.get(&ok).copied().unwrap_or_else(|| rewriter.get(ok)))
                }
                Early::Compute(value) | Early::Load(value) => {
                    let op = rewriter.import_with(value, |operand| copies.get(&operand).copied());
                    copies.insert(value, rewriter.out.push(op, source.try_ty(value)));
                }
            }
        }
    }
    test(rewriter, &mut untested);
    copies
}
