//! Carries cotangents back through a straight part.

use std::collections::BinaryHeap;

use lanework_ir::{Binary, Builder, Function, MemoryId, Op, Value};
use rustc_hash::FxHashMap;

use crate::activity::{Flags, flags_of};
use crate::logic;
use crate::normal::{PartForm, PartId};
use crate::packing::guarded_onto;
use crate::share::Share;
use crate::slopes::for_each_source;
use crate::term::{Key, Terms, moved, take_common_mask};
use crate::writer::{Copier, DerivativeWriter};

/// A straight part that has run.
pub struct ReplayedPart<'a, 'b> {
    pub id: PartId,
    pub copier: Copier<'a, 'b>,
    pub results: Vec<Value>,
    pub varied: Flags,
    /// What each call of a unit with a rule gave.
    pub given: FxHashMap<Value, Vec<Value>>,
    /// For a call, each array that it read, with a copy of it as it was.
    pub snapshots: FxHashMap<Value, Vec<(MemoryId, MemoryId)>>,
    /// The copy that an array is equal to just now.
    pub holds: FxHashMap<MemoryId, MemoryId>,
    /// The instructions that write active memory, which every sweep visits.
    pub writers: Vec<Value>,
    pub follows_sums: bool,
}

/// The terms of a shorter sum can all wait in registers.
const LONG_SUM: u32 = 100;

/// A share for each of some positions.
type Shares = Vec<(usize, Share)>;

/// The cotangents of the values that are still to be visited.
#[derive(Default)]
struct PendingCotangents(FxHashMap<Value, CotangentSum>);

#[derive(Default)]
struct CotangentSum {
    sum: Option<Share>,
    /// What the latest call gave. It is added last, so that a planner finds the sum's end after that call's other users.
    given: Option<Share>,
}

impl PendingCotangents {
    fn add(&mut self, run: &mut ReplayedPart, value: Value, share: Share) {
        if run.varied[value] {
            let sum = &mut self.0.entry(value).or_default().sum;
            *sum = Some(sum.map_or(share, |sum| sum.plus(run.copier.out, share)));
        }
    }

    fn take(&mut self, out: &mut Builder, value: Value) -> Option<Share> {
        let CotangentSum { sum, given } = self.0.remove(&value)?;
        sum.into_iter().chain(given).reduce(|sum, given| sum.plus(out, given))
    }
}

/// Whether a straight part is best swept by taking the earliest instruction that is ready. The terms of a sum are then
/// swept as they were made, so each is done with before the next is begun, and need not wait in memory.
pub fn follows_sums(code: &Function) -> bool {
    let mut lengths = code.table(0);
    for value in code.values() {
        match code.op(value) {
            Op::Binary(Binary::Add | Binary::AddAnyOrder | Binary::Sub, a, b) => {
                lengths[value] = u32::max(lengths[a], lengths[b]) + 1;
            }
            Op::Call(..) | Op::Store(..) | Op::Atomic(..) => return false,
            _ => {}
        }
    }
    lengths.values().any(|&length| length >= LONG_SUM)
}

fn shares(out: &mut Builder, terms: Terms) -> Shares {
    terms.into_iter().map(|(key, term)| (key.position, Share::of(out, term))).collect()
}

fn terms(out: &mut Builder, shares: Shares) -> Terms {
    shares.into_iter().map(|(position, share)| (Key::at(position), share.term(out))).collect()
}

impl DerivativeWriter<'_> {
    /// The cotangents of the parameters, added to their `totals`. It visits only what the cotangents reach, so the rows
    /// of a sparse Jacobian cost what they hold.
    pub fn sweep(&mut self, run: &mut ReplayedPart, cotangents: Terms, totals: Terms) -> Terms {
        let [cotangents, totals] = [cotangents, totals].map(|terms| shares(run.copier.out, terms));
        let found = self.sweep_shares(run, cotangents, totals);
        terms(run.copier.out, found)
    }

    fn sweep_shares(&mut self, run: &mut ReplayedPart, cotangents: Shares, totals: Shares) -> Shares {
        let (parts, code) = (self.parts, run.copier.source);
        for &array in &parts[run.id].facts.owns {
            if self.activity.is_active(array) {
                self.clear_shadows(run.copier.out, array);
            }
        }
        let mut pending = PendingCotangents::default();
        let results = parts.returned(run.id);
        let returned = cotangents.into_iter().map(|(position, share)| (results[position], share));
        let mut roots = run.writers.clone();
        for (value, share) in totals.into_iter().map(|(at, share)| (Value::new(at), share)).chain(returned) {
            pending.add(run, value, share);
            roots.extend(run.varied[value].then_some(value));
        }
        let (mut found, mut slopes) = (Vec::new(), Vec::new());
        for value in Self::turns(run, roots) {
            run.copier.out.site = code.site(value);
            match code.op(value) {
                Op::Result { .. } => {}
                _ if let Some(callee) = PartId::called_by(code, value) => {
                    self.sweep_call(run, &mut pending, value, callee);
                }
                Op::Store(_, stored) | Op::Atomic(_, _, stored)
                    if run.writers.binary_search(&value).is_ok() =>
                {
                    if let Some(term) = self.reverse_write(&mut run.copier, value, stored) {
                        let share = Share::of(run.copier.out, term);
                        pending.add(run, stored, share);
                    }
                }
                op => match (op, pending.take(run.copier.out, value)) {
                    (_, None) => {}
                    (Op::Param(index), Some(share)) => found.push((index as usize, share)),
                    (Op::Load(_), Some(share)) => {
                        let term = share.term(run.copier.out);
                        self.reverse_load(&mut run.copier, value, term);
                    }
                    (_, Some(share)) => {
                        for_each_source(code, value, |position, source| {
                            if run.varied[source] {
                                slopes.extend(
                                    self.slope(&mut run.copier, value, position).map(|it| (source, it)),
                                );
                            }
                        });
                        let share = share.ready_for(run.copier.out, slopes.iter().map(|&(_, slope)| slope));
                        for (source, slope) in slopes.drain(..) {
                            let own =
                                share.times(run.copier.out, slope).cast(run.copier.out, code.ty(source));
                            pending.add(run, source, own);
                        }
                    }
                },
            }
        }
        found.sort_by_key(|&(position, _)| position);
        found
    }

    /// The instructions that the roots depend on, each after its users: the latest that is ready, or see [`follows_sums`].
    fn turns(run: &ReplayedPart, mut roots: Vec<Value>) -> Vec<Value> {
        let code = run.copier.source;
        let sources = |value, visit: &mut dyn FnMut(Value)| {
            let mut if_varied = |source| _ = run.varied[source].then(|| visit(source));
            match code.op(value) {
                Op::Result { of, .. } => visit(of),
                Op::Call(..) | Op::Store(..) | Op::Atomic(..) => code.for_each_operand(value, if_varied),
                _ => for_each_source(code, value, |_, source| if_varied(source)),
            }
        };
        let mut users = FxHashMap::<Value, u32>::default();
        roots.retain(|&root| users.insert(root, 0).is_none());
        let mut unseen = roots.clone();
        while let Some(value) = unseen.pop() {
            sources(value, &mut |source| {
                *users.entry(source).or_insert_with(|| (unseen.push(source), 0).1) += 1;
            });
        }
        let ranked = |value: Value| (if run.follows_sums { !value.index() } else { value.index() }, value);
        let mut ready: BinaryHeap<_> =
            roots.into_iter().filter(|root| users[root] == 0).map(ranked).collect();
        let mut turns = Vec::with_capacity(users.len());
        while let Some((_, value)) = ready.pop() {
            turns.push(value);
            sources(value, &mut |source| {
                let left = users.get_mut(&source).expect("it has been counted");
                *left -= 1;
                ready.extend((*left == 0).then(|| ranked(source)));
            });
        }
        turns
    }

    fn sweep_call(
        &mut self,
        run: &mut ReplayedPart,
        pending: &mut PendingCotangents,
        call: Value,
        callee: PartId,
    ) {
        let (code, part) = (run.copier.source, &self.parts[callee]);
        let mut cotangents = Vec::new();
        for (position, result) in code.results_of(call) {
            cotangents.extend(pending.take(run.copier.out, result).map(|share| (position, share)));
        }
        if cotangents.is_empty() && !self.activity.writes_active(callee) {
            return;
        }
        let listed = code.listed(call);
        let (arguments, wanted) = (run.copier.get_listed(call), flags_of(&run.varied, listed));
        let is_open = self.is_in_short_loop && !self.activity.shares_memory(callee);
        self.restore_arrays(run, call, callee);
        let out = &mut *run.copier.out;
        let found = match part.shape {
            PartForm::Unit { body, .. } if is_open && !part.facts.has_structure => {
                let mut inner = self.replay(out, body, &arguments, &wanted, false);
                self.sweep_shares(&mut inner, cotangents, Vec::new())
            }
            // The arm adds to the totals itself, so that its products fuse with them.
            PartForm::Guarded(inner) if is_open => {
                let mut cotangents = terms(out, cotangents);
                let mask = take_common_mask(&mut cotangents);
                let condition = mask.map_or(arguments[0], |mask| logic::and(out, mask, arguments[0]));
                let total = |(position, &argument)| Some((position, pending.take(out, argument)?));
                let totals: Shares = listed.iter().enumerate().skip(1).filter_map(total).collect();
                let totals = terms(out, totals);
                let found = guarded_onto(out, condition, totals, |out| {
                    let found = self.reverse(out, inner, (&arguments[1..], &[]), &wanted[1..], cotangents);
                    moved(found, |position| Some(position + 1))
                });
                shares(out, found)
            }
            _ => {
                let (results, cotangents) =
                    (run.given.get(&call).map_or(&[][..], |results| results), terms(out, cotangents));
                for (key, term) in self.reverse(out, callee, (&arguments, results), &wanted, cotangents) {
                    if wanted[key.position] {
                        let (value, share) = (listed[key.position], Share::of(run.copier.out, term));
                        let before = pending.0.entry(value).or_default().given.replace(share);
                        before.into_iter().for_each(|before| pending.add(run, value, before));
                    }
                }
                return;
            }
        };
        found.into_iter().for_each(|(position, share)| pending.add(run, listed[position], share));
    }
}
