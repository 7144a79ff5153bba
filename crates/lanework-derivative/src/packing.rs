//! Terms as plain values, to cross the border of a function, a branch or a round of a loop.

use std::collections::BTreeMap;

use lanework_ir::{Builder, Type, Value};
use rustc_hash::FxHashMap;

use crate::code::{when, zero};
use crate::logic;
use crate::term::{Key, Term, Terms};

/// A value for each term, and then the masks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Packing {
    slots: Vec<PackedTerm>,
    masks: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct PackedTerm {
    key: Key,
    ty: Type,
    mask: Option<usize>,
    is_masked_already: bool,
}

impl Packing {
    /// For exactly these terms. Equal masks are passed once.
    pub fn of(out: &Builder, terms: &Terms) -> Self {
        let mut masks = FxHashMap::default();
        let slot = |&(key, term): &(Key, Term)| {
            let next = masks.len();
            let mask = term.mask.map(|mask| *masks.entry(mask).or_insert(next));
            let is_masked_already = term.is_masked_already && mask.is_some();
            PackedTerm { key, ty: out.function().ty(term.value), mask, is_masked_already }
        };
        Self { slots: terms.iter().map(slot).collect(), masks: masks.len() }
    }

    /// For any terms that have these keys, each with a mask of its own if `has_mask` says so.
    pub fn general(keys: impl Iterator<Item = Key>, types: &[Type], has_mask: impl Fn(Key) -> bool) -> Self {
        let mut packing = Self::default();
        for key in keys {
            let mask = has_mask(key).then_some(packing.masks);
            packing.masks += usize::from(mask.is_some());
            packing.slots.push(PackedTerm { key, ty: types[key.position], mask, is_masked_already: true });
        }
        packing
    }

    pub fn types(&self) -> Vec<Type> {
        self.slots.iter().map(|slot| slot.ty).chain(vec![Type::Bool; self.masks]).collect()
    }

    /// Terms that it has no place for are left out.
    pub fn pack(&self, out: &mut Builder, terms: &Terms) -> Vec<Value> {
        let terms: FxHashMap<Key, Term> = terms.iter().copied().collect();
        let (mut values, mut masks) = (Vec::new(), vec![None; self.masks]);
        for slot in &self.slots {
            let term = terms.get(&slot.key);
            values.push(match term {
                Some(term) if slot.is_masked_already => term.number(out),
                Some(term) => term.value,
                None => zero(out, slot.ty),
            });
            if let Some(mask) = slot.mask {
                masks[mask] = term.map(|term| term.condition(out));
            }
        }
        values.extend(masks.into_iter().map(|mask| mask.unwrap_or_else(|| out.constant(false))));
        values
    }

    pub fn unpack(&self, values: &[Value]) -> Terms {
        let term = |(slot, &value): (&PackedTerm, &Value)| {
            let mask = slot.mask.map(|mask| values[self.slots.len() + mask]);
            (slot.key, Term { value, mask, is_masked_already: slot.is_masked_already })
        };
        self.slots.iter().zip(values).map(term).collect()
    }
}

/// As [`when`], for an arm that gives values and terms.
pub fn guarded(
    out: &mut Builder,
    condition: Value,
    arm: impl FnOnce(&mut Builder) -> (Vec<Value>, Terms),
) -> (Vec<Value>, Terms) {
    let (mut packing, mut count) = (Packing::default(), 0);
    let mut values = when(out, condition, |out| {
        let (values, terms) = arm(out);
        (packing, count) = (Packing::of(out, &terms), values.len());
        [values, packing.pack(out, &terms)].concat()
    });
    let within = |(key, term): (Key, Term)| match term.mask {
        Some(_) => (key, term),
        None => (key, Term { mask: Some(condition), is_masked_already: true, ..term }),
    };
    let terms = packing.unpack(&values.split_off(count)).into_iter().map(within).collect();
    (values, terms)
}

/// The `totals`, plus the terms that an arm gives if the condition holds.
pub fn guarded_onto(
    out: &mut Builder,
    condition: Value,
    totals: Terms,
    arm: impl FnOnce(&mut Builder) -> Terms,
) -> Terms {
    let mut totals: BTreeMap<Key, Term> = totals.into_iter().collect();
    let starts: BTreeMap<Key, Value> = totals.iter().map(|(&key, total)| (key, total.number(out))).collect();
    let region = out.begin_if(condition);
    let mut sums = arm(out);
    for (key, term) in &mut sums {
        let Some(&start) = starts.get(key) else { continue };
        *term = Term { value: Term::of(start).plus(out, *term).value, is_masked_already: true, ..*term };
    }
    let packing = Packing::of(out, &sums);
    let packed = packing.pack(out, &sums);
    out.break_to(region, &packed);
    out.begin_else();
    let mut unchanged: Vec<_> = packing.types().into_iter().map(|ty| zero(out, ty)).collect();
    unchanged.iter_mut().zip(&sums).for_each(|(value, (key, _))| *value = *starts.get(key).unwrap_or(value));
    out.break_to(region, &unchanged);
    for (key, sum) in packing.unpack(&out.end(&packing.types())) {
        let is_masked_already = sum.is_masked_already || sum.mask.is_none();
        let (own, before) =
            (sum.mask.unwrap_or(condition), totals.get(&key).map(|total| total.condition(out)));
        let mask = before.map_or(own, |before| logic::or(out, before, own));
        totals.insert(key, Term { value: sum.value, mask: Some(mask), is_masked_already });
    }
    totals.into_iter().collect()
}
