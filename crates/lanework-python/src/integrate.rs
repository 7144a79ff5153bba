//! `Function.integrate`.

use std::path::PathBuf;

use lanework::__private::dynamic::include;
use lanework::integrate::{Estimate, Histogram, Method};
use lanework::{Integral, Integrator, Real, Val};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::options::{self, Options, choice, fields};
use crate::place::OpenDevice;
use crate::ranks::Communicator;
use crate::recorder::PyRecording;
use crate::{progress, signals};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct IntegralSettings {
    bounds: Vec<(f64, f64)>,
    method: String,
    tolerance: Option<f64>,
    absolute_tolerance: Option<f64>,
    budget: Option<u64>,
    seed: u64,
    iteration_points: Option<u64>,
    count_non_finite: bool,
    /// It gives 1 or 0.
    cut: Option<Py<PyRecording>>,
    histograms: Vec<(Py<PyRecording>, (f64, f64), usize)>,
    checkpoint: Option<PathBuf>,
    progress: Option<Py<PyAny>>,
    ranks: Option<Communicator>,
    /// It overrules the options.
    device: Option<String>,
}

impl IntegralSettings {
    fn apply<'a>(&'a self, integrator: Integrator<'a>) -> Integrator<'a> {
        let mut it = integrator.seed(self.seed).count_non_finite(self.count_non_finite);
        it = self.tolerance.into_iter().fold(it, Integrator::tolerance);
        it = self.absolute_tolerance.into_iter().fold(it, Integrator::absolute_tolerance);
        it = self.budget.into_iter().fold(it, Integrator::budget);
        it = self.iteration_points.into_iter().fold(it, Integrator::iteration_points);
        it = self.checkpoint.iter().fold(it, Integrator::checkpoint);
        it = self.ranks.iter().fold(it, |it, ranks| it.ranks(ranks));
        if let Some(cut) = &self.cut {
            it = it.cut(|x| include(&cut.get().0, x)[0] > Val::of(0.5));
        }
        self.histograms.iter().fold(it, |it, (observable, (low, high), bins)| {
            it.histogram(|x| include(&observable.get().0, x)[0], *low..*high, *bins)
        })
    }
}

/// Gives the fields of a `lanework.Integral`.
#[pyfunction]
pub fn integrate<'py>(
    py: Python<'py>,
    recording: &PyRecording,
    options: &Options,
    settings: IntegralSettings,
) -> PyResult<Bound<'py, PyDict>> {
    let method = choice("method", &settings.method, &[("vegas", Method::Vegas), ("plain", Method::Plain)])?;
    let place = OpenDevice::named(py, settings.device.as_deref().or(options.device.as_deref()))?;
    let outcome = progress::shown(py, (options.apply(place.device.compiler()), &options.name), |compiler| {
        let mut integrator = settings.apply(place.device.integrator()).method(method);
        if let Some(callback) = &settings.progress {
            integrator = integrator.progress(|so_far| {
                signals::stop_ticking();
                signals::call_back(|py| callback.call1(py, (integral(py, so_far)?,)).map(drop))
            });
        }
        let integrator = integrator.compiler(|_| compiler).interruption(signals::has_raised);
        integrator.integrate(|x| include(&recording.0, x), &settings.bounds)
    });
    integral(py, &outcome?)
}

fn integral<'py>(py: Python<'py>, integral: &Integral) -> PyResult<Bound<'py, PyDict>> {
    let histogram =
        |it: &Histogram| Ok(fields!(py, it; values errors; range = (it.range.start, it.range.end)));
    let estimate = |it: &Estimate| {
        let histograms = it.histograms.iter().map(histogram).collect::<PyResult<Vec<_>>>()?;
        Ok(fields!(py, it; value error chi2_per_dof; histograms = histograms, _text = it.to_string()))
    };
    Ok(fields!(py, integral;
        value error chi2_per_dof converged iterations points evaluations non_finite;
        estimates = integral.estimates.iter().map(estimate).collect::<PyResult<Vec<_>>>()?,
        time = integral.time.as_secs_f64(),
        report = options::report(py, &integral.report)?
    ))
}
