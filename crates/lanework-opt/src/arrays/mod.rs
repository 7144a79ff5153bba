//! Keeps each array that is indexed at run time in registers or in local memory, whichever costs less.
//!
//! A front end holds a variable as separate values, and indexes them by calls of an [`ElementAccess`]. In registers such a
//! call is a select for each element. In memory it is one access, but every other use of the array is one too.
//! [`homes`] finds the calls and the values that belong to one array, and [`rewrite`] writes either form.

mod arguments;
mod homes;
mod rewrite;

use lanework_ir::{
    ElementAccess, EntitySet, Function, Memory, Module, Op, PrimaryMap, SecondaryMap, Space, Value,
};

use crate::access::VECTOR_BYTES;
use crate::inline::inline_calls_except;
use crate::ranges::Analysis;
use crate::ranges::interval::Interval;
use homes::Homes;

/// What a word costs to load or store, beside one select. Threads with different indices touch different lines.
const FIXED_ACCESS_COST: u64 = 4;
const INDEXED_ACCESS_COST: u64 = 8;
/// Each time that an array takes so many more registers, fewer threads fit, and its selects count once more.
const REGISTERS_A_STEP: u64 = 32;
/// How often a loop is taken to repeat, and how many loops around an instruction count.
const ROUNDS: u64 = 8;
const MAX_DEPTH: u32 = 3;
/// The contents of the arrays are copied at each jump. Past this many copies, they all stay in registers.
const MAX_WORK: usize = 1 << 26;

/// One call of an [`ElementAccess`].
struct Access<'a> {
    call: Value,
    form: &'a ElementAccess,
    index: Value,
    /// The indices that it can have.
    possible: Interval,
    first: i64,
    step: i64,
    /// For a write, the new element; then all elements.
    scalars: &'a [Value],
}

impl Access<'_> {
    fn new_element(&self) -> &[Value] {
        &self.scalars[..if self.form.writes { self.form.element.len() } else { 0 }]
    }

    /// The place in the variable of one of the elements' scalars.
    fn slot(&self, position: usize) -> i64 {
        let width = self.form.element.len();
        self.first + self.form.indices[position / width] as i64 * self.step + (position % width) as i64
    }

    /// The scalars of all elements, each after its place in the variable.
    fn held(&self) -> impl Iterator<Item = (i64, Value)> {
        let held = &self.scalars[self.new_element().len()..];
        held.iter().enumerate().map(|(position, &value)| (self.slot(position), value))
    }

    fn is_possible(&self, index: u64) -> bool {
        (self.possible.low..=self.possible.high).contains(&index.into())
    }
}

/// Replaces the calls of every [`ElementAccess`], and inlines the other calls but for inline PTX. It leaves dead code
/// behind.
pub fn place_arrays(module: &mut Module) {
    let forms: PrimaryMap<_, _> = module.functions.iter().map(ElementAccess::of).collect();
    if forms.values().all(Option::is_none) {
        return;
    }
    let renamed =
        inline_calls_except(module, |id, function| forms[id].is_some() || crate::is_assembly(function));
    let forms: PrimaryMap<_, _> = renamed.into_iter().map(|id| forms[id].as_ref()).collect();
    let find = |entry| accesses(module, entry, |callee| forms[callee]);
    let entry = arguments::index_in_place(module, module.entry(), &find(module.entry()))
        .unwrap_or_else(|| module.entry().clone());
    let accesses = accesses(module, &entry, |callee| forms[callee]);
    let homes = Homes::of(&entry, &accesses);
    let weights = weights(&entry);

    let mut memories = SecondaryMap::new();
    let jumps = entry.ops().filter(|op| op.is_terminator()).count();
    if jumps * homes.arrays.values().map(|array| array.slots.len()).sum::<usize>() <= MAX_WORK {
        let mut scratch = Module::default();
        let all = homes.arrays.keys().map(|id| (id, Some(scratch.add_memory(memory(&homes.arrays[id])))));
        let in_memory = rewrite::rewrite(&entry, &accesses, &homes, &all.collect(), &weights).costs;
        let mut selects = SecondaryMap::<_, u64>::new();
        for (position, access) in accesses.iter().enumerate() {
            let count = access.form.indices.iter().filter(|&&index| access.is_possible(index)).count() as u64;
            selects[homes.array_of(position)] += weights[access.call] * count * words(&access.form.element);
        }
        for (id, array) in homes.arrays.iter().filter(|(_, array)| !array.slots.is_empty()) {
            let registers = words(array.slots.values());
            if in_memory[id] * REGISTERS_A_STEP < selects[id] * (REGISTERS_A_STEP + registers) {
                memories[id] = Some(module.add_memory(memory(array)));
            }
        }
    }
    let entry_id = module.entry_id();
    module[entry_id] = rewrite::rewrite(&entry, &accesses, &homes, &memories, &weights).function;
}

fn accesses<'a>(
    module: &Module,
    entry: &'a Function,
    form: impl Fn(lanework_ir::FunctionId) -> Option<&'a ElementAccess>,
) -> Vec<Access<'a>> {
    let (mut analysis, mut accesses) = (Analysis::new(module, entry, EntitySet::new()), Vec::new());
    for call in entry.values() {
        if let Op::Call(callee, arguments) = entry.op(call)
            && let Some(form) = form(callee)
            && let [index, first, step, ref scalars @ ..] = *entry.list(arguments)
            && let (Op::Const(first), Op::Const(step)) = (entry.op(first), entry.op(step))
        {
            let possible = analysis.facts.interval(index);
            accesses.push(Access {
                call,
                form,
                index,
                possible,
                first: first as i64,
                step: step as i64,
                scalars,
            });
        }
        analysis.step(call);
    }
    accesses
}

/// How often each instruction is taken to run.
fn weights(function: &Function) -> PrimaryMap<Value, u64> {
    let mut depth = 0;
    let weight = |op| {
        let own = ROUNDS.pow(MAX_DEPTH.min(depth));
        match op {
            Op::Loop(_) => depth += 1,
            Op::End(start) if matches!(function.op(start), Op::Loop(_)) => depth -= 1,
            _ => {}
        }
        own
    };
    function.ops().map(weight).collect()
}

/// The registers that values of these types take.
fn words<'a>(types: impl IntoIterator<Item = &'a lanework_ir::Type>) -> u64 {
    types.into_iter().map(|ty| u64::from(ty.size().div_ceil(4))).sum()
}

fn memory(array: &homes::Array) -> Memory {
    let space = Space::Local { length: array.cells as u32 };
    Memory { name: "array".into(), space, element_size: array.cell_bytes, align: VECTOR_BYTES }
}
