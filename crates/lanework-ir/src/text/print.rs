//! Writes the text form. It accepts a module that does not verify, since that is when one wants to look.

use std::fmt::{self, Display, Formatter, Write};

use super::{MAGIC, VERSION};
use crate::{
    Address, Check, CheckId, CheckKind, Constant, FloatFormat, Format, FormatId, FormatPiece, Function,
    FunctionId, List, Memory, MemoryId, Module, Op, Site, SiteId, Space, Special, Type, Value,
};

/// Deeper regions are not indented further, so that the text stays linear in the size of the function.
const MAX_INDENT: usize = 16;

macro_rules! prefixes {
    ($($id:ident $prefix:literal)*) => {$(
        impl Display for $id {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.index())
            }
        }
    )*};
}

prefixes!(Value "v" FunctionId "fn" MemoryId "m" SiteId "@" CheckId "c" FormatId "p");

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{MAGIC} {VERSION}")?;
        writeln!(f, "floats {}", self.float_mode.name())?;
        writeln!(f, "fuse {}", self.fuse)?;
        if let Some([x, y, z]) = self.block_size {
            writeln!(f, "block_size {x} {y} {z}")?;
        }
        if let Some(blocks) = self.resident_blocks {
            writeln!(f, "resident_blocks {blocks}")?;
        }
        if self.streams_buffers {
            writeln!(f, "streams_buffers")?;
        }
        for (index, site) in self.sites.iter().enumerate().skip(1) {
            write_site(f, SiteId::new(index), site)?;
        }
        for (index, memory) in self.memories.iter().enumerate() {
            write_memory(f, MemoryId::new(index), memory)?;
        }
        writeln!(f, "arguments ({})", Commas(&self.arguments))?;
        for (index, check) in self.checks.iter().enumerate() {
            write_check(f, CheckId::new(index), check)?;
        }
        for (index, format) in self.formats.iter().enumerate() {
            write!(f, "format {}", FormatId::new(index))?;
            write_pieces(f, format)?;
        }
        for (index, function) in self.functions.iter().enumerate() {
            write!(f, "\nfunction {} {function}", FunctionId::new(index))?;
        }
        Ok(())
    }
}

fn write_site(f: &mut Formatter<'_>, id: SiteId, site: &Site) -> fmt::Result {
    write!(
        f,
        "site {id} {} {}:{} in {}",
        Quoted(&site.file),
        site.line,
        site.column,
        Quoted(&site.function)
    )?;
    site.caller.map_or(Ok(()), |caller| write!(f, " from {caller}"))?;
    site.unroll.map_or(Ok(()), |rounds| write!(f, " unroll {rounds}"))?;
    writeln!(f)
}

fn write_memory(f: &mut Formatter<'_>, id: MemoryId, memory: &Memory) -> fmt::Result {
    write!(f, "memory {id} {} size {} align {} ", Quoted(&memory.name), memory.element_size, memory.align)?;
    match &memory.space {
        Space::Argument => writeln!(f, "argument"),
        Space::Buffer { writable: false } => writeln!(f, "buffer"),
        Space::Buffer { writable: true } => writeln!(f, "buffer mut"),
        Space::Shared { length } => writeln!(f, "shared {length}"),
        Space::DynamicShared => writeln!(f, "dynamic_shared"),
        Space::Local { length } => writeln!(f, "local {length}"),
        Space::Table(bytes) => {
            f.write_str("table \"")?;
            bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            writeln!(f, "\"")
        }
    }
}

fn write_check(f: &mut Formatter<'_>, id: CheckId, check: &Check) -> fmt::Result {
    write!(f, "check {id} {} ", check.site)?;
    match &check.kind {
        CheckKind::Index { name } => writeln!(f, "index {}", Quoted(name)),
        CheckKind::Range { name } => writeln!(f, "range {}", Quoted(name)),
        CheckKind::DivisionByZero => writeln!(f, "division_by_zero"),
        CheckKind::DivisionOverflow => writeln!(f, "division_overflow"),
        CheckKind::Panic(format) => {
            f.write_str("panic")?;
            write_pieces(f, format)
        }
    }
}

fn write_pieces(f: &mut Formatter<'_>, format: &Format) -> fmt::Result {
    for piece in &format.pieces {
        match piece {
            FormatPiece::Text(text) => write!(f, " {}", Quoted(text))?,
            FormatPiece::Value { ty, style, options } => {
                write!(f, " {{{ty} {} {}}}", style.name(), Quoted(options))?
            }
        }
    }
    writeln!(f)
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({}) -> ({}) {{", Quoted(&self.name), Commas(&self.params), Commas(&self.results))?;
        let mut depth = 1usize;
        for value in self.values() {
            let op = self.op(value);
            depth = depth.saturating_sub(matches!(op, Op::Else(_) | Op::End(_)).into());
            writeln!(f, "{:1$}{2}", "", 2 * depth.min(MAX_INDENT), self.display(value))?;
            depth += usize::from(op.opens_region() || matches!(op, Op::Else(_)));
        }
        writeln!(f, "}}")
    }
}

impl Function {
    /// One instruction, as in the text form.
    pub fn display(&self, value: Value) -> impl Display + '_ {
        fmt::from_fn(move |f| {
            let op = self.op(value);
            match self.try_ty(value) {
                Some(ty) => write!(f, "{value}: {ty} = ")?,
                None if op.opens_region() || matches!(op, Op::Call(..) | Op::End(_)) => {
                    write!(f, "{value} = ")?
                }
                None => {}
            }
            write_op(f, self, value)?;
            match self.site(value) {
                SiteId::UNKNOWN => Ok(()),
                site => write!(f, " {site}"),
            }
        })
    }
}

fn write_op(f: &mut Formatter<'_>, function: &Function, value: Value) -> fmt::Result {
    let listed = |list: List| Commas(function.try_list(list).unwrap_or_default());
    match function.op(value) {
        Op::Const(bits) => {
            write!(f, "const {}", Constant::from_bits(function.try_ty(value).unwrap_or(Type::U64), bits))
        }
        Op::Param(index) => write!(f, "param {index}"),
        Op::Special(special) => write!(f, "{special}"),
        Op::Length(memory) => write!(f, "length {memory}"),
        Op::Unary(operator, a) => write!(f, "{} {a}", operator.name()),
        Op::Binary(operator, a, b) => write!(f, "{} {a}, {b}", operator.name()),
        Op::Compare(operator, a, b) => write!(f, "{} {a}, {b}", operator.name()),
        Op::Math(operator, operands) => {
            write!(f, "{} {}", operator.name(), operands[0])?;
            operands[1..operator.arity()].iter().try_for_each(|operand| write!(f, ", {operand}"))
        }
        Op::Fma(a, b, c) => write!(f, "fma {a}, {b}, {c}"),
        Op::Select(condition, a, b) => write!(f, "select {condition}, {a}, {b}"),
        Op::Cast(a) => write!(f, "cast {a}"),
        Op::Bitcast(a) => write!(f, "bitcast {a}"),
        Op::Load(at) => write!(f, "load {at}"),
        Op::Store(at, a) => write!(f, "store {at}, {a}"),
        Op::Atomic(operator, at, a) => write!(f, "atomic {} {at}, {a}", operator.name()),
        Op::CompareExchange(at, a, b) => write!(f, "compare_exchange {at}, {a}, {b}"),
        Op::Barrier => f.write_str("barrier"),
        Op::Fence => f.write_str("fence"),
        Op::Shuffle(mode, a, lane) => write!(f, "shuffle {} {a}, {lane}", mode.name()),
        Op::Vote(mode, a) => write!(f, "vote {} {a}", mode.name()),
        Op::Check { ok, check, details: [a, b], point } => {
            write!(f, "check {check} {ok}, {a}, {b}")?;
            point.map_or(Ok(()), |point| write!(f, ", {point}"))
        }
        Op::StopIfFaulted => f.write_str("stop_if_faulted"),
        Op::Print(format, list) => write!(f, "print {format} ({})", listed(list)),
        Op::Call(callee, list) => write!(f, "call {callee} ({})", listed(list)),
        Op::Result { of, index } => write!(f, "result {of}, {index}"),
        Op::Block => f.write_str("block"),
        Op::If(condition) => write!(f, "if {condition}"),
        Op::Else(region) => write!(f, "else {region}"),
        Op::Loop(list) => write!(f, "loop ({})", listed(list)),
        Op::End(region) => write!(f, "end {region}"),
        Op::Break(region, list) => write!(f, "break {region} ({})", listed(list)),
        Op::Continue(region, list) => write!(f, "continue {region} ({})", listed(list)),
        Op::Return(list) => write!(f, "return ({})", listed(list)),
        Op::Unreachable => f.write_str("unreachable"),
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{} * {} + {}]", self.memory, self.index, self.stride, self.offset)
    }
}

impl Display for Special {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::ThreadIndex(axis) => write!(f, "thread_index {}", axis.name()),
            Self::BlockIndex(axis) => write!(f, "block_index {}", axis.name()),
            Self::BlockSize(axis) => write!(f, "block_size {}", axis.name()),
            Self::BlockCount(axis) => write!(f, "block_count {}", axis.name()),
            Self::Extent(axis) => write!(f, "extent {}", axis.name()),
            Self::Lane => f.write_str("lane"),
            Self::WarpSize => f.write_str("warp_size"),
        }
    }
}

/// The shortest decimal that reads back exactly; a NaN is shown as its bits, which keeps its payload.
impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.ty().float_format() {
            Some(_) if self.to_f64().is_nan() => write!(f, "{:#x}", self.bits()),
            Some(FloatFormat::F32) => write!(f, "{:?}", f32::from_bits(self.bits() as u32)),
            Some(FloatFormat::F64) => write!(f, "{:?}", self.to_f64()),
            None if self.ty() == Type::Bool => write!(f, "{}", self.bits() != 0),
            None => write!(f, "{}", self.integer()),
        }
    }
}

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(i, item)| write!(f, "{}{item}", if i == 0 { "" } else { ", " }))
    }
}

/// Any text, as one token on one line.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                ' ' => f.write_char(c)?,
                _ if c.is_control() || c.is_whitespace() => write!(f, "{}", c.escape_unicode())?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
