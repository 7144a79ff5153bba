//! Writes an angle as `quadrant * π/2 + r`, with `|r| ≤ π/4`.

use std::f64::consts::FRAC_2_PI;

use lanework_ir::{Address, FloatFormat, Memory, MemoryId, Space, Type};

use crate::{constants, expr::Expr, float::two_to, flow::unless_rarely, pair::Pair};

/// The quadrant, of which only the low two bits count, and `r`.
pub fn reduce(size: Expr<'_>) -> (Expr<'_>, Pair<'_>) {
    // Cody and Waite's method: subtract the multiple of π/2 in three parts.
    let half_pi = size.series(&constants::HALF_PI);
    let (multiple, quadrant) = size.nearest_multiple(FRAC_2_PI);
    let second = Pair::product(multiple, size.literal(-half_pi[1]));
    let r = Pair::ordered_sum(multiple.mul_add(-half_pi[0], size), second.high)
        .plus_low(multiple.mul_add(-half_pi[2], second.low));

    let beyond = size.above(two_to(size.by_format(17, 40)));
    let [quadrant, high, low] = unless_rarely([quadrant, r.high, r.low], beyond, || {
        let far = size.far_reduction.expect("only a routine reduces angles")();
        let types = [Type::I32, size.ty(), size.ty()];
        let results = size.builder.borrow_mut().call(far, &[size.value], &types);
        std::array::from_fn(|index| size.sibling(results[index]))
    });
    (quadrant, Pair { high, low })
}

/// The digits of 2/π that [`reduce_far`] reads, in words as wide as the float type.
pub fn digit_table(ty: Type) -> Memory {
    let words = constants::TWO_OVER_PI.iter();
    let bytes = match FloatFormat::of(ty) {
        FloatFormat::F32 => words.take(5).flat_map(|word| word.rotate_left(32).to_le_bytes()).collect(),
        FloatFormat::F64 => words.flat_map(|word| word.to_le_bytes()).collect(),
    };
    Memory {
        name: "two_over_pi".into(),
        space: Space::Table(bytes),
        element_size: ty.size(),
        align: ty.size(),
    }
}

/// Payne and Hanek's method, for any large `size`: the digits of 2/π that only add whole turns are skipped,
/// and the significand is multiplied by the next three words.
pub fn reduce_far(size: Expr<'_>, table: MemoryId) -> [Expr<'_>; 3] {
    let (word, width) = (size.ty().unsigned(), size.ty().bits() as i32);
    let bits = size.bitcast(word);
    let unit = size.literal(two_to(1 - size.bias())).bitcast(word);
    let significand = (bits & (unit - 1)) | unit;
    let exponent = (bits >> size.fraction_bits()).cast(Type::U32) - (size.bias() + size.fraction_bits());

    // The table starts with 64 bits before the point, and the last two bits of the integer part matter.
    let [first, second, third] = digits_from(exponent + 62, table, word);
    let carried = significand.mul_high(third);
    let middle = significand * second + carried;
    let top = significand * first + significand.mul_high(second) + middle.below(carried).cast(word);

    // Reading the fraction as signed rounds to the nearest quadrant.
    let quadrant = (((top >> (width - 3)) + 1) >> 1).cast(Type::I32);
    let half = width / 2;
    let signed_top = (top << 2).bitcast(size.bits().ty()) >> (half + 2);
    let lower_half = |of| (of << half) >> half;
    let pieces = [lower_half(top), middle >> half, lower_half(middle), (significand * third) >> half];
    let mut turns = Pair { high: signed_top.cast(size.ty()) * two_to(2 - half), low: size.literal(0.0) };
    for (place, piece) in (2..).zip(pieces) {
        let piece = piece.cast(size.ty()) * two_to(2 - half * place);
        turns = Pair::ordered_sum(turns.high, piece).plus_low(turns.low);
    }
    let r = turns.times(Pair::constant(size, &constants::HALF_PI));
    let r = Pair::ordered_sum(r.high, r.low);
    [quadrant, r.high.unless(size.equals(f64::INFINITY), f64::NAN), r.low]
}

/// Three words of the table, starting at any bit.
fn digits_from(bit: Expr<'_>, memory: MemoryId, word: Type) -> [Expr<'_>; 3] {
    let index = (bit >> word.bits().ilog2() as i32).value;
    let words = [0, 1, 2, 3].map(|next| {
        let address = Address { memory, index, stride: word.size(), offset: next * word.size() };
        bit.build(|builder| builder.load(address, word))
    });
    // Shift counts are taken modulo the width, so the second shift is made in two steps.
    [0, 1, 2].map(|at| (words[at] << bit) | (words[at + 1] >> 1 >> !bit))
}
