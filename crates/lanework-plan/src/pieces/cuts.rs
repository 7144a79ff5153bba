//! Cuts an order of steps into pieces, and adds the steps that are better run again than remembered.
//!
//! The order is taken a window at a time. A window is handed what it needs of earlier ones, or computes it again,
//! whichever is cheaper. A piece takes windows until it is full, and ends after the one that the fewest values cross.

use lanework_ir::{EntitySet, SecondaryMap, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Step, StepFacts, StepGraph};
use super::recompute::steps_to_repeat;
use crate::cost::CostModel;

/// A kernel costs as much as this many values that cross its end.
const KERNEL_VALUES: f64 = 4.0;
/// In the size of a window, a byte of an array counts as this many instructions.
const BYTE_INSTRUCTIONS: u32 = 4;

/// A way to cut.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cutting {
    /// The most instructions in a piece.
    pub longest: u32,
    /// About how many instructions are new in a window.
    pub window: u32,
    /// Holding a value for so many instructions costs as much as loading it. With `None` it costs nothing.
    pub patience: Option<u32>,
}

/// The steps of one kernel. A step may run more than once, and an operand is the latest of its name, or else comes
/// from scratch memory.
#[derive(Clone, Default)]
pub(super) struct Piece {
    pub steps: Vec<Step>,
    /// The values that it reads from scratch memory, and those that it writes there, in rising order.
    pub loads: Vec<Value>,
    pub stores: Vec<Value>,
}

/// A position between two windows.
#[derive(Clone, Copy)]
struct Boundary {
    position: usize,
    crossing: u32,
}

/// All of `order` as one piece.
pub(super) fn whole(body: &StepGraph, order: &[Step]) -> Vec<Piece> {
    without_waste(body, vec![order.iter().map(|&step| (step, true)).collect()])
}

pub(super) fn cut(body: &StepGraph, order: &[Step], cutting: Cutting, model: &CostModel) -> Vec<Piece> {
    let places = places(body, order, cutting.window);
    let mut cutter = Cutter {
        body,
        model,
        cutting,
        windows: SecondaryMap::new(),
        sharers: SecondaryMap::new(),
        stored: EntitySet::new(),
        running: SecondaryMap::new(),
    };
    let window = |last: usize| &order[places[last - 1].position..places[last].position];
    (1..places.len()).for_each(|last| cutter.survey(window(last), last as u32));

    let (mut pieces, mut first) = (Vec::new(), 0);
    while first + 1 < places.len() {
        let (mut draft, mut best, mut own) = (GrowingPiece::default(), None, 0);
        for (last, place) in places.iter().enumerate().skip(first + 1) {
            cutter.extend(&mut draft, window(last));
            if best.is_some() && draft.instructions > cutting.longest {
                break;
            }
            own += window(last).iter().map(|&step| size(body, step)).sum::<u32>();
            let next = order.get(place.position);
            let must_end =
                body.has_own_kernel(window(last)[0]) || next.is_none_or(|&it| body.has_own_kernel(it));
            let cost = (f64::from(place.crossing) + KERNEL_VALUES) / f64::from(own.max(1));
            if must_end || best.is_none_or(|(least, _)| cost <= least) {
                best = Some((cost, (last, draft.steps.len(), draft.loads.len())));
            }
            if must_end {
                break;
            }
        }
        let (_, (last, steps, loads)) = best.expect("a piece has a window");
        draft.loads[..loads].iter().for_each(|&value| _ = cutter.stored.insert(value));
        draft.steps.truncate(steps);
        pieces.push(draft.steps);
        first = last;
    }
    without_waste(body, pieces)
}

fn size(body: &StepGraph, step: Step) -> u32 {
    body.steps[step].length() + BYTE_INSTRUCTIONS * body.steps[step].bytes
}

/// The start, the end, both sides of each step with its own kernel, and at nearly even distances the narrowest places.
fn places(body: &StepGraph, order: &[Step], window: u32) -> Vec<Boundary> {
    let mut uses = SecondaryMap::<Value, u32>::new();
    order.iter().flat_map(|&step| body.operands(step)).for_each(|&operand| uses[operand] += 1);
    let (mut crossing, mut reach) = (0, 0);
    let mut all = vec![(Boundary { position: 0, crossing }, 0)];
    for (position, &step) in (1..).zip(order) {
        crossing += body.defined(step).iter().filter(|&&value| uses[value] > 0).count() as u32;
        for &operand in body.operands(step) {
            uses[operand] -= 1;
            crossing -= u32::from(uses[operand] == 0);
        }
        reach += u64::from(size(body, step));
        all.push((Boundary { position, crossing }, reach));
    }

    let mut places = vec![all[0].0];
    let mut start = 0;
    while start < order.len() {
        let past = |part: u64| all.partition_point(|it| it.1 <= all[start].1 + u64::from(window) * part / 4);
        let (near, far) = (past(3).min(order.len()), past(5).min(order.len()));
        let apart = (start..far).find(|&position| body.has_own_kernel(order[position]));
        let narrowest = (near..=far).rev().min_by_key(|&position| all[position].0.crossing);
        start = apart.map(|position| position.max(start + 1)).or(narrowest).expect("near is not past far");
        places.push(all[start].0);
    }
    places
}

/// A piece as it grows.
#[derive(Default)]
struct GrowingPiece {
    /// Each with whether this is its first run of all.
    steps: Vec<(Step, bool)>,
    loads: Vec<Value>,
    instructions: u32,
    /// When each value was last defined or used, in instructions.
    touched: FxHashMap<Value, u32>,
}

struct Cutter<'a> {
    body: &'a StepGraph,
    model: &'a CostModel,
    cutting: Cutting,
    /// The window of each step.
    windows: SecondaryMap<Step, u32>,
    /// For each value, how many later windows use it, and the last of them.
    sharers: SecondaryMap<Value, (u32, u32)>,
    /// The values that a finished piece loads.
    stored: EntitySet<Value>,
    /// What it costs to run each step again.
    running: SecondaryMap<Step, u64>,
}

impl Cutter<'_> {
    fn survey(&mut self, window: &[Step], number: u32) {
        for &step in window {
            let StepFacts { work, bytes, .. } = &self.body.steps[step];
            let cycles = self.model.arithmetic_cycles(work) + self.model.memory_cycles((*bytes).into());
            (self.windows[step], self.running[step]) = (number, self.ticks(cycles));
            for &operand in self.body.operands(step) {
                let (count, last) = self.sharers[operand];
                if last != number && self.windows[self.body.maker(operand)] != number {
                    self.sharers[operand] = (count + 1, number);
                }
            }
        }
    }

    /// What it costs to hand a window an earlier value.
    fn keeping(&self, draft: &GrowingPiece, value: Value) -> u64 {
        let loads = match (draft.touched.get(&value), self.cutting.patience) {
            (Some(_), None) => 0.0,
            (Some(&then), Some(patience)) => {
                (f64::from(draft.instructions - then) / f64::from(patience)).min(1.0)
            }
            (None, _) if self.stored.contains(value) => 1.0,
            // Those that load it share the cost of its store.
            (None, _) => 1.0 + 1.0 / f64::from(self.sharers[value].0.clamp(1, 4)),
        };
        self.ticks(self.model.memory_cycles(loads * f64::from(self.body.size(value))))
    }

    /// Whole numbers, fine enough for the cheapest instruction.
    fn ticks(&self, cycles: f64) -> u64 {
        (4.0 * cycles / self.model.lane_cycles()) as u64
    }

    fn extend(&self, draft: &mut GrowingPiece, window: &[Step]) {
        let (body, number) = (self.body, self.windows[window[0]]);
        let operands = window.iter().flat_map(|&step| body.operands(step)).copied();
        let earlier = operands.filter(|&operand| self.windows[body.maker(operand)] != number);
        let earlier = earlier.filter(|_| !body.has_own_kernel(window[0]));
        let allowance = self.cutting.longest / 3 * 2;
        let running = |step| self.running[step];
        let mut to_repeat = steps_to_repeat(body, earlier, allowance, |it| self.keeping(draft, it), running);

        let mut path = Vec::new();
        for &own in window {
            path.push((own, false));
            while let Some((step, is_ready)) = path.pop() {
                if is_ready {
                    draft.push(body, step, step == own);
                } else if step == own || to_repeat.remove(&step) {
                    path.push((step, true));
                    path.extend(body.operands(step).iter().rev().map(|&it| (body.maker(it), false)));
                }
            }
        }
    }
}

impl GrowingPiece {
    fn push(&mut self, body: &StepGraph, step: Step, is_first_run: bool) {
        self.steps.push((step, is_first_run));
        self.instructions += body.steps[step].length();
        for &operand in body.operands(step) {
            if self.touched.insert(operand, self.instructions).is_none() {
                self.loads.push(operand);
                self.instructions += 2;
            }
        }
        self.touched.extend(body.defined(step).iter().map(|&value| (value, self.instructions)));
    }
}

/// Stores only what later pieces load, and drops the steps and the pieces that are then of no use.
fn without_waste(body: &StepGraph, drafts: Vec<Vec<(Step, bool)>>) -> Vec<Piece> {
    let (mut pieces, mut loaded_later) = (Vec::new(), EntitySet::new());
    for draft in drafts.into_iter().rev() {
        let (mut piece, mut alive) = (Piece::default(), FxHashSet::default());
        for (step, is_first_run) in draft.into_iter().rev() {
            let mut is_needed = body.steps[step].has_effect;
            for &value in body.defined(step) {
                let is_stored = is_first_run && loaded_later.contains(value);
                piece.stores.extend(is_stored.then_some(value));
                is_needed |= alive.remove(&value) | is_stored;
            }
            if is_needed {
                piece.steps.push(step);
                alive.extend(body.operands(step));
            }
        }
        piece.steps.reverse();
        piece.stores.sort_unstable();
        piece.loads = alive.into_iter().inspect(|&value| _ = loaded_later.insert(value)).collect();
        piece.loads.sort_unstable();
        pieces.extend(Some(piece).filter(|piece| !piece.steps.is_empty()));
    }
    pieces.reverse();
    pieces
}
