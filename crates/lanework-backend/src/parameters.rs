//! How arguments reach a kernel. Raw launches and saved kernels rely on this, so it never changes.

use lanework_ir::{MemoryId, Module, Space};

use crate::Address;

/// The places of a kernel's arguments in its parameter block.
///
/// The block is laid out as a C struct, in the order of [`Module::arguments`]:
///
/// | argument | in the block | parameters of a CUDA entry |
/// |---|---|---|
/// | by value | its bytes, at Rust's alignment or 16, whichever is less | one `.align A .b8[N]` |
/// | by value, of size 0 | nothing, and no padding | none |
/// | buffer | a `u64` address, then a `u64` length in elements | two `.u64` |
/// | after the last | a [`LaunchContext`] | one `.align 8 .b8[56]` |
///
/// The block ends with the context, with no padding after it. An empty buffer may have the address 0. Any
/// other is aligned for its element and no further, since it may be a view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterLayout {
    /// One for each argument.
    pub parameters: Vec<Parameter>,
    /// Where the [`LaunchContext`] starts.
    pub context_offset: usize,
}

/// The place of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// How it is passed.
    pub kind: ParameterKind,
    /// Its first byte in the block.
    pub offset: usize,
    /// Its bytes in the block: 16 for a buffer.
    pub size: usize,
    /// What divides `offset`.
    pub align: usize,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// As its bytes.
    Value,
    /// As an address and a length.
    Buffer {
        /// Whether the kernel may write it.
        writable: bool,
    },
}

impl ParameterLayout {
    /// The layout of a kernel.
    pub fn of(module: &Module) -> Self {
        let mut end = 0usize;
        let place = |&argument: &MemoryId| {
            let memory = &module[argument];
            let (kind, size, align) = match memory.space {
                Space::Buffer { writable } => (ParameterKind::Buffer { writable }, 16, 8),
                _ if memory.element_size == 0 => (ParameterKind::Value, 0, 1),
                _ => (ParameterKind::Value, memory.element_size as usize, memory.align.clamp(1, 16) as usize),
            };
            let offset = end.next_multiple_of(align);
            end = offset + size;
            Parameter { kind, offset, size, align }
        };
        let parameters = module.arguments.iter().map(place).collect();
        Self { parameters, context_offset: end.next_multiple_of(8) }
    }

    /// Bytes in the block.
    pub fn size(&self) -> usize {
        self.context_offset + LaunchContext::SIZE
    }
}

impl Parameter {
    /// The address and the length of a buffer argument.
    pub fn buffer(&self, block: &[u8]) -> (Address, u64) {
        (word(block, self.offset), word(block, self.offset + 8))
    }
}

/// The last parameter of every kernel: seven `u64`s. Take their offsets from `offset_of!`.
///
/// A thread that fails a check does this, and then stops:
///
/// ```text
/// if claim == 0 { trap }                      // a raw launch that left no place for a report
/// if atomic_exchange(claim, tag) != tag {     // the first fault of this launch
///     write the FaultRecord at `record`, all but its tag
///     fence, for the whole system
///     record.tag = tag
/// }
/// ```
///
/// `StopIfFaulted` stops the thread if `claim != 0` and a volatile load of it gives `tag`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct LaunchContext {
    /// [`lanework_ir::Special::Extent`], for each axis.
    pub extent: [u64; 3],
    /// A `u64` in device memory, shared only by launches that run one after another.
    pub claim: Address,
    /// A [`crate::FaultRecord`] in [`crate::HostMemory`], which is this launch's alone.
    pub record: Address,
    /// Tells this launch from the others that share `claim`. Never 0.
    pub tag: u64,
    /// The area in device memory that [`crate::prints`] describes, or 0 to print nothing.
    pub prints: Address,
}

impl LaunchContext {
    /// Its bytes in a parameter block.
    pub const SIZE: usize = size_of::<Self>();

    /// The context at the end of a parameter block.
    pub fn read(block: &[u8]) -> Self {
        let start = block.len() - Self::SIZE;
        let [x, y, z, claim, record, tag, prints] = std::array::from_fn(|i| word(block, start + 8 * i));
        Self { extent: [x, y, z], claim, record, tag, prints }
    }

    /// Puts the context at the end of a parameter block.
    #[inline]
    pub fn write(&self, block: &mut [u8]) {
        let Self { extent: [x, y, z], claim, record, tag, prints } = *self;
        let start = block.len() - Self::SIZE;
        for (bytes, value) in block[start..].chunks_exact_mut(8).zip([x, y, z, claim, record, tag, prints]) {
            bytes.copy_from_slice(&value.to_le_bytes());
        }
    }
}

pub(crate) fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|i| bytes[offset + i]))
}

#[cfg(test)]
mod tests {
    use lanework_ir::Memory;

    use super::*;

    #[test]
    fn the_block_is_a_c_struct_that_ends_with_the_context() {
        let mut module = Module::default();
        let buffer = Space::Buffer { writable: true };
        let value = || Space::Argument;
        for (space, element_size, align) in [
            (value(), 1, 1),
            (value(), 16, 16),
            (value(), 0, 64),
            (value(), 1, 1),
            (buffer, 4, 4),
            (value(), 2, 2),
        ] {
            let memory = module.add_memory(Memory { name: String::new(), space, element_size, align });
            module.arguments.push(memory);
        }
        let layout = ParameterLayout::of(&module);
        let offsets: Vec<_> = layout.parameters.iter().map(|parameter| parameter.offset).collect();
        assert_eq!(offsets, [0, 16, 32, 32, 40, 56]);
        assert_eq!((layout.context_offset, layout.size()), (64, 120));

        let context = LaunchContext { extent: [1, 2, 3], claim: 4, record: 5, tag: 6, prints: 7 };
        let mut block = vec![0; layout.size()];
        context.write(&mut block);
        assert_eq!(word(&block, 64 + std::mem::offset_of!(LaunchContext, tag)), 6);
        assert_eq!(LaunchContext::read(&block), context);
    }
}
