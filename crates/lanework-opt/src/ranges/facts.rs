//! What is known about integers at one point of a function: an interval for each, and orderings between them.

use lanework_ir::{Binary, Compare, Function, Op, PrimaryMap, SecondaryMap, Type, Unary, Value};

use super::interval::Interval;

/// The most orderings that one proof follows, and the most parts of one condition that are looked at.
const FUEL: u32 = 64;
const MAX_PROOF_DEPTH: u32 = 4;

/// A value that equals `base + offset`, with no wrapping. Facts are kept for bases.
#[derive(Clone, Copy)]
pub(crate) struct Shifted {
    pub base: Value,
    pub offset: i128,
}

/// `owner + gap <= upper`, and the owner's previous ordering.
struct Ordering {
    upper: Value,
    gap: i128,
    previous: Option<u32>,
}

enum Undo {
    Interval(Value, Interval),
    Ordering(Value),
}

pub(crate) struct RangeFacts<'a> {
    function: &'a Function,
    terms: PrimaryMap<Value, Shifted>,
    intervals: PrimaryMap<Value, Interval>,
    latest_ordering: SecondaryMap<Value, Option<u32>>,
    orderings: Vec<Ordering>,
    log: Vec<Undo>,
}

impl<'a> RangeFacts<'a> {
    pub fn new(function: &'a Function) -> Self {
        let whole = |value| Interval::of(function.try_ty(value).unwrap_or(Type::Bool));
        Self {
            function,
            terms: function.values().map(|base| Shifted { base, offset: 0 }).collect(),
            intervals: function.values().map(whole).collect(),
            latest_ordering: function.table(None),
            orderings: Vec::new(),
            log: Vec::new(),
        }
    }

    pub fn term(&self, value: Value) -> Shifted {
        self.terms[value]
    }

    pub fn interval(&self, value: Value) -> Interval {
        let Shifted { base, offset } = self.term(value);
        self.intervals[base].shifted(offset)
    }

    /// Gives a new value its interval.
    pub fn define(&mut self, value: Value, interval: Interval) {
        self.intervals[value] = interval;
    }

    /// Says that a new value is exactly `other + offset`.
    pub fn define_as(&mut self, value: Value, other: Value, offset: i128) {
        let other = self.term(other);
        self.terms[value] = Shifted { offset: other.offset + offset, ..other };
    }

    /// A point to which [`RangeFacts::forget`] returns.
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for undo in self.log.drain(mark..).rev() {
            match undo {
                Undo::Interval(base, interval) => self.intervals[base] = interval,
                Undo::Ordering(base) => {
                    self.latest_ordering[base] = self.orderings.pop().and_then(|last| last.previous);
                }
            }
        }
    }

    /// Learns that a value lies in an interval.
    pub fn restrict(&mut self, value: Value, to: Interval) {
        let Shifted { base, offset } = self.term(value);
        let old = self.intervals[base];
        let new = old.intersection(to.shifted(-offset));
        if new != old && new.low <= new.high {
            self.intervals[base] = new;
            self.log.push(Undo::Interval(base, old));
        }
    }

    /// Learns that `a + gap <= b`.
    pub fn order(&mut self, a: Value, gap: i128, b: Value) {
        let (first, second) = (self.interval(a), self.interval(b));
        self.restrict(a, Interval { high: second.high - gap, ..first });
        self.restrict(b, Interval { low: first.low + gap, ..second });
        if first.single().is_none() && second.single().is_none() {
            let (a, b) = (self.term(a), self.term(b));
            let previous = self.latest_ordering[a.base].replace(self.orderings.len() as u32);
            self.orderings.push(Ordering { upper: b.base, gap: gap + a.offset - b.offset, previous });
            self.log.push(Undo::Ordering(a.base));
        }
    }

    /// Whether `a + gap <= b` is certain.
    pub fn is_ordered(&self, a: Value, gap: i128, b: Value) -> bool {
        let (a, b) = (self.term(a), self.term(b));
        self.search(a.base, gap + a.offset - b.offset, b.base, MAX_PROOF_DEPTH, &mut { FUEL })
    }

    fn search(&self, a: Value, gap: i128, b: Value, depth: u32, fuel: &mut u32) -> bool {
        if (a == b && gap <= 0) || self.intervals[a].high + gap <= self.intervals[b].low {
            return true;
        }
        let mut next = self.latest_ordering[a];
        while let Some(index) = next.filter(|_| depth > 0 && *fuel > 0) {
            *fuel -= 1;
            let ordering = &self.orderings[index as usize];
            if self.search(ordering.upper, gap - ordering.gap, b, depth - 1, fuel) {
                return true;
            }
            next = ordering.previous;
        }
        false
    }

    /// Learns the truth of a `Bool`. `cause` gives what else follows from the truth of a region's result.
    pub fn assume(
        &mut self,
        condition: Value,
        truth: bool,
        cause: impl Fn(Value, bool) -> Option<[(Value, bool); 2]>,
    ) {
        let mut pending = vec![(condition, truth)];
        for _ in 0..FUEL {
            let Some((condition, truth)) = pending.pop() else { break };
            self.restrict(condition, Interval::point(truth.into()));
            match (self.function.op(condition), truth) {
                (Op::Unary(Unary::Not, a), _) => pending.push((a, !truth)),
                (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                    pending.extend([(b, truth), (a, truth)]);
                }
                (Op::Compare(operator, a, b), _) if !self.function.ty(a).is_float() => {
                    self.assume_comparison(operator, a, b, truth);
                }
                (Op::Result { .. }, _) => pending.extend(cause(condition, truth).into_iter().flatten()),
                _ => {}
            }
        }
    }

    fn assume_comparison(&mut self, operator: Compare, a: Value, b: Value, truth: bool) {
        match (operator, truth) {
            (Compare::Lt, true) => self.order(a, 1, b),
            (Compare::Le, true) => self.order(a, 0, b),
            (Compare::Lt, false) => self.order(b, 0, a),
            (Compare::Le, false) => self.order(b, 1, a),
            (Compare::Eq, true) | (Compare::Ne, false) => {
                self.order(a, 0, b);
                self.order(b, 0, a);
            }
            _ if self.is_ordered(a, 0, b) => self.order(a, 1, b),
            _ if self.is_ordered(b, 0, a) => self.order(b, 1, a),
            _ => {}
        }
    }

    /// The value of a `Bool`, where it is certain.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.truth_within(condition, MAX_PROOF_DEPTH)
    }

    fn truth_within(&self, condition: Value, depth: u32) -> Option<bool> {
        if let Some(known) = self.interval(condition).single() {
            return Some(known != 0);
        }
        let part = |value| self.truth_within(value, depth.checked_sub(1)?);
        let decide = |holds: bool, fails: bool| (holds || fails).then_some(holds);
        match self.function.op(condition) {
            Op::Unary(Unary::Not, a) => part(a).map(|truth| !truth),
            Op::Binary(operator @ (Binary::And | Binary::Or), a, b) => {
                let (decisive, parts) = (operator == Binary::Or, [part(a), part(b)]);
                if parts.contains(&Some(decisive)) { Some(decisive) } else { parts[0].and(parts[1]) }
            }
            Op::Compare(operator, a, b) if !self.function.ty(a).is_float() => match operator {
                Compare::Lt => decide(self.is_ordered(a, 1, b), self.is_ordered(b, 0, a)),
                Compare::Le => decide(self.is_ordered(a, 0, b), self.is_ordered(b, 1, a)),
                Compare::Eq | Compare::Ne => {
                    let equal = self.is_ordered(a, 0, b) && self.is_ordered(b, 0, a);
                    let differ = self.is_ordered(a, 1, b) || self.is_ordered(b, 1, a);
                    decide(equal, differ).map(|equal| equal == (operator == Compare::Eq))
                }
            },
            _ => None,
        }
    }
}
