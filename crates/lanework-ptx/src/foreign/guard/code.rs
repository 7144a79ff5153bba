//! The PTX that the guard adds. None of it holds a line break, so every line keeps its number.

use std::fmt::Write;
use std::mem::offset_of;

use lanework_backend::{Cause, FaultRecord, LaunchContext};

use super::access::{Assigned, Checkable, Portion};

/// A name that every guarded text has.
pub(super) const MARK: &str = "$lanework_context";
/// The reports after which a thread of the entry stops. Until then it goes on, since others may wait for it; but
/// a loop that waits for a skipped load to change would never end.
const MAX_REPORTS: u32 = 4096;
const CONTEXT_FIELDS: [usize; 3] =
    [offset_of!(LaunchContext, claim), offset_of!(LaunchContext, record), offset_of!(LaunchContext, tag)];

/// Appends formatted statements.
macro_rules! add {
    ($code:expr, $($statement:literal),+ $(,)?) => {{
        $(_ = write!($code.text, $statement); $code.text.push(' ');)+
    }};
}

/// What a guarded access may touch.
pub(super) struct Allowed<'a> {
    pub buffers: usize,
    /// The module's global variables, with their bytes.
    pub globals: Vec<(&'a str, u64)>,
    /// The spaces other than global memory that a generic address may be in.
    pub spaces: Vec<&'static str>,
}

impl Allowed<'_> {
    pub fn ranges(&self) -> usize {
        self.buffers + self.globals.len()
    }

    /// The parameters to add to the entry.
    pub fn parameters(&self) -> String {
        let context = format!(".param .align 8 .b8 $lanework_context[{}]", LaunchContext::SIZE);
        if self.buffers == 0 {
            context
        } else {
            format!(".param .align 8 .b8 $lanework_buffers[{}], {context}", 16 * self.buffers)
        }
    }

    /// Other functions cannot read the entry's parameters, so each thread first copies them to this.
    pub fn shared_table(&self) -> String {
        format!(".shared .align 8 .b8 $lanework_table[{}]; ", 8 * self.words())
    }

    /// The words that the launch supplies: two for each buffer, then [`CONTEXT_FIELDS`].
    fn words(&self) -> usize {
        2 * self.buffers + CONTEXT_FIELDS.len()
    }
}

/// Writes the additions to one function.
pub(super) struct GuardWriter<'a> {
    pub allowed: &'a Allowed<'a>,
    pub is_entry: bool,
    pub text: &'a mut String,
}

impl GuardWriter<'_> {
    fn load_word(&mut self, register: &str, word: usize) {
        let offset = 8 * word;
        match word.checked_sub(2 * self.allowed.buffers).map(|field| CONTEXT_FIELDS[field]) {
            _ if !self.is_entry => add!(self, "ld.shared.u64 {register}, [$lanework_table+{offset}];"),
            Some(offset) => add!(self, "ld.param.u64 {register}, [$lanework_context+{offset}];"),
            None => add!(self, "ld.param.u64 {register}, [$lanework_buffers+{offset}];"),
        }
    }

    /// Registers `low` and `high` hold the start and the end of each range.
    pub fn prologue(&mut self, fills_table: bool) {
        let (allowed, count) = (self.allowed, self.allowed.ranges() + 1);
        add!(
            self,
            " .reg .b64 %lanework_low<{count}>, %lanework_high<{count}>;",
            ".reg .b64 %lanework_at, %lanework_last, %lanework_word, %lanework_address;",
            ".reg .b32 %lanework_subject, %lanework_reports, %lanework_half;",
            ".reg .pred %lanework_ok, %lanework_test, %lanework_fails, %lanework_pending;",
            "mov.pred %lanework_pending, 0; mov.u32 %lanework_reports, 0;",
            "mov.u32 %lanework_subject, 0; mov.u64 %lanework_address, 0;",
        );
        for word in (0..allowed.words()).filter(|_| fills_table) {
            self.load_word("%lanework_word", word);
            add!(self, "st.shared.u64 [$lanework_table+8*{word}], %lanework_word;");
        }
        for range in 0..allowed.ranges() {
            if let Some((name, bytes)) =
                range.checked_sub(allowed.buffers).map(|global| allowed.globals[global])
            {
                add!(self, "mov.u64 %lanework_low{range}, {name}; mov.u64 %lanework_word, {bytes};");
            } else {
                self.load_word(&format!("%lanework_low{range}"), 2 * range);
                self.load_word("%lanework_word", 2 * range + 1);
            }
            add!(self, "add.u64 %lanework_high{range}, %lanework_low{range}, %lanework_word;");
        }
    }

    /// What replaces the predicate of an access. There is no branch, so the assembler can still start several
    /// loads at once; a fault is only noted, for the next [`GuardWriter::report`].
    pub fn check(&mut self, access: &Checkable, subject: usize, predicate: Option<(&str, bool)>) {
        self.test(access);
        add!(self, "not.pred %lanework_fails, %lanework_ok;");
        if let Some((name, negated)) = predicate {
            let not = if negated { "!" } else { "" };
            add!(
                self,
                "and.pred %lanework_fails, %lanework_fails, {not}{name};",
                "and.pred %lanework_ok, %lanework_ok, {not}{name};"
            );
        }
        add!(
            self,
            "and.pred %lanework_test, %lanework_fails, !%lanework_pending;",
            "@%lanework_test mov.u64 %lanework_address, %lanework_at;",
            "@%lanework_test mov.u32 %lanework_subject, {subject};",
            "or.pred %lanework_pending, %lanework_pending, %lanework_fails;",
        );
        for Assigned { register, bits, is_read } in &access.results {
            // Clearing it only on a fault ties each load to the one before, which is three times as slow.
            match predicate {
                _ if *is_read => add!(self, "@%lanework_fails"),
                Some((name, false)) => add!(self, "@{name}"),
                Some((name, true)) => add!(self, "@!{name}"),
                None => {}
            }
            add!(self, "mov.b{bits} {register}, 0;");
        }
        add!(self, "@%lanework_ok");
    }

    /// Sets `ok`. An aligned access cannot wrap around the end of the address space.
    fn test(&mut self, Checkable { base, offset, bytes, portion, is_generic, .. }: &Checkable) {
        add!(self, "mov.u64 %lanework_at, {base}; add.s64 %lanework_at, %lanework_at, {offset};");
        match portion {
            Some(Portion::Bytes(read)) => add!(self, "cvt.u64.u32 %lanework_word, {read};"),
            _ => add!(self, "mov.u64 %lanework_word, {bytes};"),
        }
        add!(
            self,
            "add.s64 %lanework_last, %lanework_word, -1; add.s64 %lanework_last, %lanework_last, %lanework_at;",
            "mov.pred %lanework_ok, 0;"
        );
        for range in 0..self.allowed.ranges() {
            add!(
                self,
                "setp.ge.u64 %lanework_test, %lanework_at, %lanework_low{range};",
                "setp.lt.and.u64 %lanework_test, %lanework_last, %lanework_high{range}, %lanework_test;",
                "or.pred %lanework_ok, %lanework_ok, %lanework_test;",
            );
        }
        for space in self.allowed.spaces.iter().filter(|_| *is_generic) {
            add!(
                self,
                "isspacep{space} %lanework_test, %lanework_at; or.pred %lanework_ok, %lanework_ok, %lanework_test;"
            );
        }
        add!(
            self,
            "and.b64 %lanework_last, %lanework_at, {bytes}-1; setp.eq.and.u64 %lanework_ok, %lanework_last, 0, %lanework_ok;"
        );
        match portion {
            Some(Portion::Bytes(_)) => {
                add!(self, "setp.eq.or.u64 %lanework_ok, %lanework_word, 0, %lanework_ok;")
            }
            Some(Portion::Ignored(predicate)) => {
                add!(self, "or.pred %lanework_ok, %lanework_ok, {predicate};")
            }
            None => {}
        }
    }

    /// Reports the fault that was noted, if any, as [`LaunchContext`] describes.
    pub fn report(&mut self, label: usize) {
        let [claim, record, tag] = [0, 1, 2].map(|field| 2 * self.allowed.buffers + field);
        add!(self, "@!%lanework_pending bra $lanework_sound{label};");
        self.load_word("%lanework_at", claim);
        self.load_word("%lanework_last", tag);
        add!(
            self,
            "setp.eq.u64 %lanework_test, %lanework_at, 0; @%lanework_test trap;",
            "atom.global.exch.b64 %lanework_word, [%lanework_at], %lanework_last;",
            "setp.eq.u64 %lanework_test, %lanework_word, %lanework_last; @%lanework_test bra $lanework_told{label};",
        );
        self.load_word("%lanework_at", record);
        self.write_record();
        // The count does not outlive a call, so other functions stop at once.
        let limit = if self.is_entry { MAX_REPORTS } else { 1 };
        add!(
            self,
            "$lanework_told{label}: mov.pred %lanework_pending, 0; add.u32 %lanework_reports, %lanework_reports, 1;",
            "setp.ge.u32 %lanework_test, %lanework_reports, {limit}; @%lanework_test exit;",
            "$lanework_sound{label}:",
        );
    }

    fn write_record(&mut self) {
        let mut field = |offset: usize, value: &str| {
            add!(
                self,
                "mov.u32 %lanework_half, {value}; st.global.u32 [%lanework_at+{offset}], %lanework_half;"
            );
        };
        field(offset_of!(FaultRecord, cause), &(Cause::Guard as u32).to_string());
        field(offset_of!(FaultRecord, subject), "%lanework_subject");
        for (index, axis) in ["x", "y", "z"].into_iter().enumerate() {
            field(offset_of!(FaultRecord, block) + 4 * index, &format!("%ctaid.{axis}"));
            field(offset_of!(FaultRecord, thread) + 4 * index, &format!("%tid.{axis}"));
        }
        let (details, tag) = (offset_of!(FaultRecord, details), offset_of!(FaultRecord, tag));
        add!(
            self,
            "st.global.u64 [%lanework_at+{details}], %lanework_address; membar.sys;",
            "st.volatile.global.u64 [%lanework_at+{tag}], %lanework_last;",
        );
    }
}
