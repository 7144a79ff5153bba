//! The passes that put integer arithmetic in the place of a device's floats.

use lanework_ir::{
    Address, Atomic, Binary, Builder, Compare, FormatPiece, Function, Module, Op, Rewriter, Type, Value,
};

use crate::{link::replace, routine::MathRoutine, soft::SoftOperation};

/// Removes the type `F64` from an optimised module, for a device that lacks it. Each such value becomes the `U64`
/// of its bits, and each operation gives the bits that it would have, NaN apart.
///
/// Memories keep their bytes. Prints send the same bits, so format them with the original module. An atomic
/// update becomes a loop of 64-bit compare-and-exchange.
pub fn emulate_f64(module: &mut Module) {
    for function in &mut module.functions {
        let mut rewriter = Rewriter::new(function);
        for value in rewriter.body() {
            match rewriter.import(value) {
                Op::Atomic(update, at, operand)
                    if update != Atomic::Swap && function.ty(value) == Type::F64 =>
                {
                    let old = update_by_exchange(&mut rewriter.out, update, at, operand);
                    rewriter.set(value, old);
                }
                op => rewriter.replace(value, op),
            }
        }
        *function = rewriter.finish();
    }
    let erase = |ty| if ty == Type::F64 { Type::U64 } else { ty };
    replace(module, crate::link::INLINE_BUDGET, erase, |function, value| {
        let (operation, from, to) = float_operation(function, value)?;
        let routine = MathRoutine::Soft { operation, from, to, passed: [from, to].map(erase) };
        [from, to].contains(&Type::F64).then_some((routine, 0))
    });
    for piece in module.formats.iter_mut().flat_map(|format| &mut format.pieces) {
        if let FormatPiece::Value { ty, .. } = piece {
            *ty = erase(*ty);
        }
    }
}

/// Computes in integers, correctly rounded, the float instructions that a device does not round correctly.
/// `chosen` is given each with its float type, which is the operand's where both are floats. Types stay as they are.
pub fn emulate(module: &mut Module, chosen: impl Fn(Op, Type) -> bool) {
    replace(
        module,
        crate::link::INLINE_BUDGET,
        |ty| ty,
        |function, value| {
            let (operation, from, to) = float_operation(function, value)?;
            let routine = MathRoutine::Soft { operation, from, to, passed: [from, to] };
            chosen(function.op(value), if from.is_float() { from } else { to }).then_some((routine, 0))
        },
    );
}

/// What an instruction does with floats, the type of its operands, and that of its result.
fn float_operation(function: &Function, value: Value) -> Option<(SoftOperation, Type, Type)> {
    let operation = SoftOperation::of(function.op(value))?;
    let (mut first, to) = (None, function.ty(value));
    function.for_each_operand(value, |operand| _ = first.get_or_insert(operand));
    let from = function.ty(first?);
    (from.is_float() || to.is_float()).then_some((operation, from, to))
}

fn update_by_exchange(builder: &mut Builder, update: Atomic, at: Address, operand: Value) -> Value {
    let operator = match update {
        Atomic::Min => Binary::Min,
        Atomic::Max => Binary::Max,
        _ => Binary::Add,
    };
    let guess = builder.load(at, Type::F64);
    let (region, expected) = builder.begin_loop(&[guess]);
    let wanted = builder.binary(operator, expected[0], operand);
    let found = builder.push(Op::CompareExchange(at, expected[0], wanted), Some(Type::F64));
    let [expected_bits, found_bits] = [expected[0], found].map(|float| builder.bitcast(float, Type::U64));
    let exchanged = builder.compare(Compare::Eq, expected_bits, found_bits);
    builder.jump_if(exchanged, |builder| builder.break_to(region, &[found]));
    builder.continue_to(region, &[found]);
    builder.end(&[Type::F64])[0]
}
