//! The walk that simplifies a function. It drops what no thread reaches, and dissolves needless regions.
//!
//! Where one arm of an `If` never comes back, the other's code moves after the `If`. Early exits and loop
//! tests thus have one shape: an `If` with one arm that leaves and one that is empty.

use lanework_ir::{Function, Op, Rewriter, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Identities;
use super::origins::{self, SoleValue};
use crate::structure::Structure;
use crate::walk::{after, after_results, before, between};

/// The simpler function, and whether its control flow changed in a way that may allow more.
pub(super) fn tidy(function: &Function, rules: &Identities) -> (Function, bool) {
    let structure = Structure::of(function);
    let mut walk = Simplifier {
        rewriter: Rewriter::new(function),
        rules,
        origins: origins::find(function, &structure),
        structure: &structure,
        dissolved: FxHashSet::default(),
        reached: FxHashSet::default(),
        steps: vec![Pending::Code(Value::new(function.params.len()), Value::new(function.len()))],
        changed: false,
    };
    while let Some(step) = walk.steps.pop() {
        walk.take(step);
    }
    (walk.rewriter.finish(), walk.changed)
}

/// What is left to do. Regions are named as in the source.
#[derive(Clone, Copy)]
enum Pending {
    /// The instructions from the first up to the second.
    Code(Value, Value),
    EmptyArm(Value),
    Else,
    End(Value),
}

struct Simplifier<'a> {
    rewriter: Rewriter<'a>,
    rules: &'a Identities<'a>,
    structure: &'a Structure,
    origins: FxHashMap<Value, SoleValue>,
    /// Regions whose one `Break` just names their results.
    dissolved: FxHashSet<Value>,
    /// Regions that some thread leaves by their end.
    reached: FxHashSet<Value>,
    steps: Vec<Pending>,
    changed: bool,
}

impl Simplifier<'_> {
    fn take(&mut self, step: Pending) {
        match step {
            Pending::Code(first, end) => self.code(first, end),
            Pending::EmptyArm(start) => {
                self.reached.insert(start);
                self.rewriter.out.break_to(self.rewriter.get(start), &[]);
            }
            Pending::Else => self.rewriter.out.begin_else(),
            Pending::End(start) => self.end(start),
        }
    }

    fn code(&mut self, first: Value, end: Value) {
        let source = self.rewriter.source;
        for value in between(first, end) {
            if self.rewriter.out.is_terminated() {
                self.changed |= source.op(value) != Op::Unreachable;
                return;
            }
            if source.op(value).opens_region() {
                self.steps.push(Pending::Code(after_results(source, self.structure[value].end), end));
                return self.open(value);
            }
            self.instruction(value);
        }
    }

    fn instruction(&mut self, value: Value) {
        let source = self.rewriter.source;
        match (self.rewriter.import(value), source.try_ty(value)) {
            (op, Some(ty)) => {
                let new = self.rules.push(&mut self.rewriter.out, value, op, ty);
                self.rewriter.set(value, new);
            }
            (op @ Op::Check { ok, .. }, _) if let Some(ok) = self.rewriter.out.function().constant(ok) => {
                if ok.bits() == 0 {
                    self.rewriter.out.push(op, None);
                    self.rewriter.out.push(Op::Unreachable, None);
                }
            }
            (op, _) => match source.op(value) {
                Op::Break(start, _) if self.dissolved.contains(&start) => {
                    self.name_results(self.structure[start].end, value);
                }
                Op::Break(start, _) => {
                    self.reached.insert(start);
                    self.rewriter.replace(value, op);
                }
                _ => self.rewriter.replace(value, op),
            },
        }
    }

    /// Makes the results of `anchor` stand for the list of `supplier`.
    fn name_results(&mut self, anchor: Value, supplier: Value) {
        let source = self.rewriter.source;
        for (index, result) in source.results_of(anchor) {
            self.rewriter.set(result, self.rewriter.get(source.listed(supplier)[index]));
        }
    }

    /// Copies the results of `anchor` that have no origin, and then names the others.
    fn copy_results(&mut self, anchor: Value) {
        let source = self.rewriter.source;
        for (_, result) in source.results_of(anchor).filter(|(_, result)| !self.origins.contains_key(result))
        {
            self.rewriter.copy(result);
        }
        for (_, result) in source.results_of(anchor) {
            let new = match self.origins.get(&result) {
                Some(&SoleValue::Constant(constant)) => self.rewriter.out.constant(constant),
                Some(&SoleValue::Value(value)) => self.rewriter.get(value),
                None => continue,
            };
            self.rewriter.set(result, new);
        }
    }

    fn open(&mut self, start: Value) {
        let (source, region) = (self.rewriter.source, &self.structure[start]);
        let first = after_results(source, start);
        match (self.rewriter.import(start), region.otherwise) {
            (Op::If(condition), Some(otherwise)) => {
                let arms = [(first, otherwise), (after(otherwise), region.end)];
                match self.rewriter.out.function().constant(condition) {
                    Some(known) => self.open_once(start, arms[usize::from(known.bits() == 0)]),
                    None => self.open_branch(start, condition, arms),
                }
            }
            (op, _) if !region.continues.is_empty() => {
                self.rewriter.replace(start, op);
                self.copy_results(start);
                self.steps.extend([Pending::End(start), Pending::Code(first, region.end)]);
            }
            _ => {
                self.name_results(start, start);
                self.open_once(start, (first, region.end));
            }
        }
    }

    /// A region that just runs one arm once.
    fn open_once(&mut self, start: Value, (first, end): (Value, Value)) {
        let mut breaks = self.structure[start].breaks.iter().filter(|&&jump| first <= jump && jump < end);
        if breaks.all(|&jump| jump == before(end)) {
            self.dissolved.insert(start);
            self.changed = true;
        } else {
            self.changed |= self.rewriter.source.op(start) != Op::Block;
            self.rewriter.replace(start, Op::Block);
            self.steps.push(Pending::End(start));
        }
        self.steps.push(Pending::Code(first, end));
    }

    fn open_branch(&mut self, start: Value, condition: Value, arms: [(Value, Value); 2]) {
        self.rewriter.replace(start, Op::If(condition));
        let mut steps = arms.map(|(first, end)| Pending::Code(first, end));
        if let Some(arm) = self.main_arm(start, arms) {
            self.dissolved.insert(start);
            self.steps.push(std::mem::replace(&mut steps[arm], Pending::EmptyArm(start)));
        }
        self.steps.extend([Pending::End(start), steps[1], Pending::Else, steps[0]]);
    }

    /// The arm whose code can stand after the `If`, since the other never gets there.
    fn main_arm(&self, start: Value, arms: [(Value, Value); 2]) -> Option<usize> {
        let repeats = |end| matches!(self.rewriter.source.op(before(end)), Op::Continue(..));
        match self.structure[start].breaks[..] {
            [only] => arms.iter().position(|&(_, end)| only == before(end)),
            [] => (0..2).max_by_key(|&arm| (repeats(arms[arm].1), arms[arm].1.index() - arms[arm].0.index())),
            _ => None,
        }
    }

    fn end(&mut self, start: Value) {
        let end = self.structure[start].end;
        self.rewriter.copy(end);
        if !self.reached.contains(&start) {
            self.changed |= !self.structure[start].breaks.is_empty();
            self.rewriter.out.push(Op::Unreachable, None);
        } else if !self.dissolved.contains(&start) {
            self.copy_results(end);
        }
    }
}
