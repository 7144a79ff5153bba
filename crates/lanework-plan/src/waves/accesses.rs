//! Makes a call of each access of memory in the entry, with the place as an argument, so that one kind of task serves
//! all places. The inputs and outputs become such calls too.
//!
//! A long row is accessed a sector at a time, whose values reach the tasks that use them through shared memory.
//!
//! A check inside a call stays with what it guards. A loose check does not, so a loose load tests its own address.

use lanework_ir::{
    Address, Binary, Builder, Compare, Constant, Function, FunctionId, Module, Op, Rewriter, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::code::scale_and_add;
use crate::frame::{KernelFrame, PortField};
use crate::rows::{SECTOR_BYTES, is_array_of_cells};
use crate::target::WIDEST_ACCESS;

/// An input of so many sectors is long.
const LONG_INPUT: u32 = 4;
/// The outputs of a sector are computed by one task, which a short row does not make up for.
const LONG_OUTPUT: u32 = 16;

/// All that the function for an access depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Accessor {
    /// Of `count` neighbouring fields. Takes any values to write, their place in [vectors](vector), and the index of the point.
    Port { first: PortField, count: u32, writes: bool },
    /// Takes the index of an address.
    Load { address: Address, index: Type, ty: Type, is_tested: bool },
}

struct Accessors<'a> {
    module: &'a mut Module,
    known: FxHashMap<Accessor, FunctionId>,
}

/// Replaces an entry that has no regions by one that takes the index of a point, and returns nothing. It merges nothing.
pub(super) fn outline(module: &mut Module, frame: &KernelFrame) {
    let entry = module.functions.pop().expect("a module has an entry function");
    let mut accessors = Accessors { module, known: FxHashMap::default() };
    let mut out = Builder::new(entry.name.clone(), &[Type::U64]);
    let inputs: Vec<_> =
        runs(&frame.inputs, LONG_INPUT).flat_map(|run| accessors.port(&mut out, run, &[])).collect();
    let mut rewriter = Rewriter::whole(&entry, out, inputs);
    for value in rewriter.body() {
        match entry.op(value) {
            Op::StopIfFaulted => {}
            Op::Load(at) => {
                let at = Address { index: rewriter.get(at.index), ..at };
                let loaded = accessors.load(&mut rewriter.out, at, entry.ty(value));
                rewriter.set(value, loaded);
            }
            Op::Return(list) => {
                let mut results = rewriter.get_list(list).into_iter();
                for run in runs(&frame.outputs, LONG_OUTPUT) {
                    let written: Vec<_> = results.by_ref().take(run.len()).collect();
                    accessors.port(&mut rewriter.out, run, &written);
                }
            }
            _ => rewriter.copy_verbatim(value),
        }
    }
    module.add_function(rewriter.finish_with(&[]));
}

/// The fields that one task reads or writes together.
fn runs(fields: &[PortField], long: u32) -> impl Iterator<Item = &[PortField]> {
    fields.chunk_by(|a, b| a.memory == b.memory).flat_map(move |port| {
        let is_uniform = is_array_of_cells(port) && port.iter().all(|field| field.ty == port[0].ty);
        let is_long = is_uniform && port[0].stride >= long * SECTOR_BYTES;
        port.chunks(if is_long { (SECTOR_BYTES / port[0].ty.size()) as usize } else { 1 })
    })
}

/// The bytes that one instruction can move, of runs of `count` fields like `first`.
fn vector(first: PortField, count: u32) -> u32 {
    let size = first.ty.size();
    size << (count | (first.stride / size) | (WIDEST_ACCESS / size)).trailing_zeros()
}

impl Accessors<'_> {
    fn call(&mut self, out: &mut Builder, accessor: Accessor, arguments: &[Value]) -> Vec<Value> {
        let Self { module, known } = self;
        let callee = *known.entry(accessor).or_insert_with(|| module.add_function(accessor.function(module)));
        out.call(callee, arguments, &module[callee].results)
    }

    fn port(&mut self, out: &mut Builder, run: &[PortField], written: &[Value]) -> Vec<Value> {
        let (first, count) = (PortField { offset: 0, ..run[0] }, run.len() as u32);
        let (place, point) = (out.constant(run[0].offset / vector(first, count)), Value::new(0));
        let accessor = Accessor::Port { first, count, writes: !written.is_empty() };
        self.call(out, accessor, &[written, &[place, point]].concat())
    }

    fn load(&mut self, out: &mut Builder, mut at: Address, ty: Type) -> Value {
        let (memory, mut is_tested) = (&self.module[at.memory], true);
        if let Some(index) = out.function().constant(at.index) {
            let place = index.bits().saturating_mul(at.stride.into()).saturating_add(at.offset.into());
            is_tested =
                memory.fixed_length().is_none_or(|length| place >= length * u64::from(memory.element_size));
            at = Address {
                index: out.constant(place / u64::from(ty.size())),
                stride: ty.size(),
                offset: 0,
                ..at
            };
        }
        let (address, index) = (Address { index: Value::new(0), ..at }, out.function().ty(at.index));
        self.call(out, Accessor::Load { address, index, ty, is_tested }, &[at.index])[0]
    }
}

impl Accessor {
    fn function(self, module: &Module) -> Function {
        match self {
            Self::Port { first: first @ PortField { memory, ty, .. }, count, writes } => {
                let mut params = vec![ty; if writes { count as usize } else { 0 }];
                params.extend([Type::U32, Type::U64]);
                let (mut builder, stride) = (Builder::new("", &params), vector(first, count));
                let place = builder.cast(Value::new(params.len() - 2), Type::U64);
                let row = first.at(&mut builder, Value::new(params.len() - 1));
                let index = scale_and_add(&mut builder, row.index, row.stride / stride, place);
                let cells =
                    (0..count).map(|cell| Address { memory, index, stride, offset: cell * ty.size() });
                if writes {
                    cells.enumerate().for_each(|(cell, at)| builder.store(at, Value::new(cell)));
                    return builder.finish(&[]);
                }
                let values: Vec<_> = cells.map(|at| builder.load(at, ty)).collect();
                builder.finish(&values)
            }
            Self::Load { address, index, ty, is_tested } => {
                let mut builder = Builder::new("", &[index]);
                let value = match is_tested {
                    true => load_or_zero(&mut builder, address, ty, module[address.memory].element_size),
                    false => builder.load(address, ty),
                };
                builder.finish(&[value])
            }
        }
    }
}

/// Loads from an address that may be outside its memory, where a check fails somewhere else.
fn load_or_zero(builder: &mut Builder, address: Address, ty: Type, element_size: u32) -> Value {
    let length = builder.push(Op::Length(address.memory), Some(Type::U64));
    let [element_size, stride, end] = [element_size, address.stride, address.offset + ty.size()]
        .map(|bytes| builder.constant(u64::from(bytes)));
    let bytes = builder.binary(Binary::Mul, length, element_size);
    let index = builder.cast(address.index, Type::U64);
    let limit = builder.constant(u64::MAX / 2 / u64::from(address.stride.max(1)));
    let index = builder.binary(Binary::Min, index, limit);
    let start = builder.binary(Binary::Mul, index, stride);
    let end = builder.binary(Binary::Add, start, end);
    let inside = builder.compare(Compare::Le, end, bytes);
    let load = |builder: &mut Builder| vec![builder.load(address, ty)];
    builder.if_else(inside, load, |builder| vec![builder.constant(Constant::from_bits(ty, 0))])[0]
}
