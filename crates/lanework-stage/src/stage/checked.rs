//! The methods of integers that give an `Option`, and the conversions that give a `Result`.

use lanework_ir::Binary;

use super::option::{StagedOption, methods_of, some};
use super::result::StagedResult;
use super::storage::{PlaceAccess, Slice};
use crate::value::{Compares, Held, Integer, Val};

fn unless_overflow<T>((value, overflows): (Val<T>, Val<bool>)) -> StagedOption<Val<T>> {
    StagedOption::new(!overflows, value)
}

impl<T: Integer> Val<T> {
    /// A quotient or a remainder, where Rust's operator would not panic.
    #[track_caller]
    fn checked_division(self, operator: Binary, divisor: Self) -> StagedOption<Self> {
        let overflows = self.equals(Self::least()) & divisor.equals(Self::whole(-1)) & T::TYPE.is_signed();
        let fails = overflows | divisor.equals(Self::whole(0));
        unless_overflow((self.binary(operator, fails.choose(Self::whole(1), divisor)), fails))
    }

    methods_of! { u32;
        fn checked_add(self, other: Self) -> StagedOption<Self> { unless_overflow(self.overflowing_add(other)) }
        fn checked_sub(self, other: Self) -> StagedOption<Self> { unless_overflow(self.overflowing_sub(other)) }
        fn checked_mul(self, other: Self) -> StagedOption<Self> { unless_overflow(self.overflowing_mul(other)) }
        fn checked_div(self, divisor: Self) -> StagedOption<Self> { self.checked_division(Binary::Div, divisor) }
        fn checked_rem(self, divisor: Self) -> StagedOption<Self> { self.checked_division(Binary::Rem, divisor) }
        fn checked_pow(self, exponent: Val<u32>) -> StagedOption<Self> { unless_overflow(self.overflowing_pow(exponent)) }
        fn checked_div_euclid(self, divisor: Self) -> StagedOption<Self> {
            self.checked_div(divisor).map(|_| self.div_euclid(divisor))
        }
        fn checked_rem_euclid(self, divisor: Self) -> StagedOption<Self> {
            self.checked_rem(divisor).map(|_| self.rem_euclid(divisor))
        }
        fn checked_next_power_of_two(self) -> StagedOption<Self> {
            some(self.next_power_of_two()).filter(|power| power.differs(Self::whole(0)))
        }
        fn checked_ilog10(self) -> StagedOption<Val<u32>> { self.is_positive().then(|| self.ilog10()) }
        fn unbounded_shl(self, count: Val<u32>) -> Self { self.checked_shl(count).unwrap_or_default() }
        fn unbounded_shr(self, count: Val<u32>) -> Self {
            self.checked_shr(count).unwrap_or(self.is_below_zero().choose(Self::whole(-1), Self::whole(0)))
        }
        fn checked_neg(self) -> StagedOption<Self> { Self::whole(0).checked_sub(self) }
        fn checked_shl(self, count: Val<u32>) -> StagedOption<Self> {
            count.below(T::TYPE.bits().into()).then_some(self << count)
        }
        fn checked_shr(self, count: Val<u32>) -> StagedOption<Self> {
            count.below(T::TYPE.bits().into()).then_some(self >> count)
        }
        fn checked_add_signed(self, other: Val<T::Signed>) -> StagedOption<Self> {
            let sum = self.wrapping_add_signed(other);
            unless_overflow((sum, sum.below(self) ^ other.is_below_zero()))
        }
        fn saturating_add_signed(self, other: Val<T::Signed>) -> Self {
            self.checked_add_signed(other).unwrap_or(other.is_below_zero().choose(Self::whole(0), Self::whole(-1)))
        }
        fn checked_ilog2(self) -> StagedOption<Val<u32>> {
            self.is_positive().then_some(Val::from(T::TYPE.bits() - 1) - self.leading_zeros())
        }
    }

    methods_of! { i32;
        fn checked_abs(self) -> StagedOption<Self> { self.differs(Self::least()).then_some(self.abs()) }
        fn checked_add_unsigned(self, other: Val<T::Unsigned>) -> StagedOption<Self> {
            some(self.wrapping_add_unsigned(other)).filter(|&sum| self.at_most(sum))
        }
        fn checked_sub_unsigned(self, other: Val<T::Unsigned>) -> StagedOption<Self> {
            some(self.wrapping_sub_unsigned(other)).filter(|difference| difference.at_most(self))
        }
        fn saturating_add_unsigned(self, other: Val<T::Unsigned>) -> Self {
            self.checked_add_unsigned(other).unwrap_or(!Self::least())
        }
        fn saturating_sub_unsigned(self, other: Val<T::Unsigned>) -> Self {
            self.checked_sub_unsigned(other).unwrap_or(Self::least())
        }
    }
}

/// The staged form of `TryInto`.
#[diagnostic::on_unimplemented(
    message = "in device code `try_into` converts integers, a slice to an array, and by an `impl TryFrom` with `#[device]`"
)]
pub trait TryConvert<To> {
    /// The error.
    type Error;

    /// The same value as a `To`, if that can hold it.
    #[track_caller]
    fn try_convert(self) -> StagedResult<To, Self::Error>;
}

impl<From: Integer, To: Integer> TryConvert<Val<To>> for Val<From> {
    type Error = ();

    fn try_convert(self) -> StagedResult<Val<To>, ()> {
        let converted = self.cast::<To>();
        let differs =
            converted.cast::<From>().differs(self) | (converted.is_below_zero() ^ self.is_below_zero());
        StagedResult::new(differs, converted, ())
    }
}

impl<T: Held, const N: usize> TryConvert<[T; N]> for &(dyn Slice<T> + '_) {
    type Error = ();

    fn try_convert(self) -> StagedResult<[T; N], ()> {
        let slice = self.elements();
        let array = || std::array::from_fn(|position| (*self).load_from(&slice.nth_element(position)));
        slice.fits_pattern(N, true).then(array).ok_or(())
    }
}
