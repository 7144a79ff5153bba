//! The reverse mode of a kernel.

use lanework_derivative::reverse_kernel;
use lanework_ir::{Memory, Module, Space};

use super::arguments::write;
use super::call::launch;
use super::{Argument, Arguments, Call, Kernel};
use crate::memory::Writable;
use crate::shape::Shape;
use crate::stream::Queue;
use crate::{DeviceValue, Error, Result};

/// A call whose kernel runs backwards, as [`Call::reverse`] gives it.
#[must_use = "a call does nothing until it is launched"]
pub struct Reverse<'a, A> {
    call: Call<A>,
    /// The name of each argument that has cotangents, and the size of one.
    traced: Vec<(String, usize)>,
    buffers: Vec<Argument<'a>>,
}

impl<A: Arguments> Call<A> {
    /// The call that carries cotangents from what this one writes to what it reads. Give it the buffers for those.
    /// It changes none of the kernel's own arguments.
    pub fn reverse<'a>(self) -> Reverse<'a, A> {
        Reverse { call: self, traced: Vec::new(), buffers: Vec::new() }
    }
}

impl<'a, A: Arguments> Reverse<'a, A> {
    /// Gives the argument of this name a buffer with a cotangent for each of its elements, or with one for a value.
    ///
    /// Where the kernel reads, the launch adds to it. Where the kernel overwrites, it takes from it and leaves zero.
    pub fn cotangents<T: DeviceValue>(mut self, argument: &str, buffer: &'a mut impl Writable<T>) -> Self {
        self.traced.push((argument.into(), T::SIZE));
        self.buffers.push(write(buffer));
        self
    }

    /// Queues it, with the shape of the kernel's own launch.
    ///
    /// # Errors
    /// Those of [`Call::launch`]; or the kernel cannot be differentiated, and the error has the line and the reason.
    #[track_caller]
    pub fn launch(self, queue: &impl Queue, shape: impl Into<Shape>) -> Result<()> {
        let kernel = self.call.kernel().derived(&self.traced, |module| reversed(module, &self.traced))?;
        let loaded = kernel.loaded(queue.device())?;
        launch(&loaded, queue, shape.into(), &(self.call.arguments, self.buffers))
    }
}

/// The kernel of [`Call::reverse`], from the module as it was traced.
fn reversed(mut module: Module, traced: &[(String, usize)]) -> Result<Kernel> {
    let (kernel, mut memories) = (module.entry().name.clone(), Vec::new());
    for (name, size) in traced {
        let Some(&memory) = module.arguments.iter().find(|&&memory| module[memory].name == *name) else {
            return Err(Error::invalid(format!("kernel `{kernel}` has no argument `{name}`")));
        };
        let own = module[memory].element_size as usize;
        if memories.iter().any(|&(other, _)| other == memory) {
            return Err(Error::invalid(format!("`{name}` was given cotangents twice")));
        } else if own != *size {
            return Err(Error::invalid(format!(
                "`{name}` has elements of {own} bytes, but its cotangents of {size}"
            )));
        }
        let (name, space) = (format!("the cotangents of {name}"), Space::Buffer { writable: true });
        let cotangents = module.add_memory(Memory { name, space, ..module[memory].clone() });
        module.arguments.push(cotangents);
        memories.push((memory, cotangents));
    }
    let reversed =
        reverse_kernel(module, &memories).map_err(|it| lanework_stage::Error::Trace(it.to_string()))?;
    Ok(Kernel::from_module(reversed, false))
}
