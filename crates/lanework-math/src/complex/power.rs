//! Powers, by NumPy's rules: products for a small whole exponent, and otherwise `exp(w ln z)`.

use lanework_ir::{ComplexFunction, Constant, Math, Part, Type};

use super::{
    number::Complex,
    quotient::{divide, recip},
};
use crate::expr::Expr;

/// Whole exponents below this are taken by products.
const PRODUCT_LIMIT: u32 = 100;
/// A constant exponent from 1 to this costs only its products, and overflows as they would.
const PLAIN_LIMIT: i128 = 4;

pub fn pow<'b>(z: Complex<'b>, w: Complex<'b>) -> Complex<'b> {
    // NumPy's `**` has the same short cuts.
    match [w.re, w.im].map(|part| part.known().map(Constant::to_f64)) {
        [Some(-1.0), Some(0.0)] => return recip(z),
        [Some(0.5), Some(0.0)] => return instruction(ComplexFunction::Sqrt, z),
        [Some(2.0), Some(0.0)] => return square(z),
        _ => {}
    }
    let whole = w.im.equals(0.0) & w.re.trunc().equals(w.re) & w.re.abs().below(f64::from(PRODUCT_LIMIT));
    let power = either(whole, || whole_power(z, w.re.cast(Type::I32)), || by_logarithm(z, w));
    let of_zero = z.literal(f64::NAN, f64::NAN).unless(w.re.above(0.0), z.literal(0.0, 0.0));
    power.unless(z.is_zero(), of_zero).unless(w.is_zero(), z.literal(1.0, 0.0))
}

/// A select, which builds only the arm that a constant condition picks.
fn either<'b>(
    condition: Expr<'b>,
    then: impl FnOnce() -> Complex<'b>,
    otherwise: impl FnOnce() -> Complex<'b>,
) -> Complex<'b> {
    match condition.known().map(Constant::bits) {
        Some(0) => otherwise(),
        Some(_) => then(),
        None => otherwise().unless(condition, then()),
    }
}

fn instruction(function: ComplexFunction, z: Complex<'_>) -> Complex<'_> {
    let ty = z.re.ty();
    let [re, im] = Part::BOTH.map(|part| {
        let op = Math::Complex(function, part).of(&[z.re.value, z.im.value]);
        z.re.build(|builder| builder.push(op, Some(ty)))
    });
    Complex { re, im }
}

/// Equal parts give a real part of exactly +0.
fn square(z: Complex<'_>) -> Complex<'_> {
    Complex { re: (z.re - z.im).mul_add(z.re + z.im, 0.0), im: z.re * z.im * 2.0 }
}

fn whole_power<'b>(z: Complex<'b>, n: Expr<'b>) -> Complex<'b> {
    if n.known().is_some_and(|n| (1..=PLAIN_LIMIT).contains(&n.integer())) {
        return by_squaring(z, n);
    }
    // Where the products might leave the range, the base's octaves are taken out first and put back last.
    let (extent, bias) = (z.extent(), z.re.bias());
    let (_, octaves) = extent.split(0.5);
    let risky = ((octaves.abs() + 1) * n.abs()).above(bias - 2) & n.differs(1);
    let octaves = n.literal(0).unless(risky & extent.is_positive_and_finite(), octaves);
    let product = by_squaring(z.map(|part| part.scaled(-octaves)), n);
    let power = either(n.below(0), || divide(z.literal(1.0, 0.0), product), || product);
    power.map(|part| part.scaled((octaves * n).min(2 * bias - 2).max(2 - 2 * bias)))
}

/// `z^|n|`. The order of the products is NumPy's, which decides the signs of zeros and where NaN appears.
fn by_squaring<'b>(z: Complex<'b>, n: Expr<'b>) -> Complex<'b> {
    let (mut product, mut factor) = (z.literal(1.0, 0.0), z);
    for bit in 0..=PRODUCT_LIMIT.ilog2() {
        product = either((n.abs() & (1 << bit)).differs(0), || product.times(factor), || product);
        factor = square(factor);
    }
    product.unless(n.equals(1), z).unless(n.equals(2), square(z)).unless(n.equals(3), z.times(square(z)))
}

fn by_logarithm<'b>(z: Complex<'b>, w: Complex<'b>) -> Complex<'b> {
    let ln = instruction(ComplexFunction::Ln, z);
    let Complex { re, im } = w.times(ln);
    // As in Annex G, a product with an infinite factor is infinite even if both its parts came out as NaN.
    let lost = re.is_nan() & im.is_nan() & (w.is_infinite() | ln.is_infinite());
    let recovered = direction(w).times(direction(ln)).re * f64::INFINITY;
    instruction(ComplexFunction::Exp, Complex { re: re.unless(lost, recovered), im })
}

/// A finite number that points the way of `z`, with zero for a NaN.
fn direction(z: Complex<'_>) -> Complex<'_> {
    z.map(|part| {
        let finite = part.unless(part.is_nan() | z.is_infinite(), 0.0);
        finite.unless(part.is_infinite(), part.literal(1.0).copysign(part))
    })
}
