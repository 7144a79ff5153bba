//! Sums of `f(x) f(x + lag)` over a periodic box, in two ways.

use anyhow::Result;
use lanework::num_complex::Complex;
use lanework::{Array, Stream, fft, prelude::*};

/// The sum for every lag, in the box's own shape: the inverse transform of the power spectrum.
pub fn by_fft(stream: &Stream, field: &Array<f32, 3>) -> Result<Vec<f32>> {
    let mut spectrum = fft::forward_real(stream, field)?;
    power::launch(stream, spectrum.buffer().len(), &mut spectrum.buffer_mut())?;
    Ok(fft::inverse_real(stream, &spectrum, field.shape()[2])?.to_vec()?)
}

#[kernel]
fn power(spectrum: &mut [Complex<f32>]) {
    let i = grid::index();
    spectrum[i] = Complex::new(spectrum[i].norm_sqr(), 0.0);
}

/// The sum for each of `lags`, whose components are below the box's lengths.
pub fn directly(stream: &Stream, field: &Array<f32, 3>, lags: &[[u32; 3]]) -> Result<Vec<f32>> {
    let (shape, mut sums) = (field.shape(), stream.zeros(lags.len())?);
    let lengths = shape.map(|length| length as u32);
    products::launch(
        stream,
        (shape[2], lags.len()),
        lengths,
        field.buffer(),
        &stream.upload(lags)?,
        &mut sums,
    )?;
    Ok(sums.to_vec()?)
}

/// A thread takes one column and one lag, so that neighbouring threads read neighbouring cells.
#[kernel]
fn products(shape: [u32; 3], field: &[f32], lags: &[[u32; 3]], sums: &mut [f32]) {
    let (column, lag) = grid::index_xy();
    let ([layers, rows, columns], [dz, dy, dx]) = (shape, lags[lag]);
    let (x, mut sum) = (column as u32, 0.0);
    for z in 0..layers {
        let mut layer_sum = 0.0;
        for y in 0..rows {
            let here = (z * rows + y) * columns + x;
            let there = (wrap(z + dz, layers) * rows + wrap(y + dy, rows)) * columns + wrap(x + dx, columns);
            layer_sum += field[here as usize] * field[there as usize];
        }
        sum += layer_sum;
    }
    sums[lag].atomic_add(sum);
}

#[device]
fn wrap(index: u32, length: u32) -> u32 {
    if index < length { index } else { index - length }
}
