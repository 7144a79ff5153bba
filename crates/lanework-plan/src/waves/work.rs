//! How much of each kind of work a piece of code is, for the cost model.

use std::ops::AddAssign;

use lanework_ir::{Binary, FloatMode, Function, Module, Op, Type, Unary};

use crate::size::is_work;

/// How often a loop is taken to run.
const LOOP_ROUNDS: f64 = 8.0;
/// Cycles from one arithmetic instruction to the next that depends on it.
const ARITHMETIC_LATENCY: f64 = 8.0;
/// Cycles for a load that the cache serves.
const LOAD_LATENCY: f64 = 60.0;

/// Machine instructions, roughly.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Work {
    /// Multiplications of `f32`, then of `f64`.
    multiplies: [f64; 2],
    /// Additions, likewise.
    adds: [f64; 2],
    /// Instructions of every other kind.
    other: f64,
    /// Instructions as they stand in the code, with every loop once.
    pub length: f64,
}

impl AddAssign for Work {
    fn add_assign(&mut self, more: Self) {
        for width in 0..2 {
            self.multiplies[width] += more.multiplies[width];
            self.adds[width] += more.adds[width];
        }
        self.other += more.other;
        self.length += more.length;
    }
}

impl Work {
    /// The work of a function, and the cycles on its longest path.
    pub fn of(function: &Function, module: &Module) -> (Self, f64) {
        let (mut work, mut longest, mut rounds) = (Self::default(), 0.0f64, 1.0);
        let mut ready = vec![0.0f64; function.len()];
        let keeps_order = module.float_mode != FloatMode::Algebra;
        let is_sum = |value| matches!(function.op(value), Op::Binary(Binary::Add | Binary::Sub, ..));
        for value in function.values() {
            let op = function.op(value);
            let mut start = 0.0f64;
            function.for_each_operand(value, |operand| start = start.max(ready[operand.index()]));
            match op {
                Op::Loop(_) => rounds *= LOOP_ROUNDS,
                Op::End(region) if matches!(function.op(region), Op::Loop(_)) => rounds /= LOOP_ROUNDS,
                Op::Result { .. } => start = longest,
                Op::Call(callee, _) => {
                    let length = module[callee].len() as f64;
                    work += Self { other: length * rounds, length, ..Self::default() };
                    start += length * rounds;
                }
                Op::Binary(Binary::Add | Binary::Sub, a, b)
                    if keeps_order && function.ty(value).is_float() && is_sum(a) && is_sum(b) =>
                {
                    // With no product to fuse with, it is a whole instruction.
                    start += work.count(Op::Fma(a, a, b), function.try_ty(value), rounds.min(1e6))
                        * rounds.min(1e6);
                }
                _ if is_work(op) => {
                    let latency = work.count(op, function.try_ty(value), rounds.min(1e6));
                    start += latency * rounds.min(1e6);
                }
                _ => {}
            }
            ready[value.index()] = start;
            longest = longest.max(start);
        }
        (work, longest)
    }

    /// Adds one instruction that runs `rounds` times, and gives its latency.
    fn count(&mut self, op: Op, ty: Option<Type>, rounds: f64) -> f64 {
        let width = usize::from(ty == Some(Type::F64));
        let float = ty.is_some_and(Type::is_float);
        let (multiplies, adds, other, latency) = match op {
            Op::Unary(Unary::Neg, _) if float => (0.0, 0.0, 0.0, 0.0),
            Op::Binary(Binary::Mul, ..) if float => (1.0, 0.0, 0.0, ARITHMETIC_LATENCY / 2.0),
            // It takes the place of a whole fused instruction.
            Op::Binary(Binary::MulRounded, ..) => (0.0, 1.0, 0.0, ARITHMETIC_LATENCY),
            Op::Binary(Binary::Add | Binary::AddAnyOrder | Binary::Sub, ..) if float => {
                (0.0, 1.0, 0.0, ARITHMETIC_LATENCY)
            }
            Op::Fma(..) => (1.0, 1.0, 0.0, ARITHMETIC_LATENCY),
            Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => (9.0, 9.0, 10.0, 130.0),
            Op::Math(function, _) => {
                [25.0, 25.0, 25.0, 300.0].map(|each| each * f64::from(function.row().price)).into()
            }
            Op::Load(_) => (0.0, 0.0, 3.0, LOAD_LATENCY),
            _ => (0.0, 0.0, 1.0, ARITHMETIC_LATENCY),
        };
        self.multiplies[width] += multiplies * rounds;
        self.adds[width] += adds * rounds;
        self.other += other * rounds;
        self.length += (multiplies + adds) / 2.0 + other;
        latency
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
