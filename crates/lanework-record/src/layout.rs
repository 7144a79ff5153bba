//! Where the scalars of a value lie in memory.

use lanework_ir::Type;
use lanework_plan::Port;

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
    /// The scalars laid out as a C struct.
    pub fn of(types: impl IntoIterator<Item = Type>) -> Self {
        let (mut end, mut align) = (0u32, 1);
        let field = |ty: Type| {
            (end, align) = (end.next_multiple_of(ty.size()) + ty.size(), align.max(ty.size()));
            (end - ty.size(), ty)
        };
        let fields = types.into_iter().map(field).collect();
        Self { size: end.next_multiple_of(align) as usize, align: align as usize, fields }
    }

    /// The same scalars laid out as C would, for memory that the host never sees.
    pub fn packed(self) -> Self {
        Self::of(self.fields.into_iter().map(|(_, ty)| ty))
    }

    /// An array of such values that a function reads or writes, one element a point.
    pub fn port(&self, name: String) -> Port {
        Port { name, size: self.size as u32, align: self.align as u32, fields: self.fields.clone() }
    }

    /// Whether it has so many bytes, and every scalar lies within them.
    pub(crate) fn fills(&self, bytes: u32) -> bool {
        let is_inside =
            |&(offset, ty): &(u32, Type)| offset.checked_add(ty.size()).is_some_and(|end| end <= bytes);
        self.size == bytes as usize && self.fields.iter().all(is_inside)
    }

    /// The byte offset and type of scalar `leaf` of an array of such values.
    pub(crate) fn locate(&self, leaf: usize) -> (u64, Type) {
        let (offset, ty) = self.fields[leaf % self.fields.len()];
        ((leaf / self.fields.len() * self.size) as u64 + u64::from(offset), ty)
    }
}
