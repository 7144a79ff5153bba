//! The methods of integers.

use lanework_ir::{Binary, Unary};

use super::{Val, namesakes};
use crate::handover::CalleeSide;
use crate::trace::Compute;
use crate::value::{Compares, Integer};

impl<T: Integer> Val<T> {
    fn width() -> Val<u32> {
        T::TYPE.bits().into()
    }

    /// The bound that a result passes: the least integer if `downwards`.
    #[track_caller]
    fn bound(downwards: Val<bool>) -> Self {
        downwards.choose(Self::least(), !Self::least())
    }

    namesakes! {
        u32::count_ones(x) -> Val<u32> { Val::new(x.0.unary(Unary::CountOnes)) }
        u32::count_zeros(x) -> Val<u32> { (!x).count_ones() }
        u32::leading_zeros(x) -> Val<u32> { Val::new(x.0.unary(Unary::LeadingZeros)) }
        u32::leading_ones(x) -> Val<u32> { (!x).leading_zeros() }
        u32::trailing_zeros(x) -> Val<u32> { Val::new(x.0.unary(Unary::TrailingZeros)) }
        u32::trailing_ones(x) -> Val<u32> { (!x).trailing_zeros() }
        u32::reverse_bits(x) -> Self { x.unary(Unary::ReverseBits) }
        u32::rotate_left(x, n: Val<u32>) -> Self { x << n | (x.cast_unsigned() >> -n).cast() }
        u32::rotate_right(x, n: Val<u32>) -> Self { x.rotate_left(-n) }
        u32::swap_bytes(x) -> Self {
            let last = T::TYPE.bits() - 8;
            let moved = |bit| (x >> Val::from(bit) & Self::whole(0xFF)) << Val::from(last - bit);
            (8..=last).step_by(8).fold(moved(0), |swapped, bit| swapped | moved(bit))
        }
        u32::to_be(x) -> Self { x.swap_bytes() }
        u32::to_le(x) -> Self { x }
        i32::cast_unsigned(x) -> Val<T::Unsigned> { x.cast() }
        u32::cast_signed(x) -> Val<T::Signed> { x.cast() }

        u32::wrapping_add(x, y: Self) -> Self { x + y }
        u32::wrapping_sub(x, y: Self) -> Self { x - y }
        u32::wrapping_mul(x, y: Self) -> Self { x * y }
        u32::wrapping_neg(x) -> Self { -x }
        i32::wrapping_abs(x) -> Self { x.abs() }
        u32::wrapping_shl(x, n: Val<u32>) -> Self { x << n }
        u32::wrapping_shr(x, n: Val<u32>) -> Self { x >> n }
        u32::wrapping_add_signed(x, y: Val<T::Signed>) -> Self { x + y.cast::<T>() }
        i32::wrapping_add_unsigned(x, y: Val<T::Unsigned>) -> Self { x + y.cast::<T>() }
        i32::wrapping_sub_unsigned(x, y: Val<T::Unsigned>) -> Self { x - y.cast::<T>() }
        i32::wrapping_div(x, y: Self) -> Self { x / x.divisor_without_overflow(y) }
        i32::wrapping_rem(x, y: Self) -> Self { x % x.divisor_without_overflow(y) }

        i32::overflowing_add(x, y: Self) -> (Self, Val<bool>) { (x + y, (x + y).below(x) ^ y.is_below_zero()) }
        i32::overflowing_sub(x, y: Self) -> (Self, Val<bool>) { (x - y, x.below(x - y) ^ y.is_below_zero()) }
        i32::overflowing_mul(x, y: Self) -> (Self, Val<bool>) {
            let extension = (x * y).is_below_zero().choose(Self::whole(-1), Self::whole(0));
            (x * y, x.binary(Binary::MulHigh, y).differs(extension))
        }
        u32::carrying_add(x, y: Self, carry: Val<bool>) -> (Self, Val<bool>) {
            let (sum, first) = x.overflowing_add(y);
            let (sum, second) = sum.overflowing_add(carry.cast());
            (sum, first | second)
        }
        u32::borrowing_sub(x, y: Self, borrow: Val<bool>) -> (Self, Val<bool>) {
            let (difference, first) = x.overflowing_sub(y);
            let (difference, second) = difference.overflowing_sub(borrow.cast());
            (difference, first | second)
        }
        u32::carrying_mul(x, y: Self, carry: Self) -> (Self, Self) {
            let (low, overflows) = (x * y).overflowing_add(carry);
            (low, x.binary(Binary::MulHigh, y) + overflows.cast::<T>())
        }
        i32::saturating_add(x, y: Self) -> Self {
            x.overflowing_add(y).1.choose(Self::bound(y.is_below_zero()), x + y)
        }
        i32::saturating_sub(x, y: Self) -> Self {
            x.overflowing_sub(y).1.choose(Self::bound(!y.is_below_zero()), x - y)
        }
        i32::saturating_mul(x, y: Self) -> Self {
            x.overflowing_mul(y).1.choose(Self::bound((x ^ y).is_below_zero()), x * y)
        }

        i32::is_negative(x) -> Val<bool> { x.is_below_zero() }
        i32::is_positive(x) -> Val<bool> { Self::whole(0).below(x) }
        i32::unsigned_abs(x) -> Val<T::Unsigned> { x.abs().cast() }
        i32::abs_diff(x, y: Self) -> Val<T::Unsigned> { (x.max(y) - x.min(y)).cast() }
        u32::div_ceil(x, y: Self) -> Self {
            let rest = x % y;
            x / y + (rest.differs(Self::whole(0)) & !(rest ^ y).is_below_zero()).cast::<T>()
        }
        u32::next_multiple_of(x, y: Self) -> Self { x.div_ceil(y) * y }
        u32::is_multiple_of(x, y: Self) -> Val<bool> {
            y.equals(Self::whole(0)).choose(x, x.binary(Binary::Rem, y)).equals(Self::whole(0))
        }
        u32::is_power_of_two(x) -> Val<bool> { x.count_ones().equals(1.into()) & !x.is_below_zero() }
        u32::next_power_of_two(x) -> Self {
            let below = !Self::whole(0) >> (x - Self::whole(1)).leading_zeros();
            x.at_most(Self::whole(1)).choose(Self::whole(1), below + Self::whole(1))
        }
        u32::ilog2(x) -> Val<u32> {
            x.is_positive().or_panic("argument of integer logarithm must be positive");
            Self::width() - 1 - x.leading_zeros()
        }
        u32::ilog10(x) -> Val<u32> { x.ilog(Self::whole(10)) }
        u32::ilog(x, base: Self) -> Val<u32> {
            (x.is_positive() & Self::whole(1).below(base)).or_panic("an integer logarithm needs x > 0 and base > 1");
            let (mut power, mut fits, mut count) = (base, base.at_most(x), Val::from(0));
            for _ in 0..T::TYPE.bits() {
                let (next, overflows) = power.overflowing_mul(base);
                (count, power, fits) = (count + fits.cast::<u32>(), next, fits & !overflows & next.at_most(x));
            }
            count
        }
        u32::overflowing_pow(x, exponent: Val<u32>) -> (Self, Val<bool>) {
            let times = |(a, a_overflows): (Self, Val<bool>), (b, b_overflows): (Self, Val<bool>)| {
                let (product, overflows) = a.overflowing_mul(b);
                (product, overflows | a_overflows | b_overflows)
            };
            let (mut square, mut product) = ((x, false.into()), (Self::whole(1), false.into()));
            for bit in 0..exponent.constant().map_or(u32::BITS, |known| u32::BITS - known.leading_zeros()) {
                let (is_set, next) = ((exponent & (1 << bit)).differs(0.into()), times(product, square));
                product = (is_set.choose(next.0, product.0), is_set.choose(next.1, product.1));
                square = times(square, square);
            }
            product
        }
        u32::saturating_pow(x, exponent: Val<u32>) -> Self {
            let (power, overflows) = x.overflowing_pow(exponent);
            overflows.choose(Self::bound(x.is_below_zero() & (exponent & 1).differs(0.into())), power)
        }
        i32::saturating_abs(x) -> Self { x.equals(Self::least()).choose(!x, x.abs()) }
        i32::saturating_neg(x) -> Self { Self::whole(0).saturating_sub(x) }
        u32::isqrt(x) -> Self {
            (!x.is_below_zero()).or_panic("argument of integer square root cannot be negative");
            // The rounded root of the rounded number is off by one at most.
            let wide = x.cast::<u64>();
            let near = wide.cast::<f64>().sqrt().cast::<u64>().min(u64::from(u32::MAX).into());
            let root = near - wide.below(near * near).cast::<u64>();
            (root + (root + root).below(wide - root * root).cast::<u64>()).cast()
        }
    }

    /// As [`u32::pow`], wrapping.
    #[track_caller]
    pub fn pow(self, exponent: u32) -> Self {
        self.wrapping_pow(CalleeSide::claim::<Self>("pow").argument(1, exponent))
    }

    /// As [`u32::wrapping_pow`].
    #[track_caller]
    pub fn wrapping_pow(self, exponent: Val<u32>) -> Self {
        if let Some(known) = exponent.constant() {
            return self.power_by_squaring(known);
        }
        let (mut square, mut product) = (self, Self::whole(1));
        for bit in 0..u32::BITS {
            product = (exponent & (1 << bit)).differs(0.into()).choose(product * square, product);
            square = square * square;
        }
        product
    }

    /// 1 in place of the -1 that would overflow: the wrapped quotient and the remainder are the same.
    #[track_caller]
    fn divisor_without_overflow(self, divisor: Self) -> Self {
        let overflows = self.equals(Self::least()) & divisor.equals(Self::whole(-1));
        overflows.choose(Self::whole(1), divisor)
    }
}
