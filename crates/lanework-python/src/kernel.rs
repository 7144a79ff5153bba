//! Kernels that were saved or traced, and the arguments of any launch.

use std::sync::{Mutex, PoisonError};

use lanework::__private::dynamic::{self, ArrayForm, Formal, Mode};
use lanework::__private::{self as runtime, alias, refuse_if_forked};
use lanework::{Buffer, CompiledKernel, Shape};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyTuple};

use crate::array::{ArrayKind, Imported, owner};
use crate::error::{about, released};
use crate::geometry::{self, FixedAxes, Geometry};
use crate::number::TypedNumber;
use crate::place::{OpenDevice, Owners, misplaced};
use crate::repeat::front::CallArguments;
use crate::repeat::{Expected, ExpectedAxes, Repeatable};
use crate::view::numbers;
use crate::{Few, formal, progress};

fn sizes(what: &str, sizes: &Bound<'_, PyAny>) -> PyResult<Shape> {
    let sides = match sizes.is_instance_of::<PyTuple>() {
        true => numbers(sizes),
        false => {
            sizes.extract::<usize>().map(|x| Few::from_elem(x, 1)).or_else(|_| sizes.extract::<Few<usize>>())
        }
    };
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

#[inline]
pub fn shape_of(
    threads: &Bound<'_, PyAny>,
    block: Option<&Bound<'_, PyAny>>,
    shared_bytes: usize,
) -> PyResult<Shape> {
    let count = threads.cast_exact::<PyInt>().ok().and_then(|count| count.extract::<usize>().ok());
    let shape =
        count.map_or_else(|| sizes("threads", threads), |count| Ok(count.into()))?.shared_bytes(shared_bytes);
    block.map_or(Ok(shape), |block| Ok(shape.block(sizes("block", block)?)))
}

/// The shape of a launch whose threads come after so many other arguments, what follows them, and whether it waits.
/// `None` if it is not plainly right.
#[inline]
pub fn launch_of<'a, 'py>(
    py: Python<'py>,
    given: &CallArguments<'a, 'py>,
    before: usize,
) -> Option<(Shape, &'a [Bound<'py, PyAny>], bool)> {
    refuse_if_forked().ok()?;
    let [wait, block, shared_bytes] =
        given.keywords([intern!(py, "wait"), intern!(py, "block"), intern!(py, "shared_bytes")])?;
    let (threads, arguments) = given.positional.get(before..)?.split_first()?;
    let shared_bytes = shared_bytes.map_or(Ok(0), |bytes| bytes.extract()).ok()?;
    let shape = shape_of(threads, block.filter(|block| !block.is_none()), shared_bytes).ok()?;
    let wait = wait.map_or(Ok(true), |wait| wait.cast_exact::<PyBool>().map(|wait| wait.is_true())).ok()?;
    Some((shape, arguments, wait))
}

/// What a launch passes for one argument. It holds nothing of Python's.
pub enum LaunchArgument {
    Number(TypedNumber),
    Bytes(Geometry),
    Buffer { buffer: Buffer<u8>, is_written: bool },
}

impl LaunchArgument {
    fn require_unspoiled(&self) -> lanework::Result<()> {
        match self {
            Self::Buffer { buffer, is_written: false } => dynamic::unspoiled(buffer),
            _ => Ok(()),
        }
    }
}

/// The arguments of a launch so far.
#[derive(Default)]
pub struct KernelArguments<'py> {
    pub passed: Few<LaunchArgument>,
    arrays: Few<Imported<'py>>,
    expected: Vec<Expected>,
    is_unrepeatable: bool,
}

impl<'py> KernelArguments<'py> {
    pub fn add_array(&mut self, array: Imported<'py>, is_written: bool, has_geometry: bool) -> PyResult<()> {
        let view = &array.view;
        if let Some(first) = self.arrays.first().filter(|first| first.view.place != view.place) {
            return Err(misplaced("the array", view.place, first.view.place));
        } else if !has_geometry && !view.is_row_major() {
            return Err(PyValueError::new_err(
                "a kernel takes arrays that are contiguous, in row-major order",
            ));
        } else if is_written {
            view.require_writable()?;
            owner::announce_write(&array.object)?;
        }
        self.passed.push(LaunchArgument::Buffer { buffer: alias(&view.buffer), is_written });
        self.arrays.push(array);
        Ok(())
    }

    /// Adds an array, and its geometry if the form has one.
    pub fn add_whole(
        &mut self,
        array: Imported<'py>,
        formal: &Formal,
        form: ArrayForm,
        fixed: FixedAxes,
    ) -> PyResult<()> {
        let (view, is_written) = (&array.view, formal.is_written);
        let geometry = (form != ArrayForm::Flat).then(|| geometry::of_view(view, form)).transpose()?;
        self.is_unrepeatable |= view.dtype.size() != formal.size || !view.is_row_major();
        let mode = if is_written { Mode::Update } else { Mode::Read };
        self.expected.push(Expected::Array(
            view.dtype,
            mode,
            ExpectedAxes::Whole { count: view.shape.len(), form, fixed },
        ));
        self.add_array(array, is_written, geometry.is_some())?;
        self.passed.extend(geometry.map(LaunchArgument::Bytes));
        Ok(())
    }

    pub fn add_traced_number(&mut self, number: TypedNumber) {
        self.expected.push(Expected::Number(number.sort, Some(number.is_small_integer())));
        self.passed.push(LaunchArgument::Bytes(number.traced_bytes().into()));
    }

    pub fn forget_repeat(&mut self) {
        self.is_unrepeatable = true;
    }

    pub fn formals_given(&self) -> usize {
        self.passed.len()
    }

    pub fn place(&self, py: Python<'_>) -> PyResult<&'static OpenDevice> {
        self.arrays.first().map_or_else(|| OpenDevice::named(py, None), |first| Ok(first.view.place))
    }

    pub fn owners(&self) -> PyResult<Owners> {
        self.arrays.iter().map(owner::order).collect()
    }

    /// Adds an argument of a saved kernel.
    fn add(&mut self, formal: &Formal, form: ArrayForm, object: &Bound<'py, PyAny>) -> PyResult<()> {
        if formal.is_buffer {
            let array = formal::array(object, formal)?;
            let (axes, size) = (form.axes(), formal.size);
            if form != ArrayForm::Flat && (array.view.shape.len(), array.view.dtype.size()) != (axes, size) {
                return Err(PyTypeError::new_err(format!(
                    "the kernel takes {axes} axes, with elements of {size} bytes"
                )));
            }
            return self.add_whole(array, formal, form, Vec::new());
        }
        let whole = TypedNumber::of(object, ArrayKind::of(object)?).ok().flatten();
        let whole = whole.filter(|it| it.sort.dtype.parts() > 1 && it.bytes().len() == formal.size);
        let bytes = match (object.cast::<PyBytes>(), &formal.scalars[..], whole) {
            (Ok(bytes), ..) => bytes.as_bytes().into(),
            (_, [], _) => smallvec::smallvec![0; formal.size],
            (_, &[ty], _) if ty.size() as usize == formal.size => {
                self.passed.push(LaunchArgument::Number(formal::number(object, ty)?));
                self.expected.push(Expected::Converted(ty));
                return Ok(());
            }
            (_, scalars, Some(whole))
                if !whole.sort.dtype.is_complex || scalars == [whole.sort.dtype.scalar] =>
            {
                whole.bytes().into()
            }
            _ => {
                return Err(PyTypeError::new_err(format!(
                    "it is a struct; pass its {} bytes as `bytes`, or an element of a structured array",
                    formal.size
                )));
            }
        };
        self.forget_repeat();
        self.passed.push(LaunchArgument::Bytes(bytes));
        Ok(())
    }
}

#[pyclass(frozen, module = "lanework._native", name = "Kernel")]
pub struct PyKernel {
    kernel: lanework::Kernel,
    #[pyo3(get)]
    name: String,
    pub formals: Vec<Formal>,
    /// Locked only with the GIL held.
    compiled: Mutex<Vec<CompiledKernel>>,
}

#[pymethods]
impl PyKernel {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        // SAFETY: the manual says that a saved kernel is code, to be trusted as a Python module is.
        released(py, || Self::of(unsafe { lanework::Kernel::load(saved) }?))
    }

    fn save(&self, py: Python<'_>) -> PyResult<String> {
        released(py, || self.kernel.save())
    }
}

impl PyKernel {
    pub fn of(kernel: lanework::Kernel) -> lanework::Result<Self> {
        let (name, formals) = (kernel.name()?.to_owned(), dynamic::formals(&kernel)?);
        Ok(Self { kernel, name, formals, compiled: Mutex::default() })
    }

    /// Those of a saved kernel. An array stands for its geometry too, unless there is an object for every formal.
    pub fn arguments<'py>(&self, objects: &Bound<'py, PyTuple>) -> PyResult<KernelArguments<'py>> {
        let (mut formals, mut taken) = (self.formals.iter().peekable(), Few::new());
        while let Some(formal) = formals.next() {
            let is_its_geometry = |next: &&Formal| {
                let is_named = next.name.strip_suffix(".geometry") == Some(&formal.name);
                objects.len() != self.formals.len() && formal.is_buffer && is_named && next.size % 16 == 8
            };
            let form = formals
                .next_if(is_its_geometry)
                .map_or(ArrayForm::Flat, |it| ArrayForm::Strided(it.size / 16));
            taken.push((formal, form));
        }
        let (name, mut launch) = (&self.name, KernelArguments::default());
        if objects.len() != taken.len() {
            let names: Vec<_> = taken.iter().map(|(formal, _)| &*formal.name).collect();
            let (names, given) = (names.join(", "), objects.len());
            return Err(PyTypeError::new_err(format!(
                "kernel `{name}` takes ({names}), but was given {given} arguments"
            )));
        }
        for ((formal, form), object) in taken.into_iter().zip(objects) {
            let blame = |error| {
                about(object.py(), error, format_args!("argument `{}` of kernel `{name}`", formal.name))
            };
            launch.add(formal, form, &object).map_err(blame)?;
        }
        Ok(launch)
    }

    /// Gives what a quick repeat of the launch needs, if there can be one.
    pub fn launch(
        &self,
        py: Python<'_>,
        shape: Shape,
        launch: KernelArguments<'_>,
        wait: bool,
    ) -> PyResult<Option<Repeatable>> {
        let place = launch.place(py)?;
        let (kernel, owners) = (self.compiled_for(py, place)?, launch.owners()?);
        let KernelArguments { mut passed, arrays: _held, expected, is_unrepeatable } = launch;
        place.run(py, &owners, wait, |queue| {
            passed.iter().try_for_each(LaunchArgument::require_unspoiled)?;
            let arguments = passed.iter_mut().map(|passed| match passed {
                LaunchArgument::Number(number) => runtime::Argument::bytes(number.bytes()),
                LaunchArgument::Bytes(bytes) => runtime::Argument::bytes(bytes),
                LaunchArgument::Buffer { buffer, is_written: true } => runtime::write(buffer),
                LaunchArgument::Buffer { buffer, .. } => runtime::read(buffer),
            });
            kernel.launch_with(queue, shape, &arguments.collect::<Few<_>>())
        })?;
        Ok(if is_unrepeatable { None } else { Repeatable::new(&kernel, place, expected, 0..) })
    }

    fn compiled_for(&self, py: Python<'_>, place: &OpenDevice) -> PyResult<CompiledKernel> {
        let compiled = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled().iter().find(|known| *known.device() == place.device) {
            return Ok(known.clone());
        }
        let (kernel, device) = (self.kernel.clone(), place.device.clone());
        let compile = |_| dynamic::apart(move || kernel.compile(&device));
        progress::shown(py, (place.device.compiler(), &self.name), compile)
            .inspect(|kernel| compiled().push(kernel.clone()))
    }
}
