//! The global variables of a shader.

use std::cell::RefCell;
use std::num::NonZeroU32;

use lanework_ir::Type;
use lanework_opt::access::VECTOR_BYTES;
use naga::{
    AddressSpace, ArraySize, BuiltIn, Expression, GlobalVariable, Handle, MemoryDecorations, ResourceBinding,
    Scalar, Span, StorageAccess, StructMember, TypeInner, VectorSize,
};

use super::ShaderWriter;
use crate::shader::code::{ShaderExpr, add_type, scalar, scalar_type};
use crate::shader::interface::{CellArray, CellHome, VOTE_BYTES};
use crate::shader::vector::vector_of;
use crate::shader::{Binding, BlockShape, ShaderLanguage, ShaderProgram};

type Global = Handle<GlobalVariable>;

/// What the device tells a thread. The entry keeps each in a variable that every function can read.
#[derive(Clone, Copy)]
pub enum BuiltInput {
    Thread,
    GroupX,
    GroupY,
    GroupZ,
    SubgroupLane,
}

pub struct Globals {
    pub immediates: Global,
    pub pools: Vec<Global>,
    pub arguments: Option<Global>,
    pub records: Option<Global>,
    pub prints: Option<Global>,
    pub votes: Option<Global>,
    inputs: [Global; 5],
}

fn add(shader: &RefCell<naga::Module>, name: &str, space: AddressSpace, ty: Handle<naga::Type>) -> Global {
    let (name, memory_decorations) = (Some(name.into()), MemoryDecorations::empty());
    let global = GlobalVariable { name, space, binding: None, ty, init: None, memory_decorations };
    shader.borrow_mut().global_variables.append(global, Span::UNDEFINED)
}

fn add_pool(
    shader: &RefCell<naga::Module>,
    name: &str,
    pool: CellArray,
    program: &ShaderProgram,
    variant: BlockShape,
) -> Global {
    let (stride, element) = match pool {
        CellArray { has_vectors: true, .. } => (VECTOR_BYTES, vector_of(pool.cell)),
        CellArray { atomic: true, .. } => (pool.cell.size(), TypeInner::Atomic(scalar(pool.cell))),
        _ => (pool.cell.size(), TypeInner::Scalar(scalar(pool.cell))),
    };
    let cells =
        |bytes: u32| ArraySize::Constant(NonZeroU32::new(bytes.div_ceil(stride)).unwrap_or(NonZeroU32::MIN));
    // Every binding is writable, so that two views of one buffer can be bound together. wgpu would notice a
    // shader of its own translation that said otherwise.
    let writable = pool.written || program.target.language == ShaderLanguage::Naga;
    let access = if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
    let (space, size) = match pool.home {
        CellHome::Bound(_) => (AddressSpace::Storage { access }, ArraySize::Dynamic),
        CellHome::Shared { bytes } => (AddressSpace::WorkGroup, cells(bytes)),
        CellHome::DynamicShared => (AddressSpace::WorkGroup, cells(variant.shared_bytes)),
        CellHome::Local { bytes } => (AddressSpace::Private, cells(bytes)),
    };
    let base = add_type(shader, element);
    let handle = add(shader, name, space, add_type(shader, TypeInner::Array { base, size, stride }));
    if let CellHome::Bound(binding) = pool.home {
        let global = &mut shader.borrow_mut().global_variables[handle];
        global.binding = Some(ResourceBinding { group: 0, binding });
        global
            .memory_decorations
            .set(MemoryDecorations::COHERENT, pool.written && program.interface.has_fence);
    }
    handle
}

impl Globals {
    pub fn declare(shader: &RefCell<naga::Module>, program: &ShaderProgram, variant: BlockShape) -> Self {
        let (interface, word) = (&program.interface, scalar_type(shader, Type::U32));
        let member = |index| StructMember {
            name: Some(format!("w{index}")),
            ty: word,
            binding: None,
            offset: 4 * index,
        };
        let words = interface.immediate_words();
        let immediates = add_type(
            shader,
            TypeInner::Struct { members: (0..words).map(member).collect(), span: 4 * words },
        );
        let of_words = |name, home, written| {
            add_pool(
                shader,
                name,
                CellArray { home, cell: Type::U32, atomic: written, has_vectors: false, written },
                program,
                variant,
            )
        };
        let bound = |name, binding, written| {
            Some(of_words(name, CellHome::Bound(interface.binding(binding)? as u32), written))
        };
        let votes = || of_words("votes", CellHome::Shared { bytes: VOTE_BYTES }, true);
        Self {
            immediates: add(shader, "launch", AddressSpace::Immediate, immediates),
            pools: interface
                .pools
                .iter()
                .map(|&pool| add_pool(shader, "memory", pool, program, variant))
                .collect(),
            arguments: bound("arguments", Binding::Arguments, false),
            records: bound("records", Binding::Records, true),
            prints: bound("prints", Binding::Prints, true),
            votes: interface.has_votes.then(votes),
            inputs: ["thread_index", "group_x", "group_y", "group_z", "lane"]
                .map(|name| add(shader, name, AddressSpace::Private, word)),
        }
    }
}

impl<'c> ShaderWriter<'c> {
    pub fn input(&self, input: BuiltInput) -> ShaderExpr<'c> {
        self.input_variable(input).load()
    }

    fn input_variable(&self, input: BuiltInput) -> ShaderExpr<'c> {
        self.code.global(self.globals.inputs[input as usize], Type::U32)
    }

    pub(super) fn take_inputs(&self) {
        let code = self.code;
        let argument = |built_in, inner| {
            let (ty, binding) = (add_type(code.module, inner), Some(naga::Binding::BuiltIn(built_in)));
            code.function.borrow_mut().arguments.push(naga::FunctionArgument { name: None, ty, binding });
            let index = code.function.borrow().arguments.len() as u32 - 1;
            code.given(Expression::FunctionArgument(index), Type::U32)
        };
        let word = || TypeInner::Scalar(Scalar::U32);
        self.input_variable(BuiltInput::Thread).store(argument(BuiltIn::LocalInvocationIndex, word()));
        let group =
            argument(BuiltIn::WorkGroupId, TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 });
        for (axis, input) in (0..).zip([BuiltInput::GroupX, BuiltInput::GroupY, BuiltInput::GroupZ]) {
            self.input_variable(input).store(group.member(axis, Type::U32));
        }
        if self.target.warp_size > 1 {
            self.input_variable(BuiltInput::SubgroupLane)
                .store(argument(BuiltIn::SubgroupInvocationId, word()));
        }
    }
}
