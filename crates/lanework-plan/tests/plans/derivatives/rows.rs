//! The rule of every math function, against differences of its values.

use lanework_derivative::{Differentiator, Mode, Request, Wanted};
use lanework_ir::{Builder, Constant, Function, Math, Module, Op, Type, Value, eval};

/// Runs straight code.
fn evaluate(code: &Function, point: &[f64]) -> Vec<f64> {
    let mut known = code.table(Constant::from(false));
    for value in code.values() {
        known[value] = match code.op(value) {
            Op::Param(index) => point[index as usize].into(),
            Op::Return(list) => {
                return code.list(list).iter().map(|&result| known[result].to_f64()).collect();
            }
            Op::Math(function, operands) => lanework_math::evaluate(
                function,
                &Vec::from_iter(operands[..function.arity()].iter().map(|&it| known[it])),
            ),
            op => eval::fold(op, code.ty(value), |operand| Some(known[operand])).unwrap(),
        };
    }
    unreachable!()
}

/// The function whose last result is the derivative of that of `code`, unless that is refused.
fn slope(code: &Function, by: usize) -> Option<Function> {
    let request =
        Request { of: &[code.results.len() - 1], by: &[by], wanted: Wanted::Jacobian(Some(Mode::Reverse)) };
    let found = Differentiator::default().differentiate(&mut Module::default(), code, request).ok()?;
    let mut out = Builder::new("", &code.params);
    let results = out.inline(&found.function, &Vec::from_iter(code.parameters()));
    let slope = results.get(code.results.len()).copied().unwrap_or_else(|| out.constant(0.0));
    Some(out.finish(&[slope]))
}

/// By two central differences, where those agree well enough to be trusted.
fn difference(code: &Function, point: &[f64], by: usize) -> Option<f64> {
    let at = |step: f64| {
        let mut moved = point.to_vec();
        moved[by] += step;
        evaluate(code, &moved)[0]
    };
    let [wide, narrow] = [2e-4, 1e-4].map(|step| (at(step) - at(-step)) / (2.0 * step));
    ((wide - narrow).abs() <= 1e-4 * narrow.abs().max(1e-6)).then_some((4.0 * narrow - wide) / 3.0)
}

#[test]
fn every_row_has_its_first_and_second_derivatives() {
    let mut rng = fastrand::Rng::with_seed(0);
    for &function in Math::ALL {
        let (mut out, arity) = (Builder::new("", &vec![Type::F64; function.arity()]), function.arity());
        let value = out.push(function.of(&Vec::from_iter((0..arity).map(Value::new))), Some(Type::F64));
        let code = out.finish(&[value]);
        let formulas = function.row().slopes;
        let has_formula =
            |by: usize| formulas.get(by * function.row().arity / arity).is_some_and(|it| !it.is_empty());
        assert!((0..arity).any(has_formula), "{function:?} has no derivative");
        for by in (0..arity).filter(|&by| has_formula(by)) {
            let first =
                slope(&code, by).unwrap_or_else(|| panic!("{function:?}: formula {by} is not well formed"));
            let (second, mut compared) = (slope(&first, by), 0);
            for _ in 0..24 {
                // An operand that has no derivative is an order, or the like.
                let draw = |at| match (
                    at == by || (has_formula(at) && rng.bool()),
                    rng.choice([1.0, 1.0, 4.0, -1.0, -4.0]),
                ) {
                    (true, scale) => scale.unwrap() * (0.05 + 0.9 * rng.f64()),
                    (false, _) => f64::from(rng.u8(..4)),
                };
                let point: Vec<_> = (0..arity).map(draw).collect();
                for (of, found) in [(&code, Some(&first)), (&first, second.as_ref())] {
                    let (Some(found), Some(expected)) = (found, difference(of, &point, by)) else { continue };
                    let (found, size) = (evaluate(found, &point)[0], evaluate(of, &point)[0].abs());
                    let is_close = (found - expected).abs() <= 1e-7 * expected.abs().max(size).max(1e-3);
                    assert!(
                        is_close || !size.is_finite(),
                        "{function:?} by {by} at {point:?}: {found}, not {expected}"
                    );
                    compared += 1;
                }
            }
            assert!(compared >= 2, "{function:?} by {by}");
        }
    }
}
