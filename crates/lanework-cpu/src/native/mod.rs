//! A kernel's machine code.

mod pages;

use std::sync::{Arc, Mutex, PoisonError};

use lanework_ir::Module;
use lanework_native::{GangShape, InstructionSet, NativeProgram, NativeSource};

use self::pages::CodePages;
use crate::limits::MAX_BLOCK_THREADS;

/// A thread of more instructions than these takes so long that smaller blocks share the work out better.
const LIGHT: usize = 1000;

pub(crate) struct NativeKernel {
    pub source: NativeSource,
    /// The code for each shape that a launch has had; `None` where there can be none.
    variants: Mutex<Vec<(GangShape, Option<Arc<LoadedCode>>)>>,
}

/// Code in memory from which it can run.
pub(crate) struct LoadedCode {
    pub program: NativeProgram,
    pages: CodePages,
}

impl NativeKernel {
    /// With the code for blocks of a size, by default the best. `None` if the kernel is of a kind that is interpreted,
    /// or the system forbids generated code.
    pub fn new(module: &Arc<Module>, set: InstructionSet, block: Option<[u32; 3]>) -> Option<Self> {
        let kernel = Self { source: NativeSource::new(module, set).ok()?, variants: Mutex::default() };
        let is_valid = |block: &[u32; 3]| block.iter().all(|axis| (1..=MAX_BLOCK_THREADS).contains(axis));
        kernel.code_for(block.filter(is_valid).unwrap_or([kernel.best_block_threads() as u32, 1, 1]))?;
        Some(kernel)
    }

    pub fn best_block_threads(&self) -> usize {
        let is_light = !self.source.repeats() && self.source.instructions() <= LIGHT;
        MAX_BLOCK_THREADS as usize / if is_light { 1 } else { 4 }
    }

    pub fn code_for(&self, block: [u32; 3]) -> Option<Arc<LoadedCode>> {
        let shape = self.source.gang_shape(block);
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, code)) = variants.iter().find(|(own, _)| *own == shape) {
            return code.clone();
        }
        let code = self.source.generate(shape).and_then(|mut program| {
            let pages = CodePages::new(&std::mem::take(&mut program.image)).ok()?;
            Some(Arc::new(LoadedCode { program, pages }))
        });
        variants.push((shape, code.clone()));
        code
    }
}

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*mut u64);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*mut u64);

impl LoadedCode {
    pub fn address(&self) -> u64 {
        self.pages.start() as u64
    }

    /// Runs until the code needs its host.
    ///
    /// # Safety
    /// The program has prepared the workspace, with its true address and that of this code, and with memories that are
    /// still valid. Since then only the code and the program's own methods have changed it.
    pub unsafe fn enter(&self, workspace: &mut [u64]) {
        // SAFETY: the pages start with such a function, in an instruction set that the processor has. It touches only
        // the workspace, and those memories within their bounds.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.pages.start())(workspace.as_mut_ptr()) }
    }
}
