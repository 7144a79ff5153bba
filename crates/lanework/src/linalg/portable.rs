//! The matrix product for any device.

use super::kernel_for;
use super::product::BatchedProduct;
use crate::runtime::{Argument, by_value};
use crate::{Call, Real, Result, Shape, block, grid, kernel};

const TILE: usize = 16;

/// An element is `PARTS` numbers: a real one, or the two of a complex one. The tiles of the results are numbered
/// along x alone, since a grid is short along y.
#[kernel(block = (16, 16))]
fn matmul<R: Real, const PARTS: usize>(
    left: &[[R; PARTS]],
    right: &[[R; PARTS]],
    result: &mut [[R; PARTS]],
    lengths: [usize; 3],
    strides: [[usize; 3]; 2],
) {
    let (rows, inner, columns) = (lengths[0], lengths[1], lengths[2]);
    let mut left_tile = block::shared::<[[[R; PARTS]; TILE]; TILE]>();
    let mut right_tile = block::shared::<[[[R; PARTS]; TILE]; TILE]>();
    let (x, y) = block::thread_xy();
    let (tile, across) = (grid::index() / TILE, columns.div_ceil(TILE));
    let (band, down) = (tile / across, rows.div_ceil(TILE));
    let (matrix, row, column) = (band / down, band % down * TILE + y, tile % across * TILE + x);
    let zero = [R::of(0.0); PARTS];
    let (mut sum, mut start) = (zero, 0usize);
    while start < inner {
        let a = if row < rows && start + x < inner {
            left[matrix * strides[0][2] + row * strides[0][0] + (start + x) * strides[0][1]]
        } else {
            zero
        };
        let b = if column < columns && start + y < inner {
            right[matrix * strides[1][2] + (start + y) * strides[1][0] + column * strides[1][1]]
        } else {
            zero
        };
        left_tile[y][x] = a;
        right_tile[y][x] = b;
        block::barrier();
        for k in 0..TILE {
            let (a, b) = (left_tile[y][k], right_tile[k][x]);
            sum[0] += a[0] * b[0];
            if PARTS == 2 {
                sum[0] -= a[PARTS - 1] * b[PARTS - 1];
                sum[PARTS - 1] += a[0] * b[PARTS - 1] + a[PARTS - 1] * b[0];
            }
        }
        block::barrier();
        start += TILE;
    }
    if row < rows && column < columns {
        result[(matrix * rows + row) * columns + column] = sum;
    }
}

impl BatchedProduct<'_> {
    #[track_caller]
    pub(super) fn by_kernel(&self) -> Result<()> {
        let kernel = kernel_for!(matmul, self.double, self.complex);
        let [left, right, result] = self.accesses().map(|(span, mode)| Argument::span(span, mode));
        let arguments = (left, (right, (result, (by_value(self.lengths), (by_value(self.strides()), ())))));
        let tiles = self.batch * self.lengths[0].div_ceil(TILE) * self.lengths[2].div_ceil(TILE);
        Call::new(kernel, arguments).launch(&self.queue, Shape::blocks(tiles, (TILE, TILE)))
    }
}
