//! Short random expressions give the IR's results on a real driver.
//!
//! Each reuses a few operands, so that the patterns which a driver's compiler rewrites are frequent. Raise
//! `LANEWORK_TEST_SCALE` to search further.

mod writer;

use std::sync::Arc;

use fastrand::Rng;
use lanework_backend::{Command, Device, Launch, NoCache, ParameterLayout};
use lanework_ir::{
    Address, Axis, Builder, Constant, Function, Memory, Module, Op, Space, Special, Type, eval,
};

use writer::{Term, Writer, awkward_bits};

const THREADS: usize = 64;
/// Each thread has a row of words: its operands, then its results.
const OPERANDS: usize = 2;
const ROW: usize = OPERANDS + 96;

const TYPES: [Type; 16] = {
    use Type::*;
    [U64, U64, U64, I64, I64, U32, U32, I32, I32, U8, I8, U16, I16, F32, F32, F64]
};

fn kernel(seed: u64, has_f64: bool) -> (Module, Vec<Term>) {
    let mut module = Module { block_size: Some([THREADS as u32, 1, 1]), ..Module::default() };
    let (space, stride) = (Space::Buffer { writable: true }, 8 * ROW as u32);
    let memory = module.add_memory(Memory { name: "rows".into(), space, element_size: stride, align: 8 });
    module.arguments.push(memory);
    let types = TYPES.into_iter().filter(|&ty| has_f64 || ty != Type::F64).collect();
    let mut writer = Writer { rng: Rng::with_seed(seed), b: Builder::new("expressions", &[]), types };
    let index = writer.b.special(Special::ThreadIndex(Axis::X));
    let at = |column: usize| Address { memory, index, stride, offset: 8 * column as u32 };
    let operands =
        [(0, "x"), (1, "y")].map(|(column, name)| (writer.b.load(at(column), Type::I64), name.into()));
    let mut results = Vec::new();
    for column in OPERANDS..ROW {
        let result = writer.expression(&operands);
        writer.b.store(at(column), result.0);
        results.push(result);
    }
    module.add_function(writer.b.finish(&[]));
    (module, results)
}

fn run(device: &dyn Device, module: &Arc<Module>, rows: &mut [[u64; ROW]]) -> lanework_backend::Result<()> {
    let (kernel, stream, bytes) =
        (device.compile(module, &NoCache)?, device.create_stream(0)?, size_of_val(rows));
    let address = device.allocate(bytes)?;
    let mut parameters = vec![0; ParameterLayout::of(module).size()];
    parameters[..8].copy_from_slice(&address.to_le_bytes());
    let block = [THREADS as u32, 1, 1];
    let launch = Launch { kernel: &*kernel, grid: [1; 3], block, shared_bytes: 0, parameters: &parameters };
    // SAFETY: each thread keeps to its own row, and the rows are borrowed until the stream is idle.
    unsafe {
        stream.upload(address, rows.as_ptr().cast(), bytes)?;
        stream.submit(&Command::Launch(launch))?;
        stream.download(rows.as_mut_ptr().cast(), address, bytes)?;
        stream.synchronize()?;
        device.free(address, bytes);
    }
    Ok(())
}

/// The value of each instruction; `None` if it comes of a subnormal number, which a driver may take for zero.
fn evaluate(function: &Function, row: &[u64]) -> Vec<Option<Constant>> {
    let is_subnormal = |number: &Constant| match number.ty() {
        Type::F32 => f32::from_bits(number.bits() as u32).is_subnormal(),
        ty => ty == Type::F64 && number.to_f64().is_subnormal(),
    };
    let mut values = Vec::<Option<Constant>>::new();
    for value in function.values() {
        let op = function.op(value);
        let op = if let Op::Load(at) = op { Op::Const(row[at.offset as usize / 8]) } else { op };
        let result =
            function.try_ty(value).and_then(|ty| eval::fold(op, ty, |operand| values[operand.index()]));
        values.push(result.filter(|number| !is_subnormal(number)));
    }
    values
}

/// Describes each expression of one kernel that is wrong for some thread.
fn mistakes(device: &dyn Device, seed: u64) -> Vec<String> {
    let (module, results) = kernel(seed, device.has_f64());
    let (module, mut rng, mut rows) = (Arc::new(module), Rng::with_seed(seed), vec![[0; ROW]; THREADS]);
    rows.iter_mut().for_each(|row| row[..OPERANDS].fill_with(|| awkward_bits(&mut rng)));
    run(device, &module, &mut rows).unwrap();
    let expected: Vec<_> = rows.iter().map(|row| evaluate(module.entry(), row)).collect();
    let is_nan = |number: Constant| number.ty().is_float() && number.to_f64().is_nan();
    let mistake = |(column, (value, text)): (usize, &Term)| {
        rows.iter().zip(&expected).find_map(|(row, values)| {
            let expected = values[value.index()]?;
            let found = Constant::from_bits(expected.ty(), row[column]);
            let is_right = found == expected || is_nan(found) && is_nan(expected);
            let [x, y] = [row[0] as i64, row[1] as i64];
            (!is_right)
                .then(|| format!("{text} is {found}, not {expected}, for x = {x} and y = {y} (seed {seed})"))
        })
    };
    (OPERANDS..).zip(&results).filter_map(mistake).collect()
}

#[test]
#[ignore = "needs Metal or Vulkan"]
fn wgpu_computes_random_expressions() {
    let scale: u64 = std::env::var("LANEWORK_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let device = &*lanework_wgpu::adapters()[0].open(Default::default()).unwrap();
    let found: Vec<_> = std::thread::scope(|scope| {
        let search =
            |part: u64| (part * scale..(part + 1) * scale).flat_map(|seed| mistakes(device, seed)).collect();
        let threads: Vec<_> = (0..4).map(|part| scope.spawn(move || -> Vec<_> { search(part) })).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(found.is_empty(), "{}", found.join("\n"));
}
