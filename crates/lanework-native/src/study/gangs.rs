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

    pub(super) fn choose_lanes(&self) -> usize {
        let most = WARP_SIZE as usize;
        if self.uses_warps {
            return most;
        }
        let id = self.routines().max_by_key(|&id| self.function(id).len()).expect("the entry is a routine");
        let (function, regions) = (self.function(id), self.regions(id));
        let gang = GangShape { lanes: most, is_in_rows: true, is_whole: true };
        let variations = Variations::of(&self.module, function, regions, gang);

        let count = |ty| function.values().filter(|&value| function.try_ty(value) == Some(ty)).count();
        let narrowest = if count(Type::F64) > count(Type::F32) { 8 } else { 4 };
        let least = (self.machine.vector_bytes / narrowest).max(self.fewest_lanes());
        let is_ragged = |value| matches!(function.op(value), Op::Loop(_)) && variations.gathers(value);
        let most =
            if function.values().any(is_ragged) && !self.has_barriers() { most.min(2 * least) } else { most };

        let registers = self.machine.registers[RegisterClass::Vector as usize].len();
        let affordable = registers * self.machine.vector_bytes / crowded_bytes(function, &variations).max(1);
        (1 << affordable.max(1).ilog2()).clamp(least, most.min(8 * least).max(least))
    }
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
