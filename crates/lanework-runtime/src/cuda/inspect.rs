//! What a kernel compiles to, and what it needs.

use std::fmt;
use std::sync::Arc;

use lanework_backend::{self as backend, Kernel as _};
use lanework_cuda::CudaKernel;
use lanework_cuda::toolkit::{self, LocalAccesses, Occupancy, Resources, RunnableCode};
use lanework_ptx::Ptx;

use super::{backend, concrete};
use crate::launch::KernelCode;
use crate::{Device, Error, ErrorKind, Kernel, Result};

/// The block size that a report assumes where nothing else says.
const USUAL_BLOCK_THREADS: u32 = 256;

/// What to inspect a kernel for. Both `&device` and `"sm_90"` convert to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Target<'a> {
    /// A CUDA device: the code that launches on it run.
    Device(&'a Device),
    /// An architecture by name. This needs `ptxas`, and no GPU.
    Named(&'a str),
}

impl<'a> From<&'a Device> for Target<'a> {
    fn from(device: &'a Device) -> Self {
        Self::Device(device)
    }
}

impl<'a> From<&'a str> for Target<'a> {
    fn from(name: &'a str) -> Self {
        Self::Named(name)
    }
}

/// A kernel's machine code and its needs. `Display` gives a summary.
#[derive(Clone)]
pub struct Inspection {
    /// The entry's name in the machine code.
    pub entry: String,
    /// The architecture, such as `sm_90`.
    pub target: String,
    /// 32-bit registers of a thread.
    pub registers: u32,
    /// Local bytes of a thread: spilled registers, and arrays that are indexed at run time.
    pub local_bytes: u32,
    /// Shared bytes of a block, without the dynamic ones that a launch asks for.
    pub shared_bytes: u32,
    /// Bytes of constant data, without the parameters.
    pub constant_bytes: u32,
    /// The threads in a block, where the kernel fixes them; otherwise a size that suits a large launch.
    pub block_threads: u32,
    image: Arc<[u8]>,
}

impl Kernel {
    /// The optimised IR, which every device compiles from. The text is for people, and may change.
    pub fn ir(&self) -> Result<String> {
        Ok(self.module()?.to_string())
    }

    /// The PTX that is right for every launch, with line information. It is the same for every GPU, and needs none.
    pub fn ptx(&self) -> Result<String> {
        Ok(written(self.module()?)?.text)
    }

    /// The PTX that a CUDA device runs when a launch's indices fit 32 bits, as nearly all do. It is for reading: only
    /// Lanework's own launches make sure of that.
    pub fn narrow_ptx(&self) -> Result<String> {
        Ok(narrow_ptx(self.code()?)?.text)
    }

    /// Compiles it for a device or a named architecture, and reports on the code.
    ///
    /// ```no_run
    /// # fn show(kernel: &lanework::Kernel) -> lanework::Result<()> {
    /// let inspection = kernel.inspect("sm_90")?;
    /// println!("{inspection}\n{}", inspection.sass()?);
    /// # Ok(()) }
    /// ```
    pub fn inspect<'a>(&self, target: impl Into<Target<'a>>) -> Result<Inspection> {
        match target.into() {
            Target::Device(device) => {
                backend(device)?;
                Ok(Inspection::of_loaded(
                    concrete(&**self.compile(device)?.backend(), device)?,
                    &written(self.module()?)?.entry,
                    device,
                ))
            }
            Target::Named(target) => {
                let code = self.code()?;
                let ptx = narrow_ptx(code.portable_for(target).as_ref().unwrap_or(code))?;
                let (cubin, kernels) = toolkit::assemble(&ptx.text, target).map_err(|error| match error {
                    backend::Error::Compile(log) => {
                        Error::backend(backend::Error::Compile(ptx.explain(&log)))
                    }
                    other => Error::backend(other),
                })?;
                let only = kernels.into_iter().next().unwrap_or_default();
                let mut inspection =
                    Inspection::of_assembled(cubin.into(), only, target, self.module()?.block_size);
                inspection.shared_bytes =
                    inspection.shared_bytes.saturating_add(ptx.reserved_shared_bytes as u32);
                Ok(inspection)
            }
        }
    }
}

fn written(module: &lanework_ir::Module) -> Result<Ptx> {
    lanework_ptx::write(module).map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))
}

fn narrow_ptx(code: &KernelCode) -> Result<Ptx> {
    written(code.narrow().as_ref().map_or(&code.general, |(narrow, _)| narrow))
}

/// The cubin that `target` runs of some machine code, and its kernels.
pub(super) fn cubin_for(image: &[u8], target: &str) -> backend::Result<(Vec<u8>, Vec<Resources>)> {
    match toolkit::unpack(image, target)? {
        RunnableCode::Cubin(cubin) => toolkit::resources_in(&cubin, target).map(|kernels| (cubin, kernels)),
        RunnableCode::Ptx(ptx) => toolkit::assemble(&ptx, target),
    }
}

impl Inspection {
    pub(super) fn of_loaded(kernel: &CudaKernel, entry: &str, device: &Device) -> Self {
        let facts = kernel.facts();
        Self {
            entry: entry.to_owned(),
            target: device.architecture().to_owned(),
            registers: facts.registers,
            local_bytes: facts.local_bytes,
            shared_bytes: facts.shared_bytes,
            constant_bytes: facts.constant_bytes,
            block_threads: facts.best_block_threads,
            image: kernel.module().image().into(),
        }
    }

    pub(super) fn of_assembled(
        image: Arc<[u8]>,
        kernel: Resources,
        target: &str,
        block: Option<[u32; 3]>,
    ) -> Self {
        let Resources { entry, registers, local_bytes, shared_bytes, constant_bytes } = kernel;
        let block_threads =
            block.map_or(USUAL_BLOCK_THREADS, |block| block.into_iter().fold(1, u32::saturating_mul));
        Self {
            entry,
            target: target.to_owned(),
            registers,
            local_bytes,
            shared_bytes,
            constant_bytes,
            block_threads,
            image,
        }
    }

    /// How full the kernel keeps a multiprocessor, in blocks of this size, and what limits that.
    pub fn occupancy(&self, block_threads: u32, dynamic_shared_bytes: u32) -> Result<Occupancy> {
        let shared_bytes = u64::from(self.shared_bytes) + u64::from(dynamic_shared_bytes);
        toolkit::occupancy(&self.target, self.registers, block_threads, shared_bytes).map_err(Error::backend)
    }

    /// The machine instructions, with their source lines. This needs `nvdisasm`.
    pub fn sass(&self) -> Result<String> {
        Ok(self.listing()?.0)
    }

    /// The source lines that use local memory, heaviest first. This needs `nvdisasm`, unless there are none.
    pub fn local_accesses(&self) -> Result<Vec<LocalAccesses>> {
        if self.local_bytes == 0 { Ok(Vec::new()) } else { Ok(self.listing()?.local_accesses()) }
    }

    fn listing(&self) -> Result<toolkit::Listing> {
        let cubin = toolkit::unpack(&self.image, &self.target).and_then(|part| match part {
            RunnableCode::Cubin(cubin) => Ok(cubin),
            RunnableCode::Ptx(ptx) => Ok(toolkit::assemble(&ptx, &self.target)?.0),
        });
        cubin.and_then(|cubin| toolkit::disassemble(&cubin, &self.entry)).map_err(Error::backend)
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel `{}` for {}", self.entry, self.target)?;
        writeln!(f, "  registers  {} a thread", self.registers)?;
        writeln!(f, "  local      {} bytes a thread", self.local_bytes)?;
        writeln!(f, "  shared     {} bytes a block", self.shared_bytes)?;
        writeln!(f, "  constant   {} bytes", self.constant_bytes)?;
        writeln!(f, "  block      {} threads", self.block_threads)?;
        match self.occupancy(self.block_threads, 0) {
            Ok(occupancy) => write!(f, "  occupancy  {occupancy}"),
            Err(error) => write!(f, "  occupancy  unknown: {error}"),
        }
    }
}

impl fmt::Debug for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
