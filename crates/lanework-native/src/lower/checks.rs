//! The kernel's own checks, and those that keep every access inside its memory whatever the kernel checks.

use lanework_ir::{Binary, CheckId, Compare, MemoryId, Op, Type, Unary, Value};

use super::Vectoriser;
use super::access::GangAccess;
use crate::code::Base::Control;
use crate::code::{CodeLabel, MachineOp, Relation, ScalarOp, ScalarTest, Temp};
use crate::program::{IndexLimit, LaunchConstant, Reason, control};
use crate::study::Variation;

/// The conditions that are looked at in one conjunction.
const MOST_CONJUNCTS: usize = 1024;

impl Vectoriser<'_> {
    fn request(&mut self, reason: Reason) {
        self.notes.needs.requests.push(reason);
        self.ask_host(self.notes.needs.requests.len() - 1);
    }

    pub(super) fn check(
        &mut self,
        at: Value,
        ok: Value,
        check: CheckId,
        [a, b]: [Value; 2],
        point: Option<Value>,
    ) {
        let (report, after) = (self.out.label(), self.out.label());
        let (failed, test) = if self.variations.get(ok) == Variation::Uniform {
            (self.active, self.uniform_test(ok).opposite())
        } else {
            let flags = self.form(ok);
            let failed = self.active_without(flags);
            (failed, self.out.against(Relation::Unequal, failed, 0))
        };
        self.out.branch(test, report);
        self.seldom(report, after, |this| {
            let (lane, first) = (this.out.pure(MachineOp::TrailingZeros, &[failed]), this.first_thread());
            let thread = this.out.scalar(ScalarOp::Add, first, lane);
            this.write_word(Control, control::THREAD, thread);
            for (position, detail) in (control::DETAILS..).zip([a, b].into_iter().chain(point)) {
                let operand = this.value_operand(0, this.unwidened(detail));
                let detail = this.in_lane(operand, lane);
                this.write_word(Control, position, detail);
            }
            let mut path = Vec::new();
            for (position, (opener, rounds)) in (control::ROUNDS..control::FACTS).zip(this.rounds.clone()) {
                this.write_word(Control, position, rounds);
                path.push(opener.index() as u64);
            }
            path.push(at.index() as u64);
            this.request(Reason::Check(check, path));
            let others = this.out.scalar(ScalarOp::Xor, this.active, failed);
            this.go_on_with(others);
        });
        self.learn(ok, true);
    }

    pub(super) fn stop_if_faulted(&mut self) {
        let (has_failed, stop, after) =
            (self.read_word(Control, control::HAS_FAILED), self.out.label(), self.out.label());
        self.branch_with(Relation::Unequal, has_failed, 0, stop);
        self.seldom(stop, after, Self::resume_others);
    }

    /// Notes the indices that are inside a memory, now that a condition is true, or false, in all running lanes.
    pub(super) fn learn(&mut self, condition: Value, holds: bool) {
        let mut pending = vec![(condition, holds)];
        for _ in 0..MOST_CONJUNCTS {
            match pending.pop().map(|(condition, holds)| (self.function.op(condition), holds)) {
                Some((Op::Unary(Unary::Not, a), holds)) => pending.push((a, !holds)),
                Some(
                    (Op::Binary(Binary::And, a, b), holds @ true)
                    | (Op::Binary(Binary::Or, a, b), holds @ false),
                ) => pending.extend([(a, holds), (b, holds)]),
                Some(
                    (Op::Compare(Compare::Lt, index, length), true)
                    | (Op::Compare(Compare::Le, length, index), false),
                ) if let Op::Length(memory) = self.function.op(length) => {
                    self.inside.insert((self.uncast(index), memory), ());
                }
                Some(_) => {}
                None => return,
            }
        }
    }

    fn uncast(&self, index: Value) -> Value {
        match self.function.op(index) {
            Op::Cast(narrow) if self.function.ty(narrow) == Type::U32 => narrow,
            _ => index,
        }
    }

    /// The number of indices, up to `most`, for which an access is inside, though it reach `extra` bytes further.
    pub(super) fn limit(&mut self, access: &GangAccess, extra: u64, most: u64) -> Temp {
        let (memory, stride) = (&self.module[access.memory], access.stride);
        let mut end = access.offset + u64::from(access.ty.size()) + extra;
        if stride == memory.element_size.into() && stride > 0 {
            end = end.next_multiple_of(stride);
        }
        let limit = IndexLimit { stride, end, most };
        match memory.fixed_length() {
            Some(_) => self.out.number(limit.within(memory.fixed_bytes()) as i64),
            None => self.fact(LaunchConstant::Limit(access.memory, limit)),
        }
    }

    /// What the indices of the running lanes must be below, unless they are known to be.
    pub(super) fn unproved_limit(&mut self, access: &GangAccess) -> Option<Temp> {
        let is_proved = self.is_in_element(access, 0)
            && self.inside.get(&(self.uncast(access.index), access.memory)).is_some();
        let limit = (!is_proved).then(|| self.limit(access, 0, u64::MAX))?;
        let is_masked = |limit: i64| self.mask_of(access.index).is_some_and(|mask| mask < limit as u64);
        (!self.out.as_number(limit).is_some_and(is_masked)).then_some(limit)
    }

    /// The constant by which an index was cut to some of its bits.
    fn mask_of(&self, index: Value) -> Option<u64> {
        let Op::Binary(Binary::And, a, b) = self.function.op(self.uncast(index)) else { return None };
        self.function.constant(b).or(self.function.constant(a)).map(|mask| mask.bits())
    }

    /// Whether the index is that of an element which holds the access, and `extra` bytes more.
    pub(super) fn is_in_element(&self, access: &GangAccess, extra: u64) -> bool {
        let element = self.module[access.memory].element_size.into();
        access.stride == element && access.offset + u64::from(access.ty.size()) + extra <= element
    }

    pub(super) fn outside(&mut self, memory: MemoryId) -> CodeLabel {
        *self.notes.outside[memory.index()].get_or_insert_with(|| self.out.label())
    }

    /// `index` is that of a running lane.
    pub(super) fn guard_one(&mut self, access: &GangAccess, index: Temp) {
        if let Some(limit) = self.unproved_limit(access) {
            let outside = self.outside(access.memory);
            self.out.branch(ScalarTest(Relation::NotBelow, index, limit), outside);
        }
    }

    pub(super) fn guard_all(&mut self, access: &GangAccess) {
        if let Some(limit) = self.unproved_limit(access) {
            let (is_inside, outside) = (self.is_below(access.index, limit), self.outside(access.memory));
            let strays = self.active_without(is_inside);
            self.branch_with(Relation::Unequal, strays, 0, outside);
        }
    }

    pub(super) fn report_outside_accesses(&mut self) {
        for memory in self.module.memory_ids() {
            if let Some(label) = self.notes.outside[memory.index()] {
                self.out.routine(label);
                let again = self.out.begin_loop(crate::writer::LoopKind::Plain);
                self.request(Reason::Outside(memory));
                self.out.jump(again);
                self.out.end_loop();
            }
        }
    }
}
