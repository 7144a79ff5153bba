//! Every pure instruction, on every type, form of operand and instruction set.

use lanework_ir::{
    Axis, Binary, Builder, Compare, Constant, Math, Module, Op, Special, Type, Unary, Value, eval,
};

use crate::{Runner, add_buffer, blocks, bytes, element, with_each_instruction_set, words};

const THREADS: usize = 300;

pub fn awkward(ty: Type, random: &mut fastrand::Rng) -> Constant {
    if ty.is_float() {
        let special =
            [0.0, f64::INFINITY, f64::NAN, 0.5, 2.5, 1e-40, 1e-310, 300.0, 3e9, 1e19, random.f64() * 99.0];
        let value = special[random.usize(..special.len())];
        return Constant::float(ty, if random.bool() { value } else { -value });
    }
    let top = 1u64 << (ty.bits() - 1);
    let special =
        [0, top, top / 2, random.u64(..), random.u64(..70), top.wrapping_sub(256), 0u64.wrapping_sub(256)];
    Constant::from_bits(
        ty,
        special[random.usize(..special.len())].wrapping_add(random.u64(..3)).wrapping_sub(1),
    )
}

/// Each instruction that takes `a`, `b` and `c` of type `ty`, `count` of `U32` and `flag` of `Bool`.
pub fn instructions(ty: Type, [a, b, c, count, flag]: [Value; 5], negated: [Value; 2]) -> Vec<(Op, Type)> {
    use {Binary::*, Unary::*};
    let mut all = vec![(Op::Select(flag, a, b), ty)];
    all.extend(Compare::ALL.iter().map(|&operator| (Op::Compare(operator, a, b), Type::Bool)));
    all.extend(Type::ALL[1..].iter().map(|&to| (Op::Cast(a), to)));
    let same_size = Type::ALL[1..].iter().filter(|to| to.bits() == ty.bits());
    all.extend(same_size.map(|&to| (Op::Bitcast(a), to)));
    let (unary, binary): (&[Unary], &[Binary]) = match ty {
        Type::Bool => (&[Not], &[And, Or, Xor]),
        Type::F32 | Type::F64 => {
            let [minus_a, minus_c] = negated;
            all.extend([a, minus_a].into_iter().flat_map(|a| [c, minus_c].map(|c| (Op::Fma(a, b, c), ty))));
            all.extend([(Math::Sin.of(&[a]), ty), (Math::Pow.of(&[a, b]), ty)]);
            (&[Neg, Abs, Sqrt, Floor, Ceil, Trunc, RoundTiesEven], &[Add, Sub, Mul, Div, Min, Max, CopySign])
        }
        _ => {
            all.extend([Shl, Shr].map(|operator| (Op::Binary(operator, a, count), ty)));
            all.extend(
                [CountOnes, LeadingZeros, TrailingZeros].map(|operator| (Op::Unary(operator, a), Type::U32)),
            );
            all.extend(ty.is_signed().then_some((Op::Unary(Abs, a), ty)));
            (&[Neg, Not, ReverseBits], &[Add, Sub, Mul, Div, Rem, MulHigh, Min, Max, And, Or, Xor])
        }
    };
    all.extend(unary.iter().map(|&operator| (Op::Unary(operator, a), ty)));
    all.extend(binary.iter().map(|&operator| (Op::Binary(operator, a, b), ty)));
    all
}

/// Whether the IR allows `got` although `eval` gives `expected`.
fn is_allowed(op: Op, got: Constant, expected: Constant, known: &[Constant]) -> bool {
    match op {
        _ if got.ty().is_float() && got.to_f64().is_nan() => expected.to_f64().is_nan(),
        Op::Binary(Binary::Min | Binary::Max, ..) if got.ty().is_float() => got.to_f64() == expected.to_f64(),
        Op::Binary(Binary::Div | Binary::Rem, _, b) if got.ty().is_integer() => known[b.index()].bits() == 0,
        _ => false,
    }
}

/// Operands differ from lane to lane, are the same in all, count up, or are constants, at random.
fn compare_with_eval(ty: Type, random: &mut fastrand::Rng, has_math: bool, launch: Runner) {
    let mut module = Module::default();
    let (input, output) = (add_buffer(&mut module, false), add_buffer(&mut module, true));
    let mut builder = Builder::new("all", &[]);
    let thread = builder.special(Special::ThreadIndex(Axis::X));
    let zero = builder.constant(0u32);
    let types = [ty, ty, ty, Type::U32, Type::Bool];
    let data: Vec<_> = (0..THREADS * 5).map(|index| awkward(types[index % 5], random).bits()).collect();
    let operands = std::array::from_fn(|slot| {
        let form = random.u8(..4);
        if form == 3 {
            return builder.constant(awkward(types[slot], random));
        }
        let at = element(input, if form == 0 { thread } else { zero }, 40, 8 * slot as u32);
        let loaded = builder.load(at, types[slot]);
        if form < 2 || !types[slot].is_integer() {
            return loaded;
        }
        let step = builder.cast(thread, types[slot]);
        builder.binary(Binary::Add, step, loaded)
    });
    let negated =
        [0, 2].map(|slot| if ty.is_float() { builder.unary(Unary::Neg, operands[slot]) } else { zero });
    let wanted = instructions(ty, operands, negated)
        .into_iter()
        .filter(|(op, _)| has_math || !matches!(op, Op::Math(..)));
    let mut results: Vec<_> = wanted.map(|(op, ty)| builder.push(op, Some(ty))).collect();
    // Widening shows whether a narrow result is held properly.
    for narrow in results.clone() {
        if builder.function().ty(narrow).size() < 4 {
            results.push(builder.cast(narrow, Type::I64));
        }
    }
    for (slot, &result) in results.iter().enumerate() {
        builder.store(element(output, thread, 8 * results.len() as u32, 8 * slot as u32), result);
    }
    module.add_function(builder.finish(&[]));

    let mut arguments = [bytes(data.iter().copied()), vec![0; 8 * results.len() * THREADS]];
    launch(&blocks(1, THREADS as u32), &module, &mut arguments).unwrap();
    let function = module.entry();
    for (lane, row) in words(&arguments[1]).chunks(results.len()).enumerate() {
        let mut known: Vec<Constant> = Vec::new();
        for value in function.values().take_while(|&value| function.try_ty(value).is_some()) {
            let (op, ty) = (function.op(value), function.ty(value));
            let expected = match op {
                Op::Special(_) => (lane as u32).into(),
                Op::Load(at) => Constant::from_bits(
                    ty,
                    data[known[at.index.index()].bits() as usize * 5 + at.offset as usize / 8],
                ),
                _ => eval::fold(op, ty, |operand| Some(known[operand.index()])).unwrap(),
            };
            let stored = results.iter().position(|&result| result == value);
            let got = stored.map_or(expected, |slot| Constant::from_bits(ty, row[slot]));
            let is_right = got == expected || is_allowed(op, got, expected, &known);
            assert!(
                is_right,
                "{} gave {got}, not {expected}, in lane {lane} of\n{module}",
                function.display(value)
            );
            known.push(got);
        }
    }
}

/// Only the interpreter takes math functions as instructions.
pub fn compare_all_with_eval(has_math: bool, launch: Runner) {
    let mut random = fastrand::Rng::with_seed(1);
    for ty in Type::ALL {
        (0..20).for_each(|_| compare_with_eval(ty, &mut random, has_math, launch));
    }
}

#[test]
fn every_instruction_means_what_eval_says() {
    with_each_instruction_set(|name, launch| compare_all_with_eval(name.starts_with("interpreted"), launch));
}
