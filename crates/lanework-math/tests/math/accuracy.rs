//! Each function keeps the bound that the manual states.

use lanework_ir::{Math, Type};

use crate::{FLOATS, elementary_functions, reference::Reference, rounded, run::evaluate, samples::samples};

/// The bound, in ulp, from the manual's table.
fn bound(function: Math) -> f64 {
    let name = function.name();
    let mut rows =
        include_str!("../../../../docs/math.md").lines().map(|row| row.split('|').collect::<Vec<_>>());
    let row = rows.find(|cells| cells.len() > 2 && cells[1].contains(&format!("`{name}`")));
    row.unwrap_or_else(|| panic!("the manual has no bound for {name}"))[2].trim().parse().unwrap()
}

/// Describes the worst of these arguments if it breaks the bound.
pub fn violation(function: Math, ty: Type, arguments: &[[f64; 2]]) -> Option<String> {
    let mut reference = Reference::new();
    let results = arguments.iter().zip(evaluate(function, ty, arguments));
    let errors = results.map(|(&at, found)| (reference.error(function, ty, at, found), at, found));
    let (error, at, found) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let report = format!("{ty} {}: {error:.2} ulp, for {found:?} at {at:?}", function.name());
    println!("{report}");
    (error > bound(function)).then_some(report)
}

fn check_samples(ty: Type, usual_count: usize) {
    let check = |function| violation(function, ty, &samples(function, ty, usual_count * crate::scale()));
    assert_eq!(elementary_functions().filter_map(check).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn f32_samples_keep_their_bounds() {
    check_samples(Type::F32, 50_000);
}

#[test]
fn f64_samples_keep_their_bounds() {
    check_samples(Type::F64, 1_000);
}

#[test]
fn angles_of_every_exponent_are_reduced() {
    // The first two are the floats closest to a multiple of π/2.
    let hard =
        [6_381_956_970_095_103.0 * 2f64.powi(797), 16_367_173.0 * 2f64.powi(72), 1e22, 252.898_208_618];
    for ty in FLOATS {
        let octaves = (0..1024).map(|exponent| 1.234_567_890_123_456 * 2f64.powi(exponent));
        let angles: Vec<_> = octaves.chain(hard).map(|x| [rounded(ty, x), 0.0]).collect();
        for function in [Math::Sin, Math::Cos, Math::Tan] {
            assert_eq!(violation(function, ty, &angles), None);
        }
    }
}
