//! The optimised function as a graph of steps, which may run in any order that their needs allow.

use std::ops::Range;

use lanework_ir::{
    Binary, EntitySet, Function, Module, Op, PackedOption, PrimaryMap, SecondaryMap, Space, Type, Unary,
    Value, entities,
};

use super::solve::SolveCall;
use crate::cost::WorkCount;
use crate::frame::{KernelFrame, PortField, Surplus};
use crate::lists::KeyedLists;
use crate::products::Chain;
use crate::rows::{self, Chunk};
use crate::solves::Solve;

entities! {
    pub(super) struct Step;
}

pub(super) enum Action {
    /// An instruction, or a whole region with its results.
    Code(Range<usize>),
    Read(Chunk),
    Write(Chunk),
    /// It has a kernel to itself.
    Products(Box<Products>),
    /// So has this.
    Solve(Box<SolveCall>),
}

/// A chain of products, and the values that it takes and gives.
pub(super) struct Products {
    pub chain: Chain,
    /// For each of its loads, and of its stores.
    pub inputs: Vec<Ends>,
    pub outputs: Vec<Ends>,
}

pub(super) enum Ends {
    /// They go through scratch memory.
    Values(Vec<Value>),
    /// They are neighbours in a row of an array, from this one on.
    Fields(PortField),
}

pub(super) struct StepFacts {
    pub action: Action,
    pub work: WorkCount,
    /// Cycles in which its thread can start nothing else, since the code branches.
    pub waits: f64,
    /// Bytes of the arrays that it reads or writes.
    pub bytes: u32,
    /// The last step with an effect that must run before it, such as the check that guards a load.
    pub follows: PackedOption<Step>,
    /// Whether it must run, once and in its turn, whoever uses its values.
    pub has_effect: bool,
    /// Whether it may run a second time.
    pub can_repeat: bool,
}

pub(super) struct StepGraph {
    pub function: Function,
    pub frame: KernelFrame,
    /// What each kernel's module starts as.
    pub shell: Module,
    /// The results of the function; none if it always faults.
    pub results: Vec<Value>,
    pub surplus: Surplus,
    /// In an order in which they can run: the code as it stands, each part after its reads, and then writes.
    pub steps: PrimaryMap<Step, StepFacts>,
    operands: KeyedLists<Step, Value>,
    defined: KeyedLists<Step, Value>,
    makers: SecondaryMap<Value, PackedOption<Step>>,
    /// The inputs of chains and solves, which must lie in memory just as they are.
    passed: EntitySet<Value>,
}

impl StepGraph {
    /// `chains` has one for each call that is not among `solves`. With `may_stage`, long rows go through shared memory.
    pub fn new(
        function: Function,
        (chains, solves): (Vec<Chain>, Vec<SolveCall>),
        (frame, shell): (KernelFrame, Module),
        may_stage: bool,
    ) -> Self {
        let end = function.len() - 1;
        let results = match function.op(Value::new(end)) {
            Op::Return(list) => function.list(list).to_vec(),
            _ => Vec::new(),
        };
        let has = |wanted: fn(Op) -> bool| function.values().any(|value| wanted(function.op(value)));
        // A surplus thread would print its point's lines again.
        let may_stage = may_stage && !has(|op| matches!(op, Op::Print(..)));
        let can_stop = has(|op| matches!(op, Op::Check { .. }));
        let mut reads = rows::chunks(&frame.inputs, false, may_stage);
        if !solves.is_empty() {
            let wanted = wanted_in_registers(&function, &solves);
            reads.retain(|chunk| chunk.fields.clone().any(|input| wanted.contains(Value::new(input))));
        }
        let mut writes = rows::chunks(&frame.outputs[..results.len()], true, may_stage);
        let mut passed = EntitySet::new();
        for call in function.values().filter(|&value| matches!(function.op(value), Op::Call(..))) {
            function.for_each_operand(call, |argument| _ = passed.insert(argument));
        }
        let mut body = Self {
            function,
            frame,
            shell,
            results,
            surplus: Surplus::Returns,
            steps: PrimaryMap::new(),
            operands: KeyedLists::new(),
            defined: KeyedLists::new(),
            makers: SecondaryMap::new(),
            passed,
        };

        // Rows that are copied to local memory must not all wait in registers, so each is read when it is needed.
        let is_local =
            |op| matches!(op, Op::Store(at, _) if matches!(body.shell[at.memory].space, Space::Local { .. }));
        let reads_late = can_stop && body.function.ops().any(is_local);
        let (mut last_effect, mut reads) = (None, reads.into_iter().peekable());
        let mut read_up_to = |body: &mut Self, last_effect: &mut Option<Step>, inputs: usize| {
            while let Some(chunk) = reads.next_if(|chunk| chunk.fields.start < inputs) {
                // A thread that has stopped would not copy its share of the others' rows.
                let is_ordered = can_stop && chunk.tile_bytes() > 0;
                let step = body.add_rows(Action::Read(chunk), is_ordered, last_effect.filter(|_| is_ordered));
                *last_effect = is_ordered.then_some(step).or(*last_effect);
            }
        };
        read_up_to(&mut body, &mut last_effect, if reads_late { 0 } else { usize::MAX });
        let (mut start, mut chains) = (body.function.params.len(), chains.into_iter());
        let used_twice = if chains.len() > 0 { body.used_twice() } else { EntitySet::new() };
        let mut solves = solves.into_iter().peekable();
        while start < end {
            let range = start..step_end(&body.function, start);
            let first = Value::new(std::mem::replace(&mut start, range.end));
            if reads_late {
                let inputs = body.inputs_before(range.clone());
                read_up_to(&mut body, &mut last_effect, inputs);
            }
            if let Some(solve) = solves.next_if(|solve| solve.call == first) {
                let (operands, results) = (solve.passed().collect(), solve.results.clone());
                let facts = StepFacts::of_own_kernel(Action::Solve(Box::new(solve)), false);
                body.add(facts, operands, results.into_iter().flatten());
            } else if matches!(body.function.op(first), Op::Call(..)) {
                let chain = chains.next().expect("each call has its chain");
                body.add_products(first, chain, &used_twice, &mut writes);
            } else if !body.is_free(first) {
                let step = body.add_code(range, last_effect);
                last_effect = body.steps[step].has_effect.then_some(step).or(last_effect);
            }
        }
        read_up_to(&mut body, &mut last_effect, usize::MAX);
        writes.into_iter().for_each(|chunk| _ = body.add_rows(Action::Write(chunk), true, None));
        if body.steps.values().any(|step| step.action.tile_bytes() > 0) {
            body.surplus = Surplus::Repeats;
        }
        body
    }

    /// How many of the inputs must have been read before some code: all, if it can stop its thread.
    fn inputs_before(&self, code: Range<usize>) -> usize {
        let (function, mut count) = (&self.function, 0);
        for value in code.map(Value::new) {
            if matches!(function.op(value), Op::Check { .. } | Op::Call(..)) {
                return usize::MAX;
            }
            function.for_each_operand(value, |operand| {
                if operand.index() < function.params.len() {
                    count = count.max(operand.index() + 1);
                }
            });
        }
        count
    }

    fn add(
        &mut self,
        facts: StepFacts,
        mut operands: Vec<Value>,
        defined: impl Iterator<Item = Value>,
    ) -> Step {
        operands.retain_mut(|operand| self.register(*operand).map(|register| *operand = register).is_some());
        operands.sort_unstable();
        operands.dedup();
        self.operands.push(operands);
        let step = self.steps.push(facts);
        self.defined.push(defined.inspect(|&value| self.makers[value] = step.into()));
        step
    }

    fn add_rows(&mut self, action: Action, has_effect: bool, follows: Option<Step>) -> Step {
        let (chunk, fields, operands, defined) = match &action {
            Action::Read(chunk) => (chunk, &self.frame.inputs, Vec::new(), chunk.fields.clone()),
            Action::Write(chunk) => {
                (chunk, &self.frame.outputs, self.results[chunk.fields.clone()].to_vec(), 0..0)
            }
            _ => unreachable!("only reads and writes move rows"),
        };
        let work = WorkCount::of_counts(Type::U32, 0.0, chunk.instructions().into());
        let bytes = fields[chunk.fields.clone()].iter().map(|field| field.ty.size()).sum();
        let facts = StepFacts {
            action,
            work,
            waits: 0.0,
            bytes,
            follows: follows.into(),
            has_effect,
            can_repeat: !has_effect,
        };
        self.add(facts, operands, defined.map(Value::new))
    }

    fn add_code(&mut self, range: Range<usize>, last_effect: Option<Step>) -> Step {
        let (function, first) = (&self.function, Value::new(range.start));
        let (mut operands, mut has_effect, mut has_loop) = (Vec::new(), false, false);
        for value in range.clone().map(Value::new) {
            function.for_each_operand(value, |operand| operands.extend((operand < first).then_some(operand)));
            has_loop |= matches!(function.op(value), Op::Loop(_));
            has_effect |= match function.op(value) {
                Op::Load(at) => !self.shell[at.memory].is_read_only(),
                Op::Result { .. } | Op::Else(_) | Op::End(_) => false,
                op => !(op.is_pure() || op.opens_region() || op.is_terminator()),
            };
        }
        let is_result = |&value: &usize| matches!(function.op(Value::new(value)), Op::Result { .. });
        let defined = match function.try_ty(first) {
            Some(_) => range.clone(),
            None => range.clone().rev().take_while(is_result).last().unwrap_or(range.end)..range.end,
        };
        let follows = last_effect.filter(|_| !function.op(first).is_pure()).into();
        // A loop may be long, however short its code.
        let can_repeat = !has_effect && !has_loop;
        let (work, latency) = WorkCount::of_fused_code(function, range.clone());
        let branches = matches!(function.op(first), Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _));
        let waits = if branches || range.len() > 1 { latency } else { 0.0 };
        let facts =
            StepFacts { action: Action::Code(range), work, waits, bytes: 0, follows, has_effect, can_repeat };
        self.add(facts, operands, defined.map(Value::new))
    }

    /// The chain reads and writes the arrays itself where it can, and those writes are then taken out.
    fn add_products(
        &mut self,
        call: Value,
        chain: Chain,
        used_twice: &EntitySet<Value>,
        writes: &mut Vec<Chunk>,
    ) {
        let Op::Call(_, list) = self.function.op(call) else { unreachable!("a chain is a call") };
        let mut arguments = self.function.list(list).iter().copied();
        let mut results = self.function.results_of(call).map(|(_, result)| result);
        let loads = chain.loads().map(|count| self.loaded(arguments.by_ref().take(count).collect()));
        let stores =
            chain.stores().map(|count| self.stored(results.by_ref().take(count).collect(), used_twice));
        let (inputs, outputs): (Vec<_>, Vec<_>) = (loads.collect(), stores.collect());
        drop(results);
        let mut has_effect = false;
        for ends in &outputs {
            if let Ends::Fields(first) = ends {
                writes.retain(|chunk| self.frame.outputs[chunk.fields.start].memory != first.memory);
                has_effect = true;
            }
        }
        let [operands, defined] =
            [&inputs, &outputs].map(|all| Vec::from_iter(all.iter().flat_map(Ends::values).copied()));
        let action = Action::Products(Box::new(Products { chain, inputs, outputs }));
        self.add(StepFacts::of_own_kernel(action, has_effect), operands, defined.into_iter());
    }

    fn loaded(&self, values: Vec<Value>) -> Ends {
        let first = values[0].index();
        let are_inputs = values.iter().zip(first..).all(|(value, index)| value.index() == index);
        let fields =
            self.frame.inputs.get(first..first + values.len()).filter(|&it| are_inputs && are_neighbours(it));
        fields.map_or(Ends::Values(values), |fields| Ends::Fields(fields[0]))
    }

    fn stored(&self, values: Vec<Value>, used_twice: &EntitySet<Value>) -> Ends {
        let place = self.results.windows(values.len()).position(|outputs| outputs == values);
        let fields = place.map(|first| &self.frame.outputs[first..first + values.len()]).filter(|&fields| {
            let is_whole_row = fields[0].stride as usize == fields.len() * fields[0].ty.size() as usize;
            is_whole_row && are_neighbours(fields) && !values.iter().any(|&it| used_twice.contains(it))
        });
        fields.map_or(Ends::Values(values), |fields| Ends::Fields(fields[0]))
    }

    fn used_twice(&self) -> EntitySet<Value> {
        let (mut once, mut twice) = (EntitySet::new(), EntitySet::new());
        for value in self.function.values() {
            self.function
                .for_each_operand(value, |operand| _ = !once.insert(operand) && twice.insert(operand));
        }
        twice
    }

    /// Whether a value becomes a part of the instructions that use it: a constant, a parameter or a change of sign.
    pub fn is_free(&self, value: Value) -> bool {
        let function = &self.function;
        match function.op(value) {
            _ if self.passed.contains(value) => false,
            Op::Const(_) | Op::Length(_) => true,
            Op::Unary(Unary::Neg | Unary::Abs, inner) => {
                function.ty(value).is_float()
                    && !matches!(function.op(inner), Op::Unary(Unary::Neg | Unary::Abs, _))
            }
            Op::Load(at) if self.shell[at.memory].space == Space::Argument => {
                function.op(at.index) == Op::Const(0) && at.offset < self.shell[at.memory].element_size
            }
            _ => false,
        }
    }

    /// The value whose register an operand is read from.
    fn register(&self, operand: Value) -> Option<Value> {
        match self.function.op(operand) {
            _ if !self.is_free(operand) => Some(operand),
            Op::Unary(_, magnitude) => self.register(magnitude),
            _ => None,
        }
    }

    /// The values that a step needs in registers, in rising order.
    pub fn operands(&self, step: Step) -> &[Value] {
        &self.operands[step]
    }

    /// The values that it leaves there.
    pub fn defined(&self, step: Step) -> &[Value] {
        &self.defined[step]
    }

    pub fn maker(&self, value: Value) -> Step {
        self.makers[value].expect("a value in a register has a step")
    }

    /// The steps that must run before it.
    pub fn needs(&self, step: Step) -> impl DoubleEndedIterator<Item = Step> {
        let makers = self.operands(step).iter().map(|&operand| self.maker(operand));
        self.steps[step].follows.expand().into_iter().chain(makers)
    }

    /// The bytes that a value takes in memory. Narrow ones are widened.
    pub fn size(&self, value: Value) -> u32 {
        self.function.ty(value).size().max(4)
    }

    pub fn chains(&self) -> impl Iterator<Item = &Chain> {
        self.steps.values().filter_map(|step| match &step.action {
            Action::Products(products) => Some(&products.chain),
            _ => None,
        })
    }

    pub fn solves(&self) -> impl Iterator<Item = Solve> {
        self.steps.values().filter_map(|step| match &step.action {
            Action::Solve(call) => Some(call.solve),
            _ => None,
        })
    }

    /// Whether a step is a region so long that its own values may fill the registers.
    pub fn is_long_region(&self, step: Step) -> bool {
        matches!(&self.steps[step].action, Action::Code(range) if range.len() > 64)
    }

    pub fn has_own_kernels(&self) -> bool {
        self.steps.keys().any(|step| self.has_own_kernel(step))
    }

    pub fn has_own_kernel(&self, step: Step) -> bool {
        matches!(self.steps[step].action, Action::Products(_) | Action::Solve(_))
    }
}

impl StepFacts {
    fn of_own_kernel(action: Action, has_effect: bool) -> Self {
        let (work, follows) = (WorkCount::default(), None.into());
        Self { action, work, waits: 0.0, bytes: 0, follows, has_effect, can_repeat: false }
    }

    /// Its instructions in the code.
    pub fn length(&self) -> u32 {
        self.work.length as u32
    }
}

impl Action {
    /// The shared memory that its rows go through, for each thread.
    pub fn tile_bytes(&self) -> u32 {
        match self {
            Self::Read(chunk) | Self::Write(chunk) => chunk.tile_bytes(),
            _ => 0,
        }
    }
}

impl Ends {
    fn values(&self) -> &[Value] {
        if let Self::Values(values) = self { values } else { &[] }
    }
}

/// All operands, but those that only solves read from their arrays.
fn wanted_in_registers(function: &Function, solves: &[SolveCall]) -> EntitySet<Value> {
    let (mut wanted, mut solves) = (EntitySet::new(), solves.iter().peekable());
    for value in function.values() {
        match solves.next_if(|solve| solve.call == value) {
            Some(solve) => wanted.extend(solve.passed()),
            None => function.for_each_operand(value, |operand| _ = wanted.insert(operand)),
        }
    }
    wanted
}

fn are_neighbours(fields: &[PortField]) -> bool {
    fields.iter().all(|field| !field.is_in_columns)
        && fields.windows(2).all(|pair| {
            pair[0].memory == pair[1].memory && pair[0].offset + pair[0].ty.size() == pair[1].offset
        })
}

/// The position after the instruction or region at `start`, and after its results.
fn step_end(function: &Function, start: usize) -> usize {
    let first = Value::new(start);
    let is_last = |&value: &Value| !function.op(first).opens_region() || function.op(value) == Op::End(first);
    let last = (start..).map(Value::new).find(is_last).expect("a region ends");
    last.index() + 1 + function.results_of(last).count()
}
