//! Sorts tasks by their shape: their actions, and how those feed each other.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Library, Operand, Role};
use super::lists::{Lists, partition};

/// Tasks of one shape that have constants in more patterns than this read them from memory instead.
const CONSTANT_PATTERNS: usize = 4;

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

    fn by_shape(graph: &Graph, task_of: &[u32], count: usize) -> Self {
        let members = Lists::gather(count, || graph.nodes().map(|node| (task_of[node] as usize, node)));
        let mut sorted = Self { members, outside: Lists::new(), shapes: Vec::new(), alike: Vec::new() };
        let mut numbers: FxHashMap<Shape, usize> = FxHashMap::default();
        let mut local = vec![0; graph.value_count()];
        let (mut shape, mut outside) = (Shape::default(), Vec::new());
        for task in 0..count {
            shape.actions.clear();
            shape.links.clear();
            let mut values = 0..;
            for node in sorted.members[task].iter().map(|&node| node as usize) {
                shape.actions.push(graph.action_index(node));
                for &operand in graph.operands(node) {
                    match operand.value().filter(|&value| task_of[graph.maker(value)] as usize == task) {
                        Some(value) => {
                            shape
                                .links
                                .push(Link::Inside { value: local[value], negated: operand.is_negated() });
                        }
                        None => {
                            shape.links.push(Link::Outside);
                            outside.push(operand);
                        }
                    }
                }
                graph.results(node).zip(&mut values).for_each(|(value, number)| local[value] = number);
            }
            sorted.outside.push(outside.drain(..));
            let number = numbers.get(&shape).copied().unwrap_or_else(|| {
                numbers.insert(shape.clone(), sorted.shapes.len());
                sorted.shapes.push(shape.clone());
                sorted.alike.push(Vec::new());
                sorted.shapes.len() - 1
            });
            sorted.alike[number].push(task as u32);
        }
        sorted
    }

    /// The tasks of one shape, parted by which of their operands are constants.
    pub fn by_constants(&self, shape: usize) -> Vec<Vec<u32>> {
        let pattern = |task: u32| -> Vec<_> {
            self.outside[task as usize].iter().map(|operand| operand.value().is_none()).collect()
        };
        partition(&self.alike[shape], pattern)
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
    for shape in
        (0..sorted.shapes.len()).filter(|&shape| sorted.by_constants(shape).len() > CONSTANT_PATTERNS)
    {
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
