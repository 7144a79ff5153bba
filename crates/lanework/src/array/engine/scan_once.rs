//! The kernel that scans in one pass over memory, on a GPU whose running blocks may wait for each other.
//!
//! Blocks take tiles in the order in which they start. Each posts the total of its tile, and gathers what comes before
//! from three levels of such *notes*: the earlier tiles of its group of 32, the earlier groups of its 32 groups, and
//! all before those. Which notes it combines depends only on its number, so the order of a sum is fixed.

use lanework_ir::{Atomic, Shuffle, Type};
use lanework_stage::stage::flow::when;
use lanework_stage::trace::{Compute, Node, record};
use lanework_stage::value::Compares;

use super::program::{ChainCode, KernelTemplate};
use super::shared::{Board, change_if};
use super::walk::{OperandWalk, Walker};
use crate::{Device, DeviceKind, Val, block, select};

const LANES: usize = 32;
const WARPS: usize = 8;
const THREADS: usize = WARPS * LANES;
const LEVELS: usize = 3;

/// Registers that a thread fills with elements. Their loads must cover the time for which other blocks wait.
const REGISTERS: usize = 32;

/// The most words in an element.
const MAX_WORDS: usize = 8;

/// A word of a note has 32 bits of its element, and above them this, so that one read tells whether it is there.
const POSTED: u64 = 1 << 32;

pub(super) struct ScanOnce {
    /// Places that a thread takes. Those of a warp's lanes lie side by side in each round.
    rounds: usize,
    /// The operand that gets the results. The next holds the count of tiles that are taken, and then the notes.
    output: usize,
    tiles: usize,
    note_words: usize,
}

/// The combination of some elements, unless there are none.
#[derive(Clone)]
struct Partial {
    exists: Val<bool>,
    scalars: Vec<Node>,
}

impl Partial {
    fn of(scalars: Vec<Node>) -> Self {
        Self { exists: true.into(), scalars }
    }

    fn then(&self, code: &ChainCode, later: &Self) -> Self {
        let pairs = self.scalars.iter().zip(&later.scalars);
        let either = pairs.map(|(&earlier, &other)| later.exists.0.select(other, earlier)).collect();
        let scalars =
            change_if(self.exists & later.exists, either, |_| code.combine(&self.scalars, &later.scalars));
        Self { exists: self.exists | later.exists, scalars }
    }
}

fn shuffle(kind: Shuffle, scalars: &[Node], operand: Val<usize>) -> Vec<Node> {
    let operand = operand.cast::<u32>().0;
    scalars.iter().map(|&scalar| record(|recorder| recorder.shuffle(kind, scalar, operand))).collect()
}

/// Combines `own` with that of the `earlier` lanes below, of which there are fewer than `most`.
fn scan_lanes(code: &ChainCode, own: Vec<Node>, earlier: Val<usize>, most: usize) -> Vec<Node> {
    (0..most.ilog2()).map(|bit| Val::from(1usize << bit)).fold(own, |own, distance| {
        let partner = shuffle(Shuffle::Up, &own, distance);
        change_if(distance.at_most(earlier), own, |own| code.combine(&partner, own))
    })
}

fn words_of(ty: Type) -> usize {
    ty.size().div_ceil(4) as usize
}

struct Notes<'a> {
    walker: &'a Walker<'a>,
    operand: usize,
    types: &'a [Type],
}

impl Notes<'_> {
    fn first_word(&self, level: Val<usize>, index: Val<usize>) -> Val<usize> {
        (level * block::count::__staged() + index) * self.types.iter().copied().map(words_of).sum::<usize>()
            + 1
    }

    fn post(&self, level: usize, index: Val<usize>, scalars: &[Node]) {
        let words = scalars.iter().flat_map(|&scalar| {
            let ty = scalar.ty();
            let bits = if ty == Type::Bool { scalar } else { scalar.bitcast(ty.unsigned()) };
            let bits = Val::<u64>::new(bits.cast(Type::U64));
            (0..words_of(ty)).map(move |half| bits >> Val::from(32 * half) & (POSTED - 1) | POSTED)
        });
        let first = self.first_word(level.into(), index);
        for (place, word) in words.enumerate() {
            self.walker.update(self.operand, first + place, Atomic::Swap, word);
        }
    }

    fn wait_for(&self, level: Val<usize>, index: Val<usize>) -> Vec<Node> {
        let (mut next, mut posted) = (self.first_word(level, index), Val::from(POSTED));
        let (polling, _) = record(|recorder| recorder.begin_loop(&[]));
        let read = |&ty: &Type| {
            let mut bits = Val::from(0u64);
            for half in 0..words_of(ty) {
                let word = self.walker.update(self.operand, next, Atomic::Or, 0.into());
                (next, posted, bits) =
                    (next + 1, posted & word, bits | (word & (POSTED - 1)) << Val::from(32 * half));
            }
            if ty == Type::Bool { bits.differs(0.into()).0 } else { bits.0.cast(ty.unsigned()).bitcast(ty) }
        };
        let scalars: Vec<_> = self.types.iter().map(read).collect();
        let is_there = posted.differs(0.into()).0;
        let found = record(|recorder| {
            recorder.begin_if(is_there)?;
            recorder.leave(polling, &scalars)?;
            recorder.begin_else()?;
            recorder.repeat(polling, &[])?;
            recorder.end()?;
            recorder.abandon_arm()?;
            recorder.end()
        });
        found.expect("the loop is left with a note")
    }

    /// Posts the `total` of a tile, and gives all that comes before it. Each level has a warp.
    fn exchange(&self, code: &ChainCode, tile: Val<usize>, total: &[Node]) -> Partial {
        let (thread, gathered) = (block::thread::__staged(), Board::new(self.types.to_vec(), LEVELS));
        let (level, lane) = (thread / LANES, thread % LANES);
        let index_on = |level: Val<usize>| tile >> (level * LANES.ilog2() as usize);
        let needed_on = |level: Val<usize>| {
            select(level.below((LEVELS - 1).into()), index_on(level) % LANES, index_on(level).min(1.into()))
        };
        when(thread.equals(0.into()), &mut [], |_| self.post(0, tile, total));
        let needed = needed_on(level.min((LEVELS - 1).into()));
        when(level.below(LEVELS.into()) & needed.differs(0.into()), &mut [], |_| {
            let note = self.wait_for(level, index_on(level) - needed + lane.min(needed - 1));
            let through = scan_lanes(code, note, select(lane.below(needed), lane, 0.into()), LANES);
            when(lane.equals(needed - 1), &mut [], |_| {
                gathered.write(level, &through);
                // A group's total must not wait for other groups, or they would all run in turn.
                when(level.equals(0.into()) & needed.equals((LANES - 1).into()), &mut [], |_| {
                    self.post(1, tile / LANES, &code.combine(&through, total));
                });
            });
        });
        block::barrier::__staged();
        let of_level = |level: usize| Partial {
            exists: needed_on(level.into()).differs(0.into()),
            scalars: gathered.read(level.into()),
        };
        let before = of_level(2).then(code, &of_level(1)).then(code, &of_level(0));
        let ends_all_groups = ((tile + 1) % (LANES * LANES)).equals(0.into());
        when(thread.equals(0.into()) & ends_all_groups, &mut [], |_| {
            self.post(2, tile / (LANES * LANES), &code.combine(&before.scalars, total));
        });
        before
    }
}

impl ScanOnce {
    /// `None` if it does not suit the device or the elements.
    pub fn plan(device: &Device, types: &[Type], walk: &OperandWalk, output: usize) -> Option<Self> {
        let note_words: usize = types.iter().copied().map(words_of).sum();
        if device.kind() != DeviceKind::Cuda || !(1..=MAX_WORDS).contains(&note_words) {
            return None;
        }
        // Each round also keeps what comes before it.
        let rounds = (REGISTERS / (note_words * walk.width().max(2))).max(1);
        Some(Self { rounds, output, tiles: walk.map.count(0).div_ceil(THREADS * rounds), note_words })
    }

    /// The words of its own operand, which start as 0.
    pub fn words(&self) -> usize {
        1 + LEVELS * self.tiles * self.note_words
    }

    pub fn threads(&self) -> usize {
        self.tiles * THREADS
    }
}

impl KernelTemplate for ScanOnce {
    fn key(&self) -> (&'static str, [usize; 3]) {
        ("array_scan_once", [self.rounds, self.output, 0])
    }

    fn block_threads(&self) -> Option<usize> {
        Some(THREADS)
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let (thread, count) = (block::thread::__staged(), walker.count(0));
        let (warp, lane) = (thread / LANES, thread % LANES);
        let (notes, taken) =
            (Notes { walker, operand: self.output + 1, types: code.types() }, Board::new([Type::U32], 1));
        when(thread.equals(0.into()), &mut [], |_| {
            taken.write(0.into(), &[walker.add_to_half(notes.operand, 0.into(), 0, 1.into()).0]);
        });
        block::barrier::__staged();
        let tile = Val::<u32>::new(taken.read(0.into())[0]).cast::<usize>();

        let place = |round: usize| (tile * WARPS + warp) * (self.rounds * LANES) + lane + round * LANES;
        // A place past the end repeats the last, which changes only what is not stored.
        let load =
            |round| walker.load_inputs(&walker.advance(walker.origin(), 0, place(round).min(count - 1)));
        let inputs: Vec<_> = (0..self.rounds).map(load).collect();
        let (mut rounds, mut in_warp) = (Vec::new(), None::<Partial>);
        for inputs in inputs {
            let elements: Vec<_> = inputs.iter().map(|inputs| code.element(inputs)).collect();
            let own =
                elements[1..].iter().fold(elements[0].clone(), |own, element| code.combine(&own, element));
            let through = scan_lanes(code, own, lane, LANES);
            let below =
                Partial { exists: lane.differs(0.into()), scalars: shuffle(Shuffle::Up, &through, 1.into()) };
            let all = Partial::of(shuffle(Shuffle::Index, &through, (LANES - 1).into()));
            let [below, all] = [below, all]
                .map(|part| in_warp.as_ref().map_or(part.clone(), |earlier| earlier.then(code, &part)));
            rounds.push((below, elements));
            in_warp = Some(all);
        }

        let of_warps = Board::new(code.types().to_vec(), WARPS);
        let in_warp = in_warp.expect("there is a round").scalars;
        when(lane.equals(0.into()), &mut [], |_| of_warps.write(warp, &in_warp));
        block::barrier::__staged();
        let through = scan_lanes(code, of_warps.read(lane % WARPS), lane % WARPS, WARPS);
        let in_tile =
            Partial { exists: warp.differs(0.into()), scalars: shuffle(Shuffle::Index, &through, warp - 1) };
        let total = shuffle(Shuffle::Index, &through, (WARPS - 1).into());
        let before_warp = notes.exchange(code, tile, &total).then(code, &in_tile);

        for (round, (below, elements)) in rounds.into_iter().enumerate() {
            when(place(round).below(count), &mut [], |_| {
                let (mut before, mut results) = (before_warp.then(code, &below), Vec::new());
                for element in elements {
                    if let Some(check) = code.check() {
                        when(before.exists, &mut [], |_| check(&before.scalars, &element));
                    }
                    before = before.then(code, &Partial::of(element));
                    before.exists = true.into();
                    results.push(before.scalars.clone());
                }
                let at = walker.advance(walker.origin(), 0, place(round))[self.output];
                results
                    .iter()
                    .enumerate()
                    .for_each(|(lane, result)| walker.store(self.output, at, lane, result));
            });
        }
    }
}
