//! Turns guards into checks that fail only if the guarded value reaches a result.
//!
//! The host language has computed both arms by the time it records a `select`, so a recorder cannot know whether a
//! division or a look-up is wanted. It records a *guard*: an [`Op::Check`] that has a type, and stands for its first
//! detail. A guard that the results always depend on becomes a plain check. Any other lets a harmless value through,
//! and its failure travels beside all that is computed from it, until a `select` drops it or it is *used*: by a
//! result, or by any instruction that is not straight, such as a branch, a jump or a store.

use std::rc::Rc;

use lanework_ir::{
    Builder, CheckId, CheckKind, Compare, Constant, EntitySet, Function, FunctionId, Module, Op, SiteId,
    Type, Value,
};
use rustc_hash::FxHashMap;

/// The same function, with no guard and with only the checks that it can reach.
pub(crate) fn resolve(
    recorded: &Module,
    entry: &Function,
    adopted: &EntitySet<FunctionId>,
) -> (Module, Function) {
    let library = Module { functions: Vec::new(), checks: Vec::new(), ..recorded.clone() };
    let mut resolver = GuardResolver {
        recorded,
        library,
        adopted,
        straight_units: Vec::new(),
        checks: FxHashMap::default(),
        deferred: Vec::new(),
        codes: FxHashMap::default(),
        needs: FxHashMap::default(),
        variants: FxHashMap::default(),
    };
    for unit in &recorded.functions {
        let mut body = unit.values().rev().skip(1);
        resolver.straight_units.push(body.all(|value| resolver.is_straight(unit, value)));
    }
    let entry = resolver.self_contained(entry);
    (resolver.library, entry)
}

/// Which guard has failed, if any.
#[derive(Clone, Copy, PartialEq)]
struct FailedGuard {
    /// 0 for none, or a position in [`GuardResolver::deferred`], counted from 1.
    code: Value,
    /// The index and the length, if it was a look-up.
    details: [Value; 2],
    /// The least and the greatest code that it may have, but for 0.
    codes: (u32, u32),
}

impl FailedGuard {
    const TYPES: [Type; 3] = [Type::U32, Type::U64, Type::U64];

    fn take(values: &mut impl Iterator<Item = Value>) -> Self {
        let mut next = || values.next().expect("a failure is passed as three values");
        Self { code: next(), details: [next(), next()], codes: (1, u32::MAX) }
    }

    fn values(self) -> [Value; 3] {
        [self.code, self.details[0], self.details[1]]
    }

    fn select(
        code: &mut Builder,
        condition: Value,
        then: Option<Self>,
        otherwise: Option<Self>,
    ) -> Option<Self> {
        let some = then.or(otherwise)?;
        let none = Self { code: code.constant(0u32), ..some };
        let (then, otherwise) = (then.unwrap_or(none), otherwise.unwrap_or(none));
        Some(Self {
            code: code.select(condition, then.code, otherwise.code),
            details: [0, 1].map(|it| code.select(condition, then.details[it], otherwise.details[it])),
            codes: (then.codes.0.min(otherwise.codes.0), then.codes.1.max(otherwise.codes.1)),
        })
    }

    /// The earlier one wins, since it may have caused the later.
    fn first(code: &mut Builder, earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let (Some(first), Some(_)) = (earlier, later) else { return earlier.or(later) };
        let none = code.constant(0u32);
        let has_failed = code.compare(Compare::Ne, first.code, none);
        Self::select(code, has_failed, earlier, later)
    }
}

/// A value, and the failure that would make it meaningless.
#[derive(Clone, Copy)]
struct Tracked {
    value: Value,
    failure: Option<FailedGuard>,
}

impl Tracked {
    /// The values, and then the failures that there are.
    fn flatten(all: &[Self]) -> Vec<Value> {
        let failures = all.iter().filter_map(|it| it.failure).flat_map(FailedGuard::values);
        all.iter().map(|it| it.value).chain(failures).collect()
    }

    /// Undoes [`flatten`](Self::flatten).
    fn gather(may_fail: &[bool], values: &mut impl Iterator<Item = Value>) -> Vec<Self> {
        let plain: Vec<_> = values.take(may_fail.len()).collect();
        let track =
            |(value, &fails): (_, &bool)| Self { value, failure: fails.then(|| FailedGuard::take(values)) };
        plain.into_iter().zip(may_fail).map(track).collect()
    }

    fn may_fail(all: &[Self]) -> Vec<bool> {
        all.iter().map(|it| it.failure.is_some()).collect()
    }
}

/// A rewritten function. A straight unit still lacks its `Return`.
struct Resolved {
    code: Builder,
    results: Vec<Tracked>,
    /// A failure that no `select` can drop any more.
    certain: Option<FailedGuard>,
}

/// A unit, rewritten for one way of calling it. It returns its results, their failures, and then the certain one.
struct UnitVariant {
    id: FunctionId,
    may_fail: Vec<bool>,
    has_certain: bool,
}

/// A unit, and for each of its results whether it is always needed.
type NeededResults = (FunctionId, Vec<bool>);

/// It recurses once for each level of units, of which there are few.
struct GuardResolver<'a> {
    recorded: &'a Module,
    library: Module,
    /// Whatever loops these have, a call of one passes a failure on as an operator does.
    adopted: &'a EntitySet<FunctionId>,
    /// For each unit, whether all its instructions are straight. Any other uses its arguments and its results.
    straight_units: Vec<bool>,
    checks: FxHashMap<CheckId, CheckId>,
    /// The guards that are reported where their values are used.
    deferred: Vec<CheckId>,
    codes: FxHashMap<CheckId, u32>,
    needs: FxHashMap<NeededResults, Rc<[bool]>>,
    /// By the demand, and by which arguments come with a failure.
    variants: FxHashMap<(NeededResults, Vec<bool>), Rc<UnitVariant>>,
}

impl GuardResolver<'_> {
    /// Whether nothing but the instruction's value matters.
    fn is_straight(&self, function: &Function, value: Value) -> bool {
        match function.op(value) {
            Op::Param(_) | Op::Result { .. } => true,
            Op::Call(callee, _) => self.straight_units[callee.index()] || self.adopted.contains(callee),
            Op::Check { .. } => function.try_ty(value).is_some(),
            Op::Load(at) => self.recorded[at.memory].is_read_only(),
            op => op.is_pure(),
        }
    }

    /// A function that reports all its failures itself.
    fn self_contained(&mut self, source: &Function) -> Function {
        let needed = self.needed(source, &vec![true; source.results.len()]);
        let resolved = self.rewrite(source, &needed, &vec![false; source.params.len()], true);
        resolved.code.into_function(source.results.clone())
    }

    /// For each value, whether a result or an effect may depend on it.
    fn live(&self, source: &Function) -> Vec<bool> {
        let mut live = vec![false; source.len()];
        for value in source.values().rev() {
            live[value.index()] |= !self.is_straight(source, value);
            match source.op(value) {
                Op::Result { of, .. } => live[of.index()] |= live[value.index()],
                _ if live[value.index()] => {
                    source.for_each_operand(value, |operand| live[operand.index()] = true)
                }
                _ => {}
            }
        }
        live
    }

    /// For each value, whether the given results or an effect depend on it, whatever the `select`s pick, and before
    /// any branch or jump.
    fn needed(&mut self, source: &Function, results: &[bool]) -> Rc<[bool]> {
        let is_control =
            |op: Op| op.opens_region() || op.is_terminator() || matches!(op, Op::Else(_) | Op::End(_));
        let (mut needed, mut start) = (vec![false; source.len()], source.len());
        for value in source.values().rev() {
            if start > value.index() {
                let earlier = (0..value.index()).rev().find(|&it| is_control(source.op(Value::new(it))));
                start = earlier.map_or(0, |control| control + 1);
            }
            let is_straight = self.is_straight(source, value);
            let (list, flags) = match source.op(value) {
                Op::Return(list) => (list, results.into()),
                Op::Call(callee, list) if self.adopted.contains(callee) => {
                    let is_needed = source.results_of(value).any(|(_, result)| needed[result.index()]);
                    (list, vec![is_needed; source.list(list).len()].into())
                }
                Op::Call(callee, list) if is_straight => {
                    (list, self.needed_in(&demand(source, value, callee, &needed)))
                }
                _ if is_straight && !needed[value.index()] => continue,
                Op::Select(condition, ..) => {
                    needed[condition.index()] |= condition.index() >= start;
                    continue;
                }
                _ => {
                    source.for_each_operand(value, |operand| {
                        needed[operand.index()] |= operand.index() >= start
                    });
                    continue;
                }
            };
            for (operand, &flag) in source.list(list).iter().zip(flags.iter()) {
                needed[operand.index()] |= flag && operand.index() >= start;
            }
        }
        needed.into()
    }

    /// [`needed`](Self::needed) of a unit, whose first values are its parameters.
    fn needed_in(&mut self, demand: &NeededResults) -> Rc<[bool]> {
        if !self.needs.contains_key(demand) {
            let needed = self.needed(&self.recorded[demand.0], &demand.1);
            self.needs.insert(demand.clone(), needed);
        }
        self.needs[demand].clone()
    }

    fn variant(&mut self, mut demand: NeededResults, may_fail: Vec<bool>) -> Rc<UnitVariant> {
        let is_straight = self.straight_units[demand.0.index()];
        if !is_straight {
            demand.1.fill(true);
        }
        let key = (demand, may_fail);
        if let Some(variant) = self.variants.get(&key) {
            return variant.clone();
        }
        let source = &self.recorded[key.0.0];
        if !is_straight {
            let function = self.self_contained(source);
            let (id, may_fail) = (self.library.add_function(function), vec![false; source.results.len()]);
            return self
                .variants
                .entry(key)
                .or_insert(Rc::new(UnitVariant { id, may_fail, has_certain: false }))
                .clone();
        }
        let needed = self.needed_in(&key.0);
        let Resolved { code, results, certain } = self.rewrite(source, &needed, &key.1, false);
        let mut returned = Tracked::flatten(&results);
        returned.extend(certain.into_iter().flat_map(FailedGuard::values));
        // Most demands leave a unit as it is, and the waves plan wants few kinds.
        let function = code.finish(&returned);
        let siblings = self.variants.iter().filter(|((demand, _), _)| demand.0 == key.0.0);
        let same = siblings.map(|(_, variant)| variant.id).find(|&id| self.library[id] == function);
        let id = same.unwrap_or_else(|| self.library.add_function(function));
        let variant =
            UnitVariant { id, may_fail: Tracked::may_fail(&results), has_certain: certain.is_some() };
        self.variants.entry(key).or_insert(Rc::new(variant)).clone()
    }

    fn rewrite(&mut self, source: &Function, needed: &[bool], may_fail: &[bool], reports: bool) -> Resolved {
        let failures = may_fail.iter().filter(|&&fails| fails).flat_map(|_| FailedGuard::TYPES);
        let types: Vec<_> = source.params.iter().copied().chain(failures).collect();
        let (mut code, mut certain) = (Builder::new(source.name.clone(), &types), None);
        let parameters = Tracked::gather(may_fail, &mut (0..).map(Value::new));
        let (mut copies, mut returned) = (Vec::<Tracked>::with_capacity(source.len()), Vec::new());
        let live = self.live(source);
        for value in source.values() {
            let is_use = reports && !self.is_straight(source, value);
            if is_use {
                source.for_each_operand(value, |operand| {
                    certain = FailedGuard::first(&mut code, certain, copies[operand.index()].failure);
                });
                if let Some(failure) = certain.take() {
                    self.report(&mut code, failure);
                }
            }
            code.site = source.site(value);
            let copy = |operand: Value| {
                let tracked: Tracked = copies[operand.index()];
                Tracked { failure: tracked.failure.filter(|_| !is_use), ..tracked }
            };
            let listed = |list| source.list(list).iter().copied().map(copy).collect::<Vec<_>>();
            let nothing = Tracked { value: Value::new(0), failure: None };
            let mut tracked = match source.op(value) {
                Op::Return(list) if !reports => return Resolved { code, results: listed(list), certain },
                _ if !live[value.index()] => nothing,
                Op::Param(index) => parameters[index as usize],
                Op::Call(callee, list) if self.adopted.contains(callee) => {
                    let (mut arguments, mut failure) = (listed(list), None);
                    for own in arguments.iter_mut().map(|argument| argument.failure.take()) {
                        failure =
                            if own == failure { own } else { FailedGuard::first(&mut code, failure, own) };
                    }
                    let all = vec![true; self.recorded[callee].results.len()];
                    let unit = self.variant((callee, all), Tracked::may_fail(&arguments)).id;
                    let results = code.call(unit, &Tracked::flatten(&arguments), &self.library[unit].results);
                    returned = results.into_iter().map(|value| Tracked { value, failure }).collect();
                    nothing
                }
                Op::Call(callee, list) => {
                    let arguments = listed(list);
                    let unit =
                        self.variant(demand(source, value, callee, needed), Tracked::may_fail(&arguments));
                    let results =
                        code.call(unit.id, &Tracked::flatten(&arguments), &self.library[unit.id].results);
                    let mut results = results.into_iter();
                    returned = Tracked::gather(&unit.may_fail, &mut results);
                    let inside = unit.has_certain.then(|| FailedGuard::take(&mut results));
                    certain = FailedGuard::first(&mut code, certain, inside);
                    nothing
                }
                Op::Result { of, index } if matches!(source.op(of), Op::Call(..)) => returned[index as usize],
                Op::Select(condition, then, otherwise) => {
                    let [condition, then, otherwise] = [condition, then, otherwise].map(copy);
                    let picked =
                        FailedGuard::select(&mut code, condition.value, then.failure, otherwise.failure);
                    let failure = FailedGuard::first(&mut code, condition.failure, picked);
                    Tracked { value: code.select(condition.value, then.value, otherwise.value), failure }
                }
                Op::Check { ok, check, details, .. } if is_use => {
                    let (ok, check, details) =
                        (copy(ok).value, self.kept(check), details.map(|it| copy(it).value));
                    Tracked {
                        value: code.push(Op::Check { ok, check, details, point: None }, None),
                        failure: None,
                    }
                }
                Op::Check { ok, check, details: [guarded, length], .. } => {
                    let may_stop = needed[value.index()] && certain.is_none();
                    self.guard(&mut code, check, [ok, guarded, length].map(copy), may_stop)
                }
                _ => {
                    let mut failure = None;
                    source.for_each_operand(value, |operand| {
                        failure = FailedGuard::first(&mut code, failure, copy(operand).failure);
                    });
                    let op = code.import(source, value, |operand| copy(operand).value);
                    Tracked { value: code.push(op, source.try_ty(value)), failure }
                }
            };
            if needed[value.index()] {
                certain = FailedGuard::first(&mut code, certain, tracked.failure.take());
            }
            copies.push(tracked);
        }
        Resolved { code, results: Vec::new(), certain }
    }

    /// The same check in the new module.
    fn kept(&mut self, check: CheckId) -> CheckId {
        *self.checks.entry(check).or_insert_with(|| self.library.add_check(self.recorded[check].clone()))
    }

    /// The last operand is the length of the table, or 0.
    fn guard(
        &mut self,
        code: &mut Builder,
        check: CheckId,
        operands: [Tracked; 3],
        may_stop: bool,
    ) -> Tracked {
        let [ok, guarded, Tracked { value: length, .. }] = operands;
        let is_lookup = matches!(self.recorded[check].kind, CheckKind::Index { .. });
        let check = self.kept(check);
        let index = if is_lookup { guarded.value } else { code.constant(0u64) };
        let earlier = FailedGuard::first(code, guarded.failure, ok.failure);
        if may_stop && earlier.is_none() {
            code.push(Op::Check { ok: ok.value, check, details: [index, length], point: None }, None);
            return guarded;
        }
        if is_lookup && code.function().constant(length).is_none_or(|length| length.bits() == 0) {
            // No entry of an empty table is harmless.
            let first = code.constant(0u64);
            let ok = code.compare(Compare::Lt, first, length);
            code.push(Op::Check { ok, check, details: [first, length], point: None }, None);
        }
        let number = *self.codes.entry(check).or_insert_with(|| {
            self.deferred.push(check);
            self.deferred.len() as u32
        });
        let own =
            FailedGuard { code: code.constant(number), details: [index, length], codes: (number, number) };
        let own = FailedGuard::select(code, ok.value, None, Some(own));
        // The table has an entry 0, and anything can be divided by 1.
        let harmless =
            code.constant(Constant::from_bits(code.function().ty(guarded.value), (!is_lookup).into()));
        let value = code.select(ok.value, guarded.value, harmless);
        Tracked { value, failure: FailedGuard::first(code, earlier, own) }
    }

    /// Adds a check for each guard that may be the one.
    fn report(&self, code: &mut Builder, failure: FailedGuard) {
        code.site = SiteId::UNKNOWN;
        let zero = code.constant(0u64);
        let (least, greatest) = failure.codes;
        for number in least..=greatest.min(self.deferred.len() as u32) {
            let (check, number) = (self.deferred[number as usize - 1], code.constant(number));
            let (mut ok, mut details) = (code.compare(Compare::Ne, failure.code, number), [zero; 2]);
            if matches!(self.library[check].kind, CheckKind::Index { .. }) {
                // Passes take the condition of such a check to be `index < length`.
                let one = code.constant(1u64);
                details =
                    [code.select(ok, zero, failure.details[0]), code.select(ok, one, failure.details[1])];
                ok = code.compare(Compare::Lt, details[0], details[1]);
            }
            code.push(Op::Check { ok, check, details, point: None }, None);
        }
    }
}

fn demand(source: &Function, call: Value, callee: FunctionId, needed: &[bool]) -> NeededResults {
    (callee, source.results_of(call).map(|(_, result)| needed[result.index()]).collect())
}
