//! Blocks, branches and loops, and the values that meet at their ends.
//!
//! Nothing falls through: each arm ends with [`Recorder::leave`], [`Recorder::repeat`], [`Recorder::exit`] or
//! [`Recorder::abandon_arm`]. To merge variables, a language passes their scalars to each `leave`, and takes them
//! back from [`Recorder::end`].

use lanework_ir::{Binary, Compare, Op, Type, Value};

use crate::body::UnendedRegion;
use crate::error::{Error, Result, require};
use crate::node::{Node, expect_types};
use crate::recorder::Recorder;

/// A loop that may wait for other threads looks for their faults once in this many rounds.
const ROUNDS_BETWEEN_FAULT_CHECKS: u32 = 1024;

/// A block, a branch or a loop, as the target of a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionHandle {
    function: u32,
    opener: Value,
}

impl Recorder {
    fn open(&mut self, opener: Value, awaits_else: bool) -> RegionHandle {
        self.body.open.push(UnendedRegion {
            opener,
            awaits_else,
            round: None,
            results: None,
            open_exits: Vec::new(),
        });
        RegionHandle { function: self.body.serial, opener }
    }

    /// The regions that are open in the current function, outermost first.
    pub fn open_regions(&self) -> impl ExactSizeIterator<Item = RegionHandle> {
        self.body.open.iter().map(|open| RegionHandle { function: self.body.serial, opener: open.opener })
    }

    pub(crate) fn position(&self, region: RegionHandle) -> Result<usize> {
        let found = self.body.open.binary_search_by_key(&region.opener, |open| open.opener).ok();
        let found = found.filter(|_| region.function == self.body.serial);
        found.ok_or_else(|| Error::Invalid("a jump goes to a branch or a loop that it is not inside".into()))
    }

    /// Opens a region that runs once.
    pub fn begin_block(&mut self) -> Result<RegionHandle> {
        self.push(Op::Block, None).map(|opener| self.open(opener, false))
    }

    /// Opens a branch, and starts the arm that runs if `condition` holds.
    pub fn begin_if(&mut self, condition: Node) -> Result<RegionHandle> {
        condition.expect(Type::Bool, "a condition")?;
        let condition = self.value(condition)?;
        self.push(Op::If(condition), None).map(|opener| self.open(opener, true))
    }

    /// Starts the second arm of the innermost region, a branch.
    pub fn begin_else(&mut self) -> Result<()> {
        require!(
            self.body.open.last().is_some_and(|open| open.awaits_else),
            "no branch waits for its second arm"
        );
        let open = self.close_arm()?;
        self.body.open.push(UnendedRegion { awaits_else: false, ..open });
        self.body.code.begin_else();
        Ok(())
    }

    /// Opens a loop that carries values from round to round, and gives their current ones. If it may be waiting
    /// for another thread, it stops once one has faulted.
    pub fn begin_loop(&mut self, first: &[Node]) -> Result<(RegionHandle, Vec<Node>)> {
        let (region, mut current) = self.begin_counted_loop(&[&[Node::of(0u32)], first].concat())?;
        let position = self.position(region)?;
        self.body.open[position].round = Some(current.remove(0));
        Ok((region, current))
    }

    /// As [`begin_loop`](Self::begin_loop), for one that ends whatever other threads do.
    pub fn begin_counted_loop(&mut self, first: &[Node]) -> Result<(RegionHandle, Vec<Node>)> {
        let first = self.values(first)?;
        let (opener, current) = self.body.code.begin_loop(&first);
        Ok((self.open(opener, false), self.body.nodes(current)))
    }

    /// Ends the arm by starting the next round of a loop.
    pub fn repeat(&mut self, region: RegionHandle, next: &[Node]) -> Result<()> {
        let (mut round, code) = (self.body.open[self.position(region)?].round, self.code());
        let Op::Loop(first) = code.op(region.opener) else {
            return Err(Error::Invalid("only a loop can be repeated".into()));
        };
        let carried = code.list(first)[usize::from(round.is_some())..].iter().map(|&value| code.ty(value));
        expect_types(next, carried, "the loop")?;
        if let Some(round) = round.as_mut().filter(|_| self.synchronises) {
            *round = self.binary(Binary::Add, *round, Node::of(1u32))?;
            self.look_for_faults(*round)?;
        }
        let next = self.values(&[round.as_slice(), next].concat())?;
        self.body.code.continue_to(region.opener, &next);
        Ok(())
    }

    fn look_for_faults(&mut self, round: Node) -> Result<()> {
        let phase = self.binary(Binary::And, round, Node::of(ROUNDS_BETWEEN_FAULT_CHECKS - 1))?;
        let is_due = self.compare(Compare::Eq, phase, Node::of(0u32))?;
        let branch = self.begin_if(is_due)?;
        self.push(Op::StopIfFaulted, None)?;
        self.leave(branch, &[])?;
        self.begin_else()?;
        self.leave(branch, &[])?;
        self.end().map(drop)
    }

    /// Ends the arm by leaving a region, with its results.
    pub fn leave(&mut self, region: RegionHandle, results: &[Node]) -> Result<()> {
        let position = self.position(region)?;
        require!(self.body.open[position].open_exits.is_empty(), "the region has an open exit");
        if let Some(earlier) = &self.body.open[position].results {
            expect_types(results, earlier.iter().map(|&(ty, _)| ty), "the end of the branch or loop")?;
        }
        let values = self.values(results)?;
        self.body.code.break_to(region.opener, &values);
        let outlives_region = |node: &Node| match *node {
            Node::Constant(_) => true,
            Node::Computed { value, .. } => value < region.opener,
        };
        let first = || results.iter().map(|&node| (node.ty(), Some(node).filter(outlives_region))).collect();
        for ((_, agreed), node) in
            self.body.open[position].results.get_or_insert_with(first).iter_mut().zip(results)
        {
            *agreed = agreed.filter(|agreed| agreed == node);
        }
        Ok(())
    }

    /// The number of results that [`end`](Self::end) would give now.
    pub fn results_so_far(&self) -> usize {
        self.body.open.last().and_then(|open| open.results.as_ref()).map_or(0, Vec::len)
    }

    /// Ends an arm whose end no thread reaches, unless it has ended with a jump.
    pub fn abandon_arm(&mut self) -> Result<()> {
        if self.has_left() { Ok(()) } else { self.push(Op::Unreachable, None).map(drop) }
    }

    /// Closes the innermost region, and gives its results if anything leaves it. One on which all exits agree is
    /// that same node, so a variable that no arm changes stays what it was.
    pub fn end(&mut self) -> Result<Option<Vec<Node>>> {
        require!(!self.body.open.last().is_some_and(|open| open.awaits_else), "the branch has no second arm");
        require!(
            self.body.open.last().is_none_or(|open| open.open_exits.is_empty()),
            "the region has an open exit"
        );
        let UnendedRegion { opener, results, .. } = self.close_arm()?;
        let body = &mut self.body;
        let of = body.code.push(Op::End(opener), None);
        let result = |(index, (ty, agreed)): (u32, (Type, Option<Node>))| {
            agreed.unwrap_or_else(|| {
                let value = body.code.push(Op::Result { of, index }, Some(ty));
                body.node(value)
            })
        };
        Ok(results.map(|results| (0..).zip(results).map(result).collect()))
    }

    pub(crate) fn close_arm(&mut self) -> Result<UnendedRegion> {
        require!(self.body.open.is_empty() || self.has_left(), "an arm must end with a jump");
        let open =
            self.body.open.pop().ok_or_else(|| Error::Invalid("no branch or loop has been begun".into()))?;
        self.body.close_arm(open.opener);
        Ok(open)
    }
}
