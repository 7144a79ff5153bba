//! Writes the state at the times that the user has asked for.

use std::sync::Arc;

use lanework_ir::{Address, Constant, MemoryId, Op, Space, Type};
use lanework_math::Expr;
use lanework_record::{Layout, Node, Recorder, Result};

use super::step::Vector;
use super::{PathProblem, Sampling};
use crate::code::Code;

/// The memories of the times and of the values.
#[derive(Clone, Copy)]
pub(super) struct SampleMemories {
    times: MemoryId,
    values: MemoryId,
    pub path: Node,
    /// How many values the solve gives as results.
    returned: usize,
}

impl SampleMemories {
    pub fn of(recorder: &mut Recorder, problem: &PathProblem) -> Result<Option<Self>> {
        Ok(match problem.sampling {
            Sampling::EndOnly | Sampling::Returned([]) => None,
            Sampling::Written { times, values, path } => Some(Self { times, values, path, returned: 0 }),
            Sampling::Returned(times) => {
                let (ty, returned) = (problem.ty(), times.len() * problem.start.len());
                let bytes = |&time: &f64| {
                    Constant::float(ty, time).bits().to_le_bytes().into_iter().take(ty.size() as usize)
                };
                let (element, bytes): (_, Arc<[u8]>) =
                    (Layout::of([ty]), times.iter().flat_map(bytes).collect());
                let times = recorder.table("times", &bytes, &element)?;
                let values =
                    recorder.declare("samples", Space::Local { length: returned as u32 }, &element)?;
                Some(Self { times, values, path: Node::of(0u64), returned })
            }
        })
    }
}

/// The next sample: its position, a `U64`, and its time, which is NaN after the last.
pub(super) type Cursor<'c> = (Expr<'c>, Expr<'c>);

pub(super) struct SampleWriter<'c> {
    code: &'c Code,
    memories: SampleMemories,
    ty: Type,
    equations: usize,
    count: Expr<'c>,
    /// Where this path's values start.
    first: Expr<'c>,
}

impl<'c> SampleWriter<'c> {
    pub fn new(code: &'c Code, memories: SampleMemories, path: Expr<'c>, ty: Type, equations: usize) -> Self {
        let count = path.build(|builder| builder.push(Op::Length(memories.times), Some(Type::U64)));
        Self { code, memories, ty, equations, count, first: path * count * equations as i32 }
    }

    fn address(&self, memory: MemoryId, index: Expr<'c>) -> Address {
        Address { memory, index: index.value, stride: self.ty.size(), offset: 0 }
    }

    fn load(&self, memory: MemoryId, index: Expr<'c>) -> Expr<'c> {
        index.build(|builder| builder.load(self.address(memory, index), self.ty))
    }

    fn nan(&self) -> Expr<'c> {
        self.code.constant(Constant::float(self.ty, f64::NAN))
    }

    pub fn cursor(&self, position: Expr<'c>) -> Cursor<'c> {
        (
            position,
            self.code
                .only_if(position.below(self.count), self.nan(), || self.load(self.memories.times, position)),
        )
    }

    /// Writes samples as long as they are due.
    pub fn write_while(
        &self,
        cursor: Cursor<'c>,
        is_due: impl FnOnce(&Cursor<'c>) -> Expr<'c>,
        state_at: impl FnOnce(Expr<'c>) -> Vector<'c>,
    ) -> Cursor<'c> {
        self.code.repeat(cursor, is_due, |(position, time)| {
            let mut index = self.first + position;
            for value in state_at(time).into_iter().take(self.equations) {
                value.builder.borrow_mut().store(self.address(self.memories.values, index), value.value);
                index = index + self.count;
            }
            self.cursor(position + 1)
        })
    }

    /// Makes all samples from the cursor on NaN, with their derivatives, and gives those that are results.
    pub fn finish(&self, cursor: Cursor<'c>, last: &[Expr<'c>]) -> Vector<'c> {
        self.write_while(
            cursor,
            |(position, _)| position.below(self.count),
            |_| last.iter().map(|&value| value * self.nan()).collect(),
        );
        (0..self.memories.returned as u64)
            .map(|index| self.load(self.memories.values, self.code.constant(index)))
            .collect()
    }
}
