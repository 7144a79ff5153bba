//! Sets of lanes.

use std::array;
use std::convert::Infallible;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::WARP_SIZE;

/// The most threads that run in step.
pub(crate) const MAX_LANES: usize = 1024;

const WORDS: usize = MAX_LANES / 64;

/// One bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Mask(pub [u64; WORDS]);

impl Mask {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    #[inline(always)]
    pub fn splat(set: bool) -> Self {
        Self([u64::from(set).wrapping_neg(); WORDS])
    }

    /// The lanes below `count`.
    #[inline]
    pub fn below(count: usize) -> Self {
        let mut mask = Self::NONE;
        mask.0[..count / 64].fill(u64::MAX);
        if let Some(word) = mask.0.get_mut(count / 64) {
            *word = (1 << (count % 64)) - 1;
        }
        mask
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn contains(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 != 0
    }

    /// The number of lanes, if they are the lowest ones.
    #[inline]
    pub fn prefix(self) -> Option<usize> {
        let Some(word) = self.0.iter().position(|&word| word != u64::MAX) else { return Some(MAX_LANES) };
        let (last, rest) = (self.0[word], &self.0[word + 1..]);
        let is_prefix = last & (last + 1) == 0 && rest.iter().fold(0, |any, word| any | word) == 0;
        is_prefix.then(|| word * 64 + last.trailing_ones() as usize)
    }

    #[inline]
    pub fn first(self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn try_for_each<E>(self, mut visit: impl FnMut(usize) -> Result<(), E>) -> Result<(), E> {
        for (word, mut bits) in self.0.into_iter().enumerate() {
            while bits != 0 {
                visit(word * 64 + bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        let Ok(()) = self.try_for_each::<Infallible>(|lane| {
            visit(lane);
            Ok(())
        });
    }

    /// The bits of the warp that holds `lane`.
    #[inline]
    pub fn warp_of(&self, lane: usize) -> u32 {
        (self.0[lane / 64] >> (lane % 64 / WARP_SIZE as usize * WARP_SIZE as usize)) as u32
    }

    /// Every lane of each warp that has a lane here.
    pub fn whole_warps(self) -> Self {
        const LOW: u64 = (1 << WARP_SIZE) - 1;
        Self(self.0.map(|word| [LOW, !LOW].into_iter().filter(|warp| word & warp != 0).sum()))
    }
}

macro_rules! bitwise {
    ($($name:ident $method:ident)*) => {$(
        impl $name for Mask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(array::from_fn(|word| self.0[word].$method(other.0[word])))
            }
        }
    )*};
}

bitwise!(BitAnd bitand BitOr bitor BitXor bitxor);

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}
