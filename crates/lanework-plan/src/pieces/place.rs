//! Places the values of a piece in registers, shared memory and local memory.
//!
//! When the registers are full, the value that is needed latest leaves them. The shortest of these absences are spent
//! in shared memory, and the rest in local memory, which stays in the cache, or in the value's row of scratch memory.
//! Loads then move up, as far as free registers allow, so that the waits for them overlap with other work.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use lanework_ir::{Value, entities};
use rustc_hash::FxHashMap;

use super::body::{Action, StepGraph};
use super::cuts::Piece;
use crate::cost::{EvenWork, WorkCount};
use crate::lists::KeyedLists;

entities! {
    struct Position;
    struct VersionId;
}

/// The versions that each step uses, and the positions at which each version is used.
type Operands = KeyedLists<Position, VersionId>;
type Uses = KeyedLists<VersionId, u32>;

/// What one thread has for its values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// Bytes of registers, and more for values on their way from memory. The rest are the vendor's compiler's.
    pub registers: u32,
    pub arriving: u32,
    /// Bytes of shared memory, the tile of rows included.
    pub shared: u32,
}

impl Room {
    pub const UNLIMITED: Self = Self { registers: u32::MAX, arriving: 0, shared: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Shared(u32),
    Local(u32),
    Scratch,
}

/// A load before the step at some position of the piece, or a store after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub position: u32,
    pub value: Value,
    pub home: Home,
}

#[derive(Default)]
pub(super) struct Placement {
    /// In order of position.
    pub loads: Vec<Move>,
    pub stores: Vec<Move>,
    /// Bytes of shared memory that each thread needs for its rows, and for one value.
    pub tile_bytes: u32,
    pub slot_bytes: u32,
    pub shared_slots: u32,
    pub local_slots: u32,
    /// The most bytes in registers, those on their way from memory aside.
    pub peak_bytes: u32,
}

/// One run of a step gives one version of each of its values, and so does the first load from scratch memory.
struct Version {
    value: Value,
    size: u32,
    born: Option<u32>,
}

/// A time for which a version is in no register: after the step at `from`, if it had one, and before that at `to`.
#[derive(Clone, Copy)]
struct Absence {
    version: usize,
    from: Option<u32>,
    to: u32,
    is_in_shared: bool,
}

/// A slot that is held from the store after `span.start` to the load before `span.end`.
struct Stay {
    value: Value,
    span: Range<u32>,
    is_in_shared: bool,
}

pub(super) fn place(body: &StepGraph, piece: &Piece, room: Room) -> Placement {
    let (versions, operands, stores) = versions(body, piece);
    let each_use = |position: Position| operands[position].iter().map(move |&it| (it, position.as_u32()));
    let uses = Uses::gather(versions.len(), || operands.keys().flat_map(each_use));
    let mut absences = absences(&versions, &operands, &uses, room.registers);

    let tile_bytes = piece.steps.iter().map(|&step| body.steps[step].action.tile_bytes()).max().unwrap_or(0);
    let wide = absences.iter().filter(|absence| versions[absence.version].size > 4).count();
    let slot_bytes = if 4 * wide > absences.len() { 8 } else { 4 };
    let mut shared = Occupancy::new(piece.steps.len(), room.shared.saturating_sub(tile_bytes) / slot_bytes);
    share_out(&mut absences, &versions, slot_bytes, &mut shared);
    let (stays, stay_of) = stays(&absences, &versions, &mut shared);

    let mut placement = Placement { stores, tile_bytes, slot_bytes, ..Placement::default() };
    let homes = placement.number_slots(&stays);
    let homes: Vec<_> =
        stay_of.into_iter().map(|stay| stay.map_or(Home::Scratch, |stay| homes[stay])).collect();
    let mut registers = registers_in_use(&versions, &uses, &absences, piece.steps.len());
    placement.peak_bytes = registers.used.iter().copied().max().unwrap_or(0);
    registers.limit = room.registers.saturating_add(room.arriving);
    placement.loads =
        early_loads(body, piece, &versions, absences.into_iter().zip(homes).collect(), registers);
    placement.stores.sort_by_key(|store| store.position);
    placement
}

/// The versions, those that each step uses, and the stores for later pieces.
fn versions(body: &StepGraph, piece: &Piece) -> (Vec<Version>, Operands, Vec<Move>) {
    let version = |value, born| Version { value, size: body.size(value), born };
    let mut versions: Vec<_> = piece.loads.iter().map(|&value| version(value, None)).collect();
    let mut latest: FxHashMap<_, _> = piece.loads.iter().copied().zip((0..).map(VersionId::new)).collect();
    let (mut operands, mut stores) = (Operands::new(), Vec::new());
    for (position, &step) in (0..).zip(&piece.steps) {
        operands.push(body.operands(step).iter().map(|operand| latest[operand]));
        for &value in body.defined(step) {
            let is_first = latest.insert(value, VersionId::new(versions.len())).is_none();
            versions.push(version(value, Some(position)));
            if is_first && piece.stores.binary_search(&value).is_ok() {
                stores.push(Move { position, value, home: Home::Scratch });
            }
        }
    }
    (versions, operands, stores)
}

/// By Belady's rule; in order of version, and then of time.
fn absences(versions: &[Version], operands: &Operands, uses: &Uses, room: u32) -> Vec<Absence> {
    let (mut absences, mut held, mut held_bytes) = (Vec::new(), BinaryHeap::new(), 0);
    let (mut is_held, mut uses_done) = (vec![false; versions.len()], vec![0; versions.len()]);
    let mut newborn = (0..versions.len()).filter(|&version| versions[version].born.is_some()).peekable();
    for (position, key) in (0..).zip(operands.keys()) {
        let used = operands[key].iter().map(|version| version.index());
        for version in used.clone() {
            if !is_held[version] {
                let earlier = uses[VersionId::new(version)][..uses_done[version]].last().copied();
                let from = earlier.or(versions[version].born);
                absences.push(Absence { version, from, to: position, is_in_shared: false });
            }
            uses_done[version] += 1;
        }
        let born =
            std::iter::from_fn(|| newborn.next_if(|&version| versions[version].born == Some(position)));
        for version in used.chain(born) {
            let (next, size) =
                (uses[VersionId::new(version)].get(uses_done[version]), versions[version].size);
            held_bytes = held_bytes + size * u32::from(next.is_some()) - size * u32::from(is_held[version]);
            is_held[version] = next.is_some();
            held.extend(next.map(|&next| (next, version)));
        }
        while held_bytes > room
            && let Some((_, version)) = held.pop()
        {
            // Entries for uses that are past stay at the bottom of the heap, and are never reached.
            is_held[version] = false;
            held_bytes -= versions[version].size;
        }
    }
    absences.sort_by_key(|absence| absence.version);
    absences
}

/// How much of something is in use after each step.
struct Occupancy {
    used: Vec<u32>,
    limit: u32,
}

impl Occupancy {
    fn new(steps: usize, limit: u32) -> Self {
        Self { used: vec![0; steps], limit }
    }

    /// Takes one for all of `span`, if there is one.
    fn take(&mut self, span: Range<u32>) -> bool {
        let used = &mut self.used[span.start as usize..span.end as usize];
        let is_free = used.iter().all(|&used| used < self.limit);
        used.iter_mut().take_while(|_| is_free).for_each(|used| *used += 1);
        is_free
    }
}

/// Gives shared memory to the absences that save the most traffic for the time that they hold it.
fn share_out(absences: &mut [Absence], versions: &[Version], slot_bytes: u32, shared: &mut Occupancy) {
    let mut candidates = Vec::new();
    for of_one in absences.chunk_by_mut(|a, b| a.version == b.version) {
        let version = &versions[of_one[0].version];
        let saved = if version.born.is_some() { 1.0 + 1.0 / of_one.len() as f32 } else { 1.0 };
        for absence in of_one.iter_mut().filter(|_| version.size <= slot_bytes) {
            candidates.extend(absence.from.map(|from| ((absence.to - from) as f32 / saved, from, absence)));
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, from, absence) in candidates {
        absence.is_in_shared = shared.take(from..absence.to);
    }
}

/// The stays, and that of each absence. A value that is still in its slot need not be stored again.
fn stays(
    absences: &[Absence],
    versions: &[Version],
    shared: &mut Occupancy,
) -> (Vec<Stay>, Vec<Option<usize>>) {
    let (mut stays, mut stay_of) = (Vec::<Stay>::new(), Vec::new());
    for of_one in absences.chunk_by(|a, b| a.version == b.version) {
        let (version, mut latest) = (&versions[of_one[0].version], [None::<usize>; 2]);
        for &Absence { from, to, is_in_shared, .. } in of_one {
            let Some(from) = from.filter(|_| is_in_shared || version.born.is_some()) else {
                stay_of.push(None);
                continue;
            };
            let latest = &mut latest[usize::from(is_in_shared)];
            match latest.filter(|&stay| !is_in_shared || shared.take(stays[stay].span.end..from)) {
                Some(stay) => stays[stay].span.end = to,
                None => {
                    *latest = Some(stays.len());
                    stays.push(Stay { value: version.value, span: from..to, is_in_shared });
                }
            }
            stay_of.push(*latest);
        }
    }
    (stays, stay_of)
}

/// In bytes, if each load stands just before its use.
fn registers_in_use(versions: &[Version], uses: &Uses, absences: &[Absence], steps: usize) -> Occupancy {
    let mut changes = vec![0i32; steps + 1];
    let mut hold = |from: Option<u32>, to: u32, bytes: i32| {
        changes[from.unwrap_or(0) as usize] += bytes;
        changes[to as usize] -= bytes;
    };
    for (index, version) in versions.iter().enumerate() {
        uses[VersionId::new(index)]
            .last()
            .into_iter()
            .for_each(|&last| hold(version.born, last, version.size as i32));
    }
    absences.iter().for_each(|it| hold(it.from, it.to, -(versions[it.version].size as i32)));
    let used = changes.into_iter().scan(0u32, |used, change| {
        *used = used.wrapping_add_signed(change);
        Some(*used)
    });
    Occupancy { used: used.collect(), limit: 0 }
}

fn early_loads(
    body: &StepGraph,
    piece: &Piece,
    versions: &[Version],
    mut absences: Vec<(Absence, Home)>,
    mut registers: Occupancy,
) -> Vec<Move> {
    /// Instructions that cover the wait for shared memory, and for the device's.
    const DISTANCES: [u32; 2] = [10, 200];
    let [near, far] = DISTANCES;
    absences.sort_by_key(|(absence, _)| absence.to);
    let early = |(absence, home): (Absence, Home)| {
        let Version { value, size, .. } = versions[absence.version];
        let (mut position, mut distance) = (absence.to, if absence.is_in_shared { near } else { far });
        while position > absence.from.map_or(0, |from| from + 1) && distance > 0 {
            let used = &mut registers.used[position as usize - 1];
            if *used + size > registers.limit {
                break;
            }
            *used += size;
            position -= 1;
            distance = distance.saturating_sub(body.steps[piece.steps[position as usize]].length());
        }
        Move { position, value, home }
    };
    let mut loads: Vec<_> = absences.into_iter().map(early).collect();
    loads.sort_by_key(|load| load.position);
    loads
}

impl Placement {
    /// Gives each stay a slot and its store.
    fn number_slots(&mut self, stays: &[Stay]) -> Vec<Home> {
        let mut homes = vec![Home::Scratch; stays.len()];
        let mut by_start: Vec<_> = (0..stays.len()).collect();
        by_start.sort_by_key(|&stay| stays[stay].span.start);
        let mut taken = [BinaryHeap::new(), BinaryHeap::new()];
        for index in by_start {
            let Stay { value, span, is_in_shared } = &stays[index];
            let taken = &mut taken[usize::from(*is_in_shared)];
            let slot = match taken.peek() {
                Some(&Reverse((end, slot))) if end <= span.start => taken.pop().map_or(slot, |_| slot),
                _ => taken.len() as u32,
            };
            taken.push(Reverse((span.end, slot)));
            homes[index] = if *is_in_shared { Home::Shared(slot) } else { Home::Local(slot) };
            self.stores.push(Move { position: span.start, value: *value, home: homes[index] });
        }
        [self.local_slots, self.shared_slots] = taken.map(|slots| slots.len() as u32);
        homes
    }

    /// The shared memory that a thread needs.
    pub fn shared_bytes(&self) -> u32 {
        self.tile_bytes + self.shared_slots * self.slot_bytes
    }

    /// What the piece does for a point. The caller knows the block and the registers.
    pub fn work(&self, body: &StepGraph, piece: &Piece) -> EvenWork {
        let (mut even, mut work) = (EvenWork::default(), WorkCount::default());
        for facts in piece.steps.iter().map(|&step| &body.steps[step]) {
            let is_write = matches!(facts.action, Action::Write(_));
            *if is_write { &mut even.traffic.written } else { &mut even.traffic.read } +=
                f64::from(facts.bytes);
            even.shared_traffic +=
                if facts.action.tile_bytes() > 0 { 2.0 * f64::from(facts.bytes) } else { 0.0 };
            even.waits += facts.waits;
            work += facts.work;
        }
        let moves =
            self.loads.iter().map(|load| (load, false)).chain(self.stores.iter().map(|store| (store, true)));
        for (&Move { value, home, .. }, is_store) in moves {
            *match home {
                Home::Shared(_) => &mut even.shared_traffic,
                Home::Local(_) => &mut even.traffic.spilled,
                Home::Scratch if is_store => &mut even.traffic.written,
                Home::Scratch => &mut even.traffic.read,
            } += f64::from(body.size(value));
        }
        let moves = (self.loads.len() + self.stores.len()) as f64;
        EvenWork {
            instructions: work.issued() + moves,
            doubles: work.double(),
            code: work.length + moves,
            ..even
        }
    }
}
