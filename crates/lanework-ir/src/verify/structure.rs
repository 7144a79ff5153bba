//! Checks regions, scopes, and the lists that carry values across them.

use super::{Problem, require, types};
use crate::{Function, FunctionId, List, Module, Op, SecondaryMap, Type, Value};

/// A region that is open.
struct OpenArm {
    opener: Value,
    /// Where its current arm began in [`StructureCheck::live`].
    arm_start: usize,
    has_else: bool,
    /// The list of the first `Break` out of it, with which the others must agree.
    first_break: Option<List>,
}

/// The instruction that `Result`s may now follow.
struct ResultRun {
    anchor: Value,
    least_index: u64,
    supply: Supply,
}

enum Supply {
    List(List),
    Call(FunctionId),
    /// A region that nothing leaves: no thread reaches its results.
    Never,
}

struct StructureCheck<'a> {
    module: &'a Module,
    id: FunctionId,
    function: &'a Function,
    in_scope: SecondaryMap<Value, bool>,
    /// The values in scope, in order.
    live: Vec<Value>,
    regions: Vec<OpenArm>,
    run: Option<ResultRun>,
    terminated: bool,
}

/// Gives the first fault of a function, with its instruction if it has one.
pub fn verify(module: &Module, id: FunctionId) -> Result<(), (Option<Value>, Problem)> {
    let function = &module[id];
    let mut walk = StructureCheck {
        module,
        id,
        function,
        in_scope: function.table(false),
        live: Vec::new(),
        regions: Vec::new(),
        run: None,
        terminated: false,
    };
    for value in function.values() {
        walk.step(value).map_err(|problem| (Some(value), problem))?;
    }
    match walk.regions.last() {
        Some(region) => Err((Some(region.opener), "the region has no `end`".into())),
        None if !walk.terminated => Err((None, "the function does not end in a terminator".into())),
        None => Ok(()),
    }
}

impl StructureCheck<'_> {
    fn step(&mut self, value: Value) -> Result<(), Problem> {
        let (function, op) = (self.function, self.function.op(value));
        let site = function.site(value);
        require!(site.index() < self.module.sites.len(), "there is no site {site}");
        if value.index() < function.params.len() {
            require!(
                op == Op::Param(value.index() as u32),
                "a function begins with its parameters, in order"
            );
        } else {
            require!(!matches!(op, Op::Param(_)), "a parameter stands only at the start of its function");
        }
        let ends_arm = matches!(op, Op::Else(_) | Op::End(_));
        require!(self.terminated || !ends_arm, "the arm before it does not end in a terminator");
        require!(!self.terminated || ends_arm, "it follows a terminator");
        self.terminated = op.is_terminator();

        self.operands(value)?;
        types::verify(self.module, function, value)?;
        self.control(value)?;
        if function.try_ty(value).is_some() {
            self.in_scope[value] = true;
            self.live.push(value);
        }
        Ok(())
    }

    fn operands(&self, value: Value) -> Result<(), Problem> {
        if let Some(list) = self.function.op(value).list_mut() {
            require!(self.function.try_list(*list).is_some(), "its list belongs to another function");
        }
        let mut missing = None;
        self.function.for_each_operand(value, |operand| {
            if !self.in_scope[operand] {
                missing.get_or_insert(operand);
            }
        });
        missing.map_or(Ok(()), |operand| Err(format!("{operand} is not a value in scope")))
    }

    fn control(&mut self, value: Value) -> Result<(), Problem> {
        let (function, op) = (self.function, self.function.op(value));
        let earlier_run = self.run.take();
        let run = |supply| Some(ResultRun { anchor: value, least_index: 0, supply });
        if op.opens_region() {
            let arm_start = self.live.len();
            self.regions.push(OpenArm { opener: value, arm_start, has_else: false, first_break: None });
        }
        match op {
            Op::Loop(first) => self.run = run(Supply::List(first)),
            Op::Else(opener) => {
                let region = self.close_arm(opener)?;
                require!(matches!(function.op(opener), Op::If(_)), "{opener} is not an `if`");
                require!(!region.has_else, "{opener} has an `else` already");
                self.regions.push(OpenArm { has_else: true, ..region });
            }
            Op::End(opener) => {
                let region = self.close_arm(opener)?;
                require!(
                    region.has_else || !matches!(function.op(opener), Op::If(_)),
                    "the `if` has no `else`"
                );
                self.run = run(region.first_break.map_or(Supply::Never, Supply::List));
            }
            Op::Break(opener, list) => {
                let first = *self.enclosing(opener)?.first_break.get_or_insert(list);
                self.agree(list, self.types(first), "the region's first `break` gives")?;
            }
            Op::Continue(opener, list) => {
                self.enclosing(opener)?;
                let Op::Loop(first) = function.op(opener) else {
                    return Err(format!("{opener} is not a loop"));
                };
                self.agree(list, self.types(first), "the loop carries")?;
            }
            Op::Return(list) => self.agree(list, function.results.iter().copied(), "the function returns")?,
            Op::Call(callee, list) => {
                require!(callee < self.id, "{callee} is not an earlier function");
                self.agree(list, self.module[callee].params.iter().copied(), "the function takes")?;
                self.run = run(Supply::Call(callee));
            }
            Op::Print(format, list) => {
                require!(format.index() < self.module.formats.len(), "there is no format {format}");
                self.agree(list, self.module[format].value_types(), "the format takes")?;
            }
            Op::Result { of, index } => {
                let run = earlier_run.filter(|run| run.anchor == of);
                let run =
                    run.ok_or_else(|| format!("it is not in the run of results directly after {of}"))?;
                self.result(value, index, &run)?;
                self.run = Some(ResultRun { least_index: u64::from(index) + 1, ..run });
            }
            _ => {}
        }
        Ok(())
    }

    fn result(&self, value: Value, index: u32, run: &ResultRun) -> Result<(), Problem> {
        require!(u64::from(index) >= run.least_index, "results stand in rising order of their index");
        let ty = self.function.ty(value);
        let supplied = match run.supply {
            Supply::List(list) => self.function.list(list).get(index as usize).map(|&v| self.function.ty(v)),
            Supply::Call(callee) => self.module[callee].results.get(index as usize).copied(),
            // No list bounds the index here, and a pass may size a table by it.
            Supply::Never => ((index as usize) < self.function.len().max(1 << 16)).then_some(ty),
        };
        let supplied = supplied.ok_or_else(|| format!("{} has no result {index}", run.anchor))?;
        require!(supplied == ty, "result {index} of {} is a {supplied}", run.anchor);
        Ok(())
    }

    fn close_arm(&mut self, opener: Value) -> Result<OpenArm, Problem> {
        let region = self.regions.pop_if(|region| region.opener == opener);
        let region = region.ok_or_else(|| format!("{opener} is not the innermost open region"))?;
        for value in self.live.drain(region.arm_start..) {
            self.in_scope[value] = false;
        }
        Ok(region)
    }

    fn enclosing(&mut self, opener: Value) -> Result<&mut OpenArm, Problem> {
        match self.regions.binary_search_by_key(&opener, |region| region.opener) {
            Ok(position) => Ok(&mut self.regions[position]),
            Err(_) => Err(format!("{opener} is not an enclosing region")),
        }
    }

    fn types(&self, list: List) -> impl Iterator<Item = Type> + Clone {
        self.function.list(list).iter().map(|&value| self.function.ty(value))
    }

    fn agree(
        &self,
        list: List,
        expected: impl Iterator<Item = Type> + Clone,
        by: &str,
    ) -> Result<(), Problem> {
        let names =
            |types: &mut dyn Iterator<Item = Type>| types.map(Type::name).collect::<Vec<_>>().join(", ");
        require!(
            self.types(list).eq(expected.clone()),
            "it gives ({}), but {by} ({})",
            names(&mut self.types(list)),
            names(&mut expected.clone())
        );
        Ok(())
    }
}
