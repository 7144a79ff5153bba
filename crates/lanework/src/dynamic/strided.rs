//! Arrays with strides. Planned kernels expect dense arrays, so their accesses are rewritten, and the plan is kept.

use lanework_ir::{self as ir, Address, Binary, Memory, MemoryId, Module, Op, Space, Type};
use lanework_plan::Port;

use crate::{Error, Result};

/// Where the scalars of an array are in its buffer. All are of one size, and are the unit of each field here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides {
    /// The first scalar of the first point.
    pub start: usize,
    /// The step along each axis of [`Layout::shape`].
    pub points: Vec<isize>,
    /// The length and the step of each axis of one point's scalars, slowest first.
    pub scalars: Vec<(usize, isize)>,
}

/// The points of a call, and where each array has them.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// The grid of points, slowest axis first.
    pub shape: &'a [usize],
    /// For each array among the inputs, and then each result. One that is `None`, or missing, is dense.
    pub strides: &'a [Option<Strides>],
}

/// The part of a [`Layout`] that is compiled in. The rest is an argument of words: the shape, and then for each
/// strided array its start and its steps.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    axes: usize,
    /// For each strided array, the lengths of the axes of a point.
    arrays: Vec<Option<Vec<usize>>>,
}

impl Strides {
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
}

impl Layout<'_> {
    pub(super) fn points(&self) -> Result<usize> {
        let points = self.shape.iter().try_fold(1usize, |points, &length| points.checked_mul(length));
        points.ok_or_else(|| Error::invalid(format!("a shape of {:?} has too many points", self.shape)))
    }

    /// Checks the arrays, given with their bytes. If any is strided, gives the pattern and its argument.
    pub(super) fn describe<'a>(
        &self,
        arrays: impl Iterator<Item = (&'a Port, usize)>,
    ) -> Result<Option<(Pattern, Vec<u8>)>, String> {
        let points: usize = self.shape.iter().product();
        let (mut pattern, mut words) = (Pattern { axes: self.shape.len(), arrays: Vec::new() }, Vec::new());
        for (index, (port, bytes)) in arrays.enumerate() {
            match self.strides.get(index).and_then(Option::as_ref).filter(|_| points > 0) {
                None if points.checked_mul(port.size as usize) == Some(bytes) => {}
                None => {
                    let Port { name, size, .. } = port;
                    return Err(format!(
                        "{name} has {bytes} bytes, which are not {points} points of {size} bytes"
                    ));
                }
                Some(strides) => {
                    strides.check(self.shape, port, bytes)?;
                    pattern.arrays.resize(index, None);
                    pattern.arrays.push(Some(strides.scalars.iter().map(|axis| axis.0).collect()));
                    let steps = strides.points.iter().chain(strides.scalars.iter().map(|axis| &axis.1));
                    words.push(strides.start as u64);
                    words.extend(steps.map(|&step| step as u64));
                }
            }
        }
        if words.is_empty() {
            return Ok(None);
        }
        let shape = self.shape.iter().map(|&length| length as u64);
        Ok(Some((pattern, shape.chain(words).flat_map(u64::to_le_bytes).collect())))
    }
}

/// A strided array in a kernel.
struct Target<'a> {
    memory: MemoryId,
    point_bytes: u32,
    scalar_bytes: u32,
    lengths: &'a [usize],
    /// Where its start is among the words.
    first_word: usize,
}

struct Rewriter<'a> {
    axes: usize,
    words: MemoryId,
    targets: Vec<Target<'a>>,
}

impl Pattern {
    /// Makes a kernel take the words as its last argument, and follow them. `arrays` has the memory of each array.
    pub(super) fn apply(&self, module: &mut Module, arrays: &[MemoryId]) {
        let (mut targets, mut words) = (Vec::new(), self.axes);
        for (&memory, lengths) in arrays.iter().zip(&self.arrays) {
            let Some(lengths) = lengths else { continue };
            let point_bytes = module[memory].element_size;
            let scalar_bytes = point_bytes / lengths.iter().product::<usize>() as u32;
            module.memories[memory.index()].element_size = 1;
            targets.push(Target { memory, point_bytes, scalar_bytes, lengths, first_word: words });
            words += 1 + self.axes + lengths.len();
        }
        let (name, space, element_size) = ("strides".into(), Space::Argument, 8 * words as u32);
        let words = module.add_memory(Memory { name, space, element_size, align: 8 });
        module.arguments.push(words);
        let rewriter = Rewriter { axes: self.axes, words, targets };
        module.functions = module.functions.iter().map(|function| rewriter.rewrite(function)).collect();
        lanework_opt::remove_dead_code(module);
    }
}

impl Rewriter<'_> {
    fn rewrite(&self, function: &ir::Function) -> ir::Function {
        ir::Builder::edited(function, |code, mut op| {
            if let Op::Load(at) | Op::Store(at, _) = &mut op
                && let Some(target) = self.targets.iter().find(|target| target.memory == at.memory)
            {
                *at = self.follow(code, target, *at);
            }
            Some(op)
        })
    }

    fn word(&self, code: &mut ir::Builder, position: usize) -> ir::Value {
        let index = code.constant(0u32);
        code.merge(
            Op::Load(Address { memory: self.words, index, stride: 8, offset: 8 * position as u32 }),
            Type::U64,
        )
    }

    /// The address that stands for `dense`. Negative steps wrap.
    fn follow(&self, code: &mut ir::Builder, target: &Target<'_>, dense: Address) -> Address {
        let (point, scalar) = target.locate(code, dense);
        let shape: Vec<_> = (0..self.axes).map(|axis| self.word(code, axis)).collect();
        let lengths: Vec<_> = target.lengths.iter().map(|&length| code.constant(length)).collect();
        let positions = [unravel(code, point, &shape), unravel(code, scalar, &lengths)].concat();
        let mut index = self.word(code, target.first_word);
        for (position, word) in positions.into_iter().zip(target.first_word + 1..) {
            let step = self.word(code, word);
            let distance = code.binary(Binary::Mul, position, step);
            index = code.binary(Binary::Add, index, distance);
        }
        Address { memory: target.memory, index, stride: target.scalar_bytes, offset: 0 }
    }
}

impl Target<'_> {
    /// The point that a dense address is in, and which of its scalars.
    fn locate(&self, code: &mut ir::Builder, dense: Address) -> (ir::Value, ir::Value) {
        let index = code.cast(dense.index, Type::U64);
        let [stride, offset, scalars] = [dense.stride, dense.offset, self.point_bytes]
            .map(|bytes| code.constant(u64::from(bytes / self.scalar_bytes)));
        if dense.stride == self.point_bytes && dense.offset < self.point_bytes {
            return (index, offset);
        }
        let scaled = code.binary(Binary::Mul, index, stride);
        let scalar = code.binary(Binary::Add, scaled, offset);
        (code.binary(Binary::Div, scalar, scalars), code.binary(Binary::Rem, scalar, scalars))
    }
}

/// The position along each axis of element `index` of a grid.
fn unravel(code: &mut ir::Builder, mut index: ir::Value, lengths: &[ir::Value]) -> Vec<ir::Value> {
    let mut positions = vec![index; lengths.len()];
    for axis in (1..lengths.len()).rev() {
        let outer = code.binary(Binary::Div, index, lengths[axis]);
        let passed = code.binary(Binary::Mul, outer, lengths[axis]);
        positions[axis] = code.binary(Binary::Sub, index, passed);
        (index, positions[0]) = (outer, outer);
    }
    positions
}
