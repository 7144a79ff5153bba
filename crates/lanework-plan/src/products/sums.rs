//! Finds the sums that add multiples of the same values in the same order.

use lanework_ir::{Binary, Constant, EntitySet, FloatMode, Function, Module, Op, SecondaryMap, Value};
use lanework_opt::Signed;
use rustc_hash::FxHashMap;

use super::{Coefficient, WeightedSum};

/// A smaller matrix is written out.
const MIN_DEPTH: u32 = 4;
const MIN_TERMS: usize = 32;
/// Sums may share their first terms. All that are read have at most this many times as many as the function's length.
const MAX_SHARING: usize = 4;

/// Sums of the same inputs.
pub(super) struct Product {
    pub inputs: Vec<Value>,
    pub sums: Vec<Value>,
    pub columns: Vec<WeightedSum>,
    /// Whether the source leaves their order open, as it does for a library's matrix product.
    pub is_open: bool,
}

pub(super) fn coefficient(module: &Module, term: Signed) -> Option<Coefficient> {
    Some(Coefficient::of(module, term.magnitude)?.negated_if(term.negative))
}

/// A term as another value times a coefficient, if it is such a product.
pub(super) fn multiple(module: &Module, term: Signed) -> Option<(Value, Coefficient)> {
    let function = module.entry();
    let Op::Binary(Binary::Mul, a, b) = function.op(term.magnitude) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(input, weight)| {
        let input = Signed::of(function, input).negated_if(term.negative);
        let weight = coefficient(module, Signed::of(function, weight).negated_if(input.negative))?;
        coefficient(module, input).is_none().then_some((input.magnitude, weight))
    })
}

/// The two terms of a float addition or subtraction.
pub(super) fn terms_of(function: &Function, value: Value) -> Option<[Signed; 2]> {
    let Op::Binary(operator @ (Binary::Add | Binary::AddAnyOrder | Binary::Sub), a, b) = function.op(value)
    else {
        return None;
    };
    let terms = [Signed::of(function, a), Signed::of(function, b).negated_if(operator == Binary::Sub)];
    function.ty(value).is_float().then_some(terms)
}

#[derive(Clone, Copy)]
enum SumPart {
    Start(Coefficient),
    Term(Value, Coefficient),
    Sum(Value),
}

/// The inputs of a sum, in order, as a polynomial hash.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct InputsHash {
    hash: u64,
    power: u64,
    count: u32,
}

impl InputsHash {
    const NONE: Self = Self { hash: 0, power: 1, count: 0 };

    fn one(input: Value) -> Self {
        Self { hash: input.index() as u64 + 1, power: 0x9e37_79b9_7f4a_7c15, count: 1 }
    }

    fn then(self, more: Self) -> Self {
        Self {
            hash: self.hash.wrapping_mul(more.power).wrapping_add(more.hash),
            power: self.power.wrapping_mul(more.power),
            count: self.count.saturating_add(more.count),
        }
    }
}

struct Finder<'a> {
    module: &'a Module,
    /// The count is 0 for a value that is no sum of multiples.
    inputs: SecondaryMap<Value, InputsHash>,
    has_start: EntitySet<Value>,
    /// The values that have another use than in an open sum. So they are no part of one, but a term.
    finished: EntitySet<Value>,
    /// The sums that are a part of one that has been read.
    covered: EntitySet<Value>,
    /// The sums of the products so far.
    taken: EntitySet<Value>,
}

/// The products among `values`, largest first. None has more than `widest` inputs or sums.
pub(super) fn products(module: &Module, values: &[Value], widest: usize) -> Vec<Product> {
    let mut finder = Finder {
        module,
        inputs: SecondaryMap::new(),
        has_start: EntitySet::new(),
        finished: EntitySet::new(),
        covered: EntitySet::new(),
        taken: EntitySet::new(),
    };
    for &value in values {
        if !finder.is_open(value) {
            module.entry().for_each_operand(value, |operand| _ = finder.finished.insert(operand));
        }
    }
    let mut groups = FxHashMap::<InputsHash, Vec<Value>>::default();
    for &value in values {
        let Some(parts) = finder.parts(value) else { continue };
        let inputs = finder.inputs_of(parts[0]).then(finder.inputs_of(parts[1]));
        finder.inputs[value] = inputs;
        if finder.has_start(parts[0]) {
            finder.has_start.insert(value);
        }
        if (MIN_DEPTH..=widest as u32).contains(&inputs.count) {
            groups.entry(inputs).or_default().push(value);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(inputs, sums)| (inputs.count as usize, sums)).collect();
    groups.sort_unstable_by_key(|(depth, sums)| (std::cmp::Reverse(depth * sums.len()), sums[0]));

    let (mut products, mut allowance) = (Vec::new(), MAX_SHARING * values.len());
    for (depth, mut sums) in groups {
        sums.retain(|&sum| !finder.covered.contains(sum));
        let terms = depth * sums.len();
        if !(MIN_TERMS..=allowance).contains(&terms) {
            continue;
        }
        sums.retain(|&sum| !finder.continues_a_product(sum));
        if !sums.is_empty() {
            allowance -= terms;
            let width = sums.len().div_ceil(sums.len().div_ceil(widest));
            products.extend(sums.chunks(width).filter_map(|sums| finder.product(sums)));
            sums.iter().for_each(|&sum| _ = finder.taken.insert(sum));
        }
    }
    products
}

impl Finder<'_> {
    fn term(&self, term: Signed) -> SumPart {
        let one = Constant::float(self.module.entry().ty(term.magnitude), 1.0);
        let whole = (term.magnitude, Coefficient::Known(one).negated_if(term.negative));
        let (input, weight) = multiple(self.module, term).unwrap_or(whole);
        SumPart::Term(input, weight)
    }

    /// A sum's two parts, in the order in which a loop would add them.
    fn parts(&self, value: Value) -> Option<[SumPart; 2]> {
        let mut terms = terms_of(self.module.entry(), value)?;
        // Negating each term of a sum would change the sign of its zero.
        let is_term =
            |term: Signed| term.negative || self.is_open(value) && self.finished.contains(term.magnitude);
        let count = |term: Signed| if is_term(term) { 0 } else { self.inputs[term.magnitude].count };
        if count(terms[1]) > count(terms[0]) && (count(terms[0]) == 0 || !self.is_open(value)) {
            terms.swap(0, 1);
        }
        let [a, b] = terms;
        Some(match (coefficient(self.module, a), coefficient(self.module, b)) {
            (Some(_), Some(_)) => return None,
            (None, Some(_)) if count(a) > 0 => return None,
            (Some(start), None) => [SumPart::Start(start), self.term(b)],
            (None, Some(start)) => [SumPart::Start(start), self.term(a)],
            _ if count(b) > 0 && self.is_open(value) && !self.has_start.contains(b.magnitude) => {
                [SumPart::Sum(a.magnitude), SumPart::Sum(b.magnitude)]
            }
            _ if count(a) > 0 => [SumPart::Sum(a.magnitude), self.term(b)],
            _ => {
                let mut parts = [self.term(a), self.term(b)];
                parts.sort_by_key(|&part| self.inputs_of(part).hash);
                parts
            }
        })
    }

    fn is_open(&self, sum: Value) -> bool {
        self.module.float_mode != FloatMode::Strict
            && matches!(self.module.entry().op(sum), Op::Binary(Binary::AddAnyOrder, ..))
    }

    fn inputs_of(&self, part: SumPart) -> InputsHash {
        match part {
            SumPart::Start(_) => InputsHash::NONE,
            SumPart::Term(input, _) => InputsHash::one(input),
            SumPart::Sum(sum) => self.inputs[sum],
        }
    }

    fn has_start(&self, part: SumPart) -> bool {
        match part {
            SumPart::Sum(sum) => self.has_start.contains(sum),
            _ => matches!(part, SumPart::Start(_)),
        }
    }

    /// Whether it adds more terms to a sum that is taken, as in `a @ x + y`. All from there on is then covered.
    fn continues_a_product(&mut self, sum: Value) -> bool {
        let start = |&sum: &Value| match self.parts(sum)?[0] {
            SumPart::Sum(start) if !self.taken.contains(sum) => Some(start),
            _ => None,
        };
        let starts: Vec<_> = std::iter::successors(Some(sum), start).collect();
        let continues = self.taken.contains(starts[starts.len() - 1]);
        starts.into_iter().filter(|_| continues).for_each(|sum| _ = self.covered.insert(sum));
        continues
    }

    /// `None` if the sums only share a hash.
    fn product(&mut self, sums: &[Value]) -> Option<Product> {
        // Adding this changes no number.
        let nothing = Coefficient::Known(Constant::float(self.module.entry().ty(sums[0]), -0.0));
        let mut product =
            Product { inputs: Vec::new(), sums: sums.to_vec(), columns: Vec::new(), is_open: true };
        for &sum in sums {
            let mut column = WeightedSum { start: nothing, weights: Vec::new() };
            let (mut inputs, mut pending, mut open_sums) = (Vec::new(), vec![SumPart::Sum(sum)], 0);
            while let Some(part) = pending.pop() {
                match part {
                    SumPart::Start(start) => column.start = start,
                    SumPart::Term(input, weight) => {
                        inputs.push(input);
                        column.weights.push(weight);
                    }
                    SumPart::Sum(sum) => {
                        self.covered.insert(sum);
                        open_sums += usize::from(self.is_open(sum));
                        pending.extend(self.parts(sum).expect("it has inputs").into_iter().rev());
                    }
                }
            }
            if !product.columns.is_empty() && inputs != product.inputs {
                return None;
            }
            product.is_open &= 2 * open_sums >= inputs.len();
            product.inputs = inputs;
            product.columns.push(column);
        }
        Some(product)
    }
}
