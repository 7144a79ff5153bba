//! From the IR to a shader. Nothing here needs a device.
//!
//! [`ShaderProgram::new`] does all that is the same for every launch. A shader fixes its block size and its shared
//! memory, so [`ShaderProgram::translate`] runs once for each [`BlockShape`].

mod arithmetic;
mod atomic;
mod code;
mod control;
mod convert;
mod flow;
mod interface;
mod memory;
pub mod metal;
mod prepare;
mod report;
mod rounding;
pub mod spirv;
mod target;
mod vector;
mod warp;
mod writer;

use std::error::Error as StdError;
use std::sync::Arc;

use lanework_backend::{Error, Result};
use lanework_ir::Module;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

pub use interface::{Binding, Header, Interface, WordSource};
pub use report::{RECORD_BYTES, read_record};
pub use target::{Abilities, Floats, ShaderLanguage};

/// The name of every shader's entry point.
pub const ENTRY: &str = "lanework_kernel";

/// What a shader must know of its launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockShape {
    pub block: [u32; 3],
    /// The most dynamic shared memory that a launch may ask for.
    pub shared_bytes: u32,
}

/// A kernel that is known to suit its target.
pub struct ShaderProgram {
    module: Arc<Module>,
    pub target: Abilities,
    pub interface: Interface,
}

/// A valid module of naga's.
pub struct Shader {
    pub module: naga::Module,
    info: ModuleInfo,
}

impl ShaderProgram {
    pub fn new(module: &Arc<Module>, target: &Abilities) -> Result<Self> {
        let module = prepare::prepare(module, target)?;
        let interface = Interface::of(&module, target)?;
        Ok(Self { module, target: *target, interface })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// naga recurses into nested statements, so this needs a large stack.
    pub fn translate(&self, variant: BlockShape) -> Result<Shader> {
        let module = writer::write(self, variant);
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        Ok(Shader { info: info.map_err(|error| rejected(&error))?, module })
    }
}

fn rejected(error: &(dyn StdError + 'static)) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(error), |&e| e.source()).map(|e| e.to_string()).collect();
    Error::Compile(format!("naga refused the shader, which is a bug in Lanework: {}", causes.join(": ")))
}
