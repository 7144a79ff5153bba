//! Iterators and their adapters, over items of any type. Nothing here is generic, so it is compiled only once.

use std::any::Any;

use lanework_ir::Binary;

use super::walk::{Adapted, Chained, Gate, Nested, Walkable};
use crate::stage::captured::Cell;
use crate::stage::rounds::Cursor;
use crate::trace::{Node, fail, keep, keep_owned};
use crate::value::{Compares, Val};

pub(super) type Item = Box<dyn Any>;

/// What an adapter makes of an item, unless it has jumped.
pub(super) type Step<'a> = &'a dyn Fn(Item, &mut Gate) -> Option<Item>;

#[derive(Clone, Copy)]
pub(super) enum ItemSource<'a> {
    Listed(Listed<'a>),
    Walked(&'a dyn Walkable),
}

/// So many items, each made from its position.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub length: Val<usize>,
    pub at: &'a dyn Fn(Val<usize>) -> Item,
    /// What a loop counts, if not positions.
    pub counter: Option<Counter<'a>>,
    /// Whether making an item may change something, so that none may be passed over.
    has_effects: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Counter<'a> {
    /// The counter of a loop that starts at some position.
    pub cursor: &'a dyn Fn(usize) -> Cursor,
    /// The item where that stands.
    pub at: &'a dyn Fn(Node) -> Item,
}

impl<'a> Listed<'a> {
    /// So many other items that are made of these.
    fn relisted(self, length: Val<usize>, at: impl Fn(Val<usize>) -> Item + 'a) -> ItemSource<'a> {
        ItemSource::Listed(Self { length, at: keep(at), counter: None, ..self })
    }

    pub fn without_first(self, count: Val<usize>) -> ItemSource<'a> {
        self.relisted(self.length.saturating_sub(count), move |position| (self.at)(position + count))
    }
}

/// The number of items that an adapter has seen before this one.
fn count_one(gate: &mut Gate) -> Val<usize> {
    gate.remember(|seen: &mut Val<usize>| std::mem::replace(seen, *seen + 1))
}

impl<'a> ItemSource<'a> {
    pub fn listed(length: Val<usize>, at: &'a dyn Fn(Val<usize>) -> Item) -> Self {
        Self::Listed(Listed { length, at, counter: None, has_effects: false })
    }

    pub fn counted(mut self, cursor: &'a dyn Fn(usize) -> Cursor, at: &'a dyn Fn(Node) -> Item) -> Self {
        if let Self::Listed(listed) = &mut self {
            listed.counter = Some(Counter { cursor, at });
        }
        self
    }

    pub fn walked(walked: impl Walkable + 'a) -> Self {
        Self::Walked(keep(walked))
    }

    fn adapter(self, memory: Vec<Node>, step: Step<'a>) -> Adapted<'a> {
        Adapted { source: self, step, has_jumps: true, memory: keep_owned(memory), goes_on: None }
    }

    /// An adapter that may skip an item or stop the loop, and starts by remembering `memory`.
    pub fn adapted(self, memory: Vec<Node>, step: Step<'a>) -> Self {
        Self::walked(self.adapter(memory, step))
    }

    /// One that remembers the position of its item.
    fn positioned(self, step: impl Fn(Val<usize>, Item, &mut Gate) -> Option<Item> + 'a) -> Adapted<'a> {
        self.adapter(
            vec![Node::of(0usize)],
            keep(move |item, gate: &mut Gate| step(count_one(gate), item, gate)),
        )
    }

    /// The items at some positions.
    fn keeping(self, is_kept: impl Fn(Val<usize>) -> Val<bool> + 'a) -> Self {
        Self::walked(
            self.positioned(move |position, item, gate| gate.skip_unless(is_kept(position)).map(|()| item)),
        )
    }

    pub fn without_taken(self, taken: Val<usize>) -> Self {
        match self {
            _ if taken.constant() == Some(0) => self,
            Self::Listed(listed) => listed.without_first(taken),
            Self::Walked(_) if Cell::any_is_live() => fail(
                "device code cannot resume this iterator, whose closures may change something; use one `for` loop",
            ),
            Self::Walked(_) => self.skipping(taken),
        }
    }

    pub fn mapped(self, function: &'a dyn Fn(Item) -> Item) -> Self {
        let Self::Listed(listed) = self else {
            let step = keep(move |item, _: &mut Gate| Some(function(item)));
            return Self::walked(Adapted { has_jumps: false, ..self.adapter(Vec::new(), step) });
        };
        let counter = listed.counter.map(|Counter { cursor, at }| Counter {
            cursor,
            at: keep(move |position| function(at(position))),
        });
        let at = keep(move |position| function((listed.at)(position)));
        Self::Listed(Listed { length: listed.length, at, counter, has_effects: Cell::any_is_live() })
    }

    pub fn reversed(self) -> Self {
        match self {
            Self::Listed(listed) => {
                listed.relisted(listed.length, move |position| (listed.at)(listed.length - 1 - position))
            }
            Self::Walked(walked) => walked.reversed(),
        }
    }

    pub fn numbered(self, pair: impl Fn(Val<usize>, Item) -> Item + 'a) -> Self {
        self.numbered_by(keep(pair))
    }

    fn numbered_by(self, pair: &'a dyn Fn(Val<usize>, Item) -> Item) -> Self {
        if let Self::Listed(listed) = self {
            return listed.relisted(listed.length, move |position| pair(position, (listed.at)(position)));
        }
        Self::walked(Adapted {
            has_jumps: false,
            ..self.positioned(move |position, item, _| Some(pair(position, item)))
        })
    }

    pub fn skipping(self, count: Val<usize>) -> Self {
        let Self::Listed(listed) = self else { return self.keeping(move |position| count.at_most(position)) };
        // Rust makes the items that it skips.
        if listed.has_effects {
            self.first(count).count();
        }
        listed.without_first(count)
    }

    pub fn first(self, count: Val<usize>) -> Self {
        if let Self::Listed(listed) = self {
            return listed.relisted(listed.length.min(count), listed.at);
        }
        let goes_on = keep(move |gate: &mut Gate| gate.remember(|seen: &mut Val<usize>| seen.below(count)));
        let first =
            Self::walked(Adapted { goes_on: Some(goes_on), ..self.positioned(|_, item, _| Some(item)) });
        // With no item to take, Rust does not even look at the first.
        let once = Self::listed(1.into(), &|_| Box::new(()));
        let step =
            keep(move |item, gate: &mut Gate| gate.skip_unless(count.differs(0.into())).map(|()| item));
        once.adapted(Vec::new(), step).nested(keep(move |_| first))
    }

    #[track_caller]
    pub fn stepping(self, step: Val<usize>) -> Self {
        step.differs(0.into()).or_panic("`step_by` needs a step above 0");
        // The step is checked, and an unchecked division costs nothing when it is not used.
        let Self::Listed(listed @ Listed { has_effects: false, length, .. }) = self else {
            return self.keeping(move |position| position.binary(Binary::Rem, step).equals(0.into()));
        };
        let length = length.equals(0.into()).choose(0.into(), (length - 1).binary(Binary::Div, step) + 1);
        let cursor = move |first: usize| {
            let inner = listed.cursor(first * step.constant().unwrap_or(0));
            let is_single = inner.step.constant() == Some(1);
            Cursor { step: if is_single { step } else { inner.step.saturating_mul(step) }, ..inner }
        };
        let items = listed.relisted(length, move |position| (listed.at)(position * step));
        items.counted(keep(cursor), keep(move |position| listed.at_cursor(position)))
    }

    #[track_caller]
    pub fn zipped(self, other: Self, pair: fn(Item, Item) -> Item) -> Self {
        match (self, other) {
            (Self::Listed(first), Self::Listed(second)) => {
                let both = Listed { has_effects: first.has_effects || second.has_effects, ..first };
                both.relisted(first.length.min(second.length), move |at| {
                    pair((first.at)(at), (second.at)(at))
                })
            }
            (_, Self::Listed(second)) => Self::walked(self.positioned(move |position, item, gate| {
                gate.stop_unless(position.below(second.length)).map(|()| pair(item, (second.at)(position)))
            })),
            (Self::Listed(first), _) => {
                other.first(first.length).numbered(move |position, item| pair((first.at)(position), item))
            }
            _ => fail("device code cannot `zip` two iterators that both filter or chain; `zip` them first"),
        }
    }

    #[track_caller]
    pub fn cycled(self) -> Self {
        let Self::Listed(listed) = self else {
            fail("device code cannot `cycle` an iterator that filters or chains; `cycle` it first")
        };
        let length = listed.length.equals(0.into()).choose(0.into(), usize::MAX.into());
        listed.relisted(length, move |position| (listed.at)(position.binary(Binary::Rem, listed.length)))
    }

    pub fn chained(self, other: Self) -> Self {
        Self::walked(Chained(self, other))
    }

    pub fn nested(self, inner: &'a dyn Fn(Item) -> Self) -> Self {
        Self::walked(Nested(self, inner))
    }

    pub fn may_have_effects(self) -> bool {
        if let Self::Listed(listed) = self { listed.has_effects } else { Cell::any_is_live() }
    }

    /// The number of items, if it takes no loop to know that.
    pub fn known_length(self) -> Option<Val<usize>> {
        let Self::Listed(listed) = self else { return None };
        Some(listed.length)
    }

    #[track_caller]
    pub fn count(self) -> Val<usize> {
        if let Self::Listed(Listed { has_effects: false, length, .. }) = self {
            return length;
        }
        let (mut rounds, mut count) = (self.walk(false), Val::from(0usize));
        while rounds.next(&mut [&mut count]).is_some() {
            count += 1;
            rounds.proceed(&mut [&mut count]);
        }
        rounds.end(&mut [&mut count]);
        count
    }
}
