//! Puts the library's routines into a module.

use std::collections::BTreeMap;

use lanework_ir::{Builder, Function, FunctionId, Module, Op, Rewriter, Type, Value};

use crate::routine::{MathRoutine, add_far_reduction};

/// The instructions that copies of one routine may add to a module. Past this, every use is a call.
pub const INLINE_BUDGET: usize = 2500;
/// A routine this short is no longer than a call of it.
const ALWAYS_INLINE: usize = 10;

enum Linkage {
    Inline(Function),
    Call(FunctionId),
}

/// Replaces each instruction for which `choose` gives a routine by that result of it, and renames the types.
pub fn replace(
    module: &mut Module,
    inline_budget: usize,
    retype: fn(Type) -> Type,
    choose: impl Fn(&Function, Value) -> Option<(MathRoutine, usize)>,
) {
    let mut uses = BTreeMap::new();
    for function in &module.functions {
        for (routine, _) in function.values().filter_map(|value| choose(function, value)) {
            *uses.entry(routine).or_insert(0) += 1;
        }
    }
    let originals = std::mem::take(&mut module.functions);
    let routines = link(module, uses, inline_budget);
    let added = module.functions.len();
    for source in originals {
        let retyped = |types: &[Type]| types.iter().copied().map(retype).collect::<Vec<_>>();
        let out = Builder::new(source.name.clone(), &retyped(&source.params));
        let (mut rewriter, mut computed) =
            (Rewriter::whole(&source, out, source.parameters()), Computed::default());
        for value in rewriter.body() {
            let mut op = rewriter.import(value);
            if let Op::Else(region) | Op::End(region) = source.op(value) {
                computed.forget_since(region);
            } else if let Op::Call(callee, _) = &mut op {
                *callee = FunctionId::new(callee.index() + added);
            }
            let out = &mut rewriter.out;
            let new = if let Some((routine, result)) = choose(&source, value) {
                let mut arguments = Vec::new();
                op.for_each_fixed_operand(|operand| arguments.push(*operand));
                let compute = |arguments: &[Value]| match &routines[&routine] {
                    Linkage::Inline(body) => out.inline(body, arguments),
                    Linkage::Call(id) => out.call(*id, arguments, &module[*id].results),
                };
                computed.get_or_insert(value, (routine, arguments), compute)[result]
            } else {
                out.push(op, source.try_ty(value).map(retype))
            };
            rewriter.set(value, new);
        }
        module.add_function(rewriter.out.into_function(retyped(&source.results)));
    }
}

/// Builds the routines, and appends to the module those that are called.
fn link(
    module: &mut Module,
    uses: BTreeMap<MathRoutine, usize>,
    inline_budget: usize,
) -> BTreeMap<MathRoutine, Linkage> {
    let mut far_reductions = BTreeMap::new();
    let link_one = |(routine, count): (MathRoutine, usize)| {
        let body =
            routine.build(|ty| *far_reductions.entry(ty).or_insert_with(|| add_far_reduction(module, ty)));
        let inline = body.len() <= ALWAYS_INLINE || count * body.len() <= inline_budget;
        (routine, if inline { Linkage::Inline(body) } else { Linkage::Call(module.add_function(body)) })
    };
    uses.into_iter().map(link_one).collect()
}

type Use = (MathRoutine, Vec<Value>);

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
