//! Tries several orders and ways to cut, and keeps the one that the cost model likes best.

use std::collections::BTreeSet;

use lanework_ir::{SecondaryMap, Value};
use rayon::prelude::*;

use super::body::{Action, Step, StepGraph};
use super::cuts::{self, Cutting, Piece};
use super::place::{Placement, Room, place};
use super::{bisect, order};
use crate::cost::{
    CostModel, EvenWork, KernelDescription, MOST_REGISTERS, OVERHEAD_REGISTERS, RESERVED_BYTES,
};
use crate::target::Processor;

/// The registers that a thread may be held to, most first. With fewer, a multiprocessor holds more threads.
const REGISTER_LIMITS: [u32; 3] = [MOST_REGISTERS, 168, 128];
/// With a smaller gain than this, the vendor's compiler makes better use of the registers.
const LEAST_GAIN: f64 = 1.02;
/// Left to the vendor's compiler, to move instructions about. A thread that has the most is short of room, and leaves fewer.
const LOOSE_REGISTERS: [u32; 2] = [16, 6];
/// One register in so many is kept for values on their way from memory.
const ARRIVING_SHARE: u32 = 11;
/// The length of a piece in percent of the usual, its windows, and for how many quarters of a window a value is held at
/// the price of a load.
const CUTTINGS: [(u32, u32, Option<u32>); 4] =
    [(100, 6, None), (100, 3, Some(8)), (100, 6, Some(4)), (100, 6, Some(16))];
/// Short windows compute a value again close to its use, which suits a gradient's long way back. Longer pieces are fewer,
/// and so repeat less of what they share. These are tried too,
const MORE_CUTTINGS: [(u32, u32, Option<u32>); 6] = [
    (100, 40, Some(16)),
    (100, 16, Some(96)),
    (100, 5, Some(32)),
    (115, 46, Some(16)),
    (115, 18, Some(96)),
    (115, 6, Some(32)),
];
/// for the orders that are this near to the best,
const PROMISING: f64 = 1.05;
/// if they have so few instructions that it takes little time.
const LONGEST_REFINED: f64 = 100_000.0;
/// A function this much longer than a piece may still be left whole.
const LONGEST_WHOLE: f64 = 1.4;

pub(super) struct PlacedPiece {
    pub piece: Piece,
    pub placement: Placement,
    pub description: KernelDescription,
    /// Whether the vendor's compiler must keep to the blocks that the description counts on.
    pub is_held: bool,
}

pub(super) struct PieceSearch<'a> {
    pub body: &'a StepGraph,
    pub model: &'a CostModel,
    pub threads: u32,
    /// The most instructions in a piece, unless all must be one.
    pub longest: Option<u32>,
}

impl PieceSearch<'_> {
    /// The order as written, if it is one piece whose values all stay in registers.
    pub fn plain(&self) -> Option<Vec<PlacedPiece>> {
        if !self.may_stay_whole() {
            return None;
        }
        let pieces = cuts::whole(self.body, &order::as_written(self.body));
        let placed: Vec<_> = pieces.into_iter().map(|piece| self.placed(piece, MOST_REGISTERS)).collect();
        let roomier = |placed: PlacedPiece| {
            let is_crowded = placed.description.registers > REGISTER_LIMITS[2];
            if is_crowded { self.in_best_room(placed) } else { placed }
        };
        placed
            .iter()
            .all(|it| it.placement.loads.is_empty())
            .then(|| placed.into_iter().map(roomier).collect())
    }

    /// It runs on the current pool of threads.
    pub fn best(&self) -> Vec<PlacedPiece> {
        let (body, written) = (self.body, order::as_written(self.body));
        let is_crowded =
            self.is_gpu() && lanework_opt::peak_live(&body.function) > MOST_REGISTERS as usize / 2;
        let bisected = || is_crowded.then(|| bisect::bisected(body, &written));
        let by_outputs = || Some(order::by_outputs(body)).filter(|order| *order != written);
        let orders: [&(dyn Fn() -> Option<Vec<Step>> + Sync); 3] =
            [&|| Some(written.clone()), &by_outputs, &bisected];
        let outcomes = orders.into_par_iter().filter_map(|order| order()).map(|order| {
            let order = order::around_own_kernels(body, order);
            let whole = self.may_stay_whole().then_some(None);
            let first = whole.into_par_iter().chain(self.cuttings(&CUTTINGS));
            (self.best_cut(&order, first).expect("there is a cutting"), order)
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes.sort_by(|a, b| self.cycles(&a.0).total_cmp(&self.cycles(&b.0)));
        let least = self.cycles(&outcomes[0].0);
        let is_promising = |pieces: &[PlacedPiece]| {
            let code: f64 = pieces.iter().map(|placed| placed.description.code).sum();
            self.is_gpu()
                && !body.has_own_kernels()
                && pieces.len() > 1
                && code <= LONGEST_REFINED
                && self.cycles(pieces) <= PROMISING * least
        };
        let refined = outcomes.into_par_iter().flat_map_iter(|(pieces, order)| {
            let more = is_promising(&pieces).then(|| self.best_cut(&order, self.cuttings(&MORE_CUTTINGS)));
            [pieces].into_iter().chain(more.flatten())
        });
        let best = self.fastest(refined).expect("there is an order");
        best.into_par_iter().map(|placed| self.in_best_room(placed)).collect()
    }

    /// `None` leaves the function whole.
    fn best_cut(
        &self,
        order: &[Step],
        cuttings: impl ParallelIterator<Item = Option<Cutting>>,
    ) -> Option<Vec<PlacedPiece>> {
        self.fastest(cuttings.map(|cutting| {
            let pieces = match cutting {
                Some(cutting) => cuts::cut(self.body, order, cutting, self.model),
                None => cuts::whole(self.body, order),
            };
            let placed = pieces.into_par_iter().map(|piece| self.placed(piece, MOST_REGISTERS)).collect();
            self.with_short_pieces_joined(placed)
        }))
    }

    fn fastest(&self, outcomes: impl ParallelIterator<Item = Vec<PlacedPiece>>) -> Option<Vec<PlacedPiece>> {
        outcomes.min_by(|a, b| self.cycles(a).total_cmp(&self.cycles(b)))
    }

    /// A cut is chosen by the values that cross it, and so may leave a piece that does less than its traffic costs.
    fn with_short_pieces_joined(&self, mut pieces: Vec<PlacedPiece>) -> Vec<PlacedPiece> {
        let Some(longest) = self.longest.filter(|_| !self.body.has_own_kernels()) else { return pieces };
        let mut last_loads = SecondaryMap::<Value, usize>::new();
        for (number, placed) in pieces.iter().enumerate() {
            placed.piece.loads.iter().for_each(|&value| last_loads[value] = number);
        }
        let mut kept = Vec::<PlacedPiece>::new();
        for (number, second) in pieces.drain(..).enumerate() {
            let fits = |first: &&PlacedPiece| {
                first.description.code + second.description.code <= LONGEST_WHOLE * f64::from(longest)
            };
            let both = kept.last().filter(fits).and_then(|first| {
                let piece = self.joined(&first.piece, &second.piece, |value| last_loads[value] > number);
                let both = self.placed(piece, MOST_REGISTERS);
                (self.cycles([&both]) < self.cycles([first, &second])).then_some(both)
            });
            kept.truncate(kept.len() - usize::from(both.is_some()));
            kept.push(both.unwrap_or(second));
        }
        kept
    }

    fn joined(&self, first: &Piece, second: &Piece, is_loaded_later: impl Fn(Value) -> bool) -> Piece {
        let sorted = |values: BTreeSet<Value>| Vec::from_iter(values);
        let from_earlier = second.loads.iter().filter(|value| first.stores.binary_search(value).is_err());
        let stores = first.stores.iter().chain(&second.stores).copied();
        Piece {
            steps: [&first.steps[..], &second.steps].concat(),
            loads: sorted(first.loads.iter().chain(from_earlier).copied().collect()),
            stores: sorted(stores.filter(|&value| is_loaded_later(value)).collect()),
        }
    }

    fn cycles<'p>(&self, pieces: impl IntoIterator<Item = &'p PlacedPiece>) -> f64 {
        pieces.into_iter().map(|placed| self.model.cycles(&placed.description)).sum()
    }

    fn is_gpu(&self) -> bool {
        self.model.target.processor == Processor::Gpu
    }

    fn may_stay_whole(&self) -> bool {
        let length = || self.body.steps.values().map(|step| step.work.length).sum::<f64>();
        let fits = self.longest.is_none_or(|longest| length() <= LONGEST_WHOLE * f64::from(longest));
        fits && !self.body.has_own_kernels()
    }

    fn cuttings(&self, ways: &[(u32, u32, Option<u32>)]) -> impl ParallelIterator<Item = Option<Cutting>> {
        let cutting = |&(percent, windows, quarters): &(u32, u32, Option<u32>)| {
            let longest = (self.longest? * percent).div_ceil(100);
            let window = longest.div_ceil(windows);
            Some(Cutting {
                longest,
                window,
                patience: quarters.map(|quarters| (window * quarters).div_ceil(4)),
            })
        };
        Vec::from_iter(ways.iter().filter_map(cutting).map(Some)).into_par_iter()
    }

    fn room(&self, registers: u32) -> Room {
        let target = &self.model.target;
        if !self.is_gpu() {
            return Room::UNLIMITED;
        }
        let blocks = self.model.resident_blocks(self.threads.div_ceil(target.warp_size), 0, registers).max(1);
        let block_bytes = (target.multiprocessor_shared_bytes / blocks).min(target.max_shared_bytes);
        let loose = LOOSE_REGISTERS[usize::from(registers == MOST_REGISTERS)];
        let bytes = 4 * (registers - OVERHEAD_REGISTERS - loose);
        let arriving = bytes / ARRIVING_SHARE;
        Room {
            registers: bytes - arriving,
            arriving,
            shared: block_bytes.saturating_sub(RESERVED_BYTES as u32) / self.threads,
        }
    }

    fn placed(&self, piece: Piece, registers: u32) -> PlacedPiece {
        let own_work = match &self.body.steps[piece.steps[0]].action {
            Action::Products(products) => Some(products.chain.work(&self.model.target)),
            Action::Solve(call) => Some(call.solve.work()),
            _ => None,
        };
        if let Some(description) = own_work.map(|work| work.describe(self.model)) {
            return PlacedPiece { piece, placement: Placement::default(), description, is_held: false };
        }
        let has_nothing_to_move = !self.is_gpu() && piece.loads.is_empty() && piece.stores.is_empty();
        let placement = if has_nothing_to_move {
            Placement::default()
        } else {
            place(self.body, &piece, self.room(registers))
        };
        let wanted = (OVERHEAD_REGISTERS + placement.peak_bytes / 4).min(registers - OVERHEAD_REGISTERS);
        let work = EvenWork {
            threads: self.threads,
            points: self.threads,
            shared_bytes: self.threads * placement.shared_bytes(),
            registers: wanted,
            ..placement.work(self.body, &piece)
        };
        PlacedPiece { piece, placement, description: work.describe(self.model), is_held: false }
    }

    /// Holds a piece to the number of registers with which it is fastest.
    fn in_best_room(&self, placed: PlacedPiece) -> PlacedPiece {
        let is_opaque = |&step: &Step| self.body.has_own_kernel(step) || self.body.is_long_region(step);
        if !self.is_gpu() || placed.piece.steps.iter().any(is_opaque) {
            return placed;
        }
        let held_to = |registers: u32| {
            let mut held = self.placed(placed.piece.clone(), registers);
            let KernelDescription { warps, shared_bytes, .. } = held.description;
            held.description.blocks = self.model.resident_blocks(warps, shared_bytes, registers).max(1);
            held.is_held = true;
            (self.model.cycles(&held.description), held)
        };
        let better = |best: (f64, _), next: (f64, _)| if LEAST_GAIN * next.0 < best.0 { next } else { best };
        REGISTER_LIMITS.into_iter().map(held_to).reduce(better).expect("there are limits").1
    }
}
