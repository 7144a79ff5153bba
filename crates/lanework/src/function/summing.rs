//! Totals of a function that one thread runs in one kernel, by a kernel that stores none of its results.

use std::ops::Range;
use std::sync::Arc;

use lanework_ir::{Constant, MemoryId, Module, Op};
use lanework_plan::{PointFunction, Target, Total, summing_kernel};

use super::lanes::{BLOCK_THREADS, SumLanes};
use super::parts::CallParts;
use super::signature::sealed::CallInput;
use crate::runtime::Argument;
use crate::strided::KernelCache;
use crate::{CompiledKernel, Device, DeviceKind, Kernel, Result, Stream};

/// Fewer numbers are stored sooner than a kernel is compiled.
const LEAST_NUMBERS: usize = 1 << 20;
/// Lanes for all cores of a CPU. It is no power of two, so that a lane's points do not compete for a place in the cache.
const CPU_LANES: usize = 132 * BLOCK_THREADS;
/// Those that fill a GPU. Points with loops differ in their times, which more lanes even out.
const GPU_LANES: usize = 4 * CPU_LANES;
const UNEVEN_LANES: usize = 4 * GPU_LANES;
/// The bytes of all lanes' totals: at most, and for more lanes than fill the device.
const MOST_BYTES: usize = 1 << 30;
const MODEST_BYTES: usize = 32 << 20;
/// The points of a lane in one launch, where they lie in as many pages of memory, or a driver limits a launch's time.
const FEW_ROUNDS: usize = 32;

/// A function as it was traced, with the kernels that have been asked for.
pub(crate) struct Summing {
    function: Arc<PointFunction>,
    has_loop: bool,
    kernels: KernelCache<Total, CompiledKernel>,
}

impl Summing {
    pub fn new(function: &PointFunction) -> Self {
        let has_loop = function.module.ops().any(|op| matches!(op, Op::Loop(_)));
        Self { function: Arc::new(function.clone()), has_loop, kernels: KernelCache::new() }
    }

    fn width(&self) -> usize {
        self.function.module.entry().results.len()
    }

    fn lanes(&self, device: &Device) -> usize {
        let fitting = |bytes: usize| (bytes / (8 * self.width().max(1))).next_multiple_of(BLOCK_THREADS);
        let lanes = match device.kind() {
            DeviceKind::Cpu => CPU_LANES,
            _ if self.has_loop => fitting(MODEST_BYTES).clamp(GPU_LANES, UNEVEN_LANES),
            _ => GPU_LANES,
        };
        lanes.min(fitting(MOST_BYTES)).max(BLOCK_THREADS)
    }

    /// Whether a call has more numbers than are best stored. Each result would need a histogram of its own.
    pub fn suits(&self, device: &Device, total: Total, points: usize) -> bool {
        points.saturating_mul(self.width()) >= LEAST_NUMBERS
            && points > self.lanes(device)
            && (total != Total::Counts || self.function.outputs.len() == 1)
    }

    /// The kernel for dense inputs.
    pub fn kernel(&self, device: &Device, total: Total) -> Result<CompiledKernel> {
        self.kernels.get_or_build(total, |_| self.variant(device, total, |_, _| {}))
    }

    /// Compiles the kernel after `change` has seen it with the memories of its inputs.
    pub fn variant(
        &self,
        device: &Device,
        total: Total,
        change: impl FnOnce(&mut Module, &[MemoryId]),
    ) -> Result<CompiledKernel> {
        let (function, target, device) = (self.function.clone(), Target::of(device.info()), device.clone());
        let mut module = super::interruption::apart(move || Ok(summing_kernel(&function, total, &target)))?;
        let inputs = module.arguments[self.function.module.arguments.len()..].to_vec();
        change(&mut module, &inputs[..self.function.inputs.len()]);
        super::interruption::apart(move || Kernel::from_module(module, true).compile(&device))
    }

    /// The counts, or the total of each of a point's numbers, for a call that is valid. A [`variant`](Self::variant)
    /// may take one argument more.
    pub fn run(
        &self,
        (stream, kernel): (&Stream, &CompiledKernel),
        (total, edges): (Total, &[f64]),
        (inputs, last): (&[CallInput<'_>], Option<Argument<'_>>),
        (points, parts): (usize, Option<&CallParts>),
    ) -> Result<Vec<Constant>> {
        let count = self.lanes(stream.device());
        let lanes = SumLanes::new(stream, total, edges, [count, self.width()])?;
        let of_kind = |is_array| inputs.iter().filter(move |input| input.points().is_some() == is_array);
        let arguments: Vec<_> = of_kind(false).chain(of_kind(true)).map(CallInput::argument).collect();
        let most = match stream.device().kind() {
            DeviceKind::Cuda => points,
            DeviceKind::Cpu => count * FEW_ROUNDS,
            _ if self.has_loop || total == Total::Counts => count,
            _ => count * FEW_ROUNDS,
        };
        // Each launch starts at a multiple of the lanes, so the cuts change no bit.
        let queue = |part: Range<usize>| {
            part.clone().step_by(most).try_for_each(|first| {
                lanes.take(kernel, (&arguments, last), first..part.end.min(first + most), first > 0)
            })
        };
        match parts.filter(|parts| parts.are_needed_for(points)) {
            Some(parts) => parts.in_multiples_of(count).run(points, &[lanes.span()], queue)?,
            None => queue(0..points)?,
        }
        lanes.finish(&self.function.module.entry().results)
    }
}
