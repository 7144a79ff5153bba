//! Work that is done for one lane after another. Its operands and results pass through *areas* of the frame.

use lanework_ir::{Type, Value};

use super::Vectoriser;
use super::forms::ValueForm;
use crate::code::{Base, Locator, MachineOp, Relation, ScalarOp, Temp, Temps, Width};
use crate::program::LINE;
use crate::study::GangShape;
use crate::writer::LoopKind;

const OPERAND_AREAS: usize = 3;
const RESULT_AREAS: usize = 4;

fn area_start(gang: GangShape, area: usize) -> usize {
    LINE + area * 8 * gang.lanes
}

/// The bytes of a frame's header and areas.
pub(super) fn areas_end(gang: GangShape) -> usize {
    area_start(gang, OPERAND_AREAS + RESULT_AREAS)
}

/// A number whose lanes can be read one by one.
#[derive(Clone, Copy)]
pub(super) enum LaneOperand {
    Uniform(Temp),
    Line {
        first: Temp,
        step: Temp,
        ty: Type,
    },
    /// With the integer that a lane is read as.
    Stored(Locator, Type),
}

impl Vectoriser<'_> {
    fn area(&mut self, area: usize) -> Locator {
        self.out.word(Base::Frame, area_start(self.gang, area) / 8)
    }

    pub(super) fn load_vectors(&mut self, from: Locator, width: Width) -> Temps {
        let bytes = self.lanes_in_vector(width) * width.bytes();
        (0..self.vectors(width))
            .map(|vector| self.out.load(MachineOp::Load(bytes as u8), from.plus(vector * bytes)))
            .collect()
    }

    pub(super) fn store_vectors(&mut self, to: Locator, width: Width, vectors: &[Temp]) {
        let bytes = self.lanes_in_vector(width) * width.bytes();
        for (number, &vector) in vectors.iter().enumerate() {
            self.out.store(MachineOp::Store(bytes as u8), to.plus(number * bytes), &[vector]);
        }
    }

    /// Where the lanes of some vectors now stand.
    pub(super) fn spread_out(&mut self, area: usize, width: Width, vectors: &[Temp]) -> Locator {
        let at = self.area(area);
        self.store_vectors(at, width, vectors);
        at
    }

    pub(super) fn operand(&mut self, area: usize, form: ValueForm, ty: Type) -> LaneOperand {
        match form {
            ValueForm::Scalar(scalar) => LaneOperand::Uniform(scalar),
            ValueForm::Line { first, step } => LaneOperand::Line { first, step, ty },
            _ => {
                let (width, vectors) = (Width::of(ty), self.lanes_of(form, Width::of(ty)));
                LaneOperand::Stored(self.spread_out(area, width, &vectors), width.integer(ty.is_signed()))
            }
        }
    }

    pub(super) fn value_operand(&mut self, area: usize, value: Value) -> LaneOperand {
        let form = self.form(value);
        self.operand(area, form, self.function.ty(value))
    }

    /// A float comes as its bits.
    pub(super) fn in_lane(&mut self, operand: LaneOperand, lane: Temp) -> Temp {
        match operand {
            LaneOperand::Uniform(scalar) => scalar,
            LaneOperand::Line { first, step, ty } => {
                let rise = self.out.scalar(ScalarOp::Mul, lane, step);
                self.out.scalar_binary(lanework_ir::Binary::Add, ty, first, rise)
            }
            LaneOperand::Stored(start, ty) => {
                let at = self.out.indexed(start, lane, ty.size().into());
                self.out.load(MachineOp::LoadScalar(ty), at)
            }
        }
    }

    pub(super) fn set_result(&mut self, result: usize, width: Width, lane: Temp, value: Temp) {
        let start = self.area(OPERAND_AREAS + result);
        let at = self.out.indexed(start, lane, width.bytes() as u64);
        self.out.store(MachineOp::StoreScalar(width.integer(false)), at, &[value]);
    }

    pub(super) fn results(&mut self, result: usize, width: Width) -> Temps {
        let start = self.area(OPERAND_AREAS + result);
        self.load_vectors(start, width)
    }

    /// From the lowest up.
    pub(super) fn each_active_lane(&mut self, body: impl FnOnce(&mut Self, Temp)) {
        let left = self.out.variable_from(self.active);
        let head = self.out.begin_loop(LoopKind::Plain);
        let lanes = self.out.take(left);
        let lane = self.out.pure(MachineOp::TrailingZeros, &[lanes]);
        body(self, lane);
        let below = self.out.scalar_with(ScalarOp::Add, lanes, -1);
        let others = self.out.scalar(ScalarOp::And, lanes, below);
        self.out.assign(left, others);
        self.branch_with(Relation::Unequal, left, 0, head);
        self.out.end_loop();
    }
}
