//! A kernel with its arguments.

use std::panic::Location;
use std::sync::Arc;

use super::arguments::Packer;
use super::{Argument, Arguments, CompiledKernel, Kernel, Pack};
use crate::allocation::Span;
use crate::device::Device;
use crate::loaded::LoadedKernel;
use crate::order::Mode;
use crate::shape::{Geometry, Prepared, Shape};
use crate::stream::Queue;
use crate::{Error, Result};

/// A kernel and its arguments, as `name::bind(..)` gives them.
#[must_use = "a call does nothing until it is launched"]
pub struct Call<A> {
    kernel: &'static Kernel,
    pub(super) arguments: A,
}

impl<A: Arguments> Call<A> {
    #[doc(hidden)]
    #[inline]
    pub fn new(kernel: &'static Kernel, arguments: A) -> Self {
        Self { kernel, arguments }
    }

    /// The kernel.
    pub fn kernel(&self) -> &'static Kernel {
        self.kernel
    }

    /// Queues the kernel, and compiles it first if this is its first launch on the device. A shape with no
    /// threads runs nothing.
    ///
    /// # Errors
    /// Only what can be known beforehand. A fault goes to whoever reads the results, and to this thread's next
    /// wait for the stream.
    #[inline]
    #[track_caller]
    pub fn launch(&self, queue: &impl Queue, shape: impl Into<Shape>) -> Result<()> {
        launch(&*self.kernel.loaded(queue.device())?, queue, shape.into(), &self.arguments)
    }

    /// The same call with no checks.
    ///
    /// # Safety
    /// As for [`Kernel::unchecked`].
    pub unsafe fn unchecked(self) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { kernel: unsafe { self.kernel.unchecked() }?, ..self })
    }

    #[track_caller]
    pub(crate) fn pack(&self, device: &Device, shape: Shape) -> Result<Pack> {
        self.kernel.compile(device)?.pack(shape, &self.arguments)
    }
}

#[inline]
#[track_caller]
pub(super) fn launch(
    kernel: &Arc<LoadedKernel>,
    queue: &impl Queue,
    shape: Shape,
    arguments: &(impl Arguments + ?Sized),
) -> Result<()> {
    let geometry = Geometry::new(shape, kernel, queue.device())?;
    let mut packer = Packer::new(kernel, queue.device(), shape.extent);
    packer.fill(arguments)?;
    let general = geometry.fallback(shape, kernel, &packer.parameters, queue.device())?;
    let (kernel, geometry) =
        general.as_ref().map_or((kernel, geometry), |(kernel, geometry)| (kernel, *geometry));
    let launch = Prepared { kernel, geometry, parameters: &mut packer.parameters, site: Location::caller() };
    queue.target().0.launch(launch, &packer.buffers, &|types| arguments.types(types))
}

impl CompiledKernel {
    fn runs_on(&self, queue: &impl Queue) -> Result<()> {
        if queue.device() == self.device() {
            return self.device().usable();
        }
        Err(Error::invalid(format!("kernel {self:?} cannot be launched on {}", queue.device())))
    }

    /// All that a launch outside the run time needs. It waits for the work that conflicts with the buffers.
    #[track_caller]
    pub(crate) fn pack(&self, shape: Shape, arguments: &(impl Arguments + ?Sized)) -> Result<Pack> {
        let (kernel, device) = (self.general()?, self.device());
        let geometry = Geometry::new(shape, &kernel.loaded, device)?;
        let mut packer = Packer::new(&kernel.loaded, device, shape.extent);
        packer.fill(arguments)?;
        Pack::new(kernel.clone(), geometry, &packer.parameters, &packer.buffers)
    }

    /// Launches with arguments that are known only at run time. Their number, kinds, sizes, alignment, devices
    /// and overlap are checked. A buffer's length is its bytes over the size of the kernel's element.
    #[doc(hidden)]
    #[track_caller]
    pub fn launch_with(
        &self,
        queue: &impl Queue,
        shape: impl Into<Shape>,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        self.runs_on(queue)?;
        launch(&self.loaded, queue, shape.into(), arguments)
    }

    /// Launches foreign code. If it is guarded, the run time fills in the `LaunchContext` that ends `parameters`.
    ///
    /// # Safety
    /// `parameters` are what the code expects, and it uses no memory but `buffers`, each as its mode says.
    #[track_caller]
    #[doc(hidden)]
    pub unsafe fn launch_packed(
        &self,
        queue: &impl Queue,
        shape: Shape,
        parameters: &mut [u8],
        buffers: &[(Span<'_>, Mode)],
    ) -> Result<()> {
        self.runs_on(queue)?;
        for (index, (span, _)) in buffers.iter().enumerate() {
            self.device().owns(*span, || format!("buffer {index} of kernel `{}`", self.name()))?;
        }
        let geometry = Geometry::new(shape, &self.loaded, self.device())?;
        let general = geometry.fallback(shape, &self.loaded, parameters, self.device())?;
        let (kernel, geometry) =
            general.as_ref().map_or((&self.loaded, geometry), |(kernel, geometry)| (kernel, *geometry));
        let launch = Prepared { kernel, geometry, parameters, site: Location::caller() };
        queue.target().0.launch(launch, buffers, &|_| {})
    }
}
