//! Loads and stores, made of accesses to cells.

use lanework_ir::{Address, MemoryId, Space, Type};
use lanework_opt::access::VECTOR_BYTES;
use naga::AtomicFunction;

use super::code::ShaderExpr;
use super::convert::{from_bits, wrap};
use super::interface::{Header, MemoryPlacement, header};
use super::writer::ShaderWriter;

/// Where a value lies.
#[derive(Clone, Copy)]
pub struct CellAddress<'c> {
    array: ShaderExpr<'c>,
    index: ShaderExpr<'c>,
    /// The cell in the vector at `index`, if the array is one of vectors.
    component: Option<Component<'c>>,
    /// The bits below the value, if it is smaller than a cell.
    pub shift: Option<ShaderExpr<'c>>,
    atomic: bool,
}

#[derive(Clone, Copy)]
enum Component<'c> {
    Known(u32),
    Computed(ShaderExpr<'c>),
}

impl<'c> CellAddress<'c> {
    /// A pointer to the vector that holds the value; or to its cell, in an array of cells.
    pub fn element(&self) -> ShaderExpr<'c> {
        self.array.element(self.index)
    }

    /// A pointer to the first cell.
    pub fn cell(&self) -> ShaderExpr<'c> {
        match self.component {
            None => self.element(),
            Some(Component::Known(component)) => self.element().member(component, self.array.ty),
            Some(Component::Computed(component)) => self.element().element(component),
        }
    }

    /// Pointers to both cells of a value that takes two.
    pub fn halves(&self) -> [ShaderExpr<'c>; 2] {
        let second = match self.component {
            None => Self { index: self.index + 1, ..*self },
            Some(Component::Known(first)) => Self { component: Some(Component::Known(first + 1)), ..*self },
            Some(Component::Computed(first)) => {
                Self { component: Some(Component::Computed(first + 1)), ..*self }
            }
        };
        [self.cell(), second.cell()]
    }

    pub fn is_split(&self, ty: Type) -> bool {
        ty.size() > self.array.ty.size()
    }

    /// The value in a cell's contents.
    pub fn extract(&self, contents: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
        let bits =
            self.shift.map_or(contents, |shift| wrap((contents >> shift).convert(Type::U32), ty.unsigned()));
        from_bits(bits, ty)
    }

    /// A cell's contents, with the value replaced.
    pub fn insert(&self, contents: ShaderExpr<'c>, value: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
        self.parts(value, ty).map_or_else(|| value.bits(), |(others, own)| contents & others | own)
    }

    /// The mask of the rest of the cell, and the value in its place.
    fn parts(&self, value: ShaderExpr<'c>, ty: Type) -> Option<(ShaderExpr<'c>, ShaderExpr<'c>)> {
        let mask = |shift| !(self.array.with_bits((1 << (8 * ty.size())) - 1) << shift);
        self.shift.map(|shift| (mask(shift), value.bits().convert(self.array.ty) << shift))
    }
}

impl<'c> ShaderWriter<'c> {
    pub fn header_word(&self, word: u32) -> ShaderExpr<'c> {
        self.code.global(self.globals.immediates, Type::U32).member(word, Type::U32).load()
    }

    pub fn argument_word(&self, word: u32) -> ShaderExpr<'c> {
        match self.globals.arguments {
            Some(stored) => {
                self.code.global(stored, Type::U32).element(self.header_word(header::ARGUMENTS) + word).load()
            }
            None => self.header_word(Header::WORDS + word),
        }
    }

    pub fn length(&self, id: MemoryId) -> ShaderExpr<'c> {
        let memory = &self.module[id];
        match (self.interface.places[id], memory.element_size) {
            (MemoryPlacement::Buffer { word, .. }, 0) => {
                ShaderExpr::join([1, 2].map(|next| self.argument_word(word + next)))
            }
            (MemoryPlacement::Buffer { word, .. }, _) => self.argument_word(word + 1).convert(Type::U64),
            (_, size) if memory.space == Space::DynamicShared => {
                (self.header_word(header::SHARED_BYTES) / size.max(1)).convert(Type::U64)
            }
            _ => self.code.literal(Type::U64, memory.fixed_length().unwrap_or(0)),
        }
    }

    /// No pool has 2^32 bytes, so the index of an access that passed its check fits 32 bits.
    pub fn locate(&self, at: Address, ty: Type) -> CellAddress<'c> {
        let code = self.code;
        let pooled = |pool: usize, first_byte| {
            let facts = self.interface.pools[pool];
            (code.global(self.globals.pools[pool], facts.cell), first_byte, facts.atomic)
        };
        let (array, first_byte, atomic) = match (self.interface.places[at.memory], self.globals.arguments) {
            (MemoryPlacement::Fixed { pool, byte }, _) => pooled(pool, code.word(byte)),
            (MemoryPlacement::Buffer { pool: Some(pool), word }, _) => pooled(pool, self.argument_word(word)),
            (MemoryPlacement::Value { word }, Some(stored)) => {
                (code.global(stored, Type::U32), (self.header_word(header::ARGUMENTS) + word) * 4, false)
            }
            _ => unreachable!("a memory that is accessed has a place"),
        };
        let (index, size) = (self.get(at.index).convert(Type::U32), array.ty.size());
        let in_units =
            |unit: u32| (first_byte >> unit.ilog2()) + index * (at.stride / unit) + at.offset / unit;
        let has_vectors = self.interface.has_vectors(at.memory);
        if has_vectors && ty.size() >= size && at.stride.is_multiple_of(VECTOR_BYTES) {
            let component = Some(Component::Known(at.offset % VECTOR_BYTES / size));
            return CellAddress { array, index: in_units(VECTOR_BYTES), component, shift: None, atomic };
        }
        let (cell, shift) = if ty.size() >= size {
            (in_units(size), None)
        } else {
            let byte = in_units(1);
            (byte >> size.ilog2(), Some((byte & (size - 1)) * 8))
        };
        let cells = VECTOR_BYTES / size;
        let component = has_vectors.then(|| Component::Computed(cell & (cells - 1)));
        CellAddress {
            array,
            index: if has_vectors { cell >> cells.ilog2() } else { cell },
            component,
            shift,
            atomic,
        }
    }

    pub fn load(&self, at: Address, ty: Type) -> ShaderExpr<'c> {
        if let (MemoryPlacement::Value { word }, None) =
            (self.interface.places[at.memory], self.globals.arguments)
        {
            return self.load_immediate(word, at, ty);
        }
        let location = self.locate(at, ty);
        if location.is_split(ty) {
            return from_bits(ShaderExpr::join(location.halves().map(ShaderExpr::load)), ty);
        }
        location.extract(location.cell().load(), ty)
    }

    fn load_immediate(&self, first_word: u32, at: Address, ty: Type) -> ShaderExpr<'c> {
        let index = self.function.constant(at.index).expect("only constants index immediate data").bits();
        let byte = index.saturating_mul(at.stride.into()).saturating_add(at.offset.into());
        if byte.saturating_add(ty.size().into()) > self.module[at.memory].element_size.into() {
            // It stands behind a check that always fails.
            return self.code.literal(super::code::register(ty), 0);
        }
        let word = |next: u32| self.argument_word(first_word + byte as u32 / 4 + next);
        let bits = if ty.size() == 8 {
            ShaderExpr::join([0, 1].map(word))
        } else {
            word(0) >> (8 * (byte as u32 % 4))
        };
        from_bits(wrap(bits, ty.unsigned()), ty)
    }

    pub fn store(&self, at: Address, value: ShaderExpr<'c>, ty: Type) {
        let location = self.locate(at, ty);
        if location.is_split(ty) {
            location
                .halves()
                .into_iter()
                .zip(value.bits().halves())
                .for_each(|(cell, half)| cell.store(half));
            return;
        }
        let cell = location.cell();
        match location.parts(value, ty) {
            None => cell.store(value.bitcast(cell.ty)),
            Some((others, own)) if location.atomic => {
                cell.update(AtomicFunction::And, others | own);
                cell.update(AtomicFunction::InclusiveOr, own);
            }
            Some((others, own)) => cell.store(cell.load() & others | own),
        }
    }
}
