//! The loops that iterators become.

use super::source::{Item, ItemSource, Listed, Step};
use crate::stage::captured::Cell;
use crate::stage::flow::{Scope, abandon_arm, jump_if};
use crate::stage::rounds::{Cursor, Round, Rounds};
use crate::stage::storage::{ScalarStorage, State};
use crate::trace::{Node, fail, keep, with};
use crate::value::{Held, Val, assemble, leaves};

/// The ways out of a round of a loop that is being recorded.
pub(super) trait Jumps {
    /// `continue`, or the end of the body.
    #[track_caller]
    fn proceed(&mut self, state: State);

    /// `break`.
    #[track_caller]
    fn leave(&mut self, state: State);
}

/// A loop that is being recorded.
pub(super) trait ItemLoop: Jumps {
    /// The item to trace the body with, while there is one.
    #[track_caller]
    fn next(&mut self, state: State) -> Option<Item>;

    /// Closes it, and tells whether any thread gets past it.
    #[track_caller]
    fn end(self: Box<Self>, state: State) -> Option<()>;
}

/// An iterator whose items have no known positions.
pub(super) trait Walkable {
    /// Starts a loop whose body has a `break` or a `continue` if `has_jumps`.
    fn walk(&self, has_jumps: bool) -> Box<dyn ItemLoop + '_>;

    /// The same items from the back.
    fn reversed(&self) -> ItemSource<'_>;
}

impl<'a> ItemSource<'a> {
    pub fn walk(self, has_jumps: bool) -> Box<dyn ItemLoop + 'a> {
        match self {
            ItemSource::Listed(listed) => Box::new(ByPosition(listed, Rounds::begin(has_jumps))),
            ItemSource::Walked(walked) => walked.walk(has_jumps),
        }
    }
}

impl Listed<'_> {
    /// The counter of a loop that starts at position `first`.
    pub fn cursor(&self, first: usize) -> Cursor {
        let of_positions = || Cursor { position: Node::of(first), end: self.length.0, step: 1.into() };
        self.counter.map_or_else(of_positions, |counter| (counter.cursor)(first))
    }

    /// The item where a [`cursor`](Self::cursor) stands.
    pub fn at_cursor(&self, position: Node) -> Item {
        self.counter.map_or_else(|| (self.at)(Val::new(position)), |counter| (counter.at)(position))
    }
}

struct ByPosition<'a>(Listed<'a>, Rounds);

impl Jumps for ByPosition<'_> {
    fn proceed(&mut self, state: State) {
        self.1.proceed(state);
    }

    fn leave(&mut self, state: State) {
        self.1.leave(state);
    }
}

impl ItemLoop for ByPosition<'_> {
    fn next(&mut self, state: State) -> Option<Item> {
        let listed = self.0;
        Some(match self.1.next(state, &|| listed.length, &|first| listed.cursor(first))? {
            Round::Unrolled(number) => (listed.at)(number.into()),
            Round::Rolled(position) => listed.at_cursor(position),
        })
    }

    fn end(self: Box<Self>, state: State) -> Option<()> {
        self.1.end(state)
    }
}

/// What an adapter may do between its source's item and the loop's body. A jump that every thread takes is `None`.
pub(super) struct Gate<'a, 'b, 'c> {
    jumps: &'a mut dyn Jumps,
    state: State<'b, 'c>,
    memory: Option<Cell>,
}

impl Gate<'_, '_, '_> {
    pub fn skip_unless(&mut self, holds: Val<bool>) -> Option<()> {
        jump_if(!holds, || self.jumps.proceed(self.state)).then_some(())
    }

    pub fn stop_unless(&mut self, holds: Val<bool>) -> Option<()> {
        jump_if(!holds, || self.jumps.leave(self.state)).then_some(())
    }

    /// Changes what the adapter remembers from round to round.
    pub fn remember<Memory: Held, R>(&mut self, change: impl FnOnce(&mut Memory) -> R) -> R {
        let mut cell = self.memory.expect("the adapter has a memory");
        let mut memory = assemble(cell.read());
        let result = change(&mut memory);
        cell.write_held(0, &leaves(memory));
        result
    }
}

/// An adapter that makes at most one item of each of its source's.
pub(super) struct Adapted<'a> {
    pub source: ItemSource<'a>,
    pub step: Step<'a>,
    pub has_jumps: bool,
    /// What it remembers at first.
    pub memory: &'a [Node],
    /// Whether there is another round, for an adapter that must not look at the item after its last.
    pub goes_on: Option<GoesOn<'a>>,
}

type GoesOn<'a> = &'a dyn Fn(&mut Gate) -> Val<bool>;

impl Walkable for Adapted<'_> {
    fn walk(&self, has_jumps: bool) -> Box<dyn ItemLoop + '_> {
        let memory = (!self.memory.is_empty()).then(|| Cell::new(self.memory.to_vec()));
        Box::new(AdaptedWalk { adapter: self, source: self.source.walk(has_jumps || self.has_jumps), memory })
    }

    fn reversed(&self) -> ItemSource<'_> {
        // Rust reverses no adapter that stops early, so only a memory depends on the direction.
        if !self.memory.is_empty() {
            fail(
                "device code cannot reverse this iterator; put `rev` before `enumerate`, `zip`, `skip` or `take`",
            );
        }
        ItemSource::walked(Adapted { source: self.source.reversed(), ..*self })
    }
}

struct AdaptedWalk<'a> {
    adapter: &'a Adapted<'a>,
    source: Box<dyn ItemLoop + 'a>,
    memory: Option<Cell>,
}

impl Jumps for AdaptedWalk<'_> {
    fn proceed(&mut self, state: State) {
        let mut gate = Gate { jumps: &mut *self.source, state, memory: self.memory };
        let goes_on = self.adapter.goes_on.map_or(true.into(), |goes_on| goes_on(&mut gate));
        if gate.stop_unless(goes_on).is_some() {
            self.source.proceed(state);
        }
    }

    fn leave(&mut self, state: State) {
        self.source.leave(state);
    }
}

impl ItemLoop for AdaptedWalk<'_> {
    fn next(&mut self, state: State) -> Option<Item> {
        loop {
            let item = self.source.next(state)?;
            let mut gate = Gate { jumps: &mut *self.source, state, memory: self.memory };
            if let Some(item) = (self.adapter.step)(item, &mut gate) {
                return Some(item);
            }
        }
    }

    fn end(self: Box<Self>, state: State) -> Option<()> {
        let reached = self.source.end(state);
        self.memory.inspect(|cell| cell.close());
        reached
    }
}

/// A loop inside a loop.
pub(super) struct Nested<'a>(pub ItemSource<'a>, pub &'a dyn Fn(Item) -> ItemSource<'a>);

impl Walkable for Nested<'_> {
    fn walk(&self, has_jumps: bool) -> Box<dyn ItemLoop + '_> {
        Box::new(NestedWalk {
            outer: self.0.walk(has_jumps),
            inner_of: keep(|item| (self.1)(item)),
            inner: None,
            has_jumps,
        })
    }

    fn reversed(&self) -> ItemSource<'_> {
        ItemSource::walked(Nested(self.0.reversed(), keep(|item| (self.1)(item).reversed())))
    }
}

struct NestedWalk<'a> {
    outer: Box<dyn ItemLoop + 'a>,
    inner_of: &'a dyn Fn(Item) -> ItemSource<'a>,
    inner: Option<Box<dyn ItemLoop + 'a>>,
    has_jumps: bool,
}

impl Jumps for NestedWalk<'_> {
    fn proceed(&mut self, state: State) {
        self.inner.as_mut().expect("the body stands in the inner loop").proceed(state);
    }

    fn leave(&mut self, state: State) {
        self.outer.leave(state);
    }
}

impl ItemLoop for NestedWalk<'_> {
    fn next(&mut self, state: State) -> Option<Item> {
        loop {
            if let Some(item) = self.inner.as_mut().and_then(|inner| inner.next(state)) {
                return Some(item);
            }
            match self.inner.take().map(|inner| inner.end(state)) {
                Some(Some(())) => self.outer.proceed(state),
                Some(None) => abandon_arm(),
                None => {}
            }
            self.inner = Some((self.inner_of)(self.outer.next(state)?).walk(self.has_jumps));
        }
    }

    fn end(self: Box<Self>, state: State) -> Option<()> {
        self.outer.end(state)
    }
}

/// A loop after a loop. The body is traced for each.
pub(super) struct Chained<'a>(pub ItemSource<'a>, pub ItemSource<'a>);

impl Walkable for Chained<'_> {
    fn walk(&self, has_jumps: bool) -> Box<dyn ItemLoop + '_> {
        let exit = has_jumps.then(Scope::begin);
        Box::new(ChainedWalk { exit, current: Some(self.0.walk(has_jumps)), second: Some(self.1) })
    }

    fn reversed(&self) -> ItemSource<'_> {
        ItemSource::walked(Chained(self.1.reversed(), self.0.reversed()))
    }
}

struct ChainedWalk<'a> {
    exit: Option<Scope<()>>,
    current: Option<Box<dyn ItemLoop + 'a>>,
    second: Option<ItemSource<'a>>,
}

impl Jumps for ChainedWalk<'_> {
    fn proceed(&mut self, state: State) {
        self.current.as_mut().expect("the body stands in one of the loops").proceed(state);
    }

    fn leave(&mut self, state: State) {
        self.exit.as_mut().expect("a loop with a `break` has an exit").leave((), state);
    }
}

impl ItemLoop for ChainedWalk<'_> {
    fn next(&mut self, state: State) -> Option<Item> {
        loop {
            if let Some(item) = self.current.as_mut()?.next(state) {
                return Some(item);
            }
            match self.current.take()?.end(state) {
                Some(()) => self.current = self.second.take().map(|second| second.walk(self.exit.is_some())),
                None => abandon_arm(),
            }
        }
    }

    fn end(self: Box<Self>, state: State) -> Option<()> {
        let is_reached = with(|trace| !trace.recorder.has_left());
        let Some(mut exit) = self.exit else { return is_reached.then_some(()) };
        if is_reached {
            exit.leave((), state);
        }
        exit.end(state)
    }
}
