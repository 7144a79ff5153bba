//! The launch or the `map` that loops repeat: the types of the last one, on row-major arrays that can be
//! [glanced at](glance). It leaves every other call, and every refusal, to the general path.

pub mod front;
mod glance;

use lanework::__private::dynamic::{self, ArrayForm, Mode, Span, Type};
use lanework::{CompiledKernel, Shape, Stream};
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use smallvec::SmallVec;

use self::glance::{Glances, Lengths};
use crate::dtype::Dtype;
use crate::formal;
use crate::geometry::{self, FixedAxes};
use crate::number::{ArgumentSort, TypedNumber};
use crate::place::OpenDevice;

/// A kernel with more bytes of parameters takes the general path.
const MOST_BYTES: usize = 512;

/// What an argument must be like.
pub enum Expected {
    /// A number of this sort; and for a traced kernel, whether it is a small integer.
    Number(ArgumentSort, Option<bool>),
    /// Any number that converts to this.
    Converted(Type),
    Array(Dtype, Mode, ExpectedAxes),
}

pub enum ExpectedAxes {
    /// Of a kernel's array.
    Whole { count: usize, form: ArrayForm, fixed: FixedAxes },
    /// Those of the points, which all arrays of a `map` share, and then these of one point.
    Points(Vec<usize>),
    /// Foreign code gets only the address, and its arrays may overlap.
    Unseen,
}

struct ArgumentSlot {
    expected: Expected,
    offset: usize,
    align: u64,
    /// Of its geometry, if it has one.
    next_offset: Option<usize>,
}

pub struct Repeatable {
    kernel: CompiledKernel,
    parameter_bytes: usize,
    place: &'static OpenDevice,
    slots: Vec<ArgumentSlot>,
}

/// The arguments of a call so far.
struct Packed<'a> {
    parameters: [u8; MOST_BYTES],
    glances: Glances,
    tracked: SmallVec<[(Span<'a>, Mode); 8]>,
    /// The bytes of each array, and whether they are written.
    extents: SmallVec<[(u64, u64, bool); 8]>,
    /// The axes of the points, once an array has shown them.
    grid: Option<Lengths>,
}

impl<'a> Packed<'a> {
    #[inline]
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.parameters[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline]
    fn add(&mut self, object: &'a Bound<'_, PyAny>, slot: &ArgumentSlot) -> Option<()> {
        match slot.expected {
            Expected::Array(dtype, mode, ref axes) => {
                return self.add_array(object, slot, (dtype, mode, axes));
            }
            Expected::Number(sort, _) if sort == ArgumentSort::FLOAT => {
                self.put(slot.offset, &object.cast_exact::<PyFloat>().ok()?.value().to_le_bytes())
            }
            Expected::Number(sort, None) => self.put(slot.offset, TypedNumber::like(object, sort)?.bytes()),
            Expected::Number(sort, Some(is_small)) => {
                let number =
                    TypedNumber::like(object, sort).filter(|it| it.is_small_integer() == is_small)?;
                self.put(slot.offset, number.traced_bytes());
            }
            Expected::Converted(ty) => self.put(slot.offset, formal::number(object, ty).ok()?.bytes()),
        }
        Some(())
    }

    #[inline]
    fn add_array(
        &mut self,
        object: &'a Bound<'_, PyAny>,
        slot: &ArgumentSlot,
        (dtype, mode, axes): (Dtype, Mode, &ExpectedAxes),
    ) -> Option<()> {
        let is_written = mode != Mode::Read;
        let array = self.glances.add(object, dtype, is_written)?;
        let (start, end) = (array.address, array.address + (array.elements * dtype.size()) as u64);
        let clashes =
            |&(from, to, written): &(u64, u64, bool)| (written || is_written) && from < end && start < to;
        if start & (slot.align - 1) != 0
            || !matches!(axes, ExpectedAxes::Unseen) && self.extents.iter().any(clashes)
        {
            return None;
        } else if let Some(buffer) = array.buffer {
            dynamic::is_unspoiled(buffer).then_some(())?;
            self.tracked.push((buffer.span(), mode));
        }
        self.extents.push((start, end, is_written));
        let shape = self.glances.shape.get();
        let length = match *axes {
            ExpectedAxes::Unseen => {
                self.put(slot.offset, &start.to_le_bytes());
                return Some(());
            }
            ExpectedAxes::Points(ref point) => {
                let (outer, inner) = shape.split_at_checked(shape.len().checked_sub(point.len())?)?;
                match &self.grid {
                    Some(grid) => grid.get().iter().eq(outer).then_some(())?,
                    None => self.grid.insert(Lengths::default()).set(outer.iter().copied())?,
                }
                inner.iter().eq(point).then(|| outer.iter().product())?
            }
            ExpectedAxes::Whole { count, form, ref fixed } => {
                (shape.len() == count && geometry::has_lengths(shape, fixed)).then_some(())?;
                if let Some(offset) = slot.next_offset {
                    let words = self.parameters[offset..].as_chunks_mut().0.iter_mut();
                    words
                        .zip(geometry::of_row_major(shape, form))
                        .for_each(|(to, word)| *to = word.to_le_bytes());
                }
                array.elements
            }
        };
        self.put(slot.offset, [start, length as u64].map(u64::to_le_bytes).as_flattened());
        Some(())
    }
}

impl Repeatable {
    /// `formals` are the kernel's arguments that take those of a call, in order. A geometry takes one too.
    pub fn new(
        kernel: &CompiledKernel,
        place: &'static OpenDevice,
        expected: impl IntoIterator<Item = Expected>,
        formals: impl IntoIterator<Item = usize>,
    ) -> Option<Self> {
        let places = formals.into_iter().map(|formal| kernel.place_of(formal));
        Self::with_places((kernel, kernel.parameter_bytes()), place, expected, places)
    }

    /// Each place is an offset in the parameters, and the alignment of an array.
    pub fn with_places(
        (kernel, parameter_bytes): (&CompiledKernel, usize),
        place: &'static OpenDevice,
        expected: impl IntoIterator<Item = Expected>,
        mut places: impl Iterator<Item = (usize, u64)>,
    ) -> Option<Self> {
        let slot = |expected| {
            let (offset, align) = places.next()?;
            let next_offset = match &expected {
                Expected::Array(.., ExpectedAxes::Whole { form, .. }) if form.words() > 0 => {
                    Some(places.next()?.0)
                }
                _ => None,
            };
            Some(ArgumentSlot { expected, offset, align, next_offset })
        };
        let slots = expected.into_iter().map(slot).collect::<Option<_>>()?;
        (parameter_bytes <= MOST_BYTES).then(|| Self {
            kernel: kernel.clone(),
            parameter_bytes,
            place,
            slots,
        })
    }

    /// Says whether it has queued the launch.
    #[inline]
    pub fn launch(
        &self,
        py: Python<'_>,
        shape: Shape,
        arguments: &[Bound<'_, PyAny>],
        wait: bool,
    ) -> PyResult<bool> {
        self.run(py, [arguments, &[]], wait, |queue, _, parameters, tracked| {
            // SAFETY: the parameters have the kernel's layout, and each array is on this device with that many
            // elements. Another library's stream waits for ours.
            unsafe { self.kernel.launch_packed(queue, shape, parameters, tracked) }.map(|()| true)
        })
    }

    /// As [`launch`](Self::launch), for the function whose kernel it has. Some argument is an array.
    #[inline]
    pub fn map(
        &self,
        py: Python<'_>,
        function: &dynamic::Function,
        arguments_and_results: [&[Bound<'_, PyAny>]; 2],
        wait: bool,
    ) -> PyResult<bool> {
        // SAFETY: as in `launch`; each array has so many points, and none that is written overlaps another.
        self.run(py, arguments_and_results, wait, |queue, points, parameters, tracked| unsafe {
            function.launch_direct(queue, points, parameters, tracked)
        })
    }

    #[inline]
    fn run(
        &self,
        py: Python<'_>,
        [first, rest]: [&[Bound<'_, PyAny>]; 2],
        wait: bool,
        work: impl Send + FnOnce(&Stream, usize, &mut [u8], &[(Span<'_>, Mode)]) -> lanework::Result<bool>,
    ) -> PyResult<bool> {
        if first.len() + rest.len() != self.slots.len() {
            return Ok(false);
        }
        let mut packed = Packed {
            parameters: [0; _],
            glances: Glances::new(self.place),
            tracked: SmallVec::new(),
            extents: SmallVec::new(),
            grid: None,
        };
        for (at, slot) in self.slots.iter().enumerate() {
            if packed.add(first.get(at).unwrap_or_else(|| &rest[at - first.len()]), slot).is_none() {
                return Ok(false);
            }
        }
        let points = packed.grid.as_ref().map_or(0, |grid| grid.get().iter().product());
        let (parameters, tracked) = (&mut packed.parameters[..self.parameter_bytes], &packed.tracked);
        self.place.run(py, &packed.glances.owners, wait, |queue| work(queue, points, parameters, tracked))
    }
}
