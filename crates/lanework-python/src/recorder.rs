//! The recorder, with handles as integers.

use lanework::__private::dynamic;
use lanework_record::ir::{CheckKind, Format, FormatPiece, Module, Site, SiteId};
use lanework_record::{
    Checking, Handles, Layout, NdPlace, Node, Primitive, Recorder, Recording, Result, Slot, format_of,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::dtype::Dtype;
use crate::error::{OrRaise, released};
use crate::kernel::PyKernel;
use crate::number::constant;
use crate::signals::interruptible;
use crate::{Few, geometry};

#[pyclass(module = "lanework._native", name = "Recorder")]
pub struct PyRecorder(pub Recorder, pub Handles);

#[pyclass(frozen, eq, module = "lanework._native", name = "Recording")]
#[derive(PartialEq)]
pub struct PyRecording(pub Recording);

/// An array, its first position, and the length and the step of each axis.
type Declared = (u64, u64, Vec<u64>, Vec<u64>);

/// An array, a position in it, and the stride and the offset of that in bytes.
type Access = (u64, u64, u32, u32);

/// Python knows the fields of an element, and names their offsets itself.
fn element(dtype: Dtype) -> Layout {
    Layout { size: dtype.size(), align: dtype.scalar.size() as usize, fields: Vec::new() }
}

impl PyRecorder {
    fn of(recorder: Recorder) -> Self {
        let handles = Handles::new(&recorder);
        Self(recorder, handles)
    }

    fn declared(&mut self, py: Python<'_>, array: Result<NdPlace>) -> PyResult<Declared> {
        let name = |array: NdPlace| {
            let ((lengths, steps), handles) = (array.axes.iter().copied().unzip(), &mut self.1);
            let (start, lengths, steps) =
                (handles.of_node(array.start)?, handles.of_nodes(lengths)?, handles.of_nodes(steps)?);
            Ok((handles.of_array(array), start, lengths, steps))
        };
        array.and_then(name).or_raise(py)
    }

    /// A function's read may stand in an arm of `where`, which is computed even if it is not picked.
    fn checking(&self, is_written: bool) -> Checking {
        if is_written || self.0.is_kernel() { Checking::Now } else { Checking::WhenUsed }
    }

    fn slot(&mut self, (array, position, stride, offset): Access, is_written: bool) -> Result<Slot> {
        let (array, checking) = (self.1.array(array)?, self.checking(is_written));
        if is_written {
            self.0.allow_writes(array);
        }
        self.0.slot_in(array, self.1.node(position)?, (stride, offset), checking)
    }

    /// Takes a step on the nodes behind `operands`.
    fn step<T>(
        &mut self,
        operands: &[u64],
        step: impl FnOnce(&mut Recorder, &[Node]) -> Result<T>,
    ) -> Result<T> {
        step(&mut self.0, &self.1.nodes::<Few<_>>(operands)?)
    }

    /// As [`step`](Self::step), for one that gives a value.
    fn value(
        &mut self,
        py: Python<'_>,
        operands: &[u64],
        step: impl FnOnce(&mut Recorder, &[Node]) -> Result<Node>,
    ) -> PyResult<u64> {
        self.step(operands, step).and_then(|node| self.1.of_node(node)).or_raise(py)
    }
}

/// Where a method takes a dtype, a complex one stands for its parts.
#[pymethods]
impl PyRecorder {
    /// Of a function of one point, or of the kernel that has this name.
    #[new]
    #[pyo3(signature = (kernel=None, block=None))]
    fn new(py: Python<'_>, kernel: Option<&str>, block: Option<[u64; 3]>) -> PyResult<Self> {
        let of_kernel = |name| Recorder::kernel(name, block, Module::default());
        kernel.map_or_else(|| Ok(Recorder::function("", &[])), of_kernel).map(Self::of).or_raise(py)
    }

    /// The instructions so far, in the entry or in the unit that is open.
    fn size(&self) -> usize {
        self.0.code().len()
    }

    fn parameter(&mut self, py: Python<'_>, dtype: Dtype) -> PyResult<u64> {
        self.value(py, &[], |recorder, _| recorder.add_parameter(dtype.scalar))
    }

    fn constant(&mut self, number: &Bound<'_, PyAny>, dtype: Dtype) -> PyResult<u64> {
        self.1.of_node(Node::of(constant(number, dtype.scalar)?)).or_raise(number.py())
    }

    /// The number, if it is a constant.
    fn known<'py>(&self, py: Python<'py>, value: u64) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(match self.1.node(value).or_raise(py)?.constant() {
            Some(known) if known.ty().is_float() => Some(known.to_f64().into_pyobject(py)?.into_any()),
            Some(known) => Some(known.integer().into_pyobject(py)?.into_any()),
            None => None,
        })
    }

    fn apply(&mut self, py: Python<'_>, name: &str, operands: Few<u64>) -> PyResult<u64> {
        let unknown = || PyValueError::new_err(format!("there is no operation {name:?}"));
        let operation = Primitive::named(name).ok_or_else(unknown)?;
        self.value(py, &operands, |recorder, nodes| recorder.apply(operation, nodes, Checking::WhenUsed))
    }

    fn cast(&mut self, py: Python<'_>, value: u64, dtype: Dtype) -> PyResult<u64> {
        let cast = Primitive::Cast(dtype.scalar);
        self.value(py, &[value], |recorder, nodes| recorder.apply(cast, nodes, Checking::WhenUsed))
    }

    fn bitcast(&mut self, py: Python<'_>, value: u64, dtype: Dtype) -> PyResult<u64> {
        self.value(py, &[value], |recorder, nodes| {
            recorder.apply(Primitive::Bitcast(dtype.scalar), nodes, Checking::Never)
        })
    }

    fn difference(&self, a: u64, b: u64) -> Option<i64> {
        self.0.difference(self.1.node(a).ok()?, self.1.node(b).ok()?)
    }

    fn one_of(&mut self, py: Python<'_>, options: Vec<u64>, index: u64) -> PyResult<u64> {
        let index = self.1.node(index).or_raise(py)?;
        self.value(py, &options, |recorder, nodes| recorder.one_of(nodes, index, "table"))
    }

    fn intrinsic(&mut self, py: Python<'_>, name: &str, operands: Few<u64>) -> PyResult<Vec<(Dtype, u64)>> {
        let results =
            self.step(&operands, |recorder, nodes| dynamic::intrinsic(recorder, name, nodes)).or_raise(py)?;
        results
            .into_iter()
            .map(|node| Ok((Dtype::real(node.ty()), self.1.of_node(node).or_raise(py)?)))
            .collect()
    }

    fn check(&mut self, py: Python<'_>, ok: u64, template: &str, values: Few<u64>) -> PyResult<()> {
        let ok = self.1.node(ok).or_raise(py)?;
        self.step(&values, |recorder, nodes| recorder.assert(ok, template, nodes)).or_raise(py)
    }

    fn print(&mut self, py: Python<'_>, template: &str, values: Few<u64>) -> PyResult<()> {
        self.step(&values, |recorder, nodes| recorder.print(format_of(template, nodes)?, nodes)).or_raise(py)
    }

    fn has_left(&self) -> bool {
        self.0.has_left()
    }

    fn begin_block(&mut self, py: Python<'_>) -> PyResult<u64> {
        self.0.begin_block().map(|region| self.1.of_region(region)).or_raise(py)
    }

    fn begin_if(&mut self, py: Python<'_>, condition: u64) -> PyResult<u64> {
        self.step(&[condition], |recorder, nodes| recorder.begin_if(nodes[0]))
            .map(|it| self.1.of_region(it))
            .or_raise(py)
    }

    fn begin_else(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.begin_else().or_raise(py)
    }

    fn begin_loop(&mut self, py: Python<'_>, first: Vec<u64>, is_counted: bool) -> PyResult<(u64, Vec<u64>)> {
        let begin = if is_counted { Recorder::begin_counted_loop } else { Recorder::begin_loop };
        let (region, current) = self.step(&first, begin).or_raise(py)?;
        Ok((self.1.of_region(region), self.1.of_nodes(current).or_raise(py)?))
    }

    fn repeat(&mut self, py: Python<'_>, region: u64, next: Vec<u64>) -> PyResult<()> {
        let region = self.1.region(region).or_raise(py)?;
        self.step(&next, |recorder, nodes| recorder.repeat(region, nodes)).or_raise(py)
    }

    fn leave_open(&mut self, py: Python<'_>, region: u64) -> PyResult<()> {
        self.1.region(region).and_then(|region| self.0.leave_open(region)).or_raise(py)
    }

    fn meet(&mut self, py: Python<'_>, dtypes: Vec<Dtype>, exits: Vec<Vec<u64>>) -> PyResult<Vec<u64>> {
        let types: Vec<_> = dtypes.iter().map(|dtype| dtype.scalar).collect();
        let exits = exits.iter().map(|exit| self.1.nodes(exit)).collect::<Result<Vec<_>>>();
        exits
            .and_then(|exits| self.0.meet(&types, &exits))
            .and_then(|nodes| self.1.of_nodes(nodes))
            .or_raise(py)
    }

    /// Closes a region that nothing leaves, and so ends the arm around it.
    fn end_unleft(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.end().and_then(|_| self.0.abandon_arm()).or_raise(py)
    }

    fn abandon_arm(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.abandon_arm().or_raise(py)
    }

    fn discard(&mut self, py: Python<'_>, region: u64) -> PyResult<()> {
        self.1.region(region).and_then(|region| self.0.discard(region)).or_raise(py)
    }

    fn add_value(&mut self, py: Python<'_>, name: &str, dtype: Dtype) -> PyResult<Vec<u64>> {
        let layout = Layout::of(vec![dtype.scalar; dtype.parts()]);
        self.0.add_value(name, layout).and_then(|nodes| self.1.of_nodes(nodes)).or_raise(py)
    }

    /// Only a kernel that is saved can be given a geometry that our own launch has not made.
    fn add_array(
        &mut self,
        py: Python<'_>,
        name: &str,
        dtype: Dtype,
        axes: usize,
        is_strided: bool,
        is_saved: bool,
    ) -> PyResult<Declared> {
        let array = self.0.add_array(name, element(dtype), geometry::form(axes, is_strided), false);
        let trusted = |mut array: NdPlace| {
            array.is_inside |= !is_saved;
            array
        };
        self.declared(py, array.map(trusted))
    }

    fn allocate(
        &mut self,
        py: Python<'_>,
        name: &str,
        dtype: Dtype,
        shape: Option<Vec<usize>>,
        is_shared: bool,
    ) -> PyResult<Declared> {
        let array = match shape {
            Some(shape) => self.0.allocate(name, element(dtype), &shape, is_shared),
            None => self.0.dynamic_shared(name, element(dtype)),
        };
        self.declared(py, array)
    }

    fn constants(
        &mut self,
        py: Python<'_>,
        name: &str,
        dtype: Dtype,
        shape: Vec<usize>,
        bytes: &[u8],
    ) -> PyResult<Declared> {
        let array = self.0.constants(name, element(dtype), &shape, bytes);
        self.declared(py, array)
    }

    fn index_within(
        &mut self,
        py: Python<'_>,
        index: u64,
        length: u64,
        name: &str,
        is_written: bool,
    ) -> PyResult<u64> {
        let checking = self.checking(is_written);
        self.value(py, &[index, length], |recorder, nodes| {
            recorder.index_within(nodes[0], nodes[1], name, checking)
        })
    }

    fn advance(&mut self, py: Python<'_>, start: u64, index: u64, step: u64) -> PyResult<u64> {
        self.value(py, &[start, index, step], |recorder, nodes| {
            recorder.advance(nodes[0], nodes[1], nodes[2])
        })
    }

    fn load(&mut self, py: Python<'_>, access: Access, dtype: Dtype) -> PyResult<u64> {
        let slot = self.slot(access, false).or_raise(py)?;
        self.value(py, &[], |recorder, _| recorder.load_slot(slot, dtype.scalar))
    }

    fn store(&mut self, py: Python<'_>, access: Access, value: u64) -> PyResult<()> {
        let slot = self.slot(access, true).or_raise(py)?;
        self.step(&[value], |recorder, nodes| recorder.store_slot(slot, nodes[0])).or_raise(py)
    }

    fn atomic(&mut self, py: Python<'_>, name: &str, access: Access, operands: Few<u64>) -> PyResult<u64> {
        let slot = self.slot(access, true).or_raise(py)?;
        self.value(py, &operands, |recorder, nodes| recorder.update_by_name(slot, name, nodes))
    }

    fn guard(&mut self, py: Python<'_>, value: u64, ok: u64, message: &str) -> PyResult<u64> {
        let kind = CheckKind::Panic(Format { pieces: vec![FormatPiece::Text(message.into())] });
        self.value(py, &[value, ok], |recorder, nodes| recorder.guard(nodes[0], nodes[1], kind))
    }

    fn lookup(&mut self, py: Python<'_>, table: &[u8], dtype: Dtype, index: u64) -> PyResult<u64> {
        self.value(py, &[index], |recorder, nodes| recorder.lookup("table", dtype.scalar, table, nodes[0]))
    }

    /// Places the next operations at the last of these frames, each a file, a line and a function.
    fn move_to(&mut self, py: Python<'_>, frames: Vec<(String, u32, String)>) -> PyResult<()> {
        let mut caller = None;
        for (file, line, function) in frames {
            let site =
                Site { file: file.into(), line, column: 0, function: function.into(), caller, unroll: None };
            caller = Some(self.0.add_site(site).or_raise(py)?);
        }
        self.0.move_to(caller.unwrap_or(SiteId::UNKNOWN)).or_raise(py)
    }

    fn begin_unit(&mut self, py: Python<'_>, name: &str, parameters: Vec<Dtype>) -> PyResult<Vec<u64>> {
        let types: Vec<_> = parameters.iter().map(|dtype| dtype.scalar).collect();
        self.0.begin_unit(name, &types).and_then(|nodes| self.1.of_nodes(nodes)).or_raise(py)
    }

    fn end_unit(&mut self, py: Python<'_>, results: Vec<u64>) -> PyResult<u64> {
        self.step(&results, Recorder::end_unit).map(|unit| self.1.of_unit(unit)).or_raise(py)
    }

    fn abandon_unit(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.abandon_unit().or_raise(py)
    }

    fn call(&mut self, py: Python<'_>, unit: u64, arguments: Vec<u64>) -> PyResult<Vec<u64>> {
        let unit = self.1.unit(unit).or_raise(py)?;
        let results = self.step(&arguments, |recorder, nodes| recorder.call(unit, nodes));
        results.and_then(|nodes| self.1.of_nodes(nodes)).or_raise(py)
    }

    fn finish_kernel(&mut self, py: Python<'_>, fuse: bool) -> PyResult<PyKernel> {
        let recorded = std::mem::replace(&mut self.0, Recorder::function("", &[]));
        let optimise = move || {
            PyKernel::of(lanework::Kernel::from_module(Module { fuse, ..recorded.finish_kernel()? }, false))
        };
        interruptible(py, || dynamic::apart(optimise))
    }

    fn finish(&mut self, py: Python<'_>, results: Vec<u64>) -> PyResult<PyRecording> {
        released(py, || Ok(self.step(&results, Recorder::snapshot)?)).map(PyRecording)
    }
}
