//! The CPU device, beside C and rayon on as many threads.

use anyhow::{Context, Result};
use lanework::Device;
use lanework_ir::Module;
use rayon::prelude::*;

use super::functions::{RATE, load_and_check};
use super::kernels::{self, SaxpyData};
use super::{emit, rivals};
use crate::baseline::c_source;
use crate::baseline::store::{Recipe, Store};
use crate::report::{Row, Target};
use crate::workloads::{Sample, Workload, compton_with};
use crate::{host, measure};

/// A workload's graph, compiled as a C function of one point.
struct ScalarC {
    point: unsafe extern "C" fn(*const f64, *mut f64),
    widths: [usize; 2],
    _library: libloading::Library,
}

impl ScalarC {
    fn new(workload: &Workload, module: &Module, store: &Store) -> Result<Self> {
        let recipe = Recipe::c_library(workload.name, c_source::scalar_c(module)?);
        let path = store.get(&recipe)?.path.context("gcc ran out of time")?;
        // SAFETY: `scalar_c`'s text has no initialisers, and gives `point` this signature.
        unsafe {
            let library = libloading::Library::new(std::path::absolute(path)?)?;
            let widths = [module.entry().params.len(), module.entry().results.len()];
            Ok(Self { point: *library.get(b"point")?, widths, _library: library })
        }
    }

    fn run(&self, inputs: &[f64], values: &mut [f64]) {
        let points = inputs.par_chunks_exact(self.widths[0]).zip(values.par_chunks_exact_mut(self.widths[1]));
        // SAFETY: the function reads one point's inputs and writes one point's outputs.
        points.for_each(|(x, y)| unsafe { (self.point)(x.as_ptr(), y.as_mut_ptr()) });
    }
}

pub fn compton(store: &Store) -> Result<()> {
    let workload = compton_with(3);
    let (device, sample, points) = (Device::cpu()?, Sample::new(workload), host::threads() << 14);
    let inputs = sample.repeated(points);
    let mut function = (workload.compile)(&device, device.compiler())?;
    load_and_check(&mut *function, &device, &sample, &inputs)?;

    let in_c = ScalarC::new(workload, &rivals::optimised(workload)?, store)?;
    let mut values = vec![f64::NAN; points * workload.outputs];
    in_c.run(&inputs, &mut values);
    sample.check("gcc", &values)?;

    let seconds = measure::compare(&mut [
        &mut |count| measure::repeated(&device, count, || function.run()),
        &mut |count| on_host(count, || in_c.run(&inputs, &mut values)),
    ])?;
    let rate = |seconds: f64| points as f64 / seconds / 1e6;
    let row =
        Row::new("cpu-compton", format!("{} on the CPU device", workload.title), rate(seconds[0]), RATE);
    emit(row.beside("scalar C, gcc -O2 -march=native", rate(seconds[1])).target(Target::RatioAtLeast(1.0)))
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
    emit(row.beside("a rayon loop", data.rate(seconds[1])).target(Target::RatioAtLeast(0.5)))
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
    use crate::baseline::compton_graph;

    /// The baselines are printed as C and as CUDA C++ by the same code, so this covers both.
    #[test]
    #[ignore = "needs gcc"]
    fn the_generated_compton_baseline_and_our_printed_graph_agree_with_plain_rust() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into(), accepts_stale: false };
        let workload = compton_with(2);
        let sample = Sample::new(workload);
        for module in [compton_graph::squared_amplitude(2), rivals::optimised(workload).unwrap()] {
            let mut values = vec![f64::NAN; sample.inputs.len() / workload.inputs];
            ScalarC::new(workload, &module, &store).unwrap().run(&sample.inputs, &mut values);
            sample.check("gcc", &values).unwrap();
        }
    }
}
