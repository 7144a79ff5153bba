//! Exchanges within a warp. Each names all 32 lanes: the hardware does not wait for those that have exited.

use lanework_ir::{Shuffle, Value, Vote};

use super::emitter::{Emitter, emit};
use super::operand::{Class, Operand, untyped};

pub(super) const WARP_SIZE: u32 = 32;

impl Emitter<'_> {
    pub fn shuffle(&mut self, value: Value, kind: Shuffle, a: Value, lane: Value) {
        let lane = self.lane_operand(kind, self.get(lane));
        let (mode, limit) = match kind {
            Shuffle::Index => ("idx", WARP_SIZE - 1),
            Shuffle::Up => ("up", 0),
            Shuffle::Down => ("down", WARP_SIZE - 1),
            Shuffle::Xor => ("bfly", WARP_SIZE - 1),
        };
        let exchange = |this: &mut Self, d: Operand, a: Operand| {
            emit!(this, "shfl.sync.{mode}.b32 {d}, {a}, {lane}, {limit}, -1");
        };
        let (d, a) = (self.get(value), self.as_number(self.get(a)));
        if untyped(self.function.ty(value)) == Class::B32 {
            return self.define_through_number(d, |this, d| exchange(this, d, a));
        }
        let whole = self.compute(Class::B64, "mov.b64", format_args!("{a}"));
        let (low, high) = (self.register(Class::B32), self.register(Class::B32));
        emit!(self, "mov.b64 {{{low}, {high}}}, {whole}");
        exchange(self, low, low);
        exchange(self, high, high);
        emit!(self, "mov.b64 {d}, {{{low}, {high}}}");
    }

    /// The hardware reads five bits of the operand. A larger distance leaves the warp, and so must become 0.
    fn lane_operand(&mut self, kind: Shuffle, lane: Operand) -> Operand {
        match lane {
            Operand::Immediate(constant) => {
                let lane = constant.bits() as u32;
                let inside = kind == Shuffle::Index || lane < WARP_SIZE;
                Operand::Immediate(if inside { lane % WARP_SIZE } else { 0 }.into())
            }
            _ if kind == Shuffle::Index => lane,
            _ => {
                let inside =
                    self.compute(Class::Predicate, "setp.lt.u32", format_args!("{lane}, {WARP_SIZE}"));
                self.compute(Class::B32, "selp.b32", format_args!("{lane}, 0, {inside}"))
            }
        }
    }

    pub fn vote(&mut self, value: Value, kind: Vote, a: Value) {
        let (d, a) = (self.get(value), self.get(a));
        if kind != Vote::Ballot {
            return emit!(self, "vote.sync.{}.pred {d}, {a}, -1", kind.name());
        }
        let lanes = self.compute(Class::B32, "vote.sync.ballot.b32", format_args!("{a}, -1"));
        emit!(self, "cvt.u64.u32 {d}, {lanes}");
    }
}
