//! Places: what an expression like `grid[i].velocity[k]` names, before it is read or written.

use std::ops::Range;
use std::sync::Arc;

use lanework_ir::{Binary, CheckKind, Compare, MemoryId, Op, Type};

use crate::error::{Error, Result, require};
use crate::layout::Layout;
use crate::node::Node;
use crate::recorder::Recorder;

/// A constant index is folded into an address's offset up to this many bytes.
const MAX_FOLDED_OFFSET: u64 = 1 << 28;

/// Where a value or a slice lies: in a memory, or among the scalars that a variable of the language holds.
#[derive(Clone, Debug)]
pub struct RawPlace {
    name: Arc<str>,
    pub(crate) memory: Option<Backing>,
    /// The position of the first scalar when every term is 0.
    pub(crate) first: usize,
    /// The scalars in the value, or in one element of the slice.
    pub(crate) scalars: usize,
    pub(crate) terms: Vec<RunTimeIndex>,
    window: Option<Window>,
}

#[derive(Clone, Debug)]
pub(crate) struct Backing {
    pub recorder: u32,
    pub id: MemoryId,
    pub element: Arc<Layout>,
}

/// An index that is known only at run time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunTimeIndex {
    pub index: Node,
    pub array: IndexedArray,
}

/// The array that an index moves in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct IndexedArray {
    /// Its elements; the most there can be, for a whole memory.
    pub count: usize,
    /// Scalars in an element.
    pub scalars: usize,
    /// Bytes in an element, if it is in memory.
    pub bytes: u64,
}

/// The part of an array that a slice covers.
#[derive(Clone, Copy, Debug)]
struct Window {
    array: IndexedArray,
    start: Node,
    length: Node,
}

impl RawPlace {
    /// All of a variable that holds so many scalars.
    pub fn variable(name: &str, scalars: usize) -> Self {
        Self { name: name.into(), memory: None, first: 0, scalars, terms: Vec::new(), window: None }
    }

    /// Gives a variable that has none the name that faults report.
    pub fn named(self, name: &str) -> Self {
        if self.name.is_empty() { Self { name: name.into(), ..self } } else { self }
    }

    /// What faults call it.
    pub fn name(&self) -> &str {
        if self.name.is_empty() { "array" } else { &self.name }
    }

    /// Whether it is read with [`Recorder::load`], and not with [`Recorder::pick`].
    pub fn is_in_memory(&self) -> bool {
        self.memory.is_some()
    }

    pub(crate) fn expect_value(&self) -> Result<()> {
        require!(self.window.is_none(), "`{}` is a slice; index it first", self.name());
        Ok(())
    }

    fn window(&self) -> Result<Window> {
        self.window.ok_or_else(|| Error::Invalid(format!("`{}` is not a slice", self.name())))
    }

    /// Some of a value's scalars, such as a field.
    pub fn part(&self, scalars: Range<usize>) -> Result<Self> {
        self.expect_value()?;
        let fits = scalars.start <= scalars.end && scalars.end <= self.scalars;
        require!(fits, "`{}` has no scalars {scalars:?}", self.name());
        Ok(Self { first: self.first + scalars.start, scalars: scalars.len(), ..self.clone() })
    }

    /// A value as a slice of `count` elements, of so many scalars each.
    pub fn as_slice(&self, count: usize, scalars: usize) -> Result<Self> {
        self.expect_value()?;
        let refusal =
            || Error::Invalid(format!("`{}` is no array of {count} times {scalars} scalars", self.name()));
        if count.checked_mul(scalars) != Some(self.scalars) {
            return Err(refusal());
        }
        let mut bytes = 0;
        if let Some(memory) = self.memory.as_ref().filter(|_| count > 1 && scalars > 0) {
            let [first, second, last] =
                [0, 1, count - 1].map(|at| memory.element.locate(self.first + at * scalars).0);
            let is_even = |bytes: &u64| bytes.checked_mul(count as u64 - 1) == last.checked_sub(first);
            bytes = second.checked_sub(first).filter(is_even).ok_or_else(refusal)?;
        }
        Ok(self.clone().with_window(IndexedArray { count, scalars, bytes }, Node::of(count)))
    }

    fn with_window(self, array: IndexedArray, length: Node) -> Self {
        Self { scalars: array.scalars, window: Some(Window { array, start: Node::of(0u64), length }), ..self }
    }

    /// The elements in a slice, as a `U64`.
    pub fn length(&self) -> Result<Node> {
        self.window().map(|window| window.length)
    }

    /// The start and the length of a slice within its array, to read or to move.
    pub fn bounds_mut(&mut self) -> Result<[&mut Node; 2]> {
        self.window()?;
        let window = self.window.as_mut().expect("it is a slice");
        Ok([&mut window.start, &mut window.length])
    }

    /// Whether two slices differ in their bounds at most.
    pub fn has_same_array(&self, other: &Self) -> bool {
        let array = |place: &Self| {
            let terms: Vec<_> = place.terms.iter().map(|term| (term.index, term.array)).collect();
            (
                place.memory.as_ref().map(|memory| memory.id),
                place.first,
                terms,
                place.window.map(|window| window.array),
            )
        };
        array(self) == array(other)
    }

    /// The scalars of its variable that a value may cover.
    pub fn reach(&self) -> Range<usize> {
        let spread = |term: &RunTimeIndex| (term.array.count - 1).saturating_mul(term.array.scalars);
        self.first..self.terms.iter().map(spread).fold(self.first + self.scalars, usize::saturating_add)
    }
}

impl Recorder {
    /// The first element of a memory, and the number of them if that is fixed.
    fn first_element(&self, name: &str, id: MemoryId, element: Layout) -> Result<(RawPlace, Option<u64>)> {
        let memory = self.module.memories.get(id.index()).ok_or(Error::Foreign("memory"))?;
        require!(element.fills(memory.element_size), "the elements of `{name}` do not have that layout");
        let place = RawPlace::variable(name, element.fields.len());
        let backing = Backing { recorder: self.serial(), id, element: element.into() };
        Ok((RawPlace { memory: Some(backing), ..place }, memory.fixed_length()))
    }

    /// A memory of a fixed length, as one value.
    pub fn contents(&self, name: &str, memory: MemoryId, element: Layout) -> Result<RawPlace> {
        let (first, length) = self.first_element(name, memory, element)?;
        let length =
            length.ok_or_else(|| Error::Invalid(format!("each launch decides the length of `{name}`")))?;
        Ok(RawPlace { scalars: first.scalars * length as usize, ..first })
    }

    /// A memory as a slice.
    pub fn elements(&mut self, name: &str, memory: MemoryId, element: Layout) -> Result<RawPlace> {
        let array =
            IndexedArray { count: usize::MAX, scalars: element.fields.len(), bytes: element.size as u64 };
        let (first, length) = self.first_element(name, memory, element)?;
        let length =
            length.map_or_else(|| self.define(Op::Length(memory), None), |known| Ok(Node::of(known)))?;
        Ok(first.with_window(array, length))
    }

    /// An element of a slice. An index, a `U64`, that is past the end is a fault.
    pub fn at(&mut self, slice: &RawPlace, index: Node) -> Result<RawPlace> {
        self.check_index(index, slice.length()?, || slice.name().into())?;
        self.at_unchecked(slice, index)
    }

    /// As [`at`](Self::at), for an index that the caller knows to be inside.
    pub fn at_unchecked(&mut self, slice: &RawPlace, index: Node) -> Result<RawPlace> {
        let Window { array, start, .. } = slice.window()?;
        index.expect(Type::U64, "an index")?;
        let index = if start == Node::of(0u64) { index } else { self.binary(Binary::Add, start, index)? };
        let mut place = RawPlace { window: None, ..slice.clone() };
        match index.constant().map(|known| known.bits() as usize) {
            // No thread gets past the check of such an index.
            Some(known) if known >= array.count => {}
            Some(known) if (known as u64).saturating_mul(array.bytes) < MAX_FOLDED_OFFSET => {
                place.first += known * array.scalars;
            }
            _ if array.count > 1 => place.terms.push(RunTimeIndex { index, array }),
            _ => {}
        }
        Ok(place)
    }

    /// The elements of a slice from `start` to before `end`. Bounds that do not fit are a fault.
    pub fn range(&mut self, slice: &RawPlace, start: Node, end: Node) -> Result<RawPlace> {
        let window = slice.window()?;
        start.expect(Type::U64, "a bound").and(end.expect(Type::U64, "a bound"))?;
        for (bound, limit) in [(start, end), (end, window.length)] {
            if bound != limit && bound != Node::of(0u64) {
                let ok = self.compare(Compare::Le, bound, limit)?;
                self.check(ok, [bound, limit], || CheckKind::Range { name: slice.name().into() })?;
            }
        }
        let (start, length) = (self.binary(Binary::Add, window.start, start)?, self.distance(start, end)?);
        Ok(RawPlace { window: Some(Window { start, length, ..window }), ..slice.clone() })
    }

    /// So many elements of a slice from `start` on, which the caller knows to be inside. Both are `U64`s.
    pub fn range_unchecked(&mut self, slice: &RawPlace, start: Node, length: Node) -> Result<RawPlace> {
        let window = slice.window()?;
        let start = self.binary(Binary::Add, window.start, start)?;
        Ok(RawPlace { window: Some(Window { start, length, ..window }), ..slice.clone() })
    }
}
