//! A minimum cut of a network, by Dinic's algorithm.

/// A capacity that no cut can afford.
pub(super) const UNLIMITED: u64 = u64::MAX / 4;
pub(super) const SOURCE: usize = 0;
pub(super) const SINK: usize = 1;

const NONE: u32 = u32::MAX;

/// Edges come in pairs: `edge ^ 1` runs the other way.
struct Edge {
    to: u32,
    /// The next edge from the same node.
    next: u32,
    room: u64,
}

#[derive(Default)]
pub(super) struct Network {
    first_edges: Vec<u32>,
    edges: Vec<Edge>,
}

impl Network {
    pub fn connect(&mut self, from: usize, to: usize, capacity: u64) {
        self.first_edges.resize(self.first_edges.len().max(from.max(to) + 1), NONE);
        for (from, to, room) in [(from, to, capacity), (to, from, 0)] {
            let next = std::mem::replace(&mut self.first_edges[from], self.edges.len() as u32);
            self.edges.push(Edge { to: to as u32, next, room });
        }
    }

    /// For each node, whether it lies on the source's side of the minimum cut nearest to the source.
    pub fn source_side(mut self) -> Vec<bool> {
        self.first_edges.resize(self.first_edges.len().max(SINK + 1), NONE);
        loop {
            let levels = self.levels();
            if levels[SINK] == NONE {
                return levels.into_iter().map(|level| level != NONE).collect();
            }
            self.saturate(&levels);
        }
    }

    /// Distances from the source along edges with room. The sink is one level beyond any neighbour, so that
    /// one round serves paths of every length.
    fn levels(&self) -> Vec<u32> {
        let mut levels = vec![NONE; self.first_edges.len()];
        levels[SOURCE] = 0;
        let mut queue = std::collections::VecDeque::from([SOURCE]);
        while let Some(node) = queue.pop_front() {
            let mut next = self.first_edges[node];
            while let Some(edge) = self.edges.get(next as usize).filter(|_| node != SINK) {
                if edge.room > 0 && levels[edge.to as usize] == NONE {
                    levels[edge.to as usize] = levels[node] + 1;
                    queue.push_back(edge.to as usize);
                }
                next = edge.next;
            }
        }
        levels
    }

    /// Sends flow along rising paths until each has a full edge.
    fn saturate(&mut self, levels: &[u32]) {
        let mut untried = self.first_edges.clone();
        let mut path: Vec<usize> = Vec::new();
        loop {
            let node = path.last().map_or(SOURCE, |&edge| self.edges[edge].to as usize);
            if node == SINK {
                let amount = path.iter().map(|&edge| self.edges[edge].room).min().unwrap_or(0);
                for &edge in &path {
                    self.edges[edge].room -= amount;
                    self.edges[edge ^ 1].room += amount;
                }
                path.truncate(path.iter().position(|&edge| self.edges[edge].room == 0).unwrap_or(0));
            } else if let Some(edge) = self.edges.get(untried[node] as usize) {
                let to = edge.to as usize;
                if edge.room > 0 && (to == SINK || (levels[to] == levels[node] + 1 && untried[to] != NONE)) {
                    path.push(untried[node] as usize);
                } else {
                    untried[node] = edge.next;
                }
            } else if path.pop().is_none() {
                return;
            }
        }
    }
}
