//! Gives temporaries their registers, and encodes each step, in one pass.
//!
//! When no register is free, the value that is needed last gives way. One that is not in a register is used from memory
//! where the machine can. At a label the registers hold what the first usual way there left in them, and the other ways
//! make the same arrangement (`edges`).

mod edges;
mod lives;
mod slots;

use lanework_ir::{PackedOption, SecondaryMap};

use self::edges::LabelState;
use self::lives::{Lives, NEVER};
use self::slots::SpillSlots;
use crate::code::{Backup, Base, CodeLabel, MachineCode, MachineOp, MachineStep, RegisterClass, Temp};
use crate::machine::{Assembler, Location, MachineFacts, PlacedStep};
use crate::program::Assembled;
use crate::program::Needs;

const NOWHERE: u8 = u8::MAX;

/// A value that could be used from memory is loaded all the same if it has so many more uses within so many steps.
const BUSY: (usize, u32) = (2, 24);

const CLASSES: [RegisterClass; 3] = [RegisterClass::Scalar, RegisterClass::Vector, RegisterClass::Mask];

/// What each register of each class holds.
#[derive(Clone, Default)]
struct Holdings {
    temps: [[PackedOption<Temp>; 32]; 3],
    /// A bit for each register whose value is nowhere else.
    unsaved: [u32; 3],
}

impl Holdings {
    fn all(&self) -> impl Iterator<Item = (RegisterClass, u8, Temp)> {
        let of_class = |class| {
            let registers = self.temps[class as usize].iter().zip(0..);
            registers.filter_map(move |(temp, register)| Some((class, register, temp.expand()?)))
        };
        CLASSES.into_iter().flat_map(of_class)
    }

    fn is_unsaved(&self, class: RegisterClass, register: u8) -> bool {
        self.unsaved[class as usize] >> register & 1 != 0
    }
}

struct RegisterAllocator<'a> {
    code: &'a MachineCode,
    machine: &'static MachineFacts,
    lives: Lives,
    slots: SpillSlots,
    out: Assembler,
    held: Holdings,
    /// The register of each temporary.
    registers: Vec<u8>,
    labels: SecondaryMap<CodeLabel, LabelState>,
    /// The code that returns to the host.
    exit: CodeLabel,
    now: u32,
    rarity: u32,
    is_reached: bool,
}

/// `None` if a jump is too far for its instruction. With `is_far`, longer ones are used.
pub(crate) fn assemble(
    code: &MachineCode,
    needs: &Needs,
    machine: &'static MachineFacts,
    is_far: bool,
) -> Option<Assembled> {
    let mut out = Assembler::new(machine, code.labels, is_far);
    let (exit, control_bytes) = out.enter_and_exit(needs.saved_registers());
    let mut allocator = RegisterAllocator {
        code,
        machine,
        lives: Lives::of(code),
        slots: SpillSlots::new(code.temps.len(), needs.fixed_bytes, machine.vector_bytes),
        out,
        held: Holdings::default(),
        registers: vec![NOWHERE; code.temps.len()],
        labels: SecondaryMap::new(),
        exit,
        now: 0,
        rarity: 0,
        is_reached: false,
    };
    for step in &code.steps {
        match step.op {
            MachineOp::Control(control) => allocator.control(control, step),
            _ if allocator.is_reached => allocator.step(step),
            _ => {}
        }
        allocator.bury();
        allocator.now += 1;
    }
    let frame_bytes = allocator.slots.end();
    let (bytes, routines) = allocator.out.finish(code.routines)?;
    (frame_bytes < 1 << 30).then_some(Assembled { bytes, routines, control_bytes, frame_bytes })
}

impl RegisterAllocator<'_> {
    fn class(&self, temp: Temp) -> RegisterClass {
        self.code.temps[temp].0
    }

    fn register(&self, temp: Temp) -> Option<u8> {
        Some(self.registers[temp.index()]).filter(|&register| register != NOWHERE)
    }

    fn dies_now(&self, temp: Temp) -> bool {
        self.lives.last[temp.index()] == self.now
    }

    fn later_uses(&mut self, temp: Temp) -> &[u32] {
        self.lives.uses[self.rarity.min(1) as usize].after(temp, self.now)
    }

    fn next_use(&mut self, temp: Temp) -> u32 {
        self.later_uses(temp).first().copied().unwrap_or(NEVER)
    }

    /// Where a value is when no register has it.
    fn backup(&mut self, temp: Temp) -> Location {
        match self.code.temps[temp] {
            (class, Backup::Spilled) => Location::Memory(Base::Frame, self.slots.of(temp, class)),
            (_, Backup::Pinned(base)) => Location::Register(self.machine.bases[base as usize]),
            (_, Backup::Immediate(number)) => Location::Immediate(number),
            (_, Backup::Memory(base, offset)) => Location::Memory(base, offset),
            (_, Backup::Repeated(offset)) => Location::Repeated(offset),
        }
    }

    fn location(&mut self, temp: Temp) -> Location {
        self.register(temp).map_or_else(|| self.backup(temp), Location::Register)
    }

    fn hold(&mut self, temp: Temp, register: u8, is_unsaved: bool) {
        let class = self.class(temp) as usize;
        self.held.temps[class][register as usize] = temp.into();
        self.held.unsaved[class] =
            self.held.unsaved[class] & !(1 << register) | u32::from(is_unsaved) << register;
        self.registers[temp.index()] = register;
    }

    fn release(&mut self, temp: Temp) {
        if let Some(register) = self.register(temp) {
            self.held.temps[self.class(temp) as usize][register as usize] = None.into();
            self.registers[temp.index()] = NOWHERE;
        }
    }

    /// Writes a value that is in a register to its slot, unless it is there.
    fn save(&mut self, temp: Temp) {
        let class = self.class(temp);
        if let Some(register) = self.register(temp).filter(|&register| self.held.is_unsaved(class, register))
        {
            let slot = self.slots.of(temp, class);
            self.out.encoder().store(class, Base::Frame, slot, register);
            self.held.unsaved[class as usize] &= !(1 << register);
        }
    }

    fn evict(&mut self, temp: Temp) {
        self.save(temp);
        self.release(temp);
    }

    /// Forgets the values that the step has used for the last time.
    fn bury(&mut self) {
        let mut dying = self.lives.first_dying[self.now as usize].expand();
        while let Some(temp) = dying {
            self.release(temp);
            self.slots.free(temp, self.class(temp));
            dying = self.lives.next_dying[temp.index()].expand();
        }
    }

    fn free_register(&self, class: RegisterClass) -> Option<u8> {
        let temps = &self.held.temps[class as usize];
        self.machine.registers[class as usize]
            .iter()
            .copied()
            .find(|&register| temps[register as usize].is_none())
    }

    /// A register that holds nothing now, and did not hold one of `kept`.
    fn vacate(&mut self, class: RegisterClass, kept: &[PackedOption<Temp>]) -> u8 {
        if let Some(free) = self.free_register(class) {
            return free;
        }
        let mut best = (0, NOWHERE);
        for &register in self.machine.registers[class as usize] {
            let held = self.held.temps[class as usize][register as usize];
            if !kept.contains(&held) {
                // One that need not be written is half as dear.
                let distance = u64::from(self.next_use(held.unwrap()) - self.now);
                best = best.max((distance << u32::from(!self.held.is_unsaved(class, register)), register));
            }
        }
        self.evict(self.held.temps[class as usize][best.1 as usize].unwrap());
        best.1
    }

    fn load(&mut self, temp: Temp, kept: &[PackedOption<Temp>]) {
        let (class, from) = (self.class(temp), self.backup(temp));
        let register = self.vacate(class, kept);
        self.out.encoder().load(class, register, from);
        self.hold(temp, register, false);
    }

    /// Loads the inputs of a step, but for one that it can take from elsewhere.
    fn place_inputs(&mut self, step: &MachineStep) -> [Location; 4] {
        let mut folded = (0, None);
        for (position, input) in step.inputs.iter().enumerate() {
            let Some(temp) = input.expand().filter(|&temp| self.register(temp).is_none()) else { continue };
            let (backup, now) = (self.backup(temp), self.now);
            let is_busy =
                self.later_uses(temp).get(BUSY.0 - 1).is_some_and(|&position| position - now <= BUSY.1);
            if (!is_busy || matches!(backup, Location::Immediate(_)))
                && step.inputs.iter().filter(|&other| other == input).count() == 1
                && (self.machine.takes)(step.op, position, backup)
            {
                folded = folded.max((self.next_use(temp), Some(temp)));
            }
        }
        for temp in step.inputs() {
            if Some(temp) != folded.1 && !matches!(self.location(temp), Location::Register(_)) {
                self.load(temp, &step.inputs);
            }
        }
        step.inputs.map(|input| input.expand().map_or(Location::Absent, |temp| self.location(temp)))
    }

    fn step(&mut self, step: &MachineStep) {
        match (step.op, step.out.expand()) {
            // A loop may find it in its slot without ever having put it there.
            (MachineOp::Declare, Some(variable)) => {
                self.release(variable);
                self.backup(variable);
            }
            (MachineOp::Copy | MachineOp::Take, Some(out)) => {
                self.copy(out, step.inputs[0].unwrap(), step.op == MachineOp::Take)
            }
            (op, out) => {
                let inputs = self.place_inputs(step);
                let out = out.map_or(NOWHERE, |out| self.place_result(step, out));
                self.out.encoder().step(&PlacedStep {
                    op,
                    out,
                    inputs,
                    shift: step.shift,
                    offset: step.offset,
                });
            }
        }
    }

    /// It may take the register of any input.
    fn place_result(&mut self, step: &MachineStep, out: Temp) -> u8 {
        let order = if matches!(step.op, MachineOp::Fma { .. }) { [2, 0, 1, 3] } else { [0, 1, 2, 3] };
        let is_spent = |&temp: &Temp| {
            self.dies_now(temp) && self.class(temp) == self.class(out) && self.register(temp).is_some()
        };
        let register =
            match order.into_iter().filter_map(|position| step.inputs[position].expand()).find(is_spent) {
                Some(spent) => {
                    let register = self.registers[spent.index()];
                    self.release(spent);
                    register
                }
                None => self.vacate(self.class(out), &[]),
            };
        self.hold(out, register, true);
        register
    }

    fn copy(&mut self, out: Temp, from: Temp, is_taken: bool) {
        let (class, source) = (self.class(out), self.location(from));
        if is_taken {
            self.backup(from);
        }
        let register = match (self.register(from), self.register(out)) {
            (Some(register), _) if is_taken || self.dies_now(from) => {
                self.release(from);
                register
            }
            (_, Some(own)) => own,
            _ => self.vacate(class, &[]),
        };
        self.release(out);
        if source != Location::Register(register) {
            self.out.encoder().load(class, register, source);
        }
        self.hold(out, register, true);
    }
}
