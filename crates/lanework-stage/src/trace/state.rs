//! What a trace keeps for the layers above it.

use std::any::TypeId;
use std::panic::Location;
use std::rc::Rc;

use lanework_ir::FunctionId;
use lanework_record::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// A place in the user's source.
pub(crate) type SourceLine = &'static Location<'static>;

/// A closure whose paths are being explored, depth first.
pub(crate) struct Fork {
    /// The conditions on the current path, and the way taken at each.
    pub path: Vec<(Node, bool)>,
    /// How many of them this run has met.
    pub met: usize,
    /// Whether each condition opens an `If`.
    pub guarded: bool,
    pub source: SourceLine,
}

/// For each argument evaluated so far: its position, and its real scalars if a stand-in was passed.
pub(crate) type PassedArguments = Vec<(usize, Option<Vec<Node>>)>;

/// What a call knows of the type whose function it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReceiverKind {
    /// Only its traits, so the host calls one of theirs too.
    #[default]
    Opaque,
    /// It is the host's own type, with all of its methods.
    AsWritten,
    /// It stands for a number, and has the methods of that which Lanework gave it.
    Number,
    /// It stands for a struct or an enum of the user's, and has only the methods that are marked.
    Separate,
    /// The call only asks a marked `impl` which methods it has.
    Surveyed,
}

/// Scalars that every branch and loop carries, because code that it cannot see may change them.
#[derive(Default)]
pub(crate) struct CapturedCells {
    pub contents: Vec<Vec<Node>>,
    /// Those that are still in use.
    pub live: Vec<usize>,
}

/// A method call of staged code that is under way.
pub(crate) struct Handover {
    pub method: &'static str,
    pub receiver: &'static str,
    pub kind: ReceiverKind,
    /// Whether the host is known to call a method that the staged type lacks.
    pub is_hidden: bool,
    /// The staged functions that were running, so that nothing inside the callee is taken for it.
    pub depth: usize,
    pub arguments: usize,
    pub passed: PassedArguments,
    pub claimed: bool,
    pub result: Option<Vec<Node>>,
    /// The answer to a survey.
    pub methods: Option<&'static [&'static str]>,
}

/// What decides the code of a call.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct UnitKey {
    pub function: TypeId,
    /// The scalars in each argument, or the identity of a table.
    pub shapes: Vec<usize>,
    /// For each scalar, its value if the body is specialised on it.
    pub fixed: Vec<Option<Node>>,
    /// The derivatives around the call, for which a solve inside it records other code.
    pub order: usize,
}

/// A unit, and for each scalar that a call of it gives, the constant that it is, if it is no result.
pub(crate) struct TracedUnit {
    pub unit: FunctionId,
    pub outputs: Vec<Option<Node>>,
}

/// The bodies that a trace has made.
#[derive(Default)]
pub(crate) struct Units {
    pub traced: FxHashMap<UnitKey, Rc<TracedUnit>>,
    pub specialisations: FxHashMap<TypeId, usize>,
}

/// A file, a line and a column.
pub(crate) type Position = (&'static str, u32, u32);

pub(crate) fn position(source: SourceLine) -> Position {
    (source.file(), source.line(), source.column())
}

/// What one round of a loop records.
#[derive(Clone, Copy, Default)]
pub(crate) struct RoundCost {
    pub size: usize,
    /// Calls of math functions.
    pub math: usize,
}

/// What a trace knows, and finds out, about unrolling its loops.
#[derive(Default)]
pub(crate) struct LoopNotes {
    /// The rounds that the user wants together; and what of that the optimiser is told, should the loop be rolled.
    pub hints: FxHashMap<Position, u32>,
    pub site_hints: FxHashMap<Position, u32>,
    /// The loops that made much code when they were unrolled; and those of an earlier trace, which this one rolls.
    pub large: FxHashMap<Position, RoundCost>,
    pub rolled: FxHashMap<Position, RoundCost>,
    pub must_unroll: FxHashSet<Position>,
    /// The lines and columns at which an earlier trace indexed a variable at run time.
    pub indexed: FxHashSet<(u32, u32)>,
    pub host_calls: usize,
}
