//! Rewrites a kernel so that each global or generic load, store and atomic is checked against its buffers.
//!
//! An access is good if it is aligned and lies within one buffer or one of the module's global variables, or if
//! it is generic and goes to shared, local or constant memory; those three are not checked. A bad access is
//! skipped, and a skipped load gives 0. The first is reported as [`LaunchContext`] describes, with
//! [`Cause::Guard`]: the subject is its position in [`Guarded::accesses`], and the first detail its address.
//!
//! The entry gets two more parameters, both aligned to 8: the address and the bytes of each buffer as `u64`s
//! (left out if there is none), and a [`LaunchContext`]. If a function that it calls has accesses, it also needs
//! 24 bytes of shared memory and 16 for each buffer. Only that entry of the new text may be launched.
//!
//! [`LaunchContext`]: lanework_backend::LaunchContext
//! [`Cause::Guard`]: lanework_backend::Cause::Guard

mod access;
mod body;
mod code;
mod course;
mod survey;

use super::outline::{Outline, PtxFunction};
use super::read::{ReadError, parameters};
use code::{Allowed, GuardWriter, MARK};
use survey::{Edit, Survey};

/// The limit on the work that the guard adds, which keeps the new text under 600 MB. Each access, call, return and
/// loop counts one for every buffer and global variable, and six more.
pub const MAX_COMPARISONS: usize = 2_000_000;
const OVERHEAD: usize = 6;
/// The most buffers; 16 bytes for each must fit among the parameters.
pub const MAX_BUFFERS: usize = 2000;

/// A guarded kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guarded {
    /// The new module. Every line has the number that it had.
    pub text: String,
    /// What is checked.
    pub accesses: Vec<Access>,
    /// What may touch global memory and is not checked.
    pub unguarded: Vec<Unguarded>,
}

/// An instruction that is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// Its line, from 1.
    pub ptx_line: u32,
    /// The function that holds it.
    pub function: String,
    /// The file, line and column that it was compiled from, where the PTX says.
    pub source: Option<(String, u32, u32)>,
    /// Whether it is a store or an atomic.
    pub write: bool,
    /// Its size.
    pub bytes: u32,
}

/// An instruction that is not checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unguarded {
    /// Its line, from 1.
    pub ptx_line: u32,
    /// The instruction's name, and why not.
    pub reason: String,
}

/// Guards the kernel `entry`, and all that it calls, for launches with `buffers` buffers.
pub fn guard(text: &str, entry: &str, buffers: usize) -> Result<Guarded, ReadError> {
    let outline = Outline::read(text)?;
    let is_wanted = |function: &&PtxFunction| function.is_entry && function.name.text == entry;
    let kernel = outline.functions.iter().filter(is_wanted).find(|function| function.body.is_some());
    let kernel =
        kernel.ok_or_else(|| ReadError { line: 1, problem: format!("there is no entry `{entry}`") })?;
    let own_parameters = parameters(kernel)?;
    if own_parameters.iter().any(|parameter| parameter.name == MARK) {
        return Err(kernel.name.error("the entry is guarded already"));
    } else if outline.address_bits != 64 {
        return Err(kernel.name.error("only a module with `.address_size 64` can be guarded"));
    } else if buffers > MAX_BUFFERS {
        return Err(kernel
            .name
            .error(format!("there are {buffers} buffers to guard, and the limit is {MAX_BUFFERS}")));
    }

    let mut survey = Survey::of(&outline, kernel)?;
    let allowed = survey.allowed(&outline, buffers)?;
    for declaration in outline.functions.iter().filter(is_wanted) {
        let (position, added) = match (&declaration.parameters, allowed.parameters()) {
            (None, added) => (declaration.name.end(), format!("({added})")),
            (Some((_, close)), added) => {
                (close.start, if own_parameters.is_empty() { added } else { format!(", {added}") })
            }
        };
        survey.edits.push((position, Edit::Text(added)));
    }
    let fills_table = survey.edits.iter().any(|(_, edit)| matches!(edit, Edit::Prologue { is_entry: false }));
    if fills_table {
        survey.edits.push((outline.functions[0].start, Edit::Text(allowed.shared_table())));
    }
    survey.edits.sort_by_key(|&(position, _)| position);
    let (accesses, ranges) = (survey.accesses.len(), allowed.ranges());
    if survey.edits.len().saturating_mul(ranges + OVERHEAD) > MAX_COMPARISONS {
        return Err(kernel.name.error(format!("checking {accesses} accesses against {ranges} buffers and variables takes more than the limit of {MAX_COMPARISONS} comparisons")));
    }
    let text = apply(outline.text, &survey.edits, &allowed, fills_table);
    Ok(Guarded { text, accesses: survey.accesses, unguarded: survey.unguarded })
}

fn apply(source: &str, edits: &[(usize, Edit)], allowed: &Allowed, fills_table: bool) -> String {
    let mut text = String::new();
    let mut code = GuardWriter { allowed, is_entry: false, text: &mut text };
    let mut copied = 0;
    for (number, (position, edit)) in edits.iter().enumerate() {
        code.text.push_str(&source[copied..*position]);
        copied = *position;
        match edit {
            Edit::Text(added) => code.text.push_str(added),
            &Edit::Prologue { is_entry } => {
                code.is_entry = is_entry;
                code.prologue(is_entry && fills_table);
            }
            Edit::Check { access, subject, predicate, opcode } => {
                code.text.extend(source[copied..*opcode].matches('\n'));
                code.check(access, *subject, *predicate);
                copied = *opcode;
            }
            Edit::Report => code.report(number),
        }
    }
    text + &source[copied..]
}
