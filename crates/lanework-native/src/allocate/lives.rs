//! Where each temporary is used, and how long it lives. A value from outside a loop lives to the end of that loop.

use lanework_ir::{PackedOption, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::code::{Backup, CodeLabel, ControlStep, MachineCode, MachineOp, Temp};

pub(super) const NEVER: u32 = u32::MAX;

/// The positions of the uses of each temporary, in order.
pub(super) struct UseLists {
    positions: Vec<u32>,
    /// For each temporary, the range of those that are still to come.
    ranges: Vec<[u32; 2]>,
}

impl UseLists {
    fn new(temps: usize, uses: impl Iterator<Item = (Temp, u32)> + Clone) -> Self {
        let (mut ranges, mut total) = (vec![[0; 2]; temps], 0);
        uses.clone().for_each(|(temp, _)| ranges[temp.index()][1] += 1);
        for range in &mut ranges {
            total += std::mem::replace(range, [total; 2])[1];
        }
        let mut positions = vec![0; total as usize];
        for (temp, position) in uses {
            let [_, end] = &mut ranges[temp.index()];
            positions[*end as usize] = position;
            *end += 1;
        }
        Self { positions, ranges }
    }

    /// The uses after `now`, which never goes back.
    pub fn after(&mut self, temp: Temp, now: u32) -> &[u32] {
        let [start, end] = &mut self.ranges[temp.index()];
        while start < end && self.positions[*start as usize] <= now {
            *start += 1;
        }
        &self.positions[*start as usize..*end as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct LabelFacts {
    pub position: u32,
    pub rarity: u32,
    pub is_routine: bool,
}

#[derive(Default)]
pub(super) struct LoopFacts {
    pub end: u32,
    /// The values from outside that its usual code uses, in order.
    pub used: Vec<Temp>,
    /// For each class, the most values of its own that live at once.
    pub crowd: [i32; 3],
}

pub(super) struct Lives {
    /// The position of the first step that writes each; 0 if none does.
    pub first: Vec<u32>,
    pub last: Vec<u32>,
    /// The uses in code that usually runs, and all of them.
    pub uses: [UseLists; 2],
    pub labels: SecondaryMap<CodeLabel, LabelFacts>,
    pub loops: FxHashMap<CodeLabel, LoopFacts>,
    /// For each position, the first temporary that dies there; `next_dying` chains the others.
    pub first_dying: Vec<PackedOption<Temp>>,
    pub next_dying: Vec<PackedOption<Temp>>,
}

struct WalkedLoop {
    head: CodeLabel,
    start: u32,
    /// The values from outside, each with whether usual code uses it.
    outer: Vec<(Temp, bool)>,
}

impl Lives {
    pub fn of(code: &MachineCode) -> Self {
        let count = code.temps.len();
        let (mut first, mut last) = (vec![0u32; count], vec![0u32; count]);
        let (mut labels, mut loops) = (SecondaryMap::<CodeLabel, LabelFacts>::new(), FxHashMap::default());
        let (mut uses, mut open, mut rarity) =
            (Vec::with_capacity(2 * code.steps.len()), Vec::<WalkedLoop>::new(), 0);
        // For each temporary and kind of use, the start of the loop that has last noted it.
        let mut noted = vec![[NEVER; 2]; count];
        for (step, position) in code.steps.iter().zip(0u32..) {
            let mut closed = Vec::new();
            match step.op {
                MachineOp::Control(ControlStep::BeginRare) => rarity += 1,
                MachineOp::Control(ControlStep::EndRare) => rarity -= 1,
                MachineOp::Control(ControlStep::Routine(label)) => {
                    labels[label] = LabelFacts { position, rarity, is_routine: true }
                }
                MachineOp::Control(ControlStep::Label(label)) => {
                    labels[label] = LabelFacts { position, rarity, is_routine: false }
                }
                MachineOp::Control(ControlStep::Loop { head, .. }) => {
                    labels[head] = LabelFacts { position, rarity, is_routine: false };
                    open.push(WalkedLoop { head, start: position, outer: Vec::new() });
                }
                MachineOp::Control(ControlStep::EndLoop) => {
                    let WalkedLoop { head, outer, .. } = open.pop().expect("a loop is open");
                    let used =
                        outer.iter().filter(|(_, is_usual)| *is_usual).map(|&(temp, _)| temp).collect();
                    loops.insert(head, LoopFacts { end: position, used, crowd: [0; 3] });
                    closed = outer;
                }
                _ => {}
            }
            for (temp, is_usual) in step.inputs().map(|input| (input, rarity == 0)).chain(closed) {
                uses.push((temp, position, is_usual));
                last[temp.index()] = position;
                if let Some(inner) = open.last_mut().filter(|inner| first[temp.index()] <= inner.start)
                    && std::mem::replace(&mut noted[temp.index()][usize::from(is_usual)], inner.start)
                        != inner.start
                {
                    inner.outer.push((temp, is_usual));
                }
            }
            if let Some(out) = step.out.expand() {
                let first = &mut first[out.index()];
                (*first, last[out.index()]) = (if *first == 0 { position } else { *first }, position);
            }
        }

        let (mut first_dying, mut next_dying) =
            (vec![PackedOption::default(); code.steps.len()], Vec::with_capacity(count));
        for (temp, &last) in code.temps.keys().zip(&last) {
            next_dying.push(std::mem::replace(&mut first_dying[last as usize], temp.into()));
        }
        let lists = |all: bool| {
            UseLists::new(count, uses.iter().filter(move |it| all || it.2).map(|it| (it.0, it.1)))
        };
        let mut lives =
            Self { first, last, uses: [lists(false), lists(true)], labels, loops, first_dying, next_dying };
        lives.measure_crowds(code);
        lives
    }

    fn measure_crowds(&mut self, code: &MachineCode) {
        let mut alive = [0; 3];
        // For each open loop, its head, the values alive there, and the most since.
        let mut open: Vec<(CodeLabel, [i32; 3], [i32; 3])> = Vec::new();
        for (position, step) in code.steps.iter().enumerate() {
            let mut most = alive;
            match step.op {
                MachineOp::Control(ControlStep::Loop { head, .. }) => open.push((head, alive, alive)),
                MachineOp::Control(ControlStep::EndLoop) => {
                    let (head, before, inner) = open.pop().expect("a loop is open");
                    self.loops.entry(head).or_default().crowd =
                        std::array::from_fn(|class| inner[class] - before[class]);
                    most = inner;
                }
                _ => {}
            }
            if let Some((.., outer)) = open.last_mut() {
                *outer = std::array::from_fn(|class| outer[class].max(most[class]));
            }
            if let Some(out) = step.out.expand().filter(|out| self.first[out.index()] == position as u32) {
                alive[code.temps[out].0 as usize] += 1;
            }
            let mut dying = self.first_dying[position].expand();
            while let Some(temp) = dying {
                let (class, backup) = code.temps[temp];
                alive[class as usize] -= i32::from(backup == Backup::Spilled && self.first[temp.index()] > 0);
                dying = self.next_dying[temp.index()].expand();
            }
        }
    }
}
