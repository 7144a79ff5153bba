//! Loads and stores: the choice among their forms, and those that all lanes share or that are of neighbours.

use lanework_ir::{Address, Compare, MemoryId, Space, Type, Value};

use super::Vectoriser;
use super::forms::{ValueForm, greatest};
use crate::code::{
    Base, CodeLabel, Locator, MachineOp, MachineStep, Relation, ScalarOp, ScalarTest, Temp, Temps, VectorOp,
    Width,
};
use crate::program::{LaunchConstant, header};
use crate::study::Variation;

/// The most bytes from one lane to the next in an access that is written with fixed distances.
const WIDEST_ROW: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct GangAccess {
    pub memory: MemoryId,
    pub index: Value,
    pub stride: u64,
    pub offset: u64,
    /// In memory; never `Bool`.
    pub ty: Type,
}

impl GangAccess {
    pub fn new(Address { memory, index, stride, offset }: Address, ty: Type) -> Self {
        let ty = if ty == Type::Bool { Type::U8 } else { ty };
        Self { memory, index, stride: stride.into(), offset: offset.into(), ty }
    }

    pub fn size(&self) -> u64 {
        self.ty.size().into()
    }

    /// The type with which one lane is moved.
    pub fn scalar_type(&self) -> Type {
        if self.ty.is_float() { self.ty.unsigned() } else { self.ty }
    }
}

/// Indices that rise evenly from lane to lane, if they stay at or below `highest`.
#[derive(Clone, Copy)]
pub(super) struct EvenIndices {
    pub first: Temp,
    pub step: u64,
    pub highest: u64,
}

enum IndexPattern {
    Same(Temp),
    Even(EvenIndices),
    /// Often the one or the other.
    Likely,
    Unknown,
}

impl Vectoriser<'_> {
    pub(super) fn is_local(&self, access: &GangAccess) -> bool {
        matches!(self.module[access.memory].space, Space::Local { .. })
    }

    /// Whether other worker threads may use it.
    pub(super) fn is_buffer(&self, access: &GangAccess) -> bool {
        matches!(self.module[access.memory].space, Space::Buffer { .. })
    }

    /// The address for the index 0 in the first lane, the bytes for each step of the index, and those for each lane.
    pub(super) fn origin(&mut self, access: &GangAccess) -> (Locator, u64, u64) {
        if !self.is_local(access) {
            let start = self.fact(LaunchConstant::Start(access.memory));
            return (self.out.offset_from(start, access.offset as i64), access.stride, 0);
        }
        let (lanes, start) = (self.gang.lanes as u64, self.notes.locals[access.memory.index()] as u64);
        let locals = self.out.fixed(crate::code::Backup::Memory(Base::Frame, 8 * header::LOCALS as i32));
        (
            self.out.offset_from(locals, (start + access.offset * lanes) as i64),
            access.stride * lanes,
            access.size(),
        )
    }

    /// In the first lane.
    pub(super) fn locate(&mut self, access: &GangAccess, index: Temp) -> Locator {
        let (origin, stride, _) = self.origin(access);
        self.out.indexed(origin, index, stride)
    }

    /// The indices of an access, if they are even and suit [`Self::load_even`].
    pub(super) fn even_indices(&mut self, access: &GangAccess) -> Option<EvenIndices> {
        let (line, step) = self.line_within(access.index)?;
        let step = u64::try_from(step?).ok().filter(|&step| self.has_even_form(access, step))?;
        Some(EvenIndices { first: self.line(line).0, step, highest: greatest(self.function.ty(line)) })
    }

    fn has_even_form(&self, access: &GangAccess, step: u64) -> bool {
        let distance = step.saturating_mul(access.stride);
        !self.is_local(access)
            && (distance == access.size() || access.size() >= 4 && (1..=WIDEST_ROW).contains(&distance))
    }

    fn pattern(&mut self, access: &GangAccess) -> IndexPattern {
        match (self.variations.get(access.index), self.even_indices(access), self.line_within(access.index)) {
            (Variation::Uniform, ..) => IndexPattern::Same(self.scalar(access.index)),
            (_, Some(even), _) => IndexPattern::Even(even),
            (Variation::Scattered, ..) | (_, _, Some((_, Some(_)))) => IndexPattern::Unknown,
            _ => IndexPattern::Likely,
        }
    }

    /// Goes to `otherwise` unless the indices of the running lanes rise by `step`.
    fn if_even(&mut self, access: &GangAccess, step: u64, otherwise: CodeLabel) -> EvenIndices {
        if let Some((line, _)) = self.line_within(access.index) {
            let (first, own_step) = self.line(line);
            self.branch_with(Relation::Unequal, own_step, step as i64, otherwise);
            return EvenIndices { first, step, highest: greatest(self.function.ty(line)) };
        }
        let index = self.unwidened(access.index);
        let (ty, lanes) = (self.function.ty(index), self.lanes(index));
        let first = self.out.pure(MachineOp::FirstLane(Width::of(ty)), &lanes[..1]);
        let line = ValueForm::Line { first, step: self.out.number(step as i64) };
        let expected = self.lanes_of(if step == 0 { ValueForm::Scalar(first) } else { line }, Width::of(ty));
        let is_expected = self.compare_lanes(Compare::Eq, ty, &lanes, &expected);
        let strays = self.active_without(is_expected);
        self.branch_with(Relation::Unequal, strays, 0, otherwise);
        EvenIndices { first, step, highest: greatest(ty) }
    }

    /// Goes to `otherwise` unless the access, and `extra` bytes after it, are inside in all lanes, running or not.
    pub(super) fn if_all_inside(
        &mut self,
        access: &GangAccess,
        even: EvenIndices,
        extra: u64,
        otherwise: CodeLabel,
    ) {
        let rise = even.step * (self.gang.lanes as u64 - 1);
        let limit = self.limit(access, extra + rise * access.stride, even.highest - rise);
        self.out.branch(ScalarTest(Relation::NotBelow, even.first, limit), otherwise);
    }

    pub(super) fn load(&mut self, at: Address, ty: Type) -> ValueForm {
        let access = &GangAccess::new(at, ty);
        let lanes = match self.pattern(access) {
            IndexPattern::Same(index) if !self.is_local(access) && !ty.is_float() => {
                let scalar = self.load_once(access, index, MachineOp::LoadScalar(access.ty));
                return ValueForm::Scalar(if ty == Type::Bool {
                    self.out.test_with(Relation::Unequal, scalar, 0)
                } else {
                    scalar
                });
            }
            IndexPattern::Same(index) => self.load_same(access, index),
            IndexPattern::Even(even) if let Some(field) = self.load_field(access, even) => field,
            IndexPattern::Even(even) => self.either(
                |this, otherwise| this.load_even(access, even, otherwise),
                |this| this.load_each(std::slice::from_ref(access)),
            ),
            IndexPattern::Likely => {
                let if_same = |this: &mut Self, otherwise| {
                    let same = this.if_even(access, 0, otherwise);
                    this.load_same(access, same.first)
                };
                let uneven = |this: &mut Self| this.either(if_same, |this| this.gather(access));
                let if_even = |this: &mut Self, otherwise| {
                    let even = this.if_even(access, 1, otherwise);
                    this.load_even(access, even, otherwise)
                };
                if self.has_even_form(access, 1) { self.either(if_even, uneven) } else { uneven(self) }
            }
            IndexPattern::Unknown => self.gather(access),
        };
        if ty == Type::Bool { self.lanes_to_flags(&lanes) } else { ValueForm::Lanes(lanes) }
    }

    fn load_once(&mut self, access: &GangAccess, index: Temp, op: MachineOp) -> Temp {
        let (limit, at) = (self.limit(access, 0, u64::MAX), self.locate(access, index));
        let numbers = self.out.as_number(index).zip(self.out.as_number(limit));
        if self.module[access.memory].is_read_only()
            && numbers.is_some_and(|(index, limit)| (index as u64) < limit as u64)
        {
            return self.out.merged(MachineStep::at(op, at, &[]));
        }
        self.guard_one(access, index);
        self.out.load(op, at)
    }

    /// With the same index in all lanes.
    fn load_same(&mut self, access: &GangAccess, index: Temp) -> Temps {
        let width = Width::of(access.ty);
        if self.is_local(access) {
            self.guard_one(access, index);
            let at = self.locate(access, index);
            return self.load_neighbours(at, access.ty);
        }
        let vector = if access.size() >= 4 {
            self.load_once(access, index, MachineOp::LoadRepeated(width))
        } else {
            let scalar = self.load_once(access, index, MachineOp::LoadScalar(access.ty));
            self.out.splat(width, scalar)
        };
        self.everywhere(width, vector)
    }

    fn load_even(&mut self, access: &GangAccess, even: EvenIndices, otherwise: CodeLabel) -> Temps {
        if even.step * access.stride != access.size() {
            let fields = self.load_tile(access, even, otherwise);
            return Temps::from_slice(&fields[..self.vectors(Width::of(access.ty))]);
        }
        self.if_all_inside(access, even, 0, otherwise);
        let at = self.locate(access, even.first);
        self.prefetch_run(access, at);
        self.load_neighbours(at, access.ty)
    }

    fn load_neighbours(&mut self, from: Locator, ty: Type) -> Temps {
        if ty.size() >= 4 {
            return self.load_vectors(from, Width::of(ty));
        }
        let (vectors, bytes) =
            (self.vectors(Width::Word), self.lanes_in_vector(Width::Word) * ty.size() as usize);
        let load = |vector| {
            let packed = self.out.load(MachineOp::Load(bytes as u8), from.plus(vector * bytes));
            self.out.pure(MachineOp::Unpack(ty), &[packed])
        };
        (0..vectors).map(load).collect()
    }

    fn store_all_neighbours(&mut self, to: Locator, ty: Type, vectors: &[Temp]) {
        if ty.size() >= 4 {
            return self.store_vectors(to, Width::of(ty), vectors);
        }
        let bytes = self.lanes_in_vector(Width::Word) * ty.size() as usize;
        for (number, &vector) in vectors.iter().enumerate() {
            let low = self.out.lanes_with(VectorOp::And, Width::Word, vector, greatest(ty.unsigned()));
            let packed = self.out.pure(MachineOp::Pack(ty.unsigned()), &[low]);
            self.out.store(MachineOp::Store(bytes as u8), to.plus(number * bytes), &[packed]);
        }
    }

    /// Stores the running lanes, or goes to `otherwise` if some do not run and the machine cannot spare them.
    fn store_neighbours(
        &mut self,
        access: &GangAccess,
        index: Temp,
        value: &ValueForm,
        otherwise: Option<CodeLabel>,
    ) {
        let (to, ty, width) = (self.locate(access, index), access.ty, Width::of(access.ty));
        let vectors = self.lanes_of(value.clone(), width);
        let if_all_run = |this: &mut Self, partial| {
            this.branch_with(Relation::Unequal, this.active, this.all_lanes(), partial);
            this.prefetch_run(access, to);
            this.store_all_neighbours(to, ty, &vectors);
        };
        self.do_either(if_all_run, |this| match otherwise.filter(|_| this.is_buffer(access)) {
            None => {
                let old = this.load_neighbours(to, ty);
                let new = this.select(ValueForm::Scalar(this.active), width, &vectors, &old);
                this.store_all_neighbours(to, ty, &new);
            }
            Some(_) if ty.size() >= 4 && this.out.has(MachineOp::StoreMasked(width)) => {
                let (masks, bytes) =
                    (this.masks_from_bits(this.active, width), this.out.machine.vector_bytes);
                for (number, (&vector, mask)) in vectors.iter().zip(masks).enumerate() {
                    this.out.store(MachineOp::StoreMasked(width), to.plus(number * bytes), &[vector, mask]);
                }
            }
            Some(otherwise) => this.out.jump(otherwise),
        });
    }

    /// A value as it is stored.
    pub(super) fn stored_form(&mut self, value: Value) -> ValueForm {
        match self.form(value) {
            form if self.function.ty(value) != Type::Bool => form,
            ValueForm::Scalar(bits) if self.variations.get(value) == Variation::Uniform => {
                ValueForm::Scalar(self.out.scalar_with(ScalarOp::And, bits, 1))
            }
            flags => ValueForm::Lanes(self.flags_to_lanes(flags, Type::U8)),
        }
    }

    pub(super) fn store(&mut self, at: Address, value: Value) {
        let access = &GangAccess::new(at, self.function.ty(value));
        let value = &self.stored_form(value);
        let if_inside = |this: &mut Self, even: EvenIndices, otherwise| {
            this.if_all_inside(access, even, 0, otherwise);
            this.store_neighbours(access, even.first, value, Some(otherwise));
        };
        match self.pattern(access) {
            IndexPattern::Same(index) if self.is_local(access) => {
                self.guard_one(access, index);
                self.store_neighbours(access, index, value, None);
            }
            IndexPattern::Same(index) if let ValueForm::Scalar(scalar) = *value => {
                self.guard_one(access, index);
                let at = self.locate(access, index);
                self.prefetch_next_line(access, at);
                self.out.store(MachineOp::StoreScalar(access.scalar_type()), at, &[scalar]);
            }
            IndexPattern::Same(_) => self.store_each(access, value),
            IndexPattern::Even(even) if even.step * access.stride == access.size() => {
                self.do_either(
                    |this, otherwise| if_inside(this, even, otherwise),
                    |this| this.store_each(access, value),
                );
            }
            IndexPattern::Even(_) => self.delay_store(access, value),
            IndexPattern::Likely if access.stride == access.size() && !self.is_local(access) => {
                let if_even = |this: &mut Self, otherwise| {
                    let even = this.if_even(access, 1, otherwise);
                    if_inside(this, even, otherwise);
                };
                self.do_either(if_even, |this| this.scatter(access, value));
            }
            _ => self.scatter(access, value),
        }
    }
}
