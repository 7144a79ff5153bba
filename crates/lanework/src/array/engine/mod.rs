//! Turns a chain of operations into a kernel, and launches it.
//!
//! Each call traces only the chain's closures, into a [`program`] whose numbers are parameters. That program,
//! with the pattern of the arrays' strides ([`walk`]), is the key to a kernel, which one of the four templates
//! builds the first time.

mod elementwise;
mod histogram;
mod program;
mod reduce;
mod scan;
mod shared;
mod walk;

use std::ops::Deref;
use std::rc::Rc;

use lanework_ir::MemoryId;

use super::{ArrayView, Order};
use crate::runtime::{Mode, Span};
use crate::stage::place::Place;
use crate::trace::Node;
use crate::value::Layout;
use crate::{Device, DeviceValue, Error, Result, Stream};

/// A function of the scalars of two elements.
type Combine<'a> = &'a dyn Fn(&[Node]) -> Vec<Node>;

/// An array that is read in step with the result.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    /// `None` if an element is just its own position.
    memory: Option<(Span<'a>, Rc<Layout>)>,
    offset: usize,
    steps: Vec<isize>,
}

impl<'a> Operand<'a> {
    pub fn of<T: DeviceValue, const N: usize>(view: &ArrayView<'a, T, N>) -> Self {
        Self::in_span::<T>(view.memory.into_span(), view.strides.offset, view.strides.steps.into())
    }

    fn in_span<T: DeviceValue>(span: Span<'a>, offset: usize, steps: Vec<isize>) -> Self {
        Self { memory: Some((span, T::layout().into())), offset, steps }
    }

    pub fn position(steps: Vec<isize>) -> Self {
        Self { memory: None, offset: 0, steps }
    }

    fn leaves(&self) -> usize {
        self.memory.as_ref().map_or(1, |(_, layout)| layout.fields.len())
    }

    fn is_same(&self, other: &Self) -> bool {
        let identity = |operand: &Self| {
            operand.memory.clone().map(|(span, layout)| {
                (std::ptr::from_ref(&**span.allocation), span.offset, span.bytes, layout)
            })
        };
        (self.offset, &self.steps) == (other.offset, &other.steps) && identity(self) == identity(other)
    }
}

/// A buffer that a closure indexes by itself.
#[derive(Clone)]
pub(super) struct Lookup<'a> {
    pub name: &'static str,
    pub span: Span<'a>,
    pub layout: Layout,
    pub mode: Mode,
}

/// What a chain's closures are given, in the order of its operands and look-ups.
pub(super) struct Feed {
    scalars: std::vec::IntoIter<Node>,
    lookups: std::vec::IntoIter<MemoryId>,
}

type Compute<'a> = Rc<dyn Fn(&mut Feed) -> Vec<Node> + 'a>;

/// The stream that a chain runs on.
#[derive(Clone)]
pub(super) enum StreamRef<'a> {
    Default(Rc<Stream>),
    Given(&'a Stream),
}

impl From<&Device> for StreamRef<'_> {
    fn from(device: &Device) -> Self {
        Self::Default(device.default_stream().into())
    }
}

impl Deref for StreamRef<'_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        match self {
            Self::Default(stream) => stream,
            Self::Given(stream) => stream,
        }
    }
}

/// A chain of operations, without its types.
#[derive(Clone)]
pub(super) struct Source<'a> {
    pub stream: StreamRef<'a>,
    pub shape: Vec<usize>,
    pub operands: Vec<Operand<'a>>,
    pub lookups: Vec<Lookup<'a>>,
    /// Gives the scalars of one element.
    pub compute: Compute<'a>,
}

impl<'a> Source<'a> {
    /// The elements of one operand.
    pub fn of(stream: StreamRef<'a>, shape: Vec<usize>, operand: Operand<'a>) -> Self {
        let leaves = operand.leaves();
        let compute = Rc::new(move |feed: &mut Feed| feed.scalars.by_ref().take(leaves).collect());
        Self { stream, shape, operands: vec![operand], lookups: Vec::new(), compute }
    }

    /// Repeats each axis of length 1 to fill `shape`, if that is all that differs.
    fn stretch(&mut self, shape: &[usize]) -> bool {
        let fits = self.shape.iter().zip(shape).all(|(own, wanted)| own == wanted || *own == 1);
        if fits {
            for axis in (0..shape.len()).filter(|&axis| self.shape[axis] == 1) {
                self.operands.iter_mut().for_each(|operand| operand.steps[axis] = 0);
            }
            self.shape = shape.into();
        }
        fits
    }

    /// Each element beside the matching one of `other`.
    pub fn join(mut self, mut other: Self) -> Result<Self> {
        let shape: Vec<_> = self
            .shape
            .iter()
            .zip(&other.shape)
            .map(|(&own, &side)| if own == 1 { side } else { own })
            .collect();
        super::strides::count(&shape)?;
        if !other.stretch(&shape) {
            let (left, right) = (&self.shape, &other.shape);
            return Err(Error::invalid(format!(
                "the shapes {left:?} and {right:?} do not match: each axis must have one length, or the length 1"
            )));
        }
        self.stretch(&shape);
        self.operands.extend(other.operands);
        self.lookups.extend(other.lookups);
        let (left, right) = (self.compute, other.compute);
        Ok(Self { compute: Rc::new(move |feed| [left(feed), right(feed)].concat()), ..self })
    }

    /// `function` of each element's scalars and of a whole buffer.
    pub fn with_lookup<S: DeviceValue>(
        mut self,
        lookup: Lookup<'a>,
        function: impl Fn(Vec<Node>, Place<[S]>) -> Vec<Node> + 'a,
    ) -> Self {
        let (inner, name, layout) = (self.compute, lookup.name, lookup.layout.clone());
        self.lookups.push(lookup);
        let compute = move |feed: &mut Feed| {
            let scalars = inner(feed);
            let memory = feed.lookups.next().expect("each look-up is declared");
            function(scalars, Place::whole_memory(name, memory, layout.clone()))
        };
        Self { compute: Rc::new(compute), ..self }
    }

    /// The order that is closest to that of the first array with two long axes.
    pub fn order(&self) -> Order {
        let order_of = |operand: &Operand| {
            let mut steps =
                operand.steps.iter().zip(&self.shape).filter(|&(&step, &side)| step != 0 && side > 1);
            let (first, last) = (steps.next()?.0.abs(), steps.next_back()?.0.abs());
            Some(if first < last { Order::ColumnMajor } else { Order::RowMajor })
        };
        self.operands.iter().filter(|operand| operand.memory.is_some()).find_map(order_of).unwrap_or_default()
    }
}
