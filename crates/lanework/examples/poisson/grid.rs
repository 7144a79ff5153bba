//! The unit square, as a grid of `side` by `side` inner points.

use lanework::sparse::CsrMatrix;
use lanework::{Device, Result};

/// The five-point stencil of `-∇²`, for a spacing of 1 and a boundary that is held at 0.
pub fn negative_laplacian(device: &Device, side: usize) -> Result<CsrMatrix<f64>> {
    let (points, mut row_starts, mut columns, mut values) = (side * side, vec![0], Vec::new(), Vec::new());
    for point in 0..points {
        let (y, x) = (point / side, point % side);
        let below = [(y > 0).then(|| point - side), (x > 0).then(|| point - 1)];
        let above = [(x + 1 < side).then_some(point + 1), (y + 1 < side).then_some(point + side)];
        for column in below.into_iter().chain([Some(point)]).chain(above).flatten() {
            columns.push(column);
            values.push(if column == point { 4.0 } else { -1.0 });
        }
        row_starts.push(columns.len());
    }
    CsrMatrix::new(device, [points; 2], &row_starts, &columns, &values)
}
