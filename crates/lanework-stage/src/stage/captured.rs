//! Variables that a closure changes.
//!
//! A closure may be called in any branch or loop, of any function, and none of those can name what it captures. So
//! the scalars of such a variable lie in a cell of the trace, which every region carries while the variable lives.

use std::ops::Range;

use super::place::TypedPlace;
use super::storage::{Root, ScalarStorage, State, gather, scatter};
use crate::trace::{Node, keep, with};
use crate::value::Held;

/// The scalars of a variable, in the trace.
#[derive(Clone, Copy)]
pub struct Cell(usize);

impl Cell {
    pub(super) fn new(nodes: Vec<Node>) -> Self {
        with(|trace| {
            let cells = &mut trace.cells;
            cells.live.push(cells.contents.len());
            cells.contents.push(nodes);
            Self(cells.contents.len() - 1)
        })
    }

    /// Lets later regions forget it.
    pub(super) fn close(self) {
        with(|trace| trace.cells.live.retain(|&cell| cell != self.0));
    }

    /// Whether a closure that is called now may change anything.
    pub(super) fn any_is_live() -> bool {
        with(|trace| !trace.cells.live.is_empty())
    }

    pub(super) fn read(self) -> Vec<Node> {
        self.read_held(0..self.held())
    }

    /// The variable, to read or to change. Since this takes no `&mut`, every closure of a twin is `Fn`.
    pub fn contents(self) -> &'static mut Self {
        keep(self)
    }

    /// The copy that a `move` closure takes.
    pub fn moved_cell(self) -> Self {
        Self::new(self.read())
    }
}

impl Root for Cell {}

impl ScalarStorage for Cell {
    fn held(&self) -> usize {
        with(|trace| trace.cells.contents[self.0].len())
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        with(|trace| trace.cells.contents[self.0][leaves].to_vec())
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        with(|trace| trace.cells.contents[self.0][first..][..nodes.len()].copy_from_slice(nodes));
    }
}

/// The place of all of a variable.
pub fn place_of_variable<T: Held>(_: &T, name: &str) -> TypedPlace<T> {
    TypedPlace::in_variable(name)
}

/// Keeps a variable in a cell, and writes it back at the end of its scope.
pub struct Capture<'a> {
    /// Where it is meanwhile.
    pub cell: Cell,
    home: &'a mut dyn ScalarStorage,
}

impl<'a> Capture<'a> {
    /// Moves the scalars of `home` to a new cell.
    pub fn new(home: &'a mut dyn ScalarStorage) -> Self {
        Self { cell: Cell::new(home.read_held(0..home.held())), home }
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.home.write_held(0, &self.cell.read());
            self.cell.close();
        }
    }
}

/// The cells that a region carries beside its state: those that were live at its start.
pub(super) struct CarriedCells(Vec<Cell>);

impl CarriedCells {
    pub fn now() -> Self {
        with(|trace| {
            // Nothing closes the cell of a `move` closure, which may have been left behind in an arm.
            let is_in_scope = |cell: &usize| {
                trace.cells.contents[*cell].iter().all(|&node| trace.recorder.check_scope(node).is_ok())
            };
            Self(trace.cells.live.iter().copied().filter(is_in_scope).map(Cell).collect())
        })
    }

    pub fn gather(&self, state: State) -> Vec<Node> {
        let mut nodes = gather(state);
        nodes.extend(self.0.iter().flat_map(|cell| cell.read()));
        nodes
    }

    pub fn scatter(&self, state: State, nodes: &[Node]) {
        let mut end = nodes.len();
        for mut cell in self.0.iter().rev().copied() {
            let start = end - cell.held();
            cell.write_held(0, &nodes[start..end]);
            end = start;
        }
        scatter(state, &nodes[..end]);
    }
}
