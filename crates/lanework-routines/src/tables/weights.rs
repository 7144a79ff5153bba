//! The weights of interpolation along one axis. They are plain arithmetic, so the host computes the same.

use std::ops::{Add, Div, Mul, Sub};

/// A float, or a symbol for one.
pub trait Weight:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>> Weight for T {}

/// How much of the way from `from` to `to` lies behind `x`.
fn share<T: Weight>(x: T, from: T, to: T) -> T {
    (x - from) / (to - from)
}

/// Of the values at two nodes.
pub fn linear<T: Weight>(x: T, [a, b]: [T; 2]) -> [T; 2] {
    [share(x, b, a), share(x, a, b)]
}

/// Of the values at four nodes: the parabola through the first three fades into that through the last three, between
/// the middle two. `inner` is `x`, clamped to those two.
///
/// On an even grid this is Catmull and Rom's curve. Its slope is continuous, and it is exact for parabolas.
pub fn cubic<T: Weight>(x: T, inner: T, [a, b, c, d]: [T; 4]) -> [T; 4] {
    let parabola = |p, q, r| {
        let through = |own, first, second| share(x, first, own) * share(x, second, own);
        [through(p, q, r), through(q, p, r), through(r, p, q)]
    };
    let (early, late, [before, after]) = (parabola(a, b, c), parabola(b, c, d), linear(inner, [b, c]));
    [
        before * early[0],
        before * early[1] + after * late[0],
        before * early[2] + after * late[1],
        after * late[2],
    ]
}
