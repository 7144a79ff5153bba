//! Loads and stores.

use std::fmt;

use lanework_ir::{Address, MemoryId, Op, Space, Type, Value};
use lanework_opt::access::{AddressRow, VectorRole, has_short_addresses, split};

use super::emitter::{Emitter, emit};
use super::inputs::LaunchWord;
use super::operand::{Class, PtxValue, Vector, stored};

/// An address operand.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    base: PtxValue,
    offset: i32,
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => write!(f, "[{}]", self.base),
            offset => write!(f, "[{}+{offset}]", self.base),
        }
    }
}

impl Emitter<'_> {
    /// The state space of a memory, as a suffix.
    pub fn space(&self, memory: MemoryId) -> &'static str {
        match self.module[memory].space {
            Space::Argument if self.is_entry => ".param",
            // A function reaches its kernel's parameters through a generic address.
            Space::Argument => "",
            Space::Buffer { .. } | Space::Table(_) => ".global",
            Space::Shared { .. } | Space::DynamicShared => ".shared",
            Space::Local { .. } => ".local",
        }
    }

    pub fn place(&mut self, address: Address) -> Pointer {
        let (row, offset) = split(self.module, self.function, address);
        let base = self.rows.get(&row).copied().unwrap_or_else(|| self.row(row));
        match i32::try_from(offset) {
            Ok(offset) => Pointer { base, offset },
            Err(_) if base.class() == Class::B32 => Pointer { base, offset: offset as i32 },
            Err(_) => Pointer {
                base: self.compute(Class::B64, "add.s64", format_args!("{base}, {offset}")),
                offset: 0,
            },
        }
    }

    fn row(&mut self, row: AddressRow) -> PtxValue {
        let (start, scale) = (self.inputs[&LaunchWord::Address(row.memory)], row.scale);
        let Some(mut index) = row.index.map(|index| self.get(index)) else { return start };
        let short = has_short_addresses(&self.module[row.memory]);
        if short && index.class() == Class::B64 {
            index = self.compute(Class::B32, "cvt.u32.u64", format_args!("{index}"));
        }
        let class = start.class();
        let distance = match index.class() {
            _ if let Some(signed) = row
                .index
                .and_then(|index| self.signed_half(index))
                .filter(|_| !short && scale <= i32::MAX as u32) =>
            {
                self.compute(class, "mul.wide.s32", format_args!("{signed}, {scale}"))
            }
            Class::B32 if !short => self.compute(class, "mul.wide.u32", format_args!("{index}, {scale}")),
            _ if scale.is_power_of_two() => self.compute(
                class,
                if short { "shl.b32" } else { "shl.b64" },
                format_args!("{index}, {}", scale.ilog2()),
            ),
            _ => self.compute(
                class,
                if short { "mul.lo.s32" } else { "mul.lo.s64" },
                format_args!("{index}, {scale}"),
            ),
        };
        let address = self.compute(
            class,
            if short { "add.s32" } else { "add.s64" },
            format_args!("{start}, {distance}"),
        );
        self.rows.insert(row, address);
        address
    }

    /// The `i32` that a 64-bit index is known to equal.
    fn signed_half(&self, index: Value) -> Option<PtxValue> {
        let Op::Cast(half) = self.function.op(index) else { return None };
        (self.function.ty(half) == Type::I32 && self.function.ty(index) == Type::U64).then(|| self.get(half))
    }

    pub fn load(&mut self, value: Value, address: Address) {
        let (ty, space) = (stored(self.function.ty(value)), self.space(address.memory));
        let is_constant = space == ".global" && self.module[address.memory].is_read_only();
        let (policy, cached) = (self.cache_policy(address.memory), if is_constant { ".nc" } else { "" });
        match self.accesses.role(value) {
            None => self.define_through_number(self.get(value), |this, d| {
                if let Some(parameter) = this.parameter_at(address) {
                    return emit!(this, "ld.param.{ty} {d}, {parameter}");
                }
                let place = this.place(address);
                emit!(this, "ld{space}{policy}{cached}.{ty} {d}, {place}");
            }),
            Some(VectorRole::Leads(loads)) => {
                let place = self.place_of(loads[0]);
                let registers: Vec<_> = loads.iter().map(|&load| self.get(load)).collect();
                emit!(
                    self,
                    "ld{space}{policy}{cached}.v{}.{ty} {}, {place}",
                    loads.len(),
                    Vector(&registers)
                );
            }
            Some(VectorRole::Follows) => {}
        }
    }

    fn cache_policy(&self, memory: MemoryId) -> &'static str {
        let is_buffer = matches!(self.module[memory].space, Space::Buffer { .. });
        if self.module.streams_buffers && is_buffer { ".cs" } else { "" }
    }

    /// A fixed part of a kernel's parameter by name, which lets the assembler use it as a constant.
    fn parameter_at(&self, address: Address) -> Option<String> {
        let (row, offset) = split(self.module, self.function, address);
        let size = self.module[address.memory].element_size;
        let fixed = row.index.is_none() && (0..size.into()).contains(&offset);
        (fixed && self.space(address.memory) == ".param")
            .then(|| format!("[{}+{offset}]", LaunchWord::Address(address.memory)))
    }

    pub fn store(&mut self, value: Value, address: Address, operand: Value) {
        let (ty, space) = (stored(self.function.ty(operand)), self.space(address.memory));
        let policy = self.cache_policy(address.memory);
        match self.accesses.role(value) {
            None => {
                let (place, a) = (self.place(address), self.as_number(self.get(operand)));
                emit!(self, "st{space}{policy}.{ty} {place}, {a}");
            }
            Some(VectorRole::Leads(stores)) => {
                let place = self.place_of(stores[0]);
                let operands: Vec<_> = stores.iter().map(|&store| self.stored_by(store)).collect();
                emit!(self, "st{space}{policy}.v{}.{ty} {place}, {}", stores.len(), Vector(&operands));
            }
            Some(VectorRole::Follows) => {}
        }
    }

    fn place_of(&mut self, access: Value) -> Pointer {
        self.place(self.function.op(access).address().expect("a vector is made of accesses"))
    }

    fn stored_by(&mut self, store: Value) -> PtxValue {
        let Op::Store(_, value) = self.function.op(store) else { unreachable!("stores join only stores") };
        self.in_register(value)
    }

    /// The parts of a vector must all be of one kind.
    pub fn in_register(&mut self, value: Value) -> PtxValue {
        match self.get(value) {
            constant @ PtxValue::Immediate(_) => {
                let d = self.register(constant.class());
                self.copy(d, constant);
                d
            }
            register => register,
        }
    }

    pub fn length(&mut self, value: Value, id: MemoryId) {
        let (d, memory) = (self.get(value), &self.module[id]);
        if let Some(length) = memory.fixed_length() {
            emit!(self, "mov.u64 {d}, {length}");
        } else if memory.space != Space::DynamicShared {
            self.copy(d, self.inputs[&LaunchWord::Length(id)]);
        } else if memory.element_size == 0 {
            self.copy(d, PtxValue::zero(Type::U64));
        } else {
            let bytes = self.compute(Class::B32, "mov.u32", format_args!("%dynamic_smem_size"));
            let reserved = self.unit.shared.reserved;
            if reserved > 0 {
                emit!(self, "sub.u32 {bytes}, {bytes}, {reserved}");
            }
            emit!(self, "div.u32 {bytes}, {bytes}, {}", memory.element_size);
            emit!(self, "cvt.u64.u32 {d}, {bytes}");
        }
    }
}
