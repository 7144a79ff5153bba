//! Reverse mode. A part is run again from its arguments, and then swept from its end. The parts that it calls do the
//! same in their turn, so nothing is kept but the arrays that they read and that change later.

use std::collections::BTreeMap;

use lanework_ir::{Atomic, Builder, MemoryId, Op, Rewriter, Value};
use rustc_hash::FxHashMap;

use crate::activity::{Flags, flags_of};
use crate::code::zero;
use crate::normal::{PartId, Shape};
use crate::packing::guarded;
use crate::shadows::{load_term, store_term};
use crate::slopes::for_each_source;
use crate::term::{Key, Term, Terms, all_within, moved, take_common_mask};
use crate::writer::{Copier, DerivativeWriter, UnitTask};

/// A straight part that has run.
pub struct Replayed<'a, 'b> {
    id: PartId,
    pub copier: Copier<'a, 'b>,
    pub results: Vec<Value>,
    varied: Flags,
    /// What each call of a unit with a rule gave.
    given: FxHashMap<Value, Vec<Value>>,
    /// For a call, each array that it read, with a copy of it as it was.
    snapshots: FxHashMap<Value, Vec<(MemoryId, MemoryId)>>,
    /// The copy that an array is equal to just now.
    holds: FxHashMap<MemoryId, MemoryId>,
    /// The instructions that write active memory, which every sweep visits.
    writers: Vec<Value>,
}

impl<'a> DerivativeWriter<'a> {
    /// The cotangents of the `wanted` parameters, given those of the results. The arrays that the part reads must be as
    /// they were when it ran, and those that it writes are spoilt. Only a ruled part needs its `results`.
    pub fn reverse(
        &mut self,
        out: &mut Builder,
        id: PartId,
        (arguments, results): (&[Value], &[Value]),
        wanted: &[bool],
        mut cotangents: Terms,
    ) -> Terms {
        let shares_memory = self.activity.shares_memory(id);
        if !self.activity.writes_active(id)
            && (cotangents.is_empty() || !(shares_memory || wanted.contains(&true)))
        {
            return Vec::new();
        }
        let mask = if shares_memory { None } else { take_common_mask(&mut cotangents) };
        let was_replay = std::mem::replace(&mut self.is_replay, true);
        let found = match self.parts[id].shape {
            Shape::Straight { .. } => {
                let mut replayed = self.replay(out, id, arguments, wanted, false);
                self.sweep(&mut replayed, cotangents)
            }
            Shape::Unit { .. } => {
                let task = (id, UnitTask::Cotangents(wanted.to_vec()));
                self.call_derived(
                    out,
                    task,
                    arguments,
                    cotangents,
                    |writer, out, body, arguments, cotangents| {
                        (Vec::new(), writer.reverse(out, body, (arguments, &[]), wanted, cotangents))
                    },
                )
                .1
            }
            Shape::Guarded(inner) => {
                let arm = |out: &mut Builder| {
                    (Vec::new(), self.reverse(out, inner, (&arguments[1..], &[]), &wanted[1..], cotangents))
                };
                moved(guarded(out, arguments[0], arm).1, |position| Some(position + 1))
            }
            Shape::While { .. } => self.reverse_loop(out, id, arguments, wanted, cotangents),
            Shape::Ruled { .. } => {
                let found = self.apply_rule(out, id, &[arguments, results].concat(), cotangents, true);
                moved(found, |position| Some(position).filter(|&position| wanted[position]))
            }
        };
        self.is_replay = was_replay;
        all_within(out, found, mask)
    }

    /// Runs a straight part, for one sweep or for `many`.
    pub fn replay<'b>(
        &mut self,
        out: &'b mut Builder,
        id: PartId,
        arguments: &[Value],
        wanted: &[bool],
        many: bool,
    ) -> Replayed<'a, 'b> {
        let (parts, code) = (self.parts, self.parts.code(id));
        let written = |value| match (code.op(value), PartId::called_by(code, value)) {
            (Op::Store(at, _) | Op::Atomic(_, at, _), _) => vec![at.memory],
            (_, callee) => {
                callee.iter().flat_map(|&callee| parts[callee].facts.writes.iter().copied()).collect()
            }
        };
        let last_writes: FxHashMap<MemoryId, Value> = code
            .values()
            .flat_map(|value| written(value).into_iter().map(move |memory| (memory, value)))
            .collect();
        let (copier, varied) =
            (Rewriter::whole(code, out, arguments.iter().copied()), self.activity.varied_values(id, wanted));
        let (results, given, snapshots, holds, writers) = Default::default();
        let mut run = Replayed { id, copier, results, varied, given, snapshots, holds, writers };
        for value in run.copier.body() {
            if let Some(callee) = PartId::called_by(code, value) {
                let is_swept = self.activity.shares_memory(callee)
                    || code.listed(value).iter().any(|&it| run.varied[it]);
                let changes =
                    |array: &&MemoryId| last_writes.get(array).is_some_and(|&last| many || last >= value);
                for &array in parts[callee].facts.reads.iter().filter(changes) {
                    if is_swept && self.is_local(array) {
                        self.keep_snapshot(&mut run, value, array);
                    }
                }
                run.copier.out.site = code.site(value);
                let arguments = run.copier.get_listed(value);
                let results = self.run(run.copier.out, callee, &arguments);
                run.copier.set_results(value, &results);
                if matches!(parts[callee].shape, Shape::Ruled { .. }) {
                    run.given.insert(value, results);
                }
            } else {
                self.copy(&mut run.copier, value);
            }
            let written = written(value);
            written.iter().for_each(|memory| _ = run.holds.remove(memory));
            run.writers
                .extend(written.iter().any(|&memory| self.activity.is_active(memory)).then_some(value));
        }
        run.results = run.copier.get_listed(Value::new(code.len() - 1));
        run
    }

    fn keep_snapshot(&mut self, run: &mut Replayed, call: Value, array: MemoryId) {
        let copy = *run.holds.entry(array).or_insert_with(|| {
            let copy = self.add_copies(array, 1);
            self.copy_array(run.copier.out, array, array.into(), copy.into());
            copy
        });
        run.snapshots.entry(call).or_default().push((array, copy));
    }

    /// It visits only what the cotangents reach, so the rows of a sparse Jacobian cost what they hold.
    pub fn sweep(&mut self, run: &mut Replayed, cotangents: Terms) -> Terms {
        let (parts, code) = (self.parts, run.copier.source);
        for &array in &parts[run.id].facts.owns {
            if self.activity.is_active(array) {
                self.clear_shadows(run.copier.out, array);
            }
        }
        let mut pending: BTreeMap<Value, Option<Term>> =
            run.writers.iter().map(|&value| (value, None)).collect();
        let add = |run: &mut Replayed, pending: &mut BTreeMap<_, Option<Term>>, value: Value, term: Term| {
            if run.varied[value] {
                let total = pending.entry(value).or_default();
                *total = Some(term.added_to(run.copier.out, *total));
            }
        };
        for (key, term) in cotangents {
            add(run, &mut pending, parts.returned(run.id)[key.position], term);
        }
        let (mut found, mut of_results) = (Vec::new(), Vec::new());
        while let Some((value, cotangent)) = pending.pop_last() {
            run.copier.out.site = code.site(value);
            match (code.op(value), cotangent) {
                (Op::Param(index), Some(term)) => found.push((Key::at(index as usize), term)),
                (Op::Result { of, index }, Some(term)) => {
                    of_results.push((Key::at(index as usize), term));
                    pending.entry(of).or_default();
                }
                _ if let Some(callee) = PartId::called_by(code, value) => {
                    for (key, term) in self.reverse_call(run, value, callee, std::mem::take(&mut of_results))
                    {
                        add(run, &mut pending, code.listed(value)[key.position], term);
                    }
                }
                (Op::Store(_, stored) | Op::Atomic(_, _, stored), _) => {
                    if let Some(term) = self.reverse_write(&mut run.copier, value, stored) {
                        add(run, &mut pending, stored, term);
                    }
                }
                (Op::Load(_), Some(term)) => self.reverse_load(&mut run.copier, value, term),
                (_, Some(term)) => for_each_source(code, value, |position, source| {
                    if run.varied[source]
                        && let Some(slope) = self.slope(&mut run.copier, value, position)
                    {
                        let share = term.times(run.copier.out, slope).cast(run.copier.out, code.ty(source));
                        add(run, &mut pending, source, share);
                    }
                }),
                (_, None) => {}
            }
        }
        found.reverse();
        found
    }

    fn reverse_call(&mut self, run: &mut Replayed, call: Value, callee: PartId, cotangents: Terms) -> Terms {
        for &(array, copy) in run.snapshots.get(&call).into_iter().flatten() {
            if run.holds.insert(array, copy) != Some(copy) {
                self.copy_array(run.copier.out, array, copy.into(), array.into());
            }
        }
        self.parts[callee].facts.writes.iter().for_each(|array| _ = run.holds.remove(array));
        let (arguments, wanted) =
            (run.copier.get_listed(call), flags_of(&run.varied, run.copier.source.listed(call)));
        let results = run.given.get(&call).map_or(&[][..], |results| results);
        self.reverse(run.copier.out, callee, (&arguments, results), &wanted, cotangents)
    }

    fn reverse_load(&mut self, copier: &mut Copier, load: Value, cotangent: Term) {
        let (own, ty) =
            (copier.import(load).address().expect("a load has an address"), copier.source.ty(load));
        let (at, out) = (self.shadow(own, ty, None), &mut *copier.out);
        if self.is_local(own.memory) {
            let total = load_term(out, at, ty).plus(out, cotangent);
            store_term(out, at, ty, Some(total));
        } else {
            let number = cotangent.number(out);
            out.push(Op::Atomic(Atomic::Add, at, number), Some(ty));
        }
    }

    /// Takes the cotangent of what was written out of memory.
    fn reverse_write(&mut self, copier: &mut Copier, write: Value, stored: Value) -> Option<Term> {
        let ty = Some(copier.source.ty(stored)).filter(|ty| ty.is_float())?;
        let op = copier.import(write);
        let own = op.address().expect("a write has an address");
        let (at, out) = (self.shadow(own, ty, None), &mut *copier.out);
        if self.is_local(own.memory) {
            let term = load_term(out, at, ty);
            store_term(out, at, ty, None);
            return Some(term);
        }
        let term = Term::of(out.load(at, ty));
        match op {
            Op::Atomic(Atomic::Add, ..) => {}
            Op::Atomic(operator, ..) => {
                self.refuse(
                    out.site,
                    format_args!(
                        "of the atomic operations only `add` has a derivative, not `{}`",
                        operator.name()
                    ),
                );
            }
            _ => {
                let nothing = zero(out, ty);
                out.store(at, nothing);
            }
        }
        Some(term)
    }
}
