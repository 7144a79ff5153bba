//! What reaches the host: faults and printed text.

use lanework_ir::{Check, CheckKind, Compare, Format, Op, Type};

use crate::error::{Result, require};
use crate::node::{Node, expect_types};
use crate::operation::{Checking, Primitive};
use crate::recorder::Recorder;
use crate::template::format_of;

impl Recorder {
    /// Faults at run time unless `ok` holds. The details are two `U64`s; see [`CheckKind`].
    pub fn check(&mut self, ok: Node, details: [Node; 2], kind: impl FnOnce() -> CheckKind) -> Result<()> {
        ok.expect(Type::Bool, "a condition")?;
        if ok.truth() == Some(true) {
            return Ok(());
        }
        expect_types(&details, [Type::U64; 2].into_iter(), "a check")?;
        let (ok, details, kind) =
            (self.value(ok)?, [self.value(details[0])?, self.value(details[1])?], kind());
        if let CheckKind::Panic(message) = &kind {
            require!(message.value_types().count() <= 2, "a fault's message holds at most two values");
        }
        let check = self.module.add_check(Check { kind, site: self.site() });
        self.push(Op::Check { ok, check, details, point: None }, None).map(drop)
    }

    /// Faults unless `ok` holds, with a message that has up to two values; see [`format_of`].
    pub fn assert(&mut self, ok: Node, template: &str, values: &[Node]) -> Result<()> {
        require!(values.len() <= 2, "a fault's message holds at most two values");
        let (message, mut details) = (format_of(template, values)?, [Node::of(0u64); 2]);
        for (detail, &value) in details.iter_mut().zip(values) {
            let unsigned = [Type::U8, Type::U16, Type::U32, Type::U64][value.ty().size().ilog2() as usize];
            let as_bits = if value.ty() == Type::Bool { Primitive::Cast } else { Primitive::Bitcast };
            let bits = self.apply(as_bits(unsigned), &[value], Checking::Never)?;
            *detail = self.apply(Primitive::Cast(Type::U64), &[bits], Checking::Never)?;
        }
        self.check(ok, details, || CheckKind::Panic(message))
    }

    /// The same value, whose use is a fault unless `ok` holds. For a language that computes both arms of a choice.
    ///
    /// To use it is to have a result, a branch, a jump, a store or another check depend on it.
    pub fn guard(&mut self, value: Node, ok: Node, kind: CheckKind) -> Result<Node> {
        self.guard_with(value, ok, Node::of(0u64), kind)
    }

    /// `length` is that of the table, if the value is an index.
    pub(crate) fn guard_with(
        &mut self,
        value: Node,
        ok: Node,
        length: Node,
        kind: CheckKind,
    ) -> Result<Node> {
        ok.expect(Type::Bool, "a condition")?;
        if ok.truth() == Some(true) {
            return self.check_scope(value).map(|()| value);
        }
        let (ok, details) = (self.value(ok)?, [self.value(value)?, self.value(length)?]);
        let check = self.guards.entry(Check { kind, site: self.body.code.site });
        let check = *check.or_insert_with_key(|check| self.module.add_check(check.clone()));
        let guarded = self.body.code.merge(Op::Check { ok, check, details, point: None }, value.ty());
        Ok(self.body.node(guarded))
    }

    /// Faults unless `index` is below `length`. Both are `U64`s, and the fault has `name`.
    pub fn check_index(&mut self, index: Node, length: Node, name: impl FnOnce() -> String) -> Result<()> {
        index.expect(Type::U64, "an index")?;
        length.expect(Type::U64, "a length")?;
        let ok = self.compare(Compare::Lt, index, length)?;
        self.check(ok, [index, length], || CheckKind::Index { name: name() })
    }

    /// Sends text to the host's standard output.
    pub fn print(&mut self, format: Format, values: &[Node]) -> Result<()> {
        expect_types(values, format.value_types(), "the format")?;
        let (values, format) = (self.values(values)?, self.module.add_format(format));
        self.body.code.push_listed(&values, |list| Op::Print(format, list));
        Ok(())
    }
}
