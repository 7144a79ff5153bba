//! Where the scalars of a value lie in memory.

use lanework_ir::Type;

/// The size and alignment of a type, and the offset and type of each of its scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Bytes in a value.
    pub size: usize,
    /// The alignment of a value.
    pub align: usize,
    /// The scalars, in the order of the type's definition.
    pub fields: Vec<(u32, Type)>,
}

impl Layout {
    /// The same scalars laid out as C would, for memory that the host never sees.
    pub fn packed(mut self) -> Self {
        let (mut end, mut align) = (0u32, 1);
        for (offset, ty) in &mut self.fields {
            *offset = end.next_multiple_of(ty.size());
            end = *offset + ty.size();
            align = align.max(ty.size());
        }
        Self { size: end.next_multiple_of(align) as usize, align: align as usize, fields: self.fields }
    }

    /// The byte offset and type of scalar `leaf` of an array of such values.
    pub fn locate(&self, leaf: usize) -> (u64, Type) {
        let (offset, ty) = self.fields[leaf % self.fields.len()];
        ((leaf / self.fields.len() * self.size) as u64 + u64::from(offset), ty)
    }
}
