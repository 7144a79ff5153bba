//! The CPU device, beside C++ and rayon on as many threads.

mod arrays;
pub mod everyday;

pub use arrays::compare as arrays;

use anyhow::{Context, Result};
use lanework::Device;
use lanework_ir::Module;
use rayon::prelude::*;

use super::functions::{RATE, load_and_check};
use super::kernels::{self, SaxpyData};
use super::{emit, rivals};
use crate::baseline::c_source::{self, Lanes};
use crate::baseline::compton_graph;
use crate::baseline::store::{Recipe, Store};
use crate::report::{Row, Target};
use crate::workloads::{Sample, Workload, compton_with};
use crate::{host, measure};

/// A workload's graph, compiled as a C++ function of one point, or of a vector of them.
struct InCpp {
    points: unsafe extern "C" fn(*const f64, *mut f64),
    lanes: usize,
    /// The numbers that a call reads and writes.
    widths: [usize; 2],
    _library: libloading::Library,
}

impl InCpp {
    fn new(workload: &Workload, module: &Module, lanes: Lanes, store: &Store) -> Result<Self> {
        let recipe =
            Recipe::host_library(&format!("{}-{lanes:?}", workload.name), c_source::for_host(module, lanes)?);
        let path = store.get(&recipe)?.path.context("g++ ran out of time")?;
        // SAFETY: `for_host`'s text has no initialisers, and gives its two functions these signatures.
        unsafe {
            let library = libloading::Library::new(std::path::absolute(path)?)?;
            let lanes = library.get::<extern "C" fn() -> i32>(b"lanes")?() as usize;
            let widths = [module.entry().params.len() * lanes, module.entry().results.len() * lanes];
            Ok(Self { points: *library.get(b"points")?, lanes, widths, _library: library })
        }
    }

    fn run(&self, inputs: &[f64], values: &mut [f64]) {
        let calls = inputs.par_chunks_exact(self.widths[0]).zip(values.par_chunks_exact_mut(self.widths[1]));
        // SAFETY: the function reads and writes so many numbers.
        calls.for_each(|(x, y)| unsafe { (self.points)(x.as_ptr(), y.as_mut_ptr()) });
    }
}

pub fn compton(store: &Store) -> Result<()> {
    let workload = compton_with(3);
    let (device, sample, points) = (Device::cpu()?, Sample::new(workload), host::threads() << 14);
    let inputs = sample.repeated(points);
    let mut function = (workload.compile)(&device, device.compiler())?;
    load_and_check(&mut *function, &device, &sample, &inputs)?;

    // Our own graph has a branch for photons along z, which vectors cannot take. This one selects.
    let graph = rivals::optimise(compton_graph::squared_amplitude(3));
    for (name, lanes, target) in
        [("vectors", Lanes::AsManyAsFit, Some(0.9)), ("scalar", Lanes::One, Some(1.0))]
    {
        let theirs = InCpp::new(workload, &graph, lanes, store)?;
        let mut values = vec![f64::NAN; points * workload.outputs];
        theirs.run(&inputs, &mut values);
        sample.check("g++", &values)?;

        let seconds = measure::compare(&mut [
            &mut |count| measure::repeated(&device, count, || function.run()),
            &mut |count| on_host(count, || theirs.run(&inputs, &mut values)),
        ])?;
        let rate = |seconds: f64| points as f64 / seconds / 1e6;
        let work = format!("{} on the CPU device", workload.title);
        let rival = match lanes {
            Lanes::One => "scalar C++".into(),
            Lanes::AsManyAsFit => format!("C++ on vectors of {}", theirs.lanes),
        };
        let row = Row::new(format!("cpu-compton/{name}"), work, rate(seconds[0]), RATE);
        emit(row.beside(rival, rate(seconds[1])).target(target.map(Target::RatioAtLeast)))?;
    }
    Ok(())
}

/// From optimised IR to machine code.
pub fn compile_times() -> Result<()> {
    let device = lanework_cpu::open()?;
    let time = |mut module: Module| {
        lanework_opt::lower(&mut module);
        let module = std::sync::Arc::new(module);
        let once =
            |_| measure::seconds(|| Ok(device.compile(&module, &lanework_backend::NoCache).map(drop)?));
        anyhow::Ok(measure::median((0..3).map(once).collect::<Result<_>>()?))
    };
    let small = time(kernels::saxpy::kernel().ir()?.parse()?)?;
    emit(
        Row::new("cpu-compile/small", "machine code for saxpy", 1e3 * small, "ms")
            .target(Target::AtMost(2.0)),
    )?;
    let row =
        Row::new("cpu-compile/large", "machine code for 250,000 operations", time(tangle(250_000))?, "s");
    emit(row.target(Target::AtMost(1.0)))
}

/// A kernel of so many operations, each on the last value and on one of the thousand before it.
fn tangle(operations: usize) -> Module {
    use lanework_ir::{Address, Axis, Binary, Builder, Memory, Space, Special, Type};
    let (mut module, mut code, mut random) = (
        Module { fuse: false, ..Module::default() },
        Builder::new("tangle", &[]),
        fastrand::Rng::with_seed(0),
    );
    let memory = module.add_memory(Memory {
        name: "x".into(),
        space: Space::Buffer { writable: true },
        element_size: 8,
        align: 8,
    });
    module.arguments.push(memory);
    let at = Address { memory, index: code.special(Special::ThreadIndex(Axis::X)), stride: 8, offset: 0 };
    let mut values = vec![code.load(at, Type::F64)];
    for last in 0..operations {
        let other = values[random.usize(last.saturating_sub(1000)..=last)];
        values.push(code.binary([Binary::Add, Binary::Mul][last % 2], values[last], other));
    }
    code.store(at, values[operations]);
    module.add_function(code.finish(&[]));
    module
}

pub fn saxpy() -> Result<()> {
    let (device, data) = (Device::cpu()?, SaxpyData::new(1 << 26));
    let (a, b, mut c) = (device.upload(&data.a)?, device.upload(&data.b)?, device.zeros(data.a.len())?);
    let ours = |c: &mut _| Ok(kernels::saxpy::launch(&device, a.len(), kernels::ALPHA, &a, &b, c)?);
    let with_rayon = |c: &mut [f32]| {
        c.par_iter_mut().zip(&data.a).zip(&data.b).for_each(|((c, a), b)| *c = kernels::ALPHA * a + b);
    };
    let mut values = vec![0.0; a.len()];
    ours(&mut c)?;
    with_rayon(&mut values);
    data.check("Lanework", &c.to_vec()?)?;
    data.check("rayon", &values)?;

    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(&device, count, || ours(&mut c)),
        &mut |count| on_host(count, || with_rayon(std::hint::black_box(&mut values))),
    ])?;
    let row = Row::new("cpu-saxpy", "saxpy on the CPU device, 2^26 f32", data.rate(seconds[0]), "GB/s");
    emit(row.beside("a rayon loop", data.rate(seconds[1])).target(Target::RatioAtLeast(0.95)))
}

fn on_host(count: usize, mut step: impl FnMut()) -> Result<f64> {
    measure::seconds(|| {
        (0..count).for_each(|_| step());
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The baselines are printed for the host and for CUDA by the same code, so this covers both.
    #[test]
    #[ignore = "needs g++"]
    fn the_generated_compton_baseline_and_our_printed_graph_agree_with_plain_rust() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into(), accepts_stale: false };
        let workload = compton_with(2);
        let sample = Sample::new(workload);
        // Whole vectors of any width.
        let inputs = sample.repeated(512);
        for (module, lanes) in [
            (compton_graph::squared_amplitude(2), Lanes::AsManyAsFit),
            (rivals::optimise((workload.trace)().unwrap()), Lanes::One),
        ] {
            let mut values = vec![f64::NAN; 512];
            InCpp::new(workload, &module, lanes, &store).unwrap().run(&inputs, &mut values);
            sample.check("g++", &values).unwrap();
        }
    }
}
