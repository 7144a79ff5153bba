//! The optimised function as a row of steps. A step is an instruction, or a whole region.

use std::ops::Range;

use lanework_ir::{Function, Module, Op, PrimaryMap, Unary, Value};

use crate::cost::{CostModel, KernelDescription, WorkCount, describe_thread_kernel};
use crate::frame::KernelFrame;

/// The unit in which a GPU's memory is written. Outputs that share one are stored by one piece.
const SECTOR_BYTES: u32 = 32;

pub(super) struct FlatBody<'a> {
    pub function: &'a Function,
    pub frame: KernelFrame,
    pub model: &'a CostModel,
    /// What each kernel's module starts as.
    pub shell: Module,
    /// The results of the function; none if it always faults.
    pub results: &'a [Value],
    /// Runs of results that are stored together, each after the step that completes it, in that order.
    outputs: Vec<(Value, Range<usize>)>,
    /// For the first instruction of each step, the one after its last. A region's results are steps of their own.
    ends: PrimaryMap<Value, Value>,
    /// The size and the price of each instruction.
    costs: PrimaryMap<Value, (u64, u64)>,
}

impl<'a> FlatBody<'a> {
    pub fn new(function: &'a Function, frame: KernelFrame, shell: Module, model: &'a CostModel) -> Self {
        let mut ends: PrimaryMap<Value, _> = (1..=function.len()).map(Value::new).collect();
        for value in function.values() {
            if let Op::End(start) = function.op(value) {
                ends[start] = ends[value];
            }
        }
        let results = match function.op(Value::new(function.len() - 1)) {
            Op::Return(list) => function.list(list),
            _ => &[],
        };
        let sectors = frame.outputs[..results.len()]
            .chunk_by(|a, b| a.memory == b.memory && a.offset / SECTOR_BYTES == b.offset / SECTOR_BYTES);
        let runs = sectors.scan(0, |next, sector| Some(std::mem::replace(next, *next + sector.len())..*next));
        let mut outputs: Vec<_> = runs
            .map(|run| (sources(function, &results[run.clone()]).max().unwrap_or(Value::new(0)), run))
            .collect();
        outputs.sort_by_key(|&(last, _)| last);
        let cost = |value| {
            let (work, _) = WorkCount::of_fused_instruction(function, value);
            (work.length as u64, in_instructions(model.arithmetic_cycles(&work), model))
        };
        Self {
            function,
            frame,
            model,
            shell,
            results,
            outputs,
            ends,
            costs: function.values().map(cost).collect(),
        }
    }

    pub fn block_threads(&self) -> u32 {
        self.shell.block_size.map_or(1, |[threads, ..]| threads)
    }

    /// The position of the terminator, which is no step.
    pub fn end(&self) -> Value {
        Value::new(self.function.len() - 1)
    }

    pub fn steps(&self, range: Range<Value>) -> impl Iterator<Item = Value> {
        let next = |step: &Value| self.ends.get(*step).copied();
        std::iter::successors(Some(range.start), next).take_while(move |&step| step < range.end)
    }

    pub fn instructions(&self, step: Value) -> impl ExactSizeIterator<Item = Value> + use<> {
        (step.index()..self.ends[step].index()).map(Value::new)
    }

    pub fn longest_step(&self) -> usize {
        self.steps(Value::new(0)..self.end()).map(|step| self.instructions(step).len()).max().unwrap_or(0)
    }

    /// The runs of results that steps in `range` complete.
    pub fn outputs(&self, range: Range<Value>) -> &[(Value, Range<usize>)] {
        let position = |bound| self.outputs.partition_point(|&(last, _)| last < bound);
        &self.outputs[position(range.start)..position(range.end)]
    }

    /// The steps that those results need, each after the step that completes its run.
    pub fn output_sources(&self, range: Range<Value>) -> impl Iterator<Item = (Value, Value)> {
        self.outputs(range).iter().flat_map(|(last, run)| {
            sources(self.function, &self.results[run.clone()]).map(|source| (*last, source))
        })
    }

    /// Visits the earlier steps that a step needs.
    pub fn for_each_operand(&self, step: Value, mut visit: impl FnMut(Value)) {
        if let Op::Result { of, .. } = self.function.op(step)
            && let Op::End(region) = self.function.op(of)
        {
            return visit(region);
        }
        for value in self.instructions(step) {
            self.function.for_each_operand(value, |operand| {
                if operand < step {
                    visit(operand);
                }
            });
        }
    }

    /// Whether a step must run, once and in its turn, whoever uses its value.
    pub fn has_effect(&self, step: Value) -> bool {
        use Op::*;
        self.instructions(step).any(|value| match self.function.op(value) {
            Load(at) => !self.shell[at.memory].is_read_only(),
            Param(_) | Result { .. } | Else(_) | End(_) => false,
            op => !(op.is_pure() || op.opens_region() || op.is_terminator()),
        })
    }

    /// Whether a later piece may run a step again. A loop may be long, however short its code.
    pub fn can_repeat(&self, step: Value) -> bool {
        !self.has_effect(step)
            && !self.instructions(step).any(|value| matches!(self.function.op(value), Op::Loop(_)))
    }

    /// About how many machine instructions a step has.
    pub fn size(&self, step: Value) -> u64 {
        self.instructions(step).map(|value| self.costs[value].0).sum()
    }

    /// The time of a step, in that of an `f32` instruction.
    pub fn price(&self, step: Value) -> u64 {
        self.instructions(step).map(|value| self.costs[value].1).sum()
    }

    /// Likewise, the time to read a step's value from the device's memory.
    pub fn transfer(&self, step: Value) -> u64 {
        in_instructions(self.model.memory_cycles(self.function.ty(step).size().into()), self.model)
    }

    pub fn describe(&self, kernel: &Module) -> KernelDescription {
        let is_streamed = |memory| self.frame.is_streamed(memory);
        describe_thread_kernel(kernel.entry(), self.block_threads(), is_streamed, self.model)
    }
}

fn in_instructions(cycles: f64, model: &CostModel) -> u64 {
    (cycles / model.lane_cycles()).round() as u64
}

/// The steps behind results. Constants and negations stand just before the `Return`, and are made at the store.
fn sources<'a>(function: &'a Function, results: &'a [Value]) -> impl Iterator<Item = Value> + 'a {
    results.iter().filter_map(|&result| match function.op(result) {
        Op::Const(_) => None,
        Op::Unary(Unary::Neg, magnitude) => Some(magnitude),
        _ => Some(result),
    })
}
