//! Visiting several strided arrays in step, for the operations of arrays and for functions that Python maps.
//!
//! The host merges their axes into a [`StridedMap`]. Its [`Pattern`] is compiled in, and is part of the key in a
//! [`KernelCache`]; its other numbers are an argument of words.

mod cache;
mod pattern;

use smallvec::SmallVec;

pub(crate) use self::cache::KernelCache;
pub(crate) use self::pattern::{IndexCode, Pattern, split_index};

/// An axis, or several that are walked as one.
pub(crate) struct Stretch {
    pub length: usize,
    /// For each array.
    pub steps: SmallVec<[isize; 4]>,
}

/// Where some arrays have their elements. The axes form two groups, each of which a kernel walks with one index.
#[derive(Default)]
pub(crate) struct StridedMap {
    /// The first element of each array.
    pub starts: Vec<usize>,
    /// Each has its fastest stretch first.
    groups: [Vec<Stretch>; 2],
    /// Numbers of the kernel's own.
    pub extras: Vec<usize>,
}

impl StridedMap {
    /// Makes a group of `axes`, which come slowest first. They go in the order of `leader`'s memory, if there is one.
    pub fn set_group(&mut self, group: usize, axes: impl Iterator<Item = Stretch>, leader: Option<usize>) {
        let mut stretches: Vec<_> = axes.filter(|axis| axis.length != 1).collect();
        stretches.reverse();
        if let Some(leader) = leader {
            stretches.sort_by_key(|stretch| distance(stretch.steps[leader]));
        }
        stretches.dedup_by(|slower, faster| {
            let follows =
                |(slow, fast): (&isize, &isize)| fast.checked_mul(faster.length as isize) == Some(*slow);
            let merges = slower.steps.iter().zip(&faster.steps).all(follows);
            faster.length *= if merges { slower.length } else { 1 };
            merges
        });
        self.groups[group] = stretches;
    }

    /// The fastest stretch of a group, unless the group has only one place.
    pub fn fastest(&self, group: usize) -> Option<&Stretch> {
        self.groups[group].first()
    }

    /// How far apart the elements of `array` lie along the fastest stretch of a group.
    pub fn spacing(&self, group: usize, array: Option<usize>) -> usize {
        self.fastest(group)
            .map_or(usize::MAX, |fastest| array.map_or(1, |array| distance(fastest.steps[array])))
    }

    /// The places in a group.
    pub fn count(&self, group: usize) -> usize {
        self.groups[group].iter().map(|stretch| stretch.length).product()
    }

    /// Makes each place of a group `width` neighbours, if every array has them side by side or repeats one. An array
    /// that has them side by side then counts in such places.
    pub fn widen(&mut self, group: usize, width: usize) -> bool {
        let Some(fastest) = self.fastest(group) else { return false };
        let suits = |(array, &step): (usize, &isize)| {
            step == 0
                || step == 1 && self.starts[array].is_multiple_of(width) && self.uneven(array, width) == 1
        };
        if !fastest.length.is_multiple_of(width) || !fastest.steps.iter().enumerate().all(suits) {
            return false;
        }
        let widened = Stretch { length: fastest.length / width, steps: fastest.steps.clone() };
        for array in (0..self.starts.len()).filter(|&array| widened.steps[array] == 1) {
            self.divide(array, width);
        }
        self.groups[group][0] = widened;
        true
    }

    /// Makes `array` count in units of `unit` elements, if all its places are that far apart.
    pub fn coarsen(&mut self, array: usize, unit: usize) -> bool {
        let suits = self.starts[array].is_multiple_of(unit) && self.uneven(array, unit) == 0;
        if suits {
            self.divide(array, unit);
        }
        suits
    }

    /// How many steps of `array` are no multiple of `unit`.
    fn uneven(&self, array: usize, unit: usize) -> usize {
        self.groups.iter().flatten().filter(|stretch| stretch.steps[array] % unit as isize != 0).count()
    }

    fn divide(&mut self, array: usize, unit: usize) {
        self.starts[array] /= unit;
        self.groups.iter_mut().flatten().for_each(|stretch| stretch.steps[array] /= unit as isize);
    }

    /// The argument that goes with its [`Pattern`].
    pub fn words(&self) -> Vec<u8> {
        let stretches = self.groups.iter().flatten().flat_map(|stretch| {
            [stretch.length].into_iter().chain(stretch.steps.iter().map(|&step| step as usize))
        });
        let (starts, extras) = (self.starts.iter().copied(), self.extras.iter().copied());
        starts.chain(stretches).chain(extras).flat_map(usize::to_le_bytes).collect()
    }
}

/// A repeated element is no reason to walk an axis first.
fn distance(step: isize) -> usize {
    if step == 0 { usize::MAX - 1 } else { step.unsigned_abs() }
}
