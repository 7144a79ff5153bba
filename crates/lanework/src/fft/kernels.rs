//! The kernels of the Fourier transforms. Each has a thread for each element that it writes.
//!
//! Along one axis a signal is `[outer][length][inner]`, and a *line* is one choice of `outer` and `inner`.

use num_complex::Complex;

use crate::{DeviceValue, Real, device, grid, kernel};

/// From column-major to row-major.
#[kernel]
pub fn reverse_axes<T: DeviceValue>(from: &[T], to: &mut [T], lengths: [usize; 3]) {
    let at = grid::index();
    let (row, z) = (at / lengths[2], at % lengths[2]);
    to[at] = from[(z * lengths[1] + row % lengths[1]) * lengths[0] + row / lengths[1]];
}

#[kernel]
pub fn scale<R: Real>(values: &mut [Complex<R>], factor: R) {
    let at = grid::index();
    values[at] *= factor;
}

#[kernel]
pub fn copy_scaled<R: Real>(from: &[Complex<R>], to: &mut [Complex<R>], factor: R) {
    let at = grid::index();
    to[at] = from[at] * factor;
}

#[kernel]
pub fn widen<R: Real>(from: &[R], to: &mut [Complex<R>]) {
    let at = grid::index();
    to[at].re = from[at];
    to[at].im = R::of(0.0);
}

#[kernel]
pub fn real_part<R: Real>(from: &[Complex<R>], to: &mut [R], factor: R) {
    let at = grid::index();
    to[at] = from[at].re * factor;
}

/// Keeps the first `length / 2 + 1` of each row.
#[kernel]
pub fn halve<R: Real>(from: &[Complex<R>], to: &mut [Complex<R>], length: usize) {
    let (at, half) = (grid::index(), length / 2 + 1);
    to[at] = from[at / half * length + at % half];
}

/// The row of a spectrum in a batch that has the frequencies opposite to those of `row`.
#[device]
fn opposite_row(row: usize, lengths: [usize; 3]) -> usize {
    let within = row % (lengths[0] * lengths[1]);
    let x = (lengths[0] - within / lengths[1]) % lengths[0];
    row - within + x * lengths[1] + (lengths[1] - row % lengths[1]) % lengths[1]
}

/// Scales a half spectrum. An element whose opposite is in it too becomes the mean of itself and that one's
/// conjugate, as is so already for a real signal.
#[kernel]
pub fn symmetrise<R: Real>(from: &[Complex<R>], to: &mut [Complex<R>], lengths: [usize; 3], factor: R) {
    let (at, half) = (grid::index(), lengths[2] / 2 + 1);
    let (z, mut value) = (at % half, from[at] * factor);
    if z == 0 || 2 * z == lengths[2] {
        value = (value + from[opposite_row(at / half, lengths) * half + z].conj() * factor) * R::of(0.5);
    }
    to[at] = value;
}

/// Rebuilds the whole spectrum of a real signal, in which the element at `-k` is the conjugate of that at `k`.
#[kernel]
pub fn mirror<R: Real>(from: &[Complex<R>], to: &mut [Complex<R>], lengths: [usize; 3]) {
    let (at, half) = (grid::index(), lengths[2] / 2 + 1);
    let (row, z) = (at / lengths[2], at % lengths[2]);
    if z < half {
        to[at] = from[row * half + z];
    } else {
        let opposite = from[opposite_row(row, lengths) * half + lengths[2] - z];
        to[at].re = opposite.re;
        to[at].im = -opposite.im;
    }
}

/// A power of a root of unity. The table has its first `1 << shift` powers, then every `1 << shift`th.
#[device]
fn power<R: Real>(roots: &[Complex<R>], shift: u32, exponent: usize) -> Complex<R> {
    let step = 1usize << shift;
    roots[exponent & (step - 1)] * roots[step + (exponent >> shift)]
}

/// One pass of Stockham's algorithm: joins `radix` transforms of length `done` into one, with no reordering left.
#[kernel]
pub fn join<R: Real>(
    from: &[Complex<R>],
    to: &mut [Complex<R>],
    roots: &[Complex<R>],
    shift: u32,
    sizes: [usize; 4],
) {
    let (length, inner, done, radix) = (sizes[0], sizes[1], sizes[2], sizes[3]);
    let at = grid::index();
    let (position, joined) = (at / inner % length, done * radix);
    let frequency = position % joined;
    let turn = frequency * (length / joined);
    let mut source = at - position * inner + (position / joined * done + frequency % done) * inner;
    let (step, mut exponent, mut sum) = (length / radix * inner, 0usize, from[source]);
    for _ in 1..radix {
        source += step;
        exponent += turn;
        if exponent >= length {
            exponent -= length;
        }
        sum += from[source] * power(roots, shift, exponent);
    }
    to[at] = sum;
}

/// Multiplies each line by Bluestein's chirp, and pads it with zeros or cuts it to a new length. The roots are
/// those of twice the shorter length.
#[kernel]
pub fn chirp<R: Real>(
    from: &[Complex<R>],
    to: &mut [Complex<R>],
    roots: &[Complex<R>],
    shift: u32,
    sizes: [usize; 3],
) {
    let (old, new, inner) = (sizes[0], sizes[1], sizes[2]);
    let at = grid::index();
    let (outer, k) = (at / inner / new, at / inner % new);
    if k < old {
        to[at] =
            from[(outer * old + k) * inner + at % inner] * power(roots, shift, k * k % (2 * old.min(new)));
    } else {
        to[at].re = R::of(0.0);
        to[at].im = R::of(0.0);
    }
}

/// The conjugate chirp, wrapped round both ends, times `factor`.
#[kernel]
pub fn chirp_filter<R: Real>(
    to: &mut [Complex<R>],
    roots: &[Complex<R>],
    shift: u32,
    length: usize,
    factor: R,
) {
    let at = grid::index();
    let k = at.min(to.len() - at);
    let root = power(roots, shift, k * k % (2 * length));
    let weight = if k < length { factor } else { R::of(0.0) };
    to[at].re = root.re * weight;
    to[at].im = -root.im * weight;
}

#[kernel]
pub fn multiply_lines<R: Real>(values: &mut [Complex<R>], line: &[Complex<R>], inner: usize) {
    let at = grid::index();
    values[at] *= line[at / inner % line.len()];
}
