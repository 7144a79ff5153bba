//! The steps of a chain, as a graph. One that several others use is traced once, and nothing here recurses.

use std::ops::Range;
use std::rc::Rc;

use lanework_ir::{MemoryId, Type};
use lanework_stage::trace::Node;
use rustc_hash::FxHashMap;

use super::{Lookup, WalkedArray};
use crate::{Array, DeviceValue, Error, ErrorKind, Result};

/// A template repeats a chain's code many times, and a GPU's compiler takes too long for more steps.
const MAX_STEPS: usize = 10_000;

/// No device takes the arguments for more.
const MAX_ARRAYS: usize = 1024;

pub(super) struct ChainStep<'a> {
    inputs: Vec<Rc<ChainStep<'a>>>,
    action: StepAction<'a>,
}

/// How a step makes the scalars of its element from those of all its inputs.
pub(super) enum StepAction<'a> {
    Read(WalkedArray<'a>),
    /// An array that the chain keeps alive.
    ReadOwned(Box<dyn OwnedArray>),
    Constant(Vec<Node>),
    Join,
    Map(Box<dyn Fn(Vec<Node>) -> Vec<Node> + 'a>),
    LookUp(Lookup<'a>, Indexing<'a>),
}

pub(super) trait OwnedArray {
    fn walked(&self) -> WalkedArray<'_>;
}

impl<T: DeviceValue, const N: usize> OwnedArray for Array<T, N> {
    fn walked(&self) -> WalkedArray<'_> {
        WalkedArray::of(&self.view()).ready_to_repeat(&self.shape())
    }
}

impl StepAction<'_> {
    /// What it reads, if anything, with steps for so many axes.
    pub fn operand(&self, axes: usize) -> Option<WalkedArray<'_>> {
        match self {
            Self::Read(operand) => Some(operand.with_axes(axes)),
            Self::ReadOwned(array) => Some(array.walked().with_axes(axes)),
            _ => None,
        }
    }
}

type Indexing<'a> = Box<dyn Fn(Vec<Node>, MemoryId) -> Vec<Node> + 'a>;

/// A step, and the places of its inputs among the steps before it.
pub(super) type Placed<'s, 'a> = (&'s StepAction<'a>, Vec<usize>);

impl<'a> ChainStep<'a> {
    pub fn new(inputs: Vec<Rc<Self>>, action: StepAction<'a>) -> Rc<Self> {
        Rc::new(Self { inputs, action })
    }

    pub fn action(&self) -> &StepAction<'a> {
        &self.action
    }

    /// Each step that it needs, once, after that one's inputs and with the left ones first. It is itself the last.
    pub fn in_order(&self) -> Vec<Placed<'_, 'a>> {
        let (mut order, mut places) = (Vec::new(), FxHashMap::<*const Self, usize>::default());
        let mut path = vec![(self, Vec::new())];
        while let Some((step, mut inputs)) = path.pop() {
            let Some(input) = step.inputs.get(inputs.len()) else {
                places.insert(step, order.len());
                order.push((&step.action, inputs));
                continue;
            };
            let place = places.get(&Rc::as_ptr(input));
            inputs.extend(place);
            path.push((step, inputs));
            path.extend(place.is_none().then(|| (&**input, Vec::new())));
        }
        order
    }
}

impl Drop for ChainStep<'_> {
    fn drop(&mut self) {
        while let Some(input) = self.inputs.pop() {
            if let Some(mut last_use) = Rc::into_inner(input) {
                self.inputs.append(&mut last_use.inputs);
            }
        }
    }
}

/// What the steps of a chain read.
#[derive(Default)]
pub(super) struct Reads<'a> {
    /// Each operand once, and the types of all their scalars.
    pub inputs: Vec<WalkedArray<'a>>,
    pub types: Vec<Type>,
    /// For each step that reads an operand, its place among those scalars.
    pub ranges: Vec<Range<usize>>,
    pub lookups: Vec<&'a Lookup<'a>>,
}

impl<'a> Reads<'a> {
    /// Each operand gets the steps for `axes` axes.
    pub fn of(steps: &[Placed<'a, 'a>], axes: usize) -> Result<Self> {
        let too_many = |what: &str, most: usize| {
            let message = format!("a chain has more than {most} {what}; call `eval` on a part of it");
            Err(Error::new(ErrorKind::Limit, message))
        };
        if steps.iter().filter(|(action, _)| matches!(action, StepAction::Map(_))).count() > MAX_STEPS {
            return too_many("steps", MAX_STEPS);
        }
        let mut reads = Self::default();
        for (action, _) in steps {
            if let Some(operand) = action.operand(axes) {
                reads.add(operand);
            } else if let StepAction::LookUp(lookup, _) = action {
                reads.lookups.push(lookup);
            }
            if reads.inputs.len() + reads.lookups.len() > MAX_ARRAYS {
                return too_many("arrays", MAX_ARRAYS);
            }
        }
        Ok(reads)
    }

    fn add(&mut self, operand: WalkedArray<'a>) {
        let first =
            self.inputs.iter().take_while(|input| !input.is_same(&operand)).map(WalkedArray::leaves).sum();
        self.ranges.push(first..first + operand.leaves());
        if !self.inputs.iter().any(|input| input.is_same(&operand)) {
            match &operand.memory {
                Some((_, layout)) => self.types.extend(layout.fields.iter().map(|&(_, ty)| ty)),
                None => self.types.push(Type::U64),
            }
            self.inputs.push(operand);
        }
    }
}

/// The scalars of the last step, from those of each read and the memory of each look-up.
pub(super) fn trace_steps(
    steps: &[Placed],
    mut reads: impl Iterator<Item = Vec<Node>>,
    memories: Vec<MemoryId>,
) -> Vec<Node> {
    let (mut results, mut memories) = (Vec::<Vec<Node>>::new(), memories.into_iter());
    for (action, inputs) in steps {
        let scalars = inputs.iter().flat_map(|&input| &results[input]).copied().collect();
        results.push(match action {
            StepAction::Read(_) | StepAction::ReadOwned(_) => reads.next().expect("each operand is declared"),
            StepAction::Constant(scalars) => scalars.clone(),
            StepAction::Join => scalars,
            StepAction::Map(function) => function(scalars),
            StepAction::LookUp(_, index) => {
                index(scalars, memories.next().expect("each look-up is declared"))
            }
        });
    }
    results.pop().unwrap_or_default()
}
