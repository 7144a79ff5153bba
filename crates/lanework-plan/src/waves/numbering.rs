//! Drops nodes whose results are known already.
//!
//! Every value gets a number: a hash of the expression that computes it, looking through calls, with signs
//! normalised and constant zeros folded. So a call is found to repeat another even when its arguments and results
//! are negated or come in another order, as with the two spins or helicities that mirror each other.

use lanework_ir::{Binary, Constant, Function, Op, Type, Unary};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Library, Operand, Rewrite, Role};

/// Looking through calls makes a graph less regular, so it must leave less than this share of the work.
const WORTHWHILE: f64 = 0.9;

/// A 127-bit hash of a value's magnitude, and its sign in the lowest bit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Number(u128);

/// Mixes a word into a state. For either one fixed, it is a bijection of the other.
fn mix(state: u128, word: u128) -> u128 {
    const ODD: u128 = 0x2d35_8dcc_aa6c_78a5_8bb8_4b93_962e_acc9;
    let state = (state ^ state >> 67).wrapping_mul(ODD).wrapping_add(word);
    let state = (state ^ state >> 64).wrapping_mul(ODD);
    state ^ state >> 61
}

impl Number {
    const ZERO: Self = Self(0);
    const ONE: Self = Self(2);

    fn new(tag: u64, parts: impl IntoIterator<Item = Self>) -> Self {
        Self(parts.into_iter().fold(mix(1, tag.into()), |state, part| mix(state, part.0)) & !1)
    }

    fn constant(constant: Constant, algebra: bool) -> Self {
        let tagged = |bits: u64| Self::new(constant.ty() as u64, [Self(bits.into())]);
        if !algebra || !constant.ty().is_float() {
            return tagged(constant.bits());
        }
        let value = constant.to_f64();
        let magnitude = match value.abs() {
            0.0 => Self::ZERO,
            1.0 => Self::ONE,
            other => tagged(other.to_bits()),
        };
        magnitude.signed(value < 0.0)
    }

    fn is_negative(self) -> bool {
        self.0 & 1 != 0
    }

    fn magnitude(self) -> Self {
        Self(self.0 & !1)
    }

    fn signed(self, negate: bool) -> Self {
        Self(self.0 ^ u128::from(negate && self != Self::ZERO))
    }

    fn add(self, other: Self) -> Self {
        let (a, b) = (self.min(other), self.max(other));
        if a == Self::ZERO {
            return b;
        }
        Self::new(16, [a.magnitude(), b.signed(a.is_negative())]).signed(a.is_negative())
    }

    fn multiply(self, other: Self) -> Self {
        let (a, b) = (self.min(other).magnitude(), self.max(other).magnitude());
        let magnitude = match a {
            Self::ZERO => a,
            Self::ONE => b,
            _ => Self::new(17, [a, b]),
        };
        magnitude.signed(self.is_negative() != other.is_negative())
    }

    fn divide(self, other: Self, ty: Type) -> Self {
        Self::new(18, [self.magnitude(), other.magnitude(), Self(ty as u128)])
            .signed(self.is_negative() != other.is_negative())
    }
}

/// The numbers of a straight-line function's results. `numbers` holds those of its parameters.
fn evaluate(function: &Function, numbers: &mut Vec<Number>, results: &mut Vec<Number>) {
    for value in function.values().skip(numbers.len()) {
        let of = |operand: lanework_ir::Value| numbers[operand.index()];
        let float = function.try_ty(value).filter(|ty| ty.is_float());
        let number = match (function.op(value), float) {
            (Op::Return(list), _) => {
                return results.extend(function.list(list).iter().map(|&result| of(result)));
            }
            (Op::Const(bits), _) => Number::constant(Constant::from_bits(function.ty(value), bits), true),
            (Op::Unary(Unary::Neg, a), Some(_)) => of(a).signed(true),
            (Op::Binary(Binary::Add, a, b), Some(_)) => of(a).add(of(b)),
            (Op::Binary(Binary::Sub, a, b), Some(_)) => of(a).add(of(b).signed(true)),
            (Op::Binary(Binary::Mul, a, b), Some(_)) => of(a).multiply(of(b)),
            (Op::Binary(Binary::Div, a, b), Some(ty)) => of(a).divide(of(b), ty),
            (mut op, _) => {
                let mut state = Number::ONE;
                op.for_each_fixed_operand(|operand| {
                    state = Number::new(19, [state, of(*operand), Number(function.ty(*operand) as u128)]);
                    *operand = lanework_ir::Value::new(0);
                });
                let mut hasher = Wide(state.0);
                std::hash::Hash::hash(&(op, function.ty(value)), &mut hasher);
                Number(hasher.0 & !1)
            }
        };
        numbers.push(number);
    }
}

/// Feeds anything hashable to [`mix`].
struct Wide(u128);

impl std::hash::Hasher for Wide {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(16) {
            self.0 = mix(self.0, chunk.iter().fold(0, |word, &byte| word << 8 | u128::from(byte)));
        }
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}

fn is_straight(function: &Function) -> bool {
    function
        .values()
        .map(|value| function.op(value))
        .all(|op| op.is_pure() || matches!(op, Op::Param(_) | Op::Return(_)))
}

/// The graph without repeated work. Without `algebra` only equal actions on equal operands count as repeated.
pub(super) fn without_repeats(graph: &Graph, library: &mut Library, algebra: bool) -> Graph {
    let plain = merge(graph, library, false);
    if !algebra {
        return plain;
    }
    let folded = merge(&plain, library, true);
    if folded.weight(library) < WORTHWHILE * plain.weight(library) { folded } else { plain }
}

fn merge(graph: &Graph, library: &mut Library, algebra: bool) -> Graph {
    let transparent: Vec<_> =
        library.actions.iter().map(|action| algebra && is_straight(&action.function)).collect();
    let mut numbers: Vec<Number> = Vec::with_capacity(graph.value_count());
    let mut known: FxHashMap<(Number, Type), Operand> = FxHashMap::default();
    let mut finished = rustc_hash::FxHashSet::default();
    let (mut copy, mut inner) = (Rewrite::new(graph), Vec::new());
    for node in graph.nodes() {
        let (index, results) = (graph.action_index(node), graph.results(node));
        inner.clear();
        inner.extend(graph.operands(node).iter().map(|&operand| match operand.value() {
            Some(value) => numbers[value].signed(operand.is_negated()),
            None => Number::constant(library.constant(operand).expect("it is no value"), algebra),
        }));
        let operand_count = inner.len();
        let mut is_repeat = true;
        if transparent[index as usize] {
            evaluate(&graph.action(node, library).function, &mut inner, &mut numbers);
        } else {
            let call = Number::new(32 + u64::from(index), inner.iter().copied());
            numbers.extend((0..results.len()).map(|result| Number::new(20, [call, Number(result as u128)])));
            is_repeat = !results.is_empty() || !finished.insert(call);
        }

        // Folding `x + 0` or `x * 0` here would give a task another shape than its like; kinds fold them later.
        let is_trivial = |number: &Number| {
            *number == Number::ZERO
                || inner[..operand_count].iter().any(|a| a.magnitude() == number.magnitude())
        };
        let own = &numbers[results.clone()];
        let action = graph.action(node, library);
        let keys = || own.iter().zip(&action.function.results).map(|(number, &ty)| (number.magnitude(), ty));
        is_repeat &= action.role != Role::Leaf
            && (own.is_empty() || !own.iter().all(is_trivial))
            && keys().all(|key| key.0 == Number::ZERO || known.contains_key(&key));
        if !is_repeat {
            copy.keep(node, library);
        }
        for value in results {
            let (number, ty) = (numbers[value], graph.ty(value, library));
            if is_repeat {
                copy.renamed[value] = match number {
                    Number::ZERO => library.operand(Constant::float(ty, 0.0)),
                    _ => library.signed(known[&(number.magnitude(), ty)], number.is_negative()),
                };
            } else if number != Number::ZERO {
                let positive = library.signed(copy.renamed[value], number.is_negative());
                known.entry((number.magnitude(), ty)).or_insert(positive);
            }
        }
    }
    copy.new.pruned(library)
}

/// Gives each user its own copy of a product with a constant 0 or ±1. Such products are equal by accident, and
/// sharing them would give their users other shapes than those have where the factor is no constant.
pub(super) fn unshare_trivial_products(graph: Graph, library: &mut Library) -> Graph {
    let uses = graph.use_counts();
    let is_trivial = |&operand: &Operand| {
        library.constant(operand).is_some_and(|factor| [0.0, 1.0].contains(&factor.to_f64().abs()))
    };
    let is_copied = |node: usize| {
        graph.action(node, library).role == Role::Multiply
            && uses[graph.results(node).start] > 1
            && graph.operands(node).iter().any(is_trivial)
    };
    let copied: Vec<_> = graph.nodes().map(is_copied).collect();
    if !copied.contains(&true) {
        return graph;
    }
    let mut copy = Rewrite::new(&graph);
    for node in graph.nodes() {
        copy.read(node, library);
        for (index, operand) in graph.operands(node).iter().enumerate() {
            if let Some(product) =
                operand.value().map(|value| graph.maker(value)).filter(|&maker| copied[maker])
            {
                let factors = [0, 1].map(|side| library.rename(graph.operands(product)[side], &copy.renamed));
                let own = Operand::of(copy.new.push(library, graph.action_index(product), &factors).start);
                copy.operands[index] = library.signed(own, operand.is_negated());
            }
        }
        copy.replace(node, graph.action_index(node), library);
    }
    copy.new.pruned(library)
}
