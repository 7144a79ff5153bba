//! A read-only view of a loosened entry. Its *nodes* are the instructions that do work: calls, and loose arithmetic.
//! Negations and constants are part of the operands.

use lanework_ir::{
    Builder, CheckId, Constant, FloatMode, Function, FunctionId, Module, Op, PackedOption, PrimaryMap,
    SecondaryMap, SiteId, Type, Unary, Value, eval,
};
use lanework_opt::{LongSum, LongSums, Signed};
use rustc_hash::FxHashMap;

use crate::cost::WorkCount;
use crate::lists::KeyedLists;

/// What is known of a function that nodes run.
pub(super) struct ActionFacts {
    pub work: WorkCount,
    /// Cycles on its longest path.
    pub latency: f64,
    /// Whether it must run even if nothing uses its results.
    pub has_effect: bool,
    /// The results that are the same in every call.
    constant_results: Vec<Option<Constant>>,
}

/// The entry's callees, and a function for each sort of loose instruction.
pub(super) struct Actions {
    pub module: Module,
    pub facts: PrimaryMap<FunctionId, ActionFacts>,
    /// By the instruction with numbered operands, its type, and the type of its first operand.
    loose: FxHashMap<(Op, Option<Type>, Option<Type>), FunctionId>,
    /// For each check, the first that is equal to it.
    checks: PrimaryMap<CheckId, CheckId>,
}

impl ActionFacts {
    fn of(function: &Function, has_effect: bool, module: &Module) -> Self {
        let (work, latency) = WorkCount::before_fusing(function, module);
        let mut exits = function.values().filter(|&value| matches!(function.op(value), Op::Return(_)));
        let constant_results = match (exits.next(), exits.next()) {
            (Some(exit), None) => {
                function.listed(exit).iter().map(|&result| function.constant(result)).collect()
            }
            _ => vec![None; function.results.len()],
        };
        Self { work, latency, has_effect, constant_results }
    }
}

impl Actions {
    /// `module` has lost its entry.
    pub fn new(module: Module) -> Self {
        let effects = module.functions.iter().zip(lanework_opt::functions_with_effects(&module));
        let facts =
            effects.map(|(function, has_effect)| ActionFacts::of(function, has_effect, &module)).collect();
        let mut first = FxHashMap::default();
        let alike = |(index, check)| *first.entry(check).or_insert(CheckId::new(index));
        let checks = module.checks.iter().enumerate().map(alike).collect();
        Self { module, facts, loose: FxHashMap::default(), checks }
    }

    /// The function that does one instruction. `type_of` gives the types of its operands.
    pub fn wrap(
        &mut self,
        mut op: Op,
        ty: Option<Type>,
        site: SiteId,
        type_of: impl Fn(Value) -> Type,
    ) -> FunctionId {
        let (mut params, mut count) = ([Type::Bool; 3], 0);
        op.for_each_fixed_operand(|operand| {
            params[count] = type_of(std::mem::replace(operand, Value::new(count)));
            count += 1;
        });
        match &mut op {
            Op::Check { check, .. } => *check = self.checks[*check],
            Op::Binary(operator, ..) if self.module.float_mode == FloatMode::Algebra => {
                *operator = operator.plain()
            }
            _ => {}
        }
        *self.loose.entry((op, ty, params[..count].first().copied())).or_insert_with(|| {
            let mut builder = Builder::new("", &params[..count]);
            builder.site = site;
            let result = builder.push(op, ty);
            let function = builder.finish(ty.map(|_| result).as_slice());
            self.facts.push(ActionFacts::of(&function, !op.is_pure(), &self.module));
            self.module.add_function(function)
        })
    }
}

pub(super) struct Dataflow<'a> {
    pub entry: &'a Function,
    /// Each of these is a single node, whose operands are its terms.
    sums: Option<&'a LongSums>,
    pub nodes: Vec<Value>,
    /// The function that each node runs.
    pub actions: SecondaryMap<Value, FunctionId>,
    pub operands: KeyedLists<Value, Signed>,
    /// The node that each value is a result of.
    makers: SecondaryMap<Value, PackedOption<Value>>,
    /// How many results each callee has.
    widths: PrimaryMap<FunctionId, usize>,
}

impl<'a> Dataflow<'a> {
    pub fn new(entry: &'a Function, sums: Option<&'a LongSums>, actions: &mut Actions) -> Self {
        let mut flow = Self {
            entry,
            sums,
            nodes: Vec::new(),
            actions: entry.table(FunctionId::new(0)),
            operands: KeyedLists::new(),
            makers: entry.table(None.into()),
            widths: actions.module.functions.iter().map(|callee| callee.results.len()).collect(),
        };
        let (mut signed, mut operands) =
            (PrimaryMap::<Value, Signed>::with_capacity(entry.len()), Vec::new());
        for value in entry.values() {
            signed.push(Signed::plus(value));
            match entry.op(value) {
                Op::Param(_) | Op::Const(_) | Op::Return(_) => {}
                Op::Result { of, .. } => flow.makers[value] = of.into(),
                Op::Unary(Unary::Neg, a) if entry.ty(a).is_float() => signed[value] = -signed[a],
                _ if sums.is_some_and(|sums| sums.is_inner(value)) => {}
                op => {
                    flow.nodes.push(value);
                    flow.makers[value] = value.into();
                    flow.actions[value] = match op {
                        Op::Call(callee, _) => callee,
                        _ => actions
                            .wrap(op, entry.try_ty(value), entry.site(value), |operand| entry.ty(operand)),
                    };
                    match flow.sum(value) {
                        Some(sum) => {
                            operands.extend(
                                sum.terms.iter().map(|term| signed[term.magnitude].negated_if(term.negative)),
                            );
                        }
                        None => entry.for_each_operand(value, |operand| operands.push(signed[operand])),
                    }
                }
            }
            flow.operands.push(operands.drain(..));
        }
        flow
    }

    /// The long sum that a node is.
    pub fn sum(&self, node: Value) -> Option<&'a LongSum> {
        self.sums?.ending_in(node)
    }

    /// The node that a value is a result of. Constants and the index of the point have none.
    pub fn maker(&self, value: Value) -> Option<Value> {
        self.makers[value].expand()
    }

    /// The node behind each operand that has one.
    pub fn sources(&self, node: Value) -> impl Iterator<Item = Value> {
        self.operands[node].iter().filter_map(|operand| self.maker(operand.magnitude))
    }

    /// Each result of a node or a constant. Those of a call that nothing uses have no name.
    pub fn results(&self, node: Value) -> impl Iterator<Item = Option<Value>> {
        let mut named = self
            .entry
            .try_ty(node)
            .map(|_| (0, node))
            .into_iter()
            .chain(self.entry.results_of(node))
            .peekable();
        let count = if let Op::Call(callee, _) = self.entry.op(node) {
            self.widths[callee]
        } else {
            named.peek().into_iter().len()
        };
        (0..count).map(move |index| Some(named.next_if(|&(own, _)| own == index)?.1))
    }

    /// The constant that an operand is.
    pub fn constant(&self, operand: Signed) -> Option<Constant> {
        Some(with_sign(self.entry.constant(operand.magnitude)?, operand))
    }

    /// The constant that the call behind an operand always gives.
    pub fn constant_result(&self, operand: Signed, actions: &Actions) -> Option<Constant> {
        let Op::Result { of, index } = self.entry.op(operand.magnitude) else { return None };
        Some(with_sign(actions.facts[self.actions[of]].constant_results[index as usize]?, operand))
    }
}

fn with_sign(magnitude: Constant, operand: Signed) -> Constant {
    if operand.negative { eval::unary(Unary::Neg, magnitude) } else { magnitude }
}
