//! Regions for a language that learns what an arm changes only by running it.
//!
//! Such a language cannot name a region's results at its first exit, nor a loop's carried values before the body has
//! run once. So it [leaves](Recorder::leave_open) with no results, and gives those of all exits where they
//! [meet](Recorder::meet); and it tries a loop, [discards](Recorder::discard) it, and records it again.

use lanework_ir::{Type, Value};

use crate::amendments::LateResult;
use crate::body::UnendedRegion;
use crate::error::{Error, Result, require};
use crate::node::Node;
use crate::recorder::Recorder;
use crate::region::RegionHandle;

impl Recorder {
    /// Ends the arm by leaving a region, whose results [`meet`](Self::meet) will be given.
    pub fn leave_open(&mut self, region: RegionHandle) -> Result<()> {
        self.expect_room()?;
        let position = self.position(region)?;
        let (exit, body) = (Value::new(self.code().len()), &mut self.body);
        require!(body.open[position].results.is_none(), "the region has an exit that named its results");
        body.code.break_to(body.open[position].opener, &[]);
        body.open[position].open_exits.push(exit);
        Ok(())
    }

    /// Closes the innermost region, and gives its results, which have these types. `exits` has their values at each
    /// open exit, in order. A number of another type is converted as by `as`.
    pub fn meet(&mut self, types: &[Type], exits: &[Vec<Node>]) -> Result<Vec<Node>> {
        let Some(UnendedRegion { opener, open_exits, results: None, awaits_else: false, .. }) =
            self.body.open.last()
        else {
            return Err(Error::Invalid("no region waits for the results of its exits".into()));
        };
        let (opener, open_exits) = (*opener, open_exits.clone());
        require!(
            !exits.is_empty() && exits.len() == open_exits.len(),
            "the region has {} open exits, not {}",
            open_exits.len(),
            exits.len()
        );
        for (nodes, &exit) in exits.iter().zip(&open_exits) {
            require!(nodes.len() == types.len(), "an exit has {} results, not {}", nodes.len(), types.len());
            for (&node, &ty) in nodes.iter().zip(types) {
                require!(ty != Type::Bool || node.ty() == ty, "a {} cannot become a bool", node.ty());
                match node {
                    Node::Computed { function, .. } if function != self.body.serial => {
                        self.check_scope(node)?
                    }
                    Node::Computed { value, .. } if value > exit => return Err(Error::OutsideRegion),
                    _ => {}
                }
            }
        }
        let serial = self.close_arm().map(|_| self.body.serial)?;
        for (nodes, exit) in exits.iter().zip(open_exits) {
            let late = |&node: &Node| match node {
                Node::Computed { function, ty, .. } if function != serial => {
                    LateResult::Captured(self.capture(node), ty)
                }
                _ => LateResult::Own(node),
            };
            let results = nodes.iter().map(late).zip(types.iter().copied()).collect();
            self.body.amendments.results.insert(exit, results);
        }
        let results = self.body.code.end(types);
        let result = |(index, value): (usize, Value)| {
            let first = exits[0][index];
            let is_outside = !matches!(first, Node::Computed { function, value, .. } if function == serial && value > opener);
            let agree = is_outside && first.ty() == types[index] && exits.iter().all(|it| it[index] == first);
            if agree { first } else { self.body.node(value) }
        };
        Ok(results.into_iter().enumerate().map(result).collect())
    }

    /// Closes a region, with all that are open inside it, and leaves it out of the function.
    pub fn discard(&mut self, region: RegionHandle) -> Result<()> {
        let position = self.position(region)?;
        let opener = self.body.open[position].opener;
        while self.body.open.len() > position {
            self.abandon_arm()?;
            if self.body.open.last().is_some_and(|open| open.awaits_else) {
                self.begin_else()?;
            } else {
                self.close_arm()?;
                self.body.code.end(&[]);
            }
        }
        let (end, body) = (self.code().len(), &mut self.body);
        body.open.iter_mut().for_each(|open| open.open_exits.retain(|&exit| exit < opener));
        let discarded = &mut body.amendments.discarded;
        discarded.truncate(discarded.partition_point(|range| range.start < opener.index()));
        discarded.push(opener.index()..end);
        Ok(())
    }
}
