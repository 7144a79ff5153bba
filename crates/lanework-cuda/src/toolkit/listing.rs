//! Disassembly, and the source lines behind its use of local memory.

use std::collections::BTreeMap;
use std::fmt;

use lanework_backend::Result;

use super::tool::Workspace;

/// The SASS of one kernel and of the functions that it may call, with source lines where the code has them.
pub struct Listing(pub String);

/// The instructions of one source line that use local memory: spills, and arrays that are indexed at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocalAccesses {
    /// The file; empty if the code has no line information.
    pub file: String,
    /// The line, from 1; 0 if the code has no line information.
    pub line: u32,
    /// Instructions that write local memory.
    pub stores: u32,
    /// Instructions that read it.
    pub loads: u32,
}

impl fmt::Display for LocalAccesses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str("an unknown line")?,
            line => write!(f, "{}:{line}", self.file)?,
        }
        write!(f, ": {} stores, {} loads", self.stores, self.loads)
    }
}

/// Disassembles `entry` of a cubin with `nvdisasm`.
pub fn disassemble(cubin: &[u8], entry: &str) -> Result<Listing> {
    let text =
        Workspace::holding("input.cubin", cubin)?.run("nvdisasm", &["-c", "-g", "input.cubin"])?.output;
    let name = format!(" .text.{entry} ");
    let is_wanted = |section: &&str| {
        let heading = section.lines().next().unwrap_or_default();
        heading.contains(&name) || heading.contains(" .text.") && !section.contains("STO_CUDA_ENTRY")
    };
    Ok(Listing(
        text.split("//---------------------")
            .filter(is_wanted)
            .map(|section| format!("//{section}"))
            .collect(),
    ))
}

impl Listing {
    /// The lines that use local memory, those with most instructions first.
    pub fn local_accesses(&self) -> Vec<LocalAccesses> {
        let (mut counts, mut place) = (BTreeMap::<(&str, u32), [u32; 2]>::new(), ("", 0));
        for line in self.0.lines().map(str::trim) {
            if let Some((file, rest)) =
                line.strip_prefix("//## File \"").and_then(|rest| rest.split_once("\", line "))
            {
                place = (
                    file,
                    rest.split_whitespace().next().and_then(|number| number.parse().ok()).unwrap_or(0),
                );
            } else if let Some(kind) =
                opcode(line).and_then(|opcode| ["STL", "LDL"].iter().position(|&name| name == opcode))
            {
                counts.entry(place).or_default()[kind] += 1;
            }
        }
        let line = |((file, line), [stores, loads]): ((&str, u32), [u32; 2])| LocalAccesses {
            file: file.into(),
            line,
            stores,
            loads,
        };
        let mut lines: Vec<_> = counts.into_iter().map(line).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.stores + line.loads));
        lines
    }
}

/// `STL` of `/*0a0*/ @P0 STL.64 [R1], R2 ;`.
fn opcode(line: &str) -> Option<&str> {
    let (_, instruction) = line.strip_prefix("/*")?.split_once("*/")?;
    instruction.split_whitespace().find(|word| !word.starts_with('@'))?.split('.').next()
}
