//! Passes that change how sums are rounded, and what they share.

mod fuse;
mod regroup;

pub use fuse::fuse_multiply_add;
pub use regroup::regroup_sums;

use lanework_ir::{Binary, Builder, Function, Op, Unary, Value};

/// A float with its negations taken off.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Signed {
    pub magnitude: Value,
    pub negative: bool,
}

impl Signed {
    pub fn plus(magnitude: Value) -> Self {
        Self { magnitude, negative: false }
    }

    pub fn of(function: &Function, value: Value) -> Self {
        match function.op(value) {
            Op::Unary(Unary::Neg, magnitude) => Self { magnitude, negative: true },
            _ => Self::plus(value),
        }
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self { negative: self.negative != negate, ..self }
    }

    pub fn value(self, out: &mut Builder) -> Value {
        if self.negative { out.unary(Unary::Neg, self.magnitude) } else { self.magnitude }
    }
}

impl std::ops::Neg for Signed {
    type Output = Self;

    fn neg(self) -> Self {
        self.negated_if(true)
    }
}

/// The two terms of a float addition or subtraction.
fn terms(function: &Function, value: Value) -> Option<[Signed; 2]> {
    match function.op(value) {
        Op::Binary(operator @ (Binary::Add | Binary::Sub), a, b) if function.ty(value).is_float() => {
            Some([Signed::of(function, a), Signed::of(function, b).negated_if(operator == Binary::Sub)])
        }
        _ => None,
    }
}

/// How a value is used, looking through negations.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// Uses as a term of a sum that stands in the same arm and may be rounded otherwise.
    as_term: u32,
    otherwise: bool,
    /// It is a sum that takes part in recovering a rounding error, and must be computed as written.
    delicate: bool,
}

impl Usage {
    fn is_only_a_term(self) -> bool {
        self.as_term > 0 && !self.otherwise
    }
}

fn usages(function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); function.len()];
    mark_delicate(function, &mut usages);
    let mut arm_starts = vec![Value::new(0)];
    for value in function.values() {
        match function.op(value) {
            Op::Block | Op::If(_) | Op::Loop(_) => arm_starts.push(value),
            Op::Else(_) => *arm_starts.last_mut().expect("an arm is open") = value,
            Op::End(_) => drop(arm_starts.pop()),
            Op::Unary(Unary::Neg, a) if !Signed::of(function, a).negative => continue,
            _ => {}
        }
        let is_sum = !usages[value.index()].delicate && terms(function, value).is_some();
        function.for_each_operand(value, |operand| {
            let used = Signed::of(function, operand).magnitude;
            let usage = &mut usages[used.index()];
            if is_sum && Some(&used) >= arm_starts.last() {
                usage.as_term += 1;
            } else {
                usage.otherwise = true;
            }
        });
    }
    usages
}

/// Two-sum, Kahan's sum and Dekker's split all take a term back out of a sum: `(a + b) - a`. That difference,
/// the sum, and the sums that carry the difference on for two more steps, are delicate.
fn mark_delicate(function: &Function, usages: &mut [Usage]) {
    const REACH: u8 = 3;
    let mut reach = vec![0u8; function.len()];
    for value in function.values() {
        let Some([a, b]) = terms(function, value) else { continue };
        let mut own = reach[a.magnitude.index()].max(reach[b.magnitude.index()]).saturating_sub(1);
        for (sum, other) in [(a, b), (b, a)] {
            if terms(function, sum.magnitude)
                .is_some_and(|inner| inner.contains(&other.negated_if(!sum.negative)))
            {
                usages[sum.magnitude.index()].delicate = true;
                own = REACH;
            }
        }
        reach[value.index()] = own;
        usages[value.index()].delicate = own > 0;
    }
}

/// The factors of a float multiplication.
fn factors(function: &Function, value: Value) -> Option<(Value, Value)> {
    match function.op(value) {
        Op::Binary(Binary::Mul, a, b) if function.ty(value).is_float() => Some((a, b)),
        _ => None,
    }
}
