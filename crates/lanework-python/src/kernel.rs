//! Kernels that Rust saved, and those in PTX, machine code or CUDA C++.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use lanework::__private::dynamic::{self, Formal, Type};
use lanework::__private::{self as runtime, alias, refuse_if_forked};
use lanework::{Buffer, CompiledKernel, Shape, cuda};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use crate::error::{OrRaise, about, released};
use crate::import::Imported;
use crate::map::misplaced;
use crate::number::{PyArgument, TypedNumber};
use crate::place::{OpenDevice, OwnerStream};
use crate::signals::interruptible;
use crate::{Few, formal, owner};

/// Threads, the block if it is given, and bytes of dynamic shared memory.
#[derive(FromPyObject)]
pub struct Threads<'py>(Bound<'py, PyAny>, Option<Bound<'py, PyAny>>, usize);

fn sizes(what: &str, sizes: &Bound<'_, PyAny>) -> PyResult<Shape> {
    let sides =
        sizes.extract::<usize>().map(|x| Few::from_elem(x, 1)).or_else(|_| sizes.extract::<Few<usize>>());
    match sides.as_deref() {
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok((x, y).into()),
        Ok(&[x, y, z]) => Ok((x, y, z).into()),
        _ => Err(PyValueError::new_err(format!(
            "`{what}` is a count, or up to three counts, not {}",
            sizes.repr()?
        ))),
    }
}

impl Threads<'_> {
    fn shape(&self) -> PyResult<Shape> {
        let shape = sizes("threads", &self.0)?.shared_bytes(self.2);
        self.1.as_ref().map_or(Ok(shape), |block| Ok(shape.block(sizes("block", block)?)))
    }
}

/// What a launch passes for one argument. It holds nothing of Python's.
enum KernelArgument {
    Number(TypedNumber),
    Bytes(Vec<u8>),
    Buffer { buffer: Buffer<u8>, is_written: bool },
}

impl KernelArgument {
    fn require_unspoiled(&self) -> lanework::Result<()> {
        match self {
            Self::Buffer { buffer, is_written: false } => dynamic::unspoiled(buffer),
            _ => Ok(()),
        }
    }
}

/// The arguments of a launch so far.
#[derive(Default)]
struct KernelArguments<'py> {
    passed: Few<KernelArgument>,
    arrays: Few<Imported<'py>>,
}

impl<'py> KernelArguments<'py> {
    fn add_array(&mut self, array: Imported<'py>, is_written: bool) -> PyResult<()> {
        let view = &array.view;
        if let Some(first) = self.arrays.first().filter(|first| first.view.place != view.place) {
            return Err(misplaced("the array", view.place, first.view.place));
        } else if !view.is_row_major() {
            return Err(PyValueError::new_err(
                "a kernel takes arrays that are contiguous, in row-major order",
            ));
        } else if is_written {
            view.require_writable()?;
            owner::announce_write(&array.object)?;
        }
        self.passed.push(KernelArgument::Buffer { buffer: alias(&view.buffer), is_written });
        self.arrays.push(array);
        Ok(())
    }

    fn place(&self, py: Python<'_>) -> PyResult<&'static OpenDevice> {
        self.arrays.first().map_or_else(|| OpenDevice::named(py, None), |first| Ok(first.view.place))
    }

    fn owners(arrays: &[Imported<'_>]) -> PyResult<Few<OwnerStream>> {
        arrays.iter().map(owner::order).collect()
    }

    /// Adds an argument of a saved kernel.
    fn add(&mut self, formal: &Formal, object: &Bound<'py, PyAny>) -> PyResult<()> {
        if formal.is_buffer {
            return self.add_array(formal::array(object, formal)?, formal.is_written);
        }
        self.passed.push(match (object.cast::<PyBytes>(), &formal.scalars[..]) {
            (Ok(bytes), _) => KernelArgument::Bytes(bytes.as_bytes().into()),
            (_, []) => KernelArgument::Bytes(vec![0; formal.size]),
            (_, &[ty]) if ty.size() as usize == formal.size => {
                KernelArgument::Number(formal::number(object, ty)?)
            }
            _ => {
                return Err(PyTypeError::new_err(format!(
                    "it is a struct; pass its {} bytes as `bytes`",
                    formal.size
                )));
            }
        });
        Ok(())
    }
}

#[pyclass(frozen, module = "lanework._native", name = "Kernel")]
pub struct PyKernel {
    kernel: lanework::Kernel,
    #[pyo3(get)]
    name: String,
    formals: Vec<Formal>,
    /// Locked only with the GIL held.
    compiled: Mutex<Vec<CompiledKernel>>,
}

#[pymethods]
impl PyKernel {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        released(py, || {
            // SAFETY: the manual says that a saved kernel is code, to be trusted as a Python module is.
            let kernel = unsafe { lanework::Kernel::load(saved) }?;
            let (name, formals) = (kernel.name()?.to_owned(), dynamic::formals(&kernel)?);
            Ok(Self { kernel, name, formals, compiled: Mutex::default() })
        })
    }

    fn launch(&self, threads: Threads<'_>, arguments: &Bound<'_, PyTuple>, wait: bool) -> PyResult<()> {
        let (py, name, mut launch) = (arguments.py(), &self.name, KernelArguments::default());
        refuse_if_forked().or_raise(py)?;
        if arguments.len() != self.formals.len() {
            let names: Vec<_> = self.formals.iter().map(|formal| &*formal.name).collect();
            let (names, given) = (names.join(", "), arguments.len());
            return Err(PyTypeError::new_err(format!(
                "kernel `{name}` takes ({names}), but was given {given} arguments"
            )));
        }
        for (formal, object) in self.formals.iter().zip(arguments) {
            let blame =
                |error| about(py, error, format_args!("argument `{}` of kernel `{name}`", formal.name));
            launch.add(formal, &object).map_err(blame)?;
        }
        let (place, shape) = (launch.place(py)?, threads.shape()?);
        let (kernel, KernelArguments { mut passed, arrays }) = (self.compiled_for(py, place)?, launch);
        place.run(py, &KernelArguments::owners(&arrays)?, wait, |queue| {
            passed.iter().try_for_each(KernelArgument::require_unspoiled)?;
            let arguments = passed.iter_mut().map(|passed| match passed {
                KernelArgument::Number(number) => runtime::Argument::bytes(number.bytes()),
                KernelArgument::Bytes(bytes) => runtime::Argument::bytes(bytes),
                KernelArgument::Buffer { buffer, is_written: true } => runtime::write(buffer),
                KernelArgument::Buffer { buffer, .. } => runtime::read(buffer),
            });
            kernel.launch_with(queue, shape, &arguments.collect::<Few<_>>())
        })
    }
}

impl PyKernel {
    fn compiled_for(&self, py: Python<'_>, place: &OpenDevice) -> PyResult<CompiledKernel> {
        let compiled = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled().iter().find(|known| *known.device() == place.device) {
            return Ok(known.clone());
        }
        let (kernel, device) = (self.kernel.clone(), place.device.clone());
        let loaded = interruptible(py, || dynamic::apart(move || kernel.compile(&device)));
        loaded.inspect(|kernel| compiled().push(kernel.clone()))
    }
}

#[pyclass(frozen, module = "lanework._native", name = "Module")]
pub struct PyForeignModule(cuda::Module);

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
    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        interruptible(py, || dynamic::apart(move || cuda::Module::from_file(path))).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, name: &str, bytes: &[u8]) -> PyResult<Self> {
        released(py, || cuda::Module::from_bytes(name, bytes)).map(Self)
    }

    fn guarded(&self, py: Python<'_>) -> PyResult<Self> {
        self.0.guarded().map(Self).or_raise(py)
    }

    fn launch(
        &self,
        entry: &str,
        threads: Threads<'_>,
        arguments: &Bound<'_, PyTuple>,
        wait: bool,
    ) -> PyResult<()> {
        let (py, mut launch) = (arguments.py(), KernelArguments::default());
        refuse_if_forked().or_raise(py)?;
        for (object, position) in arguments.iter().zip(1..) {
            let added = PyArgument::new(&object).and_then(|argument| match argument {
                PyArgument::Number(number) => {
                    launch.passed.push(KernelArgument::Number(number));
                    Ok(())
                }
                PyArgument::Array(array) => {
                    let is_written = array.view.is_writable;
                    launch.add_array(array, is_written)
                }
            });
            added
                .map_err(|error| about(py, error, format_args!("argument {position} of kernel `{entry}`")))?;
        }
        let (place, shape, KernelArguments { mut passed, arrays }) =
            (launch.place(py)?, threads.shape()?, launch);
        place.run(py, &KernelArguments::owners(&arrays)?, wait, |queue| {
            let arguments = passed.iter_mut().map(|passed| match passed {
                KernelArgument::Number(number) => by_value(number),
                KernelArgument::Buffer { buffer, is_written: true } => cuda::Argument::write(buffer),
                KernelArgument::Buffer { buffer, .. } => cuda::Argument::read(buffer),
                KernelArgument::Bytes(_) => unreachable!("only saved kernels take bytes"),
            });
            // SAFETY: the manual says that foreign code is trusted to stay within its arrays, unless it is guarded.
            unsafe { self.0.launch(queue, entry, shape, &arguments.collect::<Few<_>>()) }
        })
    }
}
