//! Seeded programs with every kind of branch, jump, loop, call and array.

use fastrand::Rng;
use lanework_ir::{
    Address, Binary, Builder, Check, CheckKind, Compare, FunctionId, Math, Memory, MemoryId, Module, Op,
    SiteId, Space, Type, Unary, Value,
};

/// The parameters of every function, its variables, and its results.
pub const WIDTH: usize = 3;
const ARRAY: u32 = 4;

struct Author<'a> {
    rng: &'a mut Rng,
    module: &'a mut Module,
    out: Builder,
    /// What a jump may leave. A loop has the next value of its counter.
    regions: Vec<(Value, Option<Value>)>,
    arrays: Vec<MemoryId>,
    table: MemoryId,
    /// The units that may be called, each with the array of its caller's that it uses.
    units: Vec<(FunctionId, Option<MemoryId>)>,
    statements: usize,
}

type Variables = [Value; WIDTH];

pub fn program(seed: u64) -> Module {
    let (mut rng, mut module, mut units) = (Rng::with_seed(seed), Module::default(), Vec::new());
    let entries: Vec<_> = (0..ARRAY).flat_map(|_| rng.f64().to_le_bytes()).collect();
    let table = module.add_memory(memory(Space::Table(entries.into())));
    let common = rng.bool().then(|| module.add_memory(memory(Space::Local { length: ARRAY })));
    let count = rng.usize(..4);
    for position in 0..=count {
        let (is_entry, lent) = (position == count, common.filter(|_| position == count || rng.bool()));
        let (out, statements) = (Builder::new("random", &[Type::F64; WIDTH]), if is_entry { 14 } else { 5 });
        let (rng, module, regions) = (&mut rng, &mut module, Vec::new());
        let mut author =
            Author { rng, module, out, regions, arrays: Vec::new(), table, units: units.clone(), statements };
        let mut variables = std::array::from_fn(Value::new);
        match lent {
            Some(array) if is_entry => author.declare(array, &variables),
            _ => author.arrays.extend(lent),
        }
        while author.statements > 0 {
            variables = author.statement(variables);
        }
        let function = author.out.finish(&variables);
        units.push((module.add_function(function), lent));
    }
    module
}

fn memory(space: Space) -> Memory {
    Memory { name: "array".into(), space, element_size: 8, align: 8 }
}

impl Author<'_> {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())]
    }

    fn math(&mut self, function: Math, a: Value) -> Value {
        self.out.push(function.of(&[a]), Some(Type::F64))
    }

    fn with(&mut self, operator: Binary, a: Value, b: f64) -> Value {
        let b = self.out.constant(b);
        self.out.binary(operator, a, b)
    }

    fn condition(&mut self, variables: &Variables) -> Value {
        let (a, limit) = (self.number(variables, 1), self.rng.f64() - 0.5);
        let limit = self.out.constant(limit);
        self.out.compare(Compare::Lt, a, limit)
    }

    /// A whole number below `limit` that depends on the data.
    fn below(&mut self, variables: &Variables, limit: u32) -> Value {
        let a = self.pick(variables);
        let (a, limit) = (self.with(Binary::Add, a, 9.123), self.out.constant(u64::from(limit)));
        let a = self.with(Binary::Mul, a, 7.0);
        let a = self.out.cast(a, Type::U64);
        self.out.binary(Binary::Rem, a, limit)
    }

    fn place(&mut self, memory: MemoryId, variables: &Variables) -> Address {
        let (index, length) = (self.below(variables, ARRAY), self.out.constant(u64::from(ARRAY)));
        let ok = self.out.compare(Compare::Lt, index, length);
        let kind = CheckKind::Index { name: "array".into() };
        let check = self.module.add_check(Check { kind, site: SiteId::UNKNOWN });
        self.out.push(Op::Check { ok, check, details: [index, length], point: None }, None);
        Address { memory, index, stride: 8, offset: 0 }
    }

    fn declare(&mut self, memory: MemoryId, variables: &Variables) {
        for entry in 0..ARRAY {
            let (index, value) = (self.out.constant(entry), self.number(variables, 0));
            self.out.store(Address { memory, index, stride: 8, offset: 0 }, value);
        }
        self.arrays.push(memory);
    }

    fn number(&mut self, variables: &Variables, depth: u32) -> Value {
        if depth == 0 {
            let constant = self.rng.f64();
            return if self.rng.u8(..6) == 0 { self.out.constant(constant) } else { self.pick(variables) };
        }
        let [a, b] = [(); 2].map(|()| self.number(variables, depth - 1));
        match self.rng.u8(..12) {
            0..=3 => {
                let operator = self.pick(&[
                    Binary::Add,
                    Binary::Sub,
                    Binary::Mul,
                    Binary::Mul,
                    Binary::Min,
                    Binary::Max,
                ]);
                self.out.binary(operator, a, b)
            }
            4 => {
                let two = self.out.constant(2.0);
                let divisor = self.out.fma(b, b, two);
                self.out.binary(Binary::Div, a, divisor)
            }
            5 => {
                let operator = self.pick(&[Unary::Neg, Unary::Abs]);
                self.out.unary(operator, a)
            }
            6 => self.math(Math::Cos, a),
            // The side that is not taken is NaN.
            7 | 8 => {
                let limit = self.out.constant(0.125);
                let is_positive = self.out.compare(Compare::Lt, limit, a);
                let inside =
                    if self.rng.bool() { self.out.unary(Unary::Sqrt, a) } else { self.math(Math::Ln, a) };
                let inside = self.out.binary(Binary::Mul, inside, b);
                self.out.select(is_positive, inside, b)
            }
            // The slope of the root is infinite where it does not count.
            9 => {
                let size = self.with(Binary::Sub, a, 0.0123);
                let size = self.with(Binary::Max, size, 0.0);
                self.out.unary(Unary::Sqrt, size)
            }
            _ => {
                let memory = self.pick(&[&self.arrays[..], &self.arrays[..], &[self.table]].concat());
                let at = self.place(memory, variables);
                let entry = self.out.load(at, Type::F64);
                self.out.fma(entry, a, b)
            }
        }
    }

    /// Some statements. The arrays that they declare end with them.
    fn run(&mut self, mut variables: Variables) -> Variables {
        let arrays = self.arrays.len();
        for _ in 0..self.rng.usize(..4) {
            variables = self.statement(variables);
        }
        self.arrays.truncate(arrays);
        variables
    }

    fn jump(&mut self, variables: Variables) {
        match self.regions.get(self.rng.usize(..=self.regions.len())).copied() {
            Some((region, Some(next))) if self.rng.bool() => {
                self.out.continue_to(region, &[&[next], &variables[..]].concat());
            }
            Some((region, _)) => self.out.break_to(region, &variables),
            None => _ = self.out.push_listed(&variables, Op::Return),
        }
    }

    fn end(&mut self) -> Variables {
        self.regions.pop();
        self.out.end(&[Type::F64; WIDTH]).try_into().unwrap()
    }

    fn statement(&mut self, mut variables: Variables) -> Variables {
        self.statements = self.statements.saturating_sub(1);
        let loops = self.regions.iter().filter(|(_, next)| next.is_some()).count();
        let (slot, kinds) = (self.rng.usize(..WIDTH), if self.statements == 0 { 4 } else { 12 });
        match self.rng.u8(..kinds) {
            2 if !self.arrays.is_empty() => {
                let (memory, value) = (self.pick(&self.arrays.clone()), self.number(&variables, 1));
                let (at, value) = (self.place(memory, &variables), self.math(Math::Sin, value));
                self.out.store(at, value);
            }
            3 if !self.units.is_empty() => {
                let (unit, lent) = self.pick(&self.units.clone());
                if lent.is_none_or(|array| self.arrays.contains(&array)) {
                    let arguments = [(); WIDTH].map(|()| self.number(&variables, 0));
                    let results = self.out.call(unit, &arguments, &[Type::F64; WIDTH]);
                    variables[slot..].copy_from_slice(&results[slot..]);
                }
            }
            4 => {
                let array = self.module.add_memory(memory(Space::Local { length: ARRAY }));
                self.declare(array, &variables);
            }
            5..=7 => {
                let condition = self.condition(&variables);
                let (region, jumps) = (self.out.begin_if(condition), self.rng.usize(..4));
                self.regions.push((region, None));
                for arm in 0..2 {
                    let after = self.run(variables);
                    if arm == jumps {
                        self.jump(after)
                    } else {
                        self.out.break_to(region, &after)
                    }
                    (arm == 0).then(|| self.out.begin_else());
                }
                variables = self.end();
            }
            8..=10 if loops < 2 => variables = self.whole_loop(variables, slot),
            _ => {
                let value = self.number(&variables, 2);
                variables[slot] = self.math(Math::Sin, value);
            }
        }
        variables
    }

    fn whole_loop(&mut self, variables: Variables, slot: usize) -> Variables {
        let (count, [zero, one]) = (self.below(&variables, 5), [0u64, 1].map(|it| self.out.constant(it)));
        let (region, state) = self.out.begin_loop(&[&[zero], &variables[..]].concat());
        let mut now: Variables = state[1..].try_into().unwrap();
        let (next, is_done) =
            (self.out.binary(Binary::Add, state[0], one), self.out.compare(Compare::Lt, state[0], count));
        let (is_done, kind) =
            (if self.rng.bool() { is_done } else { self.out.unary(Unary::Not, is_done) }, self.rng.u8(..4));
        if kind == 0 {
            // The test is not at the top.
            let value = self.number(&now, 1);
            now[slot] = self.math(Math::Sin, value);
        }
        let branch = self.out.begin_if(is_done);
        let leaves_first = matches!(self.out.function().op(is_done), Op::Unary(..));
        for arm in [true, false] {
            if arm == leaves_first {
                self.out.break_to(region, &now)
            } else {
                self.out.break_to(branch, &[])
            }
            arm.then(|| self.out.begin_else());
        }
        self.out.end(&[]);
        self.regions.push((region, Some(next)));
        if kind == 1 {
            // Only a sum, of terms that depend on the round.
            let mut fixed = variables;
            fixed[slot] = self.out.cast(state[0], Type::F64);
            let term = self.number(&fixed, 2);
            now[slot] = self.out.binary(Binary::Add, now[slot], term);
        } else {
            now = self.run(now);
        }
        self.out.continue_to(region, &[&[next], &now[..]].concat());
        self.end()
    }
}
