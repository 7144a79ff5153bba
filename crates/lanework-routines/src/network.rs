//! Sorting by Batcher's merge exchange, whose comparisons do not depend on the data.

use lanework_math::Expr;

use crate::code::{Carried, Code};
use crate::entry::Entry;
use crate::matrix::Matrix;

/// Gives `order` each pair of positions that must be put in order.
pub fn merge_exchange<'c>(code: &'c Code, length: i32, order: impl Fn(Expr<'c>, Expr<'c>)) {
    let bits = (length as u32).next_power_of_two().ilog2();
    for level in (0..bits).rev() {
        let bit = 1 << level;
        let merges = (level + 1..bits).rev().map(|upper| (bit, (1 << upper) - bit));
        for (half, distance) in [(0, bit)].into_iter().chain(merges) {
            let pairs = (0..length - distance).filter(|low| low & bit == half).count() as i32;
            code.each(0, pairs, |pair| {
                let low = ((pair & -bit) * 2) | (pair & (bit - 1)) | half;
                order(low, low + distance);
            });
        }
    }
}

/// Whether `a` comes before `b`, where NaN is last.
pub fn precedes<'c>(a: Expr<'c>, b: Expr<'c>) -> Expr<'c> {
    if a.ty().is_float() { !b.at_most(a) & a.equals(a) } else { a.below(b) }
}

fn swapped<'c>(condition: Expr<'c>, a: Entry<'c>, b: Entry<'c>) -> [Entry<'c>; 2] {
    [a.unless(condition, b), b.unless(condition, a)]
}

/// Swaps two entries of a vector if the condition holds.
pub fn swap_if<'c>(condition: Expr<'c>, vector: &Matrix<'c>, i: Expr<'c>, j: Expr<'c>) {
    let [first, second] = swapped(condition, vector.get(i, 0), vector.get(j, 0));
    vector.set(i, 0, first);
    vector.set(j, 0, second);
}

/// Sorts a real vector, and moves the columns of the matrices with its entries.
pub fn sort_with_columns<'c>(keys: &Matrix<'c>, descending: bool, matrices: &[&Matrix<'c>]) {
    merge_exchange(keys.code, keys.rows, |i, j| {
        let (first, second) = (keys.at(i), keys.at(j));
        let swaps = if descending { precedes(first, second) } else { precedes(second, first) };
        swap_if(swaps, keys, i, j);
        matrices.iter().for_each(|matrix| matrix.mix_columns(i, j, |a, b| swapped(swaps, a, b)));
    });
}

/// The positions that would sort a real vector, which it does. Equal entries keep their order.
pub fn argsort<'c>(keys: &Matrix<'c>) -> Matrix<'c> {
    let positions = Matrix::new(keys.code, keys.rows, 1, keys.code.index(0));
    positions.fill(|i, _| i.into());
    merge_exchange(keys.code, keys.rows, |i, j| {
        let (first, second) = (keys.at(i), keys.at(j));
        let was_earlier = positions.at(j).below(positions.at(i));
        let swaps = precedes(second, first) | (!precedes(first, second) & was_earlier);
        swap_if(swaps, keys, i, j);
        swap_if(swaps, &positions, i, j);
    });
    positions
}

/// The best candidate so far. The first of equal ones wins, and a NaN wins over every number.
#[derive(Clone, Copy)]
pub struct Best<'c> {
    pub position: Expr<'c>,
    pub value: Expr<'c>,
}

impl<'c> Best<'c> {
    pub fn or(self, later: Self, wants_greatest: bool) -> Self {
        let (own, other) = (self.value, later.value);
        let stays = if wants_greatest { other.at_most(own) } else { own.at_most(other) };
        let stays = if own.ty().is_float() { stays | own.is_nan() } else { stays };
        Self { position: later.position.unless(stays, self.position), value: other.unless(stays, own) }
    }
}

impl<'c> Carried<'c> for Best<'c> {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr<'c>)) {
        visit(&mut self.position);
        visit(&mut self.value);
    }
}
