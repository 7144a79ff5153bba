//! Visits the rounds of a loop backwards, in a fixed amount of memory however many they are.
//!
//! A stack holds the state at some rounds. The state of any other is computed again from the top one, and new ones are
//! pushed on the way. They are spaced binomially, after Griewank: with `c` of them, `C(c + t, t)` rounds are each
//! computed at most `t` times more.

use lanework_ir::{Address, Binary, Builder, Compare, Memory, MemoryId, Space, Type, Unary, Value};

use crate::code::{repeat, repeat_while, when, with};
use crate::normal::PartId;
use crate::shadows::ArrayCopy;
use crate::writer::DerivativeWriter;

/// The local memory that a loop's stack aims at.
const STACK_BYTES: u64 = 4096;
/// The least and the most checkpoints in it.
const DEPTHS: [u64; 2] = [8, 64];

struct CheckpointStack {
    depth: u64,
    /// The round of each checkpoint.
    rounds: MemoryId,
    /// Each part of the state that is kept, with its type and its memory.
    state: Vec<(usize, Type, MemoryId)>,
    /// Each array, and its copies.
    arrays: Vec<(MemoryId, MemoryId)>,
}

fn entry(memory: MemoryId, index: Value, ty: Type) -> Address {
    Address { memory, index, stride: ty.size(), offset: 0 }
}

impl CheckpointStack {
    fn new(
        writer: &mut DerivativeWriter,
        types: &[Type],
        kept: &[usize],
        arrays: &[MemoryId],
        rounds: u64,
    ) -> Self {
        let scalars: u64 = kept.iter().map(|&slot| u64::from(types[slot].size())).sum();
        let bytes = 8 + scalars + arrays.iter().map(|&array| writer.module[array].fixed_bytes()).sum::<u64>();
        let depth = (STACK_BYTES / bytes).clamp(DEPTHS[0], DEPTHS[1]).min(rounds.max(1));
        let mut column = |ty: Type| {
            let space = Space::Local { length: depth as u32 };
            writer.module.add_memory(Memory {
                name: "checkpoints".into(),
                space,
                element_size: ty.size(),
                align: 8,
            })
        };
        let (rounds, state) =
            (column(Type::U64), kept.iter().map(|&it| (it, types[it], column(types[it]))).collect());
        let arrays = arrays.iter().map(|&array| (array, writer.add_copies(array, depth as u32))).collect();
        Self { depth, rounds, state, arrays }
    }

    /// `kept` has the parts of the state that are kept.
    fn save(&self, writer: &DerivativeWriter, out: &mut Builder, top: Value, round: Value, kept: &[Value]) {
        out.store(entry(self.rounds, top, Type::U64), round);
        self.state
            .iter()
            .zip(kept)
            .for_each(|(&(_, ty, memory), &value)| out.store(entry(memory, top, ty), value));
        for &(array, memory) in &self.arrays {
            writer.copy_array(out, array, array.into(), ArrayCopy { memory, number: Some(top) });
        }
    }

    /// Gives the round, and what is kept of its state.
    fn restore(&self, writer: &DerivativeWriter, out: &mut Builder, top: Value) -> (Value, Vec<Value>) {
        for &(array, memory) in &self.arrays {
            writer.copy_array(out, array, ArrayCopy { memory, number: Some(top) }, array.into());
        }
        let kept = self.state.iter().map(|&(_, ty, memory)| out.load(entry(memory, top, ty), ty)).collect();
        (out.load(entry(self.rounds, top, Type::U64), Type::U64), kept)
    }

    fn kept_of(&self, state: &[Value]) -> Vec<Value> {
        self.state.iter().map(|&(slot, ..)| state[slot]).collect()
    }

    /// The arguments, with these values for what is kept. No round that is computed again reads the rest of the state.
    fn arguments(&self, first: &[Value], kept: &[Value]) -> Vec<Value> {
        let mut arguments = first.to_vec();
        self.state.iter().zip(kept).for_each(|(&(slot, ..), &value)| arguments[slot] = value);
        arguments
    }

    /// The rounds from the top checkpoint to the next, on the way to one that is `distance` ahead. With a full stack
    /// that is all of them.
    fn stride(&self, out: &mut Builder, top: Value, distance: Value) -> Value {
        let (depth, one) = (out.constant(self.depth), out.constant(1f32));
        let room = out.binary(Binary::Sub, depth, top);
        let [checkpoints, length] = [room, distance].map(|count| out.cast(count, Type::F32));
        let is_short = |out: &mut Builder, now: &[Value]| out.compare(Compare::Lt, now[1], length);
        let found = repeat_while(out, &[one, checkpoints], is_short, |out, now| {
            let sweeps = out.binary(Binary::Add, now[0], one);
            let share = share(out, sweeps, checkpoints);
            vec![sweeps, out.binary(Binary::Div, now[1], share)]
        });
        let share = share(out, found[0], checkpoints);
        let stride = out.binary(Binary::Mul, length, share);
        let stride = out.unary(Unary::Ceil, stride);
        let stride = out.cast(stride, Type::U64);
        let stride = with(out, Binary::Max, stride, 1);
        let stride = out.binary(Binary::Min, stride, distance);
        let last = out.constant(self.depth - 1);
        let has_room = out.compare(Compare::Lt, top, last);
        out.select(has_room, stride, distance)
    }
}

/// `C(c + t - 1, t - 1) / C(c + t, t)`.
fn share(out: &mut Builder, sweeps: Value, checkpoints: Value) -> Value {
    let both = out.binary(Binary::Add, sweeps, checkpoints);
    out.binary(Binary::Div, sweeps, both)
}

impl DerivativeWriter<'_> {
    /// As `each_round_backwards`, for a loop whose rounds may have been `counted`. The `kept` parts of its state and
    /// its `arrays` are all that a round needs of those before it.
    pub fn back_from_checkpoints(
        &mut self,
        out: &mut Builder,
        (id, counted): (PartId, Option<Value>),
        arguments: &[Value],
        (kept, arrays): (&[usize], &[MemoryId]),
        carried: &[Value],
        back: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (parts, body) = (self.parts, self.parts.callees(id)[0]);
        let known =
            counted.and_then(|rounds| out.function().constant(rounds)).map_or(u64::MAX, |it| it.bits());
        let (stack, bottom) =
            (CheckpointStack::new(self, &parts[id].params, kept, arrays, known), out.constant(0u64));
        stack.save(self, out, bottom, bottom, &stack.kept_of(arguments));
        let rounds = counted.unwrap_or_else(|| self.run_loop(out, id, arguments).0);
        let last = with(out, Binary::Sub, rounds, 1);
        let mut first = repeat(out, rounds, &[&[bottom], carried].concat(), |out, done, carried| {
            let (wanted, top) = (out.binary(Binary::Sub, last, done), carried[0]);
            let (round, kept) = stack.restore(self, out, top);
            let is_before = |out: &mut Builder, now: &[Value]| out.compare(Compare::Lt, now[1], wanted);
            let reached = repeat_while(out, &[&[top, round], &kept[..]].concat(), is_before, |out, now| {
                let distance = out.binary(Binary::Sub, wanted, now[1]);
                let stride = stack.stride(out, now[0], distance);
                let kept = repeat(out, stride, &now[2..], |out, _, kept| {
                    stack.kept_of(&self.run(out, body, &stack.arguments(arguments, kept)))
                });
                let (above, round) =
                    (with(out, Binary::Add, now[0], 1), out.binary(Binary::Add, now[1], stride));
                let is_on_the_way = out.compare(Compare::Lt, round, wanted);
                when(out, is_on_the_way, |out| {
                    stack.save(self, out, above, round, &kept);
                    Vec::new()
                });
                [vec![out.select(is_on_the_way, above, now[0]), round], kept].concat()
            });
            let carried = back(out, &stack.arguments(arguments, &reached[2..]), &carried[1..]);
            let (is_spent, below) = (out.compare(Compare::Eq, round, wanted), with(out, Binary::Sub, top, 1));
            [vec![out.select(is_spent, below, reached[0])], carried].concat()
        });
        first.split_off(1)
    }
}
