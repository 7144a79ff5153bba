//! Regions and jumps.
//!
//! naga can leave only the innermost loop or switch. A longer jump puts its *label* in the variable `skip`, and
//! leaves one level at a time until the label is met.
//!
//! The same variable keeps a block together. In the IR a barrier does not wait for threads that have returned or
//! faulted; in a shader every thread must reach every barrier. So all threads pass through each region that
//! holds a barrier, through both arms of a branch too, and the *segments* of code between barriers run only where
//! `skip` is 0. Such a loop ends when the block has voted that no thread is left in it. None of this is needed
//! where the whole block is known to reach each barrier together.

use lanework_ir::{List, Op, PrimaryMap, Type, Value};
use naga::{Barrier, Block, Statement, SwitchCase, SwitchValue};

use super::ShaderLanguage;
use super::code::{ShaderExpr, register};
use super::writer::{BuiltInput, ShaderWriter};

/// Where a jump goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum JumpTarget {
    /// The end of the kernel.
    Stop,
    /// The end of a region.
    After(Value),
    /// The next round of a loop, or the second arm of a branch.
    Within(Value),
}

impl JumpTarget {
    fn number(self) -> u32 {
        match self {
            Self::Stop => 1,
            Self::After(region) => 2 * region.index() as u32 + 2,
            Self::Within(region) => 2 * region.index() as u32 + 3,
        }
    }
}

/// A statement that `break` leaves: a loop, or a switch with one case.
struct Breakable {
    /// `None` for a segment.
    region: Option<Value>,
    is_left: bool,
    /// The jumps that pass through its end.
    passing: Vec<JumpTarget>,
}

/// A region that is open.
struct OpenConstruct<'c> {
    region: Value,
    condition: Option<ShaderExpr<'c>>,
    first_arm: Option<Block>,
}

/// The state of the jumps in one function.
pub struct Control<'c> {
    skip: ShaderExpr<'c>,
    /// How many votes the block has taken.
    votes: ShaderExpr<'c>,
    frames: Vec<OpenConstruct<'c>>,
    breakables: Vec<Breakable>,
    /// For each region, the instruction that ends it.
    ends: PrimaryMap<Value, Value>,
}

impl<'c> Control<'c> {
    pub fn new(code: &'c super::code::NagaBuilder<'c>, function: &lanework_ir::Function) -> Self {
        let (skip, votes) = (code.variable(Type::U32), code.variable(Type::U32));
        Self { skip, votes, frames: Vec::new(), breakables: Vec::new(), ends: function.region_ends() }
    }
}

impl<'c> ShaderWriter<'c> {
    fn open_breakable(&mut self, region: Option<Value>) {
        self.code.open();
        self.control.breakables.push(Breakable { region, is_left: false, passing: Vec::new() });
    }

    fn close_breakable(&mut self) -> (Block, Breakable) {
        (self.code.close(), self.control.breakables.pop().expect("a breakable is open"))
    }

    fn once(&self, body: Block, is_left: bool) {
        if !is_left {
            return self.code.push(Statement::Block(body));
        }
        let cases = vec![SwitchCase { value: SwitchValue::Default, body, fall_through: false }];
        self.code.push(Statement::Switch { selector: self.code.word(0).handle, cases });
    }

    pub fn open_segment(&mut self) {
        self.open_breakable(None);
    }

    pub fn close_segment(&mut self) {
        let (body, segment) = self.close_breakable();
        if !body.is_empty() {
            self.code.when(self.control.skip.load().eq(0), || self.once(body, segment.is_left));
        }
    }

    /// Code that every thread of the block runs.
    fn between_segments(&mut self, write: impl FnOnce(&mut Self)) {
        self.close_segment();
        write(self);
        self.open_segment();
    }

    fn resume_at(&self, label: JumpTarget) {
        let skip = self.control.skip.load();
        self.control.skip.store(skip.ne(label.number()).select(skip, 0));
    }

    pub fn barrier(&mut self) {
        let storage = if self.interface.writes_buffers { Barrier::STORAGE } else { Barrier::empty() };
        let barrier = Statement::ControlBarrier(Barrier::WORK_GROUP | storage);
        if self.flow.has_segments {
            self.between_segments(|this| this.code.push(barrier));
        } else {
            self.code.push(barrier);
        }
    }

    pub fn fence(&self) {
        let is_metal = self.target.language == ShaderLanguage::Metal;
        self.code.push(Statement::MemoryBarrier(if is_metal {
            super::metal::FENCE
        } else {
            Barrier::STORAGE
        }));
    }

    pub fn open_region(&mut self, region: Value) {
        let (code, op) = (self.code, self.function.op(region));
        let is_loop = matches!(op, Op::Loop(_));
        let anchors = [is_loop.then_some(region), Some(self.control.ends[region])];
        for (_, result) in anchors.into_iter().flatten().flat_map(|anchor| self.function.results_of(anchor)) {
            self.variables[result] = Some(code.variable(register(self.function.ty(result))));
        }
        if let Op::Loop(first) = op {
            self.pass(region, first);
            if self.flow.has_tangled_condition[region] {
                self.hide_first_values(region);
            }
        }
        let condition = if let Op::If(condition) = op { Some(self.get(condition)) } else { None };
        self.control.frames.push(OpenConstruct { region, condition, first_arm: None });
        if self.flow.synchronises[region] {
            if let Some(condition) = condition {
                self.control.skip.store(condition.select(code.word(0), JumpTarget::Within(region).number()));
            }
            return self.between_segments(|_| if is_loop { code.open() } else { Default::default() });
        }
        if is_loop || self.flow.left_from_within[region] {
            self.open_breakable(Some(region));
        }
        if condition.is_some() {
            code.open();
        }
    }

    /// Mesa tries to evaluate a loop's first condition as a tree, which takes exponential time unless it soon
    /// meets a value that it does not know.
    fn hide_first_values(&self, region: Value) {
        for variable in self.function.results_of(region).filter_map(|(_, result)| self.variables[result]) {
            variable.store(variable.load().hidden());
        }
    }

    pub fn second_arm(&mut self, region: Value) {
        if self.flow.synchronises[region] {
            return self.between_segments(|this| this.resume_at(JumpTarget::Within(region)));
        }
        self.control.frames.last_mut().expect("a region is open").first_arm = Some(self.code.close());
        self.code.open();
    }

    pub fn close_region(&mut self) {
        let OpenConstruct { region, condition, first_arm } =
            self.control.frames.pop().expect("a region is open");
        let is_loop = matches!(self.function.op(region), Op::Loop(_));
        if self.flow.synchronises[region] {
            return self.between_segments(|this| {
                if is_loop {
                    this.close_voting_loop(region);
                }
                this.resume_at(JumpTarget::After(region));
            });
        }
        if let (Some(condition), Some(accept)) = (condition, first_arm) {
            self.code.push(Statement::If { condition: condition.handle, accept, reject: self.code.close() });
        }
        if is_loop || self.flow.left_from_within[region] {
            let (body, breakable) = self.close_breakable();
            if is_loop {
                self.code.repeat(body)
            } else {
                self.once(body, breakable.is_left)
            }
            self.carry_on(&breakable.passing);
        }
    }

    /// Threads that want another round write the vote's number. Votes take two cells in turn, so that a quick
    /// thread's next vote cannot hide this one from a slow thread.
    fn close_voting_loop(&self, region: Value) {
        let (code, Control { skip, votes, .. }) = (self.code, &self.control);
        self.resume_at(JumpTarget::Within(region));
        let number = votes.load() + 1;
        votes.store(number);
        let cell = self.vote_cell(number & 1);
        code.when(skip.load().eq(0), || cell.store(number));
        code.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
        code.when(cell.load().ne(number), || code.push(Statement::Break));
        code.repeat(code.close());
    }

    fn vote_cell(&self, index: ShaderExpr<'c>) -> ShaderExpr<'c> {
        self.code
            .global(self.globals.votes.expect("a loop with a barrier has votes"), Type::U32)
            .element(index)
    }

    /// A barrier of the first round comes before the first vote.
    pub fn clear_votes(&self) {
        if self.globals.votes.is_some() {
            let clear = || [0, 1].into_iter().for_each(|cell| self.vote_cell(self.code.word(cell)).store(0));
            self.code.when(self.input(BuiltInput::Thread).eq(0), clear);
        }
    }

    /// After a breakable: sends on the jumps that have left it.
    fn carry_on(&mut self, labels: &[JumpTarget]) {
        if labels.is_empty() {
            return;
        }
        let (code, skip) = (self.code, self.control.skip);
        let outer = self.control.breakables.last_mut().expect("a jump's target is open");
        let mut passes = false;
        for &label in labels {
            match outer.statement_for(label) {
                Some(statement) => code.when(skip.load().eq(label.number()), || {
                    skip.store(0);
                    code.push(statement);
                }),
                None => passes = true,
            }
        }
        if passes {
            code.when(skip.load().ne(0), || code.push(Statement::Break));
        }
    }

    /// Gives the results of `anchor` their values.
    fn pass(&self, anchor: Value, values: List) {
        for (index, result) in self.function.results_of(anchor) {
            let variable = self.variables[result].expect("an open region's results have variables");
            variable.store(self.get(self.function.list(values)[index]));
        }
    }

    pub fn leave(&mut self, region: Value, results: List) {
        self.pass(self.control.ends[region], results);
        let falls_out = self.is_innermost(region) && !matches!(self.function.op(region), Op::Loop(_));
        self.jump_at_end_of_arm(JumpTarget::After(region), falls_out && !self.flow.synchronises[region]);
    }

    pub fn go_round(&mut self, region: Value, next: List) {
        self.pass(region, next);
        self.jump_at_end_of_arm(JumpTarget::Within(region), self.is_innermost(region));
    }

    pub fn end_thread(&mut self) {
        if self.flow.has_segments || self.control.frames.is_empty() {
            self.jump_at_end_of_arm(JumpTarget::Stop, self.control.frames.is_empty());
        } else {
            self.code.push(Statement::Return { value: None });
        }
    }

    fn is_innermost(&self, region: Value) -> bool {
        self.control.frames.last().is_some_and(|frame| frame.region == region)
    }

    fn jump_at_end_of_arm(&mut self, label: JumpTarget, gets_there_anyway: bool) {
        let ends_segment =
            self.control.frames.last().is_some_and(|frame| self.flow.synchronises[frame.region]);
        match (gets_there_anyway, ends_segment) {
            (true, _) => {}
            (false, true) => self.control.skip.store(label.number()),
            (false, false) => self.jump(label),
        }
    }

    pub fn stop(&mut self) {
        self.jump(JumpTarget::Stop);
    }

    fn jump(&mut self, label: JumpTarget) {
        let direct =
            self.control.breakables.last_mut().expect("a jump's target is open").statement_for(label);
        if direct.is_none() {
            self.control.skip.store(label.number());
        }
        self.code.push(direct.unwrap_or(Statement::Break));
    }
}

impl Breakable {
    /// Notes a jump from inside, and gives the statement that completes it, if one does.
    fn statement_for(&mut self, label: JumpTarget) -> Option<Statement> {
        self.is_left = true;
        match label {
            JumpTarget::After(region) if self.region == Some(region) => Some(Statement::Break),
            JumpTarget::Within(region) if self.region == Some(region) => Some(Statement::Continue),
            _ => {
                if !self.passing.contains(&label) {
                    self.passing.push(label);
                }
                None
            }
        }
    }
}
