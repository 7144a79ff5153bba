//! Writes the accesses as selects, or as loads and stores.
//!
//! The walk knows which value each cell holds. An access, or a jump that carries an array, first stores the values that
//! are not in their cells yet. What a write gives, and what a jump carries, is *resident*: it has no register, and each
//! use loads it. If its cell is overwritten before such a use, a second walk loads it as soon as it is defined.

use lanework_ir::{
    Address, Constant, Function, MemoryId, Op, PrimaryMap, Rewriter, SecondaryMap, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::homes::{ArrayId, Cell, Homes};
use super::{Access, FIXED_ACCESS_COST, INDEXED_ACCESS_COST, words};
use crate::walk::after_results;

type Memories = SecondaryMap<ArrayId, Option<MemoryId>>;

/// The value of the source that each cell is known to hold.
#[derive(Clone)]
struct Contents(PrimaryMap<ArrayId, Vec<Option<Value>>>);

impl Contents {
    fn at(&mut self, cell: Cell) -> &mut Option<Value> {
        &mut self.0[cell.array][cell.index]
    }

    fn known(&self) -> impl Iterator<Item = (Cell, Value)> {
        self.0.iter().flat_map(|(array, cells)| {
            cells.iter().enumerate().filter_map(move |(index, &value)| Some((Cell { array, index }, value?)))
        })
    }

    fn keep_common(&mut self, other: &Self) {
        for (own, other) in self.0.values_mut().flatten().zip(other.0.values().flatten()) {
            own.take_if(|own| Some(*own) != *other);
        }
    }
}

pub(super) struct Rewritten {
    pub function: Function,
    /// Of the loads and stores.
    pub costs: SecondaryMap<ArrayId, u64>,
}

/// Arrays that have no memory stay in registers.
pub(super) fn rewrite(
    source: &Function,
    accesses: &[Access],
    homes: &Homes,
    memories: &Memories,
    weights: &PrimaryMap<Value, u64>,
) -> Rewritten {
    let placement = Placement::of(source, accesses, homes, memories);
    let mut overwritten = FxHashSet::default();
    loop {
        let cells =
            |(id, array): (_, &super::homes::Array)| vec![None; memories[id].map_or(0, |_| array.cells)];
        let mut walk = Walk {
            rewriter: Rewriter::new(source),
            placement: &placement,
            loaded_at_once: &overwritten,
            overwritten: Vec::new(),
            contents: Contents(homes.arrays.iter().map(cells).collect()),
            at_start: FxHashMap::default(),
            at_end: FxHashMap::default(),
            loaded: FxHashMap::default(),
            weight: 1,
            costs: SecondaryMap::new(),
        };
        for value in walk.rewriter.body() {
            walk.weight = weights[value];
            walk.step(value);
        }
        let Walk { rewriter, overwritten: found, costs, .. } = walk;
        // What the cells hold does not depend on the loads, so a second walk finds no more.
        if found.is_empty() {
            return Rewritten { function: rewriter.finish(), costs };
        }
        overwritten.extend(found);
    }
}

/// What is decided before the walk.
struct Placement<'a> {
    source: &'a Function,
    accesses: &'a [Access<'a>],
    homes: &'a Homes,
    memories: &'a Memories,
    ends: PrimaryMap<Value, Value>,
    resident: FxHashMap<Value, Cell>,
    /// The stores to make before an instruction, so that their values need not wait in registers.
    early: FxHashMap<Value, Vec<(Cell, Value)>>,
}

impl<'a> Placement<'a> {
    fn of(
        source: &'a Function,
        accesses: &'a [Access<'a>],
        homes: &'a Homes,
        memories: &'a Memories,
    ) -> Self {
        let (ends, resident, early) = (source.region_ends(), FxHashMap::default(), FxHashMap::default());
        let mut placement = Self { source, accesses, homes, memories, ends, resident, early };
        placement.find_residents();
        placement.find_early_stores();
        placement
    }

    /// The access that a call is, with its position among them.
    fn access(&self, call: Value) -> Option<(usize, &'a Access<'a>)> {
        let position = self.accesses.binary_search_by_key(&call, |access| access.call).ok()?;
        Some((position, &self.accesses[position]))
    }

    fn find_residents(&mut self) {
        let source = self.source;
        for anchor in source.values() {
            let (write, mut taken) =
                (self.access(anchor).filter(|(_, it)| it.form.writes), FxHashSet::default());
            for (index, result) in source.results_of(anchor) {
                let written = write.map(|(position, write)| self.homes.cell(position, write.slot(index)));
                let cell = written.or_else(|| self.homes.of_carried(result));
                let cell = cell.filter(|&cell| self.memories[cell.array].is_some() && taken.insert(cell));
                self.resident.extend(cell.map(|cell| (result, cell)));
            }
        }
    }

    /// The `Loop` or `End` whose results an instruction supplies.
    fn supplied_by(&self, value: Value) -> Option<Value> {
        match self.source.op(value) {
            Op::Loop(_) => Some(value),
            Op::Continue(start, _) => Some(start),
            Op::Break(start, _) => Some(self.ends[start]),
            _ => None,
        }
    }

    /// What must be in the cells when an instruction runs.
    fn needs(&self, value: Value) -> Vec<(Cell, Value)> {
        if let Some((position, access)) = self.access(value) {
            let held = access.held().filter(|_| self.memories[self.homes.array_of(position)].is_some());
            return held.map(|(slot, held)| (self.homes.cell(position, slot), held)).collect();
        }
        let results = self.supplied_by(value).into_iter().flat_map(|anchor| self.source.results_of(anchor));
        let need = |(index, result)| Some((*self.resident.get(&result)?, self.source.listed(value)[index]));
        results.filter_map(|pair: (usize, Value)| need(pair)).collect()
    }

    /// A value is stored once it is known and its array's last use is over, and outside the loops that it can.
    fn find_early_stores(&mut self) {
        let (source, mut loops) = (self.source, Vec::new());
        let mut last_needed = SecondaryMap::with_default(Value::new(0));
        for user in source.values() {
            let needs = self.needs(user);
            for &(cell, value) in needs.iter().filter(|(_, value)| !self.resident.contains_key(value)) {
                let before = if source.constant(value).is_none() && value > last_needed[cell.array] {
                    let anchor = if let Op::Result { of, .. } = source.op(value) { of } else { value };
                    Some(after_results(source, anchor).max(Value::new(source.params.len())))
                } else {
                    loops.get(loops.partition_point(|&start| start <= last_needed[cell.array])).copied()
                };
                before
                    .into_iter()
                    .for_each(|before| self.early.entry(before).or_default().push((cell, value)));
            }
            needs.iter().for_each(|(cell, _)| last_needed[cell.array] = user);
            match source.op(user) {
                Op::Loop(_) => loops.push(user),
                Op::End(start) => drop(loops.pop_if(|innermost| *innermost == start)),
                _ => {}
            }
        }
    }
}

struct Walk<'a> {
    rewriter: Rewriter<'a>,
    placement: &'a Placement<'a>,
    loaded_at_once: &'a FxHashSet<Value>,
    /// The residents that were used after their cells had lost them.
    overwritten: Vec<Value>,
    contents: Contents,
    /// For each open `If` and `Loop`, the contents at its start; for each region, what all its exits so far agree on.
    at_start: FxHashMap<Value, Contents>,
    at_end: FxHashMap<Value, Contents>,
    /// The residents that have been loaded since the last access or branch.
    loaded: FxHashMap<Value, Value>,
    weight: u64,
    costs: SecondaryMap<ArrayId, u64>,
}

impl Walk<'_> {
    fn step(&mut self, value: Value) {
        let (source, placement) = (self.rewriter.source, self.placement);
        if matches!(source.op(value), Op::Result { .. }) {
            return;
        }
        self.rewriter.out.site = source.site(value);
        self.provide(placement.early.get(&value).map_or(&[], Vec::as_slice));
        match placement.access(value) {
            Some((position, access)) if placement.memories[placement.homes.array_of(position)].is_some() => {
                self.access_memory(position, access);
            }
            Some((_, access)) => {
                let (index, scalars) = (self.operand(access.index), self.operands(access.scalars));
                let results =
                    access.form.select(&mut self.rewriter.out, index, &scalars, |it| access.is_possible(it));
                self.rewriter.set_results(value, &results);
            }
            None => self.copy(value),
        }
        for (_, result) in source.results_of(value) {
            let Some(&cell) = placement.resident.get(&result) else { continue };
            *self.contents.at(cell) = Some(result);
            if self.loaded_at_once.contains(&result) {
                let copy = self.load(cell, source.ty(result));
                self.rewriter.set(result, copy);
            }
        }
        if matches!(source.op(value), Op::If(_) | Op::Loop(_)) {
            self.at_start.insert(value, self.contents.clone());
        }
    }

    fn access_memory(&mut self, position: usize, access: &Access) {
        let (index, new) = (self.operand(access.index), self.operands(access.new_element()));
        self.provide(&self.placement.needs(access.call));
        let (homes, mut read) = (self.placement.homes, Vec::new());
        let array = homes.array_of(position);
        let stride = (access.step / homes.arrays[array].spacing) as u32 * homes.arrays[array].cell_bytes;
        for (scalar, &ty) in access.form.element.iter().enumerate() {
            let at = Address { index, stride, ..self.address(homes.cell(position, access.slot(scalar))) };
            match new.get(scalar) {
                Some(&new) => self.rewriter.out.store(at, new),
                None => read.push(self.rewriter.out.load(at, ty)),
            }
        }
        self.costs[array] += self.weight * INDEXED_ACCESS_COST * words(&access.form.element);
        self.loaded = FxHashMap::default();
        if access.form.writes {
            access.held().for_each(|(slot, _)| *self.contents.at(homes.cell(position, slot)) = None);
        } else {
            self.rewriter.set_results(access.call, &read);
        }
    }

    fn copy(&mut self, value: Value) {
        let (source, placement) = (self.rewriter.source, self.placement);
        let mut op = source.op(value);
        op.for_each_fixed_operand(|operand| *operand = self.operand(*operand));
        op.anchor_mut().into_iter().for_each(|anchor| *anchor = self.rewriter.get(*anchor));
        if op.list_mut().is_some() {
            let listed = self.listed(value);
            let mut needs = placement.needs(value);
            if let Op::Continue(start, _) = source.op(value) {
                // The next round counts on all that the first one could.
                let is_carried = |held| matches!(source.op(held), Op::Result { of, .. } if of == start);
                needs.extend(self.at_start[&start].known().filter(|&(_, held)| !is_carried(held)));
            }
            self.provide(&needs);
            let with_list = |list| {
                op.list_mut().into_iter().for_each(|own| *own = list);
                op
            };
            let copy = self.rewriter.out.push_listed(&listed, with_list);
            self.rewriter.set(value, copy);
        } else {
            self.rewriter.replace(value, op);
        }
        source.results_of(value).for_each(|(_, result)| self.rewriter.copy(result));
        self.follow_control(source.op(value));
    }

    /// The operands in an instruction's list. What travels in memory, or becomes no result, gets a stand-in, which
    /// nothing will use.
    fn listed(&mut self, value: Value) -> Vec<Value> {
        let (source, placement) = (self.rewriter.source, self.placement);
        let anchor = placement.supplied_by(value);
        let mut is_unused = vec![anchor.is_some(); source.listed(value).len()];
        for (index, result) in anchor.into_iter().flat_map(|it| source.results_of(it)) {
            is_unused[index] = placement.resident.contains_key(&result);
        }
        let operand = |(&operand, is_unused): (&Value, bool)| match is_unused {
            true => self.rewriter.out.constant(Constant::from_bits(source.ty(operand), 0)),
            false => self.operand(operand),
        };
        source.listed(value).iter().zip(is_unused).map(operand).collect()
    }

    fn follow_control(&mut self, op: Op) {
        match op {
            Op::Break(start, _) => {
                let common = self.at_end.entry(start).or_insert_with(|| self.contents.clone());
                common.keep_common(&self.contents);
            }
            Op::Else(start) => self.contents = self.at_start[&start].clone(),
            Op::End(start) => {
                self.at_start.remove(&start);
                self.at_end.remove(&start).into_iter().for_each(|common| self.contents = common);
                self.contents
                    .0
                    .values_mut()
                    .flatten()
                    .for_each(|held| _ = held.take_if(|held| *held > start));
            }
            Op::Loop(_) => {}
            _ => return,
        }
        self.loaded = FxHashMap::default();
    }

    /// Puts values in cells, all at once: they may be changing places.
    fn provide(&mut self, needs: &[(Cell, Value)]) {
        let missing =
            Vec::from_iter(needs.iter().filter(|&&(cell, value)| *self.contents.at(cell) != Some(value)));
        let copies = Vec::from_iter(missing.iter().map(|&&(_, value)| self.operand(value)));
        for (&(cell, value), copy) in missing.into_iter().zip(copies) {
            let at = self.address(cell);
            self.rewriter.out.store(at, copy);
            *self.contents.at(cell) = Some(value);
            self.costs[cell.array] +=
                self.weight * FIXED_ACCESS_COST * words(&[self.rewriter.source.ty(value)]);
        }
    }

    fn operands(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// A register that has a value of the source.
    fn operand(&mut self, value: Value) -> Value {
        let source = self.rewriter.source;
        if let Some(constant) = source.constant(value) {
            return self.rewriter.out.constant(constant);
        }
        let cell = self.placement.resident.get(&value).filter(|_| !self.loaded_at_once.contains(&value));
        let Some(&cell) = cell else { return self.rewriter.get(value) };
        if *self.contents.at(cell) != Some(value) && !self.loaded.contains_key(&value) {
            self.overwritten.push(value);
        }
        let copy = self.loaded.get(&value).copied().unwrap_or_else(|| self.load(cell, source.ty(value)));
        self.loaded.insert(value, copy);
        copy
    }

    fn load(&mut self, cell: Cell, ty: Type) -> Value {
        self.costs[cell.array] += self.weight * FIXED_ACCESS_COST * words(&[ty]);
        let at = self.address(cell);
        self.rewriter.out.load(at, ty)
    }

    fn address(&mut self, cell: Cell) -> Address {
        let memory = self.placement.memories[cell.array].expect("only an array in memory has residents");
        let offset = cell.index as u32 * self.placement.homes.arrays[cell.array].cell_bytes;
        Address { memory, index: self.rewriter.out.constant(0u32), stride: 0, offset }
    }
}
