//! How each value differs among the lanes that compute it together, and where lanes part.
//!
//! A region *gathers* if its lanes may reach its end at different times, so that the early ones must wait there. Any
//! other is left by all at once, with a plain jump. A loop's counter is the same in all lanes that are still in it.

use lanework_ir::{
    Axis, Binary, EntitySet, Function, Module, Op, SecondaryMap, Space, Special, Type, Unary, Value,
};

use super::gangs::GangShape;
use super::regions::RegionMap;

/// Past so many passes, every region gathers and all that it carries varies.
const PASSES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variation {
    /// An integer or a `Bool` that is the same in all lanes.
    Uniform,
    /// An integer that rises by the same step from lane to lane, wrapping. The step is given if it is a constant.
    Line(Option<i64>),
    /// Computed from those alone, so that it is often one of them.
    Smooth,
    Scattered,
}

impl Variation {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Scattered, _) | (_, Self::Scattered) => Self::Scattered,
            (Self::Smooth, _) | (_, Self::Smooth) => Self::Smooth,
            _ => Self::Line(None),
        }
    }

    /// The step of a line, which a uniform value is too.
    fn step(self) -> Option<Option<i64>> {
        match self {
            Self::Uniform => Some(Some(0)),
            Self::Line(step) => Some(step),
            _ => None,
        }
    }
}

pub(crate) struct Variations {
    values: SecondaryMap<Value, Option<Variation>>,
    /// The integers whose first lane is a multiple of the number of lanes.
    aligned: EntitySet<Value>,
    gathering: EntitySet<Value>,
    /// The loops whose lanes may finish a round at different times.
    gathering_rounds: EntitySet<Value>,
}

struct VariationSearch<'a> {
    module: &'a Module,
    function: &'a Function,
    regions: &'a RegionMap,
    gang: GangShape,
    found: Variations,
}

impl Variations {
    pub fn of(module: &Module, function: &Function, regions: &RegionMap, gang: GangShape) -> Self {
        let [aligned, gathering, gathering_rounds] = std::array::from_fn(|_| EntitySet::new());
        let found = Self { values: function.table(None), aligned, gathering, gathering_rounds };
        let mut search = VariationSearch { module, function, regions, gang, found };
        if (0..PASSES).all(|_| search.pass()) {
            for value in function.values() {
                search.found.gathering.insert(value);
                search.found.gathering_rounds.insert(value);
                search.found.values[value] = Some(Variation::Scattered);
            }
            search.pass();
        }
        search.found
    }

    pub fn get(&self, value: Value) -> Variation {
        self.values[value].unwrap_or(Variation::Scattered)
    }

    /// Whether the lanes are the numbers from some multiple of their count to the next.
    pub fn is_whole_run(&self, value: Value) -> bool {
        self.get(value) == Variation::Line(Some(1)) && self.aligned.contains(value)
    }

    pub fn gathers(&self, region: Value) -> bool {
        self.gathering.contains(region)
    }

    pub fn gathers_rounds(&self, region: Value) -> bool {
        self.gathering_rounds.contains(region)
    }
}

impl VariationSearch<'_> {
    /// Says whether something was found that concerns earlier instructions.
    fn pass(&mut self) -> bool {
        let (function, mut is_stale) = (self.function, false);
        // For each open region, the innermost that gathers among it and those around it.
        let mut open: Vec<Option<Value>> = Vec::new();
        for value in function.values() {
            let (op, gatherer) = (function.op(value), open.last().copied().flatten());
            match op {
                Op::Block | Op::If(_) | Op::Loop(_) => {
                    if matches!(op, Op::If(condition) if self.found.get(condition) != Variation::Uniform) {
                        self.found.gathering.insert(value);
                    }
                    open.push(if self.found.gathers(value) { Some(value) } else { gatherer });
                    self.pass_on(value, value, false);
                }
                Op::End(_) => _ = open.pop(),
                Op::Break(region, _) => {
                    is_stale |= gatherer > Some(region) && self.found.gathering.insert(region);
                    self.pass_on(value, self.regions[region].end, self.found.gathers(region));
                }
                Op::Continue(region, _) => {
                    if gatherer > Some(region) {
                        is_stale |=
                            self.found.gathering.insert(region) | self.found.gathering_rounds.insert(region);
                    }
                    is_stale |= self.pass_on(value, region, self.found.gathers_rounds(region));
                }
                Op::Result { .. } => {}
                _ => {
                    if let Some(ty) = function.try_ty(value) {
                        self.found.values[value] = Some(self.variation(op, ty));
                        if ty.is_integer() && self.is_aligned(op) {
                            self.found.aligned.insert(value);
                        }
                    }
                }
            }
        }
        is_stale
    }

    /// Joins what `jump` passes into the results of `anchor`, and says whether any has changed.
    fn pass_on(&mut self, jump: Value, anchor: Value, gathers: bool) -> bool {
        let mut has_changed = false;
        for (index, result) in self.function.results_of(anchor) {
            let mut new = self.found.get(self.function.listed(jump)[index]);
            if gathers && self.regions.is_mixed(result) {
                new = new.join(Variation::Smooth);
            }
            let joined = Some(self.found.values[result].map_or(new, |old| old.join(new)));
            has_changed |= std::mem::replace(&mut self.found.values[result], joined) != joined;
        }
        has_changed
    }

    fn number(&self, value: Value) -> Option<i64> {
        self.function.constant(value).map(|constant| constant.integer() as i64)
    }

    fn is_aligned(&self, op: Op) -> bool {
        let (lanes, is) = (self.gang.lanes as u64, |value| self.found.aligned.contains(value));
        match op {
            Op::Const(bits) => bits.is_multiple_of(lanes),
            Op::Special(Special::Lane | Special::WarpSize) => true,
            Op::Special(Special::ThreadIndex(Axis::X)) => self.gang.is_in_rows,
            Op::Special(Special::BlockSize(Axis::X)) => self.gang.is_in_rows && self.gang.is_whole,
            Op::Binary(Binary::Add | Binary::Sub, a, b) => is(a) && is(b),
            Op::Binary(Binary::Mul | Binary::And, a, b) => is(a) || is(b),
            Op::Binary(Binary::Shl, a, b) => {
                let count = self.number(b).map(|count| count as u32 % self.function.ty(a).bits());
                is(a) || count.is_some_and(|count| count >= lanes.ilog2())
            }
            Op::Cast(a) | Op::Bitcast(a) => is(a),
            _ => false,
        }
    }

    fn variation(&self, op: Op, ty: Type) -> Variation {
        use Variation::*;
        let get = |value| self.found.get(value);
        match op {
            _ if ty.is_float() => Scattered,
            Op::Special(Special::ThreadIndex(_)) if !self.gang.is_in_rows => Smooth,
            Op::Special(Special::ThreadIndex(Axis::X) | Special::Lane) => Line(Some(1)),
            Op::Const(_) | Op::Length(_) | Op::Special(_) | Op::Vote(..) => Uniform,
            Op::Load(at) => {
                let is_local = matches!(self.module[at.memory].space, Space::Local { .. });
                if get(at.index) == Uniform && !is_local { Uniform } else { Scattered }
            }
            _ if !op.is_pure() => Scattered,
            _ if let Some(line) = self.line(op, ty) => line,
            Op::Unary(
                Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros | Unary::ReverseBits,
                a,
            ) => get(a).join(Smooth),
            _ => {
                let mut joined = Uniform;
                { op }.for_each_fixed_operand(|operand| joined = joined.join(get(*operand)));
                if joined == Uniform { Uniform } else { joined.join(Smooth) }
            }
        }
    }

    /// What an operation on a line gives, if that is as simple.
    fn line(&self, op: Op, ty: Type) -> Option<Variation> {
        let get = |value| self.found.get(value);
        let (is_line, low_bits) =
            (|value| matches!(get(value), Variation::Line(_)), self.gang.lanes as i64 - 1);
        let both = |a: Option<i64>, b: Option<i64>, apply: fn(i64, i64) -> i64| Some(apply(a?, b?));
        let step = match op {
            _ if ty.size() < 4 => return None,
            Op::Binary(operator, a, b) if is_line(a) || is_line(b) => {
                let (a, b) = if operator.commutes() && !is_line(a) { (b, a) } else { (a, b) };
                let (step, other, number) = (get(a).step()?, get(b).step()?, self.number(b));
                let count = number.map(|count| count & i64::from(ty.bits() - 1));
                match operator {
                    Binary::Add => both(step, other, i64::wrapping_add),
                    Binary::Sub => both(step, other, i64::wrapping_sub),
                    Binary::Mul if !is_line(b) => both(step, number, i64::wrapping_mul),
                    Binary::Shl if !is_line(b) => both(step, count, |step, count| step << count),
                    Binary::And if self.found.is_whole_run(a) && number? & low_bits == low_bits => step,
                    Binary::Shr if self.found.is_whole_run(a) && low_bits >> count? == 0 => {
                        return Some(Variation::Uniform);
                    }
                    _ => return None,
                }
            }
            Op::Cast(a) | Op::Bitcast(a) if is_line(a) => {
                // Lanes that may wrap are no line once they are wider.
                get(a)
                    .step()
                    .filter(|_| ty.size() <= self.function.ty(a).size() || self.found.is_whole_run(a))?
            }
            _ => return None,
        };
        Some(Variation::Line(step.map(|step| if ty.size() == 4 { (step as i32).into() } else { step })))
    }
}
