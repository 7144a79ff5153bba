//! A [`StridedMap`] as its kernel sees it.

use lanework_ir::Binary;

use super::{Stretch, StridedMap};

/// Where the code for a map goes. Indices have 64 bits and wrap, so negative steps need no care.
pub(crate) trait IndexCode {
    type Index: Copy;

    /// One of [`StridedMap::words`].
    fn word(&mut self, position: usize) -> Self::Index;

    /// No length is 0, so a division needs no check.
    fn binary(&mut self, operator: Binary, a: Self::Index, b: Self::Index) -> Self::Index;

    /// `a * scale + b`.
    fn scale_and_add(&mut self, a: Self::Index, scale: Self::Index, b: Self::Index) -> Self::Index {
        let scaled = self.binary(Binary::Mul, a, scale);
        self.binary(Binary::Add, b, scaled)
    }
}

/// What is known of a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum KnownStep {
    Zero,
    One,
    Any,
}

/// The part of a [`StridedMap`] that is compiled in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    arrays: usize,
    /// For each stretch, the pace of each array.
    groups: [Vec<Vec<KnownStep>>; 2],
    extras: usize,
}

impl Pattern {
    pub fn of(map: &StridedMap) -> Self {
        let pace = |step: &isize| match step {
            0 => KnownStep::Zero,
            1 => KnownStep::One,
            _ => KnownStep::Any,
        };
        let paces = |stretch: &Stretch| stretch.steps.iter().map(pace).collect();
        let groups = map.groups.each_ref().map(|group| group.iter().map(paces).collect());
        Self { arrays: map.starts.len(), groups, extras: map.extras.len() }
    }

    /// The number of words. The first are the starts of the arrays.
    pub fn words(&self) -> usize {
        self.first_extra() + self.extras
    }

    /// Where the extras are among the words.
    pub fn first_extra(&self) -> usize {
        self.first_word(self.groups.len())
    }

    fn first_word(&self, group: usize) -> usize {
        self.arrays + self.groups[..group].iter().map(Vec::len).sum::<usize>() * (1 + self.arrays)
    }

    /// Where the length of each stretch of a group is among the words. Its steps follow it.
    pub fn lengths(&self, group: usize) -> impl Iterator<Item = usize> {
        (self.first_word(group)..self.first_word(group + 1)).step_by(1 + self.arrays)
    }

    /// Moves `offsets`, which are those of the arrays from `first` on, to place `index` of a group.
    pub fn advance<C: IndexCode>(
        &self,
        code: &mut C,
        (first, offsets): (usize, &mut [C::Index]),
        group: usize,
        mut index: C::Index,
    ) {
        let stretches = &self.groups[group];
        for (position, (paces, word)) in stretches.iter().zip(self.lengths(group)).enumerate() {
            let mut along = index;
            if position + 1 < stretches.len() {
                let length = code.word(word);
                (index, along) = split_index(code, index, length);
            }
            for (array, offset) in (first..).zip(&mut *offsets) {
                match paces[array] {
                    KnownStep::Zero => {}
                    KnownStep::One => *offset = code.binary(Binary::Add, *offset, along),
                    KnownStep::Any => {
                        let step = code.word(word + 1 + array);
                        *offset = code.scale_and_add(along, step, *offset);
                    }
                }
            }
        }
    }
}

/// The quotient and the remainder.
pub(crate) fn split_index<C: IndexCode>(
    code: &mut C,
    index: C::Index,
    length: C::Index,
) -> (C::Index, C::Index) {
    let outer = code.binary(Binary::Div, index, length);
    let passed = code.binary(Binary::Mul, outer, length);
    (outer, code.binary(Binary::Sub, index, passed))
}
