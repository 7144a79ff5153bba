//! Kernels in PTX, machine code or CUDA C++.

use std::path::PathBuf;
use std::sync::Arc;

use lanework::__private::dynamic::{self, Mode, Type};
use lanework::__private::refuse_if_forked;
use lanework::cuda;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use rustc_hash::FxHashMap;

use crate::Few;
use crate::cell::GilCell;
use crate::error::{OrRaise, about, released};
use crate::kernel::{KernelArguments, LaunchArgument, launch_of, shape_of};
use crate::number::{PyArgument, TypedNumber};
use crate::repeat::front::{CallArguments, Repeated};
use crate::repeat::{Expected, ExpectedAxes, Repeatable};
use crate::signals::interruptible;

/// The base of `lanework.Module`, so that `launch` costs no Python frame.
#[pyclass(frozen, subclass, module = "lanework._native", name = "Module")]
pub struct PyForeignModule {
    module: cuda::Module,
    /// Of each entry, the latest launch that could be repeated quickly.
    latest: GilCell<FxHashMap<String, Arc<Repeatable>>>,
}

impl From<cuda::Module> for PyForeignModule {
    fn from(module: cuda::Module) -> Self {
        Self { module, latest: GilCell::default() }
    }
}

impl Repeated for PyForeignModule {
    const METHOD: &str = "launch";

    #[inline]
    fn repeat<'py>(
        &self,
        py: Python<'py>,
        given: &CallArguments<'_, 'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let entry =
            given.positional.first().and_then(|entry| entry.cast_exact::<PyString>().ok()?.to_str().ok());
        let latest = entry.and_then(|entry| self.latest.with(py, |latest| latest.get(entry).cloned()));
        let Some((earlier, (shape, arguments, wait))) = latest.zip(launch_of(py, given, 1)) else {
            return Ok(None);
        };
        Ok(earlier.launch(py, shape, arguments, wait)?.then(|| py.None().into_bound(py)))
    }
}

fn by_value(number: &TypedNumber) -> cuda::Argument<'static> {
    use cuda::Argument;
    let bits = number.bits();
    match (number.sort.dtype.scalar, number.sort.dtype.size()) {
        (Type::F32, 4) => Argument::value(f32::from_bits(bits as u32)),
        (Type::F64, 8) => Argument::value(f64::from_bits(bits)),
        (Type::F32, _) => Argument::value([bits]),
        (Type::F64, _) => {
            Argument::value([0, 1].map(|part| u64::from_le_bytes(number.bytes().as_chunks().0[part])))
        }
        (_, 1) => Argument::value(bits as u8),
        (_, 2) => Argument::value(bits as u16),
        (_, 4) => Argument::value(bits as u32),
        _ => Argument::value(bits),
    }
}

#[pymethods]
impl PyForeignModule {
    /// The same code, for an object of a subclass.
    #[new]
    fn new(other: &Self) -> Self {
        other.module.clone().into()
    }

    #[staticmethod]
    fn _from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        interruptible(py, || dynamic::apart(move || cuda::Module::from_file(path))).map(Self::from)
    }

    #[staticmethod]
    fn _from_bytes(py: Python<'_>, name: &str, bytes: &[u8]) -> PyResult<Self> {
        released(py, || cuda::Module::from_bytes(name, bytes)).map(Self::from)
    }

    fn _guarded(&self, py: Python<'_>) -> PyResult<Self> {
        self.module.guarded().map(Self::from).or_raise(py)
    }

    /// As `Kernel.launch`, but all threads of the last block run.
    ///
    /// An array is passed as its address. Python's numbers have 8 bytes, so write `numpy.int32(n)` for C's `int`. Sizes
    /// and kinds are checked. Every writable array counts as written.
    #[pyo3(signature = (entry, threads, /, *arguments, block=None, shared_bytes=0, wait=true))]
    fn launch(
        &self,
        entry: &str,
        threads: &Bound<'_, PyAny>,
        arguments: &Bound<'_, PyTuple>,
        block: Option<&Bound<'_, PyAny>>,
        shared_bytes: usize,
        wait: bool,
    ) -> PyResult<()> {
        let (py, mut launch, mut expected) = (arguments.py(), KernelArguments::default(), Vec::new());
        refuse_if_forked().or_raise(py)?;
        for (object, position) in arguments.iter().zip(1..) {
            let added = PyArgument::new(&object).and_then(|argument| match argument {
                PyArgument::Number(number) if number.sort.dtype.structure.is_some() => {
                    Err(PyTypeError::new_err("a struct cannot be passed by value"))
                }
                PyArgument::Number(number) => {
                    expected.push(Expected::Number(number.sort, None));
                    launch.passed.push(LaunchArgument::Number(number));
                    Ok(())
                }
                PyArgument::Array(array) => {
                    let is_written = array.view.is_writable;
                    expected.push(Expected::Array(array.view.dtype, Mode::Update, ExpectedAxes::Unseen));
                    launch.add_array(array, is_written, false)
                }
            });
            added
                .map_err(|error| about(py, error, format_args!("argument {position} of kernel `{entry}`")))?;
        }
        let (place, shape) = (launch.place(py)?, shape_of(threads, block, shared_bytes)?);
        let (owners, passed) = (launch.owners()?, &mut launch.passed);
        let plain = place.run(py, &owners, wait, |queue| {
            let arguments = passed.iter_mut().map(|passed| match passed {
                LaunchArgument::Number(number) => by_value(number),
                LaunchArgument::Buffer { buffer, is_written: true } => cuda::Argument::write(buffer),
                LaunchArgument::Buffer { buffer, .. } => cuda::Argument::read(buffer),
                LaunchArgument::Bytes(_) => unreachable!("only saved kernels take bytes"),
            });
            // SAFETY: the manual says that foreign code is trusted to stay within its arrays, unless it is guarded.
            unsafe { self.module.launch(queue, entry, shape, &arguments.collect::<Few<_>>()) }?;
            self.module.plain_entry(&place.device, entry)
        })?;
        let repeatable = plain.and_then(|(kernel, offsets, bytes)| {
            Repeatable::with_places(
                (&kernel, bytes),
                place,
                expected,
                offsets.into_iter().map(|offset| (offset, 1)),
            )
        });
        self.latest.with(py, |latest| latest.extend(repeatable.map(|it| (entry.to_owned(), Arc::new(it)))));
        Ok(())
    }
}
