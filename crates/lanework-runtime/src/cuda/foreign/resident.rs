//! What a module has loaded on each device.

use std::sync::{Arc, Weak};

use lanework_backend as backend;
use lanework_cuda::{CudaModule, toolkit};

use super::arguments::{Argument, EntrySignature};
use super::code::{ForeignCode, ModuleCode};
use super::guard;
use crate::cuda::backend;
use crate::device::Resident;
use crate::loaded::{Explain, LoadedKernel};
use crate::process::ParentOwned;
use crate::profile::stage;
use crate::{CompiledKernel, Device, Error, ErrorKind, Result};
use crate::{DiskCache, Lock};

/// It does not hold the devices: one that closes takes its code out.
#[derive(Default)]
pub(super) struct Residence {
    /// Held throughout a load, so that threads which race load once.
    loading: Lock<()>,
    modules: Lock<Vec<Image>>,
    kernels: Lock<Vec<Ready>>,
}

/// Unguarded code on a device. Its entries share its variables.
struct Image {
    device: u64,
    code: Arc<ForeignCode>,
    module: ParentOwned<Arc<CudaModule>>,
}

struct Ready {
    device: u64,
    entry: String,
    /// If guarding was asked for, the positions of the arguments that are buffers.
    guards: Option<Vec<usize>>,
    loaded: Arc<LoadedKernel>,
    signature: Arc<EntrySignature>,
}

fn buffer_positions(arguments: &[Argument<'_>]) -> impl Iterator<Item = usize> + Clone {
    arguments.iter().enumerate().filter_map(|(position, argument)| argument.buffer().map(|_| position))
}

impl Resident for Residence {
    fn unload(&self, device: u64) {
        self.kernels.lock().retain(|ready| ready.device != device);
        self.modules.lock().retain(|image| image.device != device);
    }
}

impl Residence {
    /// An entry on a device, loaded now if this is its first use. Given arguments, it is guarded for them.
    pub fn kernel(
        self: &Arc<Self>,
        library: &ModuleCode,
        device: &Device,
        entry: &str,
        guarded_for: Option<&[Argument<'_>]>,
    ) -> Result<(CompiledKernel, Arc<EntrySignature>)> {
        backend(device)?;
        let find = || {
            let kernels = self.kernels.lock();
            let ready = kernels
                .iter()
                .filter(|ready| ready.device == device.id() && ready.entry == entry)
                .find(|ready| match (&ready.guards, guarded_for) {
                    (Some(positions), Some(arguments)) => {
                        buffer_positions(arguments).eq(positions.iter().copied())
                    }
                    (guards, arguments) => guards.is_none() && arguments.is_none(),
                })?;
            Some((CompiledKernel::new(ready.loaded.clone(), device), ready.signature.clone()))
        };
        if let Some(found) = find() {
            return Ok(found);
        }
        let _loading = self.loading.lock();
        if let Some(found) = find() {
            return Ok(found);
        }
        let loader = Loader { residence: self, library, device };
        let (loaded, signature) = stage("compile", entry, || loader.entry(entry, guarded_for))?;
        let (loaded, signature) = (Arc::new(loaded), Arc::new(signature));
        device.host(Arc::downgrade(self) as Weak<dyn Resident>);
        self.kernels.lock().push(Ready {
            device: device.id(),
            entry: entry.to_owned(),
            guards: guarded_for.map(|arguments| buffer_positions(arguments).collect()),
            loaded: loaded.clone(),
            signature: signature.clone(),
        });
        Ok((CompiledKernel::new(loaded, device), signature))
    }

    /// The names of the entries. Those of machine code depend on the device.
    pub fn entries(self: &Arc<Self>, library: &ModuleCode, device: &Device) -> Result<Vec<String>> {
        if let ForeignCode::Ptx { program, .. } = &*library.code {
            return Ok(program.entries.iter().map(|entry| entry.name.clone()).collect());
        }
        backend(device)?;
        let (_loading, loader) = (self.loading.lock(), Loader { residence: self, library, device });
        loader.image(&library.code)?.entries().map_err(|error| loader.explain(error))
    }
}

struct Loader<'a> {
    residence: &'a Arc<Residence>,
    library: &'a ModuleCode,
    device: &'a Device,
}

impl Loader<'_> {
    fn explain(&self, error: backend::Error) -> Error {
        self.library.blame(self.device.explain(error))
    }

    fn entry(
        &self,
        entry: &str,
        guarded_for: Option<&[Argument<'_>]>,
    ) -> Result<(LoadedKernel, EntrySignature)> {
        let (code, symbol) = self.library.find(entry)?;
        let (ForeignCode::Ptx { text, program }, Some(declared)) = (&*code, code.entry(&symbol)) else {
            if guarded_for.is_some() {
                guard::warn(&format!("`{entry}` is not guarded: {}", guard::needs_ptx(&self.library.name)));
            }
            return self.machine_entry(&code, entry);
        };
        self.check_target(&program.target)?;
        let mut signature = EntrySignature::of_ptx(declared);
        let (module, guard) = match guarded_for {
            Some(arguments) => self
                .guarded(text, entry, &signature, arguments)
                .map(|(module, guard)| (module, Some(guard)))?,
            None => (self.image(&code)?, None),
        };
        if declared.parameters.iter().any(|parameter| parameter.align > 16) {
            signature.relocate(module.parameters(&symbol).map_err(|error| self.explain(error))?);
        }
        let size = match guarded_for {
            Some(arguments) => guard::block_size(signature.size(), buffer_positions(arguments).count()),
            None => signature.size(),
        };
        let kernel =
            module.kernel(&symbol, size).and_then(|kernel| kernel.settle(0, declared.required_block));
        let kernel = Arc::new(kernel.map_err(|error| self.explain(error))?);
        Ok((
            LoadedKernel::foreign(entry, kernel, declared.required_block, guard, self.device.info()),
            signature,
        ))
    }

    /// PTX runs on later GPUs too, unless its target ends in `a`.
    fn check_target(&self, target: &str) -> Result<()> {
        let ours = self.device.architecture();
        let (Ok(needed), Ok(has)) = (toolkit::capability(target), toolkit::capability(ours)) else {
            return Ok(());
        };
        if needed == has || needed < has && !target.ends_with('a') {
            return Ok(());
        }
        let message = format!("it is for {target}, which {} cannot run; build it for {ours}", self.device);
        Err(self.library.blame(Error::new(ErrorKind::Compile, message)))
    }

    fn machine_entry(&self, code: &Arc<ForeignCode>, entry: &str) -> Result<(LoadedKernel, EntrySignature)> {
        let module = self.image(code)?;
        let present = module.entries().map_err(|error| self.explain(error))?;
        if !present.iter().any(|name| name == entry) {
            return Err(self.library.missing(entry, present.iter().map(String::as_str)));
        }
        let load = || {
            let signature = EntrySignature::of_machine_code(entry, module.parameters(entry)?);
            Ok((Arc::new(module.kernel(entry, signature.size())?.settle(0, None)?), signature))
        };
        let (kernel, signature) = load().map_err(|error| self.explain(error))?;
        Ok((LoadedKernel::foreign(entry, kernel, None, None, self.device.info()), signature))
    }

    fn guarded(
        &self,
        text: &str,
        entry: &str,
        signature: &EntrySignature,
        arguments: &[Argument<'_>],
    ) -> Result<(Arc<CudaModule>, Explain)> {
        signature.pack(self.device, arguments)?;
        let buffers: Vec<_> =
            buffer_positions(arguments).map(|position| signature.name_of(position)).collect();
        let guarded =
            lanework_ptx::guard::guard(text, &signature.symbol, buffers.len()).map_err(|error| {
                self.library
                    .blame(Error::new(ErrorKind::Unsupported, format!("cannot guard `{entry}`: {error}")))
            })?;
        let module = self.load_ptx(&guarded.text)?;
        let name = self.library.ptx_name();
        guard::name_the_unguarded(&name, &guarded);
        Ok((module, guard::explainer(name, entry.to_owned(), guarded.accesses, buffers)))
    }

    fn load_ptx(&self, text: &str) -> Result<Arc<CudaModule>> {
        let (gpu, cache) = (backend(self.device)?, DiskCache::from_environment());
        self.device.with_room(|| gpu.load_ptx(text, &cache)).map_err(|error| self.explain(error))
    }

    fn image(&self, code: &Arc<ForeignCode>) -> Result<Arc<CudaModule>> {
        let (device, modules) = (self.device.id(), &self.residence.modules);
        if let Some(image) =
            modules.lock().iter().find(|image| image.device == device && Arc::ptr_eq(&image.code, code))
        {
            return Ok(Arc::clone(&image.module));
        }
        let module = match &**code {
            ForeignCode::Ptx { text, .. } => self.load_ptx(text)?,
            ForeignCode::Machine(image) => {
                let gpu = backend(self.device)?;
                // SAFETY: `ModuleCode::from_bytes` checked that the image is whole.
                let load = || unsafe { gpu.load_image(image) };
                self.device.with_room(load).map_err(|error| self.explain(error))?
            }
        };
        self.device.host(Arc::downgrade(self.residence) as Weak<dyn Resident>);
        modules.lock().push(Image { device, code: code.clone(), module: ParentOwned::new(module.clone()) });
        Ok(module)
    }
}
