//! What a kernel's code does to its buffers, as far as poison needs to know.

use lanework_ir::{Axis, Binary, Compare, Function, Module, Op, Space, Special, Type, Unary, Value};

/// What a kernel does to one memory.
#[derive(Clone, Default)]
pub(crate) struct Effect {
    pub reads: bool,
    pub fill: Option<Fill>,
}

/// Stores that each thread is sure to make to the element at its own position.
#[derive(Clone)]
pub(crate) struct Fill {
    /// Whether the position counts row by row over x and y, and not along x alone.
    by_rows: bool,
    /// A thread past the end of one of these may not get as far as the stores.
    pub limits: Limiters,
    /// The offset and the size of each scalar that is stored.
    scalars: Vec<(u32, u32)>,
}

impl Fill {
    /// Whether a launch of `extent` has a thread for each of `length` elements, and stores the whole of each:
    /// all its bytes, or all its scalars if their number is known.
    #[inline]
    pub fn covers(&self, [x, y, _]: [u64; 3], length: usize, bytes: usize, scalars: Option<usize>) -> bool {
        let stored = || self.scalars.iter().map(|&(_, size)| size as usize).sum::<usize>();
        let threads = if self.by_rows { x.saturating_mul(y) } else { x };
        threads >= length as u64 && (scalars == Some(self.scalars.len()) || stored() == bytes)
    }
}

/// Buffers, by their places among the arguments.
type Limiters = Vec<usize>;

/// The effect on each memory, and whether anything is printed.
pub(super) fn effects(module: &Module) -> (Vec<Effect>, bool) {
    let (mut effects, mut prints) = (vec![Effect::default(); module.memories.len()], false);
    for op in module.functions.iter().flat_map(|function| function.values().map(|value| function.op(value))) {
        match op {
            Op::Load(at) | Op::Atomic(_, at, _) | Op::CompareExchange(at, ..) => {
                effects[at.memory.index()].reads = true
            }
            Op::Print(..) => prints = true,
            _ => {}
        }
    }
    find_fills(module, &mut effects);
    (effects, prints)
}

/// What a value is known to be.
#[derive(Clone)]
enum Known {
    Nothing,
    Special(Special),
    BlockStart(Axis),
    Index(Axis),
    RowStart,
    IndexByRows,
    Shortest(Limiters),
    /// What a condition is for every thread of the launch that is within the limits.
    Truth(bool, Limiters),
}

impl Known {
    fn of(module: &Module, entry: &Function, value: Value, known: &[Self]) -> Self {
        let is_wide = entry.try_ty(value) == Some(Type::U64);
        match entry.op(value) {
            Op::Special(special) => Self::Special(special),
            Op::Length(memory) if matches!(module[memory].space, Space::Buffer { .. }) => {
                let place = module.arguments.iter().position(|&argument| argument == memory);
                place.map_or(Self::Nothing, |place| Self::Shortest(vec![place]))
            }
            Op::Cast(a) if is_wide && matches!(known[a.index()], Self::Special(_)) => {
                known[a.index()].clone()
            }
            Op::Unary(Unary::Not, a) => known[a.index()].negated(),
            Op::Compare(Compare::Lt, a, b) => known[a.index()].below(&known[b.index()]),
            Op::Compare(Compare::Le, a, b) => known[b.index()].below(&known[a.index()]).negated(),
            Op::Binary(operator, a, b) if is_wide || matches!(operator, Binary::And | Binary::Or) => {
                let (a, b) = (&known[a.index()], &known[b.index()]);
                a.with(operator, b).or_else(|| b.with(operator, a)).unwrap_or(Self::Nothing)
            }
            _ => Self::Nothing,
        }
    }

    fn negated(&self) -> Self {
        if let Self::Truth(holds, limits) = self {
            Self::Truth(!holds, limits.clone())
        } else {
            Self::Nothing
        }
    }

    fn below(&self, bound: &Self) -> Self {
        match (self, bound) {
            (Self::Index(_) | Self::IndexByRows, Self::Shortest(limits)) => Self::Truth(true, limits.clone()),
            (Self::Index(a), Self::Special(Special::Extent(b))) if a == b => Self::Truth(true, Vec::new()),
            _ => Self::Nothing,
        }
    }

    fn with(&self, operator: Binary, other: &Self) -> Option<Self> {
        use Special::{BlockIndex, BlockSize, Extent, ThreadIndex};
        Some(match (self, operator, other) {
            (&Self::Special(BlockIndex(a)), Binary::Mul, &Self::Special(BlockSize(b))) if a == b => {
                Self::BlockStart(a)
            }
            (&Self::BlockStart(a), Binary::Add, &Self::Special(ThreadIndex(b))) if a == b => Self::Index(a),
            (Self::Index(Axis::Y), Binary::Mul, Self::Special(Extent(Axis::X))) => Self::RowStart,
            (Self::RowStart, Binary::Add, Self::Index(Axis::X)) => Self::IndexByRows,
            (Self::Shortest(a), Binary::Min, Self::Shortest(b)) => Self::Shortest(both(a, b)),
            (Self::Truth(true, a), Binary::And, Self::Truth(true, b)) => Self::Truth(true, both(a, b)),
            (Self::Truth(false, a), Binary::Or, Self::Truth(false, b)) => Self::Truth(false, both(a, b)),
            _ => return None,
        })
    }
}

/// An open region, and whether the threads that come to it are in it by now.
struct Enclosure {
    opener: Value,
    is_run: Known,
}

impl Enclosure {
    /// Its limits, if within those it is run by all threads, or else by none.
    fn limits(&self, by_all: bool) -> Option<&Limiters> {
        match &self.is_run {
            Known::Truth(holds, limits) if *holds == by_all => Some(limits),
            _ => None,
        }
    }
}

fn find_fills(module: &Module, effects: &mut [Effect]) {
    let entry = module.entry();
    let (mut known, mut open) = (Vec::with_capacity(entry.len()), Vec::<Enclosure>::new());
    // Threads past these may have jumped ahead.
    let mut passed = Limiters::new();
    for value in entry.values() {
        known.push(Known::of(module, entry, value, &known));
        match entry.op(value) {
            Op::Block => open.push(Enclosure { opener: value, is_run: Known::Truth(true, Vec::new()) }),
            Op::Loop(_) => open.push(Enclosure { opener: value, is_run: Known::Nothing }),
            Op::If(condition) => {
                open.push(Enclosure { opener: value, is_run: known[condition.index()].clone() })
            }
            Op::Else(_) => open.last_mut().into_iter().for_each(|arm| arm.is_run = arm.is_run.negated()),
            Op::End(_) => _ = open.pop(),
            Op::Break(target, _) if open.last().is_some_and(|region| region.opener == target) => {}
            jump @ (Op::Break(..) | Op::Return(_)) => {
                match (open.iter().find_map(|region| region.limits(false)), jump) {
                    (Some(limits), _) => passed = both(&passed, limits),
                    (None, Op::Break(target, _)) => {
                        let left = open.iter_mut().filter(|region| region.opener >= target);
                        left.for_each(|region| region.is_run = Known::Nothing);
                    }
                    (None, _) => return,
                }
            }
            Op::Store(at, scalar) if at.stride == module[at.memory].element_size => {
                let by_rows = match known[at.index.index()] {
                    Known::Index(Axis::X) => false,
                    Known::IndexByRows => true,
                    _ => continue,
                };
                let guards: Option<Vec<_>> = open.iter().map(|region| region.limits(true)).collect();
                let Some(guards) = guards else { continue };
                let empty = Fill { by_rows, limits: Vec::new(), scalars: Vec::new() };
                let fill = effects[at.memory.index()].fill.get_or_insert(empty);
                if fill.by_rows == by_rows
                    && let Err(place) = fill.scalars.binary_search_by_key(&at.offset, |&(offset, _)| offset)
                {
                    fill.scalars.insert(place, (at.offset, entry.ty(scalar).size()));
                    fill.limits =
                        guards.into_iter().fold(both(&fill.limits, &passed), |all, more| both(&all, more));
                }
            }
            _ => {}
        }
    }
}

fn both(a: &[usize], b: &[usize]) -> Limiters {
    a.iter().chain(b.iter().filter(|limit| !a.contains(limit))).copied().collect()
}
