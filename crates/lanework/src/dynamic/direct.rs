//! The short way to a launch, for a function that is one kernel, over dense arrays. It allocates nothing.

use lanework_plan::{PlannedArgument, Port};
use smallvec::{SmallVec, smallvec};

use super::{CallArgument, Function, InputGroup};
use crate::function::Executable;
use crate::runtime::Mode;
use crate::{Queue, Result};

/// The place of an input or a result in the kernel's parameters.
struct DirectPlace {
    offset: usize,
    /// Bytes in the struct.
    size: usize,
    align: u64,
    /// `None` for a parameter.
    mode: Option<Mode>,
}

/// Where a direct launch puts what it is given.
pub(super) struct DirectPlaces {
    slots: Vec<DirectPlace>,
    batch_offset: usize,
}

impl DirectPlaces {
    pub fn new(executable: &Executable, arguments: &[(InputGroup, Port)], results: &[Port]) -> Option<Self> {
        let (plan, kernel) = executable.single_kernel()?;
        let place = |wanted| Some(kernel.place_of(plan.arguments.iter().position(|&it| it == wanted)?));
        let (mut own, mut arrays) = ((0..).map(PlannedArgument::Own), (0..).map(PlannedArgument::Input));
        let inputs = arguments.iter().map(|(input, port)| match input {
            InputGroup::Points(_) => (arrays.next(), port, Some(Mode::Read)),
            InputGroup::Parameter(_) => (own.next(), port, None),
            InputGroup::Table => (None, port, None),
        });
        let outputs = (0..)
            .zip(results)
            .map(|(index, port)| (Some(PlannedArgument::Output(index)), port, Some(Mode::Overwrite)));
        let slots = inputs.chain(outputs).map(|(argument, port, mode)| {
            let (offset, align) = place(argument?)?;
            Some(DirectPlace { offset, size: port.size as usize, align, mode })
        });
        Some(Self { slots: slots.collect::<Option<_>>()?, batch_offset: place(PlannedArgument::Batch)?.0 })
    }
}

impl Function {
    /// As [`launch`](Self::launch), given the inputs and then the results. It says `false`, and queues nothing, if
    /// the call is wrong or needs more than one plain launch; `launch` then does the work, or names the mistake.
    ///
    /// # Safety
    /// Each [`CallArgument::Lent`] is memory of the device for `points` structs, until the launch has run.
    #[inline]
    #[track_caller]
    pub unsafe fn launch_direct(
        &self,
        queue: &impl Queue,
        points: usize,
        given: &[CallArgument<'_>],
    ) -> Result<bool> {
        let (Some(DirectPlaces { slots, batch_offset }), Some((plan, kernel))) =
            (&self.slots, self.executable.single_kernel())
        else {
            return Ok(false);
        };
        let is_one_launch =
            (1..=plan.batch_points).contains(&(points as u64)) && !self.parts.are_needed_for(points);
        if given.len() != slots.len() || !is_one_launch {
            return Ok(false);
        }
        let mut parameters: SmallVec<[u8; 256]> = smallvec![0; kernel.parameter_bytes()];
        let mut put =
            |offset: usize, bytes: &[u8]| parameters[offset..][..bytes.len()].copy_from_slice(bytes);
        let (mut tracked, mut extents) = (SmallVec::<[_; 4]>::new(), SmallVec::<[(u64, u64); 8]>::new());
        for (slot, given) in slots.iter().zip(given) {
            let bytes = points * slot.size;
            let start = match (*given, slot.mode) {
                (CallArgument::Parameter(value), None) if value.len() == slot.size => {
                    put(slot.offset, value);
                    continue;
                }
                (CallArgument::Array(buffer), Some(mode)) if buffer.len() == bytes => {
                    tracked.push((buffer.span(), mode));
                    buffer.span().address()
                }
                (CallArgument::Lent(address), Some(_)) => address,
                _ => return Ok(false),
            };
            let end = start + bytes as u64;
            // The results come last, so each meets every array that it might overlap.
            let overlaps = |&(from, to): &(u64, u64)| from < end && start < to;
            if start & (slot.align - 1) != 0 || slot.mode != Some(Mode::Read) && extents.iter().any(overlaps)
            {
                return Ok(false);
            }
            extents.push((start, end));
            put(slot.offset, [start, points as u64].map(u64::to_le_bytes).as_flattened());
        }
        put(*batch_offset, [0, points as u64].map(u64::to_le_bytes).as_flattened());
        let shape = self.executable.shape(0, points as u64);
        // SAFETY: the parameters have the kernel's layout, each array has `points` structs, and it needs no scratch.
        unsafe { kernel.launch_packed(queue, shape, &mut parameters, &tracked) }.map(|()| true)
    }
}
