//! Turns a chain of operations into a kernel, and launches it.
//!
//! Each call traces only the chain's closures, into a [`program`] whose numbers are parameters. That program,
//! with the pattern of the arrays' strides ([`walk`]), is the key to a kernel, which one of the templates
//! builds the first time.

mod elementwise;
mod histogram;
pub(super) mod product;
mod program;
mod reduce;
mod scan;
mod scan_lines;
mod scan_once;
mod shared;
mod steps;
mod stored;
mod sum;
mod walk;

use std::ops::Deref;
use std::rc::Rc;

use lanework_stage::stage::place::TypedPlace;
use lanework_stage::trace::Node;
use lanework_stage::value::Layout;

pub(super) use self::program::FILE;
use self::steps::{ChainStep, StepAction};
pub(crate) use self::stored::Stored;
pub(super) use self::sum::Adder;
use super::strides::broadcast_shapes;
use super::{Array, ArrayView, Order};
use crate::runtime::{Mode, Span};
use crate::{Device, DeviceValue, Result, Stream};

/// A function of the scalars of two elements.
type Combine<'a> = &'a dyn Fn(&[Node]) -> Vec<Node>;

/// An array that is read in step with the result.
#[derive(Clone)]
pub(super) struct WalkedArray<'a> {
    /// `None` if an element is just its own position.
    memory: Option<(Span<'a>, Rc<Layout>)>,
    offset: usize,
    /// For the last axes of the chain. It is repeated along any before them.
    steps: Vec<isize>,
}

impl<'a> WalkedArray<'a> {
    pub fn of<T: DeviceValue, const N: usize>(view: &ArrayView<'a, T, N>) -> Self {
        Self::in_span::<T>(view.memory.into_span(), view.strides.offset, view.strides.steps.into())
    }

    fn in_span<T: DeviceValue>(span: Span<'a>, offset: usize, steps: Vec<isize>) -> Self {
        Self { memory: Some((span, T::layout().into())), offset, steps }
    }

    pub fn position(steps: Vec<isize>) -> Self {
        Self { memory: None, offset: 0, steps }
    }

    /// With no step along an axis of length 1, it serves unchanged where that axis is repeated.
    fn ready_to_repeat(mut self, shape: &[usize]) -> Self {
        self.steps.iter_mut().zip(shape).filter(|(_, side)| **side == 1).for_each(|(step, _)| *step = 0);
        self
    }

    fn with_axes(&self, axes: usize) -> Self {
        let mut steps: Vec<_> =
            self.steps.iter().rev().copied().chain(std::iter::repeat(0)).take(axes).collect();
        steps.reverse();
        Self { memory: self.memory.clone(), offset: self.offset, steps }
    }

    fn leaves(&self) -> usize {
        self.memory.as_ref().map_or(1, |(_, layout)| layout.fields.len())
    }

    fn is_same(&self, other: &Self) -> bool {
        (self.offset, &self.steps) == (other.offset, &other.steps)
            && match (&self.memory, &other.memory) {
                (Some((a, a_layout)), Some((b, b_layout))) => a.is_same(b) && a_layout == b_layout,
                (a, b) => a.is_none() && b.is_none(),
            }
    }
}

/// A buffer that a closure indexes by itself.
pub(super) struct Lookup<'a> {
    pub name: &'static str,
    pub span: Span<'a>,
    pub layout: Layout,
    pub mode: Mode,
}

/// The stream that a chain runs on.
#[derive(Clone)]
pub(super) enum ChainStream<'a> {
    Default(Rc<Stream>),
    Given(&'a Stream),
}

impl From<&Device> for ChainStream<'_> {
    fn from(device: &Device) -> Self {
        Self::Default(device.default_stream().into())
    }
}

impl Deref for ChainStream<'_> {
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
pub(super) struct ErasedChain<'a> {
    pub stream: ChainStream<'a>,
    pub shape: Vec<usize>,
    last: Rc<ChainStep<'a>>,
}

impl<'a> ErasedChain<'a> {
    /// The elements of one operand.
    pub fn of(stream: ChainStream<'a>, shape: Vec<usize>, operand: WalkedArray<'a>) -> Self {
        let last = ChainStep::new(Vec::new(), StepAction::Read(operand.ready_to_repeat(&shape)));
        Self { stream, shape, last }
    }

    pub fn of_owned<T: DeviceValue, const N: usize>(array: Array<T, N>) -> Self {
        let (stream, shape) = (array.device().into(), array.shape().into());
        Self { stream, shape, last: ChainStep::new(Vec::new(), StepAction::ReadOwned(Box::new(array))) }
    }

    /// Elements that have no scalars.
    pub fn empty(stream: ChainStream<'a>, shape: Vec<usize>) -> Self {
        Self { stream, shape, last: ChainStep::new(Vec::new(), StepAction::Join) }
    }

    /// One element, with no axis.
    pub fn constant(stream: ChainStream<'a>, scalars: Vec<Node>) -> Self {
        Self { stream, shape: Vec::new(), last: ChainStep::new(Vec::new(), StepAction::Constant(scalars)) }
    }

    pub fn on(self, stream: &'a Stream) -> Self {
        Self { stream: ChainStream::Given(stream), ..self }
    }

    /// Repeats it to fill `shape`, if NumPy's rule for an assignment lets it.
    pub fn stretch(&mut self, shape: &[usize]) -> bool {
        let wanted = shape.iter().rev().chain(std::iter::repeat(&1));
        let fits = self.shape.iter().rev().zip(wanted).all(|(own, wanted)| own == wanted || *own == 1);
        if fits {
            self.shape = shape.into();
        }
        fits
    }

    /// `function` of each element's scalars.
    pub fn map(self, function: impl Fn(Vec<Node>) -> Vec<Node> + 'a) -> Self {
        Self { last: ChainStep::new(vec![self.last], StepAction::Map(Box::new(function))), ..self }
    }

    /// Each element beside the matching one of `other`.
    pub fn join(self, other: Self) -> Result<Self> {
        let shape = broadcast_shapes(&self.shape, &other.shape)?;
        Ok(Self { shape, last: ChainStep::new(vec![self.last, other.last], StepAction::Join), ..self })
    }

    /// `function` of each element's scalars and of a whole buffer.
    pub fn with_lookup<S: DeviceValue>(
        self,
        lookup: Lookup<'a>,
        function: impl Fn(Vec<Node>, TypedPlace<[S]>) -> Vec<Node> + 'a,
    ) -> Self {
        let (name, layout) = (lookup.name, lookup.layout.clone());
        let index =
            move |scalars, memory| function(scalars, TypedPlace::whole_memory(name, memory, layout.clone()));
        Self { last: ChainStep::new(vec![self.last], StepAction::LookUp(lookup, Box::new(index))), ..self }
    }

    /// The order that is closest to that of the first array with two long axes.
    pub fn order(&self) -> Order {
        let order_of = |operand: WalkedArray| {
            let mut steps =
                operand.steps.iter().zip(&self.shape).filter(|&(&step, &side)| step != 0 && side > 1);
            let (first, last) = (steps.next()?.0.abs(), steps.next_back()?.0.abs());
            Some(if first < last { Order::ColumnMajor } else { Order::RowMajor })
        };
        let operands =
            self.last.in_order().into_iter().filter_map(|(action, _)| action.operand(self.shape.len()));
        operands.filter(|operand| operand.memory.is_some()).find_map(order_of).unwrap_or_default()
    }
}
