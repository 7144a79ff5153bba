//! Loads and stores whose lanes may be anywhere.

use super::Vectoriser;
use super::access::GangAccess;
use super::forms::ValueForm;
use crate::code::{Locator, MachineOp, MachineStep, Temp, Temps, VectorOp, Width};

/// Where each lane reads or writes: `origin + index * stride + lane * pitch`.
pub(super) struct LaneAddresses {
    pub origin: Locator,
    pub indices: Temps,
    pub index_width: Width,
    pub stride: u64,
    pub pitch: u64,
    /// Whether every offset from the origin fits 31 bits.
    pub is_near: bool,
}

impl Vectoriser<'_> {
    fn addresses(&mut self, access: &GangAccess) -> LaneAddresses {
        self.guard_all(access);
        let ((origin, stride, pitch), index) = (self.origin(access), self.unwidened(access.index));
        let memory = &self.module[access.memory];
        let is_near = memory.fixed_length().is_some() && memory.fixed_bytes() < 1 << 24;
        let index_width = if is_near { Width::Word } else { Width::of(self.function.ty(index)) };
        LaneAddresses {
            origin,
            indices: self.lanes_in(index, index_width),
            index_width,
            stride,
            pitch,
            is_near,
        }
    }

    /// For the instructions that take a vector of indices: the width of those, and an address for each vector.
    fn vector_addresses(&mut self, addresses: LaneAddresses, values: Width) -> (Width, Vec<Locator>) {
        let LaneAddresses { origin, indices, index_width, stride, pitch, is_near } = addresses;
        let width = if is_near { values } else { Width::Wide };
        let shift = if pitch == 0 { stride } else { stride | pitch }.trailing_zeros().min(3);
        let indices = self.resize(indices, index_width.integer(false), width);
        let mut scaled =
            self.map(&indices, |out, index| out.lanes_with(VectorOp::Mul, width, index, stride >> shift));
        if pitch != 0 {
            let own = self.by_lane(width, |lane| (lane * pitch) >> shift);
            scaled = self.zip(&scaled, &own, |out, index, own| out.lanes(VectorOp::Add, width, index, own));
        }
        (
            width,
            scaled
                .into_iter()
                .map(|index| Locator { index: Some(index), shift: shift as u8, ..origin })
                .collect(),
        )
    }

    fn has_gathers(&self) -> bool {
        self.out.has(MachineOp::Gather { values: Width::Wide, indices: Width::Wide })
    }

    pub(super) fn gather(&mut self, access: &GangAccess) -> Temps {
        if access.size() < 4 {
            return self.load_each(std::slice::from_ref(access));
        }
        let addresses = self.addresses(access);
        self.gather_from(addresses, Width::of(access.ty))
    }

    /// The addresses of the running lanes are valid, and so are those with the index 0.
    pub(super) fn gather_from(&mut self, addresses: LaneAddresses, values: Width) -> Temps {
        if self.has_gathers() {
            let (indices, places) = self.vector_addresses(addresses, values);
            let masks = self.masks_from_bits(self.active, indices);
            let gather = |(at, mask)| {
                self.out.result(MachineStep::at(MachineOp::Gather { values, indices }, at, &[mask]))
            };
            let loaded: Temps = places.into_iter().zip(masks).map(gather).collect();
            return if values == indices { loaded } else { self.join_halves(&loaded) };
        }
        let LaneAddresses { origin, indices, index_width, stride, pitch, .. } = addresses;
        let zero = self.out.repeated(index_width, 0);
        let safe = self.select(
            ValueForm::Scalar(self.active),
            index_width,
            &indices,
            &self.everywhere(index_width, zero),
        );
        let stored = self.spread_out(0, index_width, &safe);
        let in_part = 16 / values.bytes();
        let mut parts = Temps::new();
        for lane in 0..self.gang.lanes {
            let index = self.out.load(
                MachineOp::LoadScalar(index_width.integer(false)),
                stored.plus(lane * index_width.bytes()),
            );
            let at = self.out.indexed(origin.plus(lane * pitch as usize), index, stride);
            let step = match lane % in_part {
                0 => MachineStep::at(MachineOp::Load(values.bytes() as u8), at, &[]),
                own => MachineStep::at(MachineOp::LoadLane(values, own as u8), at, parts.pop().as_slice()),
            };
            parts.push(self.out.result(step));
        }
        if self.out.machine.vector_bytes == 16 { parts } else { self.join_halves(&parts) }
    }

    pub(super) fn scatter(&mut self, access: &GangAccess, value: &ValueForm) {
        if access.size() < 4 || !self.has_gathers() {
            return self.store_each(access, value);
        }
        let (addresses, values) = (self.addresses(access), Width::of(access.ty));
        let ((indices, places), vectors) =
            (self.vector_addresses(addresses, values), self.lanes_of(value.clone(), values));
        let vectors = if values == indices { vectors } else { self.halves(&vectors) };
        for ((at, vector), mask) in
            places.into_iter().zip(vectors).zip(self.masks_from_bits(self.active, indices))
        {
            self.out.store(MachineOp::Scatter { values, indices }, at, &[vector, mask]);
        }
    }

    /// The address in one running lane, given its index.
    pub(super) fn locate_lane(&mut self, access: &GangAccess, index: Temp, lane: Temp) -> Locator {
        self.guard_one(access, index);
        let at = self.locate(access, index);
        if !self.is_local(access) {
            return at;
        }
        let start = self.out.unindexed(at);
        self.out.indexed(start, lane, access.size())
    }

    /// The vectors of each of some accesses that have one index and one width, in turn.
    pub(super) fn load_each(&mut self, accesses: &[GangAccess]) -> Temps {
        let (index, width) =
            (self.value_operand(0, self.unwidened(accesses[0].index)), Width::of(accesses[0].ty));
        self.each_active_lane(|this, lane| {
            let index = this.in_lane(index, lane);
            for (number, access) in accesses.iter().enumerate() {
                let at = this.locate_lane(access, index, lane);
                let loaded = this.out.load(MachineOp::LoadScalar(access.scalar_type()), at);
                this.set_result(number, width, lane, loaded);
            }
        });
        (0..accesses.len()).flat_map(|number| self.results(number, width)).collect()
    }

    pub(super) fn store_each(&mut self, access: &GangAccess, value: &ValueForm) {
        let (index, value) =
            (self.value_operand(0, self.unwidened(access.index)), self.operand(1, value.clone(), access.ty));
        self.each_active_lane(|this, lane| {
            let [index, value] = [index, value].map(|operand| this.in_lane(operand, lane));
            let at = this.locate_lane(access, index, lane);
            this.out.store(MachineOp::StoreScalar(access.scalar_type()), at, &[value]);
        });
    }
}
