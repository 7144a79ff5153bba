//! NumPy's basic indexing: `a[1:-1, ::2, 3]` is `a.part(s![1..-1, ..;2, 3])`.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::axes::{Axes, OneMore};
use super::strides::Strides;
use crate::{Error, Result};

/// Selects part of an array, for `part` and `part_mut`, with one entry for each axis.
///
/// | entry | in NumPy | |
/// |---|---|---|
/// | `i` | `i` | drops the axis. One that is negative counts from the end |
/// | `a..b`, `a..`, `..b`, `..` | `a:b` and so on | ends that lie outside are moved to the edge |
/// | `a..b;step` | `a:b:step` | with a negative step, it goes from `a` down to just above `b` |
/// | [`NewAxis`](crate::array::NewAxis) | `None` | adds an axis of length 1 |
///
/// ```
/// use lanework::{prelude::*, s};
///
/// let a = Array::arange(&Device::best()?, 0, 12, 1)?.reshape([3, 4])?;
/// assert_eq!(a.part(s![-1, ..;-2])?.to_vec()?, [11, 9]);
/// assert_eq!(a.part(s![1.., 1..-1])?.shape(), [2, 2]);
/// # Ok::<(), lanework::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($entry:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let selection = $crate::array::Selection::of_no_axis() $(.then($entry) $(.by($step))?)*;
        selection
    }};
}

/// What [`s!`](crate::s) makes: a part with `K` axes of an array with `N`.
#[derive(Clone, Debug)]
pub struct Selection<const N: usize, const K: usize>(Vec<(AxisPick, isize)>);

/// In [`s!`](crate::s), a new axis of length 1.
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

#[derive(Clone, Copy, Debug)]
pub enum AxisPick {
    At(i128),
    Between(Option<i128>, Option<i128>),
    New,
}

pub trait SignedIndex {
    fn exactly(self) -> i128;
}

macro_rules! indices {
    ($($integer:ty)*) => {$(
        impl SignedIndex for $integer {
            fn exactly(self) -> i128 {
                self as i128
            }
        }
    )*};
}

indices!(i32 i64 isize u32 u64 usize);

/// An entry that follows those which use `N` axes and give `K`.
#[diagnostic::on_unimplemented(
    message = "`s!` takes integers, `a..b`, `a..`, `..b`, `..` and `NewAxis`, not `{Self}`"
)]
pub trait SelectionEntry<const N: usize, const K: usize> {
    type Used;
    type Given;

    fn pick(self) -> AxisPick;
}

macro_rules! entries {
    ($([$($index:ident)?] $entry:ty: $used:ident $given:ident, |$this:pat_param| $pick:expr;)*) => {$(
        impl<$($index: SignedIndex,)? const N: usize, const K: usize> SelectionEntry<N, K> for $entry
        where
            entries!(@grown $used N): OneMore,
            entries!(@grown $given K): OneMore,
        {
            type Used = entries!(@after $used N);
            type Given = entries!(@after $given K);

            fn pick(self) -> AxisPick {
                let $this = self;
                $pick
            }
        }
    )*};
    (@grown more $count:ident) => { Axes<$count> };
    (@grown same $count:ident) => { Axes<0> };
    (@after more $count:ident) => { <Axes<$count> as OneMore>::More };
    (@after same $count:ident) => { Axes<$count> };
}

entries! {
    [I] I: more same, |index| AxisPick::At(index.exactly());
    [I] Range<I>: more more, |range| AxisPick::Between(Some(range.start.exactly()), Some(range.end.exactly()));
    [I] RangeFrom<I>: more more, |range| AxisPick::Between(Some(range.start.exactly()), None);
    [I] RangeTo<I>: more more, |range| AxisPick::Between(None, Some(range.end.exactly()));
    [] RangeFull: more more, |_| AxisPick::Between(None, None);
    [] NewAxis: same more, |_| AxisPick::New;
}

impl Selection<0, 0> {
    #[doc(hidden)]
    pub fn of_no_axis() -> Self {
        Self(Vec::new())
    }
}

impl<const N: usize, const K: usize> Selection<N, K> {
    #[doc(hidden)]
    pub fn then<E, const USED: usize, const GIVEN: usize>(mut self, entry: E) -> Selection<USED, GIVEN>
    where
        E: SelectionEntry<N, K, Used = Axes<USED>, Given = Axes<GIVEN>>,
    {
        self.0.push((entry.pick(), 1));
        Selection(self.0)
    }

    #[doc(hidden)]
    pub fn by(mut self, step: isize) -> Self {
        self.0.last_mut().into_iter().for_each(|last| last.1 = step);
        self
    }

    pub(super) fn apply(&self, mut whole: Strides<N>) -> Result<Strides<K>> {
        let (shape, mut axis, mut kept) = (whole.shape, 0, Vec::new());
        for &(pick, step) in &self.0 {
            let side = shape.get(axis).map_or(0, |&side| side as i128);
            let from_start = |index: i128| if index < 0 { index + side } else { index };
            match pick {
                AxisPick::At(_) | AxisPick::New if step != 1 => {
                    return Err(Error::invalid("in `s!`, only a range has a step"));
                }
                AxisPick::New => {
                    kept.push((1, 0));
                    continue;
                }
                AxisPick::At(index) if (0..side).contains(&from_start(index)) => {
                    whole.skip(axis, from_start(index) as usize)
                }
                AxisPick::At(index) => {
                    return Err(Error::invalid(format!(
                        "the index {index} is outside axis {axis} of the shape {shape:?}"
                    )));
                }
                AxisPick::Between(first, stop) => {
                    // Going down, both ends lie one above the indices that they name.
                    let edge = |end: i128| (from_start(end) + i128::from(step < 0)).clamp(0, side) as usize;
                    let (low, high) = if step < 0 { (stop, first) } else { (first, stop) };
                    let (low, high) = (low.map_or(0, edge), high.map_or(shape[axis], edge));
                    whole = whole.slice(axis, low..high.max(low))?.step_by(axis, step)?;
                    kept.push((whole.shape[axis], whole.steps[axis]));
                }
            }
            axis += 1;
        }
        let kept: [_; K] = std::array::from_fn(|axis| kept[axis]);
        Ok(Strides { shape: kept.map(|axis| axis.0), steps: kept.map(|axis| axis.1), offset: whole.offset })
    }
}
