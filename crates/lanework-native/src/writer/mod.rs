//! Writes steps. It merges equal ones, moves those that a loop does not change before it, and drops unused ones.

mod conversions;
mod scalars;
mod vectors;

use lanework_ir::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::code::{
    Backup, Base, CodeLabel, ControlStep, Locator, MachineCode, MachineOp, MachineStep, RegisterClass,
    ScalarTest, Temp, Width,
};
use crate::machine::MachineFacts;
use crate::scoped::ScopedMap;

/// Steps that are moved before one loop. More would only fill the frame.
const MOST_HOISTED: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoopKind {
    /// Code is moved out of it, and the registers are arranged for it.
    Worthwhile,
    Plain,
}

#[derive(Clone, Copy, Default)]
struct TempHistory {
    /// The loops around the step that writes it.
    depth: u32,
    /// For a variable, one more than the times that it has been written; else 0.
    version: u32,
}

/// A step, with what tells apart the values of its variables: the sum of their versions, and the innermost loop.
type StepKey = (MachineStep, u32, u32);

struct OpenLoop {
    head: CodeLabel,
    start: usize,
    kind: LoopKind,
    before: Vec<MachineStep>,
    hoisted: FxHashMap<StepKey, Temp>,
}

pub(crate) struct StepWriter {
    pub machine: &'static MachineFacts,
    steps: Vec<MachineStep>,
    temps: PrimaryMap<Temp, (RegisterClass, Backup)>,
    history: SecondaryMap<Temp, TempHistory>,
    labels: usize,
    written: ScopedMap<StepKey, Temp>,
    loops: Vec<OpenLoop>,
    /// Steps that belong before a position of `steps`.
    insertions: Vec<(usize, Vec<MachineStep>)>,
    rarity: usize,
    /// Where the outermost rare code starts, and the steps of all that is closed.
    rare_start: usize,
    rare_steps: usize,
    constants: Vec<u8>,
    scalars: FxHashMap<Backup, Temp>,
    vectors: FxHashMap<Vec<u8>, Temp>,
    repeats: FxHashMap<u64, Temp>,
    /// The other way round.
    patterns: FxHashMap<Temp, u64>,
}

impl StepWriter {
    pub fn new(machine: &'static MachineFacts) -> Self {
        Self {
            machine,
            steps: Vec::new(),
            temps: PrimaryMap::new(),
            history: SecondaryMap::new(),
            labels: 0,
            written: ScopedMap::default(),
            loops: Vec::new(),
            insertions: Vec::new(),
            rarity: 0,
            rare_start: 0,
            rare_steps: 0,
            constants: Vec::new(),
            scalars: FxHashMap::default(),
            vectors: FxHashMap::default(),
            repeats: FxHashMap::default(),
            patterns: FxHashMap::default(),
        }
    }

    pub fn finish(mut self, routines: [CodeLabel; 2]) -> MachineCode {
        let mut uses = vec![0u32; self.temps.len()];
        let all = self.steps.iter().chain(self.insertions.iter().flat_map(|(_, steps)| steps));
        all.flat_map(MachineStep::inputs).for_each(|input| uses[input.index()] += 1);
        let mut steps = Vec::with_capacity(self.steps.len());
        let mut keep_if_needed = |step: &MachineStep| {
            let is_atomic = matches!(step.op, MachineOp::FetchAdd(_) | MachineOp::Exchange(_));
            if is_atomic || step.out.expand().is_none_or(|out| uses[out.index()] > 0) {
                steps.push(*step);
            } else {
                step.inputs().for_each(|input| uses[input.index()] -= 1);
            }
        };
        self.insertions.sort_by_key(|&(position, _)| position);
        for (position, step) in self.steps.iter().enumerate().rev() {
            keep_if_needed(step);
            if let Some((_, before)) = self.insertions.pop_if(|(at, _)| *at == position) {
                before.iter().rev().for_each(&mut keep_if_needed);
            }
        }
        steps.reverse();
        MachineCode { steps, temps: self.temps, labels: self.labels, routines, constants: self.constants }
    }

    fn temp(&mut self, class: RegisterClass, depth: usize) -> Temp {
        let temp = self.temps.push((class, Backup::Spilled));
        self.history[temp].depth = depth as u32;
        temp
    }

    pub fn class(&self, temp: Temp) -> RegisterClass {
        self.temps[temp].0
    }

    fn class_of(&self, op: MachineOp) -> RegisterClass {
        use MachineOp::*;
        match op {
            Scalar(_) | Extend(_) | TrailingZeros | Test(_) | MaskToBits(_) | AddAcross(_) | FirstLane(_) => {
                RegisterClass::Scalar
            }
            Choose(_) | LoadScalar(_) | FetchAdd(_) | Exchange(_) => RegisterClass::Scalar,
            CompareLanes(..) | Masks(_) | BitsToMask if self.machine.has_mask_registers() => {
                RegisterClass::Mask
            }
            _ => RegisterClass::Vector,
        }
    }

    /// A scalar that can always be found in one place.
    pub fn fixed(&mut self, backup: Backup) -> Temp {
        *self.scalars.entry(backup).or_insert_with(|| self.temps.push((RegisterClass::Scalar, backup)))
    }

    pub fn number(&mut self, number: i64) -> Temp {
        self.fixed(Backup::Immediate(number))
    }

    pub fn as_number(&self, temp: Temp) -> Option<i64> {
        if let Backup::Immediate(number) = self.temps[temp].1 { Some(number) } else { None }
    }

    /// The address of a word after a base.
    pub fn word(&mut self, base: Base, position: usize) -> Locator {
        Locator::at(self.fixed(Backup::Pinned(base)), 8 * position)
    }

    fn add_constant(&mut self, bytes: &[u8]) -> i32 {
        let start = self.constants.len().next_multiple_of(bytes.len());
        self.constants.resize(start, 0);
        self.constants.extend(bytes);
        start as i32
    }

    /// A vector with the low bits of `bits` in each lane.
    pub fn repeated(&mut self, width: Width, bits: u64) -> Temp {
        let pattern = if width == Width::Word { u64::from(bits as u32) * 0x1_0000_0001 } else { bits };
        if let Some(&known) = self.repeats.get(&pattern) {
            return known;
        }
        let temp = if self.repeats.len() < self.machine.whole_constants {
            self.by_lane(Width::Wide, |_| pattern)
        } else {
            let offset = self.add_constant(&pattern.to_le_bytes());
            self.temps.push((RegisterClass::Vector, Backup::Repeated(offset)))
        };
        self.repeats.insert(pattern, temp);
        self.patterns.insert(temp, pattern);
        temp
    }

    /// The bits of each lane, if [`Self::repeated`] has made the vector.
    pub fn as_repeated(&self, width: Width, temp: Temp) -> Option<u64> {
        let (pattern, low) = self.patterns.get(&temp).map(|&pattern| (pattern, u64::from(pattern as u32)))?;
        if width == Width::Wide { Some(pattern) } else { (pattern >> 32 == low).then_some(low) }
    }

    /// A constant vector.
    pub fn by_lane(&mut self, width: Width, lane: impl Fn(usize) -> u64) -> Temp {
        let lanes = (0..self.machine.vector_bytes / width.bytes()).map(lane);
        let bytes: Vec<u8> =
            lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(width.bytes())).collect();
        if let Some(&known) = self.vectors.get(&bytes) {
            return known;
        }
        let offset = self.add_constant(&bytes);
        let temp = self.temps.push((RegisterClass::Vector, Backup::Memory(Base::Constants, offset)));
        self.vectors.insert(bytes, temp);
        temp
    }

    pub fn pure(&mut self, op: MachineOp, inputs: &[Temp]) -> Temp {
        self.merged(MachineStep::new(op, inputs))
    }

    /// The result of a step that depends on its inputs alone, and may run anywhere after them.
    pub fn merged(&mut self, mut step: MachineStep) -> Temp {
        let (mut depth, mut versions) = (0, 0u32);
        for input in step.inputs() {
            let history = self.history[input];
            (depth, versions) = (depth.max(history.depth as usize), versions + history.version);
        }
        let innermost =
            self.loops.last().filter(|_| versions > 0).map_or(0, |open| open.head.index() as u32 + 1);
        let key = (step, versions, innermost);
        if let Some(&known) = self.written.get(&key) {
            return known;
        }
        let class = self.class_of(step.op);
        for depth in (depth..self.loops.len()).take(if versions == 0 { 4 } else { 0 }) {
            let open = &self.loops[depth];
            if let Some(&known) = open.hoisted.get(&key) {
                return known;
            }
            if self.rarity == 0 && open.kind == LoopKind::Worthwhile && open.before.len() < MOST_HOISTED {
                let out = self.temp(class, depth);
                step.out = out.into();
                self.loops[depth].before.push(step);
                self.loops[depth].hoisted.insert(key, out);
                return out;
            }
        }
        let out = self.result(step);
        self.written.insert(key, out);
        out
    }

    /// The result of a step that runs just here.
    pub fn result(&mut self, step: MachineStep) -> Temp {
        let out = self.temp(self.class_of(step.op), self.loops.len());
        self.steps.push(MachineStep { out: out.into(), ..step });
        out
    }

    pub fn load(&mut self, op: MachineOp, from: Locator) -> Temp {
        self.result(MachineStep::at(op, from, &[]))
    }

    pub fn store(&mut self, op: MachineOp, to: Locator, values: &[Temp]) {
        self.effect(MachineStep::at(op, to, values));
    }

    pub fn effect(&mut self, step: MachineStep) {
        self.steps.push(step);
    }

    pub fn variable(&mut self, class: RegisterClass) -> Temp {
        let variable = self.temp(class, 0);
        self.history[variable].version = 1;
        variable
    }

    pub fn is_variable(&self, temp: Temp) -> bool {
        self.history[temp].version > 0
    }

    pub fn variable_from(&mut self, first: Temp) -> Temp {
        let variable = self.variable(self.class(first));
        self.assign(variable, first);
        variable
    }

    fn write(&mut self, variable: Temp, op: MachineOp, inputs: &[Temp]) {
        self.history[variable].version += 1;
        self.steps.push(MachineStep { out: variable.into(), ..MachineStep::new(op, inputs) });
    }

    pub fn declare(&mut self, variable: Temp) {
        self.write(variable, MachineOp::Declare, &[]);
    }

    pub fn assign(&mut self, variable: Temp, value: Temp) {
        self.write(variable, MachineOp::Copy, &[value]);
    }

    pub fn take(&mut self, variable: Temp) -> Temp {
        let out = self.temp(self.class(variable), self.loops.len());
        self.steps.push(MachineStep { out: out.into(), ..MachineStep::new(MachineOp::Take, &[variable]) });
        out
    }

    /// Makes a variable an ordinary value from here on.
    pub fn freeze(&mut self, variable: Temp) {
        self.history[variable] = TempHistory { depth: self.loops.len() as u32, version: 0 };
    }

    pub fn label(&mut self) -> CodeLabel {
        self.labels += 1;
        CodeLabel::new(self.labels - 1)
    }

    pub fn control(&mut self, step: ControlStep) {
        self.effect(MachineStep::new(MachineOp::Control(step), &[]));
    }

    pub fn routine(&mut self, label: CodeLabel) {
        self.written = ScopedMap::default();
        self.control(ControlStep::Routine(label));
    }

    pub fn bind(&mut self, label: CodeLabel) {
        self.control(ControlStep::Label(label));
    }

    pub fn jump(&mut self, label: CodeLabel) {
        self.control(ControlStep::Jump(label));
    }

    pub fn branch(&mut self, test: ScalarTest, label: CodeLabel) {
        match self.settled(test) {
            Ok(true) => self.jump(label),
            Ok(false) => {}
            Err(ScalarTest(relation, a, b)) => {
                self.effect(MachineStep::new(
                    MachineOp::Control(ControlStep::Branch(relation, label)),
                    &[a, b],
                ));
            }
        }
    }

    /// Starts steps that some later ones may be reached without.
    pub fn begin_scope(&mut self) {
        self.written.begin();
    }

    pub fn end_scope(&mut self) {
        self.written.end();
    }

    /// Jumps to `after`, and starts code that seldom runs at `label`.
    pub fn begin_rare(&mut self, label: CodeLabel, after: CodeLabel) {
        if self.rarity == 0 {
            self.rare_start = self.steps.len();
        }
        self.jump(after);
        self.control(ControlStep::BeginRare);
        self.bind(label);
        self.rarity += 1;
    }

    pub fn end_rare(&mut self, after: CodeLabel) {
        self.jump(after);
        self.control(ControlStep::EndRare);
        self.bind(after);
        self.rarity -= 1;
        if self.rarity == 0 {
            self.rare_steps += self.steps.len() - self.rare_start;
        }
    }

    /// The steps so far that are not rare.
    pub fn usual_steps(&self) -> usize {
        (if self.rarity == 0 { self.steps.len() } else { self.rare_start }) - self.rare_steps
    }

    /// Gives the label of its head.
    pub fn begin_loop(&mut self, kind: LoopKind) -> CodeLabel {
        let (head, start) = (self.label(), self.steps.len());
        self.control(ControlStep::Loop { head, is_worthwhile: kind == LoopKind::Worthwhile });
        self.loops.push(OpenLoop { head, start, kind, before: Vec::new(), hoisted: FxHashMap::default() });
        self.begin_scope();
        head
    }

    pub fn end_loop(&mut self) {
        self.end_scope();
        self.control(ControlStep::EndLoop);
        let OpenLoop { start, before, .. } = self.loops.pop().expect("a loop is open");
        self.insertions.extend((!before.is_empty()).then_some((start, before)));
    }
}
