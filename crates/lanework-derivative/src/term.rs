//! The algebra of derivatives.
//!
//! A derivative that is known to be zero has no term at all. One that is zero on some paths has a *mask*, which
//! products hand on untouched. Only a sum applies it, by a select, so `0 * inf` is never part of a result.

use lanework_ir::{Binary, Builder, Op, Type, Unary, Value};

use crate::code::{float, zero};
use crate::logic;

/// `value` where `mask` holds, and zero elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub value: Value,
    pub mask: Option<Value>,
    /// Whether `value` is zero by itself where the mask does not hold.
    pub is_masked_already: bool,
}

/// The derivative of one of a part's parameters or results. Reverse mode has one direction at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub position: usize,
    pub direction: usize,
}

impl Key {
    pub fn at(position: usize) -> Self {
        Self { position, direction: 0 }
    }
}

/// Each key has one term at most.
pub type Terms = Vec<(Key, Term)>;

pub fn known(out: &Builder, value: Value) -> Option<f64> {
    out.function().constant(value).map(|constant| constant.to_f64())
}

impl Term {
    pub fn of(value: Value) -> Self {
        Self { value, mask: None, is_masked_already: false }
    }

    pub fn constant(out: &mut Builder, ty: Type, number: f64) -> Self {
        Self::of(float(out, ty, number))
    }

    /// `None` if it is plainly zero.
    pub fn unless_zero(self, out: &Builder) -> Option<Self> {
        let never = self.mask.is_some_and(|mask| logic::truth(out.function(), mask) == Some(false));
        (!never && known(out, self.value) != Some(0.0)).then_some(self)
    }

    fn masked(out: &Builder, value: Value, mask: Value, is_masked_already: bool) -> Self {
        let mask = Some(mask).filter(|&mask| logic::truth(out.function(), mask) != Some(true));
        Self { value, mask, is_masked_already }
    }

    /// The mask as a value.
    pub fn condition(self, out: &mut Builder) -> Value {
        self.mask.unwrap_or_else(|| out.constant(true))
    }

    /// The same where `condition` holds, and zero elsewhere.
    pub fn within(self, out: &mut Builder, condition: Option<Value>) -> Self {
        let Some(condition) = condition else { return self };
        let own = self.condition(out);
        let both = logic::and(out, own, condition);
        Self::masked(out, self.value, both, self.is_masked_already && both == own)
    }

    /// The number that it stands for.
    pub fn number(self, out: &mut Builder) -> Value {
        let Some(mask) = self.mask.filter(|_| !self.is_masked_already) else { return self.value };
        let nothing = zero(out, out.function().ty(self.value));
        match out.function().op(self.value) {
            // Many multiples of one number then share a select, and stay products that can be fused.
            Op::Binary(Binary::Mul, a, b) if known(out, b).is_some_and(f64::is_finite) => {
                let a = out.select(mask, a, nothing);
                out.binary(Binary::Mul, a, b)
            }
            _ => out.select(mask, self.value, nothing),
        }
    }

    pub fn cast(self, out: &mut Builder, ty: Type) -> Self {
        Self { value: out.cast(self.value, ty), ..self }
    }

    pub fn times(self, out: &mut Builder, other: Self) -> Self {
        let swaps =
            known(out, self.value).is_some() && known(out, other.value).is_none_or(|it| it.abs() != 1.0);
        let (a, b) = if swaps { (other, self) } else { (self, other) };
        let factor = known(out, b.value);
        let value = match factor {
            Some(1.0) => a.value,
            Some(-1.0) => negative(out, a.value),
            _ => out.binary(Binary::Mul, a.value, b.value),
        };
        let is_masked_already = a.is_masked_already && factor.is_some_and(f64::is_finite);
        // The mask that came first stays first, which is how `logic` knows the arms of one branch.
        let product = Self { value, mask: self.mask, is_masked_already: false }.within(out, other.mask);
        Self { is_masked_already: is_masked_already && product.mask == a.mask, ..product }
    }

    /// This where `condition` holds, and `other` elsewhere.
    pub fn or_else(self, out: &mut Builder, condition: Value, other: Self) -> Self {
        let [a, b] = [self, other].map(|term| term.condition(out));
        let (value, mask) = (out.select(condition, self.value, other.value), out.select(condition, a, b));
        Self::masked(
            out,
            value,
            mask,
            [self, other].iter().all(|it| it.is_masked_already || it.mask.is_none()),
        )
    }

    pub fn plus(self, out: &mut Builder, other: Self) -> Self {
        if self.mask == other.mask {
            let value = out.binary(Binary::AddAnyOrder, self.value, other.value);
            return Self {
                value,
                is_masked_already: self.is_masked_already && other.is_masked_already,
                ..self
            };
        }
        let [a, b] = [self, other].map(|term| term.condition(out));
        if let Some(either) = logic::divided(out, a, b) {
            let value = out.select(a, self.value, other.value);
            return Self::masked(out, value, either, false);
        }
        let [x, y] = [self, other].map(|term| term.number(out));
        let (value, either) = (out.binary(Binary::AddAnyOrder, x, y), logic::or(out, a, b));
        Self::masked(out, value, either, true)
    }
}

pub fn negative(out: &mut Builder, value: Value) -> Value {
    match out.function().op(value) {
        Op::Unary(Unary::Neg, inner) => inner,
        _ => out.unary(Unary::Neg, value),
    }
}

/// One term for each key, in order.
pub fn summed<K: Ord + Copy>(out: &mut Builder, mut terms: Vec<(K, Term)>) -> Vec<(K, Term)> {
    terms.sort_by_key(|&(key, _)| key);
    let sum = |alike: &[(K, Term)]| {
        (alike[0].0, alike[1..].iter().fold(alike[0].1, |total, &(_, term)| total.plus(out, term)))
    };
    terms.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
}

/// Takes off a mask that all the terms have. What is linear in them needs it only on its results.
pub fn take_common_mask(terms: &mut Terms) -> Option<Value> {
    let mask = terms.first()?.1.mask.filter(|&mask| terms.iter().all(|(_, term)| term.mask == Some(mask)))?;
    terms.iter_mut().for_each(|(_, term)| *term = Term::of(term.value));
    Some(mask)
}

pub fn all_within(out: &mut Builder, terms: Terms, condition: Option<Value>) -> Terms {
    terms.into_iter().map(|(key, term)| (key, term.within(out, condition))).collect()
}

/// Moves each term to another position, or drops it.
pub fn moved(terms: Terms, to: impl Fn(usize) -> Option<usize>) -> Terms {
    terms
        .into_iter()
        .filter_map(|(key, term)| Some((Key { position: to(key.position)?, ..key }, term)))
        .collect()
}

/// The terms of each direction that has any, all turned to direction 0.
pub fn by_direction(mut terms: Terms) -> Vec<(usize, Terms)> {
    terms.sort_by_key(|(key, _)| key.direction);
    let turned =
        |alike: &[(Key, Term)]| alike.iter().map(|&(key, term)| (Key::at(key.position), term)).collect();
    terms.chunk_by(|a, b| a.0.direction == b.0.direction).map(|it| (it[0].0.direction, turned(it))).collect()
}

pub fn turned(terms: Terms, direction: usize) -> impl Iterator<Item = (Key, Term)> {
    terms.into_iter().map(move |(key, term)| (Key { direction, ..key }, term))
}

/// Which of so many positions have a term.
pub fn pattern(terms: &Terms, positions: usize) -> Vec<bool> {
    let mut pattern = vec![false; positions];
    terms.iter().for_each(|(key, _)| pattern[key.position] = true);
    pattern
}

pub fn scaled(out: &mut Builder, value: Value, factor: f64) -> Value {
    let factor = Term::constant(out, out.function().ty(value), factor);
    Term::of(value).times(out, factor).value
}
