//! Interleaves independent chains of arithmetic.
//!
//! A processor looks about a hundred instructions ahead, so it runs a long sum or a polynomial at the pace of its
//! latency: an eighth of what it could. Here a simple model of it runs each straight stretch of code, and wherever the
//! next instruction would wait, a later one is taken, as long as the values that this adds fit in a share of the registers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use lanework_ir::{Binary, Function, Op, Rewriter, SecondaryMap, Unary, Value};

use super::variation::{Variation, Variations};
use crate::code::RegisterClass;
use crate::machine::MachineFacts;

/// The processor finds the parallel work in a shorter stretch by itself.
const SHORTEST: usize = 48;

/// How far an instruction may move.
const REACH: usize = 1000;

/// The operations on vectors of floats that a processor has under way at once.
const IN_FLIGHT: usize = 8;

/// What the machine allows. Time is counted in the instructions that it can start.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// The time from an operation on floats to its result.
    latency: u32,
    /// The values that may be alive beyond those that are in the order as written.
    extra_values: i32,
}

impl Allowance {
    /// For values of so many vectors each; `None` if those keep the processor busy by themselves.
    pub fn of(machine: &MachineFacts, vectors: usize) -> Option<Self> {
        let registers = machine.registers[RegisterClass::Vector as usize].len();
        let (latency, extra_values) = ((IN_FLIGHT / vectors) as u32, (registers / 2 / vectors) as i32);
        (latency > 2).then_some(Self { latency, extra_values })
    }
}

#[derive(Clone, Copy, Default)]
struct NodeProgress {
    /// Operands in its stretch that have not been taken, and uses that have not.
    operands: u32,
    uses: u32,
    /// When its operands are there.
    start: u32,
    is_taken: bool,
}

struct Interleaver<'a> {
    function: &'a Function,
    variations: &'a Variations,
    allowance: Allowance,
    /// The users of each value in its stretch, as ranges of `users`.
    first_user: Vec<u32>,
    users: Vec<Value>,
    progress: SecondaryMap<Value, NodeProgress>,
    order: Vec<Value>,
    now: u32,
    alive: i32,
    waiting: BinaryHeap<Reverse<(u32, Value)>>,
    /// Those that need no further register, and the others.
    ready: [BinaryHeap<Reverse<Value>>; 2],
}

/// The function in a better order, if it has one. Only pure instructions move, and only upwards.
pub(super) fn interleaved(
    function: &Function,
    variations: &Variations,
    allowance: Allowance,
) -> Option<Function> {
    let stretches = stretches(function);
    if stretches.is_empty() {
        return None;
    }
    let mut interleaver = Interleaver::new(function, variations, allowance, &stretches);
    let (alive, mut next) = (interleaver.alive_as_written(), 0);
    for stretch in stretches {
        (next..stretch.start).for_each(|position| interleaver.take(Value::new(position)));
        next = stretch.end;
        interleaver.run(stretch, &alive);
    }
    let mut rewriter = Rewriter::new(function);
    let order = interleaver.order.into_iter().chain((next..function.len()).map(Value::new));
    order.skip(function.params.len()).for_each(|value| rewriter.copy_verbatim(value));
    Some(rewriter.finish())
}

fn stretches(function: &Function) -> Vec<Range<usize>> {
    let is_straight = |op: Op| op.is_pure() || matches!(op, Op::Load(_) | Op::Store(..) | Op::Check { .. });
    let (mut stretches, mut start) = (Vec::new(), 0);
    for (position, _) in function.ops().enumerate().filter(|&(_, op)| !is_straight(op)) {
        stretches.extend((position - start >= SHORTEST).then_some(start..position));
        start = position + 1;
    }
    stretches
}

impl<'a> Interleaver<'a> {
    fn new(
        function: &'a Function,
        variations: &'a Variations,
        allowance: Allowance,
        stretches: &[Range<usize>],
    ) -> Self {
        let mut progress = function.table(NodeProgress::default());
        for value in function.values() {
            function.for_each_operand(value, |operand| progress[operand].uses += 1);
        }
        let (mut first_user, mut edges) = (vec![0u32; function.len() + 1], Vec::new());
        for stretch in stretches {
            for user in stretch.clone().map(Value::new) {
                function.for_each_operand(user, |operand| {
                    if operand.index() >= stretch.start && !matches!(function.op(operand), Op::Const(_)) {
                        progress[user].operands += 1;
                        first_user[operand.index()] += 1;
                        edges.push((operand, user));
                    }
                });
            }
        }
        (1..first_user.len()).for_each(|position| first_user[position] += first_user[position - 1]);
        let mut users = vec![Value::new(0); edges.len()];
        for (operand, user) in edges {
            first_user[operand.index()] -= 1;
            users[first_user[operand.index()] as usize] = user;
        }
        let (order, waiting, ready) =
            (Vec::with_capacity(function.len()), BinaryHeap::new(), Default::default());
        Self {
            function,
            variations,
            allowance,
            first_user,
            users,
            progress,
            order,
            now: 0,
            alive: 0,
            waiting,
            ready,
        }
    }

    /// Whether it is held in vectors or masks.
    fn is_wide(&self, value: Value) -> bool {
        !matches!(self.function.op(value), Op::Const(_))
            && matches!(self.variations.get(value), Variation::Smooth | Variation::Scattered)
    }

    fn may_move(&self, value: Value) -> bool {
        self.function.op(value).is_pure() && self.is_wide(value)
    }

    /// The wide values that are alive before each instruction.
    fn alive_as_written(&self) -> Vec<i32> {
        let (mut is_alive, mut alive) = (self.function.table(false), 0);
        let mut counts = vec![0; self.function.len()];
        for value in self.function.values().rev() {
            alive -= i32::from(is_alive[value]);
            self.function.for_each_operand(value, |operand| {
                alive += i32::from(self.is_wide(operand) && !std::mem::replace(&mut is_alive[operand], true));
            });
            counts[value.index()] = alive;
        }
        counts
    }

    fn latency(&self, value: Value) -> u32 {
        let usual = self.allowance.latency;
        match self.function.op(value) {
            _ if !self.may_move(value) => 0,
            Op::Bitcast(_) => 0,
            Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _) => 4 * usual,
            Op::Unary(Unary::Neg | Unary::Abs, _) | Op::Select(..) => usual / 4,
            _ if self.function.ty(value).is_integer() => usual / 4,
            _ => usual,
        }
    }

    fn take(&mut self, value: Value) {
        let (function, latency) = (self.function, self.latency(value));
        self.order.push(value);
        self.progress[value].is_taken = true;
        self.alive += i32::from(self.progress[value].uses > 0 && self.is_wide(value));
        function.for_each_operand(value, |operand| {
            self.progress[operand].uses -= 1;
            self.alive -= i32::from(self.progress[operand].uses == 0 && self.is_wide(operand));
        });
        let end = self.now.max(self.progress[value].start) + latency;
        self.now += u32::from(latency > 0);
        for position in self.first_user[value.index()]..self.first_user[value.index() + 1] {
            let user = self.users[position as usize];
            let progress = &mut self.progress[user];
            (progress.operands, progress.start) = (progress.operands - 1, progress.start.max(end));
            self.offer(user);
        }
    }

    fn offer(&mut self, value: Value) {
        if self.progress[value].operands == 0 && self.may_move(value) {
            self.waiting.push(Reverse((self.progress[value].start, value)));
        }
    }

    /// Moves the instructions whose operands have come to those that are ready.
    fn admit(&mut self) {
        while let Some(&Reverse((_, value))) = self.waiting.peek().filter(|first| first.0.0 <= self.now) {
            self.waiting.pop();
            let mut ends_a_life = false;
            self.function.for_each_operand(value, |operand| {
                ends_a_life |= self.progress[operand].uses == 1 && self.is_wide(operand)
            });
            self.ready[usize::from(!ends_a_life)].push(Reverse(value));
        }
        for ready in &mut self.ready {
            while ready.peek().is_some_and(|first| self.progress[first.0].is_taken) {
                ready.pop();
            }
        }
    }

    fn run(&mut self, stretch: Range<usize>, alive_as_written: &[i32]) {
        for value in stretch.clone().map(Value::new) {
            if matches!(self.function.op(value), Op::Const(_)) { self.take(value) } else { self.offer(value) }
        }
        for oldest in stretch.map(Value::new) {
            while !self.progress[oldest].is_taken {
                if !self.may_move(oldest) || self.progress[oldest].start <= self.now {
                    self.take(oldest);
                    break;
                }
                self.admit();
                let has_room = self.alive - alive_as_written[oldest.index()] < self.allowance.extra_values;
                let firsts = self.ready[..1 + usize::from(has_room)].iter().filter_map(BinaryHeap::peek);
                match firsts.map(|first| first.0).min().filter(|next| next.index() < oldest.index() + REACH) {
                    Some(next) => self.take(next),
                    None => self.now += 1,
                }
            }
        }
        self.waiting.clear();
        self.ready.iter_mut().for_each(BinaryHeap::clear);
    }
}
