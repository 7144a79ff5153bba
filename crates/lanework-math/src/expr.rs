//! Values under construction, with operators, so that the library reads as arithmetic.

use std::cell::RefCell;

use lanework_ir::{Binary, Builder, Compare, Constant, FunctionId, Type, Unary, Value};

/// A value of the function being built.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Expr<'b> {
    pub builder: &'b RefCell<Builder>,
    pub value: Value,
    /// Supplies the reduction of huge angles. Code that goes into a caller's own function has none.
    pub far_reduction: Option<&'b dyn Fn() -> FunctionId>,
}

impl<'b> From<Expr<'b>> for Vec<Expr<'b>> {
    fn from(only: Expr<'b>) -> Self {
        vec![only]
    }
}

/// An [`Expr`], or a literal that takes the type of the operand beside it.
#[doc(hidden)]
pub trait Operand<'b>: Copy {
    fn beside(self, other: Expr<'b>) -> Expr<'b>;
}

impl<'b> Operand<'b> for Expr<'b> {
    fn beside(self, _: Expr<'b>) -> Expr<'b> {
        self
    }
}

impl<'b> Operand<'b> for f64 {
    fn beside(self, other: Expr<'b>) -> Expr<'b> {
        other.constant(Constant::float(other.ty(), self))
    }
}

impl<'b> Operand<'b> for i32 {
    fn beside(self, other: Expr<'b>) -> Expr<'b> {
        debug_assert!(other.ty().is_integer());
        other.constant(Constant::from_bits(other.ty(), i64::from(self) as u64))
    }
}

impl<'b> Expr<'b> {
    /// For code that goes into a caller's own function.
    pub fn new(builder: &'b RefCell<Builder>, value: Value) -> Self {
        Self { builder, value, far_reduction: None }
    }

    pub fn ty(self) -> Type {
        self.builder.borrow().function().ty(self.value)
    }

    /// The value, if it is a constant.
    pub fn known(self) -> Option<Constant> {
        self.builder.borrow().function().constant(self.value)
    }

    /// Another value of the same function.
    pub fn sibling(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn build(self, build: impl FnOnce(&mut Builder) -> Value) -> Self {
        self.sibling(build(&mut self.builder.borrow_mut()))
    }

    pub fn constant(self, constant: impl Into<Constant>) -> Self {
        self.build(|builder| builder.constant(constant))
    }

    pub fn unary(self, operator: Unary) -> Self {
        self.build(|builder| builder.unary(operator, self.value))
    }

    pub fn binary(self, operator: Binary, other: impl Operand<'b>) -> Self {
        let mut other = other.beside(self);
        if matches!(operator, Binary::Shl | Binary::Shr) {
            other = other.cast(Type::U32);
        }
        self.build(|builder| builder.binary(operator, self.value, other.value))
    }

    pub fn compare(self, operator: Compare, other: impl Operand<'b>) -> Self {
        let other = other.beside(self);
        self.build(|builder| builder.compare(operator, self.value, other.value))
    }

    pub fn equals(self, other: impl Operand<'b>) -> Self {
        self.compare(Compare::Eq, other)
    }

    pub fn differs(self, other: impl Operand<'b>) -> Self {
        self.compare(Compare::Ne, other)
    }

    pub fn below(self, other: impl Operand<'b>) -> Self {
        self.compare(Compare::Lt, other)
    }

    pub fn at_most(self, other: impl Operand<'b>) -> Self {
        self.compare(Compare::Le, other)
    }

    pub fn above(self, other: impl Operand<'b>) -> Self {
        other.beside(self).below(self)
    }

    pub fn at_least(self, other: impl Operand<'b>) -> Self {
        other.beside(self).at_most(self)
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary(Binary::Min, other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary(Binary::Max, other)
    }

    pub fn mul_high(self, other: Self) -> Self {
        self.binary(Binary::MulHigh, other)
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub fn cast(self, to: Type) -> Self {
        self.build(|builder| builder.cast(self.value, to))
    }

    pub fn bitcast(self, to: Type) -> Self {
        self.build(|builder| builder.bitcast(self.value, to))
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        let (factor, addend) = (factor.beside(self), addend.beside(self));
        self.build(|builder| builder.fma(self.value, factor.value, addend.value))
    }

    /// `replacement` where `condition` holds, and otherwise `self`.
    pub fn unless(self, condition: Self, replacement: impl Operand<'b>) -> Self {
        let replacement = replacement.beside(self);
        self.build(|builder| builder.select(condition.value, replacement.value, self.value))
    }

    pub fn negated_if(self, condition: Self) -> Self {
        self.unless(condition, -self)
    }
}

/// Applies `step` to `first` until `done` holds.
pub fn repeat_until<'b>(
    first: Expr<'b>,
    done: impl FnOnce(Expr<'b>) -> Expr<'b>,
    step: impl FnOnce(Expr<'b>) -> Expr<'b>,
) -> Expr<'b> {
    let ty = first.ty();
    let (region, current) = first.builder.borrow_mut().begin_loop(&[first.value]);
    let finished = done(first.sibling(current[0]));
    first.builder.borrow_mut().jump_if(finished.value, |builder| builder.break_to(region, &current));
    let next = step(first.sibling(current[0]));
    first.build(|builder| {
        builder.continue_to(region, &[next.value]);
        builder.end(&[ty])[0]
    })
}

macro_rules! binary_operators {
    ($($name:ident $method:ident => $operator:ident,)*) => {$(
        impl<'b, O: Operand<'b>> std::ops::$name<O> for Expr<'b> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.binary(Binary::$operator, other)
            }
        }
    )*};
}

binary_operators! {
    Add add => Add,
    Sub sub => Sub,
    Mul mul => Mul,
    Div div => Div,
    BitAnd bitand => And,
    BitOr bitor => Or,
    BitXor bitxor => Xor,
    Shl shl => Shl,
    Shr shr => Shr,
}

impl<'b> std::ops::Sub<Expr<'b>> for f64 {
    type Output = Expr<'b>;

    fn sub(self, other: Expr<'b>) -> Expr<'b> {
        other.literal(self) - other
    }
}

impl<'b> std::ops::Div<Expr<'b>> for f64 {
    type Output = Expr<'b>;

    fn div(self, other: Expr<'b>) -> Expr<'b> {
        other.literal(self) / other
    }
}

impl std::ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl std::ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
