//! Lays the arms of a function end to end, each under the condition that a thread gets there. Where ways meet, selects
//! pick the values. So branches of any depth give code of the same size.

use std::ops::Range;

use lanework_ir::{
    Binary, Builder, Compare, Function, FunctionId, Module, Op, PrimaryMap, Rewriter, SecondaryMap, SiteId,
    Space, Type, Unary, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::{JumpDestination, LoopOutline};
use super::part::{PartExtent, PartForm, PartId, PartTable, RuleParts};
use crate::code::{types_of, zero};
use crate::library::Differentiator;
use crate::logic::{and, not, or, truth};
use crate::refusal::Refusal;

/// Units, rules and loops inside one another.
const MAX_DEPTH: usize = 96;
/// An arm of so few quick instructions runs whether it is taken or not.
const MAX_UNGUARDED: usize = 12;

type Result<T> = std::result::Result<T, Refusal>;

pub fn flatten(
    module: &Module,
    library: &Differentiator,
    root: &Function,
    may_write: bool,
) -> Result<PartTable> {
    let (parts, units) = Default::default();
    let mut flattener = Flattener { module, library, may_write, parts, units, depth: 0 };
    flattener.function(root, PartExtent::Whole)?;
    Ok(flattener.parts)
}

struct Flattener<'a> {
    module: &'a Module,
    library: &'a Differentiator,
    may_write: bool,
    parts: PartTable,
    units: FxHashMap<FunctionId, PartId>,
    depth: usize,
}

struct LastUses {
    ends: PrimaryMap<Value, Value>,
    last_uses: SecondaryMap<Value, Value>,
}

/// The condition under which a jump is taken, and its values.
type Jump = (Value, Vec<Value>);

struct FlatteningRegion {
    before: Value,
    /// For the second arm of an `If`.
    otherwise: Value,
    /// One more than the index of the outermost region that a jump from it leaves; 0 for all.
    reach: usize,
}

/// The body of a function or of a loop, being flattened.
struct FlatBody<'a> {
    rewriter: Rewriter<'a>,
    /// Whether a thread gets to the next instruction.
    here: Value,
    open: Vec<FlatteningRegion>,
    jumps: FxHashMap<JumpDestination, Vec<Jump>>,
}

impl<'a> FlatBody<'a> {
    fn new(mut rewriter: Rewriter<'a>) -> Self {
        Self { here: rewriter.out.constant(true), rewriter, open: Vec::new(), jumps: FxHashMap::default() }
    }

    fn get_all(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| get(&mut self.rewriter, value)).collect()
    }

    fn jump(&mut self, to: JumpDestination, condition: Value, values: Vec<Value>) {
        if truth(self.rewriter.out.function(), condition) == Some(false) {
            return;
        }
        self.jumps.entry(to).or_default().push((condition, values));
        let reach = if let JumpDestination::After(region) = to { region.index() + 1 } else { 0 };
        self.open.last_mut().into_iter().for_each(|open| open.reach = open.reach.min(reach));
    }

    fn begin_region(&mut self, otherwise: Value) {
        self.open.push(FlatteningRegion { before: self.here, otherwise, reach: usize::MAX });
    }

    fn end_region(&mut self, opener: Value, end: Value) {
        let FlatteningRegion { before, reach, .. } = self.open.pop().expect("a region is open");
        self.open.last_mut().into_iter().for_each(|outer| outer.reach = outer.reach.min(reach));
        let jumps = self.jumps.remove(&JumpDestination::After(opener)).unwrap_or_default();
        let (source, out) = (self.rewriter.source, &mut self.rewriter.out);
        let never = out.constant(false);
        self.here = if reach > opener.index() {
            before
        } else {
            jumps.iter().fold(never, |any, it| or(out, any, it.0))
        };
        for (index, result) in source.results_of(end) {
            let options = jumps.iter().map(|(condition, values)| (*condition, values[index]));
            let chosen = choose(&mut self.rewriter.out, options, source.ty(result));
            self.rewriter.set(result, chosen);
        }
    }
}

/// The value whose condition holds, where one does.
fn choose(out: &mut Builder, options: impl DoubleEndedIterator<Item = (Value, Value)>, ty: Type) -> Value {
    let chosen =
        options.rev().reduce(|(_, rest), (condition, value)| (condition, out.select(condition, value, rest)));
    chosen.map_or_else(|| zero(out, ty), |(_, value)| value)
}

/// Each part has its own copies of the constants that it uses.
fn get(rewriter: &mut Rewriter, value: Value) -> Value {
    if let Some(constant) = rewriter.source.constant(value) {
        let copy = rewriter.out.constant(constant);
        rewriter.set(value, copy);
    }
    rewriter.get(value)
}

fn import(rewriter: &mut Rewriter, value: Value) -> Op {
    rewriter.source.for_each_operand(value, |operand| _ = get(rewriter, operand));
    rewriter.import(value)
}

fn copy_pure(rewriter: &mut Rewriter, values: &[Value]) {
    for &value in values {
        let op = import(rewriter, value);
        rewriter.replace(value, op);
    }
}

/// What these instructions use from before `first`, but for constants.
fn inputs(source: &Function, values: impl Iterator<Item = Value>, first: Value) -> Vec<Value> {
    let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
    for value in values {
        source.for_each_operand(value, |operand| {
            inputs.extend(
                (operand < first && source.constant(operand).is_none() && seen.insert(operand))
                    .then_some(operand),
            );
        });
    }
    inputs
}

fn is_quick(op: Op) -> bool {
    op.is_pure()
        && !matches!(op, Op::Math(..) | Op::Unary(Unary::Sqrt, _) | Op::Binary(Binary::Div | Binary::Rem, ..))
}

impl Flattener<'_> {
    fn deeper<T>(
        &mut self,
        source: &Function,
        at: Value,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.depth == MAX_DEPTH {
            let reason = format!("calls and loops are nested more than {MAX_DEPTH} deep");
            return Err(Refusal::at(self.module, source.site(at), reason));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn function(&mut self, source: &Function, extent: PartExtent) -> Result<PartId> {
        let mut last_uses = source.table(Value::new(0));
        source.values().for_each(|user| source.for_each_operand(user, |operand| last_uses[operand] = user));
        let outline = LastUses { ends: source.region_ends(), last_uses };
        let mut body = FlatBody::new(Rewriter::new(source));
        self.lay_out(&mut body, &outline, source.params.len()..source.len(), None)?;
        let (jumps, mut out) =
            (body.jumps.remove(&JumpDestination::Caller).unwrap_or_default(), body.rewriter.out);
        let result = |(index, &ty)| choose(&mut out, jumps.iter().map(|it: &Jump| (it.0, it.1[index])), ty);
        let results: Vec<_> = source.results.iter().enumerate().map::<Value, _>(result).collect();
        Ok(self.parts.add(PartForm::Straight { code: out.finish(&results), extent }))
    }

    fn unit(&mut self, function: FunctionId) -> Result<PartId> {
        if let Some(&known) = self.units.get(&function) {
            return Ok(known);
        }
        let (module, is_self_contained) =
            (self.module, self.library.is_self_contained(self.module, function));
        let body = self.function(
            &module[function],
            if is_self_contained { PartExtent::SelfContained } else { PartExtent::Whole },
        )?;
        let mut unit = self.parts.add(PartForm::Unit { function, body });
        let rule = self.library.rule(module, function);
        if let Some(rule) = rule.map_err(|reason| Refusal::at(module, SiteId::UNKNOWN, reason))? {
            // Within its own rule it is a plain unit.
            self.units.insert(function, unit);
            let [forward, reverse] =
                [rule.forward, rule.reverse].map(|it| it.map(|rule| self.unit(rule)).transpose());
            unit = self
                .parts
                .add(PartForm::Ruled { unit, rules: RuleParts { forward: forward?, reverse: reverse? } });
        }
        self.units.insert(function, unit);
        Ok(unit)
    }

    /// `known` is an `If` whose condition is taken to be that.
    fn lay_out(
        &mut self,
        body: &mut FlatBody,
        outline: &LastUses,
        range: Range<usize>,
        known: Option<(Value, bool)>,
    ) -> Result<()> {
        let (source, mut run, mut next) = (body.rewriter.source, Vec::new(), range.start);
        while next < range.end {
            let (value, op) = (Value::new(next), source.op(Value::new(next)));
            next += 1;
            match op {
                Op::Const(_) => continue,
                Op::Result { of, .. } if !matches!(source.op(of), Op::Call(..)) => continue,
                _ if op.opens_region() || op.is_terminator() || matches!(op, Op::Else(_) | Op::End(_)) => {}
                _ => {
                    run.push(value);
                    continue;
                }
            }
            self.place(body, outline, &std::mem::take(&mut run))?;
            body.rewriter.out.site = source.site(value);
            match op {
                Op::Block => body.begin_region(body.here),
                Op::If(condition) => {
                    let condition = match known {
                        Some((branch, holds)) if branch == value => body.rewriter.out.constant(holds),
                        _ => get(&mut body.rewriter, condition),
                    };
                    let opposite = not(&mut body.rewriter.out, condition);
                    let [then, otherwise] =
                        [condition, opposite].map(|it| and(&mut body.rewriter.out, body.here, it));
                    body.begin_region(otherwise);
                    body.here = then;
                }
                Op::Else(_) => body.here = body.open.last().expect("a branch is open").otherwise,
                Op::Loop(_) => {
                    body.begin_region(body.here);
                    self.deeper(source, value, |flattener| flattener.whole_loop(body, outline, value))?;
                    next = outline.ends[value].index();
                }
                Op::End(opener) => body.end_region(opener, value),
                _ => {
                    let values = body.get_all(source.listed(value));
                    JumpDestination::of(op)
                        .into_iter()
                        .for_each(|to| body.jump(to, body.here, values.clone()));
                }
            }
        }
        Ok(())
    }

    /// Appends instructions that run together.
    fn place(&mut self, body: &mut FlatBody, outline: &LastUses, run: &[Value]) -> Result<()> {
        let source = body.rewriter.source;
        let is_free = run.len() <= MAX_UNGUARDED && run.iter().all(|&value| is_quick(source.op(value)));
        if is_free || truth(body.rewriter.out.function(), body.here) == Some(true) {
            return self.copy(&mut body.rewriter, run);
        }
        let (inputs, last) = (inputs(source, run.iter().copied(), run[0]), run[run.len() - 1]);
        let outputs: Vec<_> = run.iter().copied().filter(|&value| outline.last_uses[value] > last).collect();
        let mut block = Rewriter::extracting(source, &inputs);
        self.copy(&mut block, run)?;
        let block = self
            .parts
            .add(PartForm::Straight { code: block.finish_with(&outputs), extent: PartExtent::Piece });
        let arguments = body.get_all(&inputs);
        let results = self.call_here(body, block, arguments);
        outputs.into_iter().zip(results).for_each(|(output, result)| body.rewriter.set(output, result));
        Ok(())
    }

    fn call_here(&mut self, body: &mut FlatBody, mut part: PartId, mut arguments: Vec<Value>) -> Vec<Value> {
        if truth(body.rewriter.out.function(), body.here) != Some(true) {
            part = self.parts.add(PartForm::Guarded(part));
            arguments.insert(0, body.here);
        }
        body.rewriter.out.call(part.as_callee(), &arguments, &self.parts[part].results)
    }

    fn copy(&mut self, rewriter: &mut Rewriter, run: &[Value]) -> Result<()> {
        let source = rewriter.source;
        for &value in run {
            let mut op = import(rewriter, value);
            if let Some(reason) = self.objection(op) {
                return Err(Refusal::at(self.module, source.site(value), reason));
            } else if let Op::Call(callee, _) = &mut op {
                *callee = self.deeper(source, value, |flattener| flattener.unit(*callee))?.as_callee();
            }
            rewriter.replace(value, op);
        }
        Ok(())
    }

    fn objection(&self, op: Op) -> Option<String> {
        match op {
            Op::Barrier | Op::Shuffle(..) | Op::Vote(..) | Op::CompareExchange(..) => Some(
                "threads work together here, by a barrier, a warp operation or a compare-and-exchange".into(),
            ),
            Op::Store(at, _) | Op::Atomic(_, at, _) => {
                let name = &self.module[at.memory].name;
                match self.module[at.memory].space {
                    Space::Local { .. } => None,
                    Space::Buffer { .. } if self.may_write => None,
                    Space::Buffer { .. } => {
                        Some(format!("the function writes to `{name}`; return the value instead"))
                    }
                    _ => Some(format!("threads work together here, through the shared memory `{name}`")),
                }
            }
            _ => None,
        }
    }

    fn whole_loop(&mut self, outer: &mut FlatBody, outline: &LastUses, start: Value) -> Result<()> {
        let source = outer.rewriter.source;
        let LoopOutline { body: range, head, state, ways } = LoopOutline::of(source, &outline.ends, start);
        let (own, captured) =
            (source.listed(start).len(), inputs(source, range.clone().map(Value::new), start));
        let params = [&state[..], &types_of(source, &captured)].concat();
        let begin = || {
            let mut rewriter = Rewriter::part(source, Builder::new(source.name.clone(), &params));
            rewriter.set_results(start, &Vec::from_iter((0..own).map(Value::new)));
            captured
                .iter()
                .zip(state.len()..)
                .for_each(|(&value, position)| rewriter.set(value, Value::new(position)));
            rewriter
        };
        let is_way = |out: &mut Builder, way: Value, number: u32| {
            let number = out.constant(number);
            if ways.is_empty() { out.constant(true) } else { out.compare(Compare::Eq, way, number) }
        };

        let mut test = begin();
        let mut goes_on = is_way(&mut test.out, Value::new(own), 0);
        if let Some(head) = &head {
            copy_pure(&mut test, &head.code);
            let condition = get(&mut test, head.condition);
            let stays = if head.stays_if { condition } else { not(&mut test.out, condition) };
            goes_on = and(&mut test.out, goes_on, stays);
        }
        let test = test.out.finish(&[goes_on]);

        let mut body = FlatBody::new(begin());
        self.lay_out(&mut body, outline, range, head.as_ref().map(|head| (head.branch, head.stays_if)))?;
        let mut options = vec![Vec::new(); state.len()];
        let again = (JumpDestination::Again(start), Vec::from_iter(0..own));
        for (number, (to, slots)) in (1u32..).zip(&ways).chain([(0, &again)]) {
            for (condition, values) in body.jumps.remove(to).unwrap_or_default() {
                slots.iter().zip(values).for_each(|(&slot, value)| options[slot].push((condition, value)));
                if !ways.is_empty() {
                    options[own].push((condition, body.rewriter.out.constant(number)));
                }
            }
        }
        let mut out = body.rewriter.out;
        let next: Vec<_> =
            options.into_iter().zip(&state).map(|(it, &ty)| choose(&mut out, it.into_iter(), ty)).collect();
        let body = self.parts.add(PartForm::Straight { code: out.finish(&next), extent: PartExtent::Piece });
        let whole = self.parts.add(PartForm::While { test, body });

        let mut arguments = outer.get_all(source.listed(start));
        arguments.extend(state[own..].iter().map(|&ty| zero(&mut outer.rewriter.out, ty)));
        arguments.extend(outer.get_all(&captured));
        outer.rewriter.out.site = source.site(start);
        let last = self.call_here(outer, whole, arguments);
        let leave = |outer: &mut FlatBody, to, number, values| {
            let is_taken =
                is_way(&mut outer.rewriter.out, last.get(own).copied().unwrap_or(outer.here), number);
            let condition = and(&mut outer.rewriter.out, outer.here, is_taken);
            outer.jump(to, condition, values);
        };
        for (number, (to, slots)) in (1u32..).zip(&ways) {
            leave(outer, *to, number, slots.iter().map(|&slot| last[slot]).collect());
        }
        if let Some(head) = &head {
            outer.rewriter.set_results(start, &last);
            copy_pure(&mut outer.rewriter, &head.code);
            let values = outer.get_all(source.listed(head.exit));
            leave(outer, JumpDestination::of(source.op(head.exit)).expect("an exit is a jump"), 0, values);
        }
        Ok(())
    }
}
