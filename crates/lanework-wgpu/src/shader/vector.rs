//! Neighbouring loads or stores that fill 16 bytes, as one access.
//!
//! A driver cannot merge them itself, since it does not know how a view is aligned. So the pool of a memory that has
//! such accesses is an array of vectors, and its other accesses go to single components.

use lanework_ir::{Address, Function, MemoryId, Module, Op, Type, Value};
use lanework_opt::access::{Accesses, VECTOR_BYTES, VectorRole};
use naga::{Expression, TypeInner, VectorSize};
use rustc_hash::FxHashMap;

use super::code::{ShaderExpr, add_type, scalar};
use super::convert::from_bits;
use super::writer::ShaderWriter;

/// For the access that stands for a vector, all its members in order of address; for the other members, none.
pub struct Vectors(FxHashMap<Value, Vec<Value>>);

impl Vectors {
    pub fn of(module: &Module, function: &Function) -> Self {
        let (mut accesses, mut vectors) = (Accesses::of(module, function), FxHashMap::default());
        for access in function.values() {
            if let Some(VectorRole::Leads(members)) = accesses.role(access)
                && members.len() as u32 * function.ty(subject(function, access)).size() == VECTOR_BYTES
            {
                vectors.extend(members.iter().map(|&member| (member, Vec::new())));
                vectors.insert(access, members);
            }
        }
        Self(vectors)
    }

    pub fn covers(&self, access: Value) -> bool {
        self.0.contains_key(&access)
    }

    pub fn memories(&self, function: &Function) -> impl Iterator<Item = MemoryId> {
        self.0.keys().filter_map(|&access| Some(function.op(access).address()?.memory))
    }
}

/// The value that is loaded or stored.
fn subject(function: &Function, access: Value) -> Value {
    if let Op::Store(_, stored) = function.op(access) { stored } else { access }
}

pub fn vector_of(cell: Type) -> TypeInner {
    let size = if cell.size() == 8 { VectorSize::Bi } else { VectorSize::Quad };
    TypeInner::Vector { size, scalar: scalar(cell) }
}

impl ShaderWriter<'_> {
    pub fn access_vector(&mut self, access: Value, at: Address) {
        let members = self.vectors.0.remove(&access).unwrap_or_default();
        if members.is_empty() {
            return;
        }
        let (function, code) = (self.function, self.code);
        let ty = function.ty(subject(function, access));
        let location = self.locate(at, ty);
        let (vector, is_split) = (location.element(), location.is_split(ty));
        if let Op::Store(..) = function.op(access) {
            let values = members.iter().map(|&member| self.get(subject(function, member)).bits());
            let cells = values.flat_map(|bits| if is_split { bits.halves().to_vec() } else { vec![bits] });
            let components = cells.map(|cell| cell.handle).collect();
            let ty = add_type(code.module, vector_of(vector.ty));
            return vector.store(code.emit(Expression::Compose { ty, components }, vector.ty));
        }
        let loaded = vector.load().named();
        let cell = |index| loaded.member(index, vector.ty);
        for (index, member) in (0..).zip(members) {
            let bits =
                if is_split { ShaderExpr::join([2 * index, 2 * index + 1].map(cell)) } else { cell(index) };
            self.define(member, from_bits(bits, ty));
        }
    }
}
