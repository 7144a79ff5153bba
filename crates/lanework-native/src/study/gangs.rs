//! Chooses how many threads run in step.
//!
//! Several vectors for each value hide the latency of arithmetic and share the work on indices and masks. But they
//! crowd the registers, and a loop goes on for as long as its slowest lane.

use lanework_ir::{Function, Op, Type};

use super::NativeSource;
use super::variation::{Variation, Variations};
use crate::code::RegisterClass;

/// Lanes in a warp, and the most in a gang. It is NVIDIA's number, so that a kernel behaves here as it does there.
pub const WARP_SIZE: u32 = 32;

/// A quarter to a third of a first-level cache.
const CACHED_BYTES: usize = 12 << 10;

/// Turns pay for a function of so many instructions, unless a gang has more bytes of values to fetch in their place.
const FEWEST_FOR_PIECES: usize = 8000;
const TURN_BYTES: usize = 18 << 10;

/// More lanes than these lose more by waiting for each other in a loop than they gain.
const MOST_RAGGED: usize = 16;

/// How the threads of a block form gangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GangShape {
    pub(crate) lanes: usize,
    /// Whether the threads of each gang differ only along x.
    pub(crate) is_in_rows: bool,
    /// Whether no gang lacks a thread.
    pub(crate) is_whole: bool,
}

impl NativeSource {
    /// The shape for blocks of this size. A few serve all sizes.
    pub fn gang_shape(&self, [x, y, z]: [u32; 3]) -> GangShape {
        let (is_one_row, fitting) = (y * z == 1, self.best_lanes.min(1 << x.trailing_zeros()));
        let may_shrink = !is_one_row && !self.uses_warps && fitting >= self.fewest_lanes();
        let lanes = if may_shrink { fitting } else { self.best_lanes };
        let divides = |threads: u32| (threads as usize).is_multiple_of(lanes);
        GangShape { lanes, is_in_rows: is_one_row || divides(x), is_whole: divides(x * y * z) }
    }

    /// With these, 64-bit values fill a vector and 32-bit ones at least 16 bytes.
    fn fewest_lanes(&self) -> usize {
        (self.machine.vector_bytes / 8).max(4)
    }

    /// The best number of lanes, and whether gangs should take turns at pieces of the code.
    pub(super) fn choose_gangs(&self) -> (usize, bool) {
        let most = WARP_SIZE as usize;
        if self.uses_warps {
            return (most, false);
        }
        let id = self.routines().max_by_key(|&id| self.function(id).len()).expect("the entry is a routine");
        let (function, regions) = (self.function(id), self.regions(id));
        let gang = GangShape { lanes: most, is_in_rows: true, is_whole: true };
        let variations = Variations::of(&self.module, function, regions, gang);

        let least = (self.machine.vector_bytes / usual_bytes(function)).max(self.fewest_lanes());
        let is_ragged = |value| matches!(function.op(value), Op::Loop(_)) && variations.gathers(value);
        let is_ragged = function.values().any(is_ragged) && !self.has_barriers();
        let most = most.min(if is_ragged { 2 * least } else { 8 * least });

        let registers = self.machine.registers[RegisterClass::Vector as usize].len();
        let crowd = crowded_bytes(function, &variations).max(1);
        // A second vector is worth its spills, while they stay in the nearest cache.
        let has_second = 2 * least * crowd <= CACHED_BYTES && !(is_ragged && 2 * least > MOST_RAGGED);
        let affordable = (registers * self.machine.vector_bytes / crowd).max(least << u32::from(has_second));
        let lanes = (1 << affordable.ilog2()).min(most.max(least));
        if self.has_barriers() {
            // A small block is one gang, which waits for no other and takes its memory in order.
            let is_small = self.module.block_size == Some([WARP_SIZE, 1, 1])
                && WARP_SIZE as usize * crowd <= CACHED_BYTES;
            return (if is_small { WARP_SIZE as usize } else { lanes }, false);
        }
        (lanes, function.len() >= FEWEST_FOR_PIECES && lanes * crowd <= TURN_BYTES)
    }
}

/// The size of most of its floats.
pub(super) fn usual_bytes(function: &Function) -> usize {
    let count = |ty| function.values().filter(|&value| function.try_ty(value) == Some(ty)).count();
    if count(Type::F64) > count(Type::F32) { 8 } else { 4 }
}

/// The most bytes for each lane in the values that are alive at once, and need vectors.
fn crowded_bytes(function: &Function, variations: &Variations) -> usize {
    let bytes = |value| match (function.op(value), variations.get(value)) {
        (Op::Const(_), _) | (_, Variation::Uniform | Variation::Line(_)) => 0,
        (Op::Load(at), _) if variations.get(at.index) == Variation::Uniform => 1,
        _ => function.try_ty(value).filter(|&ty| ty != Type::Bool).map_or(0, |ty| ty.size().max(4) as usize),
    };
    let (mut is_alive, mut alive, mut most) = (function.table(false), 0, 0);
    for value in function.values().rev() {
        alive -= if is_alive[value] { bytes(value) } else { 0 };
        function.for_each_operand(value, |operand| {
            alive += if std::mem::replace(&mut is_alive[operand], true) { 0 } else { bytes(operand) };
        });
        most = most.max(alive);
    }
    most
}
