//! Finds the code that finishes each sum of a product alike, with coefficients of its own.

use lanework_ir::{Binary, Builder, Function, Module, Op, PackedOption, SecondaryMap, Type, Unary, Value};
use lanework_opt::Signed;
use rustc_hash::FxHashMap;

use super::sums::{Product, coefficient, multiple, terms_of};
use super::{Coefficient, Layer};

/// Longer code is left in the function.
const MAX_INSTRUCTIONS: usize = 96;

/// A layer in its function.
pub(super) struct Found {
    pub layer: Layer,
    pub inputs: Vec<Value>,
    /// The value of each column.
    pub outputs: Vec<Value>,
}

/// The layers, and how often each value is used once their sums are gone. `values` are those outside all regions.
pub(super) fn layers(
    module: &Module,
    values: &[Value],
    products: Vec<Product>,
) -> (Vec<Found>, SecondaryMap<Value, u32>) {
    let function = module.entry();
    // The sum that a value depends on, if it depends on nothing else of the point.
    let mut owners = SecondaryMap::<Value, PackedOption<Value>>::new();
    products.iter().flat_map(|product| &product.sums).for_each(|&sum| owners[sum] = sum.into());
    for &value in values.iter().filter(|&&value| function.op(value).is_pure()) {
        let mut found = Vec::new();
        function.for_each_operand(value, |operand| {
            let is_fixed = function.constant(operand).is_some() || is_coefficient(module, operand);
            found.extend((!is_fixed).then_some(owners[operand]));
        });
        if owners[value].is_none() && found.windows(2).all(|pair| pair[0] == pair[1]) {
            owners[value] = found.first().copied().unwrap_or_default();
        }
    }

    let mut uses = SecondaryMap::<Value, u32>::new();
    // For each sum, the values that it owns and that others use.
    let mut exits = FxHashMap::<Value, Vec<Value>>::default();
    let mut count_use = |uses: &mut SecondaryMap<Value, u32>, operand: Value, user: Option<Value>| {
        uses[operand] += 1;
        if let Some(owner) = owners[operand].expand().filter(|&owner| Some(owner) != user) {
            let exits = exits.entry(owner).or_default();
            exits.extend((exits.len() < 2 && !exits.contains(&operand)).then_some(operand));
        }
    };
    products.iter().flat_map(|product| &product.inputs).for_each(|&input| count_use(&mut uses, input, None));
    for value in function.values().rev() {
        let owner = owners[value].expand();
        if owner != Some(value) && (uses[value] > 0 || !function.op(value).is_pure()) {
            function.for_each_operand(value, |operand| count_use(&mut uses, operand, owner));
        }
    }
    (products.into_iter().map(|product| layer(module, product, &exits)).collect(), uses)
}

fn is_coefficient(module: &Module, value: Value) -> bool {
    coefficient(module, Signed::of(module.entry(), value)).is_some()
}

fn layer(module: &Module, product: Product, exits: &FxHashMap<Value, Vec<Value>>) -> Found {
    let Product { inputs, sums, mut columns, is_open } = product;
    let ty = module.entry().ty(sums[0]);
    let finished = |&sum: &Value| match exits.get(&sum).map(Vec::as_slice) {
        Some(&[exit]) if module.entry().ty(exit) == ty => Some((exit, Template::of(module, sum, exit)?)),
        _ => None,
    };
    let alike = sums.iter().map(finished).collect::<Option<Vec<_>>>();
    let alike = alike.filter(|all| all.iter().all(|(_, template)| template.code == all[0].1.code));
    let bare =
        || sums.iter().map(|&sum| (sum, Template::of(module, sum, sum).expect("it is short"))).collect();
    let (outputs, templates): (Vec<_>, Vec<_>) = alike.unwrap_or_else(bare).into_iter().unzip();

    let first = &templates[0];
    let is_argument: Vec<_> = (first.coefficients.iter().enumerate())
        .map(|(index, own)| {
            !matches!(own, Coefficient::Known(_)) || templates.iter().any(|it| it.coefficients[index] != *own)
        })
        .collect();
    for (column, template) in columns.iter_mut().zip(&templates) {
        column.arguments =
            template.coefficients.iter().zip(&is_argument).filter(|it| *it.1).map(|it| *it.0).collect();
    }
    let layer = Layer { columns, finish: first.function(ty, &is_argument), is_open, is_fused: module.fuse };
    Found { layer, inputs, outputs }
}

/// The code from a sum to one value. Operands are positions in `code`, where the sum comes first, and each
/// coefficient is a `Param`.
struct Template {
    code: Vec<(Op, Type)>,
    coefficients: Vec<Coefficient>,
    positions: FxHashMap<Signed, Value>,
}

impl Template {
    fn of(module: &Module, sum: Value, exit: Value) -> Option<Self> {
        let positions = FxHashMap::from_iter([(Signed::plus(sum), Value::new(0))]);
        let code = vec![(Op::Param(u32::MAX), module.entry().ty(sum))];
        let mut template = Self { code, coefficients: Vec::new(), positions };
        template.add(module, Signed::of(module.entry(), exit), MAX_INSTRUCTIONS)?;
        Some(template)
    }

    fn push(&mut self, op: Op, ty: Type) -> Option<Value> {
        self.code.push((op, ty));
        (self.code.len() <= MAX_INSTRUCTIONS).then(|| Value::new(self.code.len() - 1))
    }

    fn push_coefficient(&mut self, coefficient: Coefficient) -> Option<Value> {
        self.coefficients.push(coefficient);
        self.push(Op::Param(self.coefficients.len() as u32 - 1), self.code[0].1)
    }

    /// Signs go into the coefficients, so that columns whose coefficients differ in sign have the same code.
    fn add(&mut self, module: &Module, value: Signed, depth: usize) -> Option<Value> {
        let (function, depth) = (module.entry(), depth.checked_sub(1)?);
        let (mut op, ty) = (function.op(value.magnitude), function.ty(value.magnitude));
        let is_own_type = ty == self.code[0].1;
        let is_sum = self.positions.get(&Signed::plus(value.magnitude)) == Some(&Value::new(0));
        if let Some(&known) = self.positions.get(&value) {
            return Some(known);
        } else if let Some(coefficient) = coefficient(module, value).filter(|_| is_own_type) {
            return self.push_coefficient(coefficient);
        } else if let Some((input, weight)) = multiple(module, value).filter(|_| is_own_type && !is_sum) {
            let input = self.add(module, Signed::of(function, input), depth)?;
            op = Op::Binary(Binary::Mul, input, self.push_coefficient(weight)?);
        } else if value.negative {
            op = Op::Unary(Unary::Neg, self.add(module, Signed::plus(value.magnitude), depth)?);
        } else if let Some(mut terms) = terms_of(function, value.magnitude) {
            terms.sort_by_key(|&term| coefficient(module, term).is_some());
            op = Op::Binary(
                Binary::Add,
                self.add(module, terms[0], depth)?,
                self.add(module, terms[1], depth)?,
            );
        } else {
            let mut is_whole = op.is_pure();
            op.for_each_fixed_operand(|operand| {
                let added =
                    is_whole.then(|| self.add(module, Signed::of(function, *operand), depth)).flatten();
                is_whole = added.map(|added| *operand = added).is_some();
            });
            is_whole.then_some(())?;
        }
        let position = self.push(op, ty)?;
        self.positions.insert(value, position);
        Some(position)
    }

    /// A function of the sum and of those coefficients that are arguments.
    fn function(&self, ty: Type, is_argument: &[bool]) -> Function {
        let count = is_argument.iter().filter(|&&is_argument| is_argument).count();
        let mut out = Builder::new("finish", &vec![ty; 1 + count]);
        let (mut values, mut arguments) = (vec![Value::new(0)], (1..).map(Value::new));
        for &(mut op, ty) in &self.code[1..] {
            op.for_each_fixed_operand(|operand| *operand = values[operand.index()]);
            values.push(match op {
                Op::Param(index) => match self.coefficients[index as usize] {
                    Coefficient::Known(constant) if !is_argument[index as usize] => out.constant(constant),
                    _ => arguments.next().expect("they have no end"),
                },
                _ => out.push(op, Some(ty)),
            });
        }
        out.finish(&values[values.len() - 1..])
    }
}
