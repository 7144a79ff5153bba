//! Loads and stores in every space.

use fastrand::Rng;
use lanework_ir::{Binary, Constant, Op, Space, Type, Value};

use crate::case::{Case, Draft, at, bytes_of};

const BYTES: usize = 128;

/// An index of the value `target`, computed at run time from `zero`, in one of the forms that fold into
/// addresses. Some wrap on the way.
fn disguise(draft: &mut Draft, random: &mut Rng, zero: Value, target: u64) -> Value {
    let zero = draft.cast(zero, if random.bool() { Type::U32 } else { Type::U64 });
    match random.u8(..4) {
        0 => {
            let below = draft.with(zero, Binary::Xor, !0);
            draft.with(below, Binary::Add, target + 1)
        }
        1 => {
            let above = draft.with(zero, Binary::Xor, 5 + target);
            draft.with(above, Binary::Sub, 5)
        }
        _ => {
            let aligned = draft.with(zero, Binary::Mul, 16);
            draft.with(aligned, Binary::Add, target)
        }
    }
}

/// One thread makes overlapping runs of accesses, which merging into vectors must not reorder.
fn random_case(seed: u64, space: Space) -> Case {
    let (mut random, mut draft) = (Rng::with_seed(seed), Draft::new("accesses"));
    let memory = match space {
        Space::Buffer { .. } => draft.buffer(true, [0; BYTES / 8]),
        _ => draft.memory(space, 8),
    };
    let (zero, mut model) = (draft.thread, [0u8; BYTES]);
    let nothing = draft.constant(0u64);
    (0..BYTES as u32).step_by(8).for_each(|offset| draft.store(at(memory, zero, 0, offset), nothing));
    let (mut loads, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..60 {
        let ty = random.choice([Type::I8, Type::U16, Type::I32, Type::F32, Type::U64, Type::F64]).unwrap();
        let (size, first) = (ty.size() as usize, random.usize(..4));
        let index = disguise(&mut draft, &mut random, zero, first as u64);
        let (mut order, stores) = ([0, 1, 2, 3, random.usize(..4), random.usize(..4)], random.bool());
        random.shuffle(&mut order);
        for slot in order {
            let address = at(memory, index, ty.size(), ty.size() * slot as u32);
            let bytes = &mut model[(first + slot) * size..][..size];
            if stores == (random.u8(..8) > 0) {
                let constant = Constant::from_bits(ty, random.u64(..));
                bytes.copy_from_slice(&constant.bits().to_le_bytes()[..size]);
                let value = draft.constant(constant);
                draft.store(address, value);
            } else {
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                expected.push(if ty.is_float() {
                    bits
                } else {
                    Constant::from_bits(ty, bits).integer() as u64
                });
                loads.push(draft.load(address, ty));
            }
        }
    }
    draft.expect(1, &loads, move |_| expected.clone())
}

pub fn random_accesses() -> Vec<Case> {
    let length = BYTES as u32 / 8;
    let spaces = [Space::Buffer { writable: true }, Space::Shared { length }, Space::Local { length }];
    (0..6).map(|seed| random_case(seed, spaces[seed as usize % 3].clone())).collect()
}

pub fn arguments_and_tables() -> Vec<Case> {
    let case = |array_words: u64| {
        let mut draft = Draft::new("arguments");
        let (thread, zero) = (draft.thread, draft.constant(0u32));
        let mut by_value = |bytes: Vec<u8>, align| {
            let memory = draft.argument(Space::Argument, bytes.len() as u32, bytes);
            draft.module.memories[memory.index()].align = align;
            memory
        };
        let [first, pair, _, last, line, array] = [
            by_value(vec![0xff], 1),
            by_value(bytes_of([2, 3]), 16),
            by_value(Vec::new(), 8),
            by_value(vec![1], 1),
            by_value(bytes_of(10..18), 64),
            by_value(bytes_of(100..100 + array_words), 8),
        ];
        let table = draft.memory(Space::Table([5, 0, 6, 0, 7, 0].into()), 2);
        let values = [
            draft.load(at(first, zero, 0, 0), Type::I8),
            draft.load(at(pair, zero, 0, 8), Type::U64),
            draft.load(at(last, zero, 0, 0), Type::Bool),
            draft.load(at(line, zero, 0, 56), Type::U64),
            draft.load(at(array, thread, 8, 0), Type::U64),
            draft.load(at(table, thread, 2, 0), Type::U16),
            draft.push(Op::Length(table), Some(Type::U64)),
        ];
        draft.expect(3, &values, |thread| vec![!0, 3, 1, 17, 100 + thread, 5 + thread, 3])
    };
    vec![case(3), case(1000)]
}

/// Fixed memories beside a dynamic one, below the limit on static memory and above it.
pub fn large_shared_memory() -> Vec<Case> {
    let case = |length: u32| {
        let mut draft = Draft::new("shared");
        let spaces = [
            (Space::Shared { length: 33 }, 33),
            (Space::Shared { length }, length),
            (Space::DynamicShared, 40),
        ];
        let tails = spaces.map(|(space, length)| (draft.memory(space, 4), 4 * (length - 32)));
        let (thread, neighbour) = (draft.thread, draft.with(draft.thread, Binary::Xor, 1));
        for (step, (memory, tail)) in (1..).zip(tails) {
            let value = draft.with(thread, Binary::Add, 100 * step);
            draft.store(at(memory, thread, 4, tail), value);
        }
        draft.push(Op::Barrier, None);
        let [a, b, c] = tails.map(|(memory, tail)| draft.load(at(memory, neighbour, 4, tail), Type::U32));
        let dynamic = draft.push(Op::Length(tails[2].0), Some(Type::U64));
        let expected = |thread| vec![100 + (thread ^ 1), 200 + (thread ^ 1), 300 + (thread ^ 1), 40];
        let mut case = draft.expect(32, &[a, b, c, dynamic], expected);
        case.shared_bytes = 162;
        case
    };
    vec![case(100), case(15_000)]
}
