//! What is worked out once for a whole module, and the declarations that stand before its functions.

use std::collections::BTreeSet;
use std::fmt::Write;

use lanework_backend::ParameterLayout;
use lanework_ir::{Assembly, EntitySet, FunctionId, MemoryId, Module, Op, PrimaryMap, SiteId, Space};
use rustc_hash::FxHashMap;

use super::inputs::{self, LaunchWord};
use super::shared::{self, SharedLayout};
use super::{WriteError, names};

/// Parameter blocks larger than this need a newer version of PTX.
const SMALL_PARAMETER_BYTES: usize = 4096;

/// The version of PTX that came with some versions of CUDA.
const VERSIONS: [(u32, &str); 9] = [
    (11_040, "7.4"),
    (11_070, "7.7"),
    (11_080, "7.8"),
    (12_000, "8.0"),
    (12_010, "8.1"),
    (12_040, "8.4"),
    (12_080, "8.7"),
    (12_090, "8.8"),
    (13_000, "9.0"),
];

pub(super) struct PtxModule<'a> {
    pub module: &'a Module,
    pub parameters: ParameterLayout,
    /// For each function, what it needs from the launch.
    pub inputs: PrimaryMap<FunctionId, BTreeSet<LaunchWord>>,
    /// The functions that can run.
    pub reachable: EntitySet<FunctionId>,
    pub shared: SharedLayout,
    /// Whether a thread may wait for another: at a barrier, in a warp operation or in a loop.
    pub threads_wait: bool,
    /// The driver's, as 1000 × major + 10 × minor.
    cuda_version: u32,
    /// The number of each source file, from 1.
    files: FxHashMap<&'a str, usize>,
}

fn addressed(inputs: &BTreeSet<LaunchWord>) -> impl Iterator<Item = MemoryId> {
    inputs
        .iter()
        .filter_map(|&input| if let LaunchWord::Address(memory) = input { Some(memory) } else { None })
}

fn assemblies(module: &Module) -> impl Iterator<Item = Assembly<'_>> {
    module.functions.iter().filter_map(Assembly::of)
}

fn reachable(module: &Module) -> Result<EntitySet<FunctionId>, WriteError> {
    let mut reachable = EntitySet::new();
    reachable.insert(module.function_ids().next_back().ok_or(WriteError::NoEntry)?);
    for id in module.function_ids().rev() {
        if reachable.contains(id) {
            reachable.extend(module[id].callees().filter(|&callee| {
                !module[callee].is_matrix_step() && Assembly::of(&module[callee]).is_none()
            }));
            if let Some(Op::Math(function, _)) = module[id].ops().find(|op| matches!(op, Op::Math(..))) {
                return Err(WriteError::Unexpanded(function.name()));
            }
        }
    }
    Ok(reachable)
}

impl<'a> PtxModule<'a> {
    pub fn new(module: &'a Module, cuda_version: u32) -> Result<Self, WriteError> {
        let reachable = reachable(module)?;
        let inputs = inputs::of_each_function(module);
        let shared = SharedLayout::of(module, addressed(&inputs[module.entry_id()]));
        let mut files = FxHashMap::default();
        for site in module.sites.iter().filter(|site| site.line != 0 && !site.file.is_empty()) {
            let number = files.len() + 1;
            files.entry(&*site.file).or_insert(number);
        }
        let waits = |op| matches!(op, Op::Barrier | Op::Shuffle(..) | Op::Vote(..) | Op::StopIfFaulted);
        let threads_wait = module.ops().any(waits) || assemblies(module).any(|it| it.text.contains("sync"));
        let parameters = ParameterLayout::of(module);
        Ok(Self { module, parameters, inputs, reachable, shared, threads_wait, cuda_version, files })
    }

    /// The memories that the kernel accesses.
    pub fn memories(&self) -> impl Iterator<Item = MemoryId> {
        addressed(&self.inputs[self.module.entry_id()])
    }

    pub fn file_of(&self, site: SiteId) -> Option<usize> {
        let site = &self.module[site];
        self.files.get(&*site.file).copied().filter(|_| site.line != 0)
    }

    /// Whether a function other than the entry reads the kernel's parameters, which takes PTX 7.7.
    pub fn shares_parameters(&self) -> bool {
        let mut in_callees = self.module.callee_ids().flat_map(|id| addressed(&self.inputs[id]));
        in_callees.any(|memory| self.module[memory].space == Space::Argument)
    }

    /// The planner asks for these only of a card that has them.
    fn has_matrix_steps(&self) -> bool {
        self.module.functions.iter().any(lanework_ir::Function::is_matrix_step)
    }

    /// The lowest version that serves, since a driver refuses any that is newer than itself. The four need CUDA
    /// 12.1, 11.8, 11.7 and 10.0. Inline PTX may use any instruction, so it gets the highest that the driver takes.
    fn version(&self) -> &'static str {
        let mut known = VERSIONS.iter().filter(|_| assemblies(self.module).next().is_some());
        if let Some(&(_, highest)) = known.rfind(|&&(cuda, _)| cuda <= self.cuda_version) {
            highest
        } else if self.parameters.size() > SMALL_PARAMETER_BYTES {
            "8.1"
        } else if self.has_matrix_steps() {
            "7.8"
        } else if self.shares_parameters() {
            "7.7"
        } else {
            "6.3"
        }
    }

    pub fn write_declarations(&self, out: &mut String) {
        let least = if self.has_matrix_steps() { 90 } else { 75 };
        let target = assemblies(self.module).map(|assembly| assembly.architecture).fold(least, u32::max);
        _ = writeln!(out, ".version {}\n.target sm_{target}\n.address_size 64\n", self.version());
        let mut files: Vec<_> = self.files.iter().map(|(&path, &number)| (number, path)).collect();
        files.sort_unstable();
        for (number, path) in files {
            _ = writeln!(out, ".file {number} \"{}\"", names::path(path));
        }
        let mut has_dynamic = false;
        for id in self.memories() {
            let memory = &self.module[id];
            match &memory.space {
                Space::Table(bytes) => {
                    write_table(LaunchWord::Address(id), shared::alignment(memory), bytes, out)
                }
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

fn write_table(symbol: LaunchWord, align: u32, bytes: &[u8], out: &mut String) {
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
