//! The pass that puts the library's routines into a module.

use std::collections::BTreeMap;

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Value};

use crate::routine::{Routine, add_far_reduction};

/// The instructions that copies of one routine may add to a module. Past this, every use is a call.
const INLINE_BUDGET: usize = 2500;
/// A routine this short is no longer than a call of it.
const ALWAYS_INLINE: usize = 10;

enum Linkage {
    Inline(Function),
    Call(FunctionId),
}

/// Replaces every [`Op::Math1`] and [`Op::Math2`] by plain instructions, or by calls of functions that it puts
/// at the front of the module.
///
/// The new arithmetic relies on each rounding, so no later pass may fuse or regroup it. It leaves some unused
/// instructions for a clean-up to remove.
pub fn expand(module: &mut Module) {
    let mut uses = BTreeMap::new();
    for function in &module.functions {
        for (routine, _) in function.values().filter_map(|value| Routine::of(function, value)) {
            *uses.entry(routine).or_insert(0) += 1;
        }
    }
    if uses.is_empty() {
        return;
    }
    let originals = std::mem::take(&mut module.functions);
    let routines = link(module, uses);
    let added = module.functions.len();
    for original in originals {
        let function = rewrite(&original, &routines, &module.functions[..added]);
        module.add_function(function);
    }
}

/// Builds the routines, and appends to the module those that are called.
fn link(module: &mut Module, uses: BTreeMap<Routine, usize>) -> BTreeMap<Routine, Linkage> {
    let mut far_reductions = BTreeMap::new();
    let link_one = |(routine, count): (Routine, usize)| {
        let body =
            routine.build(|ty| *far_reductions.entry(ty).or_insert_with(|| add_far_reduction(module, ty)));
        let inline = body.len() <= ALWAYS_INLINE || count * body.len() <= INLINE_BUDGET;
        (routine, if inline { Linkage::Inline(body) } else { Linkage::Call(module.add_function(body)) })
    };
    uses.into_iter().map(link_one).collect()
}

fn rewrite(source: &Function, routines: &BTreeMap<Routine, Linkage>, library: &[Function]) -> Function {
    let mut builder = Builder::new(source.name.clone(), &source.params);
    let mut renamed: Vec<Value> = source.values().take(source.params.len()).collect();
    let mut computed = Computed::default();
    for value in source.values().skip(source.params.len()) {
        builder.site = source.site(value);
        let new = if let Some((routine, result)) = Routine::of(source, value) {
            let mut arguments = Vec::new();
            source.for_each_operand(value, |operand| arguments.push(renamed[operand.index()]));
            let results =
                computed.get_or_insert(value, (routine, arguments), |arguments| match &routines[&routine] {
                    Linkage::Inline(body) => inline(&mut builder, body, arguments),
                    Linkage::Call(id) => builder.call(*id, arguments, &library[id.index()].results),
                });
            results[result]
        } else {
            if let Op::Else(region) | Op::End(region) = source.op(value) {
                computed.forget_since(region);
            }
            let op = match builder.import(source, value, |operand| renamed[operand.index()]) {
                Op::Call(callee, list) => Op::Call(FunctionId::new(callee.index() + library.len()), list),
                op => op,
            };
            builder.push(op, source.try_ty(value))
        };
        renamed.push(new);
    }
    builder.into_function(source.results.clone())
}

/// Copies a routine, whose only `Return` is its last instruction, and gives its results.
fn inline(builder: &mut Builder, body: &Function, arguments: &[Value]) -> Vec<Value> {
    let mut renamed = arguments.to_vec();
    for value in body.values().skip(arguments.len()) {
        if let Op::Return(results) = body.op(value) {
            return body.list(results).iter().map(|result| renamed[result.index()]).collect();
        }
        let op = builder.import(body, value, |operand| renamed[operand.index()]);
        renamed.push(builder.push(op, body.try_ty(value)));
    }
    unreachable!("a routine ends with its `Return`")
}

type Use = (Routine, Vec<Value>);

/// The results of routines that are still in scope, so that the sine and cosine of one angle share their work.
#[derive(Default)]
struct Computed {
    results: BTreeMap<Use, Vec<Value>>,
    /// The same uses in order, each after its instruction in the source.
    order: Vec<(Value, Use)>,
}

impl Computed {
    fn get_or_insert(
        &mut self,
        at: Value,
        key: Use,
        compute: impl FnOnce(&[Value]) -> Vec<Value>,
    ) -> &[Value] {
        self.results.entry(key).or_insert_with_key(|key| {
            self.order.push((at, key.clone()));
            compute(&key.1)
        })
    }

    fn forget_since(&mut self, region: Value) {
        while let Some((_, key)) = self.order.pop_if(|(at, _)| *at > region) {
            self.results.remove(&key);
        }
    }
}
