//! Takes the chains out of a function, and optimises both with all that the float passes know of the whole.

use std::collections::BTreeSet;

use lanework_ir::{
    Address, Binary, Builder, Compare, EntitySet, FloatMode, Function, FunctionId, Memory, MemoryId, Module,
    Op, Rewriter, Space, Value,
};
use lanework_opt::NUMBERED;
use rustc_hash::FxHashMap;

use super::link::{self, LinkedChain};
use super::{Chain, ChainCell, VectorSource, layout, sums};
use crate::cost::CostModel;
use crate::solves;

/// A function with fewer instructions has no chain that pays.
const MIN_INSTRUCTIONS: usize = 256;

/// As [`lanework_opt::optimise_arithmetic`] of a module that calls only solves, if it has chains that pay. The entry
/// then has one more call for each, in their order.
pub(crate) fn optimise_around(source: &Module, model: &CostModel) -> Option<(Module, Vec<Chain>)> {
    if source.entry().len() < MIN_INSTRUCTIONS {
        return None;
    }
    // The algebra mode would move the signs of each column in a way of its own.
    let is_algebra = source.float_mode == FloatMode::Algebra;
    let float_mode = if is_algebra { FloatMode::Faithful } else { source.float_mode };
    let mut module = Module { float_mode, ..source.clone() };
    solves::flatten(&mut module);
    let products = sums::products(&module, &outside_regions(module.entry()), layout::widest(&model.target));
    products.first()?;
    let (mut outlined, entry) = (link::chains(&module, products, model), module.entry());
    let mut results = EntitySet::new();
    entry.for_each_operand(Value::new(entry.len() - 1), |result| _ = results.insert(result));
    let own = |it: &LinkedChain| {
        let inputs = it.inputs.iter().filter(|input| input.index() < entry.params.len());
        inputs.count() + it.outputs.iter().filter(|&&output| results.contains(output)).count()
    };
    outlined.retain(|it| it.chain.pays(model, false, own(it)));

    // Only the float passes know whether the terms would be fused if they were written out.
    let (mut optimised, mut judged) = judge(module.clone(), source.float_mode, &outlined)?;
    let does_not_pay = |it: &&Judged| !it.chain.pays(model, it.written_fuses, own(&outlined[it.number]));
    let dropped: Vec<_> = judged.iter().filter(does_not_pay).map(|it| it.number).collect();
    if !dropped.is_empty() {
        let kept = outlined.into_iter().enumerate().filter(|(number, _)| !dropped.contains(number));
        (optimised, judged) = judge(module, source.float_mode, &kept.map(|(_, it)| it).collect::<Vec<_>>())?;
    }
    Some((optimised, judged.into_iter().map(|it| it.chain).collect()))
}

/// A chain whose roundings are settled.
struct Judged {
    /// Its position among those that were outlined.
    number: usize,
    chain: Chain,
    written_fuses: bool,
}

/// The optimised module, and the chain of each of its calls. `None` if there is none.
fn judge(
    mut module: Module,
    float_mode: FloatMode,
    outlined: &[LinkedChain],
) -> Option<(Module, Vec<Judged>)> {
    outlined.first()?;
    call_stand_ins(&mut module, outlined);
    module.float_mode = float_mode;
    lanework_opt::simplify(&mut module);
    lanework_opt::remove_dead_code(&mut module);
    lanework_opt::judge_floats(&mut module, lanework_opt::Entry::Free);
    let mut fuses = vec![false; outlined.len()];
    for stand_in in module.entry().callees().map(|id| &module[id]).filter(|it| is_stand_in(it)) {
        let is_rounded = |op| matches!(op, Op::Binary(Binary::MulRounded, ..));
        fuses[number(stand_in)] = module.fuse && !stand_in.ops().any(is_rounded);
    }
    lanework_opt::settle_rounding(&mut module);

    let entry = module.entry();
    let judged = |(call, stand_in): (Value, &Function)| {
        let (mut chain, written_fuses) = (outlined[number(stand_in)].chain.clone(), fuses[number(stand_in)]);
        // A zero factor may have left an output with no use.
        let (mut used, mut outputs) = (entry.results_of(call).map(|(index, _)| index).peekable(), 0..);
        let mut is_used = |_: &u32| outputs.next().is_some_and(|output| used.next_if_eq(&output).is_some());
        chain.vectors.iter_mut().for_each(|vector| vector.stored.retain(&mut is_used));
        let maps: FxHashMap<_, _> = stand_in.callees().map(|id| (number(&module[id]), &module[id])).collect();
        for (position, vector) in chain.vectors.iter_mut().enumerate() {
            match &mut vector.source {
                VectorSource::Layer(layer) => {
                    layer.is_fused = (layer.is_open && module.fuse) || written_fuses
                }
                VectorSource::Map(map) if let Some(&judged) = maps.get(&position) => {
                    map.code = judged.clone()
                }
                _ => {}
            }
        }
        Judged { number: number(stand_in), chain, written_fuses }
    };
    let calls = entry.values().filter_map(|call| match entry.op(call) {
        Op::Call(callee, _) if is_stand_in(&module[callee]) => Some((call, &module[callee])),
        _ => None,
    });
    let judged = calls.map(judged).collect();
    Some((module, judged))
}

fn outside_regions(function: &Function) -> Vec<Value> {
    let mut depth = 0;
    let is_outside = |&value: &Value| {
        depth += usize::from(function.op(value).opens_region());
        depth -= usize::from(matches!(function.op(value), Op::End(_)));
        depth == 0
    };
    function.values().filter(is_outside).collect()
}

/// Replaces each chain's outputs with the results of a call. They are in the order of their starts.
fn call_stand_ins(module: &mut Module, outlined: &[LinkedChain]) {
    let entry = module.functions.pop().expect("a module has an entry");
    let space = Space::Buffer { writable: false };
    let unknown = module.add_memory(Memory { name: "coefficients".into(), space, element_size: 8, align: 8 });
    let mut calls = outlined.iter().enumerate().peekable();
    let mut rewriter = Rewriter::new(&entry);
    for value in rewriter.body() {
        if let Some((number, it)) = calls.next_if(|(_, it)| it.start == value) {
            let stand_in = stand_in(module, &it.chain, number, unknown);
            let arguments: Vec<_> = it.inputs.iter().map(|&input| rewriter.get(input)).collect();
            let results = rewriter.out.call(stand_in, &arguments, &module[stand_in].results);
            it.outputs.iter().zip(results).for_each(|(&output, result)| rewriter.set(output, result));
        }
        if rewriter.try_get(value).is_none() {
            rewriter.copy(value);
        }
    }
    module.add_function(rewriter.finish());
}

/// What the float passes see of a chain, which is never run: one column of each vector that it computes, with unknown
/// coefficients. It asks of its inputs, and of each map, just what the whole chain would.
fn stand_in(module: &mut Module, chain: &Chain, number: usize, unknown: MemoryId) -> FunctionId {
    /// A sum of two products is a special case.
    const TERMS: usize = 3;
    let (ty, mut inputs) = (chain.ty, (0..).map(Value::new));
    let mut out = Builder::new(format!("{NUMBERED}{number}"), &vec![ty; chain.loads().sum()]);
    let coefficient = |out: &mut Builder| {
        let index = out.constant(out.function().len() as u32);
        out.load(Address { memory: unknown, index, stride: 8, offset: 0 }, ty)
    };
    let (mut columns, mut results) = (Vec::<Vec<Value>>::new(), Vec::new());
    for (position, vector) in chain.vectors.iter().enumerate() {
        let distinct = |cells: &[ChainCell]| {
            Vec::from_iter(BTreeSet::from_iter(
                cells.iter().map(|cell| columns[cell.vector][cell.column as usize]),
            ))
        };
        let width = vector.width as usize;
        let own = match &vector.source {
            VectorSource::Loaded => inputs.by_ref().take(width).collect(),
            VectorSource::Layer(layer) => {
                let (terms, start) = (distinct(&layer.inputs), coefficient(&mut out));
                let sum = terms.iter().cycle().take(terms.len().max(TERMS)).fold(start, |sum, &input| {
                    let weight = coefficient(&mut out);
                    let term = out.binary(Binary::Mul, input, weight);
                    out.binary(Binary::Add, sum, term)
                });
                vec![sum; width]
            }
            VectorSource::Map(map) => {
                let mut either = |a, b| {
                    let [x, y] = [(); 2].map(|()| coefficient(&mut out));
                    let is_first = out.compare(Compare::Lt, x, y);
                    out.select(is_first, a, b)
                };
                let any = |cells: &Vec<ChainCell>| distinct(cells).into_iter().reduce(&mut either);
                let mut arguments: Vec<_> = map.operands.iter().filter_map(any).collect();
                arguments.resize_with(map.code.params.len(), || coefficient(&mut out));
                let mut code = map.code.clone();
                code.name = position.to_string();
                out.call(module.add_function(code), &arguments, &[ty]).repeat(width)
            }
        };
        results.extend(vector.stored.iter().map(|&column| own[column as usize]));
        columns.push(own);
    }
    module.add_function(out.finish(&results))
}

fn is_stand_in(callee: &Function) -> bool {
    callee.name.starts_with(NUMBERED)
}

fn number(function: &Function) -> usize {
    function
        .name
        .trim_start_matches(NUMBERED)
        .parse()
        .expect("a stand-in is named by its number, and a map by its position")
}
