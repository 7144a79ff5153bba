//! Finds the accesses that belong to one array, and the cell of it in which each value would lie.
//!
//! A variable has no identity here, so this goes by the values that accesses share. A wrong guess costs copies, and is
//! never a wrong result: [`rewrite`](super::rewrite) keeps track of what each cell really holds.

use std::collections::BTreeMap;

use lanework_ir::{Function, Op, PrimaryMap, Type, Value, entities};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Access;
use crate::structure::Structure;

entities! {
    pub(super) struct ArrayId;
}

/// The accesses that share one memory. It has none if it was joined to another.
#[derive(Default)]
pub(super) struct Array {
    accesses: Vec<usize>,
    /// The type of each scalar, by its place in the array.
    pub slots: BTreeMap<i64, Type>,
    /// Its cells lie at every `spacing`th place from `origin` on.
    origin: i64,
    pub spacing: i64,
    pub cells: usize,
    pub cell_bytes: u32,
}

/// Room for one scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub array: ArrayId,
    pub index: usize,
}

/// How the variable of an access lies in an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Frame {
    array: ArrayId,
    shift: i64,
}

pub(super) struct Homes {
    pub arrays: PrimaryMap<ArrayId, Array>,
    frames: Vec<Frame>,
    /// For each result of a region or value of a loop, the earliest value that it carries on.
    ancestors: FxHashMap<Value, Value>,
    /// The first access that held each value, or one that carries it on, and the place in that access's variable.
    seen: FxHashMap<Value, (usize, i64)>,
}

impl Homes {
    pub fn of(function: &Function, accesses: &[Access]) -> Self {
        let ancestors = ancestors(function, accesses);
        let mut homes =
            Self { arrays: PrimaryMap::new(), frames: Vec::new(), ancestors, seen: FxHashMap::default() };
        accesses.iter().for_each(|access| homes.add(function, access));
        for array in homes.arrays.values_mut() {
            array.origin = array.slots.keys().next().copied().unwrap_or(0);
            array.spacing = array.slots.keys().map(|slot| slot - array.origin).fold(0, gcd).max(1);
            array.cells =
                array.slots.keys().next_back().map_or(0, |last| (last - array.origin) / array.spacing + 1)
                    as usize;
            array.cell_bytes = array.slots.values().map(|ty| ty.size()).fold(4, u32::max);
        }
        homes
    }

    pub fn array_of(&self, access: usize) -> ArrayId {
        self.frames[access].array
    }

    /// The cell for a place in the variable of an access.
    pub fn cell(&self, access: usize, slot: i64) -> Cell {
        let Frame { array, shift } = self.frames[access];
        Cell {
            array,
            index: ((slot + shift - self.arrays[array].origin) / self.arrays[array].spacing) as usize,
        }
    }

    /// The cell for a result of a region or a value of a loop, if it is part of an array.
    pub fn of_carried(&self, value: Value) -> Option<Cell> {
        self.seen.get(self.ancestors.get(&value)?).map(|&(access, slot)| self.cell(access, slot))
    }

    fn ancestor(&self, value: Value) -> Value {
        self.ancestors.get(&value).copied().unwrap_or(value)
    }

    fn add(&mut self, function: &Function, access: &Access) {
        // A value that fills several places, as in `[x; N]`, tells nothing about any.
        let mut counts = FxHashMap::<_, u32>::default();
        access.held().for_each(|(_, value)| *counts.entry(self.ancestor(value)).or_default() += 1);
        let telling: Vec<_> = (access.held().map(|(slot, value)| (slot, self.ancestor(value))))
            .filter(|&(_, value)| counts[&value] == 1 && function.constant(value).is_none())
            .collect();
        let mut votes = BTreeMap::<_, u32>::new();
        for &(slot, value) in &telling {
            if let Some(&(earlier, its_slot)) = self.seen.get(&value) {
                let Frame { array, shift } = self.frames[earlier];
                // One value alone may have been copied from another array.
                *votes.entry(Frame { array, shift: shift + its_slot - slot }).or_default() +=
                    1 + u32::from(its_slot == slot);
            }
        }
        let mut ranked = Vec::from_iter(votes.into_iter().filter(|&(_, votes)| votes >= 2));
        ranked.sort_by_key(|&(_, votes)| std::cmp::Reverse(votes));
        let frame = match ranked.first() {
            Some(&(frame, _)) => frame,
            None => Frame { array: self.arrays.push(Array::default()), shift: 0 },
        };
        for &(other, _) in ranked.iter().filter(|(other, _)| other.array != frame.array) {
            self.join(other.array, frame.array, frame.shift - other.shift);
        }

        let (position, array) = (self.frames.len(), &mut self.arrays[frame.array]);
        self.frames.push(frame);
        array.accesses.push(position);
        for (slot, value) in access.held() {
            let ty = array.slots.entry(slot + frame.shift).or_insert(function.ty(value));
            *ty = std::cmp::max_by_key(*ty, function.ty(value), |ty| ty.size());
        }
        let written = function.results_of(access.call).filter(|_| access.form.writes);
        for (slot, value) in telling.into_iter().chain(written.map(|(at, value)| (access.slot(at), value))) {
            self.seen.entry(value).or_insert((position, slot));
        }
    }

    /// Makes two parts of a variable, such as two columns, one array, unless they overlap.
    fn join(&mut self, part: ArrayId, whole: ArrayId, shift: i64) {
        if self.arrays[part].slots.keys().any(|slot| self.arrays[whole].slots.contains_key(&(slot + shift))) {
            return;
        }
        let Array { accesses, slots, .. } = std::mem::take(&mut self.arrays[part]);
        for &access in &accesses {
            self.frames[access] = Frame { array: whole, shift: self.frames[access].shift + shift };
        }
        self.arrays[whole].accesses.extend(accesses);
        self.arrays[whole].slots.extend(slots.into_iter().map(|(slot, ty)| (slot + shift, ty)));
    }
}

/// Follows each carried value back to the first of its supplies that is carried, or comes from a write, and so on.
fn ancestors(function: &Function, accesses: &[Access]) -> FxHashMap<Value, Value> {
    let structure = Structure::of(function);
    let writes = accesses.iter().filter(|access| access.form.writes);
    let written: FxHashSet<_> =
        writes.flat_map(|write| function.results_of(write.call)).map(|(_, value)| value).collect();
    let mut ancestors = FxHashMap::default();
    for anchor in function.values() {
        let suppliers = match function.op(anchor) {
            Op::Loop(_) => std::slice::from_ref(&anchor),
            Op::End(start) => &structure[start].breaks[..],
            _ => continue,
        };
        let mut taken = FxHashSet::default();
        for (index, result) in function.results_of(anchor) {
            let supplies = suppliers.iter().map(|&supplier| function.listed(supplier)[index]);
            let ancestor = supplies
                .filter_map(|supply| ancestors.get(&supply).copied().or(written.get(&supply).copied()))
                .find(|&ancestor| taken.insert(ancestor));
            ancestors.insert(result, ancestor.unwrap_or(result));
        }
    }
    ancestors
}

fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
