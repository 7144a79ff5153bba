//! Reads what a launch needs to know from PTX text. Whether the code is valid is for the driver to say.
//!
//! ```
//! use lanework_ptx::read::{ParameterKind, parse};
//!
//! let program = parse(".version 7.0 .target sm_75 .entry scale(.param .f32 by, .param .u64 data) { ret; }")?;
//! let [by, data] = &program.entries[0].parameters[..] else { unreachable!() };
//! assert_eq!((by.kind, data.offset, data.size), (ParameterKind::Float, 8, 8));
//! # Ok::<(), lanework_ptx::read::ReadError>(())
//! ```

use super::outline::{Declared, Outline, PtxFunction, Variable};

/// The longest text that is read. Time and memory are linear in its length, however it nests.
pub const MAX_TEXT_BYTES: usize = 1 << 29;
/// The most bytes of parameters that an entry may declare; no GPU takes over 32,764.
pub const MAX_PARAMETER_BYTES: usize = 1 << 16;

/// Why a text is not PTX, or cannot be guarded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ReadError {
    /// The line at fault, from 1.
    pub line: u32,
    /// What is wrong there.
    pub problem: String,
}

/// A module of PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The major and minor version of the language.
    pub version: (u32, u32),
    /// The architecture, such as `sm_90a`.
    pub target: String,
    /// The kernels that it defines, in order.
    pub entries: Vec<Entry>,
}

/// A kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The name, mangled if it came from C++.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The size that every block must have.
    pub required_block: Option<[u32; 3]>,
}

/// A parameter, and its place in the block of all parameters, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The name.
    pub name: String,
    /// Where it starts.
    pub offset: usize,
    /// Its size.
    pub size: usize,
    /// Its alignment.
    pub align: usize,
    /// What its type says of it.
    pub kind: ParameterKind,
}

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A float.
    Float,
    /// An integer or an address.
    Integer,
    /// A scalar of any type, such as `.b32`.
    Bits,
    /// An array or a vector, which is how a struct is passed.
    Bytes,
}

/// Reads a module. A byte-order mark at the start and NULs at the end are ignored.
pub fn parse(text: &str) -> Result<Program, ReadError> {
    let outline = Outline::read(text)?;
    let defined = outline.functions.iter().filter(|function| function.is_entry && function.body.is_some());
    let entries = defined.map(|function| {
        let name = function.name.text.into();
        Ok(Entry { name, parameters: parameters(function)?, required_block: function.required_block })
    });
    Ok(Program {
        version: outline.version,
        target: outline.target.into(),
        entries: entries.collect::<Result<_, _>>()?,
    })
}

pub(super) fn parameters(function: &PtxFunction) -> Result<Vec<Parameter>, ReadError> {
    let mut parameters: Vec<Parameter> = Vec::new();
    let Some((mut tokens, _)) = function.parameters.clone() else { return Ok(parameters) };
    tokens.expect("(")?;
    while !tokens.eat(")")? {
        if !parameters.is_empty() {
            tokens.expect(",")?;
        }
        let variable = Declared::read(&mut tokens)?.variable(&mut tokens, &mut Vec::new())?;
        parameters.push(parameter(variable, parameters.last().map_or(0, |last| last.offset + last.size))?);
    }
    Ok(parameters)
}

fn parameter(
    Variable { name, storage, is_array, bytes, .. }: Variable,
    after: usize,
) -> Result<Parameter, ReadError> {
    let refuse = |problem: &str| name.error(format!("the parameter `{}` {problem}", name.text));
    let (element, size) =
        storage.element_bytes().zip(bytes).ok_or_else(|| refuse("has no type of a known size"))?;
    let align = Some(storage.align.unwrap_or(element)).filter(|align| align.is_power_of_two());
    let align = align.ok_or_else(|| refuse("has an alignment that is no power of two"))?.max(element);
    let offset = (after as u64).next_multiple_of(align.into());
    if offset.saturating_add(size) > MAX_PARAMETER_BYTES as u64 {
        return Err(refuse(&format!("ends past the limit of {MAX_PARAMETER_BYTES} bytes of parameters")));
    }
    let kind = match storage.ty {
        _ if is_array || storage.lanes > 1 => ParameterKind::Bytes,
        ty if storage.is_pointer || ty.starts_with(".u") || ty.starts_with(".s") => ParameterKind::Integer,
        ty if ty.contains('f') => ParameterKind::Float,
        _ => ParameterKind::Bits,
    };
    Ok(Parameter {
        name: name.text.into(),
        offset: offset as usize,
        size: size as usize,
        align: align as usize,
        kind,
    })
}
