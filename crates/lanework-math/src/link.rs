//! Puts the library's routines into a module.

use std::collections::BTreeMap;

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Type, Value};

use crate::routine::{Routine, add_far_reduction};

/// The instructions that copies of one routine may add to a module. Past this, every use is a call.
const INLINE_BUDGET: usize = 2500;
/// A routine this short is no longer than a call of it.
const ALWAYS_INLINE: usize = 10;

enum Linkage {
    Inline(Function),
    Call(FunctionId),
}

/// Replaces each instruction for which `choose` gives a routine by that result of it, and renames the types.
pub fn replace(
    module: &mut Module,
    retype: fn(Type) -> Type,
    choose: impl Fn(&Function, Value) -> Option<(Routine, usize)>,
) {
    let mut uses = BTreeMap::new();
    for function in &module.functions {
        for (routine, _) in function.values().filter_map(|value| choose(function, value)) {
            *uses.entry(routine).or_insert(0) += 1;
        }
    }
    let originals = std::mem::take(&mut module.functions);
    let routines = link(module, uses);
    let added = module.functions.len();
    for mut source in originals {
        shift_callees(&mut source, added);
        let mut computed = Computed::default();
        let function = copy(&source, retype, |builder, value, renamed| {
            if let Op::Else(region) | Op::End(region) = source.op(value) {
                computed.forget_since(region);
            }
            let (routine, result) = choose(&source, value)?;
            let mut arguments = Vec::new();
            source.for_each_operand(value, |operand| arguments.push(renamed[operand.index()]));
            let compute = |arguments: &[Value]| match &routines[&routine] {
                Linkage::Inline(body) => inline(builder, body, arguments),
                Linkage::Call(id) => builder.call(*id, arguments, &module[*id].results),
            };
            Some(computed.get_or_insert(value, (routine, arguments), compute)[result])
        });
        module.add_function(function);
    }
}

fn shift_callees(function: &mut Function, by: usize) {
    for value in function.values() {
        if let Op::Call(callee, arguments) = function.op(value) {
            function.set_op(value, Op::Call(FunctionId::new(callee.index() + by), arguments));
        }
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

/// Copies a function. `substitute` sees each instruction with the new names of those before it, and may build
/// another value in its place.
pub fn copy(
    source: &Function,
    retype: fn(Type) -> Type,
    mut substitute: impl FnMut(&mut Builder, Value, &[Value]) -> Option<Value>,
) -> Function {
    let retyped = |types: &[Type]| types.iter().copied().map(retype).collect::<Vec<_>>();
    let mut builder = Builder::new(source.name.clone(), &retyped(&source.params));
    let mut renamed: Vec<Value> = source.values().take(source.params.len()).collect();
    for value in source.values().skip(source.params.len()) {
        builder.site = source.site(value);
        let new = substitute(&mut builder, value, &renamed).unwrap_or_else(|| {
            let op = builder.import(source, value, |operand| renamed[operand.index()]);
            builder.push(op, source.try_ty(value).map(retype))
        });
        renamed.push(new);
    }
    builder.into_function(retyped(&source.results))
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
