//! Regroups sums, in an order that depends on the function alone.

use lanework_ir::{Binary, Builder, FloatMode, Function, Module, Value};
use rustc_hash::FxHashMap;

use super::{Signed, factors, terms, usages};
use crate::rewrite::{Rewriter, each_function};

/// Products wait for something to be added to, but not so long that they crowd the registers.
const MAX_WAITING: usize = 16;
/// Terms in one chain of additions. The chains of a longer sum are added in pairs.
const CHAIN_TERMS: u32 = 128;

/// In the algebra mode, turns each sum of sums of products into one chain, so that every product can be
/// fused, and adds very long sums pairwise, which rounds less. It leaves dead code behind.
pub fn regroup_sums(module: &mut Module) {
    if module.float_mode == FloatMode::Algebra {
        each_function(module, |_, function| Some(regroup(function)));
    }
}

fn regroup(function: &Function) -> Function {
    let usages = usages(function);
    let has_one_use =
        |value: Value| usages[value.index()].is_only_a_term() && usages[value.index()].as_term == 1;
    let mut rewriter = Rewriter::new(function);
    let mut unfinished: FxHashMap<Value, Sum> = FxHashMap::default();
    for value in rewriter.body() {
        let Some(terms) = terms(function, value).filter(|_| !usages[value.index()].delicate) else {
            if !unfinished.contains_key(&Signed::of(function, value).magnitude) {
                rewriter.copy(value);
            }
            continue;
        };
        let [a, b] = terms.map(|Signed { magnitude, negative }| {
            let sum = unfinished.remove(&magnitude).unwrap_or_else(|| {
                let is_product = has_one_use(magnitude) && factors(function, magnitude).is_some();
                Sum::of(Signed::of(rewriter.out.function(), rewriter.get(magnitude)), is_product)
            });
            sum.negated_if(negative)
        });
        rewriter.out.site = function.site(value);
        let sum = a.plus(b, &mut rewriter.out);
        if has_one_use(value) {
            unfinished.insert(value, sum);
        } else {
            let total = sum.total(&mut rewriter.out).value(&mut rewriter.out);
            rewriter.set(value, total);
        }
    }
    rewriter.finish()
}

/// A sum whose additions are not all made yet. It has either waiting products or chains.
#[derive(Default)]
struct Sum {
    waiting: Vec<Signed>,
    /// Partial sums with their numbers of terms, longest first.
    chains: Vec<(Signed, u32)>,
}

impl Sum {
    fn of(term: Signed, is_product: bool) -> Self {
        if is_product {
            Self { waiting: vec![term], ..Self::default() }
        } else {
            Self { chains: vec![(term, 1)], ..Self::default() }
        }
    }

    fn negated_if(mut self, negate: bool) -> Self {
        let parts = self.waiting.iter_mut().chain(self.chains.iter_mut().map(|(chain, _)| chain));
        parts.for_each(|part| *part = part.negated_if(negate));
        self
    }

    fn terms_added(&self) -> u32 {
        self.chains.iter().map(|&(_, terms)| terms).sum()
    }

    fn plus(self, other: Self, out: &mut Builder) -> Self {
        let (mut sum, other) =
            if other.terms_added() > self.terms_added() { (other, self) } else { (self, other) };
        if other.chains.is_empty() {
            sum.waiting.extend(other.waiting);
        } else {
            let term = other.total(out);
            sum.append(term, out);
        }
        if !sum.chains.is_empty() || sum.waiting.len() > MAX_WAITING {
            sum.add_waiting(out);
        }
        sum
    }

    fn add_waiting(&mut self, out: &mut Builder) {
        std::mem::take(&mut self.waiting).into_iter().for_each(|product| self.append(product, out));
    }

    fn append(&mut self, term: Signed, out: &mut Builder) {
        let mut last = (term, 1);
        while let Some((chain, terms)) =
            self.chains.pop_if(|&mut (_, terms)| terms < CHAIN_TERMS || terms == last.1)
        {
            last = (add(out, chain, last.0), terms + last.1);
        }
        self.chains.push(last);
    }

    fn total(mut self, out: &mut Builder) -> Signed {
        self.add_waiting(out);
        let chains = self.chains.into_iter().rev().map(|(chain, _)| chain);
        chains.reduce(|total, chain| add(out, chain, total)).expect("a sum has a term")
    }
}

fn add(out: &mut Builder, a: Signed, b: Signed) -> Signed {
    let (a, b) = if a.negative && !b.negative { (b, a) } else { (a, b) };
    let operator = if a.negative == b.negative { Binary::Add } else { Binary::Sub };
    Signed { magnitude: out.binary(operator, a.magnitude, b.magnitude), ..a }
}
