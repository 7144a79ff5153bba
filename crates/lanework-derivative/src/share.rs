//! A cotangent on its way back, whose constant factors wait until they can be applied once.

use lanework_ir::{Builder, Op, Type, Unary, Value};

use crate::term::{Term, known};

/// A factor waits only while it is this near to 1, so that no product leaves its range for want of it.
const MOST_SCALE: f64 = 1024.0;

/// `scale * head * last`. The scale is applied to the head, which the components of a vector often have in common.
#[derive(Clone, Copy)]
pub struct Share {
    scale: f64,
    head: Term,
    last: Option<Value>,
}

fn can_wait(scale: f64) -> bool {
    (MOST_SCALE.recip()..=MOST_SCALE).contains(&scale.abs())
}

impl Share {
    fn plain(head: Term) -> Self {
        Self { scale: 1.0, head, last: None }
    }

    pub fn of(out: &mut Builder, term: Term) -> Self {
        let (scale, head) = match (known(out, term.value), out.function().op(term.value)) {
            (Some(scale), _) if can_wait(scale) => {
                (scale, Term::constant(out, out.function().ty(term.value), 1.0).within(out, term.mask))
            }
            (_, Op::Unary(Unary::Neg, value)) => (-1.0, Term { value, ..term }),
            _ => (1.0, term),
        };
        Self { scale, head, last: None }
    }

    pub fn term(self, out: &mut Builder) -> Term {
        Self { head: scaled(out, self.head, self.scale), ..self }.product(out)
    }

    /// All but the scale.
    fn product(self, out: &mut Builder) -> Term {
        self.last.map_or(self.head, |last| self.head.times(out, Term::of(last)))
    }

    fn is_scale(self, out: &Builder) -> bool {
        self.last.is_none() && known(out, self.head.value) == Some(1.0)
    }

    /// By a small constant.
    pub fn scaled(self, out: &mut Builder, factor: f64) -> Self {
        let ready = if can_wait(self.scale * factor) { self } else { Self::plain(self.term(out)) };
        Self { scale: ready.scale * factor, ..ready }
    }

    pub fn times(self, out: &mut Builder, slope: Self) -> Self {
        let (own, factor) = (self.scaled(out, slope.scale), slope.product(out));
        let product = match () {
            _ if slope.is_scale(out) => own,
            _ if own.is_scale(out) => Self { head: own.head.times(out, Term::of(factor.value)), ..own },
            _ => Self { head: own.product(out), last: Some(factor.value), ..own },
        };
        Self { head: product.head.within(out, factor.mask), ..product }
    }

    /// The same, with the work done that would else be repeated for each of these slopes.
    pub fn ready_for(self, out: &mut Builder, slopes: impl ExactSizeIterator<Item = Self>) -> Self {
        match slopes.len() {
            _ if self.is_scale(out) => self,
            0 | 1 => self,
            _ if slopes.filter(|slope| !slope.is_scale(out)).count() > 1 => Self::plain(self.term(out)),
            _ => Self { head: self.product(out), last: None, ..self },
        }
    }

    pub fn cast(self, out: &mut Builder, ty: Type) -> Self {
        if out.function().ty(self.head.value) == ty {
            self
        } else {
            Self::plain(self.term(out).cast(out, ty))
        }
    }

    pub fn plus(self, out: &mut Builder, other: Self) -> Self {
        if self.scale.abs() != other.scale.abs() || self.scale.abs() == 1.0 {
            let [a, b] = [self, other].map(|share| share.term(out));
            return Self::plain(a.plus(out, b));
        }
        let [a, b] = [self, other].map(|share| share.product(out));
        let b = scaled(out, b, other.scale / self.scale);
        Self { head: a.plus(out, b), last: None, ..self }
    }
}

fn scaled(out: &mut Builder, term: Term, factor: f64) -> Term {
    let factor = Term::constant(out, out.function().ty(term.value), factor);
    term.times(out, factor)
}
