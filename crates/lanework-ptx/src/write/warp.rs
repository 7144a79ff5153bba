//! Exchanges within a warp. Each names all 32 lanes: the hardware does not wait for those that have exited.

use lanework_ir::{Compare, Op, Shuffle, Special, Unary, Value, Vote};

use super::emitter::{Emitter, emit};
use super::operand::{Class, PtxValue, untyped};

pub(super) const WARP_SIZE: u32 = 32;

impl Emitter<'_> {
    pub fn shuffle(&mut self, value: Value, kind: Shuffle, a: Value, lane: Value) {
        let (mode, lane) = match (kind, self.function.constant(lane)) {
            (Shuffle::Xor, Some(mask)) if self.warp_is_full && mask.bits() < WARP_SIZE.into() => {
                ("bfly", self.get(lane))
            }
            _ => ("idx", self.source_lane(kind, self.get(lane))),
        };
        let exchange = |this: &mut Self, d: PtxValue, a: PtxValue| {
            emit!(this, "shfl.sync.{mode}.b32 {d}, {a}, {lane}, {}, -1", WARP_SIZE - 1);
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

    /// The lane to read, which is the thread's own unless the one that it asks for is running. The hardware gives
    /// anything for a lane that has exited, or that a partly filled warp lacks.
    fn source_lane(&mut self, kind: Shuffle, operand: PtxValue) -> PtxValue {
        let own = self.compute(Class::B32, "mov.u32", format_args!("%laneid"));
        let (opcode, base) = match kind {
            Shuffle::Index => ("and.b32", PtxValue::Immediate((WARP_SIZE - 1).into())),
            Shuffle::Up => ("sub.u32", own),
            Shuffle::Down => ("add.u32", own),
            Shuffle::Xor => ("xor.b32", own),
        };
        let operand = match kind {
            Shuffle::Index => operand,
            // A longer distance could wrap round into the warp.
            _ => self.compute(Class::B32, "min.u32", format_args!("{operand}, {WARP_SIZE}")),
        };
        let wanted = self.compute(Class::B32, opcode, format_args!("{base}, {operand}"));
        // A shift by 32 or more gives 0.
        let (bit, running) =
            (self.compute(Class::B32, "shl.b32", format_args!("1, {wanted}")), self.running_lanes());
        let found = self.compute(Class::B32, "and.b32", format_args!("{running}, {bit}"));
        let is_running = self.compute(Class::Predicate, "setp.ne.u32", format_args!("{found}, 0"));
        self.compute(Class::B32, "selp.b32", format_args!("{wanted}, {own}, {is_running}"))
    }

    /// Whether the condition of an `If` is that a ballot, taken just before, has all lanes.
    pub fn counts_all_lanes(&self, region: Value, condition: Value) -> bool {
        let function = self.function;
        let Op::Compare(Compare::Eq, count, size) = function.op(condition) else { return false };
        let Op::Unary(Unary::CountOnes, ballot) = function.op(count) else { return false };
        matches!(function.op(ballot), Op::Vote(Vote::Ballot, _))
            && [Op::Const(WARP_SIZE.into()), Op::Special(Special::WarpSize)].contains(&function.op(size))
            && (ballot.index() + 1..region.index()).all(|between| function.op(Value::new(between)).is_pure())
    }

    fn running_lanes(&mut self) -> PtxValue {
        let lanes = self.running.unwrap_or_else(|| {
            let yes = self.compute(Class::Predicate, "setp.ne.u32", format_args!("1, 0"));
            self.compute(Class::B32, "vote.sync.ballot.b32", format_args!("{yes}, -1"))
        });
        *self.running.insert(lanes)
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
