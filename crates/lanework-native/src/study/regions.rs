//! What each region of a function holds, and how it is left.

use std::ops::BitOr;

use lanework_ir::{EntitySet, Function, FunctionId, List, Module, Op, Value};
use rustc_hash::FxHashMap;

/// Kinds of instruction that some code holds or calls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits(u8);

impl Traits {
    /// Uses memory that may change, or waits for other threads.
    pub const EFFECTS: Self = Self(1);
    /// May end a thread.
    pub const STOPS: Self = Self(2);
    pub const CHECKS: Self = Self(4);
    pub const CALLS: Self = Self(8);
    pub const BARRIERS: Self = Self(16);
    /// Looks whether another thread has faulted, as a loop that waits must.
    pub const LOOKS: Self = Self(32);
    /// Atomics and fences.
    pub const SIGNALS: Self = Self(64);
    pub const LOOPS: Self = Self(128);

    /// Whether it has any of these.
    pub fn has(self, traits: Self) -> bool {
        self.0 & traits.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RegionFacts {
    /// The `Else` of an `If`.
    pub otherwise: Option<Value>,
    pub end: Value,
    /// The `Break`s that go to its end.
    pub breaks: u32,
    /// Whether a jump in it goes to a region around it, or returns.
    pub is_escaped: bool,
    pub traits: Traits,
}

impl RegionFacts {
    /// Whether a thread that enters may not reach its end.
    pub fn loses_lanes(&self) -> bool {
        self.is_escaped || self.traits.has(Traits::STOPS)
    }
}

pub(crate) struct RegionMap {
    regions: FxHashMap<Value, RegionFacts>,
    /// The `Result`s that lanes may be given differently, by different jumps or in different rounds.
    mixed: EntitySet<Value>,
    pub whole: Traits,
}

struct WalkedRegion {
    opener: Value,
    facts: RegionFacts,
    /// The number of regions around the outermost one that it jumps to; -1 for a return.
    reach: isize,
}

impl RegionMap {
    pub fn of(module: &Module, function: &Function, callee: impl Fn(FunctionId) -> Traits) -> Self {
        let mut map =
            Self { regions: FxHashMap::default(), mixed: EntitySet::new(), whole: Traits::default() };
        let (mut open, mut loops) = (Vec::<WalkedRegion>::new(), Vec::new());
        let (ends, mut sources) = (function.region_ends(), FxHashMap::default());
        for value in function.values() {
            let op = function.op(value);
            // A value from a loop that starts at `from` or later changes while earlier lanes wait.
            let mut pass = |anchor: Value, list: List, from: usize| {
                let first_loop = loops.get(loops.partition_point(|opener: &Value| opener.index() < from));
                for (index, result) in function.results_of(anchor) {
                    let passed = function.list(list)[index];
                    if *sources.entry(result).or_insert(passed) != passed
                        || first_loop.is_some_and(|&it| it < passed)
                    {
                        map.mixed.insert(result);
                    }
                }
            };
            let (mut traits, mut reach) = (traits_of(module, op, &callee), isize::MAX);
            let depth_of =
                |open: &[WalkedRegion], region| open.partition_point(|walked| walked.opener < region);
            match op {
                Op::Block | Op::If(_) | Op::Loop(_) => {
                    loops.extend(matches!(op, Op::Loop(_)).then_some(value));
                    let facts = RegionFacts {
                        otherwise: None,
                        end: ends[value],
                        breaks: 0,
                        is_escaped: false,
                        traits,
                    };
                    open.push(WalkedRegion { opener: value, facts, reach });
                }
                Op::Else(_) => {
                    open.last_mut().expect("an `Else` stands in an `If`").facts.otherwise = Some(value)
                }
                Op::End(region) => {
                    let closed = open.pop().expect("an `End` closes a region");
                    loops.pop_if(|innermost| *innermost == region);
                    (traits, reach) = (closed.facts.traits, closed.reach);
                    map.regions.insert(
                        region,
                        RegionFacts { is_escaped: reach < open.len() as isize, ..closed.facts },
                    );
                }
                Op::Break(region, list) => {
                    pass(ends[region], list, region.index());
                    let depth = depth_of(&open, region);
                    open[depth].facts.breaks += 1;
                    reach = depth as isize;
                }
                Op::Continue(region, list) => {
                    pass(region, list, region.index() + 1);
                    reach = depth_of(&open, region) as isize;
                }
                Op::Return(_) => reach = -1,
                _ => {}
            }
            match open.last_mut() {
                Some(inner) => {
                    (inner.facts.traits, inner.reach) = (inner.facts.traits | traits, inner.reach.min(reach))
                }
                None => map.whole = map.whole | traits,
            }
        }
        map
    }

    pub fn is_mixed(&self, result: Value) -> bool {
        self.mixed.contains(result)
    }
}

impl std::ops::Index<Value> for RegionMap {
    type Output = RegionFacts;

    fn index(&self, opener: Value) -> &RegionFacts {
        &self.regions[&opener]
    }
}

fn traits_of(module: &Module, op: Op, callee: impl Fn(FunctionId) -> Traits) -> Traits {
    match op {
        Op::Load(at) if !module[at.memory].is_read_only() => Traits::EFFECTS,
        Op::Store(..) => Traits::EFFECTS,
        Op::Atomic(..) | Op::CompareExchange(..) | Op::Fence => Traits::EFFECTS | Traits::SIGNALS,
        Op::Barrier => Traits::EFFECTS | Traits::BARRIERS,
        Op::Check { .. } => Traits::STOPS | Traits::CHECKS,
        Op::StopIfFaulted => Traits::STOPS | Traits::LOOKS,
        Op::Unreachable => Traits::STOPS,
        Op::Call(id, _) => Traits::CALLS | callee(id),
        Op::Loop(_) => Traits::LOOPS,
        _ => Traits::default(),
    }
}
