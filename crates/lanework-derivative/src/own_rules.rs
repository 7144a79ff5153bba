//! Units that have a rule of their own.

use lanework_ir::{Builder, Value};

use crate::code::{floats, zero};
use crate::logic::or;
use crate::normal::{PartForm, PartId};
use crate::term::{Key, Term, Terms, moved, pattern};
use crate::writer::DerivativeWriter;

impl DerivativeWriter<'_> {
    /// Carries the terms of one direction from the parameters to the results, or `back`. `given` has the values of both.
    pub fn apply_rule(
        &mut self,
        out: &mut Builder,
        id: PartId,
        given: &[Value],
        terms: Terms,
        back: bool,
    ) -> Terms {
        let part = &self.parts[id];
        let PartForm::Ruled { rules, .. } = part.shape else { unreachable!("the part has a rule") };
        if self.activity.shares_memory(id) {
            self.refuse(
                out.site,
                "a function with a rule of its own uses its caller's array; pass the numbers instead",
            );
        }
        let (mut rules, mut sides) = ([rules.forward, rules.reverse], [&part.params, &part.results]);
        if back {
            rules.reverse();
            sides.reverse();
        }
        let [from, to] = sides.map(|types| floats(types));
        let reached = self.activity.through_rule(id, rules, &pattern(&terms, sides[0].len()), back);
        let terms = moved(terms, |position| from.binary_search(&position).ok());
        let Some(rule) = rules[0].or(rules[1]).filter(|_| reached.contains(&true)) else { return Vec::new() };
        let seeds = self.parts[rule].params[given.len()..].iter().map(|&ty| zero(out, ty));
        let mut arguments: Vec<_> = given.iter().copied().chain(seeds).collect();
        let found = if rules[0].is_some() {
            let mut any = out.constant(false);
            for (key, term) in terms {
                arguments[given.len() + key.position] = term.number(out);
                let condition = term.condition(out);
                any = or(out, any, condition);
            }
            let results = self.run(out, rule, &arguments).into_iter().enumerate();
            results
                .map(|(position, value)| (Key::at(position), Term::of(value).within(out, Some(any))))
                .collect()
        } else {
            // The other rule is linear in its last parameters, so its transpose is its derivative by them, anywhere.
            let wanted: Vec<_> = (0..arguments.len()).map(|position| position >= given.len()).collect();
            let found = self.reverse(out, rule, (&arguments, &[]), &wanted, terms);
            moved(found, |position| position.checked_sub(given.len()))
        };
        moved(found, |position| Some(to[position]).filter(|&position| reached[position]))
    }
}
