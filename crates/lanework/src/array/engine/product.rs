//! Products of integers, real or complex, which must fit their types.
//!
//! They are multiplied as usual, wrapping, which is right whenever the whole product fits. One that does not is off by
//! a multiple of its type's range, which the *rough* product of the same factors, in `f32`, is precise enough to show.

use std::any::TypeId;
use std::ops::Mul;

use lanework_ir::Type;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::{Compares, assemble, leaves};
use num_complex::Complex;

use super::sum::refusal_of_carry;
use crate::{DeviceValue, Staged, Val, select};

/// Whether `T` is an integer, or a complex number of them. A struct's own `Mul` may mean to wrap.
pub(in crate::array) fn is_integer<T: DeviceValue>() -> bool {
    macro_rules! ids {
        ($($ty:ty)*) => { [$(TypeId::of::<$ty>(), TypeId::of::<Complex<$ty>>()),*] };
    }
    ids!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize).contains(&TypeId::of::<T>())
}

type Rough = Complex<Val<f32>>;

pub(in crate::array) fn rough<S: DeviceValue>(integer: S) -> Rough {
    assemble(leaves(integer).into_iter().map(|part| part.cast(Type::F32)).chain([Node::of(0f32)]).take(2))
}

/// 0 if either is, even where the other has overflowed.
pub(in crate::array) fn rough_product(a: Rough, b: Rough) -> Rough {
    let is_zero = |z: Rough| z.re.equals(0.0.into()) & z.im.equals(0.0.into());
    select(is_zero(a), a, select(is_zero(b), b, a * b))
}

/// A function that gives a product back, and faults if it is far from the rough one.
#[track_caller]
pub(in crate::array) fn refusal_of_wrap<S: DeviceValue>() -> impl Fn(S, Rough) -> S {
    let fit = refusal_of_carry("a product");
    move |product, expected| {
        let (ty, distance) = (leaves(product)[0].ty(), expected - rough(product));
        let half_range = Val::from(2f32.powi(8 * ty.size() as i32 - 1));
        let is_near = distance.re.abs().below(half_range) & distance.im.abs().below(half_range);
        fit((!is_near).cast::<i64>().0, ty);
        product
    }
}

/// `*`, with a fault where the product of two integers wraps.
#[track_caller]
pub(in crate::array) fn exact_product<T: DeviceValue>() -> impl Fn(Staged<T>, Staged<T>) -> Staged<T>
where
    Staged<T>: Mul<Output = Staged<T>>,
{
    let checked = refusal_of_wrap();
    move |a, b| if is_integer::<T>() { checked(a * b, rough(a) * rough(b)) } else { a * b }
}
