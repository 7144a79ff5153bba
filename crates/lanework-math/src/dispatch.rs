//! From a row of the table to its routine.

use lanework_ir::{ComplexFunction, Math, math_table};

use crate::{complex::Complex, expr::Expr, special::*};

macro_rules! dispatch {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $variant:ident $name:ident($($x:ident),+) => $routine:path { $($fields:tt)* }
        )*}
        complex {$(
            $(#[$z_doc:meta])* $z_variant:ident $z_name:ident($($z:ident),+) => $z_routine:path { $($z_fields:tt)* }
        )*}
    ) => {
        /// The results of a function's routine.
        pub fn apply<'b>(math: Math, operands: &[Expr<'b>]) -> Vec<Expr<'b>> {
            use crate::{exponential, inverse_trig, logarithm, power, representation, rounding, trig};
            match (math, operands) {
                $((Math::$variant, &[$($x),+]) => $routine($($x),+).into(),)*
                (Math::Complex(function, _), _) => apply_complex(function, operands).parts().into(),
                _ => unreachable!("`{}` takes {} floats", math.name(), math.arity()),
            }
        }

        fn apply_complex<'b>(function: ComplexFunction, parts: &[Expr<'b>]) -> Complex<'b> {
            use crate::complex::{exponential, inverse, logarithm, root};
            let operands: Vec<_> = parts.chunks(2).map(|z| Complex { re: z[0], im: z[1] }).collect();
            match (function, &operands[..]) {
                $((ComplexFunction::$z_variant, &[$($z),+]) => $z_routine($($z),+),)*
                _ => unreachable!("{function:?} does not take {} floats", parts.len()),
            }
        }
    };
}

math_table!(dispatch);
