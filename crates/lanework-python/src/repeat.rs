//! The launch that loops repeat: the types of the last one, on row-major arrays that can be [glanced at](crate::glance).
//! It leaves every other launch, and every refusal, to the general path.

use lanework::__private::dynamic::{self, ArrayForm, Mode, Type};
use lanework::{CompiledKernel, Shape};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::{SmallVec, smallvec};

use crate::dtype::Dtype;
use crate::geometry::{self, FixedAxes};
use crate::glance::Glances;
use crate::number::{ArgumentSort, TypedNumber};
use crate::place::OpenDevice;
use crate::{Few, formal};

/// What an argument must be like.
pub enum Expected {
    /// A number of a traced kernel, and whether it is a small integer.
    Number(ArgumentSort, bool),
    /// Any number that converts to this.
    Converted(Type),
    Array {
        dtype: Dtype,
        axes: usize,
        form: ArrayForm,
        fixed: FixedAxes,
        is_written: bool,
    },
}

pub struct Repeatable {
    pub kernel: CompiledKernel,
    pub place: &'static OpenDevice,
    pub expected: Vec<Expected>,
}

impl Repeatable {
    /// Says whether it has queued the launch.
    pub fn launch(&self, shape: Shape, arguments: &Bound<'_, PyTuple>, wait: bool) -> PyResult<bool> {
        let (objects, kernel): (SmallVec<[_; 8]>, _) = (arguments.iter().collect(), &self.kernel);
        if objects.len() != self.expected.len() {
            return Ok(false);
        }
        let mut parameters: SmallVec<[u8; 256]> = smallvec![0; kernel.parameter_bytes()];
        let (mut glances, mut tracked, mut extents) = (Glances::new(self.place), Few::new(), Few::new());
        let mut places = (0..).map(|formal| kernel.place_of(formal));
        let mut add = |object, expected: &Expected| {
            let mut put =
                |offset: usize, bytes: &[u8]| parameters[offset..][..bytes.len()].copy_from_slice(bytes);
            let (offset, align) = places.next()?;
            match *expected {
                Expected::Number(sort, is_small) => {
                    let number =
                        TypedNumber::like(object, sort).filter(|it| it.is_small_integer() == is_small)?;
                    put(offset, number.traced_bytes());
                }
                Expected::Converted(ty) => put(offset, formal::number(object, ty).ok()?.bytes()),
                Expected::Array { dtype, axes, form, ref fixed, is_written } => {
                    let array = glances.add(object, dtype, is_written)?;
                    let length = array.shape.iter().product::<usize>() as u64;
                    let (start, end) = (array.address, array.address + length * dtype.size() as u64);
                    let clashes = |&(from, to, written): &(u64, u64, bool)| {
                        (written || is_written) && from < end && start < to
                    };
                    let suits = array.shape.len() == axes && geometry::has_lengths(&array.shape, fixed);
                    if !suits || start & (align - 1) != 0 || extents.iter().any(clashes) {
                        return None;
                    } else if let Some(buffer) = array.buffer {
                        dynamic::is_unspoiled(buffer).then_some(())?;
                        tracked.push((buffer.span(), if is_written { Mode::Update } else { Mode::Read }));
                    }
                    extents.push((start, end, is_written));
                    put(offset, [start, length].map(u64::to_le_bytes).as_flattened());
                    if form.words() > 0 {
                        let offsets = (places.next()?.0..).step_by(size_of::<u64>());
                        offsets
                            .zip(geometry::of_row_major(&array.shape, form))
                            .for_each(|(at, word)| put(at, &word.to_le_bytes()));
                    }
                }
            }
            Some(())
        };
        if objects
            .iter()
            .zip(&self.expected)
            .try_for_each(|(object, expected)| add(object, expected))
            .is_none()
        {
            return Ok(false);
        }
        // SAFETY: the parameters have the kernel's layout, and each array is on this device with that many elements.
        // Another library's stream waits for ours.
        let launch = |queue: &_| unsafe { kernel.launch_packed(queue, shape, &mut parameters, &tracked) };
        self.place.run(arguments.py(), &glances.owners, wait, launch).map(|()| true)
    }
}
