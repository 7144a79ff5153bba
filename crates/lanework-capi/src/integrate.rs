//! Monte Carlo integration of what a builder holds.

use std::ffi::c_char;

use lanework::{__private::dynamic::include, Integrator, integrate::Method};
use lanework_record::{InputGroup, ir::Type};

use crate::{
    BuilderHandle, DeviceHandle, Status,
    draft::Draft,
    pointer::{array, non_null, produce_all, read_sized, string},
    status::{CallError, Result, guard},
};

/// What to integrate over, and when to stop. After `bounds`, a field that is zero has its default.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Integration {
    /// `sizeof(LaneworkIntegration)`, as the program was compiled.
    pub struct_size: usize,
    /// The count of the variables.
    pub dimensions: usize,
    /// The lower and the upper bound of the first variable, then those of the second, and so on.
    pub bounds: *const f64,
    /// "vegas", which is the default, or "plain".
    pub method: *const c_char,
    /// It stops once each error is at most this share of its value. With no tolerance and no budget it is 0.001.
    pub tolerance: f64,
    /// An error of at most this size is accepted too.
    pub absolute_tolerance: f64,
    /// The most points to draw.
    pub budget: u64,
    /// The most points in an iteration.
    pub iteration_points: u64,
    /// The seed of the random numbers.
    pub seed: u64,
    /// Unless it is 0, a value that is not finite is taken as 0 and counted, and is no error.
    pub count_non_finite: u64,
    /// A file in which the run is saved as it goes, and from which it resumes.
    pub checkpoint: *const c_char,
}

/// The integral of one output.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard deviation.
    pub error: f64,
    /// How far the iterations scatter, against their own errors.
    pub chi2_per_dof: f64,
}

/// How an integration went.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct IntegrationSummary {
    /// 1 if there was a tolerance, and every error is within it and can be trusted; else 0.
    pub converged: u64,
    /// The iterations that count towards the result.
    pub iterations: u64,
    /// The points drawn.
    pub points: u64,
    /// Those of them at which a value was not finite.
    pub non_finite: u64,
}

impl Integration {
    /// # Safety
    /// `method` and `checkpoint` are null or C strings.
    unsafe fn applied_to<'a>(&self, integrator: Integrator<'a>) -> Result<Integrator<'a>> {
        // SAFETY: the caller's promise.
        let [method, checkpoint] =
            [self.method, self.checkpoint].map(|text| unsafe { string(text, "") }.ok());
        let method = match method.as_deref() {
            None | Some("vegas") => Method::Vegas,
            Some("plain") => Method::Plain,
            Some(other) => {
                return Err(CallError::invalid(format!("`method` is vegas or plain, not `{other}`")));
            }
        };
        let mut it = integrator.method(method).seed(self.seed).count_non_finite(self.count_non_finite != 0);
        it = unless_zero(self.tolerance).fold(it, Integrator::tolerance);
        it = unless_zero(self.absolute_tolerance).fold(it, Integrator::absolute_tolerance);
        it = unless_zero(self.budget).fold(it, Integrator::budget);
        it = unless_zero(self.iteration_points).fold(it, Integrator::iteration_points);
        Ok(checkpoint.into_iter().fold(it, |it, path| it.checkpoint(&*path)))
    }
}

fn unless_zero<T: Default + PartialEq>(number: T) -> impl Iterator<Item = T> {
    (number != T::default()).then_some(number).into_iter()
}

fn check_ports(draft: &Draft, results: &[Type], dimensions: usize, count: usize) -> Result<()> {
    let are_doubles =
        |types: &[Type], count: usize| types.len() == count && types.iter().all(|&ty| ty == Type::F64);
    let parameters = Vec::from_iter(draft.code.parameters().iter().map(|node| node.ty()));
    if draft.inputs.iter().any(|input| !matches!(input, InputGroup::Points(_))) {
        Err(CallError::invalid("an integrand takes no parameter and no table; make them constants"))
    } else if !are_doubles(&parameters, dimensions) {
        Err(CallError::invalid(format!("the integrand's inputs must be {dimensions} numbers, all f64")))
    } else if !are_doubles(results, count) {
        Err(CallError::invalid(format!("the integrand's outputs must be {count} numbers, all f64")))
    } else {
        Ok(())
    }
}

/// Integrates the function that the builder holds, and waits. Its inputs are an f64 for each variable, and its outputs
/// are `count` f64s, each of which gets an estimate. To run out of budget is no error.
///
/// # Safety
/// `integration` may be read, with what it points to; `out` has room for `count`, and `summary` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_integrate(
    device: DeviceHandle,
    builder: BuilderHandle,
    integration: *const Integration,
    out: *mut Estimate,
    count: usize,
    summary: *mut IntegrationSummary,
) -> Status {
    let integrate = || {
        let (device, summary) = (device.get()?, non_null(summary, "summary")?);
        // SAFETY: the caller's promise.
        let (integrator, bounds) = unsafe {
            let given = read_sized(integration, "integration", "set it with `sizeof`")?;
            let bounds = array(given.bounds.cast::<[f64; 2]>(), given.dimensions, "bounds")?.as_ref();
            (
                given.applied_to(device.integrator())?,
                Vec::from_iter(bounds.iter().map(|&[low, high]| (low, high))),
            )
        };
        let (recording, integrator) = builder.edit(|draft| {
            let recording = draft.recording()?;
            check_ports(draft, recording.results(), bounds.len(), count)?;
            Ok((recording, integrator.compiler(|compiler| draft.with_options(compiler))))
        })?;
        let integral = integrator.integrate(|x| include(&recording, x), &bounds)?;
        let lanework::Integral { converged, iterations, points, non_finite, estimates, .. } = integral;
        // SAFETY: the caller's promise.
        unsafe {
            summary.write(IntegrationSummary { converged: converged.into(), iterations, points, non_finite })
        };
        Ok(estimates.into_iter().map(|it| Estimate {
            value: it.value,
            error: it.error,
            chi2_per_dof: it.chi2_per_dof,
        }))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce_all(out, count, integrate) })
}
