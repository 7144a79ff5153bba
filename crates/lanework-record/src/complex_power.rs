//! Complex powers whose code has other derivatives than the function: it takes products where the exponent happens to
//! be whole, and a constant where the base is zero.

use lanework_derivative::OwnRule;
use lanework_ir::{Binary, Builder, Compare, ComplexFunction, Constant, FunctionId, Math, Part, Type, Value};
use lanework_math::ComplexArithmetic;

use crate::error::Result;
use crate::node::Node;
use crate::recorder::Recorder;

type Complex = [Value; 2];

impl Recorder {
    /// Both parts of the power, as a call of a unit that has a rule, if it needs one.
    pub(crate) fn power_with_rule(&mut self, operands: &[Node]) -> Result<Option<Vec<Node>>> {
        let known = |position: usize| operands[position].constant().map(Constant::to_f64);
        let is_constant = (0..4).all(|position| known(position).is_some());
        let has_one_type = operands.iter().all(|it| it.ty().is_float() && it.ty() == operands[0].ty());
        if is_constant
            || !has_one_type
            || known(2).zip(known(3)).is_some_and(|exponent| exponent != (1.0, 0.0))
        {
            return Ok(None);
        }
        let ty = operands[0].ty();
        let mut code = Builder::new("complex_pow", &[ty; 4]);
        let parts = ComplexArithmetic::Pow.record(&mut code, &[0, 1, 2, 3].map(Value::new));
        let unit = self.add_unit(code.finish(&parts));
        self.give_rule(unit, move |recorder| Ok(OwnRule::one(recorder.add_unit(rule(unit, ty)), false)));
        self.call(unit, operands).map(Some)
    }
}

/// `w z^(w - 1) dz + z^w ln(z) dw`, where the second term vanishes at `z = 0`, and the first at `w = 0`.
fn rule(power: FunctionId, ty: Type) -> lanework_ir::Function {
    let mut out = Builder::new("complex_pow.rule", &[ty; 10]);
    let [z, w, value, dz, dw] = [0, 2, 4, 6, 8].map(|first| [Value::new(first), Value::new(first + 1)]);
    let [zero, one] = [0.0, 1.0].map(|number| out.constant(Constant::float(ty, number)));
    let [base_is_zero, exponent_is_zero] = [z, w].map(|number| {
        let [re, im] = number.map(|part| out.compare(Compare::Eq, part, zero));
        out.binary(Binary::And, re, im)
    });
    let (both, less) =
        (out.binary(Binary::And, base_is_zero, exponent_is_zero), out.binary(Binary::Sub, w[0], one));
    let (less, base) = (out.select(both, zero, less), [out.select(base_is_zero, one, z[0]), z[1]]);
    let lower = out.call(power, &[z[0], z[1], less, w[1]], &[ty; 2]);
    let ln = Part::BOTH.map(|part| out.push(Math::Complex(ComplexFunction::Ln, part).of(&base), Some(ty)));
    let [by_base, by_exponent] = [(w, [lower[0], lower[1]], dz), (value, ln, dw)].map(|(a, b, tangent)| {
        let slope = times(&mut out, a, b);
        times(&mut out, slope, tangent)
    });
    let sum = [0, 1].map(|part| out.binary(Binary::Add, by_base[part], by_exponent[part]));
    out.finish(&sum)
}

fn times(out: &mut Builder, [a, b]: Complex, [c, d]: Complex) -> Complex {
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| out.binary(Binary::Mul, x, y));
    [out.binary(Binary::Sub, ac, bd), out.binary(Binary::Add, ad, bc)]
}
