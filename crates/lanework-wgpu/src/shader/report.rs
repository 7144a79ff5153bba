//! Faults and prints.
//!
//! A shader cannot write to the host, so each launch has a record in device memory, which starts as zeros and is
//! read back with its batch. It is laid out as a [`FaultRecord`], with a claim in place of the tag.

use std::mem::offset_of;

use lanework_backend::{FaultRecord, prints};
use lanework_ir::{Axis, CheckId, FormatId, Special, Type, Value};
use naga::AtomicFunction;

use super::code::ShaderExpr;
use super::interface::header;
use super::writer::ShaderWriter;

pub const RECORD_BYTES: usize = size_of::<FaultRecord>();

/// The fault in a launch's record, if it had one.
pub fn read_record(bytes: &[u8; RECORD_BYTES]) -> Option<FaultRecord> {
    // SAFETY: a record is integers with no padding, so any bytes are one.
    let record: FaultRecord = unsafe { std::mem::transmute(*bytes) };
    (record.tag != 0).then_some(record)
}

/// Variables that carry a thread's fault to the end of the shader, where one copy of the code reports it.
#[derive(Clone, Copy)]
pub struct FailureVariables<'c> {
    /// The check's number plus one, if this thread has claimed the record.
    check: ShaderExpr<'c>,
    details: [ShaderExpr<'c>; 2],
    point: Option<ShaderExpr<'c>>,
}

impl<'c> ShaderWriter<'c> {
    fn record_word(&self, byte: usize) -> ShaderExpr<'c> {
        let records = self.globals.records.expect("a kernel that can fault has records");
        self.code.global(records, Type::U32).element(self.header_word(header::RECORD) + byte as u32 / 4)
    }

    pub fn check(&mut self, ok: Value, check: CheckId, details: [Value; 2], point: Option<Value>) {
        let code = self.code;
        let new = || FailureVariables {
            check: code.variable(Type::U32),
            details: [Type::U64; 2].map(|ty| code.variable(ty)),
            point: point.map(|_| code.variable(Type::U64)),
        };
        let failure = *self.failure.get_or_insert_with(new);
        code.when(!self.get(ok), || {
            // At once, since other lanes may be waiting to hear of it, and this one would wait for them.
            let is_first = self.record_word(0).update(AtomicFunction::InclusiveOr, code.word(1)).eq(0);
            failure.check.store(is_first.select(code.word(check.index() as u32 + 1), 0));
            failure
                .details
                .into_iter()
                .chain(failure.point)
                .zip(details.into_iter().chain(point))
                .for_each(|(variable, detail)| variable.store(self.get(detail)));
            self.stop();
        });
    }

    pub fn stop_if_faulted(&mut self) {
        self.code.when(self.record_word(0).load().ne(0), || self.stop());
    }

    pub fn report_failure(&self) {
        let Some(FailureVariables { check, details, point }) = self.failure else { return };
        let check = check.load();
        self.code.when(check.ne(0), || {
            self.record_word(offset_of!(FaultRecord, subject)).store(check - 1);
            for &axis in Axis::ALL {
                let at = |field: usize| self.record_word(field + 4 * axis as usize);
                at(offset_of!(FaultRecord, block)).store(self.special(Special::BlockIndex(axis)));
                at(offset_of!(FaultRecord, thread)).store(self.special(Special::ThreadIndex(axis)));
            }
            for (index, word) in
                details.into_iter().chain(point).flat_map(|detail| detail.load().halves()).enumerate()
            {
                self.record_word(offset_of!(FaultRecord, details) + 4 * index).store(word);
            }
        });
    }

    /// Follows [`prints`], with only the low half of the cursor, which stops before it could wrap.
    pub fn print(&self, format: FormatId, values: &[Value]) {
        let code = self.code;
        let area = code.global(self.globals.prints.expect("a kernel that prints has an area"), Type::U32);
        let first = self.argument_word(self.interface.prints_word) >> 2;
        let (cursor, length) = (area.element(first), 1 + values.len() as u32);
        code.when(cursor.load().lt(1 << 31), || {
            let at = cursor.update(AtomicFunction::Add, code.word(length));
            code.when((at + length).le(prints::CAPACITY as u32), || {
                let id = code.word(format.index() as u32 + 1);
                let words = std::iter::once(id).chain(values.iter().map(|&value| self.get(value).bits()));
                for (index, half) in (2u32..).zip(words.flat_map(|word| word.convert(Type::U64).halves())) {
                    area.element(first + at * 2 + index).store(half);
                }
            });
        });
    }
}
