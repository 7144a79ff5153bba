//! The functions of the math library, which replaces them before a back end sees them.

mod row;
mod table;

pub use row::{Carries, HostFunction, HostLanguage, MathRow, Near, ResultSign, Symmetry};

use {Carries::*, HostFunction::*, HostLanguage::*, Near::*, ResultSign::*, Symmetry::*};

macro_rules! define {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $real:ident $name:ident($($operand:ident),+) => $routine:path
            { $($field:ident: $value:expr),* }
        )*}
        complex {$(
            $(#[$z_doc:meta])* $complex:ident $z_name:ident($($z:ident),+) => $z_routine:path
            { $($z_field:ident: $z_value:expr),* }
        )*}
    ) => {
        /// A function from floats of one type to another of that type: a row of [`math_table`](crate::math_table).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Math {
            $(#[doc = concat!("`", stringify!($name), "`.")] $(#[$doc])* $real,)*
            /// One part of a function of the complex numbers whose parts are the operands, such as
            /// `complex_sqrt_re`. Both parts of one call share their work.
            Complex(ComplexFunction, Part),
        }

        /// A function of complex numbers, with the branch cuts and special values of C's Annex G.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ComplexFunction {
            $(#[doc = concat!("`complex_", stringify!($z_name), "`.")] $(#[$z_doc])* $complex,)*
        }

        /// Numbers the real rows, as `Math` cannot.
        enum RealRowIndex {
            $($real,)*
        }

        static REAL_ROWS: &[MathRow] = &[$(MathRow {
            $($field: $value,)*
            ..MathRow::new(stringify!($name), &[$(stringify!($operand)),+], false)
        }),*];

        static COMPLEX_ROWS: &[MathRow] = &[$(MathRow {
            $($z_field: $z_value,)*
            ..MathRow::new(stringify!($z_name), &[$(stringify!($z)),+], true)
        }),*];

        static COMPLEX_NAMES: &[[&str; 2]] = &[$([
            concat!("complex_", stringify!($z_name), "_re"),
            concat!("complex_", stringify!($z_name), "_im"),
        ]),*];

        impl Math {
            /// Every function, the real ones first.
            pub const ALL: &[Self] = &[
                $(Self::$real,)*
                $(
                    Self::Complex(ComplexFunction::$complex, Part::Real),
                    Self::Complex(ComplexFunction::$complex, Part::Imaginary),
                )*
            ];

            /// Its row.
            pub fn row(self) -> &'static MathRow {
                match self {
                    $(Self::$real => &REAL_ROWS[RealRowIndex::$real as usize],)*
                    Self::Complex(function, _) => &COMPLEX_ROWS[function as usize],
                }
            }
        }
    };
}

crate::math_table!(define);

impl Math {
    /// The greatest [`arity`](Self::arity).
    pub const MAX_ARITY: usize = 4;

    /// The name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Self::Complex(function, part) => COMPLEX_NAMES[function as usize][part as usize],
            _ => self.row().name,
        }
    }

    /// The floats that it takes: two for a complex number.
    pub fn arity(self) -> usize {
        self.row().arity * self.floats_in_number()
    }

    /// What it sees of the float at `position`.
    pub fn near(self, position: usize) -> Near {
        self.row().near[position / self.floats_in_number()]
    }

    fn floats_in_number(self) -> usize {
        if matches!(self, Self::Complex(..)) { 2 } else { 1 }
    }
}

/// A part of a complex number. As a `usize` it is the part's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Names end in `_re`.
    Real,
    /// Names end in `_im`.
    Imaginary,
}

impl Part {
    /// Both, in order.
    pub const BOTH: [Self; 2] = [Self::Real, Self::Imaginary];
}
