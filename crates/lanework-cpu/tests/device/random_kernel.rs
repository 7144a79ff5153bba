//! Random kernels without races: every kind of arithmetic, region, call, access, check and cooperation.

use fastrand::Rng;
use lanework_cpu::Run;
use lanework_ir::Type::{Bool, F32, F64, U8, U16, U32, U64};
use lanework_ir::{
    Atomic, Axis, Binary, Builder, Check, CheckId, CheckKind, Compare, Constant, Function, FunctionId,
    Memory, MemoryId, Module, Op, Shuffle, SiteId, Space, Special, Type, Value, Vote,
};

use crate::arithmetic::{awkward, instructions};
use crate::element;

/// The elements of each input, and the columns of each output.
const INPUTS: u64 = 700;
const COLUMNS: u32 = 4;
const LOCALS: u32 = 5;
const ROW_BYTES: u32 = 56;
const COUNTERS: u32 = 3;

const BLOCKS: [[u32; 3]; 8] =
    [[64, 1, 1], [96, 1, 1], [37, 1, 1], [3, 1, 1], [32, 2, 1], [8, 4, 2], [5, 3, 2], [16, 3, 1]];

/// The memories, in this order: an input and an output for each size of element, and then the rest.
const SIZES: [u32; 4] = [1, 2, 4, 8];
const INPUT_ROWS: MemoryId = MemoryId::new(8);
const OUTPUT_ROWS: MemoryId = MemoryId::new(9);
const TOTALS: MemoryId = MemoryId::new(10);
const SHARED: MemoryId = MemoryId::new(11);
const LOCAL: MemoryId = MemoryId::new(12);

/// The fields of a local element, with their offsets.
const LOCAL_FIELDS: [(Type, u32); 4] = [(U64, 0), (F32, 8), (U16, 12), (U8, 15)];

struct Generator<'a> {
    code: Builder,
    random: &'a mut Rng,
    callees: &'a [Function],
    visible: Vec<Value>,
    /// The open regions, each with the types that it carries, and its next count if it is a loop.
    open: Vec<(Value, Vec<Type>, Option<Value>)>,
    results: Vec<Type>,
    /// The number of the thread in its block, and in the grid.
    thread: Value,
    index: Value,
    threads: u32,
    uses_warps: bool,
    may_fault: bool,
}

impl Generator<'_> {
    fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn ty(&mut self) -> Type {
        if self.random.bool() { self.any(&Type::ALL) } else { self.any(&[U32, U64, F32, F64]) }
    }

    fn types(&mut self) -> Vec<Type> {
        (0..self.random.usize(..5)).map(|_| self.ty()).collect()
    }

    fn with(&mut self, operator: Binary, a: Value, b: u64) -> Value {
        let b = self.code.constant(Constant::from_bits(self.code.function().ty(a), b));
        self.code.binary(operator, a, b)
    }

    fn pick(&mut self, ty: Type) -> Value {
        let fitting: Vec<_> =
            self.visible.iter().copied().filter(|&it| self.code.function().ty(it) == ty).collect();
        match self.random.u8(..8) {
            0 => self.code.constant(awkward(ty, self.random)),
            1 if ty == Bool => {
                let (ty, bound) = (self.any(&[U32, U64, Type::I32]), self.random.u64(..100));
                let (a, b) = (self.pick(ty), self.code.constant(Constant::from_bits(ty, bound)));
                let (operator, [a, b]) = (self.any(Compare::ALL), self.any(&[[a, b], [b, a]]));
                self.code.compare(operator, a, b)
            }
            _ if fitting.is_empty() && ty == Bool => self.code.constant(true),
            _ if fitting.is_empty() => self.code.cast(self.index, ty),
            2..5 => self.any(&fitting[fitting.len().saturating_sub(3)..]),
            _ => self.any(&fitting),
        }
    }

    fn pick_all(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.pick(ty)).collect()
    }

    /// The bits of a NaN, and the sign of the lesser of two zeros, are open. So no value that is kept has those.
    fn keep(&mut self, op: Op, ty: Type) {
        let mut value = self.code.push(op, Some(ty));
        if ty.is_float() {
            let [zero, other] = [0.0, 1.5].map(|number| self.code.constant(Constant::float(ty, number)));
            if let Op::Binary(Binary::Min | Binary::Max, ..) = op {
                value = self.code.binary(Binary::Add, value, zero);
            }
            let is_number = self.code.compare(Compare::Eq, value, value);
            value = self.code.select(is_number, value, other);
        }
        self.visible.push(value);
    }

    fn arithmetic(&mut self) {
        let ty = self.ty();
        let operands = [ty, ty, ty, U32, Bool].map(|ty| self.pick(ty));
        let (op, ty) = self.any(&instructions(ty, operands, [operands[0], operands[2]]));
        let is_open = matches!(op, Op::Math(..))
            || ty.is_integer() && matches!(op, Op::Binary(Binary::Div | Binary::Rem, ..));
        if !is_open {
            self.keep(op, ty);
        }
        // Indices are made like this.
        let ty = self.any(&[U32, U64, Type::I32]);
        let (a, number) = (self.pick(ty), self.any(&[1, 2, 3, 5, 31, 32, 63]));
        let value = match self.any(&[
            Binary::Add,
            Binary::Sub,
            Binary::Mul,
            Binary::And,
            Binary::Div,
            Binary::Rem,
            Binary::Shr,
            Binary::Shl,
        ]) {
            shift @ (Binary::Shl | Binary::Shr) => {
                let count = self.code.constant(number as u32);
                self.code.binary(shift, a, count)
            }
            operator => self.with(operator, a, number),
        };
        let other = self.any(&[U32, U64]);
        self.visible.extend([value, self.code.cast(value, other)]);
    }

    /// Some index below `length`, or one that a check keeps below it.
    fn index_below(&mut self, length: u64, memory: MemoryId) -> Value {
        let ty = self.any(&[U32, U64]);
        let value = self.pick(ty);
        match self.random.u8(..5) {
            0 if self.may_fault => {
                let (wide, length) =
                    (self.code.cast(value, U64), self.code.push(Op::Length(memory), Some(U64)));
                let ok = self.code.compare(Compare::Lt, wide, length);
                self.code.push(
                    Op::Check { ok, check: CheckId::new(0), details: [wide, length], point: None },
                    None,
                );
                value
            }
            1 => self.with(Binary::Min, value, length - 1),
            2 | 3 if length == INPUTS => {
                let (factor, own) = (self.any(&[1, 1, 2, 3]), self.code.cast(self.index, ty));
                let start = self.with(Binary::Mul, own, factor);
                self.with(Binary::Add, start, length - 1 - factor * u64::from(self.threads - 1))
            }
            _ => self.with(Binary::Rem, value, length),
        }
    }

    fn access(&mut self) {
        let (ty, index_type) = (self.ty(), self.any(&[U32, U64]));
        let (size, own) = (ty.size(), self.code.cast(self.index, index_type));
        let [input, output] = [0, 4].map(|first| MemoryId::new(first + size.ilog2() as usize));
        let field = |random: &mut Rng| size * random.u32(..ROW_BYTES / size);
        let at = match self.random.u8(..9) {
            0 | 1 => element(input, self.index_below(INPUTS, input), size, 0),
            2 => {
                let row = self.index_below(INPUTS, INPUT_ROWS);
                let offsets = [(); 3].map(|()| field(self.random));
                return offsets
                    .into_iter()
                    .for_each(|offset| self.keep(Op::Load(element(INPUT_ROWS, row, ROW_BYTES, offset)), ty));
            }
            3 => {
                // A run of fields, as offsets or as part of the index.
                let (first, is_flat) = (field(self.random), self.random.bool());
                for offset in (first..ROW_BYTES).step_by(size as usize).take(self.random.usize(1..7)) {
                    let start = self.with(Binary::Mul, own, (ROW_BYTES / size).into());
                    let flat =
                        element(OUTPUT_ROWS, self.with(Binary::Add, start, (offset / size).into()), size, 0);
                    let value = self.pick(ty);
                    self.code.store(
                        if is_flat { flat } else { element(OUTPUT_ROWS, own, ROW_BYTES, offset) },
                        value,
                    );
                }
                return;
            }
            4 => element(OUTPUT_ROWS, own, ROW_BYTES, field(self.random)),
            5 | 6 => {
                let column = if self.random.bool() {
                    self.pick(index_type)
                } else {
                    self.code.constant(Constant::from_bits(index_type, self.random.u64(..)))
                };
                let column = self.with(Binary::Rem, column, COLUMNS.into());
                let start = self.with(Binary::Mul, column, self.threads.into());
                element(output, self.code.binary(Binary::Add, start, own), size, 0)
            }
            7 => {
                let ((ty, offset), index) = (self.any(&LOCAL_FIELDS), self.index_below(LOCALS.into(), LOCAL));
                let (at, value) = (element(LOCAL, index, 16, offset), self.pick(ty));
                return if self.random.bool() {
                    self.code.store(at, value)
                } else {
                    self.keep(Op::Load(at), ty)
                };
            }
            _ => return self.atomic(own),
        };
        if at.memory == input || self.random.u8(..3) == 0 {
            return self.keep(Op::Load(at), ty);
        }
        let value = self.pick(ty);
        self.code.store(at, value);
    }

    fn atomic(&mut self, own: Value) {
        let ty = self.any(&[U32, U64, Type::I32, Type::I64]);
        let (operand, kind) = (self.pick(ty), self.random.usize(..Atomic::ALL.len()));
        let (operator, in_row) = (Atomic::ALL[kind], element(OUTPUT_ROWS, own, ROW_BYTES, 8));
        if operator != Atomic::Swap && self.random.bool() {
            // Each counter takes one operator and one type, so the order cannot be seen.
            let counter = self.pick(U32);
            let counter = self.with(Binary::Rem, counter, COUNTERS.into());
            let offset = 32 * kind as u32 + 16 * u32::from(ty.is_signed()) + 8 * (ty.size() / 8);
            self.code.push(Op::Atomic(operator, element(TOTALS, counter, 256, offset), operand), Some(ty));
        } else if self.random.u8(..3) == 0 {
            let expected = if self.random.bool() { self.code.load(in_row, ty) } else { self.pick(ty) };
            self.keep(Op::CompareExchange(in_row, expected, operand), ty);
        } else {
            self.keep(Op::Atomic(operator, in_row, operand), ty);
        }
    }

    fn collective(&mut self) {
        let (ty, kind) = (self.ty(), self.any(Shuffle::ALL));
        let (value, lane, flag) = (self.pick(ty), self.pick(U32), self.pick(Bool));
        self.keep(Op::Shuffle(kind, value, lane), ty);
        let vote = self.any(Vote::ALL);
        self.keep(Op::Vote(vote, flag), if vote == Vote::Ballot { U64 } else { Bool });
    }

    fn statements(&mut self, count: usize) {
        for _ in 0..count {
            self.arithmetic();
            match self.random.u8(..if self.open.len() < 3 { 11 } else { 7 }) {
                0 if !self.callees.is_empty() => {
                    let id = self.random.usize(..self.callees.len());
                    let Function { params, results, .. } = &self.callees[id];
                    let arguments = [vec![self.thread, self.index], self.pick_all(&params[2..])].concat();
                    self.visible.extend(self.code.call(FunctionId::new(id), &arguments, results));
                }
                1 if self.uses_warps => self.collective(),
                0..7 => self.access(),
                kind => self.region(kind),
            }
        }
    }

    fn region(&mut self, kind: u8) {
        let (types, outside) = (self.types(), self.visible.len());
        if kind == 7 {
            let (limit, zero) = (self.pick(U32), self.code.constant(0u32));
            let (rounds, first) =
                (self.with(Binary::And, limit, 3), [self.pick_all(&types), vec![zero]].concat());
            let (region, current) = self.code.begin_loop(&first);
            let is_done = self.code.compare(Compare::Lt, rounds, current[types.len()]);
            self.code.jump_if(is_done, |code| code.break_to(region, &current[..types.len()]));
            let next = self.with(Binary::Add, current[types.len()], 1);
            self.visible.extend(current);
            self.open.push((region, types.clone(), Some(next)));
        } else if kind == 8 {
            self.open.push((self.code.begin_block(), types.clone(), None));
        } else {
            let condition = self.pick(Bool);
            self.open.push((self.code.begin_if(condition), types.clone(), None));
            self.arm();
            self.visible.truncate(outside);
            self.code.begin_else();
        }
        self.arm();
        self.visible.truncate(outside);
        self.open.pop();
        self.visible.extend(self.code.end(&types));
    }

    fn arm(&mut self) {
        let (count, innermost) = (self.random.usize(..4), self.open.len() - 1);
        self.statements(count);
        let depth = if self.random.u8(..3) > 0 { innermost } else { self.random.usize(..=innermost) };
        let (region, types, count) = self.open[depth].clone();
        let values = self.pick_all(&types);
        match count {
            _ if self.random.u8(..24) == 0 => {
                let results = self.pick_all(&self.results.clone());
                self.code.push_listed(&results, Op::Return);
            }
            Some(count) if self.random.u8(..5) > 0 => {
                self.code.continue_to(region, &[values, vec![count]].concat())
            }
            _ => self.code.break_to(region, &values),
        }
    }

    /// Passes a value to another thread of the block.
    fn exchange(&mut self, block_threads: u32) {
        let (value, other) = (self.pick(U64), self.pick(U32));
        self.code.store(element(SHARED, self.thread, 8, 0), value);
        self.code.push(Op::Barrier, None);
        let other = self.with(Binary::Rem, other, block_threads.into());
        self.keep(Op::Load(element(SHARED, other, 8, 0)), U64);
        self.code.push(Op::Barrier, None);
    }

    /// Mixes every visible value into one.
    fn digest(&mut self) -> Value {
        let mut digest = self.code.cast(self.index, U64);
        for value in self.visible.clone() {
            let ty = self.code.function().ty(value);
            let bits =
                if ty.is_float() { self.code.push(Op::Bitcast(value), Some(ty.unsigned())) } else { value };
            let (bits, earlier) = (self.code.cast(bits, U64), self.with(Binary::Mul, digest, 33));
            digest = self.code.binary(Binary::Xor, earlier, bits);
        }
        digest
    }
}

fn memories(module: &mut Module, threads: u32, random: &mut Rng) -> Vec<Vec<u8>> {
    let (inputs, outputs) = (INPUTS as u32, threads * COLUMNS);
    let buffers = (SIZES.map(|size| (size, inputs, false)).into_iter())
        .chain(SIZES.map(|size| (size, outputs, true)))
        .chain([(ROW_BYTES, inputs, false), (ROW_BYTES, threads, true), (256, COUNTERS, true)]);
    let add = |(element_size, length, writable): (u32, u32, bool)| {
        let (space, align) = (Space::Buffer { writable }, element_size.min(8));
        let memory = module.add_memory(Memory { name: "buffer".into(), space, element_size, align });
        module.arguments.push(memory);
        let word = |_| {
            let ty = [F32, F64, U8, U32, U64][random.usize(..5)];
            awkward(ty, random).bits() * if ty.size() == 4 { 0x1_0000_0001 } else { 1 }
        };
        let mut bytes = crate::bytes((0..(element_size * length).div_ceil(8)).map(word));
        bytes.truncate((element_size * length) as usize);
        bytes
    };
    let arguments = buffers.map(add).collect();
    for (space, element_size) in [(Space::Shared { length: 96 }, 8), (Space::Local { length: LOCALS }, 16)] {
        module.add_memory(Memory { name: "variable".into(), space, element_size, align: 8 });
    }
    arguments
}

/// A kernel, how to launch it, and its arguments.
pub fn random_kernel(seed: u64) -> (Module, Run, Vec<Vec<u8>>) {
    let (random, mut module) = (&mut Rng::with_seed(seed), Module::default());
    let run = Run::new([[2, 1, 1], [1, 2, 1]][random.usize(..2)], BLOCKS[random.usize(..BLOCKS.len())]);
    let block_threads: u32 = run.block.iter().product();
    let arguments = memories(&mut module, 2 * block_threads, random);
    module.add_check(Check { kind: CheckKind::Index { name: "buffer".into() }, site: SiteId::UNKNOWN });
    let [uses_warps, has_barriers, may_fault] = [5, 4, 4].map(|odds| random.u8(..odds) == 0);
    let (callees, length) = (random.usize(..3), [2, 6, 20][random.usize(..3)]);
    for number in 0..=callees {
        let is_entry = number == callees;
        let params = if is_entry { &[][..] } else { &[U32, U32, F64, Bool, F32] };
        let mut kernel = Generator {
            code: Builder::new("random", params),
            random,
            callees: &module.functions,
            visible: (0..params.len()).map(Value::new).collect(),
            open: Vec::new(),
            results: if is_entry { Vec::new() } else { vec![U64, F32, Bool] },
            thread: Value::new(0),
            index: Value::new(1),
            threads: 2 * block_threads,
            uses_warps,
            // The order of faults in different functions is open.
            may_fault: may_fault && is_entry,
        };
        if is_entry {
            start(&mut kernel, &run);
        }
        for _ in 0..3 {
            if is_entry && has_barriers {
                kernel.exchange(block_threads);
            }
            let count = kernel.random.usize(..if is_entry { length } else { 5 });
            kernel.statements(count);
        }
        let mut results = kernel.pick_all(&kernel.results.clone());
        let digest = kernel.digest();
        match results.first_mut() {
            Some(first) => *first = digest,
            None => kernel.code.store(element(OUTPUT_ROWS, kernel.index, ROW_BYTES, 0), digest),
        }
        let function = kernel.code.finish(&results);
        module.add_function(function);
    }
    (module, run, arguments)
}

/// Numbers the thread, and fills its local memory.
fn start(kernel: &mut Generator, run: &Run) {
    let [x, y, z] = [Axis::X, Axis::Y, Axis::Z].map(|axis| kernel.code.special(Special::ThreadIndex(axis)));
    let [across, down] = [Axis::X, Axis::Y].map(|axis| kernel.code.special(Special::BlockIndex(axis)));
    let mut scale_and_add = |a, scale: u32, b| {
        let scaled = kernel.with(Binary::Mul, a, scale.into());
        kernel.code.binary(Binary::Add, scaled, b)
    };
    let (row, block) = (scale_and_add(z, run.block[1], y), scale_and_add(down, 1, across));
    let thread = scale_and_add(row, run.block[0], x);
    (kernel.thread, kernel.index) = (thread, scale_and_add(block, run.block.iter().product(), thread));
    let (wide, extent) = (kernel.code.cast(kernel.index, U64), kernel.code.special(Special::Extent(Axis::X)));
    kernel.visible.extend([y, block, extent, x, kernel.index, wide]);
    for (number, (ty, offset)) in (0..LOCALS).flat_map(|number| LOCAL_FIELDS.map(|field| (number, field))) {
        let (number, value) = (kernel.code.constant(number), kernel.pick(ty));
        kernel.code.store(element(LOCAL, number, 16, offset), value);
    }
}
