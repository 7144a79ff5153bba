//! Memories, and single accesses to them.

use std::sync::Arc;

use lanework_ir::{Address, Atomic, Memory, MemoryId, Op, Space, Type};

use crate::error::{Error, Result, require};
use crate::layout::Layout;
use crate::node::Node;
use crate::operation::{Checking, Primitive};
use crate::recorder::Recorder;

/// Bytes in a look-up table.
const MAX_TABLE_BYTES: usize = 1 << 30;

pub(crate) fn expect_table_size(bytes: usize) -> Result<()> {
    let most = MAX_TABLE_BYTES >> 30;
    require!(
        (1..=MAX_TABLE_BYTES).contains(&bytes),
        "a table has from one entry up to {most} GiB of them, not {bytes} bytes"
    );
    Ok(())
}

/// The byte `index * stride + offset` of a memory. Nothing checks that it lies inside, as a
/// [place](crate::RawPlace) does.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The memory.
    pub memory: MemoryId,
    /// A `U32` or `U64`.
    pub index: Node,
    /// Bytes for each step of the index.
    pub stride: u32,
    /// Bytes added.
    pub offset: u32,
}

impl Recorder {
    /// Adds a memory. An argument or a buffer is the next one that a launch supplies.
    pub fn declare(&mut self, name: &str, space: Space, element: &Layout) -> Result<MemoryId> {
        let Ok(element_size) = u32::try_from(element.size) else {
            return Err(Error::Limit(format!(
                "an element of `{name}` has {} bytes; the limit is 4 GiB",
                element.size
            )));
        };
        if matches!(space, Space::Shared { .. } | Space::DynamicShared) {
            self.cooperate()?;
        }
        let is_second =
            space == Space::DynamicShared && self.module.memories.iter().any(|it| it.space == space);
        require!(!is_second, "a kernel may call `dynamic_shared` once; pass parts of that slice around");
        let is_argument = matches!(space, Space::Argument | Space::Buffer { .. });
        // Memory of our own is aligned for the widest vector access.
        let align = if is_argument { element.align } else { element.align.max(16) } as u32;
        let id = self.module.add_memory(Memory { name: name.into(), space, element_size, align });
        if is_argument {
            self.module.arguments.push(id);
        }
        Ok(id)
    }

    /// The read-only memory that holds `bytes`; equal tables are one.
    pub fn table(&mut self, name: &str, bytes: &Arc<[u8]>, element: &Layout) -> Result<MemoryId> {
        let address = (bytes.as_ptr().addr(), element.size);
        if let Some(&id) = self.tables_by_address.get(&address) {
            return Ok(id);
        }
        let key = (bytes.clone(), element.clone());
        if let Some(&id) = self.tables.get(&key) {
            return Ok(id);
        }
        let id = self.declare(name, Space::Table(bytes.clone()), element)?;
        self.tables.insert(key, id);
        self.tables_by_address.insert(address, id);
        Ok(id)
    }

    /// Entry `index` of a table that is compiled into the function. To use one that is out of bounds is a fault
    /// that has `name`; see [`guard`](Self::guard).
    pub fn lookup(&mut self, name: &str, ty: Type, bytes: &[u8], index: Node) -> Result<Node> {
        require!(index.ty().is_integer(), "an index is an integer, not a {}", index.ty());
        require!(bytes.len().is_multiple_of(ty.size() as usize), "a table has whole entries of {ty}");
        expect_table_size(bytes.len())?;
        let length = bytes.len() as u64 / u64::from(ty.size());
        let index = self.apply(Primitive::Cast(Type::U64), &[index], Checking::Never)?;
        let index = self.index_within(index, Node::of(length), name, Checking::WhenUsed)?;
        self.load_entry(name, &bytes.into(), index, ty)
    }

    /// An entry of a table of scalars, with no check.
    pub(crate) fn load_entry(
        &mut self,
        name: &str,
        bytes: &Arc<[u8]>,
        index: Node,
        ty: Type,
    ) -> Result<Node> {
        let memory = self.table(name, bytes, &Layout::of([ty]))?;
        self.load_slot(Slot { memory, index, stride: ty.size(), offset: 0 }, ty)
    }

    pub(crate) fn address(&mut self, Slot { memory, index, stride, offset }: Slot) -> Result<Address> {
        Ok(Address { memory, index: self.value(index)?, stride, offset })
    }

    /// Reads a scalar.
    pub fn load_slot(&mut self, slot: Slot, ty: Type) -> Result<Node> {
        let address = self.address(slot)?;
        self.define(Op::Load(address), Some(ty))
    }

    /// Writes a scalar.
    pub fn store_slot(&mut self, slot: Slot, value: Node) -> Result<()> {
        let op = Op::Store(self.address(slot)?, self.value(value)?);
        self.push(op, None).map(drop)
    }

    /// Updates a scalar indivisibly, and gives the old value.
    pub fn update_slot(&mut self, slot: Slot, operator: Atomic, operand: Node) -> Result<Node> {
        self.synchronises = true;
        let op = Op::Atomic(operator, self.address(slot)?, self.value(operand)?);
        self.define(op, None)
    }

    /// The atomic operation of this name: one of [`Atomic`], or `compare_exchange` with the expected value and the new.
    pub fn update_by_name(&mut self, slot: Slot, name: &str, operands: &[Node]) -> Result<Node> {
        match (Atomic::ALL.iter().find(|operator| operator.name() == name), operands) {
            (Some(&operator), &[operand]) => self.update_slot(slot, operator, operand),
            (None, &[expected, new]) if name == "compare_exchange" => self.exchange_slot(slot, expected, new),
            _ => {
                Err(Error::Invalid(format!("no atomic operation `{name}` takes {} operands", operands.len())))
            }
        }
    }

    /// Writes `new` if the scalar has the bits of `expected`, indivisibly, and gives the old value.
    pub(crate) fn exchange_slot(&mut self, slot: Slot, expected: Node, new: Node) -> Result<Node> {
        self.synchronises = true;
        let op = Op::CompareExchange(self.address(slot)?, self.value(expected)?, self.value(new)?);
        self.define(op, None)
    }
}
