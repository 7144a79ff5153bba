//! Random programs on arrays that are indexed at run time do the same in registers and in memory.

use fastrand::Rng;
use lanework_cpu::Run;
use lanework_ir::{Address, Binary, Builder, Compare, ElementAccess, MemoryId, Module, Space, Type, Value};

/// Each array is so many rows of so many `u32`s, so that it can be indexed by rows, by columns or by both.
const ROWS: usize = 6;
const COLUMNS: usize = 4;
const LENGTH: usize = ROWS * COLUMNS;

struct Writer {
    rng: Rng,
    module: Module,
    out: Builder,
    /// A hash of all that has been read, and then two arrays.
    state: Vec<Value>,
    loops: Vec<Value>,
}

impl Writer {
    fn mix(&mut self, value: Value) -> Value {
        let prime = self.out.constant(0x0100_0193_u32);
        let mixed = self.out.binary(Binary::Xor, self.state[0], value);
        let turned = self.out.unary(lanework_ir::Unary::ReverseBits, mixed);
        self.state[0] = self.out.binary(Binary::Mul, turned, prime);
        self.state[0]
    }

    fn below(&mut self, limit: usize) -> Value {
        let [salt, limit] = [self.rng.u32(..), limit as u32].map(|number| self.out.constant(number));
        let hash = self.mix(salt);
        self.out.binary(Binary::Rem, hash, limit)
    }

    fn access(&mut self) {
        let (array, writes) = (1 + LENGTH * self.rng.usize(..2), self.rng.bool());
        let (first, step, count, width) = match self.rng.u32(..4) {
            0 => (0, COLUMNS, ROWS, COLUMNS),
            1 => (self.rng.usize(..COLUMNS), COLUMNS, ROWS, 1),
            2 => (self.rng.usize(..ROWS) * COLUMNS, 1, COLUMNS, 1),
            _ => (0, 1, LENGTH, 1),
        };
        let form =
            ElementAccess { writes, element: vec![Type::U32; width], indices: (0..count as u64).collect() };
        let (callee, reach) = (self.module.add_function(form.function()), count - self.rng.usize(..2));
        let index = self.below(reach);
        let mut arguments =
            vec![self.out.cast(index, Type::U64), self.out.constant(first), self.out.constant(step)];
        arguments.extend((0..width * usize::from(writes)).map(|_| self.below(1000)));
        let slots = || (0..count * width).map(|at| array + first + at / width * step + at % width);
        arguments.extend(slots().map(|slot| self.state[slot]));
        for (slot, result) in slots().zip(self.out.call(callee, &arguments, &self.module[callee].results)) {
            if writes { self.state[slot] = result } else { _ = self.mix(result) }
        }
    }

    fn condition(&mut self, one_in: usize) -> Value {
        let (number, zero) = (self.below(one_in), self.out.constant(0u32));
        self.out.compare(Compare::Eq, number, zero)
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..6) {
            let [a, b] = [(); 2].map(|()| self.rng.usize(1..self.state.len()));
            match self.rng.u32(..if depth < 3 { 24 } else { 17 }) {
                0..=9 => self.access(),
                10 | 11 => _ = self.mix(self.state[a]),
                12 => self.state[a] = self.below(1000),
                13 => self.state.swap(a, b),
                14 if self.rng.bool() => self.state.copy_within(1..=LENGTH, 1 + LENGTH),
                14 => self.state[1..].rotate_left(LENGTH),
                15 | 16 => {
                    let (Some(region), leaves) = (self.rng.choice(&self.loops).copied(), self.condition(4))
                    else {
                        continue;
                    };
                    self.out.jump_if(leaves, |out| out.break_to(region, &self.state));
                }
                17..=19 => self.branch(depth + 1),
                _ => self.repeat(depth + 1),
            }
        }
    }

    fn branch(&mut self, depth: u32) {
        let condition = self.condition(2);
        let (region, before) = (self.out.begin_if(condition), self.state.clone());
        self.statements(depth);
        self.out.break_to(region, &self.state);
        self.out.begin_else();
        self.state = before;
        self.statements(depth);
        self.out.break_to(region, &self.state);
        self.state = self.out.end(&vec![Type::U32; self.state.len()]);
    }

    /// It may carry only the hash, and then forgets what a round did to the arrays.
    fn repeat(&mut self, depth: u32) {
        let [zero, one, rounds] = [0u32, 1, 3].map(|number| self.out.constant(number));
        let carried = if self.rng.u32(..4) == 0 { 1 } else { self.state.len() };
        let (region, current) = self.out.begin_loop(&[&[zero], &self.state[..carried]].concat());
        self.state[..carried].copy_from_slice(&current[1..]);
        let is_done = self.out.compare(Compare::Le, rounds, current[0]);
        self.out.jump_if(is_done, |out| out.break_to(region, &self.state));
        self.loops.push(region);
        self.statements(depth);
        self.loops.pop();
        let next = self.out.binary(Binary::Add, current[0], one);
        self.out.continue_to(region, &[&[next], &self.state[..carried]].concat());
        self.state = self.out.end(&vec![Type::U32; self.state.len()]);
    }
}

fn program(seed: u64) -> Module {
    let mut out = Builder::new("arrays", &[]);
    let index = out.constant(0u32);
    let word = |memory| Address { memory: MemoryId::new(memory), index, stride: 4, offset: 0 };
    let state = vec![out.load(word(0), Type::U32)];
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        module: crate::parse("function fn0 \"f\" () -> () {\nreturn ()\n}"),
        out,
        state,
        loops: Vec::new(),
    };
    for _ in 0..2 * LENGTH {
        let initial = [index, writer.below(1000), writer.below(1000)][seed as usize % 3];
        writer.state.push(initial);
    }
    writer.repeat(1);
    writer.statements(0);
    (1..writer.state.len()).step_by(5).for_each(|slot| _ = writer.mix(writer.state[slot]));
    let Writer { mut module, mut out, state, .. } = writer;
    out.store(word(2), state[0]);
    module.add_function(out.finish(&[]));
    module
}

#[test]
fn placing_arrays_keeps_results() {
    let mut in_memory = 0;
    for seed in 0..150 {
        let before = program(seed);
        let mut after = before.clone();
        lanework_opt::place_arrays(&mut after);
        lanework_ir::verify(&after).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(after.entry().callees().count(), 0);
        in_memory += after.memories.iter().any(|memory| matches!(memory.space, Space::Local { .. })) as u32;
        let hashes = |module: &Module| {
            [1u32, 77].map(|first| {
                let mut arguments = [first.to_le_bytes().into(), Vec::new(), vec![0; 4]];
                Run::threads(1).launch(module, &mut arguments).unwrap();
                arguments
            })
        };
        assert_eq!(hashes(&after), hashes(&before), "seed {seed}");
    }
    assert!((20..140).contains(&in_memory), "{in_memory} use memory: one outcome is hardly tested");
}
