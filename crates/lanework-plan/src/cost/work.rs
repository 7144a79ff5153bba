//! The price of each instruction, and how much of each kind of work a piece of code is.

use std::cell::RefCell;
use std::ops::{AddAssign, Range};

use lanework_ir::{Binary, Builder, Constant, FloatMode, Function, Math, Module, Op, Type, Unary, Value};
use rustc_hash::FxHashMap;

use crate::size::is_work;

/// How often a loop is taken to run.
const LOOP_ROUNDS: f64 = 8.0;
/// And at most how often all the loops around an instruction.
const MOST_ROUNDS: f64 = 1e6;

/// Machine instructions, roughly.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WorkCount {
    /// Multiplications that may yet be fused: of `f32`, then of `f64`.
    multiplies: [f64; 2],
    /// Additions, likewise.
    adds: [f64; 2],
    /// Instructions of every other kind.
    other: f64,
    /// Those that only make a constant, which does not fit the instruction that uses it.
    moves: f64,
    /// Instructions as they stand in the code, with every loop once.
    pub length: f64,
}

impl AddAssign for WorkCount {
    fn add_assign(&mut self, more: Self) {
        self.add(more, 1.0);
    }
}

/// The work of one instruction that gives a `ty`, and the cycles until the next can use its value.
fn price(op: Op, ty: Option<Type>) -> (WorkCount, f64) {
    let float = ty.is_some_and(Type::is_float);
    let (multiplies, adds, other, latency) = match op {
        _ if !is_work(op) => (0.0, 0.0, 0.0, 0.0),
        Op::Unary(Unary::Neg | Unary::Abs, _) if float => (0.0, 0.0, 0.0, 0.0),
        Op::Unary(operator, _) if operator.is_mark() => (0.0, 0.0, 0.0, 0.0),
        Op::Binary(Binary::Mul, ..) if float => (1.0, 0.0, 0.0, 4.0),
        // A rounded product takes the place of a whole fused instruction, as a sum does.
        Op::Binary(Binary::Add | Binary::AddAnyOrder | Binary::Sub | Binary::MulRounded, ..) if float => {
            (0.0, 1.0, 0.0, 8.0)
        }
        Op::Fma(..) => (1.0, 1.0, 0.0, 8.0),
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => (9.0, 9.0, 10.0, 130.0),
        Op::Math(math, _) => return routine_price(math, ty.expect("a function has a value")),
        Op::Load(_) => (0.0, 0.0, 3.0, 60.0),
        _ => (0.0, 0.0, 1.0, 8.0),
    };
    let by_width = |count| if ty == Some(Type::F64) { [0.0, count] } else { [count, 0.0] };
    let length = (multiplies + adds) / 2.0 + other;
    (WorkCount { multiplies: by_width(multiplies), adds: by_width(adds), other, moves: 0.0, length }, latency)
}

/// The instructions that make a constant. One of 32 bits, or an `f64` whose low half is 0, fits the one that uses it.
pub(crate) fn moves_for(constant: Constant) -> f64 {
    if constant.ty() == Type::F64 && constant.bits() as u32 != 0 { 2.0 } else { 0.0 }
}

/// As [`price`], for a math function: that of its routine.
fn routine_price(math: Math, ty: Type) -> (WorkCount, f64) {
    thread_local!(static KNOWN: RefCell<FxHashMap<(Math, Type), (WorkCount, f64)>> = RefCell::default());
    if let Some(known) = KNOWN.with_borrow(|known| known.get(&(math, ty)).copied()) {
        return known;
    }
    let mut out = Builder::new("", &vec![ty; math.arity()]);
    let operands: Vec<_> = out.function().parameters().collect();
    let result = out.push(math.of(&operands), Some(ty));
    let mut module = Module { functions: vec![out.finish(&[result])], ..Module::default() };
    lanework_opt::lower_inlining(&mut module, true);
    let (work, latency) = WorkCount::after_fusing(module.entry());
    // The uses of a routine share its constants.
    let priced =
        (WorkCount { moves: work.moves / 2.0, length: work.length - work.moves / 2.0, ..work }, latency);
    KNOWN.with_borrow_mut(|known| known.insert((math, ty), priced));
    priced
}

impl WorkCount {
    /// Of a function whose products are not fused yet; and the cycles on its longest path.
    pub fn before_fusing(function: &Function, module: &Module) -> (Self, f64) {
        let keeps_order = module.float_mode != FloatMode::Algebra;
        let is_sum = |value| matches!(function.op(value), Op::Binary(Binary::Add | Binary::Sub, ..));
        Self::of(function, 0..function.len(), |value| match function.op(value) {
            Op::Call(callee, _) => {
                let length = module[callee].len() as f64;
                (Self { other: length, length, ..Self::default() }, length)
            }
            // With no product to fuse with, it is a whole instruction.
            Op::Binary(Binary::Add | Binary::Sub, a, b)
                if keeps_order && function.ty(value).is_float() && is_sum(a) && is_sum(b) =>
            {
                price(Op::Fma(a, a, b), function.try_ty(value))
            }
            op => price(op, function.try_ty(value)),
        })
    }

    /// As [`Self::before_fusing`], for an optimised function with no calls.
    pub fn after_fusing(function: &Function) -> (Self, f64) {
        Self::of_fused_code(function, 0..function.len())
    }

    /// Of some instructions of such a function, with whole regions.
    pub fn of_fused_code(function: &Function, code: Range<usize>) -> (Self, f64) {
        match code.len() {
            1 => Self::of_fused_instruction(function, Value::new(code.start)),
            _ => Self::of(function, code, |value| Self::of_fused_instruction(function, value)),
        }
    }

    fn of_fused_instruction(function: &Function, value: Value) -> (Self, f64) {
        let (work, latency) = price(function.op(value), function.try_ty(value));
        let adds = [0, 1].map(|width| work.multiplies[width].max(work.adds[width]));
        let mut moves = work.moves;
        function
            .for_each_operand(value, |operand| moves += function.constant(operand).map_or(0.0, moves_for));
        let length = adds[0] + adds[1] + work.other + moves;
        (Self { multiplies: [0.0; 2], adds, moves, length, ..work }, latency)
    }

    /// So many fused instructions on floats of a type, and so many others.
    pub fn of_counts(ty: Type, floats: f64, other: f64) -> Self {
        let adds = if ty == Type::F64 { [0.0, floats] } else { [floats, 0.0] };
        Self { adds, other, length: floats + other, ..Self::default() }
    }

    fn of(function: &Function, code: Range<usize>, price: impl Fn(Value) -> (Self, f64)) -> (Self, f64) {
        let (mut work, mut longest, mut rounds) = (Self::default(), 0.0f64, 1.0);
        let mut ready = Vec::with_capacity(code.len());
        for value in code.clone().map(Value::new) {
            let mut start = 0.0f64;
            function.for_each_operand(value, |operand| {
                start = operand.index().checked_sub(code.start).map_or(start, |own| start.max(ready[own]));
            });
            match function.op(value) {
                Op::Loop(_) => rounds *= LOOP_ROUNDS,
                Op::End(region) if matches!(function.op(region), Op::Loop(_)) => rounds /= LOOP_ROUNDS,
                Op::Result { .. } => start = longest,
                _ => {
                    let (own, latency) = price(value);
                    work.add(own, MOST_ROUNDS.min(rounds));
                    start += latency * MOST_ROUNDS.min(rounds);
                }
            }
            ready.push(start);
            longest = longest.max(start);
        }
        (work, longest)
    }

    /// Adds code that runs `rounds` times.
    pub fn add(&mut self, more: Self, rounds: f64) {
        for width in 0..2 {
            self.multiplies[width] += more.multiplies[width] * rounds;
            self.adds[width] += more.adds[width] * rounds;
        }
        self.other += more.other * rounds;
        self.moves += more.moves * rounds;
        self.length += more.length;
    }

    /// Float instructions of one width, once most products are fused with a sum.
    fn fused(&self, width: usize) -> f64 {
        let (multiplies, adds) = (self.multiplies[width], self.adds[width]);
        multiplies.max(adds) + 0.1 * multiplies.min(adds)
    }

    /// Instructions on `f64`.
    pub fn double(&self) -> f64 {
        self.fused(1)
    }

    /// All instructions.
    pub fn issued(&self) -> f64 {
        self.total() + self.moves
    }

    /// All but those that make constants.
    pub fn total(&self) -> f64 {
        self.fused(0) + self.fused(1) + self.other
    }
}
