//! Builds one function of naga's, with Rust's operators for its expressions.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ops;

use lanework_ir::Type;
use naga::{
    AtomicFunction, BinaryOperator, Block, Expression, GlobalVariable, Handle, Literal, MathFunction, Range,
    Scalar, Span, Statement, TypeInner, UnaryOperator,
};

/// The distinct `f64` literals in a function. NVIDIA's compiler pools them, and past about twice as many it mixes up their words.
const MOST_DOUBLES: usize = 4096;

/// A function under construction. Statements go to the innermost open block.
pub struct NagaBuilder<'m> {
    pub module: &'m RefCell<naga::Module>,
    pub function: RefCell<naga::Function>,
    blocks: RefCell<Vec<Block>>,
    unknown_zero: OnceCell<Handle<Expression>>,
    doubles: RefCell<HashSet<u64>>,
}

/// An expression, or a pointer to one, of a type that is `Bool` or has 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct ShaderExpr<'c> {
    code: &'c NagaBuilder<'c>,
    pub handle: Handle<Expression>,
    pub ty: Type,
}

/// An expression, or an integer that takes the type of the other operand.
pub trait IntoExpr<'c> {
    fn beside(self, code: &'c NagaBuilder<'c>, ty: Type) -> ShaderExpr<'c>;
}

impl<'c> IntoExpr<'c> for ShaderExpr<'c> {
    fn beside(self, _: &'c NagaBuilder<'c>, _: Type) -> ShaderExpr<'c> {
        self
    }
}

impl<'c> IntoExpr<'c> for u32 {
    fn beside(self, code: &'c NagaBuilder<'c>, ty: Type) -> ShaderExpr<'c> {
        code.literal(ty, self.into())
    }
}

/// The type that holds a value of the IR. An integer is unsigned, and its spare bits are zero.
pub fn register(ty: Type) -> Type {
    match ty {
        Type::Bool | Type::F32 | Type::F64 => ty,
        Type::I64 | Type::U64 => Type::U64,
        Type::I8 | Type::I16 | Type::I32 | Type::U8 | Type::U16 | Type::U32 => Type::U32,
    }
}

pub fn scalar(ty: Type) -> Scalar {
    match ty {
        Type::Bool => Scalar::BOOL,
        Type::F32 => Scalar::F32,
        Type::F64 => Scalar::F64,
        Type::I32 => Scalar::I32,
        Type::I64 => Scalar::I64,
        Type::U64 => Scalar::U64,
        Type::I8 | Type::I16 | Type::U8 | Type::U16 | Type::U32 => Scalar::U32,
    }
}

pub fn add_type(module: &RefCell<naga::Module>, inner: TypeInner) -> Handle<naga::Type> {
    module.borrow_mut().types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
}

pub fn scalar_type(module: &RefCell<naga::Module>, ty: Type) -> Handle<naga::Type> {
    add_type(module, TypeInner::Scalar(scalar(ty)))
}

impl<'c> NagaBuilder<'c> {
    pub fn new(module: &'c RefCell<naga::Module>) -> Self {
        Self {
            module,
            function: RefCell::default(),
            blocks: RefCell::new(vec![Block::new()]),
            unknown_zero: OnceCell::new(),
            doubles: RefCell::default(),
        }
    }

    pub fn finish(&self) -> naga::Function {
        naga::Function { body: self.close(), ..self.function.take() }
    }

    pub fn open(&self) {
        self.blocks.borrow_mut().push(Block::new());
    }

    pub fn close(&self) -> Block {
        self.blocks.borrow_mut().pop().expect("a block is open")
    }

    pub fn push(&self, statement: Statement) {
        self.blocks.borrow_mut().last_mut().expect("a block is open").push(statement, Span::UNDEFINED);
    }

    pub fn block(&self, fill: impl FnOnce()) -> Block {
        self.open();
        fill();
        self.close()
    }

    pub fn when(&self, condition: ShaderExpr<'_>, then: impl FnOnce()) {
        self.push(Statement::If {
            condition: condition.handle,
            accept: self.block(then),
            reject: Block::new(),
        });
    }

    pub fn repeat(&self, body: Block) {
        self.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    /// An expression that needs no evaluation, or that the next statement defines.
    pub fn given(&'c self, expression: Expression, ty: Type) -> ShaderExpr<'c> {
        ShaderExpr {
            code: self,
            handle: self.function.borrow_mut().expressions.append(expression, Span::UNDEFINED),
            ty,
        }
    }

    /// An expression that is evaluated here.
    pub fn emit(&'c self, expression: Expression, ty: Type) -> ShaderExpr<'c> {
        let result = self.given(expression, ty);
        self.push(Statement::Emit(Range::new_from_bounds(result.handle, result.handle)));
        result
    }

    pub fn literal(&'c self, ty: Type, bits: u64) -> ShaderExpr<'c> {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let literal = match ty {
            Type::Bool => Literal::Bool(bits != 0),
            Type::F32 if bits == 0 || single.is_normal() => Literal::F32(single),
            Type::F64 if !self.has_room_for(bits) => return self.unknown(ty, bits),
            Type::F64 if bits == 0 || double.is_normal() => Literal::F64(double),
            // Text cannot spell the rest, or might lose it.
            Type::F32 | Type::F64 => return self.literal(ty.unsigned(), bits).bitcast(ty),
            Type::I32 => Literal::I32(bits as i32),
            Type::I64 => Literal::I64(bits as i64),
            Type::U64 => Literal::U64(bits),
            Type::I8 | Type::I16 | Type::U8 | Type::U16 | Type::U32 => Literal::U32(bits as u32),
        };
        self.given(Expression::Literal(literal), ty)
    }

    /// Takes a place among the `f64` literals, if one is left.
    fn has_room_for(&self, bits: u64) -> bool {
        let mut doubles = self.doubles.borrow_mut();
        doubles.contains(&bits) || doubles.len() < MOST_DOUBLES && doubles.insert(bits)
    }

    pub fn word(&'c self, value: u32) -> ShaderExpr<'c> {
        self.literal(Type::U32, value.into())
    }

    /// Gives the function a `U32` that is 0 only at run time. Call it before all else.
    pub fn set_unknown_zero(&self, zero: ShaderExpr<'_>) {
        self.unknown_zero.get_or_init(|| zero.handle);
    }

    fn unknown_zero(&'c self) -> ShaderExpr<'c> {
        ShaderExpr {
            code: self,
            handle: *self.unknown_zero.get().expect("a function starts with it"),
            ty: Type::U32,
        }
    }

    /// A constant that a driver's optimiser does not know.
    pub fn unknown(&'c self, ty: Type, bits: u64) -> ShaderExpr<'c> {
        (self.literal(ty.unsigned(), bits) ^ self.unknown_zero().convert(ty.unsigned())).bitcast(ty)
    }

    /// A pointer to a new variable, which starts as zero when the function does.
    pub fn variable(&'c self, ty: Type) -> ShaderExpr<'c> {
        let init = Some(self.literal(ty, 0).handle);
        let variable = naga::LocalVariable { name: None, ty: scalar_type(self.module, ty), init };
        let handle = self.function.borrow_mut().local_variables.append(variable, Span::UNDEFINED);
        self.given(Expression::LocalVariable(handle), ty)
    }

    /// A pointer to a global variable, whose innermost parts have the type `ty`.
    pub fn global(&'c self, global: Handle<GlobalVariable>, ty: Type) -> ShaderExpr<'c> {
        self.given(Expression::GlobalVariable(global), ty)
    }
}

impl<'c> ShaderExpr<'c> {
    /// A literal of the same type.
    pub fn with_bits(self, bits: u64) -> Self {
        self.code.literal(self.ty, bits)
    }

    /// As [`NagaBuilder::unknown`], of the same type.
    pub fn with_unknown_bits(self, bits: u64) -> Self {
        self.code.unknown(self.ty, bits)
    }

    fn is_literal(self) -> bool {
        matches!(self.code.function.borrow().expressions[self.handle], Expression::Literal(_))
    }

    /// The same `U32` or `U64`. Unless it is a literal, a driver's optimiser knows none of its bits.
    pub fn veiled(self) -> Self {
        let zero = self.code.unknown_zero();
        match self.ty {
            _ if self.is_literal() => self,
            Type::U64 => self ^ Self::join([zero; 2]),
            _ => self ^ zero,
        }
    }

    /// As [`ShaderExpr::veiled`], for any value; and to the optimiser, each bit might depend on the higher ones.
    pub fn hidden(self) -> Self {
        let bits = self.bits();
        let hidden = bits.veiled() >> self.code.unknown_zero();
        if self.ty == Type::Bool { hidden.ne(0) } else { hidden.bitcast(self.ty) }
    }

    /// Gives it a variable of its own in shading languages, which would else nest expressions without end.
    pub fn named(self) -> Self {
        let function = &mut *self.code.function.borrow_mut();
        if !function.expressions[self.handle].needs_pre_emit() {
            // The names differ, since naga searches for a free one.
            function.named_expressions.insert(self.handle, format!("v{}x", self.handle.index()));
        }
        self
    }

    fn binary(self, op: BinaryOperator, right: impl IntoExpr<'c>, ty: Type) -> Self {
        let right = right.beside(self.code, self.ty).handle;
        self.code.emit(Expression::Binary { op, left: self.handle, right }, ty)
    }

    pub fn eq(self, other: impl IntoExpr<'c>) -> Self {
        self.binary(BinaryOperator::Equal, other, Type::Bool)
    }

    /// naga's own `!=` is false for a NaN in SPIR-V.
    pub fn ne(self, other: impl IntoExpr<'c>) -> Self {
        !self.eq(other)
    }

    pub fn lt(self, other: impl IntoExpr<'c>) -> Self {
        self.binary(BinaryOperator::Less, other, Type::Bool)
    }

    pub fn le(self, other: impl IntoExpr<'c>) -> Self {
        self.binary(BinaryOperator::LessEqual, other, Type::Bool)
    }

    pub fn select(self, accept: Self, reject: impl IntoExpr<'c>) -> Self {
        let reject = reject.beside(self.code, accept.ty).handle;
        self.code
            .emit(Expression::Select { condition: self.handle, accept: accept.handle, reject }, accept.ty)
    }

    pub fn math(self, fun: MathFunction, rest: &[Self]) -> Self {
        let [arg1, arg2] = [0, 1].map(|index| rest.get(index).map(|operand| operand.handle));
        self.code.emit(Expression::Math { fun, arg: self.handle, arg1, arg2, arg3: None }, self.ty)
    }

    /// The same number as another type.
    pub fn convert(self, ty: Type) -> Self {
        if self.ty == ty {
            self
        } else {
            self.code.emit(Expression::As { expr: self.handle, target: scalar(ty) }, ty)
        }
    }

    pub fn bitcast(self, ty: Type) -> Self {
        if self.ty == ty {
            return self;
        }
        self.code.emit(Expression::Bitcast { expr: self.handle, ty: scalar_type(self.code.module, ty) }, ty)
    }

    /// Its bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        if self.ty == Type::Bool {
            self.select(self.code.word(1), 0)
        } else {
            self.bitcast(self.ty.unsigned())
        }
    }

    /// The low and the high word of a `U64`.
    pub fn halves(self) -> [Self; 2] {
        [self.convert(Type::U32), (self >> 32).convert(Type::U32)]
    }

    pub fn join([low, high]: [Self; 2]) -> Self {
        low.convert(Type::U64) | high.convert(Type::U64) << 32
    }

    pub fn element(self, index: Self) -> Self {
        self.code.emit(Expression::Access { base: self.handle, index: index.handle }, self.ty)
    }

    pub fn member(self, index: u32, ty: Type) -> Self {
        self.code.emit(Expression::AccessIndex { base: self.handle, index }, ty)
    }

    pub fn load(self) -> Self {
        self.code.emit(Expression::Load { pointer: self.handle }, self.ty)
    }

    pub fn store(self, value: impl IntoExpr<'c>) {
        let value = value.beside(self.code, self.ty).handle;
        self.code.push(Statement::Store { pointer: self.handle, value });
    }

    /// Updates an atomic cell, and gives its old value.
    pub fn update(self, fun: AtomicFunction, value: Self) -> Self {
        self.atomic(
            fun,
            value,
            Expression::AtomicResult { ty: scalar_type(self.code.module, self.ty), comparison: false },
        )
    }

    /// Gives the cell's old value, and whether it was replaced. It may fail for no reason.
    pub fn try_exchange(self, expected: Self, new: Self) -> (Self, Self) {
        let predeclared = naga::PredeclaredType::AtomicCompareExchangeWeakResult(scalar(self.ty));
        let ty = self.code.module.borrow_mut().generate_predeclared_type(predeclared);
        let fun = AtomicFunction::Exchange { compare: Some(expected.handle) };
        let result = self.atomic(fun, new, Expression::AtomicResult { ty, comparison: true });
        (result.member(0, self.ty), result.member(1, Type::Bool))
    }

    fn atomic(self, fun: AtomicFunction, value: Self, result: Expression) -> Self {
        let result = self.code.given(result, self.ty);
        self.code.push(Statement::Atomic {
            pointer: self.handle,
            fun,
            value: value.handle,
            result: Some(result.handle),
        });
        result
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident $(with $right:ident)?;)*) => {$(
        impl<'c, R: IntoExpr<'c>> ops::$trait<R> for ShaderExpr<'c> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                $(let right = right.beside(self.code, Type::$right);)?
                self.binary(BinaryOperator::$operator, right, self.ty)
            }
        }
    )*};
}

operators! {
    Add add Add;
    Sub sub Subtract;
    Mul mul Multiply;
    Div div Divide;
    Rem rem Modulo;
    BitAnd bitand And;
    BitOr bitor InclusiveOr;
    BitXor bitxor ExclusiveOr;
    Shl shl ShiftLeft with U32;
    Shr shr ShiftRight with U32;
}

impl ops::Not for ShaderExpr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        let op = if self.ty == Type::Bool { UnaryOperator::LogicalNot } else { UnaryOperator::BitwiseNot };
        self.code.emit(Expression::Unary { op, expr: self.handle }, self.ty)
    }
}

impl ops::Neg for ShaderExpr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if !self.ty.is_float() {
            // NVIDIA's compiler takes what it sees to be an absolute value for positive, though that of `MIN` is not.
            return self.with_unknown_bits(0) - self;
        }
        self.code.emit(Expression::Unary { op: UnaryOperator::Negate, expr: self.handle }, self.ty)
    }
}
