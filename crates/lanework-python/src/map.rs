//! `Function.map`: from the arguments to a launch, with no Python code run once the function is compiled for them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lanework::__private::dynamic::{self, CallArgument, InputGroup, Mode, PointGrid, Reduction};
use lanework::__private::refuse_if_forked;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};
use rustc_hash::FxHashMap;

use crate::array::{Array, Imported, owner};
use crate::broadcast::{self, PointArray};
use crate::cell::GilCell;
use crate::dtype::Dtype;
use crate::error::{OrRaise, about};
use crate::geometry::{self, FixedAxes, Geometry};
use crate::number::{ArgumentSort, PyArgument};
use crate::options::{self, Options};
use crate::place::{OpenDevice, Owners, misplaced};
use crate::recorder::PyRecording;
use crate::repeat::front::{CallArguments, Repeated};
use crate::repeat::{Expected, ExpectedAxes, Repeatable};
use crate::view::{RawArray, as_tuple};
use crate::{Few, from_package, progress};

/// The address of an [`OpenDevice`], and the arguments.
type Signature = (usize, Few<ArgumentSort>);

/// The type of a result, and its shape for one point.
type Output = (Dtype, Vec<usize>);

/// The function as it is compiled for one signature.
struct Specialised {
    function: dynamic::Function,
    sorts: Vec<ArgumentSort>,
    /// For each argument, if it is a table.
    fixed: Vec<FixedAxes>,
    can_fault: bool,
    repeatable: Option<Repeatable>,
    results: Vec<Output>,
    returns_tuple: bool,
}

/// The base of `lanework.Function`, so that `map` costs no Python frame. That class has `_tracer`, whose `trace` is
/// called with the type and weakness of each argument if they are new, `_map_through_copies` and `_with_keywords`.
#[pyclass(frozen, subclass, module = "lanework._native")]
pub struct Mapper {
    options: Py<Options>,
    /// The shape of a point in each argument, unless all are numbers. A table has none.
    shapes: Option<Vec<Option<Vec<usize>>>>,
    /// The device that the options name, once it is open.
    named: OnceLock<&'static OpenDevice>,
    /// Locked only with the GIL held, and never while Python code runs.
    variants: Mutex<FxHashMap<Signature, Vec<Arc<Specialised>>>>,
    /// The variant that was used last.
    latest: GilCell<Option<Arc<Specialised>>>,
}

impl Repeated for Mapper {
    const METHOD: &str = "map";

    #[inline]
    fn repeat<'py>(
        &self,
        py: Python<'py>,
        given: &CallArguments<'_, 'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some([Some(out)]) = given.keywords([intern!(py, "out")]) else { return Ok(None) };
        let latest = self
            .latest(py)
            .filter(|it| it.sorts.len() == given.positional.len() && refuse_if_forked().is_ok());
        let Some(Specialised { function, can_fault, repeatable: Some(earlier), .. }) = latest.as_deref()
        else {
            return Ok(None);
        };
        let several: Option<Few<_>> = out.cast_exact::<PyTuple>().ok().map(|all| all.iter().collect());
        let results = several.as_deref().unwrap_or(std::slice::from_ref(out));
        Ok(earlier.map(py, function, [given.positional, results], *can_fault)?.then(|| out.clone()))
    }
}

/// The arguments of a call, checked against each other.
struct MapCall<'py> {
    arguments: Few<PyArgument<'py>>,
    place: &'static OpenDevice,
    /// Whether some are on the host, and the function is for another device.
    needs_upload: bool,
}

#[pymethods]
impl Mapper {
    #[new]
    fn new(options: Py<Options>, shapes: Option<Vec<Option<Vec<usize>>>>) -> Self {
        Self {
            options,
            shapes,
            named: OnceLock::new(),
            variants: Mutex::default(),
            latest: GilCell::default(),
        }
    }

    /// Computes every point of the arrays, which broadcast as in NumPy.
    ///
    /// A number is a parameter, and a new value of it compiles nothing. The results are arrays of the first array's
    /// library, or else go into `out`, which must have their exact shapes and types. A point that fails raises `Fault`.
    #[pyo3(signature = (*arguments, out=None, **keywords))]
    fn map<'py>(
        function: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        refuse_if_forked().or_raise(function.py())?;
        if let Some(keywords) = keywords {
            let (named, arguments): (Bound<'py, Self>, Bound<'py, PyTuple>) =
                function.call_method1("_with_keywords", (arguments, keywords))?.extract()?;
            return Self::map(&named, &arguments, out, None);
        }
        let results = function.get().map_in_place(function, arguments, out)?;
        results.map_or_else(|| function.call_method1("_map_through_copies", (arguments, out)), Ok)
    }

    /// For each result its type, its shape and its reduced numbers, of 8 bytes each; and whether the results are a
    /// tuple. `None` if the call needs some array on another device.
    #[pyo3(name = "_reduce")]
    #[expect(clippy::type_complexity, reason = "it is what Python gets")]
    fn reduce<'py>(
        function: &Bound<'py, Self>,
        reduction: &str,
        edges: Vec<f64>,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<(Vec<(Output, Bound<'py, PyBytes>)>, bool)>> {
        let (py, this) = (function.py(), function.get());
        refuse_if_forked().or_raise(py)?;
        let (call, reduction) = (this.call(arguments)?, Reduction::named(reduction, &edges).or_raise(py)?);
        let inputs = this.points(py, &call)?;
        let (grid, variant) = (broadcast::grid(&inputs)?, this.variant(function, &call)?);
        if call.needs_upload {
            return Ok(None);
        }
        let (strides, mut reduced) = (broadcast::strides(&grid, &inputs), Vec::new());
        let layout = PointGrid { shape: &grid, strides: &strides };
        variant.run(py, &call, &[], |queue, inputs| {
            variant.function.reduce(queue, &layout, inputs, reduction).map(|numbers| reduced = numbers)
        })?;
        let bytes = |numbers: Vec<dynamic::Constant>| {
            PyBytes::new(py, &Vec::from_iter(numbers.iter().flat_map(|number| number.bits().to_ne_bytes())))
        };
        Ok(Some((
            variant.results.iter().cloned().zip(reduced.into_iter().map(bytes)).collect(),
            variant.returns_tuple,
        )))
    }

    /// The report of the variant for these arguments, or with none of the latest.
    #[pyo3(name = "_report")]
    fn report<'py>(
        function: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyDict>> {
        refuse_if_forked().or_raise(function.py())?;
        let this = function.get();
        if arguments.is_empty() {
            let unused =
                || PyValueError::new_err("nothing has been mapped yet; pass `report` the arguments of `map`");
            return options::report(
                function.py(),
                this.latest(function.py()).ok_or_else(unused)?.function.report(),
            );
        }
        let call = this.call(arguments)?;
        this.points(function.py(), &call)?;
        options::report(function.py(), this.variant(function, &call)?.function.report())
    }
}

fn nth(index: usize) -> String {
    format!("argument {}", index + 1)
}

impl Mapper {
    #[inline]
    fn latest(&self, py: Python<'_>) -> Option<Arc<Specialised>> {
        self.latest.with(py, |latest| latest.clone())
    }

    /// Gives `None`, having queued nothing, if the call needs some array on another device.
    fn map_in_place<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        arguments: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = function.py();
        let call = self.call(arguments)?;
        let inputs = self.points(py, &call)?;
        let (grid, variant) = (broadcast::grid(&inputs)?, self.variant(function, &call)?);
        let mut results = match out {
            Some(out) => variant.destinations(out, &grid, call.place, self.named.get().is_some())?,
            None if call.needs_upload => Few::new(),
            None => variant.allocate(py, &call, &grid)?,
        };
        if call.needs_upload || results.iter().any(|result| result.view.place != call.place) {
            return Ok(None);
        } else if !grid.contains(&0) {
            let mut targets = Few::new();
            if out.is_some() {
                targets = call.set_aside_overlaps(&mut results)?;
                results.iter().try_for_each(|result| owner::announce_write(&result.object))?;
            }
            let mut arrays: Few<PointArray<'_>> = inputs.iter().copied().collect();
            let outputs = results.iter().zip(&variant.results);
            arrays.extend(
                outputs
                    .map(|(result, (_, shape))| PointArray { view: &result.view, inner_axes: shape.len() }),
            );
            let strides = broadcast::strides(&grid, &arrays);
            let layout = PointGrid { shape: &grid, strides: &strides };
            let outputs: Few<_> = results.iter().map(|result| &result.view.buffer).collect();
            variant.run(py, &call, &results, |queue, inputs| {
                variant.function.launch_strided(queue, &layout, inputs, &outputs)
            })?;
            for (index, target) in targets {
                from_package!(py, "_function", "copy_into")?.call1((&results[index].object, target))?;
            }
        }
        out.cloned().map_or_else(|| variant.hand_over(py, &call, &results), Ok).map(Some)
    }

    /// `None` for a table.
    fn point_shape(&self, index: usize) -> Option<&[usize]> {
        self.shapes.as_ref().map_or(Some(&[]), |shapes| shapes[index].as_deref())
    }

    fn named_place(&self, py: Python<'_>) -> PyResult<Option<&'static OpenDevice>> {
        if let (None, Some(name)) = (self.named.get(), &self.options.get().device) {
            self.named.set(OpenDevice::named(py, Some(name))?).ok();
        }
        Ok(self.named.get().copied())
    }

    fn call<'py>(&self, objects: &Bound<'py, PyTuple>) -> PyResult<MapCall<'py>> {
        let py = objects.py();
        if let Some(count) = self.shapes.as_ref().map(Vec::len).filter(|&count| count != objects.len()) {
            let (name, given) = (&self.options.get().name, objects.len());
            return Err(PyTypeError::new_err(format!(
                "`{name}` takes {count} arguments, but was given {given}"
            )));
        }
        let (named, mut arguments) = (self.named_place(py)?, Few::new());
        let (mut place, mut needs_upload, mut may_have_labels) = (named, false, false);
        for (index, object) in objects.iter_borrowed().enumerate() {
            let argument = PyArgument::new(&object).map_err(|error| about(py, error, nth(index)))?;
            if let Some(own) = argument.array().map(|array| array.view.place) {
                let shared = *place.get_or_insert(own);
                needs_upload |= own != shared;
                if own != shared && !(named.is_some() && own.is_cpu()) {
                    return Err(misplaced(&nth(index), own, shared));
                }
            }
            // A list, or an array of pandas or xarray, has been copied.
            may_have_labels |= argument.array().is_some_and(|array| !array.object.is(object));
            arguments.push(argument);
        }
        if may_have_labels {
            from_package!(py, "_alignment", "require_agreement")?.call1((objects, &self.shapes))?;
        }
        Ok(MapCall { arguments, place: place.map_or_else(|| OpenDevice::cpu(py), Ok)?, needs_upload })
    }

    fn points<'a>(&self, py: Python<'_>, call: &'a MapCall<'_>) -> PyResult<Few<PointArray<'a>>> {
        let points = |(index, argument): (usize, &'a PyArgument<'_>)| {
            let found = match (argument, self.point_shape(index)) {
                (PyArgument::Array(array), Some(shape)) => PointArray::new(&array.view, shape),
                (PyArgument::Array(_), None) | (PyArgument::Number(_), Some([])) => return None,
                (PyArgument::Number(_), None) => {
                    Err(PyValueError::new_err("a table is an array, and no number"))
                }
                (PyArgument::Number(_), Some(shape)) => Err(PyValueError::new_err(format!(
                    "a point has the shape {}, and is no number",
                    as_tuple(shape)
                ))),
            };
            Some(found.map_err(|error| about(py, error, nth(index))))
        };
        call.arguments.iter().enumerate().filter_map(points).collect()
    }

    fn variant(&self, function: &Bound<'_, PyAny>, call: &MapCall<'_>) -> PyResult<Arc<Specialised>> {
        let sorts = call.arguments.iter().enumerate().map(|(index, argument)| match argument {
            PyArgument::Number(number) => number.sort,
            PyArgument::Array(Imported { view, .. }) => {
                let table = self.point_shape(index).is_none().then(|| geometry::form_of(view));
                ArgumentSort { dtype: view.dtype, is_array: true, is_weak: false, is_pythons: false, table }
            }
        });
        let signature = (std::ptr::from_ref(call.place).addr(), sorts.collect());
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let suits = |variant: &&Arc<Specialised>| {
            let mut arrays = call
                .arguments
                .iter()
                .zip(&variant.fixed)
                .filter_map(|(it, fixed)| Some((it.array()?, fixed)));
            arrays.all(|(array, fixed)| geometry::has_lengths(&array.view.shape, fixed))
        };
        let known = variants().get(&signature).and_then(|known| known.iter().find(suits).cloned());
        let variant = match known {
            Some(known) => known,
            None => {
                let compiled = Arc::new(self.compile(function, call, &signature.1)?);
                variants().entry(signature).or_default().push(compiled.clone());
                compiled
            }
        };
        self.latest.with(function.py(), |latest| *latest = Some(variant.clone()));
        Ok(variant)
    }

    fn repeatable(
        &self,
        function: &dynamic::Function,
        place: &'static OpenDevice,
        sorts: &[ArgumentSort],
        results: &[Output],
    ) -> Option<Repeatable> {
        // With no array among the arguments there is one point, whatever `out` has.
        let (kernel, formals) = function.direct().filter(|_| sorts.iter().any(|sort| sort.is_array))?;
        let points =
            |dtype, mode, shape: &[usize]| Expected::Array(dtype, mode, ExpectedAxes::Points(shape.into()));
        let inputs = sorts.iter().enumerate().map(|(index, &sort)| match sort.is_array {
            true => Some(points(sort.dtype, Mode::Read, self.point_shape(index)?)),
            false => Some(Expected::Number(sort, None)),
        });
        let outputs = results.iter().map(|(dtype, shape)| Some(points(*dtype, Mode::Overwrite, shape)));
        Repeatable::new(
            kernel,
            place,
            inputs.chain(outputs).collect::<Option<Vec<_>>>()?,
            formals.iter().copied(),
        )
    }

    #[cold]
    fn compile(
        &self,
        function: &Bound<'_, PyAny>,
        call: &MapCall<'_>,
        sorts: &[ArgumentSort],
    ) -> PyResult<Specialised> {
        let (py, place) = (function.py(), call.place);
        let table = |(argument, sort): (&PyArgument<'_>, &ArgumentSort)| {
            let view = argument.array().filter(|_| sort.table.is_some()).map(|array| &array.view);
            view.map(|view| geometry::described(py, view)).transpose()
        };
        let tables = call.arguments.iter().zip(sorts).map(table).collect::<PyResult<Vec<_>>>()?;
        let types: Vec<_> = sorts.iter().map(|sort| (sort.dtype, sort.is_weak, sort.is_pythons)).collect();
        let (recording, results, returns_tuple): (Py<PyRecording>, Vec<Output>, bool) =
            function.getattr("_tracer")?.call_method1("trace", (types, &tables))?.extract()?;
        let fixed = call.arguments.iter().zip(&tables).map(|pair| match pair {
            (PyArgument::Array(array), Some(described)) => geometry::fixed_axes(described, &array.view),
            _ => Ok(Vec::new()),
        });
        let scalars = |dtype: Dtype, shape: &[usize]| dtype.parts() * shape.iter().product::<usize>();
        let mut inputs = Vec::new();
        for (index, sort) in sorts.iter().enumerate() {
            match (sort.table, self.point_shape(index)) {
                (Some(form), _) => inputs.extend(InputGroup::of_table(form)),
                (_, Some(shape)) if sort.is_array => {
                    inputs.push(InputGroup::Points(scalars(sort.dtype, shape)))
                }
                _ => inputs.push(InputGroup::Parameter(sort.dtype.parts())),
            }
        }
        let outputs: Vec<_> = results.iter().map(|(dtype, shape)| scalars(*dtype, shape)).collect();
        let (recording, options) = (&recording.get().0, self.options.get());
        let compiled =
            progress::shown(py, (options.apply(place.device.compiler()), &options.name), |compiler| {
                dynamic::Function::compile(&compiler, recording, &inputs, &outputs)
            })?;
        Ok(Specialised {
            repeatable: self.repeatable(&compiled, place, sorts, &results),
            function: compiled,
            sorts: sorts.into(),
            fixed: fixed.collect::<PyResult<_>>()?,
            can_fault: recording.can_fault(),
            results,
            returns_tuple,
        })
    }
}

impl<'py> MapCall<'py> {
    /// The argument whose library gets the results.
    fn model(&self) -> Option<&Bound<'py, PyAny>> {
        self.arguments.iter().find_map(PyArgument::array).map(|array| &array.object)
    }

    /// Puts a new array in the place of each result that overlaps another array. Gives their places, and what was there.
    fn set_aside_overlaps(&self, results: &mut [Imported<'py>]) -> PyResult<Few<(usize, Bound<'py, PyAny>)>> {
        let mut targets = Few::new();
        for index in (0..results.len()).rev() {
            let Imported { view, object, .. } = &results[index];
            let mut others = self.arguments.iter().filter_map(PyArgument::array).chain(&results[..index]);
            if others.any(|other| other.view.overlaps(view)) {
                targets.insert(0, (index, object.clone()));
                results[index] = new_beside(object.py(), Some(object), self.place, view.dtype, &view.shape)?;
            }
        }
        Ok(targets)
    }
}

/// From the allocator of the model's library where it has one, so that its stream rules and its graphs hold for it.
fn new_beside<'py>(
    py: Python<'py>,
    model: Option<&Bound<'py, PyAny>>,
    place: &'static OpenDevice,
    dtype: Dtype,
    shape: &[usize],
) -> PyResult<Imported<'py>> {
    if model.map_or(place.is_cpu(), |model| !model.is_exact_instance_of::<Array>()) {
        let theirs = from_package!(py, "_libraries", "empty_beside")?.call1((
            model,
            PyTuple::new(py, shape)?,
            dtype,
        ))?;
        if !theirs.is_none() {
            return Imported::in_place(&theirs);
        }
    }
    Ok(Imported::of_array(&Bound::new(py, Array::new(RawArray::allocate(py, place, dtype, shape)?))?))
}

impl Specialised {
    fn shape(grid: &[usize], point: &[usize]) -> Few<usize> {
        grid.iter().chain(point).copied().collect()
    }

    fn destinations<'py>(
        &self,
        out: &Bound<'py, PyAny>,
        grid: &[usize],
        place: &OpenDevice,
        may_download: bool,
    ) -> PyResult<Few<Imported<'py>>> {
        let objects =
            out.cast::<PyTuple>().map_or_else(|_| Few::from_elem(out.clone(), 1), |all| all.iter().collect());
        if objects.len() != self.results.len() {
            let (given, count) = (objects.len(), self.results.len());
            return Err(PyValueError::new_err(format!(
                "`out` has {given} arrays, but there are {count} results"
            )));
        }
        let check = |(object, (dtype, point)): (&Bound<'py, PyAny>, &Output)| {
            let (array, shape) = (Imported::in_place(object)?, Self::shape(grid, point));
            let view = &array.view;
            if view.place != place && !(may_download && view.place.is_cpu()) {
                return Err(misplaced("the array", view.place, place));
            } else if view.dtype != *dtype {
                return Err(PyTypeError::new_err(format!(
                    "the array has {}, but the result is {dtype}",
                    view.dtype
                )));
            } else if view.shape != shape {
                let (has, needs) = (as_tuple(&view.shape), as_tuple(&shape));
                return Err(PyValueError::new_err(format!(
                    "the array has the shape {has}, but the result has {needs}"
                )));
            }
            view.require_writable().map(|()| array)
        };
        objects
            .iter()
            .zip(&self.results)
            .map(check)
            .collect::<PyResult<_>>()
            .map_err(|error| about(out.py(), error, "`out`"))
    }

    fn allocate<'py>(
        &self,
        py: Python<'py>,
        call: &MapCall<'py>,
        grid: &[usize],
    ) -> PyResult<Few<Imported<'py>>> {
        let allocate = |(dtype, point): &Output| {
            new_beside(py, call.model(), call.place, *dtype, &Self::shape(grid, point))
        };
        self.results.iter().map(allocate).collect()
    }

    /// Has `work` queue the call, in order with the owners of its arrays.
    fn run(
        &self,
        py: Python<'_>,
        call: &MapCall<'_>,
        results: &[Imported<'_>],
        work: impl Send + FnOnce(&lanework::Stream, &[CallArgument<'_>]) -> lanework::Result<()>,
    ) -> PyResult<()> {
        let geometry = |(argument, sort): (&PyArgument<'_>, &ArgumentSort)| match (argument, sort.table) {
            (PyArgument::Array(array), Some(form)) => geometry::of_view(&array.view, form),
            _ => Ok(Geometry::new()),
        };
        let geometries =
            call.arguments.iter().zip(&self.sorts).map(geometry).collect::<PyResult<Few<_>>>()?;
        let mut inputs = Few::new();
        for (argument, geometry) in call.arguments.iter().zip(&geometries) {
            inputs.push(match argument {
                PyArgument::Number(number) => CallArgument::Parameter(number.bytes()),
                PyArgument::Array(array) => CallArgument::Array(&array.view.buffer),
            });
            inputs.extend((!geometry.is_empty()).then(|| CallArgument::Parameter(geometry)));
        }
        let arrays = call.arguments.iter().filter_map(PyArgument::array);
        let owners = arrays.clone().chain(results).map(owner::order).collect::<PyResult<Owners>>()?;
        let read: Few<_> = arrays.map(|array| &array.view.buffer).collect();
        call.place.run(py, &owners, self.can_fault, |queue| {
            read.into_iter().try_for_each(dynamic::unspoiled)?;
            work(queue, &inputs)
        })
    }

    fn hand_over<'py>(
        &self,
        py: Python<'py>,
        call: &MapCall<'py>,
        results: &[Imported<'py>],
    ) -> PyResult<Bound<'py, PyAny>> {
        let convert = |Imported { object, .. }: &Imported<'py>| match call.model() {
            Some(model) if !model.get_type().is(object.get_type()) => {
                from_package!(py, "_libraries", "adopt_beside")?.call1((model, object))
            }
            _ => Ok(object.clone()),
        };
        if !self.returns_tuple {
            return convert(&results[0]);
        }
        Ok(PyTuple::new(py, results.iter().map(convert).collect::<PyResult<Vec<_>>>()?)?.into_any())
    }
}
