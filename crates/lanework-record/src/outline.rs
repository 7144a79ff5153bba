//! Calls whose bodies are recorded in place, and cut out when the function ends.
//!
//! A language that runs a callee's source at each call gets constants folded through it, and faults that name each
//! caller's line. Its unit takes the values that the stretch of code uses, and gives those that later code uses.
//! Inlining it gives back the same instructions, in the same order.

use std::ops::Range;

use lanework_ir::{Builder, Function, MAX_CALL_DEPTH, Op, Rewriter, SecondaryMap, SiteId, Value};
use rustc_hash::FxHashSet;

use crate::body::CallStretch;
use crate::error::{Result, require};
use crate::recorder::Recorder;

/// A longer chain of calls keeps only its inner ones, which leaves room for units around it.
const MAX_DEPTH: usize = MAX_CALL_DEPTH / 2;

/// Where the code of a call starts.
#[derive(Clone, Copy, Debug)]
pub struct CallStart {
    function: u32,
    position: usize,
    site: SiteId,
}

impl Recorder {
    /// Notes the start of a call, at the current site.
    pub fn mark(&self) -> CallStart {
        CallStart { function: self.body.serial, position: self.code().len(), site: self.site() }
    }

    /// Makes a call of all that was recorded since `mark`. It stays in place if it computes nothing, if a jump
    /// leaves it, or if it opens or closes one of its caller's regions.
    pub fn keep_as_call(&mut self, mark: CallStart, name: &str) -> Result<()> {
        let (range, body) = (mark.position..self.code().len(), &mut self.body);
        let before = body.stretches.partition_point(|stretch| stretch.range.end <= range.start);
        let inner = &body.stretches[before..];
        let nests =
            mark.function == body.serial && inner.first().is_none_or(|it| it.range.start >= range.start);
        require!(nests, "the call of `{name}` does not end where it began");
        let depth = inner.iter().map(|stretch| stretch.depth).max().unwrap_or(body.calls.depth) + 1;
        if !range.is_empty() && depth <= MAX_DEPTH {
            let inner = body.stretches.split_off(before);
            body.stretches.push(CallStretch { name: name.into(), site: mark.site, range, inner, depth });
        }
        Ok(())
    }

    /// The function with a call for each stretch.
    pub(crate) fn outlined(&mut self, source: Function, stretches: &[CallStretch]) -> Function {
        if stretches.is_empty() {
            return source;
        }
        // The parameters are copied as instructions, since those that were added later stand anywhere.
        let mut rewriter = Rewriter::whole(&source, Builder::new(source.name.clone(), &[]), []);
        Outliner::new(self, &source).copy(&mut rewriter, 0..source.len(), stretches);
        let mut function = rewriter.finish();
        function.params = source.params;
        function
    }
}

/// It recurses, and reads an instruction, once for each stretch around it.
pub(crate) struct Outliner<'a> {
    recorder: &'a mut Recorder,
    last_uses: SecondaryMap<Value, Value>,
}

impl<'a> Outliner<'a> {
    pub fn new(recorder: &'a mut Recorder, source: &Function) -> Self {
        let mut last_uses = source.table(Value::new(0));
        source.values().for_each(|user| source.for_each_operand(user, |operand| last_uses[operand] = user));
        Self { recorder, last_uses }
    }

    /// Copies some instructions, with a call for each stretch among them that can be one.
    pub fn copy(&mut self, rewriter: &mut Rewriter, range: Range<usize>, stretches: &[CallStretch]) {
        let mut next = range.start;
        for stretch in stretches {
            let shared = stretch.range.start.max(range.start)..stretch.range.end.min(range.end);
            if shared.is_empty() {
                continue;
            }
            copy_plain(rewriter, next..shared.start);
            next = shared.end;
            match inputs(rewriter.source, &shared).filter(|_| shared == stretch.range) {
                Some(inputs) => self.call(rewriter, stretch, &inputs),
                None => self.copy(rewriter, shared, &stretch.inner),
            }
        }
        copy_plain(rewriter, next..range.end);
    }

    fn call(&mut self, caller: &mut Rewriter, stretch: &CallStretch, inputs: &[Value]) {
        let (source, CallStretch { name, site, range, inner, .. }) = (caller.source, stretch);
        let outlives =
            |&value: &Value| self.last_uses[value].index() >= range.end && source.constant(value).is_none();
        let outputs: Vec<_> = range.clone().map(Value::new).filter(outlives).collect();
        let mut callee = Rewriter::extracting(source, inputs);
        self.copy(&mut callee, range.clone(), inner);
        let mut callee = callee.finish_with(&outputs);
        callee.name.clone_from(name);
        let unit = self.recorder.add_unit(callee);
        self.recorder.calls[unit.index()].was_stretch = true;
        let arguments: Vec<_> = inputs.iter().map(|&input| caller.get(input)).collect();
        caller.out.site = *site;
        let results = caller.out.call(unit, &arguments, &self.recorder.module[unit].results);
        outputs.into_iter().zip(results).for_each(|(output, result)| caller.set(output, result));
    }
}

/// Each function gets its own copies of the constants that it uses.
fn copy_plain(rewriter: &mut Rewriter, range: Range<usize>) {
    let source = rewriter.source;
    for value in range.map(Value::new) {
        source.for_each_operand(value, |operand| {
            if let Some(constant) = source.constant(operand) {
                let copy = rewriter.out.constant(constant);
                rewriter.set(operand, copy);
            }
        });
        rewriter.copy(value);
    }
}

/// The earlier values that some instructions use, if those can be a function.
fn inputs(source: &Function, range: &Range<usize>) -> Option<Vec<Value>> {
    let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
    let (mut open, mut computes) = (0usize, false);
    for value in range.clone().map(Value::new) {
        let mut op = source.op(value);
        let is_tied_to_caller = op.anchor_mut().is_some_and(|anchor| anchor.index() < range.start);
        if is_tied_to_caller
            || matches!(op, Op::Param(_) | Op::Return(_))
            || (open == 0 && op.is_terminator())
        {
            return None;
        }
        open = open + usize::from(op.opens_region()) - usize::from(matches!(op, Op::End(_)));
        computes |= !matches!(op, Op::Const(_));
        source.for_each_operand(value, |operand| {
            if operand.index() < range.start && source.constant(operand).is_none() && seen.insert(operand) {
                inputs.push(operand);
            }
        });
    }
    (open == 0 && computes).then_some(inputs)
}
