//! A module: one entry function and all that it refers to.

use std::borrow::Cow;

use crate::{CheckId, FormatId, Function, FunctionId, Memory, MemoryId, Op, SiteId, Type};

/// A kernel, or a function of one point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    /// The functions. One calls only those before it, and the last is the entry.
    pub functions: Vec<Function>,
    /// Every memory.
    pub memories: Vec<Memory>,
    /// The memories that a launch supplies, in the order of its arguments. Passes keep unused ones.
    pub arguments: Vec<MemoryId>,
    /// Source positions; the first is [`SiteId::UNKNOWN`].
    pub sites: Vec<Site>,
    /// What each check means.
    pub checks: Vec<Check>,
    /// What each print writes.
    pub formats: Vec<Format>,
    /// What passes may do to float arithmetic. Back ends always keep its exact meaning.
    pub float_mode: FloatMode,
    /// Whether passes may fuse a multiplication with an addition.
    pub fuse: bool,
    /// The block size of every launch, where it is known beforehand.
    pub block_size: Option<[u32; 3]>,
    /// How many blocks of that size a multiprocessor should hold at once. A back end limits registers to allow it.
    pub resident_blocks: Option<u32>,
    /// Whether caches should drop what it reads from buffers and writes to them before anything else.
    pub streams_buffers: bool,
}

/// The liberties that passes have with floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatMode {
    /// Every result is the one that Rust gives, NaN, infinities and signed zero included.
    Strict,
    /// What the source gives, up to rounding. Passes take those liberties that they prove cannot be seen.
    Faithful,
    /// Floats are taken to be finite real numbers, whose zeros have no sign. A two-sum stays exact.
    Algebra,
}

/// A place in the user's source, and the calls that led there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// The file.
    pub file: Cow<'static, str>,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The function that holds the line.
    pub function: Cow<'static, str>,
    /// The earlier site from which that function was called, once it is inlined.
    pub caller: Option<SiteId>,
    /// How many rounds of a loop that stands here should run together, where that is decided: 1 keeps it as it is.
    pub unroll: Option<u32>,
}

/// What the failure of an [`Op::Check`](crate::Op::Check) means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// What went wrong.
    pub kind: CheckKind,
    /// Where.
    pub site: SiteId,
}

/// The kinds of fault, and what the two details of each hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CheckKind {
    /// An index is not below a length. The details are the index and the length, and the condition is
    /// `index < length`.
    Index {
        /// The argument or variable.
        name: String,
    },
    /// A range does not fit a slice. The details are the bound at fault and the limit that it passed.
    Range {
        /// The argument or variable.
        name: String,
    },
    /// An integer was divided by zero.
    DivisionByZero,
    /// The least integer was divided by -1.
    DivisionOverflow,
    /// An `assert!` failed, or `panic!` or its like was reached. The details are the bits of the format's
    /// values, of which there are at most two.
    Panic(Format),
}

/// Text with values in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    /// The pieces, in order. Each `Value` piece takes the next value.
    pub pieces: Vec<FormatPiece>,
}

/// A part of a [`Format`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FormatPiece {
    /// Text as it stands.
    Text(String),
    /// A value, as Rust's `{:...}` shows it.
    Value {
        /// Its type.
        ty: Type,
        /// The formatting trait.
        style: NumberStyle,
        /// The flags, width and precision before the trait's letter, such as `>+8.3`.
        options: String,
    },
}

/// Rust's formatting traits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the trait of its name in `std::fmt`")]
pub enum NumberStyle {
    Display,
    Debug,
    LowerExp,
    UpperExp,
    LowerHex,
    UpperHex,
    Octal,
    Binary,
}

impl FloatMode {
    pub(crate) const ALL: [Self; 3] = [Self::Strict, Self::Faithful, Self::Algebra];

    pub(crate) const fn name(self) -> &'static str {
        ["strict", "faithful", "algebra"][self as usize]
    }
}

impl NumberStyle {
    /// Every style.
    pub const ALL: [Self; 8] = {
        use NumberStyle::*;
        [Display, Debug, LowerExp, UpperExp, LowerHex, UpperHex, Octal, Binary]
    };

    /// The name of the trait.
    pub const fn name(self) -> &'static str {
        ["Display", "Debug", "LowerExp", "UpperExp", "LowerHex", "UpperHex", "Octal", "Binary"][self as usize]
    }
}

impl Format {
    /// The types of its values, in order.
    pub fn value_types(&self) -> impl Iterator<Item = Type> + Clone {
        self.pieces.iter().filter_map(|piece| match piece {
            FormatPiece::Text(_) => None,
            FormatPiece::Value { ty, .. } => Some(*ty),
        })
    }
}

impl Default for Module {
    fn default() -> Self {
        Self {
            functions: Vec::new(),
            memories: Vec::new(),
            arguments: Vec::new(),
            sites: vec![Site::default()],
            checks: Vec::new(),
            formats: Vec::new(),
            float_mode: FloatMode::Strict,
            fuse: true,
            block_size: None,
            resident_blocks: None,
            streams_buffers: false,
        }
    }
}

impl Module {
    /// The function that a launch runs.
    pub fn entry(&self) -> &Function {
        self.functions.last().expect("a module has an entry function")
    }

    /// The last function, which a launch runs.
    pub fn entry_id(&self) -> FunctionId {
        self.function_ids().next_back().expect("a module has an entry function")
    }

    /// Every function, each after those that it calls.
    pub fn function_ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + ExactSizeIterator + use<> {
        (0..self.functions.len()).map(FunctionId::new)
    }

    /// Every function but the entry.
    pub fn callee_ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + ExactSizeIterator + use<> {
        (0..self.functions.len().saturating_sub(1)).map(FunctionId::new)
    }

    /// What each instruction of each function does.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.functions.iter().flat_map(Function::ops)
    }

    /// Every memory.
    pub fn memory_ids(&self) -> impl DoubleEndedIterator<Item = MemoryId> + ExactSizeIterator + use<> {
        (0..self.memories.len()).map(MemoryId::new)
    }
}

macro_rules! tables {
    ($($table:ident: $id:ident => $item:ident, $add:ident;)*) => {$(
        impl Module {
            #[doc = concat!("Appends to `", stringify!($table), "`.")]
            pub fn $add(&mut self, item: $item) -> $id {
                self.$table.push(item);
                $id::new(self.$table.len() - 1)
            }
        }

        impl std::ops::Index<$id> for Module {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Module {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

tables! {
    functions: FunctionId => Function, add_function;
    memories: MemoryId => Memory, add_memory;
    sites: SiteId => Site, add_site;
    checks: CheckId => Check, add_check;
    formats: FormatId => Format, add_format;
}
