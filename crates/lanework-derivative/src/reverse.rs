//! Reverse mode. A part is run again from its arguments, and then swept from its end. The parts that it calls do the
//! same in their turn, so nothing is kept but the arrays that they read and that change later.

use lanework_ir::{Atomic, Builder, MemoryId, Op, Rewriter, Value};
use rustc_hash::FxHashMap;

use crate::code::zero;
use crate::normal::{PartForm, PartId};
use crate::packing::guarded;
use crate::shadows::{load_term, store_term};
use crate::sweep::ReplayedPart;
use crate::sweep::follows_sums;
use crate::term::{Term, Terms, all_within, moved, take_common_mask};
use crate::writer::{Copier, DerivativeWriter, UnitTask};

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
            PartForm::Straight { .. } => {
                let mut replayed = self.replay(out, id, arguments, wanted, false);
                self.sweep(&mut replayed, cotangents, Vec::new())
            }
            PartForm::Unit { .. } => {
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
            PartForm::Guarded(inner) => {
                let arm = |out: &mut Builder| {
                    (Vec::new(), self.reverse(out, inner, (&arguments[1..], &[]), &wanted[1..], cotangents))
                };
                moved(guarded(out, arguments[0], arm).1, |position| Some(position + 1))
            }
            PartForm::While { .. } => self.reverse_loop(out, id, arguments, wanted, cotangents),
            PartForm::Ruled { .. } => {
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
    ) -> ReplayedPart<'a, 'b> {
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
        let mut run = ReplayedPart {
            id,
            copier,
            results,
            varied,
            given,
            snapshots,
            holds,
            writers,
            follows_sums: follows_sums(code),
        };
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
                if matches!(parts[callee].shape, PartForm::Ruled { .. }) {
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

    fn keep_snapshot(&mut self, run: &mut ReplayedPart, call: Value, array: MemoryId) {
        let copy = *run.holds.entry(array).or_insert_with(|| {
            let copy = self.add_copies(array, 1);
            self.copy_array(run.copier.out, array, array.into(), copy.into());
            copy
        });
        run.snapshots.entry(call).or_default().push((array, copy));
    }

    /// Makes the arrays that a call reads as they were when it ran, before it is reversed.
    pub fn restore_arrays(&mut self, run: &mut ReplayedPart, call: Value, callee: PartId) {
        for &(array, copy) in run.snapshots.get(&call).into_iter().flatten() {
            if run.holds.insert(array, copy) != Some(copy) {
                self.copy_array(run.copier.out, array, copy.into(), array.into());
            }
        }
        self.parts[callee].facts.writes.iter().for_each(|array| _ = run.holds.remove(array));
    }

    pub fn reverse_load(&mut self, copier: &mut Copier, load: Value, cotangent: Term) {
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
    pub fn reverse_write(&mut self, copier: &mut Copier, write: Value, stored: Value) -> Option<Term> {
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
