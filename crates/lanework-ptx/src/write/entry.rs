//! The kernel's own signature and prologue.

use std::fmt::Write;

use lanework_backend::{LaunchContext, ParameterKind};
use lanework_ir::{MemoryId, Space};

use super::emitter::{Emitter, emit};
use super::inputs::{CONTEXT, LaunchWord};
use super::operand::PtxValue;
use super::unit::PtxModule;
use super::{names, shared};

pub(super) fn write_entry(unit: &PtxModule<'_>, name: &str, out: &mut String) {
    _ = writeln!(out, "\n.visible .entry {name}(");
    for (&memory, parameter) in unit.module.arguments.iter().zip(&unit.parameters.parameters) {
        let (address, length) = (LaunchWord::Address(memory), LaunchWord::Length(memory));
        let (size, align) = (parameter.size, parameter.align);
        let note = names::identifier(&unit.module[memory].name);
        _ = match parameter.kind {
            ParameterKind::Value if size == 0 => Ok(()),
            ParameterKind::Value => writeln!(out, "\t.param .align {align} .b8 {address}[{size}], // {note}"),
            ParameterKind::Buffer { .. } => {
                writeln!(out, "\t.param .u64 {address}, // {note}\n\t.param .u64 {length},")
            }
        };
    }
    _ = writeln!(out, "\t.param .align 8 .b8 {CONTEXT}[{}]\n)", LaunchContext::SIZE);
    if let Some([x, y, z]) = unit.module.block_size {
        _ = writeln!(out, ".reqntid {x}, {y}, {z}");
        if let Some(blocks @ 1..) = unit.module.resident_blocks {
            _ = writeln!(out, ".minnctapersm {blocks}");
        }
    }
    out.push_str("{\n");
    let mut emitter = Emitter::new(unit, unit.module.entry_id());
    emitter.prologue();
    emitter.finish(out);
    out.push_str("}\n");
}

impl Emitter<'_> {
    fn prologue(&mut self) {
        let unit = self.unit;
        for &input in &unit.inputs[unit.module.entry_id()] {
            let d = self.register(input.class(self.module));
            match input {
                LaunchWord::Context(_) => continue,
                LaunchWord::Length(_) => emit!(self, "ld.param.u64 {d}, [{input}]"),
                LaunchWord::Address(memory) => self.find(d, memory),
            }
            self.inputs.insert(input, d);
        }
    }

    /// Puts the address of a memory in `d`, and declares the memory if it is the kernel's own.
    fn find(&mut self, d: PtxValue, id: MemoryId) {
        let (memory, symbol) = (&self.module[id], LaunchWord::Address(id));
        match memory.space {
            Space::Buffer { .. } => {
                emit!(self, "ld.param.u64 {d}, [{symbol}]");
                emit!(self, "cvta.to.global.u64 {d}, {d}");
            }
            Space::Argument if memory.element_size == 0 => emit!(self, "mov.u64 {d}, {CONTEXT}"),
            Space::Argument | Space::Table(_) => emit!(self, "mov.u64 {d}, {symbol}"),
            Space::Shared { .. } | Space::DynamicShared
                if let Some(offset) = self.unit.shared.dynamic_offset(id) =>
            {
                emit!(self, "mov.u32 {d}, {}+{offset}", shared::DYNAMIC);
            }
            _ => {
                let (align, bytes) = (shared::alignment(memory), memory.fixed_bytes().max(1));
                emit!(self, "{} .align {align} .b8 {symbol}[{bytes}]", self.space(id));
                emit!(self, "mov.u32 {d}, {symbol}");
            }
        }
    }
}
