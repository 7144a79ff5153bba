//! The logistic function, its inverse, and the terms of a log-likelihood.

use crate::{
    exponential::exp,
    expr::Expr,
    float::two_to,
    flow::either,
    logarithm::{ln, ln_1p},
};

pub fn expit(x: Expr<'_>) -> Expr<'_> {
    let decay = exp(-x.abs());
    x.literal(1.0).unless(x.below(0.0), decay) / (decay + 1.0)
}

pub fn logit(p: Expr<'_>) -> Expr<'_> {
    let is_low = p.below(0.5);
    let lesser = (1.0 - p).unless(is_low, p);
    either(lesser.below(two_to(-60)), || -ln(lesser), || ln_1p(lesser.mul_add(-2.0, 1.0) / lesser))
        .negated_if(is_low)
}

pub fn xlogy<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    (x * ln(y)).unless(x.equals(0.0) & !y.is_nan(), 0.0)
}

pub fn xlog1py<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    (x * ln_1p(y)).unless(x.equals(0.0) & !y.is_nan(), 0.0)
}
