//! Finds a function's *switches*: the comparisons and roundings of floats, at which alone its results can jump.

use std::collections::BTreeMap;

use lanework_ir::{
    Binary, Builder, Compare, Constant, Function, FunctionId, Math, Op, Rewriter, Type, Unary, Value,
};
use lanework_math::Expr;
use lanework_record::{Recorder, Result};

use crate::code::{Carried, Code};

/// How many switches have been passed, a hash of their outcomes, and one's gap: the float whose level decides it.
type Tally = [Value; 3];

/// A function that takes the unit's parameters and then a `U32`, the number of a switch, counted from 1 as they are
/// passed. It gives their count, a hash of their outcomes as far as that one, its gap, and a weighted sum of the unit's
/// results; the last two as a `ty`. `None` if there is no switch.
pub fn tallied(recorder: &Recorder, unit: FunctionId, ty: Type) -> Result<Option<Function>> {
    let called = recorder.unit(unit)?;
    let mut flat = Builder::new("switches", &[&called.params[..], &[Type::U32]].concat());
    // A unit with a rule is as smooth as that says.
    let callee = |id| (!recorder.has_rule(id)).then(|| &recorder.module()[id]);
    let results = flat.inline_with(called, &Vec::from_iter(called.parameters()), callee);
    let source = flat.finish(&results);

    let (mut copy, wanted) = (Rewriter::new(&source), Value::new(called.params.len()));
    let (zero, no_gap) = (copy.out.constant(0u32), copy.out.constant(Constant::float(ty, 0.0)));
    let (mut tally, mut has_switch) = ([zero, zero, no_gap], false);
    // The tally passes through each region, after that one's own values.
    let (mut at_entry, mut own_results, mut due) = (BTreeMap::new(), BTreeMap::new(), None);
    for value in copy.body() {
        let op = source.op(value);
        if let Some((of, first)) = due.take_if(|_| !matches!(op, Op::Result { .. })) {
            let (of, types) = (copy.get(of), [Type::U32, Type::U32, ty]);
            tally = [0, 1, 2]
                .map(|at| copy.out.push(Op::Result { of, index: (first + at) as u32 }, Some(types[at])));
        }
        let listed = copy.get_listed(value);
        let with_tally = [&listed[..], &tally].concat();
        match op {
            Op::Return(_) => break,
            Op::Loop(_) => {
                let region = copy.out.push_listed(&with_tally, Op::Loop);
                copy.set(value, region);
                due = Some((value, listed.len()));
            }
            Op::Continue(region, _) => copy.out.continue_to(copy.get(region), &with_tally),
            Op::Break(region, _) => {
                copy.out.break_to(copy.get(region), &with_tally);
                own_results.insert(region, listed.len());
            }
            _ => copy.copy(value),
        }
        match op {
            Op::If(_) => _ = at_entry.insert(value, tally),
            Op::Else(region) => tally = at_entry[&region],
            Op::End(region) => due = own_results.get(&region).map(|&count| (value, count)),
            _ if op.is_pure() => {
                let own = copy.get(value);
                if let Some(switch) = switch(&mut copy.out, own) {
                    (tally, has_switch) = (passed(&mut copy.out, tally, switch, wanted), true);
                }
            }
            _ => {}
        }
    }
    let sum = results.iter().enumerate().fold(no_gap, |sum, (position, &result)| {
        let weight = copy.out.constant(Constant::float(ty, unlike_factor(position)));
        let result = copy.out.cast(copy.get(result), ty);
        copy.out.fma(result, weight, sum)
    });
    Ok(has_switch.then(|| copy.out.finish(&[&tally[..], &[sum]].concat())))
}

/// About 1. No two positions share it, so terms that have it do not cancel.
pub fn unlike_factor(position: usize) -> f64 {
    0.5 + (position as f64 * std::f64::consts::GOLDEN_RATIO).fract()
}

/// A place along a line, as a share of that, with the hash of all outcomes and the sum of the results there.
#[derive(Clone, Copy)]
pub struct SwitchMark<'c> {
    pub share: Expr<'c>,
    pub hash: Expr<'c>,
    pub sum: Expr<'c>,
}

impl<'c> Carried<'c> for SwitchMark<'c> {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr<'c>)) {
        [&mut self.share, &mut self.hash, &mut self.sum].into_iter().for_each(visit);
    }
}

impl<'c> SwitchMark<'c> {
    /// `tally` is what the function of [`tallied`] has given.
    pub fn of(share: Expr<'c>, tally: &[Expr<'c>]) -> Self {
        Self { share, hash: tally[1], sum: tally[3] }
    }

    /// Two marks around a switch that turns between the `ends`, at most `width` apart.
    pub fn narrowed(
        code: &'c Code,
        ends: (Self, Self),
        width: Expr<'c>,
        at: impl Fn(Expr<'c>) -> Self,
    ) -> (Self, Self) {
        let is_wide = |(low, high): &(Self, Self)| (high.share - low.share).above(width);
        code.repeat(ends, is_wide, |(low, high)| {
            let middle = at((low.share + high.share) * 0.5);
            // Where both halves have a switch, the sum changes more in that of a jump.
            let is_steeper = (middle.sum - low.sum).abs().above((high.sum - middle.sum).abs());
            let is_early = low.hash.differs(middle.hash) & (is_steeper | middle.hash.equals(high.hash));
            code.only_if(is_early, (middle, high), || (low, middle))
        })
    }

    /// As [`narrowed`](Self::narrowed), but around the earliest of several switches at which the results jump.
    pub fn earliest(
        code: &'c Code,
        (first, last): (Self, Self),
        width: Expr<'c>,
        is_jump: impl Fn((Self, Self)) -> Expr<'c>,
        at: impl Fn(Expr<'c>) -> Self,
    ) -> (Self, Self) {
        let earlier = |((low, high), _): ((Self, Self), Expr<'c>)| {
            let found = Self::narrowed(code, (first, low), width, at);
            let kept = code.only_if(is_jump(found) | low.share.equals(high.share), (low, high), || found);
            (kept, is_jump(found) & found.0.hash.differs(first.hash))
        };
        code.repeat(((last, last), code.constant(true)), |&(_, goes_on)| goes_on, earlier).0
    }
}

/// The outcome and the gap of an instruction that is a switch.
fn switch(out: &mut Builder, value: Value) -> Option<[Value; 2]> {
    let (op, ty) = (out.function().op(value), out.function().ty(value));
    Some(match op {
        Op::Compare(Compare::Lt | Compare::Le, a, b) if out.function().ty(a).is_float() => {
            [value, out.binary(Binary::Sub, a, b)]
        }
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundTiesEven, a)
        | Op::Math(Math::Round, [a, ..]) => [value, a],
        Op::Cast(a) if out.function().ty(a).is_float() && !ty.is_float() => [value, a],
        Op::Binary(Binary::CopySign, _, sign) if out.function().constant(sign).is_none() => {
            let one = out.constant(Constant::float(ty, 1.0));
            [out.binary(Binary::CopySign, one, sign), sign]
        }
        Op::Math(Math::Rem, [a, divisor, ..]) => {
            let multiple = out.binary(Binary::Sub, a, value);
            let [quotient, gap] = [multiple, a].map(|it| out.binary(Binary::Div, it, divisor));
            [out.unary(Unary::RoundTiesEven, quotient), gap]
        }
        _ => return None,
    })
}

fn passed(
    out: &mut Builder,
    [count, hash, gap]: Tally,
    [outcome, own_gap]: [Value; 2],
    wanted: Value,
) -> Tally {
    let [one, odd] = [1u32, 0x9e37_79b1].map(|it| out.constant(it));
    let count = out.binary(Binary::Add, count, one);
    let [counts, is_wanted] = [Compare::Le, Compare::Eq].map(|it| out.compare(it, count, wanted));
    let outcome = [Type::I32, Type::U32].into_iter().fold(outcome, |it, ty| out.cast(it, ty));
    let mixed = out.binary(Binary::Xor, hash, outcome);
    let mixed = out.binary(Binary::Mul, mixed, odd);
    let own_gap = out.cast(own_gap, out.function().ty(gap));
    [count, out.select(counts, mixed, hash), out.select(is_wanted, own_gap, gap)]
}
