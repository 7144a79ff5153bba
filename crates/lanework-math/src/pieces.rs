//! Functions that are a polynomial on each of a few intervals.

use crate::{expr::Expr, flow::branch};

/// `value + (x - centre) slope(x - centre)`, up to `end`. The centre is a zero of the function, or a point where its
/// value is almost a float.
pub struct PolynomialPiece {
    pub end: f64,
    pub centre: f64,
    pub value: f64,
    pub slope: &'static [f64],
}

/// The pieces for each float type, in rising order.
pub struct Pieces {
    pub f32: &'static [PolynomialPiece],
    pub f64: &'static [PolynomialPiece],
}

impl<'b> Expr<'b> {
    /// Whether the pieces reach this far.
    pub fn is_within(self, pieces: &Pieces) -> Self {
        self.below(self.by_format(pieces.f32, pieces.f64).last().expect("there is a piece").end)
    }

    pub fn piecewise(self, pieces: &Pieces) -> Self {
        self.by_piece(self.by_format(pieces.f32, pieces.f64), &|value, offset, slope| {
            offset.mul_add(slope, value)
        })
    }

    /// The product with `factor`, which spares a rounding.
    pub fn piecewise_times(self, pieces: &Pieces, factor: Self) -> Self {
        self.by_piece(self.by_format(pieces.f32, pieces.f64), &|value, offset, slope| {
            factor.mul_add(value, factor * (offset * slope))
        })
    }

    fn by_piece(self, pieces: &[PolynomialPiece], finish: &dyn Fn(f64, Self, Self) -> Self) -> Self {
        if let [piece] = pieces {
            let offset = self - piece.centre;
            return finish(piece.value, offset, offset.horner(piece.slope));
        }
        let (left, right) = pieces.split_at(pieces.len() / 2);
        let is_left = self.below(left[left.len() - 1].end);
        branch(is_left, || [self.by_piece(left, finish)], || [self.by_piece(right, finish)])[0]
    }
}
