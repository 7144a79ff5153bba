//! Random nests of branches, loops and calls, against one thread at a time.

use fastrand::Rng;
use lanework_ir::{
    Axis, Binary, Builder, Compare, Constant, Function, FunctionId, Module, Op, Special, Type, Value, eval,
};

use crate::{add_buffer, blocks, element, with_each_instruction_set, words};

/// Every region, loop and function carries these.
const CARRIED: [Type; 4] = [Type::U64, Type::U64, Type::U32, Type::Bool];

struct Generator<'a> {
    builder: Builder,
    random: &'a mut Rng,
    callees: usize,
    visible: Vec<Value>,
    /// The open regions, each with its next count if it is a loop.
    open: Vec<(Value, Option<Value>)>,
}

impl Generator<'_> {
    fn pick(&mut self, ty: Type) -> Value {
        let fitting: Vec<_> = self.visible.iter().filter(|&&x| self.builder.function().ty(x) == ty).collect();
        let recent = if self.random.bool() { fitting.len().saturating_sub(3) } else { 0 };
        *fitting[self.random.usize(recent..fitting.len())]
    }

    fn carried(&mut self) -> Vec<Value> {
        CARRIED.map(|ty| self.pick(ty)).into()
    }

    fn arithmetic(&mut self) {
        let (a, b, word) = (self.pick(Type::U64), self.pick(Type::U64), self.pick(Type::U32));
        let operator = [Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor][self.random.usize(..4)];
        let mixed = self.builder.binary(operator, a, b);
        let (narrow, wide) = (self.builder.cast(mixed, Type::U32), self.builder.cast(word, Type::U64));
        let modulus = self.builder.constant(self.random.u64(2..9));
        let [x, y] = [mixed, wide].map(|value| self.builder.binary(Binary::Rem, value, modulus));
        let (x, y) = if self.random.bool() { (x, y) } else { (a, b) };
        let flag = self.builder.compare(Compare::Lt, x, y);
        self.visible.extend([modulus, wide, mixed, narrow, flag]);
    }

    fn statements(&mut self) {
        for _ in 0..self.random.usize(1..5) {
            self.arithmetic();
            let results = match self.random.u8(..if self.open.len() < 4 { 6 } else { 2 }) {
                0 if self.callees > 0 => {
                    let (callee, arguments) =
                        (FunctionId::new(self.random.usize(..self.callees)), self.carried());
                    self.builder.call(callee, &arguments, &CARRIED)
                }
                0 | 1 => Vec::new(),
                kind => self.region(kind),
            };
            self.visible.extend(results);
        }
    }

    fn region(&mut self, kind: u8) -> Vec<Value> {
        let outside = self.visible.len();
        if kind == 2 {
            self.begin_loop();
        } else if kind == 3 {
            self.open.push((self.builder.begin_block(), None));
        } else {
            let condition = self.pick(Type::Bool);
            self.open.push((self.builder.begin_if(condition), None));
            self.arm();
            self.visible.truncate(outside);
            self.builder.begin_else();
        }
        self.arm();
        self.visible.truncate(outside);
        self.open.pop();
        self.builder.end(&CARRIED)
    }

    fn begin_loop(&mut self) {
        let [zero, one, three] = [0u32, 1, 3].map(|number| self.builder.constant(number));
        let word = self.pick(Type::U32);
        let rounds = self.builder.binary(Binary::And, word, three);
        let first = [self.carried(), vec![zero]].concat();
        let (region, current) = self.builder.begin_loop(&first);
        self.visible.extend(&current);
        let done = self.builder.compare(Compare::Lt, rounds, current[4]);
        self.builder.jump_if(done, |builder| builder.break_to(region, &current[..4]));
        self.open.push((region, Some(self.builder.binary(Binary::Add, current[4], one))));
    }

    fn arm(&mut self) {
        if self.random.u8(..4) > 0 {
            self.statements();
        }
        let (values, innermost) = (self.carried(), self.open.len() - 1);
        let depth = if self.random.u8(..3) > 0 { innermost } else { self.random.usize(..=innermost) };
        match self.open[depth] {
            _ if self.random.u8(..8) == 0 => _ = self.builder.push_listed(&values, Op::Return),
            (region, Some(count)) if self.random.u8(..5) > 0 => {
                self.builder.continue_to(region, &[values, vec![count]].concat());
            }
            (region, _) => self.builder.break_to(region, &values),
        }
    }
}

fn random_function(random: &mut Rng, callees: usize) -> Function {
    let (builder, visible) = (Builder::new("f", &CARRIED), (0..4).map(Value::new).collect());
    let mut generator = Generator { builder, random, callees, visible, open: Vec::new() };
    generator.statements();
    let results = generator.carried();
    generator.builder.finish(&results)
}

fn interpret(module: &Module, function: &Function, arguments: &[Constant]) -> Vec<Constant> {
    let mut known = vec![Constant::from(false); function.len()];
    let (mut next, mut passed) = (0, Vec::new());
    let after = |op: Op| function.values().position(|value| function.op(value) == op).unwrap() + 1;
    loop {
        let value = Value::new(next);
        let read = |list| function.list(list).iter().map(|x: &Value| known[x.index()]).collect::<Vec<_>>();
        next += 1;
        match function.op(value) {
            Op::Param(index) => known[value.index()] = arguments[index as usize],
            Op::Result { index, .. } => known[value.index()] = passed[index as usize],
            Op::If(condition) if known[condition.index()].bits() == 0 => next = after(Op::Else(value)),
            Op::If(_) | Op::Block => {}
            Op::Loop(list) => passed = read(list),
            Op::Call(callee, list) => passed = interpret(module, &module[callee], &read(list)),
            Op::Break(region, list) => (next, passed) = (after(Op::End(region)), read(list)),
            Op::Continue(region, list) => (next, passed) = (region.index() + 1, read(list)),
            Op::Return(list) => return read(list),
            op => {
                known[value.index()] = eval::fold(op, function.ty(value), |x| Some(known[x.index()])).unwrap()
            }
        }
    }
}

#[test]
fn lanes_that_part_compute_what_lone_threads_do() {
    for seed in 0..300 {
        let (mut random, mut module) = (Rng::with_seed(seed), Module::default());
        let output = add_buffer(&mut module, true);
        module.functions = (0..3).map(|callees| random_function(&mut random, callees)).collect();
        let mut builder = Builder::new("entry", &[]);
        let thread = builder.special(Special::ThreadIndex(Axis::X));
        let fixed = [builder.constant(40u64), builder.constant(true)];
        let arguments = [builder.cast(thread, Type::U64), fixed[0], thread, fixed[1]];
        for (result, slot) in builder.call(FunctionId::new(2), &arguments, &CARRIED).into_iter().zip(0..) {
            builder.store(element(output, thread, 32, 8 * slot), result);
        }
        module.add_function(builder.finish(&[]));

        let threads = [32, 70, 256][random.usize(..3)];
        let mut outputs = Vec::new();
        with_each_instruction_set(|_, launch| {
            let mut buffers = [vec![0; 32 * threads as usize]];
            launch(&blocks(1, threads), &module, &mut buffers).unwrap();
            outputs.push(words(&buffers[0]));
        });
        assert!(outputs.iter().all(|output| *output == outputs[0]), "seed {seed}");
        for (row, thread) in outputs[0].chunks(4).zip(0u32..).step_by(3) {
            let arguments = [u64::from(thread).into(), 40u64.into(), thread.into(), true.into()];
            let expected: Vec<_> =
                interpret(&module, &module.functions[2], &arguments).iter().map(|x| x.bits()).collect();
            assert_eq!(row, expected, "seed {seed}, thread {thread}");
        }
    }
}
