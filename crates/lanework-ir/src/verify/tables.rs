//! Checks everything in a module but its functions.

use super::{Problem, VerifyError, require};
use crate::{
    Check, CheckId, CheckKind, Format, FormatId, FormatPiece, Memory, MemoryId, Module, NumberStyle, Site,
    SiteId, Space,
};

/// The most bytes in one memory of fixed size, and in all shared or all local ones: offsets fit an `i32`.
const MAX_FIXED_BYTES: u64 = i32::MAX as u64;
const MAX_ALIGN: u32 = 1 << 16;

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    whole(module).map_err(|problem| VerifyError { place: "the module".into(), problem })?;
    each(&module.sites, SiteId::new, site)?;
    each(&module.memories, MemoryId::new, |_, item| memory(item))?;
    each(&module.checks, CheckId::new, |_, item| check(module, item))?;
    each(&module.formats, FormatId::new, |_, item| format(item))?;
    memories(module).map_err(|problem| VerifyError { place: "the memories".into(), problem })
}

fn each<T, Id: Copy + ToString>(
    table: &[T],
    id: fn(usize) -> Id,
    rule: impl Fn(Id, &T) -> Result<(), Problem>,
) -> Result<(), VerifyError> {
    table.iter().enumerate().try_for_each(|(index, item)| {
        rule(id(index), item).map_err(|problem| VerifyError { place: id(index).to_string(), problem })
    })
}

fn whole(module: &Module) -> Result<(), Problem> {
    require!(!module.functions.is_empty(), "there is no function");
    require!(module.sites.first() == Some(&Site::default()), "the first site is not the unknown one");
    if let Some(size) = module.block_size {
        let threads = size.into_iter().try_fold(1, u32::checked_mul);
        require!(threads.is_some_and(|threads| threads > 0), "a block cannot have the size {size:?}");
    }
    Ok(())
}

fn site(id: SiteId, site: &Site) -> Result<(), Problem> {
    require!(site.caller.is_none_or(|caller| caller < id), "its caller is not an earlier site");
    Ok(())
}

fn fixed_bytes(memory: &Memory) -> u64 {
    memory.fixed_length().unwrap_or(1) * u64::from(memory.element_size)
}

fn memory(memory: &Memory) -> Result<(), Problem> {
    let Memory { align, element_size, .. } = *memory;
    require!(
        align.is_power_of_two() && align <= MAX_ALIGN,
        "the alignment {align} is not a power of two up to {MAX_ALIGN}"
    );
    let bytes = fixed_bytes(memory);
    require!(bytes <= MAX_FIXED_BYTES, "it has {bytes} bytes; the limit is {MAX_FIXED_BYTES}");
    if let Space::Table(data) = &memory.space {
        require!(data.len() as u64 == bytes, "{} bytes are not whole elements of {element_size}", data.len());
    }
    Ok(())
}

fn memories(module: &Module) -> Result<(), Problem> {
    let mut listings = vec![0usize; module.memories.len()];
    for argument in &module.arguments {
        *listings.get_mut(argument.index()).ok_or_else(|| format!("there is no memory {argument}"))? += 1;
    }
    let (mut by_value, mut shared, mut local, mut dynamic) = (0, 0, 0, 0);
    for (index, (memory, &listed)) in module.memories.iter().zip(&listings).enumerate() {
        let expected = usize::from(matches!(memory.space, Space::Argument | Space::Buffer { .. }));
        let id = MemoryId::new(index);
        require!(listed == expected, "{id} is among the arguments {listed} times, not {expected}");
        let padded = fixed_bytes(memory) + u64::from(memory.align);
        match memory.space {
            Space::Argument => by_value += padded,
            Space::Shared { .. } => shared += padded,
            Space::Local { .. } => local += padded,
            Space::DynamicShared => dynamic += 1,
            Space::Buffer { .. } | Space::Table(_) => {}
        }
    }
    require!(dynamic <= 1, "{dynamic} are dynamic shared memory; at most one may be");
    for (space, bytes) in [("argument", by_value), ("shared", shared), ("local", local)] {
        require!(
            bytes <= MAX_FIXED_BYTES,
            "{space} memory has {bytes} bytes; the limit is {MAX_FIXED_BYTES}"
        );
    }
    Ok(())
}

fn check(module: &Module, check: &Check) -> Result<(), Problem> {
    require!(check.site.index() < module.sites.len(), "there is no site {}", check.site);
    if let CheckKind::Panic(message) = &check.kind {
        require!(message.value_types().count() <= 2, "a panic's message holds at most two values");
        format(message)?;
    }
    Ok(())
}

fn format(format: &Format) -> Result<(), Problem> {
    use NumberStyle::*;
    for piece in &format.pieces {
        let FormatPiece::Value { ty, style, options } = piece else { continue };
        let shows = match style {
            Display | Debug => true,
            LowerExp | UpperExp => ty.is_integer() || ty.is_float(),
            LowerHex | UpperHex | Octal | Binary => ty.is_integer(),
        };
        require!(shows, "a {ty} cannot be shown as {}", style.name());
        require!(
            are_format_options(options),
            "{options:?} are not the flags, width and precision of a format"
        );
    }
    Ok(())
}

/// Whether it is `[[fill]align][sign][#][0][width][.precision]`, with counts that `std::fmt` accepts.
fn are_format_options(options: &str) -> bool {
    const ALIGNMENTS: [char; 3] = ['<', '^', '>'];
    let mut after_fill = options.chars();
    after_fill.next();
    let rest = after_fill.as_str().strip_prefix(ALIGNMENTS).or(options.strip_prefix(ALIGNMENTS));
    let rest = rest.unwrap_or(options);
    let rest = rest.strip_prefix(['+', '-']).unwrap_or(rest);
    let rest = rest.strip_prefix('#').unwrap_or(rest);
    let (width, precision) = rest.split_once('.').unwrap_or((rest, ""));
    [width, precision].iter().all(|count| {
        count.is_empty() || count.bytes().all(|byte| byte.is_ascii_digit()) && count.parse::<u16>().is_ok()
    })
}
