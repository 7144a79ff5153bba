//! Chooses the form of a kernel that runs a launch.
//!
//! A CUDA device first gets narrow code for an ordinary launch. One that fails its premises gets a second form, made
//! for it; one that fails those too, a third, which keeps all its checks; and any other runs the general code.

use std::sync::Arc;

use lanework_backend::DeviceKind;
use lanework_ir::Module;
use lanework_opt::{LaunchFact, Premises};

use super::code::{KernelCode, narrowed};
use crate::device::Device;
use crate::loaded::{LoadedKernel, Narrow};
use crate::lock::Lock;
use crate::shape::{Geometry, Shape};
use crate::{Result, process};

/// The turn of the last narrow form.
const LAST_TURN: u32 = 2;

impl LoadedKernel {
    pub(super) fn compile(code: &KernelCode, device: &Device) -> Result<Self> {
        let portable = code.portable_for(device.architecture());
        let code = portable.as_ref().unwrap_or(code);
        match code.unlowered.as_ref().filter(|_| device.info().kind == DeviceKind::Cuda) {
            Some(unlowered) => {
                let form = narrowed(unlowered, &LaunchFact::in_usual_launch, true);
                Self::compile_narrow(&code.general, unlowered, form, 0, device)
            }
            None => Self::compile_as(&code.general, &code.general, device),
        }
    }

    fn compile_narrow(
        general: &Arc<Module>,
        unlowered: &Arc<Module>,
        (form, premises): (Module, Premises),
        turn: u32,
        device: &Device,
    ) -> Result<Self> {
        let mut loaded = Self::compile_as(general, &form.into(), device)?;
        loaded.narrow = Some(Narrow::new(premises, unlowered.clone(), turn));
        Ok(loaded)
    }

    /// The code that is right for every launch: itself, or else what it is a narrow form of.
    #[cold]
    pub fn general(self: &Arc<Self>, device: &Device) -> Result<Arc<Self>> {
        let (Some(narrow), Some(module)) = (&self.narrow, self.module()) else { return Ok(self.clone()) };
        compiled_once(&narrow.general, device, || Self::compile_as(module, module, device))
    }

    /// The form to try after this one. If there is none yet, it is made for the launch that has these facts.
    fn next(
        self: &Arc<Self>,
        facts: impl Fn(LaunchFact) -> i128 + Sync,
        device: &Device,
    ) -> Result<Arc<Self>> {
        match (&self.narrow, self.module()) {
            (Some(Narrow { unlowered, turn, next, .. }), Some(general)) if *turn < LAST_TURN => {
                compiled_once(next, device, || {
                    let form = narrowed(unlowered, &facts, turn + 1 < LAST_TURN);
                    Self::compile_narrow(general, unlowered, form, turn + 1, device)
                })
            }
            _ => self.general(device),
        }
    }
}

fn compiled_once(
    cell: &Lock<Option<Arc<LoadedKernel>>>,
    device: &Device,
    compile: impl Fn() -> Result<LoadedKernel> + Sync,
) -> Result<Arc<LoadedKernel>> {
    device.usable()?;
    let mut cell = cell.lock();
    if let Some(loaded) = &*cell {
        return Ok(loaded.clone());
    }
    Ok(cell.insert(Arc::new(process::on_threads(1, compile).swap_remove(0)?)).clone())
}

impl Geometry {
    /// The form that runs this launch, and the geometry that `shape` has for it, if `kernel` itself cannot.
    #[inline]
    pub(crate) fn fallback(
        &self,
        shape: Shape,
        kernel: &Arc<LoadedKernel>,
        parameters: &[u8],
        device: &Device,
    ) -> Result<Option<(Arc<LoadedKernel>, Self)>> {
        let mut other: Option<(Arc<LoadedKernel>, Self)> = None;
        loop {
            let (form, Self { extent, grid, block, .. }) =
                other.as_ref().map_or((kernel, *self), |(form, it)| (form, *it));
            let sizes = (extent, [grid, block]);
            if self.is_empty() || form.admits(sizes, parameters) {
                return Ok(other);
            }
            let next = form.next(|fact| form.fact(fact, sizes, parameters), device)?;
            let geometry = Self::new(shape, &next, device)?;
            other = Some((next, geometry));
        }
    }
}
