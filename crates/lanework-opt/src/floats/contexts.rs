//! Follows demands backwards through a module. A function is looked at once for each way in which its results are
//! used, so that a careful use of it does not slow the others.

use lanework_ir::{
    EntitySet, Function, FunctionId, MemoryId, Module, Op, PrimaryMap, SecondaryMap, Space, Value, entities,
};
use rustc_hash::FxHashMap;

use super::demand::{self, Demand, Rounding, ZeroSign};
use super::signs::Signs;
use crate::structure::Structure;

/// Past this many instructions in the contexts of callees, a call asks the same of all its results.
const MAX_SPECIALISED: usize = 4_000_000;

type Demands = SecondaryMap<Value, Demand>;

entities! {
    struct ContextId;
}

/// What is known of the floats of a function, in one context.
pub(crate) struct FloatFacts<'a> {
    pub signs: &'a Signs,
    demands: &'a Demands,
    pub is_entry: bool,
}

impl FloatFacts<'_> {
    pub fn demand(&self, value: Value) -> Demand {
        self.demands[value]
    }
}

/// Gives each context its own copy of its function, as `pass` rewrites it. Equal copies are one function again.
pub(crate) fn each_in_context(
    module: &mut Module,
    pass: impl Fn(&Module, Function, &FloatFacts) -> Function,
) {
    let signs = Signs::of(module);
    let contexts = analyse(module, &signs);
    let mut used = EntitySet::new();
    used.extend(contexts.keys().next_back());
    for (id, context) in contexts.iter().rev() {
        if used.contains(id) {
            used.extend(context.callees.values().copied());
        }
    }

    let mut functions = PrimaryMap::new();
    let mut ids = SecondaryMap::with_default(module.entry_id());
    let mut known: FxHashMap<Function, FunctionId> = FxHashMap::default();
    for (id, context) in contexts.iter().filter(|&(id, _)| used.contains(id)) {
        let mut function = module[context.function].clone();
        for (&call, &callee) in &context.callees {
            if let Op::Call(_, arguments) = function.op(call) {
                function.set_op(call, Op::Call(ids[callee], arguments));
            }
        }
        let (signs, is_entry) = (&signs[context.function], context.function == module.entry_id());
        let function = pass(module, function, &FloatFacts { signs, demands: &context.demands, is_entry });
        if is_entry {
            functions.push(function);
        } else {
            ids[id] = *known.entry(function).or_insert_with_key(|function| functions.push(function.clone()));
        }
    }
    module.functions = functions.into();
}

/// What `look` makes of each function, given the most that any context demands.
pub(crate) fn with_joined_facts<T>(
    module: &Module,
    look: impl Fn(&Function, &FloatFacts) -> T,
) -> PrimaryMap<FunctionId, T> {
    let signs = Signs::of(module);
    let mut joined: PrimaryMap<FunctionId, _> =
        module.functions.iter().map(|function| function.table(Demand::default())).collect();
    for context in analyse(module, &signs).values() {
        let pairs = joined[context.function].values_mut().zip(context.demands.values());
        pairs.for_each(|(joined, &demand)| *joined = joined.join(demand));
    }
    let facts =
        |id| FloatFacts { signs: &signs[id], demands: &joined[id], is_entry: id == module.entry_id() };
    module.function_ids().map(|id| look(&module[id], &facts(id))).collect()
}

/// The demand on each value of the entry.
pub(crate) fn entry_demands(module: &Module) -> Demands {
    Vec::from(analyse(module, &Signs::of(module))).pop().expect("the entry has a context").demands
}

/// A function, with the demands on its results.
type ContextKey = (FunctionId, Vec<Demand>);

struct CallContext {
    function: FunctionId,
    demands: Demands,
    /// The context of each call.
    callees: FxHashMap<Value, ContextId>,
}

#[derive(Default)]
struct Finished {
    /// Callees come before their callers.
    contexts: PrimaryMap<ContextId, CallContext>,
    by_key: FxHashMap<ContextKey, ContextId>,
    instructions: usize,
}

fn analyse(module: &Module, signs: &PrimaryMap<FunctionId, Signs>) -> PrimaryMap<ContextId, CallContext> {
    let entry = (module.entry_id(), vec![Demand::RESULT; module.entry().results.len()]);
    let mut finished = Finished::default();
    let mut walks = vec![DemandWalk::new(module, signs, entry)];
    while let Some(mut walk) = walks.pop() {
        if let Err(missing) = walk.resume(&finished) {
            walks.extend([walk, DemandWalk::new(module, signs, missing)]);
            continue;
        }
        finished.instructions += walk.function.len();
        finished.by_key.insert((walk.context.function, walk.results), finished.contexts.push(walk.context));
    }
    finished.contexts
}

/// The analysis of one context. Demands only rise, and by few steps, so it takes linear time.
struct DemandWalk<'a> {
    module: &'a Module,
    function: &'a Function,
    signs: &'a Signs,
    structure: Structure,
    results: Vec<Demand>,
    context: CallContext,
    /// For each memory that is written: the demand on what is read from it, and the instructions that write it.
    memories: FxHashMap<MemoryId, (Demand, Vec<Value>)>,
    pending: Vec<Value>,
    is_pending: SecondaryMap<Value, bool>,
}

impl<'a> DemandWalk<'a> {
    fn new(module: &'a Module, signs: &'a PrimaryMap<FunctionId, Signs>, (id, results): ContextKey) -> Self {
        let function = &module[id];
        let mut memories: FxHashMap<_, (Demand, Vec<Value>)> = FxHashMap::default();
        for value in function.values().filter(|&value| !matches!(function.op(value), Op::Load(_))) {
            let Some(at) = function.op(value).address() else { continue };
            let leaves = matches!(module[at.memory].space, Space::Buffer { .. });
            let demand = if leaves { Demand::RESULT } else { Demand::default() };
            memories.entry(at.memory).or_insert((demand, Vec::new())).1.push(value);
        }
        let demands = function.table(Demand::default());
        Self {
            module,
            function,
            signs: &signs[id],
            structure: Structure::of(function),
            results,
            context: CallContext { function: id, demands, callees: FxHashMap::default() },
            memories,
            pending: function.values().collect(),
            is_pending: function.table(true),
        }
    }

    /// Runs to the end, or to a call whose context must be finished first.
    fn resume(&mut self, finished: &Finished) -> Result<(), ContextKey> {
        while let Some(value) = self.pending.pop() {
            self.is_pending[value] = false;
            if let Op::Call(callee, _) = self.function.op(value) {
                self.visit_call(value, callee, finished).inspect_err(|_| self.revisit(value))?;
            } else {
                self.visit(value);
            }
        }
        Ok(())
    }

    fn revisit(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_pending[value], true) {
            self.pending.push(value);
        }
    }

    fn raise(&mut self, value: Value, demand: Demand) {
        let own = &mut self.context.demands[value];
        if own.join(demand) != *own && self.function.ty(value).is_float() {
            *own = own.join(demand);
            self.revisit(value);
        }
    }

    fn visit_call(&mut self, call: Value, callee: FunctionId, finished: &Finished) -> Result<(), ContextKey> {
        let mut key = (callee, vec![Demand::default(); self.module[callee].results.len()]);
        for (index, result) in self.function.results_of(call) {
            key.1[index] = self.context.demands[result];
        }
        if finished.instructions > MAX_SPECIALISED && !finished.by_key.contains_key(&key) {
            let all = key.1.iter().copied().fold(Demand::default(), Demand::join);
            key.1.fill(all);
        }
        let Some(&context) = finished.by_key.get(&key) else { return Err(key) };
        self.context.callees.insert(call, context);
        for (&argument, &demand) in
            self.function.listed(call).iter().zip(finished.contexts[context].demands.values())
        {
            self.raise(argument, demand);
        }
        Ok(())
    }

    fn visit(&mut self, value: Value) {
        let (function, own) = (self.function, self.context.demands[value]);
        match function.op(value) {
            Op::Return(list) => {
                for (index, &result) in function.list(list).iter().enumerate() {
                    self.raise(result, self.results[index]);
                }
            }
            Op::Result { of, index } => {
                let jumps = match function.op(of) {
                    Op::Call(..) => return self.revisit(of),
                    Op::End(start) => self.structure[start].breaks.clone(),
                    _ => [&self.structure[of].continues[..], &[of]].concat(),
                };
                jumps.into_iter().for_each(|jump| self.raise(function.listed(jump)[index as usize], own));
            }
            Op::Print(..) => function.for_each_operand(value, |shown| self.raise(shown, Demand::RESULT)),
            Op::Shuffle(_, shuffled, _) => self.raise(shuffled, own),
            op if let Some(at) = op.address() => self.visit_access(value, at.memory, own),
            op if op.is_pure() => {
                let mut position = 0;
                function.for_each_operand(value, |operand| {
                    if function.ty(operand).is_float() {
                        self.raise(operand, demand::of_operand(function, self.signs, value, own, position));
                    }
                    position += 1;
                });
            }
            _ => {}
        }
    }

    fn visit_access(&mut self, access: Value, memory: MemoryId, own: Demand) {
        let Some((read, writes)) = self.memories.get_mut(&memory) else { return };
        if read.join(own) != *read {
            *read = read.join(own);
            writes.clone().into_iter().for_each(|write| self.revisit(write));
        }
        let read = self.memories[&memory].0;
        match self.function.op(access) {
            Op::Store(_, written) | Op::Atomic(_, _, written) => self.raise(written, read),
            Op::CompareExchange(_, expected, written) => {
                self.raise(expected, Demand { sign: ZeroSign::Seen, rounding: Rounding::Exact });
                self.raise(written, read);
            }
            _ => {}
        }
    }
}
