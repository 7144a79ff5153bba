//! A kernel that is loaded on one device.

use std::fmt;
use std::sync::Arc;

use lanework_backend::{self as backend, KernelFacts, ParameterLayout};
use lanework_ir::Module;

use crate::cache::DiskCache;
use crate::device::Device;
use crate::loaded::LoadedKernel;
use crate::text::Bytes;
use crate::{Error, ErrorKind, Result, profile};

/// A kernel that is compiled and loaded on one device.
#[derive(Clone)]
pub struct CompiledKernel {
    // The code is unloaded before its device can go.
    pub(crate) loaded: Arc<LoadedKernel>,
    device: Device,
}

impl LoadedKernel {
    /// `form` is `module`, or its narrow form.
    pub(super) fn compile_as(module: &Arc<Module>, form: &Arc<Module>, device: &Device) -> Result<Self> {
        let name = &module.entry().name;
        let layout = ParameterLayout::of(module);
        let (needed, limit) = (layout.size(), device.info().limits.parameter_bytes);
        if needed > limit as usize {
            let message = format!(
                "kernel `{name}` has {needed} bytes of arguments, and the limit on {device} is {limit}; pass large \
                 values in a buffer"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let cache = DiskCache::from_environment();
        let code =
            profile::stage("compile", name, || device.with_room(|| device.backend().compile(form, &cache)));
        let code = code.map_err(|error| match error {
            backend::Error::OutOfMemory => {
                device.out_of_memory(&device.0.pool, format_args!("cannot load kernel `{name}`"))
            }
            backend::Error::Lost(_) => device.explain(error),
            _ => Error::new(
                Error::backend(error.clone()).kind(),
                format!("kernel `{name}` on {device}: {error}"),
            ),
        })?;
        Ok(Self::traced(module, &layout, code, device.info()))
    }

    /// The user's error for a launch that the back end refused.
    #[cold]
    pub fn refusal(&self, error: backend::Error, device: &Device) -> Error {
        if error != backend::Error::OutOfMemory {
            return device.explain(error);
        }
        let (limits, each) = (&device.info().limits, u64::from(self.facts.local_bytes));
        let threads = u64::from(limits.multiprocessors) * u64::from(limits.multiprocessor_threads);
        let (name, total, each) = (&self.name, Bytes(each * threads), Bytes(each));
        device.out_of_memory(
            &device.0.pool,
            format_args!(
                "cannot launch kernel `{name}`, which needs {each} of local memory a thread; that is reserved for all \
                 {threads} threads that the device can hold, {total} in all, however small the launch"
            ),
        )
    }
}

impl CompiledKernel {
    pub(crate) fn new(loaded: Arc<LoadedKernel>, device: &Device) -> Self {
        Self { loaded, device: device.clone() }
    }

    /// The form that is right for every launch, for those that the run time does not see. It stays loaded while this is.
    pub(crate) fn general(&self) -> Result<Self> {
        Ok(Self::new(self.loaded.general(&self.device)?, &self.device))
    }

    /// How many blocks of so many threads the whole device holds at once.
    #[doc(hidden)]
    pub fn resident_blocks(&self, threads: u32) -> Result<u32> {
        let each = self.backend().resident_blocks(threads, 0).map_err(Error::backend)?;
        Ok((each * self.device.info().limits.multiprocessors).max(1))
    }

    pub(crate) fn backend(&self) -> &Arc<dyn backend::Kernel> {
        &self.loaded.code
    }

    #[doc(hidden)]
    pub fn facts(&self) -> &KernelFacts {
        &self.loaded.facts
    }

    /// The offset of an argument in its parameters, and the alignment that it needs.
    #[doc(hidden)]
    pub fn place_of(&self, argument: usize) -> (usize, u64) {
        let formal = &self.loaded.formals[argument];
        (formal.place.offset, formal.align)
    }

    #[doc(hidden)]
    #[inline]
    pub fn parameter_bytes(&self) -> usize {
        self.loaded.parameter_bytes
    }

    /// The name of its function.
    pub fn name(&self) -> &str {
        &self.loaded.name
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl fmt::Debug for CompiledKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.name(), self.device)
    }
}
