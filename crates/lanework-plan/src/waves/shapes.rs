//! Sorts tasks by their shape: their actions, and how those feed each other.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Library, Operand, Role};
use super::lists::{Lists, partition};

/// Tasks of one shape that have constants in more patterns than this read them from memory instead.
const CONSTANT_PATTERNS: usize = 4;
/// They also do if each pattern would have fewer tasks than this, on average.
const TASKS_A_PATTERN: usize = 32;

/// Where a step of a kind gets an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Link {
    /// The task's next outside operand.
    Outside,
    /// A result of an earlier step, counting the results of all steps.
    Inside { value: u32, negated: bool },
}

/// The actions of a task in order, and the links of all their operands.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub actions: Vec<u32>,
    pub links: Vec<Link>,
}

/// The tasks, numbered by their first nodes, with their shapes.
pub(super) struct Sorted {
    pub members: Lists<u32>,
    pub outside: Lists<Operand>,
    pub shapes: Vec<Shape>,
    /// The tasks of each shape.
    alike: Vec<Vec<u32>>,
}

impl Sorted {
    /// Sorts `count` tasks, and may add more that hold constants.
    pub fn new(graph: &mut Graph, library: &mut Library, mut task_of: Vec<u32>, count: usize) -> Self {
        let mut sorted = Self::by_shape(graph, &task_of, count);
        let added = store_constants(&sorted, graph, library, &mut task_of);
        if added > 0 {
            sorted = Self::by_shape(graph, &task_of, count + added);
        }
        sorted.fold_known_operands(graph, library);
        sorted
    }

    /// Puts the constant in place of an operand that is known to be that constant in every task of a shape.
    fn fold_known_operands(&mut self, graph: &Graph, library: &mut Library) {
        for alike in &self.alike {
            for slot in 0..self.outside[alike[0] as usize].len() {
                let known = |&task: &u32| graph.known(self.outside[task as usize][slot], library);
                if let Some(constant) =
                    known(&alike[0]).filter(|&first| alike.iter().all(|t| known(t) == Some(first)))
                {
                    let constant = library.operand(constant);
                    alike.iter().for_each(|&task| self.outside[task as usize][slot] = constant);
                }
            }
        }
    }

    /// Tasks are compared in a canonical order of their nodes, and run in the order of the first of their shape.
    fn by_shape(graph: &Graph, task_of: &[u32], count: usize) -> Self {
        let members = Lists::gather(count, || graph.nodes().map(|node| (task_of[node] as usize, node)));
        let mut sorted = Self { members, outside: Lists::new(), shapes: Vec::new(), alike: Vec::new() };
        let mut known: FxHashMap<Shape, (usize, Vec<usize>)> = FxHashMap::default();
        let mut reader = Reader::new(graph, task_of);
        for task in 0..count {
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
                sorted.shapes.push(shape);
                sorted.alike.push(Vec::new());
            }
            sorted.alike[*number].push(task as u32);
        }
        sorted
    }

    /// Whether the tasks of a shape are better kept together than parted by their constants.
    fn is_too_mixed(&self, shape: usize) -> bool {
        let patterns = self.by_constants(shape).len();
        patterns > CONSTANT_PATTERNS || (patterns > 1 && self.alike[shape].len() < patterns * TASKS_A_PATTERN)
    }

    /// The tasks of one shape, parted by which of their operands are constants.
    pub fn by_constants(&self, shape: usize) -> Vec<Vec<u32>> {
        let pattern = |task: u32| -> Vec<_> {
            self.outside[task as usize].iter().map(|operand| operand.value().is_none()).collect()
        };
        partition(&self.alike[shape], pattern)
    }
}

/// Reads the shapes of tasks.
struct Reader<'a> {
    graph: &'a Graph,
    task_of: &'a [u32],
    /// The number of each value within its task.
    local: Vec<u32>,
    entered: Vec<bool>,
}

impl<'a> Reader<'a> {
    fn new(graph: &'a Graph, task_of: &'a [u32]) -> Self {
        Self { graph, task_of, local: vec![0; graph.value_count()], entered: vec![false; task_of.len()] }
    }

    /// The nodes of a task, depth first from the last, which does not depend on when inner ones were traced.
    fn canonical(&mut self, members: &[u32]) -> Vec<u32> {
        let mut order = Vec::with_capacity(members.len());
        let mut pending: Vec<_> = members.iter().map(|&node| node as usize).collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.entered[node], true) {
                order.push(node as u32);
                pending.extend(
                    self.graph.sources(node).filter(|&source| self.task_of[source] == self.task_of[node]),
                );
            }
        }
        order
    }

    /// The shape of a task whose nodes are in the given order, and its outside operands.
    fn read(&mut self, nodes: &[u32]) -> (Shape, Vec<Operand>) {
        let (graph, nodes) = (self.graph, nodes.iter().map(|&node| node as usize));
        nodes
            .clone()
            .flat_map(|node| graph.results(node))
            .zip(0..)
            .for_each(|(value, number)| self.local[value] = number);
        let (mut shape, mut outside) = (Shape::default(), Vec::new());
        for node in nodes {
            shape.actions.push(graph.action_index(node));
            for &operand in graph.operands(node) {
                let inside =
                    operand.value().filter(|&value| self.task_of[graph.maker(value)] == self.task_of[node]);
                shape.links.push(match inside {
                    Some(value) => Link::Inside { value: self.local[value], negated: operand.is_negated() },
                    None => Link::Outside,
                });
                outside.extend(inside.is_none().then_some(operand));
            }
        }
        (shape, outside)
    }
}

/// Gives a task of its own to each constant that stands where tasks of the same shape have a value.
fn store_constants(
    sorted: &Sorted,
    graph: &mut Graph,
    library: &mut Library,
    task_of: &mut Vec<u32>,
) -> usize {
    let mut stored = FxHashMap::default();
    for shape in (0..sorted.shapes.len()).filter(|&shape| sorted.is_too_mixed(shape)) {
        let alike = &sorted.alike[shape];
        let has_value: Vec<_> = (0..sorted.outside[alike[0] as usize].len())
            .map(|slot| alike.iter().any(|&task| sorted.outside[task as usize][slot].value().is_some()))
            .collect();
        for &task in alike {
            let (mut links, mut has_value) = (sorted.shapes[shape].links.iter(), has_value.iter());
            for node in sorted.members[task as usize].iter().map(|&node| node as usize) {
                for index in 0..graph.operands(node).len() {
                    let operand = graph.operands(node)[index];
                    let is_mixed = links.next() == Some(&Link::Outside) && has_value.next() == Some(&true);
                    let Some(constant) = library.constant(operand).filter(|_| is_mixed) else { continue };
                    let new_task = (sorted.members.len() + stored.len()) as u32;
                    let value = *stored.entry(constant).or_insert_with(|| {
                        let copy = library.helper(Role::Plain, constant.ty());
                        task_of.push(new_task);
                        graph.push(library, copy, &[operand]).start
                    });
                    graph.operands_mut(node)[index] = Operand::of(value);
                }
            }
        }
    }
    stored.len()
}
