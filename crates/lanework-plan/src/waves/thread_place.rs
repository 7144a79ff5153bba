//! What the code of every case knows about its thread, and the arithmetic of indices.

use lanework_ir::{Address, Binary, Builder, MemoryId, Type, Value};

use super::tasks::UNIT;

pub(super) struct ThreadPlace {
    pub table: MemoryId,
    /// Units from one unit of a row of the table to the next.
    pub table_pitch: u32,
    /// Shared memory and scratch memory.
    pub memories: [MemoryId; 2],
    /// In each of them, the unit where the thread's point starts.
    pub origins: [Value; 2],
    /// In each of them, units from one unit of a record to the next.
    pub pitch: [u32; 2],
    /// The index of the thread's point in the whole arrays.
    pub point: Value,
}

/// A thread's row of the table.
pub(super) struct TableRow {
    pub unit: Value,
    /// The words of its first unit.
    pub first_words: Vec<Value>,
}

/// `a operator b` of a `U32` and a constant.
pub(super) fn with(builder: &mut Builder, operator: Binary, a: Value, b: u32) -> Value {
    let b = builder.constant(b);
    builder.binary(operator, a, b)
}

/// `a * b + c` of `U32`s.
pub(super) fn scale_and_add(builder: &mut Builder, a: Value, b: u32, c: Value) -> Value {
    let product = with(builder, Binary::Mul, a, b);
    builder.binary(Binary::Add, product, c)
}

pub(super) fn row_words(builder: &mut Builder, table: MemoryId, offset: u32, index: Value) -> Vec<Value> {
    let address = |word: u32| Address { memory: table, index, stride: UNIT, offset: offset + 4 * word };
    (0..4).map(|word| builder.load(address(word), Type::U32)).collect()
}

impl ThreadPlace {
    /// The four words of a unit of the row that starts at `first`.
    pub fn row_words(&self, builder: &mut Builder, first: Value, unit: u32) -> Vec<Value> {
        row_words(builder, self.table, unit * self.table_pitch * UNIT, first)
    }
}
