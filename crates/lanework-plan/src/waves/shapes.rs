//! Sorts tasks by their shape: the functions that they run, and how those feed each other.

use lanework_ir::{Constant, FunctionId, Op, PrimaryMap, SecondaryMap, SiteId, Value, entities};
use lanework_opt::{Signed, TeamId, Teams};
use rustc_hash::FxHashMap;

use super::dataflow::{Actions, Dataflow};
use crate::lists::{KeyedLists, partition};

/// Tasks of one shape that have constants in more patterns than this read them from memory instead.
const CONSTANT_PATTERNS: usize = 4;
/// They also do if each pattern would have fewer tasks than this, on average.
const TASKS_A_PATTERN: usize = 32;

entities! {
    /// What one thread runs from registers. Tasks are numbered by their first nodes.
    pub(super) struct Task;
}

/// Where a function of a task gets an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum OperandLink {
    /// The task's next outside operand.
    Outside,
    /// A result of an earlier function, counting the results of all.
    Inside { value: u32, negated: bool },
    /// The index of the point.
    Point,
}

/// An outside operand.
#[derive(Clone, Copy)]
pub(super) enum Feed {
    Value(Signed),
    Constant(Constant),
}

/// The functions of a task in order, and the links of all their operands.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct TaskShape {
    pub actions: Vec<FunctionId>,
    pub links: Vec<OperandLink>,
}

/// The tasks, by shape.
pub(super) struct Sorted {
    /// The nodes of each task, in the order of its shape.
    pub members: KeyedLists<Task, Value>,
    pub outside: KeyedLists<Task, Feed>,
    pub gives_terms: SecondaryMap<Task, bool>,
    pub shapes: Vec<(TaskShape, Vec<Task>)>,
}

impl Feed {
    pub fn value(self) -> Option<Signed> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub fn constant(self) -> Option<Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }
}

impl Sorted {
    /// Makes a task of each team, and may add more that hold constants.
    pub fn new(flow: &Dataflow, teams: &Teams, actions: &mut Actions) -> Self {
        let mut sorted = Self::by_shape(flow, teams);
        sorted.store_constants(flow, actions);
        sorted.fold_known_operands(flow, actions);
        sorted
    }

    /// Tasks are compared in a canonical order of their nodes, and run in the order of the first of their shape.
    fn by_shape(flow: &Dataflow, teams: &Teams) -> Self {
        let (mut numbers, mut team_of) = (SecondaryMap::<TeamId, Option<Task>>::new(), PrimaryMap::new());
        let mut task_of = flow.entry.table(Task::new(0));
        for &node in &flow.nodes {
            let team = teams.of[node].expect("a node has a team");
            task_of[node] = *numbers[team].get_or_insert_with(|| team_of.push(team));
        }
        let mut sorted = Self {
            members: KeyedLists::gather(team_of.len(), || {
                flow.nodes.iter().map(|&node| (task_of[node], node))
            }),
            outside: KeyedLists::new(),
            gives_terms: team_of.iter().map(|(task, &team)| (task, teams.gives_terms[team])).collect(),
            shapes: Vec::new(),
        };
        let mut known: FxHashMap<TaskShape, (usize, Vec<usize>)> = FxHashMap::default();
        let mut reader =
            ShapeReader { flow, task_of, local: flow.entry.table(0), entered: flow.entry.table(false) };
        for task in team_of.keys() {
            let nodes = reader.canonical(&sorted.members[task]);
            let (number, order) = known.entry(reader.read(&nodes).0).or_insert_with(|| {
                let mut order: Vec<_> = (0..nodes.len()).collect();
                order.sort_unstable_by_key(|&position| nodes[position]);
                (sorted.shapes.len(), order)
            });
            sorted.members[task]
                .iter_mut()
                .zip(&*order)
                .for_each(|(member, &position)| *member = nodes[position]);
            let (shape, outside) = reader.read(&sorted.members[task]);
            sorted.outside.push(outside);
            if *number == sorted.shapes.len() {
                sorted.shapes.push((shape, Vec::new()));
            }
            sorted.shapes[*number].1.push(task);
        }
        sorted
    }

    /// Tasks of one shape, parted by which of their operands are constants.
    pub fn by_constants(&self, alike: &[Task]) -> Vec<Vec<Task>> {
        let pattern =
            |task| -> Vec<_> { self.outside[task].iter().map(|feed| feed.value().is_none()).collect() };
        partition(alike.iter().copied(), pattern)
    }

    /// Gives a task of its own to each constant that stands where tasks of the same shape have a value, unless the
    /// tasks are better parted by their constants.
    fn store_constants(&mut self, flow: &Dataflow, actions: &mut Actions) {
        let entry = flow.entry;
        let named: FxHashMap<_, _> =
            entry.values().filter_map(|value| Some((entry.constant(value)?, value))).collect();
        let mut stored = Vec::new();
        let mut is_stored = entry.table(false);
        for (_, alike) in &self.shapes {
            let patterns = self.by_constants(alike).len();
            if patterns == 1 || patterns <= CONSTANT_PATTERNS && alike.len() >= patterns * TASKS_A_PATTERN {
                continue;
            }
            let has_value =
                |slot: usize| alike.iter().any(|&task| self.outside[task][slot].value().is_some());
            let mixed: Vec<_> = (0..self.outside[alike[0]].len()).filter(|&slot| has_value(slot)).collect();
            for (&task, &slot) in alike.iter().flat_map(|task| mixed.iter().map(move |slot| (task, slot))) {
                let feed = &mut self.outside[task][slot];
                let Some((&constant, &value)) = feed.constant().and_then(|it| named.get_key_value(&it))
                else {
                    continue;
                };
                *feed = Feed::Value(Signed::plus(value));
                if !std::mem::replace(&mut is_stored[value], true) {
                    self.members.push([value]);
                    stored.push((self.outside.push([Feed::Constant(constant)]), constant.ty()));
                }
            }
        }
        for alike in partition(stored, |(_, ty)| ty) {
            let ty = alike[0].1;
            let copy = actions.wrap(Op::Cast(Value::new(0)), Some(ty), SiteId::UNKNOWN, |_| ty);
            let shape = TaskShape { actions: vec![copy], links: vec![OperandLink::Outside] };
            self.shapes.push((shape, alike.into_iter().map(|(task, _)| task).collect()));
        }
    }

    /// Puts the constant in place of an operand that is known to be that constant in every task of a shape.
    fn fold_known_operands(&mut self, flow: &Dataflow, actions: &Actions) {
        for (_, alike) in &self.shapes {
            for slot in 0..self.outside[alike[0]].len() {
                let known = |&task: &Task| match self.outside[task][slot] {
                    Feed::Value(value) => flow.constant_result(value, actions),
                    Feed::Constant(constant) => Some(constant),
                };
                if let Some(constant) =
                    known(&alike[0]).filter(|&first| alike.iter().all(|task| known(task) == Some(first)))
                {
                    alike.iter().for_each(|&task| self.outside[task][slot] = Feed::Constant(constant));
                }
            }
        }
    }
}

struct ShapeReader<'a> {
    flow: &'a Dataflow<'a>,
    task_of: SecondaryMap<Value, Task>,
    /// The number of each value within its task.
    local: SecondaryMap<Value, u32>,
    entered: SecondaryMap<Value, bool>,
}

impl ShapeReader<'_> {
    /// The nodes of a task, depth first from the last, which does not depend on when inner ones were traced.
    fn canonical(&mut self, members: &[Value]) -> Vec<Value> {
        let (mut order, mut pending) = (Vec::with_capacity(members.len()), members.to_vec());
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.entered[node], true) {
                order.push(node);
                pending.extend(
                    self.flow.sources(node).filter(|&source| self.task_of[source] == self.task_of[node]),
                );
            }
        }
        order
    }

    /// The shape of a task whose nodes are in the given order, and its outside operands.
    fn read(&mut self, nodes: &[Value]) -> (TaskShape, Vec<Feed>) {
        let flow = self.flow;
        let values = nodes.iter().flat_map(|&node| flow.results(node)).zip(0..);
        values.for_each(|(value, number)| value.into_iter().for_each(|value| self.local[value] = number));
        let (mut shape, mut outside) = (TaskShape::default(), Vec::new());
        for &node in nodes {
            shape.actions.push(flow.actions[node]);
            for &operand in &flow.operands[node] {
                let feed = match flow.maker(operand.magnitude) {
                    Some(maker) if self.task_of[maker] == self.task_of[node] => {
                        shape.links.push(OperandLink::Inside {
                            value: self.local[operand.magnitude],
                            negated: operand.negative,
                        });
                        continue;
                    }
                    Some(_) => Some(Feed::Value(operand)),
                    None => flow.constant(operand).map(Feed::Constant),
                };
                shape.links.push(if feed.is_some() { OperandLink::Outside } else { OperandLink::Point });
                outside.extend(feed);
            }
        }
        (shape, outside)
    }
}
