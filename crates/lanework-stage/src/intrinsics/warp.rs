//! The thread's warp: a run of threads of one block that exchange values directly.
//!
//! Every lane of the warp that is still running must reach one of these operations together.

use lanework_ir::{Binary, Shuffle, Special, Vote};

use super::special;
use crate::stage::flow::Branch;
use crate::stage::range::range;
use crate::stage::sequence::Sequence;
use crate::symbolic::staged_twin;
use crate::trace::{Compute, Node, record};
use crate::value::{Compares, assemble, leaves};
use crate::{DeviceValue, Number, Val};

/// The thread's position in its warp.
pub fn lane() -> u32 {
    0
}

/// The number of lanes in a warp: 32 on NVIDIA GPUs and on the CPU device.
pub fn size() -> u32 {
    1
}

staged_twin!(
    fn lane() -> Val<u32> {
        special(Special::Lane)
    }
);
staged_twin!(
    fn size() -> Val<u32> {
        special(Special::WarpSize)
    }
);

#[track_caller]
fn exchange(kind: Shuffle, node: Node, operand: Val<u32>) -> Node {
    record(|recorder| recorder.shuffle(kind, node, operand.0))
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident): $kind:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: DeviceValue>(value: T, $operand: u32) -> T {
            let _ = $operand;
            value
        }

        staged_twin!(fn $name<T: DeviceValue>(value: T, $operand: Val<u32>) -> T {
            let mut nodes = leaves(value);
            for node in &mut nodes {
                *node = exchange(Shuffle::$kind, *node, $operand);
            }
            assemble(nodes)
        }, <T> Fn(T, Val<u32>) -> T => Fn(T, u32) -> T);
    )*};
}

shuffles! {
    /// The `value` of `lane`, taken modulo the warp size.
    shuffle(lane): Index;
    /// The `value` of the lane `distance` below, or the thread's own if there is none.
    shuffle_up(distance): Up;
    /// The `value` of the lane `distance` above, or the thread's own if there is none.
    shuffle_down(distance): Down;
    /// The `value` of the lane whose number differs in the bits of `mask`, or the thread's own if there is none.
    shuffle_xor(mask): Xor;
}

macro_rules! votes {
    ($($(#[$doc:meta])* $name:ident -> $result:ty: $kind:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(condition: bool) -> $result {
            <$result>::from(condition)
        }

        staged_twin!(fn $name(condition: Val<bool>) -> Val<$result> {
            Val::new(record(|recorder| recorder.vote(Vote::$kind, condition.0)))
        });
    )*};
}

votes! {
    /// Whether `condition` holds in every running lane.
    all -> bool: All;
    /// Whether `condition` holds in some running lane.
    any -> bool: Any;
    /// One bit for each running lane in which `condition` holds.
    ballot -> u64: Ballot;
}

/// Combines `value` over the running lanes: by butterfly in a full warp, and otherwise lane by lane.
#[track_caller]
fn reduce<T: Number>(operator: Binary, value: T) -> T {
    if T::LEAVES != 1 && operator != Binary::Add {
        crate::trace::fail("a warp's minimum or maximum needs a plain number");
    }
    let combine = |total: T, part: T, kind, operand, counts: Val<bool>| -> T {
        let step = |(total, part): (Node, Node)| {
            counts.0.select(total.binary(operator, exchange(kind, part, operand)), total)
        };
        assemble(leaves(total).into_iter().zip(leaves(part)).map(step).collect::<Vec<_>>())
    };
    let (running, size) = (ballot::__staged(true.into()), size::__staged());
    let mut branch = Branch::begin(running.count_ones().equals(size), &mut []);
    let masks = [1, 2, 4, 8, 16, 32].map(Val::from);
    branch.leave(
        masks
            .into_iter()
            .fold(value, |total, mask| combine(total, total, Shuffle::Xor, mask, mask.below(size))),
        &mut [],
    );
    branch.needs_second(&mut []);
    let first = running.trailing_zeros();
    let later = range(first + 1, size);
    let total = later.fold(shuffle::__staged(value, first), |total, lane| {
        combine(total, value, Shuffle::Index, lane, (running >> lane & 1).equals(1.into()))
    });
    branch.leave(total, &mut []);
    branch.end(&mut []).expect("both arms have a value")
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident: $operator:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Number>(value: T) -> T {
            value
        }

        staged_twin!(fn $name<T: Number>(value: T) -> T { reduce(Binary::$operator, value) }, <T> Fn(T) -> T => Fn(T) -> T);
    )*};
}

reductions! {
    /// The sum of `value` over the running lanes, the same in each of them.
    sum: Add;
    /// The least `value` of the running lanes, ignoring NaN.
    min: Min;
    /// The greatest `value` of the running lanes, ignoring NaN.
    max: Max;
}
