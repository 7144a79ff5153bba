//! Linear and cubic interpolation on rectangular grids, the same on the host and in device code.
//!
//! An axis is a slice of rising nodes, which need not be evenly spaced. Values are listed with the last axis fastest.
//! Outside the grid the result is the value at the nearest edge, and at a NaN it is NaN.
//!
//! Cubic interpolation needs no preparation: it fades between the parabolas through the four nearest nodes. Its slope
//! is continuous, and on an even grid it is Catmull and Rom's curve.
//!
//! ```
//! use lanework::interpolate;
//!
//! let (xs, squares) = ([0.0, 1.0, 2.0, 4.0], [0.0, 1.0, 4.0, 16.0]);
//! assert_eq!(interpolate::linear(3.0, &xs, &squares), 10.0);
//! assert_eq!(interpolate::cubic(1.5, &xs, &squares), 2.25);
//! ```
//!
//! Each function panics, or on a device faults, unless there is a value for each node, and each axis has two nodes
//! for linear interpolation and four for cubic.

use lanework_routines::weights;

use crate::{Real, device, host};

/// The first of the `N` nodes around `x`, and those nodes.
#[device]
fn nearest<R: Real, const N: usize>(x: R, axis: &[R]) -> (usize, [R; N]) {
    assert!(axis.len() >= N, "an axis has {} nodes, and needs {}", axis.len(), N);
    let first = (axis.partition_point(|&node| node <= x).max(N / 2) - N / 2).min(axis.len() - N);
    (first, std::array::from_fn(|step| axis[first + step]))
}

/// A NaN stays one.
#[device]
fn within<R: Real>(x: R, low: R, high: R) -> R {
    if x < low {
        low
    } else if x > high {
        high
    } else {
        x
    }
}

#[device]
fn linear_stencil<R: Real>(x: R, axis: &[R]) -> (usize, [R; 2]) {
    let (first, nodes) = nearest::<R, 2>(x, axis);
    let x = within(x, nodes[0], nodes[1]);
    (first, host!(weights::linear(x, nodes)))
}

#[device]
fn cubic_stencil<R: Real>(x: R, axis: &[R]) -> (usize, [R; 4]) {
    let (first, nodes) = nearest::<R, 4>(x, axis);
    let (x, inner) = (within(x, nodes[0], nodes[3]), within(x, nodes[1], nodes[2]));
    (first, host!(weights::cubic(x, inner, nodes)))
}

/// The weighted sum of `term` at the nodes of a stencil.
#[device]
fn blend<R: Real, const N: usize>(stencil: (usize, [R; N]), term: impl Fn(usize) -> R) -> R {
    let (first, weights) = stencil;
    (1..N).fold(weights[0] * term(first), |sum, step| sum + weights[step] * term(first + step))
}

#[device]
fn expect_values(values: usize, nodes: usize) {
    assert!(values == nodes, "the table has {} values, and its grid {} nodes", values, nodes);
}

macro_rules! methods {
    ($($method:literal by $stencil:ident: $curve:ident $surface:ident $volume:ident;)*) => {$(
        #[doc = concat!($method, " interpolation along one axis.")]
        #[device]
        pub fn $curve<R: Real>(x: R, xs: &[R], values: &[R]) -> R {
            expect_values(values.len(), xs.len());
            blend($stencil(x, xs), |i| values[i])
        }

        #[doc = concat!($method, " interpolation along two axes.")]
        #[device]
        pub fn $surface<R: Real>(point: [R; 2], xs: &[R], ys: &[R], values: &[R]) -> R {
            expect_values(values.len(), xs.len() * ys.len());
            let along_y = $stencil(point[1], ys);
            blend($stencil(point[0], xs), |i| blend(along_y, |j| values[i * ys.len() + j]))
        }

        #[doc = concat!($method, " interpolation along three axes.")]
        #[device]
        pub fn $volume<R: Real>(point: [R; 3], xs: &[R], ys: &[R], zs: &[R], values: &[R]) -> R {
            expect_values(values.len(), xs.len() * ys.len() * zs.len());
            let (along_y, along_z) = ($stencil(point[1], ys), $stencil(point[2], zs));
            blend($stencil(point[0], xs), |i| {
                blend(along_y, |j| blend(along_z, |k| values[(i * ys.len() + j) * zs.len() + k]))
            })
        }
    )*};
}

methods! {
    "Linear" by linear_stencil: linear linear_2d linear_3d;
    "Cubic" by cubic_stencil: cubic cubic_2d cubic_3d;
}
