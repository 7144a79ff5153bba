//! The table of the math library's functions.

/// Hands the table to the macro `$then`. To add a function, write its routine in `lanework-math`, and a row here.
///
/// A real row is `method Variant name(operands) => routine { fields }`, and a complex one has no `method`.
///
/// - `method` says what Rust gets. `std` is a method of `f64`, which `Val` gets too; `own` is a new one, of `Val`
///   and `Real`, and takes the row's comment; `free` is a function of `Real` with no `self`, for one that starts with
///   an order or a shape; `operator` has none. `lanework::special` has each `own` and `free` one as a function, where
///   a leading `n`, and an `m` after it, are integers.
/// - `name` is the instruction's in the text form, so it must never change. It is also the method's and C's.
/// - `routine` is a path in `lanework-math`, or in its module `complex` or `special`. Only that crate resolves it.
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
                    slopes: &["4 * exp(-2 * if(x < 0, -x, x)) / (1 + exp(-2 * if(x < 0, -x, x)))^2"]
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
                    slopes: &["x / hypot(x, y) / hypot(x, y)", "-y / hypot(x, y) / hypot(x, y)"]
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
                /// The fraction of C's `frexp`: from a half to 1 in size, unless the number is zero or not finite.
                #[doc(alias = "frexp")]
                own FrexpFraction frexp_fraction(x) => representation::frexp
                    { abroad: None, slopes: &["ldexp(1, -frexp_exponent(x))"] }
                /// The power of two that goes with that fraction.
                own FrexpExponent frexp_exponent(x) => representation::frexp
                    { second_of: Some(Math::FrexpFraction), abroad: None, slopes: &["0"] }
                /// `x * 2^exponent`, rounded once. The exponent's fraction is dropped.
                own Ldexp ldexp(x, exponent) => representation::ldexp
                    { abroad: None, spellings: &[(Julia, "ldexp")], slopes: &["ldexp(1, exponent)", "0"] }
                /// The next float in the direction of another.
                #[doc(alias = "nextafter")]
                own NextAfter next_after(x, toward) => representation::next_after
                    { abroad: None, spellings: &[(Python, "nextafter")], slopes: &["1", "0"] }
                /// The error function.
                own Erf erf(x) => error::erf {
                    host: One(libm::erf), near: &[Smooth], carries: Nan, sign: OfOperand, symmetry: Some(Odd),
                    slopes: &["2 / sqrt(pi) * exp(-x^2)"]
                }
                /// `1 - erf(x)`.
                own Erfc erfc(x) => error::erfc {
                    host: One(libm::erfc), near: &[Level], carries: Nan, sign: Plus,
                    slopes: &["-2 / sqrt(pi) * exp(-x^2)"]
                }
                /// `exp(x²) erfc(x)`.
                own Erfcx erfcx(x) => error::erfcx {
                    near: &[Level], carries: Nan, sign: Plus, abroad: None,
                    spellings: &[(Python, "erfcx"), (Julia, "erfcx")],
                    slopes: &[
                        "if(x > by_precision(6, 30), -value / x * tail_decay(-1 / x^2), 2 * x * value - 2 / \
                         sqrt(pi))",
                    ]
                }
                /// `-i erf(ix)`.
                own Erfi erfi(x) => faddeeva::erfi {
                    near: &[Smooth], carries: Nan, sign: OfOperand, symmetry: Some(Odd),
                    slopes: &["2 / sqrt(pi) * exp(x^2)"]
                }
                /// Dawson's integral, `√π/2 exp(-x²) erfi(x)`.
                #[doc(alias = "dawsn")]
                own Dawson dawson(x) => faddeeva::dawson {
                    near: &[Smooth], carries: Nan, sign: OfOperand, symmetry: Some(Odd), abroad: None,
                    spellings: &[(Python, "dawsn"), (Julia, "dawson")],
                    slopes: &[
                        "if(abs(x) > by_precision(6, 30), -value / x * tail_decay(1 / x^2), 1 - 2 * x * value)",
                    ]
                }
                /// The inverse of `erf`.
                #[doc(alias = "erf_inv")]
                own Erfinv erfinv(x) => error::erfinv
                    { near: &[Edge], carries: NonFinite, sign: OfOperand, slopes: &["sqrt(pi) / 2 * exp(value^2)"] }
                /// The inverse of `erfc`.
                #[doc(alias = "erfc_inv")]
                own Erfcinv erfcinv(x) => error::erfcinv { slopes: &["-sqrt(pi) / 2 * exp(value^2)"] }
                /// The distribution function of the standard normal distribution.
                #[doc(alias("normcdf", "normal_cdf", "ndtr"))]
                own NormCdf norm_cdf(x) => error::norm_cdf {
                    near: &[Level], carries: Nan, sign: Plus, abroad: None,
                    spellings: &[(Python, "ndtr"), (Julia, "normcdf")], slopes: &["exp(-x^2 / 2) / sqrt(2 * pi)"]
                }
                /// Its logarithm.
                #[doc(alias = "log_ndtr")]
                own LnNormCdf ln_norm_cdf(x) => error::ln_norm_cdf {
                    abroad: None, spellings: &[(Python, "log_ndtr"), (Julia, "normlogcdf")],
                    slopes: &[
                        "if(x < 0, sqrt(2 / pi) / erfcx(-x / sqrt(2)), exp(-x^2 / 2) / sqrt(2 * pi) / norm_cdf(x))",
                    ]
                }
                /// Its inverse: the quantile.
                #[doc(alias("normcdfinv", "probit", "ndtri"))]
                own NormCdfInv norm_cdf_inv(p) => error::norm_cdf_inv {
                    abroad: None, spellings: &[(Python, "ndtri"), (Julia, "norminvcdf")],
                    slopes: &["sqrt(2 * pi) * exp(value^2 / 2)"]
                }
                /// The logistic function, `1 / (1 + exp(-x))`.
                #[doc(alias("sigmoid", "logistic"))]
                own Expit expit(x) => logistic::expit {
                    near: &[Level], carries: Nan, sign: Plus, abroad: None,
                    spellings: &[(Python, "expit"), (Julia, "logistic")], slopes: &["value * expit(-x)"]
                }
                /// Its inverse, `ln(p / (1 - p))`.
                own Logit logit(p) => logistic::logit
                    { abroad: None, spellings: &[(Python, "logit"), (Julia, "logit")], slopes: &["1 / (p * (1 - p))"] }
                /// `x ln(y)`, and zero where `x` is.
                own Xlogy xlogy(x, y) => logistic::xlogy {
                    abroad: None, spellings: &[(Python, "xlogy"), (Julia, "xlogy")],
                    slopes: &["ln(y)", "x / if(x == 0 & y == 0, 1, y)"]
                }
                /// `x ln(1 + y)`, and zero where `x` is.
                own Xlog1py xlog1py(x, y) => logistic::xlog1py {
                    abroad: None, spellings: &[(Python, "xlog1py"), (Julia, "xlog1py")],
                    slopes: &["ln_1p(y)", "x / if(x == 0 & y == -1, 1, 1 + y)"]
                }
                /// `sin(πx)`.
                #[doc(alias = "sin_pi")]
                own Sinpi sinpi(x) => turns::sin_cos_pi {
                    near: &[Smooth], carries: NonFinite, symmetry: Some(Odd), abroad: None,
                    spellings: &[(Julia, "sinpi")], slopes: &["pi * cospi(x)"]
                }
                /// `cos(πx)`.
                #[doc(alias = "cos_pi")]
                own Cospi cospi(x) => turns::sin_cos_pi {
                    near: &[Level], carries: NonFinite, symmetry: Some(Even), second_of: Some(Math::Sinpi),
                    abroad: None, spellings: &[(Julia, "cospi")], slopes: &["-pi * sinpi(x)"]
                }
                /// `sin(πx) / πx`, and 1 at zero.
                own Sinc sinc(x) => turns::sinc {
                    near: &[Level], carries: NonFinite, symmetry: Some(Even), abroad: None,
                    spellings: &[(Julia, "sinc")], slopes: &["-pi * spherical_j(1, pi * x)"]
                }
                /// The gamma function.
                #[doc(alias = "tgamma")]
                own Gamma gamma(x) => gamma::gamma { slopes: &["value * digamma(x)"] }
                /// `ln |Γ(x)|`.
                #[doc(alias("lgamma", "gammaln"))]
                own LnGamma ln_gamma(x) => gamma::ln_gamma
                    { abroad: None, spellings: &[(Python, "gammaln"), (Julia, "loggamma")], slopes: &["digamma(x)"] }
                /// `ψ(x)`, the derivative of `ln Γ`.
                #[doc(alias = "psi")]
                own Digamma digamma(x) => digamma::digamma
                    { abroad: None, spellings: &[(Python, "digamma"), (Julia, "digamma")], slopes: &["trigamma(x)"] }
                /// `ψ′(x)`.
                own Trigamma trigamma(x) => digamma::trigamma
                    { abroad: None, spellings: &[(Julia, "trigamma")], slopes: &["polygamma(2, x)"] }
                /// The `n`th derivative of `ψ`.
                free Polygamma polygamma(n, x) => digamma::polygamma
                    { abroad: None, spellings: &[(Julia, "polygamma")], slopes: &["", "polygamma(n + 1, x)"] }
                /// `Γ(a) Γ(b) / Γ(a + b)`.
                free Beta beta(a, b) => beta::beta
                    { slopes: &["-value * digamma_rise(a, b)", "-value * digamma_rise(b, a)"] }
                /// The logarithm of its size.
                #[doc(alias = "betaln")]
                free LnBeta ln_beta(a, b) => beta::ln_beta {
                    abroad: None, spellings: &[(Python, "betaln"), (Julia, "logbeta")],
                    slopes: &["-digamma_rise(a, b)", "-digamma_rise(b, a)"]
                }
                /// The regularised lower incomplete gamma function, `P(a, x)`.
                #[doc(alias = "gammainc")]
                free GammaP gamma_p(a, x) => incomplete::gamma_p {
                    abroad: None, spellings: &[(Python, "gammainc")],
                    slopes: &["gamma_by_shape(value < 0.5, a, x)", "gamma_density(a, x)"]
                }
                /// `Q(a, x) = 1 - P(a, x)`.
                #[doc(alias = "gammaincc")]
                free GammaQ gamma_q(a, x) => incomplete::gamma_q {
                    abroad: None, spellings: &[(Python, "gammaincc")],
                    slopes: &["-gamma_by_shape(value > 0.5, a, x)", "-gamma_density(a, x)"]
                }
                /// The regularised incomplete beta function, `Iₓ(a, b)`.
                #[doc(alias = "betainc")]
                free BetaInc beta_inc(a, b, x) => incomplete::beta_inc {
                    abroad: None, spellings: &[(Python, "betainc")],
                    slopes: &[
                        "beta_by_a(value < 0.5, a, b, x)",
                        "beta_by_b(value < 0.5, a, b, x)",
                        "beta_density(a, b, x)",
                    ]
                }
                /// `1 - Iₓ(a, b)`.
                #[doc(alias = "betaincc")]
                free BetaIncComplement beta_inc_complement(a, b, x) => incomplete::beta_inc_complement {
                    abroad: None, spellings: &[(Python, "betaincc")],
                    slopes: &[
                        "-beta_by_a(value > 0.5, a, b, x)",
                        "-beta_by_b(value > 0.5, a, b, x)",
                        "-beta_density(a, b, x)",
                    ]
                }
                /// `J₀(x)`.
                #[doc(alias = "j0")]
                own BesselJ0 bessel_j0(x) => bessel::j0 {
                    near: &[Level], carries: Nan, symmetry: Some(Even), abroad: None,
                    spellings: &[(Python, "j0"), (Julia, "besselj0")], slopes: &["-bessel_j1(x)"]
                }
                /// `J₁(x)`.
                #[doc(alias = "j1")]
                own BesselJ1 bessel_j1(x) => bessel::j1 {
                    near: &[Smooth], carries: Nan, symmetry: Some(Odd), abroad: None,
                    spellings: &[(Python, "j1"), (Julia, "besselj1")],
                    slopes: &["bessel_j0(x) - if(abs(x) < 0.25, first_order_over_x(-x^2), value / x)"]
                }
                /// `Y₀(x)`.
                #[doc(alias = "y0")]
                own BesselY0 bessel_y0(x) => bessel::y0
                    { abroad: None, spellings: &[(Python, "y0"), (Julia, "bessely0")], slopes: &["-bessel_y1(x)"] }
                /// `Y₁(x)`.
                #[doc(alias = "y1")]
                own BesselY1 bessel_y1(x) => bessel::y1 {
                    abroad: None, spellings: &[(Python, "y1"), (Julia, "bessely1")],
                    slopes: &["bessel_y0(x) - value / x"]
                }
                /// `I₀(x)`.
                #[doc(alias = "i0")]
                own BesselI0 bessel_i0(x) => modified::i0 {
                    near: &[Level], carries: Nan, symmetry: Some(Even), abroad: None,
                    spellings: &[(Python, "i0"), (Julia, "besseli0")], slopes: &["bessel_i1(x)"]
                }
                /// `I₁(x)`.
                #[doc(alias = "i1")]
                own BesselI1 bessel_i1(x) => modified::i1 {
                    near: &[Smooth], carries: Nan, symmetry: Some(Odd), abroad: None,
                    spellings: &[(Python, "i1"), (Julia, "besseli1")],
                    slopes: &["bessel_i0(x) - if(abs(x) < 0.25, first_order_over_x(x^2), value / x)"]
                }
                /// `K₀(x)`.
                #[doc(alias = "k0")]
                own BesselK0 bessel_k0(x) => modified::k0
                    { abroad: None, spellings: &[(Python, "k0"), (Julia, "besselk0")], slopes: &["-bessel_k1(x)"] }
                /// `K₁(x)`.
                #[doc(alias = "k1")]
                own BesselK1 bessel_k1(x) => modified::k1 {
                    abroad: None, spellings: &[(Python, "k1"), (Julia, "besselk1")],
                    slopes: &["-bessel_k0(x) - value / x"]
                }
                /// `I₀(x) exp(-|x|)`.
                #[doc(alias = "i0e")]
                own BesselI0e bessel_i0e(x) => modified::i0e {
                    near: &[Level], carries: Nan, symmetry: Some(Even), abroad: None,
                    spellings: &[(Python, "i0e"), (Julia, "besseli0x")],
                    slopes: &["scaled_i_slope(0, x, value, bessel_i1e(x))"]
                }
                /// `I₁(x) exp(-|x|)`.
                #[doc(alias = "i1e")]
                own BesselI1e bessel_i1e(x) => modified::i1e {
                    near: &[Smooth], carries: Nan, symmetry: Some(Odd), abroad: None,
                    spellings: &[(Python, "i1e"), (Julia, "besseli1x")],
                    slopes: &[
                        "scaled_i_slope(1, x, value, bessel_i0e(x) - either(abs(x) < 0.25, first_order_over_x(x^2) \
                         * exp(-abs(x)), value / x))",
                    ]
                }
                /// `K₀(x) exp(x)`.
                #[doc(alias = "k0e")]
                own BesselK0e bessel_k0e(x) => modified::k0e {
                    abroad: None, spellings: &[(Python, "k0e"), (Julia, "besselk0x")],
                    slopes: &["scaled_k_slope(0, x, value, bessel_k1e(x))"]
                }
                /// `K₁(x) exp(x)`.
                #[doc(alias = "k1e")]
                own BesselK1e bessel_k1e(x) => modified::k1e {
                    abroad: None, spellings: &[(Python, "k1e"), (Julia, "besselk1x")],
                    slopes: &["scaled_k_slope(1, x, value, bessel_k0e(x) + value / x)"]
                }
                /// The Bessel function J of any real order.
                #[doc(alias("jn", "jv"))]
                free BesselJ bessel_j(order, x) => cylinder::bessel_j {
                    spellings: &[(Python, "jv"), (SymPy, "besselj"), (Julia, "besselj")],
                    slopes: &[
                        "slope(t = order, wave_step(t, x), bessel_j(t, x))",
                        "(bessel_j(order - 1, x) - bessel_j(order + 1, x)) / 2",
                    ]
                }
                /// The Bessel function Y of any real order.
                #[doc(alias("yn", "yv"))]
                free BesselY bessel_y(order, x) => cylinder::bessel_y {
                    spellings: &[(Python, "yv"), (SymPy, "bessely"), (Julia, "bessely")],
                    slopes: &[
                        "slope(t = order, wave_step(t, x), bessel_y(t, x))",
                        "(bessel_y(order - 1, x) - bessel_y(order + 1, x)) / 2",
                    ]
                }
                /// The modified Bessel function I of any real order.
                #[doc(alias = "iv")]
                free BesselI bessel_i(order, x) => modified::bessel_i {
                    spellings: &[(Python, "iv"), (SymPy, "besseli"), (Julia, "besseli")],
                    slopes: &[
                        "slope(t = order, i_step(t, x), bessel_i(t, x))",
                        "(bessel_i(order - 1, x) + bessel_i(order + 1, x)) / 2",
                    ]
                }
                /// The modified Bessel function K of any real order.
                #[doc(alias("kn", "kv"))]
                free BesselK bessel_k(order, x) => modified::bessel_k {
                    spellings: &[(Python, "kv"), (SymPy, "besselk"), (Julia, "besselk")],
                    slopes: &[
                        "slope(t = order, k_step(t, x), bessel_k(t, x))",
                        "-(bessel_k(order - 1, x) + bessel_k(order + 1, x)) / 2",
                    ]
                }
                /// I times `exp(-|x|)`.
                #[doc(alias = "ive")]
                free BesselIe bessel_ie(order, x) => modified::bessel_ie {
                    abroad: None, spellings: &[(Python, "ive"), (Julia, "besselix")],
                    slopes: &[
                        "slope(t = order, i_step(t, x), bessel_ie(t, x))",
                        "scaled_i_slope(order, x, value, (bessel_ie(order - 1, x) + bessel_ie(order + 1, x)) / 2)",
                    ]
                }
                /// K times `exp(x)`.
                #[doc(alias = "kve")]
                free BesselKe bessel_ke(order, x) => modified::bessel_ke {
                    abroad: None, spellings: &[(Python, "kve"), (Julia, "besselkx")],
                    slopes: &[
                        "slope(t = order, k_step(t, x), bessel_ke(t, x))",
                        "scaled_k_slope(order, x, value, (bessel_ke(order - 1, x) + bessel_ke(order + 1, x)) / 2)",
                    ]
                }
                /// The spherical Bessel function `jₙ(x)`.
                #[doc(alias = "spherical_jn")]
                free SphericalJ spherical_j(n, x) => cylinder::spherical_j {
                    abroad: None, spellings: &[(Julia, "sphericalbesselj")],
                    slopes: &["", "(n * spherical_j(abs(n - 1), x) - (n + 1) * spherical_j(n + 1, x)) / (2 * n + 1)"]
                }
                /// `yₙ(x)`.
                #[doc(alias = "spherical_yn")]
                free SphericalY spherical_y(n, x) => cylinder::spherical_y {
                    abroad: None, spellings: &[(Julia, "sphericalbessely")],
                    slopes: &["", "n / x * value - spherical_y(n + 1, x)"]
                }
                /// `iₙ(x) = √(π/2x) I(n + ½, x)`.
                #[doc(alias = "spherical_in")]
                free SphericalI spherical_i(n, x) => modified::spherical_i {
                    abroad: None, spellings: &[(Julia, "sphericalbesseli")],
                    slopes: &["", "(n * spherical_i(abs(n - 1), x) + (n + 1) * spherical_i(n + 1, x)) / (2 * n + 1)"]
                }
                /// `kₙ(x) = √(π/2x) K(n + ½, x)`.
                #[doc(alias = "spherical_kn")]
                free SphericalK spherical_k(n, x) => modified::spherical_k
                    { abroad: None, slopes: &["", "n / x * value - spherical_k(n + 1, x)"] }
                /// The Airy function `Ai(x)`.
                own AiryAi airy_ai(x) => airy::ai
                    { abroad: None, spellings: &[(Julia, "airyai")], slopes: &["airy_ai_prime(x)"] }
                /// `Ai′(x)`.
                own AiryAiPrime airy_ai_prime(x) => airy::ai {
                    second_of: Some(Math::AiryAi), abroad: None, spellings: &[(Julia, "airyaiprime")],
                    slopes: &["x * airy_ai(x)"]
                }
                /// `Bi(x)`.
                own AiryBi airy_bi(x) => airy::bi
                    { abroad: None, spellings: &[(Julia, "airybi")], slopes: &["airy_bi_prime(x)"] }
                /// `Bi′(x)`.
                own AiryBiPrime airy_bi_prime(x) => airy::bi {
                    second_of: Some(Math::AiryBi), abroad: None, spellings: &[(Julia, "airybiprime")],
                    slopes: &["x * airy_bi(x)"]
                }
                /// The exponential integral `E₁(x)`.
                #[doc(alias = "exp1")]
                own ExpintE1 expint_e1(x) => expint::e1
                    { abroad: None, spellings: &[(Python, "exp1"), (Julia, "expint")], slopes: &["-exp(-x) / x"] }
                /// `Ei(x)`.
                #[doc(alias = "expi")]
                own ExpintEi expint_ei(x) => expint::ei
                    { spellings: &[(Python, "expi"), (SymPy, "Ei"), (Julia, "expinti")], slopes: &["exp(x) / x"] }
                /// `Eₙ(x)`.
                #[doc(alias = "expn")]
                free ExpintEn expint_en(n, x) => expint::en
                    { abroad: None, spellings: &[(Julia, "expint")], slopes: &["", "-expint_en(n - 1, x)"] }
                /// The Boys function, `∫₀¹ t²ⁿ exp(-x t²) dt`.
                free Boys boys(n, x) => expint::boys { abroad: None, slopes: &["", "-boys(n + 1, x)"] }
                /// The complete elliptic integral `K(m)`, where `m = k²`.
                #[doc(alias = "ellipk")]
                own EllipK ellip_k(m) => elliptic::k {
                    spellings: &[(Python, "ellipk"), (SymPy, "elliptic_k"), (Julia, "ellipk")],
                    slopes: &["(value - ellip_d(m)) / (2 * (1 - m))"]
                }
                /// `K(1 - p)`.
                #[doc(alias = "ellipkm1")]
                own EllipKm1 ellip_km1(p) => elliptic::k_of_complement {
                    abroad: None, spellings: &[(Python, "ellipkm1")],
                    slopes: &["if(p < 0.5, (p * value - ellip_e(1 - p)) / (1 - p), ellip_d(1 - p) - value) / (2 * p)"]
                }
                /// `E(m)`.
                #[doc(alias = "ellipe")]
                own EllipE ellip_e(m) => elliptic::e
                    { abroad: None, spellings: &[(Python, "ellipe"), (Julia, "ellipe")], slopes: &["-ellip_d(m) / 2"] }
                /// `D(m) = (K(m) - E(m)) / m`.
                own EllipD ellip_d(m) => elliptic::d {
                    abroad: None,
                    slopes: &[
                        "if(abs(m) < 1e-3, pi / 4096 * (384 + m * (480 + m * (525 + m * 551.25))), ((ellip_k(m) - \
                         value) / (1 - m) - value) / (2 * m))",
                    ]
                }
                /// The principal branch of Lambert's W, from `-1/e` on.
                own LambertW0 lambert_w0(x) => lambert::w0
                    { abroad: None, spellings: &[(Julia, "lambertw")], slopes: &["1 / (exp(value) * (1 + value))"] }
                /// Its lower branch, between `-1/e` and 0.
                own LambertWm1 lambert_wm1(x) => lambert::wm1 { abroad: None, slopes: &["value / (x * (1 + value))"] }
                /// The dilogarithm `Li₂(x)`; above 1, its real part.
                #[doc(alias = "li2")]
                own Dilog dilog(x) => dilog::dilog {
                    abroad: None, spellings: &[(Julia, "reli2")],
                    slopes: &["if(abs(x) < 1e-5, 1 + x / 2 + x^2 / 3, -if(x < 1, ln_1p(-x), ln(x - 1)) / x)"]
                }
                /// `Li₂(1 - x)`, from 0 on.
                own Spence spence(x) => dilog::spence {
                    abroad: None, spellings: &[(Python, "spence")],
                    slopes: &["if(abs(1 - x) < 1e-5, -1 - (1 - x) / 2 - (1 - x)^2 / 3, ln(x) / (1 - x))"]
                }
                /// The Legendre polynomial `Pₙ(x)`.
                #[doc(alias = "legendre")]
                free LegendreP legendre_p(n, x) => polynomial::legendre_p
                    { degrees: 1, abroad: None, slopes: &["", "gegenbauer(abs(n + 0.5) - 1.5, 1.5, x)"] }
                /// The Chebyshev polynomial `Tₙ(x)`.
                free ChebyshevT chebyshev_t(n, x) => polynomial::chebyshev_t
                    { degrees: 1, abroad: None, slopes: &["", "n * chebyshev_u(n - 1, x)"] }
                /// `Uₙ(x)`.
                free ChebyshevU chebyshev_u(n, x) => polynomial::chebyshev_u
                    { degrees: 1, abroad: None, slopes: &["", "if(n < 0, -2, 2) * gegenbauer(abs(n + 1) - 2, 2, x)"] }
                /// The physicists' Hermite polynomial `Hₙ(x)`.
                #[doc(alias = "hermite")]
                free HermiteH hermite_h(n, x) => polynomial::hermite_h
                    { degrees: 1, abroad: None, slopes: &["", "2 * n * hermite_h(n - 1, x)"] }
                /// The probabilists' `Heₙ(x)`.
                free HermiteHe hermite_he(n, x) => polynomial::hermite_he
                    { degrees: 1, abroad: None, slopes: &["", "n * hermite_he(n - 1, x)"] }
                /// The Laguerre polynomial `Lₙ(x)`.
                free Laguerre laguerre(n, x) => polynomial::laguerre
                    { degrees: 1, abroad: None, slopes: &["", "-assoc_laguerre(n - 1, 1, x)"] }
                /// The generalised Laguerre polynomial.
                free AssocLaguerre assoc_laguerre(n, alpha, x) => polynomial::assoc_laguerre
                    { degrees: 1, abroad: None, slopes: &[
                        "",
                        "slope(t = alpha, degree_step(n, t), assoc_laguerre(n, t, x))",
                        "-assoc_laguerre(n - 1, alpha + 1, x)",
                    ] }
                /// The Gegenbauer polynomial.
                free Gegenbauer gegenbauer(n, alpha, x) => polynomial::gegenbauer
                    { degrees: 1, abroad: None, slopes: &[
                        "",
                        "slope(t = alpha, degree_step(n, t), gegenbauer(n, t, x))",
                        "2 * alpha * gegenbauer(n - 1, alpha + 1, x)",
                    ] }
                /// The Jacobi polynomial.
                free Jacobi jacobi(n, alpha, beta, x) => polynomial::jacobi {
                    degrees: 1, abroad: None,
                    slopes: &[
                        "",
                        "slope(t = alpha, jacobi_step(n, t, beta), jacobi(n, t, beta, x))",
                        "slope(t = beta, jacobi_step(n, t, alpha), jacobi(n, alpha, t, x))",
                        "(n + alpha + beta + 1) / 2 * jacobi(n - 1, alpha + 1, beta + 1, x)",
                    ]
                }
                /// The associated Legendre function of degree `n` and order `m`, with the phase `(-1)ᵐ`.
                free AssocLegendreP assoc_legendre_p(n, m, x) => polynomial::assoc_legendre_p {
                    degrees: 2, abroad: None,
                    slopes: &[
                        "",
                        "",
                        "either(abs(m) <= 4, low_legendre_slope(abs(n + 0.5) - 0.5, m, abs(m), x), if(abs(x) == 1, \
                         0, ((n + m) * assoc_legendre_p(n - 1, m, x) - n * x * value) / ((1 - x) * (1 + x))))",
                    ]
                }
                /// The spherical harmonic at the polar angle `theta` and the azimuth 0.
                free SphericalLegendre spherical_legendre(n, m, theta) => polynomial::spherical_legendre {
                    degrees: 2, abroad: None,
                    slopes: &[
                        "",
                        "",
                        "(sqrt(abs((n - m) * (n + m + 1))) * spherical_legendre(n, m + 1, theta) - sqrt(abs((n + m) * \
                         (n - m + 1))) * spherical_legendre(n, m - 1, theta)) * if(sin(theta) < 0, -0.5, 0.5)",
                    ]
                }
                /// The real part of the spherical harmonic, at the azimuth `phi`.
                free SphericalHarmonicRe spherical_harmonic_re(n, m, theta, phi) => polynomial::spherical_harmonic {
                    degrees: 2, abroad: None,
                    slopes: &[
                        "",
                        "",
                        "cos(m * phi) * (sqrt(abs((n - m) * (n + m + 1))) * spherical_legendre(n, m + 1, theta) - \
                         sqrt(abs((n + m) * (n - m + 1))) * spherical_legendre(n, m - 1, theta)) * if(sin(theta) < 0, \
                         -0.5, 0.5)",
                        "-m * spherical_harmonic_im(n, m, theta, phi)",
                    ]
                }
                /// Its imaginary part.
                free SphericalHarmonicIm spherical_harmonic_im(n, m, theta, phi) => polynomial::spherical_harmonic {
                    degrees: 2, second_of: Some(Math::SphericalHarmonicRe), abroad: None,
                    slopes: &[
                        "",
                        "",
                        "sin(m * phi) * (sqrt(abs((n - m) * (n + m + 1))) * spherical_legendre(n, m + 1, theta) - \
                         sqrt(abs((n + m) * (n - m + 1))) * spherical_legendre(n, m - 1, theta)) * if(sin(theta) < 0, \
                         -0.5, 0.5)",
                        "m * spherical_harmonic_re(n, m, theta, phi)",
                    ]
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
                Tan tan(z) => exponential::tan {
                    near: &[Smooth],
                    slopes: &["exp(2 * i * if(im(value) < 0, -z, z)) * (1 - i * if(im(value) < 0, -value, value))^2"]
                }
                Asin asin(z) => inverse::asin { near: &[Cut], slopes: &["1 / cos(value)"] }
                Acos acos(z) => inverse::acos { near: &[Cut], slopes: &["-1 / sin(value)"] }
                Atan atan(z) => inverse::atan { near: &[Cut], slopes: &["1 / (1 + z^2)"] }
                Sinh sinh(z) => exponential::sinh { near: &[Smooth], slopes: &["cosh(z)"] }
                Cosh cosh(z) => exponential::cosh { near: &[Smooth], slopes: &["sinh(z)"] }
                Tanh tanh(z) => exponential::tanh {
                    near: &[Smooth],
                    slopes: &["exp(-2 * if(im(i * value) < 0, -z, z)) * (1 + if(im(i * value) < 0, -value, value))^2"]
                }
                Asinh asinh(z) => inverse::asinh { near: &[Cut], slopes: &["1 / cosh(value)"] }
                Acosh acosh(z) => inverse::acosh { near: &[Cut], slopes: &["1 / sinh(value)"] }
                Atanh atanh(z) => inverse::atanh { near: &[Cut], slopes: &["1 / ((1 - z) * (1 + z))"] }
                /// `exp(-z²) erfc(-iz)`.
                Faddeeva faddeeva(z) => faddeeva::faddeeva {
                    abroad: None, spellings: &[(Python, "wofz"), (Julia, "faddeeva")],
                    slopes: &[
                        "if(abs(z) > by_precision(6, 30) & im(z) >= 0, -value / z * tail_decay(1 / z^2), 2 * (i / \
                         sqrt(pi) - z * value))",
                    ]
                }
                /// `Li₂(z)`, which is cut from 1 to infinity.
                Dilog dilog(z) => dilog::complex_dilog {
                    abroad: None, spellings: &[(Julia, "li2")],
                    slopes: &["if(abs(z) < 1e-5, 1 + z / 2 + z^2 / 3, -ln_1p(-z) / z)"]
                }
                /// `Li₂(1 - z)`.
                Spence spence(z) => dilog::complex_spence {
                    abroad: None, spellings: &[(Python, "spence")],
                    slopes: &["if(abs(1 - z) < 1e-5, -1 - (1 - z) / 2 - (1 - z)^2 / 3, ln(z) / (1 - z))"]
                }
                /// Lambert's W, on the branch that is the real part of `k`.
                LambertW lambert_w(z, k) => lambert::lambert_w {
                    abroad: None, spellings: &[(Julia, "lambertw")],
                    slopes: &["if(abs(z) < 0.5 & abs(value) < 0.5, exp(-value), value / z) / (1 + value)"]
                }
            }
        }
    };
}
