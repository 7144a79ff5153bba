//! A thread's position, and the operations of a warp.
//!
//! A workgroup has one axis, so that subgroups are runs of threads. Their width may differ from shader to
//! shader, so a warp is an aligned part of one, as wide as the narrowest that the device has.

use lanework_ir::{Axis, Shuffle, Special, Type, Vote};
use naga::{Expression, GatherMode, Statement};

use super::code::{ShaderExpr, scalar_type};
use super::convert::from_bits;
use super::interface::header;
use super::writer::{BuiltInput, ShaderWriter};

impl<'c> ShaderWriter<'c> {
    pub fn special(&self, special: Special) -> ShaderExpr<'c> {
        let block = self.variant.block;
        match special {
            Special::ThreadIndex(axis) => {
                let (below, above) = block.split_at(axis as usize);
                let index = self.input(BuiltInput::Thread) / below.iter().product::<u32>();
                if above[1..].iter().all(|&size| size == 1) && above[0] > 1 {
                    index
                } else {
                    index % above[0]
                }
            }
            Special::BlockIndex(axis) => {
                let (row, z) = (self.header_word(header::ROW), self.input(BuiltInput::GroupZ));
                match axis {
                    Axis::X => {
                        self.header_word(header::FIRST_BLOCK) + self.input(BuiltInput::GroupX) + z * row
                    }
                    Axis::Y => self.input(BuiltInput::GroupY),
                    Axis::Z => row.eq(0).select(z, 0),
                }
            }
            Special::BlockSize(axis) => self.code.word(block[axis as usize]),
            Special::BlockCount(axis) => self.header_word(header::BLOCKS + axis as u32),
            Special::Extent(axis) => {
                ShaderExpr::join([0, 1].map(|half| self.header_word(header::EXTENT + 2 * axis as u32 + half)))
            }
            Special::Lane => self.input(BuiltInput::Thread) & (self.target.warp_size - 1),
            Special::WarpSize => self.code.word(self.target.warp_size),
        }
    }

    /// The first lane of this warp in its subgroup.
    fn first_lane(&self) -> ShaderExpr<'c> {
        self.input(BuiltInput::SubgroupLane) & !(self.target.warp_size - 1)
    }

    pub fn shuffle(
        &self,
        shuffle: Shuffle,
        value: ShaderExpr<'c>,
        operand: ShaderExpr<'c>,
    ) -> ShaderExpr<'c> {
        let (code, size) = (self.code, self.target.warp_size);
        if size == 1 {
            return value;
        }
        let lane = self.special(Special::Lane);
        let (source, exists) = match shuffle {
            Shuffle::Index => (operand & (size - 1), code.literal(Type::Bool, 1)),
            Shuffle::Up => (lane - operand, operand.le(lane)),
            Shuffle::Down => (lane + operand, operand.lt(code.word(size) - lane)),
            Shuffle::Xor => (lane ^ operand, operand.lt(size)),
        };
        // A driver gives anything for a lane that has returned, or that a partly filled warp lacks.
        let running = self.ballot(code.literal(Type::Bool, 1));
        let exists = exists & (running >> (source & (size - 1)) & 1).ne(0);
        let mode = GatherMode::Shuffle((self.first_lane() + exists.select(source, lane)).handle);
        let gather = |word: ShaderExpr<'c>| {
            let result = code.given(
                Expression::SubgroupOperationResult { ty: scalar_type(code.module, Type::U32) },
                Type::U32,
            );
            code.push(Statement::SubgroupGather { mode, argument: word.handle, result: result.handle });
            result
        };
        let bits = value.bits();
        from_bits(
            if bits.ty == Type::U64 { ShaderExpr::join(bits.halves().map(gather)) } else { gather(bits) },
            value.ty,
        )
    }

    pub fn vote(&self, vote: Vote, predicate: ShaderExpr<'c>) -> ShaderExpr<'c> {
        match vote {
            Vote::All => self.ballot(!predicate).eq(0),
            Vote::Any => self.ballot(predicate).ne(0),
            Vote::Ballot => self.ballot(predicate).convert(Type::U64),
        }
    }

    /// A warp has at most 32 lanes, so this is a `U32`.
    fn ballot(&self, predicate: ShaderExpr<'c>) -> ShaderExpr<'c> {
        let size = self.target.warp_size;
        if size == 1 {
            return predicate.bits();
        }
        let words = self.code.given(Expression::SubgroupBallotResult, Type::U32);
        self.code.push(Statement::SubgroupBallot { result: words.handle, predicate: Some(predicate.handle) });
        let first = self.first_lane();
        words.element(first >> 5) >> (first & 31) & u32::MAX >> (32 - size)
    }
}
