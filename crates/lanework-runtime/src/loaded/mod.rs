//! Code that is loaded on a device, and what is known of it.

mod effects;
mod narrow;

use std::panic::Location;
use std::sync::Arc;

use lanework_backend::{
    self as backend, Address, DeviceInfo, Fault, FaultRecord, Frame, KernelFacts, Parameter, ParameterLayout,
};
use lanework_ir::Module;

pub(crate) use self::effects::Fill;
use self::effects::{Effect, effects};
pub(crate) use self::narrow::Narrow;
use crate::process::{self, ParentOwned};

/// Code on a device. It does not hold the device, whose streams hold it.
pub(crate) struct LoadedKernel {
    pub name: String,
    pub code: ParentOwned<Arc<dyn backend::Kernel>>,
    pub facts: KernelFacts,
    pub block_size: Option<[u32; 3]>,
    pub formals: Vec<ExpectedArgument>,
    pub parameter_bytes: usize,
    pub prints: bool,
    /// If the code is right only for some launches.
    pub narrow: Option<Narrow>,
    origin: CodeOrigin,
    device: String,
}

/// An argument that a kernel expects.
pub(crate) struct ExpectedArgument {
    pub name: String,
    pub place: Parameter,
    pub element_size: usize,
    pub align: u64,
    pub effect: Effect,
}

enum CodeOrigin {
    Traced(Arc<Module>),
    Foreign { guard: Option<Explain> },
}

/// Turns a guard's record into a fault, given the launch's buffers in order.
pub(crate) type Explain = Box<dyn Fn(&FaultRecord, &[BufferRegion]) -> Fault + Send + Sync>;

/// The address of a buffer, and its bytes.
pub(crate) type BufferRegion = (Address, usize);

impl LoadedKernel {
    /// The code that a device has made of `module`.
    pub fn traced(
        module: &Arc<Module>,
        layout: &ParameterLayout,
        code: Arc<dyn backend::Kernel>,
        device: &DeviceInfo,
    ) -> Self {
        let (effects, prints) = effects(module);
        let formals =
            module.arguments.iter().zip(&layout.parameters).map(|(&memory, &place)| ExpectedArgument {
                name: module[memory].name.clone(),
                place,
                element_size: module[memory].element_size as usize,
                align: module[memory].align.max(1).into(),
                effect: effects[memory.index()].clone(),
            });
        Self {
            formals: formals.collect(),
            parameter_bytes: layout.size(),
            prints,
            origin: CodeOrigin::Traced(module.clone()),
            ..Self::foreign(&module.entry().name, code, module.block_size, None, device)
        }
    }

    /// Code that has no module. With a `guard`, its parameters end with a `LaunchContext`.
    pub fn foreign(
        name: &str,
        code: Arc<dyn backend::Kernel>,
        block_size: Option<[u32; 3]>,
        guard: Option<Explain>,
        device: &DeviceInfo,
    ) -> Self {
        Self {
            name: name.to_owned(),
            facts: code.facts().clone(),
            code: ParentOwned::new(code),
            block_size,
            formals: Vec::new(),
            parameter_bytes: 0,
            prints: false,
            narrow: None,
            origin: CodeOrigin::Foreign { guard },
            device: device.to_string(),
        }
    }

    pub fn module(&self) -> Option<&Arc<Module>> {
        match &self.origin {
            CodeOrigin::Traced(module) => Some(module),
            CodeOrigin::Foreign { .. } => None,
        }
    }

    /// Whether its parameters end with a `LaunchContext`.
    #[inline]
    pub fn has_context(&self) -> bool {
        !matches!(self.origin, CodeOrigin::Foreign { guard: None })
    }

    /// The whole report of a fault in a launch that was made at `site`.
    #[cold]
    pub fn explain(
        &self,
        record: &FaultRecord,
        buffers: impl Iterator<Item = BufferRegion>,
        site: &Location<'_>,
    ) -> Fault {
        let mut fault = match &self.origin {
            CodeOrigin::Traced(module) => record.explain(module),
            CodeOrigin::Foreign { guard } => {
                let guard = guard.as_ref().expect("only a guarded kernel is told where its record is");
                guard(record, &buffers.collect::<Vec<_>>())
            }
        };
        fault.launch = Some(Frame::new("", site.file(), site.line(), site.column()));
        (fault.device, fault.host) = (self.device.clone(), process::host_name());
        fault
    }
}
