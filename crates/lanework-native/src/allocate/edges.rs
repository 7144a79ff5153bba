//! Labels and jumps: what the registers hold where ways meet, and the moves that make it so.

use super::{CLASSES, Holdings, NOWHERE, RegisterAllocator};
use crate::code::{Backup, Base, CodeLabel, ControlStep, MachineStep, RegisterClass, Temp};
use crate::machine::Location;
use crate::program::header;

#[derive(Clone, Default)]
pub(super) struct LabelState {
    /// Once that is settled.
    held: Option<Box<Holdings>>,
    /// The jumps that have not been fitted to it yet, each with a label of its own.
    edges: Vec<(CodeLabel, Holdings)>,
}

enum Shuffling {
    Store(RegisterClass, u8, Temp),
    Copy(RegisterClass, u8, u8),
    Load(RegisterClass, u8, Temp),
}

impl RegisterAllocator<'_> {
    pub(super) fn control(&mut self, control: ControlStep, step: &MachineStep) {
        match control {
            ControlStep::Routine(label) => {
                self.adopt(&Holdings::default());
                self.slots.start_routine();
                self.out.bind(label);
                self.is_reached = true;
            }
            ControlStep::Label(label) => self.arrive(label),
            ControlStep::BeginRare | ControlStep::EndRare => {
                self.rarity =
                    if control == ControlStep::BeginRare { self.rarity + 1 } else { self.rarity - 1 };
                self.out.set_rarity(self.rarity);
            }
            _ if !self.is_reached => {}
            ControlStep::Loop { head, is_worthwhile } => {
                if is_worthwhile && self.rarity == 0 {
                    self.arrange_for_loop(head);
                }
                self.labels[head].held = Some(Box::new(self.held.clone()));
                self.out.bind(head);
            }
            ControlStep::EndLoop => {}
            ControlStep::Jump(label) => {
                self.jump(label);
                self.is_reached = false;
            }
            ControlStep::Branch(relation, label) => {
                let [a, b, ..] = self.place_inputs(step);
                let edge = self.edge(label);
                self.out.branch(relation, a, b, edge);
            }
            ControlStep::Call { routine, link } => {
                self.evict_all();
                self.out.suspend(link, |out| out.jump(routine));
            }
            ControlStep::Return { link } => {
                self.out.encoder().jump_through(link);
                self.is_reached = false;
            }
            ControlStep::GiveWay => {
                self.evict_all();
                self.out.suspend(8 * header::RESUME as i32, |out| {
                    out.encoder().load_frame(Base::Frame, 8 * header::NEXT as i32);
                    out.encoder().jump_through(8 * header::RESUME as i32);
                });
            }
            ControlStep::AskHost => self.out.suspend(8 * header::RESUME as i32, |out| out.jump(self.exit)),
        }
    }

    fn evict_all(&mut self) {
        self.held.clone().all().for_each(|(.., temp)| self.evict(temp));
    }

    /// Keeps in registers what a loop uses, as far as its own values leave room, and nothing else.
    fn arrange_for_loop(&mut self, head: CodeLabel) {
        let facts = self.lives.loops.remove(&head).expect("every loop is measured");
        let mut room: [i32; 3] =
            std::array::from_fn(|class| self.machine.registers[class].len() as i32 - facts.crowd[class]);
        for (class, _, temp) in self.held.clone().all() {
            if self.next_use(temp) > facts.end {
                self.evict(temp);
            } else {
                room[class as usize] -= 1;
            }
        }
        for temp in facts.used {
            let (class, backup) = self.code.temps[temp];
            let is_wanted =
                self.register(temp).is_none() && !matches!(backup, Backup::Pinned(_) | Backup::Immediate(_));
            if is_wanted && room[class as usize] > 0 && self.free_register(class).is_some() {
                room[class as usize] -= 1;
                self.load(temp, &[]);
            }
        }
    }

    /// The label that a jump from here to `label` must go to, with the registers as they are.
    fn edge(&mut self, label: CodeLabel) -> CodeLabel {
        let facts = self.lives.labels[label];
        if facts.is_routine {
            return label;
        }
        let (edge, held) = (self.out.label(), self.held.clone());
        if facts.position < self.now {
            self.fit(edge, &held, label)
        } else {
            self.labels[label].edges.push((edge, held))
        }
        edge
    }

    /// Makes `edge` lead to a label that is bound.
    fn fit(&mut self, edge: CodeLabel, held: &Holdings, label: CodeLabel) {
        let moves = self.moves(held, label);
        if moves.is_empty() {
            return self.out.bind_like(edge, label);
        }
        self.out.begin_detour(edge);
        self.make(moves);
        self.out.jump(label);
        self.out.set_rarity(self.rarity);
    }

    fn jump(&mut self, label: CodeLabel) {
        let facts = self.lives.labels[label];
        if facts.is_routine || self.labels[label].held.is_none() && self.rarity > facts.rarity {
            let edge = self.edge(label);
            return self.out.jump(edge);
        }
        self.conform(label);
        self.out.jump(label);
    }

    /// Arranges the registers as a label has them, or makes it have them as they are.
    fn conform(&mut self, label: CodeLabel) {
        if self.labels[label].held.is_none() {
            self.labels[label].held = Some(Box::new(self.held.clone()));
        } else {
            let moves = self.moves(&self.held, label);
            self.make(moves);
        }
    }

    fn arrive(&mut self, label: CodeLabel) {
        if self.is_reached {
            self.conform(label);
        }
        let LabelState { held, edges } = std::mem::take(&mut self.labels[label]);
        let Some(held) = held.or_else(|| Some(Box::new(edges.first()?.1.clone()))) else { return };
        self.adopt(&held);
        self.is_reached = true;
        self.out.bind(label);
        self.labels[label].held = Some(held);
        edges.into_iter().for_each(|(edge, held)| self.fit(edge, &held, label));
        self.labels[label].held = None;
    }

    fn adopt(&mut self, held: &Holdings) {
        std::mem::take(&mut self.held).all().for_each(|(.., temp)| self.registers[temp.index()] = NOWHERE);
        for (class, register, temp) in held.all() {
            if self.lives.last[temp.index()] >= self.now {
                self.hold(temp, register, held.is_unsaved(class, register));
            }
        }
    }

    /// What takes the registers from one arrangement to that of a label.
    fn moves(&self, from: &Holdings, label: CodeLabel) -> Vec<Shuffling> {
        let to = self.labels[label].held.as_deref().expect("the label's registers are settled");
        let position = self.lives.labels[label].position;
        let is_alive = |temp: Temp| {
            self.lives.first[temp.index()] <= position
                && self.lives.last[temp.index()] >= position.max(self.now)
        };
        let mut moves = Vec::new();
        for class in CLASSES {
            let (sources, targets) = (&from.temps[class as usize], &to.temps[class as usize]);
            let find = |temps: &[_; 32], near: u8, temp: Temp| match temps[near as usize]
                == lanework_ir::PackedOption::from(temp)
            {
                true => Some(near),
                false => temps.iter().position(|&held| held == temp.into()).map(|register| register as u8),
            };
            let (mut copies, mut loads, mut saved) = (Vec::new(), Vec::new(), !from.unsaved[class as usize]);
            for &register in self.machine.registers[class as usize] {
                if let Some(temp) = sources[register as usize].expand().filter(|&temp| is_alive(temp))
                    && from.is_unsaved(class, register)
                    && find(targets, register, temp).is_none_or(|target| !to.is_unsaved(class, target))
                {
                    moves.push(Shuffling::Store(class, register, temp));
                    saved |= 1 << register;
                }
                if let Some(temp) = targets[register as usize].expand().filter(|&temp| is_alive(temp)) {
                    match find(sources, register, temp) {
                        Some(source) => {
                            copies.extend((source != register).then_some((source, register, temp)))
                        }
                        None => loads.push(Shuffling::Load(class, register, temp)),
                    }
                }
            }
            while !copies.is_empty() {
                let is_ready =
                    |&(_, target, _): &(u8, u8, Temp)| copies.iter().all(|&(source, ..)| source != target);
                let ready = copies.iter().position(is_ready);
                let (source, target, temp) = copies.swap_remove(ready.unwrap_or(0));
                if ready.is_some() {
                    moves.push(Shuffling::Copy(class, source, target));
                } else {
                    // The rest form cycles, so one goes by way of memory.
                    moves.extend((saved >> source & 1 == 0).then_some(Shuffling::Store(class, source, temp)));
                    loads.push(Shuffling::Load(class, target, temp));
                }
            }
            moves.append(&mut loads);
        }
        moves
    }

    fn make(&mut self, moves: Vec<Shuffling>) {
        for shuffling in moves {
            match shuffling {
                Shuffling::Store(class, register, temp) => {
                    let slot = self.slots.of(temp, class);
                    self.out.encoder().store(class, Base::Frame, slot, register);
                }
                Shuffling::Copy(class, source, target) => {
                    self.out.encoder().load(class, target, Location::Register(source))
                }
                Shuffling::Load(class, register, temp) => {
                    let from = self.backup(temp);
                    self.out.encoder().load(class, register, from);
                }
            }
        }
    }
}
