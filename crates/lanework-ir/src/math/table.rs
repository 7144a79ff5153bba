//! The table of the math library's functions.

/// Hands the table to the macro `$then`. To add a function, write its routine in `lanework-math`, and a row here.
///
/// A real row is `method Variant name(operands) => routine { fields }`, and a complex one has no `method`.
///
/// - `method` says what Rust gets. `std` is a method of `f64`, which `Val` gets too; `own` is a new one, of `Val`
///   and `Real`, and takes the row's comment; `operator` has none.
/// - `name` is the instruction's in the text form, so it must never change. It is also the method's and C's.
/// - `routine` is a path in `lanework-math`, or in its module `complex`. Only that crate resolves it.
/// - `fields` are those of [`MathRow`](crate::MathRow). Each may be left out, and its default is safe.
///   [`slopes`](crate::MathRow::slopes) gives the derivatives, which every language then has.
#[macro_export]
macro_rules! math_table {
    ($then:ident) => {
        $then! {
            real {
                std Sin sin(x) => trig::sin_cos {
                    host: One(libm::sin), near: &[Smooth], carries: NonFinite, symmetry: Some(Odd),
                    slopes: &["cos(x)"]
                }
                std Cos cos(x) => trig::sin_cos {
                    host: One(libm::cos), near: &[Level], carries: NonFinite, symmetry: Some(Even),
                    second_of: Some(Math::Sin),
                    slopes: &["-sin(x)"]
                }
                std Tan tan(x) => trig::tan
                    { host: One(libm::tan), near: &[Smooth], carries: NonFinite, slopes: &["1 + value^2"] }
                std Asin asin(x) => inverse_trig::asin {
                    host: One(libm::asin), near: &[Edge], carries: NonFinite, sign: OfOperand,
                    slopes: &["1 / sqrt((1 - x) * (1 + x))"]
                }
                std Acos acos(x) => inverse_trig::acos {
                    host: One(libm::acos), near: &[LevelWithEdge], carries: NonFinite, sign: Plus,
                    slopes: &["-1 / sqrt((1 - x) * (1 + x))"]
                }
                std Atan atan(x) => inverse_trig::atan {
                    host: One(libm::atan), near: &[Smooth], carries: Nan, sign: OfOperand,
                    slopes: &["1 / (1 + x^2)"]
                }
                std Sinh sinh(x) => exponential::sinh {
                    host: One(libm::sinh), near: &[Smooth], carries: NonFinite, sign: OfOperand,
                    slopes: &["cosh(x)"]
                }
                std Cosh cosh(x) => exponential::cosh
                    { host: One(libm::cosh), near: &[Level], carries: NonFinite, sign: Plus, slopes: &["sinh(x)"] }
                std Tanh tanh(x) => exponential::tanh {
                    host: One(libm::tanh), near: &[Smooth], carries: Nan, sign: OfOperand,
                    slopes: &["(1 - value) * (1 + value)"]
                }
                std Asinh asinh(x) => logarithm::asinh {
                    host: One(libm::asinh), near: &[Smooth], carries: NonFinite, sign: OfOperand,
                    slopes: &["1 / hypot(x, 1)"]
                }
                std Acosh acosh(x) => logarithm::acosh {
                    // `libm` gives numbers for some negative arguments.
                    host: One(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
                    near: &[LevelWithEdge], carries: NonFinite, sign: Plus,
                    slopes: &["1 / (sqrt(x - 1) * sqrt(x + 1))"]
                }
                std Atanh atanh(x) => logarithm::atanh {
                    host: One(libm::atanh), near: &[Edge], carries: NonFinite, sign: OfOperand,
                    slopes: &["1 / ((1 - x) * (1 + x))"]
                }
                std Exp exp(x) => exponential::exp
                    { host: One(libm::exp), near: &[Level], carries: Nan, sign: Plus, slopes: &["value"] }
                std Exp2 exp2(x) => exponential::exp2
                    { host: One(libm::exp2), near: &[Level], carries: Nan, sign: Plus, slopes: &["value * ln(2)"] }
                std ExpM1 exp_m1(x) => exponential::exp_m1 {
                    host: One(libm::expm1), near: &[Smooth], carries: Nan, sign: OfOperand, abroad: Some("expm1"),
                    slopes: &["exp(x)"]
                }
                std Ln ln(x) => logarithm::ln
                    { host: One(libm::log), near: &[Pole], carries: NonFinite, abroad: Some("log"), slopes: &["1 / x"] }
                std Log2 log2(x) => logarithm::log2
                    { host: One(libm::log2), near: &[Pole], carries: NonFinite, slopes: &["1 / (x * ln(2))"] }
                std Log10 log10(x) => logarithm::log10
                    { host: One(libm::log10), near: &[Pole], carries: NonFinite, slopes: &["1 / (x * ln(10))"] }
                std Ln1p ln_1p(x) => logarithm::ln_1p {
                    host: One(libm::log1p), near: &[Steep], carries: NonFinite, sign: OfOperand,
                    abroad: Some("log1p"),
                    slopes: &["1 / (1 + x)"]
                }
                std Cbrt cbrt(x) => power::cbrt {
                    host: One(libm::cbrt), near: &[Steep], carries: NonFinite, sign: OfOperand,
                    slopes: &["1 / (3 * value^2)"]
                }
                /// Ties go away from zero.
                std Round round(x) => rounding::round {
                    host: One(libm::round), near: &[Steep], carries: NonFinite, sign: OfOperand, abroad: None,
                    slopes: &["0"]
                }
                std Atan2 atan2(y, x) => inverse_trig::atan2 {
                    host: Two(libm::atan2), near: &[Cut, Cut], carries: Nan, spellings: &[(Julia, "atan")],
                    slopes: &["x / (x^2 + y^2)", "-y / (x^2 + y^2)"]
                }
                std Pow powf(base, exponent) => power::powf {
                    host: Two(libm::pow), near: &[Cut, Level], sign: PlusUnlessNegative,
                    spellings: &[(Python, "power"), (SymPy, "Pow"), (Julia, "^")],
                    slopes: &[
                        "exponent * powf(base, if(exponent == 0 & base == 0, 0, exponent - 1))",
                        "value * ln(if(base == 0, 1, base))",
                    ]
                }
                std Hypot hypot(x, other) => power::hypot {
                    host: Two(libm::hypot), near: &[Size, Size], sign: Plus,
                    slopes: &["x / if(value == 0, 1, value)", "other / if(value == 0, 1, value)"]
                }
                /// The exact remainder, Rust's `%`.
                operator Rem fmod(x, divisor) => rounding::remainder {
                    host: Two(libm::fmod), near: &[Steep, Steep],
                    abroad: None, spellings: &[(Python, "fmod"), (Julia, "rem")],
                    slopes: &["1", "round((value - x) / divisor)"]
                }
            }
            complex {
                Sqrt sqrt(z) => root::sqrt { near: &[Cut], slopes: &["0.5 / value"] }
                /// `z / |z|`, or zero.
                Sign sign(z) => root::sign {
                    near: &[Steep],
                    slopes: &["if(abs(z) == 0, 0, 0.5 / abs(z))"],
                    conjugate_slopes: &["if(abs(z) == 0, 0, -0.5 * value^2 / abs(z))"]
                }
                Exp exp(z) => exponential::exp { near: &[Smooth], slopes: &["value"] }
                Exp2 exp2(z) => exponential::exp2 { near: &[Smooth], slopes: &["value * ln(2)"] }
                ExpM1 exp_m1(z) => exponential::exp_m1 { near: &[Smooth], abroad: Some("expm1"), slopes: &["exp(z)"] }
                Ln ln(z) => logarithm::ln { near: &[Cut], abroad: Some("log"), slopes: &["1 / z"] }
                Log2 log2(z) => logarithm::log2 { near: &[Cut], slopes: &["1 / (z * ln(2))"] }
                Log10 log10(z) => logarithm::log10 { near: &[Cut], slopes: &["1 / (z * ln(10))"] }
                Ln1p ln_1p(z) => logarithm::ln_1p { near: &[Cut], abroad: Some("log1p"), slopes: &["1 / (1 + z)"] }
                Sin sin(z) => exponential::sin { near: &[Smooth], slopes: &["cos(z)"] }
                Cos cos(z) => exponential::cos { near: &[Smooth], slopes: &["-sin(z)"] }
                Tan tan(z) => exponential::tan { near: &[Smooth], slopes: &["1 + value^2"] }
                Asin asin(z) => inverse::asin { near: &[Cut], slopes: &["1 / cos(value)"] }
                Acos acos(z) => inverse::acos { near: &[Cut], slopes: &["-1 / sin(value)"] }
                Atan atan(z) => inverse::atan { near: &[Cut], slopes: &["1 / (1 + z^2)"] }
                Sinh sinh(z) => exponential::sinh { near: &[Smooth], slopes: &["cosh(z)"] }
                Cosh cosh(z) => exponential::cosh { near: &[Smooth], slopes: &["sinh(z)"] }
                Tanh tanh(z) => exponential::tanh { near: &[Smooth], slopes: &["(1 - value) * (1 + value)"] }
                Asinh asinh(z) => inverse::asinh { near: &[Cut], slopes: &["1 / cosh(value)"] }
                Acosh acosh(z) => inverse::acosh { near: &[Cut], slopes: &["1 / sinh(value)"] }
                Atanh atanh(z) => inverse::atanh { near: &[Cut], slopes: &["1 / ((1 - z) * (1 + z))"] }
            }
        }
    };
}
