//! The addresses of narrow code.

use lanework_ir::{Address, Binary, Module, Op, Rewriter, SecondaryMap, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::premises::{LaunchFact, Limit, PremiseBuilder};
use crate::access::{Accesses, VECTOR_BYTES, VectorRole};
use crate::simplify::integer::{binary, cast};

/// The largest constant that leaves an index, and so the margin that lengths keep from `i32::MAX`.
const MAX_CONSTANT: u32 = 1 << 20;
/// How many steps of an index's arithmetic are searched for constants.
const MAX_DEPTH: u32 = 8;

/// Writes the index of each access to a buffer as an `i32` plus a constant, so that neighbours share an address.
///
/// The index is in bounds, so its low half is all of it, however it was computed; and in 32 bits, sums may be regrouped.
pub(super) fn shorten(module: &mut Module, premises: &mut PremiseBuilder) {
    let mut least_strides = SecondaryMap::with_default(None);
    for Address { memory, stride, .. } in
        module.entry().ops().filter_map(|op| op.address()).filter(|at| at.stride > 0)
    {
        least_strides[memory] = Some(least_strides[memory].map_or(stride, |least: u32| least.min(stride)));
    }
    let mut is_short = SecondaryMap::new();
    for (position, &memory) in module.arguments.iter().enumerate() {
        let (Some(stride), Space::Buffer { .. }) = (least_strides[memory], &module[memory].space) else {
            continue;
        };
        let bytes = u64::from(i32::MAX as u32 - MAX_CONSTANT) * u64::from(stride);
        let limit = Limit::AtMost(bytes / u64::from(module[memory].element_size.max(1)));
        is_short[memory] = premises.require(LaunchFact::Length(position), limit);
    }
    let mut splitter = Splitter { rewriter: Rewriter::new(module.entry()) };
    let source = splitter.rewriter.source;
    for value in splitter.rewriter.body() {
        let mut op = splitter.rewriter.import(value);
        if let Op::Load(at) | Op::Store(at, _) | Op::Atomic(_, at, _) | Op::CompareExchange(at, ..) = &mut op
            && let Some(Address { memory, index, stride: 1.., .. }) = source.op(value).address()
            && is_short[memory]
            && source.constant(index).is_none()
        {
            at.index = splitter.index(index);
        }
        splitter.rewriter.replace(value, op);
    }
    let (entry, function) = (module.entry_id(), splitter.rewriter.finish());
    module[entry] = function;
}

struct Splitter<'a> {
    rewriter: Rewriter<'a>,
}

impl Splitter<'_> {
    fn index(&mut self, index: Value) -> Value {
        let mut seen = FxHashMap::default();
        let (rest, constant) = match self.split(index, MAX_DEPTH, &mut seen) {
            (_, constant) if constant.unsigned_abs() > MAX_CONSTANT => (self.low_half(index), 0),
            split => split,
        };
        let out = &mut self.rewriter.out;
        let signed = out.cast(rest, Type::I32);
        let (wide, constant) = (out.cast(signed, Type::U64), out.constant(i64::from(constant) as u64));
        binary(out, Binary::Add, wide, constant)
    }

    fn low_half(&mut self, value: Value) -> Value {
        let copy = self.rewriter.get(value);
        cast(&mut self.rewriter.out, copy, Type::U32)
    }

    /// The low half of a value, as a `U32` and a constant whose wrapping sum it is.
    fn split(&mut self, value: Value, depth: u32, seen: &mut FxHashMap<Value, (Value, i32)>) -> (Value, i32) {
        if let Some(&known) = seen.get(&value) {
            return known;
        }
        let source = self.rewriter.source;
        let found = match source.op(value) {
            Op::Const(bits) => Some((self.rewriter.out.constant(0u32), bits as i32)),
            _ if depth == 0 => None,
            Op::Cast(a) if source.ty(a).is_integer() && source.ty(a).size() >= 4 => {
                Some(self.split(a, depth - 1, seen))
            }
            Op::Binary(operator @ (Binary::Add | Binary::Sub), a, b) => {
                let ((a, c), (b, d)) = (self.split(a, depth - 1, seen), self.split(b, depth - 1, seen));
                let constant = if operator == Binary::Add { c.wrapping_add(d) } else { c.wrapping_sub(d) };
                Some((binary(&mut self.rewriter.out, operator, a, b), constant))
            }
            Op::Binary(Binary::Mul, a, b) if let Some(factor) = source.constant(b) => {
                let ((a, c), b) = (self.split(a, depth - 1, seen), self.low_half(b));
                Some((
                    binary(&mut self.rewriter.out, Binary::Mul, a, b),
                    c.wrapping_mul(factor.bits() as i32),
                ))
            }
            _ => None,
        };
        let found = found.unwrap_or_else(|| (self.low_half(value), 0));
        *seen.entry(value).insert_entry(found).get()
    }
}

/// Takes each buffer to be aligned for the vector accesses that this allows.
pub(super) fn align(module: &mut Module, premises: &mut PremiseBuilder) {
    let buffers = module.arguments.iter().copied().enumerate();
    let buffers = Vec::from_iter(buffers.filter(|&(_, it)| matches!(module[it].space, Space::Buffer { .. })));
    let stated =
        Vec::from_iter(buffers.iter().map(|&(_, it)| std::mem::replace(&mut module[it].align, VECTOR_BYTES)));
    let (entry, mut widest) = (module.entry(), SecondaryMap::with_default(1));
    let mut accesses = Accesses::of(module, entry);
    for value in entry.values() {
        if let (Some(VectorRole::Leads(members)), Some(at)) =
            (accesses.role(value), entry.op(value).address())
        {
            let ty = entry.ty(if let Op::Store(_, stored) = entry.op(value) { stored } else { value });
            widest[at.memory] = (members.len() as u32 * ty.size()).max(widest[at.memory]);
        }
    }
    for ((position, memory), stated) in buffers.into_iter().zip(stated) {
        let widens = widest[memory] > stated
            && premises.require(LaunchFact::Address(position), Limit::MultipleOf(widest[memory]));
        module[memory].align = if widens { widest[memory] } else { stated };
    }
}
