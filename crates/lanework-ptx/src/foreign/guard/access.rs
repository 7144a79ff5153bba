//! Tells what an instruction does to global memory.

use std::collections::HashSet;

use super::body::{PtxBody, PtxInstruction};
use crate::foreign::tokens::{Token, type_size, vector_length};

/// An access that can be checked.
pub(super) struct Checkable<'a> {
    /// A register, a variable or a number, and an expression to add to it.
    pub base: &'a str,
    pub offset: String,
    pub is_generic: bool,
    pub write: bool,
    /// The size, which is also the alignment.
    pub bytes: u32,
    /// For an asynchronous copy, what says how much of that is read.
    pub portion: Option<Portion>,
    pub results: Vec<Assigned<'a>>,
}

/// A register that an access sets.
pub(super) struct Assigned<'a> {
    pub register: &'a str,
    pub bits: u32,
    /// Whether the access also reads it, as in `ld %rd1, [%rd1]`.
    pub is_read: bool,
}

pub(super) enum Portion {
    /// A 32-bit number of bytes.
    Bytes(String),
    /// A predicate under which nothing is read.
    Ignored(String),
}

/// `None` for an instruction that leaves global memory alone, and an error that says why for one that may not
/// but cannot be checked.
pub(super) fn of<'a>(
    instruction: &PtxInstruction<'a>,
    body: &PtxBody<'a>,
) -> Result<Option<Checkable<'a>>, &'static str> {
    let has = |modifier| instruction.has(modifier);
    let opcode = instruction.opcode.text;
    let is_bracket = |token: &Token| token.text == "[";
    let is_elsewhere = !has(".global") && [".shared", ".local", ".const", ".param"].into_iter().any(has);
    match opcode {
        _ if is_elsewhere || !instruction.operands.iter().flatten().any(is_bracket) => Ok(None),
        // These take shared memory alone, never fault, or only compute an address.
        "ldmatrix" | "stmatrix" | "mbarrier" | "tcgen05" | "prefetch" | "prefetchu" | "createpolicy"
        | "mov" | "cvta" => Ok(None),
        "ld" | "ldu" | "atom" => plain(instruction, body, 1).map(Some),
        "st" | "red" if !has(".async") && !has(".bulk") => plain(instruction, body, 0).map(Some),
        "cp" if has(".ca") || has(".cg") => copy(instruction, body).map(Some),
        "cp" if has(".mbarrier") && !has(".bulk") => Ok(None),
        "cp" => Err("it is a bulk copy"),
        "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" => {
            Err("it goes through a texture or a surface")
        }
        "wmma" => Err("it accesses a whole matrix"),
        _ => Err("the guard does not know what it accesses"),
    }
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect()
}

fn at<'a>(
    instruction: &PtxInstruction<'a>,
    operand: usize,
    bytes: u32,
) -> Result<Checkable<'a>, &'static str> {
    let (base, offset) = match instruction.operands.get(operand).map(Vec::as_slice) {
        Some([open, base, offset @ .., close]) if (open.text, close.text) == ("[", "]") => {
            (base.text, offset)
        }
        _ => return Err("its address is not of the form `[base + offset]`"),
    };
    let offset = match offset {
        [] => "0".into(),
        [plus, rest @ ..] if plus.text == "+" => joined(rest),
        _ => return Err("its address is not of the form `[base + offset]`"),
    };
    let is_generic = !instruction.has(".global");
    Ok(Checkable { base, offset, is_generic, write: false, bytes, portion: None, results: Vec::new() })
}

/// A load, store or atomic, whose results come before its address.
fn plain<'a>(
    instruction: &PtxInstruction<'a>,
    body: &PtxBody<'a>,
    address: usize,
) -> Result<Checkable<'a>, &'static str> {
    let modifiers = || instruction.modifiers.iter().copied();
    let size = modifiers().find_map(type_size).ok_or("the size of its type is not known")?;
    let access = at(instruction, address, size * modifiers().find_map(vector_length).unwrap_or(1))?;
    let read: HashSet<_> = instruction.operands[address..].iter().flatten().map(|token| token.text).collect();
    let results = instruction.operands[..address].iter().flatten().filter_map(|token| {
        let storage = body.storage(token.text).filter(|storage| storage.lanes == 1)?;
        let bits = Some(8 * type_size(storage.ty)?).filter(|bits| (16..=64).contains(bits))?;
        Some(Assigned { register: token.text, bits, is_read: read.contains(token.text) })
    });
    Ok(Checkable { write: !instruction.opcode.text.starts_with("ld"), results: results.collect(), ..access })
}

/// `cp.async target, source, size {, bytes read | nothing read} {, cache policy}`.
fn copy<'a>(instruction: &PtxInstruction<'a>, body: &PtxBody<'a>) -> Result<Checkable<'a>, &'static str> {
    let has_policy = instruction.modifiers.contains(&".L2::cache_hint");
    let operands = &instruction.operands[..instruction.operands.len() - usize::from(has_policy)];
    let bytes = operands.get(2).filter(|size| size.len() == 1).and_then(|size| size[0].number());
    let bytes = bytes.filter(|bytes| matches!(bytes, 4 | 8 | 16)).ok_or("its size is not 4, 8 or 16")?;
    let portion = operands.get(3).map(|operand| {
        let is_predicate =
            operand.iter().any(|token| body.storage(token.text).is_some_and(|storage| storage.ty == ".pred"));
        if is_predicate { Portion::Ignored(joined(operand)) } else { Portion::Bytes(joined(operand)) }
    });
    Ok(Checkable { portion, ..at(instruction, 1, bytes as u32)? })
}
