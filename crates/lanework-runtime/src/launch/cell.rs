//! Where `#[kernel]` keeps its kernels.

use std::any::TypeId;
use std::sync::OnceLock;

use lanework_ir::Module;

use super::Kernel;
use crate::Result;

/// One kernel for each choice of a function's generic arguments. Finding one takes no lock.
#[derive(Default)]
pub struct KernelCell(OnceLock<Box<KernelLink>>);

struct KernelLink {
    generics: TypeId,
    kernel: Kernel,
    next: KernelCell,
}

impl KernelCell {
    /// An empty cell.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The kernel for `generics`. It is traced when it is first needed.
    #[inline]
    pub fn kernel(&'static self, generics: TypeId, trace: fn() -> Result<Module>) -> &'static Kernel {
        let mut cell = self;
        loop {
            let link = cell.0.get_or_init(|| {
                Box::new(KernelLink { generics, kernel: Kernel::lazy(trace), next: Self::new() })
            });
            if link.generics == generics {
                return &link.kernel;
            }
            cell = &link.next;
        }
    }
}
