//! Finds the code that many values run alike, each with operands and coefficients of its own.

use lanework_ir::{Binary, Builder, EntitySet, Module, Op, Type, Unary, Value};
use lanework_opt::Signed;
use rustc_hash::FxHashMap;

use super::sums::{coefficient, multiple, terms_of};
use super::{ChainCell, Coefficient, ColumnMap};

/// Longer code is left in the function.
const MAX_INSTRUCTIONS: usize = 96;

/// Where the search for a value's code ends.
pub(super) struct TemplateBounds<'a> {
    pub module: &'a Module,
    pub ty: Type,
    /// Whether a value of that type can be an operand.
    pub is_at_hand: &'a dyn Fn(Value) -> bool,
    /// Whether later code than this needs a value too.
    pub is_used_later: &'a dyn Fn(Value) -> bool,
    /// The sums of all products. No code computes them.
    pub sums: &'a EntitySet<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TemplateStep {
    Operand,
    Coefficient,
    /// Its operands are positions in the code.
    Compute(Op, Type),
}

/// The code of one value.
#[derive(Default)]
pub(super) struct Template {
    pub code: Vec<TemplateStep>,
    pub operands: Vec<Value>,
    /// The first value on the way that is used later.
    pub lasting: Option<Value>,
    coefficients: Vec<Coefficient>,
    positions: FxHashMap<Signed, Value>,
}

impl Template {
    pub fn of(bounds: &TemplateBounds, value: Value) -> Option<Self> {
        let mut template = Self::default();
        template.add(bounds, Signed::of(bounds.module.entry(), value), MAX_INSTRUCTIONS)?;
        Some(template)
    }

    fn push(&mut self, step: TemplateStep) -> Option<Value> {
        self.code.push(step);
        (self.code.len() <= MAX_INSTRUCTIONS).then(|| Value::new(self.code.len() - 1))
    }

    fn push_coefficient(&mut self, coefficient: Coefficient) -> Option<Value> {
        self.coefficients.push(coefficient);
        self.push(TemplateStep::Coefficient)
    }

    /// Signs go into the coefficients, so that columns whose coefficients differ in sign have the same code.
    fn add(&mut self, bounds: &TemplateBounds, value: Signed, depth: usize) -> Option<Value> {
        let (module, function, depth) = (bounds.module, bounds.module.entry(), depth.checked_sub(1)?);
        let (mut op, ty) = (function.op(value.magnitude), function.ty(value.magnitude));
        let is_own_type = ty == bounds.ty;
        let is_operand = is_own_type && (bounds.is_at_hand)(value.magnitude);
        if let Some(&known) = self.positions.get(&value) {
            return Some(known);
        } else if let Some(coefficient) = coefficient(module, value).filter(|_| is_own_type) {
            return self.push_coefficient(coefficient);
        } else if let Some((input, weight)) = multiple(module, value).filter(|_| is_own_type && !is_operand) {
            let input = self.add(bounds, Signed::of(function, input), depth)?;
            op = Op::Binary(Binary::Mul, input, self.push_coefficient(weight)?);
        } else if value.negative {
            op = Op::Unary(Unary::Neg, self.add(bounds, Signed::plus(value.magnitude), depth)?);
        } else if is_operand {
            self.operands.push(value.magnitude);
        } else if bounds.sums.contains(value.magnitude) || !op.is_pure() {
            return None;
        } else if let Some(mut terms) = terms_of(function, value.magnitude) {
            terms.sort_by_key(|&term| coefficient(module, term).is_some());
            op = Op::Binary(
                Binary::Add,
                self.add(bounds, terms[0], depth)?,
                self.add(bounds, terms[1], depth)?,
            );
        } else {
            let mut is_whole = true;
            op.for_each_fixed_operand(|operand| {
                let added =
                    is_whole.then(|| self.add(bounds, Signed::of(function, *operand), depth)).flatten();
                is_whole = added.map(|added| *operand = added).is_some();
            });
            is_whole.then_some(())?;
        }
        let step =
            if is_operand && !value.negative { TemplateStep::Operand } else { TemplateStep::Compute(op, ty) };
        let position = self.push(step)?;
        let is_inner = depth + 1 < MAX_INSTRUCTIONS && is_own_type && !is_operand;
        if is_inner && (bounds.is_used_later)(value.magnitude) {
            self.lasting.get_or_insert(value.magnitude);
        }
        self.positions.insert(value, position);
        Some(position)
    }
}

/// The map whose columns these are. They have the same code. A constant that they all have stays in it.
pub(super) fn map_of(alike: &[&Template], ty: Type, cell: impl Fn(Value) -> ChainCell) -> ColumnMap {
    let first = alike[0];
    let operand = |index| alike.iter().map(|it| cell(it.operands[index])).collect();
    let operands: Vec<_> = (0..first.operands.len()).map(operand).collect();
    let each = |index| alike.iter().map(|it| it.coefficients[index]).collect::<Vec<Coefficient>>();
    let coefficients: Vec<_> = (0..first.coefficients.len()).map(each).collect();
    let common = |all: &[Coefficient]| match all[0] {
        Coefficient::Known(constant) if all.iter().all(|&it| it == all[0]) => Some(constant),
        _ => None,
    };
    let arguments: Vec<_> = coefficients.iter().filter(|all| common(all).is_none()).cloned().collect();

    let mut out = Builder::new("map", &vec![ty; operands.len() + arguments.len()]);
    let (mut next_operand, mut next_argument) = ((0..).map(Value::new), (operands.len()..).map(Value::new));
    let (mut values, mut coefficients) = (Vec::<Value>::new(), coefficients.iter());
    for &step in &first.code {
        let value = match step {
            TemplateStep::Operand => next_operand.next(),
            TemplateStep::Coefficient => match coefficients.next().and_then(|all| common(all)) {
                Some(constant) => Some(out.constant(constant)),
                None => next_argument.next(),
            },
            TemplateStep::Compute(mut op, ty) => {
                op.for_each_fixed_operand(|operand| *operand = values[operand.index()]);
                Some(out.push(op, Some(ty)))
            }
        };
        values.extend(value);
    }
    ColumnMap { code: out.finish(&values[values.len() - 1..]), operands, arguments }
}
