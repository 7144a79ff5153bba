//! Faults and prints, by the protocols of [`LaunchContext`](lanework_backend::LaunchContext) and [`prints`].

use std::mem::offset_of;

use lanework_backend::{Cause, FaultRecord, prints};
use lanework_ir::{Axis, Compare, FormatId, Op, Type, Value};

use super::emitter::{Emitter, Label, emit};
use super::inputs::LaunchWord;
use super::operand::{Class, PtxValue, arithmetic};

/// More checks than the optimiser tests together.
const LONGEST_RUN: usize = 64;

impl Emitter<'_> {
    /// All that a check costs a thread that passes it: one jump not taken.
    pub fn check(&mut self, value: Value, ok: Value) {
        let ok = self.retested(value, ok).unwrap_or(self.get(ok));
        emit!(self, "@!{ok} bra {}", Label::of("failed", value));
        self.checks.push(value);
        self.warp_is_full = false;
    }

    /// In a run of checks of which one is known to fail, the condition in a form that the assembler cannot match with the
    /// test of them all. It would compute each condition there once more, for every thread.
    fn retested(&mut self, check: Value, ok: Value) -> Option<PtxValue> {
        let function = self.function;
        let Op::Compare(order @ (Compare::Lt | Compare::Le), a, b) = function.op(ok) else { return None };
        let mut later =
            (check.index()..function.len()).map(|at| function.op(Value::new(at))).take(LONGEST_RUN);
        if later.find(|op| !matches!(op, Op::Check { .. })) != Some(Op::Unreachable)
            || !function.ty(a).is_integer()
        {
            return None;
        }
        let (suffix, a, b) = (arithmetic(function.ty(a)), self.get(a), self.get(b));
        let greater = self.compute(a.class(), &format!("max.{suffix}"), format_args!("{a}, {b}"));
        let (test, other) = if order == Compare::Lt { ("ne", a) } else { ("eq", b) };
        Some(self.compute(
            Class::Predicate,
            &format!("setp.{test}.{suffix}"),
            format_args!("{greater}, {other}"),
        ))
    }

    /// After the function's last instruction: a stub for each check, and the report.
    ///
    /// The assembler makes lanes that reach a shared report wait there for the rest of their warp, which never
    /// comes if it is waiting for them. So where threads wait for each other, each stub has a report of its own.
    pub fn failure_paths(&mut self) {
        if self.checks.is_empty() {
            return;
        }
        let subject = self.register(Class::B32);
        let count = self.details(self.checks[0]).len();
        let words: Vec<_> = (0..count).map(|_| self.register(Class::B64)).collect();
        for value in std::mem::take(&mut self.checks) {
            let Op::Check { check, .. } = self.function.op(value) else { continue };
            self.label(Label::of("failed", value));
            self.locate(value);
            let details: Vec<_> =
                self.details(value).into_iter().map(|detail| self.widened_here(detail)).collect();
            if self.unit.threads_wait {
                self.report(PtxValue::Immediate((check.index() as u32).into()), &details);
                continue;
            }
            emit!(self, "mov.u32 {subject}, {}", check.index());
            for (&word, detail) in words.iter().zip(details) {
                self.copy(word, detail);
            }
            emit!(self, "bra $fault");
        }
        if !self.unit.threads_wait {
            self.line("$fault:");
            self.report(subject, &words);
        }
    }

    fn details(&self, check: Value) -> Vec<Value> {
        let Op::Check { details, point, .. } = self.function.op(check) else { return Vec::new() };
        details.into_iter().chain(point).collect()
    }

    /// A detail that is an extended 32-bit number is extended only by a thread that fails.
    fn widened_here(&mut self, detail: Value) -> PtxValue {
        match self.function.op(detail) {
            Op::Cast(half) if matches!(self.function.ty(half), Type::I32 | Type::U32) => {
                let (opcode, half) =
                    (format!("cvt.u64.{}", arithmetic(self.function.ty(half))), self.get(half));
                self.compute(Class::B64, &opcode, format_args!("{half}"))
            }
            _ => self.get(detail),
        }
    }

    fn report(&mut self, subject: PtxValue, details: &[PtxValue]) {
        let tag = self.claim_fault();
        self.write_record(tag, subject, details);
        emit!(self, "exit");
    }

    /// Stops every thread but the first of the launch to fault, and gives the launch's tag.
    fn claim_fault(&mut self) -> PtxValue {
        let (claim, tag) = (self.context(LaunchWord::CLAIM), self.context(LaunchWord::TAG));
        let nowhere = self.compute(Class::Predicate, "setp.eq.u64", format_args!("{claim}, 0"));
        emit!(self, "@{nowhere} trap");
        let earlier = self.compute(Class::B64, "atom.global.exch.b64", format_args!("[{claim}], {tag}"));
        let late = self.compute(Class::Predicate, "setp.eq.u64", format_args!("{earlier}, {tag}"));
        emit!(self, "@{late} exit");
        tag
    }

    fn write_record(&mut self, tag: PtxValue, subject: PtxValue, details: &[PtxValue]) {
        let record = self.context(LaunchWord::RECORD);
        emit!(self, "st.global.u32 [{record}+{}], {}", offset_of!(FaultRecord, cause), Cause::Check as u32);
        emit!(self, "st.global.u32 [{record}+{}], {subject}", offset_of!(FaultRecord, subject));
        for (field, name) in
            [(offset_of!(FaultRecord, block), "ctaid"), (offset_of!(FaultRecord, thread), "tid")]
        {
            for &axis in Axis::ALL {
                let position = self.compute(Class::B32, "mov.u32", format_args!("%{name}.{}", axis.name()));
                emit!(self, "st.global.u32 [{record}+{}], {position}", field + 4 * axis as usize);
            }
        }
        for (index, detail) in details.iter().enumerate() {
            emit!(
                self,
                "st.global.u64 [{record}+{}], {detail}",
                offset_of!(FaultRecord, details) + 8 * index
            );
        }
        emit!(self, "membar.sys");
        emit!(self, "st.volatile.global.u64 [{record}+{}], {tag}", offset_of!(FaultRecord, tag));
    }

    pub fn stop_if_faulted(&mut self) {
        self.warp_is_full = false;
        let (claim, tag) = (self.context(LaunchWord::CLAIM), self.context(LaunchWord::TAG));
        let holder = self.compute(Class::B64, "mov.u64", format_args!("0"));
        let stop = self.compute(Class::Predicate, "setp.ne.u64", format_args!("{claim}, 0"));
        emit!(self, "@{stop} ld.volatile.global.u64 {holder}, [{claim}]");
        emit!(self, "setp.eq.and.u64 {stop}, {holder}, {tag}, {stop}");
        emit!(self, "@{stop} exit");
    }

    pub fn print(&mut self, value: Value, format: FormatId, values: &[Value]) {
        let (done, length) = (Label::of("printed", value), 1 + values.len());
        let area = self.context(LaunchWord::PRINTS);
        let skip = self.compute(Class::Predicate, "setp.eq.u64", format_args!("{area}, 0"));
        emit!(self, "@{skip} bra {done}");
        let at = self.compute(Class::B64, "atom.global.add.u64", format_args!("[{area}], {length}"));
        let end = self.compute(Class::B64, "add.u64", format_args!("{at}, {length}"));
        emit!(self, "setp.gt.u64 {skip}, {end}, {}", prints::CAPACITY);
        emit!(self, "@{skip} bra {done}");
        // The words follow the cursor, hence the 8 in each offset.
        emit!(self, "mad.lo.u64 {at}, {at}, 8, {area}");
        emit!(self, "st.global.u64 [{at}+8], {}", format.index() + 1);
        for (index, &value) in values.iter().enumerate() {
            let word = self.as_word(value);
            emit!(self, "st.global.b64 [{at}+{}], {word}", 8 + 8 * (1 + index));
        }
        self.label(done);
    }
}
