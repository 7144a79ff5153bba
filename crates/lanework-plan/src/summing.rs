//! A kernel that adds a small function's results up as it makes them.
//!
//! Each thread takes many points, so what depends only on the parameters is computed once for all of them.

use lanework_ir::{Address, Axis, Binary, Builder, Compare, Module, Op, Space, Special, Type, Value};

use crate::frame::add_argument;
use crate::point::PointFunction;
use crate::size;

/// Beside a longer function, it costs little to store the results and to read them again.
const MOST_OPERATIONS: u64 = 2000;
/// Each input and each total takes two registers.
const MOST_NUMBERS: usize = 32;

impl PointFunction {
    /// Whether [`summing_kernel`] is worth asking.
    pub fn is_light(&self) -> bool {
        let results = &self.module.entry().results;
        (1..=MOST_NUMBERS).contains(&results.len())
            && results.iter().all(|ty| ty.is_float())
            && (1..=MOST_NUMBERS).contains(&self.module.entry().params.len())
            && size::operations(&self.module) <= MOST_OPERATIONS
    }
}

/// An optimised kernel that takes the function's own arguments, its inputs, and a row of `f64` totals for each thread.
/// Thread `i` of `n` adds up the points `i`, `i + n`, and so on. It must be launched as whole blocks, and with a point at least.
///
/// `None` if the function has a loop, or an effect such as a check.
pub fn summing_kernel(function: &PointFunction) -> Option<Module> {
    let mut module = function.module.clone();
    lanework_opt::optimise_arithmetic(&mut module);
    let point = module.functions.pop()?;
    let is_plain = |op: Op| match op.address() {
        Some(at) => matches!(op, Op::Load(_)) && module[at.memory].is_read_only(),
        None => {
            !matches!(op, Op::Loop(_) | Op::Call(..) | Op::Check { .. } | Op::Print(..) | Op::Unreachable)
        }
    };
    if !point.ops().all(is_plain) {
        return None;
    }
    let mut add = |name: &str, writable, size, align| {
        add_argument(&mut module, name, Space::Buffer { writable }, size, align)
    };
    let inputs: Vec<_> = function.inputs.iter().map(|it| add(&it.name, false, it.size, it.align)).collect();
    let (width, totals) = (point.results.len(), add("totals", true, 8, 8));

    let mut kernel = Builder::new(format!("{}_sum", point.name), &[]);
    let out = &mut kernel;
    let [block, size, thread, blocks] =
        [Special::BlockIndex, Special::BlockSize, Special::ThreadIndex, Special::BlockCount].map(|special| {
            let narrow = out.special(special(Axis::X));
            out.cast(narrow, Type::U64)
        });
    let [first, threads] = [block, blocks].map(|count| out.binary(Binary::Mul, count, size));
    let (lane, count) =
        (out.binary(Binary::Add, first, thread), out.push(Op::Length(inputs[0]), Some(Type::U64)));
    let one = out.constant(1u64);
    let last = out.binary(Binary::Sub, count, one);
    let read = |out: &mut Builder, index: Value| {
        let (index, mut fields) = (out.binary(Binary::Min, index, last), Vec::new());
        for (port, &memory) in function.inputs.iter().zip(&inputs) {
            let at = |offset| Address { memory, index, stride: port.size, offset };
            fields.extend(port.fields.iter().map(|&(offset, ty)| out.load(at(offset), ty)));
        }
        fields
    };
    let first = [vec![lane], vec![out.constant(0f64); width], read(out, lane)].concat();
    let (rounds, carried) = out.begin_loop(&first);
    let (index, (sums, arguments)) = (carried[0], carried[1..].split_at(width));
    let is_done = out.compare(Compare::Le, count, index);
    out.jump_if(is_done, |out| out.break_to(rounds, sums));
    // The next point is fetched while this one is computed.
    let mut next = vec![out.binary(Binary::Add, index, threads)];
    let coming = read(out, next[0]);
    module.functions.push(point);
    let terms = lanework_opt::inline(out, &module, module.entry_id(), arguments);
    for (&sum, term) in sums.iter().zip(terms) {
        let term = out.cast(term, Type::F64);
        next.push(out.binary(Binary::Add, sum, term));
    }
    out.continue_to(rounds, &[next, coming].concat());
    for (offset, sum) in (0..).step_by(8).zip(out.end(&vec![Type::F64; width])) {
        out.store(Address { memory: totals, index: lane, stride: 8 * width as u32, offset }, sum);
    }
    module.functions = vec![kernel.finish(&[])];
    lanework_opt::lower_inlining(&mut module, true);
    Some(module)
}
