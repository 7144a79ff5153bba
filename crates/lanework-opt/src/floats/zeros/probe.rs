//! Makes a sink NaN where a root is not finite. A probe is `0 + x * 0 + ...` over some roots: +0 or NaN.

use std::collections::{BTreeMap, VecDeque};

use lanework_ir::{Binary, Compare, Constant, Function, Op, Rewriter, Type, Value};
use rustc_hash::FxHashMap;

use super::fates::Fates;
use super::reach::{Carries, Reach, Sinks, each_carried, pass_back};

/// The most instructions in all sweeps together.
const MAX_SWEPT: usize = 1 << 28;
/// A group that this many results need stays alive for long. Several such share one word, a bit for each.
const POPULAR: usize = 4;

/// The roots that must be probed, in groups that the same sinks need.
#[derive(Default)]
pub(super) struct Probes {
    groups: Vec<Vec<Value>>,
    groups_of_sink: BTreeMap<Value, Vec<usize>>,
    /// The groups that are bits of the word, in order.
    packed: Vec<usize>,
    word: Option<Value>,
    /// The sinks that are not probed yet, each after the last value that it needs.
    waiting: VecDeque<(Value, Value)>,
    probed: FxHashMap<Value, Value>,
}

/// Each sink, and whether it is nothing but a result of the whole program, for which an infinity will do as NaN.
fn sinks(function: &Function, fates: &Fates, is_entry: bool) -> BTreeMap<Value, bool> {
    let mut sinks = BTreeMap::new();
    for value in function.values() {
        let is_result = is_entry && matches!(function.op(value), Op::Return(_));
        each_carried(function, value, |operand, carries| {
            if carries == Carries::Nothing && fates[operand].is_affected {
                *sinks.entry(operand).or_insert(true) &= is_result;
            }
        });
    }
    sinks
}

/// The roots to probe for each set of `sinks`, last first.
fn sweep(function: &Function, fates: &Fates, sinks: &[(Value, bool)]) -> BTreeMap<Sinks, Vec<Value>> {
    let mut reach = function.table(Reach::default());
    for (bit, &(sink, is_result)) in sinks.iter().enumerate() {
        reach[sink] = Reach { by_nan: 1 << bit, as_root: 0, kept: Sinks::from(is_result) << bit };
    }
    let mut groups: BTreeMap<Sinks, Vec<Value>> = BTreeMap::new();
    for value in function.values().rev() {
        if reach[value] == Reach::default() {
            continue;
        }
        let lost = pass_back(function, value, fates[value], &mut reach);
        if lost != 0 {
            groups.entry(lost).or_default().push(value);
        }
    }
    groups
}

impl Probes {
    /// `None` if they would be more than the function itself.
    pub fn find(function: &Function, fates: &Fates, is_entry: bool) -> Option<Self> {
        let sinks = sinks(function, fates, is_entry);
        if sinks.len().div_ceil(Sinks::BITS as usize) * function.len() > MAX_SWEPT {
            return None;
        }
        let (mut probes, mut size) = (Self::default(), 0);
        let mut known = FxHashMap::default();
        for batch in Vec::from_iter(sinks.clone()).chunks(Sinks::BITS as usize) {
            for (set, roots) in sweep(function, fates, batch) {
                size += roots.len() + set.count_ones() as usize;
                let group = *known.entry(roots).or_insert_with_key(|roots| {
                    probes.groups.push(roots.clone());
                    probes.groups.len() - 1
                });
                for (_, &(sink, _)) in batch.iter().enumerate().filter(|&(bit, _)| set >> bit & 1 == 1) {
                    probes.groups_of_sink.entry(sink).or_default().push(group);
                }
            }
            if size > function.len() {
                return None;
            }
        }
        // A sink can wait for the roots of others only where it is used last of all.
        let exits = function.values().filter(|&value| matches!(function.op(value), Op::Return(_)));
        if sinks.values().all(|&is_result| is_result) && exits.eq([Value::new(function.len() - 1)]) {
            probes.pack();
        }
        probes.queue();
        Some(probes)
    }

    fn pack(&mut self) {
        let mut users = vec![0; self.groups.len()];
        self.groups_of_sink.values().flatten().for_each(|&group| users[group] += 1);
        let mut popular: Vec<_> = (0..users.len()).filter(|&group| users[group] >= POPULAR).collect();
        // The results cannot be finished before the word, so it takes only groups that are ready early.
        let early = self.groups_of_sink.keys().nth(self.groups_of_sink.len() / 4).copied();
        popular.retain(|&group| Some(self.groups[group][0]) <= early);
        popular.sort_by_key(|&group| std::cmp::Reverse(users[group]));
        popular.truncate(if popular.len() < POPULAR { 0 } else { u32::BITS as usize });
        self.packed = popular;
    }

    fn queue(&mut self) {
        let word = self.packed.iter().map(|&group| self.groups[group][0]).max();
        let ready = |sink: Value| word.map_or(sink, |word| word.max(sink));
        self.waiting = self.groups_of_sink.keys().map(|&sink| (ready(sink), sink)).collect();
    }

    /// What stands for a sink where it is used as one.
    pub fn probed(&self, sink: Value) -> Option<Value> {
        self.probed.get(&sink).copied()
    }

    /// Probes the sinks that are ready before `next`.
    pub fn before(&mut self, next: Value, rewriter: &mut Rewriter) {
        // Nothing may stand within a run of results.
        let may_insert = !matches!(rewriter.source.op(next), Op::Result { .. });
        while let Some((_, sink)) = self.waiting.pop_front_if(|&mut (ready, _)| may_insert && ready < next) {
            let probed = self.probe(sink, rewriter);
            self.probed.insert(sink, probed);
        }
    }

    /// `sink` with its own bits if all its roots are finite. The builder shares a group's probe between sinks.
    fn probe(&mut self, sink: Value, rewriter: &mut Rewriter) -> Value {
        let (ty, mut bits, mut total) = (rewriter.source.ty(sink), 0u32, None);
        for &group in &self.groups_of_sink[&sink] {
            if let Some(bit) = self.packed.iter().position(|&packed| packed == group) {
                bits |= 1 << bit;
            } else {
                let own = self.of_group(group, ty, rewriter);
                total = Some(total.map_or(own, |total| rewriter.out.binary(Binary::AddAnyOrder, total, own)));
            }
        }
        let mut probed = rewriter.get(sink);
        if let Some(total) = total {
            probed = rewriter.out.binary(Binary::Sub, probed, total);
        }
        if bits == 0 {
            return probed;
        }
        let word = self.word.unwrap_or_else(|| self.new_word(rewriter));
        self.word = Some(word);
        let out = &mut rewriter.out;
        let (bits, none, nan) =
            (out.constant(bits), out.constant(0u32), out.constant(Constant::float(ty, f64::NAN)));
        let failed = out.binary(Binary::And, word, bits);
        let is_sound = out.compare(Compare::Eq, failed, none);
        out.select(is_sound, probed, nan)
    }

    fn of_group(&self, group: usize, ty: Type, rewriter: &mut Rewriter) -> Value {
        let mut probe = rewriter.out.constant(Constant::float(ty, 0.0));
        for &root in self.groups[group].iter().rev() {
            let (root, out) = (rewriter.get(root), &mut rewriter.out);
            let zero = out.constant(Constant::float(out.function().ty(root), 0.0));
            let product = out.binary(Binary::Mul, root, zero);
            let product = out.cast(product, ty);
            probe = out.binary(Binary::AddAnyOrder, probe, product);
        }
        probe
    }

    fn new_word(&self, rewriter: &mut Rewriter) -> Value {
        let none = rewriter.out.constant(0u32);
        self.packed.iter().enumerate().fold(none, |word, (bit, &group)| {
            let probe = self.of_group(group, rewriter.source.ty(self.groups[group][0]), rewriter);
            let out = &mut rewriter.out;
            let (failed, bit) = (out.compare(Compare::Ne, probe, probe), out.constant(1u32 << bit));
            let bit = out.select(failed, bit, none);
            out.binary(Binary::Or, word, bit)
        })
    }
}
