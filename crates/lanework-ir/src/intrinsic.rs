//! Functions that a back end may know by name, and replace with one instruction. Their code means the same.

use crate::{Function, Type};

/// A warp of 32 lanes adds the product of a 16 × 8 and an 8 × 8 matrix of `f64` to one of 16 × 8, term by term, each
/// with one rounding. With `g` and `t` the quotient and the remainder of its lane by 4, a thread passes:
///
/// - of the first factor, (`g`, `t`), (`g` + 8, `t`), (`g`, `t` + 4) and (`g` + 8, `t` + 4);
/// - of the second, (`t`, `g`) and (`t` + 4, `g`);
/// - of the sums, (`g`, 2`t`), (`g`, 2`t` + 1), (`g` + 8, 2`t`) and (`g` + 8, 2`t` + 1), which it gets back.
pub const MATRIX_STEP: &str = "lanework.matrix_step";

impl Function {
    /// Whether it has the name and the signature of [`MATRIX_STEP`].
    pub fn is_matrix_step(&self) -> bool {
        self.name == MATRIX_STEP && self.params == [Type::F64; 10] && self.results == [Type::F64; 4]
    }
}
