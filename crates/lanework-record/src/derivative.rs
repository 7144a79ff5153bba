//! Derivatives of closures, and units with rules of their own.

use lanework_derivative::{OwnRule, Request, Wanted};
use lanework_ir::{Builder, Constant, FunctionId, Module, Type, Value};

use crate::axes::NdPlace;
use crate::closure::Closure;
use crate::error::{Error, Result, listed, require};
use crate::node::{Node, expect_types};
use crate::operation::{Checking, Primitive};
use crate::recorder::Recorder;

/// What [`Recorder::differentiate`] gives.
#[derive(Clone, Debug)]
pub struct Differentiated {
    /// The closure's results.
    pub values: Vec<Node>,
    /// The row, the column and the value of each entry that is not known to be zero, in order. Rows are positions
    /// of results, and columns of parameters. A product has only column 0, or only row 0.
    pub entries: Vec<(usize, usize, Node)>,
}

impl Differentiated {
    /// All the entries of a matrix, row by row, with a zero of the type that `ty` gives for each that is missing.
    pub fn dense(&self, rows: usize, columns: usize, ty: impl Fn(usize, usize) -> Type) -> Vec<Node> {
        let zero = |at| Node::Constant(Constant::from_bits(ty(at / columns, at % columns), 0));
        let mut matrix: Vec<_> = (0..rows * columns).map(zero).collect();
        self.entries.iter().for_each(|&(row, column, node)| matrix[row * columns + column] = node);
        matrix
    }
}

impl Recorder {
    /// Appends a closure, and the derivatives of its first `rows` results by its parameters. Only floats have any.
    ///
    /// For a product, `vector` has a number for each parameter, or for each of those results. An entry has the type of
    /// its parameter, or in a product with the parameters' vector that of its result.
    pub fn differentiate(
        &mut self,
        closure: &Closure,
        arguments: &[Node],
        rows: usize,
        wanted: Wanted,
        vector: &[Node],
    ) -> Result<Differentiated> {
        let (parameters, count) = (closure.parameters(), closure.results().len());
        require!(rows <= count, "the function has {count} results, not {rows}");
        let results = &closure.results()[..rows];
        let multiplied = match wanted {
            Wanted::Jacobian(_) | Wanted::Symmetric => &[],
            Wanted::TimesVector => parameters,
            Wanted::VectorTimes => results,
        };
        expect_types(vector, multiplied.iter().copied(), "the product with the derivative")?;
        let counts = |types: &[Type], is_multiplied: bool| -> Vec<_> {
            let is_zero =
                |at: usize| is_multiplied && vector[at].constant().is_some_and(|it| it.to_f64() == 0.0);
            (0..types.len()).filter(|&at| types[at].is_float() && !is_zero(at)).collect()
        };
        let of = counts(results, wanted == Wanted::VectorTimes);
        let by = counts(parameters, wanted == Wanted::TimesVector);
        let is_square = of.len() == by.len();
        require!(wanted != Wanted::Symmetric || is_square, "a symmetric matrix has as many rows as columns");
        let mut all = closure.with_captures(arguments)?;
        all.extend(
            if wanted == Wanted::VectorTimes { &of } else { &by }.iter().filter_map(|&at| vector.get(at)),
        );
        all.iter().try_for_each(|&node| self.check_scope(node))?;

        self.write_rules()?;
        let request = Request { of: &of, by: &by, wanted };
        let found =
            self.derivatives.differentiator.differentiate(&mut self.module, &closure.function, request);
        self.count_calls();
        let found = found.map_err(|refusal| Error::Trace(refusal.to_string()))?;
        let mut values = self.append_function(&found.function, &all)?;
        let entry = |((row, column), node): ((usize, usize), Node)| match wanted {
            Wanted::TimesVector => Ok((of[row], 0, node)),
            Wanted::VectorTimes => Ok((0, by[column], node)),
            Wanted::Jacobian(_) | Wanted::Symmetric => {
                let cast = Primitive::Cast(parameters[by[column]]);
                Ok((of[row], by[column], self.apply(cast, &[node], Checking::Never)?))
            }
        };
        let entries =
            found.pattern.into_iter().zip(values.split_off(count)).map(entry).collect::<Result<_>>()?;
        Ok(Differentiated { values, entries })
    }

    /// The same number, as a constant to every derivative.
    pub fn stop_gradient(&mut self, node: Node) -> Result<Node> {
        if node.constant().is_some() || !node.ty().is_float() {
            return self.check_scope(node).map(|()| node);
        }
        let stopped = self.stopping_unit(node.ty())?;
        Ok(self.call(stopped, &[node])?[0])
    }

    /// The unit that [`stop_gradient`](Self::stop_gradient) calls for a type of float.
    pub fn stopping_unit(&mut self, ty: Type) -> Result<FunctionId> {
        let same = self.add_unit(Builder::new("stop_gradient", &[ty]).finish(&[Value::new(0)]));
        self.with_rule(same, OwnRule::default())
    }

    /// The parameters of a unit's rule in each direction; see [`OwnRule`].
    pub fn rule_parameters(&self, unit: FunctionId, is_reverse: bool) -> Result<Vec<Type>> {
        let unit = self.unit(unit)?;
        let linear = if is_reverse { &unit.results } else { &unit.params };
        Ok(unit
            .params
            .iter()
            .chain(&unit.results)
            .chain(linear.iter().filter(|ty| ty.is_float()))
            .copied()
            .collect())
    }

    fn expect_rule(&self, unit: FunctionId, rule: OwnRule) -> Result<()> {
        let own = self.unit(unit)?;
        for (function, is_reverse, gives) in
            [(rule.forward, false, &own.results), (rule.reverse, true, &own.params)]
        {
            let Some(function) = function.map(|function| self.unit(function)).transpose()? else { continue };
            let takes = self.rule_parameters(unit, is_reverse)?;
            let gives: Vec<_> = gives.iter().copied().filter(|ty| ty.is_float()).collect();
            require!(
                function.params == takes && function.results == gives,
                "this rule of `{}` must take ({}) and give ({})",
                own.name,
                listed(takes),
                listed(gives)
            );
        }
        Ok(())
    }

    /// A unit that computes what `unit` does, and is differentiated by `rule`. With no function in that, its results are
    /// constants to every derivative.
    pub fn with_rule(&mut self, unit: FunctionId, rule: OwnRule) -> Result<FunctionId> {
        self.expect_rule(unit, rule)?;
        let copy = || lanework_derivative::add_with_rule(&mut self.module, unit, rule);
        let ruled = *self.derivatives.copies.entry((unit, rule)).or_insert_with(copy);
        self.count_calls();
        Ok(ruled)
    }

    /// Gives a library's unit a rule that is quicker or more exact than the derivative of its code. `write` runs only if
    /// a derivative is taken, and only the first for a unit. The unit's local arrays must keep nothing between calls.
    pub fn give_rule(
        &mut self,
        unit: FunctionId,
        write: impl FnOnce(&mut Self) -> Result<OwnRule> + Send + Sync + 'static,
    ) {
        if self.derivatives.differentiator.mark_self_contained(unit) {
            self.derivatives.unwritten.push((unit, Box::new(write)));
        }
    }

    /// Whether a unit is differentiated by a rule, or is a library's that could be.
    pub fn has_rule(&self, unit: FunctionId) -> bool {
        self.derivatives.differentiator.is_self_contained(&self.module, unit)
    }

    /// Makes the kernel end as its own reverse mode, in which an array that it does not use has the cotangents of
    /// another. Both are arguments, of one layout.
    pub fn give_cotangents(&mut self, array: &NdPlace, cotangents: &NdPlace) -> Result<()> {
        let is_argument = |array: &NdPlace| self.is_kernel && self.module.arguments.contains(&array.memory);
        let fits = is_argument(array) && is_argument(cotangents) && array.element == cotangents.element;
        require!(fits, "`{}` cannot have the cotangents of `{}`", cotangents.name, array.name);
        self.derivatives.cotangents.push((array.memory, cotangents.memory));
        Ok(())
    }

    /// The module of a kernel that has ended, or its reverse mode.
    pub(crate) fn into_kernel(self) -> Result<Module> {
        match &self.derivatives.cotangents[..] {
            [] => Ok(self.module),
            pairs => lanework_derivative::reverse_kernel(self.module, pairs)
                .map_err(|it| Error::Trace(it.to_string())),
        }
    }

    fn write_rules(&mut self) -> Result<()> {
        while let Some((unit, write)) = self.derivatives.unwritten.pop() {
            let rule = write(self)?;
            self.expect_rule(unit, rule)?;
            self.derivatives.differentiator.set_rule(unit, rule);
        }
        Ok(())
    }
}
