//! Every operator on every type, over awkward values, against the IR's own evaluator.

use lanework_ir::{Binary, Compare, Constant, Function, Op, Type, Unary, Value, eval};

use crate::case::{Case, Draft, at};

const SAMPLES: usize = 22;

fn samples(ty: Type) -> [Constant; SAMPLES] {
    if ty.is_float() {
        let tiny = Constant::from_bits(ty, 3).to_f64();
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        let edges = [0.0, -0.0, 1.0, -1.0, 0.5, -1.5, 2.5, tiny, -tiny, nan, -nan, infinity, -infinity];
        let mut all = edges.into_iter().chain([0.1, 300.0, -129.5, 7e4, 3e9, -3e9, 1e19, -1e19, 3e38]);
        return std::array::from_fn(|_| Constant::float(ty, all.next().unwrap()));
    }
    let (top, mut random) = (1u64 << (ty.bits() - 1), fastrand::Rng::with_seed(1));
    let mut edges =
        [0, 1, 2, 7, 9, 31, 32, 64, 200, !0, !6, top, top - 1, top + 1, 1 << 32, (1 << 32) - 1].into_iter();
    std::array::from_fn(|_| Constant::from_bits(ty, edges.next().unwrap_or_else(|| random.u64(..))))
}

fn takes_unary(operator: Unary, ty: Type) -> bool {
    use Unary::*;
    match operator {
        Neg => ty != Type::Bool,
        Not => !ty.is_float(),
        Abs => ty.is_signed() || ty.is_float(),
        Sqrt | Floor | Ceil | Trunc | RoundTiesEven | Watched | Unwatched => ty.is_float(),
        CountOnes | LeadingZeros | TrailingZeros | ReverseBits => ty.is_integer(),
    }
}

fn takes_binary(operator: Binary, ty: Type) -> bool {
    use Binary::*;
    match operator {
        Add | Sub | Mul | Div | Min | Max => ty != Type::Bool,
        Rem | MulHigh | Shl | Shr => ty.is_integer(),
        And | Or | Xor => !ty.is_float(),
        CopySign | AddAnyOrder | MulRounded => ty.is_float(),
    }
}

fn of_one(draft: &mut Draft, ty: Type, a: Value) -> Vec<Value> {
    let mut results = Vec::new();
    for &operator in Unary::ALL.iter().filter(|&&operator| takes_unary(operator, ty)) {
        results.push(draft.unary(operator, a));
    }
    for to in Type::ALL.into_iter().filter(|&to| to != Type::Bool) {
        results.push(draft.cast(a, to));
        if ty != Type::Bool && to.size() == ty.size() {
            results.push(draft.bitcast(a, to));
        }
    }
    results
}

fn of_two(draft: &mut Draft, ty: Type, a: Value, b: Value) -> Vec<Value> {
    let mut results = Vec::new();
    for &operator in Binary::ALL.iter().filter(|&&operator| takes_binary(operator, ty)) {
        let b = if matches!(operator, Binary::Shl | Binary::Shr) { draft.cast(b, Type::U32) } else { b };
        results.push(draft.binary(operator, a, b));
    }
    results.extend(Compare::ALL.iter().map(|&operator| draft.compare(operator, a, b)));
    let less = draft.compare(Compare::Lt, a, b);
    results.push(draft.select(less, b, a));
    if ty.is_float() {
        // The assembler must not fuse these two.
        let product = draft.binary(Binary::Mul, a, b);
        let negated = draft.unary(Unary::Neg, product);
        results.extend([draft.binary(Binary::Add, product, a), draft.fma(a, b, negated)]);
    }
    results
}

/// Whether `got` is among the results that the IR allows.
fn is_allowed(function: &Function, known: &[Option<Constant>], value: Value, got: u64) -> bool {
    let of = |value: Value| known[value.index()].unwrap();
    let (expected, ty) = (of(value), function.ty(value));
    let as_float = Constant::from_bits(ty, got).to_f64();
    match function.op(value) {
        Op::Binary(Binary::Div | Binary::Rem, _, b) if ty.is_integer() && of(b).bits() == 0 => true,
        Op::Binary(Binary::Div | Binary::Rem, a, b) if ty.is_signed() && of(b).integer() == -1 => {
            of(a).bits() == 1 << (ty.bits() - 1) || got == expected.integer() as u64
        }
        _ if !ty.is_float() => got == expected.integer() as u64,
        Op::Unary(Unary::Neg | Unary::Abs, _) | Op::Binary(Binary::CopySign, ..) | Op::Bitcast(_) => {
            got == expected.bits()
        }
        _ if expected.to_f64().is_nan() => as_float.is_nan(),
        Op::Binary(Binary::Min | Binary::Max, ..) => as_float == expected.to_f64(),
        _ => got == expected.bits(),
    }
}

fn case(ty: Type) -> Case {
    let samples = samples(ty);
    let pairs: Vec<[Constant; 2]> = samples.iter().flat_map(|&a| samples.map(|b| [a, b])).collect();
    let mut draft = Draft::new(ty.name());
    let input = draft.buffer(false, pairs.iter().flatten().map(|constant| constant.bits()));
    let [a, b] =
        [0, 8].map(|offset| at(input, draft.thread, 16, offset)).map(|address| draft.load(address, ty));
    let mut results = [of_one(&mut draft, ty, a), of_two(&mut draft, ty, a, b)].concat();
    for constant in [1, 2, 4, 10, 11].map(|index| samples[index]) {
        let constant = draft.constant(constant);
        results.extend([of_two(&mut draft, ty, a, constant), of_two(&mut draft, ty, constant, b)].concat());
    }
    draft.output(pairs.len() as u32, &results);
    let function = draft.function().clone();
    let mut case = draft.finish(pairs.len() as u32, move |outcome| {
        let mut wrong = Vec::new();
        for (pair, row) in pairs.iter().zip(outcome.output().chunks(results.len())) {
            let mut known: Vec<Option<Constant>> = Vec::new();
            for value in function.values() {
                let loaded = [a, b].iter().position(|&load| load == value).map(|index| pair[index]);
                let fold = |ty| eval::fold(function.op(value), ty, |operand| known[operand.index()]);
                known.push(loaded.or_else(|| function.try_ty(value).and_then(fold)));
            }
            let mistakes =
                results.iter().zip(row).filter(|&(&value, &got)| !is_allowed(&function, &known, value, got));
            wrong.extend(mistakes.map(|(&value, got)| {
                format!("{} of {} and {} gave {got:#x}", function.display(value), pair[0], pair[1])
            }));
        }
        assert!(wrong.is_empty(), "{ty}: {} wrong, as {:#?}", wrong.len(), &wrong[..wrong.len().min(12)]);
    });
    case.module.block_size = Some([(SAMPLES * SAMPLES) as u32, 1, 1]);
    case
}

pub fn every_operator() -> Vec<Case> {
    Type::ALL.into_iter().map(case).collect()
}
