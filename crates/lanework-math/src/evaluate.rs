//! The library's functions of plain numbers.

use std::{cell::RefCell, collections::BTreeMap};

use lanework_ir::{Address, Constant, Function, List, Math, Module, Op, Space, Type, Value, eval};

use crate::routine::{MathRoutine, add_far_reduction};

thread_local! {
    static BUILT: RefCell<BTreeMap<MathRoutine, (Module, IndexedFunction)>> = const { RefCell::new(BTreeMap::new()) };
}

/// The value on the host, of as many floats of one type as the function takes: by its row's host function, or else
/// by [`interpret`].
pub fn evaluate(function: Math, operands: &[Constant]) -> Constant {
    eval::math(function, |position| Some(operands[position])).unwrap_or_else(|| interpret(function, operands))
}

/// Runs the function's routine, and so gives the bits that a device gives.
pub fn interpret(function: Math, operands: &[Constant]) -> Constant {
    let (routine, result) = MathRoutine::of_math(function, operands[0].ty(), [None; 2]);
    BUILT.with_borrow_mut(|built| {
        let (module, program) = built.entry(routine).or_insert_with(|| {
            let mut module = Module::default();
            let body = routine.build(|ty| add_far_reduction(&mut module, ty));
            (module, IndexedFunction::new(body))
        });
        program.run(module, operands)[result]
    })
}

/// A function, with what spares each run a search.
struct IndexedFunction {
    function: Function,
    /// For each region: where its second arm starts, and where it ends.
    marks: Vec<[Value; 2]>,
}

impl IndexedFunction {
    fn new(function: Function) -> Self {
        let mut marks = vec![[Value::new(0); 2]; function.len()];
        for value in function.values() {
            match function.op(value) {
                Op::Else(region) => marks[region.index()][0] = value,
                Op::End(region) => marks[region.index()][1] = value,
                _ => {}
            }
        }
        Self { function, marks }
    }

    fn run(&self, module: &Module, arguments: &[Constant]) -> Vec<Constant> {
        let Self { function, marks } = self;
        let mut values = vec![Constant::from(false); function.len()];
        // What the last jump or call left for its `Result`s.
        let mut passed = Vec::new();
        let mut at = Value::new(0);
        loop {
            let mut pass = |list: List| {
                passed.clear();
                passed.extend(function.list(list).iter().map(|item| values[item.index()]));
            };
            match function.op(at) {
                Op::Param(index) => values[at.index()] = arguments[index as usize],
                Op::Result { index, .. } => values[at.index()] = passed[index as usize],
                Op::Load(from) => {
                    values[at.index()] = load(module, from, values[from.index.index()], function.ty(at))
                }
                Op::Call(callee, list) => {
                    pass(list);
                    passed = Self::new(module[callee].clone()).run(module, &passed);
                }
                Op::If(condition) if values[condition.index()].bits() == 0 => at = marks[at.index()][0],
                Op::If(_) | Op::Block => {}
                Op::Loop(list) => pass(list),
                Op::Continue(region, list) => {
                    pass(list);
                    at = region;
                }
                Op::Break(region, list) => {
                    pass(list);
                    at = marks[region.index()][1];
                }
                Op::Return(list) => {
                    pass(list);
                    return passed;
                }
                op => {
                    let value = eval::fold(op, function.ty(at), |operand| Some(values[operand.index()]));
                    values[at.index()] = value.expect("a routine has no effects");
                }
            }
            at = Value::new(at.index() + 1);
        }
    }
}

fn load(module: &Module, from: Address, index: Constant, ty: Type) -> Constant {
    let Space::Table(table) = &module[from.memory].space else { unreachable!("a routine reads only tables") };
    let start = (index.bits() * u64::from(from.stride) + u64::from(from.offset)) as usize;
    let bytes = table[start..][..ty.size() as usize].iter().rev();
    Constant::from_bits(ty, bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}
