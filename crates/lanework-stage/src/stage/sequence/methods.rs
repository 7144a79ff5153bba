//! The methods of iterators.

use super::source::{Item, ItemSource};
use super::totals::{self, Multiplied, Summed, Term};
use super::walk::Gate;
use super::{For, IntoSequence, Iter, erased, typed};
use crate::stage::flow::{Scope, abandon_arm, either, if_else, jump_if, or_blank};
use crate::stage::option::{Fallible, StagedOption, none, some};
use crate::stage::ordering::StagedOrdering;
use crate::stage::views::assigned;
use crate::trace::{Node, fail, keep};
use crate::value::{Compares, Held, Val, leaves};

/// The methods of an [`Iter`] and of a range. Each means what it means on [`Iterator`].
#[allow(missing_docs, clippy::len_without_is_empty, reason = "see above")]
pub trait Sequence<'a>: Copy {
    /// What it yields.
    type Item: 'static;

    /// The items that are left.
    fn items(self) -> Iter<'a, Self::Item>;

    /// Uses up so many items, or all that there are.
    fn pass_over(&mut self, count: Val<usize>);

    fn rev(self) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.reversed())
    }

    #[track_caller]
    fn step_by(self, step: Val<usize>) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.stepping(step))
    }

    fn take(self, count: Val<usize>) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.first(count))
    }

    fn skip(self, count: Val<usize>) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.skipping(count))
    }

    fn enumerate(self) -> Iter<'a, (Val<usize>, Self::Item)> {
        Iter::of(self.items().source.numbered(numbered::<Self::Item>))
    }

    #[track_caller]
    fn zip<S: IntoSequence<'a>>(self, other: S) -> Iter<'a, (Self::Item, S::Item)> {
        Iter::of(self.items().source.zipped(other.into_sequence().source, paired::<Self::Item, S::Item>))
    }

    fn chain(self, other: impl IntoSequence<'a, Item = Self::Item>) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.chained(other.into_sequence().source))
    }

    #[track_caller]
    fn cycle(self) -> Iter<'a, Self::Item> {
        Iter::of(self.items().source.cycled())
    }

    fn map<T: 'static>(self, function: impl Fn(Self::Item) -> T + 'a) -> Iter<'a, T> {
        Iter::of(self.items().source.mapped(keep(move |item| erased(function(typed(item))))))
    }

    fn inspect(self, look: impl Fn(&Self::Item) + 'a) -> Iter<'a, Self::Item> {
        self.map(move |item| {
            look(&item);
            item
        })
    }

    fn copied<T: Copy + 'static>(self) -> Iter<'a, T>
    where
        Self: Sequence<'a, Item = &'static T>,
    {
        self.map(|item| *item)
    }

    fn cloned<T: Clone + 'static>(self) -> Iter<'a, T>
    where
        Self: Sequence<'a, Item = &'static T>,
    {
        self.map(T::clone)
    }

    fn filter(self, holds: impl Fn(&'static Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self::Item: Copy,
    {
        self.filter_map(move |item| holds(keep(item)).then_some(item))
    }

    fn filter_map<T: Copy + 'static>(
        self,
        function: impl Fn(Self::Item) -> StagedOption<T> + 'a,
    ) -> Iter<'a, T> {
        self.map(function).adapted(Vec::new(), |option, gate| {
            gate.skip_unless(option.__is_Some()).map(|()| option.output())
        })
    }

    fn flat_map<S: IntoSequence<'a>>(self, function: impl Fn(Self::Item) -> S + 'a) -> Iter<'a, S::Item> {
        Iter::of(self.items().source.nested(keep(move |item| function(typed(item)).into_sequence().source)))
    }

    fn flatten(self) -> Iter<'a, <Self::Item as IntoSequence<'a>>::Item>
    where
        Self::Item: IntoSequence<'a>,
    {
        self.flat_map(|inner| inner)
    }

    fn take_while(self, holds: impl Fn(&'static Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self::Item: Copy,
    {
        self.map_while(move |item| holds(keep(item)).then_some(item))
    }

    fn map_while<T: Copy + 'static>(
        self,
        function: impl Fn(Self::Item) -> StagedOption<T> + 'a,
    ) -> Iter<'a, T> {
        self.map(function).adapted(Vec::new(), |option, gate| {
            gate.stop_unless(option.__is_Some()).map(|()| option.output())
        })
    }

    fn skip_while(self, holds: impl Fn(&'static Self::Item) -> Val<bool> + 'a) -> Iter<'a, Self::Item>
    where
        Self::Item: Copy,
    {
        let step = move |item, gate: &mut Gate| {
            let has_begun = gate.remember(|has_begun: &mut Val<bool>| {
                *has_begun = if_else(*has_begun, || true.into(), || !holds(keep(item)));
                *has_begun
            });
            gate.skip_unless(has_begun).map(|()| item)
        };
        self.items().adapted(leaves(false), step)
    }

    fn scan<Memory: Held + 'static, T: Copy + 'static>(
        self,
        first: Memory,
        function: impl Fn(&mut Memory, Self::Item) -> StagedOption<T> + 'a,
    ) -> Iter<'a, T> {
        // The flag gives a memory of no scalars a cell too.
        let step = move |item, gate: &mut Gate| {
            Some(gate.remember(|(memory, _): &mut (Memory, Val<bool>)| function(memory, item)))
        };
        self.items().adapted(leaves((first, false)), step).map_while(|option| option)
    }

    #[track_caller]
    fn fold<T: Held>(self, first: T, combine: impl Fn(T, Self::Item) -> T) -> T {
        self.items().folded(first, &combine)
    }

    #[track_caller]
    fn rfold<T: Held>(self, first: T, combine: impl Fn(T, Self::Item) -> T) -> T {
        self.rev().fold(first, combine)
    }

    /// This and the next few use up an unknown part of the iterator, so the macro lets only a temporary call them.
    #[track_caller]
    fn try_fold<T, R: Held + Fallible<Output = T>>(
        self,
        first: T,
        combine: impl Fn(T, Self::Item) -> R,
    ) -> R {
        let (mut total, mut rounds) = (R::of_output(first), For::begin(self.items(), true));
        while let Some(item) = rounds.next(&mut [&mut total]) {
            total = assigned(total, combine(total.output(), item));
            if jump_if(total.has_failed(), || rounds.leave((), &mut [&mut total])) {
                rounds.proceed(&mut [&mut total]);
            }
        }
        rounds.end(&mut [&mut total]);
        total
    }

    #[track_caller]
    fn try_for_each<R: Held + Fallible<Output = ()>>(self, visit: impl Fn(Self::Item) -> R) -> R {
        self.try_fold((), |(), item| visit(item))
    }

    #[track_caller]
    fn next_back(self) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.rev().front()
    }

    #[track_caller]
    fn rfind(self, holds: impl Fn(&'static Self::Item) -> Val<bool>) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.rev().find(holds)
    }

    #[track_caller]
    fn is_sorted(self) -> Val<bool>
    where
        Self::Item: Held + PartialOrd,
    {
        let step = |last: StagedOption<_>, item| {
            last.is_none_or(|last| crate::stage::lift::holds(|| last <= item)).then_some(some(item))
        };
        self.try_fold(none(), step).is_some()
    }

    fn peekable(self) -> Iter<'a, Self::Item> {
        self.items()
    }

    /// The item is made again when it is taken.
    #[track_caller]
    fn peek(&self) -> StagedOption<&'static Self::Item>
    where
        Self::Item: Held,
    {
        let items = self.items();
        if items.source.may_have_effects() {
            fail(
                "device code cannot `peek` at this iterator, whose closures may change something; keep the item",
            );
        }
        items.front().as_ref()
    }

    #[track_caller]
    fn next_if(&mut self, holds: impl FnOnce(&'static Self::Item) -> Val<bool>) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        let taken = self.peek().copied().filter(holds);
        self.pass_over(taken.is_some().cast());
        taken
    }

    #[track_caller]
    fn next_if_eq<T>(&mut self, expected: &T) -> StagedOption<Self::Item>
    where
        Self::Item: Held + PartialEq<T>,
    {
        self.next_if(|item| crate::stage::lift::holds(|| item == expected))
    }

    #[track_caller]
    fn for_each(self, visit: impl Fn(Self::Item)) {
        self.fold((), |(), item| visit(item));
    }

    #[track_caller]
    fn reduce(self, combine: impl Fn(Self::Item, Self::Item) -> Self::Item) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.items().reduced(&combine)
    }

    #[track_caller]
    fn sum<T: Held + Summed<Self::Item> + 'static>(self) -> T
    where
        Self::Item: Term<T>,
    {
        totals::sum(self.items())
    }

    #[track_caller]
    fn product<T: Held + Multiplied<Self::Item> + 'static>(self) -> T
    where
        Self::Item: Term<T>,
    {
        totals::product(self.items())
    }

    #[track_caller]
    fn count(self) -> Val<usize> {
        self.items().source.count()
    }

    #[track_caller]
    fn len(&self) -> Val<usize> {
        self.items().source.known_length().unwrap_or_else(|| fail("device code must `count` this iterator"))
    }

    #[track_caller]
    fn last(self) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        match self.items().source.known_length() {
            Some(length) => self.skip(length.saturating_sub(1.into())).front(),
            None => self.fold(none(), |_, item| some(item)),
        }
    }

    #[track_caller]
    fn next(&mut self) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        let first = self.items().front();
        self.pass_over(1.into());
        first
    }

    #[track_caller]
    fn nth(&mut self, position: Val<usize>) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        let found = self.skip(position).front();
        self.pass_over(position.saturating_add(1.into()));
        found
    }

    /// The first that `function` finds, after its position.
    #[track_caller]
    fn search<T: Held>(
        &mut self,
        function: &dyn Fn(Self::Item) -> StagedOption<T>,
    ) -> StagedOption<(Val<usize>, T)> {
        let found = self.enumerate().searched(&|(position, item)| some(position).zip(function(item)));
        self.pass_over(either(found.is_some(), found.output().0 + 1, usize::MAX.into()));
        found
    }

    #[track_caller]
    fn find_map<T: Held>(&mut self, function: impl Fn(Self::Item) -> StagedOption<T>) -> StagedOption<T> {
        self.search(&function).unzip().1
    }

    #[track_caller]
    fn find(&mut self, holds: impl Fn(&'static Self::Item) -> Val<bool>) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.find_map(|item| holds(keep(item)).then_some(item))
    }

    #[track_caller]
    fn position(&mut self, holds: impl Fn(Self::Item) -> Val<bool>) -> StagedOption<Val<usize>> {
        self.search(&|item| holds(item).then_some(())).unzip().0
    }

    /// No iterator remembers what is used up from its back, so the macro lets only a temporary call this.
    #[track_caller]
    fn rposition(self, holds: impl Fn(Self::Item) -> Val<bool>) -> StagedOption<Val<usize>> {
        self.enumerate().rev().searched(&|(position, item)| holds(item).then_some(position))
    }

    #[track_caller]
    fn any(&mut self, holds: impl Fn(Self::Item) -> Val<bool>) -> Val<bool> {
        self.position(holds).is_some()
    }

    #[track_caller]
    fn all(&mut self, holds: impl Fn(Self::Item) -> Val<bool>) -> Val<bool> {
        !self.any(|item| !holds(item))
    }

    #[track_caller]
    fn min_by(
        self,
        compare: impl Fn(&'static Self::Item, &'static Self::Item) -> StagedOrdering,
    ) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.reduce(|best, next| either(compare(keep(best), keep(next)).is_gt(), next, best))
    }

    #[track_caller]
    fn max_by(
        self,
        compare: impl Fn(&'static Self::Item, &'static Self::Item) -> StagedOrdering,
    ) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        self.reduce(|best, next| either(compare(keep(best), keep(next)).is_gt(), best, next))
    }

    #[track_caller]
    fn min_by_key<K: Held + Ord + 'static>(
        self,
        key: impl Fn(&'static Self::Item) -> K,
    ) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        let items = self.items();
        Sequence::map(items, |item| (key(keep(item)), item))
            .min_by(|a, b| StagedOrdering::of(&a.0, &b.0))
            .unzip()
            .1
    }

    #[track_caller]
    fn max_by_key<K: Held + Ord + 'static>(
        self,
        key: impl Fn(&'static Self::Item) -> K,
    ) -> StagedOption<Self::Item>
    where
        Self::Item: Held,
    {
        let items = self.items();
        Sequence::map(items, |item| (key(keep(item)), item))
            .max_by(|a, b| StagedOrdering::of(&a.0, &b.0))
            .unzip()
            .1
    }

    #[track_caller]
    fn min(self) -> StagedOption<Self::Item>
    where
        Self::Item: Held + Ord,
    {
        self.min_by(StagedOrdering::of)
    }

    #[track_caller]
    fn max(self) -> StagedOption<Self::Item>
    where
        Self::Item: Held + Ord,
    {
        self.max_by(StagedOrdering::of)
    }
}

fn numbered<T: 'static>(position: Val<usize>, item: Item) -> Item {
    erased((position, typed::<T>(item)))
}

fn paired<A: 'static, B: 'static>(first: Item, second: Item) -> Item {
    erased((typed::<A>(first), typed::<B>(second)))
}

/// The loops that all others are made of.
impl<'a, T: 'static> Iter<'a, T> {
    /// An adapter that may skip an item or stop the loop, and starts by remembering `memory`.
    fn adapted<U: 'static>(
        self,
        memory: Vec<Node>,
        step: impl Fn(T, &mut Gate) -> Option<U> + 'a,
    ) -> Iter<'a, U> {
        let step = keep(move |item, gate: &mut Gate| step(typed(item), gate).map(erased));
        Iter::of(self.source.adapted(memory, step))
    }

    /// The first item.
    fn front(self) -> StagedOption<T>
    where
        T: Held,
    {
        match self.source {
            ItemSource::Listed(listed) => {
                listed.length.differs(0.into()).then(|| typed((listed.at)(0.into())))
            }
            ItemSource::Walked(_) => self.searched(&some),
        }
    }

    #[track_caller]
    fn folded<U: Held>(self, mut total: U, combine: &dyn Fn(U, T) -> U) -> U {
        let mut rounds = For::begin(self, false);
        while let Some(item) = rounds.next(&mut [&mut total]) {
            total = assigned(total, combine(total, item));
            rounds.proceed(&mut [&mut total]);
        }
        rounds.end(&mut [&mut total]);
        total
    }

    #[track_caller]
    fn reduced(self, combine: &dyn Fn(T, T) -> T) -> StagedOption<T>
    where
        T: Held,
    {
        if let ItemSource::Listed(listed) = self.source {
            let reduce =
                || Self::of(listed.without_first(1.into())).folded(typed((listed.at)(0.into())), combine);
            return listed.length.differs(0.into()).then(reduce);
        }
        self.folded(none(), &|total: StagedOption<T>, item| {
            some(if_else(total.is_some(), || combine(total.output(), item), || item))
        })
    }

    /// The first that `function` finds.
    #[track_caller]
    fn searched<U: Held>(self, function: &dyn Fn(T) -> StagedOption<U>) -> StagedOption<U> {
        let mut search = Scope::begin();
        let mut rounds = For::begin(self, false);
        while let Some(item) = rounds.next(&mut []) {
            let found = function(item);
            if jump_if(found.is_some(), || search.leave(some(found.output()), &mut [])) {
                rounds.proceed(&mut []);
            }
        }
        match rounds.end(&mut []) {
            Some(()) => search.leave(none(), &mut []),
            None => abandon_arm(),
        }
        or_blank(search.end(&mut []))
    }
}
