//! The values at which arithmetic tends to go wrong.

use crate::harness::Target;

pub trait Edges: Copy {
    fn edges() -> Vec<Self>;

    /// Those for which a target's arithmetic must be Rust's.
    fn edges_on(_: &Target) -> Vec<Self> {
        Self::edges()
    }

    /// Those that a target does not take for zero.
    fn operands_on(_: &Target) -> Vec<Self> {
        Self::edges()
    }
}

/// Every pair of [`Edges::edges_on`].
pub fn pairs_on<T: Edges>(on: &Target) -> impl Iterator<Item = (T, T)> + use<T> {
    let edges = T::edges_on(on);
    edges.clone().into_iter().flat_map(move |a| edges.clone().into_iter().map(move |b| (a, b)))
}

/// Every pair of edge values.
pub fn pairs<A: Edges, B: Edges>() -> impl Iterator<Item = (A, B)> {
    A::edges().into_iter().flat_map(|a| B::edges().into_iter().map(move |b| (a, b)))
}

impl Edges for bool {
    fn edges() -> Vec<Self> {
        vec![false, true]
    }
}

macro_rules! integer_edges {
    ($($int:ident)*) => {$(
        impl Edges for $int {
            fn edges() -> Vec<Self> {
                let around_powers = [1, 3, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|shift| 1i128 << shift);
                // The last is rounded wrongly by a conversion to `f32` that goes through `f64`.
                let others = [0, 10, 100, 0x0123_4567_89AB_CDEF, (1 << 60) + (1 << 36) + 1];
                let sizes = around_powers.into_iter().flat_map(|power| [power - 1, power, power + 1]).chain(others);
                let mut edges: Vec<_> = sizes.flat_map(|size| [size as $int, -size as $int]).collect();
                edges.sort_unstable();
                edges.dedup();
                edges
            }
        }
    )*};
}

integer_edges!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! float_edges {
    ($($float:ident)*) => {$(
        impl Edges for $float {
            fn edges() -> Vec<Self> {
                let small = [0.0, Self::from_bits(1), Self::MIN_POSITIVE, Self::EPSILON, 0.1, Self::next_down(0.5)];
                let usual = [0.5, 1.0, 1.5, 2.5, 3.0, 127.5, 128.0, 255.9, 300.0, 32_768.0, 65_536.0, 3e9];
                let limits = [31, 32, 63, 64].map(|exponent| Self::powi(2.0, exponent));
                let large = [1.0 / Self::EPSILON + 1.0, Self::MAX, Self::INFINITY, Self::NAN];
                let sizes = [&small[..], &usual, &limits, &limits.map(Self::next_down), &large].concat();
                sizes.into_iter().flat_map(|size| [size, -size]).collect()
            }

            fn operands_on(on: &Target) -> Vec<Self> {
                let flushes = on.flushes_subnormals::<f32>();
                Self::edges().into_iter().filter(|x| !(flushes && x.is_subnormal())).collect()
            }

            fn edges_on(on: &Target) -> Vec<Self> {
                let mut edges = Self::edges();
                if on.flushes_subnormals::<Self>() {
                    // The rest are subnormal, or lead there in one step.
                    edges.retain(|x| *x == 0.0 || !x.is_finite() || (1e-20..1e20).contains(&x.abs()));
                }
                edges
            }
        }
    )*};
}

float_edges!(f32 f64);
