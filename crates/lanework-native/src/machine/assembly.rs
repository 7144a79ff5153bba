//! Labels, and the sections that keep rare code out of the way of the usual.

use super::{Location, MachineFacts, StepEncoder};
use crate::code::{Base, CodeLabel, RegisterClass, Relation};
use crate::program::{control, header};

/// The section of the moves that some branches need on their way. Usual code is before it, and rarer code after.
const DETOURS: usize = 1;

#[derive(Default)]
struct CodeSection {
    bytes: Vec<u8>,
    /// A jump at its end, which is needless if its label comes next.
    last_jump: Option<CodeLabel>,
}

/// A section, and an offset in it.
type CodePosition = (usize, usize);

pub(crate) struct Assembler {
    machine: &'static MachineFacts,
    /// It has the bytes of the current section.
    encoder: Box<dyn StepEncoder>,
    sections: Vec<CodeSection>,
    current: usize,
    labels: Vec<Option<CodePosition>>,
    /// The end of each instruction that refers to a label.
    references: Vec<(CodePosition, CodeLabel)>,
}

impl Assembler {
    pub fn new(machine: &'static MachineFacts, labels: usize, is_far: bool) -> Self {
        let (encoder, sections) = ((machine.encoder)(is_far), vec![CodeSection::default()]);
        Self { machine, encoder, sections, current: 0, labels: vec![None; labels], references: Vec::new() }
    }

    pub fn encoder(&mut self) -> &mut dyn StepEncoder {
        if let Some(label) = self.sections[self.current].last_jump.take() {
            self.encoder.jump();
            self.refer_to(label);
        }
        &mut *self.encoder
    }

    fn refer_to(&mut self, label: CodeLabel) {
        self.references.push(((self.current, self.encoder.buffer().len()), label));
    }

    fn switch_to(&mut self, section: usize) {
        self.sections.resize_with(self.sections.len().max(section + 1), CodeSection::default);
        for section in [std::mem::replace(&mut self.current, section), section] {
            std::mem::swap(self.encoder.buffer(), &mut self.sections[section].bytes);
        }
    }

    pub fn set_rarity(&mut self, rarity: u32) {
        self.switch_to(if rarity == 0 { 0 } else { DETOURS + rarity as usize });
    }

    pub fn begin_detour(&mut self, label: CodeLabel) {
        self.switch_to(DETOURS);
        self.bind(label);
    }

    pub fn label(&mut self) -> CodeLabel {
        self.labels.push(None);
        CodeLabel::new(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: CodeLabel) {
        self.sections[self.current].last_jump.take_if(|target| *target == label);
        let offset = self.encoder().buffer().len();
        self.labels[label.index()] = Some((self.current, offset));
    }

    pub fn bind_like(&mut self, label: CodeLabel, bound: CodeLabel) {
        self.labels[label.index()] = self.labels[bound.index()];
    }

    pub fn jump(&mut self, label: CodeLabel) {
        self.encoder();
        self.sections[self.current].last_jump = Some(label);
    }

    pub fn branch(&mut self, relation: Relation, a: Location, b: Location, label: CodeLabel) {
        self.encoder().branch(relation, a, b);
        self.refer_to(label);
    }

    /// Notes at `link` in the frame the address of what follows `leave`.
    pub fn suspend(&mut self, link: i32, leave: impl FnOnce(&mut Self)) {
        let (after, spare) = (self.label(), self.encoder().label_address());
        self.refer_to(after);
        self.encoder().store(RegisterClass::Scalar, Base::Frame, link, spare);
        leave(self);
        self.bind(after);
    }

    /// Writes the entry, and then the code that returns to the host. Between the two the registers are kept among the
    /// control words, from `start` on. Gives the label of the latter, and the end of those.
    pub fn enter_and_exit(&mut self, start: usize) -> (CodeLabel, usize) {
        let (mut kept, mut end) = (Vec::new(), start);
        for class in [RegisterClass::Vector, RegisterClass::Scalar, RegisterClass::Mask] {
            for &register in self.machine.registers[class as usize] {
                kept.push((class, register, end as i32));
                end += if class == RegisterClass::Vector { self.machine.vector_bytes } else { 8 };
            }
        }
        let (exit, constants) = (self.label(), self.machine.bases[Base::Constants as usize]);
        let encoder = self.encoder();
        encoder.enter();
        encoder.load(
            RegisterClass::Scalar,
            constants,
            Location::Memory(Base::Control, 8 * control::CONSTANTS as i32),
        );
        encoder.load_frame(Base::Control, 8 * control::FRAME as i32);
        kept.iter().for_each(|&(class, register, offset)| {
            encoder.load(class, register, Location::Memory(Base::Control, offset))
        });
        encoder.jump_through(8 * header::RESUME as i32);

        self.bind(exit);
        let encoder = self.encoder();
        kept.iter()
            .for_each(|&(class, register, offset)| encoder.store(class, Base::Control, offset, register));
        encoder.store_frame(Base::Control, 8 * control::FRAME as i32);
        encoder.exit();
        (exit, end)
    }

    /// The code, and the offsets of some labels; `None` if an instruction cannot reach its label.
    pub fn finish<const N: usize>(mut self, wanted: [CodeLabel; N]) -> Option<(Vec<u8>, [usize; N])> {
        let (mut code, mut starts) = (Vec::new(), Vec::new());
        for section in 0..self.sections.len() {
            self.switch_to(section);
            starts.push(code.len());
            code.append(self.encoder().buffer());
        }
        let offset = |(section, offset): CodePosition| starts[section] + offset;
        let bound =
            |label: CodeLabel| offset(self.labels[label.index()].expect("a label that is used is bound"));
        for &(end, label) in &self.references {
            self.encoder.patch(&mut code, offset(end), bound(label))?;
        }
        Some((code, wanted.map(bound)))
    }
}
