//! Reading and writing a place, in memory or among the scalars of a variable.

use lanework_ir::{Atomic, Binary, Compare, Space, Type};

use crate::error::{Error, Result, require};
use crate::memory::Slot;
use crate::node::Node;
use crate::place::{Backing, RawPlace, RunTimeIndex};
use crate::recorder::Recorder;

/// Constants are read from a table, and not by a chain of selects, from this many on.
const MIN_TABLE_ENTRIES: usize = 5;

impl Recorder {
    /// Computes the index of a place in memory. Gives the slot and the type of any of its scalars.
    fn slots<'a>(&mut self, place: &'a RawPlace) -> Result<impl Fn(usize) -> (Slot, Type) + use<'a>> {
        place.expect_value()?;
        let Some(Backing { recorder, id, element }) = &place.memory else {
            return Err(Error::Invalid(format!("`{}` is not in memory", place.name())));
        };
        if *recorder != self.serial() {
            return Err(Error::Foreign("place"));
        }
        let stride = place.terms.iter().map(|term| term.array.bytes).reduce(num_integer::gcd);
        let (stride, mut total) = (stride.unwrap_or(element.size as u64), None);
        for &RunTimeIndex { index, array } in &place.terms {
            let steps = array.bytes / stride.max(1);
            let scaled = if steps == 1 { index } else { self.binary(Binary::Mul, index, Node::of(steps))? };
            total = Some(total.map_or(Ok(scaled), |total| self.binary(Binary::Add, total, scaled))?);
        }
        let index = total.unwrap_or(Node::of(0u32));
        Ok(move |scalar| {
            let (offset, ty) = element.locate(place.first + scalar);
            (Slot { memory: *id, index, stride: stride as u32, offset: offset as u32 }, ty)
        })
    }

    /// The scalars of a place in memory.
    pub fn load(&mut self, place: &RawPlace) -> Result<Vec<Node>> {
        (0..place.scalars).map(self.slots(place)?).map(|(slot, ty)| self.load_slot(slot, ty)).collect()
    }

    /// Writes some scalars, each given with its position, to a place in memory.
    pub fn store(&mut self, place: &RawPlace, scalars: &[(usize, Node)]) -> Result<()> {
        let slot = self.slots(place)?;
        self.expect_scalars(place, scalars, |position| slot(position).1)?;
        scalars.iter().try_for_each(|&(position, node)| self.store_slot(slot(position).0, node))
    }

    fn expect_scalars(
        &self,
        place: &RawPlace,
        scalars: &[(usize, Node)],
        ty: impl Fn(usize) -> Type,
    ) -> Result<()> {
        scalars.iter().try_for_each(|&(position, node)| {
            require!(position < place.scalars, "`{}` has no scalar {position}", place.name());
            require!(
                node.ty() == ty(position),
                "`{}` holds a {}, not a {}",
                place.name(),
                ty(position),
                node.ty()
            );
            self.check_scope(node)
        })
    }

    fn atomic_slot(&mut self, place: &RawPlace, operand: Node) -> Result<Slot> {
        let slot = place.is_in_memory().then(|| self.slots(place)).transpose()?;
        let is_local = |memory: &Backing| matches!(self.module[memory.id].space, Space::Local { .. });
        let Some(slot) = slot.filter(|_| !place.memory.as_ref().is_some_and(is_local)) else {
            return Err(Error::Invalid(format!(
                "an atomic operation needs an element of a buffer or of shared memory, but `{}` is a local",
                place.name()
            )));
        };
        require!(
            place.scalars == 1 && slot(0).1.size() >= 4,
            "an atomic operation needs a number of 32 or 64 bits"
        );
        self.expect_scalars(place, &[(0, operand)], |_| slot(0).1)?;
        Ok(slot(0).0)
    }

    /// Updates a number indivisibly, and gives the old value.
    pub fn atomic(&mut self, place: &RawPlace, operator: Atomic, operand: Node) -> Result<Node> {
        self.atomic_slot(place, operand).and_then(|slot| self.update_slot(slot, operator, operand))
    }

    /// Writes `new` if the place has the bits of `expected`, indivisibly, and gives the old value.
    pub fn compare_exchange(&mut self, place: &RawPlace, expected: Node, new: Node) -> Result<Node> {
        self.atomic_slot(place, expected).and_then(|slot| self.exchange_slot(slot, expected, new))
    }

    /// Where in its reach a place of a variable may start, and which of those it is, counted from 0.
    fn candidates(&mut self, place: &RawPlace, reach: &[Node]) -> Result<(Vec<usize>, Node)> {
        place.expect_value()?;
        let fits = !place.is_in_memory() && reach.len() == place.reach().len();
        require!(fits, "these are not the scalars that `{}` may cover", place.name());
        let (mut starts, mut chosen) = (vec![0], None);
        for &RunTimeIndex { mut index, array } in place.terms.iter().filter(|_| place.scalars > 0) {
            starts = starts
                .iter()
                .flat_map(|start| (0..array.count).map(move |k| start + k * array.scalars))
                .collect();
            if let Some(outer) = chosen {
                let skipped = self.binary(Binary::Mul, outer, Node::of(array.count))?;
                index = self.binary(Binary::Add, skipped, index)?;
            }
            chosen = Some(index);
        }
        Ok((starts, chosen.unwrap_or(Node::of(0u64))))
    }

    /// The scalars of a place of a variable, out of those in its [reach](RawPlace::reach).
    pub fn pick(&mut self, place: &RawPlace, reach: &[Node]) -> Result<Vec<Node>> {
        let (starts, chosen) = self.candidates(place, reach)?;
        if let Some(element) = self.read_element(place, reach, &starts)? {
            return Ok(element);
        }
        let pick = |scalar| {
            let options: Vec<_> = starts.iter().map(|start| reach[start + scalar]).collect();
            self.one_of(&options, chosen, place.name())
        };
        (0..place.scalars).map(pick).collect()
    }

    /// The option at `chosen`, a `U64` that the caller knows to be below their number.
    pub fn one_of(&mut self, options: &[Node], chosen: Node, name: &str) -> Result<Node> {
        require!(!options.is_empty(), "`{name}` is empty");
        let ty = options[0].ty();
        let bytes = |option: &Node| {
            let entry = option.constant().filter(|entry| entry.ty() == ty)?;
            Some(entry.bits().to_le_bytes().into_iter().take(ty.size() as usize))
        };
        if options.len() >= MIN_TABLE_ENTRIES
            && options.iter().any(|option| *option != options[0])
            && let Some(entries) = options.iter().map(bytes).collect::<Option<Vec<_>>>()
        {
            return self.load_entry(name, &entries.into_iter().flatten().collect(), chosen, ty);
        }
        options.iter().enumerate().skip(1).try_fold(options[0], |value, (position, &option)| {
            let is_chosen = self.compare(Compare::Eq, chosen, Node::of(position))?;
            self.choose(is_chosen, option, value)
        })
    }

    /// Puts some scalars, each given with its position in a place of a variable, among those in its reach.
    pub fn put(&mut self, place: &RawPlace, reach: &mut [Node], scalars: &[(usize, Node)]) -> Result<()> {
        let (starts, chosen) = self.candidates(place, reach)?;
        self.expect_scalars(place, scalars, |position| reach[position].ty())?;
        if place.terms.is_empty() {
            scalars.iter().for_each(|&(position, node)| reach[position] = node);
            return Ok(());
        }
        if self.write_element(place, reach, &starts, scalars)? {
            return Ok(());
        }
        for (candidate, start) in starts.into_iter().enumerate() {
            let is_chosen = self.compare(Compare::Eq, chosen, Node::of(candidate))?;
            for &(position, node) in scalars {
                reach[start + position] = self.choose(is_chosen, node, reach[start + position])?;
            }
        }
        Ok(())
    }
}
