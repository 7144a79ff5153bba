//! Seeded random kernels, rich in what the passes look for: counted loops, checked indices, jumps and calls.

use fastrand::Rng;
use lanework_ir::{
    Address, Axis, Binary, Builder, Check, CheckKind, Compare, Constant, Function, FunctionId, Memory,
    MemoryId, Module, Op, Site, SiteId, Space, Special, Type, Unary, Value,
};

const INPUT: MemoryId = MemoryId::new(0);
const OUTPUT: MemoryId = MemoryId::new(1);
const DIGEST: MemoryId = MemoryId::new(2);
/// In a program of a launch.
const SETTINGS: MemoryId = MemoryId::new(3);
/// Words at the start of the input that are read without a check.
const SEEDS: usize = 8;
const INTEGERS: [Type; 9] = {
    use Type::*;
    [U64, U64, U64, U64, U32, U32, I32, I64, U8]
};

pub fn program(seed: u64) -> Module {
    program_with(seed, false)
}

/// One for several threads, whose integers start from their indices, the lengths and an argument passed by value.
pub fn program_of_launch(seed: u64) -> Module {
    program_with(seed, true)
}

/// For [`program_of_launch`].
pub fn launch_arguments(rng: &mut Rng, threads: usize) -> Vec<Vec<u8>> {
    let [input, output, _] = arguments(rng);
    vec![input, output, vec![0; 8 * threads], (0..4).flat_map(|_| bits(rng).to_le_bytes()).collect()]
}

fn program_with(seed: u64, of_launch: bool) -> Module {
    let mut module = Module { fuse: false, ..Module::default() };
    for (name, writable) in [("input", false), ("output", true), ("digest", true)] {
        let memory =
            Memory { name: name.into(), space: Space::Buffer { writable }, element_size: 8, align: 8 };
        let id = module.add_memory(memory);
        module.arguments.push(id);
    }
    if of_launch {
        let id = module.add_memory(Memory {
            name: "settings".into(),
            space: Space::Argument,
            element_size: 32,
            align: 8,
        });
        module.arguments.push(id);
        module.add_site(Site { unroll: Some(3), ..Site::default() });
    }
    let mut rng = Rng::with_seed(seed);
    for remaining in (0..rng.usize(1..4)).rev() {
        let function = Writer::function(&mut rng, &mut module, remaining == 0);
        module.add_function(function);
    }
    module
}

pub fn arguments(rng: &mut Rng) -> [Vec<u8>; 3] {
    let (input, output) = (rng.usize(SEEDS..90), rng.usize(0..90));
    let mut words = |count| (0..count).flat_map(|_| bits(rng).to_le_bytes()).collect();
    [words(input), words(output), words(1)]
}

/// Mostly small, and now and then at the edge of a type.
fn bits(rng: &mut Rng) -> u64 {
    match rng.u32(..12) {
        0 => (1u64 << [7, 8, 31, 32, 63][rng.usize(..5)]).wrapping_add_signed(rng.i64(-3..3)),
        1 => rng.i64(-4..0) as u64,
        _ => rng.u64(..9),
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    module: &'a mut Module,
    out: Builder,
    /// The values in scope.
    pool: Vec<Value>,
    /// The regions that a jump may leave, with the types of their results.
    exits: Vec<(Value, Vec<Type>)>,
    results: Vec<Type>,
    depth: usize,
}

impl<'a> Writer<'a> {
    fn function(rng: &'a mut Rng, module: &'a mut Module, is_entry: bool) -> Function {
        let (params, results) = if is_entry { (vec![], vec![]) } else { (types(rng), types(rng)) };
        let out = Builder::new("random", &params);
        let pool = out.function().values().collect();
        let depth = if is_entry { 0 } else { 2 };
        let mut writer = Self { rng, module, out, pool, exits: Vec::new(), results: results.clone(), depth };
        if writer.is_of_launch() {
            writer.launch_facts();
        }
        for seed in 0..if writer.is_of_launch() { 0 } else { SEEDS } {
            let index = writer.out.constant(seed);
            let word = writer.out.load(word_at(INPUT, index), Type::U64);
            writer.pool.push(word);
        }
        writer.statements();
        let results = writer.values(&results);
        writer.out.finish(&results)
    }

    fn is_of_launch(&self) -> bool {
        self.module.arguments.contains(&SETTINGS)
    }

    fn thread(&mut self) -> Value {
        let [block, size, thread] =
            [Special::BlockIndex, Special::BlockSize, Special::ThreadIndex].map(|special| {
                let narrow = self.out.special(special(Axis::X));
                self.out.cast(narrow, Type::U64)
            });
        let first = self.out.binary(Binary::Mul, block, size);
        self.out.binary(Binary::Add, first, thread)
    }

    fn launch_facts(&mut self) {
        let index = self.out.constant(0u32);
        for (offset, ty) in [(0, Type::U64), (8, Type::I32), (16, Type::U32), (24, Type::U64)] {
            self.pool.push(self.out.load(Address { offset, ..word_at(SETTINGS, index) }, ty));
        }
        let facts = [
            self.out.push(Op::Length(INPUT), Some(Type::U64)),
            self.out.special(Special::Extent(Axis::X)),
            self.thread(),
        ];
        self.pool.extend(facts);
        self.rng.shuffle(&mut self.pool);
    }

    /// A short `for` loop as a front end writes it, which passes unroll. It may have a `continue`.
    fn plain_loop(&mut self) {
        let (ty, carried) = (self.pick(&[Type::U64, Type::U64, Type::U32]), types(self.rng));
        let [most, step] =
            [40, self.pick(&[1, 1, 2, 3])].map(|number| self.out.constant(Constant::from_bits(ty, number)));
        let (limit, is_clamped) = (self.value(ty), self.rng.bool());
        let limit = self.out.binary(Binary::Min, limit, most);
        let first = [vec![self.value(ty)], self.values(&carried)].concat();
        self.out.site = SiteId::new(usize::from(self.rng.u32(..4) == 0));
        let ((region, current), scope) = (self.out.begin_loop(&first), self.pool.len());
        self.out.site = SiteId::UNKNOWN;
        let done = self.out.compare(Compare::Le, limit, current[0]);
        self.leave_if(done, |writer| writer.out.break_to(region, &current[1..]));
        self.pool.extend(current.iter().rev());
        let go_on = |writer: &mut Self| {
            let left = writer.out.binary(Binary::Sub, limit, current[0]);
            let step = if is_clamped { writer.out.binary(Binary::Min, left, step) } else { step };
            let next =
                [vec![writer.out.binary(Binary::Add, current[0], step)], writer.values(&carried)].concat();
            writer.out.continue_to(region, &next);
        };
        self.accesses();
        if self.rng.u32(..4) == 0 {
            let skips = self.value(Type::Bool);
            self.leave_if(skips, go_on);
        }
        self.accesses();
        self.digest();
        if self.rng.bool() {
            self.arm(region, &carried, go_on)
        } else {
            go_on(self)
        }
        self.pool.truncate(scope);
        self.close(&carried);
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self, ty: Type) -> Value {
        let constant = if ty.is_float() {
            Constant::float(ty, self.pick(&[0.0, -0.0, 1.0, -1.0, 4.0, 0.1, f64::INFINITY, f64::NAN]))
        } else {
            Constant::from_bits(ty, bits(self.rng))
        };
        self.out.constant(constant)
    }

    fn recent(&mut self) -> Value {
        let reach = self.pick(&[2, 5, usize::MAX]).min(self.pool.len());
        self.pool[self.pool.len() - 1 - self.rng.usize(..reach)]
    }

    fn value(&mut self, ty: Type) -> Value {
        let recent = self.recent();
        match self.rng.u32(..5) {
            0 if ty != Type::Bool || self.rng.bool() => self.constant(ty),
            _ if self.out.function().ty(recent) == ty => recent,
            _ if ty == Type::Bool => {
                let (other, operator) = (self.value(self.out.function().ty(recent)), self.pick(Compare::ALL));
                let (a, b) = if self.rng.bool() { (recent, other) } else { (other, recent) };
                self.out.compare(operator, a, b)
            }
            _ => self.out.cast(recent, ty),
        }
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    fn statements(&mut self) {
        for _ in 0..self.rng.usize(..[24, 9, 6, 4][self.depth]) {
            match self.rng.u32(..if self.depth < 3 { 18 } else { 12 }) {
                0..=5 => self.arithmetic(),
                6..=8 => self.accesses(),
                9 => self.digest(),
                10 => self.call(),
                11 => {
                    let condition = self.value(Type::Bool);
                    self.leave_if(condition, Self::jump);
                }
                12..=14 => self.branch(),
                15 | 16 if self.is_of_launch() => self.plain_loop(),
                _ => self.counted_loop(),
            }
        }
    }

    fn arithmetic(&mut self) {
        use Binary::*;
        let ty = any_type(self.rng);
        let a = self.value(ty);
        let result = match self.rng.u32(..8) {
            0 if ty.is_float() => self.out.unary(Unary::Neg, a),
            0 => self.out.unary(if ty.is_signed() { Unary::Abs } else { Unary::Not }, a),
            1 => {
                let (condition, b) = (self.value(Type::Bool), self.value(ty));
                self.out.select(condition, a, b)
            }
            _ => {
                let operator = match ty {
                    Type::Bool => self.pick(&[And, Or, Xor]),
                    Type::F32 | Type::F64 => self.pick(&[Add, Sub, Mul, Div]),
                    _ => self.pick(&[
                        Add, Add, Add, Sub, Sub, Mul, Div, Rem, MulHigh, Min, Max, And, Or, Xor, Shl, Shr,
                    ]),
                };
                let mut b = self.value(if matches!(operator, Shl | Shr) { Type::U32 } else { ty });
                if matches!(operator, Div | Rem) && ty.is_integer() {
                    let one = self.out.constant(Constant::from_bits(ty, 1));
                    b = self.out.binary(Max, b, one);
                }
                self.out.binary(operator, a, b)
            }
        };
        self.pool.push(result);
    }

    /// A run of accesses whose indices do not depend on each other.
    fn accesses(&mut self) {
        let loaded: Vec<_> = (0..self.rng.usize(1..3)).filter_map(|_| self.access()).collect();
        self.pool.extend(loaded);
    }

    fn access(&mut self) -> Option<Value> {
        let mut index = self.value(Type::U64);
        for _ in 0..self.rng.usize(..3) {
            let operator =
                self.pick(&[Binary::Add, Binary::Add, Binary::Add, Binary::Mul, Binary::Sub, Binary::Min]);
            let other = self.value(Type::U64);
            index = self.out.binary(operator, index, other);
        }
        let memory = self.pick(&[INPUT, OUTPUT]);
        let length = self.out.push(Op::Length(memory), Some(Type::U64));
        let ok = self.out.compare(Compare::Lt, index, length);
        let kind = CheckKind::Index { name: self.module.checks.len().to_string() };
        let check = self.module.add_check(Check { kind, site: SiteId::UNKNOWN });
        self.out.push(Op::Check { ok, check, details: [index, length], point: None }, None);
        if memory == OUTPUT && self.rng.bool() && !self.is_of_launch() {
            let word = self.value(Type::U64);
            self.out.store(word_at(memory, index), word);
            return None;
        }
        Some(self.out.load(word_at(memory, index), Type::U64))
    }

    /// Folds a value into a hash in memory, so that it is observed.
    fn digest(&mut self) {
        let mut value = self.recent();
        let ty = self.out.function().ty(value);
        if ty.is_float() {
            let (is_number, nan) =
                (self.out.compare(Compare::Eq, value, value), Constant::float(ty, f64::NAN));
            let nan = self.out.constant(nan);
            let canonical = self.out.select(is_number, value, nan);
            value = self.out.bitcast(canonical, ty.unsigned());
        }
        let (word, zero, prime) =
            (self.out.cast(value, Type::U64), self.out.constant(0u32), self.out.constant(1_000_003u64));
        let own = if self.is_of_launch() { self.thread() } else { zero };
        let old = self.out.load(word_at(DIGEST, own), Type::U64);
        let scaled = self.out.binary(Binary::Mul, old, prime);
        let new = self.out.binary(Binary::Add, scaled, word);
        self.out.store(word_at(DIGEST, own), new);
    }

    fn call(&mut self) {
        if let Some(callee) = self.rng.choice(0..self.module.functions.len()).map(FunctionId::new) {
            let arguments = self.values(&self.module[callee].params.clone());
            self.pool.extend(self.out.call(callee, &arguments, &self.module[callee].results));
        }
    }

    fn jump(&mut self) {
        let target = self.rng.choice(&self.exits).cloned().filter(|_| self.rng.u32(..8) > 0);
        let values = self.values(&target.as_ref().map_or(&self.results, |(_, types)| types).clone());
        self.out.push_listed(&values, |list| {
            target.map_or(Op::Return(list), |(region, _)| Op::Break(region, list))
        });
    }

    fn leave_if(&mut self, condition: Value, jump: impl FnOnce(&mut Self)) {
        let stays_first = self.rng.bool();
        let tested = if stays_first { self.out.unary(Unary::Not, condition) } else { condition };
        let region = self.out.begin_if(tested);
        if stays_first {
            self.out.break_to(region, &[]);
            self.out.begin_else();
        }
        jump(self);
        if !stays_first {
            self.out.begin_else();
            self.out.break_to(region, &[]);
        }
        self.out.end(&[]);
    }

    fn arm(&mut self, region: Value, types: &[Type], end: impl FnOnce(&mut Self)) {
        let scope = self.pool.len();
        self.exits.push((region, types.to_vec()));
        self.depth += 1;
        self.statements();
        end(self);
        self.depth -= 1;
        self.exits.pop();
        self.pool.truncate(scope);
    }

    fn close(&mut self, types: &[Type]) {
        self.pool.extend(self.out.end(types));
        if self.rng.bool() {
            self.digest();
        }
    }

    fn branch(&mut self) {
        let (types, condition, is_if) = (types(self.rng), self.value(Type::Bool), self.rng.u32(..4) > 0);
        let region = if is_if { self.out.begin_if(condition) } else { self.out.begin_block() };
        let leave = |writer: &mut Self| {
            let results = writer.values(&types);
            writer.out.break_to(region, &results);
        };
        self.arm(region, &types, |writer| {
            if is_if && writer.rng.u32(..6) == 0 { writer.jump() } else { leave(writer) }
        });
        if is_if {
            self.out.begin_else();
            self.arm(region, &types, leave);
        }
        self.close(&types);
    }

    /// The counter may wrap, so a second one limits the rounds.
    fn counted_loop(&mut self) {
        let (ty, carried, results) = (self.pick(&INTEGERS), types(self.rng), types(self.rng));
        let (limit, step, rises) = (self.value(ty), self.pick(&[1, 1, 1, 2, 3]), self.rng.u32(..4) > 0);
        let step = if self.rng.u32(..5) == 0 {
            self.value(ty)
        } else {
            self.out.constant(Constant::from_bits(ty, step))
        };
        let first = [self.values(&carried), vec![self.out.constant(0u32), self.value(ty)]].concat();
        let (region, current) = self.out.begin_loop(&first);
        let (fuel, counter, scope) = (current[carried.len()], current[carried.len() + 1], self.pool.len());
        self.pool.extend(current.iter().filter(|&&value| value != fuel));
        let (low, high) = if rises { (counter, limit) } else { (limit, counter) };
        let (order, most) = (self.pick(&[Compare::Le, Compare::Le, Compare::Lt]), self.out.constant(9u32));
        for done in [self.out.compare(order, high, low), self.out.compare(Compare::Lt, most, fuel)] {
            self.leave_if(done, |writer| {
                let values = writer.values(&results);
                writer.out.break_to(region, &values);
            });
        }
        if self.rng.bool() {
            self.pool.push(counter);
            self.accesses();
        }
        self.arm(region, &results, |writer| {
            let mut next = writer.values(&carried);
            next.iter_mut()
                .zip(&current)
                .filter(|_| writer.rng.u32(..4) == 0)
                .for_each(|(next, same)| *next = *same);
            let one = writer.out.constant(1u32);
            next.push(writer.out.binary(Binary::Add, fuel, one));
            next.push(writer.out.binary(if rises { Binary::Add } else { Binary::Sub }, counter, step));
            writer.out.continue_to(region, &next);
        });
        self.pool.truncate(scope);
        self.close(&results);
    }
}

fn word_at(memory: MemoryId, index: Value) -> Address {
    Address { memory, index, stride: 8, offset: 0 }
}

fn any_type(rng: &mut Rng) -> Type {
    let others = [Type::Bool, Type::Bool, Type::F32, Type::F64];
    INTEGERS.into_iter().chain(others).nth(rng.usize(..INTEGERS.len() + others.len())).unwrap()
}

fn types(rng: &mut Rng) -> Vec<Type> {
    (0..rng.usize(..3)).map(|_| any_type(rng)).collect()
}
