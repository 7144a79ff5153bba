//! How a value is held, and how it changes from one form to another.

use lanework_ir::{Op, Type, Value};

use super::Vectoriser;
use crate::code::{MachineOp, ScalarOp, Temp, Temps, VectorOp, Width};
use crate::study::Variation;
use crate::writer::StepWriter;

#[derive(Clone, Debug)]
pub(super) enum ValueForm {
    /// A uniform integer; or a `Bool` as a bit for each lane, and anything above. A uniform `Bool` is 0 or -1.
    Scalar(Temp),
    Line {
        first: Temp,
        step: Temp,
    },
    /// In a gang of few lanes, words fill only the lower half of their vector.
    Lanes(Temps),
    Masks(LaneMasks),
}

/// A `Bool`, as a mask for each vector of some width.
#[derive(Clone, Debug)]
pub(super) struct LaneMasks {
    pub masks: Temps,
    pub width: Width,
    /// Whether the masks are set where the `Bool` is false.
    pub is_opposite: bool,
}

impl Vectoriser<'_> {
    pub(super) fn form(&mut self, value: Value) -> ValueForm {
        let Some(constant) = self.function.constant(value) else {
            return self.forms[value].clone().expect("a value is defined before its use");
        };
        match constant.ty() {
            Type::Bool => ValueForm::Scalar(self.out.number(-(constant.bits() as i64))),
            ty if ty.is_float() => {
                let vector = self.out.repeated(Width::of(ty), constant.bits());
                ValueForm::Lanes(self.everywhere(Width::of(ty), vector))
            }
            _ => ValueForm::Scalar(self.out.number(constant.integer() as i64)),
        }
    }

    /// The vectors in a value.
    pub(super) fn vectors(&self, width: Width) -> usize {
        (self.gang.lanes * width.bytes()).div_ceil(self.out.machine.vector_bytes)
    }

    /// The lanes in each.
    pub(super) fn lanes_in_vector(&self, width: Width) -> usize {
        self.gang.lanes / self.vectors(width)
    }

    pub(super) fn everywhere(&self, width: Width, vector: Temp) -> Temps {
        Temps::from_elem(vector, self.vectors(width))
    }

    pub(super) fn map(&mut self, a: &[Temp], mut apply: impl FnMut(&mut StepWriter, Temp) -> Temp) -> Temps {
        a.iter().map(|&a| apply(self.out, a)).collect()
    }

    pub(super) fn zip(
        &mut self,
        a: &[Temp],
        b: &[Temp],
        mut apply: impl FnMut(&mut StepWriter, Temp, Temp) -> Temp,
    ) -> Temps {
        a.iter().zip(b).map(|(&a, &b)| apply(self.out, a, b)).collect()
    }

    /// Constant vectors, from the number of each lane in its gang.
    pub(super) fn by_lane(&mut self, width: Width, bits: impl Fn(u64) -> u64) -> Temps {
        let count = self.lanes_in_vector(width);
        let lane_bits =
            |vector: usize, lane: usize| if lane < count { bits((vector * count + lane) as u64) } else { 0 };
        (0..self.vectors(width))
            .map(|vector| self.out.by_lane(width, |lane| lane_bits(vector, lane)))
            .collect()
    }

    /// Of a uniform integer.
    pub(super) fn scalar(&mut self, value: Value) -> Temp {
        let ValueForm::Scalar(scalar) = self.form(value) else { unreachable!("{value} is not uniform") };
        scalar
    }

    /// The first lane and the step, of a line or a uniform integer.
    pub(super) fn line(&mut self, value: Value) -> (Temp, Temp) {
        match self.form(value) {
            ValueForm::Scalar(first) => (first, self.out.number(0)),
            ValueForm::Line { first, step } => (first, step),
            _ => unreachable!("{value} is no line"),
        }
    }

    /// Of a number.
    pub(super) fn lanes(&mut self, value: Value) -> Temps {
        let form = self.form(value);
        self.lanes_of(form, Width::of(self.function.ty(value)))
    }

    pub(super) fn lanes_of(&mut self, form: ValueForm, width: Width) -> Temps {
        match form {
            ValueForm::Lanes(vectors) => vectors,
            ValueForm::Scalar(scalar) => {
                let vector = self.out.splat(width, scalar);
                self.everywhere(width, vector)
            }
            ValueForm::Line { first, step } => {
                let rises = match self.out.as_number(step) {
                    Some(step) => self.by_lane(width, |lane| lane.wrapping_mul(step as u64)),
                    None => {
                        let (numbers, step) = (self.by_lane(width, |lane| lane), self.out.splat(width, step));
                        self.map(&numbers, |out, numbers| out.lanes(VectorOp::Mul, width, step, numbers))
                    }
                };
                let first = self.out.splat(width, first);
                self.map(&rises, |out, rise| out.lanes(VectorOp::Add, width, first, rise))
            }
            ValueForm::Masks(_) => unreachable!("a `Bool` is no number"),
        }
    }

    /// An integer, extended or cut to lanes of another width.
    pub(super) fn lanes_in(&mut self, value: Value, width: Width) -> Temps {
        let (form, ty) = (self.form(value), self.function.ty(value));
        match form {
            ValueForm::Scalar(_) => self.lanes_of(form, width),
            ValueForm::Line { .. } if width == Width::Word => self.lanes_of(form, width),
            _ => {
                let own = self.lanes_of(form, Width::of(ty));
                self.resize(own, ty, width)
            }
        }
    }

    /// Integers of type `from`, in lanes of a width.
    pub(super) fn resize(&mut self, vectors: Temps, from: Type, to: Width) -> Temps {
        match (Width::of(from), to) {
            (Width::Word, Width::Wide) => {
                self.widen(&vectors, MachineOp::Unpack(Width::Word.integer(from.is_signed())))
            }
            (Width::Wide, Width::Word) => {
                vectors.chunks(2).map(|pair| self.out.pure(MachineOp::Narrow, pair)).collect()
            }
            _ => vectors,
        }
    }

    /// Each half of some vectors of words, as the lower half of a vector.
    pub(super) fn halves(&mut self, words: &[Temp]) -> Temps {
        let half = |half: usize| match half % 2 {
            0 => words[half / 2],
            _ => self.out.pure(MachineOp::UpperHalf, &[words[half / 2]]),
        };
        (0..(self.gang.lanes * 8).div_ceil(self.source.machine.vector_bytes)).map(half).collect()
    }

    pub(super) fn join_halves(&mut self, halves: &[Temp]) -> Temps {
        halves
            .chunks(2)
            .map(|pair| if pair.len() == 1 { pair[0] } else { self.out.pure(MachineOp::Join, pair) })
            .collect()
    }

    pub(super) fn widen(&mut self, words: &[Temp], op: MachineOp) -> Temps {
        let halves = self.halves(words);
        self.map(&halves, |out, half| out.pure(op, &[half]))
    }

    /// Of a `Bool`.
    pub(super) fn bits(&mut self, value: Value) -> Temp {
        let form = self.form(value);
        self.bits_of(form)
    }

    pub(super) fn bits_of(&mut self, form: ValueForm) -> Temp {
        let LaneMasks { masks, width, is_opposite } = match form {
            ValueForm::Scalar(bits) => return bits,
            ValueForm::Masks(masks) => masks,
            _ => unreachable!("a number is no `Bool`"),
        };
        let bits = if self.out.has(MachineOp::MaskToBits(width)) {
            let (count, none) = (self.lanes_in_vector(width), self.out.number(0));
            masks.iter().enumerate().fold(none, |bits, (vector, &mask)| {
                let own = self.out.pure(MachineOp::MaskToBits(width), &[mask]);
                let placed = self.out.scalar_with(ScalarOp::Shl, own, (vector * count) as i64);
                self.out.scalar(ScalarOp::Or, bits, placed)
            })
        } else {
            let weights = self.by_lane(width, |lane| 1 << lane);
            let weighted =
                self.zip(&masks, &weights, |out, mask, weight| out.lanes(VectorOp::And, width, mask, weight));
            let all = weighted[1..]
                .iter()
                .fold(weighted[0], |all, &more| self.out.lanes(VectorOp::Or, width, all, more));
            self.out.pure(MachineOp::AddAcross(width), &[all])
        };
        if is_opposite { self.out.scalar_with(ScalarOp::Xor, bits, -1) } else { bits }
    }

    pub(super) fn masks_of(&mut self, form: ValueForm, width: Width) -> LaneMasks {
        match form {
            ValueForm::Masks(masks) if masks.width == width => masks,
            ValueForm::Masks(other) if !self.out.machine.has_mask_registers() => LaneMasks {
                masks: self.resize(other.masks, other.width.integer(true), width),
                width,
                ..other
            },
            _ => {
                let bits = self.bits_of(form);
                LaneMasks { masks: self.masks_from_bits(bits, width), width, is_opposite: false }
            }
        }
    }

    pub(super) fn masks_from_bits(&mut self, bits: Temp, width: Width) -> Temps {
        if self.out.machine.has_mask_registers() {
            let (vectors, count) = (self.vectors(width), self.lanes_in_vector(width));
            let mask = |vector: usize| {
                let shift = (vector * count) as i64;
                let own = if shift == 0 {
                    bits
                } else {
                    self.out.scalar_with(ScalarOp::Shr { is_signed: false }, bits, shift)
                };
                self.out.pure(MachineOp::BitsToMask, &[own])
            };
            return (0..vectors).map(mask).collect();
        }
        let (all, weights) = (self.out.splat(width, bits), self.by_lane(width, |lane| 1 << lane));
        // The unused half of a vector must get no lane.
        let wanted = if self.gang.lanes * width.bytes() < self.out.machine.vector_bytes {
            self.map(&weights, |out, _| out.by_lane(width, |lane| 1 << lane))
        } else {
            weights
        };
        self.map(&wanted, |out, weight| {
            let own = out.lanes(VectorOp::And, width, all, weight);
            out.equal(width.integer(true), own, weight)
        })
    }

    /// The lanes of `a` where a `Bool` holds, and of `b` elsewhere.
    pub(super) fn select(&mut self, choice: ValueForm, width: Width, a: &[Temp], b: &[Temp]) -> Temps {
        let LaneMasks { masks, is_opposite, .. } = self.masks_of(choice, width);
        let (a, b) = if is_opposite { (b, a) } else { (a, b) };
        (0..masks.len()).map(|vector| self.out.select(width, masks[vector], a[vector], b[vector])).collect()
    }

    /// 1 where a `Bool` holds and 0 elsewhere, as numbers of type `ty`.
    pub(super) fn flags_to_lanes(&mut self, flags: ValueForm, ty: Type) -> Temps {
        let width = Width::of(ty);
        let [one, zero] = [true, false].map(|flag| {
            let vector = self.out.repeated(width, lanework_ir::eval::cast(flag.into(), ty).bits());
            self.everywhere(width, vector)
        });
        self.select(flags, width, &one, &zero)
    }

    /// Whether each word is not 0.
    pub(super) fn lanes_to_flags(&mut self, words: &[Temp]) -> ValueForm {
        let zero = self.out.repeated(Width::Word, 0);
        let masks = self.map(words, |out, words| out.equal(Type::U32, words, zero));
        ValueForm::Masks(LaneMasks { masks, width: Width::Word, is_opposite: true })
    }

    /// The `U32` that a `U64` was cast from, unless the cast is as simple; else the value itself.
    pub(super) fn unwidened(&self, value: Value) -> Value {
        match (self.function.op(value), self.variations.get(value)) {
            (Op::Cast(narrow), Variation::Smooth | Variation::Scattered)
                if self.function.ty(narrow) == Type::U32 && self.function.ty(value) == Type::U64 =>
            {
                narrow
            }
            _ => value,
        }
    }

    /// The line that an integer is, or was widened from, with its step if that is a constant.
    pub(super) fn line_within(&self, value: Value) -> Option<(Value, Option<i64>)> {
        match (self.variations.get(value), self.function.op(value)) {
            (Variation::Line(step), _) => Some((value, step)),
            (_, Op::Cast(narrow))
                if self.function.ty(value).size() == 8 && self.function.ty(value).is_integer() =>
            {
                if let Variation::Line(step) = self.variations.get(narrow) {
                    Some((narrow, step))
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}

/// The greatest value of an integer type.
pub(super) fn greatest(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits() + u32::from(ty.is_signed()))
}
