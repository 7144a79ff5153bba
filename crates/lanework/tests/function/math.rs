//! Every row of the math table is a method, of plain and of symbolic numbers alike.

use lanework::{Result, prelude::*};
use lanework_ir::{Math, math_table};

macro_rules! method {
    (operator $name:ident $x:ident $y:ident) => {
        $x % $y
    };
    (free $name:ident $($x:ident)+) => {
        R::$name($($x),+)
    };
    ($kind:ident $name:ident $first:ident $($rest:ident)*) => {
        $first.$name($($rest),*)
    };
}

macro_rules! define_call {
    (
        real {$(
            $(#[$doc:meta])* $kind:ident $variant:ident $name:ident($($x:ident),+) => $routine:path { $($fields:tt)* }
        )*}
        complex $complex:tt
    ) => {
        /// Each real function, by its method.
        fn call_each<R: Real>(operands: [R; 4]) -> [R; [$(Math::$variant),*].len()] {
            [$({
                let [$($x,)+ ..] = operands;
                method!($kind $name $($x)+)
            }),*]
        }
    };
}

math_table!(define_call);

#[test]
fn methods_agree_on_the_host_and_on_a_device() -> Result<()> {
    let (device, points) =
        (Device::cpu()?, [[0.75, 0.5, 0.25, 0.125], [1.25, 0.75, 0.5, 2.0], [3.0, 1.0, 0.5, 0.25f64]]);
    let compiled = device.compile(|point: &[Val<f64>; 4]| call_each(*point))?;
    let on_device = compiled.map(&device.upload(&points)?)?.to_vec()?;
    for (point, on_device) in points.into_iter().zip(on_device) {
        let narrow = call_each(point.map(|x| x as f32));
        for (row, (plain, on_device)) in call_each(point).into_iter().zip(on_device).enumerate() {
            let expected = f64::apply_math(Math::ALL[row], point);
            for (found, tolerance) in [(plain, 1e-15), (on_device, 1e-15), (narrow[row].into(), 1e-6)] {
                let is_close = found == expected || (found - expected).abs() <= tolerance * expected.abs();
                assert!(is_close || found.is_nan() && expected.is_nan(), "{:?}: {found}", Math::ALL[row]);
            }
        }
    }
    Ok(())
}
