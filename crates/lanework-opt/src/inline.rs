//! Replaces calls with the code that they run.

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Value};

use crate::copy::MISSING;
use crate::rewrite::contains;

/// Inlines every call, which leaves the entry as the only function.
pub fn inline_calls(module: &mut Module) {
    let Some(entry) = module.functions.last() else { return };
    if contains(entry, |op| matches!(op, Op::Call(..))) {
        let mut builder = Builder::new(entry.name.clone(), &entry.params);
        let parameters: Vec<_> = builder.function().values().collect();
        copy_bodies(&mut builder, module, Frame { exit: Exit::Return, ..Frame::new(entry, &parameters) });
        let inlined = builder.into_function(entry.results.clone());
        module.functions.push(inlined);
    }
    module.functions.drain(..module.functions.len() - 1);
}

/// Appends the code of a function of `module`, and of all that it calls, and gives its results.
pub fn inline(
    builder: &mut Builder,
    module: &Module,
    function: FunctionId,
    arguments: &[Value],
) -> Vec<Value> {
    let site = builder.site;
    let frame = Frame::enter(builder, &module[function], arguments);
    let results = copy_bodies(builder, module, frame);
    builder.site = site;
    results
}

/// What a `Return` becomes.
#[derive(Clone, Copy)]
enum Exit {
    /// Itself: this is the function being built.
    Return,
    /// Nothing: the only one ends the function.
    FallThrough,
    /// A `Break` from this block.
    Break(Value),
}

struct Frame<'a> {
    function: &'a Function,
    /// What stands for each instruction so far; its length is the position reached.
    map: Vec<Value>,
    exit: Exit,
    /// What the latest call in this function gave.
    received: Vec<Value>,
    returned: Vec<Value>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, arguments: &[Value]) -> Self {
        let mut map = Vec::with_capacity(function.len());
        map.extend(arguments);
        Self { function, map, exit: Exit::FallThrough, received: Vec::new(), returned: Vec::new() }
    }

    fn enter(builder: &mut Builder, function: &'a Function, arguments: &[Value]) -> Self {
        let first_return = function.values().position(|value| matches!(function.op(value), Op::Return(_)));
        let mut frame = Self::new(function, arguments);
        if first_return != Some(function.len() - 1) {
            frame.exit = Exit::Break(builder.begin_block());
        }
        frame
    }

    /// Copies the next instruction, and gives the callee's frame if it is a call.
    fn step(&mut self, builder: &mut Builder, module: &'a Module) -> Option<Self> {
        let Self { function, map, .. } = self;
        let value = Value::new(map.len());
        let renamed =
            |list| function.list(list).iter().map(|operand| map[operand.index()]).collect::<Vec<_>>();
        builder.site = function.site(value);
        let mut callee = None;
        let copy = match (function.op(value), self.exit) {
            (Op::Call(id, list), _) => {
                callee = Some(Self::enter(builder, &module[id], &renamed(list)));
                MISSING
            }
            (Op::Result { of, index }, _) if matches!(function.op(of), Op::Call(..)) => {
                self.received[index as usize]
            }
            (Op::Return(list), Exit::FallThrough) => {
                self.returned = renamed(list);
                MISSING
            }
            (Op::Return(list), Exit::Break(block)) => {
                builder.break_to(block, &renamed(list));
                MISSING
            }
            _ => {
                let op = builder.import(function, value, |operand| map[operand.index()]);
                builder.push(op, function.try_ty(value))
            }
        };
        map.push(copy);
        callee
    }
}

fn copy_bodies<'a>(builder: &mut Builder, module: &'a Module, mut frame: Frame<'a>) -> Vec<Value> {
    let mut callers = Vec::new();
    loop {
        while frame.map.len() < frame.function.len() {
            if let Some(callee) = frame.step(builder, module) {
                callers.push(std::mem::replace(&mut frame, callee));
            }
        }
        let results = match frame.exit {
            Exit::Break(_) => builder.end(&frame.function.results),
            Exit::Return | Exit::FallThrough => frame.returned,
        };
        let Some(caller) = callers.pop() else { return results };
        frame = Frame { received: results, ..caller };
    }
}
