//! What a builder makes, and the types of its values.

use lanework_record::{Handles, Node, ir};

use crate::{
    pointer::array,
    status::{CallError, Result},
};

/// The type of a value. A bool is one byte, which holds 0 or 1. Later versions may add types.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum Type {
    Bool = 1,
    I8 = 2,
    I16 = 3,
    I32 = 4,
    I64 = 5,
    U8 = 6,
    U16 = 7,
    U32 = 8,
    U64 = 9,
    F32 = 10,
    F64 = 11,
}

/// A [`Type`] as C passes it, which may be any number.
pub type TypeCode = u32;

pub(crate) fn decode(code: TypeCode) -> Result<ir::Type> {
    use ir::Type::*;
    // In the order of the codes, which never change.
    let types = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];
    let ty = code.checked_sub(1).and_then(|index| types.get(index as usize).copied());
    ty.ok_or_else(|| CallError::invalid(format!("{code} is not a LaneworkType")))
}

/// A symbolic number. It belongs to the builder that made it, and needs no release.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    /// Opaque.
    pub id: u64,
}

/// A small function that a function of one point calls. It belongs to the builder that made it, and needs no release.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Unit {
    /// Opaque.
    pub id: u64,
}

impl Value {
    pub(crate) fn get(self, handles: &Handles) -> Result<Node> {
        match self.id {
            0 => Err(CallError::invalid("a value is null")),
            id => Ok(handles.node(id)?),
        }
    }
}

impl Unit {
    pub(crate) fn get(self, handles: &Handles) -> Result<ir::FunctionId> {
        match self.id {
            0 => Err(CallError::invalid(
                "the unit is null; one exists only once it is ended, so none can call itself",
            )),
            id => Ok(handles.unit(id)?),
        }
    }
}

/// # Safety
/// `values` is null or holds `count` of them.
pub(crate) unsafe fn read_values(
    handles: &Handles,
    values: *const Value,
    count: usize,
    name: &str,
) -> Result<Vec<Node>> {
    // SAFETY: the caller's promise.
    unsafe { array(values, count, name)?.as_ref() }.iter().map(|value| value.get(handles)).collect()
}

/// # Safety
/// `types` is null or holds `count` of them.
pub(crate) unsafe fn read_types(types: *const TypeCode, count: usize) -> Result<Vec<ir::Type>> {
    // SAFETY: the caller's promise.
    unsafe { array(types, count, "types")?.as_ref() }.iter().copied().map(decode).collect()
}
