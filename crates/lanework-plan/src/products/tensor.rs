//! One step of a product on the tensor cores.

use lanework_ir::{Binary, Builder, Function, MATRIX_STEP, Op, Shuffle, Special, Type, Value};

use super::Layer;
use crate::code::{divide, scale_and_add, with};
use crate::target::Target;

pub(super) fn serves(target: &Target, ty: Type, layer: &Layer) -> bool {
    target.rates.has_f64_tensor_cores && ty == Type::F64 && layer.is_fused
}

/// The code of [`MATRIX_STEP`], which a device runs if it has no instruction for it.
pub(super) fn step() -> Function {
    let mut out = Builder::new(MATRIX_STEP, &[Type::F64; 10]);
    let parameters: Vec<_> = out.function().parameters().collect();
    let (a, b, mut sums) = (&parameters[..4], &parameters[4..6], parameters[6..].to_vec());
    let lane = out.special(Special::Lane);
    let (row, pair) = divide(&mut out, lane, 4);
    let first_column = with(&mut out, Binary::Mul, pair, 2);
    for k in 0..8 {
        let mut held_by = |value: Value, group: Value, offset: usize| {
            let offset = out.constant(offset as u32);
            let lane = scale_and_add(&mut out, group, 4, offset);
            out.push(Op::Shuffle(Shuffle::Index, value, lane), Some(Type::F64))
        };
        let rows = [0, 1].map(|half| held_by(a[k / 4 * 2 + half], row, k % 4));
        let columns = [0, 4].map(|next| held_by(b[k / 4], first_column, next + k % 4));
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = out.fma(rows[index / 2], columns[index % 2], *sum);
        }
    }
    out.finish(&sums)
}
