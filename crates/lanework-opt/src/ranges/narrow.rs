//! Does 64-bit integer arithmetic in 32 bits where the values fit, and moves constant parts of an index into
//! its address.

use lanework_ir::{Address, Binary, EntitySet, Function, Module, Op, Rewriter, Type, Value};
use rustc_hash::FxHashMap;

use super::analysis::Analysis;
use crate::simplify::integer;
use crate::walk::each_function;

/// Narrows index arithmetic, and says whether there was any. It leaves dead code behind.
pub fn narrow_integers(module: &mut Module) -> bool {
    each_function(module, |module, function| {
        let has_indices =
            function.ops().any(|op| op.address().is_some() || matches!(op, Op::Loop(_) | Op::Cast(_)));
        has_indices.then(|| narrow_with(module, function, None))
    })
}

/// What is taken to hold of a function's values, beyond what range analysis finds.
#[derive(Default)]
pub(crate) struct Claims {
    /// Each is an `i32`, extended with its sign.
    pub short: EntitySet<Value>,
    /// Each lies from 0 to `i32::MAX`.
    pub natural: EntitySet<Value>,
}

/// With claims, it also narrows values that may be negative.
pub(crate) fn narrow_with(module: &Module, function: &Function, claims: Option<Claims>) -> Function {
    let (short, natural) = claims.map(|claims| (claims.short, claims.natural)).unzip();
    let analysis = Analysis::new(module, function, natural.unwrap_or_default());
    Narrower { rewriter: Rewriter::new(function), analysis, short, narrow_slots: FxHashMap::default() }.run()
}

struct Narrower<'a> {
    rewriter: Rewriter<'a>,
    analysis: Analysis<'a>,
    short: Option<EntitySet<Value>>,
    /// For each loop, the positions of the values that it carries in 32 bits, with their types.
    narrow_slots: FxHashMap<Value, Vec<(usize, Type)>>,
}

impl Narrower<'_> {
    fn run(mut self) -> Function {
        let source = self.rewriter.source;
        for value in self.rewriter.body() {
            self.analysis.step(value);
            self.rewriter.out.site = source.site(value);
            match source.op(value) {
                Op::Loop(_) => self.begin_loop(value),
                Op::Result { of, .. } if self.narrow_slots.contains_key(&of) => {}
                Op::Continue(start, _) => {
                    let next = self.loop_values(start, value);
                    self.rewriter.out.continue_to(self.rewriter.get(start), &next);
                }
                _ if let Some(narrow) = self.narrowed(value).or_else(|| self.narrowed_with_sign(value)) => {
                    let wide = self.rewriter.out.cast(narrow, source.ty(value));
                    self.rewriter.set(value, wide);
                }
                _ => self.copy(value),
            }
        }
        self.rewriter.finish()
    }

    /// Whether it is a 64-bit integer whose value a `U32` holds.
    fn fits(&self, value: Value) -> bool {
        matches!(self.rewriter.source.try_ty(value), Some(Type::U64 | Type::I64))
            && self.analysis.facts.interval(value).fits(Type::U32)
    }

    /// Whether it is a 64-bit integer that is an `I32`, extended with its sign.
    fn is_short(&self, value: Value) -> bool {
        let (source, Some(short)) = (self.rewriter.source, &self.short) else { return false };
        matches!(source.try_ty(value), Some(Type::U64 | Type::I64))
            && match source.op(value) {
                Op::Const(bits) => i32::try_from(bits as i64).is_ok(),
                Op::Cast(a) if source.ty(a).is_signed() && source.ty(a).size() <= 4 => true,
                _ => short.contains(value) || self.analysis.facts.interval(value).fits(Type::I32),
            }
    }

    /// As [`narrowed`](Self::narrowed), for values that may be negative. Extending the sign keeps either order.
    fn narrowed_with_sign(&mut self, value: Value) -> Option<Value> {
        use Binary::*;
        let source = self.rewriter.source;
        let mut op = source.op(value);
        let half = |wide: Value| if source.ty(wide).is_signed() { Type::I32 } else { Type::U32 };
        let (operands, result) = match op {
            Op::Compare(_, a, b) if self.is_short(a) && self.is_short(b) => (half(a), Type::Bool),
            Op::Cast(a) if self.is_short(a) && source.ty(a).is_signed() => (Type::I32, source.ty(value)),
            _ if !self.is_short(value) => return None,
            Op::Binary(Min | Max, a, b) if self.is_short(a) && self.is_short(b) => (half(a), half(a)),
            Op::Binary(Add | Sub | Mul, ..) | Op::Select(..) => (Type::U32, Type::U32),
            _ => return None,
        };
        op.for_each_fixed_operand(|operand| {
            let copy = self.rewriter.get(*operand);
            let is_wide = source.ty(*operand) != Type::Bool;
            *operand = if is_wide { integer::cast(&mut self.rewriter.out, copy, operands) } else { copy };
        });
        let narrow = integer::push(&mut self.rewriter.out, op, result);
        let is_half = !matches!(op, Op::Compare(..) | Op::Cast(_));
        Some(if is_half { self.rewriter.out.cast(narrow, Type::I32) } else { narrow })
    }

    fn low_half(&mut self, value: Value) -> Value {
        let value = self.rewriter.get(value);
        integer::cast(&mut self.rewriter.out, value, Type::U32)
    }

    /// The same value, from 32-bit operands.
    fn narrowed(&mut self, value: Value) -> Option<Value> {
        use Binary::*;
        let source = self.rewriter.source;
        let (op, ty) = match source.op(value) {
            Op::Compare(operator, a, b) if self.fits(a) && self.fits(b) => {
                (Op::Compare(operator, self.low_half(a), self.low_half(b)), Type::Bool)
            }
            Op::Cast(a) if self.fits(a) => (Op::Cast(self.low_half(a)), source.ty(value)),
            _ if !self.fits(value) => return None,
            Op::Select(condition, a, b) => {
                (Op::Select(self.rewriter.get(condition), self.low_half(a), self.low_half(b)), Type::U32)
            }
            Op::Binary(operator @ (Shl | Shr), a, count)
                if self.fits(a) && self.analysis.facts.interval(count).high < 32 =>
            {
                (Op::Binary(operator, self.low_half(a), self.rewriter.get(count)), Type::U32)
            }
            // The low half of these results depends on the low halves of the operands alone.
            Op::Binary(operator @ (Add | Sub | Mul | And | Or | Xor), a, b) => {
                (Op::Binary(operator, self.low_half(a), self.low_half(b)), Type::U32)
            }
            Op::Binary(operator @ (Div | Rem | Min | Max), a, b) if self.fits(a) && self.fits(b) => {
                (Op::Binary(operator, self.low_half(a), self.low_half(b)), Type::U32)
            }
            _ => return None,
        };
        Some(integer::push(&mut self.rewriter.out, op, ty))
    }

    fn copy(&mut self, value: Value) {
        let mut op = self.rewriter.import(value);
        if let Op::Load(at) | Op::Store(at, _) | Op::Atomic(_, at, _) | Op::CompareExchange(at, ..) = &mut op
            && let Some(written) = self.rewriter.source.op(value).address()
        {
            *at = self.address(written);
        }
        self.rewriter.replace(value, op);
    }

    /// Neighbouring elements get one index and different offsets, so a back end can access them together.
    fn address(&mut self, mut at: Address) -> Address {
        let (source, facts) = (self.rewriter.source, &self.analysis.facts);
        if let Op::Binary(Binary::Add, base, step) = source.op(at.index)
            && let Some(step) = source.constant(step)
            && facts.interval(base).shifted(step.integer()).fits(step.ty())
            && let Ok(offset) = i32::try_from(step.integer() * i128::from(at.stride) + i128::from(at.offset))
        {
            at = Address { index: base, offset: offset as u32, ..at };
        }
        let index = if self.fits(at.index) { self.low_half(at.index) } else { self.rewriter.get(at.index) };
        Address { index, ..at }
    }

    fn loop_values(&mut self, start: Value, supplier: Value) -> Vec<Value> {
        let mut values = self.rewriter.get_listed(supplier);
        for &(slot, _) in &self.narrow_slots[&start] {
            values[slot] = integer::cast(&mut self.rewriter.out, values[slot], Type::U32);
        }
        values
    }

    fn begin_loop(&mut self, start: Value) {
        let source = self.rewriter.source;
        let slots = source.results_of(start).filter_map(|(slot, current)| {
            let signed = self.is_short(current).then_some(Type::I32);
            Some((slot, self.fits(current).then_some(Type::U32).or(signed)?))
        });
        self.narrow_slots.insert(start, slots.collect());
        let first = self.loop_values(start, start);
        let (region, mut values) = self.rewriter.out.begin_loop(&first);
        for &(slot, ty) in &self.narrow_slots[&start] {
            values[slot] = self.rewriter.out.cast(values[slot], ty);
        }
        self.rewriter.set(start, region);
        for (slot, current) in source.results_of(start) {
            let wide = self.rewriter.out.cast(values[slot], source.ty(current));
            self.rewriter.set(current, wide);
        }
    }
}
