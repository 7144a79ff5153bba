//! What is kept between the derivatives of one module.

use std::hash::BuildHasher;

use lanework_ir::{Function, FunctionId, Module, Rewriter};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// The derivative of a unit, as functions of the same module. One that is missing is the transpose of the other.
///
/// Both take the unit's parameters, then its results, then one number for each float of what they are linear in. A rule
/// may call its own unit; where it is transposed, that call is differentiated through the unit's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OwnRule {
    /// From the tangents of the parameters to those of the results.
    pub forward: Option<FunctionId>,
    /// From the cotangents of the results to those of the parameters.
    pub reverse: Option<FunctionId>,
}

impl OwnRule {
    /// One that has only this function.
    pub fn one(function: FunctionId, is_reverse: bool) -> Self {
        Self { forward: (!is_reverse).then_some(function), reverse: is_reverse.then_some(function) }
    }
}

/// How the name of a unit with a rule ends, by whether it has a forward and a reverse function. Those follow it in the
/// module, under these names. So a rule is saved with a kernel, and one that linking has lost is missed.
const RULED: [[&str; 2]; 2] = [[".stopped", ".with_reverse_rule"], [".with_forward_rule", ".with_rules"]];
const RULE_NAME: &str = "lanework.rule";

/// Adds a copy of a unit that is differentiated by `rule`. With neither function in that, it stops derivatives.
pub fn add_with_rule(module: &mut Module, unit: FunctionId, rule: OwnRule) -> FunctionId {
    let mut add_as = |function: FunctionId, name: &dyn Fn(&str) -> String| {
        let mut copy = module[function].clone();
        copy.name = name(&copy.name);
        module.add_function(copy)
    };
    let ending = RULED[usize::from(rule.forward.is_some())][usize::from(rule.reverse.is_some())];
    let ruled = add_as(unit, &|name| format!("lanework.{name}{ending}"));
    rule.forward
        .into_iter()
        .chain(rule.reverse)
        .for_each(|function| _ = add_as(function, &|_| RULE_NAME.into()));
    ruled
}

/// Which functions its rule has.
fn rule_in_name(unit: &Function) -> Option<[bool; 2]> {
    let name = unit.name.strip_prefix("lanework.")?;
    let mut kinds = [[false, false], [false, true], [true, false], [true, true]].into_iter();
    kinds.find(|&[forward, reverse]| name.ends_with(RULED[usize::from(forward)][usize::from(reverse)]))
}

/// Whether [`add_with_rule`] made it, so that a call of it must stay one.
pub fn has_own_rule(unit: &Function) -> bool {
    rule_in_name(unit).is_some()
}

/// Differentiates functions of one module, which may grow meanwhile. Equal derivatives of units are one function.
#[derive(Clone, Debug, Default)]
pub struct Differentiator {
    rules: FxHashMap<FunctionId, OwnRule>,
    self_contained: FxHashSet<FunctionId>,
    /// Of the functions that have been looked at.
    effects: Vec<bool>,
    /// The functions that it has added, by their hash.
    added: FxHashMap<u64, FunctionId>,
}

impl Differentiator {
    /// Differentiates the unit by `rule` from now on. Its code must have the same derivative, since only this
    /// differentiator knows; see [`add_with_rule`] for any other.
    pub fn set_rule(&mut self, unit: FunctionId, rule: OwnRule) {
        self.rules.insert(unit, rule);
        self.self_contained.extend([unit].into_iter().chain(rule.forward).chain(rule.reverse));
    }

    /// Notes that a unit keeps nothing in local arrays between calls, even if other units use the same. Says whether
    /// that is news.
    pub fn mark_self_contained(&mut self, unit: FunctionId) -> bool {
        self.self_contained.insert(unit)
    }

    /// Whether a unit keeps nothing in local arrays between calls, as one with a rule does not.
    pub fn is_self_contained(&self, module: &Module, unit: FunctionId) -> bool {
        self.self_contained.contains(&unit) || has_own_rule(&module[unit]) || module[unit].name == RULE_NAME
    }

    /// The unit's own rule, if it has one. It is an error if that has been lost.
    pub(crate) fn rule(&self, module: &Module, unit: FunctionId) -> Result<Option<OwnRule>, String> {
        let Some([forward, reverse]) = rule_in_name(&module[unit]) else {
            return Ok(self.rules.get(&unit).copied());
        };
        let mut following = module.function_ids().skip(unit.index() + 1);
        let mut next = |is_there: bool| {
            let lost = || {
                format!("the rule of `{}` was left behind in another compiled function", module[unit].name)
            };
            is_there
                .then(|| following.next().filter(|&id| module[id].name == RULE_NAME).ok_or_else(lost))
                .transpose()
        };
        Ok(Some(OwnRule { forward: next(forward)?, reverse: next(reverse)? }))
    }

    fn effects(&mut self, module: &Module) -> &[bool] {
        for function in &module.functions[self.effects.len()..] {
            self.effects.push(lanework_opt::has_effects(function, &self.effects));
        }
        &self.effects
    }

    pub(crate) fn without_dead_code(&mut self, module: &Module, function: &Function) -> Function {
        lanework_opt::without_dead_code(module, function, self.effects(module))
    }

    /// The function without dead code or unused parameters, and the positions of those that it keeps.
    pub(crate) fn trimmed(&mut self, module: &Module, function: &Function) -> (Function, Vec<usize>) {
        let function = self.without_dead_code(module, function);
        let mut is_used = function.table(false);
        function.values().for_each(|value| function.for_each_operand(value, |it| is_used[it] = true));
        let kept: Vec<_> = function.parameters().filter(|&parameter| is_used[parameter]).collect();
        let mut rewriter = Rewriter::extracting(&function, &kept);
        rewriter.body().for_each(|value| rewriter.copy_verbatim(value));
        (rewriter.finish(), kept.iter().map(|parameter| parameter.index()).collect())
    }

    pub(crate) fn add(&mut self, module: &mut Module, function: Function) -> FunctionId {
        let hash = FxBuildHasher.hash_one(&function);
        let same = self.added.get(&hash).copied().filter(|&id| module[id] == function);
        let id = same.unwrap_or_else(|| module.add_function(function));
        self.added.insert(hash, id);
        id
    }
}
