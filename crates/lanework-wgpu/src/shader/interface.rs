//! Where each memory of a kernel lives, and what a dispatch must supply.
//!
//! A shader has no pointers, and a binding has one type. So each memory lies in a *pool*, an array of 32- or
//! 64-bit *cells*, and each access is made of accesses to cells. A buffer is always bound whole, and the place of
//! a view in it is one of the *argument words*.

use std::mem::offset_of;

use lanework_backend::{Error, Parameter, ParameterLayout, Result};
use lanework_ir::{Atomic, Function, MemoryId, Module, Op, PrimaryMap, SecondaryMap, Space, Type, Value};

use super::flow::Flow;
use super::vector::Vectors;
use super::{Abilities, ShaderLanguage};

/// The first words of every dispatch's immediate data. The argument words follow, if they fit.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Header {
    /// The block along x at which this dispatch starts: a large grid takes several.
    pub first_block: u32,
    /// If not 0, the dispatch's z axis continues the grid's x axis, in rows of this many blocks.
    pub row: u32,
    pub blocks: [u32; 3],
    /// The launch's fault record, as a word of [`Binding::Records`].
    pub record: u32,
    /// The low and the high half for each axis.
    pub extent: [[u32; 2]; 3],
    pub shared_bytes: u32,
    /// The first argument word in [`Binding::Arguments`].
    pub arguments: u32,
    /// Always 0, which a driver's optimiser cannot know.
    pub zero: u32,
}

impl Header {
    pub const WORDS: u32 = size_of::<Self>() as u32 / 4;

    pub fn words(self) -> [u32; Self::WORDS as usize] {
        // SAFETY: the struct holds only `u32`s, so it has no padding.
        unsafe { std::mem::transmute(self) }
    }
}

/// The positions of the header's fields, in words.
pub(super) mod header {
    use super::{Header, offset_of};

    pub const FIRST_BLOCK: u32 = offset_of!(Header, first_block) as u32 / 4;
    pub const ROW: u32 = offset_of!(Header, row) as u32 / 4;
    pub const BLOCKS: u32 = offset_of!(Header, blocks) as u32 / 4;
    pub const RECORD: u32 = offset_of!(Header, record) as u32 / 4;
    pub const EXTENT: u32 = offset_of!(Header, extent) as u32 / 4;
    pub const SHARED_BYTES: u32 = offset_of!(Header, shared_bytes) as u32 / 4;
    pub const ARGUMENTS: u32 = offset_of!(Header, arguments) as u32 / 4;
    pub const ZERO: u32 = offset_of!(Header, zero) as u32 / 4;
}

/// What a storage binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The buffer of one argument.
    Buffer(Parameter),
    /// Copies of the arguments for which no binding was left.
    Overflow,
    /// The argument words, if they are not immediate.
    Arguments,
    Tables,
    Records,
    Prints,
}

/// What fills some argument words.
#[derive(Clone, Copy, Debug)]
pub enum WordSource {
    /// The parameter's bytes, up to a whole word.
    Value(Parameter),
    /// The buffer's first byte in its binding, then its length: one word, or two if its elements have no size.
    Buffer { parameter: Parameter, element_size: u32, overflows: bool },
    /// The first byte of the area for prints.
    Prints,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CellHome {
    Bound(u32),
    Shared { bytes: u32 },
    DynamicShared,
    Local { bytes: u32 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CellArray {
    pub home: CellHome,
    /// `U32`, `U64`, or `F32` for the device's own atomic addition.
    pub cell: Type,
    pub atomic: bool,
    /// Whether its cells are the components of vectors; see [`super::vector`].
    pub has_vectors: bool,
    pub written: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum MemoryPlacement {
    Unused,
    /// Among the argument words, from this one.
    Value {
        word: u32,
    },
    /// In a pool, as the argument words from this one say.
    Buffer {
        pool: Option<usize>,
        word: u32,
    },
    /// In a pool, from this byte.
    Fixed {
        pool: usize,
        byte: u32,
    },
}

/// How a module uses a memory.
#[derive(Clone, Copy, Default)]
struct MemoryAccesses {
    /// The sizes of its accesses, or-ed together.
    sizes: u32,
    atomic_sizes: u32,
    written: bool,
    narrow_stores: bool,
    varying_index: bool,
    adds: bool,
    /// Whether some access is not one that an atomic `f32` has.
    needs_integers: bool,
    fills_vectors: bool,
}

type AccessesByMemory = SecondaryMap<MemoryId, MemoryAccesses>;

/// All that the shader and the host must agree on.
#[derive(Default)]
pub struct Interface {
    pub bindings: Vec<Binding>,
    pub sources: Vec<WordSource>,
    pub argument_words: u32,
    pub tables: Vec<u8>,
    /// Static shared memory, with what the shader itself takes.
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub(super) pools: Vec<CellArray>,
    pub(super) places: PrimaryMap<MemoryId, MemoryPlacement>,
    pub(super) prints_word: u32,
    /// Whether a barrier must order accesses to buffers too.
    pub(super) writes_buffers: bool,
    pub(super) has_fence: bool,
    pub(super) has_votes: bool,
}

/// Shared memory for the votes that keep a block together in a loop with a barrier.
pub(super) const VOTE_BYTES: u32 = 16;

impl MemoryAccesses {
    fn note(&mut self, function: &Function, value: Value, index: Value) {
        let op = function.op(value);
        let ty = function.ty(if let Op::Store(_, stored) = op { stored } else { value });
        let atomic = matches!(op, Op::Atomic(..) | Op::CompareExchange(..));
        let for_floats = !atomic || matches!(op, Op::Atomic(Atomic::Add | Atomic::Swap, ..));
        self.merge(Self {
            sizes: ty.size(),
            atomic_sizes: if atomic { ty.size() } else { 0 },
            written: !matches!(op, Op::Load(_)),
            narrow_stores: matches!(op, Op::Store(..)) && ty.size() < 4,
            varying_index: function.constant(index).is_none(),
            adds: matches!(op, Op::Atomic(Atomic::Add, ..)),
            needs_integers: ty != Type::F32 || !for_floats,
            fills_vectors: false,
        });
    }

    fn merge(&mut self, other: Self) {
        self.sizes |= other.sizes;
        self.atomic_sizes |= other.atomic_sizes;
        self.written |= other.written;
        self.narrow_stores |= other.narrow_stores;
        self.varying_index |= other.varying_index;
        self.adds |= other.adds;
        self.needs_integers |= other.needs_integers;
        self.fills_vectors |= other.fills_vectors;
    }

    fn pool(self, home: CellHome, target: &Abilities) -> CellArray {
        let wide = if self.atomic_sizes & 8 != 0 { target.atomics_64 } else { self.sizes == 8 };
        let float =
            self.adds && !self.needs_integers && target.atomic_add_f32 && matches!(home, CellHome::Bound(_));
        let cell = if wide {
            Type::U64
        } else if float {
            Type::F32
        } else {
            Type::U32
        };
        // Threads that store parts of one cell must not undo each other's stores.
        let atomic = self.atomic_sizes != 0 || self.narrow_stores && !matches!(home, CellHome::Local { .. });
        // Only SPIR-V promises that a store of one component leaves the others alone.
        let may_have_vectors = !self.written || target.language == ShaderLanguage::Spirv;
        let has_vectors =
            self.fills_vectors && may_have_vectors && !atomic && !matches!(home, CellHome::Local { .. });
        CellArray { home, cell, atomic, has_vectors, written: self.written }
    }
}

impl Interface {
    pub(super) fn of(module: &Module, target: &Abilities) -> Result<Self> {
        let mut usage = AccessesByMemory::new();
        let (mut faults, mut prints, mut has_fence) = (false, false, false);
        for function in &module.functions {
            for value in function.values() {
                let op = function.op(value);
                op.address().inspect(|at| usage[at.memory].note(function, value, at.index));
                faults |= matches!(op, Op::Check { .. } | Op::StopIfFaulted);
                prints |= matches!(op, Op::Print(..));
                has_fence |= op == Op::Fence;
            }
            Vectors::of(module, function)
                .memories(function)
                .for_each(|memory| usage[memory].fills_vectors = true);
        }
        let has_votes = Flow::of(module, module.entry()).has_votes(module.entry());
        let places = module.memory_ids().map(|_| MemoryPlacement::Unused).collect();
        let mut interface = Self { places, has_fence, has_votes, ..Self::default() };
        interface.place_own_memories(module, &usage, target)?;
        interface.bindings.extend(faults.then_some(Binding::Records));
        interface.bindings.extend(prints.then_some(Binding::Prints));
        interface.place_arguments(module, &usage, target);
        Ok(interface)
    }

    pub fn binding(&self, wanted: Binding) -> Option<usize> {
        self.bindings.iter().position(|&binding| binding == wanted)
    }

    pub(super) fn has_vectors(&self, memory: MemoryId) -> bool {
        match self.places[memory] {
            MemoryPlacement::Fixed { pool, .. } | MemoryPlacement::Buffer { pool: Some(pool), .. } => {
                self.pools[pool].has_vectors
            }
            _ => false,
        }
    }

    pub fn has_dynamic_shared(&self) -> bool {
        self.pools.iter().any(|pool| pool.home == CellHome::DynamicShared)
    }

    pub fn immediate_words(&self) -> u32 {
        Header::WORDS + if self.binding(Binding::Arguments).is_some() { 0 } else { self.argument_words }
    }

    fn add_pool(&mut self, usage: MemoryAccesses, home: CellHome, target: &Abilities) -> usize {
        self.pools.push(usage.pool(home, target));
        self.pools.len() - 1
    }

    fn bind(&mut self, binding: Binding, usage: MemoryAccesses, target: &Abilities) -> usize {
        self.bindings.push(binding);
        self.add_pool(usage, CellHome::Bound(self.bindings.len() as u32 - 1), target)
    }

    fn place_own_memories(
        &mut self,
        module: &Module,
        usage: &AccessesByMemory,
        target: &Abilities,
    ) -> Result<()> {
        let used = || {
            module.memory_ids().map(|id| (id, &module[id], usage[id])).filter(|(.., usage)| usage.sizes != 0)
        };
        let mut of_tables = MemoryAccesses::default();
        used()
            .filter(|(_, memory, _)| matches!(memory.space, Space::Table(_)))
            .for_each(|(.., usage)| of_tables.merge(usage));
        let tables = if of_tables.sizes == 0 { 0 } else { self.bind(Binding::Tables, of_tables, target) };
        let mut shared = if self.has_votes { VOTE_BYTES.into() } else { 0u64 };
        let mut local = 0u64;
        for (id, memory, usage) in used() {
            let bytes = |length: u32| {
                (u64::from(length) * u64::from(memory.element_size)).max(1).next_multiple_of(16)
            };
            let home = match &memory.space {
                Space::Table(contents) => {
                    self.places[id] = MemoryPlacement::Fixed { pool: tables, byte: self.tables.len() as u32 };
                    self.tables.extend_from_slice(contents);
                    self.tables.resize(self.tables.len().max(1).next_multiple_of(16), 0);
                    continue;
                }
                &Space::Shared { length } => {
                    shared = shared.saturating_add(bytes(length));
                    CellHome::Shared { bytes: bytes(length) as u32 }
                }
                &Space::Local { length } => {
                    local = local.saturating_add(bytes(length));
                    CellHome::Local { bytes: bytes(length) as u32 }
                }
                Space::DynamicShared => CellHome::DynamicShared,
                Space::Argument | Space::Buffer { .. } => continue,
            };
            self.places[id] = MemoryPlacement::Fixed { pool: self.add_pool(usage, home, target), byte: 0 };
        }
        let within = |needed: u64, limit: u32, owner: &str, space: &str| match u32::try_from(needed) {
            Ok(needed) if needed <= limit => Ok(needed),
            _ => Err(Error::Limit(format!(
                "{owner} needs {needed} bytes ({} KiB) of {space} memory, and the limit is {limit}",
                needed.div_ceil(1024)
            ))),
        };
        self.shared_bytes = within(shared, target.shared_bytes, "a block", "shared")?;
        self.local_bytes = within(local, crate::LOCAL_BYTES, "a thread", "local")?;
        Ok(())
    }

    fn place_arguments(&mut self, module: &Module, usage: &AccessesByMemory, target: &Abilities) {
        let parameters = ParameterLayout::of(module).parameters;
        let (mut buffers, mut indexes_a_value) = (Vec::new(), false);
        for (&memory, &parameter) in module.arguments.iter().zip(&parameters) {
            let (usage, word, element_size) =
                (usage[memory], self.argument_words, module[memory].element_size);
            if module[memory].space != Space::Argument {
                self.places[memory] = MemoryPlacement::Buffer { pool: None, word };
                buffers.extend((usage.sizes != 0).then_some((memory, parameter, self.sources.len())));
                self.writes_buffers |= usage.written;
                self.sources.push(WordSource::Buffer { parameter, element_size, overflows: false });
                self.argument_words += 2 + u32::from(element_size == 0);
            } else if usage.sizes != 0 {
                self.places[memory] = MemoryPlacement::Value { word };
                self.sources.push(WordSource::Value(parameter));
                self.argument_words += element_size.div_ceil(4);
                indexes_a_value |= usage.varying_index;
            }
        }
        if self.binding(Binding::Prints).is_some() {
            self.prints_word = self.argument_words;
            self.sources.push(WordSource::Prints);
            self.argument_words += 1;
        }
        // Vulkan lets a shader index immediate data only if all threads use one index.
        if indexes_a_value || 4 * (Header::WORDS + self.argument_words) > target.immediate_bytes {
            self.bindings.push(Binding::Arguments);
        }
        self.bind_buffers(&buffers, usage, target);
    }

    /// Each buffer comes with its position among the sources.
    fn bind_buffers(
        &mut self,
        buffers: &[(MemoryId, Parameter, usize)],
        usage: &AccessesByMemory,
        target: &Abilities,
    ) {
        let free = target.bindings as usize - self.bindings.len();
        let (bound, rest) = buffers.split_at(if buffers.len() <= free { buffers.len() } else { free - 1 });
        let mut pools: Vec<_> = bound
            .iter()
            .map(|&(memory, parameter, _)| self.bind(Binding::Buffer(parameter), usage[memory], target))
            .collect();
        if !rest.is_empty() {
            let mut together = MemoryAccesses::default();
            for &(memory, _, source) in rest {
                together.merge(usage[memory]);
                if let WordSource::Buffer { overflows, .. } = &mut self.sources[source] {
                    *overflows = true;
                }
            }
            pools.resize(buffers.len(), self.bind(Binding::Overflow, together, target));
        }
        for (&(memory, ..), index) in buffers.iter().zip(pools) {
            if let MemoryPlacement::Buffer { pool, .. } = &mut self.places[memory] {
                *pool = Some(index);
            }
        }
    }
}
