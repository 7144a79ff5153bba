//! The reverse mode of a loop, in the first of three ways that fits it.
//!
//! 1. A loop that only adds terms up is run again from its start.
//! 2. If a round's derivative needs no state but counters, those are counted down.
//! 3. Otherwise each round's state is computed again, from checkpoints.

use lanework_ir::{Binary, Builder, Compare, Function, Op, Rewriter, Type, Value};

use crate::code::{begin, repeat, with};
use crate::normal::{PartForm, PartId};
use crate::packing::Packing;
use crate::sums::only_adds;
use crate::term::{Key, Terms, moved, summed};
use crate::writer::DerivativeWriter;

/// No planner shares out a round of so few operations, so its calls need not stay calls.
const SHORT_ROUND: f64 = 500.0;

/// What a round does to a part of the state.
#[derive(Clone, Copy)]
enum RoundEffect {
    Stays,
    /// It adds this value of the body, an integer that is the same in each round.
    Steps(Value),
}

fn progress(body: &Function, next: &[Value], slot: usize) -> Option<RoundEffect> {
    let is_fixed = |value: Value| {
        body.constant(value).is_some() || (next.len()..body.params.len()).contains(&value.index())
    };
    match body.op(next[slot]) {
        _ if next[slot].index() == slot => Some(RoundEffect::Stays),
        Op::Binary(Binary::Add, a, b) if a.index() == slot && is_fixed(b) && body.ty(a).is_integer() => {
            Some(RoundEffect::Steps(b))
        }
        _ => None,
    }
}

impl DerivativeWriter<'_> {
    pub fn reverse_loop(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        wanted: &[bool],
        cotangents: Terms,
    ) -> Terms {
        let (parts, part) = (self.parts, &self.parts[id]);
        let (&PartForm::While { body, .. }, state) = (&part.shape, part.results.len()) else {
            unreachable!("the part is a loop")
        };
        let varied = [&self.activity.varied(id, wanted), &wanted[state..]].concat();
        let useful = self.activity.useful(id, &crate::term::pattern(&cotangents, state));
        let mut active: Vec<_> =
            varied.iter().zip(&*useful).map(|(varied, useful)| varied & useful).collect();
        let cotangents = moved(cotangents, |slot| Some(slot).filter(|&slot| active[slot]));
        let has_masks = part.facts.needs_masks || cotangents.iter().any(|(_, term)| term.mask.is_some());
        let packing_of = |active: &[bool]| {
            let keys = (0..active.len()).filter(|&position| active[position]).map(Key::at);
            Packing::general(keys, &part.params, |key| has_masks || key.position >= state)
        };
        let of_fixed = |terms| moved(terms, |position| Some(position).filter(|&position| position >= state));

        let was_short = std::mem::replace(&mut self.is_in_short_loop, parts[body].facts.size <= SHORT_ROUND);
        let found = if only_adds(parts, body, &active[..state]) {
            active[..state].fill(false);
            let packing = packing_of(&active);
            let none = packing.pack(out, &Vec::new());
            let (_, totals) =
                self.along_loop(out, id, arguments, &none, |writer, out, body, arguments, totals| {
                    let mut run = writer.replay(out, body, arguments, &active, false);
                    let (totals, next) =
                        (writer.sweep(&mut run, cotangents.clone(), packing.unpack(totals)), run.results);
                    (next, packing.pack(out, &totals))
                });
            [cotangents, packing.unpack(&totals)].concat()
        } else {
            let packing = packing_of(&active);
            let round = self.derive(body, "round", &packing, |writer, out, arguments, carried| {
                let of_state = moved(carried.clone(), |slot| Some(slot).filter(|&slot| slot < state));
                let shares = writer.reverse(out, body, (arguments, &[]), &active, of_state);
                (Vec::new(), summed(out, [of_fixed(carried), shares].concat()), packing.clone())
            });
            let back = |out: &mut Builder, arguments: &[Value], carried: &[Value]| {
                out.inline(&round.code, &round.arguments(&[arguments, carried].concat()))
            };
            let needed: Vec<_> = round.takes.iter().copied().filter(|&position| position < state).collect();
            let last = packing.pack(out, &cotangents);
            let first = self.each_round_backwards(out, id, arguments, &needed, &last, back);
            packing.unpack(&first)
        };
        self.is_in_short_loop = was_short;
        moved(found, |position| Some(position).filter(|&position| wanted[position]))
    }

    /// Passes `carried` through `back`, from the last round to the first. That gets the round's arguments, in which
    /// the `needed` parts of the state are right.
    fn each_round_backwards(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        needed: &[usize],
        carried: &[Value],
        back: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let body = self.parts.callees(id)[0];
        let (code, next, facts) = (self.parts.code(body), self.parts.returned(body), &self.parts[body].facts);
        let arrays: Vec<_> =
            facts.reads.intersection(&facts.writes).copied().filter(|&it| self.is_local(it)).collect();
        let counted = self.counted_rounds(out, id, arguments);
        let progresses: Option<Vec<_>> = needed.iter().map(|&slot| progress(code, next, slot)).collect();
        let Some(progresses) = progresses.filter(|_| arrays.is_empty()) else {
            let kept = self.state_behind(body, needed);
            return self.back_from_checkpoints(
                out,
                (id, counted),
                arguments,
                (&kept, &arrays),
                carried,
                back,
            );
        };
        let rounds = counted.unwrap_or_else(|| self.run_loop(out, id, arguments).0);
        let last = with(out, Binary::Sub, rounds, 1);
        repeat(out, rounds, carried, |out, done, carried| {
            let (round, mut now) = (out.binary(Binary::Sub, last, done), arguments.to_vec());
            for (&slot, progress) in needed.iter().zip(progresses) {
                let RoundEffect::Steps(step) = progress else { continue };
                let step =
                    code.constant(step).map_or_else(|| arguments[step.index()], |step| out.constant(step));
                let steps = out.cast(round, code.params[slot]);
                let gone = out.binary(Binary::Mul, steps, step);
                now[slot] = out.binary(Binary::Add, arguments[slot], gone);
            }
            back(out, &now, carried)
        })
    }

    /// The rounds of a loop that counts up to a limit, as a `U64`.
    fn counted_rounds(&self, out: &mut Builder, id: PartId, arguments: &[Value]) -> Option<Value> {
        let PartForm::While { test, body } = &self.parts[id].shape else { return None };
        let (code, next) = (self.parts.code(*body), self.parts.returned(*body));
        let Op::Compare(Compare::Lt, counter, limit) = test.op(test.listed(Value::new(test.len() - 1))[0])
        else {
            return None;
        };
        let mut changes = test.table(false);
        for value in test.values() {
            changes[value] = value.index() < next.len() && next[value.index()] != value;
            test.for_each_operand(value, |operand| changes[value] |= changes[operand]);
        }
        let RoundEffect::Steps(step) =
            (counter.index() < next.len()).then(|| progress(code, next, counter.index()))??
        else {
            return None;
        };
        if changes[limit] || code.constant(step)?.bits() != 1 {
            return None;
        }
        let mut copier = Rewriter::whole(test, &mut *out, arguments.iter().copied());
        copier.body().take_while(|&value| value <= limit).for_each(|value| copier.copy(value));
        let (start, limit) = (arguments[counter.index()], copier.get(limit));
        let end = out.binary(Binary::Max, start, limit);
        let rounds = out.binary(Binary::Sub, end, start);
        let rounds = out.cast(rounds, test.ty(counter).unsigned());
        Some(out.cast(rounds, Type::U64))
    }

    /// The parts of the state that it takes to advance the `needed` ones, the arrays and the checks, round after round.
    fn state_behind(&mut self, body: PartId, needed: &[usize]) -> Vec<usize> {
        let part = &self.parts[body];
        let (mut probe, params) = begin("", &[&part.params[..], &[Type::U64]].concat());
        let (state, fixed) = params[..part.params.len()].split_at(part.results.len());
        let last = repeat(&mut probe, params[part.params.len()], state, |out, _, state| {
            self.run(out, body, &[state, fixed].concat())
        });
        let probe = probe.finish(&Vec::from_iter(needed.iter().map(|&slot| last[slot])));
        self.library
            .trimmed(self.module, &probe)
            .1
            .into_iter()
            .filter(|&position| position < state.len())
            .collect()
    }
}
