//! Arrays of structs. A *tile* is 16 bytes of each lane's row; it is moved whole, and transposed in registers.
//!
//! A load takes its field's tile, and leaves the other fields for later loads. A store is delayed until its tile is
//! complete, or until something could tell that it has not been made.

use std::collections::BTreeMap;

use lanework_ir::{Binary, MemoryId, Op, Value};

use super::Vectoriser;
use super::access::{EvenIndices, GangAccess};
use super::forms::ValueForm;
use crate::code::{CodeLabel, Locator, MachineOp, MachineStep, Relation, Temp, Temps, VectorOp, Width};
use crate::study::Traits;

const TILE_BYTES: u64 = 16;

/// A memory, an index, the offset of a tile in that element, and the width of its fields.
pub(super) type TileKey = (MemoryId, Value, u64, Width);

/// A store, with its place in its tile.
type DelayedStore = (u64, GangAccess, Temps);

/// Stores to one row that have not been made.
pub(super) struct DelayedRow {
    /// Its offset is 0.
    row: GangAccess,
    even: EvenIndices,
    /// By their offsets.
    tiles: BTreeMap<u64, Vec<DelayedStore>>,
}

impl Vectoriser<'_> {
    /// Transposes 16 bytes by 16 bytes, in each part of two or four vectors.
    fn transpose(&mut self, width: Width, vectors: &[Temp]) -> Temps {
        let mut zip =
            |width, a, b| [VectorOp::ZipLow, VectorOp::ZipHigh].map(|op| self.out.lanes(op, width, a, b));
        if width == Width::Wide {
            return Temps::from_slice(&zip(width, vectors[0], vectors[1]));
        }
        let (first, second) = (zip(width, vectors[0], vectors[1]), zip(width, vectors[2], vectors[3]));
        first.into_iter().zip(second).flat_map(|(a, b)| zip(Width::Wide, a, b)).collect()
    }

    /// The address of the tile of each lane.
    fn tile_places(&mut self, tile: &GangAccess, even: EvenIndices) -> impl Fn(usize) -> Locator + use<> {
        let (at, distance) = (self.locate(tile, even.first), (even.step * tile.stride) as usize);
        let start = self.out.unindexed(at);
        move |lane| start.plus(lane * distance)
    }

    /// The vectors of each field in turn, of the tile that starts with an access.
    pub(super) fn load_tile(&mut self, tile: &GangAccess, even: EvenIndices, otherwise: CodeLabel) -> Temps {
        self.if_all_inside(tile, even, TILE_BYTES - tile.size(), otherwise);
        let (place, width) = (self.tile_places(tile, even), Width::of(tile.ty));
        let (fields, lanes, vectors) =
            ((TILE_BYTES / tile.size()) as usize, self.lanes_in_vector(width), self.vectors(width));
        let transposed: Vec<Temps> = (0..vectors)
            .map(|vector| {
                let load = |first: usize| {
                    let lowest = self.out.load(MachineOp::Load(TILE_BYTES as u8), place(first));
                    (1..lanes / fields).fold(lowest, |lower, part| {
                        self.out.result(MachineStep::at(
                            MachineOp::LoadPart(part as u8),
                            place(first + part * fields),
                            &[lower],
                        ))
                    })
                };
                let rows: Temps = (vector * lanes..).take(fields).map(load).collect();
                self.transpose(width, &rows)
            })
            .collect();
        (0..fields).flat_map(|field| transposed.iter().map(move |vector| vector[field])).collect()
    }

    /// Loads a field of an element that never changes, unless the element is smaller than a tile.
    pub(super) fn load_field(&mut self, access: &GangAccess, even: EvenIndices) -> Option<Temps> {
        let offset = (access.offset / TILE_BYTES * TILE_BYTES).min(access.stride.checked_sub(TILE_BYTES)?);
        if !self.module[access.memory].is_read_only() || !self.is_in_element(access, 0) {
            return None;
        }
        let (tile, width) = (GangAccess { offset, ..*access }, Width::of(access.ty));
        let key = (access.memory, access.index, offset, width);
        if self.tiles.get(&key).is_none() {
            // Later tiles share the address.
            _ = self.tile_places(&tile, even);
            let field = |own| GangAccess { offset: offset + own, ..tile };
            let fields: Vec<_> = (0..TILE_BYTES).step_by(width.bytes()).map(field).collect();
            let loaded = self.either(
                |this, otherwise| {
                    this.prefetch_rows(&tile, even, TILE_BYTES as usize);
                    this.load_tile(&tile, even, otherwise)
                },
                |this| this.load_each(&fields),
            );
            self.tiles.insert(key, loaded);
        }
        let field = self
            .tiles
            .get(&key)?
            .chunks(self.vectors(width))
            .nth(((access.offset - offset) / access.size()) as usize)?;
        Some(Temps::from_slice(field))
    }

    /// The row of an access whose indices are even, and its offset there. A constant in the index is part of the offset.
    fn row_of(&mut self, access: &GangAccess) -> Option<(GangAccess, EvenIndices, u64)> {
        let mut row = GangAccess { offset: 0, ..*access };
        let (mut even, mut offset) = (self.even_indices(access)?, access.offset);
        if let Op::Binary(Binary::Add, a, b) = self.function.op(access.index)
            && let Some((index, constant)) =
                [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some((a, self.function.constant(b)?)))
            && constant.bits() < even.step
        {
            row.index = index;
            (even, offset) = (self.even_indices(&row)?, offset + constant.bits() * access.stride);
            even.highest -= constant.bits();
        }
        Some((row, even, offset)).filter(|_| even.step * access.stride != access.size())
    }

    /// The position among the delayed rows of the one that a store may join.
    fn row_to_join(&self, row: &GangAccess, offset: u64) -> Option<usize> {
        self.delayed.iter().position(|DelayedRow { row: own, tiles, .. }| {
            let stores = tiles.get(&(offset / TILE_BYTES * TILE_BYTES));
            (own.memory, own.index, own.stride, own.size()) == (row.memory, row.index, row.stride, row.size())
                && stores.is_none_or(|stores| stores.iter().all(|&(place, ..)| place != offset % TILE_BYTES))
        })
    }

    pub(super) fn delay_store(&mut self, access: &GangAccess, value: &ValueForm) {
        let (row, even, offset) = self.row_of(access).expect("the lanes are evenly apart");
        let position = self.row_to_join(&row, offset).unwrap_or_else(|| {
            self.delayed.push(DelayedRow { row, even, tiles: BTreeMap::new() });
            self.delayed.len() - 1
        });
        let (start, vectors) =
            (offset / TILE_BYTES * TILE_BYTES, self.lanes_of(value.clone(), Width::of(access.ty)));
        let delayed = &mut self.delayed[position];
        delayed.even.highest = delayed.even.highest.min(even.highest);
        let stores = delayed.tiles.entry(start).or_default();
        stores.push((offset - start, *access, vectors));
        if stores.len() as u64 * access.size() == TILE_BYTES {
            let (even, stores) = (delayed.even, delayed.tiles.remove(&start).expect("the tile is there"));
            self.store_tile(&GangAccess { offset: start, ..row }, even, stores);
        }
    }

    /// Makes the delayed stores that an instruction could tell from made ones. Gives the position before which no
    /// instruction can.
    pub(super) fn store_rows_before(&mut self, value: Value) -> usize {
        if self.delayed.is_empty() {
            return 0;
        }
        let loud = Traits::EFFECTS | Traits::STOPS;
        let memory = match self.function.op(value) {
            op if op.is_pure() => return 0,
            Op::Result { .. } => return 0,
            Op::Call(callee, _) if !self.source.regions(callee).whole.has(loud) => return 0,
            op if op.opens_region()
                && !self.regions[value].is_escaped
                && !self.regions[value].traits.has(loud) =>
            {
                return self.regions[value].end.index() + 1;
            }
            Op::Store(at, stored) => match self.row_of(&GangAccess::new(at, self.function.ty(stored))) {
                Some((row, _, offset)) if self.row_to_join(&row, offset).is_some() => return 0,
                _ => Some(at.memory),
            },
            Op::Load(at) => Some(at.memory),
            _ => None,
        };
        let due: Vec<_> =
            self.delayed.extract_if(.., |it| memory.is_none_or(|memory| memory == it.row.memory)).collect();
        for DelayedRow { row, even, tiles } in due {
            tiles
                .into_iter()
                .for_each(|(offset, stores)| self.store_tile(&GangAccess { offset, ..row }, even, stores));
        }
        0
    }

    fn store_tile(&mut self, tile: &GangAccess, even: EvenIndices, mut stores: Vec<DelayedStore>) {
        stores.sort_by_key(|&(place, ..)| place);
        let (place, width) = (self.tile_places(tile, even), Width::of(tile.ty));
        let (fields, lanes) = (stores.len(), self.lanes_in_vector(width));
        let if_whole = |this: &mut Self, otherwise| {
            this.branch_with(Relation::Unequal, this.active, this.all_lanes(), otherwise);
            this.if_all_inside(tile, even, stores[fields - 1].0, otherwise);
            this.prefetch_rows(tile, even, TILE_BYTES as usize);
            if fields as u64 * tile.size() < TILE_BYTES {
                return stores.iter().for_each(|(own, _, vectors)| {
                    this.store_apart(|lane| place(lane).plus(*own as usize), width, vectors)
                });
            }
            for vector in 0..this.vectors(width) {
                let columns: Temps = stores.iter().map(|(.., vectors)| vectors[vector]).collect();
                for (first, rows) in (vector * lanes..).zip(this.transpose(width, &columns)) {
                    this.out.store(MachineOp::Store(TILE_BYTES as u8), place(first), &[rows]);
                    for part in 1..lanes / fields {
                        this.out.store(
                            MachineOp::StorePart(part as u8),
                            place(first + part * fields),
                            &[rows],
                        );
                    }
                }
            }
        };
        self.do_either(if_whole, |this| {
            stores
                .iter()
                .for_each(|(_, access, vectors)| this.store_each(access, &ValueForm::Lanes(vectors.clone())));
        });
    }

    /// Stores every lane at its own place.
    fn store_apart(&mut self, place: impl Fn(usize) -> Locator, width: Width, vectors: &[Temp]) {
        let (lanes, ty) = (self.spread_out(0, width, vectors), width.integer(false));
        for lane in 0..self.gang.lanes {
            let value = self.out.load(MachineOp::LoadScalar(ty), lanes.plus(lane * width.bytes()));
            self.out.store(MachineOp::StoreScalar(ty), place(lane), &[value]);
        }
    }
}
