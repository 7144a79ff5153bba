//! Orders the steps of an arm: each goal after what it needs, and at once any step that frees a register.

use super::graph::{ArmSteps, Mobility};

/// Which steps are taken for their own sake, in the order written. The others wait until they are needed.
#[derive(Clone, Copy)]
pub(super) enum Goals {
    /// Effects alone.
    Effects,
    /// Effects, and each step that is the last to use a value that others use too.
    LastUses,
    /// All but loads.
    Arithmetic,
}

impl Goals {
    pub const ALL: [Self; 3] = [Self::Arithmetic, Self::LastUses, Self::Effects];

    fn include(self, graph: &ArmSteps, step: u32) -> bool {
        let ends_shared = |&operand: &u32| matches!(graph.users[operand], [_, .., last] if last == step);
        match (graph.kind(step), self) {
            (Mobility::Fixed, _) | (Mobility::Pure, Self::Arithmetic) => true,
            (Mobility::Pure, Self::LastUses) => graph.operands[step].iter().any(ends_shared),
            _ => false,
        }
    }
}

/// Every step that is needed, in a valid order.
pub(super) fn schedule(graph: &ArmSteps, goals: Goals) -> Vec<u32> {
    let count =
        |lists: &super::graph::StepLists| (0..graph.len()).map(|step| lists[step].len() as u32).collect();
    let mut scheduler = Scheduler {
        graph,
        order: Vec::with_capacity(graph.kinds.len()),
        done: vec![false; graph.kinds.len()],
        missing: count(&graph.operands),
        uses_left: count(&graph.users),
        freeing: Vec::new(),
        path: Vec::new(),
    };
    (0..graph.len()).filter(|&step| goals.include(graph, step)).for_each(|goal| scheduler.reach(goal));
    scheduler.order
}

struct Scheduler<'a> {
    graph: &'a ArmSteps,
    order: Vec<u32>,
    done: Vec<bool>,
    /// For each step, its operands and its users that are not done.
    missing: Vec<u32>,
    uses_left: Vec<u32>,
    /// Steps that may be ready to free a register.
    freeing: Vec<u32>,
    /// The steps that wait for operands, each with the number that it has seen to.
    path: Vec<(u32, usize)>,
}

impl Scheduler<'_> {
    fn reach(&mut self, goal: u32) {
        self.path.push((goal, 0));
        while let Some((step, seen)) = self.path.pop() {
            match self.graph.operands[step].get(seen) {
                _ if self.done[step as usize] => {}
                Some(&operand) => self.path.extend([(step, seen + 1), (operand, 0)]),
                None => {
                    self.take(step);
                    self.take_freeing();
                }
            }
        }
    }

    fn take_freeing(&mut self) {
        let graph = self.graph;
        // Nothing may follow the terminator.
        while let Some(step) = self.freeing.pop().filter(|_| !self.done[self.done.len() - 1]) {
            if !self.done[step as usize]
                && self.missing[step as usize] == 0
                && graph.kind(step) == Mobility::Pure
                && graph.operands[step].iter().any(|&operand| self.uses_left[operand as usize] == 1)
            {
                self.take(step);
            }
        }
    }

    fn take(&mut self, step: u32) {
        let graph = self.graph;
        for &placed in graph.free_operands[step].iter().chain([&step]) {
            if !std::mem::replace(&mut self.done[placed as usize], true) {
                self.order.push(placed);
            }
        }
        for &operand in &graph.operands[step] {
            self.uses_left[operand as usize] -= 1;
            if self.uses_left[operand as usize] == 1 {
                self.freeing.extend(graph.users[operand].iter().rfind(|&&user| !self.done[user as usize]));
            }
        }
        for &user in graph.users[step].iter().rev() {
            self.missing[user as usize] -= 1;
            if self.missing[user as usize] == 0 {
                self.freeing.push(user);
            }
        }
    }
}
