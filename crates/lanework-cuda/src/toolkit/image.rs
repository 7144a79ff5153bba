//! Telling machine code from text, and checking that it is whole before the driver, which takes no length, reads it.

use std::collections::BTreeSet;

use lanework_backend::{Error, Result};

use super::capability;
use super::tool::Workspace;

const ELF: &[u8] = b"\x7fELF";
const FATBIN: &[u8] = &0xBA55_ED50u32.to_le_bytes();
const MACHINE_CUDA: u64 = 190;
/// Section types that take no room in the file: `SHT_NOBITS`, and CUDA's global, local and shared memory.
const WITHOUT_CONTENTS: [u64; 4] = [8, 0x7000_0007, 0x7000_0009, 0x7000_000a];

/// A kind of machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    /// Code for one architecture, by its number.
    Cubin(u32),
    /// Cubins and PTX for several.
    Fatbin,
}

/// A little-endian number of `size` bytes.
fn field(bytes: &[u8], offset: u64, size: usize) -> Option<u64> {
    let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..size)?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// The header of one section of an ELF file.
struct Section {
    /// Where its name starts in the table of names.
    name: u64,
    kind: u64,
    offset: u64,
    size: u64,
}

fn section(elf: &[u8], index: u64) -> Option<Section> {
    let start = field(elf, 0x28, 8)?.checked_add(index * field(elf, 0x3a, 2)?)?;
    let header = elf.get(usize::try_from(start).ok()?..)?;
    let [name, kind, offset, size] =
        [(0, 4), (4, 4), (0x18, 8), (0x20, 8)].map(|(at, size)| field(header, at, size));
    Some(Section { name: name?, kind: kind?, offset: offset?, size: size? })
}

/// The end of the last thing that an ELF file's headers point to.
fn elf_end(elf: &[u8]) -> Option<u64> {
    let table_end =
        |start, sizes| field(elf, start, 8)?.checked_add(field(elf, sizes, 2)? * field(elf, sizes + 2, 2)?);
    let mut end = table_end(0x20, 0x36)?.max(table_end(0x28, 0x3a)?);
    for index in 0..field(elf, 0x3c, 2)? {
        let section = section(elf, index)?;
        if !WITHOUT_CONTENTS.contains(&section.kind) {
            end = end.max(section.offset.checked_add(section.size)?);
        }
    }
    Some(end)
}

/// The size of a cubin's `__constant__` data, which `ptxas` leaves out of its report from sm_90 on.
pub(super) fn constant_bytes(cubin: &[u8]) -> u32 {
    let find = || {
        let names = cubin.get(section(cubin, field(cubin, 0x3e, 2)?)?.offset as usize..)?;
        let mut sections = (0..field(cubin, 0x3c, 2)?).map_while(|index| section(cubin, index));
        sections.find(|found| {
            names.get(found.name as usize..).is_some_and(|name| name.starts_with(b".nv.constant3\0"))
        })
    };
    find().map_or(0, |found| found.size as u32)
}

/// The kind of machine code that `bytes` are, if they are any.
pub fn format_of(bytes: &[u8]) -> Result<Option<ImageFormat>> {
    let (format, name, end) = if bytes.starts_with(FATBIN) {
        let end =
            field(bytes, 6, 2).zip(field(bytes, 8, 8)).and_then(|(header, rest)| header.checked_add(rest));
        (ImageFormat::Fatbin, "fatbin", end)
    } else if bytes.starts_with(ELF) {
        if field(bytes, 0x12, 2).is_some_and(|machine| machine != MACHINE_CUDA) {
            return Err(Error::Invalid(
                "this is a program or an object file for the host; `cuobjdump -xelf all` takes the cubins out of one"
                    .into(),
            ));
        }
        // Version 8 of the ABI moved the architecture up by a byte in the flags.
        let architecture = field(bytes, if field(bytes, 8, 1) >= Some(8) { 0x31 } else { 0x30 }, 1);
        (ImageFormat::Cubin(architecture.unwrap_or(0) as u32), "cubin", elf_end(bytes))
    } else {
        return Ok(None);
    };
    match end {
        Some(end) if end <= bytes.len() as u64 => Ok(Some(format)),
        _ => Err(Error::Invalid(format!(
            "the {name} is cut short or damaged: it points past its {} bytes",
            bytes.len()
        ))),
    }
}

/// The part of some machine code that a target runs.
pub enum RunnableCode {
    /// It is ready.
    Cubin(Vec<u8>),
    /// It must be assembled.
    Ptx(String),
}

/// A cubin runs on later GPUs of its own generation only.
fn runs_on(built_for: u32, target: u32) -> bool {
    built_for / 10 == target / 10 && built_for <= target
}

/// Chooses from a cubin or a fatbin as the driver would for `target`. Anything else is PTX.
pub fn unpack(image: &[u8], target: &str) -> Result<RunnableCode> {
    let wanted = capability(target)?;
    let mismatch = |has: String| Error::Compile(format!("it has code for {has}, which {target} cannot run"));
    let Some(format) = format_of(image)? else {
        return Ok(RunnableCode::Ptx(String::from_utf8_lossy(image).into_owned()));
    };
    if let ImageFormat::Cubin(built_for) = format {
        let fits = runs_on(built_for, wanted);
        return if fits {
            Ok(RunnableCode::Cubin(image.to_vec()))
        } else {
            Err(mismatch(format!("sm_{built_for}")))
        };
    }
    let workspace = Workspace::holding("input.fatbin", image)?;
    workspace.run("cuobjdump", &["-xelf", "all", "-xptx", "all", "input.fatbin"])?;
    let files = workspace.files()?;
    let parts = files.iter().filter_map(|file| {
        let name = file.split('.').find(|word| word.starts_with("sm_"))?;
        Some((file.ends_with(".cubin"), capability(name).ok()?, name, file))
    });
    let usable =
        |is_cubin, built_for| if is_cubin { runs_on(built_for, wanted) } else { built_for <= wanted };
    match parts.clone().filter(|part| usable(part.0, part.1)).max() {
        Some((true, _, _, file)) => Ok(RunnableCode::Cubin(workspace.read(file)?)),
        Some((false, _, _, file)) => {
            Ok(RunnableCode::Ptx(String::from_utf8_lossy(&workspace.read(file)?).into_owned()))
        }
        None => {
            let names: BTreeSet<_> = parts.map(|part| part.2).collect();
            Err(mismatch(if names.is_empty() {
                "older GPUs".into()
            } else {
                Vec::from_iter(names).join(" and ")
            }))
        }
    }
}
