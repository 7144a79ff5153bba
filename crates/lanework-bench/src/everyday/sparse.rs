//! The product of a matrix in compressed rows with a vector.

use lanework::prelude::*;

#[kernel]
pub fn spmv_row(rows: &[u32], cols: &[u32], vals: &[f64], x: &[f64], y: &mut [f64]) {
    let i = grid::index();
    let (lo, hi) = (rows[i] as usize, rows[i + 1] as usize);
    y[i] = cols[lo..hi].iter().zip(&vals[lo..hi]).map(|(&c, v)| v * x[c as usize]).sum();
}

#[kernel(block = 256)]
pub fn spmv_warp(rows: &[u32], cols: &[u32], vals: &[f64], x: &[f64], y: &mut [f64]) {
    let i = grid::index() / 32;
    if i >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for k in (rows[i] as usize + warp::lane() as usize..rows[i + 1] as usize).step_by(32) {
        sum += vals[k] * x[cols[k] as usize];
    }
    let sum = warp::sum(sum);
    if warp::lane() == 0 {
        y[i] = sum;
    }
}
