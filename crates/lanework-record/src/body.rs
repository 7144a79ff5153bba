//! One function under construction: the entry, or a unit.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use lanework_ir::{Builder, MAX_CALL_DEPTH, SiteId, Type, Value};
use lanework_plan::MAX_OPERATIONS;
use rustc_hash::FxHashMap;

use crate::amendments::Amendments;
use crate::error::{Error, Result};
use crate::node::Node;

/// What an open closure has taken from around it.
pub(crate) struct Captures {
    pub nodes: Vec<Node>,
    pub positions: FxHashMap<Node, u32>,
    /// The memories before this one are not its own.
    pub first_memory: usize,
}

pub(crate) struct OpenFunction {
    pub code: Builder,
    /// A number that no other body has.
    pub serial: u32,
    /// Outermost first.
    pub open: Vec<UnendedRegion>,
    /// The instructions of arms that are closed, in order.
    closed: Vec<Range<usize>>,
    pub calls: Calls,
    /// Only a closure has any.
    pub captures: Option<Captures>,
    /// In order, and apart from each other.
    pub stretches: Vec<CallStretch>,
    /// A function has these or stretches, whose positions they would move.
    pub amendments: Amendments,
}

pub(crate) struct UnendedRegion {
    pub opener: Value,
    pub awaits_else: bool,
    /// The count of rounds, in a loop that keeps one.
    pub round: Option<Node>,
    /// For each result: its type, and its value if every exit so far agrees. `None` before the first exit.
    pub results: Option<Vec<(Type, Option<Node>)>>,
    /// The exits whose results are not known yet.
    pub open_exits: Vec<Value>,
}

/// Instructions that become a call when the function ends.
#[derive(Clone)]
pub(crate) struct CallStretch {
    pub name: String,
    pub site: SiteId,
    pub range: Range<usize>,
    pub inner: Vec<CallStretch>,
    /// The longest chain of stretches, from this one inwards.
    pub depth: usize,
}

impl OpenFunction {
    pub fn new(name: &str, params: &[Type]) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        Self {
            code: Builder::new(name, params),
            serial: SERIAL.fetch_add(1, Ordering::Relaxed).max(1),
            open: Vec::new(),
            closed: Vec::new(),
            calls: Calls::default(),
            captures: None,
            stretches: Vec::new(),
            amendments: Amendments::default(),
        }
    }

    /// The node that stands for an instruction.
    #[inline]
    pub fn node(&self, value: Value) -> Node {
        let function = self.code.function();
        match function.constant(value) {
            Some(constant) => Node::Constant(constant),
            None => Node::Computed { function: self.serial, value, ty: function.ty(value) },
        }
    }

    pub fn nodes(&self, values: impl IntoIterator<Item = Value>) -> Vec<Node> {
        values.into_iter().map(|value| self.node(value)).collect()
    }

    #[inline]
    pub fn is_in_scope(&self, value: Value) -> bool {
        let after = self.closed.partition_point(|arm| arm.end <= value.index());
        self.closed.get(after).is_none_or(|arm| value.index() < arm.start)
    }

    /// Puts all that was computed since `opener` out of scope.
    pub fn close_arm(&mut self, opener: Value) {
        self.closed.truncate(self.closed.partition_point(|arm| arm.start < opener.index()));
        self.closed.push(opener.index()..self.code.function().len());
    }
}

/// The calls that start in one function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calls {
    /// The longest chain of them.
    pub depth: usize,
    /// How many there are once all are inlined.
    count: u64,
    /// A call of a function that was a [`CallStretch`] is not counted: it stands for operations, which are.
    pub was_stretch: bool,
}

impl Calls {
    /// With one more.
    pub fn with(self, callee: Self) -> Self {
        let count = self.count.saturating_add(callee.count).saturating_add((!callee.was_stretch).into());
        Self { depth: self.depth.max(callee.depth + 1), count, ..self }
    }

    /// `name` is the last unit. The planner counts only operations, and a unit need not have any of its own.
    pub fn within_limits(self, name: &str) -> Result<Self> {
        within_call_depth(self.depth, name)?;
        if self.count <= MAX_OPERATIONS {
            return Ok(self);
        }
        Err(Error::Limit(format!(
            "the function is too large: with `{name}` it has over {MAX_OPERATIONS} calls of units"
        )))
    }
}

pub(crate) fn within_call_depth(depth: usize, name: &str) -> Result<()> {
    // A planned kernel may add a call of its own.
    if depth < MAX_CALL_DEPTH {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "`{name}` is nested in units {MAX_CALL_DEPTH} deep; the limit is {}",
        depth - 1
    )))
}
