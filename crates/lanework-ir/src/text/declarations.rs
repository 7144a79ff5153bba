//! Reads the lines that stand outside functions.

use super::{LineCursor, Problem};
use crate::{
    Check, CheckKind, FloatMode, Format, FormatPiece, Memory, MemoryId, Module, NumberStyle, Site, SiteId,
    Space,
};

pub fn read(line: &mut LineCursor, module: &mut Module) -> Result<(), Problem> {
    if line.eat("floats") {
        module.float_mode = line.named("a float mode", &FloatMode::ALL, FloatMode::name)?;
    } else if line.eat("fuse") {
        module.fuse = line.word("`true` or `false`", |word| word.parse().ok())?;
    } else if line.eat("block_size") {
        module.block_size = Some([line.number()?, line.number()?, line.number()?]);
    } else if line.eat("resident_blocks") {
        module.resident_blocks = Some(line.number()?);
    } else if line.eat("streams_buffers") {
        module.streams_buffers = true;
    } else if line.eat("arguments") {
        module.arguments.extend(line.list(|line| line.id("m").map(MemoryId::new))?);
    } else if line.eat("site") {
        line.next_id("@", module.sites.len())?;
        module.add_site(site(line)?);
    } else if line.eat("memory") {
        line.next_id("m", module.memories.len())?;
        module.add_memory(memory(line)?);
    } else if line.eat("check") {
        line.next_id("c", module.checks.len())?;
        module.add_check(Check { site: SiteId::new(line.id("@")?), kind: check_kind(line)? });
    } else if line.eat("format") {
        line.next_id("p", module.formats.len())?;
        module.add_format(format(line)?);
    } else {
        return Err(line.unexpected("a declaration"));
    }
    Ok(())
}

fn site(line: &mut LineCursor) -> Result<Site, Problem> {
    Ok(Site {
        file: line.text()?.into(),
        line: line.number()?,
        column: line.expect(":")?.number()?,
        function: line.expect("in")?.text()?.into(),
        caller: line.eat("from").then(|| line.id("@")).transpose()?.map(SiteId::new),
        unroll: line.eat("unroll").then(|| line.number()).transpose()?,
    })
}

fn memory(line: &mut LineCursor) -> Result<Memory, Problem> {
    Ok(Memory {
        name: line.text()?,
        element_size: line.expect("size")?.number()?,
        align: line.expect("align")?.number()?,
        space: space(line)?,
    })
}

fn space(line: &mut LineCursor) -> Result<Space, Problem> {
    Ok(match () {
        _ if line.eat("argument") => Space::Argument,
        _ if line.eat("buffer") => Space::Buffer { writable: line.eat("mut") },
        _ if line.eat("shared") => Space::Shared { length: line.number()? },
        _ if line.eat("dynamic_shared") => Space::DynamicShared,
        _ if line.eat("local") => Space::Local { length: line.number()? },
        _ if line.eat("table") => {
            Space::Table(bytes(&line.text()?).ok_or("a table is pairs of hexadecimal digits")?.into())
        }
        _ => return Err(line.unexpected("a kind of memory")),
    })
}

fn bytes(digits: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}

fn check_kind(line: &mut LineCursor) -> Result<CheckKind, Problem> {
    Ok(match () {
        _ if line.eat("index") => CheckKind::Index { name: line.text()? },
        _ if line.eat("range") => CheckKind::Range { name: line.text()? },
        _ if line.eat("division_by_zero") => CheckKind::DivisionByZero,
        _ if line.eat("division_overflow") => CheckKind::DivisionOverflow,
        _ if line.eat("panic") => CheckKind::Panic(format(line)?),
        _ => return Err(line.unexpected("a kind of check")),
    })
}

fn format(line: &mut LineCursor) -> Result<Format, Problem> {
    let mut pieces = Vec::new();
    while !line.is_empty() {
        if line.eat("{") {
            pieces.push(FormatPiece::Value {
                ty: line.ty()?,
                style: line.named("a formatting trait", &NumberStyle::ALL, NumberStyle::name)?,
                options: line.text()?,
            });
            line.expect("}")?;
        } else {
            pieces.push(FormatPiece::Text(line.text()?));
        }
    }
    Ok(Format { pieces })
}
