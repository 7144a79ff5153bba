//! The operators of staged code. Each is Rust's own if the operands have that.
//!
//! Otherwise a number on the right is handed over as a plain one, which a bound such as `Mul<f64>` asks for; and where
//! that does not do either, rustc has Lanework's words for it.

use std::marker::PhantomData;
use std::ops;

use super::lift::pass_as_plain;
use crate::handover::{self, ReceiverKind};
use crate::value::{Scalar, Val};

/// What stands on the two sides of an operator. A compound assignment has a reference on its left, and a unary
/// operator nothing on its right.
pub struct OperandPair<Left, Right>(pub Left, pub Right);

/// An operator, as a number, whose right operand may be a plain number.
#[diagnostic::on_unimplemented(
    message = "device code cannot use this operator: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the operator's `impl` with `#[device]`, or compute a constant inside `host!(..)`"
)]
pub trait PlainOperator<const NAME: u64, Right> {
    /// What it gives.
    type Output;

    /// Applies it.
    #[track_caller]
    fn apply(self, right: Right) -> Self::Output;
}

/// Nothing has it.
#[diagnostic::on_unimplemented(
    message = "device code cannot make this comparison: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the `impl PartialEq` or `impl PartialOrd` with `#[device]`, or compare the parts"
)]
pub trait HasComparison<Right> {}

macro_rules! operators {
    ($($name:ident: $left:ty as $trait:ident::$method:ident $(($right:ident))? -> $output:ty;)* @comparing $($comparison:ident: $relation:tt by $order:ident;)*) => {
        $(operators!(@own $name: $left as $trait::$method $(($right))? -> $output);)*

        $(impl<Left: $order<Right>, Right> OperandPair<&Left, &Right> {
            #[doc = concat!("`", stringify!($relation), "`.")]
            #[track_caller]
            pub fn $comparison(self) -> bool {
                *self.0 $relation *self.1
            }
        })*

        /// The methods of [`OperandPair`] that lack the operator.
        #[allow(missing_docs, reason = "see above")]
        pub trait LackingOperator<Left, Right>: Sized {
            fn both_operands(self) -> (Left, Right);

            $(
                #[track_caller]
                fn $name(self) -> Left::Output
                where
                    Left: PlainOperator<{ super::constructors::name(stringify!($name)) }, Right>,
                {
                    let (left, right) = self.both_operands();
                    left.apply(right)
                }
            )*

            $(
                fn $comparison(self) -> bool
                where
                    Left: HasComparison<Right>,
                {
                    unreachable!("it does not compile")
                }
            )*
        }
    };
    (@own $name:ident: $left:ty as $trait:ident::$method:ident -> $output:ty) => {
        impl<Left: ops::$trait> OperandPair<Left, ()> {
            #[doc = concat!("[`ops::", stringify!($trait), "`].")]
            #[track_caller]
            pub fn $name(self) -> $output {
                ops::$trait::$method(self.0)
            }
        }
    };
    (@own $name:ident: $left:ty as $trait:ident::$method:ident($right:ident) -> $output:ty) => {
        impl<Left: ops::$trait<$right>, $right> OperandPair<$left, $right> {
            #[doc = concat!("[`ops::", stringify!($trait), "`].")]
            #[track_caller]
            pub fn $name(self) -> $output {
                ops::$trait::$method(self.0, self.1)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<Left: ops::$trait<T>, T: Scalar> PlainOperator<{ super::constructors::name(stringify!($name)) }, Val<T>>
            for $left
        {
            type Output = $output;

            fn apply(self, number: Val<T>) -> $output {
                handover::begin::<Left>(stringify!($method), 1, ReceiverKind::Opaque);
                let result = ops::$trait::<T>::$method(self, pass_as_plain::<T>(number, 1));
                handover::end();
                result
            }
        }
    };
}

operators! {
    operate_neg: Left as Neg::neg -> Left::Output;
    operate_not: Left as Not::not -> Left::Output;
    operate_add: Left as Add::add(Right) -> Left::Output;
    operate_sub: Left as Sub::sub(Right) -> Left::Output;
    operate_mul: Left as Mul::mul(Right) -> Left::Output;
    operate_div: Left as Div::div(Right) -> Left::Output;
    operate_rem: Left as Rem::rem(Right) -> Left::Output;
    operate_bitand: Left as BitAnd::bitand(Right) -> Left::Output;
    operate_bitor: Left as BitOr::bitor(Right) -> Left::Output;
    operate_bitxor: Left as BitXor::bitxor(Right) -> Left::Output;
    operate_shl: Left as Shl::shl(Right) -> Left::Output;
    operate_shr: Left as Shr::shr(Right) -> Left::Output;
    operate_add_assign: &mut Left as AddAssign::add_assign(Right) -> ();
    operate_sub_assign: &mut Left as SubAssign::sub_assign(Right) -> ();
    operate_mul_assign: &mut Left as MulAssign::mul_assign(Right) -> ();
    operate_div_assign: &mut Left as DivAssign::div_assign(Right) -> ();
    operate_rem_assign: &mut Left as RemAssign::rem_assign(Right) -> ();
    operate_bitand_assign: &mut Left as BitAndAssign::bitand_assign(Right) -> ();
    operate_bitor_assign: &mut Left as BitOrAssign::bitor_assign(Right) -> ();
    operate_bitxor_assign: &mut Left as BitXorAssign::bitxor_assign(Right) -> ();
    operate_shl_assign: &mut Left as ShlAssign::shl_assign(Right) -> ();
    operate_shr_assign: &mut Left as ShrAssign::shr_assign(Right) -> ();
    @comparing
    operate_eq: == by PartialEq;
    operate_ne: != by PartialEq;
    operate_lt: < by PartialOrd;
    operate_le: <= by PartialOrd;
    operate_gt: > by PartialOrd;
    operate_ge: >= by PartialOrd;
}

impl<Left, Right> LackingOperator<Left, Right> for OperandPair<Left, Right> {
    fn both_operands(self) -> (Left, Right) {
        (self.0, self.1)
    }
}

/// The types on the two sides of a compound assignment, which decide the side that Rust evaluates first.
pub struct Sides<Left, Right>(pub PhantomData<(Left, Right)>);

impl<Left, Right> Sides<Left, Right> {
    /// Tells rustc the types. It never calls `values`.
    pub fn are_those_of(&self, _values: impl FnOnce() -> (Left, Right)) {}
}

impl<Left, Right> Sides<Val<Left>, Val<Right>> {
    /// Only two numbers are evaluated from the right.
    pub fn right_comes_first(&self) -> bool {
        true
    }
}

/// [`Sides::right_comes_first`] for all else, and for a type parameter.
pub trait LeftComesFirst {
    /// It does not.
    fn right_comes_first(&self) -> bool {
        false
    }
}

impl<Left, Right> LeftComesFirst for Sides<Left, Right> {}
