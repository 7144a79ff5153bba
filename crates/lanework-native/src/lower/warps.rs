//! Shuffles and votes. A kernel that has them runs in gangs of one warp.

use lanework_ir::{Shuffle, Type, Value, Vote};

use super::Vectoriser;
use super::forms::ValueForm;
use super::scattered::LaneAddresses;
use crate::code::VectorOp::{Add, And, Or, Shr, Sub, Xor};
use crate::code::Width::Word;
use crate::code::{Relation, Width};
use crate::study::WARP_SIZE;

impl Vectoriser<'_> {
    pub(super) fn vote(&mut self, kind: Vote, vote: Value) -> ValueForm {
        let flags = self.form(vote);
        let lanes = self.active_where(flags, kind != Vote::All);
        ValueForm::Scalar(match kind {
            Vote::All => self.out.test_with(Relation::Equal, lanes, 0),
            Vote::Any => self.out.test_with(Relation::Unequal, lanes, 0),
            Vote::Ballot => lanes,
        })
    }

    pub(super) fn shuffle(&mut self, kind: Shuffle, shuffled: Value, operand: Value) -> ValueForm {
        let (ty, last) = (self.function.ty(shuffled), u64::from(WARP_SIZE - 1));
        let (own, operands) = (self.by_lane(Word, |lane| lane), self.lanes(operand));
        let (running, size) = (self.out.splat(Word, self.active), self.out.repeated(Word, WARP_SIZE.into()));
        let indices = self.zip(&own, &operands, |out, own, operand| {
            let wanted = match kind {
                Shuffle::Index => out.lanes_with(And, Word, operand, last),
                Shuffle::Up => out.lanes(Sub, Word, own, operand),
                Shuffle::Down => out.lanes(Add, Word, own, operand),
                Shuffle::Xor => out.lanes(Xor, Word, own, operand),
            };
            let reach = if kind == Shuffle::Index { wanted } else { out.lanes(Or, Word, wanted, operand) };
            let exists = out.less(Type::U32, reach, size);
            let source = out.select(Word, exists, wanted, own);
            let (flags, zero) =
                (out.lanes(Shr { is_signed: false }, Word, running, source), out.repeated(Word, 0));
            let flag = out.lanes_with(And, Word, flags, 1);
            let has_stopped = out.equal(Type::U32, flag, zero);
            out.select(Word, has_stopped, own, source)
        });
        let (width, form) = (Width::of(ty), self.stored_form(shuffled));
        let vectors = self.lanes_of(form, width);
        let origin = self.spread_out(1, width, &vectors);
        let addresses = LaneAddresses {
            origin,
            indices,
            index_width: Word,
            stride: width.bytes() as u64,
            pitch: 0,
            is_near: true,
        };
        let results = self.gather_from(addresses, width);
        if ty == Type::Bool { self.lanes_to_flags(&results) } else { ValueForm::Lanes(results) }
    }
}
