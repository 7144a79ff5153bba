//! `Kernel.launch`: from the arguments to the kernel for their types, with no Python code run once that is compiled.

use std::sync::{Arc, Mutex, PoisonError};

use lanework::__private::dynamic::{ArrayForm, Type};
use lanework::__private::refuse_if_forked;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rustc_hash::FxHashMap;

use crate::array::{ArrayKind, Imported};
use crate::cell::GilCell;
use crate::dtype::Dtype;
use crate::error::{OrRaise, about};
use crate::geometry::{self, FixedAxes};
use crate::kernel::{KernelArguments, PyKernel, launch_of, shape_of};
use crate::number::{ArgumentSort, PyArgument, TypedNumber};
use crate::repeat::Repeatable;
use crate::repeat::front::{CallArguments, Repeated};
use crate::{Few, formal, from_package};

/// What decides the code for one argument of a kernel that is written in Python.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum KernelSort {
    /// With whether it is one of Python's integers that fits 32 bits, and so needs few checks for overflow.
    Number(ArgumentSort, bool),
    Array(Dtype, ArrayForm),
    /// The very elements of the argument at this position.
    Again(usize),
}

struct KernelVariant {
    kernel: Py<PyKernel>,
    /// For each argument.
    fixed: Vec<FixedAxes>,
}

/// The base of `lanework.Kernel`, so that `launch` costs no Python frame. If no saved kernel is given, that class has
/// `_trace`, which is called with a description of each argument if they are new, and `_launch_in_parts`.
#[pyclass(frozen, subclass, module = "lanework._native")]
pub struct Launcher {
    saved: Option<Py<PyKernel>>,
    name: String,
    /// Locked only with the GIL held, and never while Python code runs.
    variants: Mutex<FxHashMap<Few<KernelSort>, Vec<Arc<KernelVariant>>>>,
    /// The latest launch that could be repeated quickly.
    latest: GilCell<Option<Arc<Repeatable>>>,
}

impl Repeated for Launcher {
    const METHOD: &str = "launch";

    #[inline]
    fn repeat<'py>(
        &self,
        py: Python<'py>,
        given: &CallArguments<'_, 'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let latest = self.latest.with(py, |latest| latest.clone());
        let Some((earlier, (shape, arguments, wait))) = latest.zip(launch_of(py, given, 0)) else {
            return Ok(None);
        };
        Ok(earlier.launch(py, shape, arguments, wait)?.then(|| py.None().into_bound(py)))
    }
}

#[pymethods]
impl Launcher {
    #[new]
    fn new(name: String, saved: Option<Py<PyKernel>>) -> Self {
        Self { saved, name, variants: Mutex::default(), latest: GilCell::default() }
    }

    /// Runs so many threads on the device that holds the arrays.
    ///
    /// With `wait=False` the launch is only queued, and a fault is raised by `lanework.synchronize`.
    #[pyo3(signature = (threads, /, *arguments, block=None, shared_bytes=0, wait=true))]
    fn launch(
        kernel: &Bound<'_, Self>,
        threads: &Bound<'_, PyAny>,
        arguments: &Bound<'_, PyTuple>,
        block: Option<&Bound<'_, PyAny>>,
        shared_bytes: usize,
        wait: bool,
    ) -> PyResult<()> {
        let (py, this) = (kernel.py(), kernel.get());
        refuse_if_forked().or_raise(py)?;
        let shape = shape_of(threads, block, shared_bytes)?;
        let variant;
        let (code, launch) = match &this.saved {
            Some(saved) => (saved.get(), saved.get().arguments(arguments)?),
            None if let Some(given) = this.taken(arguments)? => {
                let sorts = sorts(&given);
                variant = this.variant(kernel, &given, &sorts)?;
                (variant.kernel.get(), this.arguments(&variant, given, &sorts)?)
            }
            None => {
                let options = PyDict::new(py);
                options.set_item("block", block)?;
                options.set_item("shared_bytes", shared_bytes)?;
                options.set_item("wait", wait)?;
                return kernel
                    .call_method("_launch_in_parts", (threads, arguments), Some(&options))
                    .map(drop);
            }
        };
        let repeatable = code.launch(py, shape, launch, wait)?.map(Arc::new);
        this.latest.with(py, |latest| *latest = repeatable);
        Ok(())
    }

    /// What `_trace` would be given for these arguments.
    fn _describe<'py>(&self, arguments: &Bound<'py, PyTuple>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let described = |given: Few<_>| described(arguments.py(), &given, &sorts(&given));
        self.taken(arguments)?.map(described).transpose()
    }
}

fn sorts(given: &[PyArgument<'_>]) -> Few<KernelSort> {
    let sort = |(position, argument): (usize, &PyArgument<'_>)| match argument {
        PyArgument::Number(number) => KernelSort::Number(number.sort, number.is_small_integer()),
        PyArgument::Array(Imported { view, .. }) => {
            let is_same =
                |other: &PyArgument<'_>| other.array().is_some_and(|other| other.view.is_same(view));
            let earlier = given[..position].iter().position(is_same);
            earlier.map_or(KernelSort::Array(view.dtype, geometry::form_of(view)), KernelSort::Again)
        }
    };
    given.iter().enumerate().map(sort).collect()
}

fn described<'py>(
    py: Python<'py>,
    given: &[PyArgument<'py>],
    sorts: &[KernelSort],
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let describe = |(argument, sort): (&PyArgument<'py>, &KernelSort)| match (argument, *sort) {
        (_, KernelSort::Again(position)) => Ok(position.into_pyobject(py)?.into_any()),
        (PyArgument::Array(array), _) => geometry::described(py, &array.view),
        (PyArgument::Number(number), _) => {
            let ArgumentSort { dtype, is_weak, is_pythons, .. } = number.sort;
            let passed = if number.is_small_integer() { Dtype::real(Type::I32) } else { dtype };
            Ok(((dtype, is_weak, is_pythons), passed).into_pyobject(py)?.into_any())
        }
    };
    given.iter().zip(sorts).map(describe).collect()
}

impl Launcher {
    fn blame(&self, py: Python<'_>, error: PyErr, position: usize) -> PyErr {
        about(py, error, format_args!("argument {} of kernel `{}`", position + 1, self.name))
    }

    /// `None` if some argument is neither a number nor an array.
    fn taken<'py>(&self, objects: &Bound<'py, PyTuple>) -> PyResult<Option<Few<PyArgument<'py>>>> {
        let (py, mut given) = (objects.py(), Few::new());
        for (position, object) in objects.iter().enumerate() {
            let take = || match ArrayKind::of(&object)? {
                kind if let Some(number) = TypedNumber::of(&object, kind)? => {
                    Ok(Some(PyArgument::Number(number)))
                }
                ArrayKind::Other
                    if !from_package!(py, "_libraries", "is_array")?.call1((&object,))?.is_truthy()? =>
                {
                    Ok(None)
                }
                _ => formal::in_place(&object).map(PyArgument::Array).map(Some),
            };
            let Some(argument) = take().map_err(|error| self.blame(py, error, position))? else {
                return Ok(None);
            };
            given.push(argument);
        }
        Ok(Some(given))
    }

    fn variant<'py>(
        &self,
        kernel: &Bound<'py, PyAny>,
        given: &[PyArgument<'py>],
        sorts: &[KernelSort],
    ) -> PyResult<Arc<KernelVariant>> {
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let suits = |variant: &&Arc<KernelVariant>| {
            let mut arrays =
                given.iter().zip(&variant.fixed).filter_map(|(it, fixed)| Some((it.array()?, fixed)));
            arrays.all(|(array, fixed)| geometry::has_lengths(&array.view.shape, fixed))
        };
        if let Some(known) = variants().get(sorts).and_then(|known| known.iter().find(suits)) {
            return Ok(known.clone());
        }
        let described = described(kernel.py(), given, sorts)?;
        let code = kernel.call_method1("_trace", (&described,))?.extract()?;
        let fixed = given.iter().zip(&described).zip(sorts).map(|((argument, described), sort)| {
            match (argument, sort) {
                (PyArgument::Array(array), KernelSort::Array(..)) => {
                    geometry::fixed_axes(described, &array.view)
                }
                _ => Ok(Vec::new()),
            }
        });
        let variant = Arc::new(KernelVariant { kernel: code, fixed: fixed.collect::<PyResult<_>>()? });
        variants().entry(sorts.into()).or_default().push(variant.clone());
        Ok(variant)
    }

    fn arguments<'py>(
        &self,
        variant: &KernelVariant,
        given: Few<PyArgument<'py>>,
        sorts: &[KernelSort],
    ) -> PyResult<KernelArguments<'py>> {
        let (formals, mut launch) = (&variant.kernel.get().formals, KernelArguments::default());
        for (position, (argument, sort)) in given.into_iter().zip(sorts).enumerate() {
            match (argument, *sort) {
                (PyArgument::Number(number), _) => launch.add_traced_number(number),
                (PyArgument::Array(array), KernelSort::Array(_, form)) => {
                    let (py, formal) = (array.object.py(), &formals[launch.formals_given()]);
                    let added = launch.add_whole(array, formal, form, variant.fixed[position].clone());
                    added.map_err(|error| self.blame(py, error, position))?;
                }
                (PyArgument::Array(_), _) => launch.forget_repeat(),
            }
        }
        Ok(launch)
    }
}
