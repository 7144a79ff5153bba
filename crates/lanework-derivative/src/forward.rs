//! Forward mode, for many directions at once. Each value has terms only for the directions that reach it.

use std::rc::Rc;

use lanework_ir::{Builder, Op, Rewriter, SecondaryMap, Value};

use crate::normal::{PartForm, PartId};
use crate::packing::{Packing, guarded};
use crate::shadows::{load_term, store_term};
use crate::slopes::for_each_source;
use crate::term::{
    Key, Term, Terms, all_within, by_direction, moved, pattern, summed, take_common_mask, turned,
};
use crate::writer::{Copier, DerivativeWriter, UnitTask};

/// A term for each of some directions.
type Directions = Rc<[(usize, Term)]>;

/// With many directions, the slopes of a whole expression are multiplied together first, and then applied to each.
#[derive(Clone, Default)]
enum Tangent {
    #[default]
    Zero,
    Known(Directions),
    /// It is part of the expression of its only user.
    Deferred,
    /// A multiple of the known tangent of another value.
    Multiple(Term, Value),
}

struct Tangents<'a, 'b> {
    copier: Copier<'a, 'b>,
    of: SecondaryMap<Value, Tangent>,
}

impl Tangents<'_, '_> {
    fn is_zero(&self, value: Value) -> bool {
        matches!(self.of[value], Tangent::Zero)
    }

    fn set(&mut self, value: Value, directions: Vec<(usize, Term)>) {
        self.of[value] =
            if directions.is_empty() { Tangent::Zero } else { Tangent::Known(directions.into()) };
    }

    fn set_all(&mut self, mut terms: Terms, value_at: impl Fn(usize) -> Option<Value>) {
        terms.sort_by_key(|&(key, _)| key);
        for alike in terms.chunk_by(|a, b| a.0.position == b.0.position) {
            let directions: Vec<_> = alike.iter().map(|&(key, term)| (key.direction, term)).collect();
            value_at(alike[0].0.position).into_iter().for_each(|value| self.set(value, directions.clone()));
        }
    }

    /// The tangent of a select, if those of both arms are known and have the same directions.
    fn chosen(&mut self, condition: Value, [a, b]: [Value; 2]) -> Option<Vec<(usize, Term)>> {
        let (Tangent::Known(a), Tangent::Known(b)) = (&self.of[a], &self.of[b]) else { return None };
        let condition = self.copier.get(condition);
        let choose =
            |(a, b): (&(usize, Term), &(usize, Term))| (a.0, a.1.or_else(self.copier.out, condition, b.1));
        let are_alike = a.iter().map(|it| it.0).eq(b.iter().map(|it| it.0));
        are_alike.then(|| a.iter().zip(b.iter()).map(choose).collect())
    }

    /// The sum of multiples of known tangents.
    fn combine(&mut self, value: Value, multiples: &[(Value, Term)]) {
        let mut terms = Vec::new();
        for &(leaf, factor) in multiples {
            let Tangent::Known(directions) = &self.of[leaf] else { unreachable!("a leaf is known") };
            terms.extend(
                directions.iter().map(|&(direction, term)| (direction, term.times(self.copier.out, factor))),
            );
        }
        let directions = summed(self.copier.out, terms);
        self.set(value, directions);
    }
}

impl DerivativeWriter<'_> {
    /// The results of a part and their tangents, given those of its arguments in so many directions.
    fn forward(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        mut tangents: Terms,
        directions: usize,
    ) -> (Vec<Value>, Terms) {
        if self.activity.shares_memory(id) {
            return self.forward_by_shape(out, id, arguments, tangents, directions);
        } else if tangents.is_empty() {
            return (self.run(out, id, arguments), tangents);
        }
        let distinct = |of: fn(&Key) -> usize| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(tangents.iter().map(|(key, _)| of(key))))
        };
        let (used, positions) = (distinct(|key| key.direction), distinct(|key| key.position));
        let part = &self.parts[id];
        if used.len() > positions.len()
            && (2 * positions.len() * part.results.len()) as f64 <= part.facts.size
        {
            return self.forward_by_jacobian(out, id, arguments, tangents, &positions);
        }
        tangents
            .iter_mut()
            .for_each(|(key, _)| key.direction = used.partition_point(|&it| it < key.direction));
        let mask = take_common_mask(&mut tangents);
        let (values, mut tangents) = self.forward_by_shape(out, id, arguments, tangents, used.len());
        tangents.iter_mut().for_each(|(key, _)| key.direction = used[key.direction]);
        (values, all_within(out, tangents, mask))
    }

    /// With more directions than varied arguments, it is less work to find the slopes by those, and to apply them.
    fn forward_by_jacobian(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        tangents: Terms,
        positions: &[usize],
    ) -> (Vec<Value>, Terms) {
        let unit = |(direction, &position): (usize, &usize)| {
            (Key { position, direction }, Term::constant(out, self.parts[id].params[position], 1.0))
        };
        let units = positions.iter().enumerate().map(unit).collect();
        let (values, slopes) = self.forward_by_shape(out, id, arguments, units, positions.len());
        let mut columns = vec![Vec::new(); arguments.len()];
        slopes
            .into_iter()
            .for_each(|(key, slope)| columns[positions[key.direction]].push((key.position, slope)));
        let mut terms = Vec::new();
        for (key, tangent) in tangents {
            for &(position, slope) in &columns[key.position] {
                let tangent = tangent.cast(out, self.parts[id].results[position]);
                terms.push((Key { position, ..key }, tangent.times(out, slope)));
            }
        }
        (values, summed(out, terms))
    }

    fn forward_by_shape(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        tangents: Terms,
        directions: usize,
    ) -> (Vec<Value>, Terms) {
        let part = &self.parts[id];
        match part.shape {
            PartForm::Straight { .. } => self.forward_straight(
                out,
                (id, &vec![true; part.results.len()]),
                arguments,
                tangents,
                directions,
            ),
            PartForm::Unit { .. } if part.facts.has_structure || self.activity.shares_memory(id) => {
                let task = (id, UnitTask::ValuesAndTangents(directions));
                self.call_derived(out, task, arguments, tangents, |writer, out, body, arguments, tangents| {
                    writer.forward_by_shape(out, body, arguments, tangents, directions)
                })
            }
            // A call for each direction gives a planner few kinds of task. Inlined, they share their slopes.
            PartForm::Unit { .. } => {
                let (values, mut found) = (self.run(out, id, arguments), Vec::new());
                for (direction, mut tangents) in by_direction(tangents) {
                    let (mask, task) = (take_common_mask(&mut tangents), (id, UnitTask::Tangents));
                    let (_, tangents) = self.call_derived(
                        out,
                        task,
                        arguments,
                        tangents,
                        |writer, out, body, arguments, it| {
                            (Vec::new(), writer.forward_by_shape(out, body, arguments, it, 1).1)
                        },
                    );
                    found.extend(turned(all_within(out, tangents, mask), direction));
                }
                (values, found)
            }
            PartForm::Guarded(inner) => guarded(out, arguments[0], |out| {
                let tangents = moved(tangents, |position| position.checked_sub(1));
                self.forward_by_shape(out, inner, &arguments[1..], tangents, directions)
            }),
            PartForm::While { .. } => self.forward_loop(out, id, arguments, tangents, directions),
            PartForm::Ruled { .. } => {
                let (values, mut found) = (self.run(out, id, arguments), Vec::new());
                for (direction, tangents) in by_direction(tangents) {
                    let tangents = self.apply_rule(out, id, &[arguments, &values].concat(), tangents, false);
                    found.extend(turned(tangents, direction));
                }
                (values, found)
            }
        }
    }

    fn forward_loop(
        &mut self,
        out: &mut Builder,
        id: PartId,
        arguments: &[Value],
        tangents: Terms,
        directions: usize,
    ) -> (Vec<Value>, Terms) {
        let part = &self.parts[id];
        let (mut patterns, mut keys) = (vec![vec![false; arguments.len()]; directions], Vec::new());
        by_direction(tangents.clone())
            .iter()
            .for_each(|(at, terms)| patterns[*at] = pattern(terms, arguments.len()));
        for (direction, pattern) in patterns.iter().enumerate() {
            let varied = self.activity.varied(id, pattern);
            keys.extend(
                (0..varied.len()).filter(|&slot| varied[slot]).map(|position| Key { position, direction }),
            );
        }
        let has_masks = part.facts.needs_masks || tangents.iter().any(|(_, term)| term.mask.is_some());
        let packing = Packing::general(keys.into_iter(), &part.params, |_| has_masks);
        let first = packing.pack(out, &tangents);
        let fixed = moved(tangents, |position| Some(position).filter(|&it| it >= part.results.len()));
        let (values, last) =
            self.along_loop(out, id, arguments, &first, |writer, out, body, arguments, carried| {
                let tangents = [packing.unpack(carried), fixed].concat();
                let (next, tangents) = writer.forward_by_shape(out, body, arguments, tangents, directions);
                (next, packing.pack(out, &tangents))
            });
        (values, packing.unpack(&last))
    }

    /// Only the results that are `wanted` get tangents.
    pub fn forward_straight(
        &mut self,
        out: &mut Builder,
        (id, wanted): (PartId, &[bool]),
        arguments: &[Value],
        given: Terms,
        directions: usize,
    ) -> (Vec<Value>, Terms) {
        let (code, useful) = (self.parts.code(id), self.activity.useful_values(id, wanted));
        let mut uses = code.table(0u32);
        for value in code.values() {
            match code.op(value) {
                Op::Call(..) | Op::Return(_) | Op::Store(..) => {
                    code.for_each_operand(value, |it| uses[it] += 1)
                }
                _ if useful[value] => for_each_source(code, value, |_, source| uses[source] += 1),
                _ => {}
            }
        }
        let copier = Rewriter::whole(code, out, arguments.iter().copied());
        let mut tangents = Tangents { copier, of: code.table(Tangent::Zero) };
        tangents.set_all(given, |position| Some(Value::new(position)).filter(|&it| useful[it]));
        for value in tangents.copier.body() {
            if let Some(callee) = PartId::called_by(code, value) {
                let mut named = vec![None; self.parts[callee].results.len()];
                code.results_of(value)
                    .for_each(|(index, result)| named[index] = Some(result).filter(|&it| useful[it]));
                let needed = self.activity.useful(callee, &Vec::from_iter(named.iter().map(Option::is_some)));
                let (given, arguments) = (
                    self.tangents_of(&mut tangents, code.listed(value), &needed),
                    tangents.copier.get_listed(value),
                );
                tangents.copier.out.site = code.site(value);
                let (results, found) =
                    self.forward(tangents.copier.out, callee, &arguments, given, directions);
                tangents.copier.set_results(value, &results);
                tangents.set_all(found, |position| named[position]);
                continue;
            }
            self.copy(&mut tangents.copier, value);
            if code.op(value).address().is_some_and(|at| self.activity.is_active(at.memory)) {
                self.forward_access(&mut tangents, value, directions);
            } else if useful[value] {
                let mut is_varied = false;
                for_each_source(code, value, |_, source| is_varied |= !tangents.is_zero(source));
                match code.op(value) {
                    _ if !is_varied => {}
                    Op::Cast(source) => {
                        let known = self.known(&mut tangents, source);
                        let cast = known
                            .iter()
                            .map(|&(at, term)| (at, term.cast(tangents.copier.out, code.ty(value))));
                        let cast = cast.collect();
                        tangents.set(value, cast);
                    }
                    Op::Select(condition, a, b) if let Some(chosen) = tangents.chosen(condition, [a, b]) => {
                        tangents.set(value, chosen);
                    }
                    _ if directions > 1 && uses[value] == 1 => tangents.of[value] = Tangent::Deferred,
                    _ => self.resolve(&mut tangents, value),
                }
            }
        }
        let found = self.tangents_of(&mut tangents, self.parts.returned(id), wanted);
        (tangents.copier.get_listed(Value::new(code.len() - 1)), found)
    }

    fn forward_access(&mut self, tangents: &mut Tangents, value: Value, directions: usize) {
        let code = tangents.copier.source;
        let at = tangents.copier.import(value).address().expect("it is an access");
        let number = if let Op::Store(_, stored) = code.op(value) { stored } else { value };
        let ty = code.ty(number);
        if !ty.is_float() {
            return;
        }
        let places: Vec<_> = (0..directions).map(|direction| self.shadow(at, ty, Some(direction))).collect();
        if number == value {
            let loaded =
                places.into_iter().map(|at| load_term(tangents.copier.out, at, ty)).enumerate().collect();
            return tangents.set(value, loaded);
        }
        let mut stored = vec![None; directions];
        self.known(tangents, number).iter().for_each(|&(direction, term)| stored[direction] = Some(term));
        places.into_iter().zip(stored).for_each(|(at, term)| store_term(tangents.copier.out, at, ty, term));
    }

    fn tangents_of(&mut self, tangents: &mut Tangents, values: &[Value], wanted: &[bool]) -> Terms {
        let mut terms = Vec::new();
        for (position, &value) in values.iter().enumerate().filter(|&(position, _)| wanted[position]) {
            terms.extend(
                self.known(tangents, value)
                    .iter()
                    .map(|&(direction, term)| (Key { position, direction }, term)),
            );
        }
        terms
    }

    fn known(&mut self, tangents: &mut Tangents, value: Value) -> Directions {
        loop {
            match tangents.of[value] {
                Tangent::Zero => return [].into(),
                Tangent::Known(ref directions) => return directions.clone(),
                Tangent::Deferred => self.resolve(tangents, value),
                Tangent::Multiple(factor, leaf) => tangents.combine(value, &[(leaf, factor)]),
            }
        }
    }

    /// Finds the slopes of an expression by the known values in it, from its root down.
    fn resolve(&mut self, tangents: &mut Tangents, root: Value) {
        let code = tangents.copier.source;
        let (mut pending, mut leaves) =
            (vec![(root, Term::constant(tangents.copier.out, code.ty(root), 1.0))], Vec::new());
        while let Some((value, outer)) = pending.pop() {
            for_each_source(code, value, |position, source| {
                let slope =
                    (!tangents.is_zero(source)).then(|| self.slope(&mut tangents.copier, value, position));
                let Some(slope) = slope.flatten().map(|slope| slope.term(tangents.copier.out)) else {
                    return;
                };
                let factor = outer.times(tangents.copier.out, slope);
                match tangents.of[source] {
                    Tangent::Deferred => pending.push((source, factor)),
                    Tangent::Multiple(inner, leaf) => {
                        leaves.push((leaf, factor.times(tangents.copier.out, inner)))
                    }
                    _ => leaves.push((source, factor)),
                }
            });
        }
        match summed(tangents.copier.out, leaves)[..] {
            [(leaf, factor)] if matches!(&tangents.of[leaf], Tangent::Known(directions) if directions.len() > 1) =>
            {
                tangents.of[root] = Tangent::Multiple(factor, leaf);
            }
            ref multiples => tangents.combine(root, multiples),
        }
    }
}
