//! Graphs, built node by node. Capturing a stream instead would forbid other threads ordinary calls meanwhile.

use std::sync::{Arc, Mutex, PoisonError};

use lanework_backend::{Address, Command, Error, Launch, NativeGraph, Result};

use crate::context::{Context, call_in};
use crate::driver::sys::{self, CopyNode, CopySide, Handle, MemsetNode};
use crate::{CudaKernel, own};

pub(crate) struct CudaGraph {
    context: Arc<Context>,
    /// Kept because its nodes name those of the executable.
    graph: Handle,
    nodes: Vec<Handle>,
    /// The driver does not lock a graph.
    executable: Mutex<Handle>,
}

impl CudaGraph {
    pub fn create(context: &Arc<Context>, commands: &[Command<'_>]) -> Result<Self> {
        let (mut graph, mut executable) = (Handle::default(), Handle::default());
        // SAFETY: the pointer is to a local.
        unsafe { call_in!(context, cuGraphCreate(&mut graph, 0)) }?;
        let mut this =
            Self { context: context.clone(), graph, nodes: Vec::new(), executable: Mutex::default() };
        for command in commands {
            let node = this.append(command)?;
            this.nodes.push(node);
        }
        // SAFETY: the graph is alive, and the pointer is to a local.
        unsafe { call_in!(context, cuGraphInstantiateWithFlags(&mut executable, graph, 0)) }?;
        this.executable = Mutex::new(executable);
        Ok(this)
    }

    /// Adds a node that runs after the last.
    fn append(&self, command: &Command<'_>) -> Result<Handle> {
        let (context, graph, mut node) = (&self.context, self.graph, Handle::default());
        let (after, count) = self.nodes.last().map_or((std::ptr::null(), 0), |last| (&raw const *last, 1));
        // SAFETY: every pointer is to a local or to `self`, and nothing runs yet.
        unsafe {
            match *command {
                Command::Launch(ref launch) => own::<CudaKernel>(launch.kernel)?
                    .with_node(launch, |kernel| {
                        call_in!(context, cuGraphAddKernelNode(&mut node, graph, after, count, kernel))
                    }),
                Command::Copy { to, from, bytes } => {
                    let copy =
                        CopyNode { from: side(from, bytes), to: side(to, bytes), extent: [bytes, 1, 1] };
                    call_in!(
                        context,
                        cuGraphAddMemcpyNode(&mut node, graph, after, count, &copy, context.handle)
                    )
                }
                Command::Zero { to, bytes } => {
                    let zero =
                        MemsetNode { to, pitch: 0, value: 0, element_size: 1, width: bytes, height: 1 };
                    call_in!(
                        context,
                        cuGraphAddMemsetNode(&mut node, graph, after, count, &zero, context.handle)
                    )
                }
            }
        }?;
        Ok(node)
    }

    /// # Safety
    /// As for [`lanework_backend::Stream::replay`].
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        let executable = self.executable.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller's promise.
        unsafe { call_in!(self.context, cuGraphLaunch(*executable, stream)) }
    }
}

fn side(device: Address, bytes: usize) -> CopySide {
    CopySide { memory_type: sys::MEMORYTYPE_DEVICE, device, pitch: bytes, height: 1, ..CopySide::default() }
}

impl NativeGraph for CudaGraph {
    fn update(&mut self, index: usize, launch: &Launch<'_>) -> Result<()> {
        let node =
            *self.nodes.get(index).ok_or_else(|| Error::Invalid(format!("the graph has no step {index}")))?;
        let executable = *self.executable.get_mut().unwrap_or_else(PoisonError::into_inner);
        own::<CudaKernel>(launch.kernel)?.with_node(launch, |kernel| {
            // SAFETY: the node is this graph's, and the pointers last for the call.
            unsafe { call_in!(self.context, cuGraphExecKernelNodeSetParams(executable, node, kernel)) }
        })
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        let functions = &self.context.driver.functions;
        let executable = *self.executable.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: both are ours, and the driver lets queued replays finish.
        unsafe {
            if !executable.0.is_null() {
                self.context.release(functions.cuGraphExecDestroy, executable);
            }
            self.context.release(functions.cuGraphDestroy, self.graph);
        }
    }
}
