//! What reaches the host: faults and printed text.

use lanework_ir::{Check, CheckKind, Compare, Format, Op, Type};

use crate::error::{Result, require};
use crate::node::{Node, expect_types};
use crate::recorder::Recorder;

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

    /// The same value, whose use is a fault unless `ok` holds. For a language that computes both arms of a choice.
    ///
    /// A function with a guard must be straight code with no effects, which its end checks.
    pub fn guard(&mut self, value: Node, ok: Node, kind: CheckKind) -> Result<Node> {
        self.guard_with(value, ok, 0, kind)
    }

    /// `length` is that of the table, if the value is an index.
    pub(crate) fn guard_with(&mut self, value: Node, ok: Node, length: u64, kind: CheckKind) -> Result<Node> {
        ok.expect(Type::Bool, "a condition")?;
        if ok.truth() == Some(true) {
            return self.check_scope(value).map(|()| value);
        }
        require!(!self.is_kernel, "a kernel's checks cannot wait for a value to be used");
        let (ok, details) = (self.value(ok)?, [self.value(value)?, self.value(Node::of(length))?]);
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
