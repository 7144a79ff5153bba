//! A kernel, for any device.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use lanework_ir::Module;

use super::CompiledKernel;
use super::code::KernelCode;
use crate::device::{Device, Resident, metal_source};
use crate::loaded::LoadedKernel;
use crate::lock::Lock;
use crate::{Error, Result};
use crate::{process, profile};

/// A kernel, as `name::kernel()` gives it. It is traced once, and compiled once for each device, by whichever
/// thread needs it first. Clones are the same kernel.
#[derive(Clone)]
pub struct Kernel(Arc<KernelState>);

type Cotangents = Vec<(String, usize)>;

struct KernelState {
    /// What is still to be done to get the code.
    source: Lock<KernelSource>,
    code: OnceLock<Result<Arc<KernelCode>>>,
    unchecked: OnceLock<Kernel>,
    /// Its reverse modes, by the arguments that have cotangents.
    derived: Lock<Vec<(Cotangents, Kernel)>>,
    /// Held throughout a compile, so that threads which race compile once.
    compiling: Lock<()>,
    loaded: Lock<Vec<(u64, Arc<LoadedKernel>)>>,
    /// The first entry whose device never closes, so that most launches find it with no lock and no count.
    lasting: OnceLock<(u64, Arc<LoadedKernel>)>,
}

enum KernelSource {
    Trace(fn() -> Result<Module>),
    Unoptimised(Module),
    Unlowered(Module),
    Optimised(Module),
    WithoutChecks(Arc<KernelCode>),
}

impl Kernel {
    fn new(source: KernelSource) -> Self {
        let (code, unchecked, derived, compiling, loaded, lasting) = Default::default();
        Self(Arc::new(KernelState {
            source: Lock::new(source),
            code,
            unchecked,
            derived,
            compiling,
            loaded,
            lasting,
        }))
    }

    pub(super) fn lazy(trace: fn() -> Result<Module>) -> Self {
        Self::new(KernelSource::Trace(trace))
    }

    /// A kernel from a valid module, whose checks guard all its accesses.
    #[doc(hidden)]
    pub fn from_module(module: Module, optimised: bool) -> Self {
        Self::new(if optimised { KernelSource::Optimised(module) } else { KernelSource::Unoptimised(module) })
    }

    /// As [`from_module`](Self::from_module), for one that is optimised as far as [`KernelCode::unlowered`].
    pub(super) fn from_unlowered(module: Module) -> Self {
        Self::new(KernelSource::Unlowered(module))
    }

    /// The optimised module.
    #[doc(hidden)]
    pub fn module(&self) -> Result<&Arc<Module>> {
        Ok(&self.code()?.general)
    }

    pub(crate) fn code(&self) -> Result<&Arc<KernelCode>> {
        process::refuse_if_forked()?;
        if self.0.code.get().is_none() {
            process::on_threads(1, || self.0.code().is_ok());
        }
        self.0.code()
    }

    /// The name of its function. This traces it, if nothing has yet.
    pub fn name(&self) -> Result<&str> {
        Ok(&self.module()?.entry().name)
    }

    /// The source that Apple's GPUs compile, with any `f64` emulated. It needs no device. The text is for people,
    /// and may change.
    ///
    /// # Errors
    /// The kernel needs what those GPUs lack; or this is not macOS, and the feature `wgpu` is off.
    pub fn metal(&self) -> Result<String> {
        let code = self.code()?;
        metal_source(&code.portable_for("metal").as_ref().unwrap_or(code).general).map_err(Error::backend)
    }

    /// Compiles it for `device` and loads it there, if no launch has yet.
    pub fn compile(&self, device: &Device) -> Result<CompiledKernel> {
        Ok(CompiledKernel::new(self.loaded(device)?.into_owned(), device))
    }

    /// The same kernel with no checks.
    ///
    /// # Safety
    /// No launch of the result may index out of bounds, divide an integer by zero, overflow a division or fail
    /// an `assert!`.
    pub unsafe fn unchecked(&self) -> Result<&Kernel> {
        let code = self.code()?;
        Ok(self.0.unchecked.get_or_init(|| Self::new(KernelSource::WithoutChecks(code.clone()))))
    }

    /// A kernel that is made once for each key, from the module as it was traced.
    pub(super) fn derived(
        &self,
        key: &[(String, usize)],
        make: impl Fn(Module) -> Result<Self> + Sync,
    ) -> Result<Self> {
        process::refuse_if_forked()?;
        let mut derived = self.0.derived.lock();
        if let Some((_, known)) = derived.iter().find(|(own, _)| own == key) {
            return Ok(known.clone());
        }
        let KernelSource::Trace(trace) = *self.0.source.lock() else {
            return Err(Error::invalid("only a kernel with its checks and its source can be differentiated"));
        };
        let kernel = process::on_threads(1, || trace().and_then(&make)).swap_remove(0)?;
        derived.push((key.to_vec(), kernel.clone()));
        Ok(kernel)
    }

    #[inline]
    pub(super) fn loaded(&self, device: &Device) -> Result<Cow<'_, Arc<LoadedKernel>>> {
        device.usable()?;
        if let Some((id, loaded)) = self.0.lasting.get()
            && *id == device.id()
        {
            return Ok(Cow::Borrowed(loaded));
        }
        let compile = || process::on_threads(1, || self.compile_once(device)).swap_remove(0);
        self.0.find(device).map_or_else(compile, Ok).map(Cow::Owned)
    }

    #[cold]
    fn compile_once(&self, device: &Device) -> Result<Arc<LoadedKernel>> {
        let _compiling = self.0.compiling.lock();
        if let Some(loaded) = self.0.find(device) {
            return Ok(loaded);
        }
        let loaded = Arc::new(LoadedKernel::compile(self.0.code()?, device)?);
        self.0.loaded.lock().push((device.id(), loaded.clone()));
        if device.stays_open() {
            self.0.lasting.get_or_init(|| (device.id(), loaded.clone()));
        }
        device.host(Arc::<KernelState>::downgrade(&self.0));
        Ok(loaded)
    }
}

/// Compiles kernels in parallel, and gives them in order. `finished` hears how many are done.
pub fn compile_all(
    device: &Device,
    kernels: &[Kernel],
    finished: impl Fn(usize) + Sync,
) -> Result<Vec<CompiledKernel>> {
    device.usable()?;
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut mine = std::iter::from_fn(|| kernels.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.try_for_each(|kernel| {
            kernel.compile_once(device).map(|_| finished(done.fetch_add(1, Ordering::Relaxed) + 1))
        })
        .inspect_err(|_| next.store(kernels.len(), Ordering::Relaxed))
    };
    process::on_threads(process::cores().min(kernels.len()), work).into_iter().collect::<Result<()>>()?;
    kernels.iter().map(|kernel| kernel.compile(device)).collect()
}

impl KernelState {
    #[inline]
    fn find(&self, device: &Device) -> Option<Arc<LoadedKernel>> {
        self.loaded.lock().iter().find(|(id, _)| *id == device.id()).map(|(_, loaded)| loaded.clone())
    }

    fn code(&self) -> Result<&Arc<KernelCode>> {
        self.code.get_or_init(|| self.source.lock().finish().map(Arc::new)).as_ref().map_err(Clone::clone)
    }
}

impl Resident for KernelState {
    fn unload(&self, device: u64) {
        self.loaded.lock().retain(|(id, _)| *id != device);
    }
}

impl KernelSource {
    fn finish(&mut self) -> Result<KernelCode> {
        let (module, optimise): (_, fn(Module) -> KernelCode) = match self {
            Self::Trace(trace) => (profile::stage("trace", "", trace)?, KernelCode::of_traced),
            Self::Unoptimised(module) => (std::mem::take(module), KernelCode::of_traced),
            Self::Unlowered(module) => (std::mem::take(module), KernelCode::of_unlowered),
            Self::Optimised(module) => return Ok(KernelCode::of_lowered(std::mem::take(module))),
            Self::WithoutChecks(checked) => return Ok(checked.without_checks()),
        };
        let name = module.entry().name.clone();
        Ok(profile::stage("optimise", &name, || optimise(module)))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.code.get() {
            Some(Ok(code)) => write!(f, "Kernel({})", code.general.entry().name),
            _ => f.write_str("Kernel(..)"),
        }
    }
}
