//! Small functions of one point, under each plan and float mode.

use lanework::prelude::*;
use lanework::{FloatMode, Function, Plan, Separate};

use crate::{compiler, expect, expect_code, text};

fn expect_function<I, O>(name: &str, function: &Function<I, O>) {
    expect(&format!("{name}.plan"), &text::plan(function.report()));
    expect_code(name, &function.kernels().collect::<Vec<_>>());
}

#[device]
fn potential<R: Real>(a: [R; 2], b: [R; 2]) -> R {
    let (x, y) = (a[0] - b[0], a[1] - b[1]);
    (x * x + y * y).sqrt().recip()
}

#[device]
fn halvings(mut x: f32) -> usize {
    let mut count = 0;
    while x > 1.0 {
        x *= 0.5;
        count += 1;
    }
    count
}

#[test]
fn units() {
    for &plan in Plan::ALL {
        let function = compiler().plan(plan).compile(|at: &[[Val<f32>; 2]; 4]| {
            (0..4).flat_map(|i| (0..i).map(move |j| potential(at[i], at[j]))).sum::<Val<f32>>()
        });
        expect_function(&format!("units_{plan}"), &function.unwrap());
    }
}

#[test]
fn tables_and_parameters() {
    let constants = Table::new([0.5f32, 1.5, 4.0]);
    for &plan in Plan::ALL {
        let function =
            compiler().plan(plan).compile(|x: &[Val<f32>; 2], weights: &Table<f32>, scale: Val<f32>| {
                let [first, second] = x.map(|x| staged!(halvings(x)));
                Separate((weights.get(first) * scale, constants.get(second)))
            });
        expect_function(&format!("tables_{plan}"), &function.unwrap());
    }
}

#[test]
fn float_modes() {
    for &mode in FloatMode::ALL {
        let function = compiler().float_mode(mode).compile(|&[a, b, c, d]: &[Val<f32>; 4]| {
            let zero = Val::<f32>::of(0.0);
            let square = (a * zero + b) * (b + zero);
            [square, -a * b - c * -d, (a + b) + (c + d) - a, c / 3.0 + d / 4.0, a * b - b * a]
        });
        expect_function(&format!("floats_{mode}"), &function.unwrap());
    }
}

#[test]
fn choices_in_plain_code() {
    let function = compiler().fuse(false).compile(|&[a, b]: &[Val<f32>; 2]| {
        select(|| a < b, a * b + a, b) + branches(|| if a > b * b { a.sqrt() } else { -b })
    });
    expect_function("choices", &function.unwrap());
}
