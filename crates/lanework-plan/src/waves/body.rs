//! The code of one case: it reads its operands, computes, and writes its records.

use lanework_ir::{
    Address, Binary, Builder, Compare, Constant, Function, FunctionId, Module, Op, Type, Unary, Value,
};
use rustc_hash::FxHashMap;

use super::graph::{Library, Role};
use super::kernel::{Row, Thread, scale_and_add, with};
use super::shapes::Link;
use super::table::{cell_offsets, cell_size};
use super::tasks::{Kind, UNIT, stored_type};
use super::wave::{Case, Column, Member, Sign, Source};

/// A case, with all that its code is made from.
pub(super) struct Body<'a> {
    pub case: &'a Case,
    pub kind: &'a Kind,
    pub library: &'a Library,
    /// The function of each action that is not straight.
    pub functions: &'a FxHashMap<u32, FunctionId>,
}

/// Adds to a module the functions that the kinds call.
pub(super) fn add_actions<'a>(
    module: &mut Module,
    library: &Library,
    kinds: impl Iterator<Item = &'a Kind>,
) -> FxHashMap<u32, FunctionId> {
    let mut functions = FxHashMap::default();
    for &index in kinds.flat_map(|kind| &kind.shape.actions) {
        let action = &library.actions[index as usize];
        if !action.is_straight {
            functions.entry(index).or_insert_with(|| module.add_function(action.function.clone()));
        }
    }
    functions
}

/// An operand that is read when it is first needed, which keeps few registers in use.
#[derive(Clone, Copy)]
enum Lazy {
    Ready(Value),
    Negated(Value),
    Outside(Source, Sign, Type),
}

impl Body<'_> {
    pub fn emit(&self, builder: &mut Builder, thread: &Thread, row: &Row) {
        let mut access = Access::new(builder, self, thread, row);
        let mut values = vec![Vec::<Value>::new(); self.case.members.len()];
        let (mut links, mut first_slot) = (&self.kind.shape.links[..], 0);
        for index in &self.kind.shape.actions {
            let action = &self.library.actions[*index as usize];
            let own = links.split_off(..action.operand_types().len()).expect("each operand has a link");
            let operands = |(member, values): (&Member, &Vec<Value>)| {
                let mut outside = member.reads[first_slot..].iter().zip(&self.kind.outside[first_slot..]);
                let operand = |link: &Link| match *link {
                    Link::Inside { value, negated: false } => Lazy::Ready(values[value as usize]),
                    Link::Inside { value, negated: true } => Lazy::Negated(values[value as usize]),
                    Link::Outside => {
                        let (&(source, sign), &(ty, _)) =
                            outside.next().expect("each outside operand is bound");
                        Lazy::Outside(source, sign, ty)
                    }
                };
                own.iter()
                    .map(operand)
                    .chain((action.role == Role::Port).then_some(Lazy::Ready(thread.point)))
                    .collect()
            };
            let operands = self.case.members.iter().zip(&values).map(operands).collect();
            let results = match self.functions.get(index) {
                None => access.interleave(&action.function, operands),
                Some(&id) => access.in_turn(&action.function, operands, id),
            };
            values.iter_mut().zip(results).for_each(|(values, results)| values.extend(results));
            first_slot += own.iter().filter(|&&link| link == Link::Outside).count();
        }
        for (member, values) in self.case.members.iter().zip(&values) {
            for (&column, (fields, _)) in member.writes.iter().zip(&self.kind.records) {
                fields
                    .iter()
                    .for_each(|field| access.write(column, field.offset, values[field.value as usize]));
            }
        }
    }
}

/// Reads and writes through the cells of a row.
struct Access<'a> {
    builder: &'a mut Builder,
    thread: &'a Thread,
    columns: &'a [Column],
    offsets: Vec<u32>,
    words: Vec<Value>,
    /// For a column and a unit, the offset and the type of each field that the case reads.
    wanted: FxHashMap<(u32, u32), Vec<(u32, Type)>>,
    loaded: FxHashMap<Source, Value>,
}

impl<'a> Access<'a> {
    fn new(builder: &'a mut Builder, body: &Body<'a>, thread: &'a Thread, row: &Row) -> Self {
        let (offsets, bytes) = cell_offsets(body.case);
        let mut words = row.first_words.clone();
        (1..bytes.div_ceil(UNIT)).for_each(|unit| words.extend(thread.row_words(builder, row.unit, unit)));
        let mut wanted = FxHashMap::<_, Vec<_>>::default();
        for member in &body.case.members {
            for (&(source, _), &(ty, _)) in member.reads.iter().zip(&body.kind.outside) {
                if let Source::Field { column, offset } = source {
                    wanted.entry((column, offset / UNIT)).or_default().push((offset, stored_type(ty)));
                }
            }
        }
        Self {
            builder,
            thread,
            columns: &body.case.columns,
            offsets,
            words,
            wanted,
            loaded: FxHashMap::default(),
        }
    }

    fn force(&mut self, operand: Lazy) -> Value {
        match operand {
            Lazy::Ready(value) => value,
            Lazy::Negated(value) => self.builder.unary(Unary::Neg, value),
            Lazy::Outside(source, sign, ty) => self.read(source, sign, ty),
        }
    }

    /// Copies straight code once for each list of operands, an instruction at a time, so that what the copies
    /// share is soon done with. Gives the results of each.
    fn interleave(&mut self, function: &Function, mut copies: Vec<Vec<Lazy>>) -> Vec<Vec<Value>> {
        let mut results = Vec::new();
        for value in function.values().skip(function.params.len()) {
            self.builder.site = function.site(value);
            for names in &mut copies {
                function.for_each_operand(value, |operand| {
                    names[operand.index()] = Lazy::Ready(self.force(names[operand.index()]));
                });
                let rename = |operand: Value| match names[operand.index()] {
                    Lazy::Ready(value) => value,
                    _ => unreachable!("every operand was forced"),
                };
                if let Op::Return(list) = function.op(value) {
                    results.push(function.list(list).iter().copied().map(rename).collect());
                } else {
                    let op = self.builder.import(function, value, rename);
                    names.push(Lazy::Ready(self.builder.push(op, function.try_ty(value))));
                }
            }
        }
        results
    }

    /// As [`Self::interleave`], for any code.
    fn in_turn(&mut self, function: &Function, copies: Vec<Vec<Lazy>>, id: FunctionId) -> Vec<Vec<Value>> {
        let call = |operands: Vec<Lazy>| {
            let operands: Vec<_> = operands.into_iter().map(|operand| self.force(operand)).collect();
            self.builder.call(id, &operands, &function.results)
        };
        copies.into_iter().map(call).collect()
    }

    /// A `U32`, or a `U64` for a cell of 8 bytes.
    fn cell(&mut self, column: u32) -> Value {
        let (offset, b) = (self.offsets[column as usize], &mut *self.builder);
        let word = self.words[offset as usize / 4];
        match cell_size(self.columns[column as usize]) {
            2 if offset.is_multiple_of(4) => with(b, Binary::And, word, 0xffff),
            2 => with(b, Binary::Shr, word, 16),
            4 => word,
            _ => {
                let [low, high] =
                    [word, self.words[offset as usize / 4 + 1]].map(|word| b.cast(word, Type::U64));
                let high = with(b, Binary::Shl, high, 32);
                b.binary(Binary::Or, high, low)
            }
        }
    }

    /// The address of a byte of a record, or of a scalar if `stride` is its size.
    fn address(&mut self, column: u32, stride: u32, offset: u32) -> Address {
        let space = usize::from(self.columns[column as usize].is_spilled());
        let cell = self.cell(column);
        Address {
            memory: self.thread.memories[space],
            index: scale_and_add(self.builder, self.thread.origins[space], UNIT / stride, cell),
            stride,
            offset: offset / UNIT * self.thread.pitch[space] * UNIT + offset % UNIT,
        }
    }

    fn read(&mut self, source: Source, sign: Sign, ty: Type) -> Value {
        let stored = match (self.loaded.get(&source), source) {
            (Some(&value), _) => value,
            (_, Source::Fixed(constant)) => return self.builder.constant(constant),
            (_, Source::Cell(column)) => self.read_cell(column, stored_type(ty)),
            (_, Source::Field { column, offset }) => {
                self.read_unit(column, offset / UNIT);
                self.loaded[&source]
            }
        };
        self.loaded.insert(source, stored);
        match sign {
            Sign::Keep if ty == Type::Bool => {
                let zero = self.builder.constant(0u32);
                self.builder.compare(Compare::Ne, stored, zero)
            }
            Sign::Keep => self.builder.cast(stored, ty),
            Sign::Flip => self.builder.unary(Unary::Neg, stored),
            Sign::Cell(column) => self.flip(stored, column, ty),
        }
    }

    fn read_cell(&mut self, column: u32, ty: Type) -> Value {
        if let Column::Constant(_) = self.columns[column as usize] {
            let bits = self.cell(column);
            return self.builder.bitcast(bits, ty);
        }
        let address = self.address(column, ty.size(), 0);
        self.builder.load(address, ty)
    }

    /// Loads the fields of a unit together, so that they become one access.
    fn read_unit(&mut self, column: u32, unit: u32) {
        let mut fields = self.wanted.remove(&(column, unit)).unwrap_or_default();
        fields.sort_unstable();
        fields.dedup();
        for (offset, ty) in fields {
            let address = self.address(column, UNIT, offset);
            self.loaded.insert(Source::Field { column, offset }, self.builder.load(address, ty));
        }
    }

    /// Negates a float where the cell is 1, with integer instructions.
    fn flip(&mut self, value: Value, column: u32, ty: Type) -> Value {
        let cell = self.cell(column);
        let b = &mut *self.builder;
        let cell = b.cast(cell, ty.unsigned());
        let shift = b.constant(Constant::from(ty.bits() - 1));
        let mask = b.binary(Binary::Shl, cell, shift);
        let bits = b.bitcast(value, ty.unsigned());
        let bits = b.binary(Binary::Xor, bits, mask);
        b.bitcast(bits, ty)
    }

    fn write(&mut self, column: u32, offset: u32, value: Value) {
        let value = self.builder.cast(value, stored_type(self.builder.function().ty(value)));
        let address = self.address(column, UNIT, offset);
        self.builder.store(address, value);
    }
}
