//! What is worked out once for a whole module, and the declarations that stand before its functions.

use std::collections::BTreeSet;
use std::fmt::Write;

use lanework_backend::ParameterLayout;
use lanework_ir::{MemoryId, Module, Op, SiteId, Space};
use rustc_hash::FxHashMap;

use super::inputs::{self, Input};
use super::shared::{self, SharedLayout};
use super::{WriteError, names};

/// Parameter blocks larger than this need a newer version of PTX.
const SMALL_PARAMETER_BYTES: usize = 4096;

pub(super) struct Unit<'a> {
    pub module: &'a Module,
    pub parameters: ParameterLayout,
    /// For each function, what it needs from the launch.
    pub inputs: Vec<BTreeSet<Input>>,
    /// Whether each function can run.
    pub reachable: Vec<bool>,
    pub shared: SharedLayout,
    /// Whether a thread may wait for another: at a barrier, in a warp operation or in a loop.
    pub threads_wait: bool,
    /// The number of each source file, from 1.
    files: FxHashMap<&'a str, usize>,
}

fn addressed(inputs: &BTreeSet<Input>) -> impl Iterator<Item = MemoryId> {
    inputs.iter().filter_map(|&input| if let Input::Address(memory) = input { Some(memory) } else { None })
}

fn reachable(module: &Module) -> Result<Vec<bool>, WriteError> {
    let mut reachable = vec![false; module.functions.len()];
    *reachable.last_mut().ok_or(WriteError::NoEntry)? = true;
    for (index, function) in module.functions.iter().enumerate().rev() {
        if !reachable[index] {
            continue;
        }
        for value in function.values() {
            match function.op(value) {
                Op::Call(callee, _) => reachable[callee.index()] = true,
                Op::Math(function, _) => return Err(WriteError::Unexpanded(function.name())),
                _ => {}
            }
        }
    }
    Ok(reachable)
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module) -> Result<Self, WriteError> {
        let reachable = reachable(module)?;
        let inputs = inputs::of_each_function(module);
        let shared = SharedLayout::of(module, addressed(&inputs[inputs.len() - 1]));
        let mut files = FxHashMap::default();
        for site in module.sites.iter().filter(|site| site.line != 0 && !site.file.is_empty()) {
            let number = files.len() + 1;
            files.entry(&*site.file).or_insert(number);
        }
        let mut ops =
            module.functions.iter().flat_map(|function| function.values().map(|value| function.op(value)));
        let threads_wait =
            ops.any(|op| matches!(op, Op::Barrier | Op::Shuffle(..) | Op::Vote(..) | Op::StopIfFaulted));
        Ok(Self {
            module,
            parameters: ParameterLayout::of(module),
            inputs,
            reachable,
            shared,
            threads_wait,
            files,
        })
    }

    pub fn entry_index(&self) -> usize {
        self.inputs.len() - 1
    }

    /// The memories that the kernel accesses.
    pub fn memories(&self) -> impl Iterator<Item = MemoryId> {
        addressed(&self.inputs[self.entry_index()])
    }

    pub fn file_of(&self, site: SiteId) -> Option<usize> {
        let site = &self.module[site];
        self.files.get(&*site.file).copied().filter(|_| site.line != 0)
    }

    /// Whether a function other than the entry reads the kernel's parameters, which takes PTX 7.7.
    pub fn shares_parameters(&self) -> bool {
        let mut in_callees = self.inputs[..self.entry_index()].iter().flat_map(addressed);
        in_callees.any(|memory| self.module[memory].space == Space::Argument)
    }

    /// The lowest version that serves, since a driver refuses any that is newer than itself. The three need CUDA
    /// 12.1, 11.7 and 10.0.
    fn version(&self) -> &'static str {
        if self.parameters.size() > SMALL_PARAMETER_BYTES {
            "8.1"
        } else if self.shares_parameters() {
            "7.7"
        } else {
            "6.3"
        }
    }

    pub fn write_declarations(&self, out: &mut String) {
        _ = writeln!(out, ".version {}\n.target sm_75\n.address_size 64\n", self.version());
        let mut files: Vec<_> = self.files.iter().map(|(&path, &number)| (number, path)).collect();
        files.sort_unstable();
        for (number, path) in files {
            _ = writeln!(out, ".file {number} \"{}\"", names::path(path));
        }
        let mut has_dynamic = false;
        for id in self.memories() {
            let memory = &self.module[id];
            match &memory.space {
                Space::Table(bytes) => write_table(Input::Address(id), shared::alignment(memory), bytes, out),
                Space::Shared { .. } | Space::DynamicShared => {
                    has_dynamic |= self.shared.dynamic_offset(id).is_some();
                }
                _ => {}
            }
        }
        if has_dynamic {
            _ = writeln!(out, ".extern .shared .align {} .b8 {}[];", self.shared.align, shared::DYNAMIC);
        }
    }
}

fn write_table(symbol: Input, align: u32, bytes: &[u8], out: &mut String) {
    let words = bytes.len().div_ceil(8).max(1);
    _ = write!(out, ".global .align {align} .b64 {symbol}[{words}] = {{");
    for index in 0..words {
        let word =
            u64::from_le_bytes(std::array::from_fn(|i| bytes.get(8 * index + i).copied().unwrap_or(0)));
        let separator = if index + 1 < words { "," } else { "" };
        _ = write!(out, "{}{word:#x}{separator}", if index % 8 == 0 { "\n\t" } else { " " });
    }
    out.push_str("\n};\n");
}
