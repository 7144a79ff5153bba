//! Which values and memories a derivative passes through.
//!
//! A value is *varied* if it depends on what the derivative is taken by, and *useful* if what is differentiated depends
//! on it. A memory is *active* if a varied value is stored anywhere in it.

use std::collections::BTreeSet;
use std::rc::Rc;

use lanework_ir::{MemoryId, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::code::floats;
use crate::normal::{PartForm, PartId, PartTable, RuleParts};
use crate::slopes::for_each_source;

/// A flag for each parameter or result.
pub type Pattern = Rc<[bool]>;
/// A flag for each value of a straight part.
pub type Flags = SecondaryMap<Value, bool>;

pub struct Activity<'a> {
    parts: &'a PartTable,
    active: BTreeSet<MemoryId>,
    varied: FxHashMap<(PartId, Vec<bool>), Pattern>,
    useful: FxHashMap<(PartId, Vec<bool>), Pattern>,
}

impl<'a> Activity<'a> {
    /// `by` flags the root's parameters, and `traced` are buffers that have derivatives.
    pub fn new(parts: &'a PartTable, by: &[bool], traced: &[MemoryId]) -> Self {
        let mut active = BTreeSet::from_iter(traced.iter().copied());
        loop {
            let before = active.len();
            let mut activity =
                Self { parts, active, varied: FxHashMap::default(), useful: FxHashMap::default() };
            activity.varied_values(parts.root(), by);
            if activity.active.len() == before {
                return activity;
            }
            active = activity.active;
        }
    }

    pub fn is_active(&self, memory: MemoryId) -> bool {
        self.active.contains(&memory)
    }

    /// Whether derivatives leave the part through memory.
    pub fn writes_active(&self, id: PartId) -> bool {
        self.parts[id].facts.writes.iter().any(|&memory| self.is_active(memory))
    }

    /// Whether they enter or leave it so.
    pub fn shares_memory(&self, id: PartId) -> bool {
        self.writes_active(id) || self.parts[id].facts.reads.iter().any(|&memory| self.is_active(memory))
    }

    pub fn varied_values(&mut self, id: PartId, params: &[bool]) -> Flags {
        let code = self.parts.code(id);
        let (mut varied, mut returned) = (code.table(false), Pattern::from([]));
        for value in code.values() {
            let is_float = code.try_ty(value).is_some_and(|ty| ty.is_float());
            varied[value] = match code.op(value) {
                Op::Param(index) => params[index as usize] && is_float,
                Op::Result { index, .. } => returned[index as usize],
                Op::Load(at) => is_float && self.is_active(at.memory),
                Op::Store(at, stored) | Op::Atomic(_, at, stored) => {
                    // A buffer that is not traced ends a derivative.
                    let is_followed = self.parts[id].facts.writes.contains(&at.memory)
                        || self.parts[id].facts.owns.contains(&at.memory);
                    self.active.extend((varied[stored] && is_followed).then_some(at.memory));
                    is_float && self.is_active(at.memory)
                }
                _ if let Some(callee) = PartId::called_by(code, value) => {
                    returned = self.varied(callee, &flags_of(&varied, code.listed(value)));
                    false
                }
                _ => {
                    let mut any = false;
                    for_each_source(code, value, |_, source| any |= varied[source]);
                    any
                }
            };
        }
        varied
    }

    /// The results that are varied if these parameters are. For a loop, the state that is so in any round.
    pub fn varied(&mut self, id: PartId, params: &[bool]) -> Pattern {
        let (parts, key) = (self.parts, (id, params.to_vec()));
        if let Some(known) = self.varied.get(&key) {
            return known.clone();
        }
        let count = parts[id].results.len();
        let results: Pattern = match parts[id].shape {
            _ if !params.contains(&true) && !self.shares_memory(id) => vec![false; count].into(),
            PartForm::Straight { .. } => flags_of(&self.varied_values(id, params), parts.returned(id)).into(),
            PartForm::Unit { body, .. } => self.varied(body, params),
            PartForm::Guarded(inner) => self.varied(inner, &params[1..]),
            PartForm::While { body, .. } => {
                let mut params = params.to_vec();
                while {
                    let next = self.varied(body, &params);
                    add_flags(&mut params, &next)
                } {}
                params[..count].into()
            }
            PartForm::Ruled { rules: RuleParts { forward, reverse }, .. } => {
                for rule in forward.into_iter().chain(reverse) {
                    // A rule that is transposed has active memories of its own.
                    let given = parts[id].params.len() + count;
                    self.varied(rule, &Vec::from_iter((0..parts[rule].params.len()).map(|it| it >= given)));
                }
                self.through_rule(id, [forward, reverse], params, false)
            }
        };
        self.varied.entry(key).or_insert(results).clone()
    }

    /// The results of each part that are varied in any of the calls that have been looked at.
    pub fn ever_varied(&self) -> FxHashMap<PartId, Vec<bool>> {
        let mut all = FxHashMap::default();
        for (&(id, _), results) in &self.varied {
            add_flags(all.entry(id).or_insert_with(|| results.to_vec()), results);
        }
        all
    }

    pub fn useful_values(&mut self, id: PartId, results: &[bool]) -> Flags {
        let code = self.parts.code(id);
        let mut useful = code.table(false);
        self.parts.returned(id).iter().zip(results).for_each(|(&value, flag)| useful[value] |= flag);
        for value in code.values().rev() {
            if let Some(callee) = PartId::called_by(code, value) {
                let mut results = vec![false; self.parts[callee].results.len()];
                code.results_of(value).for_each(|(index, result)| results[index] = useful[result]);
                let params = self.useful(callee, &results);
                code.listed(value)
                    .iter()
                    .zip(&*params)
                    .for_each(|(&argument, flag)| useful[argument] |= flag);
            } else if let Op::Store(at, stored) | Op::Atomic(_, at, stored) = code.op(value) {
                useful[stored] |= self.is_active(at.memory);
            } else if useful[value] {
                for_each_source(code, value, |_, source| useful[source] = true);
            }
        }
        useful
    }

    /// The parameters that are useful if these results are. For a loop, in any round.
    pub fn useful(&mut self, id: PartId, results: &[bool]) -> Pattern {
        let (parts, key) = (self.parts, (id, results.to_vec()));
        if let Some(known) = self.useful.get(&key) {
            return known.clone();
        }
        let params: Pattern = match parts[id].shape {
            _ if !results.contains(&true) && !self.writes_active(id) => {
                vec![false; parts[id].params.len()].into()
            }
            PartForm::Straight { ref code, .. } => {
                flags_of(&self.useful_values(id, results), &Vec::from_iter(code.parameters())).into()
            }
            PartForm::Unit { body, .. } => self.useful(body, results),
            PartForm::Guarded(inner) => [&[false], &*self.useful(inner, results)].concat().into(),
            PartForm::While { body, .. } => {
                let mut state = results.to_vec();
                loop {
                    let params = self.useful(body, &state);
                    if !add_flags(&mut state, &params) {
                        break [&state, &params[state.len()..]].concat().into();
                    }
                }
            }
            PartForm::Ruled { rules, .. } => {
                self.through_rule(id, [rules.reverse, rules.forward], results, true)
            }
        };
        self.useful.entry(key).or_insert(params).clone()
    }

    /// Carries flags from the parameters of a ruled part to its results, or back: by the rule for that direction,
    /// which comes first, or else by the other.
    pub fn through_rule(
        &mut self,
        id: PartId,
        rules: [Option<PartId>; 2],
        flags: &[bool],
        back: bool,
    ) -> Pattern {
        let part = &self.parts[id];
        let given = part.params.len() + part.results.len();
        let (from, to) = if back { (&part.results, &part.params) } else { (&part.params, &part.results) };
        let seeds: Vec<_> = floats(from).into_iter().map(|position| flags[position]).collect();
        let reached: Pattern = match rules {
            [Some(own), _] => self.varied(own, &[vec![false; given], seeds].concat()),
            [None, Some(other)] => self.useful(other, &seeds)[given..].into(),
            [None, None] => [].into(),
        };
        let mut pattern = vec![false; to.len()];
        floats(to).into_iter().zip(&*reached).for_each(|(position, &flag)| pattern[position] = flag);
        pattern.into()
    }
}

pub fn flags_of(flags: &Flags, values: &[Value]) -> Vec<bool> {
    values.iter().map(|&value| flags[value]).collect()
}

/// Says whether any is new.
fn add_flags(flags: &mut [bool], more: &[bool]) -> bool {
    flags.iter_mut().zip(more).filter(|(flag, more)| **more && !**flag).map(|(flag, _)| *flag = true).count()
        > 0
}
