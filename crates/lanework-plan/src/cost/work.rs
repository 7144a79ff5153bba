//! The price of each instruction, and how much of each kind of work a piece of code is.

use std::ops::AddAssign;

use lanework_ir::{Binary, FloatMode, Function, Module, Op, Type, Unary, Value};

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
        Op::Unary(Unary::Neg, _) if float => (0.0, 0.0, 0.0, 0.0),
        Op::Binary(Binary::Mul, ..) if float => (1.0, 0.0, 0.0, 4.0),
        // A rounded product takes the place of a whole fused instruction, as a sum does.
        Op::Binary(Binary::Add | Binary::AddAnyOrder | Binary::Sub | Binary::MulRounded, ..) if float => {
            (0.0, 1.0, 0.0, 8.0)
        }
        Op::Fma(..) => (1.0, 1.0, 0.0, 8.0),
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => (9.0, 9.0, 10.0, 130.0),
        Op::Math(function, _) => {
            [25.0, 25.0, 25.0, 300.0].map(|each| each * f64::from(function.row().price)).into()
        }
        Op::Load(_) => (0.0, 0.0, 3.0, 60.0),
        _ => (0.0, 0.0, 1.0, 8.0),
    };
    let by_width = |count| if ty == Some(Type::F64) { [0.0, count] } else { [count, 0.0] };
    let length = (multiplies + adds) / 2.0 + other;
    (WorkCount { multiplies: by_width(multiplies), adds: by_width(adds), other, length }, latency)
}

impl WorkCount {
    /// Of a function whose products are not fused yet; and the cycles on its longest path.
    pub fn before_fusing(function: &Function, module: &Module) -> (Self, f64) {
        let keeps_order = module.float_mode != FloatMode::Algebra;
        let is_sum = |value| matches!(function.op(value), Op::Binary(Binary::Add | Binary::Sub, ..));
        Self::of(function, |value| match function.op(value) {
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
        Self::of(function, |value| Self::of_fused_instruction(function, value))
    }

    /// Of one instruction of such a function.
    pub fn of_fused_instruction(function: &Function, value: Value) -> (Self, f64) {
        let (work, latency) = price(function.op(value), function.try_ty(value));
        let adds = [0, 1].map(|width| work.multiplies[width].max(work.adds[width]));
        (Self { multiplies: [0.0; 2], adds, length: adds[0] + adds[1] + work.other, ..work }, latency)
    }

    fn of(function: &Function, price: impl Fn(Value) -> (Self, f64)) -> (Self, f64) {
        let (mut work, mut longest, mut rounds) = (Self::default(), 0.0f64, 1.0);
        let mut ready = function.table(0.0f64);
        for value in function.values() {
            let mut start = 0.0f64;
            function.for_each_operand(value, |operand| start = start.max(ready[operand]));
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
            ready[value] = start;
            longest = longest.max(start);
        }
        (work, longest)
    }

    /// Adds code that runs `rounds` times.
    fn add(&mut self, more: Self, rounds: f64) {
        for width in 0..2 {
            self.multiplies[width] += more.multiplies[width] * rounds;
            self.adds[width] += more.adds[width] * rounds;
        }
        self.other += more.other * rounds;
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
    pub fn total(&self) -> f64 {
        self.fused(0) + self.fused(1) + self.other
    }
}
