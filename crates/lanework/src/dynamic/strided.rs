//! Arrays with strides. Planned kernels expect dense arrays, so their accesses are rewritten, and the plan is kept.

use lanework_ir::{self as ir, Address, Binary, Memory, MemoryId, Module, Op, Space, Type};
use lanework_plan::Port;

use crate::runtime::Span;
use crate::strided::{IndexCode, Pattern, Stretch, StridedMap, split_index};
use crate::{Error, Result};

/// Where the scalars of an array are in its buffer. All are of one size, and are the unit of each field here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointStrides {
    /// The first scalar of the first point.
    pub start: usize,
    /// The step along each axis of [`PointGrid::shape`].
    pub points: Vec<isize>,
    /// The length and the step of each axis of one point's scalars, slowest first.
    pub scalars: Vec<(usize, isize)>,
}

/// The points of a call, and where each array has them.
#[derive(Clone, Copy, Debug)]
pub struct PointGrid<'a> {
    /// The grid of points, slowest axis first.
    pub shape: &'a [usize],
    /// For each array among the inputs, and then each result. One that is `None`, or missing, is dense.
    pub strides: &'a [Option<PointStrides>],
}

/// How the scalars of a point lie in an array.
#[derive(PartialEq, Eq, Hash)]
enum Spread {
    /// The whole array is dense, so it is not in the map.
    Dense,
    /// Side by side. The map counts in units of the kernel's alignment.
    Together,
    /// Along axes of these lengths, fastest first, whose steps are among the map's extras.
    Apart(Vec<usize>),
}

/// What a kernel's code assumes of a [`PointGrid`].
#[derive(PartialEq, Eq, Hash)]
pub(super) struct GridForm {
    pattern: Pattern,
    /// With each goes whether its points are as aligned as the plan asks, for wide accesses.
    arrays: Vec<(Spread, bool)>,
}

impl PointStrides {
    fn check(&self, shape: &[usize], port: &Port, bytes: usize) -> Result<(), String> {
        let scalars = self.scalars.iter().fold(1usize, |count, axis| count.saturating_mul(axis.0));
        let is_uniform = port.fields.len() * port.align as usize == port.size as usize
            && port.fields.iter().all(|(_, ty)| ty.size() == port.align);
        if self.points.len() != shape.len() || scalars != port.fields.len() || !is_uniform {
            return Err(format!("the strides of {} do not match its shape", port.name));
        }
        let axes = shape.iter().copied().zip(self.points.iter().copied()).chain(self.scalars.iter().copied());
        let (mut least, mut greatest) = (self.start as i128, self.start as i128);
        for (length, step) in axes {
            let end = if step < 0 { &mut least } else { &mut greatest };
            *end = end.saturating_add((length as i128 - 1) * step as i128);
        }
        if least < 0 || greatest >= (bytes / port.align as usize) as i128 {
            return Err(format!("the strides of {} reach outside its {bytes} bytes", port.name));
        }
        Ok(())
    }

    fn has_scalars_together(&self) -> bool {
        let follows = |next: usize, &(length, step): &(usize, isize)| {
            (length == 1 || step == next as isize).then_some(next * length)
        };
        self.scalars.iter().rev().try_fold(1, follows).is_some()
    }
}

impl PointGrid<'_> {
    pub(super) fn points(&self) -> Result<usize> {
        let points = self.shape.iter().try_fold(1usize, |points, &length| points.checked_mul(length));
        points.ok_or_else(|| Error::invalid(format!("a shape of {:?} has too many points", self.shape)))
    }

    pub(super) fn strides_of(&self, array: usize) -> Option<&PointStrides> {
        self.strides.get(array)?.as_ref()
    }

    /// Checks the arrays against the grid, and says whether any is strided.
    pub(super) fn check<'a>(
        &self,
        arrays: impl Iterator<Item = (&'a Port, Span<'a>)>,
    ) -> Result<bool, String> {
        let (points, mut is_strided) = (self.shape.iter().product::<usize>(), false);
        for (array, (port, Span { bytes, .. })) in arrays.enumerate() {
            if let Some(strides) = self.strides_of(array).filter(|_| points > 0) {
                strides.check(self.shape, port, bytes)?;
                is_strided = true;
            } else if points.checked_mul(port.size as usize) != Some(bytes) {
                let Port { name, size, .. } = port;
                return Err(format!(
                    "{name} has {bytes} bytes, which are not {points} points of {size} bytes"
                ));
            }
        }
        Ok(is_strided)
    }

    /// The form of arrays that have been checked, and its argument. `planned` has the alignments that the plan asks.
    pub(super) fn describe<'a>(
        &self,
        arrays: impl Iterator<Item = (&'a Port, Span<'a>)> + Clone,
        planned: impl Iterator<Item = u32>,
    ) -> (GridForm, Vec<u8>) {
        let (mut map, count) = (StridedMap::default(), arrays.clone().count());
        let strided = || (0..count).filter_map(|array| self.strides_of(array));
        map.starts.extend(strided().map(|strides| strides.start));
        let stretch = |(axis, &length): (usize, &usize)| Stretch {
            length,
            steps: strided().map(|strides| strides.points[axis]).collect(),
        };
        // With no leader, since dense arrays and the reports of faults count the points in row-major order.
        map.set_group(0, self.shape.iter().enumerate().map(stretch), None);
        let (mut forms, mut mapped) = (Vec::with_capacity(count), 0);
        for (array, ((port, span), align)) in arrays.zip(planned).enumerate() {
            let (strides, is_aligned) = (self.strides_of(array), span.address().is_multiple_of(align.into()));
            forms.push(match strides {
                None => (Spread::Dense, is_aligned),
                Some(strides) if strides.has_scalars_together() => {
                    (Spread::Together, is_aligned && map.coarsen(mapped, (align / port.align) as usize))
                }
                Some(PointStrides { scalars, .. }) => {
                    map.extras.extend(scalars.iter().rev().map(|&(_, step)| step as usize));
                    (Spread::Apart(scalars.iter().rev().map(|&(length, _)| length).collect()), false)
                }
            });
            mapped += usize::from(strides.is_some());
        }
        (GridForm { pattern: Pattern::of(&map), arrays: forms }, map.words())
    }
}

/// A strided array in a kernel.
struct Redirected<'a> {
    memory: MemoryId,
    spread: &'a Spread,
    point_bytes: u32,
    scalar_bytes: u32,
    /// What the map counts in.
    unit_bytes: u32,
    /// Where the steps of its scalars are among the words.
    first_extra: usize,
}

impl GridForm {
    pub(super) fn is_aligned(&self, array: usize) -> bool {
        self.arrays[array].1
    }

    /// Makes a kernel take the words as its last argument, and follow them. `arrays` has each one's memory and port.
    pub(super) fn apply<'a>(&self, module: &mut Module, arrays: impl Iterator<Item = (MemoryId, &'a Port)>) {
        let (mut redirected, mut first_extra) = (Vec::new(), self.pattern.first_extra());
        for ((memory, port), (spread, is_aligned)) in arrays.zip(&self.arrays) {
            if *spread == Spread::Dense {
                continue;
            }
            let (point_bytes, scalar_bytes) = (port.size, port.align);
            let unit_bytes = if *is_aligned { module[memory].align } else { scalar_bytes };
            module.memories[memory.index()].element_size = 1;
            redirected.push(Redirected {
                memory,
                spread,
                point_bytes,
                scalar_bytes,
                unit_bytes,
                first_extra,
            });
            first_extra += if let Spread::Apart(lengths) = spread { lengths.len() } else { 0 };
        }
        let (name, space, element_size) =
            ("strides".into(), Space::Argument, 8 * self.pattern.words() as u32);
        let words = module.add_memory(Memory { name, space, element_size, align: 8 });
        module.arguments.push(words);
        let redirect = |builder: &mut ir::Builder, mut op| {
            if let Op::Load(at) | Op::Store(at, _) = &mut op
                && let Some(array) = redirected.iter().position(|array| array.memory == at.memory)
            {
                *at = redirected[array].follow(&mut WordCode { builder, words }, (&self.pattern, array), *at);
            }
            Some(op)
        };
        module.functions =
            module.functions.iter().map(|function| ir::Builder::edited(function, redirect)).collect();
        lanework_opt::remove_dead_code(module);
    }
}

/// Code that loads each word where it is needed.
struct WordCode<'a> {
    builder: &'a mut ir::Builder,
    words: MemoryId,
}

impl IndexCode for WordCode<'_> {
    type Index = ir::Value;

    fn word(&mut self, position: usize) -> ir::Value {
        let index = self.builder.constant(0u32);
        let address = Address { memory: self.words, index, stride: 8, offset: 8 * position as u32 };
        self.builder.merge(Op::Load(address), Type::U64)
    }

    fn binary(&mut self, operator: Binary, a: ir::Value, b: ir::Value) -> ir::Value {
        self.builder.binary(operator, a, b)
    }
}

impl Redirected<'_> {
    /// The address that stands for `dense`. `array` is its place in the map.
    fn follow(
        &self,
        code: &mut WordCode<'_>,
        (pattern, array): (&Pattern, usize),
        dense: Address,
    ) -> Address {
        let (point, mut scalar) = self.locate(code, dense);
        let mut index = code.word(array);
        pattern.advance(code, (array, std::slice::from_mut(&mut index)), 0, point);
        if let Spread::Apart(lengths) = self.spread {
            for (axis, &length) in lengths.iter().enumerate() {
                let (mut along, length) = (scalar, code.builder.constant(length));
                if axis + 1 < lengths.len() {
                    (scalar, along) = split_index(code, scalar, length);
                }
                let step = code.word(self.first_extra + axis);
                index = code.scale_and_add(along, step, index);
            }
        } else if let Some(scalar) = code.builder.function().constant(scalar) {
            let offset = scalar.bits() as u32 * self.scalar_bytes;
            return Address { memory: self.memory, index, stride: self.unit_bytes, offset };
        } else {
            let unit = code.builder.constant(u64::from(self.unit_bytes / self.scalar_bytes));
            index = code.scale_and_add(index, unit, scalar);
        }
        Address { memory: self.memory, index, stride: self.scalar_bytes, offset: 0 }
    }

    /// The point that a dense address is in, and which of its scalars.
    fn locate(&self, code: &mut WordCode<'_>, dense: Address) -> (ir::Value, ir::Value) {
        let index = code.builder.cast(dense.index, Type::U64);
        let [stride, offset, scalars] = [dense.stride, dense.offset, self.point_bytes]
            .map(|bytes| code.builder.constant(u64::from(bytes / self.scalar_bytes)));
        if dense.stride == self.point_bytes && dense.offset < self.point_bytes {
            return (index, offset);
        }
        let scalar = code.scale_and_add(index, stride, offset);
        split_index(code, scalar, scalars)
    }
}
